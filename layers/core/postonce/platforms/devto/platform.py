"""dev.to: an invisible draft first, then a write that publishes it and is harmless to repeat."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import sha256
from itertools import chain
from typing import TYPE_CHECKING, Any

import httpx
import msgspec
from msgspec import Struct

from postonce.articles.urls import clean
from postonce.clock import MINUTE, iso
from postonce.compose.model import Style
from postonce.model.outcomes import (
    Confirmed,
    Gone,
    Mention,
    Misconfigured,
    Missing,
    NeedsPerson,
    NothingWritten,
    NotYet,
    Outcome,
    Payload,
    PermanentlyRejected,
    Problem,
    Published,
    Receipt,
    Recovery,
    Repeatable,
    SearchResult,
    Shown,
    Unknown,
    Verdict,
)
from postonce.platforms.base import Account, Editing, Job, Removal, Sent, Services
from postonce.platforms.common.reading import pages
from postonce.platforms.common.rest import RestPlatform
from postonce.platforms.credentials import Credential
from postonce.platforms.devto.articles import (
    MARKER_START,
    Article,
    ListedArticle,
    SavedArticle,
    as_copy,
    draft_marker,
    is_draft_of,
    names_ours,
)
from postonce.platforms.devto.fields import (
    accepted_tags,
    canonical_url,
    fitted_title,
    in_title,
    merged_tags,
    title_words,
)
from postonce.platforms.devto.liquid import liquid_error
from postonce.platforms.devto.markdown import literal, without_front_matter
from postonce.platforms.devto.rate_limiter import RateLimiter
from postonce.platforms.devto.settings import DevtoSettings
from postonce.platforms.http import describe

if TYPE_CHECKING:
    from postonce.articles.html.writer import Writer

PER_PAGE = 500
"""Articles per page of the list. It is half of what is allowed, since each has its whole body."""
MAX_BODY_BYTES = 800 * 1024 - 128
"""The longest body: dev.to's limit, less the room for a draft's marker."""
_BESIDE_WORDS = ("tags", "main_image", "series")
_DISCLOSURE = re.compile(r"\bai[ _]disclosure|\"allowed_values\"", re.IGNORECASE)


class _User(Struct):
    id: int
    username: str


class Devto(RestPlatform[DevtoSettings]):
    """Publishes articles to one dev.to account."""

    title = "dev.to"
    settings = DevtoSettings
    default_server = "https://dev.to"
    api_root = "/api"
    steps = (
        'Open https://dev.to/settings/extensions and find "DEV Community API Keys".',
        "Describe the key as postonce, press Generate API Key, and copy it.",
    )
    asks_for = (Credential("token", "An API key, from https://dev.to/settings/extensions"),)
    repeats = False

    def __init__(self, destination: DevtoSettings, services: Services) -> None:
        super().__init__(destination, services)
        self._reads = RateLimiter(services.clock, 3)
        self._writes = RateLimiter(services.clock, 1)
        # The run before this one may have written a moment ago.
        self._writes.recent.append(services.clock.now())

    @classmethod
    def style(cls, destination: DevtoSettings) -> Style:
        return Style(
            template="{body}",
            max_bytes=MAX_BODY_BYTES,
            escape=literal,
            writer=_writer,
            links_images=1,
            creates_page=True,
        )

    @classmethod
    def recovery(cls, destination: DevtoSettings) -> Recovery:
        # A late resend would publish again what its owner has unpublished.
        return Repeatable(window_seconds=15 * MINUTE)

    def identify(self) -> Account:
        user = self.get("/users/me", _User)
        return Account(id=str(user.id), name=user.username)

    def where_to_look(self) -> str:
        return f"{self.server}/dashboard"

    def find_announcements(self, job: Job, since: float) -> Sequence[Receipt]:
        """Return the published copies of the article, and save the id of any draft of ours."""
        articles = list(self._articles())
        ours = [
            article
            for article in articles
            if str(article.id) == job.saved.get("draft")
            or (article.body_markdown or "").startswith(draft_marker(job))
        ]
        job.saved.pop("draft", None)
        if ours:
            job.saved["draft"] = str(min(article.id for article in ours))
        receipts: dict[int, Receipt] = {}
        for article in filter(lambda each: each.published, articles):
            if found := article.receipt if article in ours else as_copy(article, job, since):
                receipts[article.id] = found
        job.saved.pop("link taken", None)
        if any(
            names_ours(each, job) and isinstance(receipts.get(each.id), Mention)
            for each in articles
        ):
            # dev.to lets one article name each original, and another has used this link before.
            job.saved["link taken"] = "yes"
        for article in () if job.repost else articles:  # A retraction has left a draft.
            by_us = article in ours or (article.body_markdown or "").startswith(MARKER_START)
            if not (receipts or by_us or article.published) and is_draft_of(article, job):
                raise NeedsPerson(
                    f"dev.to has a draft of this article that postonce did not make: {article.url}."
                    " Publish or delete it there"
                )
        return list(receipts.values())

    def prepare(self, job: Job) -> None:
        """Save the draft, and make sure that dev.to can render this very body."""
        content = self._content(job)
        digest = sha256(content["body_markdown"].encode()).hexdigest()[:16]
        if "draft" in job.saved and job.saved.get("rendered") == digest:
            return
        marked = {"body_markdown": f"{draft_marker(job)}\n\n{content['body_markdown']}"}
        if "draft" in job.saved:
            # It says nothing of `published`, so that it cannot undo a write that landed late.
            response = self.call("PUT", f"/articles/{job.saved['draft']}", json={"article": marked})
            if response.status_code == 404:
                raise NotYet("The draft has been deleted on dev.to")
        else:
            draft = content | marked | {"published": False}
            response = self.call("POST", "/articles", json={"article": draft})
        if response.status_code == 422 and "last five minutes" in response.text:
            raise NotYet(
                "dev.to takes no second article with this title for five minutes",
                retry_at=self.services.clock.now() + 5 * MINUTE,
            )
        if response.status_code in (413, 422):
            raise self._rejection(response)
        saved = self.read(response, SavedArticle)
        job.saved["draft"] = str(saved.id)
        _save_series(job, saved)
        if error := liquid_error(saved.body_html or "", content["body_markdown"]):
            raise PermanentlyRejected(
                f'dev.to would show "{error}" in the article, so it stays a draft: {saved.url}'
            )
        job.saved["rendered"] = digest

    def build(self, job: Job) -> Payload:
        # The draft may have been saved with the link, before another article took it.
        without_link = {"canonical_url": None} if "link taken" in job.saved else {}
        article = self._content(job) | without_link
        return {"id": job.saved["draft"], "article": article, "live_at": job.live_at}

    def send(self, job: Job, payload: Payload) -> Outcome:
        with self._writes.turn():
            article = payload["article"] | {"published": True}
            # A time that has passed is refused, and leaving it out means now.
            if (payload["live_at"] or 0) > self.services.clock.now():
                article["published_at"] = iso(payload["live_at"])
            path = f"/articles/{payload['id']}"
            return self.write("PUT", path, self._classify, json={"article": article})

    def find_sent(self, job: Job, sent: Sent) -> SearchResult:
        wanted = sent.payload["article"]
        copies: list[Receipt] = []
        for article in self._articles():
            if str(article.id) == sent.payload["id"]:
                if article.published:
                    return SearchResult((article.receipt,))
                if (article.receipt.at or 0) > sent.first_at - 2 * MINUTE:
                    raise NeedsPerson(f"It was published, and then unpublished: {article.url}")
            elif (
                article.published
                and article.canonical_url == (wanted.get("canonical_url") or "")
                and title_words(article.title) == title_words(wanted["title"])
            ):
                copies.append(article.receipt)
        return SearchResult(tuple(copies), ours=False)

    def verify(self, job: Job, receipt: Receipt) -> Verdict:
        # Reading one article by its id is cached, and hides a scheduled one.
        for article in self._articles():
            if str(article.id) == receipt.id:
                if article.published:
                    return Confirmed(article.receipt)
                return Missing("The article is a draft on dev.to")
        # dev.to moves what it finds off topic to another subforem, and so out of the list.
        if (receipt.at or 0) > self.services.clock.now():
            reason = "dev.to no longer lists the scheduled article; its URL will tell"
            raise NotYet(reason, retry_at=receipt.at)
        if receipt.url and self.services.page_is_live(receipt.url):
            return Confirmed(receipt)
        return Missing("The article is neither in the account's list on dev.to nor at its URL")

    def receipt_at(self, job: Job, url: str) -> Receipt | None:
        public = (article for article in self._articles() if article.published)
        return next((each.receipt for each in public if clean(each.url) == clean(url)), None)

    @classmethod
    def editing(cls, destination: DevtoSettings) -> Editing:
        return "by default"

    def words_in(self, payload: Payload) -> str:
        article = payload["article"]
        body = article["body_markdown"].replace("\r\n", "\n").strip()
        title = " ".join(in_title(article["title"]).split())
        description = " ".join((article.get("description") or "").split())
        return "\n".join((title, description, article.get("canonical_url") or "", body))

    def read_post(self, job: Job, receipt: Receipt) -> Shown | Missing:
        article = next((each for each in self._articles() if str(each.id) == receipt.id), None)
        if article is None and receipt.url and self.services.page_is_live(receipt.url):
            raise PermanentlyRejected(f"dev.to no longer lists it; edit it at {receipt.url}")
        if article is None or not article.published:
            return Missing("The article is unpublished or deleted on dev.to")
        fields = {
            "title": article.title,
            "body_markdown": article.body_markdown or "",
            # dev.to makes up these two for an article that was sent without them.
            "description": article.description if job.draft.summary else "",
            "canonical_url": None
            if article.canonical_url == article.url
            else article.canonical_url,
        }
        description = fields["description"] or article.own_description
        there = fields | {"description": description, "tags": article.tag_list}
        return Shown(self.words_in({"article": fields}), (article, there, self._content(job)))

    def build_edit(self, job: Job, receipt: Receipt, shown: Shown | None) -> Payload:
        """Of the tags, cover and series, only what the source has changed is written.

        Owners, moderators and aliases change those, which is no cause to ask. Nor is a description
        that the owner has given an article with no summary.
        """
        assert shown is not None
        (_, there, before), content = shown.data, self._content(job)
        changed = [name for name in _BESIDE_WORDS if content.get(name) != before.get(name)]
        article = {name: content.get(name) for name in (*there, *changed)}
        article["tags"] = merged_tags(there["tags"], before["tags"], content["tags"])
        if there["description"] and not (before["description"] or content["description"]):
            del article["description"]
        return {"article": article, "undo": there, "changed": changed}

    def sets_more_than_words(self, payload: Payload) -> bool:
        return bool(payload["changed"])

    def set_by_hand(
        self, job: Job, payload: Payload, shown: Shown, written: Callable[[], Iterable[Payload]]
    ) -> Mapping[str, str]:
        (article, there, before), new, found = shown.data, payload["article"], {}

        def sent(name: str) -> Iterator[Any]:
            """Yield the field's values. The first request leaves out one that is empty."""
            requests = (each for each in written() if name in each["article"] or "id" in each)
            return (each["article"].get(name) for each in requests)

        if "main_image" in new and not any(
            map(article.has_cover, chain([new["main_image"]], sent("main_image")))
        ):
            found["cover"] = article.cover_image or ""
        # If the last request named this series, the answer with its number may have been lost.
        if "series" in new and next(sent("series"), None) != new["series"]:
            series = self._series_of(article)
            if series and series != job.saved.get("series"):
                found["series"] = series
        own = "" if before["description"] else there["description"]
        if own and new.get("description", own) != own and own not in sent("description"):
            found["description"] = own
        if crowded_out := set(there["tags"]) - {*new["tags"], *before["tags"]}:
            found["tags"] = " ".join(sorted(crowded_out))
        return found

    def _series_of(self, article: ListedArticle) -> str:
        """Return the number of the article's series, if any. That of a scheduled one is hidden."""
        response = self.call("GET", f"/articles/{article.id}")
        if response.status_code == 404:
            return "hidden"
        return str(self.read(response, SavedArticle).collection_id or "")

    def send_edit(self, job: Job, receipt: Receipt, payload: Payload) -> Outcome:
        path, errors = f"/articles/{receipt.id}", []

        def classify(response: httpx.Response) -> Outcome:
            if response.status_code == 200:
                saved = msgspec.json.decode(response.content, type=SavedArticle)
                if "series" in payload["article"]:
                    _save_series(job, saved)
                body = payload["article"]["body_markdown"]
                errors.append(liquid_error(saved.body_html or "", body))
                return Published(receipt)
            if response.status_code == 404:
                return NothingWritten(Gone("the article has been deleted on dev.to"))
            if response.status_code in (413, 422):
                return NothingWritten(self._rejection(response))
            return self._classify(response)

        # It says nothing of `published`, so it neither revives an article nor moves its time.
        with self._writes.turn():
            outcome = self.write("PUT", path, classify, json={"article": payload["article"]})
        if not any(errors):
            return outcome
        # Only saving a body shows how dev.to renders it, and this one is public.
        undone = False
        with suppress(Problem):
            undone = self.call("PUT", path, json={"article": payload["undo"]}).is_success
        then = "so the earlier text was put back" if undone else f"and still does at {receipt.url}"
        return NothingWritten(PermanentlyRejected(f'dev.to showed "{errors[0]}" for it, {then}'))

    @classmethod
    def removal(cls, destination: DevtoSettings) -> Removal:
        return Removal("sure", "The article stays as a draft, which only you can see and delete")

    def retract(self, job: Job, receipt: Receipt) -> None:
        change = {"article": {"published": False}}
        response = self.call("PUT", f"/articles/{receipt.id}", json=change)
        if response.status_code == 404:
            return
        if self.read(response, dict[str, Any]).get("published_timestamp"):
            raise PermanentlyRejected(
                f"Its own front matter keeps it published; edit it at {receipt.url}"
            )

    def _classify(self, response: httpx.Response) -> Outcome:
        match response.status_code:
            case 200 if response.json()["published_timestamp"]:
                return Published(msgspec.json.decode(response.content, type=Article).receipt)
            case 422 if "already been taken" in response.text:
                return Unknown("Another article on dev.to already has this canonical URL")
            case 413 | 422:
                return NothingWritten(self._rejection(response))
            case 404:
                return NothingWritten(NotYet("The draft has been deleted on dev.to"))
            case 401 | 403 | 429:
                return NothingWritten(self.http.problem(response))
        return Unknown(describe(response))

    def _rejection(self, response: httpx.Response) -> Problem:
        """Return what a 413 or 422 means. A demand for a disclosure would meet every article."""
        if _DISCLOSURE.search(response.text):
            return Misconfigured(
                f"dev.to wants to be told about the use of AI. Set ai_disclosure in destinations."
                f'{self.destination.name} to "no_ai", "some_ai" or "fully_autonomous": '
                f"{describe(response)}"
            )
        return PermanentlyRejected(describe(response))

    def _content(self, job: Job) -> dict[str, Any]:
        if not job.draft.title.strip():
            raise PermanentlyRejected("dev.to needs a title, and this article has none")
        content = {
            "title": fitted_title(job),
            "body_markdown": without_front_matter(job.text),
            "description": job.draft.summary,
            "tags": accepted_tags(job.draft.tags),
            "canonical_url": None if "link taken" in job.saved else canonical_url(job),
            "main_image": job.article.safe_image if self.destination.images else None,
            "series": job.article.series or None,
            "ai_disclosure_level": self.destination.ai_disclosure,
        }
        return {name: value for name, value in content.items() if value is not None}

    def _articles(self) -> Iterator[ListedArticle]:
        """Yield every article, from the only list that shows drafts and scheduled ones."""
        for number in pages():
            page = self.get(
                "/articles/me/all", list[ListedArticle], page=number + 1, per_page=PER_PAGE
            )
            if not page:
                return
            yield from page

    def headers(self, request: httpx.Request) -> dict[str, str]:
        return {"api-key": self.credentials["token"], "Accept": "application/vnd.forem.api-v1+json"}

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        with (self._reads if method == "GET" else self._writes).turn():
            return super().call(method, path, **options)


def _save_series(job: Job, saved: SavedArticle) -> None:
    """Keep the number of the series that we named, to tell it from one that the owner chooses."""
    if saved.collection_id:
        job.saved["series"] = str(saved.collection_id)


def _writer() -> "Writer":
    from postonce.platforms.devto.writer import ForemWriter

    return ForemWriter()


PLATFORM = Devto
