"""Tunes Python's garbage collector, for a process that is postonce's own."""

import atexit
import gc

OBJECTS_BETWEEN_PASSES = 50_000


def collect_rarely() -> None:
    """Spare it most passes over what it imports and reads, which take a fifth of its time."""
    gc.set_threshold(OBJECTS_BETWEEN_PASSES)
    atexit.register(gc.freeze)
