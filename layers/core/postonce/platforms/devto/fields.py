"""An article's title, tags and canonical URL, in the form that dev.to takes."""

import unicodedata
from collections.abc import Sequence

from postonce.compose.hashtags import hashtags
from postonce.compose.text import fit
from postonce.platforms.base import Job

MAX_TITLE = 128
MAX_TAGS = 4
MAX_TAG = 30


def canonical_url(job: Job) -> str | None:
    return job.draft.link or job.article.url


def fitted_title(job: Job) -> str:
    return fit(job.draft.title, MAX_TITLE, len)


def title_words(title: str) -> list[str]:
    return in_title(title).casefold().split()


def in_title(title: str) -> str:
    """Return a title without the symbols that dev.to may turn into spaces."""
    characters = (c if c.isascii() or unicodedata.category(c)[0] in "LNP" else " " for c in title)
    return "".join(characters)


def accepted_tags(tags: Sequence[str]) -> list[str]:
    words = (word.lower() for word in hashtags(tags, len(tags)))
    return [word for word in words if word.isalnum() and len(word) <= MAX_TAG][:MAX_TAGS]


def merged_tags(there: list[str], before: list[str], now: list[str]) -> list[str]:
    """Return the tags on dev.to, without those that the source dropped and with its new ones."""
    added = [tag for tag in now if tag not in before]
    kept = [tag for tag in there if tag not in added and (tag in now or tag not in before)]
    return [*kept[: MAX_TAGS - len(added)], *added]
