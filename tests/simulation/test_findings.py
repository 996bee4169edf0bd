"""What the simulation once found, kept as plain tests because seeds change with the engine."""

import pytest

from postonce.clock import HOUR, MINUTE
from tests.simulation.quick import QuickStack
from tests.simulation.stories import story
from tests.simulation.world import PARTS


@pytest.fixture
def stack(mocked_aws):
    return QuickStack()


@pytest.mark.parametrize("decision", ["posted", "skip"])
def test_a_repeat_does_not_adopt_an_earlier_post_that_has_no_owner(stack, decision):
    stack.configure(it={"platform": "x", "again": ["2h", "4h"]})
    stack.submit()
    if decision == "skip":
        stack.tick()
        stack.advance(2 * HOUR)
    stack.internet["x"].lag_seconds = 10 * MINUTE
    stack.fault("x", "response lost")
    stack.tick()
    (in_doubt,) = [effect for effect in stack.effects() if effect.intent]
    stack.resolve(in_doubt, decision)
    stack.settle(6 * HOUR)
    assert len(stack.posts("x")) == 3


@pytest.mark.parametrize("platform", ["x", "instagram", "github"])
@pytest.mark.parametrize("mishap", [None, "response lost"])
def test_a_post_that_reads_do_not_show_yet_is_not_called_removed(stack, platform, mishap):
    stack.configure(it=platform)
    stack.advance(HOUR)
    stack.submit()
    stack.internet[platform].lag_seconds = 20 * MINUTE
    stack.fault(platform, mishap)
    stack.tick()
    stack.advance(10 * MINUTE)
    assert stack.retract(stack.effect())["status"] == "ok"
    stack.settle()
    (post,) = stack.posts(platform)
    assert post.removed == (stack.effect().state == "retracted")


@pytest.mark.parametrize(
    ("platform", "mishap"),
    [("x", "response lost"), ("github", "response lost"), ("instagram", None)],
)
def test_a_retraction_warns_of_a_post_that_no_read_has_found(stack, platform, mishap):
    stack.configure(it=platform)
    stack.advance(7 * HOUR)
    stack.submit()
    stack.internet[platform].lag_seconds = 6 * HOUR
    stack.fault(platform, mishap)
    stack.tick()
    stack.advance(10 * MINUTE)
    stack.retract(stack.effect())
    stack.settle()
    (post,), effect = stack.posts(platform), stack.effect()
    assert (post.removed, effect.state, effect.unremoved) == (False, "retracted", True)
    stack.repost()
    assert len(stack.effects()) == 1
    stack.resolve(effect, "dismiss")
    assert not stack.effect().flagged


def test_a_retraction_points_to_a_post_that_landed_late(stack):
    stack.configure(it="facebook")
    stack.submit()
    stack.fault("facebook", "request late")
    stack.settle()
    stack.advance(HOUR)
    stack.internet.deliver_late()
    stack.retract(stack.effect())
    (post,) = stack.posts("facebook")
    assert stack.effect().unremoved and stack.effect().look_at == post.url
    stack.settle()
    assert [each.receipt.url for each in stack.effect().duplicates] == [post.url]


@pytest.mark.parametrize("with_url", [True, False])
def test_vouching_for_a_threads_first_part_keeps_the_later_ones(stack, with_url):
    stack.configure(it={"platform": "x", "text": list(PARTS)})
    stack.submit()
    stack.internet["x"].lag_seconds = HOUR
    stack.settle(45 * MINUTE)
    stack.internet["x"].lag_seconds = 0
    url = stack.posts("x")[0].url if with_url else None
    assert stack.resolve(stack.effect(), "posted", url=url)["status"] == "ok"
    stack.settle()
    assert (stack.effect().state, len(stack.posts("x"))) == ("published", 3)


def test_an_event_counts_even_after_its_platform_has_left_the_config(stack):
    stack.configure(it="email")
    stack.submit()
    stack.fault("email", "response lost")
    stack.tick()
    stack.configure(it="discord")
    stack.settle()
    assert stack.effect().state == "published"


def test_a_throttled_copy_of_a_write_that_landed_frees_no_slot(stack):
    stack.configure(it={"platform": "devto", "per_day": 1})
    stack.submit(story(0), story(1))
    devto = stack.internet["devto"]

    def land_then_throttle(request, seconds, throttle=devto.throttle):
        devto.handle(request)
        return throttle(request, seconds)

    devto.throttle = land_then_throttle
    stack.fault("devto", "throttled")
    stack.tick()
    assert len(devto.posts) == 1
    assert not stack.ledger.slots.is_free(stack.effects()[1], "2027-01-04", 1)
