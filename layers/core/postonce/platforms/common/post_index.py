"""An index of the posts that an account has shown, so that a check need not read them all again.

Without it, each article of a waiting stock reads the account back to the day on which the stock
came. The index only says which old posts to look at: each is read again by its id before it
counts, so a deleted one never does. It holds hashes and no words. Every version of it is true by
itself, so the last write may win, and losing it costs one long read.
"""

from collections.abc import Callable, Iterable, Sequence, Set
from contextlib import suppress
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from postonce.clock import DAY, HOUR, MINUTE
from postonce.model.outcomes import OutOfReach, Receipt, Unavailable
from postonce.platforms.base import Job, Services
from postonce.platforms.common import matching
from postonce.platforms.common.matching import AccountPost
from postonce.storage.errors import StorageError

FOLDER = "post-indexes"
VERSION = 1
"""Raise it whenever `matching.marks_of` would give a post other marks."""
SETTLE_SECONDS = 6 * HOUR
"""For this long, a post may still turn up in a list that already shows later ones."""
BURST_SECONDS = MINUTE
"""The unsettled posts are read again at most this often."""
MOST_LOOKUPS = 20
"""With more old posts to look at, as when every article has one link, the list is read instead."""
MOST_POSTS = 100_000
FREE_READS = 2000
"""For `free_reads`, on a platform that bills none: twenty pages."""
PAGES_AT_ONCE = 30
"""How much of a room's history one turn reads. Discord gives that in about half a minute."""
UNFINISHED_SECONDS = 7 * DAY
"""A read that has got no further for this long is begun again."""
_MONTH = 30 * DAY
_MONTHS_KEPT = 3


class Listing(NamedTuple):
    """What one read of an account's list returned, newest first."""

    posts: Sequence[AccountPost]
    cut_off: bool = False
    """The platform shows nothing older, although there may be more."""
    rest: str | None = None
    """Where to go on, if one turn was too short to read it all."""


def within_reach[T](history: Iterable[tuple[list[T], str | None]]) -> tuple[list[T], str | None]:
    """Take pages, each with the next one's cursor. Return one turn's messages, and the cursor."""
    read = list(islice(history, PAGES_AT_ONCE))
    return [message for page, _ in read for message in page], read[-1][1]


class _Entry(Struct, frozen=True, array_like=True):
    id: str
    at: float
    marks: tuple[str, ...]


class _Span(Struct, frozen=True, array_like=True):
    """A stretch of time whose posts are all in the index."""

    start: float
    last: _Entry
    expires: float | None = None
    """Set while `last` is unsettled."""


class _Read(Struct, frozen=True):
    """One read of the list, from the top back to `after`'s end, or else to `since`."""

    since: float
    after: _Span | None
    begun_at: float
    rest: str | None = None
    continued_at: float = 0.0


class _Stored(Struct, frozen=True):
    entries: tuple[_Entry, ...] = ()
    spans: tuple[_Span, ...] = ()
    cut_off_at: float = 0.0
    needed: dict[int, float] = {}
    """By month, the earliest time that a check asked for. Older posts are forgotten."""
    unfinished: _Read | None = None


