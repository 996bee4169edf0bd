"""The articles that have a post, kept in memory so that they can be sorted and searched.

The ledger has no index of dates, but lists finished effects by their last change, which is after
their post's date. So the catalogue reads back only as far as it is asked about. It reads each
effect once, and again if it changes. A search for something rare reads the list of titles instead.
"""

import math
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from itertools import batched
from urllib.parse import unquote

import regex
from msgspec.structs import replace

from postonce.articles import urls
from postonce.clock import HOUR, MINUTE
from postonce.health.snapshot import Snapshot
from postonce.model.effect import Effect
from postonce_client.reader import Reader
from postonce_client.results import current_title

INDEX_LAG = 5 * MINUTE
"""Allows for a late index, and for a writer's clock that differs from ours."""
FIRST_ARTICLES = 25
FIRST_EFFECTS = 200
"""How many are read at first. Each further step reads `_GROWTH` times as many."""
_GROWTH = 4
_RECORDS_AT_ONCE = 500
MOST_BY_TITLE = 100
"""If a search fits more titles, reading back from the latest article fills a page sooner."""

type Position = tuple[float, int, str]
"""Sorts articles by date. It stays the same as others are added, so a page can start from it."""


@dataclass(frozen=True)
class Listed:
    """An article's effects without their content, and the date that it is listed under."""

    effects: tuple[Effect, ...]

    @property
    def id(self) -> str:
        return self.effects[0].article

    @property
    def title(self) -> str:
        return current_title(self.effects) or self.id

    @property
    def public_at(self) -> float | None:
        """When its first post became public, or will."""
        return min((each.posts[0].public_at for each in self.effects if each.posts), default=None)

    @cached_property
    def position(self) -> Position:
        return self.public_at or self.effects[0].created_at, self.effects[0].order, self.id


