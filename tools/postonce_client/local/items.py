"""The item store on SQLite. It keeps DynamoDB's limits, so that every ledger can move there."""

import json
import sqlite3
from collections.abc import Iterable, Iterator

import msgspec

from postonce.storage.conditions import (
    Absent,
    AtMost,
    Both,
    Condition,
    Contains,
    Either,
    Equals,
    FewerThan,
)
from postonce.storage.errors import Conflict, StorageError
from postonce.storage.items import MAX_WRITES, Address, Put, Row, Update, Write
from postonce_client.local.database import Database

MAX_ITEM_BYTES = 399 * 1024
"""DynamoDB's 400 KB, less room for what its adapter adds."""
_PAGE = 500
_ROWS = msgspec.json.Decoder(dict[str, str | float | set[str]])


class SqliteItems:
    """Conditions are tested inside a transaction that has the file's one write lock."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def id(self) -> str:
        return self._database.id()

    def get(self, address: Address) -> Row | None:
        with self._database.reading() as connection:
            return _stored(connection, address)

    def get_many(self, addresses: Iterable[Address]) -> dict[Address, Row]:
        if not (wanted := list(addresses)):
            return {}
        with self._database.reading() as connection:
            return {each: row for each in wanted if (row := _stored(connection, each))}

    def partition(self, key: str) -> Iterator[Row]:
        return self._select("WHERE pk = ? ORDER BY sk", key)

    def listed(
        self,
        name: str,
        *,
        since: float = 0,
        until: float = 1e12,
        newest_first: bool = False,
        limit: int | None = None,
    ) -> Iterator[Row]:
        order = "DESC" if newest_first else "ASC"
        clauses = f"WHERE shelf = ? AND at BETWEEN ? AND ? ORDER BY at {order} LIMIT ?"
        return self._select(clauses, name, since, until, -1 if limit is None else limit)

    def everything(self) -> Iterator[Row]:
        """Yield every item, a page at a time. It is a true copy only of a fenced ledger."""
        last = "", ""
        clauses = "WHERE (pk, sk) > (?, ?) ORDER BY pk, sk LIMIT ?"
        while page := list(self._select(clauses, *last, _PAGE)):
            yield from page
            last = page[-1]["pk"], page[-1]["sk"]

    def update(self, update: Update) -> Row:
        with self._database.writing() as connection:
            return _apply(connection, update)

    def write(self, first: Put, *rest: Write) -> None:
        writes = (first, *rest)
        if not len({write.address for write in writes}) == len(writes) <= MAX_WRITES:
            raise StorageError(f"a transaction takes up to {MAX_WRITES} items, each once")
        with self._database.writing() as connection:
            for write in writes:
                _apply(connection, write)

    def _select(self, clauses: str, *values: object) -> Iterator[Row]:
        # All at once, since a cursor that a caller left open would keep every writer waiting.
        with self._database.reading() as connection:
            found = connection.execute(f"SELECT row FROM items {clauses}", values).fetchall()
        return (_ROWS.decode(text) for (text,) in found)


def _apply(connection: sqlite3.Connection, write: Write) -> Row:
    before = _stored(connection, write.address)
    if write.condition and not _holds(write.condition, before or {}):
        raise Conflict(write.protects, before)
    row = write.row if isinstance(write, Put) else _updated(before or {}, write)
    row = row | {"pk": write.address[0], "sk": write.address[1]}
    if sum(len(f"{name}{value}".encode()) for name, value in row.items()) > MAX_ITEM_BYTES:
        raise StorageError(f"{write.address[0]} is larger than an item may be")
    text = json.dumps(row, default=sorted, ensure_ascii=False)
    connection.execute(
        "REPLACE INTO items VALUES (?, ?, ?, ?, ?)",
        (*write.address, row.get("shelf"), row.get("at"), text),
    )
    return _ROWS.decode(text)


def _stored(connection: sqlite3.Connection, address: Address) -> Row | None:
    found = connection.execute("SELECT row FROM items WHERE pk = ? AND sk = ?", address).fetchall()
    return _ROWS.decode(found[0][0]) if found else None


def _updated(before: Row, update: Update) -> Row:
    row = {name: value for name, value in before.items() if name not in update.remove}
    row |= update.assign
    for name, member in update.add_member.items():
        row[name] = row.get(name, set()) | {member}
    for name, member in update.discard_member.items():
        if rest := row.pop(name, set()) - {member}:
            row[name] = rest
    return row


def _holds(condition: Condition, row: Row) -> bool:
    match condition:
        case Both(left, right):
            return _holds(left, row) and _holds(right, row)
        case Either(left, right):
            return _holds(left, row) or _holds(right, row)
        case Absent(name):
            return name not in row
        case Equals(name, value):
            return row.get(name) == value
        case AtMost(name, value):
            return isinstance(row.get(name), float) and row[name] <= value
        case Contains(name, member):
            return member in row.get(name, ())
        case FewerThan(name, count):
            return name in row and len(row[name]) < count
