"""Corrects published posts after an edit of their source: read, intent, request, outcome.

An edit is harmless to repeat, so a lost one is simply sent again. The dangers are others: an older
request that lands after a newer one, and writing over what a person has changed.
"""

from collections.abc import Sequence
from dataclasses import replace as amended
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from postonce import platforms
from postonce.articles.model import Article
from postonce.clock import DAY, HOUR
from postonce.compose import attachments
from postonce.compose.model import CannotCompose, Draft, ImageNotLive
from postonce.delivery import checks, sending
from postonce.delivery.attempt import Attempt
from postonce.delivery.edits import Comparison, Edit, Unchanged
from postonce.ledger.items import ArticleRecord
from postonce.model import correcting
from postonce.model.outcomes import (
    Gone,
    NeedsPerson,
    NothingWritten,
    NotYet,
    PermanentlyRejected,
    Problem,
    Published,
    Throttled,
    Unknown,
)
from postonce.model.reasons import MAX_TEXT, Code, Reason
from postonce.model.transitions import Change

FEED_GAPS = (0.0, 0.0, 0.0, HOUR, 4 * HOUR, 16 * HOUR, 3 * DAY, 7 * DAY)
"""The least time since a post's last correction, by how many its feed has caused in a row."""
_WORDS_SHOWN = 8


def correct(attempt: Attempt) -> None:
    """Bring the effect's posts up to its article's present revision, or save why not."""
    articles = attempt.ledger.articles
    record = articles.completed(articles.existing(attempt.effect.article))
    try:
        change = _not_now(attempt, record) or _correct(attempt, record)
    except Gone as gone:
        why = Reason(Code.NOT_CORRECTED, f"Its source was edited, but {gone.reason}")
        change = correcting.finished(attempt.effect, why)
    except (PermanentlyRejected, NeedsPerson) as problem:
        why = Reason(Code.NOT_CORRECTED, f"It cannot be corrected: {problem.reason}")
        change = _ask(attempt, record, why)
    except Problem as problem:
        now, due = attempt.now(), attempt.retry_time(problem)
        backoff = not isinstance(problem, Throttled)
        change = correcting.delayed(
            attempt.effect, problem.reason, now=now, due=due, backoff=backoff
        )
    attempt.save(change)


def _not_now(attempt: Attempt, record: ArticleRecord) -> Change | None:
    """Return the change for an edit that is not to be followed, or not yet."""
    effect, now = attempt.effect, attempt.now()
    correction = effect.correction
    if not platforms.load(effect.platform).follows_edits(attempt.destination):
        text = "Its source was edited, but its destination no longer follows edits"
        return correcting.finished(effect, Reason(Code.NOT_CORRECTED, text))
    in_step = record.content == effect.content and not (correction.unconfirmed or correction.unsure)
    if effect.adopted or in_step:
        agrees = Reason(Code.POSTED, "It says what its source says")
        asked = effect.code is Code.CORRECTING or effect.code in correcting.GO_ON
        return correcting.finished(effect, agrees if asked else effect.why)
    if correction.edit_number == record.edit_number:
        return None  # Requests for one and the same revision may land in any order.
    if now < effect.strays_until:
        text = "It is corrected once an earlier request can no longer land"
        return correcting.waiting(effect, text, effect.strays_until)
    gap = FEED_GAPS[min(correction.run, len(FEED_GAPS) - 1)] if record.route == "feed" else 0
    if gap and now < correction.sent_at + gap:
        text = f"Its feed keeps changing it, so the next correction waits {gap / HOUR:.0f} h"
        return correcting.waiting(effect, text, correction.sent_at + gap)
    return None


def _correct(attempt: Attempt, record: ArticleRecord) -> Change:
    revision = attempt.ledger.content.load(record.content, Article)
    comparison = Comparison(attempt, revision, record.edit_number)
    found = comparison.of_each_post()
    edits = [each for each in found if isinstance(each, Edit)]
    if edits:
        if question := _question(attempt, record, edits):
            return question
        if revision.url and revision.url != attempt.article.url:
            checks.require_live(attempt, revision.url)
    elif comparison.moves_only_the_card:
        raise PermanentlyRejected(
            f"the link is now {revision.url}, and its card cannot be edited. Retract and repost it"
        )
    gone = [problem for edit in edits if (problem := _send(attempt, _prepared(attempt, edit)))]
    if gone and len(gone) == len(edits):
        raise gone[0]
    if edits and (note := _cover_left_out(attempt, revision, edits[0])):
        text = f"Its words are corrected, but not its cover. {note}"
        return _ask(attempt, record, Reason(Code.NOT_CORRECTED, text))
    effect = correcting.caught_up(attempt.effect, record.content, record.title)
    for each in found:
        if isinstance(each, Unchanged) and each.edited:
            effect = correcting.landed(effect, each.post, each.edited)
    correction = effect.correction
    if correction.intent:
        effect = replace(effect, draft=attempt.ledger.content.store(comparison.draft))
    if edits or (correction.unconfirmed and attempt.now() < correction.settle_at):
        return correcting.corrected(effect, correction.settle_at)
    if correction.intent:
        return correcting.finished(effect, correcting.CORRECTED)
    text = "Its source was edited, in nothing that would change this post"
    return correcting.finished(effect, Reason(Code.POSTED, text))


