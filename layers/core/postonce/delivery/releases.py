"""Keeps an edit of the config from sending an account's waiting posts all at once.

An effect remembers the timing settings under which it began to wait. If its turn comes under other
settings, the edit has released it. A few of those go, and the rest are held for one answer.
"""

from dataclasses import replace as amended

from msgspec.structs import replace

from postonce.clock import HOUR
from postonce.delivery.attempt import Attempt
from postonce.model import transitions
from postonce.model.reasons import Code, Reason
from postonce.model.transitions import Change

MOST_AT_ONCE = 5
WINDOW = HOUR
"""Releases within this time count as at once."""

_HOLD = Reason(
    Code.RELEASED_BY_CONFIG,
    f"An edit of the config made more than {MOST_AT_ONCE} waiting posts due at once. Undo it, set"
    " `per_day`, or approve them: `postonce resolve` with --all answers for them all",
)


def still_waiting(attempt: Attempt, change: Change) -> Change:
    """Note the present settings on an effect that waits, unless they leave nothing to pace it."""
    effect = change.effect
    paced = attempt.destination.per_day or effect.follows
    if effect.state != "scheduled" or (effect.timing and not paced):
        return change
    timing = attempt.run.config.timing(attempt.destination)
    return amended(change, effect=replace(effect, timing=timing))


def hold(attempt: Attempt) -> Change | None:
    """Return the hold for an effect whose turn has come, if an edit has released one too many.

    A daily cap, or a time that a person chose, is the owner's own word on how many go.
    """
    effect, destination, now = attempt.effect, attempt.destination, attempt.now()
    timing = attempt.run.config.timing(destination)
    if effect.timing in ("", timing) or destination.per_day or effect.send_at:
        return None
    recent = {post: at for post, at in attempt.lane.state.released.items() if at > now - WINDOW}
    post = f"{effect.article}:{effect.occurrence}"  # All the recipients of a mailing are one.
    if post not in recent:
        if len(recent) >= MOST_AT_ONCE:
            return transitions.held(effect, _HOLD)
        attempt.lane.note_released(recent | {post: now})
    attempt.claim.effect = replace(effect, timing=timing)  # Stored with the next save.
    return None
