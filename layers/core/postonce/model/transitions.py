"""Every function that takes an effect from one state to another.

Each function is pure, from an effect and what happened to a `Change`. No other module gives an
effect a state, and the ledger refuses to store a transition that is not in `states.TRANSITIONS`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from dataclasses import replace as amended
from typing import Any

from msgspec.structs import replace

from postonce.model.effect import (
    OTHER_TIMING,
    Effect,
    Failure,
    Intent,
    Origin,
    Post,
    State,
    Task,
    Waiver,
)
from postonce.model.evidence import Evidence
from postonce.model.outcomes import Receipt
from postonce.model.reasons import Code, Reason
from postonce.model.states import Trigger
from postonce.model.stored import ContentRef

_ACCOUNT_PROBLEMS = (Code.THROTTLED, Code.UNAUTHORIZED)
"""These are remembered with the account, not with each effect."""

HOW: dict[Origin, str] = {
    "sent": "Posted",
    "found": "Found on the platform after its answer was lost",
    "adopted": "The account already showed this article, so nothing was sent",
    "person": "A person says that it is posted",
}


@dataclass(frozen=True)
class Standing:
    """How a waiting effect stands in a line."""

    line: str
    behind_key: str | None = None
    """The effect that it waits for there. Without one, all behind it wait at least as long."""


@dataclass(frozen=True)
class Change:
    """An effect's next version, and what else its transaction does."""

    effect: Effect
    what: str | None = None
    """The history's word for it. Without one, or if nothing a person sees differs, no entry."""
    trigger: Trigger | None = None
    """Needed only if the state changes."""
    cap: int | None = None
    """Take the intent's or the booked slot too, if its day has fewer holders than this."""
    count_on: str | None = None
    """Count the effect on this local date whatever the cap says: its post is already there."""
    free: str | None = None
    """Give this date's slot back."""
    disowned: str | None = None
    """The id of a post that was wrongly taken for this effect's, and may now be another's."""
    notify: bool = False
    """Have health tell the owner, although the effect asks nothing."""
    standing: Standing | None = None
    """Put the effect in a line. Any change without this takes it out, to be looked at when due."""


# Changes that keep the state


def explained(effect: Effect, why: Reason, **fields: Any) -> Effect:
    """Give the effect another reason."""
    return replace(
        effect,
        reason=why.text,
        code=why.code,
        resembles=why.resembles,
        look_at=why.look_at,
        **fields,
    )


def progressed(effect: Effect, why: Reason, due: float | None, **fields: Any) -> Effect:
    """Give the effect a reason and a due time, and reset its retry count."""
    reset = {"tries": 0, "stuck_since": None, "failure": None, "backoff": False}
    return explained(effect, why, due=due, **(reset | fields))


def waiting(effect: Effect, why: Reason, until: float, **fields: Any) -> Change:
    """Put the effect off for its calendar, its cap or another effect. That erases no failure."""
    if effect.failure and effect.untouched and effect.failure.why.code not in _ACCOUNT_PROBLEMS:
        fields = {"stuck_since": effect.stuck_since, "failure": effect.failure} | fields
    return Change(progressed(effect, why, until, **fields), "waiting")


def woken(effect: Effect, now: float) -> Change:
    """Have the writer look again at a waiting effect, wherever in a line it stands."""
    return Change(replace(effect, due=now, line=None))


def delayed(effect: Effect, why: Reason, *, now: float, due: float, backoff: bool = True) -> Change:
    """Put the effect off because something went wrong, and count the try."""
    since, tries = effect.stuck_since or now, effect.tries + 1
    later = explained(effect, why, due=due, backoff=backoff, tries=tries, stuck_since=since)
    return Change(replace(later, failure=Failure(why=why, at=now)), "delayed")


def with_evidence(effect: Effect, update: Callable[[Evidence], Evidence]) -> Effect:
    """Record what is now known about the open intent."""
    assert effect.intent is not None
    return replace(effect, intent=replace(effect.intent, evidence=update(effect.intent.evidence)))


def duplicated(effect: Effect, posts: Sequence[Post]) -> Change:
    """Record more copies of the post than there should be."""
    duplicates = (*effect.duplicates, *posts)
    text = f"The platform shows {len(duplicates)} more of this post than it should"
    why = Reason(Code.DUPLICATES, text)
    return Change(explained(effect, why, duplicates=duplicates, warning_seen=False), "duplicate")


