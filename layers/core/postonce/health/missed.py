"""The articles that an account missed before an edit to the config, and still lacks."""

from collections.abc import Iterator

from postonce.health.findings import Finding, Fix, counted, postonce
from postonce.health.snapshot import Snapshot
from postonce.ledger.items import Missed
from postonce.ledger.ledger import Ledger
from postonce.model.effect import effect_key

MOST_TITLES = 10


def check(ledger: Ledger, snapshot: Snapshot) -> Iterator[Finding]:
    by_lane: dict[str, list[Missed]] = {}
    for each in snapshot.control.applied.missed:
        if each.is_news(snapshot.now) and each.lane in snapshot.lanes:
            by_lane.setdefault(each.lane, []).append(each)
    for lane, missed in by_lane.items():
        if finding := _finding(ledger, snapshot, lane, missed):
            yield finding


def _finding(ledger: Ledger, snapshot: Snapshot, lane: str, missed: list[Missed]) -> Finding | None:
    where = snapshot.lanes[lane][0]
    keys = (effect_key(where.platform, where.targets[0], each.article) for each in missed)
    effects = {each.article: each for each in ledger.effects.get_many(keys)}
    records = ledger.articles.get_many(each.article for each in missed)
    lacking = [
        each
        for each in missed
        if (each.article not in effects or effects[each.article].filtered_out)
        and not (records[each.article].suspension or records[each.article].same_as)
    ]
    if not lacking:
        return None
    titles = ", ".join(f"“{records[each.article].title}”" for each in lacking[:MOST_TITLES])
    sources = dict.fromkeys(each.url or "FILE" for each in lacking)
    fixes = [Fix("To send them", postonce("submit", *sources, "--to", where.name))]
    if filtered := [effects[each.article] for each in lacking if each.article in effects]:
        skips = (postonce("resolve", e.key, "skip", "--version", e.version) for e in filtered)
        fixes.append(Fix("To leave them out", "; ".join(skips)))
    return Finding(
        id=f"missed:{lane}:{missed[-1].at}",
        kind="missed",
        title=f"{counted(len(lacking), 'article')} did not go to {where.name}, which would take"
        f" {'them' if lacking[1:] else 'it'} now",
        detail=f"It was out of the config, or had other filters, when these came: {titles}"
        f"{' and more' if lacking[MOST_TITLES:] else ''}. Only recent articles were checked."
        " This is listed for a week.",
        fixes=tuple(fixes),
    )
