"""Several images, content warnings and a note's words, as each platform is given them."""

import json

import httpx
import pytest

from postonce.articles.model import Article, Picture
from postonce.articles.notes import note
from postonce.delivery import preview
from postonce.platforms.nostr.events import npub
from tests.support.harness import ARTICLE
from tests.support.photos import COLOURS, photo, uploaded

ALTS = [f"All {colour}" for colour in COLOURS]
PUBLIC = [{"url": f"https://blog.example/{c}.jpg", "alt": f"All {c}"} for c in COLOURS]


def posted(stack, platform, words="Four birds", *, images=None, **fields):
    stack.configure(it=platform)
    images = uploaded(stack) if images is None else images
    assert stack.submit({"note": words, "images": images, **fields})["status"] == "ok"
    stack.settle()
    (post,) = stack.posts(platform)
    assert stack.effect().state == "published"
    return post


def test_x_gets_four_images_each_described_and_marked(stack):
    post = posted(stack, "x", content_warning="Birds")
    media = [stack.internet["x"].media[id] for id in post.data["media"]]
    assert [(each["alt"], each["warning"]) for each in media] == [
        (a, {"other": True}) for a in ALTS
    ]
    assert post.text == "CW: Birds\n\nFour birds"


def test_telegram_gets_one_album_and_a_retraction_removes_all_of_it(stack):
    post, others = posted(stack, "telegram", content_warning="Birds"), stack.internet["telegram"]
    assert post.data["asked"]["has_spoiler"]
    assert [each["has_spoiler"] for each in others.album_photos.values()] == [True] * 3
    stack.retract(stack.effect())
    stack.settle()
    assert post.removed
    assert not any(others.album_photos.values())


def test_telegrams_error_about_one_photo_of_an_album_is_no_proof_of_absence(stack):
    stack.configure(it="telegram")
    error = {
        "ok": False,
        "description": 'Bad Request: failed to send message #2 with the error "X"',
    }
    stack.transport = httpx.MockTransport(
        lambda request: (
            httpx.Response(400, json=error)
            if request.url.path.endswith("sendMediaGroup")
            else stack.internet.handle_request(request)
        )
    )
    stack.submit({"note": "Birds", "images": uploaded(stack)})
    stack.settle()
    assert stack.effect().state == "attention"


def test_only_a_caption_has_telegrams_lower_limit(stack):
    assert len(posted(stack, "telegram", "a" * 2000, images=[]).text) == 2000
    assert "1,024" in stack.submit({"note": "b" * 2000, "images": uploaded(stack)})["message"]


@pytest.mark.parametrize("platform", ["instagram", "threads"])
def test_a_carousel_waits_for_its_images_and_makes_them_once(stack, platform):
    stack.internet[platform].processing_seconds = 90
    post = posted(stack, platform)
    assert [alt for _, alt in post.data["images"]] == ALTS
    assert len(stack.internet[platform].containers) == 5


def test_a_carousel_whose_image_fails_is_made_again(stack):
    stack.internet["threads"].failing_containers = 1
    post = posted(stack, "threads", content_warning="Birds")
    assert (len(post.data["images"]), post.data["spoiler"]) == (4, True)


def test_facebook_and_linkedin_get_four_images_with_their_alt_text(stack):
    assert [each["alt"] for each in posted(stack, "facebook").data["photos"]] == ALTS
    stack.configure(it="linkedin")
    stack.submit({"note": "More birds", "images": uploaded(stack)})
    stack.settle()
    images = stack.posts("linkedin")[0].data["content"]["multiImage"]["images"]
    assert [each["altText"] for each in images] == ALTS


def test_an_articles_images_take_the_place_of_its_card(stack):
    for each, colour in zip(PUBLIC, COLOURS, strict=True):
        stack.internet.pages.serve(each["url"], photo(colour), mime="image/jpeg")
    stack.configure(it="bluesky")
    stack.submit(image=None, image_alt=None, images=PUBLIC)
    stack.settle()
    embed = stack.posts("bluesky")[0].data["record"]["embed"]
    assert [each["alt"] for each in embed["images"]] == ALTS