class Catalogue:
    """Safe to share between threads."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._articles: dict[str, Listed] = {}
        self._searchable: dict[str, str] = {}
        """Only for an article of which every effect is known."""
        self._unfinished: set[str] = set()
        self._read_from = self._read_to = math.inf
        """Every finished effect that changed between these times is known."""
        self._titles: dict[str, str] = {}
        """By article, each title that it has had, with its id and aliases."""
        self._titles_read_to = 0.0
        self._lock = threading.Lock()

    def since(self, snapshot: Snapshot, at: float) -> list[Listed]:
        """Return at least the open effects and the posts from this time on, by article."""
        with self._lock:
            self._catch_up(snapshot)
            if (start := max(at - _lead(snapshot), 0)) < self._read_from:
                self._keep(self._reader.finished(since=start, until=self._read_from))
                self._read_from = start
            return _latest_first(self._articles.values())

    def latest(self, snapshot: Snapshot, search: str = "") -> Iterator[Listed]:
        """Yield the articles whose titles or addresses hold every word, the latest first.

        A search with a slash also looks at the posts' addresses, which only the effects have.
        """
        wanted = [(_folded(word), _folded(urls.clean(word) or word)) for word in search.split()]
        in_posts = "/" in search

        def matches(text: str) -> bool:
            return all(typed in text or cleaned in text for typed, cleaned in wanted)

        with self._lock:
            self._catch_up(snapshot)
            all_listed = bool(wanted) and self._read_titles(snapshot.now)
            named = self._by_title(matches) if all_listed and not in_posts else None
        if named is not None:
            yield from named
            return
        count, seen = FIRST_ARTICLES, set[str]()
        while True:
            with self._lock:
                found = self._latest(count, _lead(snapshot))
                unseen = [(e, self._text(e, in_posts)) for e in found if e.id not in seen]
            for each, text in unseen:
                seen.add(each.id)
                if matches(text):
                    yield each
            if len(found) < count:
                return
            count *= _GROWTH

    def _text(self, article: Listed, with_posts: bool) -> str:
        posts = (_folded(each.url) for each in article.effects if with_posts and each.url)
        return "\n".join((self._searchable[article.id], self._titles.get(article.id, ""), *posts))

    def _read_titles(self, now: float) -> bool:
        """Read the titles that are new. Returns whether the ledger lists every article's."""
        if (titles := self._reader.titles(self._titles_read_to)) is None:
            return False
        self._titles_read_to = now - INDEX_LAG
        for each in titles:
            words = _folded("\n".join((each.title, each.article, *each.aliases)))
            if words not in (known := self._titles.get(each.article, "")):
                self._titles[each.article] = f"{known}\n{words}"
        return True

    def _by_title(self, matches: Callable[[str], bool]) -> list[Listed] | None:
        """Return the articles whose own names match, or None if there are too many to read."""
        ids = [article for article, text in self._titles.items() if matches(text)]
        if len(ids) > MOST_BY_TITLE:
            return None
        self._complete(tuple(each for each in ids if each not in self._searchable))
        return _latest_first(self._articles[each] for each in ids if each in self._articles)

    def _latest(self, count: int, lead: float) -> list[Listed]:
        """Read until it is certain which articles are the latest, and return those."""
        limit = FIRST_EFFECTS
        while True:
            known_from = self._read_from + lead if self._read_from else -math.inf
            placed = (each for each in self._articles.values() if each.position[0] > known_from)
            found = nlargest(count, placed, key=lambda each: each.position)
            if len(found) < count and self._read_from:
                older = self._reader.finished(limit, until=self._read_from)
                self._keep(older)
                self._read_from = older[-1].changed_at if len(older) == limit else 0
                limit *= _GROWTH
            elif partial := [each.id for each in found if each.id not in self._searchable]:
                # An old article that was just reposted is found out here, and moves down.
                for some in batched(partial, _RECORDS_AT_ONCE, strict=False):
                    self._complete(some)
            else:
                return found

    def _catch_up(self, snapshot: Snapshot) -> None:
        read_to = snapshot.now - INDEX_LAG
        finished = self._reader.finished(since=min(self._read_to, read_to))
        # An effect can finish without a change that a person would see, and so without a new time.
        left = self._unfinished - {each.key for each in (*snapshot.effects, *finished)}
        latest = [*snapshot.effects, *self._reader.effects(left)]
        self._keep([*finished, *latest])
        self._unfinished = {each.key for each in latest if each.listing[0] != "done"}
        self._read_from, self._read_to = min(self._read_from, read_to), read_to

    def _effects_of(self, article: str) -> tuple[Effect, ...]:
        return self._articles[article].effects if article in self._articles else ()

    def _keep(self, effects: Iterable[Effect]) -> None:
        changed: dict[str, dict[str, Effect]] = {}
        for effect in effects:
            if effect.article not in changed:
                changed[effect.article] = {e.key: e for e in self._effects_of(effect.article)}
            known = changed[effect.article].get(effect.key)
            if known is None or known.revision < effect.revision:
                changed[effect.article][effect.key] = replace(effect, content="", draft=None)
        for article, own in changed.items():
            if (listed := Listed(tuple(own.values()))) != self._articles.get(article):
                self._articles[article] = listed
                self._searchable.pop(article, None)

    def _complete(self, articles: tuple[str, ...]) -> None:
        """Read what is not known yet of these articles: their addresses and older effects."""
        records = self._reader.articles(articles)
        known = {each.key for article in articles for each in self._effects_of(article)}
        keys = (key for record in records.values() for key in record.effects)
        self._keep(self._reader.effects(key for key in keys if key not in known))
        for article in filter(self._effects_of, articles):
            aliases = records[article].aliases if article in records else ()
            words = (self._articles[article].title, article, *aliases)
            self._searchable[article] = _folded("\n".join(words))


def _latest_first(articles: Iterable[Listed]) -> list[Listed]:
    return sorted(articles, key=lambda each: each.position, reverse=True)


def _lead(snapshot: Snapshot) -> float:
    """Return how far a post's date may lie after its effect's last change, as with `reserve`."""
    leads = (each.lead_seconds for each in snapshot.config.destinations.values())
    return max(leads, default=0) + HOUR


def _folded(text: str) -> str:
    """Return the text without case or accents, and with its percent-escapes decoded."""
    letters = unicodedata.normalize("NFKD", unquote(text)).casefold()
    return regex.sub(r"\p{Mn}", "", letters)