def reported(effect: Effect, why: Reason) -> Change:
    """Record the platform's bad news about a post. It stays published, and is not sent again."""
    if effect.feedback == why.text:
        return Change(effect)
    return Change(explained(effect, why, feedback=why.text, warning_seen=False), why.code.value)


def removal_requested(
    effect: Effect, task: Task, text: str, now: float, named: Sequence[str] = ()
) -> Change:
    """Have the writer remove the effect's posts or spare copies. `named` need not be ours."""
    why = Reason(Code.REMOVAL_REQUESTED, text)
    return Change(
        progressed(effect, why, now, task=task, named_for_removal=tuple(named)), "retract"
    )


# Arriving


def planned(state: State, why: Reason, *, now: float, **fields: Any) -> Change:
    """Create an effect that is scheduled, held or skipped."""
    effect = Effect(state=state, reason="", due=now if state == "scheduled" else None, **fields)
    refused = why.code is Code.REFUSED_DAY_FULL
    return Change(explained(effect, why), state, Trigger.PLANNED, notify=refused)


def edited(effect: Effect, now: float) -> Change:
    """Have the writer look again at an unsent effect whose article has changed."""
    why = Reason(Code.EDITED, "The article was edited")
    return Change(explained(effect, why, state="scheduled", due=now), "edited", Trigger.EDITED)


def held(effect: Effect, why: Reason | None) -> Change:
    """Hold an effect that has not begun, until a person approves it or the cause ends."""
    assert why is not None
    return Change(progressed(effect, why, None, state="held"), "held", Trigger.HELD)


def hold_ended(effect: Effect, now: float) -> Change:
    why = Reason(Code.HOLD_ENDED, "What it was held for no longer applies")
    return Change(progressed(effect, why, now, state="scheduled"), "released", Trigger.HOLD_ENDED)


def revived(effect: Effect, hold: Reason | None, now: float) -> Change:
    """Take back a skip that no person chose. With `hold`, the effect is held instead."""
    state: State = "held" if hold else "scheduled"
    why = hold or Reason(Code.WANTED_AFTER_ALL, "Its destination takes it after all")
    wanted = explained(effect, why, state=state, due=None if hold else now)
    return Change(_resumed(wanted), state, Trigger.REVIVED)


def skipped(effect: Effect, why: Reason) -> Change:
    """Send nothing more. The intent and the slot stay, since the write may have landed."""
    after = progressed(effect, why, None, state="skipped", parked=False, mentions=())
    return Change(after, "skipped", Trigger.SKIPPED)


def turned_away(effect: Effect, why: Reason) -> Change:
    """Skip an effect whose day is full, and tell the owner. If they retry it, it waits in line."""
    return amended(skipped(replace(effect, refusable=False), why), notify=True)


def parked(effect: Effect, why: Reason) -> Change:
    """Skip a waiting effect for as long as the config, or its article, rules it out."""
    if effect.trial:  # Nobody watches it later, and another account would get it as an article.
        return skipped_by_person(effect, why)
    change = skipped(effect, why)
    return amended(change, effect=replace(change.effect, parked=True, timing=OTHER_TIMING))


# Sending


def intending(
    effect: Effect, intent: Intent, *, draft: ContentRef, parts: int, cap: int | None, note: str
) -> Change:
    """Open an intent. The effect stays due, so that whoever next claims it finds the intent."""
    what = f"part {intent.part + 1} of {parts}" if parts > 1 else "the post"
    why = Reason(Code.SENDING, f"Sending {what}{' again' if intent.sends > 1 else ''}{note}")
    sending = explained(effect, why, state="sending", intent=intent, draft=draft, parts=parts)
    if effect.trial:  # It goes on to search for this write, and to repeat it.
        sent = {
            "payload": intent.payload,
            "first_at": intent.first_at,
            "settle_at": intent.settle_at,
        }
        sending = replace(sending, trial=replace(effect.trial, **sent))
    return Change(sending, "intent", Trigger.INTENT_SAVED, cap=cap)


