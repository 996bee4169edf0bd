"""An entry that one feed had at its first read is not news in another."""

import pytest

from postonce.clock import DAY
from tests.support.harness import START
from tests.unit.ingest.blog import FEED, OLD, Blog, entry

OTHER = "https://blog.example/tags/fruit/feed"
BOTH = {"blog": {"feed": FEED}, "fruit": {"feed": OTHER}}
A = entry("apples")


def after_first_reads(stack, *entries):
    blog = Blog(stack)
    blog.configure(BOTH)
    blog.serve(url=OTHER)
    blog.show(*entries)
    return blog


@pytest.mark.parametrize("removed", [False, True])
@pytest.mark.parametrize(
    "again",
    [
        A.but(title="Shared: apples", words="Read this.", at=START),
        A.at_link("https://mirror.example/1").but(words="Read this."),
        A.at_link("https://mirror.example/1").but(at=None),
    ],
    ids=["link", "title and day", "title and words"],
)
def test_it_is_held_when_it_comes_through_another_feed(stack, again, removed):
    blog = after_first_reads(stack, A, OLD)
    if removed:
        blog.configure({"fruit": BOTH["fruit"]})
    blog.show(again, url=OTHER)
    assert blog.outcome == (0, 1)
    stack.resolve(blog.held[0], "approve")
    stack.settle()
    assert blog.outcome == (1, 0)


def test_a_link_that_the_other_feeds_entries_share_says_nothing(stack):
    show = {"link": "https://blog.example/show"}
    blog = after_first_reads(stack, *(entry(n, at=START - 9 * DAY, **show) for n in ("a", "b")))
    blog.show(entry("clouds", **show), url=OTHER)
    assert blog.outcome == (1, 0)


@pytest.mark.parametrize("order", [1, -1])
def test_a_feed_that_is_added_as_an_entry_appears_does_not_hold_it(blog, order):
    blog.configure(dict(list(BOTH.items())[::order]))
    blog.serve(A, url=OTHER)
    blog.show(A, OLD)
    assert blog.outcome == (1, 0)
