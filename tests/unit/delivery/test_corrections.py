"""What a published post follows, and when. Each platform's part is in the conformance suite."""

import httpx
import pytest

from postonce.clock import DAY, HOUR, MINUTE
from postonce.ingest import edits, memory
from postonce.model import responses
from postonce.model.reasons import Code
from tests.conformance.cases import QuickStack
from tests.support.harness import ARTICLE, START
from tests.unit.platforms.rig import picture

FEED = "https://blog.example/feed.json"
MOVED = "https://blog.example/moved/"
NEW_COVER = "https://blog.example/new.jpg"
CHAT = {"platform": "telegram", "update": True}
HELD = {"sources": {"queue": {"queue": True, "hold": True}}}


@pytest.fixture
def stack(mocked_aws):
    return QuickStack()


def submit(stack, word, **fields):
    body = f"{ARTICLE['body']} Once is {word}."
    return stack.submit(**{"title": f"Once is {word}", "body": body} | fields)


def publish(stack, top=None, **destinations):
    stack.configure(top, **destinations)
    submit(stack, "enuogh")
    stack.settle()
    stack.advance(HOUR)


def versions(stack, platform):
    """The last word of the post's title, as it has read over time."""
    (post,) = stack.posts(platform)
    return [text.split("Once is ")[1].split()[0] for text in (*post.earlier_texts, post.text)]


def findings(stack):
    return stack.invoke("health", {"action": "run"})["findings"]


def show(stack, word, seconds=5 * MINUTE):
    entry = {"id": "1", "url": ARTICLE["url"], "title": f"Once is {word}"}
    stack.serve_feed(FEED, [entry | {"content_text": ARTICLE["body"]}] if word else [])
    stack.ingest()
    stack.live_through(seconds / DAY)


@pytest.fixture
def fed(stack):
    stack.configure({"sources": {"blog": {"feed": FEED}}}, dev="devto")
    show(stack, None)
    show(stack, "enuogh", HOUR)
    return stack


def test_update_false_leaves_a_copy_alone_and_turning_it_on_corrects_nothing_earlier(stack):
    publish(stack, dev={"platform": "devto", "update": False})
    submit(stack, "enough")
    stack.configure(dev="devto")
    submit(stack, "enough", draft=True)
    submit(stack, "enough")
    stack.run()
    stack.settle()
    assert versions(stack, "devto") == ["enuogh"]


def test_a_new_template_goes_out_only_with_an_edit_that_changes_the_post(stack):
    publish(stack, chat=CHAT)
    stack.configure(chat=CHAT | {"text": "New: {title} {url}"})
    stack.run()
    submit(stack, "enuogh", body=f"{ARTICLE['body']} Once is enough.")
    stack.settle()
    assert versions(stack, "telegram") == ["enuogh"]
    submit(stack, "enough")
    stack.tick()
    stack.configure(chat=CHAT | {"text": "Newer: {title} {url}"})
    stack.settle()
    assert versions(stack, "telegram") == ["enuogh", "enough"]
    assert stack.posts("telegram")[0].text.startswith("New: ")


def test_a_release_that_reads_an_article_differently_rewrites_nothing(stack, monkeypatch):
    publish(stack, dev="devto")
    upgrade(monkeypatch)
    submit(stack, "enuogh", summary="A retry is not a repair. Read first.")
    stack.settle()
    assert stack.effect().correction.sent_at == 0
    submit(stack, "enuogh", summary="The author's own summary.")
    stack.settle()
    assert [each.description for each in stack.internet["devto"].articles.values()] == [
        "The author's own summary."
    ]


def upgrade(monkeypatch):
    for module in (memory, edits):
        monkeypatch.setattr(module, "READING", edits.READING + 1)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"summary": "Own words, two lines"}, {"summary": "Own words,\ntwo lines"}),
        ({"body": "<!-- x -->\n# Stamps\n\nText."}, {"title": "Stamps", "body": "Text."}),
    ],
)
def test_lines_and_a_heading_that_a_release_finds_are_no_edit(stack, monkeypatch, before, after):
    stack.configure(chat=CHAT)
    stack.submit(title=None, **before)
    stack.settle()
    upgrade(monkeypatch)
    stack.submit(**{"title": None} | after)
    assert stack.effect().edit_number == 0


