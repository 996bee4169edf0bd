"""Tells a whole post from an excerpt. In doubt it is an excerpt, which is never republished."""

import re
from collections.abc import Sequence

from postonce.articles import plain
from postonce.articles.urls import absolute, clean

LONG_WORDS = 250
"""More words than this make a description too long for a summary: Hugo's has 70."""
_LONGEST_EXCERPT = 500
"""In words."""

_READ_MORE = re.compile(
    "read (?:more\\b|on\\b|the (?:full|rest|whole|entire)\\b)|continue reading|keep reading"
    "|weiterlesen|mehr lesen|lire la suite|leer más|seguir leyendo|leia mais|continua a leggere"
    "|lees (?:meer|verder)|читать (?:далее|дальше)|続きを読む|阅读全文|閱讀全文"
)
_FOOTER = re.compile(r"The post .{1,300} (?:appeared first|first appeared) on .{1,100}$")
_FULL_STOP = re.compile(r"(?<=\w)\.(?:</p>|</div>|</li>|</[ou]l>|</blockquote>|\s)*+$")
_ELLIPSES = ("…", "...", "[…]", "[...]", "(…)", "(...)", "(more…)", "(more...)")
_DOTS = ("…", "&#8230;", "&hellip;", "...")
_CUT_MARK = re.compile(rf"(?:{'|'.join(map(re.escape, _DOTS))})[\])]?")
_BLOCK_START = re.compile(r"(?:<hr[^<>]*>\s*)?<(?:p|div|footer|small)\b")
_BLOCK_END = re.compile(r"</(?:p|div|footer|small)>")
_LINK = re.compile(r"""<a\s[^<>]*?href=["']([^"'<>]*)["'][^<>]*>""")
_MORE_LINK = re.compile(r"more-?link|read-?more|#more")
_LONGEST_FOOTER = 200
"""In characters of text, beside the entry's title."""
_LONGEST_FOOTERS = 1500
"""In characters of HTML."""


def is_cut(html: str) -> bool:
    """Say whether the HTML ends in an ellipsis or a "read more"."""
    tail = html[-800:]
    if _FULL_STOP.search(tail[-40:]) and " appeared " not in tail:
        return False
    if len(html) > 800:
        tail = tail[tail.find(">") + 1 :]
    text = _without_footer(plain.of_html(tail))
    return text.endswith(_ELLIPSES) or _read_more_at(text, html) is not None


def may_be_unmarked(html: str) -> bool:
    """Say whether content with no sign of a cut is short enough to be an excerpt all the same."""
    return 0 < len(plain.opening(html, 10 * _LONGEST_EXCERPT).split()) <= _LONGEST_EXCERPT


def summary(html: str, limit: int, *, exactly: bool = False) -> str:
    """Return the first words of the HTML as plain text, without any "read more"."""
    text = plain.opening(html, limit)
    if len(text) > limit:
        return plain.shortened(text, limit, exactly=exactly)
    text = _without_footer(text)
    text = text[: _read_more_at(text, html)].rstrip(" ([")
    if text.endswith(_ELLIPSES):
        marker = max((e for e in _ELLIPSES if text.endswith(e)), key=len)
        words = text.removesuffix(marker).rstrip()
        return words and words + "…"
    return text


def without_footer(html: str, title: str, url: str | None) -> tuple[str, bool]:
    """Remove what a feed adds after a post, in any language. Say also whether the rest is cut.

    A footer is a short last paragraph that links to the entry itself, or that names its title
    after an ellipsis.
    """
    tail = html[-_LONGEST_FOOTERS:]
    own = url and url.partition("://")[2].partition("?")[0].partition("#")[0].rstrip("/")
    if not ((own and own in tail) or any(dots in tail for dots in _DOTS)):
        return html, False
    head = html[: -len(tail)]
    for found in _LINK.finditer(tail):
        is_more = _MORE_LINK.search(found[0]) and _is_own(found[1], url)
        if is_more and len(plain.of_html(tail[found.end() :])) < _LONGEST_FOOTER:
            return head + tail[: found.start()], True
    starts = [found.start() for found in _BLOCK_START.finditer(tail)][-4:]
    ends = [found.end() for found in _CUT_MARK.finditer(tail)]
    for start in sorted({*starts, *ends}):
        footer, rest = tail[start:], head + tail[:start]
        if not rest or len(plain.of_html(footer)) > len(title) + _LONGEST_FOOTER:
            continue
        block = _BLOCK_END.split(footer, maxsplit=1)[0]
        words, links = plain.of_html(block), [each[1] for each in _LINK.finditer(block)]
        if not re.search(r"\w", words):
            continue
        named = len(title) > 2 and title in words
        links_back = any(_is_own(link, url) for link in links)
        if (links_back or named) and plain.of_html(rest[-200:]).endswith(_ELLIPSES):
            return rest, True
        # "The post TITLE appeared first on SITE", after a whole post.
        if links_back and named and len(links) > 1 and start == max(starts, default=0):
            return rest, is_cut(rest)
    return html, False


def _is_own(link: str, url: str | None) -> bool:
    address, _, fragment = plain.unescaped(link).partition("#")
    if not url or (fragment and not fragment.startswith("more")):
        return False
    return clean(absolute(address, url) or "") == clean(url)


def are_whole(descriptions: Sequence[str]) -> bool:
    """Say whether a feed that has only descriptions puts whole posts in them.

    One description cannot tell, since a short post looks like a summary. But a site treats all its
    posts alike, so several that are too long for summaries vouch for the rest.
    """
    long = sum(map(_is_long, descriptions))
    enough = long >= 2 and long * 3 >= len(descriptions)
    return enough and sum(map(is_cut, descriptions)) * 10 <= len(descriptions)


def are_only_teasers(contents: Sequence[str], descriptions: Sequence[str]) -> bool:
    """Say whether a feed fills the element that is meant for whole posts with summaries."""
    if len(contents) < 3:
        return False
    mostly_cut = sum(map(is_cut, contents)) * 4 >= len(contents) * 3
    return mostly_cut or all(map(_repeats, contents, descriptions))


def _repeats(content: str, description: str) -> bool:
    return len(content) < 2 * len(description) + 1000 and (
        plain.of_html(content[:20_000]) == plain.of_html(description[:20_000])
    )


def _is_long(html: str) -> bool:
    # A generated summary runs on to the end of a paragraph, however long, so the last is left out.
    paragraphs = html[:100_000].split("</p>")[:-2]
    return len(paragraphs) >= 2 and len(plain.of_html(" ".join(paragraphs)).split()) >= LONG_WORDS


def _without_footer(text: str) -> str:
    return _FOOTER.sub("", text).rstrip() if " appeared " in text else text


def _read_more_at(text: str, html: str) -> int | None:
    """Find where a closing "read more" link starts.

    A sentence such as "You can read more in the manual." is not one.
    """
    is_sentence = text.endswith(".") and not text.endswith("...")
    # Only in a link can the label run on, as in "Continue reading <title>".
    tail = text[-160:] if not is_sentence and "</a>" in html[-300:] else text[-20:]
    for found in _READ_MORE.finditer(tail.replace("İ", "I").lower()):
        start = len(text) - len(tail) + found.start()
        if not text[start].islower() or not text[:start].rstrip()[-1:].isalnum():
            return start
    return None
