"""Skipping, unskipping and retracting a whole article."""

import httpx
import pytest

from postonce.clock import DAY, HOUR
from postonce_sandbox.accounts import settings_of
from tests.conformance.cases import QuickStack
from tests.support.harness import ARTICLE

HELD = {"sources": {"inbox": {"queue": True, "hold": True}}}
LATER = {"platform": "mastodon", "at": "18:00"}


@pytest.fixture
def stack(mocked_aws):
    return QuickStack()


def states(stack):
    return {each.destination: each.state for each in stack.effects() if not each.occurrence}


def left(reply):
    return {each["effect"]["destination"]: each["why"] for each in reply["left"]}


def test_a_skip_stops_what_waits_or_is_in_doubt_and_names_what_is_published(stack):
    stack.configure(done="slack", later=LATER | {"again": "1d"}, lost="bluesky")
    stack.fault("bluesky", "request lost", times=2)
    stack.submit()
    stack.tick()
    assert states(stack) == {"done": "published", "later": "scheduled", "lost": "uncertain"}
    reply = stack.decide("skip")
    assert list(left(reply)) == ["done"]
    assert "may be posted" in stack.effect("lost").reason
    stack.live_through(3)
    assert [len(stack.posts(each)) for each in ("slack", "mastodon", "bluesky")] == [1, 0, 0]
    assert list(left(stack.decide("unskip"))) == ["lost"]
    stack.live_through(3)
    assert [len(stack.posts(each)) for each in ("slack", "mastodon", "bluesky")] == [1, 2, 0]


def test_an_unskip_that_races_with_an_edit_does_not_keep_the_older_words(stack):
    stack.configure(HELD, later=LATER)
    stack.submit(title="Once is enuogh")
    stack.decide("skip")

    def edit_first(when, name, request):
        if (when, name) == ("before", "dynamodb.transact_write_items"):
            stack.hook = None
            stack.meanwhile(stack.submit)

    stack.hook = edit_first
    stack.decide("unskip")
    assert (stack.effect().state, stack.effect().title) == ("held", ARTICLE["title"])


def test_a_replayed_skip_does_not_undo_the_way_back(stack):
    stack.configure(later=LATER)
    stack.submit()
    seen = stack.effects()
    stack.decide("skip", seen)
    stack.decide("unskip")
    assert stack.decide("skip", seen)["status"] == "stale"
    stack.live_through(1)
    assert len(stack.posts("mastodon")) == 1


def test_one_held_destination_is_skipped_alone_and_comes_back_held(stack):
    stack.configure(HELD, one="slack", other="mastodon")
    stack.submit()
    stack.decide("skip", [stack.effect("one")])
    assert states(stack) == {"one": "skipped", "other": "held"}
    stack.decide("unskip")
    stack.settle()
    assert (states(stack), stack.posts("slack")) == ({"one": "held", "other": "held"}, [])
    stack.resolve(stack.effect("one"), "approve")
    assert states(stack) == {"one": "published", "other": "published"}


def test_a_skipped_article_gains_no_destination_by_an_edit_and_unskipping_passes_no_filter(stack):
    stack.configure(later=LATER, choosy={"platform": "slack", "tags": "news"})
    stack.submit()
    stack.decide("skip")
    stack.submit(tags=["news"])
    stack.decide("unskip")
    stack.live_through(1)
    assert states(stack) == {"later": "published", "choosy": "skipped"}


def test_a_retraction_removes_stops_and_waits_for_what_may_still_land(stack):
    stack.configure(done="slack", later=LATER, late="x")
    stack.fault("x", "request late")
    stack.submit()
    stack.tick()
    stack.decide("retract-all")
    assert states(stack) == {"done": "retracted", "later": "skipped", "late": "uncertain"}
    assert stack.effect("late").reason == (
        "Removal is waiting, because a request may still land until Mon 2027-01-04 12:04 UTC"
    )
    assert stack.decide("skip")["effects"] == []  # That would call the removal off.
    stack.internet.deliver_late()
    stack.live_through(1)
    assert states(stack) == {"done": "retracted", "later": "skipped", "late": "retracted"}
    assert [post.removed for name in ("slack", "x") for post in stack.posts(name)] == [True, True]
    assert stack.posts("mastodon") == []
    again = stack.decide("retract-all")
    assert (again["effects"], again["left"], len(again["unchanged"])) == ([], [], 3)


def test_a_whole_retraction_leaves_a_post_that_postonce_did_not_make(stack):
    account = settings_of(stack.configure(it="mastodon").destinations["it"])
    stack.internet["mastodon"].plant(account, title=ARTICLE["title"], url=ARTICLE["url"])
    stack.submit()
    stack.tick()
    assert "--url" in left(stack.decide("retract-all"))["it"]
    assert not stack.internet["mastodon"].posts[0].removed


def test_a_removal_that_waits_says_why(stack):
    stack.configure(it="mastodon")
    stack.submit()
    stack.tick()
    stack.invoke("publish", {"action": "pause", "version": 0})
    (answer,) = stack.retract(stack.effect())["effects"]
    assert answer["removing"]
    assert answer["reason"] == "Removal is waiting, because it is paused"
    stack.invoke("publish", {"action": "resume", "version": 1})
    stack.hook = unreachable
    stack.tick()
    assert stack.effect().reason.startswith("Removal is waiting, because the last try failed: ")
    stack.hook = None
    stack.advance(HOUR)
    stack.settle(DAY)
    assert stack.effect().state == "retracted"


def unreachable(when, name, request):
    if name == "platform":
        raise httpx.ConnectError("no route")
