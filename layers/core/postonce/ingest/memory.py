"""A feed's memory: every entry that it has shown, so that an edit or a move is not news.

Pure, and linear in the size of the feed. Only entries that changed are looked at closely.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from postonce.articles import identity
from postonce.articles.model import Article, Feed, Likeness
from postonce.articles.similarity import Titles, compare_titles, words
from postonce.ingest.edits import READING
from postonce.model.reasons import Code, Reason

MAX_VANISHED = 20_000
MAX_NEIGHBOURS = 50
"""How many vanished entries of the same day a new link is compared with."""
_ONLY_ITS_MARK = "It has only the link or guid of an earlier entry"


class Seen(Struct, frozen=True, array_like=True):
    marks: tuple[str, ...]
    likeness: Likeness
    edition: str
    article: str | None
    """None for an entry of the first read, which was never announced."""
    reading: int = 0
    """The `edits.READING` of the release that last saw it."""


class Memory(Struct, frozen=True):
    seen: tuple[Seen, ...] = ()
    """Those of the latest fetch first."""
    shared: tuple[str, ...] = ()
    """Marks that two entries have had at once. They never again identify either."""
    listed: int = 0
    """How many of `seen` the latest fetch had."""


class Departure(NamedTuple):
    """An announced entry that the feed listed last time, and no longer does."""

    article: str
    early: bool
    """Older entries are still listed, so it has not simply rolled off the end."""
    shared_link: bool


@dataclass
class ChangedEntry:
    """An entry that is new or has changed."""

    entry: Article
    marks: tuple[str, ...]
    likeness: Likeness
    edition: str
    before: Seen | None = None
    """What it was, if it is an edit."""
    doubt: Reason | None = None
    """Why a new one might not be new."""
    article: str | None = None


class Comparison:
    def __init__(self, memory: Memory, feed: Feed, unsettled: Collection[str] = ()) -> None:
        editions = {_edition(entry): entry for entry in feed.entries}
        # An entry that comes back is passed on like an edit, which ends its withdrawal.
        unchanged = {
            number: seen
            for number, seen in enumerate(memory.seen)
            if seen.edition in editions
            and (not seen.article or (number < memory.listed and seen.article not in unsettled))
        }
        self._unchanged = list(unchanged.values())
        self._left = {n: seen for n, seen in enumerate(memory.seen) if n not in unchanged}
        self._listed_before = memory.listed
        known = {seen.edition for seen in self._unchanged}
        self.changes = _without_repeats(
            [
                ChangedEntry(entry, identity.marks(entry), identity.likeness(entry), edition)
                for edition, entry in editions.items()
                if edition not in known
            ],
            self._unchanged,
        )
        present: list[Seen | ChangedEntry] = [*self._unchanged, *self.changes]
        counts = Counter(mark for each in present for mark in each.marks)
        self._shared = {*memory.shared, *(mark for mark, count in counts.items() if count > 1)}
        self._boilerplate = _repeated(each.likeness.words for each in present)
        self._boilerplate |= _repeated(seen.likeness.words for seen in memory.seen) | {""}
        self._by_mark = self._index(lambda seen: seen.marks)
        self._by_looks = self._index(lambda seen: (seen.likeness.title, seen.likeness.words))
        self._by_path = self._index(lambda seen: _paths(seen.marks))
        self._by_day = self._index(lambda seen: filter(None, [seen.likeness.day]))
        self._recurring = _repeated(seen.likeness.title for seen in memory.seen) | {""}
        self._oldest_day = min(filter(None, (s.likeness.day for s in self._unchanged)), default="")
        self._match_reparsed(feed)
        for match in (self._by_mark_and_looks, self._by_own_mark, self._by_looks_alone):
            for change in self.changes:
                if change.before is None and change.doubt is None:
                    match(change)

    @property
    def overlap(self) -> float:
        """The entries that it remembers, as a share of this fetch or the last, if smaller."""
        known = len(self._unchanged) + sum(change.before is not None for change in self.changes)
        return known / max(1, min(len(self._unchanged) + len(self.changes), self._listed_before))

    @property
    def listed_articles(self) -> frozenset[str]:
        """The known articles that the feed shows now."""
        present: list[Seen | ChangedEntry] = [*self._unchanged, *self.changes]
        return frozenset(each.article for each in present if each.article)

    def departures(self) -> list[Departure]:
        """Return the entries that have just left, and whose article no change is known to be."""
        listed = self.listed_articles
        return [
            Departure(
                seen.article,
                early="" < self._oldest_day < seen.likeness.day,
                shared_link=not self._shared.isdisjoint(seen.marks),
            )
            for number, seen in self._left.items()
            if number < self._listed_before and seen.article and seen.article not in listed
        ]

    def own_marks(self, change: ChangedEntry) -> tuple[str, ...]:
        return tuple(mark for mark in change.marks if mark not in self._shared)

    def memory(self) -> Memory:
        """Return the feed's new memory. Call it once each change has its `article`."""
        changed = [
            Seen(
                tuple(dict.fromkeys(s.marks + (s.before.marks if s.before else ())))[:20],
                s.likeness,
                s.edition,
                s.article,
            )
            for s in self.changes
        ]
        vanished = list(self._left.values())[:MAX_VANISHED]
        listed = [replace(seen, reading=READING) for seen in (*changed, *self._unchanged)]
        return Memory((*listed, *vanished), tuple(sorted(self._shared)), len(listed))

    def _match_reparsed(self, feed: Feed) -> None:
        """Match each entry whose marks and likeness are exactly an earlier one's.

        Its edition differs if a release reads more of it, and it may have no mark of its own.
        """
        earlier: dict[Likeness, list[int]] = {}
        for number, seen in self._left.items():
            earlier.setdefault(seen.likeness, []).append(number)
        by_edition = self._index(lambda seen: [seen.edition])
        for change in self.changes:
            if same := self._with(by_edition, [change.edition]):
                self._take(change, same[0])
                continue
            raw_link = feed.raw_links.get(change.entry.url or "", change.entry.url)
            spellings = (change.marks, identity.marks(replace(change.entry, url=raw_link)))
            for number in earlier.get(change.likeness, [])[:MAX_NEIGHBOURS]:
                # A remembered entry's latest marks come first.
                seen_marks = self._left[number].marks if number in self._left else None
                if seen_marks is not None and seen_marks[: len(change.marks) or None] in spellings:
                    self._take(change, number)
                    break

    def _by_mark_and_looks(self, change: ChangedEntry) -> None:
        if alike := [n for n in self._with(self._by_mark, change.marks) if self._alike(change, n)]:
            self._take_as_edit(change, alike[0])

    def _by_own_mark(self, change: ChangedEntry) -> None:
        candidates = self._with(self._by_mark, self.own_marks(change))
        if len(candidates) > 1:
            self._doubt(change, "Its link and its guid belong to two earlier entries", candidates)
        elif candidates:
            old = self._left[candidates[0]]
            if identity.strangers(change.likeness, change.marks, old.likeness, old.marks):
                self._doubt(change, _ONLY_ITS_MARK, candidates)
            else:
                self._take_as_edit(change, candidates[0])

    def _take_as_edit(self, change: ChangedEntry, number: int) -> None:
        """Take it for an edit, unless it may be the successor of an entry of the first read.

        Such an entry has no record, by which admission could tell the two apart.
        """
        old = self._left[number]
        mine, theirs = change.likeness, old.likeness
        new_ids, old_ids = (identity.ids(each.marks) for each in (change, old))
        new_id = bool(new_ids and old_ids and new_ids.isdisjoint(old_ids))
        retitled, later = mine.title != theirs.title, "" < theirs.day < mine.day
        rewritten = mine.words != theirs.words or (retitled and not mine.words)
        # With no date to go by, many changes at once are a new template.
        moved_on = later or (retitled and not mine.day and len(self.changes) == 1)
        if not old.article and ((new_id and (retitled or later)) or (rewritten and moved_on)):
            self._doubt(change, _ONLY_ITS_MARK, [number])
        else:
            self._take(change, number)

    def _by_looks_alone(self, change: ChangedEntry) -> None:
        looks = filter(None, (change.likeness.title, change.likeness.words))
        alike = [n for n in self._with(self._by_looks, looks) if self._alike(change, n)]
        title = change.likeness.title
        if moved := [
            n
            for n in self._with(self._by_path, _paths(self.own_marks(change)))
            if self._alike(change, n) or (title and title == self._left[n].likeness.title)
        ]:
            self._take(change, moved[0])
        elif others := alike or self._redated(change) or self._displaced(change):
            self._doubt(change, "Its link is new, but it looks like an entry that has left", others)
        elif not self.own_marks(change) and (
            others := [
                number
                for number in self._with(self._by_mark, change.marks)
                if (old := self._left[number].likeness).title == title
                or old.day == change.likeness.day
            ]
        ):
            self._doubt(change, "It has no id of its own, and may be an earlier entry", others)

    def _doubt(self, change: ChangedEntry, text: str, numbers: list[int]) -> None:
        """Hold the entry, naming those that it may be: by article, or else by link."""
        others = [self._left[number] for number in numbers[:3]]
        names = (each.article or "".join(each.marks[:1]).partition(":")[2][:200] for each in others)
        articles = tuple(dict.fromkeys(each.article for each in others if each.article))
        change.doubt = Reason(Code.LOOK_ALIKE, f"{text}: {', '.join(names)}", articles)

    def _redated(self, change: ChangedEntry) -> list[int]:
        """Return the one entry with its title, if that was taken out while older ones stayed.

        That is what a new date does to a link that holds the date. Last week's "Links" is
        still listed, or has rolled off the end.
        """
        title = change.likeness.title
        namesakes = [] if title in self._recurring else self._with(self._by_looks, [title])
        return [n for n in namesakes if "" < self._oldest_day < self._left[n].likeness.day]

    def _displaced(self, change: ChangedEntry) -> list[int]:
        """Return the entries of its day that left, and whose slug this one's may be a new form of.

        For one that left out of turn, most of its words are enough. Otherwise it takes a typo.
        """
        day, mine = change.likeness.day, _slug(self.own_marks(change))
        early = "" < self._oldest_day < day

        def reworded(number: int) -> bool:
            theirs = _slug(self._left[number].marks)
            slugs = compare_titles(*(" ".join(words(each)) for each in (mine, theirs)))
            out_of_turn = early and number < self._listed_before
            return slugs in (Titles.SAME, Titles.CLOSE) or (out_of_turn and slugs is Titles.RELATED)

        neighbours = self._by_day.get(day, [])[:MAX_NEIGHBOURS] if mine else []
        return [number for number in neighbours if number in self._left and reworded(number)]

    def _alike(self, change: ChangedEntry, number: int) -> bool:
        old, new = self._left[number].likeness, change.likeness
        same_words = old.words == new.words and new.words not in self._boilerplate
        return same_words or identity.same_title_and_day(old, new)

    def _take(self, change: ChangedEntry, number: int) -> None:
        change.before = self._left.pop(number)
        change.article = change.before.article

    def _with(self, index: dict[str, list[int]], keys: Iterable[str]) -> list[int]:
        numbers = dict.fromkeys(number for key in keys for number in index.get(key, ()))
        return [number for number in numbers if number in self._left]

    def _index(self, keys: Callable[[Seen], Iterable[str]]) -> dict[str, list[int]]:
        index: dict[str, list[int]] = {}
        for number, seen in self._left.items():
            for key in keys(seen):
                index.setdefault(key, []).append(number)
        return index


