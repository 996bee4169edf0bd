"""One decision about several posts at once: skip, unskip, reschedule, retract, or an answer.

Each post that the decision does not fit is left as it is, and the answer says why.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from dataclasses import replace as amended
from functools import partial

from msgspec.structs import replace

from postonce.calendar import moments
from postonce.calendar.schedule import local_day, local_time
from postonce.delivery.writer_run import WriterRun
from postonce.errors import InputError
from postonce.ledger import standing
from postonce.ledger.ledger import Ledger
from postonce.model import events, states, transitions
from postonce.model.effect import Effect
from postonce.model.reasons import NOT_TAKEN, Code
from postonce.model.transitions import Change
from postonce.operations import decisions, holds, resolve, vouching
from postonce.operations.decisions import ActionDeclined, NotApplicable
from postonce.storage.errors import Conflict

type Decide = Callable[[Effect], Change | None]
"""It returns None for a post that is as the person wants it already."""


@dataclass
class Outcome:
    """What became of a request about several posts."""

    changed: list[Effect] = field(default_factory=list)
    unchanged: list[Effect] = field(default_factory=list)
    """Those that were as the person wants them already."""
    left: list[tuple[Effect, str]] = field(default_factory=list)
    """Those that the request does not fit, each with the reason."""


def carry_out(run: WriterRun, request: events.Several) -> Outcome:
    ledger = Ledger(run.runtime, request.who)
    decide = _decision(run, request)
    outcome = Outcome()

    def if_as_seen(effect: Effect) -> Change | None:
        decisions.require_as_seen(request.versions[effect.key], effect)
        return decide(effect)

    seen, changes = resolve.as_seen(ledger, request.versions), []
    for effect in seen:
        with suppress(NotApplicable):
            changes += [(effect, change)] if (change := decide(effect)) else []
    stored = ledger.effects.change_together(changes)
    for effect in seen:
        try:
            after = stored.get(effect.key) or ledger.effects.amend(effect.key, if_as_seen) or effect
        except NotApplicable as refusal:
            outcome.left.append((effect, str(refusal)))
        except ActionDeclined:
            outcome.left.append((effect, "It changed at that very moment; look again"))
        except Conflict:  # Only a booking has a condition of its own.
            outcome.left.append((effect, _day_is_full(run, effect)))
        else:
            (outcome.unchanged if after == effect else outcome.changed).append(after)
    if isinstance(request, events.ResolveAll) and request.decision == "not-posted":
        _leave_unsettled(run, outcome)
    return outcome


def _leave_unsettled(run: WriterRun, outcome: Outcome) -> None:
    """Report as left alone those whose request may still land, which "not posted" cannot cover."""
    answered, outcome.changed = outcome.changed, []
    for effect in answered:
        if effect.intent and not effect.intent.released:
            early = decisions.TooEarly(effect.intent.settle_at)
            outcome.left.append((effect, early.advice(run.config.zone)))
        else:
            outcome.changed.append(effect)


def followers(ledger: Ledger, moved: list[Effect], now: float) -> list[Effect]:
    """Have the writer look again at what waits for these posts, since it slept until their time."""
    records = ledger.articles.get_many({effect.article for effect in moved}).values()
    return ledger.effects.amend_each(
        (key for record in records for key in record.effects),
        lambda each: transitions.woken(each, now) if each.follows else None,
    )


def _decision(run: WriterRun, request: events.Several) -> Decide:
    now = run.clock.now()
    match request:
        case events.Skip():
            return partial(_skip, run)
        case events.Unskip():
            return partial(_unskip, run)
        case events.ResolveAll():
            return partial(_answer, run, request.decision)
        case events.RetractAll():
            return partial(_retract, now)
        case events.Reschedule():
            try:
                return partial(_reschedule, run, moments.parse(request.when, now, run.config.zone))
            except ValueError as error:
                raise InputError(f"when: {error}") from None
    raise AssertionError(request)


def _answer(run: WriterRun, decision: str, effect: Effect) -> Change:
    now = run.clock.now()
    about_article = effect.state == "held" and not effect.released_by_config
    if about_article or effect.uncorrected or effect.postdated:
        raise NotApplicable("It needs an answer of its own, with `postonce resolve`")
    match decision:
        case "posted":
            post = vouching.named_post(run, effect, None)
            day = vouching.day_to_count(run, effect, post)
            return amended(decisions.posted(effect, post, now), count_on=day)
        case "not-posted":
            return decisions.not_posted(effect, now)
        case "retry":
            return decisions.retry(effect, now)
        case "skip":
            return decisions.skip(effect)
        case "approve":
            return decisions.approve(effect, now)
    return decisions.dismiss(effect)


def _skip(run: WriterRun, effect: Effect) -> Change | None:
    if effect.state == "published":
        raise NotApplicable(f"{_sent(run, effect)}; `postonce retract` removes it")
    if effect.removing:
        return None  # Nothing more is sent, and a skip would call the removal off.
    return _stop(effect, "A person skipped it")


def _stop(effect: Effect, text: str) -> Change | None:
    """Make sure that nothing more of an unpublished post is sent, whatever is edited later."""
    settled = effect.code in (Code.MOVED, Code.SAME_ARTICLE)
    if effect.state == "retracted" or effect.skipped_by_person or settled:
        return None
    if effect.state == "skipped" and effect.code in NOT_TAKEN and not effect.parked:
        return Change(replace(effect, skipped_by_person=True), "skipped")  # It keeps its reason.
    return decisions.skip(effect, text)


def _unskip(run: WriterRun, effect: Effect) -> Change | None:
    if effect.state != "skipped" or not effect.skipped_by_person:
        return None
    if effect.code in NOT_TAKEN:
        return Change(replace(effect, skipped_by_person=False), "unskipped")
    if effect.may_be_posted:
        raise NotApplicable(decisions.IN_DOUBT)
    if effect.trial or effect.removing:
        raise NotApplicable("It is not meant to stay on the platform")
    record = run.ledger.articles.completed(holds.article_of(run.ledger, effect))
    if effect.code is Code.ALREADY_POSTED or record.same_as:
        raise NotApplicable(f"{effect.reason}; `postonce repost` posts an article again")
    current = standing.updated(effect, record) if effect.untouched else effect
    return transitions.unskipped(current, record.hold, run.clock.now())


def _retract(now: float, effect: Effect) -> Change | None:
    if effect.task == "retract" or (effect.state == "retracted" and not effect.duplicates):
        return None
    if effect.untouched and not any(post.ours for post in effect.duplicates):
        return _stop(effect, "A person retracted the article before this was sent")
    try:
        return decisions.retract(effect, now, duplicates=False)
    except NotApplicable as refusal:
        if effect.state in states.OPEN:  # A thread that somebody else began must not go on.
            return decisions.skip(effect, str(refusal))
        raise


def _reschedule(run: WriterRun, at: float, effect: Effect) -> Change | None:
    destination, zone = run.destination_of(effect), run.config.zone
    if effect.state == "published":
        raise NotApplicable(f"{_sent(run, effect)}, so it cannot be moved")
    if not effect.untouched and effect.state not in ("skipped", "retracted"):
        raise NotApplicable("Sending has begun, so it cannot be moved")
    if effect.state not in ("scheduled", "held") or destination is None:
        raise NotApplicable(f"It is not waiting to be sent: {effect.reason}")
    if effect.send_at == at:
        return None
    text = f"A person moved it to {local_time(at, zone)}"
    return transitions.rescheduled(
        effect, text, at=at, now=run.clock.now(), day=local_day(at, zone), cap=destination.per_day
    )


def _sent(run: WriterRun, effect: Effect) -> str:
    public_at = effect.posts[0].public_at
    if public_at > run.clock.now():
        return f"The platform has it scheduled for {local_time(public_at, run.config.zone)}"
    return "It is published already"


def _day_is_full(run: WriterRun, effect: Effect) -> str:
    destination = run.destination_of(effect)
    cap = destination and destination.per_day
    return f"That day is full, with per_day = {cap}; choose another day, or raise the cap"
