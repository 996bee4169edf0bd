"""Ghost, through its Admin API. A save names the version that it changes, so it lands once."""

import hmac
import json
import re
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from html import escape
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote

import httpx
import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from postonce.articles.urls import clean
from postonce.clock import MINUTE, iso
from postonce.compose.model import Image
from postonce.compose.text import fit
from postonce.model.outcomes import (
    Misconfigured,
    Payload,
    Receipt,
    Recovery,
    Repeatable,
    Unauthorized,
    Unavailable,
)
from postonce.platforms.base import Account, Job
from postonce.platforms.blogs.platform import (
    YOUR_BLOG,
    Blog,
    BlogPost,
    Fields,
    Request,
    excerpt_of,
    title_words,
)
from postonce.platforms.blogs.settings import BlogSettings, site_id
from postonce.platforms.common import uploads
from postonce.platforms.common.markup import as_html
from postonce.platforms.common.reading import error_details, pages
from postonce.platforms.credentials import Credential

MAX_TITLE = 255
MAX_EXCERPT = 300
_KEY = re.compile(r"([0-9a-f]{24}):([0-9a-f]{64})")
_LISTED = "id,status,url,slug,title,canonical_url,published_at,updated_at"
_PLACEHOLDER = re.compile(r"(<[^<>]*>)|\{(?=\w*[,} &])|_(?=_GHOST_URL__)")
"""Outside tags, the start of what Ghost fills in: a reader's details, or the site's address."""


class GhostSettings(BlogSettings, frozen=True, kw_only=True):
    newsletter: Annotated[
        str | None, Meta(description="Also email each post, by the newsletter with this slug.")
    ] = None
    email_segment: Annotated[
        Literal["all", "status:free", "status:-free"],
        Meta(description="Which of its subscribers get the email: all, the free or the paying."),
    ] = "all"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.email_segment != "all" and not self.newsletter:
            raise ValueError("email_segment: also set `newsletter`, or no email is sent")

    def for_trial(self) -> Self:
        return replace(super().for_trial(), newsletter=None, email_segment="all")


class _Site(Struct):
    title: str
    url: str


class _SiteAnswer(Struct):
    site: _Site


class _Newsletter(Struct):
    slug: str


class _Newsletters(Struct):
    newsletters: list[_Newsletter]


class _Image(Struct):
    url: str


class _Images(Struct):
    images: Annotated[list[_Image], Meta(min_length=1)]


class _Error(Struct):
    type: str = ""


class _Errors(Struct):
    errors: list[_Error] = []


class _Tag(Struct):
    name: str


class _Node(Struct):
    type: str
    html: str | None = None


class _Root(Struct):
    children: list[_Node]


class _Document(Struct):
    root: _Root


class _Post(Struct, kw_only=True):
    id: str
    status: str
    url: str
    slug: str
    title: str
    updated_at: str
    published_at: Annotated[datetime, Meta(tz=True)] | None = None
    canonical_url: str | None = None
    custom_excerpt: str | None = None
    feature_image: str | None = None
    feature_image_alt: str | None = None
    html: str | None = None
    lexical: str | None = None
    tags: list[_Tag] = []

    @property
    def state(self) -> Literal["published", "scheduled", "draft", "withdrawn"]:
        if self.status == "draft":
            return "withdrawn" if self.published_at else "draft"
        return "scheduled" if self.status == "scheduled" else "published"

    @property
    def general(self) -> BlogPost:
        at = self.published_at.timestamp() if self.published_at else None
        url = self.url
        if self.status == "scheduled":
            # It has only a preview's address so far. This is the one it gets unless routes differ.
            url = f"{url.rpartition('/p/')[0]}/{self.slug}/"
        lines = self.title, self.custom_excerpt, self.canonical_url
        return BlogPost(
            receipt=Receipt(id=self.id, url=url, at=at),
            status=self.state,
            title=self.title,
            body=self.html or "",
            canonical=self.canonical_url,
            texts=_as_texts(lines, self.html or "", _cards(self.lexical)),
            tags=[tag.name for tag in self.tags],
            cover=_as_cover(self.feature_image, self.feature_image_alt),
            version=self.updated_at,
        )


class _Pagination(Struct):
    next: int | None


class _Meta(Struct):
    pagination: _Pagination


class _Posts(Struct):
    posts: Annotated[list[_Post], Meta(min_length=1)]


class _Page(Struct):
    posts: list[_Post]
    meta: _Meta