def _without_repeats(changes: list[ChangedEntry], unchanged: list[Seen]) -> list[ChangedEntry]:
    """Drop each second listing of an entry, even one with another guid or a mended typo."""

    def signs(each: Seen | ChangedEntry) -> set[tuple[str, ...]]:
        title, day, words = each.likeness.title, each.likeness.day, each.likeness.words
        exact: set[tuple[str, ...]] = {(mark, title, day, words) for mark in each.marks}
        return exact | {(*sorted(each.marks), title, day)} if title and day else exact

    listed = {sign for seen in unchanged for sign in signs(seen)} if changes else set()
    kept = []
    for change in changes:
        if listed.isdisjoint(own := signs(change)):
            kept.append(change)
        listed |= own
    return kept


def _paths(marks: Iterable[str]) -> set[str]:
    """Return the paths of the links, which a move to another domain leaves as they were."""
    return {mark.partition("/")[2] for mark in marks if mark.startswith("url:")} - {""}


def _slug(marks: Iterable[str]) -> str:
    return next((identity.slug(mark)[:200] for mark in marks if mark.startswith("url:")), "")


def _repeated(values: Iterable[str]) -> set[str]:
    return {value for value, count in Counter(values).items() if count > 1}


def _edition(entry: Article) -> str:
    return sha256(msgspec.json.encode(entry)).hexdigest()[:16]
