"""A folder of old posts floods nobody, however it is submitted."""

import pytest

from tests.unit.health.person import articles

ARCHIVE = articles(7, date="2020-05-01")


def submit(blog, some, **flags):
    blog.stack.invoke("ingest", {"action": "submit", "articles": some} | flags)
    blog.stack.settle()


@pytest.mark.parametrize(("count", "outcome"), [(5, (5, 0)), (6, (0, 6))])
def test_more_than_five_old_articles_are_held(blog, count, outcome):
    submit(blog, ARCHIVE[:count])
    assert blog.outcome == outcome


def test_one_at_a_time_is_no_way_round(blog):
    for each in ARCHIVE:
        submit(blog, [each])
    assert blog.outcome == (5, 2)


def test_a_daily_cap_paces_them_in_place_of_a_hold(blog):
    blog.configure(chat={"platform": "discord", "per_day": 2}, phone="telegram")
    submit(blog, ARCHIVE)
    assert (len(blog.posts), {each.destination for each in blog.held}) == (2, {"phone"})


@pytest.mark.parametrize("held_first", [False, True])
@pytest.mark.parametrize(("flag", "posts"), [("backfill", 7), ("already_posted", 0)])
def test_a_flag_says_what_becomes_of_them_for_good(blog, flag, posts, held_first):
    if held_first:
        submit(blog, ARCHIVE)
    submit(blog, ARCHIVE, **{flag: True})
    submit(blog, ARCHIVE, to=["chat"])
    assert blog.outcome == (posts, 0)


def test_already_posted_also_stops_what_a_cap_was_pacing(blog):
    blog.configure(chat={"platform": "discord", "per_day": 1})
    submit(blog, ARCHIVE)
    submit(blog, ARCHIVE, already_posted=True)
    blog.stack.live_through(3)
    assert blog.outcome == (1, 0)
