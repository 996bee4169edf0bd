"""The same checks on WordPress and Ghost and on their stand-ins. Posts are counted on the blog."""

import time
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache

import httpx
import lxml.html
import pytest

from postonce.clock import DAY, HOUR, iso
from tests.conformance.cases import QuickStack
from tests.e2e.real import blog_kills
from tests.e2e.real.blogs import OWNERS, blog_on, creates_draft, edits, wait_until
from tests.support.harness import ARTICLE
from tests.support.lossy_proxy import MISHAPS
from tests.unit.platforms.rig import picture

TITLE, SLUG = ARTICLE["title"], "once-is-enough"
NEWSLETTER = {"newsletter": "default-newsletter"}
RICH = """A "retry" isn't a ~~repair~~ -- see [this](https://blog.example/a?b=1&c=[2]) & 👋.[^1]

| Try | Posts |
|:-:|--:|
| 1 | `a < b` |

3. ![A "stamp" [1] <b>](https://blog.example/stamp.png "Its title")  \nand [a torrent](magnet:?xt=1)

```python
print("{x}", [1], "&#39;")
```

[^1]: A note.
"""
"""A blog respells much of this, which must not pass for a change by its owner."""
BLOGS = [
    pytest.param((name, real), id=f"{name}-{'real' if real else 'stand-in'}", marks=marks)
    for name in OWNERS
    for real, marks in ((False, ()), (True, pytest.mark.heavy))
]


