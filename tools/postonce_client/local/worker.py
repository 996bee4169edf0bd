"""A process that runs one local function and ends, by force if it passes its deadline.

Its arguments are the ledger's id, the config's path and a function's name. With the id, health can
still alert a person when the project's folder is gone. It reads the event from standard input.
"""

import json
import signal
import sys
from pathlib import Path
from typing import Any, cast

from postonce_client import tuning

if __name__ == "__main__":
    tuning.tune()  # It must come before the imports below.

from postonce.errors import InputError
from postonce_client.explaining import explained
from postonce_client.home import Function
from postonce_client.local import locks
from postonce_client.local.home import TICK, TIMEOUTS, LocalHome
from postonce_client.local.processes import WOKEN

GRACE_SECONDS = 10
"""Past its deadline a function sends nothing, but it may still store a receipt."""


def main(ledger_id: str, config_path: str, job: str) -> None:
    answer: dict[str, Any] = {}
    try:
        home = LocalHome.of_ledger(ledger_id, Path(config_path))
        if job == WOKEN:
            return _send_what_is_due(home)
        function, event = cast(Function, job), json.load(sys.stdin)
        with home.turn(function):
            signal.alarm(TIMEOUTS[function] + GRACE_SECONDS)
            answer = {"reply": home.run_here(function, event)}
    except Exception as error:
        plain = explained(error)
        answer = {"error": str(plain), "wrong_input": isinstance(plain, InputError)}
    return json.dump(answer, sys.stdout)


def _send_what_is_due(home: LocalHome) -> None:
    """Run one tick of the writer. From then on, a wake-up starts another process."""
    with home.turn("publish"):
        locks.release(sys.stdin.fileno())
        signal.alarm(TIMEOUTS["publish"] + GRACE_SECONDS)
        home.run_here("publish", TICK)


if __name__ == "__main__":
    main(*sys.argv[1:])
