"""Builds an article from front matter or an event, as people and site generators write it."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, tzinfo
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from postonce.articles import dates, limits, notes, plain
from postonce.articles.model import Article, Picture, SourceFile
from postonce.articles.urls import MAX_URL_LENGTH, absolute
from postonce.errors import InputError
from postonce.validation import build, storable

MAX_KEYS = 1000
_SHA256 = "[0-9a-f]{64}"

type FindFile = Callable[[str, str | None], str | None]
"""Given an image's address as written and the article's URL, returns the path of its file."""

SYNONYMS = {
    "title": ("title",),
    "url": ("url", "permalink"),
    "canonical_url": ("canonical_url", "canonical"),
    "id": ("id",),
    "slug": ("slug",),
    "aliases": ("aliases", "alias", "redirect_from"),
    "guid": ("guid",),
    # Hugo shows a page from its publishDate, whatever its date.
    "date": ("publish_date", "published_at", "date", "pub_date", "pub_datetime", "date_published"),
    "tags": ("tags", "tag", "tag_list", "categories", "category", "keywords"),
    "language": ("language", "lang", "locale"),
    "summary": ("summary", "description", "excerpt"),
    "markdown": ("markdown", "body", "body_markdown"),
    "html": ("html",),
    "base": ("base",),
    "image": (
        *("image", "cover_image", "hero_image", "featured_image", "feature_image"),
        *("main_image", "og_image", "cover", "images"),
    ),
    "image_alt": ("image_alt", "cover_image_alt", "hero_image_alt", "cover_alt", "alt"),
    "image_sha256": ("image_sha256",),
    "images": ("images",),
    "note": ("note",),
    "text": ("text",),
    "to": ("to",),
    "series": ("series",),
    "content_warning": ("content_warning",),
    "sensitive": ("sensitive",),
    "protected": ("protected",),
    "scraped": ("scraped",),
    "enclosure": ("enclosure",),
    "source_file": ("source_file",),
    "identity_text": ("identity_text",),
    "draft": ("draft",),
    "published": ("published",),
    "status": ("status",),
}
"""The first that has a value wins. Letter case, `_` and `-` make no difference."""

_BOOLEANS = dict.fromkeys(("true", "yes", "y", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "n", "off", "0"), False
)


@lru_cache(maxsize=256)
def _folded(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())


_SPELLINGS = {field: tuple(map(_folded, names)) for field, names in SYNONYMS.items()}
_KNOWN = {_folded(name): name for names in SYNONYMS.values() for name in names}


class Fields:
    """Looks up values by their meaning, with errors that name each key as it was typed."""

    def __init__(self, fields: Mapping[str, Any]) -> None:
        if not isinstance(fields, Mapping):
            raise InputError('An article is a set of keys, such as {"title": …, "url": …}.')
        if len(fields) > MAX_KEYS:
            raise InputError(f"An article may have at most {MAX_KEYS:,} keys.")
        self.typed: dict[str, tuple[str, Any]] = {}
        self.dotted: list[tuple[str, Any]] = []
        for key, value in fields.items():
            name = plain.line(str(key))
            if name.lower().startswith("text."):
                self.dotted.append((name[len("text.") :], value))
                continue
            earlier, held = self.typed.get(_folded(name), (name, None))
            if _is_empty(held):
                self.typed[_folded(name)] = (name, value)
            elif _folded(name) in _KNOWN and not _is_empty(value) and value != held:
                raise InputError(f"`{earlier}` and `{name}` are the same key. Keep one.")

    def get(self, field: str) -> tuple[str, Any]:
        """Return the key as typed and the value of the field's first synonym that has one."""
        for spelling in _SPELLINGS[field]:
            if spelling in self.typed and not _is_empty(self.typed[spelling][1]):
                return self.typed[spelling]
        return field, None

    def line(self, field: str, limit: int = limits.MAX_ID) -> str:
        """Return a field as one line of text, or "" if it is missing."""
        return plain.line(_string(*self.get(field), limit))

    def date(self, zone: tzinfo) -> datetime | None:
        """Return the date of publication, taking `zone` for one that names none."""
        key, value = self.get("date")
        if value is None and _boolean(self.get("published")[1]) is None:
            key, value = self.get("published")
        try:
            match value:
                case None:
                    return None
                case datetime():
                    return dates.zoned(value, zone)
                case date():
                    return dates.zoned(datetime.combine(value, time()), zone)
            return dates.parse(plain.line(_string(key, value, 200)), zone)
        except ValueError as error:
            raise InputError(
                f"`{key}`: {str(value)!r} {error}. Write it as 2026-03-31 or "
                "2026-03-31T09:00:00+02:00."
            ) from None


