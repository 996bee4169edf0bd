"""The page on being stuck, followed against a sandbox by pasting what `health` prints."""

import json
import shlex
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from postonce import config
from postonce.clock import HOUR
from postonce_cli.demo.feed import DemoFeed
from postonce_sandbox.accounts import settings_of
from postonce_sandbox.internet import Fault

CONFIG = """
sources.inbox.queue = true
destinations.toot = {platform = "mastodon", account = "109300000000000001@mastodon.social"}
destinations.chat.platform = "telegram"
"""


@pytest.fixture
def send(postonce, sandbox):
    def submit(source, to):
        (admitted,) = postonce("submit", source, "--to", to, "--json").json["articles"]
        sandbox.settle()
        return admitted

    return submit


@pytest.fixture
def mend(postonce, sandbox):
    """Pastes the only finding's command that has this word, which must leave all well."""

    def paste(kind, word, *, deep=False, piped=""):
        health = postonce("health", "--json", *(["--deep"] if deep else []))
        (finding,) = health.json
        assert (health.status, finding["kind"]) == (1, kind)
        (command,) = [fix["command"] for fix in finding["fixes"] if word in fix["command"]]
        result = postonce(*shlex.split(command)[1:], *(["--stdin"] if piped else []), piped=piped)
        assert result.status == 0, result
        sandbox.settle()
        assert postonce("health").out == "All well.\n"

    return paste


@pytest.fixture
def site(tmp_path):
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as web:
        Thread(target=web.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{web.server_port}"
        web.shutdown()


def toot():
    return settings_of(config.parse(CONFIG.encode()).destinations["toot"])


def shown(sandbox, platform, title):
    return sum(title in post["text"] and not post["removed"] for post in sandbox.posts()[platform])


@pytest.mark.parametrize(
    ("mishap", "answer"), [("response lost", " posted"), ("request lost", " not-posted")]
)
def test_a_lost_telegram_answer(sandbox, article, send, mend, mishap, answer):
    sandbox.internet.faults.append(Fault(platform="telegram", mishap=mishap))
    send(article(title=mishap), "chat")
    sandbox.advance(HOUR)
    mend("question", answer)
    assert shown(sandbox, "telegram", mishap) == 1


@pytest.mark.parametrize(("answer", "left"), [("--duplicates", 1), ("dismiss", 2)])
def test_a_duplicate(sandbox, article, send, mend, answer, left):
    title, url = f"Leaving {left}", f"https://example.com/leaving-{left}"
    send(article(title=title, url=url), "toot")
    sandbox.advance(60)
    sandbox.internet["mastodon"].plant(toot(), title=title, url=url)
    mend("duplicates", answer, deep=True)
    assert shown(sandbox, "mastodon", title) == left


def test_a_renamed_file(sandbox, send, mend, tmp_path):
    for slug in ("before", "after"):
        path = tmp_path / f"{slug}.md"
        path.write_text(f"---\ntitle: Renamed\nurl: https://example.com/{slug}\n---\nThe same.\n")
        send(path, "toot")
    mend("held", "same-as")
    send(path, "toot")
    assert shown(sandbox, "mastodon", "Renamed") == 1


def test_dead_credentials(sandbox, article, send, mend):
    mastodon = sandbox.internet["mastodon"]
    mastodon.revoke(toot()["account"])
    send(article(title="Locked out"), "toot")
    mend("credentials", "connect", piped=json.dumps(mastodon.enrol(toot())))
    sandbox.advance(600)
    sandbox.triggers.fire(1)  # As `sandbox --tick` does each minute.
    sandbox.settle()
    assert shown(sandbox, "mastodon", "Locked out") == 1


def test_a_page_is_submitted_by_its_url(sandbox, send, site, tmp_path):
    (tmp_path / "page.html").write_text(
        '<!doctype html><meta property="og:title" content="From a page">'
        '<meta property="og:url" content="https://example.com/page">'
    )
    assert [send(f"{site}/page.html", "toot")["outcome"] for _ in range(2)] == ["new", "known"]
    assert shown(sandbox, "mastodon", "From a page") == 1


def test_a_feed_is_read_from_its_url_for_the_demo(site, tmp_path):
    item = "<item><title>News</title><link>/news</link></item>"
    (tmp_path / "feed.xml").write_text(f"<rss><channel>{item}</channel></rss>")
    assert [each.title for each in DemoFeed.read(f"{site}/feed.xml").entries] == ["News"]


def test_a_request_that_lands_after_its_resend(postonce, sandbox, article, send, mend):
    sandbox.internet.faults.append(Fault(platform="mastodon", mishap="request late"))
    send(article(title="Stalled for hours"), "toot")
    sandbox.advance(35 * 60)
    postonce("run")
    sandbox.advance(2 * HOUR)
    sandbox.internet.deliver_late()
    postonce("run")
    assert shown(sandbox, "mastodon", "Stalled for hours") == 2
    mend("duplicates", "--duplicates")
    assert shown(sandbox, "mastodon", "Stalled for hours") == 1
