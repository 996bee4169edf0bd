"""The effect: one article on one account, and all that is known about its delivery."""

from enum import Enum, auto
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from postonce.clock import DAY, PLATFORM_SKEW
from postonce.model.correction import Correction
from postonce.model.evidence import Evidence
from postonce.model.outcomes import Receipt
from postonce.model.reasons import Code, Reason
from postonce.model.stored import ContentRef, Item
from postonce.model.trial import Trial

UNNAMED = "said:"
"""Begins the id of a post that a person vouched for without a URL that tells its real id."""
REPOSTS_FROM = 1000
"""Repost N is occurrence 1000 + N, far above any that `again` makes. It is in effect keys."""
OTHER_TIMING = "other"
"""The `timing` of an effect that counts as released by whichever config lets it go."""
IN_LINE = 1e10
"""The index lists an effect that stands in a line from this time on, which no tick reaches."""

type State = Literal[
    "held",
    "scheduled",
    "sending",
    "uncertain",
    "published",
    "failed",
    "attention",
    "skipped",
    "retracted",
]
"""`states.STATES` says what each one means."""
type Origin = Literal["sent", "found", "adopted", "person"]
"""How a post became known: by its answer, by recovery, before any send, or by a person's word."""
type Check = Literal[
    "pending", "scheduled", "verified", "unverifiable", "unread", "missing", "gone"
]
"""`missing` was never seen on the platform; `gone` was there once; `unread` could not be read."""
type Task = Literal["retract", "deduplicate", "audit"]
"""What a person has asked the writer to do on the platform."""
type Waiver = Literal["filters", "page", "reach", "restore", "thread"]
"""A check that a person's decision lets an effect pass."""
type Listing = Literal["due", "review", "done"]
"""Where the index lists an effect. Finished work leaves the first two, so those stay small."""


class Phase(Enum):
    """Where delivery resumes when the writer next takes the effect up."""

    UNSENT = auto()
    """Nothing of it can be on the platform."""
    IN_DOUBT = auto()
    """An intent is open: a request may have reached the platform, and its outcome is not saved."""
    PARTLY_SENT = auto()
    """A thread has receipts for its first parts, and more to send."""
    SENT = auto()
    """There is nothing to send, and receipts to read back."""
    CORRECTING = auto()
    """It is published, and its source has been edited since."""
    TASK_REQUESTED = auto()
    """A person has asked for a removal or an audit."""