@pytest.mark.parametrize("case", ["hugo", "no link in the text"])
def test_the_card_stays_where_images_were_not_meant_to_replace_it(stack, case):
    for each, colour in zip(PUBLIC, COLOURS, strict=True):
        stack.internet.pages.serve(each["url"], photo(colour), mime="image/jpeg")
    hugo = {"images": [each["url"] for each in PUBLIC], "source_file": {"generator": "hugo"}}
    settings = {} if case == "hugo" else {"text": "{title}"}
    stack.configure(it={"platform": "bluesky", **settings}, fb={"platform": "facebook", **settings})
    stack.submit(image=None, image_alt=None, **hugo if case == "hugo" else {"images": PUBLIC})
    stack.settle()
    card = stack.posts("bluesky")[0].data["record"]["embed"]["external"]
    assert card["uri"] == ARTICLE["url"] and card["thumb"]
    (post,) = stack.posts("facebook")
    assert ARTICLE["url"] in f"{post.text} {post.data}"


@pytest.mark.parametrize(
    ("warning", "label"),
    [
        ("Sussex spoilers", "graphic-media"),
        ("explicit language", "graphic-media"),
        ("Sexual assault", "graphic-media"),
        ("young adult fiction", "graphic-media"),
        ("gore, nudity", "graphic-media"),
        ("Art (NSFW)", "sexual"),
        ("nsfw, porn", "porn"),
    ],
)
def test_blueskys_label_hides_the_images_and_calls_nothing_sexual_by_chance(stack, warning, label):
    post = posted(stack, "bluesky", images=uploaded(stack, 1), content_warning=warning)
    assert [each["val"] for each in post.data["record"]["labels"]["values"]] == [label]
    written = note("Hi", images=[Picture(file="a")], content_warning=warning)
    shown = preview.entry(written, [stack.config.destinations["it"]], None)
    assert f'label "{label}"' in shown["notes"]["it"][0]


def test_slack_shows_public_images_and_keeps_a_notes_signs_and_mentions(stack):
    post = posted(stack, "slack", "a < b & <!channel> <@U012345678>", images=PUBLIC)
    assert [each["fallback"] for each in post.data["attachments"]] == ALTS
    assert post.text == "a &lt; b &amp; &lt;!channel&gt; <@U012345678>"


def test_nostr_gets_tags_for_a_notes_warning_images_mention_and_hashtag(stack):
    friend = "ab" * 32
    words = f"Hi nostr:{npub(friend)} #Birds"
    post = posted(stack, "nostr", words, images=PUBLIC[:1], content_warning="Beaks")
    (event,) = [e for r in stack.internet["nostr"].relays.values() for e in r.events.values()]
    assert post.text == f"{words}\n\n{PUBLIC[0]['url']}"
    assert event["tags"] == [
        ["imeta", f"url {PUBLIC[0]['url']}", "alt All red"],
        ["p", friend],
        ["t", "birds"],
        ["content-warning", "Beaks"],
    ]


def test_a_webhook_can_tell_a_note_from_an_article(stack):
    posted(stack, "webhook", images=PUBLIC)
    event = json.loads(next(ask for _, name, ask in stack.calls if name == "platform").content)
    assert (event["type"], event["data"]["images"]) == ("note.published", PUBLIC)


@pytest.mark.parametrize("platform", ["linkedin", "whop"])
def test_a_notes_punctuation_is_not_read_as_markup(platform):
    words = r"(a) *b* C:\_x [d] #tag @ann https://example.com/a_b_"
    entry = preview.entry(note(words), [preview.unconfigured(platform)])
    (part,) = entry["posts"][platform]
    assert part["shown"] == words
    assert r"\*b\*" in part["text"]
    assert " #tag" in part["text"]


@pytest.mark.parametrize(
    ("platform", "warning", "said"),
    [
        ("slack", "", "only a public address"),
        ("nostr", "", "only a public address"),
        ("webhook", "", "only a public address"),
        ("telegram", "", "no alt text"),
        ("whop", "", "no alt text"),
        ("linkedin", "Birds", "marked as sensitive"),
        ("devto", "", "no notes"),
    ],
)
def test_what_a_platform_cannot_take_is_a_note_in_the_preview(platform, warning, said):
    images = [Picture(file="/a.jpg", alt="A bird")]
    written = note("Birds", images=images, content_warning=warning)
    assert said in preview.entry(written, [preview.unconfigured(platform)])["notes"][platform][0]


@pytest.mark.parametrize(("words", "has_card"), [("See {url}", False), ("Type ${url}", True)])
def test_images_replace_the_card_only_if_the_text_will_have_the_link(words, has_card):
    article = Article(
        title="Birds",
        url=ARTICLE["url"],
        image=PUBLIC[0]["url"],
        images=tuple(Picture(**each) for each in PUBLIC),
        text={"bluesky": (words,)},
    )
    (part,) = preview.entry(article, [preview.unconfigured("bluesky")])["posts"]["bluesky"]
    assert ("card" in part) == has_card
