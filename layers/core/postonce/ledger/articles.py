"""Articles and their aliases. Claiming the aliases is what makes every route find one article."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from hashlib import sha256
from itertools import accumulate

from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.clock import Clock
from postonce.ledger import migrations, slots, standing, titles
from postonce.ledger.content import Content
from postonce.ledger.documents import decode, encode, swap
from postonce.ledger.effects import Effects
from postonce.ledger.items import ArticleRecord, Hint, Intake, OldSubmissions, Owner, Plan, Title
from postonce.model import transitions
from postonce.model.effect import Effect, effect_key
from postonce.model.reasons import Code, Reason
from postonce.model.transitions import Change
from postonce.storage.conditions import NO_ITEM, Equals
from postonce.storage.errors import Conflict, StorageError
from postonce.storage.items import MAX_WRITES, Address, ItemStore, Put

_ALIAS_BYTES = 64_000
"""Of those that a record lists. Any beyond still name the article, through their own items."""
_MOST_FORMER_TARGETS = 5
_OLD_SUBMISSIONS = "tally", "old submissions"
_TRIES = 8


class Articles:
    def __init__(self, items: ItemStore, effects: Effects, content: Content, clock: Clock) -> None:
        self._items = items
        self._effects = effects
        self._content = content
        self._clock = clock

    def get(self, article_id: str) -> ArticleRecord | None:
        return self.get_many([article_id]).get(article_id)

    def get_many(self, article_ids: Iterable[str]) -> dict[str, ArticleRecord]:
        rows = self._items.get_many(map(_address, article_ids)).values()
        return {record.id: record for record in (decode(row, ArticleRecord) for row in rows)}

    def existing(self, article_id: str) -> ArticleRecord:
        """Return a record that must be there, such as an effect's."""
        return self.get_many([article_id])[article_id]

    def completed(self, record: ArticleRecord) -> ArticleRecord:
        """Return the record with the fields that format 1 lacked. Call this before changing one."""
        if record.profile is not None:
            return record
        article = self._content.load(record.content, Article)
        effects = self._effects.get_many(record.effects if record.held else ())
        return migrations.completed(record, article, effects)

    def other_occurrences(self, effect: Effect) -> list[Effect]:
        """Return the article's other effects on this one's account, repeats and reposts too."""
        first = effect_key(effect.platform, effect.target, effect.article)
        record = self.get(effect.article)  # A trial post has none.
        keys = (key for key in (record.effects if record else ()) if key != effect.key)
        return self._effects.get_many(key for key in keys if f"{key}:".startswith(f"{first}:"))

    def unfinished(self) -> Iterator[ArticleRecord]:
        """Yield the articles whose effects a crash left uncreated or out of date."""
        return (decode(row, ArticleRecord) for row in self._items.listed("unplanned"))

    def owners(self, aliases: Iterable[str]) -> dict[str, str]:
        """Return the id of the article that each alias names, for those that name one."""
        at = {alias: _hashed("alias", alias) for alias in aliases}
        rows = self._items.get_many(at.values())
        return {alias: decode(rows[at[alias]], Owner).owner for alias in at if at[alias] in rows}

    def hints(self, names: Iterable[str]) -> dict[str, Hint]:
        """Return the hint of each name, which is empty if nothing is listed under it."""
        at = {name: _hashed("hint", name) for name in names}
        rows = self._items.get_many(at.values())
        return {name: decode(rows[at[name]], Hint) if at[name] in rows else Hint() for name in at}

    def titles(self, since: float = 0) -> list[Title] | None:
        """Return the titles that the index lists since then, or None if it lacks some."""
        return titles.listed(self._items, since)

    def old_submissions(self) -> OldSubmissions:
        row = self._items.get(_OLD_SUBMISSIONS)
        return decode(row, OldSubmissions) if row else OldSubmissions()

    def save(
        self,
        record: ArticleRecord,
        aliases: Sequence[str] = (),
        hints: Mapping[str, Hint] | None = None,
        tally: OldSubmissions | None = None,
        intakes: Sequence[Intake] = (),
    ) -> tuple[ArticleRecord, dict[str, Hint]]:
        """Store the record, its new aliases and its hints, all or nothing. Raises `Conflict`.

        Each hint must be as it was read, so of two look-alikes that race, one sees the other.
        """
        every = (*record.aliases, *aliases)
        sizes = accumulate(len(alias.encode()) for alias in every)
        listed = every[: sum(size <= _ALIAS_BYTES for size in sizes)]
        stored, own = _swap(replace(record, aliases=listed))
        writes = [_alias_write(alias, record.id) for alias in aliases]
        writes.append(titles.write(stored, own.address[0], self._clock.now()))
        grown = {name: replace(h, revision=h.revision + 1) for name, h in (hints or {}).items()}
        for name, hint in grown.items():
            as_read = NO_ITEM | Equals("revision", hint.revision - 1)
            writes.append(Put(_hashed("hint", name), encode(hint), as_read, "no look-alike came"))
        if tally:
            writes.append(swap(_OLD_SUBMISSIONS, tally, protects="each old article is counted")[1])
        self._items.write(own, *writes, *map(slots.intake_write, intakes))
        return stored, grown

    def amend(
        self, article_id: str, change: Callable[[ArticleRecord], ArticleRecord]
    ) -> ArticleRecord:
        """Change a record. `change` sees the stored one, again if somebody else writes first."""
        for _ in range(_TRIES):
            before = self.completed(self.existing(article_id))
            if (after := change(before)) == before:
                return before
            try:
                return self.save(after)[0]
            except Conflict:
                continue
        raise StorageError(f"{article_id} keeps changing")

    def suspend(self, article_id: str, why: Reason) -> list[Effect]:
        """Hold whatever the article has waiting, until its source or a person ends that."""

        def suspended(record: ArticleRecord) -> ArticleRecord:
            same = record.suspension == why
            return record if same else replace(record, suspension=why, unsynced=True)

        return self.finish(self.amend(article_id, suspended))[1]

    def claim_alias(self, article_id: str, alias: str) -> str:
        """Make the alias name this article, unless it names one. Returns the article it names."""
        try:
            self._items.write(_alias_write(alias, article_id))
        except Conflict:
            return self.owners([alias])[alias]
        return article_id

    def finish(
        self, record: ArticleRecord, seen: Iterable[Effect] = ()
    ) -> tuple[ArticleRecord, list[Effect]]:
        """Create the effects that the record plans, and bring the others in step with it.

        Returns the record as it then is, and those effects. A crash leaves the record listed as
        unfinished, so that the next run goes on from there. `seen` is any of its effects that have
        just been read.
        """
        touched: dict[str, Effect] = {}
        while record.plans or record.unsynced:
            changes, left = _next_effects(record)
            made = [self._effects.transaction(None, change) for change in changes]
            after = replace(
                record, plans=left, effects=(*record.effects, *(m.effect.key for m in made))
            )
            if not made:
                touched |= {each.key: each for each in self._sync(record, seen)}
                seen = ()
                after = replace(after, unsynced=False)
            stored, own = _swap(after)
            try:
                self._items.write(own, *(write for m in made for write in (m.own, *m.rest)))
            except Conflict:
                current = self.get(record.id)
                if current is None or current.revision == record.revision:
                    raise
                # What was just passed on may have overwritten a later edit.
                record = replace(current, unsynced=current.unsynced or not made)
            else:
                record = stored
                touched |= {each.effect.key: each.effect for each in made}
        return record, list(touched.values())

    def _sync(self, record: ArticleRecord, seen: Iterable[Effect]) -> list[Effect]:
        """A write proves that an earlier read still held. Every other effect is read now."""
        in_step = partial(standing.in_step, record=record, now=self._clock.now())
        wanted = ((each, change) for each in seen if (change := in_step(each)))
        done = self._effects.change_together(wanted)
        rest = (key for key in record.effects if key not in done)
        return [*done.values(), *self._effects.amend_each(rest, in_step)]


