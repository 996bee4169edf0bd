"""First reads, holds, edits, filters and changes to the config."""

import pytest

from postonce.clock import DAY, HOUR
from postonce.errors import InputError
from postonce.ledger.effects import Effects
from tests.support.harness import START
from tests.unit.ingest.blog import FEED, OLD, Blog, entry

POST = entry("retries")
TAGGED = {"platform": "discord", "tags": ["news"]}


def test_the_first_read_announces_nothing_even_after_an_edit(stack):
    blog = Blog(stack)
    blog.show(POST, OLD)
    blog.show(POST.but(title="Edited", at=START), OLD)
    assert blog.outcome == (0, 0)
    assert "none announced" in next(
        e.why for e in stack.ledger.history.log() if e.what == "source added"
    )


def test_an_entry_of_the_first_read_can_still_be_submitted(stack):
    blog = Blog(stack)
    blog.show(POST)
    blog.submit(POST)
    blog.show(POST.but(title="Edited"))
    assert blog.outcome == (1, 0)


def test_five_new_entries_go_out_oldest_first(blog):
    blog.show(*(entry(f"n{n}", at=START - n * HOUR) for n in range(1, 6)), OLD)
    assert [f"/n{5 - n}/" in text for n, text in enumerate(blog.posts)] == [True] * 5


def test_six_new_entries_are_held_and_the_next_one_is_not(blog):
    burst = [entry(f"n{n}") for n in range(6)]
    blog.show(*burst, OLD)
    assert blog.outcome == (0, 6)
    blog.show(POST, *burst, OLD)
    assert blog.outcome == (1, 6)


def test_an_entry_over_a_week_old_is_held_even_when_its_date_is_bumped(blog):
    blog.show(entry("a", at=START - 6 * DAY), entry("b", at=START - 8 * DAY), OLD)
    blog.show(entry("a", at=START - 6 * DAY), entry("b"), OLD)
    assert blog.outcome == (1, 1)


def test_a_new_destination_gets_nothing_old_until_it_is_named(blog):
    blog.show(POST, OLD)
    blog.configure(chat="discord", phone="telegram")
    blog.show(POST.but(title="Edited"), OLD)
    blog.submit(POST)
    assert blog.stack.posts("telegram") == []
    for _ in range(2):
        blog.submit(POST, to=["phone", "chat"])
    assert (len(blog.posts), len(blog.stack.posts("telegram"))) == (1, 1)


def test_to_reaches_only_its_destination_whatever_the_filter(blog):
    blog.configure(chat=TAGGED, phone="telegram")
    blog.submit(POST, to=["chat"])
    assert (len(blog.posts), blog.stack.posts("telegram")) == (1, [])


def test_to_sends_what_a_filter_had_passed_over(blog):
    blog.configure(chat=TAGGED)
    blog.submit(POST)
    blog.stack.advance(30 * DAY)
    blog.submit(POST, to=["chat"])
    assert blog.outcome == (1, 0)


def test_to_does_not_get_round_a_hold(blog):
    blog.show(POST.but(at=START - 8 * DAY), OLD)
    blog.configure(chat="discord", phone="telegram")
    blog.submit(POST, to=["phone"])
    assert (blog.outcome, blog.stack.posts("telegram")) == ((0, 2), [])


def test_a_forgotten_tag_can_be_added_and_brings_the_repeats_too(blog):
    blog.configure(chat=TAGGED | {"again": ["1d"]})
    blog.show(POST, OLD)
    assert "only articles tagged news" in blog.stack.effect().reason
    blog.show(POST.but(tags=("News",)), OLD)
    assert blog.outcome == (1, 0)
    blog.stack.live_through(2)
    assert blog.outcome == (2, 0)


def test_tagging_the_archive_announces_nothing(blog):
    blog.configure(chat=TAGGED)
    blog.show(POST, OLD)
    blog.stack.advance(8 * DAY)
    blog.show(POST.but(tags=("news",)), OLD.but(tags=("news",)))
    assert blog.outcome == (0, 0)


def test_an_added_tag_does_not_get_round_a_hold(blog):
    blog.configure(chat=TAGGED)
    blog.show(POST.but(at=START - 8 * DAY), OLD)
    blog.show(POST.but(tags=("news",)), OLD)
    assert blog.outcome == (0, 1)


def test_an_added_tag_does_not_undo_a_persons_skip(blog):
    blog.configure(chat=TAGGED | {"delay": "1h"})
    blog.show(POST.but(tags=("news",)), OLD)
    blog.stack.resolve(blog.stack.effect(), "skip")
    blog.show(POST, OLD)
    blog.show(POST.but(tags=("news",)), OLD)
    blog.stack.settle()
    assert blog.outcome == (0, 0)


def test_a_wider_filter_does_not_backfill(blog):
    blog.configure(chat=TAGGED)
    blog.submit(POST)
    blog.configure(chat="discord")
    blog.submit(POST, title="Edited")
    assert blog.outcome == (0, 0)


