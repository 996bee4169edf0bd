from datetime import UTC, datetime

import pytest

from postonce.articles import page
from postonce.articles.model import Article

URL = "https://e.org/blog/a/"


def test_open_graph_is_read():
    html = """<html lang="fr"><title>Other</title>
    <meta property="og:title" content="Café &amp; co | Site">
    <meta property="og:site_name" content="Site"><meta name="Description" content="Short.">
    <meta property="og:image" content="a.png"><meta property="og:image:alt" content="A cup">
    <meta property="article:published_time" content="2024-01-02T00:00:00Z">
    <meta property="article:tag" content="a"><meta property="article:tag" content="b">
    <link rel="canonical" href="/blog/a/">"""
    assert page.read(html.encode(), URL + "?utm_source=x") == Article(
        scraped=True,
        title="Café & co",
        url=URL,
        date=datetime(2024, 1, 2, tzinfo=UTC),
        tags=("a", "b"),
        language="fr",
        summary="Short.",
        image=URL + "a.png",
        image_alt="A cup",
    )


def test_a_page_without_open_graph_still_has_its_title_and_date():
    html = """<meta charset="iso-8859-1"><title>Café</title><script type="application/ld+json">
    {"@graph": [{"headline": "", "datePublished": "2024-01-02"}]}</script>"""
    article = page.read(html.encode("latin-1"), URL)
    assert (article.title, article.date) == ("Café", datetime(2024, 1, 2, tzinfo=UTC))


@pytest.mark.parametrize(
    ("canonical", "aliases"),
    [("/", ()), ("/index.html", ()), ("/blog/", ()), ("/2024/a", ("https://e.org/2024/a",))],
)
def test_a_canonical_link_that_every_page_shares_is_no_alias(canonical, aliases):
    article = page.read(f'<link rel="canonical" href="{canonical}">'.encode(), URL)
    assert (article.url, article.aliases) == (URL, aliases)


def test_an_empty_page_says_nothing():
    assert page.read(b"", URL) == Article(url=URL)
