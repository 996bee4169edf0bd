"""X, through API v2. Every post that a read returns is billed, so each read is narrow."""

import html
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import Any, cast

import httpx
from msgspec import Struct

from postonce.clock import DAY, iso
from postonce.compose.model import Image, ImageRule, Style
from postonce.model.destination import Destination
from postonce.model.outcomes import (
    Confirmed,
    Missing,
    NothingWritten,
    Outcome,
    OutOfReach,
    Payload,
    PermanentlyRejected,
    Problem,
    Published,
    Readable,
    Receipt,
    Recovery,
    SearchResult,
    Unauthorized,
    Unavailable,
    Unknown,
    Verdict,
)
from postonce.platforms.base import Account, Job, Rights, Sent
from postonce.platforms.common import autolinks, matching, uploads
from postonce.platforms.common.post_index import Listing, PostIndex
from postonce.platforms.common.reading import pages
from postonce.platforms.common.rest import RestPlatform
from postonce.platforms.common.rights import lacking
from postonce.platforms.credentials import Credential
from postonce.platforms.http import describe
from postonce.platforms.x import text as x_text

RECHECK_SECONDS = 7 * DAY
"""How long the result of a user lookup, which is billed, is reused for the same keys."""
_ANNOUNCED_WITHIN = 8 * DAY
"""How much of the timeline is read for an old article, from the day before its date."""
_EARLIEST_QUERY = 1_289_001_601
"""X refuses a time before 6 November 2010."""
TIMELINE_REACH = 3000
"""How many posts a timeline can be trusted for. At about 3,200 it ends as if that were all."""

_ID_EPOCH_MS = 1288834974657
_FIELDS = "created_at,entities,referenced_tweets,note_tweet"
_BAD_CONTENT = re.compile(r"only reply to|cashtag|invalid URL|deleted or not visible", re.I)
_BAD_ACCOUNT = re.compile(r"suspended|temporarily locked|oauth1.permissions|client-forbidden", re.I)
_SHORT_LINK = re.compile(r"https?://t\.co/\w+", re.ASCII)
_OWN_MEDIA = re.compile(r"https://(?:twitter|x)\.com/\w+/status/(\d+)/(?:photo|video)/\d")
_LEADING_MENTIONS = re.compile(r"^(?:@\w+\s+)+")
_POST_URL = re.compile(r"https?://(?:\w+\.)?(?:x|twitter)\.com/[\w/]+/status/(\d+)")


class XSettings(Destination, frozen=True, kw_only=True):
    def __post_init__(self) -> None:
        if self.account and not re.fullmatch(r"[1-9][0-9]*", self.account_id):
            raise ValueError(
                "account: X needs the numeric user id, not a handle; "
                "leave it out and `postonce connect` fills it in"
            )


class _Link(Struct):
    url: str
    expanded_url: str | None = None
    unwound_url: str | None = None


class _Entities(Struct, frozen=True):
    urls: tuple[_Link, ...] = ()


class _Text(Struct, kw_only=True):
    text: str
    entities: _Entities = _Entities()


class _Reference(Struct):
    type: str
    id: str


class _Post(_Text, kw_only=True):
    id: str
    created_at: datetime
    author_id: str | None = None
    # X's guides use the first name of each pair, and its specification the second.
    referenced_tweets: tuple[_Reference, ...] = ()
    referenced_posts: tuple[_Reference, ...] = ()
    note_tweet: _Text | None = None
    note_post: _Text | None = None

    def refers_to(self, kind: str) -> str | None:
        references = self.referenced_tweets + self.referenced_posts
        return next((other.id for other in references if other.type == kind), None)


class _Paging(Struct):
    result_count: int
    next_token: str | None = None


class _Timeline(Struct):
    meta: _Paging
    data: tuple[_Post, ...] = ()


class _Error(Struct):
    type: str = ""


class _Lookup(Struct):
    data: _Post | None = None
    errors: tuple[_Error, ...] = ()


