"""Works through what is due: accounts side by side and in turn, one effect at a time on each."""

import heapq
from collections import Counter, deque
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import count

from postonce.delivery import catching_up, late_posts, timing
from postonce.delivery.attempt import Attempt, is_due
from postonce.delivery.deliver import deliver
from postonce.delivery.lane import Lane
from postonce.delivery.queueing import Walk
from postonce.delivery.writer_run import WriterRun
from postonce.ledger.due import Due
from postonce.ledger.items import Unanswered
from postonce.model.effect import Effect
from postonce.model.outcomes import unexpected
from postonce.telemetry import logger

POLL_SECONDS = 3.0
"""While every running account hangs, look this often for work on the others."""
LONG_QUEUE = 25
BUSY_POLL_SECONDS = 10.0
"""While an account has a long queue, as in a mailing, look this often for newly due work."""
MOST_PER_PLATFORM = 16
"""Half of the threads, so that a hung platform with many accounts leaves some for the rest."""

type Work = Effect | Walk | Unanswered | None
"""A walk is to read on in its line. None is the account's daily check."""
type Rank = tuple[bool, bool, float, int, int, str] | tuple[()]


@dataclass(frozen=True)
class Result:
    """What came of one piece of work."""

    effect: Effect | None = None
    """As it was left, if it was dealt with."""
    sent: bool = False
    called: list[Effect] | None = None
    """The effects that it has called from a line."""


@dataclass
class Report:
    """What one run of the writer did."""

    changed: dict[str, Effect] = field(default_factory=dict)
    latest: dict[str, Effect] = field(default_factory=dict)
    """Every effect that was looked at, changed or not."""
    sent: int = 0
    errors: int = 0
    more: bool = False
    """Time ran out with work still due."""


