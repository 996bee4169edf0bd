"""The performance targets that can be counted, and so need no quiet machine."""

import json
import subprocess
import sys
import threading
from types import SimpleNamespace

import httpx
import pytest

from benchmarks import figures
from benchmarks.__main__ import PAGE
from benchmarks.cloud import items_read
from benchmarks.past import Copies
from postonce.articles import feeds
from postonce.aws.expressions import to_wire
from postonce.clock import HOUR, iso
from postonce.delivery import writer
from postonce.handlers import clients
from postonce.ledger.control import HEALTH_MEMORY
from postonce.ledger.items import HINT_SIZE
from postonce_cli.commands.status import FINISHED
from postonce_client import Client
from tests.support.harness import TICK, Stack

FEED = "https://blog.example/feed.json"


def calls_of(stack, action, prefix=""):
    stack.calls.clear()
    action()
    return [name for _, name, _ in stack.calls if name.startswith(prefix)]


def entries(stack, count):
    date = iso(stack.clock.now())
    return [
        {"id": f"{n}", "url": f"https://blog.example/{n}", "title": f"{n}", "date_published": date}
        for n in range(count, 0, -1)
    ]


def article(stack, number):
    url = f"https://blog.example/{number}"
    return {"title": f"Part {number}", "url": url, "date": iso(stack.clock.now())}


def test_an_idle_tick_makes_one_read_and_no_other_call(stack):
    stack.configure(sky="bluesky")
    stack.submit()
    stack.tick()
    assert calls_of(stack, stack.tick) == ["dynamodb.query"]


@pytest.mark.parametrize("platform", ["bluesky", "devto", "mastodon", "telegram"])
def test_a_plain_delivery_takes_at_most_five_ledger_round_trips(stack, platform):
    stack.configure(one=platform)
    trips = []
    for numbers in ([1], [2], [3, 4]):  # The first run also does the account's daily check.
        stack.submit(*(article(stack, number) | {"body": f"{number}."} for number in numbers))
        trips.append(len(calls_of(stack, stack.tick, "dynamodb")))
    assert len(stack.posts(platform)) == 4
    each = trips[2] - trips[1]
    assert each <= 5
    assert trips[1] - each <= 3


def test_a_new_articles_own_bluesky_keys_are_looked_for_in_the_list_alone(stack):
    other = Stack(internet=stack.internet, clock=stack.clock)
    for each in (stack, other):
        each.configure(sky="bluesky")
        each.submit(article(stack, 1))
    stack.tick()
    # Only its key can now tell that this post is the article's.
    stack.posts("bluesky")[0].data["record"] = {"text": "Edited"}
    other.tick()
    assert other.effect().posts[0].origin == "adopted"
    methods = [request.url.path for _, name, request in stack.calls if name == "platform"]
    assert sum(method.endswith(".getRecord") for method in methods) == 1  # To verify.


def test_a_submitted_article_wakes_the_writer(stack):
    stack.configure(sky="bluesky")
    stack.submit()
    (sent,) = (r["Entries"][0] for _, name, r in stack.calls if name == "events.put_events")
    event = {"detail-type": sent["DetailType"], "detail": json.loads(sent["Detail"])}
    assert event["detail"] == {"keys": [stack.effect().key]}
    stack.invoke("publish", event)
    assert len(stack.posts("bluesky")) == 1


def test_finished_effects_cost_a_tick_health_and_status_nothing(stack, monkeypatch):
    stack.configure({"sources": {"q": {"queue": True, "expect": "7d"}}}, sky="bluesky")
    stack.submit()
    stack.tick()
    effect, table = stack.effect(), {"TableName": stack.names.table}
    dynamodb, cross, read = stack.aws("dynamodb"), stack.cross, []
    copies = Copies(stack.runtime().stores.items, effect.article, HOUR, stack.clock.now())

    def counting(name, request, call):
        answer = cross(name, request, call)
        read.append(items_read(answer) if name.startswith("dynamodb") else 0)
        return answer

    def reads(articles):
        for row in copies.up_to(articles):
            if row["sk"] == "effect":
                dynamodb.put_item(**table, Item=to_wire(row))
        pk, sk = HEALTH_MEMORY
        dynamodb.delete_item(**table, Key={"pk": {"S": pk}, "sk": {"S": sk}})
        read.clear()
        stack.tick()
        stack.invoke("health", TICK)
        Client(SimpleNamespace(runtime=stack.runtime())).status(finished=FINISHED)
        return sum(read)

    monkeypatch.setattr(stack, "cross", counting)
    assert reads(100) >= reads(130) >= 100


def test_a_feed_that_answers_304_is_not_parsed(stack, monkeypatch):
    stack.configure({"sources": {"blog": {"feed": FEED}}}, sky="bluesky")
    stack.serve_feed(FEED, entries(stack, 3))
    stack.ingest()
    monkeypatch.delattr(feeds, "parse")
    assert calls_of(stack, stack.ingest) == ["s3.get_object", *["dynamodb.query"] * 3]
    assert stack.ingest()["sources"][0]["outcome"] == "Unchanged"


