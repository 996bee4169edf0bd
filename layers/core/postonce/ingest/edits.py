"""Tells an edit that an author made from a copy that only looks different. Posts follow edits."""

import re

from postonce import platforms
from postonce.articles import identity, similarity, urls
from postonce.articles.model import Article
from postonce.articles.untranslatable import Untranslatable
from postonce.config import Config
from postonce.errors import InputError
from postonce.ingest.arrival import Arrival
from postonce.ledger.items import ArticleRecord
from postonce.model.correction import SourceEdit

READING = 1
"""Raise this in a release that reads an unchanged feed or file differently."""
_TAG = re.compile(r"<!--|\{[{%#/:]")

_ADDRESS = re.compile(r"https?://[^\s<>)]+")
_LAYOUT = re.compile(r"[\s*_`#>\\]+")
_LANGUAGE = re.compile(r"```[\w+#.-]+$", re.M)
_DASHES = re.compile("-+")


def is_edit(record: ArticleRecord, arrival: Arrival, old: Article, new: Article) -> bool:
    """Whether the article's own source, which showed `old` and now shows `new`, was edited.

    Another release derives other things from a source, so across an upgrade only what the author
    typed is compared, and of a feed's entry only the words, since a release may clean its links.
    A file is marked up otherwise than its feed entry, so those two are compared without markup.
    """
    if record.route != arrival.route:
        return _says_otherwise(old, new)
    if _read_alike(record, arrival):
        return identity.words_digest(old) != identity.words_digest(new)
    if bool(_body(old)) != bool(_body(new)) and arrival.route == "feed":
        # What passes for an excerpt may have changed.
        return similarity.words(old.title) != similarity.words(new.title)
    if arrival.route == "feed" or bool(old.title) != bool(new.title):
        return _prose(old) != _prose(new)
    return _retyped(old, new)


def is_rereading(record: ArticleRecord, arrival: Arrival, old: Article, new: Article) -> bool:
    """Whether `new` is only what this release finds in a source that an earlier one read as `old`.

    A person's approval of the one holds for the other.
    """
    if arrival.agent or record.route != arrival.route or _read_alike(record, arrival):
        return False
    return not _retyped(old, new) and old.tags == new.tags and old.image in (None, new.image)


def next_edit(record: ArticleRecord, config: Config) -> SourceEdit:
    destinations = config.destinations.values()
    lanes = {d.lane for d in destinations if platforms.load(d.platform).follows_edits(d)}
    return SourceEdit(number=record.edit_number + 1, lanes=tuple(sorted(lanes)))


def _read_alike(record: ArticleRecord, arrival: Arrival) -> bool:
    """Whether this release has read the source as it was before it changed."""
    return READING in (record.reading, arrival.last_reading)


def _says_otherwise(old: Article, new: Article) -> bool:
    """Whether two copies differ in a word, a link, punctuation or a stated summary."""
    before, after = _unstyled(old.summary), _unstyled(new.summary)
    shortened = before.endswith("...") and after.startswith(before.removesuffix("..."))
    same_summary = before == after or shortened or _may_be_derived(new)
    moved = bool(old.url and new.url) and _unstyled(old.url or "") != _unstyled(new.url or "")
    if moved or not same_summary or _said(old.title) != _said(new.title):
        return True
    try:
        return _said(_converted(old)) != _said(_converted(new))
    except (Untranslatable, InputError):
        return True  # The writer compares the posts themselves.


def _converted(article: Article) -> str:
    """Return the body as a copy would show it, without a repeated title or its code's languages."""
    from postonce.articles import body
    from postonce.articles.html.writer import Writer

    text = _LANGUAGE.sub("```", body.of_article(article, Writer()).markdown)
    first, _, rest = text.partition("\n")
    return rest if _unstyled(first) == _unstyled(article.title) else text


def _said(text: str) -> tuple[str, list[str]]:
    """Return its characters, and its words, which also tell where the spaces are."""
    return _unstyled(text), similarity.words(_ADDRESS.sub(" ", text))


def _unstyled(text: str) -> str:
    """Return Markdown or plain text without what a site or its feed does to any text."""
    text = _ADDRESS.sub(lambda found: urls.clean(found[0]), identity.loosely(text))
    return _DASHES.sub("-", _LAYOUT.sub("", text)).replace("\u2026", "...")


def _retyped(old: Article, new: Article) -> bool:
    """Whether the two differ in something that every release takes as the author typed it."""
    typed = [(each.title, each.url, each.text, _body(each).split()) for each in (old, new)]
    summaries = {tuple((each.identity_text or each.summary).split()) for each in (old, new)}
    derived = _may_be_derived(old) or _may_be_derived(new)
    return typed[0] != typed[1] or (len(summaries) > 1 and not derived)


def _may_be_derived(article: Article) -> bool:
    """Whether the summary holds a site's tags, or no words but the body's, in their order."""
    body = iter(similarity.words(_body(article)[: similarity.MOST_CHARACTERS]))
    whole_words = similarity.words(article.summary)[:-1]
    return bool(_TAG.search(article.summary)) or all(word in body for word in whole_words)


def _body(article: Article) -> str:
    return article.markdown or article.html


def _prose(article: Article) -> list[str]:
    """Return the words of its title and its text, whether or not the text repeats the title."""
    title = similarity.words(article.title)
    text = similarity.text_words(_body(article), most=None)
    return text if text[: len(title)] == title else title + text