def is_draft(fields: Mapping[str, Any]) -> bool:
    """Say whether the fields mark the article as not yet public."""
    return _is_draft(Fields(fields))


def _is_draft(given: Fields) -> bool:
    key, draft = given.get("draft")
    if draft is not None and _boolean(draft) is None:
        raise InputError(f"`{key}` must be true or false.")
    key, published = given.get("published")
    # Some generators keep the date here. Anything else may mean "not yet".
    if published is not None and _boolean(published) is None:
        try:
            Fields({key: published}).date(UTC)
        except InputError:
            raise InputError(f"`{key}` must be true, false or a date such as 2026-03-31.") from None
    status = given.get("status")[1]
    return (
        _boolean(draft) is True
        or _boolean(published) is False
        or (isinstance(status, str) and status.strip().lower() in ("draft", "private", "hidden"))
    )


def without_draft_mark(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return a draft's fields as they would be once it is public."""
    marks = {*_SPELLINGS["draft"], *_SPELLINGS["published"], *_SPELLINGS["status"]}
    return {key: value for key, value in fields.items() if _folded(str(key)) not in marks}


def from_fields(
    fields: Mapping[str, Any],
    *,
    zone: tzinfo = UTC,
    strict: bool = False,
    find_file: FindFile | None = None,
) -> Article:
    """Build an article from its fields. Raises `InputError`.

    `zone` is for a date that names none. With `strict`, an unknown key is an error. `find_file` is
    for an article that was read from a disk.
    """
    given = Fields(fields)
    if strict:  # In front matter, a `note` can only be a theme's setting.
        _refuse_unknown(given)
        if given.get("note")[1] is not None:
            return _note(given, zone)
    if _is_draft(given):
        raise InputError("This article is marked as a draft. Remove the mark to publish it.")
    canonical = _url(given, "canonical_url", None)
    url = _url(given, "url", canonical) or canonical
    slug = given.line("slug").strip("/ ")
    own_id = given.line("id") or slug
    if not own_id and not url:
        raise InputError("An article needs an `id` or a `url`, so that it is known again. Add one.")
    cover, images = _images(given, url, find_file)
    others = [slug if slug != own_id else "", canonical if canonical != url else ""]
    title = given.line("title", limits.MAX_TITLE)
    summary = _string(*given.get("summary"), limits.MAX_BODY)
    summary = plain.lines(summary) if plain.is_note(title, summary) else plain.line(summary)
    warning = plain.summary(given.line("content_warning", limits.MAX_BODY))
    return Article(
        title=title,
        url=url,
        id=own_id or None,
        aliases=_aliases(given, url, [other for other in others if other]),
        guid=given.line("guid") or None,
        date=given.date(zone),
        tags=_tags(given),
        language=_language(given),
        summary=plain.summary(summary),
        markdown=_string(*given.get("markdown"), limits.MAX_BODY),
        html=_string(*given.get("html"), limits.MAX_BODY),
        base=_url(given, "base", url),
        image=cover.url,
        image_alt=plain.summary(cover.alt),
        image_sha256=_sha256(given, cover.url),
        images=images,
        text=_text(given),
        to=_to(given),
        series=given.line("series", limits.MAX_TITLE),
        enclosure=_url(given, "enclosure", url),
        content_warning=warning,
        sensitive=bool(warning) or _flag(given, "sensitive"),
        protected=_flag(given, "protected"),
        scraped=_flag(given, "scraped"),
        source_file=_source_file(given),
        identity_text=given.line("identity_text"),
    )


def _note(given: Fields, zone: tzinfo) -> Article:
    for field in ("title", "url", "canonical_url", "markdown", "html", "text", "aliases", "slug"):
        if given.get(field)[1] is not None or (field == "text" and given.dotted):
            raise InputError(f"A note has no `{given.get(field)[0]}`. Put it all in `note`.")
    if given.get("to")[1] is not None:
        raise InputError("A note has no `to` of its own. Put it beside `article`.")
    cover, images = _images(given, None, None)
    return notes.note(
        _string(*given.get("note"), limits.MAX_BODY),
        id=given.line("id") or None,
        at=given.date(zone),
        images=images or ([cover] if cover.url else []),
        content_warning=given.line("content_warning", limits.MAX_TITLE),
        language=_language(given),
        sensitive=_flag(given, "sensitive"),
    )


def _refuse_unknown(given: Fields) -> None:
    for spelling, (key, _) in given.typed.items():
        if spelling not in _KNOWN:
            from difflib import get_close_matches

            nearest = get_close_matches(spelling[:50], _KNOWN, n=1)
            advice = (
                f"Did you mean `{_KNOWN[nearest[0]]}`?"
                if nearest
                else "The usual keys are title, url, id, date, tags, summary, body, image and text."
            )
            raise InputError(f"`{key[:50]}` is not a key of an article. {advice}")


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | tuple | dict) and not value)


