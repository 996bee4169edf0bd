"""Effects that wait for a person. Those that one answer suits are one finding."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from postonce.clock import MINUTE
from postonce.health.choices import choices, mailing_fixes
from postonce.health.evidence import facts
from postonce.health.findings import Finding, Kind, Seen, counted
from postonce.health.snapshot import Snapshot
from postonce.model.effect import Effect
from postonce.model.reasons import Code

UNCERTAIN_PATIENCE = 15 * MINUTE

_TITLES: dict[Kind, str] = {
    "question": "Is “{title}” on {where}?",
    "duplicates": "“{title}” is on {where} more often than it should be",
    "unremoved": "“{title}” was to be removed from {where}, and may still be there",
    "failed": "“{title}” could not be posted on {where}",
    "held": "“{title}” is held back from {where}",
    "uncorrected": "“{title}” was edited, and is not corrected on {where}",
    "uncertain": "“{title}” may be on {where}; the writer is still looking",
    "unverified": "“{title}” cannot be found on {where}",
}


def check(snapshot: Snapshot) -> Iterator[Finding]:
    groups: dict[tuple[Kind, str], list[Effect]] = defaultdict(list)
    for effect in snapshot.effects:
        if effect.released_by_config:
            groups["held", effect.lane].append(effect)
        elif kind := _kind(effect):
            mailing = effect.lane, effect.occurrence, *(each.decision for each in choices(effect))
            groups[kind, f"{effect.article}{effect.code if kind == 'held' else mailing}"].append(
                effect
            )
    for (kind, _), effects in groups.items():
        found = _finding(snapshot, kind, effects)
        yield _for_whole_stock(found, effects) if effects[0].released_by_config else found


def _kind(effect: Effect) -> Kind | None:
    if not choices(effect) or effect.state == "scheduled" or effect.parked:
        return None
    if effect.state in ("held", "failed", "uncertain"):
        return effect.state
    if effect.uncorrected:
        return "uncorrected"
    if effect.duplicates:
        return "duplicates"
    if effect.unremoved:
        return "unremoved"
    if effect.state == "attention":
        return "question"
    return "unverified" if effect.flagged and not effect.feedback else None  # See `feedback`.


def _finding(snapshot: Snapshot, kind: Kind, effects: list[Effect]) -> Finding:
    first = effects[0]
    where = ", ".join(dict.fromkeys(effect.destination for effect in effects))
    if kind != "held" and len(effects) > 1:
        where += f" ({counted(len(effects), 'recipient')})"
    detail = (first.uncorrected or first.why).text
    settle_at = max((effect.intent.settle_at for effect in effects if effect.intent), default=0)
    if settle_at > snapshot.now:
        detail += f" (the request may still land until {snapshot.time(settle_at)})"
    # The writer applies a decision about a held effect to its whole article.
    decided = effects[:1] if kind == "held" else effects
    # Asked again after an answer, it is news again. The writer's own reads are not.
    hold = first.correction.hold  # A stale copy of a feed comes and goes, and asks each time.
    passing = kind == "uncertain" or (hold is not None and hold.code is Code.REVERTED)
    news = "" if kind == "held" or passing else max(effect.version for effect in effects)
    subject = f"{first.article}:{first.code}" if kind == "held" else f"{first.lane}:{first.article}"
    since = min(effect.stuck_since or effect.changed_at for effect in effects)
    answers = "+".join(choice.decision for choice in choices(first))
    return Finding(
        id=f"{kind}:{subject}:{first.occurrence}:{answers}:{news}",
        kind=kind,
        title=_TITLES[kind].format(title=first.title, where=where),
        detail=detail,
        evidence=_evidence(snapshot, effects),
        fixes=mailing_fixes(decided),
        effects=tuple(Seen(effect.key, effect.version) for effect in decided),
        email_at=since + UNCERTAIN_PATIENCE if passing else 0.0,
    )


def _for_whole_stock(found: Finding, effects: list[Effect]) -> Finding:
    """Widen the finding about an account's first released post to all of them."""
    first, stock = effects[0], counted(len({each.article for each in effects}), "article")
    return replace(
        found,
        id=f"held:{first.lane}:{first.code}",
        title=f"{first.destination} has {stock} held back after an edit of the config",
        fixes=mailing_fixes(effects),
        effects=tuple(Seen(effect.key, effect.version) for effect in effects),
    )


def _evidence(snapshot: Snapshot, effects: list[Effect]) -> tuple[str, ...]:
    lines = tuple(map(str, facts(effects[0], snapshot.time)))
    return (f"Shown for: {effects[0].target}", *lines) if lines and effects[1:] else lines
