"""The SQLite file that holds a local home's items and large content."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

from postonce.storage.errors import StorageError
from postonce_client.local.folders import Folders, read_if_any, sync_folder, write_private
from postonce_client.local.shared_commits import SharedCommits

LAYOUT = 1
BUSY_SECONDS = 20.0
SCHEMA = f"""
CREATE TABLE items (pk TEXT, sk TEXT, shelf TEXT, at REAL, row TEXT NOT NULL, PRIMARY KEY (pk, sk));
CREATE INDEX by_shelf ON items (shelf, at) WHERE shelf IS NOT NULL;
CREATE TABLE blobs (key TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE home (name TEXT, commits INTEGER NOT NULL, moving_to TEXT, copied_to TEXT);
INSERT INTO home (commits) VALUES (0);
PRAGMA user_version = {LAYOUT};
"""
_NOT_PINNED = "none on this machine"


class Database:
    """The ledger's file. Any number of threads and processes may use it at once.

    It has a rollback journal, so that at rest it is one file which can be copied. Each use opens it
    anew, and only `create` ever makes it.
    """

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._pin, self._commits = folders.state / "pin", folders.state / "commits"
        self._pin_changed = folders.state / "pin-changed"
        self._one_thread = threading.Lock()  # SQLite would have them poll for their turns.
        self._shared: dict[int, SharedCommits] = {}
        """By thread."""

    def create(self) -> None:
        """Make an empty ledger, and pin it."""
        self._folders.make_private()
        self._folders.ledger.touch(0o600, exist_ok=False)
        with self._connection() as connection:
            connection.executescript(f"BEGIN; {SCHEMA}")
            connection.execute("UPDATE home SET name = ?", (self._folders.data.name,))
            connection.execute("COMMIT")
        sync_folder(self._folders.data)
        self.pin(self.id())

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        if (shared := self._shared.get(threading.get_ident())) and shared.connection:
            with _storage_errors(self._folders.ledger):
                yield shared.connection
            return
        with self._connection() as connection:
            if connection.execute("PRAGMA user_version").fetchone()[0] > LAYOUT:
                raise StorageError("The ledger was written by a newer postonce; upgrade this one")
            yield connection

    @contextmanager
    def writing(self, *, past_fence: bool = False) -> Iterator[sqlite3.Connection]:
        """Run one transaction, which is on disk when the block ends. An exception undoes it.

        Within `sharing_commits`, it is on disk only when that block ends.
        """
        shared = self._shared.get(threading.get_ident())
        writing = shared.writing() if shared else self._transaction(past_fence=past_fence)
        with _storage_errors(self._folders.ledger), writing as connection:
            yield connection

    @contextmanager
    def sharing_commits(self) -> Iterator[None]:
        """Let this thread's writes share commits. Those that succeed outlast an exception."""
        shared = self._shared[threading.get_ident()] = SharedCommits(self._transaction)
        try:
            yield
        except BaseException:
            with suppress(StorageError, sqlite3.Error):  # The first error says more.
                shared.commit()
            raise
        else:
            with _storage_errors(self._folders.ledger):
                shared.commit()
        finally:
            del self._shared[threading.get_ident()]

    @contextmanager
    def _transaction(self, *, past_fence: bool = False) -> Iterator[sqlite3.Connection]:
        with self._one_thread, self.reading() as connection:
            connection.execute("BEGIN IMMEDIATE")
            commits, target = connection.execute("SELECT commits, moving_to FROM home").fetchone()
            if target and not past_fence:
                raise StorageError(f"The ledger takes no more writes: it has moved to {target}")
            if commits < self._commits_seen():
                self._pin.unlink(missing_ok=True)  # The count below would soon hide the restore.
                sync_folder(self._folders.state)
            yield connection
            connection.execute("UPDATE home SET commits = commits + 1")
            connection.execute("COMMIT")
            with suppress(OSError):  # A count that lags is harmless, and the next write mends it.
                write_private(self._commits, str(commits + 1), durable=False)

    def name(self) -> str:
        """Return the id that the project records. Unlike `id`, it is the same in every copy."""
        with self.reading() as connection:
            return str(connection.execute("SELECT name FROM home").fetchone()[0])

    def id(self) -> str:
        """Identify this very file on this very machine, so that a copy has another id."""
        with _storage_errors(self._folders.ledger):
            machine = read_if_any(Path("/etc/machine-id")) or ""
            place = f"{machine} {self._folders.ledger.stat().st_ino}"
        return f"{self._folders.data.name}-{sha256(place.encode()).hexdigest()[:12]}"

    def pinned_id(self) -> str:
        """Return the id of the ledger that this machine has been writing to.

        A backup that is copied over the file keeps its id, but has fewer commits than this machine
        has seen. A backup of the whole home folder brings that count back too, but no copy can
        keep the pin's change time. Then, and on a new machine, the answer matches no ledger.
        """
        with self.reading() as connection:
            seen = self._commits_seen()  # First, since another process may commit meanwhile.
            (commits,) = connection.execute("SELECT commits FROM home").fetchone()
            with suppress(FileNotFoundError):
                if commits >= seen and read_if_any(self._pin_changed) == _change_time(self._pin):
                    return self._pin.read_text("utf-8")
            return _NOT_PINNED

    def pin(self, ledger_id: str) -> None:
        with self.writing():
            pass  # This brings the count of commits in line.
        with _storage_errors(self._pin):
            write_private(self._pin, ledger_id)
            write_private(self._pin_changed, _change_time(self._pin))

    def move(self) -> tuple[str | None, str | None]:
        """Return the stack that the ledger is moving to, and the id of its finished copy there."""
        with self.reading() as connection:
            target, copy = connection.execute("SELECT moving_to, copied_to FROM home").fetchone()
        return target, copy

    def fence(self, target: str, *, copy: str | None = None) -> None:
        """Refuse every write from now on, and record how far the move to `target` has come."""
        with self.writing(past_fence=True) as connection:
            connection.execute("UPDATE home SET moving_to = ?, copied_to = ?", (target, copy))

    def _commits_seen(self) -> int:
        text = read_if_any(self._commits) or ""
        return int(text) if text.isdecimal() else 0

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        path = self._folders.ledger
        address = f"{path.absolute().as_uri()}?mode=rw"
        connect = partial(sqlite3.connect, timeout=BUSY_SECONDS, isolation_level=None, uri=True)
        with _storage_errors(path), closing(connect(address)) as made:
            # EXTRA also syncs the journal's removal, and macOS flushes the drive only if told to.
            made.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
            yield made


def _change_time(path: Path) -> str:
    return str(path.stat().st_ctime_ns)


@contextmanager
def _storage_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise StorageError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
