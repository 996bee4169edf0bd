"""Records each arriving article as new, held or an edit, and gives it its effects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from postonce.articles import identity
from postonce.articles.model import Article
from postonce.config import Config, Source
from postonce.delivery import page_approval
from postonce.ingest import agents, archives, choosing, edits, planning, refusals, revisions
from postonce.ingest.arrival import Arrival
from postonce.ingest.catalogue import Catalogue
from postonce.ingest.identification import Identifier, New, Same
from postonce.ingest.planning import Terms
from postonce.ledger import standing
from postonce.ledger.items import ArticleRecord, OldSubmissions
from postonce.ledger.ledger import Ledger
from postonce.model import transitions
from postonce.model.destination import Destination
from postonce.model.effect import Effect
from postonce.model.reasons import Code, Reason
from postonce.model.transitions import Change
from postonce.storage.errors import Conflict, StorageError

MAX_KEPT_ALIASES = 200
_TRIES = 25
"""Articles that arrive together and share a hint take turns, one in each round."""
_DRAFT = Reason(Code.DRAFT, "It was submitted again as a draft")

type Outcome = Literal["new", "held", "edited", "known", "recorded", "withdrawn"]


@dataclass(frozen=True)
class Admitted:
    article: str
    title: str
    outcome: Outcome
    effects: list[Effect]
    """Those that this created or changed, and those that a full day refused before."""


class Admission:
    def __init__(self, ledger: Ledger, config: Config) -> None:
        self._ledger = ledger
        self._config = config
        self._catalogue = Catalogue(ledger)
        self._identifier = Identifier(ledger, config, self._catalogue)
        self._order = 0
        self._old_to_come = 0

    def admit(self, arrivals: Sequence[Arrival]) -> Iterator[Admitted | None]:
        """Yield what became of each arrival. A draft that is no known article gives None."""
        runtime, catalogue = self._ledger.runtime, self._catalogue
        catalogue.read(arrivals)
        now = runtime.clock.now()
        # Counted beforehand, so that of a large batch not even the first few go out.
        old = [archives.is_old(each, now) and self._adds_effects(each) for each in arrivals]
        self._old_to_come, together = sum(old), set[str]()
        for arrival, is_old in zip(arrivals, old, strict=True):
            self._old_to_come -= is_old
            for tries in range(_TRIES):
                try:
                    admitted = self._admit(arrival, together, now)
                    break
                except Conflict:
                    runtime.clock.sleep(runtime.random.uniform(0, 0.02 * tries))
                    catalogue.forget()
            else:
                raise StorageError(f"“{revisions.title_of(arrival.article)}” keeps changing")
            together.update([admitted.article] if admitted else [])
            yield admitted

    def finish_interrupted(self) -> list[Effect]:
        """Create and update the effects that a crash left behind their article."""
        articles = self._ledger.articles
        unfinished = articles.get_many(each.id for each in articles.unfinished())
        return [effect for record in unfinished.values() for effect in articles.finish(record)[1]]

    def _admit(self, arrival: Arrival, together: set[str], now: float) -> Admitted | None:
        found = self._identifier.identify(arrival, together | arrival.beside, now)
        if arrival.draft:
            return self._withdraw(arrival, found)
        match found:
            case Same(record, own_output=True):
                return Admitted(record.id, record.title, "known", [])
            case Same(record) if record.id in together and not self._names(arrival, record):
                return Admitted(record.id, record.title, "known", [])  # A copy beside its original.
            case Same(record):
                return self._revise(arrival, record, now)
            case New() as new:
                return self._create(arrival, new, now)

    def _withdraw(self, draft: Arrival, found: Same | New) -> Admitted | None:
        """Hold what waits of the article that a draft names, whatever has become of its text."""
        owners = self._catalogue.records(map(self._catalogue.owner, draft.aliases))
        named = [found.record] if isinstance(found, Same) else map(self._catalogue.resolved, owners)
        for record in named:
            if effects := self._ledger.articles.suspend(record.id, _DRAFT):
                return Admitted(record.id, record.title, "withdrawn", effects)
        return None

    def _create(self, arrival: Arrival, new: New, now: float) -> Admitted:
        article, article_id = arrival.article, identity.article_id(new.aliases[0])
        for other in new.takes_link_of:
            text = (
                f"Its link now shows “{revisions.title_of(article)}”, which may be another article"
            )
            self._ledger.articles.suspend(other.id, Reason(Code.LINK_REUSED, text))
        hold, dated = new.doubt or arrival.hold, arrival.profile.at
        digest = identity.words_digest(article)
        self._order += 1
        record = ArticleRecord(
            id=article_id,
            aliases=(),
            title="",
            likeness=identity.likeness(article),
            content={},
            revisions=(digest,),
            shown=digest,
            reading=edits.READING,
            fetch=arrival.fetch,
            source=arrival.source,
            route=arrival.route,
            by_agent=arrival.agent,
            dated=dated,
            seen_at=now,
            ready_at=max(now, dated or 0),
            order=self._order,
        )
        record = revisions.with_content(record, article, self._ledger.content, self._config)
        record = self._with_page_body(record.first_held(hold)) if hold else record
        unclear = None if arrival.to else choosing.doubt(article, self._config)
        record = replace(record, suspension=unclear)
        terms, tally = self._terms(arrival, hold or unclear, now)
        plans = planning.plans(self._config, arrival, article, record, terms)
        effects = self._store(replace(record, plans=plans), new.aliases, new.hints, tally)
        held = hold or any(effect.state == "held" for effect in effects)
        outcome: Outcome = "recorded" if arrival.already_posted else "held" if held else "new"
        return Admitted(article_id, record.title, outcome, effects)

    def _revise(self, arrival: Arrival, before: ArticleRecord, now: float) -> Admitted:
        """Pass an edit on to the article's effects. Only `to` adds a destination."""
        content, catalogue = self._ledger.content, self._catalogue
        before, effects = self._ledger.articles.finish(before)
        catalogue.remember(before)
        echo = self._is_our_page(arrival, before)
        record = before if echo else revisions.revised(before, arrival, content, self._config)
        record = agents.limited(record, before, arrival)
        edited = record.content != before.content
        if record.words != before.words and not record.held and arrival.hold_on_edit:
            record = record.first_held(arrival.hold_on_edit)
        record = self._with_page_body(record) if record.words != before.words else record
        record = replace(record, unsynced=edited or record.suspension != before.suspension)
        # An effect in a newer format must stop this before it writes.
        seen = self._ledger.effects.get_many(record.effects) if record.unsynced else []
        effects += self._answer_archive(arrival, record, now)
        tally = None
        if wanted := arrival.to or self._newly_wanted(arrival, before, record, now):
            skipped = self._revivable(record, wanted, seen)
            if skipped or self._lacks(record, wanted):
                terms, tally = self._terms(arrival, self._hold_for_more(arrival, record), now)
                effects += self._revive(skipped, record, arrival, terms, now)
                article = content.load(record.content, Article)
                plans = planning.plans(self._config, arrival, article, record, terms, wanted)
                record = replace(record, plans=plans)
        aliases = [alias for alias in arrival.aliases if not catalogue.owner(alias)]
        aliases = aliases if len(record.aliases) < MAX_KEPT_ALIASES else []
        if aliases or tally or record != before:
            hints = arrival.hints if edited else ()
            effects += self._store(record, aliases, hints, tally, () if effects else seen)
        outcome: Outcome = "new" if record.plans else "edited" if edited or effects else "known"
        if any(effect.state == "held" for effect in effects) and not edited:
            outcome = "held"
        if arrival.already_posted and effects and not edited:
            outcome = "recorded"
        effects += refusals.earlier(self._ledger, self._config, arrival, before)
        return Admitted(record.id, record.title, outcome, effects)

    def _with_page_body(self, record: ArticleRecord) -> ArticleRecord:
        source = self._config.sources.get(record.source, Source())
        return page_approval.noted(self._ledger, record, source)

    def _is_our_page(self, arrival: Arrival, record: ArticleRecord) -> bool:
        """Whether a feed shows a page that we made, whose tags and images are not the author's."""
        links = [alias for alias in arrival.aliases if alias.startswith("url:")]
        ours = (self._catalogue.owner(link) == record.id for link in set(links) - {*record.aliases})
        return arrival.route == "feed" and any(ours)

    def _names(self, arrival: Arrival, record: ArticleRecord) -> bool:
        return record.id in map(self._catalogue.owner, arrival.aliases)

    def _adds_effects(self, arrival: Arrival) -> bool:
        """Whether the arrival seems new, or is for a destination that it has not gone to."""
        known = self._catalogue.records(map(self._catalogue.owner, arrival.aliases))
        return not known or self._lacks(self._catalogue.resolved(known[0]), arrival.to)

    def _lacks(self, record: ArticleRecord, names: Sequence[str]) -> bool:
        return not set(planning.first_keys(self._config, names, record.id)) <= set(record.effects)

    def _terms(
        self, arrival: Arrival, hold: Reason | None, now: float
    ) -> tuple[Terms, OldSubmissions | None]:
        """Return the terms for the arrival's new effects, and the tally to store if it grew."""
        if not archives.is_old(arrival, now):
            return Terms(lambda name: hold, archives.came_in_bulk(arrival, now)), None
        tally = archives.counted(self._ledger.articles.old_submissions(), now)
        flooded = archives.floods(tally, self._old_to_come)
        config = self._config
        held = {n for n, each in config.destinations.items() if flooded and not config.paces(each)}
        return Terms(lambda name: hold or (archives.HOLD if name in held else None), flooded), tally

    def _hold_for_more(self, arrival: Arrival, record: ArticleRecord) -> Reason | None:
        """Return the hold on effects that a known article gains. Naming them gets round none."""
        approved = record.approved == record.words and not arrival.agent
        return record.hold or (None if approved else arrival.hold)

    def _answer_archive(self, arrival: Arrival, record: ArticleRecord, now: float) -> list[Effect]:
        """Record what still waits as posted, or send what was held as an archive, as asked."""

        def answer(effect: Effect) -> Change | None:
            chosen = not arrival.to or effect.destination in arrival.to
            waits = effect.untouched and effect.state in ("held", "scheduled", "failed")
            if chosen and waits and arrival.already_posted:
                return transitions.skipped_by_person(effect, planning.ALREADY_POSTED)
            if chosen and effect.state == "held" and effect.code is Code.ARCHIVE:
                return transitions.approved(effect, "It was submitted again with --backfill", now)
            return None

        if not (arrival.backfill or arrival.already_posted):
            return []
        return self._ledger.effects.amend_each(record.effects, answer)

    def _newly_wanted(
        self, arrival: Arrival, before: ArticleRecord, record: ArticleRecord, now: float
    ) -> tuple[str, ...]:
        """Return the destinations that an edit of its tags or `to`, or another source, adds."""
        config, content = self._config, self._ledger.content
        edited, recent = (
            record.content != before.content,
            now < before.seen_at + standing.SECOND_CHANCE,
        )
        choosy = any(each.tags or each.sources for each in config.destinations.values())
        may_choose = edited and arrival.route == "submit"
        if not (may_choose or (choosy and recent and (edited or arrival.source != before.source))):
            return ()
        old, new = content.load(before.content, Article), content.load(record.content, Article)

        def may_gain(name: str) -> bool:
            if name in new.to and (old.to or recent):  # An earlier release kept no `to`.
                return True
            keys = planning.first_keys(config, [name], record.id)
            return recent and not set(keys).isdisjoint(record.effects)

        def was_left_out(each: Destination) -> bool:
            added = each.name in new.to and each.name not in old.to
            return added or bool(choosing.objection(each, old, before.source, config))

        return tuple(
            each.name
            for each in config.destinations.values()
            if may_gain(each.name)
            and was_left_out(each)
            and not choosing.objection(each, new, arrival.source, config)
        )

    def _revivable(
        self, record: ArticleRecord, names: Sequence[str], seen: list[Effect]
    ) -> list[str]:
        """`seen` is all of the article's effects, if they have been read."""
        keys = dict.fromkeys(planning.first_keys(self._config, names, record.id))
        found = seen or self._ledger.effects.get_many(keys)
        return [each.key for each in found if each.key in keys and each.revivable]

    def _revive(
        self,
        keys: list[str],
        record: ArticleRecord,
        arrival: Arrival,
        terms: Terms,
        now: float,
    ) -> list[Effect]:
        def revive(effect: Effect) -> Change | None:
            if not effect.revivable or arrival.already_posted:
                return None
            named = self._config.destination_for(effect.platform, effect.target, effect.destination)
            wanted = replace(standing.updated(effect, record), waived=("filters",))
            wanted = replace(wanted, refusable=bool(named and named.refuses))
            wanted = replace(wanted, archive=terms.archive, timing="")
            return transitions.revived(wanted, terms.hold(effect.destination), now)

        return self._ledger.effects.amend_each(keys, revive)

    def _store(
        self,
        record: ArticleRecord,
        aliases: Sequence[str],
        hints: Sequence[str],
        tally: OldSubmissions | None,
        seen: Sequence[Effect] = (),
    ) -> list[Effect]:
        now = self._ledger.runtime.clock.now()
        record, intakes = refusals.decided(self._ledger, self._config, record, now)
        stored = self._catalogue.save(record, aliases, hints, tally, intakes)
        finished, effects = self._ledger.articles.finish(stored, seen)
        self._catalogue.remember(finished)
        return effects