def test_a_comma_in_a_feed_is_followed_once_the_new_release_has_read_the_feed(fed, monkeypatch):
    upgrade(monkeypatch)
    entry = {"id": "1", "url": ARTICLE["url"], "title": "Once is enuogh", "unread": True}
    fed.serve_feed(FEED, [entry | {"content_text": ARTICLE["body"]}])
    fed.ingest()
    show(fed, "enuogh!")
    assert versions(fed, "devto") == ["enuogh", "enuogh!"]


def test_a_release_that_takes_a_body_for_an_excerpt_asks_nothing(fed, monkeypatch):
    upgrade(monkeypatch)
    entry = {"id": "1", "url": ARTICLE["url"], "title": "Once is enuogh", "summary": "A retry"}
    fed.serve_feed(FEED, [entry])
    fed.ingest()
    fed.settle()
    assert (fed.effect().flagged, fed.effect().edit_number) == (False, 0)


@pytest.mark.parametrize(
    ("found", "state"),
    [
        ({"images": [ARTICLE["image"], "https://blog.example/2.jpg"], "series": "S"}, "scheduled"),
        ({"summary": "A retry is not a repair."}, "scheduled"),
        ({"summary": "Buy stamps from us."}, "held"),
        ({"image": "https://blog.example/2.jpg"}, "held"),
    ],
)
def test_an_approval_outlasts_an_upgrade_and_no_edit(stack, monkeypatch, found, state):
    publish(stack, HELD, sky={"platform": "bluesky", "delay": "2d"})
    stack.resolve(stack.effect(), "approve")
    upgrade(monkeypatch)
    submit(stack, "enuogh", **found)
    assert stack.effect().state == state


def test_submitting_a_feeds_article_as_a_file_is_an_edit_if_its_words_differ(fed):
    submit(fed, "enuogh", body="A *retry* is not a repair.\n\nRead first.", summary=None)
    fed.settle()
    assert versions(fed, "devto") == ["enuogh"]
    submit(fed, "enough")
    fed.settle()
    assert versions(fed, "devto") == ["enuogh", "enough"]


TYPED = "It's [a retry](/retry/) -- not a *repair*... Read first."
RENDERED = (
    '<p>It&rsquo;s <a href="https://blog.example/retry/?utm_source=rss">a retry</a> &ndash; not a'
    " <em>repair</em>&hellip; Read first.</p>"
)


@pytest.mark.parametrize(
    ("change", "edits_made"),
    [
        ({}, 0),
        ({"body": TYPED.replace("/retry/", "/retries/")}, 1),
        ({"body": TYPED.replace("first.", "first!")}, 1),
        ({"title": "Once, only"}, 1),
        ({"summary": "Why twice is worse."}, 1),
    ],
    ids=["nothing", "link", "punctuation", "title", "summary"],
)
def test_a_file_that_takes_over_from_a_feed_corrects_a_detail(stack, change, edits_made):
    stack.configure({"sources": {"blog": {"feed": FEED}}}, dev="devto")
    show(stack, None)
    same = {"url": ARTICLE["url"], "title": "Once only", "summary": "Why once is best."}
    stack.serve_feed(FEED, [same | {"id": "1", "content_html": RENDERED}])
    stack.ingest()
    stack.live_through(HOUR / DAY)
    stack.submit(**same | {"body": TYPED, "image": None, "image_alt": None, "tags": []} | change)
    stack.settle()
    assert len(stack.posts("devto")) == 1
    assert (stack.effect().code is Code.CORRECTED) == bool(edits_made)
    assert stack.effect().edit_number == edits_made


