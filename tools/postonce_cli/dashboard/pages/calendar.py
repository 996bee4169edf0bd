"""A month of posts: those that went out, those to come, and those that have no time."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from werkzeug.exceptions import BadRequest

from postonce.model.effect import Effect
from postonce_cli.dashboard.paging import page_start
from postonce_cli.dashboard.view import Cell, View
from postonce_client.catalogue import Catalogue, Listed

YEARS = range(1971, 9999)
TIMELESS = 50
"""How many articles with no time a page lists."""


@dataclass(frozen=True)
class Entry:
    """One article's posts at one time."""

    at: float
    article: Listed
    cells: list[Cell]


def calendar(
    view: View, catalogue: Catalogue, day: str, to: str | None, opened: str | None, skipped: int
) -> dict[str, Any]:
    """Show the month of `day`. `opened` is the article whose posts on that day are shown whole.

    `skipped` is how many articles with no time the earlier pages have.
    """
    chosen = _date(day) if day else view.local(view.now).date()
    first, zone = chosen.replace(day=1), view.config.zone
    following = (first + timedelta(31)).replace(day=1)
    monday, sunday = (
        first - timedelta(first.weekday()),
        following + timedelta(-following.weekday() % 7 - 1),
    )
    listed = catalogue.since(view.snapshot, datetime.combine(monday, time(), zone).timestamp())
    month = days(view, listed, monday, sunday, to)
    keys = [
        effect.key
        for entry in month[chosen]
        if entry.article.id == opened
        for cell in entry.cells
        for effect in cell.effects
    ]
    timeless = [each for each in listed if any(_has_no_time(view, e, to) for e in each.effects)]
    start = page_start(skipped, len(timeless), TIMELESS)
    return {
        "to": to,
        "chosen": chosen,
        "first": first,
        "previous": (first - timedelta(1)).replace(day=1),
        "following": following,
        "days": month,
        "opened": view.with_previews(view.cells(view.client.effects(keys))),
        "timeless": [
            (each, view.cells(e for e in each.effects if _has_no_time(view, e, to)))
            for each in timeless[start : start + TIMELESS]
        ],
        "earlier": start - TIMELESS if start else None,
        "later": start + TIMELESS,
        "more": len(timeless[start + TIMELESS :]),
    }


def days(
    view: View,
    listed: list[Listed],
    first: date,
    last: date,
    to: str | None = None,
    *,
    coming_only: bool = False,
) -> dict[date, list[Entry]]:
    found: dict[date, list[Entry]] = {
        first + timedelta(n): [] for n in range((last - first).days + 1)
    }
    for article in reversed(listed):
        together: dict[tuple[date, float | None], list[tuple[float, Effect]]] = defaultdict(list)
        for effect in article.effects:
            at = effect.posts[0].public_at if effect.posts else view.forecast.get(effect.key)
            if at is None or (day := view.local(at).date()) not in found:
                continue
            past = bool(effect.posts) and at <= view.now
            if not (past and coming_only) and to in (None, view.destination(effect)):
                together[day, None if past else at // 60].append((at, effect))
        for (day, _), group in together.items():
            cells = view.cells(effect for _, effect in group)
            found[day].append(Entry(min(at for at, _ in group), article, cells))
    return {day: sorted(entries, key=lambda entry: entry.at) for day, entries in found.items()}


def _has_no_time(view: View, effect: Effect, to: str | None) -> bool:
    if effect.posts or effect.state in ("skipped", "retracted") or effect.key in view.forecast:
        return False
    return to in (None, view.destination(effect))


def _date(typed: str) -> date:
    try:
        if (day := date.fromisoformat(typed)).year in YEARS:
            return day
    except ValueError:
        pass
    raise BadRequest("The calendar takes a day such as 2030-01-31.")
