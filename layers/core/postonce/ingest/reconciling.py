"""Makes a feed's memory safe to use when it is lost, or older or newer than the ledger."""

from msgspec.structs import replace

from postonce.articles import identity
from postonce.articles.model import Feed
from postonce.ingest.archives import OLDEST
from postonce.ingest.memory import Comparison, Memory
from postonce.ledger.articles import Articles
from postonce.ledger.items import ArticleRecord
from postonce.model.reasons import Code


def reconciled(memory: Memory, feed: Feed, articles: Articles) -> tuple[Memory, set[str]]:
    """Return the memory without what the ledger lacks, and the articles to pass on as edits.

    An entry that the ledger lacks is then new. One that the memory lacks is known by its aliases.
    """
    records = articles.get_many(seen.article for seen in memory.seen if seen.article)
    kept = tuple(seen for seen in memory.seen if not seen.article or seen.article in records)
    shown = {
        identity.words_digest(entry): entry.date.timestamp() if entry.date else 0
        for entry in feed.entries
    }

    def is_in_step(record: ArticleRecord) -> bool:
        withdrawn = record.suspension is not None and record.suspension.code is Code.WITHDRAWN
        same_words = record.shown in shown and not withdrawn
        return same_words and record.ready_at == max(record.seen_at, shown[record.shown])

    # All count as listed, since the ledger may not have heard that one has left.
    return replace(memory, seen=kept, listed=len(kept)), {
        record.id for record in records.values() if not is_in_step(record)
    }


def rebuilt(feed: Feed, site: str, first_read_at: float, articles: Articles) -> Memory:
    """Return a memory in place of a lost one, with the entries that were surely never news.

    Those are the ones that the ledger lacks, and that were old already at the feed's first read.
    """
    old = [e for e in feed.entries if e.date and e.date.timestamp() < first_read_at - OLDEST]
    aliases = [identity.scoped(identity.marks(entry), site) for entry in old]
    known = articles.owners(alias for each in aliases for alias in each).keys()
    unannounced = (e for e, own in zip(old, aliases, strict=True) if known.isdisjoint(own))
    return Comparison(Memory(), replace(feed, entries=tuple(unannounced))).memory()
