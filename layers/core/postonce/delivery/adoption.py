"""Looks for the article on the account before sending, and adopts a post that is plainly it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace as amended
from typing import Any

from msgspec.structs import replace

from postonce.calendar.schedule import local_day
from postonce.clock import DAY, MINUTE, PLATFORM_SKEW
from postonce.compose.model import Draft
from postonce.delivery import threads
from postonce.delivery.attempt import Attempt
from postonce.model import correcting, transitions
from postonce.model.effect import IN_LINE, Effect
from postonce.model.outcomes import (
    MaybeForgotten,
    Mention,
    NeedsPerson,
    NotYet,
    OutOfReach,
    Receipt,
    Repeatable,
    Throttled,
    Unavailable,
)
from postonce.model.transitions import Change
from postonce.platforms.base import Job, Platform, Sent

LOOK_BACK = 30 * DAY
OLD_POSTS_PATIENCE = 30 * MINUTE
"""How long a read from further back is tried, before a person is asked."""
RESTORE_DOUBT = 7 * DAY
"""For this long after a restore, an undated article may be one that the table has forgotten."""


def look_back_to(effect: Effect) -> float:
    """Return the time from which the account is searched for a post of this article."""
    if effect.repost:
        return effect.created_at
    first_known = min(effect.dated or effect.created_at, effect.created_at)
    return max(first_known - DAY, effect.created_at - LOOK_BACK)


def others_posts(attempt: Attempt, platform: Platform[Any], job: Job) -> list[Receipt]:
    """Return the account's posts that may announce the article, and that no effect owns."""
    effect = attempt.effect
    try:
        seen = platform.find_announcements(job, look_back_to(effect))
        if seen is None:
            if effect.intent is None:
                _doubt_after_restore(attempt)
            return []
        return _of_others(attempt, seen) or _of_others(attempt, _old_posts(attempt, platform, job))
    except OutOfReach as limit:
        if "reach" in effect.waived:
            return []
        look = attempt.where_to_look()
        raise OutOfReach(f"{limit.reason}. Look at {look}", look_at=look) from None


def _old_posts(attempt: Attempt, platform: Platform[Any], job: Job) -> Sequence[Receipt]:
    """Look back to the date of an old article that came by itself, as when a typo is mended.

    An archive is spared this, since each of its articles would read years of posts.
    """
    effect = attempt.effect
    exempt = effect.archive or effect.occurrence or effect.intent or "reach" in effect.waived
    if exempt or effect.dated is None or effect.dated - DAY >= look_back_to(effect):
        return ()
    try:
        return platform.find_old_announcements(job, max(effect.dated - DAY, 0))
    except (Unavailable, Throttled):
        if attempt.now() < (effect.stuck_since or attempt.now()) + OLD_POSTS_PATIENCE:
            raise
        raise OutOfReach("The account could not be read back to the article's date") from None


def _of_others(attempt: Attempt, seen: Sequence[Receipt]) -> list[Receipt]:
    effect = attempt.effect
    matches = attempt.unowned([each for each in seen if each.id not in effect.ruled_out])
    if effect.occurrence and matches:
        since = _earlier_ones_end(attempt)
        # A person who asks for a repost knows of the earlier post, which may bear no date.
        undated = 0 if effect.repost else attempt.now()
        matches = [each for each in matches if (each.at or undated) >= since]
    return matches


def earlier_post(attempt: Attempt, platform: Platform[Any], job: Job) -> Change | None:
    """Return the change that adopts a post or asks about one, or None if there is none."""
    effect = attempt.effect
    if not (matches := others_posts(attempt, platform, job)):
        return None
    rule_out_open_intents(attempt, matches)
    if not (sure := [each for each in matches if not isinstance(each, Mention)]):
        return transitions.mentioned(effect, matches)
    matches = sure
    whole = replace(effect, draft=attempt.ledger.content.store(job.draft), parts=1)
    if len(job.draft.parts) == 1 and _is_refused_write(attempt, platform, job, matches):
        if platform.follows_edits(attempt.destination):
            whole = correcting.sent_as_frozen(whole)
        change = transitions.matched(whole, 0, matches, "found", attempt.now())
    else:
        thread = threads.adopted(attempt, job, whole, matches[0]) if len(matches) == 1 else None
        change = thread or transitions.matched(whole, 0, matches, "adopted", attempt.now())
        change = amended(change, notify=bool(change.effect.posts))
    if attempt.destination.per_day and matches[0].at:
        return amended(change, count_on=local_day(matches[0].at, attempt.run.config.zone))
    return change