def _next_effects(record: ArticleRecord) -> tuple[list[Change], tuple[Plan, ...]]:
    """Return as many of the planned effects as one transaction holds, and the plans left."""
    changes: list[Change] = []
    left: list[Plan] = []
    writes_left = MAX_WRITES - 1
    for plan in record.plans:
        writes_each = 3 if plan.code is Code.REFUSED_DAY_FULL else 2  # It has a notice too.
        room = 0 if left else min(writes_left // writes_each, len(plan.slots))
        writes_left -= room * writes_each
        changes += [_planned(record, plan, *slot) for slot in plan.slots[:room]]
        if plan.slots[room:]:
            left.append(replace(plan, slots=plan.slots[room:]))
    return changes, tuple(left)


def _planned(record: ArticleRecord, plan: Plan, target: str, occurrence: int) -> Change:
    key = effect_key(plan.platform, target, record.id, occurrence)
    # A repository's name is its account, and a rename must not hide the pages made under the old.
    start, end = f"{plan.platform}:", f":{record.id}"
    former = [each for each in record.effects if each.startswith(start) and each.endswith(end)]
    return transitions.planned(
        plan.state,
        plan.why,
        now=plan.asked_at or record.seen_at,
        key=key,
        platform=plan.platform,
        target=target,
        article=record.id,
        occurrence=occurrence,
        replaces=plan.replaces,
        lane=plan.lane,
        destination=plan.destination,
        source=record.source,
        title=record.title,
        content=record.content,
        edit_number=record.edit_number,
        text_name=record.text_names.get(plan.lane),
        dated=record.dated,
        created_at=plan.asked_at or record.seen_at,
        ready_at=plan.asked_at or record.ready_at,
        order=record.order,
        waived=("filters",) if plan.chosen else (),
        refusable=plan.refusable,
        timing=plan.timing,
        archive=plan.archive,
        skipped_by_person=plan.code is Code.ALREADY_POSTED,
        resumed=plan.chosen and bool(record.effects),
        former_keys=tuple(former[-_MOST_FORMER_TARGETS:]) if plan.chosen and not occurrence else (),
    )


def _swap(record: ArticleRecord) -> tuple[ArticleRecord, Put]:
    listing = ("unplanned", record.seen_at) if record.plans or record.unsynced else None
    return swap(
        _address(record.id), record, listing, protects="nobody else has changed the article"
    )


def _alias_write(alias: str, article_id: str) -> Put:
    owner = Owner(owner=article_id)
    return swap(_hashed("alias", alias), owner, protects="an alias names one article")[1]


def _address(article_id: str) -> Address:
    return f"article#{article_id}", "article"


def _hashed(kind: str, name: str) -> Address:
    """Return the address for a name, hashed because a URL can be longer than a key may be."""
    return f"{kind}#{sha256(name.encode()).hexdigest()}", kind
