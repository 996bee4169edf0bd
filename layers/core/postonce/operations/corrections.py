"""A person's answers about a published post that does not follow its source's edit."""

from msgspec.structs import replace

from postonce.errors import InputError
from postonce.ledger import standing
from postonce.ledger.ledger import Ledger
from postonce.model import correcting, transitions
from postonce.model.effect import Effect
from postonce.model.transitions import Change
from postonce.operations import holds
from postonce.operations.decisions import ActionDeclined

_SAID = {
    "overwrite": "A person said to write over the changes",
    "approve": "A person approved the edit",
    "retry": "A person asked for another try",
}


def concerns(effect: Effect, decision: str) -> bool:
    """Whether the decision is about a correction, and not about sending the post."""
    return decision in ("overwrite", "keep") or (decision in _SAID and bool(effect.uncorrected))


def prepare(ledger: Ledger, effect: Effect, decision: str) -> None:
    """Decline an answer that does not fit the question, and record an approval on the article."""
    if decision == "keep" and (effect.uncorrected or effect.correcting):
        return
    if not effect.uncorrected:
        raise InputError(f"decision: {decision} is for a post that asks about a correction")
    if decision != (fitting := correcting.GO_ON[effect.uncorrected.code]):
        raise InputError(f"decision: {decision} does not answer this; use {fitting} or keep")
    record = ledger.articles.existing(effect.article)
    if record.content != effect.correction.asked_about:
        message = "The article has been edited since. Nothing was done; look again"
        raise ActionDeclined("stale", message)
    if hold := effect.correction.hold:
        holds.approve(ledger, transitions.explained(replace(effect, content=record.content), hold))
    elif decision == "retry":  # What stopped it may be a page whose body was not approved.
        ledger.articles.amend(effect.article, holds.with_page_approved)


def decide(effect: Effect, decision: str, now: float) -> Change:
    if decision == "keep":
        return correcting.kept(effect)
    return correcting.answered(effect, _SAID[decision], now)


def after_approval(ledger: Ledger, effect: Effect, now: float) -> list[Effect]:
    """Let go the article's corrections that were held for the revision which is now approved."""
    record = ledger.articles.existing(effect.article)
    return ledger.effects.amend_each(
        record.effects, lambda each: standing.with_edits(each, record, now)
    )
