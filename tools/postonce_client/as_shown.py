"""Previews of the posts in a ledger: as they were sent, or as they would be now."""

from collections.abc import Callable
from dataclasses import replace as amended
from difflib import unified_diff

from msgspec.structs import replace

from postonce.articles.model import Article, Picture
from postonce.compose.media import Media
from postonce.compose.model import (
    Draft,
    Image,
    ImageRule,
    Style,
)
from postonce.config import Config, Source
from postonce.delivery.checks import with_own_words
from postonce.delivery.preview import unconfigured
from postonce.delivery.shown_post import ShownPost, as_sent, composed
from postonce.delivery.timing import creates_page
from postonce.ledger.files import Files
from postonce.model.destination import Destination
from postonce.model.effect import Effect, effect_key
from postonce.net.web import Web
from postonce.platforms import style_of
from postonce_client.reader import Reader

FETCH_SECONDS = 5.0
LINK_TO_COME = "https://example.com/link-to-come"
_NO_PAGE_YET = "The link stands for the article's page, which is not published yet."
_THUMBNAIL = Style(image=ImageRule(max_bytes=500_000, max_side=1000))


class Previewer:
    """Composes previews. Pages and images are fetched once, and from public addresses only."""

    def __init__(
        self, reader: Reader, read_file: Callable[[str], bytes | None] = lambda file: None
    ) -> None:
        """`read_file` gives the bytes of a picture that the home does not have yet."""
        outside = reader.home.outside
        self._reader = reader
        self._media = Media(
            Web(outside.web_transport(), outside.clock, seconds=FETCH_SECONDS),
            lambda file: read_file(file) or Files(reader.home.runtime.stores.blobs).read(file),
        )

    def of_effect(self, effect: Effect, config: Config) -> ShownPost | None:
        """Return the post as it was sent or else as it would be, or None if that is not known."""
        destination = config.destination_for(effect.platform, effect.target, effect.destination)
        if not (effect.draft or (destination and effect.untouched)):
            return None
        destination = destination or unconfigured(effect.platform)
        article = self._reader.content(effect.content, Article)
        if effect.draft:
            draft = self._reader.content(effect.draft, Draft)
            article = self._media.enrich(article, draft.link, style_of(destination))
            return as_sent(draft, article, destination)
        article = with_own_words(article, effect, destination)
        page = None if article.url else self._page_to_link(effect, destination, config)
        link = article.url or (page.url or LINK_TO_COME if page else None)
        source = config.sources.get(effect.source)
        return self.of_article(article, destination, source, link=link, wording=effect.wording)

    def of_correction(self, effect: Effect, config: Config) -> ShownPost | None:
        """Return the post as the edit that a person is asked about would leave it."""
        if effect.correction.asked_about is None:
            return self.of_effect(effect, config)
        unsent = replace(effect, content=effect.correction.asked_about, draft=None, posts=())
        before, after = self.of_effect(effect, config), self.of_effect(unsent, config)
        return after and amended(after, pictures=before.pictures if before else ())

    def changes(self, effect: Effect, config: Config) -> tuple[str, ...]:
        """Return the lines that that edit would remove (-) and add (+)."""
        before, after = self.of_effect(effect, config), self.of_correction(effect, config)
        if not (before and after and after.parts):
            return ()
        old, new = (
            "\n".join((each.title, *(part.text for part in each.parts))).splitlines()
            for each in (before, after)
        )
        lines = list(unified_diff(old, new, n=0))[2:]  # The first two would name files.
        return tuple(line for line in lines if not line.startswith("@@"))

    def of_article(
        self,
        article: Article,
        destination: Destination,
        source: Source | None = None,
        *,
        link: str | None = None,
        wording: int = 0,
    ) -> ShownPost:
        style, media = style_of(destination), self._media
        page = None if link == LINK_TO_COME else link
        article = media.enrich(article, page, style)
        post = composed(
            article,
            destination,
            link=link,
            media=media,
            source=source,
            wording=wording,
            # A note is not sent without its images. An article's are not worth the wait.
            try_images=bool(article.note),
        )
        if not post.parts:
            return post
        uses_page = style.card or (style.image and style.covers)
        incomplete = uses_page and not (article.summary and article.pictures)
        if incomplete and page and (problem := media.page_problem(page)):
            return post.with_notes(f"Its page may add a summary or an image. {problem}")
        return post.with_notes(_NO_PAGE_YET) if link == LINK_TO_COME else post

    def thumbnail(self, picture: Picture) -> Image | None:
        """Return the picture as a small JPEG or PNG, or None if it cannot be had."""
        anywhere = Destination(platform="")
        images, _ = self._media.images(Article(images=(picture,)), anywhere, _THUMBNAIL)
        return images[0] if images else None

    def _page_to_link(self, effect: Effect, own: Destination, config: Config) -> Effect | None:
        """Return the effect that makes the page of an article which has no URL."""
        others = () if creates_page(own) else filter(creates_page, config.destinations.values())
        keys = (effect_key(each.platform, each.targets[0], effect.article) for each in others)
        pages = self._reader.effects(keys)
        return next((each for each in pages if each.state not in ("skipped", "retracted")), None)
