"""Tunes the interpreter, for a process that is postonce's own."""

import atexit
import gc
import sys

OBJECTS_BETWEEN_PASSES = 50_000


def tune() -> None:
    """Spare the process two costs that buy it nothing. Call this before importing httpx."""
    # The collector's passes over what is imported and read would take a fifth of the time.
    gc.set_threshold(OBJECTS_BETWEEN_PASSES)
    atexit.register(gc.freeze)
    # httpx loads its own command line, with click, rich and pygments, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
