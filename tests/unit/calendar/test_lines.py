"""Whatever stands in a line gets its turn, in order and on time, whatever happens meanwhile."""

import pytest

from postonce.clock import DAY, HOUR, MINUTE
from postonce.health import snapshot, upcoming
from postonce.ingest import reconfigure
from postonce.model.reasons import Code
from tests.support.harness import TICK
from tests.support.memory_stack import MemoryStack
from tests.unit.calendar.stock import articles, chat, order, set_clock, times

DAILY = chat(at="09:00", per_day=1)
FOLLOWER = {"platform": "slack", "after": "chat"}


@pytest.fixture
def stack(mocked_aws):
    return MemoryStack()


def stocked(stack, count=12, **others):
    stack.configure(**{"chat": DAILY} | others)
    stack.ingest()
    stack.submit(*articles(count))
    stack.tick()
    return stack


def ticks(stack, until, step=HOUR):
    """The schedule alone, which unlike `settle` asks nothing of the ledger."""
    now = stack.clock.now()
    set_clock(stack, until)
    end, stack.clock.at = stack.clock.now(), now
    while (at := (stack.clock.now() // step + 1) * step) <= end:
        stack.clock.at = at
        stack.tick()


def number(stack, n, destination="chat"):
    return next(e for e in stack.effects(destination) if e.title == f"Number {n}")


def pause(stack, action, **fields):
    event = {"action": action, "version": stack.control().pauses.revision}
    assert stack.invoke("publish", event | fields)["status"] == "ok"


def kinds(stack):
    return [each["kind"] for each in stack.invoke("health", {"action": "run"})["findings"]]


def test_the_back_of_a_line_shows_its_true_time_without_being_written(stack):
    before = number(stocked(stack, then=FOLLOWER), 11)
    ticks(stack, "2027-01-08 12:00")
    last = number(stack, 11)
    assert (last.revision, last.code) == (before.revision, Code.DAY_FULL)
    assert last.due == number(stack, 11, "then").due == stack.clock.now() + 21 * HOUR
    assert kinds(stack) == []
    ledger, far = stack.ledger, stack.clock.now() + 30 * DAY
    coming = upcoming.coming(ledger, snapshot.take(ledger, stack.config), far)
    ticks(stack, "2027-01-17 12:00")
    for name, platform in (("chat", "discord"), ("then", "slack")):
        assert order(stack, platform) == list(range(12))
        actual = [post.public_at for post in stack.posts(platform)][4:]
        assert [at for at, e in coming if e.destination == name] == pytest.approx(actual, abs=60)


def test_a_line_that_the_writer_does_not_serve_is_reported_as_overdue(stack):
    set_clock(stocked(stack), "2027-01-05 10:00")
    assert "overdue" in kinds(stack)


def test_an_edit_at_night_does_not_take_the_days_slot(stack):
    ticks(stocked(stack), "2027-01-08 03:00")
    stack.submit(*articles(1, start=9, summary="Better."))
    stack.tick()
    ticks(stack, "2027-01-09 12:00")
    assert order(stack) == [0, 1, 2, 3, 4]
    assert {each[-5:] for each in times(stack)} == {"09:00"}


def test_skipping_the_front_leaves_no_day_empty(stack):
    ticks(stocked(stack, then=FOLLOWER), "2027-01-06 03:00")
    stack.decide("skip", [number(stack, n) for n in range(1, 8)])
    assert number(stack, 7, "then").code is Code.LEADER_GONE
    ticks(stack, "2027-01-07 12:00")
    assert order(stack) == order(stack, "slack") == [0, 8, 9]


@pytest.mark.parametrize("decision", ["reschedule", "posted"])
def test_followers_leave_the_line_with_what_they_follow_even_after_a_crash(mocked_aws, decision):
    def decide(stack):
        if decision == "posted":
            return stack.resolve(number(stack, 7), "posted")
        return stack.decide("reschedule", [number(stack, 7)], when="now")

    stack = stocked(MemoryStack(), 8, then=FOLLOWER)
    stack.hook = lambda when, name, _: (
        (when, name) == ("after", "dynamodb.transact_write_items") and stack.kill_at(0)
    )
    assert decide(stack)["status"] == "killed"
    ticks(stack, "2027-01-04 12:10", MINUTE)
    assert order(stack, "slack") == [7]


def test_a_follower_of_a_follower_goes_at_the_same_opening_in_any_order_of_the_index(stack):
    real = stack.table.query

    def with_ties_reversed(Limit=None, **request):
        items = real(**request)["Items"]
        if "IndexName" in request:
            items.reverse()
            items.sort(key=lambda item: float(item["at"]["N"]))
        return {"Items": items[:Limit]}

    stack.table.query = with_ties_reversed
    hooks = {each: {"platform": "webhook", "account": each, "after": "chat"} for each in "abcd"}
    stocked(stack, 2, **hooks, then=FOLLOWER | {"after": "a"})
    ticks(stack, "2027-01-05 12:00")
    assert times(stack, "slack") == ["01-05 09:00"]


def test_a_crash_anywhere_in_an_opening_costs_no_post_and_no_day(mocked_aws):
    for boundary in range(0, 200, 5):
        stack = stocked(
            MemoryStack(),
            3,
            chat={"platform": "bluesky", "at": "09:00", "per_day": 1},
            then=FOLLOWER,
        )
        set_clock(stack, "2027-01-05 09:00")
        stack.kill_at(boundary)
        killed, stack.hook = stack.tick()["status"] == "killed", None
        ticks(stack, "2027-01-05 10:00", 10 * MINUTE)
        assert len(stack.posts("bluesky")) == 1, boundary
        assert [e.untouched for e in stack.effects("then")].count(False) == 1, boundary
        if not killed:
            return
    raise AssertionError("it was killed every time")


def test_an_index_that_lags_by_hours_only_delays(stack):
    stack.configure(chat=chat(per_day=1))
    set_clock(stack, "2027-01-04 23:00")
    keys = stack.submit(*articles(3))["keys"]
    stack.invoke("publish", {"action": "run", "keys": keys})
    real = stack.table.query

    def without_tickets(**request):
        return {"Items": [i for i in real(**request)["Items"] if i["sk"]["S"] != "ticket"]}

    stack.table.query = without_tickets
    ticks(stack, "2027-01-05 03:00", 10 * MINUTE)
    assert order(stack) == [0]
    stack.table.query = real
    ticks(stack, "2027-01-06 01:00")
    assert order(stack) == [0, 1, 2]


@pytest.mark.parametrize("settings", [{}, {"per_day": 20}], ids=["no cap", "a cap"])
def test_what_came_during_a_pause_goes_in_order_at_the_first_tick_after_it(stack, settings):
    stack.configure(chat=chat(**settings), then=FOLLOWER)
    pause(stack, "pause", destination="chat")
    stack.submit(*articles(9))
    ticks(stack, "2027-01-04 12:05", MINUTE)
    assert all(effect.line for effect in stack.effects())
    assert kinds(stack) == ["paused"]
    pause(stack, "resume")
    stack.tick()
    assert order(stack) == order(stack, "slack") == list(range(9))


def test_a_config_edit_that_takes_several_runs_sends_nothing_by_the_old_one(stack, monkeypatch):
    monkeypatch.setattr(reconfigure, "MOST_PER_RUN", 5)
    ticks(stocked(stack), "2027-01-07 02:00")
    stack.configure(chat=DAILY | {"at": "08:00"})
    for _ in range(8):
        stack.advance(5 * MINUTE)
        stack.ingest()
        stack.tick()
    assert stack.control().applied.cursor is None
    ticks(stack, "2027-01-08 12:00")
    assert order(stack) == [0, 1, 2, 3]
    assert times(stack)[2:] == ["01-07 08:00", "01-08 08:00"]


def test_a_filter_applies_to_a_line_before_ingest_has_reached_it(stack):
    stocked(stack).configure(chat=DAILY | {"tags": ["other"]})
    ticks(stack, "2027-01-05 12:00")
    assert (order(stack), {e.code for e in stack.effects()}) == ([], {Code.FILTERED})
    stack.configure(chat=DAILY)  # Ingest never saw the edit.
    stack.ingest()
    ticks(stack, "2027-01-06 12:00")
    assert order(stack) == [0, 1]


def test_dropping_after_frees_the_followers_at_the_back_of_a_line(stack):
    stocked(stack, then=FOLLOWER).configure(chat=DAILY, then="slack")
    stack.ingest()
    stack.tick()
    assert order(stack, "slack") == list(range(5))
    held = {each.key: each.version for each in stack.effects() if each.released_by_config}
    stack.invoke("publish", {"action": "resolve-all", "decision": "approve", "versions": held})
    stack.tick()
    assert order(stack, "slack") == list(range(12))


def test_a_renamed_account_takes_the_line_over_in_order(stack, monkeypatch):
    monkeypatch.setattr(reconfigure, "MOST_PER_RUN", 4)
    hook = {"platform": "webhook", "at": "09:00", "per_day": 1, "again": "30d"}
    stocked(stack, 6, chat=hook | {"account": "old"}).configure(chat=hook | {"account": "new"})
    for _ in range(12):
        stack.advance(5 * MINUTE)
        stack.invoke("ingest", TICK)
        stack.tick()
    assert sum(e.target == "new" and e.state == "scheduled" for e in stack.effects()) == 12
    ticks(stack, "2027-01-07 12:00")
    assert order(stack, "webhook") == [0, 1, 2]


def test_followers_of_a_renamed_account_wait_for_the_new_one(stack):
    hook = {"platform": "webhook", "at": "09:00", "per_day": 1}
    stocked(stack, 3, chat=hook | {"account": "old"}, then=FOLLOWER)
    stack.configure(chat=hook | {"account": "new"}, then=FOLLOWER)
    for _ in range(3):
        stack.advance(5 * MINUTE)
        stack.ingest()
        stack.tick()
    ticks(stack, "2027-01-06 12:00")
    assert times(stack, "slack") == times(stack, "webhook") == ["01-05 09:00", "01-06 09:00"]


def test_what_waited_for_a_paused_sender_goes_from_the_new_one(stack):
    mail = {"platform": "email", "recipients": ["ada@example.com"]}
    stack.configure(mail=mail)
    stack.ingest()
    pause(stack, "pause", destination="mail")
    stack.submit(*articles(2))
    stack.tick()
    stack.configure(mail=mail | {"account": "other@example.com"})
    stack.ingest()
    stack.tick()
    assert len(stack.posts("email")) == 2


def test_a_restored_ledger_carries_its_line_on(stack):
    ticks(stocked(stack, chat={"platform": "bluesky", "at": "09:00", "per_day": 1}), "2027-01-05")
    stack.table.table_id = "restored"
    ticks(stack, "2027-01-05 12:00")
    assert stack.invoke("publish", {"action": "recover", "table_id": "restored"})["status"] == "ok"
    stack.tick()
    pause(stack, "resume")
    ticks(stack, "2027-01-06 12:00")
    assert order(stack, "bluesky") == [0, 1]
