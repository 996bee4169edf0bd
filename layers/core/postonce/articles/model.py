"""The article, whichever way it arrived."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

Generator = Literal["hugo", "jekyll", "eleventy", "pelican", "astro", "mdx", "plain"]
"""Whose syntax a Markdown body is in. `plain` runs no templates."""


class SourceFile(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What only the machine that read a Markdown file knows, and translating its body needs."""

    generator: Generator | None = None
    first_line: Annotated[int, Meta(ge=1, le=1_000_000)] = 1
    """The line of the file on which the body starts."""
    references: dict[str, str] = {}
    """The settings and the other posts' URLs that the body uses, such as `site.baseurl`."""


class Picture(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """An image that an article names: by its address, as a file of the author's, or both."""

    url: str | None = None
    file: str | None = None
    """The file's absolute path until it is submitted, and from then on its SHA-256."""
    alt: str = ""


class Article(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One post of a blog, whether it came from a feed, a file or an event.

    `title` and `summary` are plain text, and every URL is absolute. This is stored in the ledger,
    so a field may be added but never renamed.
    """

    title: str = ""
    url: str | None = None
    id: str | None = None
    """The author's own id."""
    aliases: tuple[str, ...] = ()
    """Other ids, or absolute URLs, that the author says are this article."""
    guid: str | None = None
    """A feed's id for the entry. It means something only on that feed's site."""
    date: datetime | None = None
    """Always has a zone."""
    tags: tuple[str, ...] = ()
    language: str | None = None
    summary: str = ""
    markdown: str = ""
    """The whole body. A feed's summary never goes here or in `html`."""
    html: str = ""
    """The whole body as a feed gave it. Links in it are relative to `base`, or else to `url`."""
    base: str | None = None
    image: str | None = None
    image_alt: str = ""
    image_sha256: str | None = None
    images: tuple[Picture, ...] = ()
    """What a post attaches in place of `image`, where there are several or one is a file."""
    note: str = ""
    """A note's words, which go out as written. A note has no title, link or body."""
    text: dict[str, tuple[str, ...]] = {}
    """Word-for-word parts, by lower-case destination name."""
    to: tuple[str, ...] = ()
    """The destinations that its author chose, in lower case. With none, it is for all."""
    series: str = ""
    enclosure: str | None = None
    """The audio or video of an entry that has no link. It stands in for one, but names nothing."""
    content_warning: str = ""
    sensitive: bool = False
    """Its images are rated adult, or are under the content warning."""
    protected: bool = False
    """It is behind a password, so it is posted nowhere."""
    scraped: bool = False
    """It was read from its page's tags, so its words are not ones that its author handed in."""
    source_file: SourceFile | None = None
    identity_text: str = ""
    """An entry's first words with only their tags stripped, where `summary` is something better.

    Entries are recognised by this text, so the way that it is made never changes.
    """

    @property
    def pictures(self) -> tuple[Picture, ...]:
        """The images for a post to attach."""
        return self.images or ((Picture(url=self.image, alt=self.image_alt),) if self.image else ())

    @property
    def safe_image(self) -> str | None:
        """The image, for a place that has no way to mark one as sensitive."""
        return None if self.sensitive else self.image


class Likeness(Struct, frozen=True, array_like=True):
    """What is left to know an article by when its ids have changed."""

    title: str
    day: str
    words: str


class Feed(Struct, frozen=True, kw_only=True):
    """A parsed feed."""

    entries: tuple[Article, ...]
    """In the feed's own order."""
    site: str | None = None
    """The home page that the feed names."""
    raw_links: dict[str, str] = {}
    """For each link that was kept from inheriting the feed's address, what it would have been.

    Ledgers know entries by these. They may hold the feed's key, so they serve only to compare.
    """
