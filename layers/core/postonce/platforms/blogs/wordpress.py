"""WordPress, through its REST API and an application password."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from itertools import count
from typing import Annotated, Any, Literal

import httpx
from msgspec import Meta, Struct

from postonce.articles import plain
from postonce.clock import iso
from postonce.compose.model import Image
from postonce.model.outcomes import (
    Misconfigured,
    Payload,
    Problem,
    Receipt,
    Recovery,
    Repeatable,
    Unauthorized,
    Unavailable,
)
from postonce.platforms.base import Account, Job, Rights, Services
from postonce.platforms.blogs import wordpress_html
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
from postonce.platforms.common.reading import error_details, pages, parsed
from postonce.platforms.credentials import Credential

_POSTS = "/wp/v2/posts"
_NOT_TRASHED = "publish,future,draft,pending,private"
_LISTED = "id,status,link,slug,title,date_gmt,modified_gmt"
_WHOLE = f"{_LISTED},content,meta,permalink_template"
_RIGHTS: Rights = {
    "publish_posts": "posting",
    "upload_files": "posting",
    "edit_published_posts": "removing",
}
_BEFORE_SAVING = (
    "rest_cannot_edit",
    "rest_cannot_publish",
    "rest_cannot_assign_term",
    "rest_invalid_param",
    "rest_post_invalid_id",
)
"""Errors from the checks that precede a save. Others may come after it."""


class WordpressSettings(BlogSettings, frozen=True, kw_only=True):
    canonical_meta: Annotated[
        str | None, Meta(description="The custom field in which a plugin keeps the canonical URL.")
    ] = None


class _Error(Struct):
    code: str = ""
    data: Any = None


class _Site(Struct):
    name: str
    home: str


class _User(Struct):
    capabilities: dict[str, Any] = {}


class _Item(Struct):
    id: int


class _Text(Struct, frozen=True):
    rendered: str = ""
    raw: str | None = None

    def __str__(self) -> str:
        return self.rendered if self.raw is None else self.raw


class _Post(Struct, kw_only=True):
    id: int
    status: str
    link: str
    slug: str
    title: _Text
    date_gmt: datetime | None
    modified_gmt: str | None
    excerpt: _Text = _Text()
    content: _Text = _Text()
    tags: list[int] = []
    featured_media: int = 0
    meta: dict[str, Any] | list[Any] = []
    """PHP writes an empty object as a list."""
    permalink_template: str = ""

    @property
    def url(self) -> str:
        """Its address once it is public. Until then, `link` goes by the id."""
        if self.status == "future" and self.permalink_template:
            return self.permalink_template.replace("%postname%", self.slug)
        return self.link

    @property
    def state(self) -> Literal["published", "scheduled", "draft", "withdrawn"]:
        if self.status in ("publish", "future"):
            return "published" if self.status == "publish" else "scheduled"
        # A draft gets its slug when it is first published, and keeps it.
        return "withdrawn" if self.slug or self.status == "trash" else "draft"


class Wordpress(Blog[WordpressSettings]):
    """Publishes articles to one WordPress site."""

    title = "WordPress"
    settings = WordpressSettings
    admin_page = "/wp-admin/edit.php"
    set_before_connecting = (("server", 'server = "https://example.com"'),)
    steps = (
        f"Open {YOUR_BLOG}/wp-admin/profile.php as an author, editor or administrator.",
        'Under "Application Passwords", enter postonce as the name, add it, and copy the password.',
    )
    asks_for = (
        Credential("username", "The name that you sign in to WordPress with", secret=False),
        Credential("password", "An application password, not the one that you sign in with"),
    )

    def __init__(self, destination: WordpressSettings, services: Services) -> None:
        super().__init__(destination, services)
        self._requests = count()

    @classmethod
    def recovery(cls, destination: WordpressSettings) -> Recovery:
        # WordPress has no conditional write. A request that its repeat overtook would run the
        # publishing hooks again, and revive a post that had been trashed in between.
        return Repeatable(after_settling=True)

    def identify(self) -> Account:
        response = self.call("GET", "/", params={"_fields": "name,home"})
        if response.status_code in (200, 404) and "html" in response.headers.get(
            "Content-Type", ""
        ):
            raise Unavailable(
                f"{self.server} answers with a web page, and not as WordPress's API does. Check"
                " that it is the blog's address, with its folder if it has one"
            )
        site = self.read(response, _Site)
        self._user()  # The index is public, so it proves nothing about the password.
        return Account(id=site_id(site.home), name=plain.unescaped(site.name))

    def missing_rights(self) -> Rights:
        held = self._user().capabilities
        return {name: use for name, use in _RIGHTS.items() if not held.get(name)}

    def fetch(self, post_id: str) -> BlogPost | None:
        response = self.call("GET", f"{_POSTS}/{post_id}", params={"context": "edit"})
        if _code(response) == "rest_forbidden_context":  # It is another author's.
            response = self.call("GET", f"{_POSTS}/{post_id}")
        return None if _code(response) == "rest_post_invalid_id" else self.post_in(response)

    def containing(self, text: str) -> Iterator[BlogPost]:
        return self._list(search=text, status=f"{_NOT_TRASHED},trash", context="edit")

    def survey(self, job: Job, since: float) -> Iterator[BlogPost]:
        yield from self._list(modified_after=iso(since), _fields=_LISTED)
        if words := " ".join(title_words(job)):
            # Bodies are searched too, but posts with the words in their titles come first.
            query = {"search": words, "orderby": "relevance", "order": "desc", "_fields": _LISTED}
            yield from self._page(**query)[0]

    def with_bodies(self, post_ids: Sequence[str]) -> Iterator[BlogPost]:
        return self._list(include=",".join(post_ids))

    def receipt_at(self, job: Job, url: str) -> Receipt | None:
        address = httpx.URL(url)
        query = {"slug": address.path.rstrip("/").rpartition("/")[2] or "-"}
        if address.params.get("p", "").isdecimal():
            query = {"include": address.params["p"]}
        posts = self._list(**query) if self.hosts(url) else ()
        return next((post.receipt for post in posts if post.is_out), None)

    def upload(self, image: Image) -> str:
        """Return the image's id in the media library, where its name says what it holds."""
        name = "cover-" + sha256(image.data + image.alt.encode()).hexdigest()[:16]
        if there := self.get("/wp/v2/media", list[_Item], slug=name, _fields="id"):
            return str(there[0].id)
        file = (f"{name}.{image.mime.removeprefix('image/')}", image.data, image.mime)
        about = {"slug": name, "alt_text": image.alt}
        response = self.call("POST", "/wp/v2/media", data=about, files={"file": file})
        return str(self.read(uploads.raise_if_rejected(response), _Item).id)

    def tag_id(self, name: str) -> str:
        """Return a tag's id, having made it if need be. It is empty if WordPress will not."""
        response = self.call("POST", "/wp/v2/tags", json={"name": wordpress_html.text(name)})
        if _code(response) == "term_exists":
            return str(parsed(response, _Error).data["term_id"])
        forbidden = _code(response) == "rest_cannot_create" and response.status_code == 403
        # It strips what looks like `%20` from a name, and an old database takes no emoji.
        if forbidden or _code(response) in ("empty_term_name", "db_insert_error"):
            return ""
        return str(self.read(response, _Item).id)

    def text_fields(self, job: Job, marker: str) -> Fields:
        return {
            "title": wordpress_html.text(job.draft.title),
            "excerpt": wordpress_html.text(excerpt_of(job)),
            "content": wordpress_html.body(job.text, marker),
        }

    def texts_in(self, fields: Fields) -> Sequence[str]:
        return fields["title"], fields["excerpt"], fields["content"]

    def tag_fields(self, tag_ids: Iterable[str]) -> Fields:
        return {"tags": list(map(int, tag_ids))}

    def cover_fields(self, job: Job) -> Fields:
        return {"featured_media": int(uploads.uploaded(job) or 0)}

    def cover_in(self, fields: Fields) -> str | None:
        return str(fields["featured_media"] or "") if "featured_media" in fields else None

    def create_draft(self, fields: Fields) -> httpx.Response:
        return self.call("POST", _POSTS, json=fields | {"status": "draft"})

    def prepare(self, job: Job) -> None:
        """Also put the canonical URL in the draft, so that no post is published without it."""
        super().prepare(job)
        key, original = self.destination.canonical_meta, self.original_of(job)
        if not (key and original):
            return
        path = f"{_POSTS}/{job.saved['draft']}"
        draft = self.get(path, _Post, context="edit", _fields=_WHOLE)
        # WordPress ignores a custom field that no plugin has opened to the API.
        if key not in dict(draft.meta):
            raise self._closed_field("has no custom field", "show_in_rest")
        if dict(draft.meta)[key] != original:
            response = self.call("POST", path, json={"meta": {key: original}})
            if _code(response) == "rest_cannot_update":
                raise self._closed_field("lets nobody write", "an auth_callback")
            job.saved["version"] = self.post_in(response).version

    def update(self, payload: Payload, changes: Fields) -> Request:
        return "POST", f"{_POSTS}/{payload['id']}", {"json": changes}

    def publication(self, live_at: float | None) -> Fields:
        # WordPress schedules a post whose date lies ahead. In UTC, its own zone plays no part.
        return {"status": "publish"} | ({"date_gmt": iso(live_at)} if live_at else {})

    def wake_scheduler(self) -> None:
        # WordPress looks at its schedule only when it is visited, and a page cache hides visits.
        self.http.call("GET", f"{self.server}/wp-cron.php", params={"_": self._nonce()})

    def post_in(self, response: httpx.Response) -> BlogPost:
        return self._general(self.read(response, _Post))

    def wrote_nothing(self, response: httpx.Response, payload: Payload) -> bool:
        return response.status_code in (401, 413, 429) or _code(response) in _BEFORE_SAVING

    def problem(self, response: httpx.Response) -> Problem:
        if _code(response) == "rest_not_logged_in":
            return Unauthorized(
                "WordPress saw no valid login. If the user name and application password are right,"
                " then its web server drops the Authorization header, or a plugin has turned"
                " application passwords off"
            )
        return super().problem(response)

    def url(self, path: str) -> str:
        """Return the form of a route that works with and without pretty permalinks."""
        return f"{self.server}/index.php?rest_route={path}"

    def call(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Make a request at an address of its own, so that no page cache has an answer to it."""
        query = httpx.QueryParams(options.pop("params", None)).set("_", self._nonce())
        return super().call(method, f"{path}&{query}", **options)

    def headers(self, request: httpx.Request) -> dict[str, str]:
        login = f"{self.credentials['username']}:{self.credentials['password']}"
        token = b64encode(login.encode()).decode()
        self.credentials.hide(token)
        return {"Authorization": f"Basic {token}"}

    def _closed_field(self, fault: str, remedy: str) -> Misconfigured:
        return Misconfigured(
            f"WordPress's API {fault} {self.destination.canonical_meta}. Register it with {remedy},"
            f" or remove canonical_meta from destinations.{self.destination.name}"
        )

    def _nonce(self) -> str:
        return f"{self.services.clock.now():.6f}-{next(self._requests)}"

    def _user(self) -> _User:
        return self.get("/wp/v2/users/me", _User, context="edit", _fields="id,capabilities")

    def _list(self, **query: Any) -> Iterator[BlogPost]:
        for number in pages():
            posts, last = self._page(page=number + 1, **query)
            yield from posts
            # Posts that this user may not read are left out of a page, so even an empty one is
            # not the end.
            if number + 1 >= last:
                return

    def _page(self, **query: Any) -> tuple[list[BlogPost], int]:
        """Return one page of posts, and the number of pages."""
        usual = {"status": _NOT_TRASHED, "orderby": "id", "order": "asc", "_fields": _WHOLE}
        response = self.call("GET", _POSTS, params=usual | {"per_page": 100} | query)
        posts = self.read(response, list[_Post])
        if not (total := response.headers.get("X-WP-TotalPages", "")).isdecimal():
            raise Unavailable("WordPress's list of posts came without its X-WP-TotalPages header")
        return [self._general(post) for post in posts], int(total)

    def _general(self, post: _Post) -> BlogPost:
        at = post.date_gmt.replace(tzinfo=UTC).timestamp() if post.date_gmt else None
        canonical = dict(post.meta).get(self.destination.canonical_meta or "")
        return BlogPost(
            receipt=Receipt(id=str(post.id), url=post.url, at=at),
            status=post.state,
            title=plain.of_html(str(post.title)),
            body=str(post.content),
            canonical=str(canonical) if canonical else None,
            texts=(str(post.title), str(post.excerpt), str(post.content)),
            tags=[str(tag) for tag in post.tags],
            cover=str(post.featured_media or ""),
            version=f"{post.status} {post.modified_gmt} {post.slug}",
        )


def _code(response: httpx.Response) -> str:
    return "" if response.is_success else error_details(response, _Error).code


PLATFORM = Wordpress
