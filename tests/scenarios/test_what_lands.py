"""A post carries its article faithfully, or it is held. It never goes out garbled or unlinked."""

import pytest

from postonce.clock import HOUR
from postonce.ledger import articles
from postonce.model.reasons import Code
from tests.simulation.stories import prose
from tests.support.harness import ARTICLE

URL, FEED = ARTICLE["url"], "https://blog.example/feed"
WORDS = "A retry is not a repair, so read what the platform shows before you send it again."
SOURCE = f"{WORDS}\n\n{{{{< chart retries >}}}}"
PAGE = f'<title>Once is enough</title><article><p>{WORDS}</p><img src="/c.png"></article>'
FROM_THE_PAGE = f"{WORDS}\n\n![](https://blog.example/c.png)"


def show(stack, *items, charset="utf-8"):
    items = "".join(f"<item>{item}</item>" for item in items)
    feed = f"<rss><channel>{items}</channel></rss>".encode(charset)
    stack.internet.pages.serve(FEED, feed, mime=f"text/xml; charset={charset}")
    stack.ingest()
    stack.settle()


def subscribed(stack, source=None, **destinations):
    stack.configure({"sources": {"blog": {"feed": FEED} | (source or {})}}, **destinations)
    show(stack)


def test_an_unknown_shortcode_waits_for_the_page_and_takes_the_body_from_it(stack):
    stack.configure(dev="devto")
    stack.internet.pages.serve(URL, PAGE)
    stack.internet.pages.deploy(URL, stack.clock.now() + 600)
    stack.submit(body=SOURCE)
    stack.tick()
    assert "{{< chart retries >}}" in stack.effect().reason
    stack.settle()
    assert FROM_THE_PAGE in stack.posts("devto")[0].text


@pytest.mark.parametrize("mended", ["file", "page"])
def test_with_no_page_only_the_whole_article_is_held_until_one_is_mended(stack, mended):
    stack.configure(dev="devto", chat={"platform": "discord", "check_page": False})
    stack.internet.pages.deploy(URL, None)
    stack.submit(body=SOURCE)
    stack.settle(4 * HOUR)
    held = stack.effect("dev")
    assert (held.state, held.code) == ("held", Code.UNFAITHFUL)
    assert held.reason.startswith("Line 3 has `{{< chart retries >}}`")
    assert (len(stack.posts("discord")), stack.internet["devto"].articles) == (1, {})
    if mended == "file":
        stack.submit(body=WORDS)
    else:
        stack.internet.pages.serve(URL, PAGE)
        stack.internet.pages.deploy(URL, 0)
        stack.resolve(held, "approve")
    stack.settle()
    assert (len(stack.posts("discord")), len(stack.posts("devto"))) == (1, 1)


def test_an_approved_edit_waits_until_the_page_shows_it(stack):
    stack.configure({"sources": {"drafts": {"queue": True, "hold": True}}}, dev="devto")
    stack.internet.pages.serve(URL, PAGE.replace("again.", "again. Ada is leaving us."))
    stack.submit(body=SOURCE.replace("{{<", "Look:\n\n{{<"), source="drafts")
    stack.resolve(stack.effect(), "approve")
    stack.settle(600)
    assert "differs from the file" in stack.effect().reason
    stack.internet.pages.serve(URL, PAGE.replace("<img", "<p>Look:</p><img"))
    stack.settle()
    assert ["Ada" in post.text for post in stack.posts("devto")] == [False]


def test_approving_sends_nothing_that_would_still_be_garbled(stack):
    stack.configure(dev="devto")
    stack.submit(body=SOURCE, url=None, id="once")
    stack.settle()
    stack.resolve(stack.effect(), "approve")
    stack.settle()
    assert (stack.effect().state, stack.posts("devto")) == ("held", [])


