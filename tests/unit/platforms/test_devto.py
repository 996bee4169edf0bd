import json
from dataclasses import replace

import httpx
import msgspec
import pytest

from postonce.articles.model import SourceFile
from postonce.clock import DAY, HOUR, MINUTE
from postonce.compose.model import CannotCompose
from postonce.model.outcomes import (
    Confirmed,
    Misconfigured,
    Missing,
    NeedsPerson,
    NotYet,
    PermanentlyRejected,
    Published,
    Unavailable,
    Unknown,
)
from tests.support.harness import START, Stack
from tests.unit.platforms.rig import Rig, article, settings_of

URL = "https://blog.example/one"


@pytest.fixture
def rig():
    return Rig("devto")


def stored(rig, article):
    outcome = rig.send(article)
    return rig.stand_in.articles[int(outcome.receipt.id)]


def by_hand(rig, **fields):
    return rig.stand_in.write_by_hand(rig.settings, **{"title": "Article one"} | fields)


def look(rig, article):
    return [
        int(receipt.id)
        for receipt in rig.start().find_announcements(rig.job(article), rig.clock.now())
    ]


def try_from_the_top(rig, job):
    platform = rig.start()
    assert platform.find_announcements(job, 0) == []
    platform.prepare(job)
    return platform.send(job, platform.build(job))


def reserved(rig, live_at):
    platform, job = rig.start(), replace(rig.job(article()), live_at=live_at)
    platform.prepare(job)
    return platform, job, platform.build(job)


def test_a_draft_comes_first_and_one_write_publishes_it(rig):
    cover = "https://blog.example/cover.png"
    platform, job, payload = rig.frozen(article(summary="About it.", image=cover))
    assert (len(rig.stand_in.articles), rig.posts) == (1, [])
    receipt = platform.send(job, payload).receipt
    request = rig.requests[-1]
    assert (request.method, request.url) == ("PUT", f"https://dev.to/api/articles/{receipt.id}")
    assert request.headers["Accept"] == "application/vnd.forem.api-v1+json"
    assert json.loads(request.content)["article"] == {
        "title": "Article one",
        "body_markdown": "Body.",
        "description": "About it.",
        "tags": [],
        "canonical_url": URL,
        "main_image": cover,
        "published": True,
    }
    assert platform.send(job, payload).receipt == receipt
    assert [post.url for post in rig.posts] == [receipt.url]
    assert "temp-slug" not in receipt.url


def test_a_summary_is_never_published_as_the_article(rig):
    with pytest.raises(CannotCompose, match="only a summary"):
        rig.job(article(markdown="", summary="The first lines…"))


def test_an_article_without_a_title_makes_no_draft(rig):
    with pytest.raises(PermanentlyRejected, match="title"):
        rig.frozen(article(title=""))
    assert not rig.stand_in.articles


def test_a_lost_draft_is_used_again_with_the_articles_latest_words(rig):
    platform = rig.start()
    rig.fault("response lost", on="any")
    with pytest.raises(Unavailable):
        platform.prepare(rig.job(article(id="one")))
    edited = article(id="one", title="Renamed", url="https://blog.example/moved", markdown="New.")
    assert isinstance(try_from_the_top(rig, rig.job(edited)), Published)
    (only,) = rig.stand_in.articles.values()
    assert (only.title, only.body_markdown, only.published) == ("Renamed", "New.", True)


def test_a_deleted_draft_is_made_again(rig):
    platform, job, payload = rig.frozen(article())
    rig.stand_in.articles.clear()
    assert isinstance(platform.send(job, payload).problem, NotYet)
    assert isinstance(try_from_the_top(rig, job), Published)


@pytest.mark.parametrize("fields", [{}, {"title": "Another title", "canonical_url": URL}])
def test_a_persons_draft_is_left_alone(rig, fields):
    draft = by_hand(rig, **fields)
    with pytest.raises(NeedsPerson, match=draft.url):
        look(rig, article())


def test_our_draft_of_another_article_with_this_title_only_makes_it_wait(rig):
    rig.frozen(article(url=None, id="last week"))
    job = rig.job(article(url=None, id="this week"))
    with pytest.raises(NotYet) as wait:
        try_from_the_top(rig, job)
    rig.clock.at = wait.value.retry_at
    assert try_from_the_top(rig, job).receipt.id == str(max(rig.stand_in.articles))
    assert len(rig.stand_in.articles) == 2