def received(effect: Effect, part: int, receipt: Receipt, origin: Origin, now: float) -> Change:
    """Record a post. It is accepted in any state, at most once per id, and undoes no retraction."""
    post = Post(receipt=receipt, part=part, origin=origin, seen_at=now)
    if any(known.receipt.id == receipt.id for known in effect.posts):
        return Change(effect)
    others = tuple(known for known in effect.duplicates if known.receipt.id != receipt.id)
    if effect.state != "retracted" and part < len(effect.posts) and _is_proxy(effect.posts[part]):
        posts = (*effect.posts[:part], post, *effect.posts[part + 1 :])
        due = effect.due if effect.state == "skipped" else effect.due or now
        return Change(replace(effect, posts=posts, due=due), "receipt")
    if effect.state == "retracted" or part != len(effect.posts):
        return Change(effect) if others != effect.duplicates else duplicated(effect, [post])
    effect = replace(effect, posts=(*effect.posts, post), duplicates=others)
    if effect.intent and effect.intent.sends > 1:
        effect = replace(effect, strays_until=max(effect.strays_until, effect.intent.settle_at))
    effect = replace(effect, intent=None, earlier=None, mentions=())
    effect = _resumed(effect) if effect.state == "skipped" and part + 1 >= effect.parts else effect
    so_far = Reason(Code.POSTED, f"{HOW[origin]}: part {part + 1} of {effect.parts}")
    if len(effect.posts) >= effect.parts:
        effect = progressed(effect, Reason(Code.POSTED, HOW[origin]), now, state="published")
    elif effect.state == "skipped":
        effect = progressed(effect, so_far, None)
    else:
        effect = progressed(effect, so_far, now, state="sending")
    return Change(effect, "receipt", Trigger.RECEIPT)


def refused(effect: Effect, then: Callable[[Effect], Change], *, keep_slot: bool) -> Change:
    """Record that a request provably wrote nothing. `then` says when, or whether, to try again.

    A refusal speaks for one request alone. After a resend the intent stays open, since an earlier
    send may have landed.
    """
    assert effect.intent is not None
    resent = effect.intent.sends > 1
    change = then(replace(effect, state="uncertain") if resent else _without_intent(effect))
    free = None if resent or keep_slot else _provably_unused_slot(effect)
    return amended(change, what="refused", trigger=change.trigger or Trigger.REFUSED, free=free)


def stopped(effect: Effect, why: Reason, due: float) -> Change:
    """End an effect that cannot go on: `failed` if provably nothing was posted, else a question."""
    if effect.untouched:
        return Change(progressed(effect, why, None, state="failed"), "failed", Trigger.REJECTED)
    done = f"{len(effect.posts)} of {effect.parts} parts are posted. " if effect.posts else ""
    return asking(effect, amended(why, text=done + why.text), due)


def asking(effect: Effect, why: Reason, due: float | None) -> Change:
    """Put a question to a person. With a due time the writer reads on, and may answer it itself."""
    asked = explained(effect, why, state="attention", due=due, backoff=True)
    return Change(asked, "asked", Trigger.ASKED)


# Recovering and verifying


def unknown(effect: Effect, text: str, *, now: float, due: float, what: str = "unknown") -> Change:
    """Record that the open intent's outcome is not known, or still not."""
    why = Reason(Code.OUTCOME_UNKNOWN, text)
    change = delayed(replace(effect, state="uncertain"), why, now=now, due=due)
    return amended(change, what=what, trigger=Trigger.OUTCOME_UNKNOWN)


def matched(
    effect: Effect, part: int, matches: Sequence[Receipt], origin: Origin, now: float
) -> Change:
    """Record what a read found. One match is the post; which of several is, a person must say."""
    if len(matches) == 1:
        return received(effect, part, matches[0], origin, now)
    posts = tuple(Post(receipt=each, part=part, origin=origin, seen_at=now) for each in matches)
    text = f"The account shows {len(posts)} posts that match; nothing more was sent"
    several = replace(effect, duplicates=posts, warning_seen=False)
    return asking(several, Reason(Code.SEVERAL_MATCHES, text), None)


def mentioned(effect: Effect, posts: Sequence[Receipt]) -> Change:
    """Ask whether a post that somebody else made is this article's announcement."""
    shown = ", ".join(post.url or post.id for post in posts[:3])
    text = f"The account has a post that may announce it, which postonce did not make: {shown}"
    plain = tuple(Receipt(id=p.id, url=p.url, at=p.at, ref=p.ref) for p in posts)
    return asking(replace(effect, mentions=plain), Reason(Code.MENTIONED, text), None)


