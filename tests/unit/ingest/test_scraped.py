"""What postonce reads from a page's tags replaces no words that the author gave."""

import pytest
from msgspec import to_builtins

from postonce.articles import page
from tests.support.memory_stack import MemoryStack

FEED, URL = "https://blog.example/feed", "https://blog.example/herons/"
ENTRY = {"id": "1", "title": "Herons", "url": URL, "content_text": "They wait."}


@pytest.fixture
def stack(mocked_aws):
    stack = MemoryStack()
    stack.configure({"sources": {"blog": {"feed": FEED}}}, dev="devto", chat="discord")
    show(stack)
    return stack


def show(stack, *entries):
    stack.serve_feed(FEED, entries)
    stack.ingest()
    stack.settle()


def submit_page(stack, title="Herons | Ada's blog"):
    stack.submit(to_builtins(page.read(f"<title>{title}</title>".encode(), URL)))


@pytest.mark.parametrize("route", ["feed", "file"])
def test_submitting_a_known_articles_page_corrects_no_copy(stack, route):
    def publish(title):
        if route == "file":
            stack.submit({"title": title, "url": URL, "body": "They wait."})
        show(stack, ENTRY | {"title": title})

    publish("Herons")
    submit_page(stack)
    stack.settle()
    assert "Ada" not in stack.posts("devto")[0].text
    publish("Grey herons")
    assert ["Grey herons" in post.text for post in stack.posts("devto")] == [True]


def test_the_feeds_words_replace_those_of_a_page_that_came_first(stack):
    submit_page(stack)
    show(stack, ENTRY)
    (copy,), (message,) = stack.posts("devto"), stack.posts("discord")
    assert "Ada" not in copy.text + message.text


def test_the_feed_keeps_what_a_program_added_to_such_a_page(stack):
    stack.submit({"title": "Herons", "url": URL, "scraped": True, "text": {"chat": "Look!"}})
    show(stack, ENTRY)
    assert [post.text for post in stack.posts("discord")] == ["Look!"]


def test_a_page_that_is_an_articles_only_source_can_be_submitted_again(stack):
    submit_page(stack, "Herosn")
    submit_page(stack, "Herons")
    stack.settle()
    assert ["Herons" in post.text for post in stack.posts("discord")] == [True]


def test_a_title_that_the_owner_typed_still_replaces_the_feeds(stack):
    show(stack, ENTRY)
    stack.submit({"title": "Grey herons", "url": URL})
    stack.settle()
    assert "Grey herons" in stack.posts("devto")[0].text
