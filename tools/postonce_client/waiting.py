"""Waits until each of some articles is published, or is known not to be going out now."""

import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from msgspec import convert
from msgspec.structs import replace

from postonce.clock import HOUR
from postonce.errors import InputError
from postonce.model.events import MAX_ARTICLES
from postonce.model.responses import Reply
from postonce_client.errors import Declined, Failure
from postonce_client.results import Admitted, Awaited, Delivery, Waited

USUAL_SECONDS = 300
"""Longer than a writer that has just begun another run can stay busy."""
MOST_SECONDS = 24 * HOUR
WAKE_EVERY_SECONDS = 10
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 3.0
_PAUSE_SHARE = 0.1
"""Of the time waited so far, and so the most by which the answer comes late."""


def check_seconds(seconds: float) -> float:
    if not 0 <= seconds <= MOST_SECONDS:
        raise InputError(f"wait: give a number of seconds from 0 to {MOST_SECONDS:.0f}")
    return seconds


class Waiter:
    """Asks ingest again and again, and has it wake the writer for whatever is overdue.

    So a local project needs no `serve` for this, and a caller needs no right to the writer.
    """

    def __init__(self, ask: Callable[[Reply], Reply], now: Callable[[], float]) -> None:
        self._ask, self._now = ask, now
        self._may_wake_at = 0.0

    def wait(self, articles: Sequence[Admitted | str], seconds: float) -> Waited:
        outcomes: dict[str, str] = {}
        for each in articles:
            if isinstance(each, str):
                outcomes.setdefault(each, "known")
            elif each.outcome != "withdrawn":
                outcomes.setdefault(each.id, each.outcome)
        began = time.monotonic()
        deadline = began + seconds
        found: dict[str, Awaited] = {}
        unsettled = list(outcomes)
        while True:
            try:
                answers = list(self._look(unsettled, wake=seconds > 0))
            except Failure as failure:
                # Asking changes nothing, so an outage is waited out like anything else.
                if isinstance(failure, Declined) or time.monotonic() >= deadline:
                    raise
            else:
                found |= {each.id: replace(each, outcome=outcomes[each.id]) for each in answers}
                left = deadline - time.monotonic()
                unsettled = [each.id for each in answers if self._may_settle(each, left)]
                if not unsettled:
                    return _waited([found[each] for each in outcomes])
            pause = max(_SHORTEST_PAUSE, (time.monotonic() - began) * _PAUSE_SHARE)
            time.sleep(max(0, min(pause, _LONGEST_PAUSE, deadline - time.monotonic())))

    def _look(self, ids: list[str], *, wake: bool) -> Iterator[Awaited]:
        while ids:
            waking = wake and time.monotonic() >= self._may_wake_at
            reply = self._ask({"action": "status", "articles": ids[:MAX_ARTICLES], "wake": waking})
            if reply["keys"]:
                self._may_wake_at = time.monotonic() + WAKE_EVERY_SECONDS
            yield from convert(reply["articles"], list[Awaited])
            ids = ids[len(reply["articles"]) :]

    def _may_settle(self, article: Awaited, seconds_left: float) -> bool:
        """Whether anything is pending that the writer will look at in the time that is left."""

        def in_time(effect: Delivery) -> bool:
            if effect.state in ("sending", "uncertain") or effect.due is None:
                return True
            return datetime.fromisoformat(effect.due).timestamp() < self._now() + seconds_left

        pending = (effect for effect in article.effects if effect.result == "pending")
        return seconds_left > 0 and (not article.complete or any(map(in_time, pending)))


def _waited(articles: list[Awaited]) -> Waited:
    pending = any(effect.result == "pending" for each in articles for effect in each.effects)
    return Waited(
        ok=bool(articles) and all(each.ok for each in articles),
        timed_out=pending or not all(each.complete for each in articles),
        articles=articles,
    )
