"""An article's whole body, as Markdown that reads the same on another site."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from urllib.parse import unquote

from postonce.articles import links
from postonce.articles.generators import translation
from postonce.articles.generators.source import MADE, Source, code_in
from postonce.articles.html import cleaning, code, extraction, tree
from postonce.articles.html.tree import Element
from postonce.articles.html.writer import Writer
from postonce.articles.limits import MAX_MARKUP, has_too_much_markup
from postonce.articles.model import Article, SourceFile
from postonce.articles.untranslatable import Untranslatable
from postonce.articles.urls import absolute
from postonce.errors import InputError

_CHANGED_BY_PLUGINS = ("astro", "eleventy", "mdx", "pelican")
"""Generators whose Markdown is whatever the site's own code makes it."""
_UNREAD = re.compile(r"\]\([^)]|\|\s*:?-{3}|```|^##+ \w", re.M)
_PERHAPS_UNREAD = re.compile(r"\]\[|\*\*|~~|^\s*(?:#+[^#\d ]|\|)|\[\^|\{[:.#]", re.M)
"""Markdown that is still there after rendering, which the site's own parser may have read."""


@dataclass(frozen=True)
class Body:
    """A body, ready to be posted."""

    markdown: str
    notes: tuple[str, ...] = ()
    """What could not be kept as it was."""
    uncertain: bool = False
    """The site may show this source otherwise, so its page is better if it can be read."""


def of_article(article: Article, writer: Writer | None = None) -> Body:
    """Convert the article's own body, which is empty if it has none.

    With no `writer`, Markdown that has no HTML keeps the author's formatting. Raises
    `Untranslatable`, or `InputError` for a body past the limits.
    """
    base = article.base or article.url
    if not article.markdown:
        if not article.html:
            return Body("")
        return _written(
            _foreign(tree.parse(_bounded(article.html, html=True))), article, base, writer
        )
    source = _source(article)
    with _with_line_numbers(article):
        markdown = translation.translate(_bounded(article.markdown), source)
        _check_images(markdown, source)
        if not (
            writer or article.sensitive or "data:" in markdown or translation.has_html(markdown)
        ):
            return Body(links.made_absolute(markdown, base), uncertain=source.uncertain)
        root = _rendered(markdown, source)
        _check_leftovers(root, source)
        body = _written(root, article, base, writer, typeset=True)
    return Body(body.markdown, body.notes, source.uncertain)


def of_page(
    article: Article, html: str, url: str, selector: str | None, writer: Writer | None = None
) -> Body:
    """Convert the body that the article's page shows. `url` is where the page was found.

    Raises `NotTheArticle`, `Untranslatable` or `InputError`.
    """
    blocks = _source_blocks(article)
    languages = code.languages_in(blocks)
    known = extraction.Known(title=article.title, summary=article.summary, blocks=blocks)
    stated = re.search(r"""<base\s[^<>]*?href=["']?([^\s"'>]+)""", html[:20_000])
    base = (stated and absolute(stated[1], url)) or url
    root = extraction.body_of(_bounded(html, html=True), known, selector)
    return _written(_foreign(root), article, base, writer, languages=languages)


def is_excerpt_of_page(article: Article, html: str, selector: str | None) -> bool:
    """Say whether the article's page plainly shows much more of it than its feed gave."""
    known = extraction.Known(title=article.title, summary=article.summary)
    try:
        page = tree.parse(_bounded(html, html=True))
        part = unquote((article.url or "").partition("#")[2])
        if part and part in page.xpath(".//@id | .//a/@name"):
            return False  # It is one part of its page, as in a changelog.
        root = extraction.body_of(html, known, selector)
        return extraction.has_much_more(root, page, tree.parse(article.html))
    except (extraction.NotTheArticle, InputError):
        return False


def _source(article: Article, *, lenient: bool = False) -> Source:
    file = article.source_file or SourceFile()
    return Source(
        generator=file.generator,
        url=article.url,
        look_up=file.references.get,
        lenient=lenient,
        uncertain=file.generator in _CHANGED_BY_PLUGINS,
    )


@contextmanager
def _with_line_numbers(article: Article) -> Iterator[None]:
    try:
        yield
    except Untranslatable as error:
        text = article.markdown.replace("\r\n", "\n")
        in_code, start = code_in(text), re.escape(error.construct.strip().partition("\n")[0][:200])
        places = [found.start() for found in islice(re.finditer(start, text), 1000)]
        if places:
            place = next((each for each in places if each not in in_code), places[0])
            first_line = (article.source_file or SourceFile()).first_line
            error.line = first_line + text.count("\n", 0, place)
        raise


