"""The settings of `postonce.toml`, once they are parsed and checked."""

from functools import cached_property
from hashlib import sha256
from typing import Annotated
from zoneinfo import ZoneInfo

from msgspec import Meta, Struct
from msgspec.structs import replace

from postonce.errors import InputError
from postonce.model.destination import Destination, Span
from postonce.model.effect import Effect
from postonce.validation import known_name


class Source(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One `[sources.NAME]` table: a feed, or a queue of submitted articles."""

    feed: Annotated[str | None, Meta(description="The URL of an RSS, Atom or JSON feed.")] = None
    queue: Annotated[bool, Meta(description="Takes submitted articles, in order.")] = False
    hold: Annotated[bool, Meta(description="Each article waits for approval.")] = False
    public: Annotated[bool, Meta(description="No part of the feed's URL is a key.")] = False
    body_from_page: Annotated[
        bool, Meta(description="Take the body from the page of an article that has only a summary.")
    ] = False
    body_selector: Annotated[
        str | None, Meta(description="CSS for the body on an article's page.")
    ] = None
    expect: Span | None = None
    """Health reports a source that has published nothing for this long."""


class General(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The settings above the first table."""

    timezone: Annotated[str, Meta(description='An IANA name, such as "Europe/Berlin".')] = "UTC"
    alert: Annotated[str | None, Meta(description="Where health findings are emailed.")] = None
    one_per_run: Annotated[bool, Meta(description="Send at most one post per run.")] = False


class Config(General, frozen=True, kw_only=True, dict=True):
    """The whole config, checked, with every name in lower case."""

    sources: dict[str, Source]
    destinations: dict[str, Destination]
    digest: str
    """The SHA-256 of the file's bytes."""

    @property
    def zone(self) -> ZoneInfo:
        """The owner's time zone."""
        return ZoneInfo(self.timezone)

    @property
    def default_queue(self) -> str:
        """The name of the queue that takes a submission which names none."""
        return next(name for name, source in self.sources.items() if source.queue)

    def destination(self, name: str, where: str = "destination") -> Destination:
        """Look up a destination by a typed name. Raises `InputError`, naming `where`."""
        return self.destinations[known_name(name, self.destinations, where)]

    def destination_for(self, platform: str, target: str, name: str) -> Destination | None:
        """Return a destination that posts to this target, that called `name` if there are two."""
        candidates = self._by_target.get((platform, target), [])
        named = (each for each in candidates if each.name == name)
        return next(named, candidates[0] if candidates else None)

    def paces(self, destination: Destination) -> bool:
        """Whether a daily cap slows the destination, its own or that of one which it follows."""
        leader = self.destinations[destination.after] if destination.after else None
        return bool(destination.per_day or (leader and self.paces(leader)))

    def timing(self, destination: Destination) -> str:
        """Return a digest of the settings that say when the destination's posts go."""
        leader = self.destinations[destination.after].lane if destination.after else None
        own = destination.delay, sorted(destination.at), destination.per_day, destination.again
        return sha256(repr((leader, *own)).encode()).hexdigest()[:8]

    def successor_for(self, effect: Effect) -> Destination | None:
        """Return the effect's destination if it now names another account, as after a rename."""
        if self.destination_for(effect.platform, effect.target, effect.destination):
            return None
        named = self.destinations.get(effect.destination)
        whole_account = effect.lane.endswith(f":{effect.target}")
        if named and named.platform == effect.platform and whole_account:
            return named if named.targets == (named.account_id,) else None
        return None

    def renamed(self, effect: Effect) -> Effect:
        """Give the effect its destination's present name, for showing. It has the last one seen."""
        found = self.destination_for(effect.platform, effect.target, effect.destination)
        if found is None or found.name == effect.destination:
            return effect
        return replace(effect, destination=found.name)

    @cached_property
    def _by_target(self) -> dict[tuple[str, str], list[Destination]]:
        index: dict[tuple[str, str], list[Destination]] = {}
        for destination in self.destinations.values():
            for target in destination.targets:
                index.setdefault((destination.platform, target), []).append(destination)
        return index

    def require_accounts(self) -> None:
        """Refuse a destination with no account. Only `connect` and `preview` can do without."""
        for name, destination in self.destinations.items():
            if not destination.account:
                raise InputError(
                    f"destinations.{name}.account: missing; `postonce connect {name}` fills it in"
                )
