"""Publishing on a blog: save a draft with the whole article, then change its status by id.

A draft's words are written once, so no late request can put older ones into a post. A comment in
its body names the effect and the content, so a draft whose id was lost is found again.
"""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import httpx
import msgspec

from postonce.articles import plain, similarity
from postonce.articles.model import Picture
from postonce.articles.similarity import Titles
from postonce.clock import MINUTE, iso
from postonce.compose import attachments
from postonce.compose.model import Image, ImageRule, Style
from postonce.model.outcomes import (
    Confirmed,
    Gone,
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
    SearchResult,
    Shown,
    Unavailable,
    Unknown,
    Verdict,
)
from postonce.platforms.base import Editing, Job, Removal, Sent
from postonce.platforms.blogs.essence import essence
from postonce.platforms.blogs.settings import BlogSettings, site_id
from postonce.platforms.common import uploads
from postonce.platforms.common.markup import escape_markdown
from postonce.platforms.common.matching import AccountPost, copy_evidence
from postonce.platforms.common.rest import RestPlatform
from postonce.platforms.connecting import Person, ask
from postonce.platforms.http import describe

if TYPE_CHECKING:
    from postonce.articles.html.writer import Writer

type Request = tuple[str, str, dict[str, Any]]
"""A method, a path, and options for `httpx`."""
type Fields = dict[str, Any]
"""A post's content, as the blog's API takes it."""

COVER = ImageRule(max_bytes=2 * 10**6, max_side=2560, max_alt=191)
"""PHP takes 2 MB unless its host allows more, and both blogs scale a larger image down."""
YOUR_BLOG = "https://YOUR-BLOG"
"""Stands for the blog's address in `steps`."""
MAX_TAGS = 20
MAX_TAG = 60
_OPENING_WORDS = 12
_BODIES_AT_ONCE = 25
_MARKER = re.compile(r"<!-- (postonce-[0-9a-f]{16})-[0-9a-f]{16} -->")


@dataclass(frozen=True, kw_only=True)
class BlogPost:
    """A post in any state, in a form that is the same for every blog."""

    receipt: Receipt
    status: Literal["published", "scheduled", "draft", "withdrawn"]
    """A withdrawn post is not public, and has been public, or is in the trash."""
    title: str
    """Plain text."""
    body: str = ""
    """HTML. Lists leave it out."""
    canonical: str | None = None
    texts: Sequence[str] = ()
    """All that an edit would replace, as HTML. Only `Blog.fetch` gives it."""
    tags: Sequence[str] = ()
    """Each as `Blog.tag_id` gives it."""
    cover: str = ""
    """As `Blog.cover_in` gives it."""
    version: str = ""
    """Changes whenever the post is saved."""

    @property
    def id(self) -> str:
        return self.receipt.id

    @property
    def is_out(self) -> bool:
        """Whether it is public, or will be with no further request."""
        return self.status in ("published", "scheduled")

    @property
    def marker(self) -> re.Match[str] | None:
        return _MARKER.search(self.body)


