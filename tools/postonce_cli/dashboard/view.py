"""What every page needs from the ledger, each thing read once and only if it is used."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from postonce.clock import DAY
from postonce.config import Config
from postonce.delivery.shown_post import ShownPost
from postonce.errors import InputError
from postonce.health.snapshot import Snapshot
from postonce.ledger.control import Control
from postonce.ledger.items import ArticleRecord
from postonce.model.effect import Effect
from postonce.platforms.base import SetupStep
from postonce_client.as_shown import Previewer
from postonce_client.client import Client
from postonce_client.errors import SignedOut

HORIZON = 100 * 365 * DAY
PREVIEWS_AT_ONCE = 8
NO_CONFIG = Config(sources={}, destinations={}, digest="")
_WORST_FIRST = ("attention", "failed", "uncertain", "held", "sending", "scheduled", "published")


@dataclass(frozen=True)
class Cell:
    """One article at one destination: an effect, or a whole mailing."""

    destination: str
    """Its present name."""
    effects: list[Effect]

    @cached_property
    def worst(self) -> Effect:
        ranks = {state: rank for rank, state in enumerate(_WORST_FIRST)}
        return min(self.effects, key=lambda e: (not e.flagged, ranks.get(e.state, len(ranks))))

    @property
    def name(self) -> str:
        if self.worst.repost:
            return f"{self.destination} repost {self.worst.repost}"
        repeat = self.worst.repeat
        return f"{self.destination} #{repeat + 1}" if repeat else self.destination

    @property
    def waiting(self) -> list[Effect]:
        return [effect for effect in self.effects if effect.state == "scheduled"]

    @property
    def published(self) -> int:
        return sum(effect.state == "published" for effect in self.effects)


class View:
    """The project as one request sees it."""

    def __init__(self, client: Client, previews: Previewer) -> None:
        self.client = client
        self.previews = previews
        self.now = client.now()
        self._records: dict[str, ArticleRecord | None] = {}

    @cached_property
    def config(self) -> Config:
        """The config or `NO_CONFIG`, since a missing or broken one must not hide the ledger."""
        try:
            return self.client.config()
        except SignedOut:
            raise
        except InputError:
            return NO_CONFIG

    @property
    def configured(self) -> bool:
        return self.config is not NO_CONFIG

    @cached_property
    def idle(self) -> SetupStep | None:
        """What to do if nothing runs a local project, which the dashboard itself does not."""
        return self.client.home.schedule_step(overdue=False)

    @cached_property
    def control(self) -> Control:
        return self.client.control()

    @cached_property
    def snapshot(self) -> Snapshot:
        return self.client.snapshot(self.config)

    @cached_property
    def forecast(self) -> dict[str, float]:
        """When each waiting effect should go, by its key."""
        coming = self.client.upcoming(self.snapshot, self.now + HORIZON)
        return {effect.key: at for at, effect in coming}

    def local(self, at: float) -> datetime:
        return datetime.fromtimestamp(at, self.config.zone)

    def time(self, at: float, *, seconds: bool = False) -> str:
        """Such as `Tue 5 Jan, 09:00` in the owner's zone, with the year if it is another."""
        then = self.local(at)
        year = "" if then.year == self.local(self.now).year else f" {then.year}"
        return f"{then:%a} {then.day} {then:%b}{year}, {then:%H:%M}" + f":{then:%S}" * seconds

    def record(self, article_id: str) -> ArticleRecord | None:
        if article_id not in self._records:
            self._records[article_id] = self.client.articles([article_id]).get(article_id)
        return self._records[article_id]

    def destination(self, effect: Effect) -> str:
        """Return the present name of its destination. The ledger has the last one that it saw."""
        return self.config.renamed(effect).destination

    def recipient(self, effect: Effect) -> str | None:
        """Return whom it is for, if its destination has several recipients."""
        found = self.config.destination_for(effect.platform, effect.target, effect.destination)
        return effect.target if found and found.targets[1:] else None

    def cells(self, effects: Iterable[Effect], to: str | None = None) -> list[Cell]:
        """Group effects by article and destination. `to` keeps those of one destination."""
        groups = defaultdict(list)
        for each in effects:
            if to in (None, name := self.destination(each)):
                groups[name, each.occurrence, each.article].append(each)
        return [Cell(place[0], groups[place]) for place in sorted(groups)]

    def with_previews(
        self, cells: list[Cell], *, corrected: bool = False
    ) -> list[tuple[Cell, ShownPost | None]]:
        """Pair each cell with its post, or with what a correction would make of it.

        They are composed side by side, since pages are fetched.
        """
        config = self.config
        compose = self.previews.of_correction if corrected else self.previews.of_effect
        with ThreadPoolExecutor(PREVIEWS_AT_ONCE) as pool:
            previews = pool.map(lambda cell: compose(cell.worst, config), cells)
            return list(zip(cells, previews, strict=True))
