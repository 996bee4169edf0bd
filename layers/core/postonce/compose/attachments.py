"""Chooses which of an article's images a post gets, and says why any other is left out."""

from dataclasses import replace

from msgspec import structs

from postonce.articles.model import Article, Picture
from postonce.compose.model import CannotCompose, ImageRule, Style
from postonce.compose.templates import names_in, needs_link
from postonce.compose.text import utf16
from postonce.model.destination import Destination


def chosen(
    article: Article, destination: Destination, style: Style
) -> tuple[tuple[Picture, ...], tuple[str, ...]]:
    """Return the pictures to attach, and notes. Raises `CannotCompose` if it needs one in vain."""
    if why := _keeps_its_card(article, destination, style):
        cover, notes = chosen(structs.replace(article, images=()), destination, style)
        return cover, (*notes, f"Left out every image but the cover: {why}.")
    pictures, rule = article.pictures, style.image
    if rule and rule.required and not destination.images:
        raise CannotCompose("This platform takes no post without an image; remove images = false")
    # A lone cover is meant for the link's card, which most platforms make for themselves.
    asked_for = bool(article.note or len(pictures) > 1 or (pictures and not pictures[0].url))
    if not (style.covers or asked_for):
        return (), ()
    if not (pictures and destination.images and (rule or style.links_images)):
        why = "the destination takes none" if destination.images else "images = false"
        return (), _left_out(pictures, 0, f": {why}") if asked_for else ()
    # Sensitive with no warning means rated adult, for which a spoiler is not enough.
    hidden = style.marks_sensitive or (style.hides_images and article.content_warning)
    if article.sensitive and not hidden:
        if rule and (rule.required or article.image_sha256):
            raise CannotCompose("The post needs its image, which is marked as sensitive")
        verb = "is" if len(pictures) == 1 else "are"
        return (), _left_out(pictures, 0, f", which {verb} marked as sensitive")
    most = rule.most if rule else style.links_images
    notes = _left_out(pictures, most, f": a post here takes {most}")
    if article.sensitive and style.image_label:
        label = style.image_label(article.content_warning)
        notes += (f'Images under this warning get the label "{label}", for adults only.',)
    if rule:
        return pictures[:most], notes
    notes += tuple(
        f"Left out image {number}: the platform takes only a public address, and not a file."
        for number, picture in enumerate(pictures[:most], 1)
        if not picture.url
    )
    return tuple(picture for picture in pictures[:most] if picture.url), notes


def with_text_limit(article: Article, destination: Destination, style: Style) -> Style:
    """Return the style with the limit that holds for this article, given its images."""
    if style.image and style.image.text_limit and chosen(article, destination, style)[0]:
        return replace(style, limit=style.image.text_limit)
    return style


def alt_note(picture: Picture, rule: ImageRule, number: int) -> tuple[str, ...]:
    """Return a note if the platform does not get the whole of the picture's alt text."""
    if utf16(picture.alt) <= rule.max_alt:
        return ()
    if not rule.max_alt:
        return (f"The platform takes no alt text for image {number}.",)
    return (f"Shortened the alt text of image {number} to {rule.max_alt:,} characters.",)


def _keeps_its_card(article: Article, destination: Destination, style: Style) -> str | None:
    """Say why an article's several images are not to take the place of its link's card."""
    if not (article.url and article.image and len(article.images) > 1):
        return None
    from_hugo = article.source_file and article.source_file.generator == "hugo"
    if from_hugo and not any(picture.alt for picture in article.images[1:]):
        return "in Hugo, `images` is a list of choices for the link's card"
    own_words = article.text.get(destination.name)
    parts = own_words or destination.text or (style.template,)
    filled = needs_link(parts) if own_words else any("url" in names_in(each) for each in parts)
    if (style.card or style.makes_card) and not (filled or article.url in " ".join(parts)):
        return "they would replace the link's card, and the text has no {url}"
    return None


def _left_out(pictures: tuple[Picture, ...], kept: int, why: str) -> tuple[str, ...]:
    count = len(pictures) - kept
    if count <= 0:
        return ()
    which = "image" if count == 1 else f"{count} images"
    return (f"Left out the {'last ' * bool(kept)}{which}{why}.",)
