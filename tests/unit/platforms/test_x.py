import json
from pathlib import Path

import httpx
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from postonce.clock import DAY, HOUR
from postonce.model.outcomes import (
    Confirmed,
    Missing,
    PermanentlyRejected,
    Published,
    Throttled,
    Unauthorized,
    Unavailable,
    Unknown,
)
from postonce.platforms.x.platform import XSettings
from postonce.platforms.x.text import escape, weighted_length
from tests.unit.platforms.rig import IMAGE, URL, Rig, kind_of, next_part

CASES = Path(__file__).parents[4] / "shared/data/twitter-text/validate.yml"


@pytest.fixture
def x():
    return Rig("x")


@pytest.mark.skipif(not CASES.exists(), reason="twitter-text's cases are not beside the checkout")
def test_length_agrees_with_twitter_text():
    sections = yaml.safe_load(CASES.read_text(encoding="utf-8"))["tests"]
    cases = (
        sections["WeightedTweetsWithDiscountedEmojiCounterTest"]
        + sections["UnicodeDirectionalMarkerCounterTest"]
    )
    assert len(cases) == 24
    assert [weighted_length(case["text"]) for case in cases] == [
        case["expected"]["weightedLength"] for case in cases
    ]


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("a…", 3),
        ("e\u0301", 1),
        ("©", 1),
        ("🇩🇪👍🏽", 4),
        ("Node.js", 7),
        ("main.rs", 23),
        ("me@example.com", 14),
        ("詳細はexample.comへ", 6 + 23 + 2),
        ("(https://example.com/a_(b)).", 1 + 23 + 2),
        ("https://example.com/日本", 23 + 4),
    ],
)
def test_length_is_weighted(text, length):
    assert weighted_length(text) == length


WORDS = [
    "a",
    "word",
    "日本語",
    "👩‍👩‍👧",
    "…",
    "R&D",
    "<b>",
    "&amp;",
    "main.rs",
    "@bob",
    "$AB",
    "#x",
]


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=20), st.integers(1, 8))
def test_any_title_is_accepted_pings_nobody_and_is_found_again(words, times):
    x = Rig("x")
    job = x.job(" ".join(words * times))
    outcome, sent = x.post(job)
    assert x.find_sent(job, sent) == [outcome.receipt.id]
    assert x.stand_in.posts[0].data["mentions"] == []


@pytest.mark.parametrize("title", ["See main.rs…", "See main.rs.", "main.rsの話", "At a.com/b…"])
def test_a_post_is_found_whatever_follows_a_bare_link(title):
    x = Rig("x")
    job = x.job(title)
    outcome, sent = x.post(job)
    assert x.find_sent(job, sent) == [outcome.receipt.id]


def test_only_what_would_ping_or_link_is_defused():
    harmless = "C# 12, #1, $5, me@example.com, medium.com/@me/post#top"
    assert escape(harmless) == harmless
    assert escape("@a RT@b ＠c a/@d #e $F\ufeff").replace("\u200b", "|") == (
        "@|a RT@|b ＠|c a/@|d #|e $|F"
    )


def test_the_owners_own_mention_works():
    x = Rig("x", text=["{title} by @ada {url}"])
    x.post(x.job("Thanks @bob"))
    assert x.stand_in.posts[0].data["mentions"] == ["ada"]


def test_a_handle_is_not_an_account():
    with pytest.raises(ValueError, match="postonce connect"):
        XSettings(platform="x", account="@ada")


def test_a_wrong_secret_fails_the_signature(x):
    x.credentials["consumer_secret"] += "x"
    with pytest.raises(Unauthorized):
        x.platform.identify()


def test_the_user_is_looked_up_once_a_week(x):
    for _ in range(14):
        assert x.platform.identify().id == x.account
        x.clock.sleep(DAY)
    assert x.stand_in.lookups_billed == 2


def test_swapped_keys_are_looked_up_at_once(x):
    x.platform.identify()
    x.credentials |= x.stand_in.enrol({"account": "77"})
    assert x.platform.identify().id == "77"


def test_only_posts_inside_the_window_are_paid_for(x):
    def chatter(times):
        for number in range(times):
            x.clock.sleep(HOUR)
            post = x.stand_in.tweet(x.account, f"Chatter {number}")
            x.stand_in.tweet(x.account, "A reply", parent=post.id)
        x.clock.sleep(HOUR)

    chatter(30)
    job = x.job()
    assert x.find_announcements(job, seconds=3.5 * HOUR) == []
    assert x.stand_in.posts_billed == 6
    outcome, sent = x.post(job)
    chatter(30)
    assert x.find_sent(job, sent) == [outcome.receipt.id]
    assert x.stand_in.posts_billed == 7
    assert isinstance(x.platform.verify(job, outcome.receipt), Confirmed)
    assert (x.stand_in.posts_billed, x.stand_in.lookups_billed) == (8, 0)


@pytest.mark.parametrize("replies", [False, True])
def test_an_earlier_post_is_found_behind_800_others(x, replies):
    planted = x.stand_in.plant(x.settings, title="Read this", url=URL)
    for number in range(800):
        x.stand_in.tweet(x.account, f"Chatter {number}", parent="1" if replies else None)
    assert x.find_announcements(x.job()) == [planted.id]


