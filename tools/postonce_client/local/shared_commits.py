"""Many writes in one SQLite transaction. A commit waits for the disk five times; a write, never."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

HOLD_SECONDS = 1.0
"""The ledger has one write lock, and the writer may need it for a receipt."""
PAUSE_SECONDS = 0.12
"""Whoever waits for that lock tries again every 0.1 seconds, and so gets it in the pause."""


class SharedCommits:
    """One thread's writes. Each is still all or nothing, and a crash loses only the latest ones."""

    def __init__(self, begin: Callable[[], AbstractContextManager[sqlite3.Connection]]) -> None:
        self.connection: sqlite3.Connection | None = None
        """That of the open transaction. No other shows what has been written in it."""
        self._begin = begin
        self._transaction = ExitStack()
        self._until = 0.0

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        if self.connection and time.monotonic() > self._until:
            self.commit()
            time.sleep(PAUSE_SECONDS)
        if not self.connection:
            self.connection = self._transaction.enter_context(self._begin())
            self._until = time.monotonic() + HOLD_SECONDS
        connection = self.connection
        _require_transaction(connection)
        connection.execute("SAVEPOINT one_write")
        try:
            yield connection
        except BaseException:
            if connection.in_transaction:
                connection.execute("ROLLBACK TO one_write")
            raise
        finally:
            if connection.in_transaction:
                connection.execute("RELEASE one_write")

    def commit(self) -> None:
        """Put the writes on disk. If any are lost, this raises, and so does every later call."""
        if self.connection:
            with self._transaction:
                _require_transaction(self.connection)
            self.connection = None


def _require_transaction(connection: sqlite3.Connection) -> None:
    """SQLite undoes a whole transaction after some errors, such as a full disk."""
    if not connection.in_transaction:
        raise sqlite3.OperationalError("the latest writes were undone by an error")
