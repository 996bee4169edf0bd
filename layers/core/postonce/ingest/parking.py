"""Ends a skip or a hold that an edit of the config caused, once a later edit allows."""

from functools import partial

from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.calendar import filters
from postonce.clock import DAY
from postonce.config import Config
from postonce.ingest import planning
from postonce.ledger import standing
from postonce.ledger.items import ArticleRecord
from postonce.ledger.ledger import Ledger
from postonce.model import transitions
from postonce.model.destination import Destination
from postonce.model.effect import Effect, effect_key
from postonce.model.reasons import Code, Reason
from postonce.model.transitions import Change

STALE = 7 * DAY
"""What was dropped longer ago comes back held, unless a daily cap paces it."""


def reconsider(ledger: Ledger, config: Config, effect: Effect) -> bool:
    """Revive the effect or move it, if the config allows. Returns False if that must be retried."""
    now = ledger.runtime.clock.now()
    if effect.released_by_config:
        ledger.effects.amend_found([effect], partial(_paced_again, config, now))
    if not effect.parked:
        return True
    if destination := config.destination_for(effect.platform, effect.target, effect.destination):
        if not _still_applies(ledger, config, effect, destination):
            _revive(ledger, effect.key, effect.article, destination, now)
    elif successor := config.successor_for(effect):
        # A repeat can move only after its first post has.
        every = [effect, *ledger.articles.other_occurrences(effect)]
        parked = sorted((each for each in every if each.parked), key=lambda e: e.occurrence)
        return all(_move(ledger, each, successor, now) for each in parked)
    return True


def _paced_again(config: Config, now: float, effect: Effect) -> Change | None:
    """End the hold of a released effect if the edit is undone, or there is a daily cap."""
    destination = config.destination_for(effect.platform, effect.target, effect.destination)
    paced = destination and (destination.per_day or effect.timing == config.timing(destination))
    return transitions.hold_ended(effect, now) if paced and effect.released_by_config else None


def _still_applies(
    ledger: Ledger, config: Config, effect: Effect, destination: Destination
) -> bool:
    match effect.code:
        case Code.FILTERED:
            article = ledger.content.load(effect.content, Article)
            return bool(filters.objection(destination, article, effect.source, config.sources))
        case Code.NO_SUCH_REPEAT:
            return effect.occurrence > len(destination.again)
        case Code.NO_LINK:
            return destination.after is not None
    return False


def _revive(ledger: Ledger, key: str, article: str, destination: Destination, now: float) -> None:
    record = ledger.articles.completed(ledger.articles.existing(article))

    def revive(effect: Effect) -> Change | None:
        if not effect.revivable:
            return None
        hold = _hold(effect, record, destination, now)
        return transitions.revived(standing.updated(effect, record), hold, now)

    ledger.effects.amend(key, revive)


def _hold(
    effect: Effect, record: ArticleRecord, destination: Destination, now: float
) -> Reason | None:
    stale = effect.changed_at < now - STALE and record.ready_at < now and not destination.per_day
    text = f"{destination.name} takes it again, but it has been left out for over a week"
    return record.hold or (Reason(Code.OLD, text) if stale else None)


def _move(ledger: Ledger, effect: Effect, destination: Destination, now: float) -> bool:
    """Give the destination's new account the effect that its old one had waiting.

    Returns False if other plans for the article got in the way.
    """
    slot = destination.account_id, effect.occurrence
    key = effect_key(destination.platform, slot[0], effect.article, slot[1])
    moved = Reason(Code.MOVED, f"{destination.name} is now {slot[0]}, which takes this post")

    def planned(record: ArticleRecord) -> ArticleRecord:
        first = effect_key(destination.platform, slot[0], effect.article)
        # Plans that came meanwhile must not be lost. The next run moves it.
        if record.plans or key in record.effects or (effect.repeat and first not in record.effects):
            return record
        hold = _hold(effect, record, destination, now)
        why = hold or Reason(Code.NEW, f"It was waiting for {effect.target}")
        plan = planning.plan(destination, [slot], "held" if hold else "scheduled", why, chosen=True)
        plan = replace(plan, asked_at=effect.created_at if effect.repost else None)
        return replace(record, plans=(replace(plan, timing=effect.timing, archive=effect.archive),))

    articles = ledger.articles
    articles.finish(articles.existing(effect.article))
    amended = articles.amend(effect.article, planned)
    record, _ = articles.finish(amended)
    if key in record.effects:
        _revive(ledger, key, effect.article, destination, now)
        ledger.effects.amend(
            effect.key, lambda e: transitions.skipped(e, moved) if e.parked else None
        )
    return key in record.effects or not amended.plans