@pytest.mark.parametrize(
    ("theirs", "ours", "same"),
    [
        ({"title": "Old", "canonical_url": "http://blog.example/one/?utm_source=x"}, {}, True),
        (
            {"title": "Old", "canonical_url": "https://e.io/1"},
            {"aliases": ("https://e.io/1",)},
            True,
        ),
        ({"title": "article  ONE"}, {}, True),
        ({"title": "Rust → Go"}, {"title": "Rust → Go"}, True),
        ({"canonical_url": URL}, {"url": None, "id": "one"}, True),
        ({"title": "Links", "canonical_url": "https://blog.example/0"}, {"title": "Links"}, False),
        ({"title": "C# tips"}, {"title": "C++ tips"}, False),
        ({"title": "🎉"}, {"title": "🔥"}, False),
    ],
)
def test_an_article_is_known_by_its_canonical_url_or_else_its_title(rig, theirs, ours, same):
    earlier = by_hand(rig, published=True, **theirs)
    assert look(rig, article(**ours)) == ([earlier.id] if same else [])


ESSAY = "A retry is not a repair. Read first, and write only when you hold the intent."


@pytest.mark.parametrize(
    ("body", "same"),
    [
        (f"---\ntags: aws\n---\n{ESSAY.replace('hold', '*keep*')}\n\nThanks for reading!", True),
        ("A retry is not a repair. [Read on](https://elsewhere.example/a/long/way/off)", True),
        ("This week: a repair of the roof, and the intent to read more.", False),
    ],
)
def test_an_earlier_issue_of_a_column_is_not_taken_for_this_one(rig, body, same):
    earlier = by_hand(rig, published=True, body_markdown=body)
    assert look(rig, article(url=None, id="this week", markdown=ESSAY)) == [earlier.id] * same


def test_the_whole_list_is_read_however_old_or_far_ahead(rig):
    old = by_hand(rig, published=True)
    rig.clock.sleep(900 * DAY)
    for number in range(7):
        by_hand(rig, title=f"Other {number}", published=bool(number % 2))
    ahead = by_hand(rig, title="Article two", published=True, published_at="2031-01-01T00:00:00Z")
    rig.stand_in.page_size = 2
    assert look(rig, article()) == [old.id]
    assert look(rig, article("two")) == [ahead.id]
    rig.fault("error", on="list", skip=4)
    with pytest.raises(Unavailable):
        look(rig, article("two"))


def test_a_canonical_url_that_a_stranger_holds_is_no_receipt(rig):
    rig.stand_in.plant({"account": rig.stand_in.other_account}, title="Article one", url=URL)
    platform, job, payload = rig.frozen(article())
    assert isinstance(platform.send(job, payload), Unknown)
    assert platform.find_sent(job, rig.sent(payload)).matches == ()


def test_a_draft_gives_up_a_canonical_url_that_another_article_has_taken_since(rig):
    platform, job, _ = rig.frozen(article())
    by_hand(rig, title="Herons", body_markdown="They stand.", canonical_url=URL, published=True)
    platform.find_announcements(job, 0)
    platform.prepare(job)
    assert isinstance(platform.send(job, platform.build(job)), Published)


def test_a_twin_that_won_the_race_for_the_canonical_url_is_found(rig):
    platform, job, payload = rig.frozen(article())
    twin = rig.stand_in.plant(rig.settings, title="Article one", url=URL)
    assert isinstance(platform.send(job, payload), Unknown)
    assert [each.id for each in platform.find_sent(job, rig.sent(payload)).matches] == [twin.id]


def test_an_article_unpublished_before_recovery_is_not_taken_for_unsent(rig):
    platform, job, payload = rig.frozen(article())
    sent = rig.sent(payload)
    platform.send(job, payload)
    rig.stand_in.remove(rig.posts[0])
    with pytest.raises(NeedsPerson, match="unpublished"):
        platform.find_sent(job, sent)


