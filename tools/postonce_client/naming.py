"""Finds the posts that a person means by a key, an article's id, URL or title, or a part of one."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from unicodedata import normalize

from postonce.articles import identity
from postonce.articles.model import Article
from postonce.errors import InputError
from postonce.ledger.ledger import Ledger
from postonce.model.effect import Effect

RECENT = 1000
"""Older finished posts are searched for a part of a name only if none of these matches."""
MOST_LISTED = 10
MAX_NAME_BYTES = 5000
_MAX_KEY_BYTES = 1000
_SEPARATORS = " :/"
_ID_DIGITS = re.compile("[0-9a-f]{6,12}$")

type Renamed = Callable[[Iterable[Effect]], list[Effect]]


def find(ledger: Ledger, words: str, renamed: Renamed, *, exact: bool = False) -> list[Effect]:
    """Return the posts that the words name. Raises `InputError` unless all are of one article.

    A whole name takes a few reads however large the ledger is. Only a part of one takes a search.
    `exact` is for what cannot be undone: it searches every post, and takes no part of a title.
    """
    words = words.strip()
    size = len(words.encode(errors="replace"))
    if not 0 < size <= MAX_NAME_BYTES or not _folded(words).replace("\u200d", "").isprintable():
        raise InputError("Name a post by its title, or as `postonce status` shows it.")
    if size <= _MAX_KEY_BYTES and (effect := ledger.effects.get(words)):
        return renamed([effect])
    found = renamed(_by_whole_name(ledger, words))
    for separator in _SEPARATORS:
        name, _, rest = words.partition(separator)
        if not found and rest:
            named = renamed(_by_whole_name(ledger, rest.strip()))
            found = [each for each in named if each.destination == name.lower()]
    by_part = not found
    found = found or _search(ledger, _folded(words), renamed, everywhere=exact)
    if not found:
        raise InputError(f'No post matches "{words}"; `postonce status` lists them.')
    if len({effect.article for effect in found}) > 1:
        raise _several_articles(words, found)
    if exact and by_part and not any(_is_no_guess(_folded(words), each) for each in found):
        raise InputError(
            f'"{words}" is not a whole name, so nothing was done. If you mean'
            f" “{' '.join(found[0].title.split())}”, give that title, or {found[0].article}."
        )
    return found


def only(words: str, found: list[Effect]) -> Effect:
    """Return the one post that was found, not counting the repeats that wait behind it."""
    meant = [each for each in found if not (each.repeat and each.state == "scheduled")] or found
    if len(meant) > 1:
        raise ambiguous(words, meant)
    return meant[0]


def ambiguous(words: str, found: list[Effect]) -> InputError:
    """Return the error for words that name several posts where one is needed."""
    lines = [f"{each.key}  ({each.destination}, {each.state})" for each in found]
    return _listing(f'"{words}" matches {len(found)} posts. Add --to NAME, or give a key:', lines)


def _several_articles(words: str, found: list[Effect]) -> InputError:
    newest = sorted(found, key=lambda each: -each.created_at)
    titles = {each.article: " ".join(each.title.split()) for each in newest}
    lines = [f"{article}  {title}" for article, title in titles.items()]
    return _listing(f'"{words}" matches {len(titles)} articles. Give one of these ids:', lines)


def _listing(heading: str, lines: list[str]) -> InputError:
    more = ["…"] if len(lines) > MOST_LISTED else []
    return InputError("\n  ".join([heading, *lines[:MOST_LISTED], *more]))


def _is_no_guess(words: str, effect: Effect) -> bool:
    """Whether the words are the title that it was posted with, or a telling part of its id."""
    rest, digits = _after_destination(words).get(effect.destination), _ID_DIGITS.search(words)
    if _folded(effect.title) in (words, rest) or (rest and rest in effect.article):
        return True
    return bool(digits and digits[0] in effect.article[-12:] and words in effect.key.lower())


def _after_destination(words: str) -> dict[str, str]:
    """Return the rest of the words, by each start of them that may be a destination's name."""
    splits = (words.partition(separator) for separator in _SEPARATORS)
    return {name: rest.strip() for name, _, rest in splits if rest.strip()}


def _by_whole_name(ledger: Ledger, words: str) -> list[Effect]:
    """Return every post of the articles that have this id, URL or title."""
    articles = ledger.articles
    records = list(articles.get_many([words[:200]]).values())
    if not records and words.lower().startswith(("http://", "https://")):
        records = list(
            articles.get_many(articles.owners([identity.url_alias(words)]).values()).values()
        )
        records = [articles.existing(each.same_as) if each.same_as else each for each in records]
    if not records:
        title = identity.likeness(Article(title=words)).title
        (hint,) = articles.hints([f"title:{title}"]).values()
        ids = set(hint.articles)
        if ids and not hint.revision:  # Release 0.1.0 listed only the latest with a title.
            every = _latest(ledger, None)
            ids |= {each.article for each in every if _folded(each.title) == _folded(words)}
        listed = articles.get_many(ids).values()
        records = [each for each in listed if each.likeness.title == title and not each.same_as]
    return ledger.effects.get_many(key for record in records for key in record.effects)


def _search(ledger: Ledger, words: str, renamed: Renamed, *, everywhere: bool) -> list[Effect]:
    """Return the posts whose key or title holds the words, after a destination's name or not."""
    on = _after_destination(words)

    def matches(effect: Effect, title: str | None = None) -> bool:
        title, rest = _folded(title or effect.title), on.get(effect.destination)
        anywhere = words in effect.key.lower() or words in title
        return anywhere or bool(rest and (rest in effect.article or rest in title))

    def posts_of(some: Iterable[Effect]) -> list[Effect]:
        # The article may have more that match, among those not searched.
        records = ledger.articles.get_many({each.article for each in some}).values()
        keys = [*(each.key for each in some), *(k for record in records for k in record.effects)]
        every = renamed(ledger.effects.get_many(dict.fromkeys(keys)))
        titles = {each.title for each in every}  # After an edit, only some have the new one.
        return [each for each in every if any(matches(each, title) for title in titles)]

    def older() -> Iterable[Effect]:
        """Return the posts that may match, by the list of titles, or else all that are finished."""
        titles, parts = ledger.articles.titles(), {words, *on.values()}
        of_key = {*parts, *filter(None, words.split(":"))}  # One piece of a key is the id.
        ids = {
            each.article
            for each in titles or ()
            if any(part in each.article for part in of_key)
            or any(part in _folded(each.title) for part in parts)
        }
        if titles is None or len(ids) > RECENT:
            return ledger.effects.listed("done")
        records = ledger.articles.get_many(ids).values()
        return ledger.effects.get_many(key for record in records for key in record.effects)

    found = list(filter(matches, renamed(_latest(ledger, None if everywhere else RECENT))))
    if not (found or everywhere):
        found = list(filter(matches, renamed(older())))
    return found if len({each.article for each in found}) != 1 else posts_of(found)


def _latest(ledger: Ledger, most: int | None) -> Iterator[Effect]:
    """Return every open post, and at most so many finished ones."""
    listed = ledger.effects.listed
    # In the order that an effect moves, so that one which moves meanwhile is not missed.
    return chain(listed("due"), listed("review"), listed("done", newest_first=True, limit=most))


def _folded(text: str) -> str:
    return " ".join(normalize("NFC", text).casefold().split())
