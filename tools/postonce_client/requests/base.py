"""Invokes a home's functions, and turns their refusals into errors."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import convert

from postonce.errors import InputError
from postonce.model.responses import Reply
from postonce_client.errors import Declined
from postonce_client.home import Function, Home
from postonce_client.inputs.bounds import Bounds
from postonce_client.project import config_file
from postonce_client.reader import Reader
from postonce_client.results import (
    Changed,
)

_UNKNOWN_TO_FUNCTION = re.compile(r"action: \w+ has no |\w+: unknown key")
_UPGRADE = (
    "\nThe stack may run an earlier release: `postonce init --upgrade`, then `postonce deploy`."
)


class Requester(Reader):
    """What every kind of request needs: the home, the config file, and a way to ask."""

    def __init__(self, home: Home, config_path: Path = config_file.USUAL) -> None:
        super().__init__(home)
        self.config_path = config_path
        self.agent_bounds: Bounds | None = None
        """Set if it acts on an agent's say: the files that may then be uploaded."""

    def _ask(self, function: Function, event: Mapping[str, Any]) -> Reply:
        """Invoke a function in the caller's name, and return its answer if that is "ok"."""
        reply = self.home.invoke(function, {"who": self.home.who, **event})
        if reply["status"] == "invalid":
            too_new = _UNKNOWN_TO_FUNCTION.match(reply["message"])
            raise InputError(reply["message"] + (_UPGRADE if too_new else ""))
        if reply["status"] != "ok":
            raise Declined(reply)
        return reply

    def _change(self, event: Mapping[str, Any]) -> Changed:
        return convert(self._ask("publish", event), Changed)