class Post(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A post on the platform, and how sure the ledger is of it."""

    receipt: Receipt
    part: int = 0
    origin: Origin
    seen_at: float
    check: Check = "pending"

    @property
    def named(self) -> bool:
        """Whether its real id is known."""
        return not self.receipt.id.startswith(UNNAMED)

    @property
    def identified(self) -> bool:
        """Whether a list would show it under this id, and not a person's word or a container."""
        return self.named and not (self.origin == "found" and self.receipt.url is None)

    @property
    def ours(self) -> bool:
        """Whether we sent it, recovered it from our own intent, or a person named it as ours."""
        return self.origin != "adopted"

    @property
    def public_at(self) -> float:
        return self.receipt.at or self.seen_at


class Intent(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A write that may have reached the platform. It is open for as long as the effect has it."""

    part: int = 0
    payload: ContentRef
    first_at: float
    settle_at: float
    """After this, no request of ours can still land."""
    sends: int = 1
    slot: str | None = None
    """The local date whose slot the latest send took."""
    live_at: float | None = None
    released: bool = False
    """A person said "not posted". One more read, and it closes."""
    evidence: Evidence = Evidence()

    @property
    def as_news(self) -> "Intent":
        """Itself without the count of reads. A near match is news, and one more read is not."""
        return replace(self, evidence=Evidence(near_matches=self.evidence.near_matches))


class Failure(Struct, frozen=True, kw_only=True):
    """The latest thing that went wrong, remembered while the effect waits for its next turn."""

    why: Reason
    at: float


class Effect(Item, frozen=True, kw_only=True, omit_defaults=True):
    """One article on one account. Only `transitions` gives it another state."""

    key: str
    platform: str
    target: str
    article: str
    occurrence: int = 0
    replaces: bool = False
    """It is a repost of what was retracted, so to its readers it is the first post."""

    lane: str
    destination: str
    source: str
    """`destination` and `source` are the config's names when last seen. They identify nothing."""
    title: str = ""
    content: ContentRef
    edit_number: int = 0
    """The latest edit of its source that it has taken up."""
    text_name: str | None = None
    """The name under which the article has the owner's words for this account, in `text`."""
    former_keys: tuple[str, ...] = ()
    """The article's effects on this platform's other accounts, one of which this may have been."""
    dated: float | None = None
    created_at: float
    ready_at: float
    """The later of first sight and the article's date."""
    order: int = 0

    state: State
    reason: str
    code: Code = Code.UNCODED
    resembles: tuple[str, ...] = ()
    look_at: str | None = None
    """These four are `why`."""
    version: int = 0
    """Grows with each history entry. It is what a person sees and names in a decision."""
    changed_at: float = 0.0
    due: float | None = None
    """When the writer looks next."""
    line: str | None = None
    """The line that it stands in. The writer then looks at it only when it comes to the front."""
    behind_key: str | None = None
    """The effect that it follows, if it stands in that one's line in order to wait for it."""
    backoff: bool = False
    """`due` is only our own caution, which `postonce run` may cut short."""
    tries: int = 0
    stuck_since: float | None = None
    failure: Failure | None = None
    bumped_to: float | None = None
    """The daily cap has pushed it to this time or later."""
    send_at: float | None = None
    """The time that a person chose for it, in place of its calendar's."""
    booked: str | None = None
    """The local date of `send_at`, while it keeps a slot there under a daily cap."""
    refusable: bool = False
    """It arrived under `when_full = "refuse"`, so if its day fills up it joins no line."""
    timing: str = ""
    """The `Config.timing` under which it waits. It is empty once a person has said to send it."""
    archive: bool = False
    """It came as one of an archive's articles, which a blog emails to nobody."""
    waived: tuple[Waiver, ...] = ()
    recheck: bool = False
    """It may have missed an edit or a withdrawal, so the writer reads its article's record."""
    resumed: bool = False
    """It was skipped, came late or was taken out of a line, so the writer wakes its followers."""

    saved: dict[str, str] = field(default_factory=dict)
    """The ids of what was prepared on the platform: uploads, a draft, a container."""
    draft: ContentRef | None = None
    parts: int = 1
    intent: Intent | None = None
    strays_until: float = 0.0
    """Until then, one of several sends may still be on its way, and would undo a removal."""
    earlier: ContentRef | None = None
    """The payload of an intent that a person released."""
    posts: tuple[Post, ...] = ()
    """One per part, in order."""
    duplicates: tuple[Post, ...] = ()
    feedback: str = ""
    """The bad news that the platform has sent about the post, such as a bounce."""
    mentions: tuple[Receipt, ...] = ()
    """Posts on the account that may announce the article, about which a person is asked."""
    ruled_out: tuple[str, ...] = ()
    """The ids of posts that, by a person's word, are not this article."""
    named_for_removal: tuple[str, ...] = ()
    """The ids of posts that are not ours, and that a person has asked to have removed."""
    verified_at: float | None = None
    correction: Correction = Correction()
    task: Task | None = field(default=None, name="errand")
    warning_seen: bool = field(default=False, name="dismissed")
    """A person has seen the duplicates, the feedback, or the post that could not be verified."""
    skipped_by_person: bool = False
    """Only such a skip is final."""
    held_for: Reason | None = None
    """The hold that a person's skip ended. It comes back if the skip is undone."""
    trial: Trial | None = None
    """Set if it is no article, but a post to try the account with."""
    parked: bool = False
    """It was waiting when the config or an edit dropped it. It comes back if that is undone."""

    def foreign(self, *, spare_only: bool) -> list[Post]:
        """Return the posts that are not ours and would have to go in a removal.

        With `spare_only`, that is the removal of all copies of a part but the oldest.
        """
        doomed = self.posts if self.posts and self.state != "retracted" else self.duplicates
        if spare_only:
            part = self.duplicates[0].part
            copies = [post for post in (*self.posts, *self.duplicates) if post.part == part]
            doomed = tuple(sorted(copies, key=lambda post: post.public_at)[1:])
        return [post for post in doomed if not post.ours]

    def may_remove(self, post: Post) -> bool:
        return post.ours or post.receipt.id in self.named_for_removal

    @property
    def revivable(self) -> bool:
        """Whether it is skipped by a rule, and so may be wanted again."""
        final = self.skipped_by_person or self.code in (Code.SAME_ARTICLE, Code.REFUSED_DAY_FULL)
        return self.state == "skipped" and self.untouched and not final

    @property
    def filtered_out(self) -> bool:
        """Whether its destination's filters did not take the article when it arrived."""
        return self.revivable and self.code is Code.FILTERED and not self.parked

    @property
    def postdated(self) -> bool:
        """Whether it waits for an article that is dated more than a week after it arrived."""
        waits = self.state == "scheduled" and self.send_at is None
        return waits and self.ready_at > self.created_at + 7 * DAY

    @property
    def repost(self) -> int:
        """Its number if a person asked for it with `repost`, and else 0."""
        return max(0, self.occurrence - REPOSTS_FROM)

    @property
    def repeat(self) -> int:
        """Its place in its destination's `again`, from 1, and else 0."""
        return 0 if self.repost else self.occurrence

    @property
    def wording(self) -> int:
        """Which of its destination's `again_text` it takes, from 1, or 0 for the first words."""
        return 0 if self.replaces else self.repost or self.repeat

    @property
    def removing(self) -> bool:
        """Whether a person has asked for a removal that is not done yet."""
        return self.task in ("retract", "deduplicate")

    @property
    def adopted(self) -> bool:
        """Whether it is published only because the account showed such a post already."""
        return self.state == "published" and not any(post.ours for post in self.posts)

    @property
    def phase(self) -> Phase:
        if self.task:
            return Phase.TASK_REQUESTED
        if self.intent:
            return Phase.IN_DOUBT
        if self.correcting and all(post.check != "pending" for post in self.posts):
            return Phase.CORRECTING
        if self.state not in ("scheduled", "sending"):
            return Phase.SENT
        return Phase.PARTLY_SENT if self.posts else Phase.UNSENT

    def is_reserved(self, now: float) -> bool:
        """Whether the platform has the post, and is yet to make it public."""
        if self.state != "published":
            return False
        first = self.posts[0]
        # A platform whose clock is ahead dates a public post in the future, too.
        return first.public_at > max(now, first.seen_at + PLATFORM_SKEW)

    @property
    def due_out_at(self) -> float | None:
        """When a scheduler that can miss its time is to publish it, until that is seen done."""
        waiting = (post.public_at for post in self.posts if post.check == "scheduled")
        return max(waiting, default=None) if self.state == "published" else None

    def shown_state(self, now: float) -> State | Literal["reserved"]:
        """Return the state as people and scripts are told it."""
        return "reserved" if self.is_reserved(now) else self.state

    @property
    def correcting(self) -> bool:
        """Whether the writer has yet to finish following an edit of its source."""
        return self.state == "published" and self.correction.stage is not None

    @property
    def uncorrected(self) -> Reason | None:
        """Why its posts do not follow their source's edit, while a person is asked about that."""
        return self.correction.question if self.state == "published" else None

    @property
    def behind(self) -> bool:
        """Whether its source has an edit that the writer has yet to send, or to find needless."""
        return self.correcting and self.correction.stage == "to send"

    @property
    def why(self) -> Reason:
        return Reason(self.code, self.reason, self.resembles, self.look_at)

    @property
    def url(self) -> str | None:
        return self.posts[0].receipt.url if self.posts else None

    @property
    def untouched(self) -> bool:
        """Whether nothing of it can be on the platform, so that edits and the config apply."""
        return self.intent is None and not self.posts

    @property
    def part_in_doubt(self) -> int:
        """The first part that is missing or has no receipt, which "posted" would be about."""
        missing = (part for part, post in enumerate(self.posts) if post.check == "missing")
        return next(missing, len(self.posts))

    @property
    def correctable(self) -> Post | None:
        """The published post, if any, that only a person's word or an adoption made this one's."""
        said = (post for post in self.posts if post.origin in ("person", "adopted"))
        return next(said, None) if self.state == "published" else None

    @property
    def may_be_posted(self) -> bool:
        """Whether a part of it may be on the platform, although no receipt shows that."""
        return bool(self.intent) or self.part_in_doubt < len(self.posts)

    @property
    def lands_until(self) -> float:
        """The time after which no request of ours can still land, and undo a removal."""
        return max(self.strays_until, self.intent.settle_at if self.intent else 0)

    @property
    def follows(self) -> bool:
        """Whether it is waiting for another effect to be published."""
        return self.state == "scheduled" and self.code is Code.FOLLOWS

    @property
    def released_by_config(self) -> bool:
        """Whether it is held as one of many that an edit of the config made due at once."""
        return self.state == "held" and self.code is Code.RELEASED_BY_CONFIG

    @property
    def unremoved(self) -> bool:
        """Whether its post may still be there, although a person asked to have it removed."""
        return self.state != "attention" and self.code is Code.NOT_REMOVED

    @property
    def unwanted(self) -> bool:
        """Whether the platform shows a copy although the effect is to have no post at all."""
        stopped = self.state == "retracted" or (self.state == "skipped" and not self.posts)
        return stopped and bool(self.duplicates)

    @property
    def flagged(self) -> bool:
        """Whether it has a warning that a person has yet to see."""
        doubted = any(post.check in ("unread", "missing", "gone") for post in self.posts)
        doubted = doubted and self.state == "published"
        warned = doubted or bool(self.duplicates or self.feedback)
        return self.unremoved or bool(self.uncorrected) or (warned and not self.warning_seen)

    @property
    def place(self) -> float:
        """Its place in a line: by when it was ready, and just behind what it follows."""
        return self.ready_at + (self.order + 0.5 * bool(self.behind_key)) / 100_000

    @property
    def listing(self) -> tuple[Listing, float]:
        """Where the index lists it, and at what time."""
        if self.due is not None:
            return "due", IN_LINE + self.place if self.line else self.due
        if self.state in ("held", "failed", "attention") or self.flagged or self.parked:
            return "review", self.changed_at
        return "done", self.changed_at


def effect_key(platform: str, target: str, article: str, occurrence: int = 0) -> str:
    """Return the key that names what happens to which target. A change here is a double post."""
    key = f"{platform}:{target}:{article}"
    return f"{key}:{occurrence}" if occurrence else key
