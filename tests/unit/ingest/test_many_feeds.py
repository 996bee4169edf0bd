"""Many large feeds fit in ingest's memory, and each gets its turn."""

import weakref

import httpx
import pytest

from postonce.articles import feeds
from postonce.clock import DAY, MINUTE
from postonce.ingest import fetching
from postonce.model.reasons import Code
from postonce.net.web import Web
from tests.support.harness import TICK
from tests.unit.ingest.blog import LATER, OLD, Blog, entry, essay

URLS = [f"https://blog.example/{number}.xml" for number in range(20)]


@pytest.fixture
def blog(stack):
    blog = Blog(stack)
    blog.configure({f"feed{number}": {"feed": url} for number, url in enumerate(URLS)})
    for url in URLS:
        blog.serve(OLD, url=url)
    return blog


@pytest.mark.parametrize("event", [TICK, {"action": "check-feeds"}], ids=["read", "check"])
def test_only_a_few_feeds_are_in_memory_at_once(blog, monkeypatch, event):
    blog.stack.threads = 8
    get, fetched, in_memory = Web.get, [], []

    def counted(*given, **options):
        fetched.append(weakref.ref(answer := get(*given, **options)))
        in_memory.append(sum(each() is not None for each in fetched))
        return answer

    monkeypatch.setattr(Web, "get", counted)
    assert [each["error"] for each in blog.stack.invoke("ingest", event)["sources"]] == [False] * 20
    assert max(in_memory) <= fetching.AT_ONCE + 1


def test_no_feed_is_starved_when_each_changes_all_the_time_and_few_fit_in_a_run(blog, monkeypatch):
    stack, parse, read = blog.stack, feeds.parse, []

    def slowly(body, url, charset):
        read.append(url)
        stack.advance(30)
        return parse(body, url, charset)

    monkeypatch.setattr(feeds, "parse", slowly)
    for run in range(8):
        for url in URLS:
            blog.serve(OLD.but(words=f"Version {run}"), url=url)
        started = stack.clock.now()
        stack.ingest()
        assert stack.clock.now() <= started + 120
        stack.advance(started + 5 * MINUTE - stack.clock.now())
    assert set(read) == set(URLS)


def fall_silent(stack, monkeypatch, urls):
    """From now on, a request for one of these takes all the time that it is given."""
    answer = stack.internet.pages.handle

    def handle(request):
        if str(request.url) not in urls:
            return answer(request)
        stack.advance(request.extensions["timeout"]["read"])
        raise httpx.ReadTimeout("silence")

    monkeypatch.setattr(stack.internet.pages, "handle", handle)


@pytest.mark.parametrize("event", [TICK, {"action": "check-feeds"}], ids=["read", "check"])
def test_silent_feeds_do_not_take_a_run_to_its_timeout(blog, monkeypatch, event):
    fall_silent(blog.stack, monkeypatch, URLS)
    started = blog.stack.clock.now()
    sources = blog.stack.invoke("ingest", event)["sources"]
    assert blog.stack.clock.now() < started + 120
    assert len(sources) == 20
    assert sum("took too long" in each["outcome"] for each in sources) == 5


def test_silent_feeds_do_not_keep_a_daily_run_from_a_live_one(blog, monkeypatch):
    stack = blog.stack
    blog.fire()
    fall_silent(stack, monkeypatch, URLS[2:10] + URLS[11:])
    counts = []
    for day in range(7):
        started = stack.clock.now()
        for number in (0, 1, 10):
            words = essay(100 * day + number)
            new = entry(f"{day}-{number}", title=words[:30], words=words, at=started)
            blog.serve(new, OLD, url=URLS[number])
        blog.fire()
        counts.append(len(blog.posts))
        stack.advance(started + DAY - stack.clock.now())
    assert counts[-1] - counts[-4] == 9
    assert sum(bool(each.error) for each in stack.ledger.control.read().feeds.values()) == 17


def test_entries_that_are_taken_down_are_held_although_their_pages_use_up_the_run(
    stack, monkeypatch
):
    blog, entries = Blog(stack), [entry(name) for name in ("apples", "bridges", "clouds")]
    blog.configure(chat=LATER)
    blog.show(OLD)
    blog.show(*entries, OLD)
    fall_silent(stack, monkeypatch, [each.link for each in entries])
    blog.serve(OLD)
    stack.invoke("ingest", TICK, seconds=40)
    blog.fire()
    assert [each.code for each in blog.held] == [Code.WITHDRAWN] * 3
