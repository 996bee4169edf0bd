"""Why an effect is where it is: a code for programs, and a sentence for people.

Code decides by the code alone. The sentence may be reworded at any time.
"""

from dataclasses import dataclass
from enum import StrEnum

MAX_TEXT = 600
"""The most characters of a reason that are stored."""
REMOVAL_WAITS = "Removal is waiting, because"


class Code(StrEnum):
    """These values are stored in the ledger and shown in JSON, so none is ever renamed."""

    UNCODED = "uncoded"
    """Written by a release that had no codes, and of no kind that anything decides by."""

    # Arriving
    NEW = "new"
    EDITED = "edited"
    WANTED_AFTER_ALL = "wanted-after-all"
    NEEDS_APPROVAL = "needs-approval"
    MANY_AT_ONCE = "many-at-once"
    OLD = "old"
    LOOK_ALIKE = "look-alike"
    ARCHIVE = "archive"
    MAY_LEAK = "may-leak"
    """It repeats a part of its feed's URL that may be a key."""
    EDITED_SINCE_APPROVAL = "edited-since-approval"
    REVERTED = "reverted"
    WITHDRAWN = "withdrawn"
    DRAFT = "draft"
    LINK_REUSED = "link-reused"
    UNCLEAR_TO = "unclear-to"
    """Its `to` names no destination, and may or may not be meant to."""
    RELEASED_BY_CONFIG = "released-by-config"
    """It is one of many waiting posts that an edit of the config made due at once."""
    HOLD_ENDED = "hold-ended"

    # Waiting, or left out
    CALENDAR = "calendar"
    DAY_FULL = "day-full"
    REFUSED_DAY_FULL = "refused-day-full"
    """Its day was full, and its destination keeps no line. Only a person's retry sends it."""
    FOLLOWS = "follows"
    """It cannot go before another effect is published."""
    FILTERED = "filtered"
    NOT_CHOSEN = "not-chosen"
    """The article's `to` leaves its destination out."""
    NO_LINK = "no-link"
    NO_SUCH_REPEAT = "no-such-repeat"
    LEADER_GONE = "leader-gone"
    """What it follows was skipped, retracted or deleted."""
    DESTINATION_REMOVED = "destination-removed"
    MOVED = "moved"
    """Its destination names another account now, which has an effect in its place."""
    SAME_ARTICLE = "same-article"
    ALREADY_POSTED = "already-posted"

    # Problems
    UNAVAILABLE = "unavailable"
    THROTTLED = "throttled"
    UNAUTHORIZED = "unauthorized"
    MISCONFIGURED = "misconfigured"
    NOT_YET = "not-yet"
    PAGE_NOT_LIVE = "page-not-live"
    REJECTED = "rejected"
    NEEDS_PERSON = "needs-person"
    UNFAITHFUL = "unfaithful"
    """Its body cannot be carried over as it is."""
    PROTECTED = "protected"
    """The article is behind a password."""

    # Sending and recovering
    SENDING = "sending"
    OUTCOME_UNKNOWN = "outcome-unknown"
    NO_WAY_TO_KNOW = "no-way-to-know"
    PROVED_ABSENT = "proved-absent"
    OUT_OF_REACH = "out-of-reach"
    """The account has more posts than the check before sending can read."""
    MENTIONED = "mentioned"
    SEVERAL_MATCHES = "several-matches"
    THREAD_UNFINISHED = "thread-unfinished"
    RESTORED = "restored"

    # On the platform
    POSTED = "posted"
    UNVERIFIED = "unverified"
    MISSING = "missing"
    GONE = "gone"
    DUPLICATES = "duplicates"
    REMOVED = "removed"
    NOT_REMOVED = "not-removed"
    """A person wanted the post gone, and it is still there."""
    DEDUPLICATED = "deduplicated"
    UNDELIVERED = "undelivered"
    """The platform accepted it, and has since said that it did not reach its recipient."""
    COMPLAINT = "complaint"
    """Its recipient reported it as spam."""

    # Following an edit of the source
    CORRECTING = "correcting"
    CORRECTED = "corrected"
    CORRECTION_HELD = "correction-held"
    NOT_CORRECTED = "not-corrected"
    CHANGED_THERE = "changed-on-platform"
    """Somebody has changed the post on the platform, so it is not written over unasked."""

    # A person's decisions
    KEPT = "kept"
    APPROVED = "approved"
    NOT_POSTED = "not-posted"
    RETRY = "retry"
    SKIPPED = "skipped"
    UNSKIPPED = "unskipped"
    RESCHEDULED = "rescheduled"
    REPOST = "repost"
    DISMISSED = "dismissed"
    REMOVAL_REQUESTED = "removal-requested"
    TRIAL = "trial"


NOT_TAKEN = (Code.FILTERED, Code.NOT_CHOSEN)
"""The skips of a destination that the article is not for."""
CONTENT_HOLDS = (Code.UNFAITHFUL, Code.PROTECTED)
"""Holds that are about one revision of the article, and so end when it is edited."""


FIRST_HOLDS = (
    Code.NEEDS_APPROVAL,
    Code.MANY_AT_ONCE,
    Code.OLD,
    Code.LOOK_ALIKE,
    Code.ARCHIVE,
    Code.MAY_LEAK,
)
"""The holds that an article gets as it arrives. Only a person ends one."""
SUSPENSIONS = (Code.REVERTED, Code.WITHDRAWN, Code.DRAFT, Code.LINK_REUSED, Code.UNCLEAR_TO)
"""The holds that come later from the article's source, and end with their cause."""


@dataclass(frozen=True)
class Reason:
    code: Code
    text: str
    resembles: tuple[str, ...] = ()
    """For a look-alike, the ids of the articles that it may be."""
    look_at: str | None = None
    """The place, named in `text`, where a person can see whether the post is there."""


NOT_CHOSEN = Reason(Code.NOT_CHOSEN, "The article's `to` leaves this destination out")