class Writer:
    def __init__(self, run: WriterRun, *, hurry: bool) -> None:
        self._run = run
        self._hurry = hurry
        self._threads = 1 if run.config.one_per_run else run.runtime.threads
        self._lanes: dict[str, Lane] = {}
        self._queues: dict[str, list[tuple[Rank, int, Work]]] = {}
        self._arrivals = count()
        self._turns: deque[str] = deque()
        self._running: dict[Future[Result], tuple[str, Work]] = {}
        self._behind: dict[str, list[Effect]] = {}
        """For each effect that is yet to run, those whose `after` it is."""
        self._offered: set[tuple[str, int]] = set()
        self._report = Report()
        self._polled_at = run.clock.now()

    def drain(
        self,
        effects: Iterable[Effect],
        lines: Iterable[str] = (),
        unanswered: Iterable[Unanswered] = (),
    ) -> Report:
        """Deliver what is due of these effects and lines, until none is left or time runs out."""
        now = self._run.clock.now()
        for name, state in self._run.control.lanes.items():
            if state.due is not None and state.due <= now:
                self._enqueue(name, None)
        self._take_up(effects, lines)
        for request in unanswered:
            self._enqueue(request.lane, request)
        with ThreadPoolExecutor(self._threads) as pool:
            while self._running or (self._turns and self._may_start()):
                while self._may_start() and (name := self._next_turn()):
                    self._start(pool, name)
                self._collect()
        self._run.queueing.close(lambda name: self._lanes[name].closed_until(hurry=self._hurry))
        self._report.more = bool(self._turns) and not self._run.has_time()
        return self._report

    def _may_start(self) -> bool:
        return self._run.has_time() and not (self._run.config.one_per_run and self._report.sent)

    def _next_turn(self) -> str:
        """Return the account that has waited longest among those with room, or "" if none has."""
        if len(self._running) < self._threads:
            busy = Counter(name.partition(":")[0] for name, _ in self._running.values())
            for name in self._turns:
                if busy[name.partition(":")[0]] < MOST_PER_PLATFORM:
                    self._turns.remove(name)
                    return name
        return ""

    def _take_up(self, effects: Iterable[Effect], lines: Iterable[str]) -> None:
        for walk in self._run.queueing.open(lines, hurry=self._hurry):
            self._enqueue(walk.line.lane, walk)
        now = self._run.clock.now()
        self._offer(each for each in effects if is_due(each, now, hurry=self._hurry))

    def _offer(self, effects: Iterable[Effect]) -> None:
        fresh = {
            effect.key: effect
            for effect in effects
            if (effect.key, effect.revision) not in self._offered and effect.key not in self._behind
        }
        self._offered.update((effect.key, effect.revision) for effect in fresh.values())
        self._behind.update((key, []) for key in fresh)
        for effect in sorted(fresh.values(), key=_rank):
            destination = self._run.destination_of(effect)
            first = destination and timing.after_key(effect, destination, self._run.config)
            if first in self._behind and effect.untouched:
                self._behind[first].append(effect)
            else:
                self._enqueue(self._lane_of(effect), effect)

    def _follow(self, effect: Effect, untried: Effect | None) -> None:
        """Queue an effect that follows another.

        Skip it if the other could not be dealt with, to save a write each tick.
        """
        if not (untried and untried.state != "published" and effect.follows):
            self._enqueue(self._lane_of(effect), effect)

    def _lane_of(self, effect: Effect) -> str:
        destination = self._run.destination_of(effect)
        return destination.lane if destination else effect.lane

    def _enqueue(self, name: str, work: Work) -> None:
        if name not in self._lanes:
            self._lanes[name] = Lane(self._run, name)
        if name not in self._queues:
            self._queues[name] = []
            self._turns.append(name)
        # A line is read on once those who were called from it have had their turn.
        effect = work.last if isinstance(work, Walk) else work
        rank = _rank(effect) if isinstance(effect, Effect) else ()
        heapq.heappush(self._queues[name], (rank, next(self._arrivals), work))

    def _start(self, pool: ThreadPoolExecutor, name: str) -> None:
        *_, work = heapq.heappop(self._queues[name])
        if self._threads > 1:
            future = pool.submit(self._work, self._lanes[name], work)
        else:
            future = Future()
            future.set_result(self._work(self._lanes[name], work))
        self._running[future] = name, work

    def _work(self, lane: Lane, work: Work) -> Result:
        try:
            if work is None:
                lane.daily_check()
            elif isinstance(work, Effect):
                return self._attend_to(lane, work)
            elif isinstance(work, Unanswered):
                late_posts.look(self._run, lane, work)
            elif not (work.is_over or lane.closed_until(hurry=self._hurry)):
                return Result(called=self._run.queueing.call_next(work))
        except Exception as error:
            # Without a traceback, which could quote a secret. It stays due, for the next run.
            logger.error("attempt failed", lane=lane.name, error=lane.scrub(unexpected(error)))
            self._report.errors += 1
        return Result()

    def _attend_to(self, lane: Lane, effect: Effect) -> Result:
        queueing = self._run.queueing
        if queueing.passes_over(effect):
            return Result()
        if until := lane.closed_until(hurry=self._hurry):
            moved = queueing.set_aside(effect, lane.name, until)
            return Result(moved, called=queueing.dealt_with(moved) if moved else None)
        attempt = Attempt(self._run, lane, effect.key, hurry=self._hurry)
        deliver(attempt)
        after, sent = attempt.effect, bool(attempt.sends)
        if after.revision == effect.revision:  # Another writer has it, or time ran out.
            return Result(after, sent)
        followers = catching_up.followers(attempt) if attempt.has_destination else ()
        return Result(after, sent, queueing.dealt_with(after, followers))

    def _poll(self, *, hanging: bool) -> None:
        """Take up what has become due during the run, if that would otherwise wait long."""
        now = self._run.clock.now()
        if not hanging and (
            now < self._polled_at + BUSY_POLL_SECONDS
            or all(len(queue) < LONG_QUEUE for queue in self._queues.values())
        ):
            return
        # Reading only the latest spares the long queue itself. They overlap, as the index lags.
        due = Due(self._run.runtime, since=0 if hanging else self._polled_at - BUSY_POLL_SECONDS)
        self._polled_at = now
        self._take_up(due.effects(), due.lines())

    def _collect(self) -> None:
        done, _ = wait(self._running, POLL_SECONDS, FIRST_COMPLETED)
        self._poll(hanging=not done)
        for future in done:
            name, work = self._running.pop(future)
            result = future.result()
            if isinstance(work, Effect) and (effect := result.effect):
                self._report.sent += result.sent
                self._report.latest[effect.key] = effect
                if effect.version != work.version:
                    self._report.changed[effect.key] = effect
            if self._queues[name]:
                self._turns.append(name)
            else:
                del self._queues[name]
            if isinstance(work, Effect):
                for follower in self._behind.pop(work.key):
                    self._follow(follower, None if result.effect else work)
            self._offer(result.called or ())
            if isinstance(work, Walk) and result.called is not None and not work.is_over:
                self._enqueue(name, work)


def _rank(effect: Effect) -> Rank:
    """Sort open intents first, so that their posts have an owner before anything looks for one."""
    return (
        effect.intent is None,
        effect.untouched,
        effect.ready_at,
        effect.order,
        effect.occurrence,
        effect.key,
    )
