"""Extends an approval to the body that an article with only a summary takes from its page.

That body is in no revision of the article. So its digest is noted when the article is held, an
approval is of that digest too, and no other body is sent.
"""

from contextlib import suppress
from dataclasses import replace as amended

from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.compose.media import Media
from postonce.compose.model import NotFaithful, PageNotApproved, Pages
from postonce.config import Source
from postonce.ledger.items import ArticleRecord
from postonce.ledger.ledger import Ledger
from postonce.net.web import Fetched, Web


def noted(ledger: Ledger, record: ArticleRecord, source: Source) -> ArticleRecord:
    """Return the record of a new revision, with what its page shows while it awaits approval."""
    if not (record.held and source.hold and source.body_from_page):
        return record
    from postonce.compose.body import digest_of_page

    runtime, article, digest = ledger.runtime, ledger.content.load(record.content, Article), ""
    transport = runtime.web_transport_for(source.feed) if source.feed else runtime.web_transport()
    if _is_summary(article):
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

    return amended(pages, read=read_if_approved) if source.hold and _is_summary(article) else pages


def _pages(media: Media, source: Source) -> Pages:
    return Pages(
        read=media.whole_page, selector=source.body_selector, fill_summaries=source.body_from_page
    )


def _is_summary(article: Article) -> bool:
    return bool(article.url) and not (article.markdown or article.html)
