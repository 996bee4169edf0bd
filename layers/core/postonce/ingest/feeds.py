"""Reads the configured feeds. One that fails is reported, changes nothing and stops no other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Literal

from msgspec.structs import replace

from postonce.articles import feeds, identity
from postonce.articles.model import Feed
from postonce.compose.media import Media
from postonce.config import Config
from postonce.errors import InputError
from postonce.ingest import fetching, withdrawals
from postonce.ingest.admission import Admission, Admitted
from postonce.ingest.archives import MOST_AT_ONCE, OLDEST
from postonce.ingest.arrival import Arrival, approval_hold
from postonce.ingest.first_reads import FirstReads
from postonce.ingest.memory import ChangedEntry, Comparison, Memory
from postonce.ingest.private_feeds import FeedKeys
from postonce.ingest.reconciling import rebuilt, reconciled
from postonce.ledger.items import FeedFetch, FeedState
from postonce.ledger.ledger import Ledger
from postonce.model.reasons import MAX_TEXT, Code, Reason
from postonce.model.trial import is_trial
from postonce.net.web import Fetched, FetchError
from postonce.storage.errors import Conflict, StorageError

MOST_UNSETTLED = 200
MOSTLY = 0.5
"""The overlap from which a feed with another name and URL is taken for an earlier one."""
_FORGOTTEN = Reason(
    Code.LOOK_ALIKE,
    "Its feed's memory was lost from storage, so it may be an entry that the feed has shown before",
)

type Remembered = Literal["yes", "first read", "lost"]


@dataclass
class Reading:
    source: str
    outcome: str
    error: bool = False
    admitted: list[Admitted] = field(default_factory=list)


class FeedReader:
    def __init__(
        self,
        ledger: Ledger,
        config: Config,
        states: dict[str, FeedState],
        seconds_left: Callable[[], float],
    ) -> None:
        self._ledger = ledger
        self._runtime = ledger.runtime
        self._config = config
        self._states = states
        self._seconds_left = seconds_left
        self._fetched_at = 0.0
        self._admission = Admission(ledger, config)
        self._memories = ledger.feed_memories
        self._first_reads = FirstReads(self._memories, states.values())

    def read_all(self) -> Iterator[Reading]:
        self._fetched_at = self._runtime.clock.now()
        names = fetching.in_turn({n: self._state(n) for n in self._feeds()}, self._fetched_at)
        threaded = self._runtime.threads > 1
        for name, fetched in fetching.each_fetched(names, self._fetch, threaded=threaded):
            yield self._read(name, fetched)

    def _feeds(self) -> list[str]:
        return [name for name, source in self._config.sources.items() if source.feed]

    def _url(self, name: str) -> str:
        return self._config.sources[name].feed or ""

    def _site(self, name: str, feed: Feed) -> str:
        return identity.site_of(feed.site or self._url(name))

    def _has_time(self) -> bool:
        return self._seconds_left() > 0

    def _page_is_gone(self, name: str, url: str) -> bool:
        web = fetching.web_for(self._runtime, self._url(name), self._seconds_left())
        return Media(web).page_is_gone(url)

    def _state(self, name: str) -> FeedState:
        feed_id = identity.feed_id(self._url(name))
        fresh = FeedState(id=feed_id, name=name, created_at=self._fetched_at)
        return self._states.get(feed_id, fresh)

    def _fetch(self, name: str) -> Fetched | FetchError:
        state = self._state(name)
        validators = {"If-None-Match": state.etag, "If-Modified-Since": state.modified}
        headers = {header: value for header, value in validators.items() if value}
        return fetching.fetch(self._runtime, self._url(name), self._seconds_left(), headers)

    def _read(self, name: str, fetched: Fetched | FetchError) -> Reading:
        before = self._state(name)
        if not self._has_time():
            reading = Reading(name, "Left for the next run")
            if before.left_at is None:
                self._save(replace(before, left_at=self._fetched_at), before, reading)
            return reading
        state = replace(before, name=name, error=None, failing_since=None, left_at=None)
        try:
            if isinstance(fetched, FetchError):
                raise fetched
            digest = sha256(fetched.body).hexdigest()
            if fetched.status == 304 or digest == state.digest:
                reading = Reading(name, "Unchanged")
            else:
                reading, state = self._take_in(name, state, fetched, digest)
        except StorageError:
            raise
        except Exception as error:
            known = isinstance(error, FetchError | InputError)
            reason = (str(error) if known else f"Unexpected {type(error).__name__}")[:MAX_TEXT]
            reading = Reading(name, reason, error=True)
            since = before.failing_since or self._runtime.clock.now()
            state = replace(
                self._state(name), name=name, error=reason, failing_since=since, left_at=None
            )
        if state != self._state(name) or not state.revision:
            self._save(state, before, reading)
        return reading

    def _take_in(
        self, name: str, state: FeedState, fetched: Fetched, digest: str
    ) -> tuple[Reading, FeedState]:
        feed = feeds.parse(fetched.body, fetched.url, fetched.charset)
        public = self._config.sources[name].public
        keys = FeedKeys("" if public else self._url(name), feed.site)
        entries = (keys.removed_from(each) for each in feed.entries if not is_trial(each))
        feed = replace(feed, entries=tuple(entries))
        comparison, remembered = self._compare(name, state, feed)
        noted = f"{len(feed.entries)} {'entry' if len(feed.entries) == 1 else 'entries'} noted"
        reading = Reading(name, f"First read: {noted}, none announced")
        if remembered != "first read":
            known = {each.article for each in comparison.changes if each.article}
            departures = comparison.departures()
            known |= {each.article for each in departures}
            if known or comparison.changes:
                # If this run stops halfway, the next must not take the feed for unchanged. And of
                # two runs that fetched it together, only one goes on.
                unsettled = tuple(sorted({*state.unsettled, *known})[:MOST_UNSETTLED])
                state = replace(state, unsettled=unsettled, digest=None, etag=None, modified=None)
                if not self._save(state, self._state(name), reading):
                    return Reading(name, "Another run is reading it"), self._state(name)
                state = self._state(name)
            reading = self._admit(name, feed, comparison, keys, lost=remembered == "lost")
            if not self._has_time():
                return reading, state  # The next run finds what was admitted already known.
            # An entry that admission has recognised under a new link has not left.
            listed = comparison.listed_articles
            departures = [each for each in departures if each.article not in listed]
            withdrawals.hold_withdrawn(
                self._ledger, name, departures, partial(self._page_is_gone, name)
            )
        return reading, replace(
            self._memories.store(state, comparison.memory()),
            etag=fetched.headers.get("ETag"),
            modified=fetched.headers.get("Last-Modified"),
            digest=digest,
            unsettled=(),
        )

    def _compare(self, name: str, state: FeedState, feed: Feed) -> tuple[Comparison, Remembered]:
        """Return the comparison with the feed's memory, and whether it had one."""
        if state.memory is not None:
            comparison = self._comparison(state, feed)
            return (comparison, "yes") if comparison else self._without_memory(name, state, feed)
        # A feed that has moved keeps its memory. One entry in common shows that if the source has
        # kept its name. Otherwise it takes many, in common with a feed that is no longer read.
        still_read = {identity.feed_id(self._url(each)) for each in self._feeds()}
        earlier = sorted(self._states.values(), key=lambda e: (e.name != name, -e.created_at))
        for old in earlier:
            if old.memory is not None and (old.name == name or old.id not in still_read):
                comparison = self._comparison(replace(old, unsettled=()), feed)
                if comparison is None:
                    if old.name == name:
                        return self._without_memory(name, old, feed)
                elif comparison.overlap >= MOSTLY or (comparison.overlap and old.name == name):
                    return comparison, "yes"
        return Comparison(Memory(), feed), "first read"

    def _without_memory(
        self, name: str, state: FeedState, feed: Feed
    ) -> tuple[Comparison, Remembered]:
        self._ledger.history.note("source failed", f"{name}: Its memory was lost, and is rebuilt")
        memory = rebuilt(feed, self._site(name, feed), state.created_at, self._ledger.articles)
        return Comparison(memory, feed), "lost"

    def _comparison(self, state: FeedState, feed: Feed) -> Comparison | None:
        if (loaded := self._memories.load(state, Memory)) is None:
            return None
        (memory, exact), behind = loaded, set[str]()
        if not exact:
            memory, behind = reconciled(memory, feed, self._ledger.articles)
        return Comparison(memory, feed, behind.union(state.unsettled))

    def _admit(
        self, name: str, feed: Feed, comparison: Comparison, keys: FeedKeys, *, lost: bool
    ) -> Reading:
        new = sum(change.before is None for change in comparison.changes)
        changes = [each for each in comparison.changes if each.before is None or each.article]
        changes.reverse()  # Feeds put the newest first, and undated entries have only that order.
        changes.sort(key=lambda each: each.entry.date.timestamp() if each.entry.date else 1e12)
        site = self._site(name, feed)
        beside, state = comparison.listed_articles, self._state(name)
        arrivals = [
            Arrival(
                article=change.entry,
                aliases=identity.scoped(comparison.own_marks(change), site)
                or (_print(change, site),),
                source=name,
                route="feed",
                known_as=change.article,
                last_reading=change.before.reading if change.before else 0,
                beside=beside,
                fetch=FeedFetch(state.id, state.revision),
                hold=keys.hidden_in(change.doubt) or leak or self._hold(name, change, new, lost),
                hold_on_edit=leak or approval_hold(self._config, name),
            )
            for change, leak in ((each, keys.hold(each.entry)) for each in changes)
        ]
        reading = Reading(name, f"{new} new {'entry' if new == 1 else 'entries'}")
        for change, admitted in zip(changes, self._admission.admit(arrivals), strict=True):
            assert admitted is not None  # Only a draft gives none.
            change.article = admitted.article
            reading.admitted.append(admitted)
            if change.before is None and admitted.outcome in ("known", "edited"):
                why = f"{name} shows {admitted.article}, which is known already"
                self._ledger.history.note("nothing to do", why)
            if not self._has_time():
                break
        return reading

    def _hold(self, name: str, change: ChangedEntry, new: int, lost: bool) -> Reason | None:
        date = change.entry.date
        if lost:
            return _FORGOTTEN
        if new > MOST_AT_ONCE:
            return Reason(
                Code.MANY_AT_ONCE, f"One of {new} entries that appeared in {name} at once"
            )
        if date and date.timestamp() < self._runtime.clock.now() - OLDEST:
            return Reason(Code.OLD, f"New in {name}, but dated {date.date()}")
        doubt = self._first_reads.doubt(self._state(name).id, change)
        return doubt or approval_hold(self._config, name)

    def _save(self, state: FeedState, before: FeedState, reading: Reading) -> bool:
        note = None
        if state.error and not before.error:
            note = "source failed", f"{state.name}: {state.error}"
        elif before.memory is None and state.memory is not None:
            note = "source added", f"{state.name}: {reading.outcome}"
        try:
            self._ledger.control.save(state, note=note)
        except Conflict:
            return False  # Another run read it at the same time, and its memory is as good.
        self._states[state.id] = replace(state, revision=state.revision + 1)
        return True


def _print(change: ChangedEntry, site: str) -> str:
    looks = change.likeness
    return identity.fingerprint(site, *change.marks, looks.title, looks.day, looks.words)