def _boolean(value: Any) -> bool | None:
    """Read a value as true or false. Return None if it is neither."""
    return _BOOLEANS.get(str(value).strip().lower()) if isinstance(value, str | int) else None


def _flag(given: Fields, field: str) -> bool:
    key, value = given.get(field)
    if value is not None and _boolean(value) is None:
        raise InputError(f"`{key}` must be true or false.")
    return bool(_boolean(value))


def _source_file(given: Fields) -> SourceFile | None:
    key, value = given.get("source_file")
    if value is None:
        return None
    file = build(SourceFile, value, key)
    texts = [*file.references, *file.references.values()]
    if len(file.references) > limits.MAX_REFERENCES or any(
        len(text) > limits.MAX_ID or storable(text) != text for text in texts
    ):
        raise InputError(f"`{key}.references` has too many items, or one that is not short text.")
    return file


def _string(key: str, value: Any, limit: int) -> str:
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int | float | date):
        raise InputError(f"`{key}` must be text. Put it in quotes.")
    if isinstance(value, int) and value.bit_length() > 256:
        raise InputError(f"`{key}` is too large a number. Put it in quotes.")
    # A spreadsheet or JavaScript may hand over the id 7 as 7.0.
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(text) > limit:
        raise InputError(f"`{key}` is longer than {limit:,} characters. Shorten it.")
    return storable(text)


def _strings(key: str, value: Any, most: int, limit: int) -> list[str]:
    values = value if isinstance(value, list | tuple) else [value]
    if len(values) > most:
        raise InputError(f"`{key}` has more than {most} items. List fewer.")
    return [_string(key, each, limit) for each in values if each is not None]


def _url(given: Fields, field: str, base: str | None) -> str | None:
    key, value = given.get(field)
    if _boolean(value) is False:
        return None
    link = _string(key, value, MAX_URL_LENGTH).strip()
    url = absolute(link, base)
    if link and not url:
        raise InputError(
            f"`{key}`: {link[:200]!r} is not a full address. Write it as https://example.com/post/."
        )
    return url


def _aliases(given: Fields, url: str | None, others: list[str]) -> tuple[str, ...]:
    key, value = given.get("aliases")
    if isinstance(value, str) and "://" not in value:
        value = value.split(",")
    names = [*_strings(key, value, limits.MAX_ALIASES, limits.MAX_ID), *others]
    found = dict.fromkeys(_alias(name, url) for name in map(plain.line, names) if name)
    if len(found) > limits.MAX_ALIASES:
        raise InputError(f"`{key}` has more than {limits.MAX_ALIASES} items. List fewer.")
    return tuple(found)


def _alias(name: str, url: str | None) -> str:
    is_path = name.startswith(("/", "./", "../")) or name.endswith(("/", ".html"))
    # Hugo reads a relative alias as a sibling of the page.
    return (url and is_path and absolute(name, url.rstrip("/"))) or name


def _tags(given: Fields) -> tuple[str, ...]:
    key, value = given.get("tags")
    if isinstance(value, str):
        text = _string(key, value, limits.MAX_TAGS * limits.MAX_TAG).strip("[] ")
        # dev.to separates tags with commas, and Jekyll with spaces.
        names = re.split(r"[,;，、]", text)
        value = [name.strip("\"' ") for name in (names if len(names) > 1 else text.split())]
    return plain.tags(_strings(key, value, limits.MAX_TAGS, limits.MAX_TAG))


