"""One invocation of the writer that has something to do."""

from collections import Counter
from collections.abc import Iterable

from postonce import telemetry
from postonce.clock import iso
from postonce.config import deployed
from postonce.delivery.lane import Lane
from postonce.delivery.writer import Report, Writer
from postonce.delivery.writer_run import WriterRun
from postonce.ledger.due import Due
from postonce.ledger.items import Unanswered
from postonce.ledger.ledger import Ledger
from postonce.model import events, responses
from postonce.model.effect import Effect
from postonce.model.reasons import Code
from postonce.model.responses import HALTED, Reply
from postonce.operations import repost, resolve, rights, several, stack, trial
from postonce.operations.decisions import ActionDeclined, TooEarly
from postonce.runtime import Context
from postonce.storage.errors import StorageError

MOST_REPORTED = 2000


def dispatch(request: events.Request, ledger: Ledger, context: Context, due: Due | None) -> Reply:
    """Carry out the request, unless the ledger has been replaced."""
    runtime = ledger.runtime
    config = deployed.load(runtime)
    if isinstance(request, events.Evidence) and not due and stack.is_known(ledger, config, request):
        return {"status": "ok", "effects": [], "more": False}
    run = WriterRun(ledger, context, config, ledger.control.read())
    if not isinstance(request, events.Recover | events.Pause) and not ledger.is_pinned():
        telemetry.logger.error("halted", why=HALTED)
        telemetry.count(runtime.stack, Halted=1)
        if isinstance(request, events.Evidence):
            stack.keep_evidence(run, request)
        return {"status": "halted", "message": HALTED}
    try:
        return _carry_out(run, request, due)
    except TooEarly as early:
        status, message = "too-early", early.advice(run.config.zone)
    except ActionDeclined as declined:
        status, message = declined.status, str(declined)
    Ledger(runtime, request.who).history.note("nothing to do", message)
    return {"status": status, "message": message}


def _carry_out(run: WriterRun, request: events.Request, due: Due | None) -> Reply:
    match request:
        case events.Tick():
            assert due is not None
            return _tick(run, request, due.effects(), due.lines(), due.unanswered())
        case events.Run():
            listed = list(run.ledger.effects.listed("due"))
            lines = {each.line for each in listed if each.line}
            unanswered = run.ledger.unanswered.listed(until=run.clock.now())
            return _tick(run, request, listed, lines, unanswered)
        case events.Pause():
            pauses = stack.pause(run, request)
            paused = [
                d.name for d in run.config.destinations.values() if run.control.paused(d.lane)
            ]
            return {"status": "ok", "version": pauses.revision, "paused": paused}
        case events.Check():
            lanes = stack.check(run, request)
            return {"status": "ok", "accounts": [_checked(run, each, request) for each in lanes]}
        case events.TrialPost(check=True):
            return {"status": "ok", **trial.outlook(run, request)}
        case events.TrialPost():
            return _follow_up(run, [trial.start(run, request)])
        case events.Resolve():
            return _follow_up(run, resolve.resolve(run, request))
        case events.Retract():
            return _follow_up(run, resolve.retract(run, request))
        case events.Several():
            return _follow_up_on(run, several.carry_out(run, request))
        case events.Repost():
            return _follow_up_on(run, repost.repost(run, request))
        case events.Audit():
            return _follow_up(run, stack.audit(run, request))
        case events.Recover():
            return _follow_up(run, stack.recover(run, request))
        case events.Evidence():
            assert due is not None
            proved = stack.evidence(run, request)
            report = Writer(run, hurry=False).drain(
                [*due.effects(), *proved], due.lines(), due.unanswered()
            )
            return _reply(run, report, {each.key: each for each in proved} | report.changed)
    raise AssertionError(request)


def _checked(run: WriterRun, lane: Lane, request: events.Check) -> Reply:
    state = lane.state
    return {
        "account": state.lane,
        "problem": state.problem,
        "expires_at": iso(state.expires_at) if state.expires_at else None,
        "kind": state.kind,
        "expiry_advice": state.expiry_advice,
        "warning": state.warning or None,
        "rights": rights.examine(run, lane) if request.rights and not state.problem else None,
    }


def _tick(
    run: WriterRun,
    request: events.Tick | events.Run,
    listed: list[Effect],
    lines: Iterable[str],
    unanswered: Iterable[Unanswered],
) -> Reply:
    by_person = isinstance(request, events.Run)
    known = {effect.key for effect in listed}
    named = run.ledger.effects.get_many(key for key in request.keys if key not in known)
    report = Writer(run, hurry=by_person).drain([*listed, *named], lines, unanswered)
    if not report.changed and (by_person or (named and not listed)):
        why = (
            f"Posts waiting for their time: {len(listed)}"
            if listed
            else "The work was done already"
        )
        ledger = Ledger(run.runtime, request.who) if by_person else run.ledger
        ledger.history.note("nothing to do", why)
    return _reply(run, report, report.changed)


def _follow_up(run: WriterRun, touched: list[Effect]) -> Reply:
    """Deliver at once whatever a person's request has made due."""
    # A moved post's followers slept until its old time, and an ended one's may stand in a line.
    ended = (each for each in touched if each.resumed and each.state != "scheduled")
    moved = [*ended, *(each for each in touched if each.code is Code.RESCHEDULED)]
    touched = [*touched, *several.followers(run.ledger, moved, run.clock.now())]
    report = Writer(run, hurry=True).drain(touched)
    effects = {effect.key: effect for effect in touched} | report.latest
    effects |= {each.key: each for each in resolve.explain_waiting_removals(run, effects.values())}
    return _reply(run, report, effects)


def _follow_up_on(run: WriterRun, outcome: several.Outcome) -> Reply:
    """Follow a request about several posts up, and also say which it did not change."""
    return _follow_up(run, outcome.changed) | {
        "unchanged": [
            responses.summary(each, run.clock.now()) for each in outcome.unchanged[:MOST_REPORTED]
        ],
        "left": [
            {"effect": responses.summary(each, run.clock.now()), "why": why}
            for each, why in outcome.left[:MOST_REPORTED]
        ],
    }


def _reply(run: WriterRun, report: Report, effects: dict[str, Effect]) -> Reply:
    states = Counter(each.state for each in report.changed.values() if not each.correction.sent_at)
    telemetry.count(
        run.runtime.stack,
        Published=states["published"],
        Unsettled=states["uncertain"] + states["attention"] + states["failed"],
    )
    if report.errors:
        raise StorageError(f"{report.errors} attempts broke off; their posts are still due")
    shown = [
        responses.summary(effect, run.clock.now())
        for effect in list(effects.values())[:MOST_REPORTED]
    ]
    return {"status": "ok", "effects": shown, "more": report.more}