@pytest.mark.parametrize(
    ("typed", "rendered", "is_edit"),
    [
        ("1. Read\n2. Send", "<ol><li>Read</li><li>Send</li></ol>", False),
        ("```sh\nsend 5ms\n```", "<pre><code>send <b>5</b>ms</code></pre>", False),
        ("![A stamp](/s.png)", '<p><img alt="A stamp" src="/s.png"></p>', False),
        (
            "[Read][r]\n\n[r]: https://a.example/",
            '<p><a href="https://a.example/">Read</a></p>',
            False,
        ),
        ("Read it first", "<p>Read itfirst</p>", True),
    ],
    ids=["list", "code", "image", "reference", "space"],
)
def test_a_files_markup_is_no_cause_to_ask_about_a_hand_edit(stack, typed, rendered, is_edit):
    stack.configure({"sources": {"blog": {"feed": FEED}}}, dev="devto")
    show(stack, None)
    same = {"url": ARTICLE["url"], "title": "Once only", "summary": "Why once is best."}
    stack.serve_feed(FEED, [same | {"id": "1", "content_html": f"<p>Once.</p>{rendered}"}])
    stack.ingest()
    stack.live_through(HOUR / DAY)
    stack.internet["devto"].edit_by_hand(stack.posts("devto")[0], "Mine")
    stack.submit(**same, body=f"Once.\n\n{typed}", image=None, image_alt=None, tags=[])
    stack.settle()
    assert (stack.effect().edit_number, stack.effect().flagged) == (is_edit, is_edit)


def test_a_feed_that_flaps_between_two_revisions_causes_one_edit(fed):
    for word in ("enough", "enuogh") * 6 + ("enough",):
        show(fed, word)
    assert versions(fed, "devto") == ["enuogh", "enough"]
    assert not fed.effect().flagged


def test_a_deliberate_return_to_an_earlier_revision_needs_approval(fed):
    show(fed, "enough")
    show(fed, "enuogh")
    assert fed.effect().correction.hold.code is Code.REVERTED
    assert fed.resolve(fed.effect(), "approve")["status"] == "ok"
    fed.settle()
    assert versions(fed, "devto") == ["enuogh", "enough", "enuogh"]


def test_a_feed_that_never_stops_changing_is_followed_ever_more_slowly(fed):
    for hour in range(48):
        show(fed, f"take{hour}", HOUR)
    assert len(versions(fed, "devto")) == 1 + 6
    fed.live_through(3)
    assert versions(fed, "devto")[-1] == "take47"


def test_an_approval_covers_the_revision_that_was_asked_about_on_every_destination(stack):
    publish(stack, HELD, dev="devto", site="github")
    stack.resolve(stack.effect("dev"), "approve")
    stack.settle()
    submit(stack, "enough")
    stack.settle()
    seen = stack.effect("dev")
    assert "changes “Once is enuogh.” to “Once is enough.”" in seen.reason
    submit(stack, "plenty")
    assert stack.resolve(seen, "approve")["status"] != "ok"
    stack.settle()
    assert stack.resolve(seen, "approve")["status"] == "stale"
    assert stack.resolve(stack.effect("dev"), "overwrite")["status"] == "invalid"
    assert versions(stack, "devto") == ["enuogh"]
    stack.resolve(stack.effect("dev"), "approve")
    assert versions(stack, "devto") == ["enuogh", "plenty"]
    assert "Once is plenty" in stack.posts("github")[0].text


def test_health_gives_the_answers_and_overwrite_covers_only_the_words_that_were_there(stack):
    publish(stack, dev="devto")
    dev, (post,) = stack.internet["devto"], stack.posts("devto")
    dev.edit_by_hand(post, "First")
    submit(stack, "enough")
    stack.settle()
    (finding,) = [each for each in findings(stack) if each["kind"] == "uncorrected"]
    assert [fix["command"].split()[3] for fix in finding["fixes"]] == ["overwrite", "keep"]
    dev.edit_by_hand(post, "Second")
    stack.resolve(stack.effect(), "overwrite")
    assert "Second" in post.text
    assert stack.effect().uncorrected.code is Code.CHANGED_THERE


