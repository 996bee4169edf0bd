"""What would be posted. Needs no AWS, account or credentials."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from postonce import platforms
from postonce.articles import identity
from postonce.articles.model import Article
from postonce.clock import iso
from postonce.config import Source
from postonce.delivery.shown_post import ShownPost, composed
from postonce.model.destination import Destination
from postonce.platforms import style_of

if TYPE_CHECKING:
    from postonce.compose.media import Media

USUAL = ("bluesky", "devto")


def unconfigured(platform: str) -> Destination:
    return platforms.load(platform).settings(name=platform, platform=platform)


def entry(
    article: Article,
    destinations: Iterable[Destination],
    media: "Media | None" = None,
    source: Source | None = None,
    wording: int = 0,
) -> dict[str, Any]:
    """Return the article's posts. A destination that cannot take it gets a note, and no parts.

    With `media`, pages and images are read, and `source` says how a page gives a body.
    `wording` is an effect's, for the words of a repeat.
    """
    marks = identity.marks(article)
    posts, notes = {}, {}
    for each in destinations:
        filled = media.enrich(article, article.url, style_of(each)) if media else article
        post = composed(filled, each, link=filled.url, media=media, source=source, wording=wording)
        posts[each.name], notes[each.name] = _as_json(post, filled), list(post.notes)
    words = article.identity_text or article.summary
    return {
        "id": identity.article_id(marks[0] if marks else identity.fingerprint(words)),
        "url": article.url,
        "title": article.title,
        **({"note": article.note} if article.note else {}),
        "published": iso(article.date.timestamp()) if article.date else None,
        "posts": posts,
        "notes": {name: said for name, said in notes.items() if said},
    }


def _as_json(post: ShownPost, article: Article) -> list[dict[str, Any]]:
    """Return the post's parts. The first also has all that goes beside the text."""
    parts: list[dict[str, Any]] = [
        {"text": part.sent, "length": part.length, "limit": post.limit}
        | ({"shown": part.text} if part.text != part.sent else {})
        for part in post.parts
    ]
    if post.title:
        parts[0]["title"] = post.title
    if card := post.card:
        parts[0]["card"] = {"title": card.title, "description": card.summary}
        if card.url != article.url:  # The text may show only its start.
            parts[0]["card"]["url"] = card.url
    if post.content_warning:
        parts[0]["content_warning"] = post.content_warning
    if post.pictures:
        sensitive = {"sensitive": True} if article.sensitive else {}
        images = [{"url": None, "alt": ""} | to_builtins(p) | sensitive for p in post.pictures]
        parts[0] |= {"image": images[0], "images": images}
    return parts
