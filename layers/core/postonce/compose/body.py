"""Decides where a whole article's body comes from: the article itself, or its page."""

import re
from contextlib import suppress
from hashlib import sha256

from postonce.articles import body, excerpts, page
from postonce.articles.body import Body
from postonce.articles.html.extraction import NotTheArticle, OtherRevision
from postonce.articles.model import Article
from postonce.articles.untranslatable import Untranslatable
from postonce.compose.model import CannotCompose, NotFaithful, Pages, Style
from postonce.errors import InputError

_ONLY_A_SUMMARY = "The source gives only a summary"
_ONLY_AN_EXCERPT = "The feed gives only an excerpt of what the page shows"
_QUERY = re.compile(r"\?[\w%-]+=[^\s)]*")


def whole(article: Article, style: Style, pages: Pages | None) -> Body:
    """Return the body, which is empty if there is none to be had.

    Raises `NotFaithful` if it would come out garbled, and `CannotCompose` if it is past a limit.
    """
    try:
        own = body.of_article(article, style.writer and style.writer())
    except InputError as error:
        raise CannotCompose(str(error)) from None
    except Untranslatable as error:
        if pages and article.url:
            return _from_page(article, style, pages, str(error))
        raise NotFaithful(f"{error}, and there is no page to take the body from.") from None
    if not (pages and article.url):
        return own
    if not own.markdown and pages.fill_summaries:
        return _from_page(article, style, pages, _ONLY_A_SUMMARY)
    if _is_excerpt(article, pages):
        if pages.fill_summaries:
            return _from_page(article, style, pages, _ONLY_AN_EXCERPT)
        raise NotFaithful(
            f"{_ONLY_AN_EXCERPT}. Set body_from_page = true on the source, or submit the Markdown"
            " file."
        )
    if own.uncertain:
        with suppress(NotFaithful):
            return _from_page(article, style, pages, "The site may show the file otherwise")
    return own


def digest_of_page(article: Article, pages: Pages) -> str:
    """Return a hash of the body that a summary's page shows. Raises `NotFaithful`.

    It is empty if the feed's own body is to be sent. Queries are left out, since some sites sign
    an image's address anew for each visit.
    """
    if article.html and not _is_excerpt(article, pages):
        return ""
    markdown = _from_page(article, Style(), pages, _ONLY_A_SUMMARY).markdown
    return sha256(_QUERY.sub("", markdown).encode(errors="replace")).hexdigest()[:16]


def _is_excerpt(article: Article, pages: Pages) -> bool:
    """Whether the page proves that what a feed gave as the whole article is not."""
    if article.markdown or not (article.url and excerpts.may_be_unmarked(article.html)):
        return False
    if isinstance(fetched := pages.read(article.url), str):
        return False
    html = page.decoded(fetched.body, fetched.charset)
    return body.is_excerpt_of_page(article, html, pages.selector)


def _from_page(article: Article, style: Style, pages: Pages, why: str) -> Body:
    assert article.url
    fetched = pages.read(article.url)
    if isinstance(fetched, str):
        raise NotFaithful(f"{why}. {fetched}", page_may_come=True)
    html = page.decoded(fetched.body, fetched.charset)
    try:
        found = body.of_page(
            article, html, fetched.url, pages.selector, style.writer and style.writer()
        )
    except NotTheArticle as error:
        undeployed = isinstance(error, OtherRevision)
        raise NotFaithful(f"{why}, and the page {error}.", page_may_come=undeployed) from None
    except (Untranslatable, InputError) as error:
        raise NotFaithful(f"{why}, and the page cannot be converted. {error}") from None
    if not found.markdown:
        raise NotFaithful(f"{why}, and the page has no body.")
    return Body(found.markdown, (f"Took the body from the page. {why}.", *found.notes))
