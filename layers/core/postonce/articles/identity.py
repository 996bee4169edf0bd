"""What an article is known by. Article ids are in effect keys: a change here is a double post."""

import re
from collections.abc import Iterable
from datetime import UTC
from hashlib import sha256
from unicodedata import normalize

import msgspec
from msgspec.structs import replace

from postonce.articles import urls
from postonce.articles.model import Article, Likeness, SourceFile

MAX_ALIASES = 40
NOTE = "note:"
"""How the alias of a note starts."""
_PAGE_ENDING = re.compile(r"(/index)?\.(html?|php|md)$")
_TYPOGRAPHY = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2011\u2013\u2014", "''\"\"---", "\u00ad\u200b\u2060\ufe0f\ufeff"
)


def url_alias(url: str) -> str:
    return f"url:{urls.clean(url)}"


def marks(article: Article) -> tuple[str, ...]:
    """Return the article's aliases, the best first, with a guid not yet scoped to a site."""
    if article.note:
        return (note_alias(article),)
    found = [url_alias(article.url)] if article.url else []
    for kind, names in (("id", (article.id, *article.aliases)), ("guid", (article.guid,))):
        for name in filter(None, (normalize("NFC", each or "").strip() for each in names)):
            if name.lower().startswith(("http://", "https://")):
                found.append(url_alias(name))
            else:
                found.append(f"{kind}:{name.casefold() if kind == 'id' else name}")
    return tuple(dict.fromkeys(found))[:MAX_ALIASES]


def note_alias(note: Article) -> str:
    """Return a note's only alias, which no article has: its id, or else its words and images.

    Typography, the order of the images, alt text, a warning and its time make no other note.
    """
    if note.id:
        return f"{NOTE}id/{normalize('NFC', note.id).casefold()}"
    words = loosely(note.note)
    images = sorted(picture.file or picture.url or "" for picture in note.pictures)
    return f"{NOTE}{_digest('\n'.join([words, *images]), 32)}/note"


def loosely(words: str) -> str:
    """Return the words without what varies when they are typed again: spacing, quotes, dashes."""
    return " ".join(normalize("NFC", words).translate(_TYPOGRAPHY).split())


def ids(aliases: Iterable[str]) -> set[str]:
    """Return those of the aliases that are an id or a guid."""
    return {alias for alias in aliases if alias.startswith(("id:", "guid:"))}


def scoped(some_marks: Iterable[str], site: str) -> tuple[str, ...]:
    """Tie each guid to its site, since many sites have an entry "1"."""
    return tuple(
        f"guid:{site}:{mark[5:]}" if mark.startswith("guid:") else mark for mark in some_marks
    )


def submitted_aliases(article: Article) -> tuple[str, ...]:
    """Return a submitted article's aliases. Its id counts as a guid too, as feeds often use it."""
    site = site_of(article.url or "")
    as_guid = [f"guid:{article.id}"] if article.id and site and "://" not in article.id else []
    return tuple(dict.fromkeys(scoped([*marks(article), *as_guid], site)))


def feed_id(url: str) -> str:
    """Return what identifies a feed in the ledger: a hash, since its URL may hold a key."""
    return _digest(urls.clean(url), 32)


def site_of(url: str) -> str:
    return re.split(r"[/?#]", urls.clean(url), maxsplit=1)[0].removeprefix("www.")


def fingerprint(*parts: str) -> str:
    """Return an alias for an article that has no other to itself."""
    return f"print:{_digest('\n'.join(parts), 32)}"


def article_id(alias: str) -> str:
    """Return a readable id, the same in every ledger that first sees the article by this alias."""
    words = "" if alias.startswith("print:") else slug(alias)
    readable = "-".join(re.findall(r"[a-z0-9]+", words))[:32].strip("-")
    return f"{readable or 'article'}-{_digest(alias, 12)}"


def slug(alias: str) -> str:
    name = alias.partition(":")[2].lower()
    return _PAGE_ENDING.sub("", name).rstrip("/").rpartition("/")[2]


def likeness(article: Article) -> Likeness:
    """Return the hashes of its title and words, and its UTC day, for a feed's memory."""
    day = article.date.astimezone(UTC).date().isoformat() if article.date else ""
    words = article.identity_text or article.summary or article.markdown or article.html
    return Likeness(_gist(article.title), day, _gist(words))


def words_digest(article: Article) -> str:
    """Return a hash of all that a post can say of the article. Its date, ids and `to` are not."""
    # A body's `{{ page.x }}` says what the front matter does, so those values count.
    values = article.source_file.references if article.source_file else {}
    said = replace(
        article,
        to=(),
        date=None,
        id=None,
        guid=None,
        aliases=(),
        source_file=SourceFile(references=values) if values else None,
        identity_text="",
        scraped=False,
    )
    return sha256(msgspec.json.encode(said, order="sorted")).hexdigest()[:16]


def same_title_and_day(one: Likeness, other: Likeness) -> bool:
    """Whether two have one title and day. Undated ones must have the same words too."""
    undated_apart = not one.day and one.words != other.words
    return (
        bool(one.title) and (one.title, one.day) == (other.title, other.day) and not undated_apart
    )


def strangers(
    one: Likeness, one_marks: Iterable[str], other: Likeness, other_marks: Iterable[str]
) -> bool:
    """Whether two that share an alias agree in nothing else, as when a link is used again."""
    mine, theirs = set(one_marks), set(other_marks)
    agree = (
        (one.title and one.title == other.title)
        or (one.day and one.day == other.day)
        or (one.words and one.words == other.words)
    )
    return bool(mine - theirs and theirs - mine and not agree and one != other)


def _gist(text: str) -> str:
    plain = " ".join(normalize("NFC", text).casefold().split())
    return _digest(plain, 12) if plain else ""


def _digest(text: str, length: int) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:length]
