"""Nostr, when some of an account's relays do not take a post."""

import pytest

from tests.support.memory_stack import MemoryStack

HOSTS = ("a.example", "b.example", "c.example")


@pytest.fixture
def stack(mocked_aws):
    stack = MemoryStack()
    stack.configure(it={"platform": "nostr", "relays": [f"wss://{host}" for host in HOSTS]})
    return stack


def refuse(stack, hosts, message):
    for host in hosts:
        stack.internet["nostr"].relays[host].refusal = message


def held(stack):
    return [len(stack.internet["nostr"].relays[host].events) for host in HOSTS]


def test_two_posts_on_too_few_relays_do_not_wait_for_each_other(stack):
    refuse(stack, HOSTS[1:], "rate-limited: slow down")
    stack.stock(2)
    stack.settle(300)
    assert held(stack) == [2, 0, 0]
    refuse(stack, HOSTS, None)
    stack.settle(1200)
    assert [each.state for each in stack.effects()] == ["published"] * 2
    assert held(stack) == [2, 2, 2]


def test_a_relay_that_missed_a_published_post_is_named(stack):
    refuse(stack, HOSTS[:1], "blocked: not on the list")
    stack.submit()
    stack.settle()
    assert (stack.effect().state, held(stack)) == ("published", [0, 1, 1])
    told = "Only 2 of 3 relays serve it. wss://a.example: refused, blocked: not on the list"
    assert stack.effect().reason.endswith(told)
