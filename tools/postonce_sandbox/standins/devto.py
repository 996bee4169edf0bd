"""dev.to: drafts, scheduling, two duplicate guards, and a body that can overrule the request."""

import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from typing import Any, ClassVar
from urllib.parse import quote
from zlib import crc32

import httpx

from postonce.clock import MINUTE, iso
from postonce_sandbox.standins import forem
from postonce_sandbox.standins.base import Post, StandIn, Surroundings

_DISCLOSURES = ["not_disclosed", "no_ai", "some_ai", "fully_autonomous"]
_FIELDS = (
    "title",
    "series",
    "body_markdown",
    "description",
    "canonical_url",
    "main_image",
    "published",
)
_IMAGE_PROXY = "https://media2.dev.to/dynamic/image/width=1000,height=420,fit=cover,format=auto/"
_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(kw_only=True)
class Article:
    id: int
    account: str
    created_at: float
    title: str = ""
    body_markdown: str = ""
    description: str = ""
    canonical_url: str | None = None
    series: str | None = None
    main_image: str | None = None
    ai_disclosure_level: str | None = None
    tags: tuple[str, ...] = ()
    published: bool = False
    published_at: float | None = None
    slug: str = ""
    moved: bool = False
    """To another subforem, as off topic. Its URL still leads to it."""
    post: Post | None = None

    @property
    def url(self) -> str:
        return f"https://dev.to/writer{self.account}/{self.slug}"


