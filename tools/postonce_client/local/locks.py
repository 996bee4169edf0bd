"""Locks between processes. The system releases one when its holder dies, however that happens."""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from postonce_client.local.folders import private

_POLL_SECONDS = 0.05
_QUIET_SECONDS = 5.0


class Busy(Exception):
    """Another process, or another thread, kept the lock."""


@contextmanager
def holding(
    path: Path, *, patience_seconds: float = 0, on_long_wait: Callable[[], None] = lambda: None
) -> Iterator[int]:
    """Hold the lock on this file, or raise `Busy` after waiting so long for it.

    It yields a descriptor. A process that inherits it keeps the lock until it calls `release`.
    """
    with open(path, "ab", opener=private) as file:
        began, told = time.monotonic(), False
        while not _take(file.fileno()):
            waited = time.monotonic() - began
            if waited >= patience_seconds:
                raise Busy
            if waited > _QUIET_SECONDS and not told:
                on_long_wait()
                told = True
            time.sleep(_POLL_SECONDS)
        yield file.fileno()


def release(descriptor: int) -> None:
    """Give up an inherited lock."""
    fcntl.flock(descriptor, fcntl.LOCK_UN)


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