def on(name=None, *, real=False):
    """Runs a test on some of the blogs only."""
    chosen = [b for b in BLOGS if name in (None, b.values[0][0]) and b.values[0][1] >= real]
    return pytest.mark.parametrize("blog", chosen, indirect=True)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Starts each blog when it is first needed, and stops them all at the end."""
    with ExitStack() as started:

        @cache
        def start(name, real):
            folder = tmp_path_factory.mktemp(name) if real else None
            return started.enter_context(blog_on(name, folder))

        yield start


@pytest.fixture
def blog(request, start):
    blog = start(*request.param)
    blog.reset()
    return blog


@pytest.fixture
def deploy(mocked_aws, blog):
    """Makes a stack, with a ledger of its own, that posts to the blog."""

    def deploy(top=None, **settings):
        stack = QuickStack()
        stack.transport, stack.clock.at = transport, time.time()
        stack.configure(top, it=blog.settings | settings)
        stack.connect("it", blog.server.credentials)
        return stack

    with httpx.HTTPTransport(verify=False) as transport:
        yield deploy


def published_once(blog, stack):
    stack.settle()
    (post,), effect = blog.posts(), stack.effect()
    assert (effect.state, effect.posts[0].check) == ("published", "verified"), effect.reason
    assert (post.status, post.slug, post.url) == ("published", SLUG, effect.url)
    assert blog.publications() == [post.title]
    return post


def lose_the_answer_and_the_reads(blog, stack):
    """Leaves the post public, and its effect uncertain."""
    blog.proxy.mishaps = ["response lost"]
    stack.hook = lambda when, name, request: blog.proxy.mishaps or stack.kill_at(0)
    stack.submit()
    assert stack.tick()["status"] == "killed"
    blog.pause()
    return blog.posts()[0]


@on()
def test_an_article_arrives_with_its_cover_tags_and_canonical_url(blog, deploy):
    stack = deploy(**{"canonical_meta": "canonical"} if blog.name == "wordpress" else {})
    stack.submit(tags=["AWS", "R&D", "#hidden", "aws", "%20"])
    post = published_once(blog, stack)
    assert "<p>A retry is not a repair.</p>" in post.html
    assert (post.canonical, blog.cover_alt(post)) == (ARTICLE["url"], ARTICLE["image_alt"])
    assert blog.tags(post) - {"%20"} == {"AWS", "R&D", "hidden"}


@on("ghost")
def test_ghost_takes_a_canonical_url_that_is_not_ascii(blog, deploy):
    stack = deploy()
    stack.submit(url="https://bücher.example/日/?a[]=5%&b=%20")
    canonical = published_once(blog, stack).canonical
    assert canonical == "https://b%C3%BCcher.example/%E6%97%A5/?a%5B%5D=5%25&b=%20"


@on("ghost")
def test_an_excerpt_that_ghost_cuts_inside_an_emoji_stops_nothing(blog, deploy):
    stack = deploy()
    stack.submit(body="👋" * 300, summary=None)
    assert published_once(blog, stack).data["excerpt"].endswith("\ud83d")


@on()
@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_mishap_while_publishing_is_settled_without_a_person(blog, deploy, mishap):
    stack, blog.proxy.mishaps = deploy(), [mishap, mishap] if mishap == "request lost" else [mishap]
    stack.submit()
    published_once(blog, stack)
    assert blog.proxy.mishaps == []


@on()
@pytest.mark.parametrize("mishap", MISHAPS)
def test_a_mishap_while_saving_the_draft_leaves_no_second_one(blog, deploy, mishap):
    stack, blog.proxy.publishes, blog.proxy.mishaps = deploy(), creates_draft, [mishap]
    stack.submit()
    stack.tick()
    stack.run()
    blog.proxy.deliver_late()
    published_once(blog, stack)


@on()
def test_an_article_edited_since_its_draft_is_published_in_its_new_words(blog, deploy):
    stack, blog.proxy.publishes, blog.proxy.mishaps = deploy(), creates_draft, ["response lost"]
    stack.submit()
    stack.tick()
    stack.submit(body="A retry is not a repair.\n\nRead first, and then write.")
    assert "and then write" in published_once(blog, stack).html


@on()
@pytest.mark.parametrize("removal", ["unpublish", "trash"])
def test_a_post_that_its_owner_took_down_meanwhile_is_a_question(blog, deploy, removal):
    stack = deploy()
    getattr(blog, removal)(lose_the_answer_and_the_reads(blog, stack))
    stack.settle()
    assert (stack.effect().state, blog.publications()) == ("attention", [TITLE])
    assert "published" not in [post.status for post in blog.posts()]

    assert stack.resolve(stack.effect(), "not-posted")["status"] == "ok"
    stack.settle()
    assert [(post.status, post.slug) for post in blog.posts()] == [("published", SLUG)]


@on()
def test_a_publishing_request_that_lands_very_late_undoes_no_edit(blog, deploy):
    stack, blog.proxy.mishaps = deploy(), ["request lost"]
    stack.submit()
    blog.retitle(published_once(blog, stack), "Once will do")
    assert len(blog.proxy.deliver_late()) == 1
    assert ([post.title for post in blog.posts()], blog.publications()) == (
        ["Once will do"],
        [TITLE],
    )


@on("wordpress")
def test_wordpress_gets_no_repeat_while_the_first_request_may_still_land(blog, deploy):
    stack, blog.proxy.mishaps = deploy(), ["request lost"]
    stack.submit()
    stack.settle(200)
    stack.run()
    assert [post.status for post in blog.posts()] == ["draft"]
    blog.proxy.deliver_late()
    published_once(blog, stack)


@on("ghost")
def test_ghost_refuses_a_late_request_for_a_post_that_has_been_unpublished(blog, deploy):
    stack, blog.proxy.mishaps = deploy(), ["request lost"]
    stack.submit()
    post = published_once(blog, stack)
    blog.pause()
    blog.unpublish(post)
    assert [answer.status_code for answer in blog.proxy.deliver_late()] == [409]
    assert [post.status for post in blog.posts()] == ["draft"]


@on("ghost")
def test_only_the_post_that_asks_for_a_newsletter_is_emailed_and_that_once(blog, deploy):
    before = len(blog.server.emailed())
    silent = deploy()
    silent.submit(title="Not for the inbox", url="https://blog.example/quiet/", body="Hush.")
    silent.settle()
    stack = deploy(**NEWSLETTER)
    trial = {"action": "trial", "destination": "it", "id": "0000000a", "image": ARTICLE["image"]}
    stack.invoke("publish", trial)
    stack.settle()
    blog.proxy.mishaps = ["request lost", "response lost"]
    stack.submit()
    stack.settle()
    blog.proxy.deliver_late()
    stack.submit(title="The last", url="https://blog.example/last/", body="It follows any other.")
    stack.settle()
    wait_until(lambda: "The last" in dict(blog.server.emailed()[before:]))
    assert sorted(subject for subject, _ in blog.server.emailed()[before:]) == [TITLE, "The last"]


@on("ghost")
def test_a_backfilled_archive_is_published_and_emailed_to_nobody(blog, deploy):
    before, stack = len(blog.server.emailed()), deploy(**NEWSLETTER, images=False)
    dates = {"Old": "2020-01-01", "Undated": None, "Recent": iso(stack.clock.now())}
    articles = [
        {"id": title, "title": title, "body": f"{title}."} | ({"date": date} if date else {})
        for title, date in dates.items()
    ]
    stack.invoke("ingest", {"action": "submit", "articles": articles, "backfill": True})
    stack.settle()
    stack.submit(id="draft", url=None, title="Long in the making", date="2020-01-01")
    stack.settle()
    wait_until(lambda: len(blog.server.emailed()) >= before + 2)
    assert sorted(dict(blog.server.emailed()[before:])) == ["Long in the making", "Recent"]
    assert [post.status for post in blog.posts()] == ["published"] * 4


@on("ghost")
def test_a_misspelt_newsletter_stops_the_account_and_names_the_right_one(blog, deploy):
    stack = deploy(newsletter="weekly")
    stack.submit()
    stack.settle(300)
    assert (stack.effect().state, blog.posts()) == ("scheduled", [])
    assert "default-newsletter" in stack.effect().reason


@on("wordpress")
@pytest.mark.parametrize(
    ("field", "remedy"), [("_unknown", "show_in_rest"), ("_protected", "auth_callback")]
)
def test_a_canonical_field_that_cannot_be_written_stops_the_account(blog, deploy, field, remedy):
    stack = deploy(canonical_meta=field)
    stack.submit()
    stack.settle(300)
    assert (stack.effect().state, [post.status for post in blog.posts()]) == (
        "scheduled",
        ["draft"],
    )
    assert remedy in stack.effect().reason


@on("wordpress", real=True)
def test_a_field_that_is_registered_as_the_manual_says_gets_the_canonical_url(blog, deploy):
    stack = deploy(canonical_meta="_yoast_wpseo_canonical")
    stack.submit()
    assert published_once(blog, stack).data["meta"]["_yoast_wpseo_canonical"] == ARTICLE["url"]


@on()
def test_a_reserved_article_is_scheduled_in_utc_and_seen_to_go_live(blog, deploy):
    ahead = datetime.fromtimestamp(time.time() + 5 * HOUR, UTC).replace(second=0, microsecond=0)
    stack, blog.proxy.mishaps = deploy(at=f"{ahead:%H:%M}", reserve="1d"), ["response lost"]
    stack.submit()
    stack.settle()
    (post,), effect = blog.posts(), stack.effect()
    assert (post.status, post.at, effect.state) == ("scheduled", ahead, "published")
    assert effect.url == f"{blog.server.address}/{SLUG}/"

    blog.reach_time_of(post)
    stack.live_through(1)
    published_once(blog, stack)


@on()
@pytest.mark.parametrize("mishap", [None, "request lost", "response lost"])
def test_an_edit_changes_the_words_and_nothing_else(blog, deploy, mishap):
    stack = deploy()
    stack.submit(tags=["AWS"], body=RICH)
    before = published_once(blog, stack)
    blog.proxy.publishes, blog.proxy.mishaps = edits, [mishap]
    stack.submit(tags=["AWS"], title="Once will do", body=f"{RICH}\n\nAnd then write.")
    stack.settle()
    (post,), effect = blog.posts(), stack.effect()
    assert (effect.behind, effect.uncorrected, blog.proxy.mishaps) == (False, None, [])
    assert (post.title, "And then write." in post.html) == ("Once will do", True)
    assert (post.status, post.url, post.at) == ("published", before.url, before.at)
    assert (blog.tags(post), blog.cover_alt(post)) == ({"AWS"}, ARTICLE["image_alt"])
    assert blog.publications() == [TITLE]


@on()
def test_tags_and_cover_follow_their_source_and_the_owners_tag_stays(blog, deploy):
    stack = deploy()
    stack.submit(tags=["AWS", "Old"])
    blog.add_tag(published_once(blog, stack), "The owner's")
    blog.proxy.publishes, blog.proxy.mishaps = edits, ["request lost", "response lost"]
    stack.submit(tags=["AWS", "New"], image_alt="Another cover")
    stack.settle()
    (post,), effect = blog.posts(), stack.effect()
    assert (effect.behind, effect.uncorrected, blog.proxy.mishaps) == (False, None, [])
    assert blog.tags(post) == {"AWS", "The owner's", "New"}
    assert blog.cover_alt(post) == "Another cover"


@on()
def test_a_cover_that_the_owner_chose_is_replaced_only_at_their_word(blog, deploy):
    stack = deploy()
    stack.submit()
    published_once(blog, stack)
    for alt in ("A second", "A third"):
        stack.submit(image_alt=alt)
        stack.settle()
        assert blog.cover_alt(blog.posts()[0]) == alt
    blog.choose_cover(blog.posts()[0], "The owner's")
    for alt in ("A third", "A fourth"):
        stack.submit(title="Once will do", image_alt=alt)
        stack.settle()
        (post,) = blog.posts()
        assert (post.title, blog.cover_alt(post)) == ("Once will do", "The owner's")
    assert "changed the cover of" in stack.effect().uncorrected.text
    stack.resolve(stack.effect(), "overwrite")
    stack.settle()
    assert (blog.cover_alt(blog.posts()[0]), stack.effect().flagged) == ("A fourth", False)


@on()
def test_a_new_cover_that_cannot_be_fetched_is_asked_about_and_delays_no_words(blog, deploy):
    stack, cover = deploy(), "https://blog.example/late.jpg"
    stack.submit()
    published_once(blog, stack)
    stack.internet.pages.serve(cover, "Not here", status=404)
    stack.submit(title="Once will do", image=cover, image_alt="Late")
    stack.settle()
    (post,) = blog.posts()
    assert (post.title, blog.cover_alt(post)) == ("Once will do", ARTICLE["image_alt"])
    assert cover in stack.effect().uncorrected.text
    stack.internet.pages.serve(cover, picture(), mime="image/jpeg")
    stack.resolve(stack.effect(), "retry")
    stack.settle()
    assert (blog.cover_alt(blog.posts()[0]), stack.effect().flagged) == ("Late", False)


@on()
def test_an_edit_of_nothing_but_the_indentation_of_code_arrives(blog, deploy):
    stack = deploy()
    stack.submit(body="Try:\n\n```\nif lost:\nread()\n```")
    published_once(blog, stack)
    stack.submit(body="Try:\n\n```\nif lost:\n    read()\n```")
    stack.settle()
    assert ("    read()" in blog.posts()[0].html, stack.effect().flagged) == (True, False)


@on()
def test_an_edit_of_words_brings_back_no_cover_that_came_from_the_page(blog, deploy):
    stack = deploy()
    head = f'<meta property="og:image" content="{ARTICLE["image"]}">'
    stack.internet.pages.serve(
        ARTICLE["url"], f"<html><head>{head}</head></html>", mime="text/html"
    )
    stack.submit(image=None, image_alt=None)
    post = published_once(blog, stack)
    assert blog.cover_alt(post) == ""
    blog.remove_cover(post)
    stack.submit(image=None, image_alt=None, title="Once will do")
    stack.settle()
    assert [(p.title, blog.cover_alt(p)) for p in blog.posts()] == [("Once will do", None)]


@on()
def test_a_repost_after_a_retraction_is_one_new_post_and_no_second_email(blog, deploy):
    stack = deploy(**NEWSLETTER if blog.name == "ghost" else {})
    stack.submit()
    published_once(blog, stack)
    stack.retract(stack.effect())
    stack.settle()
    blog.proxy.mishaps = ["response lost"]
    stack.repost()
    stack.settle()
    assert [post.status for post in blog.posts()] == ["draft", "published"]
    assert {effect.state for effect in stack.effects()} == {"retracted", "published"}
    assert not blog.posts()[1].data.get("email")


@on()
@pytest.mark.parametrize("change", ["retitle", "unpublish", "add_paywall"])
def test_an_edit_undoes_nothing_that_the_owner_did(blog, deploy, change):
    stack = deploy()
    stack.submit()
    post = published_once(blog, stack)
    blog.retitle(post, "My own title") if change == "retitle" else getattr(blog, change)(post)
    as_left = [(post.title, post.status, post.html) for post in blog.posts()]
    stack.submit(body="A retry is not a repair.\n\nRead first, and then write.")
    stack.settle()
    assert [(post.title, post.status, post.html) for post in blog.posts()] == as_left
    assert change == "unpublish" or stack.effect().uncorrected


@on("ghost")
@pytest.mark.parametrize(
    ("card", "asked"),
    [
        ({"type": "email", "html": "<p>Hi</p>"}, True),
        ({"type": "paragraph", "children": []}, False),
    ],
    ids=["for the email only", "the editor's empty paragraph"],
)
def test_a_card_that_the_page_does_not_show_counts_as_a_change(blog, deploy, card, asked):
    stack = deploy()
    stack.submit()
    blog.add_card(published_once(blog, stack), card)
    stack.submit(body="A retry is not a repair.\n\nRead first, and then write.")
    stack.settle()
    assert bool(stack.effect().uncorrected) == asked
    assert ("and then write" in blog.posts()[0].html) != asked


@on()
def test_a_reserved_post_follows_an_edit_and_is_still_seen_to_go_live(blog, deploy):
    ahead = datetime.fromtimestamp(time.time() + 9 * HOUR, UTC)
    stack = deploy(at=f"{ahead:%H:%M}", reserve="1d")
    stack.submit()
    stack.settle()
    stack.submit(body="A retry is not a repair.\n\nRead first, and then write.")
    stack.settle()
    (post,) = blog.posts()
    assert (post.status, "and then write" in post.html) == ("scheduled", True)

    blog.reach_time_of(post)
    stack.live_through(1)
    published_once(blog, stack)


@on()
def test_a_copy_that_a_person_published_is_adopted(blog, deploy):
    blog.write("Another article", "<p>About something else.</p>")
    copy = blog.write(TITLE, "<p>A retry is not a repair.</p><p>Read first.</p>")
    stack = deploy()
    stack.submit()
    stack.settle()
    assert (stack.effect().url, len(blog.posts())) == (copy.url, 2)


@on()
def test_a_copy_under_another_title_is_asked_about_and_a_post_that_links_is_not(blog, deploy):
    words = " ".join(f"Step {number} is to read before you write." for number in range(30))
    blog.write("Worth reading", f'<p>See <a href="{ARTICLE["url"]}">this</a>.</p>')
    copy = blog.write("Why retries hurt", f"<p>{words}</p>")
    stack = deploy()
    stack.submit(body=words)
    stack.settle()
    assert (stack.effect().state, len(blog.posts())) == ("attention", 2)
    blog.delete(copy)
    stack.resolve(stack.effect(), "retry")
    stack.settle()
    assert [post.title for post in blog.posts()] == ["Worth reading", TITLE]


@on()
def test_an_old_copy_is_found_by_its_title(blog, deploy):
    title, words = "Don’t retry: “once” & only once", "A retry is not a repair, so read first."
    copy = blog.write(title, f"<p>{words}</p>")
    stack = deploy()
    stack.advance(90 * DAY)
    stack.submit(title=title.replace("’", "'"), body=words, url="https://blog.example/~it's/")
    stack.settle()
    assert (stack.effect().url, len(blog.posts())) == (copy.url, 1)


@on()
def test_a_persons_draft_is_left_alone_and_asked_about(blog, deploy):
    blog.write(TITLE, "<p>An outline.</p>", public=False)
    stack = deploy()
    stack.submit()
    stack.settle()
    assert (stack.effect().state, [post.status for post in blog.posts()]) == (
        "attention",
        ["draft"],
    )


@on()
def test_a_second_ledger_neither_repeats_the_post_nor_revives_it(blog, deploy):
    for state in "published", "published", "attention":
        if state == "attention":
            blog.unpublish(blog.posts()[0])
        stack = deploy()
        stack.submit()
        stack.settle()
        assert (stack.effect().state, len(blog.posts())) == (state, 1)
    assert blog.publications() == [TITLE]


@on()
def test_the_blogs_own_feed_as_a_source_makes_no_loop(blog, deploy):
    def read_feed():
        entries = [
            {"id": post.id, "url": post.url, "title": post.title, "content_html": post.html}
            | {"tags": ["Uncategorized"]}
            for post in blog.posts()
        ]
        stack.serve_feed(feed, entries[::-1])
        stack.ingest()
        stack.settle()

    feed = "https://blog.example/feed.json"
    stack = deploy({"sources": {"own": {"feed": feed}}})
    read_feed()
    stack.submit(tags=None)
    stack.settle()
    blog.write("Written on the blog", "<p>In its own editor.</p>")
    read_feed()
    read_feed()
    assert [post.title for post in blog.posts()] == [TITLE, "Written on the blog"]
    assert [effect.state for effect in stack.effects()] == ["published"] * 2

    stack.submit(title="Once will do", tags=None)
    stack.settle()
    assert (blog.posts()[0].title, blog.tags(blog.posts()[0])) == ("Once will do", set())


@on()
def test_a_trial_passes_every_step_and_leaves_only_a_draft(blog, deploy):
    stack = deploy()
    (account,) = stack.invoke("publish", {"action": "check", "rights": True})["accounts"]
    assert not (account["rights"]["problem"] or account["rights"]["missing"])
    trial = {"action": "trial", "destination": "it", "id": "0000000a", "image": ARTICLE["image"]}
    stack.invoke("publish", trial)
    stack.settle()
    assert {each.result for each in stack.effect().trial.observations} == {"ok"}
    assert [post.status for post in blog.posts()] == ["draft"]
    assert (stack.effect().state, len(blog.publications())) == ("retracted", 1)


@on()
def test_a_person_can_name_the_post_by_its_url(blog, deploy):
    post, stack = blog.write("Under another name", "<p>In other words.</p>"), deploy()
    blog.write(TITLE, "<p>An outline.</p>", public=False)
    stack.submit()
    stack.settle()
    stack.resolve(stack.effect(), "posted", url=post.url)
    stack.settle()
    assert stack.effect().posts[0].receipt.id == post.id


@on()
def test_a_wrong_secret_stops_the_account_before_any_draft(blog, deploy):
    stack = deploy()
    wrong = {name: value[:-8] + "0" * 8 for name, value in blog.server.credentials.items()}
    stack.connect("it", blog.server.credentials | wrong)
    stack.submit()
    stack.settle(300)
    assert [lane.kind for lane in stack.control().lanes.values()] == ["credentials"]
    assert blog.posts() == []


# What only the real programs can show

PROSE = r"[subscribe] <b>b</b> &amp; &#33; --force C:\new %%{first_name}%% {uuid} __GHOST_URL__ 👋"
CODE = "[subscribe]\n\nhttps://blog.example/alone\n<!--more--> 'a' -- b &#x41;"
BODY = (
    f"<p>{PROSE.replace('&', '&amp;').replace('<', '&lt;')}</p>"
    f"<pre><code>{CODE.replace('&', '&amp;').replace('<', '&lt;')}</code></pre>"
    '<p><img src="/a.png" alt="a_b [subscribe] *c*"></p>'
    "<table><tr><th>Try</th></tr><tr><td>1</td></tr></table>"
)


@on(real=True)
def test_a_feeds_text_stays_text_on_the_page(blog, deploy):
    feed = "https://blog.example/feed.json"
    settings = NEWSLETTER if blog.name == "ghost" else {"text": '{body}\n\n[subscribe a="b"]'}
    stack = deploy({"sources": {"blog": {"feed": feed}}}, **settings)
    entry = {"id": "1", "url": ARTICLE["url"], "title": PROSE, "content_html": BODY}
    for entries in [], [entry]:
        stack.serve_feed(feed, entries)
        stack.ingest()
    stack.settle()
    page = lxml.html.fromstring(blog.server.page(stack.effect().url))
    headings = [each.text_content().replace("\u2060", "") for each in page.iter("h1", "h2")]
    assert stack.effect().title in headings
    assert PROSE in [each.text_content() for each in page.iter("p")]
    assert [each.text_content().strip() for each in page.iter("pre")] == [CODE]
    assert "a_b [subscribe] *c*" in page.xpath("//img/@alt")
    assert page.xpath("//td/text()") == ["1"]
    if blog.name == "wordpress":
        assert page.text_content().count("SHORTCODE RAN") == 1, "only the owner's own"
    else:
        wait_until(lambda: blog.server.emailed() and "force" in blog.server.emailed()[-1][1])
        email = lxml.html.fromstring(blog.server.emailed()[-1][1])
        assert PROSE in [each.text_content() for each in email.iter("p")]
        assert "%recipient.first_name" not in str(blog.server.emailed()[-1])


@on("wordpress", real=True)
def test_wordpress_without_pretty_permalinks(blog, deploy):
    structure = "$GLOBALS['wp_rewrite']->set_permalink_structure('{}'); flush_rewrite_rules();"
    blog.server.php(structure.format(""))
    try:
        stack, blog.proxy.mishaps = deploy(), ["response lost"]
        stack.submit()
        assert "/blog/?p=" in published_once(blog, stack).url
    finally:
        blog.server.php(structure.format("/%postname%/"))


@on(real=True)
def test_a_local_project_posts_once_through_lost_requests_races_and_kills(blog, tmp_path):
    in_send = "request lost", "response lost"
    counts, violations = blog_kills.run(blog, tmp_path, kills=6, seed=1, in_send=in_send)
    assert violations == []
    assert counts["SIGKILL in mid-send"] == 2