class Blog[D: BlogSettings](RestPlatform[D]):
    """A base class for a blog. A subclass speaks its API, and this one keeps the order of steps."""

    repeats = False
    admin_page: ClassVar[str]
    """The path of the list of posts."""

    # What a blog's API does

    @abstractmethod
    def fetch(self, post_id: str) -> BlogPost | None:
        """Return a post in whatever state, or None if it has been deleted."""

    @abstractmethod
    def containing(self, text: str) -> Iterable[BlogPost]:
        """Return the whole posts, in any state, whose HTML has this text."""

    @abstractmethod
    def survey(self, job: Job, since: float) -> Iterable[BlogPost]:
        """Return, without bodies, the posts changed since `since` and any with the job's title."""

    @abstractmethod
    def with_bodies(self, post_ids: Sequence[str]) -> Iterable[BlogPost]:
        """Return these posts whole, whoever wrote them."""

    @abstractmethod
    def upload(self, image: Image) -> str:
        """Store a cover, and return what a post refers to it by."""

    @abstractmethod
    def tag_id(self, name: str) -> str:
        """Return what a post refers to a tag by, or nothing if the blog will not have the tag."""

    @abstractmethod
    def text_fields(self, job: Job, marker: str) -> Fields:
        """Return the fields that every edit writes, with the marker before the body."""

    @abstractmethod
    def cover_fields(self, job: Job) -> Fields:
        """Return the fields that give a post the uploaded cover, or none if the job has none."""

    @abstractmethod
    def cover_in(self, fields: Fields) -> str | None:
        """Return the cover that these fields set: empty for no cover, None if they leave it."""

    @abstractmethod
    def tag_fields(self, tag_ids: Iterable[str]) -> Fields: ...

    @abstractmethod
    def texts_in(self, fields: Fields) -> Sequence[str]:
        """Return those of `text_fields` as HTML, in the order of `BlogPost.texts`."""

    @abstractmethod
    def create_draft(self, fields: Fields) -> httpx.Response: ...

    @abstractmethod
    def update(self, payload: Payload, changes: Fields) -> Request:
        """Return the request that changes the payload's post, as it was at its `version`."""

    @abstractmethod
    def publication(self, live_at: float | None) -> Fields:
        """Return the change that makes a post public, now or at that time."""

    @abstractmethod
    def post_in(self, response: httpx.Response) -> BlogPost:
        """Return the post in an answer, or raise the `Problem` for an error."""

    @abstractmethod
    def wrote_nothing(self, response: httpx.Response, payload: Payload) -> bool:
        """Say whether the blog gives this answer only before it saves anything."""

    # The steps of delivery

    @classmethod
    def style(cls, destination: D) -> Style:
        return Style(
            template="{body}",
            escape=escape_markdown,
            show_link=lambda url: f"<{url}>",
            writer=_writer,
            image=COVER,
            creates_page=True,
        )

    @property
    def server(self) -> str:
        """The blog's address, though a person may have copied that of its admin pages."""
        address = self.destination.server or f"https://{self.destination.account_id}"
        admin = self.admin_page.split("/")[1]
        return re.sub(rf"(?<!/)/{admin}(?:/.*)?$", "", address).rstrip("/")

    def obtain_credentials(self, person: Person) -> Mapping[str, str]:
        person.instruct([step.replace(YOUR_BLOG, self.server) for step in self.steps])
        self.credentials.update(**ask(person, self.credentials, *self.asks_for))
        return {}

    def where_to_look(self) -> str:
        return self.server + self.admin_page

    def problem(self, response: httpx.Response) -> Problem:
        if response.is_redirect:
            target = response.url.join(response.headers.get("Location", "")).copy_with(query=None)
            return Misconfigured(
                f"{self.server} redirects to {target}. Set `server` in destinations."
                f"{self.destination.name} to the address at which the blog's admin pages are"
            )
        return super().problem(response)

    def find_announcements(self, job: Job, since: float) -> Sequence[Receipt]:
        """Return the public copies of the article, and save the id of any draft of ours."""
        posts = {post.id: post for post in self.containing(_effect_marker(job))}
        listed = list(self.survey(job, since))
        alike = {post.id for post in listed if _may_be_copy(post, job)}
        # A copy under another title shows only in its body.
        recent = {p.id: p.receipt.at or 0 for p in listed if _may_be_retitled(p, job, since)}
        alike |= set(sorted(recent, key=recent.__getitem__)[-_BODIES_AT_ONCE:])
        wanted = sorted((alike | {job.saved.get("draft", "")}) - {"", *posts})
        for start in range(0, len(wanted), _BODIES_AT_ONCE):
            posts |= {p.id: p for p in self.with_bodies(wanted[start : start + _BODIES_AT_ONCE])}
        ours = [post for post in posts.values() if _is_ours(post, job)]
        if ours and job.saved.get("draft") not in posts:
            job.saved["draft"] = min((post.id for post in ours), key=lambda id: (len(id), id))
        out = [post for post in posts.values() if post.is_out]
        found = [post.receipt if post in ours else _evidence(post, job, since) for post in out]
        for post in () if ours or any(found) else posts.values():
            if not (post.is_out or post.marker) and _may_be_copy(post, job):
                raise NeedsPerson(
                    f"{self.title} has a draft of this article that postonce did not make:"
                    f' "{post.title}". Publish or delete it there',
                    look_at=self.where_to_look(),
                )
        return [receipt for receipt in found if receipt]

    def prepare(self, job: Job) -> None:
        """Save the draft, unless there is one, and note which version is to be published."""
        if not job.draft.title.strip():
            raise PermanentlyRejected(f"{self.title} needs a title, and this article has none")
        draft = self.fetch(job.saved["draft"]) if "draft" in job.saved else None
        if draft and draft.is_out:
            raise NotYet("The draft has just been published", retry_at=self.services.clock.now())
        if draft and draft.status == "withdrawn" and not job.earlier:
            raise NeedsPerson(
                f"postonce's copy of this article was unpublished or trashed on {self.title}."
                " Publish it there, or delete it for good",
                look_at=self.where_to_look(),
            )
        self.attach(job)
        draft = draft or self._new_draft(job)
        job.saved.update(
            draft=draft.id, version=draft.version, holds=draft.marker[0] if draft.marker else ""
        )

    def attach(self, job: Job) -> None:
        """Store the cover and the tags on the blog, with their ids in `job.saved`."""
        uploads.upload_once(job, self.services.clock.now(), self.upload)
        self._tag_ids(job, _tags_of(job))

    def build(self, job: Job) -> Payload:
        """Freeze the content. It is sent only if the article has changed since its draft."""
        marker = _marker(job, self._fields(job, ""))
        return {
            "id": job.saved["draft"],
            "version": job.saved["version"],
            "fields": self._fields(job, marker),
            "in_draft": job.saved["holds"] == marker,
            "live_at": job.live_at,
        }

    def send(self, job: Job, payload: Payload) -> Outcome:
        def classify(response: httpx.Response) -> Outcome:
            if response.status_code == 200 and (post := self.post_in(response)).is_out:
                return Published(post.receipt)
            return self._failure(response, payload, NotYet("The draft has been deleted"))

        is_ahead = (payload["live_at"] or 0) > self.services.clock.now()
        changes = self.publication(payload["live_at"] if is_ahead else None)
        content = {} if payload["in_draft"] else payload["fields"]
        method, path, options = self.update(payload, content | changes)
        return self.write(method, path, classify, **options)

    def find_sent(self, job: Job, sent: Sent) -> SearchResult:
        """Read the draft. A repeat follows only if nothing at all has happened to it."""
        post = self.fetch(sent.payload["id"])
        if post and post.is_out:
            return SearchResult((post.receipt,))
        if post and post.version == sent.payload["version"]:
            return SearchResult()
        what = "deleted" if post is None else "unpublished, trashed or changed"
        raise NeedsPerson(f"It may have been published, and has since been {what} on {self.title}")

    def verify(self, job: Job, receipt: Receipt) -> Verdict:
        post = self.fetch(receipt.id)
        if post is None or not post.is_out:
            return Missing(f"The post is not published on {self.title}")
        if post.status == "published":
            return Confirmed(post.receipt)
        due = post.receipt.at or 0
        if self.services.clock.now() < due + MINUTE:
            return Confirmed(post.receipt, provisional=True)
        self.wake_scheduler()
        return Missing(f"{self.title} has missed its schedule, which was for {iso(due)}")

    def wake_scheduler(self) -> None:
        """Have the blog publish whatever is overdue, where a request can do that."""

    @classmethod
    def editing(cls, destination: D) -> Editing:
        return "by default"

    def words_in(self, payload: Payload) -> str:
        return "\n".join(map(essence, self.texts_in(payload["fields"])))

    def read_post(self, job: Job, receipt: Receipt) -> Shown | Missing:
        post = self.fetch(receipt.id)
        if post is None or not post.is_out:
            return Missing(f"The post is not published on {self.title}")
        return Shown("\n".join(map(essence, post.texts)), (post, job))

    def build_edit(self, job: Job, receipt: Receipt, shown: Shown | None) -> Payload:
        """Of the tags and the cover, write only what the source has changed.

        Owners often add a tag or choose a cover on the blog, which is then no cause to ask them.
        """
        assert shown is not None
        post, before = shown.data
        old, new = _tags_of(before), _tags_of(job)
        return {
            "id": receipt.id,
            "version": post.version,
            "fields": self.text_fields(job, _marker(job, self.text_fields(job, ""))),
            "tags": list(post.tags),
            "added": [name for name in new if name not in old],
            "dropped": [name for name in old if name not in new],
            "new_cover": self._cover_of(job) != self._cover_of(before),
        }

    def sets_more_than_words(self, payload: Payload) -> bool:
        return bool(payload["added"] or payload["dropped"] or payload["new_cover"])

    def set_by_hand(
        self, job: Job, payload: Payload, shown: Shown, written: Callable[[], Iterable[Payload]]
    ) -> Mapping[str, str]:
        cover = shown.data[0].cover
        if not payload["new_cover"] or not (cover or self._cover_of(job)):
            return {}
        ours = (self.cover_in(each["fields"]) for each in written())
        return {} if cover in ours else {"cover": cover}

    def prepare_edit(self, job: Job, payload: Payload) -> Payload:
        fields = dict(payload["fields"])
        if payload["added"] or payload["dropped"]:
            added, dropped = (self._tag_ids(job, payload[each]) for each in ("added", "dropped"))
            changed = {each.casefold() for each in (*added, *dropped)}
            kept = [each for each in payload["tags"] if each.casefold() not in changed]
            fields |= self.tag_fields([*kept, *added])
        # A cover that cannot be fetched is no reason to take away the one that is there.
        if payload["new_cover"] and (job.image or not self._cover_of(job)):
            uploads.upload_once(job, self.services.clock.now(), self.upload)
            fields |= self.cover_fields(job)
        return {**payload, "fields": fields}

    def send_edit(self, job: Job, receipt: Receipt, payload: Payload) -> Outcome:
        def classify(response: httpx.Response) -> Outcome:
            if response.status_code == 200:
                return Published(self.post_in(response).receipt)
            if response.status_code == 409:
                return NothingWritten(NotYet(f"The post has just been changed on {self.title}"))
            return self._failure(response, payload, Gone("The post has been deleted"))

        method, path, options = self.update(payload, payload["fields"])
        return self.write(method, path, classify, **options)

    @classmethod
    def removal(cls, destination: D) -> Removal:
        return Removal("sure", "The post stays as a draft, which you can delete on the blog")

    def retract(self, job: Job, receipt: Receipt) -> None:
        post = self.fetch(receipt.id)
        if post is None or not post.is_out:
            return
        target = {"id": post.id, "version": post.version}
        method, path, options = self.update(target, {"status": "draft"})
        if self.post_in(self.call(method, path, **options)).is_out:
            raise PermanentlyRejected(f"{self.title} keeps it published; see {receipt.url}")

    # For the fields

    def original_of(self, job: Job) -> str | None:
        """Return the URL to name as canonical, unless that is a page of this very blog."""
        link = job.draft.link or job.article.url
        return link if link and not self.hosts(link) else None

    def hosts(self, url: str) -> bool:
        """Say whether an address is on this blog."""
        site = self.destination.account_id
        return f"{site_id(url)}/".startswith((f"{site}/", f"{site}?"))

    def _fields(self, job: Job, marker: str) -> Fields:
        tag_ids = filter(None, (job.saved[f"tag {name}"] for name in _tags_of(job)))
        return self.text_fields(job, marker) | self.cover_fields(job) | self.tag_fields(tag_ids)

    def _tag_ids(self, job: Job, names: Sequence[str]) -> list[str]:
        for name in names:
            if f"tag {name}" not in job.saved:
                job.saved[f"tag {name}"] = self.tag_id(name)
        return [tag_id for name in names if (tag_id := job.saved[f"tag {name}"])]

    def _cover_of(self, job: Job) -> Sequence[Picture]:
        return attachments.chosen(job.article, self.destination, self.style(self.destination))[0]

    def _new_draft(self, job: Job) -> BlogPost:
        """Create the draft, once no earlier request for one can still arrive."""
        now = self.services.clock.now()
        if now < (settled := float(job.saved.get("unanswered_at", 0)) + self.settle_seconds):
            raise NotYet("A draft whose answer was lost may still appear", retry_at=settled)
        try:
            response = self.create_draft(self._fields(job, _marker(job, self._fields(job, ""))))
            if not response.is_success:
                raise self._refusal(response)
            return self.post_in(response)
        except Unavailable:
            job.saved["unanswered_at"] = str(self.services.clock.now())
            raise

    def _failure(self, response: httpx.Response, payload: Payload, if_deleted: Problem) -> Outcome:
        if not self.wrote_nothing(response, payload):
            return Unknown(describe(response))
        return NothingWritten(
            if_deleted if response.status_code == 404 else self._refusal(response)
        )

    def _refusal(self, response: httpx.Response) -> Problem:
        if response.status_code in (400, 413, 422):
            return PermanentlyRejected(describe(response))
        return self.problem(response)