class _Counts(Struct, frozen=True):
    tweet_count: int | None = None
    post_count: int | None = None


class _Resource(Struct):
    id: str
    username: str = ""
    public_metrics: _Counts = _Counts()


class _Answer(Struct):
    data: _Resource


class X(RestPlatform[XSettings]):
    """Posts to one X account."""

    title = "X"
    settings = XSettings
    default_server = "https://api.x.com"
    api_root = "/2"
    steps = (
        "Create an app at https://console.x.com/ while signed in as the account, and buy it"
        " credit. X bills every post and every read.",
        "Under User authentication settings, choose Read and write. Any address of yours will do"
        " as the callback.",
        "Only then, under Keys and tokens, generate the consumer key and the access token.",
        "Give the account the Automated label, at https://x.com/settings/account/automation",
    )
    asks_for = (
        Credential("consumer_key", "The app's API key, under Keys and tokens at console.x.com."),
        Credential("consumer_secret", "The app's API key secret, shown with the key."),
        Credential("access_token", "The account's access token, made with Read and write."),
        Credential("access_token_secret", "The secret shown with the access token."),
    )

    @classmethod
    def style(cls, destination: XSettings) -> Style:
        return Style(
            limit=280,
            measure=x_text.weighted_length,
            escape=x_text.escape,
            escape_body=x_text.escape,
            show_link=autolinks.unbroken,
            threads=True,
            image=ImageRule(
                max_bytes=5_000_000, formats=("image/jpeg", "image/png", "image/webp"), most=4
            ),
            hides_images=True,
        )

    @classmethod
    def recovery(cls, destination: XSettings) -> Recovery:
        return Readable()

    def identify(self) -> Account:
        now = self.services.clock.now()
        keys = sha256(" ".join(self._keys()).encode()).hexdigest()[:16]
        match (self.credentials.get("lookup") or "").split(" "):
            case [user, name, of, at] if of == keys and now - float(at) < RECHECK_SECONDS:
                return Account(id=user, name=name)
        me = self.get("/users/me", _Answer).data
        self.credentials.update(lookup=f"{me.id} @{me.username} {keys} {now:.0f}")
        return Account(id=me.id, name=f"@{me.username}")

    def missing_rights(self) -> Rights | None:
        level = self.checked(self.call("GET", "/users/me")).headers.get("x-access-level")
        return lacking(level.split("-") if level else None, posting=["read", "write"])

    def where_to_look(self) -> str:
        return f"https://x.com/i/user/{self.destination.account_id}"

    def find_announcements(self, job: Job, since: float) -> Sequence[Receipt]:
        return self._index.announcements(job, since, x_text.as_read(job.text))

    def find_old_announcements(self, job: Job, since: float) -> Sequence[Receipt]:
        start, end = (max(at, _EARLIEST_QUERY) for at in (since, since + _ANNOUNCED_WITHIN))
        if start == end:
            return ()
        posts = map(_account_post, self._timeline(start_time=iso(start), end_time=iso(end)))
        found = matching.match_announcements(posts, job, since, x_text.as_read(job.text))
        if not found and not self._timeline_reaches(start):
            raise OutOfReach("X no longer lists the account's posts from the article's date")
        return found

    def prepare(self, job: Job) -> None:
        uploads.upload_each(job, self.services.clock.now(), lambda image: self._upload(job, image))

    def build(self, job: Job) -> Payload:
        payload: Payload = {"text": job.text}
        if media := uploads.all_uploaded(job):
            payload["media"] = {"media_ids": media}
        if job.receipts:
            payload["reply"] = {"in_reply_to_tweet_id": job.receipts[-1].id}
        return payload

    def send(self, job: Job, payload: Payload) -> Outcome:
        return self.write("POST", "/tweets", self._classify, json=payload)

    def find_sent(self, job: Job, sent: Sent) -> SearchResult:
        start, end = matching.landing_window(sent)
        text = x_text.as_read(sent.payload["text"])
        parent = sent.payload.get("reply", {}).get("in_reply_to_tweet_id")
        over = end < self.services.clock.now()
        # X has refused a query that is bounded by an id at one end and by a time at the other.
        if parent:
            text = _LEADING_MENTIONS.sub("", text)
            bounds = {"since_id": parent}
            if over and _first_id_at(end) > int(parent):
                bounds["until_id"] = str(_first_id_at(end))
        else:
            bounds = {"start_time": iso(start)} | ({"end_time": iso(end)} if over else {})
        posts = self._timeline(exclude="retweets", **bounds)
        own = (_account_post(post) for post in posts if not post.refers_to("retweeted"))
        return matching.match_sent(own, sent, text, parent=parent)

    def verify(self, job: Job, receipt: Receipt) -> Verdict:
        post = self._lookup(receipt.id)
        return (
            Confirmed(_account_post(post).receipt) if post else Missing("X does not show the post")
        )

    def receipt_at(self, job: Job, url: str) -> Receipt | None:
        found = _POST_URL.match(url)
        # Anybody's post can be read by its id, and the name in a URL means nothing to X.
        post = self._lookup(found[1], "created_at,author_id") if found else None
        theirs = post and post.author_id not in (None, self.destination.account_id)
        return _receipt(found[1]) if found and not theirs else None

    def retract(self, job: Job, receipt: Receipt) -> None:
        response = self.call("DELETE", f"/tweets/{receipt.id}")
        if response.status_code in (401, 402, 429) or response.is_server_error:
            raise self.problem(response)
        if response.is_success and re.search(r'"deleted":\s*true', response.text):
            return
        # What X answers to a second delete is not documented, so look the post up.
        if self._lookup(receipt.id):
            raise Unavailable(f"X did not delete the post: {describe(response)}")

    def _classify(self, response: httpx.Response) -> Outcome:
        status = response.status_code
        if response.is_success:
            return Published(_receipt(re.findall(r"^\d+$", response.json()["data"]["id"])[0]))
        if status == 403 and "duplicate content" in response.text:
            return Unknown(f"X says that it has this text already: {describe(response)}")
        if status == 400 or (status == 403 and _BAD_CONTENT.search(response.text)):
            return NothingWritten(PermanentlyRejected(describe(response)))
        if status in (401, 402, 404, 429) or (status == 403 and _BAD_ACCOUNT.search(response.text)):
            return NothingWritten(self.problem(response))
        return Unknown(describe(response))

    @cached_property
    def _index(self) -> PostIndex:
        def list_posts(since: float, after: str | None, rest: str | None) -> Listing:
            # Asking X to leave replies out would cut the reach to 800, and hide where it ends.
            posts = self._timeline(**{"since_id": after} if after else {"start_time": iso(since)})
            return Listing(list(map(_account_post, posts)), len(posts) >= TIMELINE_REACH)

        def look_up(post_id: str) -> matching.AccountPost | None:
            post = self._lookup(post_id, _FIELDS)
            return _account_post(post) if post else None

        account = "x", self.server, self.destination.account_id
        return PostIndex(self.services, account, list_posts, look_up)

    def _timeline_reaches(self, time: float) -> bool:
        """Whether the timeline lacks no post since then: it has an older one, or all there are."""
        path = f"/users/{self.destination.account_id}/tweets"
        query = {"max_results": "5", "tweet.fields": "created_at", "end_time": iso(time + 1)}
        if self.get(path, _Timeline, **query).data:
            return True
        me = self.get("/users/me", _Answer, **{"user.fields": "public_metrics"}).data
        total = me.public_metrics.tweet_count, me.public_metrics.post_count
        return any(each is not None and each < TIMELINE_REACH for each in total)

    def _timeline(self, **bounds: str) -> list[_Post]:
        path = f"/users/{self.destination.account_id}/tweets"
        query = {"max_results": "100", "tweet.fields": _FIELDS, **bounds}
        posts: list[_Post] = []
        for _ in pages():
            page = self.get(path, _Timeline, **query)
            if len(page.data) < page.meta.result_count:
                raise Unavailable("X left posts out of the timeline")
            posts += page.data
            if not page.meta.next_token:
                break
            query["pagination_token"] = page.meta.next_token
        return posts

    def _lookup(self, post_id: str, fields: str = "created_at") -> _Post | None:
        """Read one post by its id. Return None if X says that there is none."""
        response = self.call("GET", f"/tweets/{post_id}", params={"tweet.fields": fields})
        if response.status_code == 404:
            return None
        answer = self.read(response, _Lookup)
        if answer.data or any(e.type.endswith("resource-not-found") for e in answer.errors):
            return answer.data
        raise Unavailable(describe(response))

    def _upload(self, job: Job, image: Image) -> str:
        response = self.call(
            "POST",
            "/media/upload",
            data={"media_category": "tweet_image"},
            files={"media": (uploads.file_name(image), image.data, image.mime)},
        )
        media = self.read(uploads.raise_if_rejected(response), _Answer).data.id
        metadata: Payload = {"alt_text": {"text": image.alt}} if image.alt else {}
        if job.article.sensitive:
            metadata["sensitive_media_warning"] = {"other": True}
        if metadata:
            described = {"id": media, "metadata": metadata}
            self.checked(self.call("POST", "/media/metadata", json=described))
        return media

    def headers(self, request: httpx.Request) -> dict[str, str]:
        """Sign the request with OAuth 1.0a.

        JSON and multipart bodies are no part of the signature.
        """
        from oauthlib.oauth1 import Client

        key, secret, token, token_secret = self._keys()
        client = Client(key, secret, token, token_secret, timestamp=f"{self.http.clock.now():.0f}")
        return dict(client.sign(str(request.url), cast("Any", request.method))[1])

    def _keys(self) -> list[str]:
        return [self.credentials[credential.name] for credential in self.asks_for]

    def problem(self, response: httpx.Response) -> Problem:
        if response.status_code == 402:
            return Unauthorized(f"The X app is out of credit: {describe(response)}")
        return self.http.problem(response, retry_at=_rate_limit_reset(response.headers))


