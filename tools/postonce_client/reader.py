"""The half of the client that only reads: effects, articles, evidence and history."""

from collections.abc import Iterable, Sequence
from datetime import UTC, tzinfo
from itertools import chain
from typing import TYPE_CHECKING, Any

from postonce.articles.model import Article
from postonce.compose.model import Draft
from postonce.config import Config, deployed
from postonce.errors import InputError
from postonce.ledger.control import Control
from postonce.ledger.items import ArticleRecord, Entry, Title
from postonce.ledger.ledger import Ledger
from postonce.model.effect import Effect
from postonce.model.stored import ContentRef
from postonce_client import naming
from postonce_client.explaining import explaining
from postonce_client.home import Home
from postonce_client.results import Evidence

if TYPE_CHECKING:
    from postonce.health.snapshot import Snapshot

FINISHED = 100


class Reader:
    """Reads a home's ledger and config. Nothing is cached, so one can be kept for long."""

    def __init__(self, home: Home) -> None:
        self.home = home

    @property
    def _ledger(self) -> Ledger:
        return Ledger(self.home.runtime, who="")

    def now(self) -> float:
        """Return the time by the home's clock, in epoch seconds."""
        return self.home.outside.clock.now()

    @explaining()
    def config(self) -> Config:
        """Return the config that the home runs on. Raises `InputError` if it has no valid one."""
        return deployed.load(self.home.runtime)

    @explaining()
    def zone(self) -> tzinfo:
        """Return the config's time zone, or UTC if there is no valid config."""
        config = self._config_if_valid()
        return config.zone if config else UTC

    @explaining()
    def status(self, *, finished: int | None = FINISHED) -> list[Effect]:
        """Return every open effect and the latest `finished` finished ones; with None, all."""
        listed = self._ledger.effects.listed
        # In the order that an effect moves, so that one which moves meanwhile is not missed.
        found = chain(
            listed("due"), listed("review"), listed("done", newest_first=True, limit=finished)
        )
        by_key = {effect.key: effect for effect in sorted(found, key=lambda each: each.revision)}
        return self._renamed(by_key.values())

    @explaining()
    def checks_overdue_since(self, at: float) -> bool:
        """Whether an account's daily check was due before this time. Each tick does those."""
        lanes = self._ledger.control.read().lanes.values()
        return any(lane.due is not None and lane.due < at for lane in lanes)

    @explaining()
    def finished(self, limit: int | None = None, **times: float) -> list[Effect]:
        """Return the finished effects that last changed `since` and `until`, the latest first."""
        listed = self._ledger.effects.listed
        return list(listed("done", newest_first=True, limit=limit, **times))

    @explaining()
    def with_siblings(self, effects: list[Effect]) -> list[Effect]:
        """Return these effects, and the other effects of their articles."""
        records = self.articles({effect.article for effect in effects}).values()
        keys = {key for record in records for key in record.effects} - {e.key for e in effects}
        return [*effects, *self._renamed(self.effects(sorted(keys)))]

    @explaining()
    def lookup(self, words: str, to: Sequence[str] = (), *, exact: bool = False) -> list[Effect]:
        """Find posts by key, by their article's id, URL or title, or by a part of one.

        A destination's name may come first, as in "sky:hello", and `to` keeps only those
        destinations. Raises `InputError` unless there are some, and all are of one article.
        With `exact`, a part of a title is not enough.
        """
        found = naming.find(self._ledger, words, self._renamed, exact=exact)
        config, chosen = self._config_if_valid() if to else None, set[str]()
        for name in (each.strip().lower() for each in to):
            own = {effect.key for effect in found if effect.destination == name}
            if not own and config:  # An account may be listed under two names.
                named = config.destination(name, "--to")
                accounts = {(named.platform, target) for target in named.targets}
                own = {each.key for each in found if (each.platform, each.target) in accounts}
            if not own:
                raise InputError(f"--to: “{found[0].title}” has no such post on {name}.")
            chosen |= own
        return [effect for effect in found if not to or effect.key in chosen]

    @explaining()
    def effect(self, key: str) -> Effect | None:
        """Return the effect with exactly this key, if there is one."""
        return self._ledger.effects.get(key)

    @explaining()
    def effects(self, keys: Iterable[str]) -> list[Effect]:
        """Return those of the effects that exist, in the order of their keys as given."""
        return self._ledger.effects.get_many(keys)

    @explaining()
    def articles(self, ids: Iterable[str]) -> dict[str, ArticleRecord]:
        """Return the records of those articles that exist, by id."""
        return self._ledger.articles.get_many(ids)

    @explaining()
    def titles(self, since: float = 0) -> list[Title] | None:
        """Return every title stored since then, or None if the ledger is too old to list all."""
        return self._ledger.articles.titles(since)

    @explaining()
    def article(self, article_id: str) -> tuple[ArticleRecord, Article] | None:
        """Return an article's record and its content, if there is such an article."""
        record = self._ledger.articles.get(article_id)
        return (record, self._ledger.content.load(record.content, Article)) if record else None

    @explaining()
    def content[T](self, ref: ContentRef, kind: type[T]) -> T:
        """Return what an item refers to, such as a revision of an article or a draft."""
        return self._ledger.content.load(ref, kind)

    @explaining()
    def text(self, effect: Effect) -> tuple[str, ...]:
        """Return the parts of the effect's post, or nothing if it is not composed yet."""
        return self._ledger.content.load(effect.draft, Draft).parts if effect.draft else ()

    @explaining()
    def evidence(self, effect: Effect) -> Evidence:
        """Return the effect with its text, the content of its intent and its history."""
        intent = effect.intent
        return Evidence(
            effect=effect,
            at=self.now(),
            text=self.text(effect),
            payload=self._ledger.content.load(intent.payload, dict) if intent else None,
            history=self.history_of(effect.key),
        )

    @explaining()
    def history(self, *, since: float = 0, limit: int | None = None) -> list[Entry]:
        """Return the publishing history, newest first."""
        return list(self._ledger.history.log(since=since, newest_first=True, limit=limit))

    @explaining()
    def history_of(self, key: str) -> list[Entry]:
        """Return every change to one effect, oldest first."""
        return self._ledger.history.of(key)

    @explaining()
    def payload(self, entry: Entry) -> dict[str, Any] | None:
        """Return the exact content that was sent, if the history entry is about a send."""
        return self._ledger.content.load(entry.payload, dict) if entry.payload else None

    @explaining()
    def control(self) -> Control:
        """Return the pauses, and the state of each account and feed."""
        return self._ledger.control.read()

    @explaining()
    def paused(self) -> list[str]:
        """Return the names of the destinations that are paused."""
        control, config = self._ledger.control.read(), self._config_if_valid()
        destinations = config.destinations.values() if config else ()
        return [each.name for each in destinations if control.paused(each.lane)]

    @explaining()
    def snapshot(self, config: Config) -> "Snapshot":
        """Return every open effect and the accounts' states, as health sees them."""
        from postonce.health import snapshot

        return snapshot.take(self._ledger, config)

    @explaining()
    def upcoming(self, state: "Snapshot", until: float) -> list[tuple[float, Effect]]:
        """Forecast when each waiting effect will be sent, up to the time `until`."""
        from postonce.health import upcoming

        return list(upcoming.coming(self._ledger, state, until))

    def _config_if_valid(self) -> Config | None:
        """Return the config or None, since a missing or broken one must not hide the ledger."""
        runtime = self.home.runtime
        try:
            return deployed.load(runtime)
        except InputError:
            return None

    def _renamed(self, effects: Iterable[Effect]) -> list[Effect]:
        """Give each effect its destination's present name. The ledger has the last one it saw."""
        config = self._config_if_valid()
        return list(map(config.renamed, effects) if config else effects)
