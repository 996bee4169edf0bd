"""The check before sending reads each post about once, and still misses nothing."""

import pytest

from postonce.clock import DAY, HOUR, MINUTE, iso
from postonce.platforms.common import post_index, reading

LAST = {"title": "The last one of the stock", "url": "https://blog.example/last-one/"}


def tips(count):
    return [{"title": f"Tip {n}", "url": f"https://blog.example/tip/{n}/"} for n in range(count)]


def by_hand(stack, name, article=LAST):
    destination = stack.config.destinations[name]
    stand_in = stack.internet[destination.platform]
    post = stand_in.plant({**stand_in.example, "account": destination.account_id}, **article)
    stack.advance(1)
    return post


def last_effect(stack):
    (effect,) = (each for each in stack.effects() if each.title == LAST["title"])
    return effect


@pytest.mark.parametrize("pace", [{"per_day": 1}, {}], ids=["one a day", "all at once"])
def test_x_bills_each_post_of_a_stock_once_for_the_check_and_once_to_verify(stack, pace):
    stack.configure(x={"platform": "x"} | pace)
    stack.submit(*tips(10))
    stack.live_through(11)
    assert len(stack.posts("x")) == 10
    assert stack.internet["x"].posts_billed <= 2 * 10


@pytest.mark.parametrize(
    "name", ["x", "matrix", {"platform": "discord", "bot": True}], ids=["x", "matrix", "discord"]
)
@pytest.mark.parametrize("deleted", [False, True])
def test_a_persons_post_that_only_the_index_knows_is_adopted_unless_it_is_gone(
    stack, monkeypatch, name, deleted
):
    monkeypatch.setattr(post_index.PostIndex, "__init__", without_free_reads())
    given = {"platform": name} if isinstance(name, str) else name
    stack.configure(one=given | {"per_day": 1})
    stand_in = stack.internet[given["platform"]]
    stand_in.page_size = 1
    stack.submit(*tips(5), LAST)
    theirs = by_hand(stack, "one")
    stack.live_through(4)
    if deleted:
        stand_in.remove(theirs)
    monkeypatch.setattr(reading, "MAX_PAGES", 4)  # Too few to reach the person's post.
    stack.live_through(3)
    (post,) = last_effect(stack).posts
    assert (post.origin, post.receipt.id == theirs.id) == (
        ("sent", False) if deleted else ("adopted", True)
    )
    assert len(stack.posts(given["platform"])) == 5 + deleted


ROOMS = pytest.mark.parametrize(
    "given", [{"platform": "matrix"}, {"platform": "discord", "bot": True}], ids=["matrix", "bot"]
)


def busy_room(stack, given, *articles):
    """A page is one message here, so a turn reads thirty."""
    stack.configure(one=given)
    stack.internet[given["platform"]].page_size = 1
    for article in articles:
        by_hand(stack, "one", article)
    stack.submit(LAST)


@ROOMS
@pytest.mark.parametrize("announced", ["before", "meanwhile", "never"])
def test_a_busy_room_is_read_to_the_end_over_several_turns_before_anything_is_sent(
    stack, given, announced
):
    busy_room(stack, given, *[LAST] * (announced == "before"), *tips(101))
    stack.tick()
    assert last_effect(stack).state == "scheduled"
    if announced == "meanwhile":
        by_hand(stack, "one")
    for _ in range(5):
        for article in tips(10):
            by_hand(stack, "one", article)
        stack.advance(MINUTE)
        stack.tick()
    sent = announced == "never"
    assert [post.origin for post in last_effect(stack).posts] == ["sent" if sent else "adopted"]
    assert len(stack.posts(given["platform"])) == sent


@ROOMS
def test_a_room_with_more_than_the_index_holds_is_asked_about(stack, monkeypatch, given):
    monkeypatch.setattr(post_index, "MOST_POSTS", 50)
    busy_room(stack, given, *tips(101))
    stack.settle()
    assert (last_effect(stack).code, stack.posts(given["platform"])) == ("out-of-reach", [])
    stack.resolve(last_effect(stack), "retry")
    stack.settle()
    assert len(stack.posts(given["platform"])) == 1


