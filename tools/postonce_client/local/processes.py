"""Starts a local function in a process of its own. `postonce_client.local.worker` is that end."""

import json
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from postonce.errors import InputError
from postonce.model.responses import Reply
from postonce_client.errors import Failure
from postonce_client.home import Function
from postonce_client.local import locks

WOKEN = "woken"


def invoke(
    ledger_id: str, config_path: Path, function: Function, event: Mapping[str, Any]
) -> Reply:
    """Run the function and return its answer. It finishes its work even if the caller is gone."""
    with _start(ledger_id, config_path, function, subprocess.PIPE, subprocess.PIPE) as worker:
        output, _ = worker.communicate(json.dumps(event).encode())
    if worker.returncode:
        raise Failure(
            f"{function} was stopped (status {worker.returncode}). Nothing is lost or sent twice;"
            " `postonce status` shows where things stand."
        )
    answer = json.loads(output)
    if "reply" not in answer:
        raise (InputError if answer["wrong_input"] else Failure)(answer["error"])
    return dict(answer["reply"])


class BackgroundWakeUps:
    """Wakes the writer as EventBridge would: the caller does not wait for it."""

    def __init__(self, ledger_id: str, config_path: Path, lock: Path) -> None:
        self._ledger_id, self._config_path, self._lock = ledger_id, config_path, lock

    def wake_writer(self, keys: Sequence[str]) -> None:
        """Start a writer, unless one is waiting for its turn and so will see the same work.

        The new process has the lock as its standard input, and keeps it until its turn comes.
        """
        with suppress(locks.Busy), locks.holding(self._lock) as lock:
            worker = _start(self._ledger_id, self._config_path, WOKEN, lock, subprocess.DEVNULL)
            threading.Thread(target=worker.wait, daemon=True).start()


def _start(
    ledger_id: str, config_path: Path, job: str, stdin: int, stdout: int
) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.worker", ledger_id, config_path, job],
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C must not cut a send short.
    )
