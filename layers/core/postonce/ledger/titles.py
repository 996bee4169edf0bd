"""A small item for each title that an article has had, so that a search need not read its posts."""

from hashlib import sha256

from postonce.ledger.documents import decode, encode
from postonce.ledger.items import ArticleRecord, Title
from postonce.storage.items import ItemStore, Put

_LISTING = "titles"


def write(record: ArticleRecord, partition: str, now: float) -> Put:
    """Return the write that lists the record's present title and aliases."""
    title = Title(article=record.id, title=record.title, aliases=record.aliases)
    address = partition, f"title#{sha256(record.title.encode()).hexdigest()[:12]}"
    return Put(address, encode(title, (_LISTING, now)))


def listed(items: ItemStore, since: float) -> list[Title] | None:
    """Return those written since then, or None for a ledger that began in format 1, without any."""
    if any(first["format"] == 1 for first in items.listed("log", limit=1)):
        return None
    return [decode(row, Title) for row in items.listed(_LISTING, since=since)]