def test_a_post_that_was_mended_by_hand_in_the_same_way_asks_nothing(stack):
    publish(stack, chat={"platform": "slack", "update": True, "text": "{title}"})
    stack.internet["slack"].edit_by_hand(stack.posts("slack")[0], "now")
    for word in ("enuogh now", "enough"):
        submit(stack, word)
        stack.settle()
        assert not stack.effect().flagged
    assert stack.posts("slack")[0].text == "Once is enough"


@pytest.mark.parametrize("mishap", ["response lost", "request late"])
def test_an_edit_that_comes_while_the_first_send_is_in_doubt_follows_it(stack, mishap):
    stack.configure(dev="devto")
    stack.fault("devto", mishap)
    stack.fault("devto", "error", on="list", skip=1)
    submit(stack, "enuogh")
    stack.tick()
    assert stack.effect().state == "uncertain"
    submit(stack, "enough")
    stack.settle(3 * MINUTE)
    stack.internet.deliver_late()
    stack.settle()
    assert versions(stack, "devto") == ["enuogh", "enough"]


def test_a_reserved_article_is_corrected_and_is_shown_as_reserved_until_it_is_public(stack):
    publish(stack, dev={"platform": "devto", "at": "09:00", "reserve": "2d"})
    (admitted,) = submit(stack, "enough")["articles"]
    assert [(each["state"], each["correcting"]) for each in admitted["effects"]] == [
        ("reserved", True)
    ]
    stack.settle()
    assert versions(stack, "devto") == ["enuogh", "enough"]
    public_at = stack.posts("devto")[0].public_at
    assert public_at == START + 21 * HOUR
    states = [responses.summary(stack.effect(), at)["state"] for at in (public_at - 1, public_at)]
    assert states == ["reserved", "published"]


def test_a_thread_that_would_need_another_number_of_posts_is_left_whole(stack):
    publish(stack, chat=CHAT)
    submit(stack, "enough", text={"chat": ["One", "Two"]})
    stack.settle()
    assert versions(stack, "telegram") == ["enuogh"]
    assert "would now need 2 posts" in stack.effect().uncorrected.text
    submit(stack, "plenty", text={"chat": ["Once is plenty"]})
    stack.settle()
    assert (versions(stack, "telegram")[-1], stack.effect().flagged) == ("plenty", False)


def test_a_deleted_part_does_not_keep_the_rest_of_a_thread_from_being_corrected(stack):
    publish(stack, chat=CHAT | {"text": ["{title} {url}", "So: {title}"]})
    stack.internet["telegram"].remove(stack.posts("telegram")[0])
    submit(stack, "enough")
    stack.settle()
    assert stack.posts("telegram")[1].text == "So: Once is enough"
    assert (stack.effect().due, stack.effect().flagged) == (None, False)


def test_a_retraction_wins_over_an_edit_that_waits(stack):
    publish(stack, dev="devto")
    submit(stack, "enough")
    assert stack.retract(stack.effect())["status"] == "ok"
    submit(stack, "plenty")
    stack.settle()
    assert (versions(stack, "devto"), stack.posts("devto")[0].removed) == (["enuogh"], True)
    assert stack.effect().due is None


def test_an_older_request_that_is_repeated_after_its_answer_is_put_right(stack):
    publish(stack, dev="devto")
    for word in ("enough", "plenty"):
        submit(stack, word)
        stack.tick()
    dev = stack.internet["devto"]
    older = next(r for _, name, r in stack.calls if name == "platform" and dev.edits(r))
    stack.advance(5)
    dev.handle(older)
    stack.settle()
    assert versions(stack, "devto") == ["enuogh", "enough", "plenty", "enough", "plenty"]


