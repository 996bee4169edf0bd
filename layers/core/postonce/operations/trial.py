"""Starts a trial post, unless it could not be taken back and nobody has accepted that."""

from contextlib import suppress

from postonce import platforms
from postonce.articles import identity
from postonce.clock import MINUTE
from postonce.delivery.lane import Lane
from postonce.delivery.writer_run import WriterRun
from postonce.errors import InputError
from postonce.ledger.items import ArticleRecord
from postonce.ledger.ledger import Ledger
from postonce.model import transitions, trial
from postonce.model.destination import Destination
from postonce.model.effect import Effect, effect_key
from postonce.model.events import TrialPost
from postonce.model.outcomes import as_problem
from postonce.model.reasons import Code, Reason
from postonce.model.responses import Reply
from postonce.operations.decisions import ActionDeclined
from postonce.storage.errors import Conflict, StorageError

SEND_SECONDS = 10 * MINUTE


def outlook(run: WriterRun, request: TrialPost) -> Reply:
    """Say where the trial would go and what it would leave behind, or raise why it cannot go."""
    destination = run.config.destination(request.destination)
    platform, target = platforms.load(destination.platform), _target(destination, request)
    image_rule = platform.style(destination).image
    if image_rule and image_rule.required and not request.image:
        raise InputError(f"image: {platform.title} takes no post without one; give a JPEG's URL")
    _require_unpaused(run, destination)
    lane = Lane(run, destination.lane)
    if lane.closed_until(hurry=True):
        raise ActionDeclined("too-early", f"{platform.title} has asked us to wait")
    try:
        missing = lane.check_account(destination).missing_rights()
    except StorageError:
        raise
    except Exception as error:
        reason = lane.scrub(as_problem(error).reason)
        raise ActionDeclined("refused", f"The account does not work: {reason}") from None
    removal = platform.removal(destination)
    irrevocable = "" if removal.kind == "sure" else removal.remains
    if missing is None and removal.right:
        irrevocable = (
            f"The post may stay: removing it needs {removal.right}, and {platform.title} did not"
            " say whether the credentials have that"
        )
    if lacking := [right for right, need in (missing or {}).items() if need == "removing"]:
        irrevocable = f"The credentials lack {', '.join(lacking)}, so the post cannot be removed"
    remains = "" if irrevocable else removal.remains
    return {"target": target, "irrevocable": irrevocable or None, "remains": remains or None}


def start(run: WriterRun, request: TrialPost) -> Effect:
    """Create the trial's effect, or return it if this request has been seen before."""
    ledger, now = Ledger(run.runtime, request.who), run.clock.now()
    destination = run.config.destination(request.destination)
    target, article_id = _target(destination, request), request.article_id
    key = effect_key(destination.platform, target, article_id)
    if known := ledger.effects.get(key):
        if known.due is not None:
            _require_unpaused(run, destination)
        return known
    if (why := outlook(run, request)["irrevocable"]) and not request.irrevocable:
        raise ActionDeclined("refused", f"{why}. Nothing was sent to {target}")

    article = trial.article_for(request.id, request.image)
    content = ledger.content.store(article)
    record = ledger.articles.get(article_id)
    if record and record.effects != (key,):
        raise InputError("id: another destination's trial has it; choose a new one")
    with suppress(Conflict):  # A run that died has left it.
        ledger.articles.save(
            ArticleRecord(
                id=article_id,
                aliases=(),
                title=article.title,
                likeness=identity.likeness(article),
                content=content,
                source=trial.SOURCE,
                route="submit",
                dated=None,
                seen_at=now,
                ready_at=now,
                order=0,
                effects=(key,),
            )
        )
    return ledger.effects.create(
        transitions.planned(
            "scheduled",
            Reason(Code.TRIAL, "A person asked for a trial post"),
            now=now,
            key=key,
            platform=destination.platform,
            target=target,
            article=article_id,
            lane=destination.lane,
            destination=destination.name,
            title=article.title,
            content=content,
            source=trial.SOURCE,
            created_at=now,
            ready_at=now,
            waived=("filters", "reach", "restore"),
            trial=trial.Trial(send_by=now + SEND_SECONDS),
        )
    )


def _require_unpaused(run: WriterRun, destination: Destination) -> None:
    if run.control.paused(destination.lane):
        resume = f"postonce resume {destination.name}"
        raise ActionDeclined("refused", f"{destination.name} is paused. First run `{resume}`")


def _target(destination: Destination, request: TrialPost) -> str:
    """Return the one account or recipient. A trial never goes to a whole list."""
    if request.recipient is None and len(destination.targets) == 1:
        return destination.targets[0]
    wanted = (request.recipient or "").strip().lower()
    target = next((each for each in destination.targets if each.lower() == wanted), None)
    if target is None:
        count = len(destination.targets)
        raise InputError(f"recipient: name one of the {count} that {destination.name} sends to")
    return target
