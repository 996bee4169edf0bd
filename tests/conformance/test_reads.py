"""Reads inform, and never grant permission."""

from postonce.clock import DAY, iso
from postonce_sandbox.accounts import settings_of
from tests.conformance.cases import where
from tests.support.harness import ARTICLE

listed = where(lambda kind: kind.shows == "list")


def others(case, count):
    for number in range(count):
        url = f"https://blog.example/other-{number}/"
        case.submit(
            title=f"Other {number}", url=url, summary=f"Number {number}.", body=f"#{number}"
        )
        case.stack.advance(2)
    case.stack.settle(300)


def ours(case):
    (effect,) = [each for each in case.stack.effects() if each.title == ARTICLE["title"]]
    return effect.state, len([post for post in case.posts if ARTICLE["title"] in post.text])


@listed
def test_a_persons_earlier_post_is_adopted(case):
    case.plant()
    case.submit()
    assert case.ends() == ("published", 0)


@listed
def test_a_post_made_by_hand_while_ours_is_in_doubt_is_not_followed_by_a_resend(case):
    case.submit()
    case.fault("request lost", times=99)
    case.stack.tick()
    case.stack.advance(120)
    case.plant()
    case.stack.internet.faults.clear()
    state, sent_by_us = case.ends()
    assert (state in ("published", "attention"), sent_by_us) == (True, 0)


@where(lambda kind: kind.shows == "list" and kind.repeatable)
def test_two_stuck_posts_that_were_both_made_by_hand_do_not_wait_for_each_other(case):
    other = {"title": "Herons stand still for hours", "url": "https://blog.example/herons/"}
    case.submit()
    case.submit(**other, summary="Birds.", body="A heron can stand.")
    case.fault("request lost", times=99)
    case.stack.tick()
    case.stack.advance(120)
    case.plant()
    case.stand_in.plant(settings_of(case.destination), **other)
    case.stack.internet.faults.clear()
    case.stack.settle(600)
    assert ([each.state for each in case.stack.effects()], case.posts) == (["published"] * 2, [])


@listed
def test_an_old_article_is_not_announced_again_when_its_file_is_first_submitted(case):
    date = iso(case.stack.clock.now())
    case.plant()
    case.stack.advance(45 * DAY)
    case.stack.connect("it")
    case.submit(date=date)
    state, sent_by_us = case.ends()
    assert (state in ("published", "attention"), sent_by_us) == (True, 0)


@listed
def test_an_article_that_is_older_than_the_platform_is_posted(case):
    case.submit(date="1970-01-01T12:00:00Z")
    assert case.ends() == ("published", 1)


@listed
def test_two_earlier_posts_are_for_a_person_to_judge(case):
    case.plant()
    case.stack.advance(600)
    case.plant()
    case.submit()
    assert case.ends() == ("attention", 0)
    assert len(case.effect.duplicates) == 2


@listed
def test_an_earlier_post_is_found_beyond_the_first_page(case):
    case.plant()
    case.stack.advance(2)
    others(case, 3)
    case.stand_in.page_size = 1
    case.submit()
    case.stack.settle()
    assert ours(case) == ("published", 0)


def read_with_errors(case, *, skip):
    case.plant()
    case.stack.advance(2)
    others(case, 2)
    case.stand_in.page_size = 1
    case.submit()
    case.fault("error", on="list", skip=skip, times=999)
    case.stack.settle(300)
    assert ours(case) == ("scheduled", 0)

    case.stack.internet.faults.clear()
    case.stack.settle()
    assert ours(case) == ("published", 0)


@listed
def test_a_read_that_fails_posts_nothing(case):
    read_with_errors(case, skip=0)


@where(lambda kind: kind.shows == "list" and kind.stand_in.pages_lists)
def test_a_read_that_breaks_off_posts_nothing(case):
    read_with_errors(case, skip=1)


def test_a_lagging_read_after_a_lost_answer_leads_to_no_second_post(case):
    case.submit()
    case.stand_in.lag_seconds = 300
    case.fault("response lost")
    assert case.ends() == ("attention" if case.kind.blind else "published", 1)


def test_a_failing_read_after_a_lost_answer_leads_to_no_second_post(case):
    def break_reads(when, name, request):
        if when == "after" and case.posts and not broken:
            broken.append(case.fault("error", on="list", times=999))

    broken = []
    case.submit()
    case.fault("response lost")
    case.stack.hook = break_reads
    case.stack.settle(3600)
    assert len(case.posts) == 1

    case.stack.internet.faults.clear()
    assert case.ends() == ("attention" if case.kind.blind else "published", 1)


@where(lambda kind: not kind.style.creates_page)
def test_another_article_on_the_same_link_is_no_match(case):
    link = "https://blog.example/changes/"
    feed = "https://blog.example/feed.json"
    case.configure({"sources": {"blog": {"feed": feed}}})
    case.stack.serve_feed(feed, [])
    case.stack.ingest()
    entry = {"url": link, "image": ARTICLE["image"]}
    case.stack.serve_feed(
        feed,
        [entry | {"id": n, "title": f"Version {n}", "content_text": f"News {n}."} for n in "21"],
    )
    case.stack.ingest()
    case.stack.settle()
    assert [effect.state for effect in case.stack.effects()] == ["published"] * 2
    assert len(case.posts) == 2