def test_an_edit_that_is_accepted_and_never_shown_becomes_a_question(stack, monkeypatch):
    publish(stack, chat={"platform": "slack", "update": True})
    monkeypatch.setattr(stack.internet["slack"], "revise", lambda post, text: None)
    submit(stack, "enough")
    stack.settle()
    assert "shows the old words" in stack.effect().uncorrected.text


def test_a_refused_edit_is_asked_about_and_can_be_tried_again(stack):
    publish(stack, chat={"platform": "slack", "update": True})
    stack.internet["slack"].edit_seconds = MINUTE
    submit(stack, "enough")
    stack.settle()
    assert "edit_window_closed" in stack.effect().uncorrected.text
    stack.internet["slack"].edit_seconds = DAY
    stack.resolve(stack.effect(), "retry")
    assert versions(stack, "slack") == ["enuogh", "enough"]


def test_an_edit_touches_only_the_effects_of_its_article_that_follow_it(stack):
    stack.configure(dev="devto", sky="bluesky")
    stack.submit(
        title="Another matter", url="https://blog.example/b/", body="Of stamps.", summary=""
    )
    publish(stack, dev="devto", sky="bluesky")
    before = {each.key: each.revision for each in stack.effects()}
    submit(stack, "enough")
    stack.settle()
    touched = [each for each in stack.effects() if each.revision != before[each.key]]
    assert [(each.destination, each.title) for each in touched] == [("dev", "Once is enough")]
    (intent,) = [each for each in stack.history(touched[0]) if each.what == "edit intent"]
    assert intent.payload["article"]["title"] == "Once is enough"


def test_a_body_that_devto_cannot_render_is_taken_back(stack):
    publish(stack, dev="devto")
    submit(stack, "enough", body=f"{ARTICLE['body']} {{% details Never closed %}}")
    stack.settle()
    (post,) = stack.posts("devto")
    assert "Liquid" in post.earlier_texts[-1] and post.text == post.earlier_texts[0]
    assert "the earlier text was put back" in stack.effect().uncorrected.text


def test_devto_keeps_its_own_tags_and_its_made_up_description_is_no_change(stack):
    stack.configure(dev="devto")
    stack.submit(title="Once is enuogh", summary="Once is enuogh", tags=["js"])
    stack.settle()
    (article,) = stack.internet["devto"].articles.values()
    article.tags = ("javascript",)
    submit(stack, "enough", tags=["js"])
    stack.settle()
    assert versions(stack, "devto") == ["enuogh", "enough"]
    assert stack.internet["devto"].articles[article.id].tags == ("javascript",)


@pytest.mark.parametrize("mishap", [None, "request lost", "response lost"])
def test_devtos_tags_cover_and_series_follow_and_a_moderators_tag_stays(stack, mishap):
    stack.configure(dev="devto")
    stack.submit(tags=["pyhton", "aws"], series="Stamps")
    stack.settle()
    articles = stack.internet["devto"].articles
    (article,) = articles.values()
    article.tags += ("discuss",)
    if mishap:
        stack.fault("devto", mishap, on="edit")
    stack.submit(tags=["python", "aws"], image="https://blog.example/new.jpg")
    stack.settle()
    article = articles[article.id]
    assert (article.tags, article.series) == (("aws", "discuss", "python"), None)
    assert article.main_image == "https://blog.example/new.jpg"
    assert (stack.effect().code, stack.effect().due) == (Code.CORRECTED, None)


def on_devto(stack):
    (article,) = stack.internet["devto"].articles.values()
    return article


