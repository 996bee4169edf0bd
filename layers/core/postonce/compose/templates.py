"""Checks the owner's templates, and fills them with an article's words."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from string import Formatter
from typing import NamedTuple

PLACEHOLDERS = ("title", "url", "summary", "body", "hashtags", "tags", "date", "site")
MAX_LENGTH = 20_000
_MEANT = {
    "link": "url",
    "permalink": "url",
    "description": "summary",
    "excerpt": "summary",
    "content": "body",
    "text": "body",
    "categories": "tags",
    "published": "date",
}
_SEPARATORS = " \t:,;|·•–—-→👉🔗"
_PAIRS = ("()", "[]", "<>", '""', "''", "“”", "‘’", "«»", "**", "__")
_URL_IN_OWN_WORDS = re.compile(r"(?<![{$])\{ ?url ?\}", re.IGNORECASE)
"""`{{url}}` and `${url}` are another language's, and stay as they are."""


class Piece(NamedTuple):
    """A stretch of a filled template: the owner's own words, or one placeholder's value."""

    text: str
    name: str = ""
    """The placeholder that it fills. Empty for the owner's own words."""


def check(template: str) -> None:
    """Raise `ValueError`, with the fix, for a template that would not say what was meant."""
    if not template.strip():
        raise ValueError('the template is empty; write one such as "{title}\\n\\n{url}"')
    if len(template) > MAX_LENGTH:
        raise ValueError(f"the template is longer than {MAX_LENGTH:,} characters; shorten it")
    if "\\n" in template:
        raise ValueError("\\n is a line break only in double quotes; put the template in those")
    doubled = re.search(r"\{\{\s*(\w+)\s*\}\}", template)
    if doubled and (name := doubled[1].lower()) in (*PLACEHOLDERS, *_MEANT):
        raise ValueError(f"{doubled[0]} has doubled braces; write {{{_MEANT.get(name, name)}}}")
    _lines(template)


def names_in(template: str) -> set[str]:
    """Return the placeholders that a template uses."""
    return {name for _, names in _lines(template) for name in names}


def needs_link(own_words: Sequence[str]) -> bool:
    """Say whether an article's `text.NAME` has `{url}`, the only placeholder that it takes."""
    return any(map(_URL_IN_OWN_WORDS.search, own_words))


def with_link(own_words: str, url: str) -> str:
    """Return a part of an article's `text.NAME` with its `{url}` filled in."""
    return _URL_IN_OWN_WORDS.sub(lambda _: url, own_words)


def fill(template: str, values: Mapping[str, str]) -> list[Piece]:
    """Put values into a template.

    A value is never read as a template, and an empty one takes its punctuation with it.
    """
    lines: list[list[Piece]] = []
    for words, names in _lines(template):
        line = _fill_line(words, names, values)
        if line or (not names and lines and lines[-1]):
            lines.append(line)
    while lines and not lines[-1]:
        lines.pop()
    return [piece for line in lines for piece in (Piece("\n"), *line)][1:]


@lru_cache(maxsize=256)
def _lines(template: str) -> list[tuple[list[str], list[str]]]:
    """Parse each line into the owner's words and the placeholders between them."""
    lines = []
    for line in template.splitlines():
        try:
            parsed = list(Formatter().parse(line))
        except ValueError:
            raise ValueError(
                "a brace is not paired; write a placeholder as {title}, and a brace as {{ or }}"
            ) from None
        words, names = [""], []
        for literal, field, spec, conversion in parsed:
            words[-1] += literal
            if field is not None:
                names.append(_known(field))
                words.append("")
                if spec or conversion:
                    raise ValueError(f"{{{field}}} takes no options; text is fitted by itself")
        lines.append((words, names))
    return lines


def _known(field: str) -> str:
    name = field.strip().lower()
    if name in PLACEHOLDERS:
        return name
    from difflib import get_close_matches

    meant = [_MEANT[name]] if name in _MEANT else get_close_matches(name, PLACEHOLDERS, 1)
    choices = ", ".join(f"{{{known}}}" for known in meant or PLACEHOLDERS)
    raise ValueError(f"{{{field}}} is not a placeholder; use {choices}")


def _fill_line(words: list[str], names: list[str], values: Mapping[str, str]) -> list[Piece]:
    pieces: list[Piece] = []
    last = max((index for index, name in enumerate(names) if values.get(name)), default=-1)
    before = words[0]
    for index, (name, after) in enumerate(zip(names, words[1:], strict=True)):
        if values.get(name):
            pieces += Piece(before), Piece(values[name], name)
            before = after
            continue
        while before and after and before[-1] + after[0] in _PAIRS:
            before, after = before[:-1], after[1:]
        if index > last:
            before = _without_lead_in(before, name, alone=not pieces) + after
        elif pieces:
            before = before.rstrip(_SEPARATORS) + (after or " ")
        else:
            before += after.lstrip(_SEPARATORS + ".")
    if pieces or not names or before.strip(_SEPARATORS + ".#>"):
        pieces.append(Piece(before.rstrip() if pieces or not names else before.strip()))
    return [piece for piece in pieces if piece.text]


def _without_lead_in(words: str, name: str, *, alone: bool) -> str:
    """Remove a label such as "Read more:" whose placeholder turned out empty."""
    if name != "hashtags" or words.rstrip().endswith(":"):
        if sentences := re.match(r".*[.!?](?=\s)", words):
            return sentences[0]
        if alone:
            return ""
    return words.rstrip(_SEPARATORS)