def test_a_reserved_article_goes_live_at_its_time(rig):
    live_at = rig.clock.now() + DAY
    platform, job, payload = reserved(rig, live_at)
    receipt = platform.send(job, payload).receipt
    assert receipt.at == rig.posts[0].public_at == live_at
    assert platform.verify(job, receipt) == Confirmed(receipt)
    assert not platform.services.page_is_live(receipt.url)
    rig.clock.at = live_at
    assert platform.services.page_is_live(receipt.url)


def test_a_resend_survives_a_time_that_has_passed(rig):
    _, job, payload = reserved(rig, rig.clock.now() + MINUTE)
    rig.clock.sleep(HOUR)
    assert rig.start().send(job, payload).receipt.at == rig.clock.now()


def test_requests_keep_to_the_limits_within_a_run_and_between_runs(rig):
    for name in "abc":
        rig.send(article(name))
    rig.clock.sleep(MINUTE)
    rig.stand_in.limits_reads, rig.stand_in.page_size = True, 1
    look(rig, article())
    assert (len(rig.posts), rig.stand_in.throttled) == (3, 0)


def test_the_stand_in_takes_one_write_a_second(rig):
    client = httpx.Client(transport=rig.internet, headers={"api-key": rig.credentials["token"]})
    answers = [
        client.post("https://dev.to/api/articles", json={"article": {"title": title}})
        for title in "ab"
    ]
    assert [answer.status_code for answer in answers] == [201, 429]


@pytest.mark.parametrize("blank", ["", "\n \n"])
def test_front_matter_in_a_body_stays_text(rig, blank):
    body = f"{blank}---\ntitle: Taken over\npublished: true\n---\nWords."
    platform, job, payload = rig.frozen(article(markdown=body))
    assert rig.posts == []
    receipt = platform.send(job, payload).receipt
    assert rig.posts[0].text.startswith("Article one")
    assert "title: Taken over" in rig.posts[0].text
    platform.retract(job, receipt)
    assert rig.posts[0].removed


BRACE = "<span>{</span>"


@pytest.mark.parametrize(
    ("html", "sent"),
    [
        ("Use {% embed x %}.", f"Use {BRACE}% embed x %}}."),
        ("{{{ a }}} or {{}}", f"{BRACE}{BRACE}{{ a }}}}}} or {BRACE}{{}}}}"),
        ("&#123;% x %}", f"{BRACE}% x %}}"),
        ("<a href='https://e.io/{{x}}'>a</a>", "[a](https://e.io/%7B%7Bx%7D%7D)"),
        ("<code>{%- endraw %}</code>", f"<code>{BRACE}%- endraw %}}</code>"),
        ("<x-forem tag='{% user ben %}'>a</x-forem>", "a"),
        ("Thanks, @ben and @_jess!", "Thanks, @\u2060ben and @\u2060\\_jess!"),
        ("@a<pre>@cache</pre><code>@b</code>", "@\u2060a\n\n```\n@cache\n```\n\n`@b`"),
        ("Write src='data:x' or ~~~js", "Write src&#61;'data:x' or \\~\\~\\~js"),
    ],
)
def test_liquid_and_mentions_from_a_feed_stay_text(rig, html, sent):
    assert stored(rig, article(markdown="", html=html)).body_markdown == sent


@pytest.mark.parametrize(
    "body",
    [
        "```jinja\n{% if a %}{{ b }}{% endif %}\n@property\n```",
        "`{{ a }}` and `@b` and {a} and 5% off",
        "me@example.com, https://medium.com/@me, [@me](https://e.org/@me)",
        "{% embed https://github.com/ada/a_b_c %}\n\n{% user ada %}",
        "{% details How it works %}\n\nLike *so*.\n\n{% enddetails %}",
        "So {% katex inline %}x^2{% endkatex %} it is.",
        "- a\n    - b\n- c\n\n> d\n\n| e |\n| :-- |\n| f |\n\ng[^1]\n\n[^1]: h",
    ],
)
def test_code_addresses_and_a_files_own_devto_tags_are_untouched(rig, body):
    assert stored(rig, article(markdown=body)).body_markdown == body