class PostIndex:
    """The index of one account, as one login sees it.

    `list_posts(since, after, rest)` reads the list back to the time `since`, or only to the post
    with the id `after`, which is of that time. It starts at an earlier `Listing.rest`, if given.
    `look_up` reads one post, or gives None if it is gone. Where reads cost nothing, the list is
    read whole as long as it has under `free_reads` posts, which also shows an old post that has
    been edited since.
    """

    def __init__(
        self,
        services: Services,
        account: Sequence[str],
        list_posts: Callable[[float, str | None, str | None], Listing],
        look_up: Callable[[str], AccountPost | None],
        *,
        free_reads: int = 0,
    ) -> None:
        self._blobs, self._clock = services.blobs, services.clock
        self._key = f"{FOLDER}/{sha256(msgspec.json.encode([VERSION, account])).hexdigest()}"
        self._list_posts, self._look_up, self._free_reads = list_posts, look_up, free_reads
        self._stored: _Stored | None = None

    def announcements(
        self, job: Job, since: float, text: str, counts: Callable[[Receipt], bool] = bool
    ) -> list[Receipt]:
        """Return what `match_announcements` finds since `since`, as far as it `counts`.

        A list that is too long for one turn raises `Unavailable`, and the next check reads on.
        If nothing is found, but some posts can never be seen, it raises `OutOfReach`.
        """
        is_long = self._finish_reading()
        stored, now = self._load(), self._clock.now()
        sought = _hashed(matching.marks_sought(job, text))
        known = [entry for entry in stored.entries if entry.at >= since]
        suspects = [entry.id for entry in known if not sought.isdisjoint(entry.marks)]
        usable = is_long or (len(known) >= self._free_reads and len(suspects) <= MOST_LOOKUPS)
        span = _span_at(stored.spans, max(since, stored.cut_off_at), now) if usable else None
        newest = self._read(_Read(since, span, now))
        listed = {post.receipt.id for post in newest}
        older = [each for each in suspects if usable and each not in listed]
        posts = [*newest, *filter(None, map(self._look_up, older[:MOST_LOOKUPS]))]
        found = list(filter(counts, matching.match_announcements(posts, job, since, text)))
        if not found and (since < self._load().cut_off_at or older[MOST_LOOKUPS:]):
            raise OutOfReach("There are too many posts to tell whether one announces it already")
        return found

    def _finish_reading(self) -> bool:
        """Go on with the read that an earlier turn began. Returns whether there was one."""
        read = self._load().unfinished
        if read is None or self._clock.now() > read.continued_at + UNFINISHED_SECONDS:
            return False
        self._read(read)
        return True

    def _read(self, read: _Read) -> Sequence[AccountPost]:
        """Make one turn's part of a read and index its posts. Raises unless that completes it."""
        last = read.after.last if read.after else None
        listing = self._list_posts(
            last.at if last else read.since, last.id if last else None, read.rest
        )
        now = self._clock.now()
        stored = _with_posts(self._load(), read.since, listing, now)
        times = [post.receipt.at or now for post in listing.posts]
        too_old_to_keep = max(times, default=now) < stored.cut_off_at
        if listing.rest is None or too_old_to_keep:
            self._save(_with_spans(stored, read, now))
            return listing.posts
        self._save(replace(stored, unfinished=replace(read, rest=listing.rest, continued_at=now)))
        raise Unavailable("Its history is long, and is still being checked for this", retry_at=now)

    def _load(self) -> _Stored:
        if self._stored is None:
            data = self._blobs.get(self._key) if self._blobs else None
            self._stored = msgspec.json.decode(data, type=_Stored) if data else _Stored()
        return self._stored

    def _save(self, stored: _Stored) -> None:
        has_news = stored.entries or stored.unfinished != self._load().unfinished
        if self._blobs and has_news and stored != self._stored:
            with suppress(StorageError):  # The next check reads a little more.
                self._blobs.put(self._key, msgspec.json.encode(stored))
        self._stored = stored


def _span_at(spans: Iterable[_Span], since: float, now: float) -> _Span | None:
    """Return the span that reaches furthest from `since` on."""
    covering = (
        span
        for span in spans
        if span.start <= since <= span.last.at and (span.expires is None or now < span.expires)
    )
    return max(covering, key=lambda span: (span.last.at, span.expires or 0), default=None)


def _with_posts(stored: _Stored, since: float, listing: Listing, now: float) -> _Stored:
    """Return the index with the posts of a read, and without those that no check needs."""
    read = {
        post.receipt.id: _Entry(
            post.receipt.id, at, tuple(sorted(_hashed(matching.marks_of(post))))
        )
        for post in listing.posts
        if (at := post.receipt.at) is not None
    }
    reached = min((each.at for each in read.values()), default=now)
    cut_off_at = reached if listing.cut_off else stored.cut_off_at
    month = int(now // _MONTH)
    needed = {each: at for each, at in stored.needed.items() if each > month - _MONTHS_KEPT}
    needed[month] = min(since, needed.get(month, since))
    oldest = min(needed.values())
    entries = [*read.values(), *(each for each in stored.entries if each.id not in read)]
    entries = sorted((each for each in entries if each.at >= oldest), key=lambda each: -each.at)
    if len(entries) >= MOST_POSTS:
        entries = entries[:MOST_POSTS]
        cut_off_at = max(cut_off_at, entries[-1].at)
    spans = (replace(s, start=max(s.start, oldest)) for s in stored.spans if s.last.at >= oldest)
    return _Stored(tuple(entries), tuple(spans), cut_off_at, needed)


def _with_spans(stored: _Stored, read: _Read, now: float) -> _Stored:
    """Return the index with the stretches of time that a complete read has covered."""
    after, since, begun_at, entries = read.after, read.since, read.begun_at, stored.entries
    start = after.start if after else since
    spans = [span for span in stored.spans if span.expires is None]
    ends: list[tuple[float, float | None]] = [(begun_at, now + BURST_SECONDS)]
    if after and after.expires:
        ends = [(begun_at, now + BURST_SECONDS if read.rest else after.expires)]
    else:  # Nothing unsettled was skipped, so this read stands for every span that it covers.
        spans = [span for span in spans if span.start < start]
        ends.append((begun_at - SETTLE_SECONDS, None))
    for end, expires in ends:
        # A list that lags shows no post from then on, so a span ends at a post and not at a time.
        if last := next((each for each in entries if start <= each.at <= end), None):
            spans.append(_Span(start, last, expires))
    return replace(stored, spans=tuple(spans))


def _hashed(marks: Iterable[str]) -> Set[str]:
    return {sha256(mark.encode(errors="replace")).hexdigest()[:10] for mark in marks}
