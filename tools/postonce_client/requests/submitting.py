"""Requests that bring articles and notes in: read, preview, submit, post and wait."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import convert, to_builtins
from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.errors import InputError
from postonce.model.responses import Reply
from postonce_client.errors import Declined, Failure
from postonce_client.explaining import explaining
from postonce_client.project import config_file
from postonce_client.requests.base import Requester
from postonce_client.results import (
    Admitted,
    Preview,
    Waited,
)
from postonce_client.waiting import USUAL_SECONDS, Waiter, check_seconds


class Submitting(Requester):
    """The part of `Client` that programs and agents use."""

    @explaining()
    def read(self, source: Path | str, *, url_pattern: str | None = None) -> list[Article]:
        """Return the articles of a Markdown or JSON file, a folder or a page, without drafts."""
        from postonce_client.inputs.reading import read_articles

        zone = config_file.zone(config_file.if_any(self.config_path))
        reading = read_articles(str(source), zone=zone, url_pattern=url_pattern)
        if reading.is_feed:
            raise InputError(f"{source}: This is a feed. Name it under [sources] in the config.")
        return list(reading.articles)

    @explaining()
    def preview(self, articles: Sequence[Article], *, to: Sequence[str] = ()) -> list[Preview]:
        """Return the posts that the config file gives each article. Nothing is sent or stored."""
        from postonce_client import previewing

        entries = previewing.entries(self._checked(articles), self.config_path, _names(to))
        return convert(entries, list[Preview])

    @explaining()
    def submit(
        self,
        articles: Sequence[Article],
        *,
        to: Sequence[str] = (),
        source: str | None = None,
        drafts: Sequence[Article] = (),
        backfill: bool = False,
        already_posted: bool = False,
        taken_in: Callable[[int], None] = lambda count: None,
    ) -> list[Admitted]:
        """Hand articles to ingest. All are checked before any is stored, and a repeat is harmless.

        `to` limits them to some destinations. `source` names the queue, if not the first. Any of
        the `drafts` that is waiting to go out is held. Many old articles are held too, unless
        `backfill` sends them or `already_posted` only records them. `taken_in` is told how many
        are done so far.
        """
        from postonce.ingest.submissions import check_distinct, withdrawing
        from postonce_client import batches
        from postonce_client.inputs.local_images import LocalImages

        images = LocalImages()
        articles = [images.named(each) for each in self._checked(articles)]
        drafts = [replace(each, images=()) for each in drafts]
        check_distinct(articles)
        marked = [to_builtins(each) | {"draft": True} for each in withdrawing(drafts, articles)]
        packed = list(batches.pack([*map(batches.fields_of, articles), *marked]))
        event: dict[str, Any] = {"action": "submit", "to": _names(to), "source": source}
        event |= {"backfill": backfill, "already_posted": already_posted}
        event |= {"agent": True} if self.agent_bounds else {}
        # Only the home's config can say whether each `text.<destination>` and `to` names one.
        naming_some = (each for one in packed[1:] for each in one if each.keys() & {"text", "to"})
        for worded in batches.pack(naming_some):
            self._ask("ingest", event | {"articles": worded, "check": True})
        for pictured in batches.pack(each for one in packed for each in one if "images" in each):
            checked = self._ask("ingest", event | {"articles": pictured, "check": True})
            for file in checked.get("missing", ()):
                if data := to_builtins(images.copy_of(file)):
                    self._ask("ingest", {"action": "upload", "file": file, "data": data})
        admitted: list[Admitted] = []
        for batch in packed:
            try:
                reply = self._ask("ingest", event | {"articles": batch})
            except Declined:
                raise
            except Failure as failure:
                raise Failure(
                    f"{failure} Submitting the same articles again is harmless."
                ) from None
            admitted += convert(reply["articles"], list[Admitted])
            taken_in(len(admitted))
        return admitted

    @explaining()
    def post(
        self,
        text: str,
        *,
        to: Sequence[str] = (),
        images: Sequence[tuple[Path | str, str]] = (),
        id: str | None = None,
        at: datetime | None = None,
        content_warning: str = "",
        source: str | None = None,
    ) -> Admitted:
        """Post a note: words that go out as written, with up to four images, each a file and alt.

        It is known by its `id`, or else by its words and images, so a repeat is harmless. `at` is
        when it is due. Without `to`, it goes to every destination that takes notes.
        """
        from postonce_client.inputs.local_images import note_with

        note = note_with(text, images, id=id, at=at, content_warning=content_warning)
        return self.submit([note], to=to, source=source)[0]

    def wait(
        self,
        articles: Admitted | str | Sequence[Admitted | str],
        *,
        to: Sequence[str] = (),
        seconds: float = USUAL_SECONDS,
    ) -> Waited:
        """Wait until nothing of these articles is pending, and return each destination's result.

        Give what `submit` or `post` returned, or articles' ids. `to` limits it to some
        destinations. Running out of time is no error, and with `seconds=0` it only looks.
        """
        check_seconds(seconds)
        wanted = [articles] if isinstance(articles, Admitted | str) else list(articles)

        @explaining()
        def ask(event: Reply) -> Reply:
            return self._ask("ingest", event | {"to": _names(to)})

        try:
            return Waiter(ask, self.now).wait(wanted, seconds)
        except (InputError, Failure) as error:
            if isinstance(error, Declined) or not isinstance(wanted[0], Admitted):
                raise
            raise Failure(f"It was submitted, but waiting for it failed: {error}") from None

    def _checked(self, given: object) -> list[Article]:
        """Return what a caller gave as articles, if it is that and names no forbidden file."""
        articles: list[Any] = list(given) if isinstance(given, Iterable) else [given]
        for article in articles:
            if not isinstance(article, Article):
                raise InputError("Give a list of `Article`. `Client.read` makes one from a file.")
            for picture in article.images:
                if picture.file and self.agent_bounds:
                    self.agent_bounds.file(picture.file)
        return articles


def _names(to: Sequence[str]) -> list[str]:
    """Return destinations' names as a list. One name alone is also a sequence, of its letters."""
    return [to] if isinstance(to, str) else list(to)