def _question(attempt: Attempt, record: ArticleRecord, edits: Sequence[Edit]) -> Change | None:
    """Return the question that a person must answer before any of these edits is sent, if any."""
    if hold := record.hold:
        text = f"Its correction is held. {hold.text}"
        return _ask(attempt, record, Reason(Code.CORRECTION_HELD, text), edits[0], hold=hold)
    correction = attempt.effect.correction
    theirs = tuple(edit.theirs for edit in edits if edit.theirs)
    if set(theirs) <= set(correction.theirs if correction.overwrite else ()):
        return None
    edit = next(edit for edit in edits if edit.theirs)
    look = edit.post.receipt.url or attempt.where_to_look()
    what = f"the {' and '.join(edit.by_hand)} of {look}" if edit.by_hand else look
    text = f"Somebody has changed {what} since it was posted, so its source's edit is not in it"
    return _ask(
        attempt, record, Reason(Code.CHANGED_THERE, text, look_at=look), edit, theirs=theirs
    )


def _prepared(attempt: Attempt, edit: Edit) -> Edit:
    """Return the edit with the ids of what it needs on the platform, such as a new cover."""
    platform, media = attempt.check_account(), attempt.run.media_for(attempt.effect.source)
    if not platform.sets_more_than_words(edit.payload):
        return amended(edit, payload=platform.prepare_edit(edit.job, edit.payload))
    try:
        images, _ = media.images(edit.job.article, attempt.destination, platform.live_style())
    except CannotCompose as error:
        raise PermanentlyRejected(str(error)) from None
    except ImageNotLive as error:
        raise NotYet(str(error)) from None
    job = amended(edit.job, images=images)
    return amended(edit, payload=platform.prepare_edit(job, edit.payload))


def _cover_left_out(attempt: Attempt, revision: Article, edit: Edit) -> str | None:
    """Say why the revision's new cover, which the edit should have uploaded, cannot be used."""
    platform, media = attempt.check_account(), attempt.run.media_for(attempt.effect.source)
    style = platform.live_style()
    is_new = revision.pictures != attempt.article.pictures
    if not (is_new and style.image and platform.sets_more_than_words(edit.payload)):
        return None
    images, notes = media.images(revision, attempt.destination, style)
    wanted = attachments.chosen(revision, attempt.destination, style)[0]
    return " ".join(notes) if wanted and not images else None


def _send(attempt: Attempt, edit: Edit) -> Gone | None:
    """Save the intent, make the one request, and save its receipt.

    A problem is raised, but for a deleted post, which must not hold up the rest of its thread.
    """
    run, platform, effect = attempt.run, attempt.check_account(), attempt.effect
    if not run.has_time():
        raise NotYet("Too little of this run was left to send safely", retry_at=attempt.now())
    strays_until = effect.strays_until
    payload = attempt.ledger.content.store(edit.payload)
    settle_at = run.deadline + platform.settle_seconds
    attempt.save(
        correcting.intending(
            effect, edit.post, edit.edited, payload, now=attempt.now(), settle_at=settle_at
        )
    )
    outcome = sending.request_once(
        attempt,
        edit.post.part,
        lambda: platform.send_edit(edit.job, edit.post.receipt, edit.payload),
    )
    if isinstance(outcome, Unknown):
        raise NotYet(outcome.reason, retry_at=outcome.retry_at)
    # It has been answered, so it is no longer on its way.
    effect = attempt.claim.effect = replace(attempt.effect, strays_until=strays_until)
    match outcome:
        case Published():
            accepted = replace(edit.edited, accepted=edit.edited.accepted + 1)
            attempt.save(Change(correcting.landed(effect, edit.post, accepted)))
            attempt.lane.worked()
        case NothingWritten(Gone() as gone):
            return gone
        case NothingWritten(problem):
            raise problem
    return None


def _ask(
    attempt: Attempt, record: ArticleRecord, why: Reason, edit: Edit | None = None, **about: Any
) -> Change:
    text = why.text + (_first_change(attempt.job().draft, edit.job.draft) if edit else "")
    why = amended(why, text=attempt.lane.scrub(text)[:MAX_TEXT])
    return correcting.asking(attempt.effect, why, record.content, **about)


def _first_change(before: Draft, after: Draft) -> str:
    """Quote the first words that differ, as one more sentence of a question."""
    texts = (" ".join(before.parts), " ".join(after.parts)), (before.title, after.title)
    for old, new in ((old.split(), new.split()) for old, new in texts):
        if old != new:
            alike = takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))
            start = max(0, len(list(alike)) - 2)
            was, now = (" ".join(each[start : start + _WORDS_SHOWN])[:100] for each in (old, new))
            return f". The edit changes “{was}” to “{now}”"
    return ""
