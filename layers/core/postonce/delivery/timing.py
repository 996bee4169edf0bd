"""Whether an effect's turn has come: its filters, what it waits for, its calendar and its cap."""

from dataclasses import dataclass
from dataclasses import replace as amended

from postonce import platforms
from postonce.calendar import filters, notation, schedule
from postonce.clock import MINUTE
from postonce.compose.templates import needs_link
from postonce.config import Config
from postonce.delivery import releases
from postonce.delivery.attempt import Attempt
from postonce.model import transitions
from postonce.model.destination import Destination
from postonce.model.effect import Effect, effect_key
from postonce.model.reasons import Code, Reason
from postonce.model.transitions import Change, Standing

POLL_SECONDS = MINUTE
PERSON_POLL_SECONDS = 15 * MINUTE


@dataclass(frozen=True)
class Turn:
    """The calendar's leave to send an effect now."""

    go: schedule.Go
    after: Effect | None
    """The published effect that it waited for."""


def after_key(effect: Effect, destination: Destination, config: Config) -> str | None:
    """Return the key of the effect that this one waits for, if its destination has an `after`."""
    if destination.after is None:
        return None
    first = config.destinations[destination.after]
    return effect_key(first.platform, first.targets[0], effect.article)


def turn(attempt: Attempt) -> Turn | Change:
    """Return the effect's turn if it has come, and else the change that delays or skips it."""
    effect, destination, config = attempt.effect, attempt.destination, attempt.run.config
    if "filters" not in effect.waived and effect.destination == destination.name:
        objection = filters.objection(destination, attempt.article, effect.source, config.sources)
        if objection:
            return transitions.parked(effect, Reason(Code.FILTERED, objection))
    found = _by_its_time(attempt)
    if isinstance(found, Change):
        return releases.still_waiting(attempt, found)
    return releases.hold(attempt) or found


def _by_its_time(attempt: Attempt) -> Turn | Change:
    effect, destination = attempt.effect, attempt.destination
    ready_at = _repeat_time(attempt) if effect.repeat else effect.ready_at
    if isinstance(ready_at, Change):
        return ready_at
    after = _after(attempt)
    if isinstance(after, Change):
        return after
    if after:
        ready_at = max(ready_at, schedule.ready_after(destination, after.posts[0].public_at))
    go = _calendar(attempt, ready_at)
    return go if isinstance(go, Change) else Turn(go, after)


def day_is_full(attempt: Attempt, day: str) -> Change:
    """Put the effect off because another took the last slot. Its next look finds an opening."""
    if refused := refusal(attempt, attempt.effect, day):
        return refused
    tomorrow = schedule.end_of(day, attempt.run.config.zone)
    due = min(tomorrow, attempt.now() + POLL_SECONDS) if attempt.destination.at else tomorrow
    return transitions.waiting(
        attempt.effect, Reason(Code.DAY_FULL, f"{day} is full"), due, bumped_to=tomorrow
    )


def refusal(attempt: Attempt, effect: Effect, day: str) -> Change | None:
    """Return the change for a full day, if the effect is not one that may wait for the next."""
    if not (effect.refusable and attempt.destination.refuses):
        return None
    return transitions.turned_away(effect, schedule.refusal(attempt.destination, day))


