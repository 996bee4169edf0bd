"""What the client's methods return. `msgspec.to_builtins` turns each into plain JSON values."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from msgspec import Struct, convert

from postonce.clock import MINUTE
from postonce.health.findings import Finding
from postonce.ledger.items import Entry
from postonce.model import responses
from postonce.model.effect import Effect
from postonce.model.reasons import Code
from postonce.platforms.base import Account, SetupStep

RECENT = 15 * MINUTE


class Summary(Struct, frozen=True, kw_only=True):
    """One effect in brief, with the fields of `postonce.model.responses.summary`."""

    key: str
    article: str
    title: str
    destination: str
    state: str
    """The effect's state, or "reserved" while the platform has yet to make its post public."""
    url: str | None
    reason: str
    code: str = ""
    """Empty from a stack that runs an earlier release."""
    version: int
    changed_at: str
    due: str | None
    verified_at: str | None
    duplicates: list[str]
    flagged: bool
    repeat: int = 0
    """Its place in its destination's `again`, from 1."""
    repost: int = 0
    """Its number, if it is a repost."""
    removing: bool = False
    """Its removal was asked for and is waiting. `reason` says why."""
    public_at: str | None = None
    """When its post became public, or will."""
    correcting: bool = False
    """Its source was edited, and the writer has yet to bring the post up to that."""

    @classmethod
    def of(cls, effect: Effect, now: float) -> Self:
        return convert(responses.summary(effect, now), cls)

    @property
    def recipient(self) -> str | None:
        """Whom it is for, if it is an email."""
        platform, _, target = self.key.rpartition(f":{self.article}")[0].partition(":")
        return target if platform == "email" else None

    @property
    def needs_attention(self) -> bool:
        return self.state in ("attention", "failed") or self.flagged

    @property
    def refused(self) -> bool:
        """Whether its day was full, at a destination that keeps no line."""
        return self.code == Code.REFUSED_DAY_FULL


class Changed(Struct, frozen=True, kw_only=True):
    """The effects that a request to the writer touched, as it left them."""

    effects: list[Summary]
    more: bool
    """The writer's time ran out with work still due."""

    @property
    def needs_attention(self) -> bool:
        return any(effect.needs_attention for effect in self.effects)


class Left(Struct, frozen=True, kw_only=True):
    """A post that a request did not fit, and that was left as it is."""

    effect: Summary
    why: str


class Decided(Changed, frozen=True, kw_only=True):
    """The answer to a request about several posts. `effects` has those that it changed."""

    unchanged: list[Summary]
    """Those that were as asked already, as when a request is made twice."""
    left: list[Left]


class Admitted(Struct, frozen=True, kw_only=True):
    """An article that ingest was given or found, and what became of it."""

    id: str
    title: str
    outcome: str
    """Such as new, held, edited or known."""
    effects: list[Summary]


class Preview(Struct, frozen=True, kw_only=True):
    """The posts that an article would make."""

    id: str
    url: str | None
    title: str
    published: str | None
    posts: dict[str, list[dict[str, Any]]]
    """By destination, the parts of its post. Each has at least `text`, `length` and `limit`."""
    notes: dict[str, list[str]]
    """By destination, what was cut or left out, or why there is no post."""


class Delivery(Summary, frozen=True, kw_only=True):
    """How one article stands at one destination."""

    result: responses.Result


class Awaited(Struct, frozen=True, kw_only=True):
    """An article, and how it stands at each of its destinations."""

    id: str
    title: str
    outcome: str = "known"
    """What its submission did, as in `Admitted`."""
    effects: list[Delivery]
    complete: bool
    """False while ingest has yet to create or update some of its effects."""

    @property
    def ok(self) -> bool:
        """Whether it goes somewhere, and everywhere is published or waits for its calendar."""
        results = {effect.result for effect in self.effects} - {"excluded"}
        return self.complete and bool(results) and results <= {"published", "waiting"}