@pytest.mark.parametrize(
    ("body", "sent"),
    [
        ("One line\nand its rest.  \nA break.", "One line and its rest.<br>A break."),
        ("~~~js\na()\n~~~\n\n    b()", "```js\na()\n```\n\n```\nb()\n```"),
        ("````\n```\n````", "<pre><code>&#96;&#96;&#96;</code></pre>"),
        ("```\n[1]: a\n```", "<pre><code><span>[</span>1]: a</code></pre>"),
        ("- a\n\n  b\n  - c", "<ul><li><p>a</p><p>b</p><ul><li>c</li></ul> </li></ul>"),
        ("3. c\n4. d", '<ol start="3"><li>c</li><li>d</li></ol>'),
        ("un*believ*able, 10<sup>3</sup>", "un<em>believ</em>able, 10<sup>3</sup>"),
        ("$$a_1 * b$$", "{% katex %}a_1 \\* b{% endkatex %}"),
        ("{{< youtube abcdefghij_ >}}", "{% youtube abcdefghij\\_ %}"),
        ("{{< gist ada 5e1f >}}", "{% gist https://gist.github.com/ada/5e1f %}"),
        ("[Up](#top)\n\n## Don't mix {#top}", "[Up](#dont-mix)\n\n## Don't mix"),
        ("![A plot](data:image/png;base64,AAAA)", f"[A plot (see the original article)]({URL})"),
    ],
)
def test_only_what_forem_renders_is_sent(rig, body, sent):
    assert stored(rig, article(markdown=body)).body_markdown == sent


def test_pelicans_code_in_a_list_gains_no_indentation(rig):
    story = article(
        markdown="- a\n\n\t\tif b:\n\t\t  c", source_file=SourceFile(generator="pelican")
    )
    assert stored(rig, story).body_markdown == "- a\n\n    ```\n    if b:\n      c\n    ```"


def test_code_that_forem_would_take_for_front_matter_is_sent_as_html(rig):
    sent = stored(rig, article(markdown="```\n---\ntitle: A\n---\n```")).body_markdown
    assert sent == "<pre><code>-&#45;-&#10;title: A&#10;-&#45;-</code></pre>"


def test_a_title_in_the_text_is_inert_and_the_owners_own_liquid_is_not():
    rig = Rig("devto", text=["{title}\n\n{body}\n\n{{% user me %}}"])
    text = rig.job(article(title="`@ben` *hi* {{ x }}")).text
    assert text.startswith(f"&#96;@\u2060ben&#96; \\*hi\\* {BRACE}&#123; x ")
    assert text.endswith("Body.\n\n{% user me %}")


@pytest.mark.parametrize(
    "body", ["~~~js\na\n~~~", "{% raw %}{{{% endraw %}}}", "{% nope %}", "{% details %}", "{{ a"]
)
def test_the_stand_in_saves_a_liquid_error_in_place_of_the_body(rig, body):
    client = httpx.Client(transport=rig.internet, headers={"api-key": rig.credentials["token"]})
    fields = {"title": "A", "body_markdown": body, "published": True}
    answer = client.post("https://dev.to/api/articles", json={"article": fields})
    assert answer.status_code == 201
    assert answer.json()["body_html"].startswith("Liquid syntax error")
    assert "Liquid syntax error" in rig.posts[0].text


def test_the_stand_in_refuses_an_inline_image(rig):
    client = httpx.Client(transport=rig.internet, headers={"api-key": rig.credentials["token"]})
    fields = {"title": "A", "body_markdown": '<img src="data:image/png;base64,AAAA">'}
    assert client.post("https://dev.to/api/articles", json={"article": fields}).status_code == 422


def test_a_draft_that_renders_as_an_error_is_never_published_until_it_is_mended(stack):
    stack.configure(dev="devto")
    stack.submit(body="{% details Never closed %}")
    stack.settle()
    assert (stack.effect().state, stack.posts("devto")) == ("failed", [])
    assert "'details' tag was never closed" in stack.effect().reason
    stack.submit(body="{% details Still open %}")
    stack.settle()
    assert (stack.effect().state, stack.posts("devto")) == ("failed", [])
    stack.submit(body="Liquid syntax error: it is a message that this article is about.")
    stack.settle()
    assert len(stack.posts("devto")) == len(stack.internet["devto"].articles) == 1


def test_the_series_is_passed_on_and_a_sensitive_cover_is_not(rig):
    saved = stored(rig, article(series="Tea", image="https://e.org/a.jpg", sensitive=True))
    assert (saved.series, saved.main_image) == ("Tea", None)


