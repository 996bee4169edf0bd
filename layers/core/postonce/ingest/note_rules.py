"""Where a note goes, and how it stands to the entries of feeds."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from postonce import platforms
from postonce.articles import identity, similarity
from postonce.articles.model import Article
from postonce.calendar import filters
from postonce.clock import DAY
from postonce.compose import attachments, notes
from postonce.compose.model import CannotCompose
from postonce.config import Config
from postonce.errors import InputError
from postonce.ingest.arrival import Arrival
from postonce.ledger.items import ArticleRecord, LaneState
from postonce.model.destination import Destination

ECHO_TIME = 7 * DAY
"""For this long after a note is due, an untitled entry with its words may be a copy of it."""


def goes_to(note: Article, destination: Destination) -> bool:
    """Say whether a note that names no destination goes to this one."""
    style = platforms.style_of(destination)
    return not notes.passed_over(note, style, named=False)


def check(
    config: Config, note: Article, source: str, to: Collection[str], lanes: Mapping[str, LaneState]
) -> None:
    """Refuse a note that one of its destinations cannot take, or that has none.

    A shortened note is another note, so it must be refused before it has gone anywhere.
    """
    chosen = [config.destinations[name] for name in to] or [
        each
        for each in config.destinations.values()
        if goes_to(note, each) and not filters.objection(each, note, source, config.sources)
    ]
    if not chosen:
        raise InputError("No destination takes this note. Its preview says why.")
    problems = [
        f"{each.name}: {why}."
        for each in chosen
        if (why := _objection(note, each, lanes.get(each.lane), alone=len(chosen) == 1))
    ]
    if problems:
        raise InputError(" ".join([*problems, "Nothing was posted."]))


def _objection(
    note: Article, destination: Destination, lane: LaneState | None, *, alone: bool
) -> str | None:
    """Say why the destination cannot take the note.

    Where each server has a limit of its own, only the writer can ask for it. A note that goes
    nowhere else may try. Any other must fit the limit that was last seen, or else the usual one.
    """
    from postonce.platforms.base import Platform

    platform = platforms.load(destination.platform)
    style = platform.style(destination)
    if lane and lane.text_limit:
        style = replace(style, limit=lane.text_limit)
    varies = platform.live_style is not Platform.live_style
    try:
        attachments.chosen(note, destination, style)
        if not (varies and alone):
            notes.compose(note, destination, style)
    except CannotCompose as error:
        advice = f". If its server takes more, post it first with --to {destination.name} alone"
        return f"{error}{advice if varies else ''}"
    return notes.passed_over(note, style, named=True)


def is_note(record: ArticleRecord) -> bool:
    return any(alias.startswith(identity.NOTE) for alias in record.aliases)


def copied_by(
    arrival: Arrival, records: Iterable[ArticleRecord], now: float
) -> ArticleRecord | None:
    """Return the recent note whose words a feed's entry repeats, as a bridge's copy would.

    An entry with a title of its own is an article, even if a note has quoted it.
    """
    entry, title = arrival.article, similarity.words(arrival.article.title)[:-1]
    own_title = entry.title and similarity.words(entry.summary)[: len(title) or None] != title
    if arrival.route != "feed" or own_title:
        return None
    for record in filter(is_note, records):
        text = record.profile and similarity.compare_texts(arrival.profile, record.profile)
        same = text.jaccard >= 0.7 if text else record.title == entry.summary
        if same and now < record.ready_at + ECHO_TIME:
            return record
    return None
