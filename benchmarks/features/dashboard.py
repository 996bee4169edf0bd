"""The features in the dashboard. A form's time includes that of the page which answers it."""

import json
import time
from contextlib import contextmanager

import httpx
import lxml.html

from postonce.clock import DAY


def use(project):
    title = project.oldest_title
    with _opened(project) as browser:
        yield "start-up, to the first page"
        yield from _pages(browser, title)
        yield from _note(project, browser)
        yield from _actions(project, browser)


class Browser:
    def __init__(self, project, client):
        self._project, self._client = project, client

    def get(self, page, **query):
        with self._project.timed():
            return self._client.get(page, params=query).raise_for_status().text

    def press(self, page, button, files=(), **typed):
        """Sends the form that has the button, which an XPath predicate names."""
        pressed = lxml.html.fromstring(page).xpath(f"//form//button[{button}]")[0]
        form, fields = next(pressed.iterancestors("form")), {}
        for name, value in form.form_values():
            fields.setdefault(name, []).append(value)
        fields |= typed | (
            {pressed.get("name"): pressed.get("value")} if pressed.get("name") else {}
        )
        address = self._client.base_url.join(form.action)
        with self._project.timed():
            return self._client.post(address, data=fields, files=files).raise_for_status().text


@contextmanager
def _opened(project):
    with httpx.Client(trust_env=False, timeout=120, follow_redirects=True) as client:
        dashboard = None
        try:
            with project.timed():
                dashboard = project.postonce.start("dashboard", "--json")
                client.base_url = json.loads(dashboard.stdout.readline())["url"]
                assert "published" in client.get("").raise_for_status().text
            client.headers["Origin"] = str(client.base_url.join("/")).rstrip("/")
            yield Browser(project, client)
        finally:
            if dashboard:
                dashboard.terminate()
                dashboard.communicate()


def _pages(browser, oldest_title):
    assert "published" in browser.get("")
    yield "overview"
    assert "published" in browser.get("articles")
    yield "articles"
    assert 'class="past"' in browser.get("calendar")
    yield "calendar"
    assert "connected" in browser.get("accounts")
    yield "accounts"
    for which in ("first search", "a later search"):
        assert oldest_title in browser.get("articles", q=oldest_title.lower())
        yield which


def _note(project, browser):
    words, files = project.words(20), [("images", each.read_bytes()) for each in project.photos()]
    page = browser.press(browser.get("note"), "1", files, text=words)
    assert "Alt text for" in page
    yield "a note with two photos: preview"
    browser.press(page, "@name='send'")
    project.assert_posted(words)
    yield "a note with two photos: send"


def _actions(project, browser):
    article, article_id = project.submitted(days_ahead=1)
    page = browser.get("article", id=article_id)
    assert article.title in page
    yield "an article"

    later = time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() + 3 * DAY))
    page = browser.press(page, "@value='move'", at=later)
    assert all(each["send_at"] > time.time() + 2 * DAY for each in project.effects(article_id))
    yield "Move"

    browser.press(page, "@value='skip-alone'")
    assert {each["state"] for each in project.effects(article_id)} == {"skipped"}
    yield "Skip"

    article, article_id = project.submitted("--source", "review")
    browser.press(browser.get("article", id=article_id), "@value='approve'")
    project.assert_posted(article.title)
    yield "Approve"
