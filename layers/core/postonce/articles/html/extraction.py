"""Takes an article's body out of its page, and checks it against what is known of the article."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from lxml import etree

from postonce.articles import excerpts, plain
from postonce.articles.generators.source import GAP
from postonce.articles.html import code, tree
from postonce.articles.html.revision import Revision
from postonce.articles.html.tree import HEADINGS, Element

_BODY = re.compile(
    r"(?:^|\s)(?:e-content|markdown-body|(?:blog-)?(?:post|entry|article|blog|gh|page|single)"
    r"[-_]*(?:content|body|text|entry))(?:\s|$)"
)
_FURNITURE = re.compile(
    r"(?:^|[\s_-])(?:comments?|disqus|dsq|giscus|utterances|webmentions?|share|sharing|social|related"
    r"|newsletter|subscribe|signup|pagination|pager|paginav|breadcrumbs?|sidebar|nav|navigation"
    r"|byline|author|bio|tags|taglist|categories|meta|metadata|postinfo|post-info|reading-?time"
    r"|sponsor|ads?|advert\w*|edit|prev|next|copyright|license|donate)(?:[\s_-]|$)"
)
_CONTENTS = re.compile(r"(?:^|[\s_-])(?:toc|table-?of-?contents)(?:[\s_-]|$)")
_OTHER_POSTS = re.compile(
    r"(?i)(?:recent|related|latest|similar|more|other|popular) (?:posts|articles)\W*"
    r"|you (?:may|might) also (?:like|enjoy)\W*|read next\W*"
)
_AFTERWORD = re.compile(
    rf"{_OTHER_POSTS.pattern}|about (?:the author|me)\W*"
    r"|(?:(?:\d+|no|one) )?(?:comments?|responses?|repl(?:y|ies)|webmentions?)(?: to .*)?[\W\d]*"
)
_PAYWALL = re.compile(
    r"paywall|upgrade-cta|members?-only|subscribers?-only|post-password-form|post-access-cta"
)
_NOT_FREE = re.compile(r"""isAccessibleForFree"\s*:\s*"?false""", re.I)
_WRAPPERS = ("body", "div", "main", "article", "section", "span", "center", "td", "font", "form")
_PROSE = ("p", "pre", "li", "blockquote", "td", "dd", "figure", *HEADINGS[1:])
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]|[^\W_]+")
_UNREADABLE = "\ufffd"
_GAPS = re.compile(f"[{GAP}{_UNREADABLE}]")
_RUN = 3
"""Texts are compared by their runs of this many words."""
_MUCH_MORE = 100
"""In runs. A theme's own closing words are fewer."""

type Runs = set[tuple[str, ...]]


class NotTheArticle(Exception):
    """The page does not show the whole of this article. The message continues "The page …"."""


class OtherRevision(NotTheArticle):
    """The page shows the article as it was before an edit, or after one."""


@dataclass(frozen=True, kw_only=True)
class Known:
    """What is known of an article before its page is read."""

    title: str
    summary: str
    blocks: Sequence[Element] = ()
    """Those of its source file, with a `GAP` for each construct that is not understood."""


def body_of(html: str, known: Known, selector: str | None) -> Element:
    """Return the body as a tree of its own. Raises `NotTheArticle` or `InputError`."""
    page = tree.parse(html)
    walls = (each for each in page.iterfind(".//*[@class]") if _PAYWALL.search(tree.names(each)))
    if _NOT_FREE.search(html) or any(not tree.inside(each, "pre") for each in walls):
        raise NotTheArticle("shows only part of the article to those who are not signed in")
    for unseen in page.iter("script", "style"):
        unseen.text = unseen.text if "math/tex" in unseen.get("type", "") else None
    revision = Revision(known.blocks)
    texts = _texts(known.blocks)
    prose = (text for text, is_code in texts if not is_code)
    source = {run for text in prose for part in _GAPS.split(text) for run in _runs(part)}
    source = source if len(source) >= 10 else set()
    code.simplify(page)
    described = _describes(page, known.title, "" if selector else known.summary)
    for block in page.iter(*tree.BLOCKS, "br"):
        block.tail = block.tail or "\n"  # So that the words of two blocks stay apart.
    if selector:
        body = _selected(page, selector)
    else:
        body = _holder_of(page, source) if source else _marked(page)
    _drop_title(body, known.title, texts[0][0] if texts else "")
    _drop_furniture(body, source)
    if source:
        _trim(body, [text for text, _ in texts])
    else:
        _drop_other_posts(body)
    _check(body, known, source, described)
    if words := revision.first_difference(body):
        raise OtherRevision(f"differs from the file at “{plain.shortened(plain.line(words), 80)}”")
    root = etree.Element("body")
    body.tag, body.tail = "div", None
    body.attrib.clear()
    root.append(body)
    return root


