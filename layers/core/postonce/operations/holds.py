"""A person's answers to a hold, which apply to the whole article."""

from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.config import Config
from postonce.errors import InputError
from postonce.ingest import revisions
from postonce.ingest.arrival import Arrival
from postonce.ledger.items import ArticleRecord
from postonce.ledger.ledger import Ledger
from postonce.model.effect import Effect
from postonce.model.reasons import FIRST_HOLDS, Code
from postonce.operations.decisions import ActionDeclined


def article_of(ledger: Ledger, effect: Effect) -> ArticleRecord:
    """Return the effect's article, once every effect of it exists and is up to date."""
    return ledger.articles.finish(ledger.articles.existing(effect.article))[0]


def approve(ledger: Ledger, effect: Effect) -> None:
    """Record that a person approves the revision which this held effect showed them."""

    def approved(record: ArticleRecord) -> ArticleRecord:
        if record.content != effect.content:
            message = "The article has been edited since. Nothing was done; look again"
            raise ActionDeclined("stale", message)
        if effect.code in FIRST_HOLDS and not record.held:
            record = record.first_held(effect.why)
        if record.suspension and record.suspension.code is effect.code:
            revisions = record.revisions
            if effect.code is Code.REVERTED:
                revisions = (*(each for each in revisions if each != record.shown), record.shown)
            record = replace(record, suspension=None, revisions=revisions)
        if record.held:
            record = replace(record, approved=record.words, approved_content=record.content)
        return with_page_approved(record)

    ledger.articles.amend(effect.article, approved)


def with_page_approved(record: ArticleRecord) -> ArticleRecord:
    return replace(record, approved_page_body=record.page_body)


def send_now(ledger: Ledger, effect: Effect, now: float) -> None:
    """Stop the article from waiting for the date that it bears."""
    ledger.articles.amend(effect.article, lambda record: replace(record, ready_at=now))


def merge(ledger: Ledger, config: Config, effect: Effect, other_id: str | None) -> str:
    """Record that the effect's article is a copy of another, and return that one's id."""
    if effect.state != "held":
        raise InputError(f"It is {effect.state}, and same-as is for a held article")
    articles = ledger.articles
    other = articles.get(other_id) if other_id else None
    while other and other.same_as:
        other = articles.get(other.same_as)
    if other is None or other.id == effect.article:
        raise InputError(
            "article: give another article's id, as `postonce status` shows it; if that one was"
            " never announced by postonce, use skip"
        )
    same_as = other.id
    copy = articles.amend(effect.article, lambda record: replace(record, same_as=same_as))
    article = ledger.content.load(copy.content, Article)
    arrival = Arrival(
        article=article,
        aliases=copy.aliases,
        source=copy.source,
        route=copy.route,
        fetch=copy.fetch,
    )

    def revised(record: ArticleRecord) -> ArticleRecord:
        """What still waits of the other article gets this copy's link and words, if newer."""
        if _suspended_as(record, Code.LINK_REUSED):
            record = replace(record, suspension=None)
        withdrawn = _suspended_as(copy, Code.DRAFT, Code.WITHDRAWN)
        passed_on = copy.shown in record.revisions
        if not (withdrawn or passed_on or _suspended_as(record, Code.DRAFT)):
            record = revisions.revised(record, arrival, ledger.content, config)
        return replace(record, unsynced=True)

    articles.finish(articles.amend(same_as, revised))
    return same_as


def _suspended_as(record: ArticleRecord, *codes: Code) -> bool:
    return record.suspension is not None and record.suspension.code in codes