class Ghost(Blog[GhostSettings]):
    """Publishes articles to one Ghost site."""

    title = "Ghost"
    settings = GhostSettings
    api_root = "/ghost/api/admin"
    admin_page = "/ghost/#/posts"
    set_before_connecting = (("server", 'server = "https://example.ghost.io"'),)
    steps = (
        f"Open {YOUR_BLOG}/ghost/#/settings/integrations as the owner or an administrator.",
        'Press "Add custom integration", name it postonce, and copy its Admin API key.',
    )
    asks_for = (Credential("token", "The Admin API key of a custom integration"),)

    @classmethod
    def recovery(cls, destination: GhostSettings) -> Recovery:
        return Repeatable()

    def identify(self) -> Account:
        response = self.call("GET", "/site/")
        if response.status_code == 404:
            raise Unavailable(
                f"{self.server} has no Ghost Admin API. Check that it is the API URL which Ghost"
                " shows beside the key"
            )
        site = self.read(response, _SiteAnswer).site
        # The site's details are public, so this is also what proves the key.
        active = self.get("/newsletters/", _Newsletters, filter="status:active", limit=100)
        slugs = [each.slug for each in active.newsletters]
        if self.destination.newsletter not in (None, *slugs):
            raise Misconfigured(
                f"destinations.{self.destination.name}.newsletter: Ghost has no active newsletter"
                f" {self.destination.newsletter}. It has: {', '.join(slugs) or 'none'}"
            )
        return Account(id=site_id(site.url), name=site.title)

    def fetch(self, post_id: str) -> BlogPost | None:
        response = self.call("GET", f"/posts/{post_id}/", params={"formats": "html,lexical"})
        return None if _is(response, "NotFoundError") else self.post_in(response)

    def containing(self, text: str) -> Iterator[BlogPost]:
        return self._list(f"html:~'{text}'")

    def survey(self, job: Job, since: float) -> Iterator[BlogPost]:
        filters = [f"updated_at:>'{iso(since)}'"]
        if words := title_words(job):
            # One short word would be inside most titles.
            has = "~" if words[1:] else "~^"
            filters.append("(" + "+".join(f"title:{has}'{word}'" for word in words) + ")")
        if link := job.draft.link or job.article.url:
            address = re.split(r"[^\w./:-]", clean(link))[0].removeprefix("www.").rstrip("/")
            filters += [f"canonical_url:~'{address}'", f"slug:'{address.rpartition('/')[2]}'"]
        return self._list(",".join(filters), fields=_LISTED)

    def with_bodies(self, post_ids: Sequence[str]) -> Iterator[BlogPost]:
        return self._list("id:[" + ",".join(f"'{each}'" for each in post_ids) + "]")

    def receipt_at(self, job: Job, url: str) -> Receipt | None:
        slug = re.sub(r"[^\w-]", "", httpx.URL(url).path.rstrip("/").rpartition("/")[2]) or "-"
        posts = self._list(f"slug:'{slug}'") if self.hosts(url) else ()
        return next((post.receipt for post in posts if post.is_out), None)

    def upload(self, image: Image) -> str:
        file = (uploads.file_name(image), image.data, image.mime)
        response = self.call("POST", "/images/upload/", files={"file": file})
        return self.read(uploads.raise_if_rejected(response), _Images).images[0].url

    def tag_id(self, name: str) -> str:
        return name  # Ghost makes a tag when a post names it.

    def text_fields(self, job: Job, marker: str) -> Fields:
        original = self.original_of(job)
        return {
            "title": _line(job.draft.title, MAX_TITLE),
            "custom_excerpt": _line(excerpt_of(job), MAX_EXCERPT) or None,
            "canonical_url": original and _as_uri(original),
            "lexical": _html_card(f"{marker}\n{_PLACEHOLDER.sub(_inert, as_html(job.text))}"),
        }

    def texts_in(self, fields: Fields) -> Sequence[str]:
        (card,) = _cards(fields["lexical"])
        lines = fields["title"], fields["custom_excerpt"], fields["canonical_url"]
        return _as_texts(lines, card.html or "", [card])

    def tag_fields(self, tag_ids: Iterable[str]) -> Fields:
        return {"tags": [{"name": name} for name in tag_ids]}

    def cover_fields(self, job: Job) -> Fields:
        return {
            "feature_image": uploads.uploaded(job),
            "feature_image_alt": job.image.alt if job.image else None,
        }

    def cover_in(self, fields: Fields) -> str | None:
        if "feature_image" not in fields:
            return None
        return _as_cover(fields["feature_image"], fields["feature_image_alt"])

    def create_draft(self, fields: Fields) -> httpx.Response:
        return self.call("POST", "/posts/", json={"posts": [fields | {"status": "draft"}]})

    def build(self, job: Job) -> Payload:
        """Also freeze the newsletter, which Ghost sends only if the publishing request names it."""
        slug, segment = self.destination.newsletter, self.destination.email_segment
        is_news = not (job.archive or job.repost)
        email = {"newsletter": slug, "email_segment": segment} if slug and is_news else {}
        return super().build(job) | {"email": email}

    def update(self, payload: Payload, changes: Fields) -> Request:
        body = {"posts": [changes | {"updated_at": payload["version"]}]}
        return "PUT", f"/posts/{payload['id']}/", {"params": payload.get("email"), "json": body}

    def publication(self, live_at: float | None) -> Fields:
        if live_at:
            return {"status": "scheduled", "published_at": iso(live_at)}
        return {"status": "published"}

    def post_in(self, response: httpx.Response) -> BlogPost:
        return self.read(response, _Posts).posts[0].general

    def wrote_nothing(self, response: httpx.Response, payload: Payload) -> bool:
        if response.status_code in (401, 413, 429) or _is(response, "NotFoundError"):
            return True
        # The email is made after the post is saved, so its errors prove nothing.
        return not payload.get("email") and _is(response, "ValidationError", "NoPermissionError")

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        if path.startswith("/posts/"):
            options["params"] = {"formats": "html"} | (options.get("params") or {})
        return super().call(method, path, **options)

    def read[T](self, response: httpx.Response, schema: type[T]) -> T:
        """Decode with `json`, which takes the half emoji that Ghost may end its own excerpt on."""
        try:
            return msgspec.convert(json.loads(self.checked(response).content), schema)
        except (ValueError, msgspec.ValidationError) as error:
            raise Unavailable(f"The answer could not be understood: {error}") from None

    def headers(self, request: httpx.Request) -> dict[str, str]:
        key = _KEY.fullmatch(self.credentials["token"].strip())
        if not key:
            raise Unauthorized(
                "That is no Admin API key, which has two parts with a colon between them."
                " A Content API key cannot publish"
            )
        token = _signed(key[1], bytes.fromhex(key[2]), int(self.services.clock.now()))
        self.credentials.hide(key[2], token)
        return {"Authorization": f"Ghost {token}"}

    def _list(self, where: str, **query: str) -> Iterator[BlogPost]:
        for number in pages():
            usual = {"filter": where, "order": "id asc", "limit": 100, "page": number + 1}
            page = self.get("/posts/", _Page, **usual, **query)
            yield from (post.general for post in page.posts)
            if not page.meta.pagination.next:
                return


