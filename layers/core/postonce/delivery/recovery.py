"""Step 2: settling an open intent. It starts with a read, and finding nothing proves nothing."""

from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from math import inf

from postonce import platforms
from postonce.clock import MINUTE
from postonce.delivery import adoption, resending
from postonce.delivery.attempt import Attempt
from postonce.delivery.resending import NoResend
from postonce.delivery.sending import FrozenWrite
from postonce.model import transitions
from postonce.model.effect import Effect, Origin
from postonce.model.evidence import Evidence
from postonce.model.outcomes import (
    Blind,
    Keyed,
    Mention,
    NeedsPerson,
    Payload,
    Problem,
    Readable,
    Receipt,
    Recovery,
    Repeatable,
    SearchResult,
    as_problem,
)
from postonce.model.reasons import MAX_TEXT, Code, Reason
from postonce.platforms.base import Job, Sent
from postonce.storage.errors import StorageError

READ_PATIENCE = 30 * MINUTE
"""How long past its settle time a readable write is looked for before a person is asked."""
CHECK_HOLDS = MINUTE
"""For this long, a resend relies on the first send's look for a post by somebody else."""


class Next(Enum):
    """What follows a read that did not find the post."""

    START_AGAIN = auto()
    RELEASE = auto()
    RESEND = auto()
    READ_AGAIN = auto()
    ASK = auto()


def recover(attempt: Attempt) -> FrozenWrite | None:
    """Look for the open intent's post and save what follows. Returns a write to resend."""
    effect, intent = attempt.effect, attempt.effect.intent
    assert intent is not None
    platform = platforms.load(effect.platform)
    recovery = platform.recovery(attempt.destination)
    job, payload = attempt.job(), attempt.ledger.content.load(intent.payload, dict)
    blind = isinstance(recovery, Blind)
    found = SearchResult(looked=False) if blind else search(attempt, job, payload)
    problem, result = (found, None) if isinstance(found, Problem) else (None, found)
    now = attempt.now()
    if result and result.matches:
        _save_matches(attempt, result)
        return None
    words = platform.style(attempt.destination).unescape(job.text)
    effect, resend_at = _after_read(attempt, found, words, now), None
    if isinstance(recovery, Keyed) and effect.state != "attention" and not intent.released:
        not_resent = ""
        match resending.next_chance(attempt, effect, recovery, job, payload, now):
            case NoResend(why):
                not_resent = why
            case Problem() as failure:
                problem, resend_at = problem or failure, inf
            case at:
                resend_at = at
        effect = transitions.with_evidence(effect, lambda known: known.declined(not_resent))
    if isinstance(recovery, Repeatable) and recovery.after_settling:
        resend_at = intent.settle_at
    if isinstance(problem, NeedsPerson):
        # The read worked, and shows that somebody has dealt with the post. They decide.
        if not intent.released:
            seen = replace(problem.why, look_at=attempt.where_to_look())
            attempt.save(transitions.asking(effect, seen, attempt.watch_time(intent.first_at)))
            return None
        problem, result = None, SearchResult()
    match after_no_match(effect, recovery, result, now, resend_at):
        case Next.RESEND if others := _posted_meanwhile(attempt, job, result):
            _give_way(attempt, effect, others, search(attempt, job, payload))
        case Next.RESEND:
            start_by = resending.start_by(recovery, intent) if isinstance(recovery, Keyed) else inf
            return FrozenWrite(attempt.check_account(), job, payload, start_by)
        case Next.START_AGAIN:
            attempt.saved.clear()
            attempt.save(transitions.proved_absent(effect, now))
        case Next.RELEASE:
            attempt.save(transitions.released(effect, now))
        case Next.READ_AGAIN:
            why = f"the read failed: {problem.reason}" if problem else "no read has shown it yet"
            due = attempt.retry_time(problem)
            if now < (decide_at := resend_at or intent.settle_at + READ_PATIENCE) and not problem:
                due = min(due, decide_at)
            text = f"It may be posted, but {why}"
            attempt.save(transitions.unknown(effect, text, now=now, due=due, what="read"))
        case Next.ASK:
            question = effect.why if effect.state == "attention" else _question(attempt)
            watch = None if blind else attempt.watch_time(intent.first_at)
            attempt.save(transitions.asking(effect, question, watch))
    return None


def after_no_match(
    effect: Effect,
    recovery: Recovery,
    result: SearchResult | None,
    now: float,
    resend_at: float | None = None,
) -> Next:
    """Decide about an open intent whose read found nothing or, if `result` is None, failed.

    `resend_at` is the time from which the write may be sent again, if it still may be.
    """
    assert effect.intent is not None
    intent = effect.intent
    if result is not None and now >= intent.settle_at:
        if result.impossible:
            return Next.START_AGAIN
        if intent.released:
            return Next.RELEASE
    if intent.released:
        return Next.READ_AGAIN
    if effect.state == "attention":
        return Next.ASK
    match recovery:
        case Repeatable(window) if window is None or now < intent.first_at + window:
            return Next.READ_AGAIN if result is None or now < (resend_at or 0) else Next.RESEND
        case Keyed(absent_seconds=absent) if resend_at is not None:
            read_enough = result is not None or not absent
            return Next.RESEND if read_enough and now >= resend_at else Next.READ_AGAIN
        case Keyed() | Readable() if now < intent.settle_at + READ_PATIENCE:
            return Next.READ_AGAIN
        case Repeatable() | Keyed() | Readable() | Blind():
            return Next.ASK


