"""Reading and changing effects. A change and its history entry are one transaction."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace as amended
from itertools import batched
from typing import Any, NamedTuple

from msgspec.structs import replace

from postonce.ledger import lines, ownership, slots, unanswered
from postonce.ledger.documents import decode, encode, swap
from postonce.ledger.history import History
from postonce.ledger.items import Line, Owner, Ticket
from postonce.model import correcting, states
from postonce.model.effect import Effect, Listing
from postonce.model.reasons import MAX_TEXT
from postonce.model.transitions import Change
from postonce.runtime import Runtime
from postonce.storage.conditions import Absent, AtMost, Equals
from postonce.storage.errors import Conflict, StorageError
from postonce.storage.items import MAX_WRITES, Address, Put, Write

ONE_WRITER = "nobody else has changed the effect"
_AMEND_TRIES = 8
_READ_TOGETHER = 5000
_WRITTEN_TOGETHER = 50
"""Effects. It keeps a transaction far below DynamoDB's 4 MB."""


class Transaction(NamedTuple):
    """The writes that store one change."""

    effect: Effect
    """As it will be stored."""
    own: Put
    rest: list[Write]


def address(key: str) -> Address:
    return f"effect#{key}", "effect"


class Effects:
    """Each read gives an effect that stands in a line the time that its line has by now."""

    def __init__(self, runtime: Runtime, history: History, waiting: lines.Lines) -> None:
        self._lines = waiting
        self._items = runtime.stores.items
        self._clock = runtime.clock
        self._history = history

    def get(self, key: str) -> Effect | None:
        row = self._items.get(address(key))
        return self._lines.applied([decode(row, Effect)])[0] if row else None

    def get_many(self, keys: Iterable[str]) -> list[Effect]:
        """Return the effects in the order asked for, leaving out those that do not exist."""
        return self._lines.applied(self._stored(keys))

    def in_line(self, line: Line, keys: Iterable[str]) -> list[Effect]:
        """Return those of the effects that stand in this line."""
        return [lines.as_in(line, each) for each in self._stored(keys) if each.line == line.name]

    def _stored(self, keys: Iterable[str]) -> list[Effect]:
        addresses = [address(key) for key in keys]
        rows = self._items.get_many(addresses)
        return [decode(rows[each], Effect) for each in addresses if each in rows]

    def listed(self, listing: Listing, **bounds: Any) -> Iterator[Effect]:
        """Yield effects from the index, which may lag. Takes the bounds of `ItemStore.listed`."""
        rows = self._items.listed(listing, **bounds)
        stored = (decode(row, Effect) for row in rows if row["sk"] == "effect")
        if listing != "due":
            return stored
        batches = batched(stored, _READ_TOGETHER, strict=False)
        return (each for batch in batches for each in self._lines.applied(batch))

    def page(
        self, listing: Listing, *, since: float, size: int
    ) -> tuple[list[Effect], float | None]:
        """Return about `size` effects by time and key, and the time up to which that is all.

        The time is None at the listing's end. The index has no order among effects of one time,
        so a page never ends between them.
        """
        rows = list(self._items.listed(listing, since=since, limit=size))
        until = rows[-1]["at"] if len(rows) == size else None
        if until is not None:
            rows += self._items.listed(listing, since=until, until=until)
        stored = {row["pk"]: decode(row, Effect) for row in rows if row["sk"] == "effect"}
        in_order = sorted(stored.values(), key=lambda each: (each.listing[1], each.key))
        return self._lines.applied(in_order), until

    def create(self, change: Change) -> Effect:
        """Store an effect that no article's plan makes. Raises `Conflict` if it exists."""
        effect, own, rest = self.transaction(None, change)
        self._items.write(own, *rest)
        return effect

    def amend(self, key: str, decide: Callable[[Effect], Change | None]) -> Effect | None:
        """Change an effect from outside its claim, which is thereby revoked.

        `decide` sees the stored effect, and sees it again if somebody else writes first.
        """
        for _ in range(_AMEND_TRIES):
            before = self.get(key)
            change = decide(before) if before else None
            if before is None or change is None or change.effect == before:
                return before
            after, own, rest = self.transaction(before, _from_outside(before, change))
            try:
                self._items.write(own, *rest)
            except Conflict as conflict:
                if conflict.protects != ONE_WRITER:
                    raise
            else:
                return after
        raise StorageError(f"{key} keeps changing")

    def change_unless_busy(self, before: Effect, change: Change) -> Effect | None:
        """Store a change with no read, unless the effect has changed since or a writer has it."""
        after, own, rest = self.transaction(before, _from_outside(before, change))
        assert own.condition is not None
        free = Absent("claim") | AtMost("lease", self._clock.now())
        with suppress(Conflict):
            self._items.write(Put(own.address, own.row, own.condition & free), *rest)
            return after
        return None

    def amend_each(
        self, keys: Iterable[str], decide: Callable[[Effect], Change | None]
    ) -> list[Effect]:
        """Amend those of the effects that `decide` has a change for, and return them."""
        return self.amend_found(self.get_many(dict.fromkeys(keys)), decide)

    def amend_found(
        self, effects: Iterable[Effect], decide: Callable[[Effect], Change | None]
    ) -> list[Effect]:
        """Do as `amend_each`, for effects that have been read already, from the index or not."""
        wanted = [(effect, change) for effect in effects if (change := decide(effect))]
        stored = self.change_together(wanted)
        after = (stored.get(each.key) or self.amend(each.key, decide) for each, _ in wanted)
        return [effect for effect in after if effect]

    def change_together(self, changes: Iterable[tuple[Effect, Change]]) -> dict[str, Effect]:
        """Store changes in as few transactions as hold them, and return what was stored, by key.

        A transaction that meets a conflict is left out whole. So is a change that changes nothing.
        """
        batches: list[list[Transaction]] = [[]]
        addresses: set[Address] = set()
        for before, change in changes:
            if change.effect == before:
                continue
            made = self.transaction(before, _from_outside(before, change))
            own = {write.address for write in (made.own, *made.rest)}
            full = len(addresses) + len(own) > MAX_WRITES or len(batches[-1]) == _WRITTEN_TOGETHER
            if full or own & addresses:
                batches.append([])
                addresses = set()
            batches[-1].append(made)
            addresses |= own
        stored: dict[str, Effect] = {}
        for first, *others in filter(None, batches):
            with suppress(Conflict):
                rest = (write for each in others for write in (each.own, *each.rest))
                self._items.write(first.own, *first.rest, *rest)
                stored |= {each.effect.key: each.effect for each in (first, *others)}
        return stored

    def noticed(self, since: float) -> list[Effect]:
        """Return the effects that have had a change for the owner to be told of."""
        rows = self._items.listed("notices", since=since)
        return self.get_many(decode(row, Owner).owner for row in rows)

    def newly_parked(self, limit: int) -> list[Ticket]:
        """Return a ticket for each effect that was parked since ingest last looked at it."""
        return [decode(row, Ticket) for row in self._items.listed("parked", limit=limit)]

    def seen_parked(self, tickets: Iterable[Ticket]) -> None:
        """Unlist the tickets, unless an effect has been parked again meanwhile."""
        writes = (
            Put(_parked_address(each.key), encode(each), Equals("revision", each.revision))
            for each in tickets
        )
        for batch in batched(writes, MAX_WRITES, strict=False):
            with suppress(Conflict):
                self._items.write(*batch)

    def transaction(self, before: Effect | None, change: Change) -> Transaction:
        """Build the writes for a change. Every write of an effect is built here."""
        states.require_allowed(
            before.state if before else None, change.effect.state, change.trigger
        )
        after = replace(
            change.effect,
            reason=change.effect.reason[:MAX_TEXT],
            line=change.standing.line if change.standing else None,
            behind_key=change.standing.behind_key if change.standing else None,
        )
        after = slots.without_lapsed_booking(after)
        after = correcting.still_due(after, self._clock.now())
        rest: list[Write] = [*ownership.writes(before, after, change.disowned)]
        rest += slots.writes(before, after, change)
        rest += lines.writes(before, after, address(after.key)[0])
        rest += unanswered.writes(before, after, self._clock.now())
        if after.parked and not (before and before.parked):
            ticket = Ticket(key=after.key, revision=after.revision + 1)
            rest.append(Put(_parked_address(after.key), encode(ticket, ("parked", after.place))))
        if change.what and (before is None or _visible(before) != _visible(after)):
            after = replace(after, version=after.version + 1, changed_at=self._clock.now())
            rest.append(self._history.entry_write(after, change.what))
        if change.notify:
            notice = encode(Owner(owner=after.key), ("notices", self._clock.now()))
            rest.append(Put((address(after.key)[0], "notice"), notice))
        after, own = swap(address(after.key), after, after.listing, protects=ONE_WRITER)
        return Transaction(after, own, rest)


def _from_outside(before: Effect, change: Change) -> Change:
    """Mark an effect that is taken out of its line, since its followers still stand in that."""
    return amended(change, effect=replace(change.effect, resumed=True)) if before.line else change


def _parked_address(key: str) -> Address:
    return address(key)[0], "parked"


def _visible(effect: Effect) -> tuple[object, ...]:
    """Return what a person sees of an effect. A change in it makes a new version."""
    return (
        effect.state,
        effect.reason,
        effect.content,
        effect.intent and effect.intent.as_news,
        effect.posts,
        effect.duplicates,
        effect.send_at,
        effect.skipped_by_person,
        effect.correction.asked_about,
        effect.correction.theirs,
        effect.correction.sent_at,
    )