@pytest.mark.parametrize(
    ("name", "field", "by_hand", "edit", "then"),
    [
        ("cover", "main_image", "https://a.example/own.png", {"image": NEW_COVER}, NEW_COVER),
        ("cover", "main_image", None, {"image": NEW_COVER}, NEW_COVER),
        ("series", "series", "My own", {"series": "Seals"}, "Seals"),
        ("series", "series", "My own", {"series": None}, None),
        ("description", "description", "What I learnt today", {"summary": "In short"}, "In short"),
        ("tags", "tags", ("a", "b", "c", "own"), {"tags": list("abcd")}, tuple("abcd")),
    ],
)
def test_what_the_owner_set_on_devto_is_replaced_only_at_their_word(
    stack, name, field, by_hand, edit, then
):
    source = {"summary": "", "series": "Stamps", "tags": list("abc")}
    stack.configure(dev="devto")
    submit(stack, "enuogh", **source)
    stack.settle()
    setattr(on_devto(stack), field, by_hand)
    for changes in ({}, edit):
        submit(stack, "enough", **source | changes)
        stack.settle()
        assert (on_devto(stack).title, getattr(on_devto(stack), field)) == (
            "Once is enough",
            by_hand,
        )
    assert f"changed the {name} of" in stack.effect().uncorrected.text
    stack.resolve(stack.effect(), "overwrite")
    stack.settle()
    assert (getattr(on_devto(stack), field), stack.effect().flagged) == (then, False)


def test_what_postonce_or_devto_set_is_replaced_time_and_again_without_a_question(stack):
    stack.configure(dev="devto")
    for number, summary in enumerate(["", "In short", "Shorter"]):
        cover, series = f"https://blog.example/a%20b.jpg?v={number}", f"Series {number}"
        stack.submit(image=cover, series=series, summary=summary)
        stack.settle()
        article = on_devto(stack)
        assert (article.main_image, article.series, article.description) == (cover, series, summary)
        stack.fault("devto", "response lost", on="edit")


@pytest.mark.parametrize(("before", "after"), [("", "In short"), ("In short", "")])
def test_a_lost_answer_to_adding_or_removing_a_summary_asks_nothing(stack, before, after):
    stack.configure(dev="devto")
    submit(stack, "enuogh", summary=before)
    stack.settle()
    stack.fault("devto", "response lost", on="edit")
    submit(stack, "enough", summary=after)
    stack.settle()
    assert (on_devto(stack).description, stack.effect().code) == (after, Code.CORRECTED)


def with_summary_in_the_index(stack):
    entry = {"file": "index.html", "after": "<!-- posts -->", "text": "* {url} {summary}"}
    stack.configure(site={"platform": "github", "layout": "{content}", "insert": [entry]})
    stack.submit(summary="Short")
    stack.settle()
    return stack.internet["github"].sites["ada/site"].git


@pytest.mark.parametrize("mishap", [None, "request lost", "response lost"])
@pytest.mark.parametrize("overtaken", [False, True])
def test_an_edit_of_nothing_but_an_entry_is_committed(stack, mishap, overtaken):
    git = with_summary_in_the_index(stack)
    for summary in ("Short and sweet", "Short and", "Other"):
        if mishap:
            stack.fault("github", mishap, on="edit")
        if overtaken:
            stack.submit(summary=f"{summary} sour")
            stack.tick()
        stack.submit(summary=summary)
        stack.settle()
        (line,) = [each for each in git.read("index.html").decode().split("\n") if "* " in each]
        assert (line.split(maxsplit=2)[2], stack.effect().flagged) == (summary, False)


def test_a_retraction_removes_an_entry_whose_edit_never_arrived(stack):
    git = with_summary_in_the_index(stack)
    stack.fault("github", "request lost", on="edit", times=2)
    stack.submit(summary="Other")
    for _ in range(2):
        stack.tick()
        stack.advance(10 * MINUTE)
    assert b"Short" in git.read("index.html")
    assert stack.retract(stack.effect())["status"] == "ok"
    assert b"* " not in git.read("index.html")


@pytest.mark.parametrize("platform", ["linkedin", "slack"])
def test_a_moved_articles_new_link_reaches_the_text(stack, platform):
    stack.configure(it={"platform": platform, "update": True})
    for url in (ARTICLE["url"], MOVED):
        stack.internet.pages.serve(url, "<html></html>", mime="text/html")
        stack.submit(id="once", url=url)
        stack.settle()
    (post,) = stack.posts(platform)
    assert MOVED in post.text


