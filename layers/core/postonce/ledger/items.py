"""The ledger's items, other than the effect itself."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from postonce.articles.model import Likeness
from postonce.articles.similarity import Profile
from postonce.clock import DAY
from postonce.model.correction import SourceEdit
from postonce.model.effect import Intent, Listing, State
from postonce.model.reasons import Code, Reason
from postonce.model.stored import ContentRef, Item

HINT_SIZE = 12
"""It bounds the search for a look-alike, however many articles there are."""

type Route = Literal["feed", "submit"]


class Entry(Item, frozen=True, kw_only=True, omit_defaults=True):
    """One line of the append-only history. Those about no one effect have no key."""

    at: float
    what: str
    why: str
    who: str
    key: str | None = None
    version: int = 0
    state: State | None = None
    article: str | None = None
    title: str = ""
    destination: str | None = None
    url: str | None = None
    payload: ContentRef | None = None
    """For an intent, exactly what was to be sent."""


class Plan(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The effects still to create for one destination."""

    destination: str
    platform: str
    lane: str
    slots: tuple[tuple[str, int], ...]
    """Target and occurrence."""
    state: State
    reason: str
    code: Code = Code.UNCODED
    resembles: tuple[str, ...] = ()
    chosen: bool = False
    """A person named the destination, so its filters do not apply."""
    asked_at: float | None = None
    """For a repost, which is neither as old as its article nor bound to that one's date."""
    replaces: bool = False
    refusable: bool = False
    timing: str = ""
    archive: bool = False

    @property
    def why(self) -> Reason:
        return Reason(self.code, self.reason, self.resembles)


class FeedFetch(Struct, frozen=True, array_like=True):
    """One fetch of a feed, placed among its others."""

    feed: str
    revision: int
    """Of the feed's state, which each run raises before it admits anything. No clock is trusted."""

    def precedes(self, other: "FeedFetch | None") -> bool:
        return other is not None and other.feed == self.feed and self.revision < other.revision


class ArticleRecord(Item, frozen=True, kw_only=True, omit_defaults=True):
    """An article's identity, its latest content, and which effects it has or is yet to get."""

    id: str
    aliases: tuple[str, ...]
    title: str
    likeness: Likeness
    content: ContentRef
    source: str
    route: Route
    dated: float | None
    seen_at: float
    ready_at: float
    order: int
    effects: tuple[str, ...] = ()
    plans: tuple[Plan, ...] = ()
    left_out: tuple[str, ...] = ()
    """The accounts or destinations that the latest edit has taken out of the article's `to`."""
    reposted: tuple[int, ...] = ()
    """The numbers of the reposts that were asked for with no destination named."""
    same_as: str | None = None
    by_agent: bool = False
    """An agent was the first to submit it, and so may edit it."""
    scraped: bool = False
    """Its content was read from its page's tags, for want of a file or a feed's entry."""
    unsynced: bool = False
    """Its effects have yet to be brought in step with it."""

    profile: Profile | None = None
    words: str = ""
    """The digest of what `content` says."""
    revisions: tuple[str, ...] = ()
    """The digests of the copies that its own source has given, the newest last."""
    shown: str = ""
    """The one of these that `content` comes from."""
    fetch: FeedFetch | None = None
    """The fetch of its feed that that copy comes from."""
    reading: int = 0
    """The `ingest.edits.READING` of the release that read that copy."""
    edit: SourceEdit | None = None
    filled: tuple[str, ...] = ()
    """What another copy has added to `content`."""
    text_names: dict[str, str] = field(default_factory=dict)
    """By account, the name that its destination had when `text.NAME` was written for it."""

    approved: str | None = None
    """The digest of the words that a person approved."""
    approved_content: ContentRef | None = None
    """That revision itself, to show a person what an edit has changed since."""
    page_body: str = ""
    """The digest of the body on its page when a person was last asked, if that body is posted."""
    approved_page_body: str = ""
    suspension: Reason | None = None
    held: str | None = None
    held_code: Code = Code.UNCODED
    resembles: tuple[str, ...] = ()

    def first_held(self, why: Reason) -> "ArticleRecord":
        """Return the record of an article whose every revision needs a person's approval."""
        return replace(self, held=why.text, held_code=why.code, resembles=why.resembles)

    @property
    def edit_number(self) -> int:
        return self.edit.number if self.edit else 0

    @property
    def hold(self) -> Reason | None:
        """Why nothing more of the article may be sent as it stands, if so."""
        if self.suspension or not self.held or self.approved == self.words:
            return self.suspension
        if self.approved is None:
            return Reason(self.held_code, self.held, self.resembles)
        return Reason(Code.EDITED_SINCE_APPROVAL, "It was edited after a person approved it")


class Hint(Item, frozen=True, kw_only=True, omit_defaults=True):
    """The latest articles with some title, slug or phrase. It only finds what to compare."""

    article: str | None = None
    earlier: tuple[str, ...] = ()

    @property
    def articles(self) -> tuple[str, ...]:
        return (self.article, *self.earlier) if self.article else ()

    def listing(self, article_id: str) -> "Hint":
        """Return the hint with one more article, and without its oldest if it is full."""
        return replace(self, article=article_id, earlier=self.articles[: HINT_SIZE - 1])


class Title(Item, frozen=True, kw_only=True, omit_defaults=True):
    """A title that an article has had. It only finds what a person may be searching for."""

    article: str
    title: str
    aliases: tuple[str, ...]