def _tags_of(job: Job) -> Sequence[str]:
    """Return the tags to give the post. Ghost refuses one that starts with a comma."""
    return plain.tags(tag.lstrip(",") for tag in job.draft.tags if len(tag) <= MAX_TAG)[:MAX_TAGS]


def excerpt_of(job: Job) -> str:
    """Return the summary, unless it only repeats the opening, above which themes would show it."""
    start = " ".join(similarity.words(job.draft.summary)[:_OPENING_WORDS])
    opening = " ".join(similarity.text_words(job.text[:2000]))
    return "" if f" {start}" in f" {opening}" else " ".join(job.draft.summary.split())


def title_words(job: Job) -> list[str]:
    """Return a few of the title's words, to search for it however its punctuation is stored."""
    return re.findall(r"[^\W_]+", job.draft.title)[:8]


def _writer() -> "Writer":
    from postonce.platforms.blogs.writer import BlogWriter

    return BlogWriter()


def _effect_marker(job: Job) -> str:
    return f"postonce-{sha256(job.key.encode()).hexdigest()[:16]}"


def _marker(job: Job, content: Fields) -> str:
    digest = sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:16]
    return f"<!-- {_effect_marker(job)}-{digest} -->"


def _is_ours(post: BlogPost, job: Job) -> bool:
    marked = post.marker and post.marker[1] == _effect_marker(job)
    return bool(marked) or post.id == job.saved.get("draft")


