"""Requests that never got an answer, after their effect has stopped waiting for one.

Each is an item of its own beside the effect, listed as due. So the effect finishes as usual, and
whatever happens to it next, the platform is still read for that request's post.
"""

from collections.abc import Iterator
from typing import Any

from postonce.clock import MINUTE
from postonce.ledger.documents import decode, encode
from postonce.ledger.due import UNANSWERED
from postonce.ledger.items import Unanswered
from postonce.model.effect import Effect, Intent
from postonce.storage.items import ItemStore, Put

FIRST_LOOK = 15 * MINUTE
_STOPPED = ("skipped", "retracted")


class UnansweredRequests:
    def __init__(self, items: ItemStore) -> None:
        self._items = items

    def listed(self, **bounds: Any) -> Iterator[Unanswered]:
        """Yield those that are still looked for. Takes the bounds of `ItemStore.listed`."""
        rows = self._items.listed("due", **bounds)
        return (decode(row, Unanswered) for row in rows if row["sk"].startswith(UNANSWERED))

    def save(self, request: Unanswered) -> None:
        """Store its next look. The last write may win: at worst, a read is made once more."""
        self._items.write(_write(request))


def writes(before: Effect | None, after: Effect, now: float) -> Iterator[Put]:
    """Yield the write that has a request looked for, if this change leaves one unaccounted for."""
    intent = before.intent if before else None
    if before and intent and not intent.evidence.unreadable and _gives_up(before, intent, after):
        since = max(now, intent.settle_at)
        yield _write(
            Unanswered(
                key=after.key,
                number=before.revision,
                lane=after.lane,
                intent=intent,
                draft=before.draft,
                parts=before.parts,
                since=since,
                due=since + FIRST_LOOK,
            )
        )


def _gives_up(before: Effect, intent: Intent, after: Effect) -> bool:
    """Whether recovery ends here, although a request of the intent may be on its way yet.

    One request is accounted for by its receipt, its refusal or proof. A person's word is no proof.
    """
    if after.intent:
        return after.state in _STOPPED and before.state not in _STOPPED
    posts = after.posts[intent.part : intent.part + 1]
    by_another = any(post.origin in ("person", "adopted") for post in posts)
    return intent.sends > 1 or intent.released or by_another


def _write(request: Unanswered) -> Put:
    address = f"effect#{request.key}", f"{UNANSWERED}{request.number}"
    return Put(address, encode(request, None if request.due is None else ("due", request.due)))
