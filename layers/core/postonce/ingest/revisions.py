"""Which copy of a known article counts, and what an arriving copy changes in its record.

The content comes from the submitted file, or else from the first feed, or else from the tags of its
page. Any other copy may fill gaps, but replaces nothing.
"""

from msgspec.structs import replace

from postonce.articles import identity, similarity
from postonce.articles.model import Article
from postonce.config import Config
from postonce.ingest import agents, choosing, edits
from postonce.ingest.arrival import Arrival
from postonce.ledger.content import Content
from postonce.ledger.items import ArticleRecord
from postonce.model.reasons import Code, Reason

MAX_TITLE = 200
"""Of the copy kept for display."""
MOST_REVISIONS = 20

_GAPS = {
    "summary": ("summary",),
    "body": ("markdown", "html", "base", "source_file"),
    "image": ("image", "image_alt", "image_sha256", "images"),
    "series": ("series",),
    "content_warning": ("content_warning",),
    "tags": ("tags",),
    "language": ("language",),
}
"""What another copy may fill in, and the fields that go together for each."""
_PROSE = ("note", "summary", "markdown")
_REVERTED = Reason(
    Code.REVERTED, "Its source shows an earlier revision again, which may be a stale copy"
)


def with_content(
    record: ArticleRecord, article: Article, content: Content, config: Config
) -> ArticleRecord:
    """Return the record with this article as its content."""
    names = [name for name in article.text if name in config.destinations]
    return replace(
        record,
        title=title_of(article),
        content=content.store(article),
        scraped=article.scraped,
        likeness=identity.likeness(article),
        profile=similarity.profile(article),
        words=identity.words_digest(article),
        text_names=record.text_names | {config.destinations[name].lane: name for name in names},
    )


def revised(
    record: ArticleRecord, arrival: Arrival, content: Content, config: Config
) -> ArticleRecord:
    """Return the record as it is once this copy of the article has arrived."""
    digest, ours = identity.words_digest(arrival.article), _is_own_source(record, arrival, config)
    if ours and arrival.fetch and arrival.fetch.precedes(record.fetch):
        return record  # A slow run, which a later one has overtaken.
    if ours and not record.filled and content.ref_of(arrival.article) == record.content:
        return _taken_over(record, arrival, digest)  # Nothing has changed, so nothing is loaded.
    old = content.load(record.content, Article)
    # A note keeps its first time, or a retry of "in two hours" would move it.
    new = replace(arrival.article, date=old.date) if old.note else arrival.article
    if old.scraped and arrival.route == "feed":
        # A program may have added these to what it read from the page.
        new = replace(new, text=old.text, to=old.to)
    # A submission without a body is a page's tags or a few fields, not the author's file.
    partial = arrival.route == "submit" and _has(old, "body") and not _has(new, "body")
    corrects = new.title not in ("", old.title) or new.summary not in ("", old.summary)
    if ours and (corrects or not partial):
        keep = record.filled if arrival.route == record.route and not partial else tuple(_GAPS)
        if partial:
            new = replace(
                new,
                title=new.title or old.title,
                date=new.date or old.date,
                text=old.text | new.text,
            )
        article, filled = _filled(new, old, keep)
        after = _taken_over(record, arrival, digest, respaced=_only_respaced(old, article))
        if edits.is_edit(record, arrival, old, article):
            after = replace(after, edit=edits.next_edit(record, config))
        elif record.approved == record.words and edits.is_rereading(record, arrival, old, article):
            after = replace(after, approved=identity.words_digest(article))
    else:
        article, filled = _filled(old, arrival.article, () if record.approved else tuple(_GAPS))
        # What the owner wrote for a destination is no copy of anything.
        article = replace(article, text=old.text | arrival.article.text)
        after, filled = _back_in_a_feed(record, arrival), (*record.filled, *filled)
    if not (ours and _has(new, "body")) or partial:  # Only the author's file can take `to` away.
        article = replace(article, to=arrival.article.to or old.to)
    if article == old:
        return after
    if article.date != old.date:
        dated = article.date.timestamp() if article.date else 0
        after = replace(after, ready_at=max(record.seen_at, dated))
    after = choosing.revised(after, old, article, arrival.to, config)
    return with_content(replace(after, filled=filled), article, content, config)