def search(
    attempt: Attempt, job: Job, payload: Payload, *, own_too: bool = False
) -> SearchResult | Problem:
    """Read the platform for the post that the open intent made, or return why that failed.

    The posts that the effect has already are left out, unless `own_too`.
    """
    intent = attempt.effect.intent
    assert intent is not None
    sent = Sent(payload=payload, first_at=intent.first_at, settle_at=intent.settle_at)
    try:
        result = attempt.check_account().find_sent(job, sent)
    except StorageError:
        raise
    except Exception as error:
        return as_problem(error)
    return replace(result, matches=tuple(attempt.unowned(list(result.matches), own_too=own_too)))


def _save_matches(attempt: Attempt, result: SearchResult) -> None:
    effect = attempt.effect
    assert effect.intent is not None
    origin: Origin = "found" if result.ours else "adopted"
    change = transitions.matched(effect, effect.intent.part, result.matches, origin, attempt.now())
    attempt.save(replace(change, notify=not result.ours))


def _posted_meanwhile(attempt: Attempt, job: Job, own: SearchResult | None) -> list[Receipt]:
    """Return others' posts of the article. An owner who sees a post stuck may make it by hand."""
    intent = attempt.effect.intent
    assert intent is not None
    if intent.part or attempt.now() < intent.first_at + CHECK_HOLDS:
        return []
    seen = adoption.others_posts(attempt, attempt.check_account(), job)
    seen = [each for each in seen if not (own and each.id == own.unfinished_id)]
    # A first send waits for these to be recovered. Two resends would wait for each other for ever.
    neighbours = adoption.open_intents(attempt, seen) if seen else ()
    theirs = {post_id for other in neighbours for post_id in _made_by(attempt, other)}
    return [each for each in seen if each.id not in theirs]


def _made_by(attempt: Attempt, other: Effect) -> set[str | None]:
    """Search for the post of another effect's open intent, and return the ids that it has."""
    assert other.intent is not None
    destination = attempt.run.destination_of(other) or attempt.destination
    reader = Attempt.to_read(attempt.run, attempt.lane, other, destination)
    found = search(reader, reader.job(), attempt.ledger.content.load(other.intent.payload, dict))
    if isinstance(found, NeedsPerson):  # The read worked, and its post has been taken down.
        return set()
    if isinstance(found, Problem):
        raise found
    return {found.unfinished_id, *(each.id for each in found.matches if found.ours)}


def _give_way(
    attempt: Attempt, effect: Effect, others: list[Receipt], own: SearchResult | Problem
) -> None:
    """Adopt these posts or ask about them, in place of a resend.

    `own` is a search made after they were seen, since one of them may be ours and just landed.
    """
    assert effect.intent is not None
    if isinstance(own, Problem):
        raise own
    sure = tuple(each for each in others if not isinstance(each, Mention))
    if own.matches:
        _save_matches(attempt, own)
    elif sure and effect.parts == 1:
        _save_matches(attempt, SearchResult(sure, ours=False))
    else:
        look = others[0].url or attempt.where_to_look()
        text = f"It was not sent again: the account now has a post that may be it. Look at {look}"
        why = Reason(Code.NO_WAY_TO_KNOW, text, look_at=look)
        attempt.save(transitions.asking(effect, why, attempt.watch_time(effect.intent.first_at)))


def _after_read(attempt: Attempt, found: SearchResult | Problem, words: str, now: float) -> Effect:
    """Return the effect, with one more read that did not show the post among its evidence."""

    def counted(known: Evidence) -> Evidence:
        known = known.about(words)
        if isinstance(found, Problem):
            return known.read_failed(attempt.lane.scrub(found.reason)[:MAX_TEXT])
        if not found.looked:
            return known.not_searchable()
        # A post that was unexplained at an earlier read may have found its own effect since.
        near = [*known.near_matches, *found.near_matches]
        return known.found_nothing(attempt.unowned(near) if near else (), now)

    return transitions.with_evidence(attempt.effect, counted)


def _question(attempt: Attempt) -> Reason:
    """Word the question, with the place where the post would be."""
    # Once it has been asked, a platform may know a better address, such as the profile's.
    with suppress(Problem):
        attempt.check_account()
    # A profile or a channel need not show the replies of a thread.
    before = attempt.effect.posts[-1].receipt.url if attempt.effect.posts else None
    look = before or attempt.where_to_look()
    where = "Look among the replies to" if before else "Look at"
    text = f"It may or may not be posted, and the platform does not say. {where} {look}"
    return Reason(Code.NO_WAY_TO_KNOW, text, look_at=look)