class Waited(Struct, frozen=True, kw_only=True):
    """What waiting for some articles came to."""

    ok: bool
    """There is an article, and each is `ok`."""
    timed_out: bool
    """Something is still `pending`. Delivery goes on, and waiting again is harmless."""
    articles: list[Awaited]


class SourceRead(Struct, frozen=True, kw_only=True):
    """How reading one feed went."""

    name: str
    outcome: str
    error: bool


class FeedsRead(Struct, frozen=True, kw_only=True):
    """What one read of all feeds brought."""

    sources: list[SourceRead]
    articles: list[Admitted]
    keys: list[str]
    """The new effects that are waiting for the writer."""


class Round(Struct, frozen=True, kw_only=True):
    """What `Client.run` did, and what is still in the way."""

    sources: list[SourceRead]
    effects: list[Summary]
    recent: list[Summary]
    """The other posts that went out within `RECENT`, as those do that a `submit` sets off."""
    waiting: int
    """How many effects are still to be sent."""
    paused: list[str]
    """The destinations that have effects waiting, and are paused."""
    disconnected: dict[str, str]
    """Those that have effects waiting and whose credentials fail, each with the problem."""

    @property
    def needs_attention(self) -> bool:
        failing = any(source.error for source in self.sources) or bool(self.disconnected)
        return failing or any(effect.needs_attention for effect in self.effects)


class Paused(Struct, frozen=True, kw_only=True):
    """The destinations that are paused, and the version of that list."""

    version: int
    paused: list[str]


class RightsCheck(Struct, frozen=True, kw_only=True):
    """What an account's credentials allow."""

    missing: dict[str, str] | None
    """Each right that they lack, and what it is needed for. None if the platform does not tell."""
    reads: bool | None
    """Whether the look before posting works. None if the platform cannot be read."""
    problem: str | None


class AccountCheck(Struct, frozen=True, kw_only=True):
    """What the writer found when it tried one account's credentials."""

    account: str
    problem: str | None
    expires_at: str | None
    kind: str | None = None
    """That of the problem: credentials, settings, throttled, unavailable or unsaved."""
    expiry_advice: str = ""
    warning: str | None = None
    rights: RightsCheck | None = None


class TrialOutlook(Struct, frozen=True, kw_only=True):
    """Where a trial post would go, and what it would leave behind."""

    target: str
    irrevocable: str | None
    """Why it could not be taken back, if that is so."""
    remains: str | None
    """What is left even after it has been removed."""


class Checked(Struct, frozen=True):
    """One line of the doctor's report. It holds no secret."""

    subject: str
    result: Literal["ok", "warning", "failed", "skipped"]
    text: str
    command: str = ""
    """What mends it, or tells more."""


class Health(Struct, frozen=True, kw_only=True):
    """What is late, stuck or about to expire."""

    findings: list[Finding]
    emailing: bool
    """Whether anybody is sent these findings."""


class Evidence(Struct, frozen=True, kw_only=True):
    """All that the ledger knows about one effect, for a person who has to decide."""

    effect: Effect
    at: float
    """When it was read."""
    text: tuple[str, ...]
    """The post's parts: as they were sent, or else as they would be."""
    beside_the_text: tuple[tuple[str, str], ...] = ()
    """What else an unsent post would show, such as its card, each with a label."""
    changes: tuple[str, ...] = ()
    """The lines that a correction which is asked about would remove (-) and add (+)."""
    payload: dict[str, Any] | None
    """The exact content of the open intent."""
    history: list[Entry]


class Connection(Struct, frozen=True, kw_only=True):
    """The outcome of storing a destination's credentials."""

    destination: str
    account: Account
    filled_in: bool
    """Whether `account` was written into the config."""
    next: Literal["deploy", "upload", "run"]
    """What the person does next."""
    problem: str | None
    """Why the writer cannot use the account, if it cannot."""
    setup: list[SetupStep]
    """What the owner has yet to do outside postonce."""


def current_title(posts: Iterable[Effect | Summary]) -> str:
    """Return an article's title as its most recently changed post has it.

    A post that follows no edits keeps the title that it was sent with.
    """
    return max(posts, key=lambda each: each.changed_at).title
