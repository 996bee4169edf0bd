"""One writer's attempt at one effect: its claim, and what every step needs to work on it."""

from collections.abc import Callable
from dataclasses import replace as amended
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.clock import MINUTE
from postonce.compose.model import Draft
from postonce.delivery.backoff import retry_seconds, watch_seconds
from postonce.delivery.lane import AccountUnavailable, Lane
from postonce.delivery.vault import NotStored
from postonce.delivery.writer_run import WriterRun
from postonce.ledger import lines
from postonce.ledger.claim import Claim, ClaimLost
from postonce.ledger.content import Content
from postonce.model import correcting, states, transitions
from postonce.model.destination import Destination
from postonce.model.effect import Effect, Failure
from postonce.model.outcomes import (
    NeedsPerson,
    NotYet,
    PermanentlyRejected,
    Problem,
    Receipt,
    Throttled,
    Unauthorized,
    Unavailable,
    as_problem,
)
from postonce.model.reasons import MAX_TEXT, REMOVAL_WAITS, Code, Reason
from postonce.model.stored import ContentRef
from postonce.model.transitions import Change
from postonce.platforms.base import Job, Platform
from postonce.storage.errors import StorageError
from postonce.telemetry import logger

SCHEDULER_GRACE = 2 * MINUTE
MOST_MATCHES = 50
"""Each gets its owner in the effect's transaction, which holds 100 writes."""


class Attempt:
    destination: Destination
    saved: dict[str, str]
    """The ids of what was prepared on the platform. They are stored with whatever is saved next."""

    def __init__(self, run: WriterRun, lane: Lane, key: str, *, hurry: bool) -> None:
        self.run = run
        self.ledger = run.ledger
        self.lane = lane
        self.claim = Claim(run.ledger, key, run.deadline)
        self.sends: list[int] = []
        """The part of each publishing request made under this claim."""
        self._hurry = hurry
        self._loaded: tuple[ContentRef, Article] | None = None

    @classmethod
    def to_read(cls, run: WriterRun, lane: Lane, effect: Effect, to: Destination) -> "Attempt":
        """Return an attempt without a claim. It can read the platform, and cannot save or send."""
        attempt = cls(run, lane, effect.key, hurry=False)
        attempt.claim.effect, attempt.destination, attempt.saved = effect, to, dict(effect.saved)
        return attempt

    @property
    def effect(self) -> Effect:
        return self.claim.effect

    @property
    def has_destination(self) -> bool:
        """Whether the attempt got as far as finding the effect's destination in the config."""
        return hasattr(self, "destination")

    @property
    def article(self) -> Article:
        """The revision that the effect has. It is loaded once."""
        if self._loaded is None or self._loaded[0] != self.effect.content:
            content = self.effect.content
            self._loaded = content, self.ledger.content.load(content, Article)
        return self._loaded[1]

    def while_claimed(self, step: Callable[[], None]) -> None:
        """Claim the effect, and call `step` until the claim is released or the run is out of time.

        Each step ends in a save, which releases the claim unless there is more to do right now.
        Whatever a step raises is saved as a setback.
        """
        from postonce.ledger import idempotency  # It brings boto3, which a preview does not need.

        def claimed() -> None:
            if line := self.run.queueing.calling(self.effect):
                self.claim.effect = lines.as_in(line, self.effect)
            elif not is_due(self.effect, self.now(), hurry=self._hurry):
                return  # The index was behind.
            destination = self.run.destination_of(self.effect)
            if destination is None:
                self.claim.save(_without_destination(self.effect, self.now()))
                return
            self.destination, self.saved = destination, dict(self.effect.saved)
            while self.claim.held and self.run.has_time():
                try:
                    step()
                except (ClaimLost, StorageError, states.IllegalTransition):
                    raise
                except Exception as error:
                    self.save(self.setback(self.effect, as_problem(error, NotYet)))

        idempotency.once(self.claim, claimed, self.run.context)

    def check_account(self) -> Platform[Any]:
        """Prove that the credentials are the configured account's, and return its platform.

        This is the only way to a platform's API. The first call of a run uses the network.
        """
        return self.lane.check_account(self.destination)

    def where_to_look(self) -> str:
        """Return where a person can see the account's posts."""
        return self.lane.where_to_look(self.destination)

    def now(self) -> float:
        return self.run.clock.now()

    def job(self, **fields: Any) -> Job:
        article = fields.pop("article", None) or self.article
        return job_for(self.effect, self.ledger.content, article, saved=self.saved, **fields)

    def save(self, change: Change) -> None:
        """Store a change under the claim, with any secret taken out of its reason."""
        effect, name = change.effect, self.destination.name
        renamed_from = effect.destination if effect.destination != name else None
        effect = replace(
            effect,
            text_name=effect.text_name or renamed_from,
            saved=dict(self.saved),
            reason=self.lane.scrub(effect.reason),
            failure=effect.failure and self._scrubbed(effect.failure),
            destination=name,
            lane=self.destination.lane,
        )
        if effect.due is None and effect.due_out_at:
            # Whatever else is finished, a scheduled post is yet to be read after its time.
            effect = replace(effect, due=max(effect.due_out_at, self.now()) + SCHEDULER_GRACE)
        change = amended(change, effect=effect)
        self.run.queueing.before_joining(change, self.destination.lane)
        self.claim.save(change)
        logger.info(change.what or "saved", key=effect.key, state=effect.state, why=effect.reason)

    def unowned(self, matches: list[Receipt], *, own_too: bool = False) -> list[Receipt]:
        """Drop the matches that another effect owns, and unless `own_too`, this one's parts."""
        parts = {post.receipt.id for post in self.effect.posts}
        by_id = {match.id: match for match in matches if own_too or match.id not in parts}
        owners = self.ledger.ownership.owners(self.effect, by_id)
        key = self.effect.key
        return [each for each in by_id.values() if owners.get(each.id, key) == key][:MOST_MATCHES]

    def retry_time(self, problem: Problem | None = None) -> float:
        """Return when to try again. A problem of the whole account makes the whole account wait."""
        if problem is not None and self._binds_account(problem):
            return self.lane.halt(problem)
        if problem is not None and problem.retry_at is not None:
            return max(problem.retry_at, self.now() + 1)
        return self.now() + retry_seconds(self.effect.tries, self.run.runtime.random)

    def watch_time(self, since: float) -> float:
        """Return when to read the platform again for a question that has been open `since`."""
        return self.now() + watch_seconds(self.now() - since)

    def setback(self, effect: Effect, problem: Problem) -> Change:
        """Return the change for a problem: a later try if it may pass, else failure or asking."""
        if isinstance(problem, NeedsPerson) and effect.untouched:
            return transitions.asking(effect, problem.why, None)
        if isinstance(problem, PermanentlyRejected | NeedsPerson):
            return transitions.stopped(effect, problem.why, self.retry_time())
        due = self.retry_time(problem)
        backoff = not isinstance(problem, Throttled)
        why = problem.why
        if effect.removing:
            failed = "" if isinstance(problem, NotYet) else "the last try failed: "
            why = amended(why, text=f"{REMOVAL_WAITS} {failed}{why.text}")
        return transitions.delayed(effect, why, now=self.now(), due=due, backoff=backoff)

    def _scrubbed(self, failure: Failure) -> Failure:
        text = self.lane.scrub(failure.why.text)[:MAX_TEXT]
        return replace(failure, why=amended(failure.why, text=text))

    def _binds_account(self, problem: Problem) -> bool:
        if isinstance(problem, Throttled | Unauthorized | AccountUnavailable | NotStored):
            return True
        # Under a cap, letting the next effect try would give it the day's slot out of turn.
        in_line = self.destination.per_day is not None and self.effect.untouched
        return isinstance(problem, Unavailable) and in_line


