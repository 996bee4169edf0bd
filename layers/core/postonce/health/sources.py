"""Sources that fail, have gone quiet or are running dry."""

from collections.abc import Iterator

from msgspec.structs import replace

from postonce.articles import identity
from postonce.calendar import notation
from postonce.clock import DAY, MINUTE
from postonce.health import upcoming
from postonce.health.findings import Finding, Fix, counted, postonce
from postonce.health.snapshot import Snapshot
from postonce.ledger.items import FeedState, HealthMemory
from postonce.ledger.ledger import Ledger

FAILING_PATIENCE = 30 * MINUTE
UNREAD_PATIENCE = 60 * MINUTE
UNPLANNED_PATIENCE = 15 * MINUTE
RUNWAY = 2 * DAY
MOST_READ = 100
_INDEX_LAG = MINUTE


def update_last_heard(ledger: Ledger, snapshot: Snapshot, memory: HealthMemory) -> HealthMemory:
    """Bring `heard` up to date from a bounded page of finished effects, however many there are."""
    names = [name for name, source in snapshot.config.sources.items() if source.expect]
    if not names:
        return replace(memory, heard={}, read_to=0.0)
    read_to = snapshot.now - _INDEX_LAG
    if memory.heard.keys() >= set(names):
        page = list(ledger.effects.listed("done", since=memory.read_to, limit=MOST_READ))
        heard = {name: memory.heard[name] for name in names}
        if len(page) == MOST_READ:
            read_to = max(page[-1].listing[1], memory.read_to + 0.001)
    else:
        page = list(ledger.effects.listed("done", newest_first=True, limit=MOST_READ))
        unread_before = page[-1].listing[1] if len(page) == MOST_READ else 0.0
        heard = {
            name: max(memory.heard.get(name, 0.0), unread_before)
            or min((each.created_at for each in page), default=_added_at(snapshot, name))
            for name in names
        }
    for effect in (*page, *snapshot.effects):
        if effect.source in heard and effect.posts and not effect.occurrence:
            heard[effect.source] = max(heard[effect.source], effect.posts[0].public_at)
    return replace(memory, heard=heard, read_to=read_to)


def check(ledger: Ledger, snapshot: Snapshot, memory: HealthMemory) -> Iterator[Finding]:
    yield from _unplanned(ledger, snapshot)
    for name, source in snapshot.config.sources.items():
        feed = _feed(snapshot, name)
        if feed and feed.error:
            since = feed.failing_since or snapshot.now
            yield Finding(
                id=f"source:{feed.id}",
                kind="source",
                title=f"The feed {name} cannot be read",
                detail=f"Since {snapshot.time(since)}: {feed.error}",
                fixes=(
                    Fix("Once the feed is mended", postonce("run")),
                    Fix(
                        "If it has moved, after editing its URL",
                        postonce("deploy", "--config-only"),
                    ),
                ),
                email_at=since + FAILING_PATIENCE,
            )
        elif feed and feed.left_at and feed.left_at < snapshot.now - UNREAD_PATIENCE:
            yield Finding(
                id=f"source:{feed.id}",
                kind="source",
                title=f"The feed {name} is waiting to be read",
                detail=f"Since {snapshot.time(feed.left_at)}, no run has had time for it.",
                fixes=(Fix("To read it now", postonce("run")),),
            )
        elif not source.expect:
            continue
        elif memory.read_to > memory.heard[name] + notation.seconds(source.expect):
            yield _silent(snapshot, name, memory.heard[name])
        elif source.queue and _is_paced(snapshot, name):
            yield from _dry(ledger, snapshot, name)


def _feed(snapshot: Snapshot, name: str) -> FeedState | None:
    url = snapshot.config.sources[name].feed
    return snapshot.control.feeds.get(identity.feed_id(url)) if url else None


def _added_at(snapshot: Snapshot, name: str) -> float:
    feed = _feed(snapshot, name)
    return feed.created_at if feed else snapshot.control.applied.at or snapshot.now


def _refill(snapshot: Snapshot, name: str) -> Fix:
    other = () if name == snapshot.config.default_queue else ("--source", name)
    return Fix("To add an article", postonce("submit", "FILE", *other))


def _silent(snapshot: Snapshot, name: str, since: float) -> Finding:
    source = snapshot.config.sources[name]
    return Finding(
        id=f"silent:{name}",
        kind="silent",
        title=f"Nothing from {name} has been published since {snapshot.time(since)}",
        detail=f"Its `expect` is {source.expect}.",
        fixes=(
            _refill(snapshot, name)
            if source.queue
            else Fix("Once the feed has a new entry", postonce("run")),
        ),
    )


def _is_paced(snapshot: Snapshot, name: str) -> bool:
    """Whether a calendar or cap drains the queue slowly. Any other queue is usually empty."""
    return any(
        (each.per_day or each.at) and (not each.sources or name in each.sources)
        for each in snapshot.config.destinations.values()
    )


def _dry(ledger: Ledger, snapshot: Snapshot, name: str) -> Iterator[Finding]:
    left = [
        effect
        for effect in snapshot.effects
        if effect.source == name and effect.state in ("scheduled", "held") and not effect.occurrence
    ]
    times = {
        effect.key: at for at, effect in upcoming.coming(ledger, snapshot, snapshot.now + RUNWAY)
    }
    if all(effect.key in times for effect in left):
        last = max((times[effect.key] for effect in left), default=None)
        articles = counted(len({effect.article for effect in left}), "article")
        yield Finding(
            id=f"dry:{name}",
            kind="dry",
            title=f"The queue {name} is {'about to run dry' if left else 'empty'}",
            detail=f"{articles} left; the last goes {snapshot.time(last)}." if last else "",
            fixes=(_refill(snapshot, name),),
        )


def _unplanned(ledger: Ledger, snapshot: Snapshot) -> Iterator[Finding]:
    before = snapshot.now - UNPLANNED_PATIENCE
    records = [
        each for each in ledger.articles.unfinished() if each.plans and each.seen_at < before
    ]
    if records:
        others = f" and {counted(len(records) - 1, 'other article')}" if records[1:] else ""
        yield Finding(
            id=f"unplanned:{records[0].id}",
            kind="unplanned",
            title=f"Taken in, but never scheduled: “{records[0].title}”{others}",
            detail="Ingest stopped halfway, and no later run has finished the work.",
            fixes=(Fix("To finish it", postonce("run")),),
        )
