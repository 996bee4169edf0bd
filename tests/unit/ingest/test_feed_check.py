"""`doctor`'s check of a feed finds what a real read would."""

import pytest

from tests.unit.ingest.blog import OLD, Blog, rss

URL = "https://blog.example/private/k3y0fth3f33d9x7q/feed"


@pytest.fixture
def check(stack):
    Blog(stack).configure({"blog": {"feed": URL}})
    return lambda: stack.invoke("ingest", {"action": "check-feeds"})["sources"][0]


def test_a_failure_does_not_show_the_key_in_the_feeds_path(stack, check):
    stack.internet.pages.serve(URL, "", status=503)
    assert check()["outcome"] == "blog.example answered HTTP 503 Service Unavailable."


def test_the_encoding_that_the_server_names_is_used(stack, check):
    body = rss([OLD.but(title="Привет")]).encode("windows-1251")
    stack.internet.pages.serve(URL, body, mime="text/xml; charset=windows-1251")
    assert check()["outcome"] == "1 entry"