def _is_refused_write(
    attempt: Attempt, platform: Platform[Any], job: Job, matches: list[Receipt]
) -> bool:
    """Whether the one match was made by a write of ours, although its answer was a refusal.

    A proxy may repeat a request and pass on the second answer. Only a repeatable write has an
    identity that tells its post from a person's.
    """
    if len(matches) > 1 or not isinstance(platform.recovery(attempt.destination), Repeatable):
        return False
    ledger = attempt.ledger
    intents = [each for each in ledger.history.of(job.key) if each.what == "intent"]
    if not (intents and (payload := intents[-1].payload)):
        return False
    at = intents[-1].at
    sent = Sent(payload=ledger.content.load(payload, dict), first_at=at, settle_at=attempt.now())
    found = platform.find_sent(job, sent)
    return found.ours and [each.id for each in found.matches] == [matches[0].id]


def _earlier_ones_end(attempt: Attempt) -> float:
    """Return the time before which any post belongs to an earlier occurrence, not to this repeat.

    A post has no owner if a person vouched for it without its URL, or skipped it in doubt.
    """
    effect = attempt.effect
    earlier = attempt.ledger.articles.other_occurrences(effect)
    ends = [each.intent.settle_at for each in earlier if each.intent]
    ends += [post.seen_at for each in earlier for post in each.posts if not post.receipt.at]
    ends += [effect.created_at] if effect.repost else []
    return max([effect.created_at, *(end + PLATFORM_SKEW for end in ends)])


def rule_out_open_intents(
    attempt: Attempt, matches: list[Receipt], text: str | None = None
) -> None:
    """Raise if a match may be the post of another effect, which owns it only once recovered.

    If the matches are known to say `text`, only an effect that sent those words counts.
    """
    for other in open_intents(attempt, matches):
        if text is None or text == _words_sent(attempt, other):
            problem = NeedsPerson if other.state == "attention" else NotYet
            raise problem(f"The account shows a matching post, but it may be that of {other.key}")


def open_intents(attempt: Attempt, matches: list[Receipt]) -> Iterator[Effect]:
    """Yield the account's other effects whose request could land when one of the matches did."""
    effect, effects = attempt.effect, attempt.ledger.effects
    neighbours = [
        other.key
        for other in effects.listed("due", until=IN_LINE)
        if (other.platform, other.target) == (effect.platform, effect.target)
        and other.key != effect.key
    ]
    for other in effects.get_many(neighbours):
        if other.intent is None:
            continue
        start, end = other.intent.first_at - PLATFORM_SKEW, other.intent.settle_at + PLATFORM_SKEW
        if any(match.at is None or start <= match.at <= end for match in matches):
            yield other


def _words_sent(attempt: Attempt, effect: Effect) -> str:
    assert effect.draft and effect.intent
    return attempt.ledger.content.load(effect.draft, Draft).parts[effect.intent.part]


def _doubt_after_restore(attempt: Attempt) -> None:
    """Ask a person if a restored ledger may have forgotten a post that no read can show."""
    effect, restored_at = attempt.effect, attempt.run.control.restore.at
    if restored_at is None or "restore" in effect.waived:
        return
    dated = None if effect.repost else effect.dated
    undated_lately = dated is None and effect.created_at < restored_at + RESTORE_DOUBT
    if undated_lately or min(dated or effect.created_at, effect.created_at) < restored_at:
        raise MaybeForgotten(
            "The ledger was restored and may have forgotten this post, and the platform cannot be"
            f" read. Look at {attempt.where_to_look()}",
            look_at=attempt.where_to_look(),
        )