def _bounded(body: str, *, html: bool = False) -> str:
    """Return `body`, or refuse it if it would take the time and memory that all accounts share."""
    if has_too_much_markup(body, html=html):
        raise InputError(
            f"The body has more than {MAX_MARKUP:,} lines, tags and other markup. Shorten it."
        )
    return body


def _foreign(root: Element) -> Element:
    """Disarm our own elements in HTML that a feed or a page gave, where they would be commands."""
    for element in root.iter("x-forem", "x-embed", "x-note", "x-notes", "x-math"):
        element.tag = "span"
    return root


def _rendered(markdown: str, source: Source) -> Element:
    root = tree.parse(translation.html_of(translation.tokens_of(markdown, source)))
    for block in root.iter("x-code"):
        # The first line end is HTML's own, and the last is the code's.
        tree.become(block, "pre", f"\n{block.get('text')}\n", lang=block.get("lang", ""))
    for block in root.iterfind(".//li/pre/code") if source.generator == "pelican" else ():
        # Python-Markdown indents an item's content by four, whatever the width of its marker.
        lines = (block.text or "").split("\n")
        surplus = min(
            (len(line) - len(line.lstrip(" ")) for line in lines if line.strip()), default=0
        )
        block.text = "\n".join(line[surplus % 4 :] for line in lines)
    return root


def _check_images(markdown: str, source: Source) -> None:
    """Deal with images beside the source file, which some generators move and some do not."""
    if source.generator in ("astro", "mdx", "jekyll", "eleventy"):
        for link in links.relative_images(markdown):
            if source.generator in ("astro", "mdx"):
                source.unknown(link, "The site's generator gives that image its address")
            source.uncertain = True


def _check_leftovers(root: Element, source: Source) -> None:
    """Look for signs that the site's parser reads the file otherwise than CommonMark does."""
    if MADE in tree.text_of(root):
        line = next(each for each in tree.text_of(root).split("\n") if MADE in each)
        source.unknown(line.partition("<")[0].strip() or "{", "A tag is indented like code")
    if source.generator is None:
        return
    prose = "\n".join(root.xpath(".//text()[not(ancestor::code or ancestor::pre)]"))
    if source.generator in ("jekyll", "pelican"):
        if found := _UNREAD.search(prose):
            rest = prose[found.start() : found.start() + 60].partition("\n")[0]
            source.unknown(rest, "That is not Markdown that other sites read")
        # These parsers keep indented HTML, and indented text after a list, from becoming code.
        for block in root.iterfind(".//pre/code[@class='language-']"):
            if "<!--" in (block.text or "") and tree.inside(block, "div", "figure", "table"):
                source.unknown("<!--", "That may be code or a comment")
            before = block.xpath("../preceding-sibling::*[1]")
            after_list = bool(before) and before[0].tag in ("ul", "ol")
            source.uncertain |= after_list or tree.inside(block, "li", "div", "figure", "table")
    source.uncertain |= bool(_UNREAD.search(prose) or _PERHAPS_UNREAD.search(prose))


def _source_blocks(article: Article) -> list[Element]:
    """Return the source's blocks with a `GAP` for each construct that is not understood."""
    if not article.markdown:
        return []
    source = _source(article, lenient=True)
    return list(_rendered(translation.translate(article.markdown, source), source))


def _written(
    root: Element,
    article: Article,
    base: str | None,
    writer: Writer | None,
    *,
    typeset: bool = False,
    languages: Mapping[str, str] | None = None,
) -> Body:
    notes = cleaning.clean_up(root, base=base, page=article.url, typeset=typeset)
    for pre in root.iter("pre") if languages else ():
        # Some highlighters leave no trace of the language that the source names.
        pre.set("lang", pre.get("lang") or (languages or {}).get(tree.words_of(pre), ""))
    if article.sensitive and tree.has(root, "img"):
        for image in list(root.iter("img")):
            label = f"{image.get('alt') or 'Image'} (sensitive)"
            tree.become(image, "a", label, href=image.get("src", ""))
        notes.append("Linked to the images, since they are marked as sensitive.")
    try:
        markdown = (writer or Writer()).write(root)
    except RecursionError:
        raise InputError("The article's HTML is nested too deeply to convert.") from None
    return Body(_bounded(markdown), tuple(dict.fromkeys(notes)))
