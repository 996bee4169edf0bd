"""Looks for the post of a request that never got an answer, for some days after its effect ended.

Such a request can land long after its settle time: beside a resend whose key has been forgotten,
after a true "not posted", or after a retraction. Nothing can prevent that, so it is found and
reported. This module only reads the platform.
"""

from dataclasses import replace as amended

from msgspec.structs import replace

from postonce import platforms
from postonce.clock import DAY, HOUR, MINUTE, PLATFORM_SKEW
from postonce.delivery import adoption, audit, recovery, verification
from postonce.delivery.attempt import Attempt
from postonce.delivery.lane import Lane
from postonce.delivery.writer_run import WriterRun
from postonce.ledger.items import Unanswered
from postonce.ledger.unanswered import FIRST_LOOK
from postonce.model import transitions
from postonce.model.effect import Effect, Origin, Post
from postonce.model.outcomes import Blind, NeedsPerson, Problem, Receipt
from postonce.model.transitions import Change

LOOK_FOR = 2 * DAY
"""The first complete read after this is the last. It is twice as long as any key is kept."""
GIVE_UP_AFTER = 30 * DAY
"""If no read has been complete by then."""
LONGEST_RETRY = 6 * HOUR
_BUSY = ("sending", "uncertain", "attention")
"""In these states a post may be another request's, and a person's answer would be about that."""


def look(run: WriterRun, lane: Lane, request: Unanswered) -> None:
    """Read the platform once, record any post that the ledger lacks, and set the next look."""
    effect, now = run.ledger.effects.get(request.key), run.clock.now()
    assert effect is not None
    age = now - request.since
    busy = effect.task is not None or effect.state in _BUSY
    retry_at = now + min(max(age / 2, MINUTE), LONGEST_RETRY)
    due: float | None = retry_at
    if closed_until := lane.closed_until(hurry=False):
        due = closed_until
    elif not busy:
        try:
            readable = _record_posts(run, lane, effect, request)
            due = now + max(3 * age, FIRST_LOOK) if readable and age < LOOK_FOR else None
        except Problem as problem:
            due = max(retry_at, min(problem.retry_at or 0, now + DAY))
            if age > GIVE_UP_AFTER:
                text = f"A late post of {effect.key} could not be looked for: {problem.reason}"
                run.ledger.history.note("unread", lane.scrub(text))
                due = None
    run.ledger.unanswered.save(replace(request, due=due))


def _record_posts(run: WriterRun, lane: Lane, effect: Effect, request: Unanswered) -> bool:
    """Store what a read shows, or raise a `Problem`. Returns False if there is no way to read."""
    destination = run.destination_of(effect)
    if destination is None:
        raise Problem("its account is no longer in the config")
    if isinstance(platforms.load(effect.platform).recovery(destination), Blind):
        return False
    # The same words at any time since are a match, since that is how a late post looks.
    intent = replace(request.intent, settle_at=run.clock.now())
    as_sent = replace(effect, intent=intent, draft=request.draft)
    attempt = Attempt.to_read(run, lane, as_sent, destination)
    payload = run.ledger.content.load(intent.payload, dict)
    found = recovery.search(attempt, attempt.job(part=intent.part), payload, own_too=True)
    if isinstance(found, NeedsPerson):  # The read worked, and the post has been taken down.
        return True
    if isinstance(found, Problem):
        raise found
    posts = _unrecorded(attempt, request, list(found.matches) if found.ours else [])
    change = _with_posts(effect, request, posts, attempt.now())
    if change and not run.ledger.effects.change_unless_busy(effect, change):
        raise Problem("the post was being changed")
    return found.looked


def _unrecorded(attempt: Attempt, request: Unanswered, matches: list[Receipt]) -> list[Post]:
    """Return the matches that are public and that no effect accounts for, oldest first."""
    effect, intent = attempt.effect, request.intent
    removal = platforms.load(effect.platform).removal(attempt.destination)
    # A repeatable write brings a removed post back under its old id.
    may_return = effect.state == "retracted" and removal.kind == "sure"
    known = {
        post.receipt.id for post in (*effect.duplicates, *(() if may_return else effect.posts))
    }
    new = [each for each in matches if each.id not in known and each.id not in effect.ruled_out]
    if new:
        adoption.rule_out_open_intents(attempt, new, attempt.job(part=intent.part).text)

    def post(match: Receipt) -> Post:
        # By the time of a late post, a person may have made it.
        in_time = match.at is not None and match.at <= intent.settle_at + PLATFORM_SKEW
        origin: Origin = "found" if in_time else "adopted"
        return Post(receipt=match, part=intent.part, origin=origin, seen_at=attempt.now())

    posts = map(post, audit.without_other_occurrences(attempt, new))
    read = (verification.read_back(attempt, each)[0] for each in posts)
    return [each for each in read if each.check == "verified" and each.receipt.id not in known]


def _with_posts(
    effect: Effect, request: Unanswered, posts: list[Post], now: float
) -> Change | None:
    """Take the first post for the effect's own if it lacks one, and the rest for duplicates."""
    if not posts:
        return None
    first, part = posts[0], request.intent.part
    if effect.state == "skipped" and len(posts) == 1 and effect.intent and not effect.duplicates:
        return None  # The person skipped it knowing that it may be posted.
    if effect.state in ("skipped", "retracted"):
        return transitions.duplicated(effect, posts)
    if part == len(effect.posts):
        as_sent = replace(effect, draft=request.draft, parts=request.parts)
        change = transitions.received(as_sent, part, first.receipt, first.origin, now)
        change = amended(change, notify=not first.ours)
    elif part < len(effect.posts) and not effect.posts[part].identified:
        change = transitions.received(effect, part, first.receipt, effect.posts[part].origin, now)
    else:
        return transitions.duplicated(effect, posts)
    more = transitions.duplicated(change.effect, posts[1:]).effect if posts[1:] else change.effect
    return amended(change, effect=more)