@pytest.mark.parametrize("together", [True, False])
def test_a_destination_gets_its_sources_article_although_another_showed_it_first(blog, together):
    news = "https://blog.example/news/feed"
    sources = {"blog": {"feed": FEED}, "news": {"feed": news}}
    blog.configure(
        sources,
        chat={"platform": "discord", "sources": ["news"]},
        phone={"platform": "telegram", "sources": ["blog"]},
    )
    blog.show(url=news)
    (blog.serve if together else blog.show)(POST, OLD)
    blog.show(POST, url=news)
    assert (blog.outcome, len(blog.stack.posts("telegram"))) == ((1, 0), 1)


def test_edits_of_the_article_and_the_config_reach_a_post_that_has_not_gone(blog):
    blog.configure(chat={"platform": "discord", "delay": "2d"})
    blog.show(POST, OLD)
    blog.show(POST.but(title="Mended"), OLD)
    assert blog.posts == []
    blog.configure(chat={"platform": "discord", "text": "Fresh: {title} {url}"})
    blog.fire()
    (text,) = blog.posts
    assert "Fresh: Mended" in text


def test_a_feed_does_not_overwrite_what_the_author_submitted(blog):
    blog.configure(chat={"platform": "discord", "delay": "1h"})
    blog.submit(POST, text={"chat": "My own words"})
    blog.show(POST, OLD)
    blog.stack.settle()
    (text,) = blog.posts
    assert "My own words" in text


@pytest.mark.parametrize(
    ("destinations", "why"),
    [({"chat": TAGGED}, "tagged news"), ({"phone": "telegram"}, "no longer in the config")],
)
def test_what_a_config_edit_drops_is_recorded_with_its_reason(blog, destinations, why):
    blog.configure(chat={"platform": "discord", "delay": "1h"})
    blog.show(POST, OLD)
    blog.configure(**destinations)
    blog.fire()
    effect = blog.stack.effect()
    assert (blog.posts, effect.state, why in effect.reason) == ([], "skipped", True)


def test_a_dropped_post_comes_back_though_the_index_does_not_list_it_yet(blog, monkeypatch):
    chat = {"platform": "discord", "delay": "1h"}
    blog.configure(chat=chat)
    blog.show(POST, OLD)
    blog.configure(phone="telegram")
    blog.fire()
    blog.stack.ingest()
    assert blog.stack.effect().state == "skipped"
    monkeypatch.setattr(Effects, "page", lambda *_, **__: ([], None))
    blog.configure(chat=chat)
    blog.stack.ingest()
    blog.stack.settle()
    assert len(blog.posts) == 1


def test_renaming_a_source_and_a_destination_repeats_nothing_and_loses_nothing(blog):
    chat = {"platform": "discord", "delay": "1h"}
    blog.configure(chat=chat | {"sources": ["blog"]})
    blog.show(entry("posted"), OLD)
    blog.stack.settle()
    blog.show(entry("waiting"), entry("posted"), OLD)
    blog.configure({"journal": {"feed": FEED}}, room=chat | {"sources": ["journal"]})
    blog.show(entry("new"), entry("waiting"), entry("posted"), OLD)
    blog.stack.settle()
    assert blog.outcome == (3, 0)
    assert len(set(blog.posts)) == 3


@pytest.mark.parametrize("host", ["blog.", "new."])
def test_a_source_that_gets_a_new_name_and_url_at_once_loses_nothing(blog, host):
    blog.show(POST, OLD)
    url = f"https://{host}example/atom.xml"
    moved = [e.at_link(e.link.replace("blog.", host)) for e in (entry("moving"), POST, OLD)]
    blog.configure({"journal": {"feed": url}})
    blog.show(*moved, url=url)
    assert blog.outcome == (2, 0)


@pytest.mark.parametrize("beside", [True, False], ids=["beside it", "with little in common"])
def test_another_feed_that_shares_an_entry_still_has_a_first_read(blog, beside):
    blog.show(entry("a"), entry("b"), OLD)
    url = "https://planet.example/feed"
    blog.configure({"planet": {"feed": url}} | ({"blog": {"feed": FEED}} if beside else {}))
    blog.show(entry("c"), entry("b" if beside else "d"), entry("a"), url=url)
    assert blog.outcome == (2, 0)


def test_a_feed_that_moves_to_a_new_domain_keeps_its_memory(blog):
    blog.show(POST, OLD)
    moved = [e.at_link(e.link.replace("blog.", "new.")) for e in (entry("moving"), POST, OLD)]
    blog.configure({"blog": {"feed": "https://new.example/feed"}})
    blog.show(*moved, url="https://new.example/feed")
    assert blog.outcome == (2, 0)
    assert "new.example/moving" in blog.posts[1]


def test_a_source_pointed_at_another_blog_starts_with_a_first_read(blog):
    blog.configure({"blog": {"feed": "https://other.example/feed"}})
    blog.show(POST, url="https://other.example/feed")
    assert blog.outcome == (0, 0)


def test_an_account_listed_twice_gets_one_post_from_the_listing_that_wants_it(blog):
    blog.configure(news=TAGGED | {"text": "News {url}"}, rest="discord", again="discord")
    blog.show(POST, OLD)
    assert blog.outcome == (1, 0)
    assert blog.stack.effect().destination == "rest"


def test_a_feed_listed_twice_is_refused_since_one_name_would_get_nothing(blog):
    with pytest.raises(InputError, match=r'sources.two.feed: "one" reads this feed already'):
        blog.configure({"one": {"feed": FEED}, "two": {"feed": f"{FEED}/"}})