@pytest.mark.parametrize("source", [{}, {"body_from_page": True}, {"body_selector": "article"}])
def test_a_summary_only_feed_gives_a_body_on_request(stack, source):
    subscribed(stack, source, dev="devto")
    stack.internet.pages.serve(URL, PAGE)
    show(
        stack, f"<title>Once is enough</title><link>{URL}</link><description>{WORDS}</description>"
    )
    assert [FROM_THE_PAGE in post.text for post in stack.posts("devto")] == [True] * len(source)


SUMMARY = f"<title>Once is enough</title><link>{URL}</link><description>{WORDS}</description>"
UNSEEN = PAGE.replace("<img", "<p>Ada is leaving us.</p><img")


def approve(stack, decision="approve"):
    assert stack.resolve(stack.effects("dev")[0], decision)["status"] == "ok"
    stack.settle()


def held_with_its_page(stack, page=PAGE, **others):
    subscribed(stack, {"body_from_page": True, "hold": True}, dev="devto", **others)
    stack.internet.pages.serve(URL, page)
    show(stack, SUMMARY)


def test_one_approval_sends_a_body_from_a_page_that_has_only_signed_its_images_anew(stack):
    held_with_its_page(stack, PAGE.replace("c.png", "c.png?sig=1"))
    stack.internet.pages.serve(URL, PAGE.replace("c.png", "c.png?sig=2"))
    approve(stack)
    assert len(stack.posts("devto")) == 1


@pytest.mark.parametrize("at_first", [PAGE, "<title>Soon</title>"], ids=["another body", "none"])
def test_a_body_that_its_page_did_not_show_at_the_hold_needs_approval(stack, at_first):
    held_with_its_page(stack, at_first, blog="ghost")
    stack.internet.pages.serve(URL, UNSEEN)
    approve(stack)
    assert [each.code for each in stack.effects()] == [Code.EDITED_SINCE_APPROVAL] * 2
    assert stack.posts("devto") == stack.posts("ghost") == []
    approve(stack)
    assert ["Ada" in post.text for post in stack.posts("devto") + stack.posts("ghost")] == [
        True
    ] * 2


def test_nor_does_a_correction_carry_such_a_body(stack):
    held_with_its_page(stack)
    approve(stack)
    show(stack, SUMMARY.replace("enough", "plenty"))
    stack.internet.pages.serve(URL, UNSEEN.replace("enough", "plenty"))
    approve(stack)
    assert "Ada" not in stack.posts("devto")[0].text
    approve(stack, "retry")
    assert "Ada" in stack.posts("devto")[0].text


PARAGRAPHS = [f"<p>{prose(seed, 60)}.</p>" for seed in range(6)]
LONG_PAGE = f"<title>Once is enough</title><article>{''.join(PARAGRAPHS)}</article>"
EXCERPT = (
    f"<title>Once is enough</title><link>{URL}</link>"
    f"<content:encoded><![CDATA[{PARAGRAPHS[0]}]]></content:encoded>"
)


def test_an_excerpt_that_only_its_page_gives_away_is_not_sent_as_the_article(stack):
    subscribed(stack, dev="devto", chat="discord")
    stack.internet.pages.serve(URL, LONG_PAGE)
    show(stack, EXCERPT)
    assert (len(stack.posts("devto")), len(stack.posts("discord"))) == (0, 1)
    assert stack.effects("dev")[0].code is Code.UNFAITHFUL


def test_such_an_excerpt_gives_way_to_the_page_that_was_approved(stack):
    subscribed(stack, {"body_from_page": True, "hold": True}, dev="devto")
    stack.internet.pages.serve(URL, LONG_PAGE)
    show(stack, EXCERPT)
    stack.internet.pages.serve(URL, LONG_PAGE.replace("</article>", "<p>Ada is leaving.</p>"))
    approve(stack)
    assert stack.posts("devto") == []
    approve(stack)
    assert [prose(5, 60) in post.text for post in stack.posts("devto")] == [True]