def _calendar(attempt: Attempt, ready_at: float) -> schedule.Go | Change:
    effect, destination, zone = attempt.effect, attempt.destination, attempt.run.config.zone
    # Without `at` the slots alone decide, so a raised cap takes effect today.
    bumped_to = effect.bumped_to if destination.at else None
    now = attempt.now()
    while True:
        planned = schedule.planned_time(
            destination, zone, ready_at=ready_at, bumped_to=bumped_to, send_at=effect.send_at
        )
        go = schedule.decide(destination, zone, planned=planned, now=now)
        if isinstance(go, schedule.Wait):
            why, until = Reason(Code.CALENDAR, go.reason), go.until
        elif destination.per_day and planned in attempt.lane.awaited:
            # The opening came during this run, after one ahead in the line was told to wait for it.
            why, until = effect.why, now + 1
        elif destination.per_day is None:
            return go
        else:
            chosen = planned == effect.send_at
            allowed, bumped_to = schedule.share(destination, zone, go.live_at or now, chosen=chosen)
            if attempt.ledger.slots.is_free(effect, go.day, allowed):
                return go
            if allowed == destination.per_day and (refused := refusal(attempt, effect, go.day)):
                return refused
            continue
        attempt.lane.awaited.add(planned)
        if bumped_to and destination.per_day:
            # Naming no day keeps a long queue from adding a line to each history every day.
            why = Reason(Code.DAY_FULL, f"In line, at most {destination.per_day} a day")
        change = transitions.waiting(effect, why, until, bumped_to=bumped_to)
        return amended(change, standing=_under_cap(attempt, ready_at, bumped_to))


def _under_cap(attempt: Attempt, ready_at: float, bumped_to: float | None) -> Standing | None:
    """Return how a waiting effect stands in its cap's line, unless it has a time of its own."""
    effect, destination = attempt.effect, attempt.destination
    may_be_refused = effect.refusable and destination.refuses  # It has to hear of a full day.
    if not destination.per_day or effect.send_at or may_be_refused or ready_at > attempt.now():
        return None
    # Those behind it became ready later, unless another post made this one ready.
    in_order = ready_at == effect.ready_at
    if not (in_order or (bumped_to or 0) > ready_at + notation.seconds(destination.delay or "0s")):
        return None
    line = f"{destination.lane}/{destination.name}/{effect.target}"
    return Standing(line)


def _after(attempt: Attempt) -> Effect | Change | None:
    """Return the published effect that this one follows, if any, or the change that waits."""
    effect, name = attempt.effect, attempt.destination.after
    if effect.repost and attempt.article.url:
        return None  # The first posts have been put in order, and it needs no link from them.
    if attempt.article.note:
        return None  # It has no page to wait for.
    if not attempt.article.url and _is_half_planned(attempt):
        why = Reason(Code.FOLLOWS, "Waits for the post that may give it a link")
        return transitions.waiting(effect, why, attempt.now() + POLL_SECONDS, backoff=True)
    key = after_key(effect, attempt.destination, attempt.run.config)
    first = _or_its_replacement(attempt, key) if key else None
    if not attempt.article.url and (page := _only_page(attempt, first)):
        first, name = page, page.destination
    elif key is None:
        return None
    if first and first.code is Code.NOT_CHOSEN:
        first = None
    if first is None and (first := _under_former_account(attempt, name)) and not first.posts:
        why = Reason(Code.FOLLOWS, f"Waits for its post on {name}")
        return transitions.waiting(effect, why, attempt.now() + PERSON_POLL_SECONDS, backoff=True)
    if first is None:
        # The other destination was not chosen for it, or `after` was added later.
        if attempt.article.url:
            return None
        return transitions.parked(
            effect, Reason(Code.NO_LINK, f"It has no URL, and is not going to {name} to get one")
        )
    if first.state != "published":
        return _wait_for(attempt, first, f"its post on {name}")
    if first.posts[0].public_at > attempt.now():
        live = schedule.local_time(first.posts[0].public_at, attempt.run.config.zone)
        return transitions.waiting(
            effect, Reason(Code.CALENDAR, f"Goes live on {name} {live}"), first.posts[0].public_at
        )
    return first


def _or_its_replacement(attempt: Attempt, key: str) -> Effect | None:
    """Return the effect to follow. A repost follows the repost that replaces a retracted one."""
    first = attempt.ledger.effects.get(key)
    if not (first and first.state == "retracted" and attempt.effect.repost):
        return first
    reposts = [each for each in attempt.ledger.articles.other_occurrences(first) if each.repost]
    return max(reposts, key=lambda each: each.created_at, default=first)


def creates_page(destination: Destination) -> bool:
    """Say whether the destination's post is itself a page that others can link to."""
    return platforms.style_of(destination).creates_page


