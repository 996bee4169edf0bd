"""The one read of an idle tick, kept apart so that such a tick loads no more of the ledger."""

from typing import TYPE_CHECKING

from postonce.runtime import Runtime

if TYPE_CHECKING:
    from postonce.ledger.items import Unanswered
    from postonce.model.effect import Effect

LINES = "lines"
"""The partition that has an item for each line."""
UNANSWERED = "unanswered#"
"""Begins the sort key of a request whose post is still looked for."""


class Due:
    """What the index lists as due now: effects, lines, unanswered requests and daily checks."""

    def __init__(self, runtime: Runtime, *, since: float = 0) -> None:
        self._rows = list(
            runtime.stores.items.listed("due", since=since, until=runtime.clock.now())
        )

    def __bool__(self) -> bool:
        return bool(self._rows)

    def lines(self) -> list[str]:
        return [row["sk"] for row in self._rows if row["pk"] == LINES]

    def unanswered(self) -> "list[Unanswered]":
        from postonce.ledger.documents import decode
        from postonce.ledger.items import Unanswered

        return [decode(row, Unanswered) for row in self._rows if row["sk"].startswith(UNANSWERED)]

    def effects(self) -> "list[Effect]":
        from postonce.ledger.documents import decode
        from postonce.model.effect import Effect

        return [decode(row, Effect) for row in self._rows if row["sk"] == "effect"]
