"""Ledgers that released versions wrote still open whole, and cause no post a second time."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from postonce import platforms
from postonce.config.deployed import CONFIG_KEY
from postonce.delivery import releases
from postonce.ledger import items
from postonce.ledger.documents import FORMAT
from postonce.model.effect import Effect
from postonce.storage.errors import StorageError
from tests.formats.write import snapshot
from tests.support.harness import TICK, Clock, Stack

FILES = sorted(Path(__file__).parent.glob("ledger-*.json"))
SHAPES = {
    "effect": Effect,
    "history": items.Entry,
    "note": items.Entry,
    "article": items.ArticleRecord,
    "alias": items.Owner,
    "hint": items.Hint,
    "title": items.Title,
    "notice": items.Owner,
    "old submissions": items.OldSubmissions,
    "feed": items.FeedState,
    "lane": items.LaneState,
    "applied": items.Applied,
    "ticket": items.Ticket,
    "parked": items.Ticket,
}


@pytest.fixture(params=FILES, ids=lambda path: path.stem)
def stored(request):
    return json.loads(request.param.read_text())


def opened(stored, *, rows=True):
    """Its platforms are empty, so nothing but the ledger can prevent a second post."""
    stack = Stack(clock=Clock(*stored["clock"]))
    stack.upload(dict(stored["objects"])[CONFIG_KEY])
    stack.serve_feed(*stored["feed"], stored["entries"])
    if rows:
        for key, body in stored["objects"]:
            stack.aws("s3").put_object(Bucket=stack.names.bucket, Key=key, Body=body.encode())
        for item in stored["items"]:
            stack.aws("dynamodb").put_item(TableName=stack.names.table, Item=item)
    return stack


def replay(stack, stored):
    return [stack.invoke("ingest", event) for event in (TICK, *stored["submissions"])]


def posts(stack):
    return {name: len(stack.posts(name)) for name in platforms.NAMES if stack.posts(name)}


def holds_all_of(new, old):
    """Fields may have been added since."""
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


def test_this_versions_format_is_stored_with_every_kind_of_effect():
    stored = json.loads(Path(__file__).with_name(f"ledger-{FORMAT}.json").read_text())
    effects = stored["effects"]
    assert {state for _, _, state, _ in effects} >= {
        *("published", "scheduled", "held", "uncertain", "attention")
    }
    assert len({key.partition(":")[0] for key, _, _, parts in effects if parts}) >= 16
    assert max(parts for *_, parts in effects) > 1
    assert {key.partition("/")[0] for key, _ in stored["objects"]} >= {"content", "sources"}


def test_every_item_is_read_whole(stored):
    for item in stored["items"]:
        kind = item["pk"]["S"].partition("#")[0]
        if kind != "slot":
            shape = {"post": items.Owner, "lines": items.Line}.get(kind)
            shape = shape or SHAPES[item["sk"]["S"].partition("#")[0]]
            document = item["document"]["S"]
            again = msgspec.json.encode(msgspec.json.decode(document, type=shape))
            written = json.loads(document)
            if kind == "hint" and item["format"]["N"] == "1":
                written = {
                    "article": written["article"]
                }  # The rest repeated that article's record.
            assert holds_all_of(json.loads(again), written), document


def test_the_same_feed_and_submissions_post_only_what_was_still_to_come(mocked_aws, stored):
    stack = opened(stored)
    assert [[e.key, e.article, e.state, len(e.posts)] for e in stack.effects()] == stored["effects"]
    # Another order makes ingest compare each entry with its memory.
    stack.serve_feed(*stored["feed"], stored["entries"][::-1])
    outcomes = {each["outcome"] for reply in replay(stack, stored) for each in reply["articles"]}
    assert outcomes == {"known"}
    stack.run()
    stack.settle()
    assert [e.key for e in stack.effects()] == [key for key, *_ in stored["effects"]]
    assert posts(stack) == {}, "today's slot is taken, too"
    stack.live_through(1)
    assert posts(stack) == {"bluesky": 2}, "the thread that the cap had put off"
    assert stack.invoke("health", TICK)["status"] == "ok"


def test_a_stock_of_format_1_joins_its_line_and_keeps_its_order(mocked_aws):
    stored = json.loads(FILES[0].read_text())
    stack = opened(stored)
    (waiting,) = (e for e in stack.effects("bluesky") if e.state == "scheduled")
    row = next(i for i in stored["items"] if i["pk"]["S"] == f"effect#{waiting.key}" and "at" in i)
    assert row["sk"]["S"] == "effect"
    for n in range(8):  # More of the same, as that release would have stored them.
        document = json.loads(row["document"]["S"]) | {"order": 100 + n, "article": f"tip-{n}"}
        document["key"] = key = waiting.key.replace(waiting.article, f"tip-{n}")
        document["content"] = {"title": f"Tip {n}", "url": f"https://blog.example/tip/{n}"}
        copy = row | {"pk": {"S": f"effect#{key}"}, "document": {"S": json.dumps(document)}}
        stack.aws("dynamodb").put_item(TableName=stack.names.table, Item=copy)
    others = {e.key: e.state for e in stack.effects() if e.state in ("held", "attention")}
    stack.ingest()
    stack.live_through(4)
    firsts = [post.text.splitlines()[0] for post in stack.posts("bluesky")][::2]
    assert (firsts[0], firsts[1:]) == (waiting.title, ["Tip 0", "Tip 1", "Tip 2"])
    assert all(e.line for e in stack.effects("bluesky") if e.state == "scheduled")
    assert others.items() <= {e.key: e.state for e in stack.effects()}.items()
    assert list(posts(stack)) == ["bluesky"]


def test_an_empty_ledger_gives_the_same_articles_the_same_keys(mocked_aws, stored):
    stack = opened(stored, rows=False)
    stack.serve_feed(*stored["feed"], stored["entries"][2:])
    stack.ingest()
    stack.serve_feed(*stored["feed"], stored["entries"])
    replay(stack, stored)
    for article in stored.get("reposts", ()):
        stack.settle()
        stack.invoke("publish", {"action": "repost", "article": article, "to": ["telegram"]})
    assert {(e.key, e.article) for e in stack.effects()} >= {
        (key, article) for key, article, *_ in stored["effects"]
    }


@pytest.mark.parametrize("newer", ["", "effect#"], ids=["every item", "only the effects"])
def test_a_newer_format_is_refused_untouched(mocked_aws, stored, newer):
    for item in stored["items"]:
        if "format" in item and item["pk"]["S"].startswith(newer):
            item["format"] = {"N": str(FORMAT + 1)}
    stack = opened(stored)
    before = snapshot(stack)
    stack.advance(30 * 86_400)
    due = [key for key, _, state, _ in stored["effects"] if state == "scheduled"]
    for event in (TICK, {"action": "run", "keys": due}):
        with pytest.raises(StorageError, match="written by a newer postonce; upgrade this one"):
            stack.invoke("publish", event)
    with suppress(StorageError):
        stack.invoke("ingest", stored["submissions"][0] | {"articles": [edited(stored)]})
    assert snapshot(stack) == before
    assert posts(stack) == {}


def edited(stored):
    return stored["submissions"][0]["articles"][0] | {"title": "Edited"}


def test_a_stored_article_is_known_again_with_a_mended_title_and_a_new_link(mocked_aws, stored):
    stack = opened(stored)
    known = stored["submissions"][0]["articles"][0]
    copy = known | {"title": f"{known['title']}t", "url": "https://blog.example/renamed/"}
    assert stack.submit(copy)["articles"][0]["outcome"] == "held"


def test_what_waited_under_a_cap_counts_as_released_if_the_cap_goes(
    mocked_aws, stored, monkeypatch
):
    monkeypatch.setattr(releases, "MOST_AT_ONCE", 0)
    stack = opened(stored)
    stack.upload(dict(stored["objects"])[CONFIG_KEY].replace("per_day = 1", ""))
    stack.run()
    stack.settle()
    assert "bluesky" not in posts(stack)
    assert any(each.released_by_config for each in stack.effects("bluesky"))
