"""Reads an article's details from its page's Open Graph, Twitter and JSON-LD tags."""

import json
from contextlib import suppress
from typing import Any

from lxml import etree

from postonce.articles import dates, plain
from postonce.articles.model import Article
from postonce.articles.urls import absolute, clean

MAX_PAGE_BYTES = 2 * 2**20


def read(body: bytes, url: str, charset: str | None = None) -> Article:
    """Return what the page says about itself. `body` may be only its start.

    Never raises: what the page does not say stays empty.
    """
    root = _parsed(body[:MAX_PAGE_BYTES], charset)
    if root is None:
        return Article(url=url)

    tags: dict[str, list[str]] = {}
    for meta in root.iter("meta"):
        for name in {meta.get("property"), meta.get("name"), meta.get("itemprop")}:
            if name and (content := plain.line(meta.get("content", ""))):
                tags.setdefault(name.strip().lower(), []).append(content)
    for name, value in _structured(root).items():
        if isinstance(value, str):
            tags.setdefault(f"ld:{name.lower()}", [plain.line(plain.unescaped(value))])

    def first(*names: str) -> str:
        return next((tags[name][0] for name in names if name in tags), "")

    base = next((absolute(e.get("href", ""), url) for e in root.iter("base")), None) or url
    canonical = (
        e.get("href") for e in root.iter("link") if e.get("rel", "").lower() == "canonical"
    )
    address, aliases = _addresses(url, absolute(next(canonical, "") or first("og:url"), base))
    title = first("og:title", "twitter:title", "ld:headline") or root.findtext(".//title") or ""
    summary = first("og:description", "twitter:description", "description", "ld:description")
    image = absolute(
        first("og:image:secure_url", "og:image", "og:image:url", "twitter:image", "ld:image"), base
    )
    date = None
    with suppress(ValueError):
        date = dates.parse(first("article:published_time", "datepublished", "ld:datepublished"))
    return Article(
        title=plain.title(_without_site(plain.line(title), first("og:site_name"))),
        url=address,
        aliases=aliases,
        date=date,
        tags=plain.tags(tags.get("article:tag", ())),
        language=plain.language(root.get("lang", "")) or plain.language(first("og:locale")),
        summary=plain.summary(summary),
        image=image,
        image_alt=plain.summary(first("og:image:alt", "twitter:image:alt")) if image else "",
        scraped=True,
    )


def decoded(body: bytes, charset: str | None) -> str:
    """Return a page's HTML as text. `charset` is the one that its server named."""
    root = _parsed(body, charset)
    return "" if root is None else etree.tostring(root, method="html", encoding="unicode")


def _parsed(body: bytes, charset: str | None) -> etree._Element | None:
    # Left alone, lxml takes a page that declares nothing for Latin-1.
    declared = b"charset" in body[:4096].lower() or body.startswith((b"\xff\xfe", b"\xfe\xff"))
    with suppress(etree.LxmlError, LookupError):
        parser = etree.HTMLParser(encoding=None if declared else charset or "utf-8")
        return etree.fromstring(body, parser)
    return None


def _addresses(url: str, canonical: str | None) -> tuple[str, tuple[str, ...]]:
    """Return the article's URL and aliases, given where the page is and its canonical link."""
    if not canonical or "#" in clean(url):
        return url, ()
    here, there = clean(url), clean(canonical)
    if here == there:
        return url if url.startswith("https:") > canonical.startswith("https:") else canonical, ()
    # Some themes name the home page or the section on every page. Believing that would make all
    # of a site's articles one.
    section = there.removesuffix("/index.html").removesuffix("/index.php")
    if not {"/", "?"} & set(section) or here.startswith((f"{section}/", f"{there}?")):
        return url, ()
    return url, (plain.line(canonical),)


def _without_site(title: str, site: str) -> str:
    for separator in "|-–—·•":
        if site and title.endswith(f" {separator} {site}"):
            return title.removesuffix(f" {separator} {site}")
    return title


def _structured(root: etree._Element) -> dict[str, Any]:
    """Return the page's JSON-LD object that has a headline."""
    for script in root.iterfind(".//script[@type='application/ld+json']"):
        with suppress(ValueError, RecursionError):
            found = json.loads(script.text or "", strict=False)
            if isinstance(found, dict):
                found = found.get("@graph", [found])
            for thing in found if isinstance(found, list) else ():
                if isinstance(thing, dict) and "headline" in thing:
                    return thing
    return {}