def _is_half_planned(attempt: Attempt) -> bool:
    """Say whether ingest has yet to create some of the article's effects, such as its page's."""
    record = attempt.ledger.articles.get(attempt.effect.article)
    return bool(record and record.plans)


def _only_page(attempt: Attempt, after: Effect | None) -> Effect | None:
    """Return the effect that makes the page of an article with no URL, if it is to be awaited."""
    own, config, article = attempt.destination, attempt.run.config, attempt.article
    if creates_page(own) or (own.name in article.text and not needs_link(article.text[own.name])):
        return None
    if after and own.after:  # That comes first, and may be the page.
        leader = config.destinations[own.after]
        if after.state != "published" or creates_page(leader):
            return None
    for other in config.destinations.values() if article.markdown or article.html else ():
        step = other
        while step.after and step.name != own.name:
            step = config.destinations[step.after]
        if step.name != own.name and creates_page(other):
            key = effect_key(other.platform, other.targets[0], attempt.effect.article)
            page = _or_its_replacement(attempt, key)
            if page and page.state not in ("skipped", "retracted"):
                return page
    return None


def _under_former_account(attempt: Attempt, name: str | None) -> Effect | None:
    """Return the article's effect on the account that this destination named before.

    It is one that has been posted there, or else one that is yet to move to the new account.
    """
    ledger, article = attempt.ledger, attempt.effect.article
    platform = attempt.run.config.destination(name or "").platform
    keys = ledger.articles.existing(article).effects
    others = ledger.effects.get_many(key for key in keys if key.startswith(f"{platform}:"))
    former = [each for each in others if each.destination == name]
    moving = (
        each
        for each in former
        if (each.parked or each.state == "scheduled")
        and not each.occurrence
        and attempt.run.config.successor_for(each)
    )
    return next((each for each in former if each.posts), None) or next(moving, None)


def _repeat_time(attempt: Attempt) -> float | Change:
    """Return when a repeat may go, or the change that waits for the first post or skips it."""
    effect, again = attempt.effect, attempt.destination.again
    if effect.occurrence > len(again):
        return transitions.parked(
            effect, Reason(Code.NO_SUCH_REPEAT, "The destination no longer asks for this repeat")
        )
    first = attempt.ledger.effects.get(effect_key(effect.platform, effect.target, effect.article))
    assert first is not None  # It is created before its repeats, and nothing deletes it.
    span = notation.seconds(again[effect.occurrence - 1])
    if first.state != "published":
        return _wait_for(attempt, first, "the first post", span)
    if first.posts[0].check == "gone":
        return transitions.skipped(effect, Reason(Code.LEADER_GONE, "The first post was deleted"))
    previous_at = None
    if effect.occurrence > 1:
        key = effect_key(effect.platform, effect.target, effect.article, effect.occurrence - 1)
        if (previous := attempt.ledger.effects.get(key)) and previous.posts:
            previous_at = previous.posts[0].public_at
    first_at = first.posts[0].public_at
    return schedule.ready_again(attempt.destination, effect.occurrence, first_at, previous_at)


def _wait_for(attempt: Attempt, first: Effect, what: str, span: float = 0) -> Change:
    if first.state in ("skipped", "retracted"):
        return transitions.skipped(
            attempt.effect, Reason(Code.LEADER_GONE, f"It follows {what}, which was {first.state}")
        )
    now = attempt.now()
    if first.due is None or first.state == "attention":
        due, backoff = now + PERSON_POLL_SECONDS, True
    elif first.due <= now:
        due, backoff = now + POLL_SECONDS, True
    else:
        due, backoff = first.due, first.backoff
    if span:
        due, backoff = now + max(span, POLL_SECONDS), False
    why = Reason(Code.FOLLOWS, f"Waits for {what}")
    change = transitions.waiting(attempt.effect, why, due, backoff=backoff)
    if first.line and not attempt.effect.repost:  # A repost has another place than its article.
        return amended(change, standing=Standing(first.line, behind_key=first.key))
    return change