class Devto(StandIn):
    hosts = ("dev.to",)
    example: ClassVar = {"account": "1001"}
    other_account = "1002"

    def __init__(self, surroundings: Surroundings) -> None:
        super().__init__(surroundings)
        self.articles: dict[int, Article] = {}
        """Drafts too."""
        self.needs_disclosure = False
        self.limits_reads = False
        """Three a second and thirty a minute. Off, since a test's clock mostly stands still."""
        self.throttled = 0
        """How many requests have come too fast."""
        self._keys: dict[str, str] = {}
        self._used: dict[tuple[str, str], tuple[int, int]] = {}
        self._key_numbers = count(1)
        self._ids = count(5001)

    def enrol(self, settings: Mapping[str, Any]) -> dict[str, str]:
        key = f"devto-api-key-{next(self._key_numbers):06}"
        self._keys[key] = str(int(settings["account"]))
        return {"token": key}

    def revoke(self, account: str) -> None:
        self._keys = {key: owner for key, owner in self._keys.items() if owner != account}

    def publishes(self, request: httpx.Request) -> bool:
        if request.method not in ("POST", "PUT"):
            return False
        return json.loads(request.content).get("article", {}).get("published") is True

    def edits(self, request: httpx.Request) -> bool:
        number = request.url.path.removeprefix("/api/articles/")
        article = self.articles.get(int(number)) if number.isdecimal() else None
        if request.method != "PUT" or not (article and article.published_at):
            return False
        return "published" not in json.loads(request.content).get("article", {})

    def lists(self, request: httpx.Request) -> bool:
        return request.method == "GET" and request.url.path.startswith("/api/articles")

    def rejection(self, request: httpx.Request) -> httpx.Response:
        return _error(422, "Invalid markdown detected!")

    def throttle(self, request: httpx.Request, seconds: float) -> httpx.Response:
        return httpx.Response(429, headers={"Retry-After": str(int(seconds))}, text="Retry later\n")

    def plant(self, settings: Mapping[str, Any], *, title: str, url: str) -> Post:
        post = self.write_by_hand(settings, title=title, canonical_url=url, published=True).post
        assert post
        return post

    def write_by_hand(self, settings: Mapping[str, Any], **fields: Any) -> Article:
        """Has a person save an article in the editor: a draft, unless `published` is given."""
        article = self._save(self._changed(self._new(str(int(settings["account"]))), fields))
        if article.post:
            article.post.by_person = True
        return article

    def edit_by_hand(self, post: Post, words: str) -> None:
        article = self.articles[int(post.id)]
        self._save(replace(article, body_markdown=f"{article.body_markdown}\r\n\r\n{words}"))

    def move(self, post: Post) -> None:
        """Has dev.to's moderation move an article to another subforem."""
        self.articles[int(post.id)].moved = True

    def remove(self, post: Post) -> None:
        """The owner unpublishes it. To have it deleted, also take it out of `articles`."""
        self._save(replace(self.articles[int(post.id)], published=False))

    def handle(self, request: httpx.Request) -> httpx.Response:
        if not request.headers.get("User-Agent"):
            return httpx.Response(403, text="Forbidden Bots")
        key = request.headers.get("api-key", "")
        if wait := self._wait(key, request.method):
            self.throttled += 1
            return self.throttle(request, wait)
        account = self._keys.get(key)
        if account is None:
            return _error(401, "unauthorized")
        match request.method, request.url.path.split("/")[1:]:
            case "GET", ["api", "users", "me"]:
                user = {"type_of": "user", "id": int(account), "username": f"writer{account}"}
                return httpx.Response(200, json=user)
            case "GET", ["api", "articles", "me", "all"]:
                return self._list(account, request.url.params)
            case "GET", ["api", "articles", number] if number.isdecimal():
                article = self.articles.get(int(number))
                if article and article.post and article.post.public_at <= self.clock.now():
                    return httpx.Response(200, json=_full_view(article))
            case "POST", ["api", "articles"]:
                return self._write(self._new(account), request, 201)
            case "PUT", ["api", "articles", number] if number.isdecimal():
                article = self.articles.get(int(number))
                if article and article.account == account:
                    return self._write(article, request, 200)
        return _error(404, "not found")

    def _wait(self, key: str, method: str) -> int:
        """Limits are counted in fixed windows of the clock."""
        limits = [("write", 1, 1)]
        if method == "GET":
            limits = [("read", 3, 1), ("reads", 30, 60)] if self.limits_reads else []
        now = int(self.clock.now())
        for name, most, period in limits:
            window, used = self._used.get((key, name), (0, 0))
            used = used + 1 if window == now // period else 1
            self._used[key, name] = now // period, used
            if used > most:
                return period - now % period
        return 0

    def _list(self, account: str, params: httpx.QueryParams) -> httpx.Response:
        """List the account's articles, drafts first. This read never lags."""
        size = min(int(params.get("per_page", 30)), self.page_size or 1000)
        start = (int(params.get("page", 1)) - 1) * size
        own = [article for article in self.articles.values() if article.account == account]
        own = [article for article in own if not article.moved]
        own.sort(key=lambda a: (a.published_at or float("inf"), a.created_at, a.id), reverse=True)
        page = [
            _view(article) | {"published": article.published, "tag_list": article.tags}
            for article in own[start : start + size]
        ]
        return httpx.Response(200, json=page)

    def _new(self, account: str) -> Article:
        return Article(id=next(self._ids), account=account, created_at=self.clock.now())

    def _write(self, before: Article, request: httpx.Request, status: int) -> httpx.Response:
        fields = json.loads(request.content).get("article")
        if not isinstance(fields, dict):
            return _error(422, "article param must be a JSON object")
        article = self._changed(before, fields)
        if self.needs_disclosure and article.ai_disclosure_level in (None, "not_disclosed"):
            body = {"error": "ai_disclosure_level is required", "allowed_values": _DISCLOSURES[1:]}
            return httpx.Response(422, json=body | {"status": 422})
        if faults := self._faults(before, article):
            return _error(422, " and ".join(faults))
        return httpx.Response(status, json=_full_view(self._save(article)))

    def _changed(self, before: Article, fields: dict[str, Any]) -> Article:
        known = {name: fields[name] for name in (*_FIELDS, "ai_disclosure_level") if name in fields}
        article = replace(before, **known)
        article.tags = tuple(tag.lower() for tag in fields.get("tags", before.tags))
        has_been_public = (before.published_at or float("inf")) <= self.clock.now()
        if fields.get("published_at") and not has_been_public:
            article.published_at = datetime.fromisoformat(fields["published_at"]).timestamp()
        if front := _FRONT_MATTER.match(article.body_markdown):
            said = dict(re.findall(r"^(\w+): *(.*?) *$", front[1], re.MULTILINE))
            article.title = said.get("title", article.title)
            article.canonical_url = said.get("canonical_url", article.canonical_url)
            if "published" in said:
                article.published = said["published"] == "true"
        article.title = " ".join("".join(map(_in_title, article.title)).split())
        return article

    def _faults(self, before: Article, article: Article) -> list[str]:
        now, canonical = self.clock.now(), article.canonical_url
        others = [other for other in self.articles.values() if other.id != article.id]
        disclosure = article.ai_disclosure_level
        checks = {
            "Title can't be blank": not article.title,
            "Title is too long (maximum is 128 characters)": len(article.title) > 128,
            "Title has already been used in the last five minutes": article.id not in self.articles
            and any(
                (other.account, other.title) == (article.account, article.title)
                and other.created_at > now - 5 * MINUTE
                for other in others
            ),
            "Body markdown is too long": len(article.body_markdown.encode()) > 800 * 1024,
            "Invalid markdown detected!": forem.is_refused(article.body_markdown),
            "Tag list exceed the maximum of 4 tags": len(article.tags) > 4,
            "Tag contains non-alphanumeric or prohibited unicode characters": any(
                not tag.isalnum() or len(tag) > 30 for tag in article.tags
            ),
            "Canonical url is not a valid URL": canonical
            and not re.fullmatch(r"https?://[^\s/]+\.\S+", canonical),
            "Canonical url has already been taken": canonical
            and article.published
            and any(other.published and other.canonical_url == canonical for other in others),
            "Published at only future or current published_at allowed": article.published_at
            != before.published_at
            and (article.published_at or now) < now - 15 * MINUTE,
            f"AI disclosure level must be one of {_DISCLOSURES}": disclosure
            and disclosure not in _DISCLOSURES,
        }
        return [message for message, failed in checks.items() if failed]

    def _save(self, article: Article) -> Article:
        self.articles[article.id] = article
        stem = "-".join(re.findall(r"[a-z0-9]+", article.title.lower()))
        if article.published and (not article.slug or "-temp-slug-" in article.slug):
            article.slug = f"{stem}-{article.id:x}"
        article.slug = article.slug or f"{stem}-temp-slug-{article.id}"
        if article.published:
            article.published_at = article.published_at or self.clock.now()
            shown = forem.liquid_error(article.body_markdown) or article.body_markdown
            text = "\n\n".join(filter(None, (article.title, shown, article.canonical_url)))
            article.post = article.post or self.add(
                id=str(article.id), account=article.account, text=text, url=article.url
            )
            self.revise(article.post, text)
            article.post.public_at = article.published_at
        elif article.post:
            article.post.removed, article.post = True, None
        self.surroundings.deploy_page(article.url, article.published_at if article.post else None)
        return article


