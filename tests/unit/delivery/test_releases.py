"""No edit of the config lets a waiting stock go out at once."""

import pytest

from postonce.clock import DAY, HOUR
from postonce.model import events
from tests.support.memory_stack import MemoryStack
from tests.unit.health.person import articles, person

__all__ = ["person"]
CHAT = {"platform": "discord"}
CAPPED = {"chat": CHAT | {"per_day": 1}}
FOLLOWING = {"phone": {"platform": "telegram", "per_day": 1}, "chat": CHAT | {"after": "phone"}}


@pytest.fixture
def stack(mocked_aws):
    return MemoryStack()


def stock(stack, config, count=9, *, date=None, **flags):
    stack.configure(**config)
    stack.invoke("ingest", {"action": "submit", "articles": articles(count, date=date)} | flags)
    stack.settle()


def edit(stack, config, wait=2 * HOUR):
    stack.configure(**config)
    stack.ingest()
    stack.settle(wait)


def outcome(stack):
    held = [each for each in stack.effects() if each.state == "held"]
    return len(stack.posts("discord")), len(held)


@pytest.mark.parametrize("how", [{}, {"date": "2020-05-01"}, {"backfill": True}], ids=str)
def test_taking_the_cap_away_lets_five_go_and_holds_the_rest(stack, how):
    stock(stack, CAPPED, **how)
    edit(stack, {"chat": CHAT})
    assert outcome(stack) == (1 + 5, 3)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (FOLLOWING, FOLLOWING | {"new": "slack", "chat": CHAT | {"after": "new"}}, (6, 3)),
        (FOLLOWING, FOLLOWING | {"phone": {"platform": "slack", "per_day": 1}}, (6, 3)),
        (FOLLOWING, FOLLOWING | {"chat": CHAT}, (6, 3)),
        (CAPPED, {"chat": CHAT | {"at": "09:00"}}, (6, 3)),
        ({"chat": CHAT | {"delay": "7d"}}, {"chat": CHAT}, (5, 4)),
        ({"chat": CHAT | {"again": "30d"}}, {"chat": CHAT | {"again": "1h"}}, (9 + 5, 4)),
    ],
    ids=["a new leader", "its name reused", "no leader", "`at` for a cap", "no delay", "again"],
)
def test_so_does_any_other_edit_of_when_posts_go(stack, before, after, expected):
    stock(stack, before)
    edit(stack, after, DAY)
    assert outcome(stack) == expected


def test_a_stock_that_the_writer_has_never_seen_is_held_too(stack):
    stack.configure(**CAPPED)
    stack.submit(*articles(9))
    edit(stack, {"chat": CHAT})
    assert outcome(stack) == (5, 4)


def test_a_follower_that_is_put_back_does_not_catch_up_all_at_once(stack):
    leader = {"phone": {"platform": "telegram", "per_day": 8}}
    stock(stack, FOLLOWING | leader, 16)
    edit(stack, leader, DAY)
    edit(stack, FOLLOWING | leader)
    assert outcome(stack) == (8 + 5, 3)


def test_edits_that_release_nothing_hold_nothing(stack):
    stock(stack, {"chat": CHAT | {"at": "09:00"}})
    edit(stack, {"renamed": CHAT | {"at": "09:00", "hashtags": 2}}, DAY)
    assert outcome(stack) == (9, 0)


def test_a_higher_cap_is_the_number_that_the_owner_asks_for(stack):
    stock(stack, CAPPED)
    edit(stack, {"chat": CHAT | {"per_day": 8}})
    assert outcome(stack) == (8, 0)


def test_posts_that_go_on_at_the_pace_of_a_new_leader_are_not_held(stack):
    both = {"phone": {"platform": "telegram", "per_day": 7}} | CAPPED
    stock(stack, both, 14)
    edit(stack, both | {"chat": CHAT | {"after": "phone"}}, DAY)
    assert outcome(stack) == (1 + 5 + 7, 1)


def test_the_recipients_of_one_mailing_count_as_one_post(stack):
    mail = {"platform": "email", "recipients": [f"r{n}@example.com" for n in range(7)]}
    stock(stack, {"mail": mail | {"delay": "7d"}}, 1)
    edit(stack, {"mail": mail})
    assert len(stack.posts("email")) == 7


@pytest.mark.parametrize(("answer", "posts"), [("approve", 9), ("skip", 6)])
def test_one_finding_has_one_command_for_all_that_is_held(
    stack, person, answer, posts, monkeypatch
):
    monkeypatch.setattr(events, "MAX_SEVERAL", 2)  # It takes more than one request.
    stock(stack, FOLLOWING)
    edit(stack, FOLLOWING | {"chat": CHAT})
    assert person.mend(person.finding("held"), answer) == [0]
    stack.settle()
    assert outcome(stack) == (posts, 0)


def test_approving_them_all_approves_no_other_hold(stack):
    stack.configure({"sources": {"drafts": {"queue": True, "hold": True}}}, chat=CHAT)
    stack.submit()
    stack.decide("resolve-all", decision="approve")
    assert outcome(stack) == (0, 1)


@pytest.mark.parametrize("config", [CAPPED, FOLLOWING], ids=["a cap", "a leader"])
def test_undoing_the_edit_puts_the_rest_back_in_line(stack, config):
    stock(stack, config)
    edit(stack, config | {"chat": CHAT})
    edit(stack, config)
    assert outcome(stack) == (6, 0)
    stack.live_through(9)
    assert outcome(stack) == (9, 0)