@pytest.mark.parametrize("source", [{}, {"body_from_page": True, "hold": True}])
def test_a_short_post_with_long_replies_is_no_excerpt(stack, source):
    subscribed(stack, source, dev="devto")
    replies = f"<div>{''.join(PARAGRAPHS[1:])}</div>"
    stack.internet.pages.serve(URL, f"<article>{PARAGRAPHS[0]}{replies}</article>")
    show(stack, EXCERPT)
    if source:
        approve(stack)
    assert [prose(5, 60) in post.text for post in stack.posts("devto")] == [False]


def test_a_protected_post_goes_out_only_when_its_password_is_removed(stack):
    subscribed(stack, chat="discord")
    show(stack, f"<title>Protected: Family</title><link>{URL}</link>")
    assert (stack.effect().code, stack.posts("discord")) == (Code.PROTECTED, [])
    show(stack, f"<title>Family</title><link>{URL}</link>")
    assert [post.text.split()[0] for post in stack.posts("discord")] == ["Family"]


def test_an_announcement_waits_for_the_only_page_that_the_article_will_have(stack):
    stack.configure(chat="discord", dev={"platform": "devto", "delay": "1h"})
    stack.submit(url=None, id="once")
    stack.settle()
    (page,), (post,) = stack.posts("devto"), stack.posts("discord")
    assert page.url in post.text


def test_it_also_waits_while_that_pages_effect_is_still_to_be_created(stack, monkeypatch):
    monkeypatch.setattr(articles, "MAX_WRITES", 3)
    plan = articles._next_effects

    def publish_between_writes(record):
        if record.effects and record.plans:
            stack.meanwhile(stack.tick)
        return plan(record)

    monkeypatch.setattr(articles, "_next_effects", publish_between_writes)
    stack.configure(chat="discord", dev="devto")
    stack.submit(url=None, id="once")
    stack.settle()
    (page,), (post,) = stack.posts("devto"), stack.posts("discord")
    assert page.url in post.text


@pytest.mark.parametrize(
    ("dev", "fields"), [({"tags": "other"}, {}), ({}, {"body": None}), ({"after": "chat"}, {})]
)
def test_it_does_not_wait_for_a_page_that_cannot_come_first(stack, dev, fields):
    stack.configure(chat="discord", dev={"platform": "devto"} | dev)
    stack.submit(url=None, id="once", **fields)
    stack.settle()
    assert len(stack.posts("discord")) == 1


def test_an_episode_with_no_link_is_announced_with_its_enclosure_in_the_servers_charset(stack):
    subscribed(stack, chat="discord")
    audio = "https://blog.example/1.mp3"
    show(stack, f'<title>Чай</title><enclosure url="{audio}" type="audio/mpeg"/>', charset="cp1251")
    assert stack.posts("discord")[0].text == f"Чай\n\n{audio}"


def test_a_warned_image_goes_only_where_it_can_be_marked(stack):
    stack.configure(toot="mastodon", sky="bluesky", hook="webhook", gram="instagram")
    stack.submit(content_warning="burns {and} @scalds")
    stack.settle()
    sent = {
        request.url.path: request.content.decode(errors="replace")
        for _, name, request in stack.calls
        if name == "platform" and request.method == "POST"
    }
    toot = sent.pop("/api/v1/statuses").replace(" ", "")
    assert '"spoiler_text":"burns{and}@scalds"' in toot
    assert '"sensitive":true' in toot
    assert "media_ids" in toot
    assert stack.posts("bluesky")[0].text.startswith("CW: burns {and} @scalds\n\nOnce is enough")
    labels = stack.posts("bluesky")[0].data["record"]["labels"]["values"]
    assert [label["val"] for label in labels] == ["graphic-media"]
    assert not any(ARTICLE["image"] in body for body in sent.values())
    assert (len(stack.posts("webhook")), stack.posts("instagram")) == (1, [])
    assert "sensitive" in stack.effect("gram").reason


def test_an_image_that_is_rated_adult_is_not_left_to_a_spoiler(stack):
    stack.configure(sky="bluesky", threads="threads")
    stack.submit(sensitive=True)
    stack.settle()
    assert "thumb" not in stack.posts("bluesky")[0].data["record"]["embed"]["external"]
    assert not stack.posts("threads")[0].data["images"]
