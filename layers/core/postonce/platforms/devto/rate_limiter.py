"""Spaces requests out, since dev.to counts them by the second."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from postonce.clock import Clock


class RateLimiter:
    """Limits requests to so many a second, counted from each one's response."""

    def __init__(self, clock: Clock, per_second: int) -> None:
        self._clock = clock
        self.recent: deque[float] = deque(maxlen=per_second)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Wait, for a second at most, until the block may make its request."""
        if len(self.recent) == self.recent.maxlen:
            wait = self.recent[0] + 1.0 - self._clock.now()
            if wait > 0:
                self._clock.sleep(min(wait, 1.0))
        try:
            yield
        finally:
            self.recent.append(self._clock.now())
