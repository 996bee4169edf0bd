"""Keeps a submitted archive from flooding the accounts, in however many batches it comes."""

from msgspec.structs import replace

from postonce.clock import DAY
from postonce.ingest.arrival import Arrival
from postonce.ledger.items import OldSubmissions
from postonce.model.reasons import Code, Reason

MOST_AT_ONCE = 5
OLDEST = 7 * DAY
WINDOW = DAY
"""Old articles that are submitted within this time of each other count as one archive."""

HOLD = Reason(
    Code.ARCHIVE,
    f"One of more than {MOST_AT_ONCE} submitted articles dated over a week ago. To send them all,"
    " submit them with --backfill; to only record them, with --already-posted",
)


def is_old(arrival: Arrival, now: float) -> bool:
    """Whether the arrival counts towards an archive."""
    asked_for = arrival.backfill or arrival.already_posted or arrival.draft
    date = arrival.article.date
    old = date is not None and date.timestamp() < now - OLDEST
    return old and arrival.route == "submit" and not asked_for


def came_in_bulk(arrival: Arrival, now: float) -> bool:
    """Whether it is backfilled, or one of many that a feed shows at once, and may well be old."""
    date = arrival.article.date
    if date is None:
        return arrival.backfill
    one_of_many = arrival.hold is not None and arrival.hold.code is Code.MANY_AT_ONCE
    return (arrival.backfill or one_of_many) and date.timestamp() < now - OLDEST


def counted(tally: OldSubmissions, now: float) -> OldSubmissions:
    """Add one old article to the tally."""
    recent = [at for at in tally.times if at > now - WINDOW]
    return replace(tally, times=(*recent, now)[-MOST_AT_ONCE - 1 :])


def floods(tally: OldSubmissions, still_to_come: int) -> bool:
    return len(tally.times) + still_to_come > MOST_AT_ONCE