def title_of(article: Article) -> str:
    title = article.title or article.summary or article.url or article.id or ""
    if len(title) <= MAX_TITLE:
        return title
    from postonce.compose.text import fit

    return fit(title, MAX_TITLE, len)


def _is_own_source(record: ArticleRecord, arrival: Arrival, config: Config) -> bool:
    if arrival.article.scraped and not record.scraped:
        return False
    if record.scraped and arrival.route == "feed":
        return not record.approved  # The words that a person approved stay.
    renamed = record.source not in config.sources
    first_feed = record.route == "feed" and (record.source == arrival.source or renamed)
    # A few fields, submitted to add a destination, say nothing new about a feed's entry.
    names_it = record.route == "feed" and arrival.to and not _has(arrival.article, "body")
    only_a_copy = names_it or agents.only_a_copy(record, arrival)
    return first_feed or (arrival.route == "submit" and not only_a_copy)


def _only_respaced(old: Article, new: Article) -> bool:
    """Whether two revisions say the same but for how it was typed, as a program's retries may."""

    def digest(article: Article) -> str:
        words = {name: identity.loosely(getattr(article, name)) for name in _PROSE}
        return identity.words_digest(replace(article, **words))

    return digest(old) == digest(new)


def _taken_over(
    record: ArticleRecord, arrival: Arrival, digest: str, *, respaced: bool = False
) -> ArticleRecord:
    """Note a revision from the article's own source, which also ends a withdrawal.

    One that is only the latest `respaced` is never stale, even if it was seen before.
    """
    revisions, suspension = record.revisions if arrival.route == record.route else (), None
    if respaced and arrival.route == "submit" and revisions[-1:] == (record.shown,):
        revisions = tuple(each for each in revisions if each != digest)
    if digest not in revisions:
        revisions = (*revisions, digest)[-MOST_REVISIONS:]
    elif digest != revisions[-1]:
        suspension = _REVERTED
    if record.suspension and record.suspension.code is Code.DRAFT and arrival.route == "feed":
        suspension = record.suspension
    if record.suspension and record.suspension.code is Code.UNCLEAR_TO:
        suspension = record.suspension  # Only an edit of `to` ends it.
    # Effects were filtered by the first source, so a submission leaves its name as it is.
    source = arrival.source if arrival.route == "feed" else record.source
    return replace(
        record,
        revisions=revisions,
        shown=digest,
        reading=edits.READING,
        fetch=arrival.fetch,
        suspension=suspension,
        route=arrival.route,
        source=source,
    )


def _back_in_a_feed(record: ArticleRecord, arrival: Arrival) -> ArticleRecord:
    withdrawn = record.suspension and record.suspension.code is Code.WITHDRAWN
    return replace(record, suspension=None) if withdrawn and arrival.route == "feed" else record


def _filled(
    article: Article, other: Article, gaps: tuple[str, ...]
) -> tuple[Article, tuple[str, ...]]:
    """Fill those of the gaps that `other` can. Returns the article, and which they were."""
    filled = tuple(gap for gap in gaps if _has(other, gap) and not _has(article, gap))
    fields = {name: getattr(other, name) for gap in filled for name in _GAPS[gap]}
    if "body" in filled:
        fields["base"] = other.base or other.url
    if "image" in filled:
        fields["sensitive"] = article.sensitive or other.sensitive
    return replace(article, **fields), filled


def _has(article: Article, gap: str) -> bool:
    if gap == "image":
        return bool(article.pictures)
    return bool(article.markdown or article.html if gap == "body" else getattr(article, gap))