def without_free_reads():
    real = post_index.PostIndex.__init__
    return lambda self, *given, free_reads=0: real(self, *given)


def test_a_post_that_a_timeline_hid_for_days_is_still_found(stack):
    stack.configure(x={"platform": "x", "per_day": 1})
    stack.submit(*tips(4), LAST)
    stack.live_through(1.2)
    theirs = by_hand(stack, "x")
    stack.internet["x"].lag_seconds = 5 * DAY
    stack.live_through(2)
    stack.internet["x"].lag_seconds = 0
    stack.live_through(2)
    assert last_effect(stack).posts[0].receipt.id == theirs.id


@pytest.mark.parametrize("hidden_for", [2 * MINUTE, 5 * HOUR])
def test_a_post_that_turns_up_behind_later_ones_is_still_found(stack, hidden_for):
    stack.configure(x="x")
    theirs = by_hand(stack, "x")
    theirs.removed = True
    stack.submit(*tips(3))
    stack.tick()
    stack.advance(hidden_for - 61)
    stack.submit(*tips(5))
    stack.tick()
    stack.advance(61)
    theirs.removed = False
    stack.submit(LAST)
    stack.tick()
    assert last_effect(stack).posts[0].receipt.id == theirs.id


def test_an_article_that_looks_further_back_than_the_index_reads_the_rest(stack):
    stack.configure(x="x")
    dated = iso(stack.clock.now())
    theirs = by_hand(stack, "x")
    for count in (1, 2, 3):
        stack.advance(2 * DAY)
        by_hand(stack, "x", {"title": "Lunch", "url": "https://food.example/"})
        stack.advance(7 * HOUR)
        stack.submit(*tips(count))
        stack.tick()
    stack.submit(LAST | {"date": dated})
    stack.tick()
    assert last_effect(stack).posts[0].receipt.id == theirs.id


def test_the_index_holds_no_words_and_forgets_what_no_article_needs(stack):
    stack.configure(x="x")
    sizes = []
    for number in range(10):
        by_hand(stack, "x", {"title": "Lunch", "url": "https://food.example/"})
        stack.submit(*tips(number + 1))
        stack.tick()
        stack.advance(30 * DAY)
        *_, put = (
            r
            for _, name, r in stack.calls
            if name == "s3.put_object" and "post-indexes/" in r["Key"]
        )
        assert b"food" not in put["Body"]
        sizes.append(len(put["Body"]))
    assert sizes[-1] <= sizes[3]


def announced_long_ago(stack, name, later_posts):
    """Returns the article, dated on the day of its announcement."""
    stack.configure(one=name)
    article = LAST | {"date": iso(stack.clock.now())}
    by_hand(stack, "one")
    for other in tips(later_posts):
        stack.advance(5 * DAY)
        by_hand(stack, "one", other)
    stack.advance(40 * DAY)
    return article


def test_x_bills_only_the_first_week_of_an_old_article(stack):
    stack.submit(announced_long_ago(stack, "x", 20))
    stack.settle()
    assert (last_effect(stack).adopted, stack.posts("x")) == (True, [])
    assert stack.internet["x"].posts_billed <= 3


@pytest.mark.parametrize(("later", "code", "sent"), [(3200, "out-of-reach", 0), (20, "posted", 1)])
def test_x_asks_about_an_old_article_only_if_its_timeline_ends_too_soon(stack, later, code, sent):
    article = announced_long_ago(stack, "x", 0) | tips(1)[0]
    for other in tips(later + 1)[1:]:
        by_hand(stack, "one", other)
    stack.advance(40 * DAY)
    stack.submit(article)
    stack.settle()
    assert (stack.effect().code, len(stack.posts("x"))) == (code, sent)


def test_an_old_article_whose_date_no_read_reaches_is_asked_about(stack, monkeypatch):
    stack.submit(announced_long_ago(stack, "mastodon", 6))
    stack.internet["mastodon"].page_size = 1
    monkeypatch.setattr(reading, "MAX_PAGES", 4)
    stack.settle()
    assert (last_effect(stack).code, stack.posts("mastodon")) == ("out-of-reach", [])
    stack.resolve(last_effect(stack), "retry")
    stack.settle()
    assert len(stack.posts("mastodon")) == 1