def _is_the_article(url: str | None, job: Job) -> bool:
    links = filter(None, (job.draft.link, job.article.url, *job.article.aliases))
    return bool(url) and site_id(url or "") in map(site_id, links)


def _has_its_title(post: BlogPost, job: Job) -> bool:
    titles = (" ".join(similarity.words(each)) for each in (post.title, job.draft.title))
    return similarity.compare_titles(*titles) in (Titles.SAME, Titles.CLOSE)


def _may_be_copy(post: BlogPost, job: Job) -> bool:
    if _is_the_article(post.receipt.url, job) or _is_the_article(post.canonical, job):
        return True
    # A weekly column reuses its title.
    names_another = post.canonical and (job.draft.link or job.article.url)
    return not names_another and _has_its_title(post, job)


def _may_be_retitled(post: BlogPost, job: Job, since: float) -> bool:
    names_another = post.canonical and (job.draft.link or job.article.url)
    return post.is_out and (post.receipt.at or 0) >= since and not (names_another or post.marker)


def _evidence(post: BlogPost, job: Job, since: float) -> Receipt | None:
    if _is_the_article(post.receipt.url, job):
        return post.receipt  # The article came from this blog.
    may_be_copy = _may_be_copy(post, job)
    if not (may_be_copy or _may_be_retitled(post, job, since)):
        return None
    link = job.draft.link or job.article.url
    # WordPress has no canonical URL of its own, so there a copy credits its original with a link.
    credits = bool(link and AccountPost(receipt=post.receipt, text=post.body).links_to(link))
    return copy_evidence(
        post.receipt,
        job,
        title=post.title,
        body=post.body,
        canonical=may_be_copy and (_is_the_article(post.canonical, job) or credits),
        recent=(post.receipt.at or 0) >= since,
    )
