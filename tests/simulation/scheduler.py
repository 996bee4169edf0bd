"""Simulated time. Each invocation is a greenlet, and whichever is due first runs next."""

import heapq
import itertools

from greenlet import getcurrent, greenlet


class Scheduler:
    def __init__(self, start):
        self.time = start
        self._queue = []
        self._order = itertools.count()
        self._hub = getcurrent()

    def now(self):
        return self.time

    def after(self, seconds, action):
        """`action` must not wait."""
        heapq.heappush(self._queue, (self.time + max(seconds, 0), next(self._order), action))

    def spawn(self, seconds, process):
        """`process` may wait."""
        self.after(seconds, greenlet(process, self._hub).switch)

    def wait(self, seconds):
        if self._queue and self._queue[0][0] <= self.time + seconds:
            self.after(seconds, getcurrent().switch)
            self._hub.switch()
        else:
            self.time += seconds

    def clear(self):
        """Nothing that was to happen does, and whatever is waiting never goes on."""
        self._queue.clear()

    def run(self):
        """Until nothing is left to happen."""
        while self._queue:
            self.time, _, action = heapq.heappop(self._queue)
            action()


class SkewedClock:
    def __init__(self, scheduler, skew_seconds):
        self._scheduler = scheduler
        self.skew_seconds = skew_seconds

    def now(self):
        return self._scheduler.time + self.skew_seconds
