"""Nostr. An event is signed once and its id is its content's hash, so a resend is always safe."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from hashlib import sha256

import msgspec

from postonce.articles.urls import clean
from postonce.compose.model import Style
from postonce.model.outcomes import (
    Confirmed,
    Mention,
    Missing,
    NothingWritten,
    Outcome,
    Payload,
    PermanentlyRejected,
    Published,
    Receipt,
    Recovery,
    Repeatable,
    SearchResult,
    Shown,
    Throttled,
    Unauthorized,
    Unavailable,
    Unknown,
    Verdict,
)
from postonce.platforms.base import Account, Editing, Job, Platform, Removal, Sent
from postonce.platforms.common.markup import escape_markdown
from postonce.platforms.common.matching import AccountPost, copy_evidence, match_announcements
from postonce.platforms.credentials import Credential
from postonce.platforms.nostr.events import (
    Author,
    Event,
    compact,
    event_id_in,
    identifier_in,
    mentioned_keys,
    naddr,
    nevent,
    npub,
)
from postonce.platforms.nostr.relay import Filter, Relay
from postonce.platforms.nostr.settings import NostrDestination

NOTE, DELETION, LONG_FORM = 1, 5, 30023
MAX_CONTENT_BYTES = 60_000
"""The longest content. The commonest relay program takes 65,536 bytes for the whole event."""
VIEWER = "https://njump.me"
STORED = "stored"

# Clients turn these into a mention or an embedded note, with or without `nostr:` before them.
# One that is part of a web address is left alone.
_REFERENCE = re.compile(r"(?<![/=])n(?:pub|profile|ote|event|addr)(?=1[a-z0-9]{20})", re.I)
_EDITS_KEPT = 10
_KEPT_TAGS = ("d", "published_at")
"""What every version of a long-form article has alike."""
_MOST_RETRYABLE_FIRST = (Throttled, Unavailable, Unauthorized, PermanentlyRejected)


class Nostr(Platform[NostrDestination]):
    """Posts under one key to several relays. A post is published once a quorum has stored it."""

    title = "Nostr"
    settings = NostrDestination
    settings_to_fill_in = ('relays = ["wss://relay.example.com"]',)
    steps = (
        "In your Nostr client's settings or your signer, find your secret key. Any client of"
        " https://nostrapps.com/ makes one if you have none.",
        "Copy it. It cannot be rotated, so whoever reads the stored key can post as you for good.",
    )
    asks_for = (Credential("key", "Your secret key (nsec1…), from your Nostr client's settings."),)

    @classmethod
    def style(cls, destination: NostrDestination) -> Style:
        note = Style(
            limit=MAX_CONTENT_BYTES,
            measure=_wire_bytes,
            escape=_escape_references,
            escape_body=_escape_references,
            threads=True,
            links_images=4,
            covers=False,
            marks_sensitive=True,
        )
        if destination.form == "note":
            return note
        return replace(
            note,
            template="{body}",
            escape=lambda text: escape_markdown(_escape_references(text)),
            threads=False,
            links_images=1,
            covers=True,
        )

    @classmethod
    def recovery(cls, destination: NostrDestination) -> Recovery:
        return Repeatable()

    def identify(self) -> Account:
        return Account(id=self._author.pubkey, name=npub(self._author.pubkey))

    def where_to_look(self) -> str:
        return f"{VIEWER}/{npub(self.destination.account_id)}"

    def find_announcements(self, job: Job, since: float) -> Sequence[Receipt]:
        wanted = {"authors": [self._author.pubkey], "kinds": [self._kind]}
        answers, failures = self._query_relays(
            lambda relay: relay.history(wanted | {"since": max(0, int(since))}),
            lambda event: event.kind == self._kind and bool(_evidence(event, job)),
        )
        self._require_quorum(answers, failures)
        # Relays may hold different versions of one long-form article. Take the newest.
        events = sorted((e for held in answers.values() for e in held), key=lambda e: e.created_at)
        posts = {_address(event) or event.id: event for event in events}
        receipts = {
            event.id: self._receipt(event, _statuses(event.id, answers)) for event in events
        }
        for event in events:  # An edit is another event, and the same post.
            if _address(event) == job.saved.get("address", ""):
                receipts[event.id] = msgspec.structs.replace(receipts[event.id], id=job.saved["id"])
        return [
            Mention.of(receipts[event.id])
            if isinstance(_evidence(event, job), Mention)
            else receipts[event.id]
            for event in posts.values()
        ]

    def build(self, job: Job) -> Payload:
        if job.earlier:
            return job.earlier
        now = self.services.clock.now()
        tags = self._long_form_tags(job, now) if self._kind == LONG_FORM else self._note_tags(job)
        return self._signed(job, tags, now)

    def send(self, job: Job, payload: Payload) -> Outcome:
        return self._broadcast(msgspec.convert(payload, Event))

    def find_sent(self, job: Job, sent: Sent) -> SearchResult:
        event = msgspec.convert(sent.payload, Event)
        deletions = {"authors": [event.pubkey], "kinds": [DELETION], "#e": [event.id]}
        answers, failures = self._query_relays(
            lambda relay: relay.read({"ids": [event.id]}, deletions),
            lambda e: e.id == event.id or (e.kind == DELETION and event.id in e.values("e")),
        )
        statuses = _statuses(event.id, answers)
        # The owner's request to delete it proves that it was out, and it must not spread further.
        deleted = any(e.kind == DELETION for held in answers.values() for e in held)
        if deleted or _stored_count(statuses) >= self.destination.needed:
            return SearchResult((self._receipt(event, statuses | failures),))
        self._require_quorum(answers, failures)
        return SearchResult(unfinished_id=event.id)

    def find_thread_part(self, job: Job, since: float) -> Sequence[Receipt]:
        """Search by text and parent, since an event signed at another time has another id."""
        wanted = {"authors": [self._author.pubkey], "kinds": [NOTE], "since": max(0, int(since))}
        content = self._content(job)
        parents = {receipt.id for receipt in job.receipts[-1:]}
        answers, failures = self._query_relays(
            lambda relay: relay.history(wanted),
            lambda event: event.content == content and parents <= set(event.values("e")),
        )
        self._require_quorum(answers, failures)
        events = {event.id: event for held in answers.values() for event in held}
        return [self._receipt(event, _statuses(event.id, answers)) for event in events.values()]

    def verify(self, job: Job, receipt: Receipt) -> Verdict:
        if "address" in job.saved:  # An edit may have replaced the event that has this id.
            read = self.read_post(job, receipt)
            return Confirmed(receipt) if isinstance(read, Shown) else read
        answers, failures = self._query_relays(
            lambda relay: relay.read({"ids": [receipt.id]}), lambda event: event.id == receipt.id
        )
        for held in answers.values():
            if held:
                statuses = _statuses(receipt.id, answers) | failures
                remark = _shortfall(statuses, receipt.ref)
                return Confirmed(self._receipt(held[0], statuses), remark=remark)
        if not answers or any(receipt.ref.get(url) == STORED for url in failures):
            raise Unavailable(_summary(failures))
        return Missing(f"No relay serves the event. {_summary(_statuses(receipt.id, answers))}")

    def receipt_at(self, job: Job, url: str) -> Receipt | None:
        if identifier := identifier_in(url, self._author.pubkey):
            versions = self._versions(f"{LONG_FORM}:{self._author.pubkey}:{identifier}")
            return self._receipt(*versions[-1]) if versions else None
        event_id = event_id_in(url)
        return Receipt(id=event_id, url=url) if event_id else None

    @classmethod
    def editing(cls, destination: NostrDestination) -> Editing:
        return "by default" if destination.form == "article" else "never"

    def words_in(self, payload: Payload) -> str:
        tags = [tag for tag in payload["tags"] if tag[0] not in _KEPT_TAGS]
        return compact([tags, payload["content"]])

    def read_post(self, job: Job, receipt: Receipt) -> Shown | Missing:
        """Read the newest version. One that too few relays have is passed on to the others."""
        if not (address := receipt.ref.get("address")):
            raise PermanentlyRejected("its address on Nostr is not known")
        if not (versions := self._versions(address, receipt.id)):
            return Missing("No relay serves the article, or its deletion was asked for")
        event, statuses = versions[-1]
        spread = _stored_count(statuses) >= self.destination.needed
        if not (spread or isinstance(self._broadcast(event), Published)):
            raise Unavailable(f"Too few relays have its newest version. {_summary(statuses)}")
        return Shown(self.words_in(msgspec.structs.asdict(event)), event)

    def build_edit(self, job: Job, receipt: Receipt, shown: Shown | None) -> Payload:
        assert shown is not None
        job.saved.update(address=receipt.ref["address"], id=receipt.id)
        now, newest = self.services.clock.now(), shown.data
        kept = [tag for tag in newest.tags if tag and tag[0] in _KEPT_TAGS]
        tags = [tag for tag in self._long_form_tags(job, now) if tag[0] not in _KEPT_TAGS]
        # Relays keep the version with the latest time, whenever it arrives.
        return self._signed(job, kept + tags, max(now, newest.created_at + 1))

    def edits_differ(self, one: Payload, other: Payload) -> bool:
        return self.words_in(one) != self.words_in(other)

    def prepare_edit(self, job: Job, payload: Payload) -> Payload:
        """Keep the event's id for a retraction, which may come before the relays list it."""
        ids = [*job.saved.get("edits", "").split(), payload["id"]]
        job.saved["edits"] = " ".join(ids[-_EDITS_KEPT:])
        return payload

    def send_edit(self, job: Job, receipt: Receipt, payload: Payload) -> Outcome:
        return self.send(job, payload)

    def receipt_after_edit(self, receipt: Receipt, payload: Payload) -> Receipt:
        """An earlier release linked to the event, which relays drop once it is replaced."""
        url = self._receipt(msgspec.convert(payload, Event), receipt.ref).url
        return msgspec.structs.replace(receipt, url=url)

    @classmethod
    def removal(cls, destination: NostrDestination) -> Removal:
        return Removal("requested", "Relays are asked to delete it, and any of them may keep it")

    def retract(self, job: Job, receipt: Receipt) -> None:
        address = receipt.ref.get("address")
        # Some relays act on the id alone, and others on the address.
        tags = [["e", receipt.id], ["k", str(LONG_FORM if address else NOTE)]]
        tags += [["a", address]] if address else []
        now = self.services.clock.now()
        if address and "address" in job.saved:
            edits = [event for event, _ in self._versions(address) if event.id != receipt.id]
            ids = [*(event.id for event in edits), *job.saved.get("edits", "").split()]
            tags += [["e", each] for each in dict.fromkeys(ids)]
            now = max([now, *(event.created_at for event in edits)])
        match self._broadcast(self._author.sign(kind=DELETION, tags=tags, content="", at=now)):
            case NothingWritten(problem):
                raise problem
            case Unknown(reason):
                raise Unavailable(reason)

    @cached_property
    def _author(self) -> Author:
        try:
            # Only the sandbox stores `posing_as`, for an account whose key it does not have.
            # `connect` takes no such thing, and no real relay accepts what is signed this way.
            return Author(self.credentials["key"], self.credentials.get("posing_as"))
        except ValueError:
            raise Unauthorized("The key is not a Nostr secret key (nsec1… or hex)") from None

    @cached_property
    def _relays(self) -> list[Relay]:
        return [
            Relay(url, self._author, self.services.open_socket, self.services.clock)
            for url in self.destination.relay_urls
        ]

    @property
    def _kind(self) -> int:
        return LONG_FORM if self.destination.form == "article" else NOTE

    def _content(self, job: Job) -> str:
        """Return the event's text. A short note shows an image by having its address."""
        pictures = self.linked_pictures(job) if self._kind == NOTE else ()
        return "\n\n".join([job.text, *(each.url for each in pictures if each.url)])

    def _note_tags(self, job: Job) -> list[list[str]]:
        tags = []
        if job.receipts:
            tags.append(self._reply_tag(job.receipts[0], "root"))
            if len(job.receipts) > 1:
                tags.append(self._reply_tag(job.receipts[-1], "reply"))
            tags.append(["p", self._author.pubkey])
        if job.draft.link and job.draft.link in job.text:
            tags.append(["r", job.draft.link])
        for picture in self.linked_pictures(job):
            # An `imeta` tag needs a field beside the address.
            tags += [["imeta", f"url {picture.url}", f"alt {picture.alt}"]] if picture.alt else []
        if job.article.note:
            tags += [["p", pubkey] for pubkey in mentioned_keys(job.text)]
        if job.repost:  # The same words in the same second would be the very same event.
            tags.append(["repeat", str(job.repost)])
        return tags + _topics(tag for tag in job.draft.hashtags if f"#{tag}" in job.text)

    def _reply_tag(self, to: Receipt, marker: str) -> list[str]:
        return ["e", to.id, _first_relay(to.ref), marker, self._author.pubkey]

    def _long_form_tags(self, job: Job, now: float) -> list[list[str]]:
        fields = {
            "d": _identifier(job),
            "title": job.draft.title,
            "summary": job.draft.summary,
            "image": job.article.image if self.destination.images else None,
            "published_at": str(int(min(now, job.dated.timestamp() if job.dated else now))),
            "r": job.draft.link,
        }
        return [[name, value] for name, value in fields.items() if value] + _topics(job.draft.tags)

    def _signed(self, job: Job, tags: list[list[str]], at: float) -> Payload:
        if job.article.sensitive:
            tags = [*tags, ["content-warning", job.draft.content_warning]]
        try:
            event = self._author.sign(kind=self._kind, tags=tags, content=self._content(job), at=at)
        except ValueError as error:
            raise PermanentlyRejected(f"Nostr cannot carry this post: {error}") from None
        return msgspec.structs.asdict(event)

    def _versions(self, address: str, *ids: str) -> list[tuple[Event, dict[str, str]]]:
        """Return a long-form article's versions, the newest last, each with who has it.

        There are none if its owner has asked for the newest to be deleted. `ids` are known ones.
        """
        own = {"authors": [self._author.pubkey]}
        filters: list[Filter] = [
            own | {"kinds": [LONG_FORM], "#d": [address.split(":", 2)[2]]},
            own | {"kinds": [DELETION], "#a": [address]},
        ]
        if ids:
            filters += [{"ids": ids}, own | {"kinds": [DELETION], "#e": ids}]
        answers, failures = self._query_relays(
            lambda relay: relay.read(*filters),
            lambda event: event.kind == DELETION or _address(event) == address,
        )
        self._require_quorum(answers, failures)
        found = {event.id: event for held in answers.values() for event in held}
        events = sorted(found.values(), key=lambda each: (each.created_at, each.kind == DELETION))
        if events and events[-1].kind == DELETION:
            return []
        versions = (event for event in events if event.kind == LONG_FORM)
        return [(event, _statuses(event.id, answers) | failures) for event in versions]

    def _broadcast(self, event: Event) -> Outcome:
        """Send an event to every relay, and combine their answers into one outcome."""
        answers = {relay.url: relay.publish(event) for relay in self._relays}
        statuses = {url: _status_of(answer) for url, answer in answers.items()}
        stored, needed = _stored_count(statuses), self.destination.needed
        if stored >= needed:
            return Published(self._receipt(event, statuses))
        reason = f"{stored} of the {needed} needed relays took it. {_summary(statuses)}"
        refusals = [type(a.problem) for a in answers.values() if isinstance(a, NothingWritten)]
        if len(refusals) < len(answers):
            return Unknown(reason)
        return NothingWritten(
            next(kind for kind in _MOST_RETRYABLE_FIRST if kind in refusals)(reason)
        )

    def _query_relays(
        self, read: Callable[[Relay], list[Event]], fits: Callable[[Event], bool]
    ) -> tuple[dict[str, list[Event]], dict[str, str]]:
        """Read from every relay.

        Return our events that fit, and the failures, each by relay URL.
        """
        answers, failures = {}, {}
        for relay in self._relays:
            try:
                answers[relay.url] = [e for e in read(relay) if fits(e) and self._author.signed(e)]
            except OSError as error:
                failures[relay.url] = f"not read ({error})"[:200]
        return answers, failures

    def _require_quorum(self, answers: Mapping[str, object], failures: Mapping[str, str]) -> None:
        if len(answers) < self.destination.needed:
            raise Unavailable(f"Too few relays could be read. {_summary(failures)}")

    def _receipt(self, event: Event, statuses: dict[str, str]) -> Receipt:
        address, relay = _address(event), _first_relay(statuses)
        # An article's link must outlive its first event, which an edit replaces.
        pointer = naddr(address, relay) if address else nevent(event.id, event.pubkey, relay)
        return Receipt(
            id=event.id,
            url=f"{VIEWER}/{pointer}",
            at=event.created_at,
            ref=statuses | ({"address": address} if address else {}),
        )