def proved_absent(effect: Effect, now: float) -> Change:
    """Close an intent whose write, by the platform's proof, never landed and never will."""
    why = Reason(Code.PROVED_ABSENT, "The platform proved that nothing was posted; starting again")
    fresh = progressed(_without_intent(effect), why, now)
    return Change(fresh, "read", Trigger.PROVED_ABSENT, free=_provably_unused_slot(effect))


def released(effect: Effect, now: float) -> Change:
    """Close an intent on a person's word.

    That is not proof, so the slot stays taken, and a repeatable write keeps its identity.
    """
    assert effect.intent is not None
    why = Reason(Code.NOT_POSTED, "Still not found, and a person said that it was not posted")
    fresh = progressed(_without_intent(effect), why, now, earlier=effect.intent.payload)
    return Change(fresh, "read", Trigger.NOT_POSTED)


def missing(effect: Effect, why: Reason, *, now: float, due: float) -> Change:
    """Record that a post with a receipt is not there when it is read back."""
    change = delayed(replace(effect, state="uncertain"), why, now=now, due=due)
    return amended(change, what="read", trigger=Trigger.MISSING)


def verified(effect: Effect, now: float, remark: str = "") -> Change:
    """Finish an effect whose posts were all read back, as far as the platform allows."""
    read = all(post.check == "verified" for post in effect.posts)
    text = f"{HOW[effect.posts[0].origin]}; {'verified' if read else 'it cannot be read back'}"
    if scheduled := any(post.check == "scheduled" for post in effect.posts):
        text = f"{HOW[effect.posts[0].origin]}; scheduled on the platform"
    text += f". {remark}" if remark else ""
    why = effect.why if effect.feedback or effect.uncorrected else Reason(Code.POSTED, text)
    done = progressed(effect, why, None, state="published")
    if read:
        return Change(replace(done, verified_at=now), "verified", Trigger.VERIFIED)
    return Change(done, "read" if scheduled else "unverifiable", Trigger.VERIFIED)


def retracted(
    effect: Effect, removed: Sequence[Post], *, left: Sequence[Post], doubt: Reason | None = None
) -> Change:
    """Finish a retraction. The ids stay known, so that a late receipt for one is no new post.

    `doubt` is the warning that one of its posts may still be up.
    """
    text = "Removed from the platform" if removed else "No post was found, and none will be sent"
    text += f". {len(left)} that postonce did not make are still there" if left else ""
    gone = tuple(replace(post, check="gone") for post in removed)
    done = progressed(effect, doubt or Reason(Code.REMOVED, text), None, state="retracted")
    done = replace(done, task=None, posts=gone, duplicates=tuple(left), warning_seen=False)
    return Change(done, "retracted", Trigger.RETRACTED)


# A person's decisions


def approved(effect: Effect, text: str, now: float, *waive: Waiver) -> Change:
    """Let a held effect go, or a scheduled one pass the checks in `waive`."""
    why = Reason(Code.APPROVED, text)
    going = progressed(_waiving(effect, *waive), why, now, state="scheduled", recheck=True)
    going = replace(going, timing="") if effect.state == "held" else going
    return Change(going, "approved", Trigger.APPROVED)


def vouched_for(effect: Effect, post: Post, now: float) -> Change:
    """Record, on a person's word, the post of the first part that has none or is missing."""
    part = effect.part_in_doubt
    after = received(
        replace(effect, posts=effect.posts[:part]), part, post.receipt, post.origin, now
    ).effect
    if later := effect.posts[part + 1 :]:
        # They have receipts of their own, and would be sent again if they were forgotten.
        posts = (*after.posts, *later)
        state = "published" if len(posts) >= effect.parts else after.state
        after = replace(after, posts=posts, state=state, due=now, intent=effect.intent)
    return Change(replace(after, task=None), "posted", Trigger.RECEIPT)


def renamed_post(effect: Effect, post: Post, now: float) -> Change:
    """Put the post that a person now names in place of the one that was taken for the effect's."""
    wrong = effect.correctable
    assert wrong is not None
    posts = tuple(replace(post, part=each.part) if each == wrong else each for each in effect.posts)
    others = tuple(each for each in effect.duplicates if each.receipt.id != post.receipt.id)
    why = Reason(Code.POSTED, "A person corrected its URL")
    after = progressed(effect, why, now, posts=posts, duplicates=others, verified_at=None)
    disowned = wrong.receipt.id if wrong.receipt.id != post.receipt.id else None
    return Change(after, "posted", disowned=disowned)


