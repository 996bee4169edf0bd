"""What a large waiting stock and a large mailing cost, counted through the real handlers.

They run in this process on the simulation's table, since only calls and bytes are counted.
`tests/e2e/test_stock_counts.py` takes the same measurements at a small size.
"""

from functools import partial

import moto

from benchmarks.figures import Figure
from postonce.clock import DAY, MINUTE, iso
from postonce.ingest.reconfigure import MOST_PER_RUN
from tests.simulation.world import silenced
from tests.support.harness import START
from tests.support.memory_stack import MemoryStack

FEED = "https://blog.example/feed.json"
FIRST_OPENING = START + 21 * 3600
MOST_CALLS = 150
RECIPIENTS = 1000
A_FEW_CALLS = 10
FEWEST_CALLS = RECIPIENTS // 100 + 2 * RECIPIENTS // 100
"""To read each recipient's effect, and write it with its history entry, at 100 items a call."""


def measure(bench):
    with moto.mock_aws(), silenced():
        yield from _figures()


def _figures():
    few, many = stocked(500), stocked(5000)
    small, large = opening(few), opening(many)
    yield Figure(
        "One daily opening on 10 destinations, with 500 articles waiting and with 5,000",
        f"{len(small.aws)} AWS calls and {len(large.aws)}, reading {large.bytes_read // 1000} KB",
        f"at most {MOST_CALLS}, and the same for both",
        len(small.aws) == len(large.aws) <= MOST_CALLS,
    )
    tick = paused_tick(many)
    yield Figure(
        "A tick while that stock is paused",
        f"{len(tick.aws)} call, reading {tick.bytes_read} bytes",
        "one small read",
        len(tick.aws) == 1,
    )
    runs, read = config_edit(stocked(500))
    yield Figure(
        "A config edit over 5,000 waiting posts",
        f"{len(runs)} ingests of at most {max(len(run.aws) for run in runs)} AWS calls"
        f" and {MOST_PER_RUN:,} posts, of which {read} read the feed",
        "never blocks; bounded work per run",
        read == len(runs),
    )
    stack = mailed(RECIPIENTS)
    events = len(stack.events)
    event, edit = mail_event(stack), mailing_edit(stack)
    answer = mailing_answer(mailed(RECIPIENTS))
    yield Figure(
        "A mailing to 1,000",
        f"each of SES's {events:,} events is also a tick, in {len(event.aws)} AWS calls; an edit"
        f" takes {len(edit.aws)} calls, and one answer for all {len(answer.aws)}, where DynamoDB's"
        f" batch sizes allow no fewer than {FEWEST_CALLS}",
        "no other post is delayed; an edit or an answer in a few calls",
        max(len(edit.aws), len(answer.aws)) <= A_FEW_CALLS,
    )


def configure(stack, *, chained=False, at="09:00"):
    """Ten accounts that take one a day or, if `chained`, nine that follow the first."""
    tables = {f"to{n}": {"platform": "webhook", "account": f"a{n}"} for n in range(10)}
    for name, table in tables.items():
        table |= {"after": "to0"} if chained and name != "to0" else {"at": at, "per_day": 1}
    stack.configure({"sources": {"blog": {"feed": FEED}, "stock": {"queue": True}}}, **tables)


def stocked(articles, **options):
    stack = MemoryStack()
    configure(stack, **options)
    stack.serve_feed(FEED, [])
    stack.ingest()
    stack.stock(articles)
    stack.tick()
    stack.calls.clear()
    return stack


def opening(stack):
    """The dearer of the first two, which includes each account's daily check."""
    costs = []
    for day in range(2):
        stack.clock.at = FIRST_OPENING + day * DAY
        costs.append(stack.cost(stack.tick))
    assert len(stack.posts("webhook")) == 20
    return max(costs, key=lambda cost: len(cost.aws))


def paused_tick(stack, **scope):
    """The dearest in the ten minutes after an opening has come."""
    stack.invoke("publish", {"action": "pause", "version": 0} | scope)
    stack.clock.at = FIRST_OPENING + 2 * DAY
    stack.tick()
    return dearest_tick(stack, 10)


def dearest_tick(stack, minutes):
    costs = []
    for _ in range(minutes):
        stack.advance(MINUTE)
        costs.append(stack.cost(stack.tick))
    return max(costs, key=lambda cost: cost.bytes_read)


def config_edit(stack):
    """The cost of each ingest until the edit is applied, and how many of them read the feed."""
    configure(stack, at="09:30")
    runs, replies = [], []
    while not runs or stack.control().applied.cursor:
        stack.advance(5 * MINUTE)
        runs.append(stack.cost(lambda: replies.append(stack.ingest())))
        stack.tick()
    assert {effect.due for effect in stack.effects()} == {FIRST_OPENING + 30 * MINUTE}
    return runs, sum(bool(reply["sources"]) for reply in replies)


def mailed(recipients):
    """A stack whose mailing is sent, with SES's events about it yet to be handled."""
    stack = MemoryStack()
    addresses = [f"r{n}@example.com" for n in range(recipients)]
    stack.configure(mail={"platform": "email", "recipients": addresses}, sky="bluesky")
    stack.submit(to=["mail"])
    while len(stack.posts("email")) < recipients:
        stack.tick()
        stack.advance(MINUTE)
    stack.tick()
    stack.internet["email"].release_events()
    return stack


def mail_event(stack):
    return stack.cost(partial(stack.invoke, "publish", stack.events.pop(0)))


def mailing_edit(stack):
    """Of a second mailing, which waits for its date."""
    fields = {"title": "Later", "url": "https://blog.example/later/", "body": "Not yet."}
    submit = partial(stack.submit, to=["mail"], date=iso(stack.clock.now() + DAY), **fields)
    submit(summary="A typo.")
    cost = stack.cost(partial(submit, summary="Mended."))
    assert {e.reason for e in stack.effects() if e.untouched} == {"The article was edited"}
    return cost


def mailing_answer(stack):
    """To a mailing of which every message has bounced."""
    for post in stack.posts("email"):
        stack.internet["email"].bounce(post)
    stack.internet["email"].release_events()
    while stack.events:
        stack.invoke("publish", stack.events.pop(0))
    effects = stack.effects()
    assert all(effect.flagged for effect in effects)
    cost = stack.cost(partial(stack.decide, "resolve-all", effects, decision="dismiss"))
    assert not any(effect.flagged for effect in stack.effects())
    return cost
