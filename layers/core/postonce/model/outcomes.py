"""Everything a platform can answer. Reasons are shown to people, so write them as sentences."""

from dataclasses import dataclass
from typing import Any, ClassVar

from msgspec import Struct

from postonce.model.reasons import Code, Reason

type Payload = dict[str, Any]
"""The exact content of one write, as JSON values. Stored in the ledger, so it holds no secret."""


class Receipt(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One post on a platform."""

    id: str
    """The same whether it came from the write or from a read."""
    url: str | None = None
    at: float | None = None
    """When the platform says it became public; in the future for a reserved article."""
    ref: dict[str, str] = {}
    """Whatever else a reply to it, or its removal, needs."""


class Mention(Receipt, frozen=True, kw_only=True, omit_defaults=True):
    """A post that may announce an article, on evidence too weak to adopt it, such as a link."""

    @classmethod
    def of(cls, post: Receipt) -> "Mention":
        return cls(id=post.id, url=post.url, at=post.at, ref=post.ref)


class Problem(Exception):
    """A step failed, and nothing became public. `send` returns it inside `NothingWritten`."""

    code: ClassVar[Code] = Code.UNAVAILABLE

    def __init__(
        self, reason: str, *, retry_at: float | None = None, look_at: str | None = None
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.retry_at = retry_at
        self.look_at = look_at

    @property
    def why(self) -> Reason:
        return Reason(self.code, self.reason, look_at=self.look_at)


class Unavailable(Problem):
    """No connection, a server error, or a read that failed or was incomplete."""


class Throttled(Problem):
    """The whole account must wait, until `retry_at` if the platform named a time."""

    code = Code.THROTTLED


class Unauthorized(Problem):
    """The credentials are missing, dead, short of a permission or out of credit."""

    code = Code.UNAUTHORIZED


class Misconfigured(Unauthorized):
    """The account takes no post until a setting is changed. New credentials would not help."""

    code = Code.MISCONFIGURED


class NotYet(Problem):
    """This effect alone must wait: a container is processing, a branch has moved."""

    code = Code.NOT_YET


class PageNotLive(NotYet):
    """The page that the post would link to does not answer yet."""

    code = Code.PAGE_NOT_LIVE


class DayFull(Problem):
    """The platform shows that others have used up the destination's `per_day` for today."""

    code = Code.DAY_FULL


class PermanentlyRejected(Problem):
    """This content will never be accepted, or the platform has no such operation."""

    code = Code.REJECTED


class NeedsPerson(Problem):
    """Going on could harm something that a person made."""

    code = Code.NEEDS_PERSON


class OutOfReach(NeedsPerson):
    """The check before sending found nothing, but can never see all the posts that it should."""

    code = Code.OUT_OF_REACH


class MaybeForgotten(NeedsPerson):
    """A restored ledger may lack the post, and the platform cannot be read."""

    code = Code.RESTORED


class Gone(PermanentlyRejected):
    """The post that was to be edited has been deleted."""

    code = Code.GONE


@dataclass(frozen=True)
class Published:
    """The platform accepted the write."""

    receipt: Receipt


@dataclass(frozen=True)
class NothingWritten:
    """The publishing request provably wrote nothing, which the docs call *refused*.

    This is an outcome of `send`. Its `problem` says whether a later try could succeed.
    """

    problem: Problem


@dataclass(frozen=True)
class Unknown:
    """The write may have landed. A platform's own "duplicate" error counts as this too."""

    reason: str
    retry_at: float | None = None


type Outcome = Published | NothingWritten | Unknown


@dataclass(frozen=True)
class SearchResult:
    """What a complete read found after an unknown outcome."""

    matches: tuple[Receipt, ...] = ()
    impossible: bool = False
    """The write did not land and never can, as when its container has expired."""
    ours: bool = True
    """False if the matches are somebody else's posts, which stand in the write's way."""
    looked: bool = True
    """False where there is nothing to read, so that no match means nothing at all."""
    near_matches: tuple[Receipt, ...] = ()
    """Posts that are no match, but that the write may have made: changed since, or landed late."""
    unfinished_id: str | None = None
    """The id under which the write may show while it is only partly done, as on too few relays."""


@dataclass(frozen=True)
class Confirmed:
    """The post was read back."""

    receipt: Receipt
    """May now have its URL or a better id."""
    provisional: bool = False
    """It waits for a scheduler that can miss its time, so it is to be read again after that."""
    remark: str = ""
    """What the owner should know although it is there, such as the relays that lack it."""


@dataclass(frozen=True)
class Missing:
    """A successful read says that the post is not there, or is not what we sent."""

    reason: str


@dataclass(frozen=True)
class Unverifiable:
    """The platform has no way to read the post back."""


type Verdict = Confirmed | Missing | Unverifiable


@dataclass(frozen=True)
class Shown:
    """What a post says now, as read before and after an edit."""

    words: str
    """Equal to `Platform.words_in` of the last write, unless somebody has changed the post."""
    data: Any = None
    """Whatever else `build_edit` needs of the post, such as its attachments or its version."""


@dataclass(frozen=True)
class Repeatable:
    """The platform lets this very write land at most once."""

    window_seconds: float | None = None
    """Stop resending this long after the first try, if a resend could revive a removed post."""
    after_settling: bool = False
    """Resend only once the last request can no longer land, if it could do harm by landing last."""


@dataclass(frozen=True, kw_only=True)
class Keyed:
    """The platform remembers a write's key for a time, and lets no repeat land within it.

    The write is sent again only on these terms, and only if `Platform.objection_to_resend` has
    none. Otherwise it is treated as `Readable`.
    """

    remembered_seconds: float
    """How long the key is sure to last. A resend's own settle time must fall within this."""
    start_within_seconds: float = float("inf")
    """A tighter limit, also from the first send, on when a resend may begin."""
    absent_seconds: float = 0.0
    """For a key that can be lost: how long complete reads must first have shown neither the post
    nor a near match. With 0 the key alone is trusted, and a read that fails stops no resend."""
    answers_repeat: bool = False
    """Whether a repeat is answered with the first post, so that a trial can check the key."""


@dataclass(frozen=True)
class Readable:
    """Posts can be read back: never resend, read again, then ask."""


@dataclass(frozen=True)
class Blind:
    """Posts cannot be searched for: never resend, and ask at once."""


type Recovery = Repeatable | Keyed | Readable | Blind


def as_problem(error: Exception, otherwise: type[Problem] = Unavailable) -> Problem:
    """Return `error` if it is a `Problem`, and else wrap it, so that a bug is retried and shown."""
    return error if isinstance(error, Problem) else otherwise(unexpected(error))


def unexpected(error: Exception) -> str:
    return f"Unexpected {type(error).__name__}: {error}"
