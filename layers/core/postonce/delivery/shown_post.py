"""A post as its readers will see it. Every kind of preview is composed here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from postonce.articles.model import Article, Picture
from postonce.compose import attachments
from postonce.compose.draft import compose
from postonce.compose.model import (
    CannotCompose,
    Draft,
    ImageNotLive,
    NotFaithful,
    Pages,
    Protected,
    Style,
)
from postonce.config import Source
from postonce.model.destination import Destination
from postonce.platforms import style_of

if TYPE_CHECKING:
    from postonce.compose.media import Media

_NO_LINK = "The images take the place of the link's card, and the text has no link."
_NO_IMAGE = "It needs an image, and the article names none; its page may have one"
_NOT_FETCHED = "Unless its page gives the body, which `preview --fetch` shows, it stays held."


@dataclass(frozen=True)
class Part:
    text: str
    """Without the platform's escapes."""
    length: int
    """By the platform's own count."""
    sent: str
    """With its escapes."""


@dataclass(frozen=True)
class Card:
    url: str
    title: str
    summary: str

    @property
    def site(self) -> str:
        return urlsplit(self.url).hostname or self.url


@dataclass(frozen=True, kw_only=True)
class ShownPost:
    """One post. With no parts it cannot be sent, and the notes say why."""

    parts: tuple[Part, ...] = ()
    limit: int | None = None
    title: str = ""
    """The heading or subject, where the post is a whole article."""
    markdown: bool = False
    tags: tuple[str, ...] = ()
    content_warning: str = ""
    card: Card | None = None
    pictures: tuple[Picture, ...] = ()
    notes: tuple[str, ...] = ()

    def with_notes(self, *notes: str) -> "ShownPost":
        return replace(self, notes=(*self.notes, *notes))

    def beside_the_text(self) -> Iterator[tuple[str, str]]:
        """Yield a label and a line for all but the parts, for a place that shows only text."""
        card = self.card and f"{self.card.title} ({self.card.site}) {self.card.summary}"
        named = {"Title": self.title, "Warning": self.content_warning, "Card": card}
        yield from ((label, line) for label, line in named.items() if line)
        yield from (("Image", f"{each.url or 'a file'} {each.alt}") for each in self.pictures)
        yield from (("Note", note) for note in self.notes)


def composed(
    article: Article,
    destination: Destination,
    *,
    link: str | None,
    media: "Media | None",
    source: Source | None,
    wording: int = 0,
    try_images: bool = True,
) -> ShownPost:
    """Return the post that the writer would make. `wording` picks the words of a repeat.

    With `media`, a body is read from its page if `source` says so, and with `try_images` too, an
    image that cannot be used is left out.
    """
    style, source = style_of(destination), source or Source()
    pages = Pages(
        read=media.whole_page if media else lambda url: _NOT_FETCHED,
        selector=source.body_selector,
        fill_summaries=source.body_from_page,
    )
    try:
        draft = compose(article, destination, style, link=link, pages=pages, wording=wording)
        pictures, notes = _pictures(article, destination, style, media if try_images else None)
    except (CannotCompose, ImageNotLive) as error:
        return ShownPost(limit=style.limit, notes=(str(error),))
    except (NotFaithful, Protected) as error:
        return ShownPost(limit=style.limit, notes=(f"Held. {error}",))
    if style.image and style.image.required and not pictures:
        notes = (_NO_IMAGE,)
    style = attachments.with_text_limit(article, destination, style)
    return _described(draft, article, style, pictures).with_notes(*notes)


def as_sent(draft: Draft, article: Article, destination: Destination) -> ShownPost:
    """Return the post that was made from a stored draft."""
    style = style_of(destination)
    try:
        pictures = attachments.chosen(article, destination, style)[0]
        style = attachments.with_text_limit(article, destination, style)
    except CannotCompose:  # The config has changed since it was sent.
        pictures = ()
    return _described(draft, article, style, pictures)


def _described(
    draft: Draft, article: Article, style: Style, pictures: tuple[Picture, ...]
) -> ShownPost:
    whole, card, notes = "{body}" in style.template, None, draft.notes
    if style.card and draft.link:
        if len(pictures) < 2:
            card = Card(draft.link, draft.title, draft.summary)
        elif not any(style.show_link(draft.link) in text for text in draft.parts):
            notes += (_NO_LINK,)
    return ShownPost(
        parts=tuple(Part(style.unescape(text), style.measure(text), text) for text in draft.parts),
        limit=style.limit,
        title=draft.title if whole else "",
        markdown=whole and not article.note,
        tags=draft.tags if style.creates_page else (),
        content_warning=draft.content_warning,
        card=card,
        pictures=pictures,
        notes=notes,
    )


def _pictures(
    article: Article, destination: Destination, style: Style, media: "Media | None"
) -> tuple[tuple[Picture, ...], tuple[str, ...]]:
    """Return the pictures that the post would show, and notes. With `media`, each is tried."""
    pictures, notes = attachments.chosen(article, destination, style)
    if not (rule := style.image):
        return pictures, notes
    if media:
        _, notes = media.images(article, destination, style)
        return tuple(p for p in pictures if media.can_use(article, p, rule)), notes
    for number, picture in enumerate(pictures, 1):
        notes += attachments.alt_note(picture, rule, number)
    return pictures, notes
