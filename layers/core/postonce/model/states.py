"""The states of an effect, and the table of the changes that are allowed between them."""

from enum import StrEnum

from postonce.model.effect import State

STATES: dict[State, str] = {
    "held": "Nothing is sent until a person approves it.",
    "scheduled": "It goes when its turn comes, and nothing of it is on the platform.",
    "sending": "A request is being made, or a thread has more parts to send.",
    "uncertain": "A post may be there, and the writer is reading the platform to find out.",
    "published": "The post was made.",
    "failed": "Provably no post was made, and trying again unchanged would not help.",
    "attention": "The writer cannot go on safely, and a person must decide.",
    "skipped": "Nothing more is sent, by a rule or by a person's decision.",
    "retracted": "A person had the post removed, and it is never sent again.",
}


class Trigger(StrEnum):
    """What makes an effect change its state. The values label the diagram in the docs."""

    PLANNED = "planned"
    HELD = "edited, withdrawn or unfit"
    APPROVED = "approved"
    HOLD_ENDED = "cause gone"
    INTENT_SAVED = "intent saved"
    RECEIPT = "post known"
    REFUSED = "refused"
    REJECTED = "can never be posted"
    OUTCOME_UNKNOWN = "outcome unknown"
    PROVED_ABSENT = "proved absent"
    MISSING = "not there when read back"
    VERIFIED = "there after all"
    ASKED = "a person must decide"
    NOT_POSTED = "a person says not posted"
    RETRIED = "retry"
    EDITED = "article edited"
    SKIPPED = "skipped"
    UNSKIPPED = "skip undone"
    REVIVED = "wanted after all"
    RETRACTED = "removed"


NEW = None
"""In place of a state, for an effect that is not stored yet."""
OPEN: tuple[State, ...] = ("held", "scheduled", "sending", "uncertain", "failed", "attention")

TRANSITIONS: tuple[tuple[Trigger, tuple[State | None, ...], State], ...] = (
    # What happens, from which states, to which state.
    (Trigger.PLANNED, (NEW,), "held"),
    (Trigger.PLANNED, (NEW,), "scheduled"),
    (Trigger.PLANNED, (NEW,), "skipped"),
    (Trigger.HELD, ("scheduled", "failed"), "held"),
    (Trigger.APPROVED, ("held",), "scheduled"),
    (Trigger.HOLD_ENDED, ("held",), "scheduled"),
    (Trigger.INTENT_SAVED, ("scheduled", "uncertain"), "sending"),
    (Trigger.RECEIPT, (*OPEN, "skipped"), "published"),
    (Trigger.RECEIPT, OPEN, "sending"),  # A thread has more parts.
    (Trigger.REFUSED, ("sending",), "scheduled"),
    (Trigger.REFUSED, ("sending",), "uncertain"),  # It was a resend.
    (Trigger.REJECTED, ("scheduled", "sending"), "failed"),
    (Trigger.OUTCOME_UNKNOWN, ("sending", "attention"), "uncertain"),
    (Trigger.PROVED_ABSENT, ("sending", "uncertain", "attention"), "scheduled"),
    (Trigger.PROVED_ABSENT, ("uncertain", "attention"), "sending"),
    (Trigger.MISSING, ("published",), "uncertain"),
    (Trigger.VERIFIED, ("uncertain", "attention"), "published"),
    (Trigger.ASKED, ("scheduled", "sending", "uncertain", "published"), "attention"),
    (Trigger.NOT_POSTED, ("sending", "attention", "skipped"), "uncertain"),  # One more read.
    (Trigger.NOT_POSTED, ("sending", "uncertain", "attention", "skipped"), "scheduled"),
    (Trigger.NOT_POSTED, ("uncertain", "attention", "skipped"), "sending"),
    (Trigger.NOT_POSTED, ("published",), "scheduled"),  # What was adopted is another post.
    (Trigger.RETRIED, ("failed", "attention", "skipped"), "scheduled"),
    (Trigger.RETRIED, ("attention", "skipped"), "sending"),
    (Trigger.EDITED, ("failed",), "scheduled"),
    (Trigger.SKIPPED, OPEN, "skipped"),
    (Trigger.UNSKIPPED, ("skipped",), "held"),
    (Trigger.UNSKIPPED, ("skipped",), "scheduled"),
    (Trigger.UNSKIPPED, ("skipped",), "sending"),  # A thread has more parts.
    (Trigger.REVIVED, ("skipped",), "held"),
    (Trigger.REVIVED, ("skipped",), "scheduled"),
    (Trigger.RETRACTED, (*OPEN, "published", "skipped"), "retracted"),
)
"""Once a request may have landed, only proof or a person leads back to `scheduled`.

Only a person, or a post that turns out to exist, ends a person's skip: `REVIVED` is for the others.
"""

_ALLOWED = {(trigger, start, end) for trigger, starts, end in TRANSITIONS for start in starts}


class IllegalTransition(Exception):
    """A change of state that `TRANSITIONS` does not list. This is a bug, and nothing was stored."""


def require_allowed(start: State | None, end: State, trigger: Trigger | None) -> None:
    """Raise `IllegalTransition` unless the state is kept or its change is in the table."""
    if start != end and (trigger, start, end) not in _ALLOWED:
        raise IllegalTransition(f"{start} to {end}, by {trigger}")
