"""Reads front matter as the site's generator means it, where that differs from an event's keys."""

import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from postonce.articles.model import Generator
from postonce.errors import InputError

_THEMES_OWN = ("html", "base", "enclosure", "scraped", "sourcefile", "identitytext")
"""Keys of an event that, in front matter, can only be a theme's settings."""
_IMAGES = re.compile(r"(?:cover|hero|featured?|main|og)?images?|cover")
_FILE_DATES = ("created", "last modified", "git created", "git last modified")
_COLLECTIONS = ("all", "post", "posts")
_TRUE = ("true", "yes", "on", "1")
_OUTPUT = re.compile(r"\{\{\s*([\w.]+)\s*(\|\s*slug(?:ify)?\s*)?\}\}")


def as_article(fields: Mapping[str, Any], generator: Generator | None, stem: str) -> dict[str, Any]:
    """Return the fields that describe the article. `stem` is the file's name without its suffix."""
    result: dict[str, Any] = {}
    for key, value in fields.items():
        name = re.sub(r"[\s_-]", "", key.lower())
        word = str(value).strip().lower() if isinstance(value, str | bool) else None
        if name in _THEMES_OWN or (name == "date" and word in _FILE_DATES):
            continue
        if name in ("protected", "sensitive", "password"):
            if word in _TRUE or (name == "password" and value and word != "false"):
                result["sensitive" if name == "sensitive" else "protected"] = True
        elif name in ("series", "contentwarning"):
            result[key] = _text(value, "Sensitive content" if name == "contentwarning" else "")
        elif (name == "eleventyexcludefromcollections" and word in _TRUE) or (
            name == "permalink" and generator == "eleventy" and word == "false"
        ):
            return {"draft": True}
        elif name == "permalink" and word and "{{" in word and "url" not in fields:
            result[key] = _permalink(value, fields, stem)
        elif name == "tags" and generator == "eleventy":
            tags = value if isinstance(value, list) else [value]
            result[key] = [tag for tag in tags if tag not in _COLLECTIONS]
        elif not (generator in ("astro", "mdx") and _IMAGES.fullmatch(name) and _is_bundled(value)):
            result[key] = value
    return result


def slugified(title: str) -> str:
    """Make a slug of a title, as Pelican and Eleventy do for Latin letters."""
    letters = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", title.lower()))
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", letters).strip())


def _text(value: Any, if_true: str) -> str:
    """Return the words of a key that themes fill in their own ways: Hugo's `series` is a list."""
    first = value[0] if isinstance(value, list) and value else value
    word = str(first).lower() if isinstance(first, str | bool) else "false"
    return if_true if word == "true" else "" if word == "false" else first[:1000]


def _is_bundled(image: Any) -> bool:
    """Say whether an image is a file that the site's build gives another address."""
    link = image.get("src") or image.get("url") if isinstance(image, Mapping) else image
    return isinstance(link, str) and not link.startswith(("/", "http:", "https:"))


def _permalink(template: str, fields: Mapping[str, Any], stem: str) -> str:
    values = {**fields, "page.fileSlug": re.sub(r"^\d{4}-\d\d-\d\d-", "", stem)}

    def filled(found: re.Match[str]) -> str:
        value = values.get(found[1])
        if not isinstance(value, str):
            return found[0]
        return slugified(value) if found[2] else value

    link = _OUTPUT.sub(filled, template)
    if "{" in link:
        raise InputError(f"`permalink`: only the site can work out {template!r}. Add a `url`.")
    return link.removesuffix("index.html")
