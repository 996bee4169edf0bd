"""What a note would look like at each destination. Nothing is stored or uploaded."""

from collections.abc import Sequence
from typing import Any

from postonce import platforms
from postonce.articles.model import Article
from postonce.calendar import filters
from postonce.compose.media import Media
from postonce.compose.notes import passed_over
from postonce.delivery import preview
from postonce.model.destination import Destination
from postonce_client.inputs import fetching, local_images


def entry(note: Article, destinations: Sequence[Destination], *, named: bool) -> dict[str, Any]:
    """Return the note's preview, with its images tried. `named` says that `to` chose these."""
    media = Media(fetching.linked(own=False), local_images.read)
    shown = preview.entry(note, destinations, media)
    shown["id"] = local_images.id_of(note)
    for each in () if named else destinations:
        style = platforms.style_of(each)
        if why := passed_over(note, style, named=False) or filters.objection(each, note, "", ()):
            shown["posts"][each.name], shown["notes"][each.name] = [], [why]
    return shown