def has_much_more(body: Element, page: Element, given: Element) -> bool:
    """Say whether `given` lacks over half of the prose of the body that `body_of` found in a page.

    It does not if it only quotes the page, or if that body is a long reply to it.
    """
    runs = _block_runs([given])
    quoted = _block_runs(given.iter("blockquote"))
    if quoted and _share(runs - quoted, body) < 0.5:
        return False
    marked = (each for each in page.iter(*_WRAPPERS) if each.tag == "article" or _is_body(each))
    shown = (_block_runs([each]) for each in islice(marked, 50))
    if _share(runs, body) < 0.5 and any(len(each & runs) > len(each) / 2 for each in shown):
        return False
    return len(_block_runs(_own_blocks(body[0])) - runs) > max(_MUCH_MORE, len(runs))


def _own_blocks(body: Element) -> Iterator[Element]:
    """Yield the author's blocks. What others add has a wrapper, a label or a heading of its own."""
    for each in body:
        if each.tag in HEADINGS and _AFTERWORD.fullmatch(tree.words_of(each)):
            return
        if each.tag in (*_PROSE, "ul", "ol") and _weight(each) and "comment" not in _labels(each):
            yield each


def _block_runs(blocks: Iterable[Element]) -> Runs:
    return {run for block in blocks for run in _runs(" ".join(block.itertext()))}


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _runs(text: str) -> Runs:
    words = _words(text)
    return set(zip(*(words[start:] for start in range(_RUN)), strict=False))


def _share(wanted: Runs, element: Element) -> float:
    return len(wanted & _runs(tree.text_of(element))) / len(wanted) if wanted else 0.0


def _describes(page: Element, title: str, summary: str) -> bool:
    """Say whether the page has the title and the summary anywhere, such as in its description."""
    stated = [meta.get("content", "") for meta in page.iter("meta")]
    everything = " ".join([*stated, " ".join(page.itertext())])
    wanted = _runs(summary)
    titled = " ".join(_words(title)) in " ".join(_words(everything))
    return bool(title) and titled and len(wanted & _runs(everything)) >= 0.6 * len(wanted)


def _selected(page: Element, selector: str) -> Element:
    from lxml.cssselect import CSSSelector

    matches = CSSSelector(selector, translator="html")(page)
    if not matches:
        raise NotTheArticle(f"has nothing that matches `{selector}`")
    chosen = set(matches)
    holder = etree.Element("div")
    for each in [each for each in matches if chosen.isdisjoint(each.iterancestors())]:
        each.tail = None
        holder.append(each)
    return holder[0] if len(holder) == 1 else holder


def _is_body(element: Element) -> bool:
    return "articlebody" in element.get("itemprop", "").lower() or bool(
        _BODY.search(f"{tree.names(element)} {element.get('id', '')}")
    )


def _holder_of(page: Element, source: Runs) -> Element:
    """Return the innermost wrapper that shows all that the page shows of the source."""
    holder, shown = page, source & _runs(tree.text_of(page))
    while True:
        inner = (each for each in holder if each.tag in _WRAPPERS or "-" in str(each.tag))
        child = next((each for each in inner if _share(shown, each) >= 0.995), None)
        # Inside the marked body, a wrapper is the author's, and may have other things beside it.
        if child is None or (_is_body(holder) and not any(map(_is_body, child.iter()))):
            return holder
        holder = child


def _weight(element: Element) -> int:
    """Count the characters of prose and code, leaving out links, which menus are made of."""
    blocks = (each for each in element.iter(*_PROSE) if not tree.has(each, *_PROSE))
    return sum(
        len(tree.text_of(block)) - sum(len(tree.text_of(link)) for link in block.iter("a"))
        for block in blocks
    )


def _marked(page: Element) -> Element:
    """Return the element that the page's own markup calls the article's body."""
    for element in list(page.iter("div", "section", "aside", "ol", "ul")):
        if re.search(r"(?:^|\s)comments?(?:-area|-list)?(?:\s|$)", _labels(element)):
            tree.remove(element)
    marked = [each for each in page.iter(*_WRAPPERS) if _is_body(each)][:50]
    if not marked:
        marked = list(page.iter("article"))[:50] or page.xpath(".//main | .//*[@role='main']")
    if not marked:
        raise NotTheArticle("does not mark where its article is; set `body_selector`")
    holder = max(marked, key=_weight)
    while True:
        content = [each for each in holder if not _is_furniture(each) and _weight(each)]
        bodies = [each for each in content if _is_body(each)]
        if len(bodies) == 1 and _weight(bodies[0]) > 0.8 * _weight(holder):
            content = bodies
        elif _is_body(holder):
            return holder
        if len(content) != 1 or content[0].tag not in _WRAPPERS:
            return holder
        holder = content[0]


