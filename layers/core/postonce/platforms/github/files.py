"""Reads and edits a site's log and the files that list its pages.

They are edited as bytes, so that the rest of each file stays exactly as it is.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from hashlib import sha256
from zoneinfo import ZoneInfo

from msgspec import Struct

from postonce.model.outcomes import NeedsPerson
from postonce.platforms.common.markup import escape_markdown, one_line

# An article's words are written with `<` escaped, so they cannot forge this.
_MARKER = re.compile(r"<!-- postonce:([0-9a-f]{20}) (\S+) -->")
_PAGE_LINK = re.compile(r"\]\((https?://[^\s()]+)\)[^\]]*$")
_REMOVAL = "<!-- postonce:removed -->"
_DATE = re.compile(r"(?<!\d)\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d))?(?!\d)")
_LINK = re.compile(r"https?://[^\s<>()|]+")


class Entry(Struct, frozen=True, kw_only=True):
    """A snippet to insert into a file that lists pages, and the text that it goes next to."""

    file: str
    text: str
    after: str = ""
    before: str = ""


@dataclass(frozen=True)
class LoggedPage:
    """A page that postonce committed, from this stack or another."""

    marker: str
    path: str
    url: str | None


def marker_for(effect_key: str) -> str:
    """Return the hash that identifies an effect's line in the log."""
    return sha256(effect_key.encode()).hexdigest()[:20]


class Log:
    """The site's log file, which has one line for each page that was published or removed."""

    def __init__(self, content: bytes | None, zone: ZoneInfo) -> None:
        self._content = b"# Log\n\n" if content is None else content
        self._zone = zone
        self._lines = self._content.decode(errors="replace").split("\n")

    def entry(self, marker: str) -> LoggedPage | None:
        """Return the page whose line has this marker."""
        return next((page for page in self._pages(marker) if page.marker == marker), None)

    def day_published(self, page: LoggedPage) -> date | None:
        return next((self.day_of(line) for line in self._lines if page.marker in line), None)

    def has_page(self, path: str) -> bool:
        return any(page.path == path for page in self._pages(path))

    def by_others(self) -> list[str]:
        """Return the lines that postonce did not write."""
        return [line for line in self._lines if "<!-- postonce:" not in line and line.strip()]

    def entries_on(self, day: date) -> int:
        """Count the lines dated `day`, removals aside, whoever wrote them and in any layout."""
        dated = (line for line in self._lines if _REMOVAL not in line)
        return sum(self.day_of(line) == day for line in dated)

    def day_of(self, line: str) -> date | None:
        """Return the line's first date, or failing that, one in a link."""
        found = _DATE.search(_LINK.sub("", line)) or _DATE.search(line)
        with suppress(ValueError, OverflowError):
            if found:
                moment = datetime.fromisoformat(found[0])
                return (moment.astimezone(self._zone) if moment.tzinfo else moment).date()
        return None

    def with_page(self, day: date, title: str, page: LoggedPage) -> bytes:
        """Return the log with a line for a new page."""
        link = f"[{escape_markdown(one_line(title)) or page.path}]({page.url})"
        return self._with(f"- {day} {link} <!-- postonce:{page.marker} {page.path} -->")

    def with_removal(self, day: date, path: str) -> bytes:
        """Return the log with a line for a removal.

        The page's own line stays, so that a late resend does not bring the page back.
        """
        return self._with(f"- {day} Removed `{path}` {_REMOVAL}")

    def _pages(self, hint: str) -> list[LoggedPage]:
        pages = []
        for line in self._lines:
            if hint in line and (marker := _MARKER.search(line)):
                link = _PAGE_LINK.search(line)
                pages.append(LoggedPage(marker[1], marker[2], link[1] if link else None))
        return pages

    def _with(self, line: str) -> bytes:
        if b"\0" in self._content:
            raise NeedsPerson("The log is not UTF-8 text; save it as UTF-8")
        newline = _newline(self._content)
        unfinished = self._content and not self._content.endswith(b"\n")
        return self._content + (newline if unfinished else b"") + line.encode() + newline


def first_link(line: str) -> str | None:
    link = _LINK.search(line)
    return link[0].rstrip(".,;") if link else None


def with_entry(content: bytes | None, entry: Entry) -> bytes:
    """Return a file with the entry inserted at its anchor, in the file's indentation."""
    if content is None:
        raise NeedsPerson(f"{entry.file} is not in the repository; add it, or mend `insert`")
    newline = _newline(content)
    anchor = _with_newlines((entry.after or entry.before).strip(), newline)
    text = _with_newlines(entry.text, newline)
    # Entries pile up on one side of the anchor. Searching from the other side means that a title
    # which spells the anchor is never taken for it.
    start = content.find(anchor) if entry.after else content.rfind(anchor)
    if start < 0:
        raise NeedsPerson(f"{entry.file} does not hold {anchor.decode()}; add it, or mend `insert`")
    end = start + len(anchor)
    lead = content[content.rfind(b"\n", 0, start) + 1 : start]
    indent = lead[: len(lead) - len(lead.lstrip(b" \t"))]
    if entry.after:
        own_line = not content[end:].partition(b"\n")[0].strip()
        return content[:end] + (newline + indent if own_line else b"") + text + content[end:]
    return content[:start] + text + (b"" if lead.strip() else newline + indent) + content[start:]


def with_entry_replaced(content: bytes, old: Entry, new: Entry) -> bytes:
    """Return a file with an entry's new text in place of its old one."""
    before, after = (_with_newlines(entry.text, _newline(content)) for entry in (old, new))
    return content.replace(before, after, 1)


def standing_entry(content: bytes, old: Entry, new: Entry) -> Entry:
    """Return the one of an entry's two texts that a file has, or else the new one.

    One may be part of the other, so the longer is looked for first.
    """
    longer_first = sorted((new, old), key=lambda entry: -len(entry.text))
    there = (e for e in longer_first if _with_newlines(e.text, _newline(content)) in content)
    return next(there, new)


def without_entry(content: bytes, entry: Entry) -> bytes | None:
    """Return a file without the entry, or None if it is no longer there as it was written."""
    text = re.escape(_with_newlines(entry.text, _newline(content)))
    edited, count = re.subn(rb"(?m)^[ \t]*%s\r?\n|%s" % (text, text), b"", content, count=1)
    return edited if count else None


def _newline(content: bytes) -> bytes:
    return b"\r\n" if content.partition(b"\n")[0].endswith(b"\r") else b"\n"


def _with_newlines(text: str, newline: bytes) -> bytes:
    return newline.join(text.encode().splitlines())
