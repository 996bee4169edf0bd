"""Which effects an article gets. Whatever will not be sent is planned too, with its reason."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.config import Config
from postonce.ingest import choosing, note_rules
from postonce.ingest.arrival import Arrival
from postonce.ledger.items import ArticleRecord, Plan
from postonce.model.destination import Destination
from postonce.model.effect import State, effect_key
from postonce.model.reasons import Code, Reason

ALREADY_POSTED = Reason(Code.ALREADY_POSTED, "It was submitted as already posted")


@dataclass(frozen=True)
class Terms:
    """How an arrival's effects begin."""

    hold: Callable[[str], Reason | None]
    """Gives the hold for a destination's name."""
    archive: bool


def plans(
    config: Config,
    arrival: Arrival,
    article: Article,
    record: ArticleRecord,
    terms: Terms,
    to: Collection[str] = (),
) -> tuple[Plan, ...]:
    """Plan the effects that the record lacks, each before those that wait for it.

    With `to`, no filter applies.
    """
    to = to or arrival.to
    wanted = [each for each in config.destinations.values() if not to or each.name in to]
    if article.note and not to:
        wanted = [each for each in wanted if note_rules.goes_to(article, each)]
    objections = {
        each.name: None if to else choosing.objection(each, article, arrival.source, config)
        for each in wanted
    }
    # An account that is listed twice gets one effect, from a listing that wants the article.
    wanted.sort(key=lambda each: (_depth(config, each.name), bool(objections[each.name])))
    accepted = {
        (each.platform, target)
        for each in wanted
        if not objections[each.name]
        for target in each.targets
    }
    taken, result = set(record.effects), []
    for destination in wanted:
        objection = objections[destination.name]
        slots = []
        for occurrence in range(1 if objection or article.note else 1 + len(destination.again)):
            for target in destination.targets:
                key = effect_key(destination.platform, target, record.id, occurrence)
                if key not in taken and not (
                    objection and (destination.platform, target) in accepted
                ):
                    taken.add(key)
                    slots.append((target, occurrence))
        state: State = "scheduled"
        why = Reason(Code.NEW, f"New in {arrival.source}")
        if skip := ALREADY_POSTED if arrival.already_posted else objection:
            state, why = "skipped", skip
        elif hold := terms.hold(destination.name):
            state, why = "held", hold
        if slots:
            chosen = bool(to) or destination.name in article.to
            planned = plan(destination, slots, state, why, chosen=chosen)
            result.append(
                replace(planned, timing=config.timing(destination), archive=terms.archive)
            )
    return tuple(result)


def plan(
    destination: Destination,
    slots: Iterable[tuple[str, int]],
    state: State,
    why: Reason,
    *,
    chosen: bool,
) -> Plan:
    return Plan(
        destination=destination.name,
        platform=destination.platform,
        lane=destination.lane,
        slots=tuple(slots),
        state=state,
        reason=why.text,
        code=why.code,
        resembles=why.resembles,
        chosen=chosen,
    )


def first_keys(config: Config, names: Iterable[str], article_id: str) -> list[str]:
    """Return the keys of the article's effects on these destinations, without their repeats."""
    destinations = (config.destinations[name] for name in names)
    keys = (effect_key(d.platform, each, article_id) for d in destinations for each in d.targets)
    return list(dict.fromkeys(keys))


def _depth(config: Config, name: str) -> int:
    after = config.destinations[name].after
    return 1 + _depth(config, after) if after else 0