def _labels(element: Element) -> str:
    return f"{tree.names(element)} {element.get('id', '').lower()}"


def _is_furniture(element: Element) -> bool:
    """Say whether an element is the theme's: a menu, a byline, comments and the like."""
    if element.tag in ("header", "footer"):
        is_note = "footnote" in _labels(element) or element.find(".//li[@id]") is not None
        return not (is_note or tree.inside(element, "blockquote", "figure", "aside"))
    if element.tag not in ("div", "section", "aside", "ul", "ol", "p", "details"):
        return element.tag == "nav" or "dsq-" in tree.names(element)
    # A section's id is often its heading's, which may be any word.
    labels = tree.names(element) if element.tag == "section" else _labels(element)
    return bool(_FURNITURE.search(labels)) and not tree.has(element, "pre")


def _outermost(parent: Element) -> Iterator[Element]:
    """Yield elements from the top down, skipping code and whatever was removed meanwhile."""
    for child in list(parent):
        yield child
        if child.getparent() is not None and child.tag not in ("pre", "code", "table", "svg"):
            yield from _outermost(child)


def _drop_title(body: Element, title: str, first_block: str) -> None:
    """Drop the theme's heading with the title, unless the author's own text starts with it."""
    first = next(body.iter(*HEADINGS), None)
    if first is not None and _words(first_block) != _words(title) == _words(tree.text_of(first)):
        before = (tree.text_of(each) for each in first.xpath("preceding-sibling::p"))
        if first.tag == "h1" or not any(before):
            tree.remove(first)


def _drop_furniture(body: Element, source: Runs) -> None:
    for element in _outermost(body):
        if element.tag in tree.BLOCKS - set(HEADINGS) and _CONTENTS.search(_labels(element)):
            if _weight(element) < 100:
                tree.remove(element)
        elif _is_furniture(element):
            runs = _runs(tree.text_of(element))
            if element.tag == "nav" or len(runs & source) <= len(runs) / 2:
                tree.remove(element)


def _drop_other_posts(body: Element) -> None:
    """Drop a closing list of other posts, which some themes put inside the body."""
    heading = next(reversed(list(body.iter(*HEADINGS))), None)
    if heading is None or not _OTHER_POSTS.fullmatch(tree.words_of(heading)):
        return
    rest = list(heading.itersiblings())
    if rest and all(tree.has(each, "a") or not tree.words_of(each) for each in rest):
        rule = heading.xpath("preceding-sibling::*[1][self::hr]")
        for each in (*rule, heading, *rest) if sum(map(_weight, rest)) < 300 else ():
            tree.remove(each)


def _texts(blocks: Sequence[Element]) -> list[tuple[str, bool]]:
    """Return each source block's text, and whether it has code. Formulas and the like are gaps."""
    texts = []
    for block in blocks:
        if block.tag in ("script", "style") or "footnotes" in tree.names(block):
            continue
        for part in list(block.iter("x-math", "script", "sup", "svg", "iframe", "img")):
            tree.become(part, "span", _UNREADABLE)
        texts.append((tree.text_of(block), next(block.iter("pre"), None) is not None))
    return texts


def _trim(body: Element, texts: list[str]) -> None:
    """Drop what the theme put before the source's first block, and after its last."""
    children = [each for each in body if each.tag not in ("script", "style")]
    shown = ["".join(_words(tree.text_of(child))) for child in children]
    start = _margin(texts, shown)
    end = len(children) - _margin([t[::-1] for t in texts[::-1]], [t[::-1] for t in shown[::-1]])
    for child in children[:start] + children[end:] if start < end else ():
        if not any("footnote" in _labels(each) for each in child.iter("div", "section", "ol")):
            body.remove(child)


def _margin(texts: list[str], shown: list[str]) -> int:
    """Count the page's blocks before those of the source. In doubt there are none."""
    for wordless, text in enumerate(texts):
        words = "".join(_words(_GAPS.split(text)[0]))[:40]
        if words and (found := [n for n, each in enumerate(shown) if each.startswith(words)]):
            return max(found[0] - wordless, 0)
        if _words(text) or GAP in text:
            break
    return 0


def _check(body: Element, known: Known, source: Runs, described: bool) -> None:
    if source:
        if _share(source, body) < 0.85:
            raise OtherRevision("does not show this file's text")
        return
    text, summary = tree.words_of(body), _runs(known.summary)
    if not (described or _share(summary, body) >= 0.6):
        raise NotTheArticle("does not match the article's summary; set `body_selector`")
    teaser = known.summary.endswith("…") and len(text) < len(known.summary) + 20
    html = etree.tostring(body, method="html", encoding="unicode", with_tail=False)
    if teaser or excerpts.is_cut(html) or not (text or tree.has(body, "img", "iframe", "video")):
        raise NotTheArticle("shows no more than an excerpt")