def test_a_timeline_that_x_cuts_off_is_not_called_clear_and_is_asked_about(stack):
    stack.configure(x="x")
    stand_in = stack.internet["x"]
    for number in range(3300):
        stand_in.tweet(stand_in.example["account"], f"Chatter {number}", by_person=True)
        stack.advance(1)
    stack.submit()
    stack.settle()
    assert (stack.effect().code, stack.posts("x")) == ("out-of-reach", [])
    stack.resolve(stack.effect(), "retry")
    assert (stack.effect().state, len(stack.posts("x"))) == ("published", 1)


def test_a_post_with_an_image_is_found_despite_its_extra_link(x):
    job = x.job("Fish & <chips> at Example.com, cafe\u0301", image=IMAGE)
    outcome, sent = x.post(job)
    assert [media["alt"] for media in x.stand_in.media.values()] == ["A heron"]
    assert x.stand_in.posts[0].data["media"] == list(x.stand_in.media)
    assert x.find_sent(job, sent) == [outcome.receipt.id]


@pytest.mark.parametrize("spec_names", [False, True])
def test_equal_parts_of_a_thread_are_told_apart_by_their_parents(spec_names):
    x = Rig("x", text=["{title}", "And more", "And more"])
    x.stand_in.spec_names = spec_names
    job, attempts = x.job(), []
    for _ in range(3):
        outcome, sent = x.post(job)
        attempts.append((job, sent))
        job = next_part(job, outcome)
    reply = {"in_reply_to_tweet_id": x.stand_in.posts[1].id}
    assert json.loads(x.requests[-1].content) == {"text": "And more", "reply": reply}
    assert [x.find_sent(*attempt) for attempt in attempts] == [
        [post.id] for post in x.stand_in.posts
    ]


def test_a_duplicate_403_leads_to_the_twin(x):
    x.stand_in.duplicate_seconds = DAY
    job = x.job()
    first, _ = x.post(job)
    second, sent = x.post(job)
    assert isinstance(second, Unknown)
    assert x.find_sent(job, sent) == [first.receipt.id]


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (201, {"data": {"id": "5"}, "errors": [{}]}, Published),
        (201, {"data": {"id": ""}}, Unknown),
        (200, {"errors": [{}]}, Unknown),
        (400, {}, PermanentlyRejected),
        (402, {"title": "CreditsDepleted"}, Unauthorized),
        (403, {"detail": "You are not permitted to perform this action."}, Unknown),
        (403, {"detail": "The Tweet contains an invalid URL."}, PermanentlyRejected),
        (403, {"detail": "The user used for authentication is suspended"}, Unauthorized),
        (429, {}, Throttled),
        (503, {}, Unknown),
    ],
)
def test_only_provable_refusals_are_refusals(x, status, body, kind):
    x.answers["POST", "/tweets"] = httpx.Response(status, json=body)
    assert kind_of(x.post(x.job())[0]) is kind


def test_the_wait_is_for_the_limit_that_is_used_up(x):
    headers = {
        "x-rate-limit-remaining": "7",
        "x-rate-limit-reset": "1798762000",
        "x-user-limit-24hour-remaining": "0",
        "x-user-limit-24hour-reset": "1798800000",
    }
    x.answers["POST", "/tweets"] = httpx.Response(429, headers=headers)
    assert x.post(x.job())[0].problem.retry_at == 1798800000


def test_retracting_twice_is_a_success(x):
    job = x.job()
    receipt = x.post(job)[0].receipt
    x.platform.retract(job, receipt)
    x.platform.retract(job, receipt)
    assert isinstance(x.platform.verify(job, receipt), Missing)


def test_a_delete_that_left_the_post_up_is_no_success(x):
    job = x.job()
    receipt = x.post(job)[0].receipt
    x.answers["DELETE", receipt.id] = httpx.Response(200, json={"data": {"deleted": False}})
    with pytest.raises(Unavailable):
        x.platform.retract(job, receipt)


def test_a_pasted_url_names_its_post(x):
    assert x.platform.receipt_at(x.job(), "https://twitter.com/ada/status/123?s=20").id == "123"
    assert x.platform.receipt_at(x.job(), "https://x.com/ada") is None


def test_a_quiet_week_with_one_article_costs_one_lookup_and_one_read(stack):
    stack.configure(x="x")
    stack.submit()
    for _ in range(6 * 4):
        stack.tick()
        stack.advance(6 * HOUR)
    assert stack.effect().state == "published"
    assert (stack.internet["x"].lookups_billed, stack.internet["x"].posts_billed) == (1, 1)


@pytest.mark.parametrize("mishap", ["response lost", "stored then error", "throttled"])
def test_a_thread_resumes_at_its_first_missing_part(stack, mishap):
    stack.configure(x={"platform": "x", "text": ["{title}", "R&D: {summary}", "{url}"]})
    stack.internet["x"].lag_seconds = 90
    stack.submit()
    stack.fault("x", mishap, skip=1)
    stack.settle()
    first, second, third = stack.posts("x")
    assert (first.parent, second.parent, third.parent) == (None, first.id, second.id)
    assert stack.effect().state == "published"


def test_a_duplicate_403_ends_with_the_twin_that_the_timeline_had_not_shown_yet(stack):
    stack.configure(x="x")
    stand_in = stack.internet["x"]
    stand_in.duplicate_seconds, stand_in.lag_seconds = DAY, 90
    twin = stand_in.tweet(stand_in.example["account"], f"Hello\n\n{URL}", by_person=True)
    stack.submit(title="Hello", url=URL)
    stack.settle()
    assert (stack.effect().state, stack.effect().url) == ("published", twin.url)
    assert stand_in.posts == [twin]
