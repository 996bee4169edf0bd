"""0.1.0 took a templated `permalink` for the URL itself, so the same file now has another."""

import pytest

from postonce.articles import markdown
from postonce.articles.urls import absolute
from postonce.clock import DAY

SITE = "https://blog.example/"
TITLE = "Herons"
BODY = "They stand very still in the shallows, and strike before the fish has seen them move."
REWRITTEN = "A colony nests high in old trees, where its young clatter their bills all day long."


@pytest.mark.parametrize(
    "body", [BODY, f"{BODY} Then they swallow it.", REWRITTEN], ids=["same", "edited", "rewritten"]
)
@pytest.mark.parametrize("date", ["", "2027-01-03"], ids=["undated", "dated"])
@pytest.mark.parametrize("permalink", ["/{{ title | slugify }}/", "/p/{{ page.fileSlug }}/"])
def test_the_file_is_not_posted_again(stack, permalink, date, body):
    stack.configure(chat="telegram")
    first = {"title": TITLE, "url": absolute(permalink, SITE), "body": BODY, "date": date}
    stack.submit(first)
    stack.live_through(1)
    stack.advance(2 * DAY)

    file = f'---\ntitle: {TITLE}\npermalink: "{permalink}"\n---\n{body}\n'
    url = markdown.read(file.encode(), name="herons.md", url_pattern=f"{SITE}{{slug}}/").url
    assert url.endswith("/herons/")
    stack.submit(first | {"url": url, "body": body})
    stack.settle()
    assert sorted(each.code for each in stack.effects())[0] == "look-alike"
    assert len(stack.posts("telegram")) == 1


def test_another_file_with_that_template_is_posted(stack):
    stack.configure(chat="telegram")
    stack.submit({"title": TITLE, "url": absolute("/{{ title | slugify }}/", SITE), "body": BODY})
    stack.submit({"title": "Rooks", "url": f"{SITE}rooks/", "body": REWRITTEN})
    stack.settle()
    assert len(stack.posts("telegram")) == 2