def _evidence(event: Event, job: Job) -> Receipt | None:
    """Judge whether a note announces the job's article, or a long-form event is a copy of it."""
    receipt = Receipt(id=event.id)
    if event.kind == NOTE:
        replies_to = (t[1] for t in event.tags if t[1:] and t[0] == "e" and t[3:4] != ["mention"])
        note = AccountPost(
            receipt=receipt,
            text=event.content,
            links=tuple(event.values("r")),
            parent=next(replies_to, None),
        )
        return next(iter(match_announcements([note], job, 0, job.text)), None)
    if _identifier(job) in event.values("d"):
        return receipt
    link = job.draft.link
    named = [clean(url) for url in event.values("r")]
    title = "".join(event.values("title")[:1])
    if title == job.draft.title:
        canonical = bool(link and clean(link) in named)
        if link and named and not canonical:
            return None
    else:
        # A link that is also in the body proves nothing: articles cite each other.
        body = AccountPost(receipt=receipt, text=event.content)
        canonical = bool(link and named == [clean(link)] and not body.links_to(link))
    return copy_evidence(
        receipt, job, title=title, body=event.content, canonical=canonical, recent=canonical
    )


def _identifier(job: Job) -> str:
    """Return a long-form article's `d` tag, which is the same for every version of it.

    A repost has its own, since the deletion of the earlier one names that one's address.
    """
    name = f"{job.article_id}:{job.repost}" if job.repost else job.article_id
    return sha256(name.encode()).hexdigest()[:20]


