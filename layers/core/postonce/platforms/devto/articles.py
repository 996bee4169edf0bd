"""The articles that dev.to's API returns, and how a copy or draft of ours is recognised there."""

from datetime import datetime
from hashlib import sha256
from html import unescape
from typing import Annotated
from urllib.parse import unquote

from msgspec import Meta, Struct

from postonce.articles import similarity
from postonce.articles.urls import clean
from postonce.model.outcomes import (
    Receipt,
)
from postonce.platforms.base import Job
from postonce.platforms.common.matching import copy_evidence
from postonce.platforms.devto.fields import (
    canonical_url,
    fitted_title,
    title_words,
)

MARKER_START = "<!-- postonce will replace and publish this draft: "
_OPENING = 2000


class Article(Struct, kw_only=True):
    id: int
    url: str
    published_at: Annotated[datetime, Meta(tz=True)] | None = None

    @property
    def receipt(self) -> Receipt:
        at = self.published_at.timestamp() if self.published_at else None
        return Receipt(id=str(self.id), url=self.url, at=at)


class SavedArticle(Article, kw_only=True):
    body_html: str | None = None
    collection_id: int | None = None
    """The number of its series. No answer has the name."""


class ListedArticle(Article, kw_only=True):
    title: str
    published: bool
    """True for a scheduled article too."""
    canonical_url: str | None = None
    """The canonical URL if one was set, or else the article's own URL on dev.to."""
    body_markdown: str | None = None
    description: str | None = None
    cover_image: str | None = None
    """The cover's address, escaped, at the end of that of dev.to's image proxy."""
    tag_list: list[str] = []

    def has_cover(self, url: str | None) -> bool:
        if not (url and self.cover_image):
            return not (url or self.cover_image)
        return self.cover_image.endswith(url) or unquote(self.cover_image).endswith(url)

    @property
    def own_description(self) -> str:
        """The description, unless dev.to has made it up from the body's opening."""
        opening = iter(similarity.words(unescape((self.body_markdown or "")[:_OPENING])))
        *whole, last = similarity.words(unescape(self.description or "")) or [""]
        derived = all(word in opening for word in whole) and any(
            word.startswith(last) for word in opening
        )
        return "" if derived else self.description or ""


def draft_marker(job: Job) -> str:
    """Return the comment that starts our draft. It identifies the draft if its id was lost."""
    return f"{MARKER_START}{sha256(job.key.encode()).hexdigest()[:16]} -->"


def names_ours(article: ListedArticle, job: Job) -> bool | None:
    """Say whether the article's canonical URL is the job's. None if that cannot tell them apart."""
    ours, theirs = canonical_url(job), clean(article.canonical_url or article.url)
    if ours and theirs in map(clean, (ours, *job.article.aliases)):
        return True
    return False if ours and theirs != clean(article.url) else None


def as_copy(article: ListedArticle, job: Job, since: float) -> Receipt | None:
    if (canonical := names_ours(article, job)) is False:
        return None  # Even with the same title, which a weekly column reuses.
    recent = (article.receipt.at or 0) >= since
    same_title = title_words(article.title) == title_words(fitted_title(job))
    if not (canonical or same_title or recent):
        return None
    return copy_evidence(
        article.receipt,
        job,
        title=job.draft.title if same_title else article.title if canonical else "",
        body=article.body_markdown or "",
        canonical=bool(canonical),
        recent=recent,
    )


def is_draft_of(article: ListedArticle, job: Job) -> bool:
    """A draft may be a mere outline, and leads only to a question, so its title is enough."""
    canonical = names_ours(article, job)
    same_title = title_words(article.title) == title_words(fitted_title(job)) != []
    return same_title if canonical is None else canonical