def is_due(effect: Effect, now: float, *, hurry: bool) -> bool:
    """Whether the writer should work on the effect. `hurry` cuts our own backoff short.

    One that stands in a line is not, until it is called from there.
    """
    if effect.due is None or effect.line:
        return False
    return effect.due <= now or (hurry and effect.backoff)


def job_for(effect: Effect, content: Content, article: Article, **fields: Any) -> Job:
    """Return the job for the first part without a receipt, unless `fields` name another."""
    if "draft" not in fields:
        bare = Draft(parts=(article.title,), link=article.url, title=article.title)
        fields["draft"] = content.load(effect.draft, Draft) if effect.draft else bare
    part = fields.pop("part", len(effect.posts))
    defaults: dict[str, Any] = {
        "article": article,
        "saved": dict(effect.saved),
        "live_at": effect.intent.live_at if effect.intent else None,
        "earlier": content.load(effect.earlier, dict) if effect.earlier else None,
    }
    return Job(
        key=effect.key,
        former_keys=effect.former_keys,
        repost=effect.repost,
        target=effect.target,
        article_id=effect.article,
        dated=None if effect.dated is None else datetime.fromtimestamp(effect.dated, UTC),
        archive=effect.archive,
        part=part,
        receipts=tuple(post.receipt for post in effect.posts[:part]),
        **(defaults | fields),
    )


def _without_destination(effect: Effect, now: float) -> Change:
    """Return the change for an effect whose account has left the config."""
    gone = f"{effect.target} on {effect.platform} is no longer in the config"
    why = Reason(Code.DESTINATION_REMOVED, gone)
    if effect.untouched and effect.state == "scheduled":
        return transitions.parked(effect, why)
    if effect.untouched or effect.state in ("published", "retracted", "skipped"):
        if effect.removing or effect.trial:
            why = Reason(Code.NOT_REMOVED, f"It could not be removed: {gone}")
        ended = correcting.finished(effect, why).effect
        return Change(transitions.progressed(ended, why, None, task=None), "unread")
    due = now + watch_seconds(now - effect.created_at)
    return transitions.asking(effect, amended(why, text=f"It may be posted, but {gone}"), due)