def test_one_new_entry_costs_the_ledger_the_same_however_long_the_feed(mocked_aws):
    def asked(count):
        stack = Stack()
        stack.configure({"sources": {"blog": {"feed": FEED}}}, sky="bluesky")
        stack.serve_feed(FEED, entries(stack, count))
        stack.ingest()
        stack.serve_feed(FEED, entries(stack, count + 1))
        names = calls_of(stack, stack.ingest, "dynamodb")
        assert stack.effect().title == f"{count + 1}"
        batches = [
            r["RequestItems"] for _, name, r in stack.calls if name.endswith("batch_get_item")
        ]
        return names, sum(len(batch[stack.names.table]["Keys"]) for batch in batches)

    assert asked(500) == asked(2)


def test_looking_for_a_look_alike_reads_no_more_however_many_articles_resemble_it(stack):
    stack.configure(sky="bluesky")

    def issue(number):
        words = "This week's links, with a few words on each of them, as in every other week."
        return article(stack, f"weekly/{number}/links") | {"title": "Links", "summary": words}

    def asked(earlier):
        stack.submit(*map(issue, earlier))
        names = calls_of(stack, lambda: stack.submit(issue(earlier.stop)), "dynamodb")
        batches = (r["RequestItems"] for _, name, r in stack.calls if "batch_get" in name)
        return names, sum(len(batch[stack.names.table]["Keys"]) for batch in batches)

    assert asked(range(HINT_SIZE)) == asked(range(HINT_SIZE + 1, 3 * HINT_SIZE))


def test_submitting_unchanged_articles_costs_a_few_calls_for_the_whole_batch(stack):
    stack.configure(sky="bluesky")
    articles = [article(stack, number) | {"body": f"{number}. " * 2000} for number in range(12)]
    first = calls_of(stack, lambda: stack.submit(*articles))
    again = calls_of(stack, lambda: stack.submit(*articles))
    assert again == calls_of(stack, lambda: stack.submit(articles[0]))
    assert len(first) >= 5 * len(again)


def test_a_hung_platform_with_more_accounts_than_threads_delays_no_other(stack, monkeypatch):
    monkeypatch.setattr(writer, "MOST_PER_PLATFORM", writer.MOST_PER_PLATFORM // 8)
    stack.threads = clients.THREADS // 8
    hooks = {f"a{n}": {"platform": "webhook", "account": f"a{n}"} for n in range(stack.threads)}
    stack.configure(**hooks, sky="bluesky")
    stack.submit(article(stack, 1), to=["sky"])
    stack.tick()
    stack.submit(article(stack, 2), to=list(hooks))
    stack.advance(1)
    stack.submit(article(stack, 3), to=["sky"])
    posted, waits = threading.Event(), []

    def hang(when, name, request):
        if len(stack.posts("bluesky")) == 2:
            posted.set()
        if (when, name) == ("before", "platform") and "webhook" in request.url.host:
            waits.append(posted.wait(10))

    stack.hook = hang
    stack.tick()
    assert waits == [True] * len(hooks)


@pytest.mark.parametrize(("status", "posts"), [(200, 1), (404, 0)])
def test_the_page_loads_while_the_account_is_checked(stack, monkeypatch, status, posts):
    stack.threads = 2
    stack.configure(sky="bluesky")
    stack.submit(article(stack, 0) | {"date": iso(stack.clock.now() + 60)})
    stack.tick()  # The account's daily check.
    stack.advance(60)
    asked, waits = threading.Event(), []

    def page(request):
        asked.set()
        return httpx.Response(status)

    monkeypatch.setattr(stack.internet.pages, "handle", page)
    stack.hook = lambda when, name, request: name == "platform" and waits.append(asked.wait(10))
    stack.tick()
    assert set(waits) == {True}
    assert len(stack.posts("bluesky")) == posts


def test_a_recorded_run_replaces_every_figure_on_the_page():
    results = [
        figures.Figure("Quick", "1 ms", "2 ms", True),
        figures.Figure("Slow", "3 ms", "2 ms", False),
        figures.Block("machine", "A machine."),
        figures.Block("features", "A table."),
        figures.Block("bill", "A bill."),
    ]
    page = figures.rewritten(PAGE.read_text(), figures.blocks(results))
    assert "| Slow | 2 ms | 3 ms | **missed** |" in page
    assert page.count("| met |") == 1


def test_a_tick_decides_that_it_is_idle_before_it_loads_the_ledger_or_an_article():
    code = "import sys, postonce.handlers.entry, postonce.handlers.publish; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = ("postonce.ledger.", "postonce.articles", "postonce.model.effect")
    assert [name for name in loaded if name.startswith(heavy)] == ["postonce.ledger.due"]


def test_the_dashboard_and_a_preview_do_not_load_boto3():
    modules = "postonce_cli.dashboard.app, postonce_cli.commands.preview, postonce.health.upcoming"
    code = f"import sys, {modules}; print(*sys.modules)"
    assert "boto3" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_a_command_does_not_load_the_command_line_of_httpx(tmp_path):
    code = "import sys, postonce_cli.main as cli; cli.main(); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, "preview", "missing.md"], cwd=tmp_path, capture_output=True
    )
    assert {b"httpx", b"click", b"pygments"} & set(done.stdout.split()) == {b"httpx"}


def test_each_of_an_agent_s_calls_has_new_clients_but_parses_no_api_description(monkeypatch):
    keys = {"AWS_ACCESS_KEY_ID": "x", "AWS_SECRET_ACCESS_KEY": "x", "AWS_REGION": "us-east-1"}
    first = clients.outside(keys).aws("dynamodb")
    monkeypatch.delattr("botocore.loaders.JSONFileLoader.load_file")
    assert clients.outside(keys).aws("dynamodb") is not first