def said_not_posted(effect: Effect, now: float) -> Change:
    """Take a person's "not posted". An open intent is read once more before it closes."""
    why = Reason(Code.NOT_POSTED, "A person says that it was not posted")
    if effect.intent:
        intent = replace(effect.intent, released=True)
        after = progressed(effect, why, now, state="uncertain", intent=intent, duplicates=())
    elif effect.adopted:
        others = (*effect.ruled_out, *(post.receipt.id for post in effect.posts))
        fresh = replace(effect, posts=(), ruled_out=others, verified_at=None)
        after = _restarted(fresh, why, now)
    else:
        after = _restarted(replace(effect, posts=effect.posts[: effect.part_in_doubt]), why, now)
    after = _resumed(after) if effect.state == "skipped" else after
    return Change(after, "not posted", Trigger.NOT_POSTED)


def retried(effect: Effect, now: float) -> Change:
    """Start again at the first part without a receipt, past the filters and a check that asked."""
    fresh = _waiving(effect, "filters")
    fresh = _waiving(fresh, "restore") if effect.code is Code.RESTORED else fresh
    fresh = _waiving(fresh, "reach") if effect.code is Code.OUT_OF_REACH else fresh
    others = (*effect.ruled_out, *(post.id for post in effect.mentions))
    duplicates = effect.duplicates if effect.posts else ()
    fresh = replace(fresh, duplicates=duplicates, ruled_out=others, mentions=(), timing="")
    why = Reason(Code.RETRY, "A person asked for another try")
    return Change(_restarted(fresh, why, now), "retry", Trigger.RETRIED)


def skipped_by_person(effect: Effect, why: Reason) -> Change:
    """Skip for good. That also answers whatever warning the effect had."""
    final = replace(effect, task=None, warning_seen=True, skipped_by_person=True)
    return skipped(replace(final, held_for=effect.why if effect.state == "held" else None), why)


def unskipped(effect: Effect, hold: Reason | None, now: float) -> Change:
    """Take back a person's skip. Unlike a retry, it passes no filter and no hold."""
    after = _restarted(effect, Reason(Code.UNSKIPPED, "A person took the skip back"), now)
    if effect.untouched and (hold := hold or effect.held_for):
        after = explained(after, hold, state="held", due=None)
    return Change(replace(after, held_for=None), "unskipped", Trigger.UNSKIPPED)


def rescheduled(
    effect: Effect, text: str, *, at: float, now: float, day: str, cap: int | None
) -> Change:
    """Give an unsent effect a person's time. Under a cap it keeps a slot on that `day`."""
    moved = replace(effect, send_at=at, booked=day if cap else None, bumped_to=None)
    if effect.state != "held":
        moved = explained(moved, Reason(Code.RESCHEDULED, text), due=now, backoff=False)
    return Change(moved, "rescheduled", cap=cap)


def _restarted(effect: Effect, why: Reason, now: float) -> Effect:
    # An earlier skip must not hide a new warning.
    effect = progressed(effect, why, now, task=None, warning_seen=False)
    return _without_intent(_resumed(effect) if effect.state == "skipped" else effect)


def _resumed(effect: Effect) -> Effect:
    """Mark an effect that is leaving `skipped`."""
    return replace(effect, skipped_by_person=False, parked=False, resumed=True, recheck=True)


def _without_intent(effect: Effect) -> Effect:
    if effect.posts:
        return replace(effect, intent=None, state="sending")
    return replace(effect, intent=None, state="scheduled", draft=None, parts=1, recheck=True)


def _waiving(effect: Effect, *checks: Waiver) -> Effect:
    return replace(effect, waived=tuple(dict.fromkeys((*effect.waived, *checks))))


def _provably_unused_slot(effect: Effect) -> str | None:
    return effect.intent.slot if effect.intent and effect.earlier is None else None


def _is_proxy(post: Post) -> bool:
    """Whether only a person's word or a container stands for it, so a real receipt replaces it."""
    if post.origin == "person":
        return post.check != "verified"
    return post.origin == "found" and post.receipt.url is None