def test_tags_and_the_title_are_fitted(rig):
    tags = ("Machine-Learning", "C++", "machine learning", "!", "x" * 31, "Größe", "aws", "fifth")
    fitted = stored(rig, article(title="word " * 60, tags=tags))
    assert fitted.tags == ("machinelearning", "cpp", "größe", "aws")
    assert fitted.title.endswith("word…")
    assert look(rig, article(title="word " * 60, url=None, id="again")) == [fitted.id]


def test_the_ai_disclosure_is_sent_when_set(rig):
    disclosing = Rig("devto", ai_disclosure="some_ai")
    rig.stand_in.needs_disclosure = disclosing.stand_in.needs_disclosure = True
    assert stored(disclosing, article()).ai_disclosure_level == "some_ai"
    with pytest.raises(Misconfigured, match="ai_disclosure"):
        rig.send(article())


def test_retraction_makes_it_a_draft_again(rig):
    platform, job, payload = rig.frozen(article())
    receipt = platform.send(job, payload).receipt
    assert platform.receipt_at(job, receipt.url + "/") == receipt
    platform.retract(job, receipt)
    assert isinstance(platform.verify(job, receipt), Missing)
    assert not platform.services.page_is_live(receipt.url)
    rig.stand_in.articles.clear()
    platform.retract(job, receipt)


def test_a_retraction_that_a_persons_front_matter_overrules_says_so(rig):
    by_hand(rig, canonical_url=URL, body_markdown="---\npublished: true\n---\nWords.")
    platform, job = rig.start(), rig.job(article())
    (receipt,) = platform.find_announcements(job, 0)
    with pytest.raises(PermanentlyRejected, match="front matter"):
        platform.retract(job, receipt)


@pytest.mark.parametrize("server", ["https://dev.to", "https://dev.to/api/"])
def test_the_server_may_be_written_with_or_without_its_api_path(server):
    assert isinstance(Rig("devto", server=server).send(article()), Published)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"account": "ben"}, "account: .*postonce connect"),
        ({"reserve": "soon"}, "reserve: "),
        ({"reserve": "300w"}, "reserve: .*a year"),
        ({"ai_disclosure": "maybe"}, "ai_disclosure"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        settings_of("devto", **settings)


def test_reserve_is_the_lead_time():
    assert settings_of("devto", reserve="2d").lead_seconds == 2 * DAY
    assert settings_of("devto").lead_seconds == 0


def test_a_reserved_article_is_announced_only_once_it_is_live(stack):
    dev = {"platform": "devto", "at": "09:00", "reserve": "2d"}
    stack.configure(dev=dev, sky={"platform": "bluesky", "after": "dev"})
    stack.fault("devto", "response lost")
    stack.submit(url=None, id="once")
    stack.settle()
    (page,) = stack.posts("devto")
    assert (page.public_at, stack.posts("bluesky")) == (START + 21 * HOUR, [])
    stack.live_through(days=1)
    (post,) = stack.posts("bluesky")
    assert page.url in post.text
    assert post.created_at >= page.public_at


def test_two_ledgers_publish_one_draft(stack):
    other = Stack(internet=stack.internet, clock=stack.clock)
    for each in (stack, other):
        each.configure(dev="devto")
        each.submit(url=None, id="once")

    def overtake(when, name, request):
        if (when, name) == ("before", "platform") and request.method == "PUT":
            other.tick()

    stack.hook = overtake
    stack.settle()
    assert (stack.effect().state, other.effect().state) == ("published", "published")
    assert len(stack.internet["devto"].articles) == len(stack.posts("devto")) == 1


def test_recovery_does_not_publish_again_what_its_owner_has_just_unpublished(stack):
    stack.configure(dev="devto")
    stack.fault("devto", "response lost")

    def unpublish(when, name, request):
        if (when, name) == ("after", "platform") and request.method == "PUT":
            stack.internet["devto"].remove(stack.posts("devto")[0])

    stack.hook = unpublish
    stack.submit()
    stack.settle()
    assert [post.removed for post in stack.posts("devto")] == [True]
    assert stack.effect().state == "attention"