class OldSubmissions(Item, frozen=True, kw_only=True, omit_defaults=True):
    """When the latest few articles with old dates were submitted."""

    times: tuple[float, ...] = ()


class Intake(Item, frozen=True, kw_only=True, omit_defaults=True):
    """The effects that were accepted for one day by a destination that refuses any more."""

    day: tuple[str, str, str]
    """A platform, a target and a local date."""
    effects: tuple[str, ...] = ()


class Owner(Item, frozen=True, kw_only=True, omit_defaults=True):
    """Which article an alias names, or which effect a post belongs to."""

    owner: str


class FeedState(Item, frozen=True, kw_only=True, omit_defaults=True):
    """What the last read of a feed found."""

    id: str = field(name="address")
    """From `identity.feed_id`. The URL itself may hold a key, and is not stored."""
    name: str
    created_at: float
    memory: ContentRef | None = None
    """None until the first read."""
    memory_digest: str | None = None
    """Of what the blob that `memory` names should hold."""
    etag: str | None = None
    modified: str | None = None
    digest: str | None = None
    unsettled: tuple[str, ...] = ()
    """Articles that a run was changing when it stopped, so that `memory` may be behind them."""
    error: str | None = None
    failing_since: float | None = None
    left_at: float | None = None
    """When a run first ran out of time before its turn, if it has not been read since."""


class LaneState(Item, frozen=True, kw_only=True, omit_defaults=True):
    """One account's health: whether its credentials work, and until when it must wait."""

    lane: str
    due: float | None = None
    """The next daily check of the credentials."""
    problem: str | None = None
    kind: Literal["credentials", "settings", "throttled", "unavailable", "unsaved"] | None = None
    since: float | None = None
    failures: int = 0
    wait_until: float = 0.0
    expires_at: float | None = None
    expiry_advice: str = ""
    warning: str = ""
    text_limit: int | None = None
    """What its server last said that a post may hold, if that is not the platform's usual limit."""
    released: dict[str, float] = field(default_factory=dict)
    """The few posts that an edit of the config last let go, and when."""


class Line(Item, frozen=True, kw_only=True, omit_defaults=True):
    """The time for all the effects that wait for one daily cap, or for one account."""

    name: str
    lane: str
    look_at: float
    """When the writer next reads its front."""
    due: float = 0.0
    """None of its effects can go before this, by their calendar."""
    bumped_to: float | None = None
    reason: str = ""
    """These two are as the effect at the front last had them."""
    empty_since: float | None = None


class Ticket(Item, frozen=True, kw_only=True, omit_defaults=True):
    """Lists an effect a second time: at its place in a line, or as newly parked."""

    key: str
    place: float = 0.0


class Unanswered(Item, frozen=True, kw_only=True, omit_defaults=True):
    """A request that may yet land, although its effect no longer waits for it."""

    key: str
    number: int
    """It tells one effect's requests apart."""
    lane: str
    intent: Intent
    draft: ContentRef | None
    parts: int
    since: float
    """When the effect stopped waiting for it."""
    due: float | None
    """When the platform is next read for its post."""


class Pauses(Item, frozen=True, kw_only=True, omit_defaults=True):
    """Which accounts a person has paused."""

    everything: bool = False
    lanes: tuple[str, ...] = ()


class Cursor(Struct, frozen=True, array_like=True):
    """How far a pass through the open effects has come."""

    listing: Listing
    at: float = 0.0
    key: str = ""


class Filters(Struct, frozen=True, array_like=True):
    """What one account takes."""

    digest: str
    """Of its `sources` and `tags`. It is empty while the account is out of the config."""
    since: float
    """When the account was first in the config."""


class Missed(Struct, frozen=True):
    """An article that an account did not get, but would have under a later config."""

    article: str
    lane: str
    at: float
    """When that config was taken up."""
    url: str | None = None

    def is_news(self, now: float) -> bool:
        return now < self.at + 7 * DAY


class Applied(Item, frozen=True, kw_only=True, omit_defaults=True):
    """The config that ingest last took up."""

    digest: str = ""
    at: float = 0.0
    cursor: Cursor | None = None
    """Set until every open effect has been brought in step with it."""
    relisted: bool = False
    """The latest articles of format 1, if any, have been listed under hints of their text."""
    filters: dict[str, Filters] = field(default_factory=dict)
    """Of each account that has ever been in the config, by a hash of its lane."""
    missed: tuple[Missed, ...] = ()


class Restore(Item, frozen=True, kw_only=True, omit_defaults=True):
    """Whether the ledger has ever been restored from a backup."""

    at: float | None = None
    """When a person last accepted this table in place of another."""


class HealthMemory(Item, frozen=True, kw_only=True, omit_defaults=True):
    """What health remembers between runs."""

    emailed: dict[str, tuple[float, int]] = field(default_factory=dict)
    """When last, and how often, by the hash of a finding's id."""
    invited: tuple[str, float] | None = None
    """The address that was last sent a confirmation, and when."""
    alerted: tuple[str, ...] = ()
    """The `alert` address, and each earlier one that may still be subscribed, in lower case."""
    unapplied: tuple[str, float] | None = None
    """The digest of a config that ingest has not taken up, and since when."""
    heard: dict[str, float] = field(default_factory=dict)
    """By source: its last post, or the time from which there provably was none."""
    read_to: float = 0.0
    """How far the finished effects have been read for `heard`."""
