"""Extends an approval to the body that an article with only a summary takes from its page.

That body is in no revision of the article. So its digest is noted when the article is held, an
approval is of that digest too, and no other body is sent.
"""

from contextlib import suppress
from dataclasses import replace as amended

from msgspec.structs import replace

from postonce.articles import excerpts
from postonce.articles.model import Article
from postonce.compose.media import Media
from postonce.compose.model import NotFaithful, PageNotApproved, Pages
from postonce.config import Source
from postonce.ledger.items import ArticleRecord
from postonce.ledger.ledger import Ledger
from postonce.net.web import Fetched, Web


def reads_pages(source: Source) -> bool:
    """Whether taking in one of the source's articles may fetch its page."""
    return source.hold and source.body_from_page


def noted(ledger: Ledger, record: ArticleRecord, source: Source) -> ArticleRecord:
    """Return the record of a new revision, with what its page shows while it awaits approval."""
    if not (record.held and reads_pages(source)):
        return record
    from postonce.compose.body import digest_of_page

    runtime, article, digest = ledger.runtime, ledger.content.load(record.content, Article), ""
    transport = runtime.web_transport_for(source.feed) if source.feed else runtime.web_transport()
    if _may_be_partial(article, source):
        with suppress(NotFaithful):  # The writer asks again once there is a body to see.
            digest = digest_of_page(article, _pages(Media(Web(transport, runtime.clock)), source))
    return replace(record, page_body=digest)


def pages_for(
    ledger: Ledger, article_id: str, article: Article, media: Media, source: Source
) -> Pages:
    """Return how the writer reads the article's page. That may raise `PageNotApproved`."""
    pages = _pages(media, source)

    def read_if_approved(url: str) -> Fetched | str:
        from postonce.compose.body import digest_of_page

        fetched, record = pages.read(url), ledger.articles.existing(article_id)
        if not record.held:
            return fetched
        digest = digest_of_page(article, amended(pages, read=lambda url: fetched))
        if digest != record.approved_page_body:
            ledger.articles.amend(article_id, lambda each: replace(each, page_body=digest))
            raise PageNotApproved(
                "Its body comes from its page, which did not show this body when the article was"
                " held for approval. Read it again"
            )
        return fetched

    needs_approval = source.hold and _may_be_partial(article, source)
    return amended(pages, read=read_if_approved) if needs_approval else pages


def _pages(media: Media, source: Source) -> Pages:
    return Pages(
        read=media.whole_page, selector=source.body_selector, fill_summaries=source.body_from_page
    )


def _may_be_partial(article: Article, source: Source) -> bool:
    """Whether its page may replace what it has: a summary, or what could prove an excerpt."""
    may_be_excerpt = source.body_from_page and excerpts.may_be_unmarked(article.html)
    return bool(article.url) and not article.markdown and (not article.html or may_be_excerpt)
