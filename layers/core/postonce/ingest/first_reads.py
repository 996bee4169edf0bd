"""Finds a feed's new entry among those that another feed had at its first read.

Such entries were never announced, so the ledger has no article by which to know them.
"""

from collections import Counter
from collections.abc import Iterable

from postonce.ingest.memory import ChangedEntry, Memory, Seen
from postonce.ledger.feed_memories import FeedMemories
from postonce.ledger.items import FeedState
from postonce.model.reasons import Code, Reason


class FirstReads:
    """The first reads before this run, even of feeds that the config no longer has."""

    def __init__(self, memories: FeedMemories, states: Iterable[FeedState]) -> None:
        self._memories = memories
        self._states = [each for each in states if each.memory is not None]
        self._unannounced: dict[str, set[int]] = {}

    def doubt(self, feed_id: str, change: ChangedEntry) -> Reason | None:
        """Return the hold for an entry that is new in this feed, if it is old in another."""
        if change.before:
            return None
        signs = _signs(change)
        for state in self._states:
            if state.id != feed_id and not signs.isdisjoint(self._signs_in(state)):
                text = f"It looks like an entry that {state.name} already had at its first read"
                return Reason(Code.LOOK_ALIKE, text)
        return None

    def _signs_in(self, state: FeedState) -> set[int]:
        """Return the signs of its unannounced entries, but for those that several entries have."""
        if state.id not in self._unannounced:
            memory, _ = self._memories.load(state, Memory) or (Memory(), False)
            counts = Counter(sign for seen in memory.seen for sign in _signs(seen))
            signs = (sign for seen in memory.seen if not seen.article for sign in _signs(seen))
            self._unannounced[state.id] = {sign for sign in signs if counts[sign] == 1}
        return self._unannounced[state.id]


def _signs(entry: Seen | ChangedEntry) -> set[int]:
    """Return hashes of its links, and of its title with its day and with its words."""
    looks = entry.likeness
    signs: list[object] = [mark for mark in entry.marks if mark.startswith("url:")]
    signs += [(looks.title, each) for each in (looks.day, looks.words) if looks.title and each]
    return set(map(hash, signs))