def _rate_limit_reset(headers: httpx.Headers) -> float | None:
    """Return when the last of the exhausted rate limits starts again."""
    resets = [
        headers.get(f"{limit}-reset", "")
        for limit in ("x-rate-limit", "x-user-limit-24hour", "x-app-limit-24hour")
        if headers.get(f"{limit}-remaining") == "0"
    ]
    return max((float(reset) for reset in resets if reset.isdecimal()), default=None)


def _first_id_at(at: float) -> int:
    """Return the lowest id of a post made at this time. An id starts with its milliseconds."""
    return (int(at * 1000) - _ID_EPOCH_MS) << 22


def _receipt(post_id: str, at: float | None = None) -> Receipt:
    return Receipt(id=post_id, url=f"https://x.com/i/status/{post_id}", at=at)


def _account_post(post: _Post) -> matching.AccountPost:
    """Convert a post for matching, with its t.co links expanded and its own media link removed."""
    content = post.note_tweet or post.note_post or post
    originals = {}
    for link in content.entities.urls:
        media = _OWN_MEDIA.match(link.expanded_url or "")
        originals[link.url] = "" if media and media[1] == post.id else link.expanded_url or link.url
    text = _SHORT_LINK.sub(
        lambda link: originals.get(link[0], link[0]), html.unescape(content.text)
    )
    parent = post.refers_to("replied_to")
    return matching.AccountPost(
        receipt=_receipt(post.id, post.created_at.timestamp()),
        text=_LEADING_MENTIONS.sub("", text) if parent else text,
        links=tuple(link.unwound_url for link in content.entities.urls if link.unwound_url),
        # A retweet has another post's words. With that one as its parent, it matches nothing.
        parent=parent or post.refers_to("retweeted"),
    )


PLATFORM = X
