"""Writing a note. It is first shown for each account, and only the words shown are sent."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from werkzeug.datastructures import FileStorage, MultiDict

from postonce import platforms
from postonce.articles import limits, notes
from postonce.articles.model import Article, Picture
from postonce.calendar import filters, moments
from postonce.clock import MINUTE
from postonce.compose import images
from postonce.compose.model import MAX_IMAGE_BYTES, CannotCompose, ImageNotLive, ImageRule
from postonce.compose.notes import passed_over
from postonce.delivery.shown_post import ShownPost
from postonce.errors import InputError
from postonce.model.destination import Destination
from postonce_cli.dashboard.notices import Outcome
from postonce_cli.dashboard.view import View
from postonce_client.errors import Failure

MAX_UPLOAD_BYTES = limits.MAX_IMAGES * MAX_IMAGE_BYTES + 2**20
MOST_DRAFTS = 20
WAIT_SECONDS = 15
SAME_TIME = 5 * MINUTE
"""Allows for a slow upload, and for a home's clock that differs from ours."""
_ANY_IMAGE = ImageRule(max_bytes=MAX_IMAGE_BYTES)


@dataclass(frozen=True)
class Upload:
    name: str
    data: bytes
    digest: str
    alt: str = ""


@dataclass(frozen=True, kw_only=True)
class Draft:
    """The form as it was last sent. Each preview makes a new one, so an old page keeps its own."""

    text: str = ""
    content_warning: str = ""
    uploads: tuple[Upload, ...] = ()
    ticked: dict[str, bool] = field(default_factory=dict)
    """By name, for the destinations that a preview has offered."""
    at: str = ""
    problem: str = ""

    @property
    def content(self) -> object:
        """What must be previewed. Alt text need not, as its field first appears in a preview."""
        return self.text, self.content_warning, [each.digest for each in self.uploads]


class Drafts:
    """The latest drafts. They are kept in memory only, and go when the dashboard stops."""

    def __init__(self) -> None:
        self._drafts: dict[str, Draft] = {}
        self._lock = threading.Lock()

    def get(self, name: str) -> Draft:
        gone = Draft(problem="That draft is no longer kept.") if name else Draft()
        return self._drafts.get(name, gone)

    def keep(self, draft: Draft) -> str:
        name = secrets.token_hex(8)
        with self._lock:
            self._drafts = dict([*self._drafts.items(), (name, draft)][-MOST_DRAFTS:])
        return name

    def file(self, digest: str) -> bytes | None:
        uploads = (each for draft in self._drafts.values() for each in draft.uploads)
        return next((each.data for each in uploads if each.digest == digest), None)


def edited(
    shown: Draft, form: "MultiDict[str, str]", files: "MultiDict[str, FileStorage]"
) -> Draft:
    """Return the draft that the form now holds. A browser does not send an upload twice."""
    uploads = [
        replace(each, alt=form.get(f"alt-{number}", "").strip())
        for number, each in enumerate(shown.uploads)
        if str(number) not in form.getlist("remove")
    ]
    problem = ""
    for file in filter(None, files.getlist("images")):
        data = file.read()
        try:
            if len(uploads) == limits.MAX_IMAGES:
                raise CannotCompose(f"a note takes at most {limits.MAX_IMAGES} images")
            images.fit(data, _ANY_IMAGE, alt="", url=None, sha256=sha256(data).hexdigest())
        except (CannotCompose, ImageNotLive) as error:
            problem += f"“{file.filename}” was not added: {error}. "
        else:
            uploads.append(Upload(file.filename or "", data, sha256(data).hexdigest()))
    return Draft(
        text=form.get("text", "").replace("\r\n", "\n").strip(),
        content_warning=form.get("content_warning", "").strip(),
        uploads=tuple(uploads),
        ticked=shown.ticked
        | {name: name in form.getlist("to") for name in form.getlist("offered")},
        at=form.get("at", ""),
        problem=problem,
    )


def note(view: View, name: str, draft: Draft) -> dict[str, Any]:
    pictures = [Picture(file=each.digest, alt=each.alt) for each in draft.uploads]
    posts, problem = [], draft.problem
    try:
        if draft.text or draft.uploads:
            written = notes.note(draft.text, images=pictures, content_warning=draft.content_warning)
            posts = list(_posts(view, written, draft.ticked))
    except InputError as error:
        problem += str(error)
    return {"name": name, "draft": draft, "pictures": pictures, "posts": posts, "problem": problem}


def _posts(
    view: View, written: Article, ticked: dict[str, bool]
) -> Iterator[tuple[Destination, bool, ShownPost]]:
    """Yield each destination that takes notes. It is ticked where `postonce post` would go."""
    for each in view.config.destinations.values():
        style = platforms.style_of(each)
        if not passed_over(written, style, named=True):
            unusual = passed_over(written, style, named=False)
            unusual = unusual or filters.objection(each, written, "", ())
            yield each, ticked.get(each.name, not unusual), view.previews.of_article(written, each)


def send(view: View, shown: Draft, draft: Draft, to: list[str]) -> Outcome:
    """Post the note. Raises `InputError` unless it is the one that the page showed."""
    if draft.content != shown.content or draft.problem:
        raise InputError("It has changed since the preview. Look at it again, and then send it.")
    if not to:
        raise InputError("Tick at least one account.")
    try:
        at = view.local(moments.parse(draft.at, view.now, view.config.zone)) if draft.at else None
    except ValueError as error:
        raise InputError(f"when: {error}") from None
    with TemporaryDirectory(prefix="postonce-") as folder:
        files = [(Path(folder, each.digest), each.alt) for each in draft.uploads]
        for (path, _), each in zip(files, draft.uploads, strict=True):
            path.write_bytes(each.data)
        admitted = view.client.post(
            draft.text, to=to, images=files, at=at, content_warning=draft.content_warning
        )
    with suppress(InputError, Failure):  # It has been taken, and the next page says how it stands.
        view.client.wait([admitted], seconds=WAIT_SECONDS)
    record = view.record(admitted.id)
    assert record is not None
    known = "It was here already, so nothing goes twice. To repeat it, use “postonce repost”."
    remark = known if admitted.outcome == "known" else ""
    asked = at.timestamp() if at else view.now
    waits = any(each.state == "scheduled" for each in view.client.effects(record.effects))
    unmoved = waits and abs(max(record.ready_at, view.now) - asked) > SAME_TIME
    kept = "It was here already, and keeps its time. You can move it below." if unmoved else ""
    return Outcome(keys=record.effects, article=record.id, remark=remark, error=kept)