def _in_title(character: str) -> str:
    """Return text as dev.to shows it in a title, where unlisted symbols become spaces."""
    unlisted = unicodedata.category(character) in ("Cc", "Cf", "Sk", "Sm", "So")
    is_emoji = character >= "\U0001f300"
    return " " if unlisted and not (is_emoji or "!" <= character <= "~") else character


def _view(article: Article) -> dict[str, Any]:
    published_at = iso(article.published_at) if article.published_at else None
    return {
        "type_of": "article",
        "id": article.id,
        "title": article.title,
        "description": article.description or f"{article.body_markdown[:100]}...",
        "slug": article.slug,
        "url": article.url,
        "canonical_url": article.canonical_url or article.url,
        "cover_image": article.main_image and _IMAGE_PROXY + quote(article.main_image, safe=""),
        "body_markdown": article.body_markdown,
        "published_at": published_at,
        "published_timestamp": published_at if article.published else "",
    }


def _full_view(article: Article) -> dict[str, Any]:
    """Return one article. Its series has a number here, and no name. Lists have neither."""
    series = article.series and crc32(f"{article.account} {article.series}".encode())
    return _view(article) | {
        "body_html": forem.render(article.body_markdown),
        "collection_id": series or None,
        "tags": article.tags,
        "tag_list": ", ".join(article.tags),
    }


def _error(status: int, message: str) -> httpx.Response:
    return httpx.Response(status, json={"error": message, "status": status})


STAND_IN = Devto