def _to(given: Fields) -> tuple[str, ...]:
    """Return the names under `to`. A site may use that key for its own ends, so nothing fails."""
    value = given.typed.get("to", ("", None))[1]
    if value is False or value in ([], ()):
        return ("none",)  # Not the same as leaving the key out, which means everywhere.
    names = value.split(",") if isinstance(value, str) else value
    if not isinstance(names, list | tuple):
        return ()
    lines = (plain.line(storable(each[: limits.MAX_ID])) for each in names if isinstance(each, str))
    return tuple(dict.fromkeys(line.lower() for line in lines if line))[:MAX_KEYS]


def _language(given: Fields) -> str | None:
    text = given.line("language", 100)
    language = plain.language(text)
    if text and not language:
        key = given.get("language")[0]
        raise InputError(f"`{key}`: {text!r} is not a language code. Write it as en or pt-BR.")
    return language


def _images(
    given: Fields, url: str | None, find_file: FindFile | None
) -> tuple[Picture, tuple[Picture, ...]]:
    """Return the cover, and what a post attaches if that is more than the cover's address."""

    def read(field: str, most: int) -> list[Picture]:
        key, value = given.get(field)
        listed = value if isinstance(value, list | tuple) else [value]
        pictures = (_picture(key, each, url, find_file) for each in listed[:most])
        return [picture for picture in pictures if picture.url or picture.file]

    (first,), listed = read("image", 1) or [Picture()], read("images", limits.MAX_LISTED_IMAGES)
    cover = replace(first, alt=given.line("image_alt", limits.MAX_BODY) or first.alt)
    listed = [cover if picture == first else picture for picture in dict.fromkeys(listed)]
    if len(listed) > 1 or any(picture.file for picture in listed):
        return cover, tuple(listed)
    return cover, (cover,) if cover.file else ()


def _picture(key: str, value: Any, url: str | None, find_file: FindFile | None) -> Picture:
    alt = file = None
    if isinstance(value, Mapping):
        parts = {str(name).lower(): part for name, part in value.items()}
        # In a file, `file` is one more word for the path. In an event it names an upload.
        names = ("url", "src", "path", "image", *(("file",) if find_file else ()))
        value = next(filter(None, map(parts.get, names)), None)
        alt, file = parts.get("alt"), parts.get("file")
    link = "" if _boolean(value) is False else _string(key, value, MAX_URL_LENGTH).strip()
    if find_file:
        file = find_file(link, url) if link else None
    elif file is not None and not (isinstance(file, str) and re.fullmatch(_SHA256, file)):
        raise InputError(f"`{key}.file` must be the SHA-256 under which an image was uploaded.")
    image = absolute(link, url)
    if link and not (image or file):
        fix = "Write its https:// address" + ("" if url else ", or give the article a `url`")
        nor = ", nor a file beside the article" if find_file else ""
        raise InputError(f"`{key}`: {link[:200]!r} is not a full address{nor}. {fix}.")
    alt = plain.line(_string(f"{key}.alt", alt, limits.MAX_BODY))
    return Picture(url=image, file=file, alt=plain.shortened(alt, limits.MAX_ALT))


def _sha256(given: Fields, image: str | None) -> str | None:
    digest = given.line("image_sha256").lower().removeprefix("sha256:")
    if digest and not re.fullmatch(_SHA256, digest):
        raise InputError("`image_sha256` must be 64 hexadecimal digits, as sha256sum prints them.")
    if digest and not image:
        raise InputError("`image_sha256` pins an image, but there is no `image`. Add it.")
    return digest or None


def _text(given: Fields) -> dict[str, tuple[str, ...]]:
    key, nested = given.get("text")
    if nested is not None and not isinstance(nested, Mapping):
        raise InputError(
            f"`{key}` must name a destination, as in `text.sky`. An article's own text is `body`."
        )
    text: dict[str, tuple[str, ...]] = {}
    size = 0
    for typed, value in [*(nested or {}).items(), *given.dotted]:
        name = plain.line(str(typed)).lower()
        key = f"text.{name[:50]}"
        strings = _strings(key, value, limits.MAX_TEXT_PARTS, limits.MAX_TEXT)
        parts = tuple(part.replace("\r\n", "\n").strip() for part in strings)
        if not name or not parts or not all(parts):
            raise InputError(f"`{key}` is empty. Write the post, or remove the key.")
        if text.setdefault(name, parts) != parts:
            raise InputError(f"`{key}` is given twice. Keep one.")
        size += len(name) + sum(map(len, parts))
        if size > limits.MAX_TEXT:
            raise InputError(f"`text` is longer than {limits.MAX_TEXT:,} characters in all.")
    return text
