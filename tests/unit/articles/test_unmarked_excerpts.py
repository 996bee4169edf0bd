"""A short post is told from an excerpt by its page, whatever else that page shows."""

import pytest

from postonce.articles.body import is_excerpt_of_page
from postonce.articles.model import Article
from tests.simulation.stories import prose

NOTE = f"<p>{prose(0, 40)}.</p>"
OTHERS = [f"<p>{prose(seed, 60)}.</p>" for seed in range(1, 6)]
MORE = "".join(OTHERS)
ITEMS = "".join(f"<li>{each}</li>" for each in OTHERS)


def is_excerpt(page, given=NOTE, url="https://blog.example/once/"):
    article = Article(title="Once", url=url, html=given)
    return is_excerpt_of_page(article, f"<title>Once</title>{page}", None)


@pytest.mark.parametrize(
    "page",
    [
        f"<article>{NOTE}{MORE}</article>",
        f"<article>{NOTE}<h2>Why comments matter</h2>{MORE}</article>",
        f"<article>{MORE}</article>",
        f"<article><header>{NOTE}</header>{MORE}</article>",
        f"<article>{NOTE}{MORE}</article><aside><article>{NOTE}</article></aside>",
    ],
    ids=["opening", "heading", "teaser", "standfirst", "listed beside itself"],
)
def test_an_excerpt(page):
    assert is_excerpt(page)


@pytest.mark.parametrize(
    "page",
    [
        f"<article>{NOTE}<ol class=commentlist>{ITEMS}</ol></article>",
        f"<article>{NOTE}<h2>5 Responses to Once</h2>{MORE}</article>",
        f"<article>{NOTE}</article><section><article>{MORE}</article></section>",
        f"<div class=entry-content>{NOTE}</div><div class=e-content>{MORE}</div>",
        f"<article>{NOTE}<h3>About the author</h3>{MORE}</article>",
        f"<article>{NOTE}<h2>Related posts</h2><ul>{ITEMS}</ul></article>",
    ],
    ids=["comment list", "responses", "reply as article", "webmention", "bio", "related"],
)
def test_a_short_post_among_other_things(page):
    assert not is_excerpt(page)


def test_one_part_of_a_page():
    page = f"<main><h2 id=v2>Once</h2>{NOTE}{MORE}</main>"
    assert not is_excerpt(page, url="https://blog.example/changes#v2")
    assert is_excerpt(page, url="https://blog.example/once/#from-the-feed")


def test_a_remark_on_the_page_that_it_links_to():
    given = f"<blockquote>{OTHERS[0]}</blockquote>{NOTE}"
    assert not is_excerpt(f"<article>{MORE}</article>", given)
    assert is_excerpt(f"<article>{given}{''.join(OTHERS[1:])}</article>", given)
