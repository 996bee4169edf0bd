"""Keeps an effect in step with its article: its content, its holds, and edits of its source."""

from msgspec.structs import replace

from postonce.clock import DAY
from postonce.ledger.items import ArticleRecord
from postonce.model import correcting, states, transitions
from postonce.model.effect import Effect
from postonce.model.reasons import FIRST_HOLDS, NOT_CHOSEN, SUSPENSIONS, Code, Reason
from postonce.model.transitions import Change

SECOND_CHANCE = 7 * DAY
"""This soon after first sight, an edit gives a failed or filtered-out effect another try."""


def updated(effect: Effect, record: ArticleRecord) -> Effect:
    """Return the effect with its article's present content."""
    return replace(
        effect,
        content=record.content,
        edit_number=record.edit_number,
        title=record.title,
        ready_at=effect.ready_at if effect.repost else record.ready_at,
        text_name=record.text_names.get(effect.lane, effect.text_name),
    )


def in_step(effect: Effect, record: ArticleRecord, now: float) -> Change | None:
    """Return the change that the article's record calls for in the effect, if any."""
    if not effect.untouched:
        noticed = with_edits(effect, record, now)
        return _reservation(noticed.effect if noticed else effect, record, now) or noticed
    current, edited = updated(effect, record), effect.content != record.content
    if edited and _is_left_out(effect, record):
        # A repeat comes back with its first post.
        why = Reason(Code.LEADER_GONE, NOT_CHOSEN.text) if effect.repeat else NOT_CHOSEN
        return transitions.skipped(current, why)
    match effect.state:
        case "skipped" if effect.parked and effect.code in (Code.FILTERED, Code.NO_LINK) and edited:
            return transitions.revived(current, record.hold, now)  # The writer looks again.
        case "skipped" if effect.code is Code.SKIPPED:
            change = Change(current)  # An `unskip` that has read the older record then fails.
        case "skipped" | "retracted":
            return None
        case "held":
            change = _held(current, record, now, edited=edited)
        case "scheduled" if record.suspension or (edited and record.hold):
            change = transitions.held(current, record.hold)
        case "failed" if edited and now < record.seen_at + SECOND_CHANCE and record.hold:
            change = transitions.held(current, record.hold)
        case "failed" if edited and now < record.seen_at + SECOND_CHANCE:
            change = transitions.edited(current, now)
        case "scheduled" if edited:
            change = transitions.edited(current, now)
        case _:
            change = Change(current, "edited")
    return None if change.effect == effect else change


def _is_left_out(effect: Effect, record: ArticleRecord) -> bool:
    waits = effect.parked or effect.state in states.OPEN
    named = effect.lane in record.left_out or effect.destination in record.left_out
    return waits and named and not effect.repost


def with_edits(effect: Effect, record: ArticleRecord, now: float) -> Change | None:
    """Have the writer look at an effect that is posted, or may be, and whose source was edited."""
    if effect.untouched:
        return None
    noticed = correcting.noticed(effect, record.edit, record.hold, now)
    if noticed.correcting and noticed != effect:
        noticed = replace(noticed, due=min(now, effect.due or now))
    return None if noticed == effect else Change(noticed)


def _held(effect: Effect, record: ArticleRecord, now: float, *, edited: bool) -> Change:
    if effect.code in FIRST_HOLDS:
        # One that only this destination has must not be forgotten under another reason.
        why = record.hold if record.held else None
    elif effect.code in (*SUSPENSIONS, Code.EDITED_SINCE_APPROVAL) or edited:
        if (why := record.hold) is None:
            return transitions.hold_ended(effect, now)
    else:
        why = record.suspension
    return transitions.held(effect, why) if why and why != effect.why else Change(effect, "edited")


def _reservation(effect: Effect, record: ArticleRecord, now: float) -> Change | None:
    """Tell the owner if a platform is about to publish an article that has been withdrawn."""
    why = record.suspension
    reserved = effect.state == "published" and effect.posts[0].public_at > now
    if not (reserved and why and why.code in (Code.WITHDRAWN, Code.DRAFT)):
        return None
    warning = Reason(Code.WITHDRAWN, f"{why.text}, but {effect.destination} has it scheduled")
    if warning == effect.why:
        return None
    warned = transitions.explained(effect, warning, warning_seen=False)
    return Change(warned, "withdrawn", notify=True)
