"""What a platform asks of a post, and what composing gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from postonce.articles.html.writer import Writer
    from postonce.net.web import Fetched

MAX_IMAGE_BYTES = 32 * 2**20
"""The largest image that is downloaded."""


class CannotCompose(Exception):
    """This article cannot be made into a post for this destination. The message says why."""


class Protected(Exception):
    """The article is behind a password, so every post of it is held."""


class NotFaithful(Exception):
    """The body would come out garbled, so the post is held. The message names the construct."""

    def __init__(self, reason: str, *, page_may_come: bool = False) -> None:
        super().__init__(reason)
        self.page_may_come = page_may_come
        """The article's page would settle it, and is not deployed yet."""


class PageNotApproved(NotFaithful):
    """The body is to come from a page, which shows another than the one that was approved."""


class ImageNotLive(Exception):
    """An image that the post cannot go without is not there yet, or is not yet the pinned one."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True, kw_only=True)
class Pages:
    """How an article's own page is read, for a body that its source does not give faithfully."""

    read: "Callable[[str], Fetched | str]"
    """Returns the whole page, or a sentence on why it cannot be had."""
    selector: str | None = None
    """CSS that selects the body, for a page whose own markup does not."""
    fill_summaries: bool = False
    """Also read it for an article that has only a summary."""


def _unchanged(text: str) -> str:
    return text


@dataclass(frozen=True, kw_only=True)
class ImageRule:
    """The images that a platform accepts."""

    max_bytes: int
    formats: tuple[str, ...] = ("image/jpeg", "image/png")
    max_side: int = 4096
    min_width: int = 1
    min_aspect: float = 0.0
    """Width over height."""
    max_aspect: float = float("inf")
    max_alt: int = 1000
    required: bool = False
    most: int = 1
    """How many one post takes. Any more are left out, with a note."""
    text_limit: int | None = None
    """The limit of a text that goes with images, if it is lower than the style's."""


@dataclass(frozen=True, kw_only=True)
class Style:
    """How posts are written on one platform: its default template, limits and escaping."""

    template: str = "{title}\n\n{url}"
    """Used when the destination has no `text`. `{body}` is the whole article, as Markdown."""
    bodiless_template: str | None = None
    """Replaces `template` for an article without a body. If None, `{body}` cannot compose."""
    limit: int | None = None
    measure: Callable[[str], int] = len
    """The platform's own count of a finished part, escapes included."""
    max_bytes: int | None = None
    escape: Callable[[str], str] = _unchanged
    """Makes an article's plain text literal there: no markup, mention or command."""
    escape_body: Callable[[str], str] = _unchanged
    """For `{body}`, which stays Markdown: only where something in it could ping or command."""
    writer: "Callable[[], Writer] | None" = None
    """Writes `{body}` anew, for a platform that has a Markdown of its own."""
    escape_note: Callable[[str], str] = _unchanged
    """Makes a note read as written, while its hashtags, links and mentions still work."""
    unescape: Callable[[str], str] = _unchanged
    """What a reader sees of an escaped text. Only for the preview."""
    show_link: Callable[[str], str] = _unchanged
    """How the link is written in the text."""
    threads: bool = False
    card: bool = False
    """The post carries a link card that we fill in, so the page's own tags are worth reading."""
    makes_card: bool = False
    """The platform makes a card from a link that is sent beside the text, unless it has images."""
    image: ImageRule | None = None
    """None where the platform takes no image from us."""
    links_images: int = 0
    """Without an `image` rule: how many images a post shows from their public addresses."""
    covers: bool = True
    """Whether an article's lone cover is sent, or left to the card that the platform makes."""
    marks_sensitive: bool = False
    """The platform hides text behind a content warning, and images that are marked sensitive."""
    hides_images: bool = False
    """It has no field for a warning, but hides the images of an article that has one."""
    image_label: Callable[[str], str] | None = None
    """Given the warning, the label that hides them, where that says something of its own."""
    creates_page: bool = False
    """The post is itself a page: nothing has to be live first, `after` may name it, and it takes
    no notes."""

    @property
    def is_copy(self) -> bool:
        """Whether the post is the article itself, which names its original and is made once."""
        return self.creates_page or self.template == "{body}"


class Draft(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The finished text of a post. It is stored in the ledger with the first intent."""

    parts: tuple[str, ...]
    """Escaped and within the limit. More than one is a thread."""
    link: str | None = None
    """With the destination's `utm`, unless the post is a copy and this its canonical URL."""
    title: str = ""
    """Plain and unescaped, like `summary`: for a card, subject or heading."""
    summary: str = ""
    tags: tuple[str, ...] = ()
    hashtags: tuple[str, ...] = ()
    """Those that we put in the text, without the `#`."""
    language: str | None = None
    content_warning: str = ""
    """Only where the platform has a field for it. Elsewhere it opens the text."""
    notes: tuple[str, ...] = ()
    """What was cut or dropped, for the history and the preview."""


@dataclass(frozen=True, kw_only=True)
class Image:
    """An image that meets the platform's rule and holds no location data."""

    data: bytes
    mime: str
    width: int
    height: int
    alt: str
    url: str | None
    """A public URL that serves exactly these bytes. None if the image had to be changed."""