def test_a_new_link_that_only_a_card_would_show_is_asked_about(stack):
    stack.configure(it={"platform": "linkedin", "update": True, "text": "{title}"})
    for url in (ARTICLE["url"], MOVED):
        stack.internet.pages.serve(url, "<html></html>", mime="text/html")
        stack.submit(id="once", url=url)
        stack.settle()
    assert "card" in stack.effect().uncorrected.text


def test_a_page_keeps_its_date_and_its_entries_follow_even_after_a_lost_answer(stack):
    publish(stack, site="github")
    stack.advance(3 * DAY)
    git = stack.internet["github"].sites["ada/site"].git
    sitemap, log = git.read("sitemap.xml"), git.read("LOG.md")
    stack.fault("github", "response lost", on="edit")
    for word in ("enough", "plenty"):
        submit(stack, word)
        stack.tick()
    stack.settle()
    assert git.read("index.html").count(b"Once is") == 1 and b"plenty" in git.read("index.html")
    assert (git.read("sitemap.xml"), git.read("LOG.md")) == (sitemap, log)
    stack.retract(stack.effect())
    assert b"Once is" not in git.read("index.html")


def test_a_photos_caption_is_edited_on_telegram(stack):
    stack.internet.pages.serve(ARTICLE["image"], picture(), mime="image/jpeg")
    publish(stack, chat=CHAT | {"upload_image": True})
    submit(stack, "enough")
    stack.settle()
    assert stack.posts("telegram")[0].data["image"]
    assert versions(stack, "telegram") == ["enuogh", "enough"]


def test_a_nostr_edit_that_reached_too_few_relays_is_passed_on(stack):
    relays = [f"wss://relay{number}.example" for number in (1, 2, 3)]
    publish(stack, long={"platform": "nostr", "form": "article", "relays": relays})
    stack.fault("nostr", "request lost", on="edit", times=2)
    submit(stack, "enough")
    stack.settle()
    for relay in stack.internet["nostr"].relays.values():
        (event,) = relay.events.values()
        assert "Once is enough" in event["content"]


def test_a_frozen_event_that_is_sent_again_after_an_edit_is_then_corrected(stack):
    stack.configure(long={"platform": "nostr", "form": "article"})
    stack.fault("nostr", "request lost")
    stack.fault("nostr", "rejected")
    submit(stack, "enuogh")
    stack.settle(10 * MINUTE)
    stack.advance(10 * MINUTE)
    submit(stack, "enough")
    assert stack.resolve(stack.effect(), "not-posted")["status"] == "ok"
    stack.settle()
    assert versions(stack, "nostr") == ["enuogh", "enough"]


@pytest.mark.parametrize("platform", ["devto", "github"])
def test_a_copy_that_landed_although_its_answer_was_a_429_is_ours(stack, platform):
    stack.configure(it=platform)
    stand_in, refused = stack.internet[platform], []

    def repeating_proxy(request):
        response = stack.internet.handle_request(request)
        if stand_in.publishes(request) and not refused:
            refused.append(request)
            return stand_in.throttle(request, 60)
        return response

    stack.transport = httpx.MockTransport(repeating_proxy)
    submit(stack, "enuogh")
    stack.tick()
    assert stack.effect().untouched
    submit(stack, "enough")
    stack.settle()
    (post,) = stack.posts(platform)
    assert "Once is enough" in post.text and not stack.effect().adopted


def test_a_repost_is_corrected_in_its_own_words_and_keeps_its_tracked_link(stack):
    publish(stack, chat=CHAT | {"utm": True, "again_text": "Again: {title} {url}"})
    stack.repost()
    submit(stack, "enough")
    stack.settle()
    first, again = (post.text for post in stack.posts("telegram"))
    assert first.startswith("Once is enough") and again.startswith("Again: Once is enough")
    assert "utm_source=" in first and "utm_source=" in again
