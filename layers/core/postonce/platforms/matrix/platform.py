"""Matrix. A transaction id makes a resend safe for a day, and the room's history can be read."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any
from urllib.parse import unquote

import httpx
import msgspec
from msgspec import Meta, Struct

from postonce.clock import HOUR, MINUTE
from postonce.compose.model import Image, ImageRule, Style
from postonce.model.outcomes import (
    Confirmed,
    Gone,
    Keyed,
    Mention,
    Misconfigured,
    Missing,
    NothingWritten,
    Outcome,
    Payload,
    PermanentlyRejected,
    Problem,
    Published,
    Receipt,
    Recovery,
    SearchResult,
    Shown,
    Unknown,
    Verdict,
)
from postonce.platforms.base import Editing, Job, Sent
from postonce.platforms.common import matching, uploads
from postonce.platforms.common.markup import autolink, note_as_markdown, without_escapes
from postonce.platforms.common.post_index import FREE_READS, Listing, PostIndex, within_reach
from postonce.platforms.common.reading import error_details, pages
from postonce.platforms.http import describe
from postonce.platforms.matrix import text
from postonce.platforms.matrix.account import (
    CLIENT,
    MatrixAccount,
    MatrixError,
    MatrixSettings,
    is_not_found,
    segment,
)

MARKER = "postonce.transaction"
"""A key of our own in the content. Matrix shows the transaction id to the sending device only."""
TERMS = Keyed(remembered_seconds=23 * HOUR, absent_seconds=MINUTE, answers_repeat=True)
"""Synapse keeps a device's transaction ids in its database for 24 hours. The specification names no
time, so a resend also waits for the history to show nothing."""
IMAGE = ImageRule(
    max_bytes=8 * 2**20,
    formats=("image/jpeg", "image/png", "image/gif", "image/webp"),
    max_alt=800,
    most=4,
)
_EVENT_LINK = re.compile(r"https://matrix\.to/#/(![^/]+)/(\$[^?]+)(?:\?.*)?")
_GONE = "The room does not have the message, or it has been redacted"


class _Event(Struct):
    """Any member can write anything in `content`, so nothing in there has a type."""

    event_id: str
    sender: str
    origin_server_ts: int
    content: dict[str, Any] = {}
    unsigned: dict[str, Any] = {}

    @property
    def at(self) -> float:
        return self.origin_server_ts / 1000


class _Page(Struct):
    chunk: list[_Event]
    end: str | None = None
    next_batch: str | None = None


class _Written(Struct):
    event_id: Annotated[str, Meta(min_length=1)]


class _Upload(Struct):
    content_uri: Annotated[str, Meta(pattern="^mxc://", max_length=300)]


class Matrix(MatrixAccount):
    """Posts to one room."""

    @classmethod
    def style(cls, destination: MatrixSettings) -> Style:
        return Style(
            limit=text.LIMIT,
            measure=text.size,
            escape=text.escape,
            escape_body=text.without_mentions,
            escape_note=note_as_markdown,
            unescape=without_escapes,
            show_link=autolink,
            threads=True,
            image=IMAGE,
            covers=destination.upload_image,
            hides_images=True,
        )

    @classmethod
    def recovery(cls, destination: MatrixSettings) -> Recovery:
        return TERMS

    @classmethod
    def editing(cls, destination: MatrixSettings) -> Editing:
        return "on request"

    def find_announcements(self, job: Job, since: float) -> Sequence[Receipt]:
        def counts(post: Receipt) -> bool:
            # Members share links all day. Only our own user's link may be an announcement.
            return not isinstance(post, Mention) or self._is_own(post)

        return self._index.announcements(job, since, without_escapes(job.text), counts)

    def prepare(self, job: Job) -> None:
        if self.obstacle:
            raise Misconfigured(self.obstacle)
        uploads.upload_each(job, self.services.clock.now(), self._upload)

    def build(self, job: Job) -> Payload:
        transaction = _digest(job.key, job.part, job.saved.get(f"redacted {job.part}"))
        shown = list(zip(uploads.all_uploaded(job), job.images, strict=True))
        content = text.bodies(job.text, text.gallery(shown, hidden=job.article.sensitive))
        own_words = job.article.text.get(self.destination.name) or self.destination.text
        named = text.mentions(
            [job.article.note] if job.article.note else own_words, content["body"]
        )
        # A notice notifies nobody, not even those whom it mentions.
        kind = "m.notice" if self.destination.notice and not named else "m.text"
        content |= {"msgtype": kind, "m.mentions": named, MARKER: transaction}
        if job.receipts:
            content["m.relates_to"] = {
                "rel_type": "m.thread",
                "event_id": job.receipts[0].id,
                "is_falling_back": True,
                "m.in_reply_to": {"event_id": job.receipts[-1].id},
            }
        return {
            "transaction": transaction,
            "content": content,
            "sender": self.login.user_id,
            "session": self._session(),
        }

    def send(self, job: Job, payload: Payload) -> Outcome:
        path = f"{self._room}/send/m.room.message/{payload['transaction']}"
        return self.write("PUT", path, self._classify, json=payload["content"])

    def find_sent(self, job: Job, sent: Sent) -> SearchResult:
        since, _ = matching.landing_window(sent)
        matches = {
            event.event_id: self._receipt(event.event_id, event.at)
            for event in self._history(since, sender=sent.payload["sender"])
            if sent.payload["transaction"]
            # A redaction takes the marker away with the rest of the content.
            in (event.content.get(MARKER), event.unsigned.get("transaction_id"))
        }
        return SearchResult(tuple(matches.values()))

    def objection_to_resend(self, job: Job, payload: Payload) -> str | None:
        if not self.login.device_id:
            return "the token has no device, so a restart makes the server forget its transactions"
        # Logging out deletes a device's transactions, even if the next login takes the same id.
        if payload["session"] != self._session():
            return "it was sent under an earlier login, whose transactions this one may not share"
        return "the room is no longer fit for it" if self.obstacle else None

    def find_thread_part(self, job: Job, since: float) -> Sequence[Receipt]:
        now = self.services.clock.now()
        return matching.match_sent(
            self._posts(self._history(since)),
            Sent(payload={}, first_at=since, settle_at=now),
            without_escapes(job.text),
            parent=job.receipts[0].id if job.receipts else None,
        ).matches

    def verify(self, job: Job, receipt: Receipt) -> Verdict:
        event = self._event_or_stub(receipt)
        if event and event.content:
            return Confirmed(self._receipt(event.event_id, event.at))
        if event:
            # If a person has it sent again, the same transaction would only give this event back.
            job.saved[f"redacted {job.part}"] = event.event_id
        return Missing(_GONE)

    def receipt_at(self, job: Job, url: str) -> Receipt | None:
        found = _EVENT_LINK.fullmatch(unquote(url))
        is_here = found and found[1] == self.destination.account_id
        return self._receipt(found[2]) if found and is_here else None

    def words_in(self, payload: Payload) -> str:
        return _words(payload["content"].get("m.new_content", payload["content"]))

    def read_post(self, job: Job, receipt: Receipt) -> Shown | Missing:
        if not (event := self._event(receipt)):
            return Missing(_GONE)
        latest = max(self._edits(event), key=lambda e: (e.at, e.event_id), default=event)
        content = latest.content.get("m.new_content", latest.content)
        return Shown(_words(content), {"version": latest.event_id, "content": content})

    def build_edit(self, job: Job, receipt: Receipt, shown: Shown | None) -> Payload:
        assert shown is not None
        before = shown.data["content"]
        new = text.bodies(job.text, text.gallery_in(before))
        new |= {"msgtype": before.get("msgtype"), "m.mentions": before.get("m.mentions", {})}
        return {
            # With the version, going back to earlier words is not taken for a repeat.
            "transaction": _digest(shown.data["version"], new),
            "content": {
                "msgtype": new["msgtype"],
                "body": f"* {new['body'][:1000]}",
                "m.mentions": {},
                "m.new_content": new,
                "m.relates_to": {"rel_type": "m.replace", "event_id": receipt.id},
            },
        }

    def send_edit(self, job: Job, receipt: Receipt, payload: Payload) -> Outcome:
        # A homeserver takes any edit, even in clear text in an encrypted room, or of a message that
        # has been redacted, whose words it would show again.
        try:
            if self.obstacle:
                raise PermanentlyRejected(self.obstacle)
            if not (event := self._event(receipt)):
                raise Gone(_GONE)
            if event.sender != self.login.user_id:
                raise PermanentlyRejected(f"Only {event.sender}, who sent it, can edit it")
        except Problem as problem:
            return NothingWritten(problem)
        return self.send(job, payload)

    def retract(self, job: Job, receipt: Receipt) -> None:
        if not (event := self._event(receipt)):
            return
        # Each edit is an event with the whole text. They go first, while they can be listed.
        for each in (*self._edits(event), event):
            path = f"{self._room}/redact/{segment(each.event_id)}/{_digest(each.event_id)}"
            response = self.call("PUT", path, json={})
            if response.status_code == 403:
                raise PermanentlyRejected(
                    f"{self.login.user_id} may not redact it; do that at {receipt.url}"
                )
            self.checked(response)

    @property
    def _room(self) -> str:
        return f"{CLIENT}/rooms/{segment(self.destination.account_id)}"

    def _session(self) -> str:
        return _digest(self.credentials["token"], self.login.device_id)

    def _classify(self, response: httpx.Response) -> Outcome:
        if response.status_code == 200:
            written = msgspec.json.decode(response.content, type=_Written)
            return Published(self._receipt(written.event_id))
        is_spam = "spam" in error_details(response, MatrixError).error
        if response.status_code in (400, 413) or (response.status_code == 403 and is_spam):
            return NothingWritten(PermanentlyRejected(describe(response)))
        if response.status_code in (401, 403, 429):
            return NothingWritten(self.problem(response))
        return Unknown(describe(response))

    def _upload(self, image: Image) -> str:
        response = self.call(
            "POST",
            "/_matrix/media/v3/upload",
            params={"filename": uploads.file_name(image)},
            headers={"Content-Type": image.mime},
            content=image.data,
        )
        return self.read(uploads.raise_if_rejected(response), _Upload).content_uri

    def _event(self, receipt: Receipt) -> _Event | None:
        """Return a message as it was first sent, or None if it is redacted or not there."""
        event = self._event_or_stub(receipt)
        return event if event and event.content else None

    def _is_own(self, receipt: Receipt) -> bool:
        event = self._event(receipt)
        return event is not None and event.sender == self.login.user_id

    @cached_property
    def _index(self) -> PostIndex:
        def list_posts(since: float, after: str | None, rest: str | None) -> Listing:
            events, rest = within_reach(self._pages(since, start=rest))
            return Listing(list(self._posts(events)), rest=rest)

        def look_up(event_id: str) -> matching.AccountPost | None:
            event = self._event(Receipt(id=event_id))
            return next(self._posts([event] if event else []), None)

        account = "matrix", self.server, self.destination.account_id, self.login.user_id
        return PostIndex(self.services, account, list_posts, look_up, free_reads=FREE_READS)

    def _event_or_stub(self, receipt: Receipt) -> _Event | None:
        """Return a message, which has no content if it is redacted, or None if it is not there."""
        response = self.call("GET", f"{self._room}/event/{segment(receipt.id)}")
        return None if is_not_found(response) else self.read(response, _Event)

    def _edits(self, event: _Event) -> Iterator[_Event]:
        """Yield a message's edits. Only those by its own sender count."""
        room = self._room.replace("/v3/", "/v1/", 1)
        path, query = f"{room}/relations/{segment(event.event_id)}/m.replace", {"limit": "100"}
        for _ in pages():
            page = self.get(path, _Page, **query)
            for each in page.chunk:
                if each.sender == event.sender and type(each.content.get("m.new_content")) is dict:
                    yield each
            if not page.next_batch:
                return
            query["from"] = page.next_batch

    def _history(self, since: float, *, sender: str | None = None) -> Iterator[_Event]:
        """Yield the room's messages, newest first, back to `since` at least."""
        return (event for page, _ in self._pages(since, sender=sender) for event in page)

    def _pages(
        self, since: float, *, sender: str | None = None, start: str | None = None
    ) -> Iterator[tuple[list[_Event], str | None]]:
        """Yield the pages of the history, each with the token of the next, if that is needed."""
        only = {"types": ["m.room.message"]} | ({"senders": [sender]} if sender else {})
        query = {"dir": "b", "limit": "100", "filter": json.dumps(only)}
        for _ in pages():
            query |= {"from": start} if start else {}
            page = self.get(f"{self._room}/messages", _Page, **query)
            # An empty page is not the end. Nor is one old event: each server has its own clock.
            is_old = page.chunk and all(event.at < since for event in page.chunk)
            start = None if is_old else page.end or None
            yield page.chunk, start
            if start is None:
                return

    def _posts(self, events: Iterable[_Event]) -> Iterator[matching.AccountPost]:
        for event in events:
            match event.content:
                case {"m.relates_to": {"rel_type": "m.replace"}}:
                    continue
                case {"m.relates_to": {"event_id": parent}}:
                    pass
                case {"m.relates_to": {"m.in_reply_to": {"event_id": parent}}}:
                    pass
                case _:
                    parent = None
            yield matching.AccountPost(
                receipt=self._receipt(event.event_id, event.at),
                text=str(event.content.get("body", "")),
                parent=parent,
            )

    def _receipt(self, event_id: str, at: float | None = None) -> Receipt:
        return Receipt(id=event_id, url=self.link_to(event_id), at=at)


def _words(content: dict[str, Any]) -> str:
    return str(content.get("body", ""))


def _digest(*values: object) -> str:
    """Return a transaction id. It is a hash, since the room's members can read it."""
    return sha256(msgspec.json.encode(values)).hexdigest()[:32]


PLATFORM = Matrix