def _signed(key_id: str, secret: bytes, now: int) -> str:
    """Return a JSON Web Token. Ghost takes one for five minutes from its `iat`, by its clock."""

    def encoded(data: bytes) -> str:
        return urlsafe_b64encode(data).decode().rstrip("=")

    header = {"alg": "HS256", "typ": "JWT", "kid": key_id}
    claims = {"iat": now, "exp": now + int(5 * MINUTE), "aud": "/admin/"}
    signed = ".".join(encoded(msgspec.json.encode(part)) for part in (header, claims))
    return f"{signed}.{encoded(hmac.digest(secret, signed.encode(), 'sha256'))}"


def _html_card(html: str) -> str:
    """Return a document of one HTML card. Ghost's own conversion from HTML would lose parts."""
    card = {"type": "html", "version": 1, "html": html}
    root = {"type": "root", "version": 1, "direction": None, "format": "", "indent": 0}
    return msgspec.json.encode({"root": root | {"children": [card]}}).decode()


def _cards(lexical: str | None) -> Sequence[_Node]:
    """Return a document's cards, but not the empty paragraph that the editor ends it with."""
    nodes = msgspec.json.decode(lexical, type=_Document).root.children if lexical else ()
    return [node for node in nodes if node.type != "paragraph"]


def _as_texts(lines: Iterable[str | None], body: str, cards: Iterable[_Node]) -> Sequence[str]:
    # A card that is only for the email leaves no trace in the HTML.
    return *(escape(line or "") for line in lines), body, " ".join(card.type for card in cards)


def _as_cover(url: str | None, alt: str | None) -> str:
    return " ".join((clean(url), *(alt or "").split())) if url else ""


def _as_uri(url: str) -> str:
    """Percent-encode all that RFC 3986 does not allow, for which Ghost would refuse the post."""
    return quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", url), safe="/?#&=+:@!$'()*,;%")


def _inert(found: re.Match[str]) -> str:
    return found[1] or f"<span>{found[0]}</span>"


def _line(text: str, most: int) -> str:
    """Cut plain text as JavaScript counts it, with an invisible character in each placeholder."""
    inert = text.replace("%%{", "%%\u2060{")
    return fit(inert, most, lambda part: len(part.encode("utf-16-le")) // 2)


def _is(response: httpx.Response, *types: str) -> bool:
    errors = [] if response.is_success else error_details(response, _Errors).errors
    return any(error.type in types for error in errors)


PLATFORM = Ghost