def _address(event: Event) -> str | None:
    """Return the address that all versions of a long-form article share. A note has none."""
    if event.kind != LONG_FORM:
        return None
    return f"{LONG_FORM}:{event.pubkey}:{next(iter(event.values('d')), '')}"


def _topics(tags: Iterable[str]) -> list[list[str]]:
    topics = dict.fromkeys(tag.lower()[:100] for tag in tags)
    return [["t", topic] for topic in topics if topic][:30]


def _escape_references(text: str) -> str:
    """Break each `npub1…` or `note1…` with a word joiner, so that it stays text."""
    return _REFERENCE.sub("\\g<0>\N{WORD JOINER}", text)


def _wire_bytes(text: str) -> int:
    """Count the bytes that text takes up inside a JSON string."""
    return len(compact(text).encode()) - 2


def _status_of(answer: NothingWritten | Unknown | None) -> str:
    """Word one relay's answer to a write, for the receipt."""
    match answer:
        case NothingWritten(problem):
            return f"refused, {problem.reason}"[:200]
        case Unknown(reason):
            return f"unknown, {reason}"[:200]
    return STORED


def _statuses(event_id: str, answers: Mapping[str, list[Event]]) -> dict[str, str]:
    """Say, for each relay that answered, whether it has the event."""
    return {
        url: STORED if any(event.id == event_id for event in held) else "absent"
        for url, held in answers.items()
    }


def _stored_count(statuses: Mapping[str, str]) -> int:
    return sum(outcome == STORED for outcome in statuses.values())


def _shortfall(read: Mapping[str, str], sent: Mapping[str, str]) -> str:
    """Name the relays that do not serve an event, each with its refusal if it gave one."""
    lacking = {
        url: status if sent.get(url, STORED) == STORED else sent[url]
        for url, status in read.items()
        if status != STORED
    }
    count = f"{_stored_count(read)} of {len(read)}"
    return f"Only {count} relays serve it. {_summary(lacking)}" if lacking else ""


def _first_relay(statuses: Mapping[str, str]) -> str:
    """Return the URL of one relay that has stored the event, as a hint for clients."""
    return min((url for url, outcome in statuses.items() if outcome == STORED), default="")


def _summary(statuses: Mapping[str, str]) -> str:
    return "; ".join(f"{url}: {outcome}" for url, outcome in statuses.items())


PLATFORM = Nostr
