"""What waits costs nothing until its turn, and a mailing holds nothing else up."""

import pytest

from benchmarks import stock
from postonce.clock import HOUR, MINUTE
from postonce.ingest import reconfigure
from tests.support.memory_stack import MemoryStack

pytestmark = pytest.mark.usefixtures("mocked_aws")
ONE_READ = ["dynamodb.query"]


@pytest.mark.parametrize("chained", [False, True], ids=["each capped", "nine follow one"])
def test_an_opening_costs_the_same_however_many_wait(chained):
    few, many = (stock.opening(stock.stocked(count, chained=chained)) for count in (8, 20))
    assert len(few.aws) == len(many.aws) <= stock.MOST_CALLS
    assert many.bytes_read < 1.05 * few.bytes_read


@pytest.mark.parametrize("scope", [{}, {"destination": "to0"}], ids=["everything", "one account"])
@pytest.mark.parametrize("chained", [False, True], ids=["each capped", "nine follow one"])
def test_a_paused_stock_costs_a_tick_one_empty_read(chained, scope):
    tick = stock.paused_tick(stock.stocked(4, chained=chained), **scope)
    assert (tick.aws, tick.bytes_read) == (ONE_READ, len('{"Items": []}'))


@pytest.mark.parametrize("settings", [{}, {"per_day": 5}], ids=["no cap", "a cap"])
@pytest.mark.parametrize("trouble", ["credentials", "rate limit"])
def test_an_account_that_must_wait_costs_a_tick_one_read_between_its_tries(trouble, settings):
    def costs(count):
        stack = MemoryStack()
        stack.configure(sky={"platform": "bluesky", "again": "7d"} | settings)
        if trouble == "credentials":
            stack.internet["bluesky"].revoke(stack.config.destinations["sky"].account_id)
        else:
            stack.fault("bluesky", "throttled", times=1000)
        stack.stock(count)
        stack.settle(HOUR)
        assert not stack.posts("bluesky")
        return [stock.dearest_tick(stack, 1).aws for _ in range(12)]

    few, many = costs(6), costs(24)
    assert many.count(ONE_READ) >= 8
    assert max(map(len, many)) <= max(25, *map(len, few))


def test_a_config_edit_is_applied_in_bounded_runs_that_all_read_the_feed(monkeypatch):
    monkeypatch.setattr(reconfigure, "MOST_PER_RUN", 30)
    (few, _), (many, read) = (stock.config_edit(stock.stocked(count)) for count in (6, 15))
    assert read == len(many) > len(few)
    assert max(len(run.aws) for run in many) <= max(len(run.aws) for run in few) < 30


def test_effects_that_were_parked_an_hour_ago_cost_ingest_nothing():
    stack = MemoryStack()
    stack.configure(sky={"platform": "bluesky", "at": "09:00"})
    stack.stock(10)
    stack.configure(sky={"platform": "bluesky", "tags": ["other"]})
    stack.run()
    stack.clock.sleep(reconfigure.INDEX_LAG + 1)
    stack.ingest()
    assert all(effect.parked for effect in stack.effects())
    assert stack.cost(stack.ingest).bytes_read < 1500


def test_a_mailings_events_are_cheap_and_send_whatever_else_is_due():
    stack = stock.mailed(3)
    assert len(stock.mail_event(stack).aws) == 3
    stack.submit(title="News", url="https://blog.example/news/", body="News.", to=["sky"])
    stock.mail_event(stack)
    assert len(stack.posts("bluesky")) == 1


def test_a_post_that_becomes_due_during_a_mailing_does_not_wait_for_its_end():
    stack, mailed_before = MemoryStack(), []
    addresses = [f"r{n}@example.com" for n in range(60)]
    stack.configure(mail={"platform": "email", "recipients": addresses}, sky="bluesky")
    stack.submit(to=["mail"])
    news = {"title": "News", "url": "https://blog.example/news/", "body": "News.", "to": ["sky"]}

    def hook(when, name, request):
        if (when, name) == ("after", "dynamodb.update_item"):
            stack.advance(1)
            if len(stack.posts("email")) == 5 and not stack.meanwhile(lambda: stack.effects("sky")):
                stack.meanwhile(lambda: stack.submit(**news))
            if stack.posts("bluesky"):
                mailed_before.append(len(stack.posts("email")))

    stack.hook = hook
    stack.tick(seconds=5 * MINUTE)
    assert mailed_before[0] <= 15


@pytest.mark.parametrize(("act", "fixed"), [(stock.mailing_edit, 9), (stock.mailing_answer, 4)])
def test_an_edit_of_a_mailing_and_an_answer_read_and_write_each_recipient_once(act, fixed):
    # A call reads 100 effects, or writes 50 with their history entries.
    assert len(act(stock.mailed(100)).aws) <= fixed + 1 + 2
