"""Notices that an entry has been taken down while its posts are still waiting."""

from collections.abc import Callable, Sequence

from postonce.articles.model import Article
from postonce.ingest.memory import Departure
from postonce.ledger.ledger import Ledger
from postonce.model.effect import Effect
from postonce.model.reasons import Code, Reason

MOST_CHECKED = 20
"""For one read of a feed. The writer also checks each page before it sends."""


def hold_withdrawn(
    ledger: Ledger,
    source: str,
    departures: Sequence[Departure],
    page_is_gone: Callable[[str], bool],
) -> None:
    """Hold what waits of each entry that has left the feed and is not merely too old for it.

    It goes on when the run is short of time, since the next one no longer sees these entries leave.
    """
    now = ledger.runtime.clock.now()
    records = ledger.articles.get_many(each.article for each in departures[:MOST_CHECKED])
    for departure in departures[:MOST_CHECKED]:
        record = records[departure.article]
        if not any(_waits(each, now) for each in ledger.effects.get_many(record.effects)):
            continue
        url = ledger.content.load(record.content, Article).url
        if url and not departure.shared_link and page_is_gone(url):
            text = f"It has left {source}, and its page is gone"
        elif departure.early:  # Many hosts answer 200 or 403 for a page that is not there.
            text = f"It has left {source}, while older entries stay"
        else:
            continue
        ledger.articles.suspend(record.id, Reason(Code.WITHDRAWN, text))


def _waits(effect: Effect, now: float) -> bool:
    reserved = effect.state == "published" and effect.posts[0].public_at > now
    return reserved or effect.state not in ("published", "retracted", "skipped")
