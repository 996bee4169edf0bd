"""One invocation of ingest."""

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from postonce import telemetry
from postonce.config import Config, deployed
from postonce.delivery import page_approval
from postonce.ingest import feed_check, reconfigure, submissions
from postonce.ingest.admission import Admission, Admitted
from postonce.ingest.feeds import FeedReader
from postonce.ledger.files import Files
from postonce.ledger.ledger import Ledger
from postonce.model import events, responses
from postonce.model.effect import Effect
from postonce.model.responses import Reply
from postonce.model.trial import is_trial
from postonce.runtime import Context, Runtime

MOST_KEYS = 200
"""Named to the writer. It finds any others in the index."""


class OutOfTime(Exception):
    """A submission did not fit in one run. It is raised so that Lambda tries the event again."""


def handle(request: events.Request, runtime: Runtime, context: Context) -> Reply:
    if isinstance(request, events.Upload):
        Files(runtime.stores.blobs).keep(request.file, request.data)
        return {"status": "ok", "file": request.file}
    config = deployed.load(runtime)
    spare_millis = min(10_000, context.get_remaining_time_in_millis() / 4)

    def seconds_left() -> float:
        return (context.get_remaining_time_in_millis() - spare_millis) / 1000

    def has_time() -> bool:
        return seconds_left() > 0

    if isinstance(request, events.CheckFeeds):
        return {"status": "ok", "sources": feed_check.check_all(runtime, config, seconds_left)}
    if isinstance(request, events.Submit):
        reply, effects = _submit(request, runtime, config, has_time)
    elif isinstance(request, events.Status):
        reply, effects = _status(request, runtime, config)
    else:
        reply, effects = _read_feeds(runtime, config, has_time, seconds_left)
    keys = [effect.key for effect in effects if effect.due is not None][:MOST_KEYS]
    if keys and not isinstance(request, events.Run):  # `postonce run` calls the writer itself.
        _wake_writer(runtime, keys)
    return {"status": "ok", **reply, "keys": keys}


def _submit(
    request: events.Submit, runtime: Runtime, config: Config, has_time: Callable[[], bool]
) -> tuple[Reply, list[Effect]]:
    ledger = Ledger(runtime, f"an agent of {request.who}" if request.agent else request.who)
    control = ledger.control.read()
    given = submissions.arrivals(config, request, control.lanes)
    # A trial's commit on GitHub may start a workflow that submits the site's folder.
    arrivals = [each for each in given if not is_trial(each.article)]
    missing = submissions.missing_files(arrivals, Files(runtime.stores.blobs), check=request.check)
    if request.check:
        return {"articles": [], "missing": missing}, []
    admission = Admission(ledger, config)
    applied = reconfigure.take_up(ledger, config, control)
    reconfigure.carry_on(ledger, config, applied, has_time, most=reconfigure.MOST_PER_SUBMIT)
    admitted = []
    # A shared commit would keep the writer from its receipts for as long as a page takes to load.
    reads_pages = any(page_approval.reads_pages(each) for each in config.sources.values())
    with nullcontext() if reads_pages else runtime.stores.sharing_commits():
        for done, each in enumerate(admission.admit(arrivals), 1):
            admitted += [each] if each else []
            if not has_time() and done < len(arrivals):
                raise OutOfTime(f"{done} of {len(arrivals)} are in; submit them all again")
    if known := [each.article for each in admitted if each.outcome == "known"]:
        why = f"Submitted again, unchanged ({len(known)}): {', '.join(known)}"
        ledger.history.note("nothing to do", why)
    return _articles(runtime, admitted)


def _status(request: events.Status, runtime: Runtime, config: Config) -> tuple[Reply, list[Effect]]:
    from postonce.ingest.results import Results

    results = Results(Ledger(runtime, request.who), config)
    return {"articles": results.of(request)}, results.overdue if request.wake else []


def _read_feeds(
    runtime: Runtime,
    config: Config,
    has_time: Callable[[], bool],
    seconds_left: Callable[[], float],
) -> tuple[Reply, list[Effect]]:
    ledger = Ledger(runtime, "ingest")
    state = ledger.control.read()
    applied = reconfigure.take_up(ledger, config, state)
    finished = Admission(ledger, config).finish_interrupted()
    reader = FeedReader(ledger, config, state.feeds, seconds_left)
    readings = sorted(reader.read_all(), key=lambda each: each.source)
    reconfigure.carry_on(ledger, config, applied, has_time, most=reconfigure.MOST_PER_RUN)
    reply, effects = _articles(runtime, [each for one in readings for each in one.admitted])
    sources = [{"name": r.source, "outcome": r.outcome, "error": r.error} for r in readings]
    for source in sources:
        telemetry.logger.info("source read", source=source)
    return reply | {"sources": sources}, finished + effects


def _articles(runtime: Runtime, admitted: list[Admitted]) -> tuple[Reply, list[Effect]]:
    outcomes = Counter(each.outcome for each in admitted)
    telemetry.count(runtime.stack, Articles=outcomes["new"] + outcomes["held"])
    listed: list[dict[str, Any]] = [
        {
            "id": each.article,
            "title": each.title,
            "outcome": each.outcome,
            "effects": [
                responses.summary(effect, runtime.clock.now()) for effect in each.effects[:30]
            ],
        }
        # Every one of a submit. A feed can bring more than Lambda's 6 MB answer would hold.
        for each in admitted[: events.MAX_ARTICLES]
    ]
    return {"articles": listed}, [effect for each in admitted for effect in each.effects]


def _wake_writer(runtime: Runtime, keys: list[str]) -> None:
    try:
        runtime.stores.wake_ups.wake_writer(keys)
    except Exception as error:  # It is only a shortcut: the next tick finds the same effects.
        telemetry.logger.warning("could not wake the writer", why=str(error))
