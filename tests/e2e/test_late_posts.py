"""A request that lands long after postonce has moved on is found, and the owner is told."""

import shlex

import pytest

from postonce.clock import DAY, HOUR, MINUTE
from tests.support.memory_stack import MemoryStack

BOT = {"platform": "discord", "bot": True}


@pytest.fixture
def stack(mocked_aws):
    return MemoryStack()


def stall(stack, given, *then):
    """Sends a post whose first request stays on its way. Returns the platform's name."""
    name = given if isinstance(given, str) else given["platform"]
    stack.configure(it=given)
    stack.submit(image=None, image_alt=None)
    for mishap in ("request late", *then):
        stack.fault(name, mishap)
    stack.settle(45 * MINUTE)
    return name


def land(stack, after):
    stack.live_through(after / DAY)
    stack.internet.deliver_late()
    stack.live_through(4)


def up(stack, name):
    return [post for post in stack.posts(name) if not post.removed]


def findings(stack):
    found = stack.invoke("health", {"action": "run"})["findings"]
    return [each for each in found if each["effects"]]


def follow_advice(stack):
    """Gives the first command of health's one finding, which is about a duplicate."""
    (finding,) = findings(stack)
    words = shlex.split(finding["fixes"][0]["command"])
    assert (finding["kind"], words[1]) == ("duplicates", "retract")
    urls = [words[at + 1] for at, word in enumerate(words) if word == "--url"]
    stack.retract(stack.effect(), duplicates="--duplicates" in words, urls=urls)
    stack.live_through(4)
    assert not findings(stack)


@pytest.mark.parametrize(
    ("given", "late_by"), [("mastodon", 2 * HOUR), (BOT, 10 * MINUTE), ("matrix", 30 * HOUR)]
)
def test_a_request_that_outlives_its_key_is_reported_and_not_removed(stack, given, late_by):
    stack.internet["mastodon"].keeps_keys = True
    name = stall(stack, given)
    land(stack, late_by)
    first, _ = up(stack, name)
    follow_advice(stack)
    assert up(stack, name) == [first]


@pytest.mark.parametrize("name", ["x", "facebook", "slack"])
def test_a_request_that_lands_after_a_true_not_posted_is_reported(stack, name):
    stall(stack, name)
    stack.resolve(stack.effect(), "not-posted")
    land(stack, 3 * HOUR)
    first, _ = up(stack, name)
    follow_advice(stack)
    assert up(stack, name) == [first]


def test_a_late_post_does_not_stay_behind_failed(stack):
    stall(stack, "x", "rejected")
    stack.resolve(stack.effect(), "not-posted")
    assert stack.effect().state == "failed"
    land(stack, HOUR)
    (post,), effect = stack.posts("x"), stack.effect()
    assert (effect.state, effect.posts[0].receipt.id) == ("published", post.id)
    assert [each["kind"] for each in findings(stack)] == ["adopted"]


def test_a_late_post_does_not_stay_behind_a_skip(stack):
    stall(stack, "x", "rejected")
    stack.resolve(stack.effect(), "not-posted")
    stack.resolve(stack.effect(), "skip")
    land(stack, HOUR)
    follow_advice(stack)
    assert not up(stack, "x")


@pytest.mark.parametrize("name", ["x", "mastodon", "bluesky"])
def test_a_post_that_comes_back_after_a_retraction_is_reported(stack, name):
    stall(stack, name)
    stack.advance(10 * MINUTE)
    stack.retract(stack.effect())
    land(stack, HOUR)
    assert (stack.effect().state, len(up(stack, name))) == ("retracted", 1)
    follow_advice(stack)
    assert not up(stack, name)


def test_the_post_that_a_person_vouched_for_is_no_duplicate_of_itself(stack):
    stall(stack, "x")
    stack.internet.deliver_late()
    stack.resolve(stack.effect(), "posted")
    stack.live_through(4)
    assert stack.effect().posts[0].receipt.id == stack.posts("x")[0].id
    assert not findings(stack)


def test_a_repeat_is_no_duplicate(stack):
    stall(stack, {"platform": "mastodon", "again": "3h"})
    stack.live_through(4)
    assert len(stack.posts("mastodon")) == 2
    assert not findings(stack)


def test_an_open_question_about_other_words_hides_no_duplicate(stack):
    stall(stack, "slack")
    stack.resolve(stack.effect(), "not-posted")
    stack.submit(title="Other news", url="https://blog.example/other/", body="Other news.")
    stack.fault("slack", "request lost")
    stack.tick()
    land(stack, 0)
    first, other = stack.effects()
    assert (len(first.duplicates), other.state) == (1, "attention")


def test_reads_that_fail_are_made_up_for(stack):
    stall(stack, "mastodon")
    stack.fault("mastodon", "error", on="list", times=6)
    land(stack, 2 * HOUR)
    stack.live_through(30)
    assert stack.effect().duplicates


def test_the_reads_are_few_and_end(stack):
    stall(stack, BOT)
    stack.calls.clear()
    stack.live_through(60)
    reads = [r for _, name, r in stack.calls if name == "platform" and "messages" in r.url.path]
    assert 1 <= len([each for each in reads if "before" not in each.url.params]) <= 5
    assert not list(stack.ledger.unanswered.listed())


@pytest.mark.parametrize("mishap", [None, "response lost", "throttled"])
def test_a_post_whose_every_request_is_accounted_for_is_not_looked_for_again(stack, mishap):
    stack.configure(it="x")
    stack.submit()
    stack.fault("x", mishap)
    stack.tick()
    stack.advance(HOUR)
    stack.tick()
    assert stack.effect().state == "published"
    assert not list(stack.ledger.unanswered.listed())
