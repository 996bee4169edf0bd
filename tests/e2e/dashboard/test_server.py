"""The fence around the dashboard, and what its pages and buttons do, over plain HTTP."""

import dataclasses
import threading
from pathlib import Path

import httpx
import pytest
from lxml import html
from msgspec.structs import replace

from postonce.clock import MINUTE
from postonce.errors import InputError
from postonce.model.transitions import Change
from postonce.net.public import public_transport
from postonce_cli.dashboard import serve, serving
from postonce_client import Client, Failure
from postonce_sandbox.server import Server
from tests.unit.health.person import articles, lose_answer


def read(client, path="", **params):
    response = client.get(path, params=params)
    assert response.status_code == 200, response.text
    return html.fromstring(response.text)


def words(element):
    return " ".join(element.text_content().split())


def press(client, page, decision, **fields):
    """The notice on the page that follows."""
    (form,) = page.xpath("//form[.//button[@value=$value]]", value=decision)
    data = {each.name: each.value for each in form.xpath(".//input[@type='hidden']")}
    data |= {"decision": decision, **fields}
    response = client.post("decide", data=data, follow_redirects=True)
    return words(html.fromstring(response.text).find_class("notice")[0])


@pytest.fixture
def asked(stack):
    stack.configure(it="telegram")
    lose_answer(stack)
    effect = stack.effect()
    return {"decision": "skip", "effect": f"{effect.version} {effect.key}"}


def test_it_listens_on_loopback_with_a_new_secret_each_time(url, person):
    with serving(person.client) as other:
        assert httpx.URL(url).host == "127.0.0.1"
        assert httpx.URL(url).path != httpx.URL(other).path


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "rebound.example", "Origin": "http://rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_another_host_or_origin_can_neither_read_nor_act(stack, client, asked, headers):
    answers = [client.get(path, headers=headers) for path in ("", "image?name=x")]
    form = asked | {"version": "0", "text": "Words", "to": "it", "send": "yes"}
    for path, decision in {"decide": "skip", "steer": "pause", "note": ""}.items():
        data, files = form | {"decision": decision}, {"images": b"GIF89a"}
        answers.append(client.post(path, data=data, files=files, headers=headers))
    assert {answer.status_code for answer in answers} == {403}
    assert stack.effect().state == "attention" and not stack.control().pauses.everything


def test_acting_takes_the_secret_an_origin_and_a_post(stack, client, url, asked):
    for wrong in ("/", "/decide", f"/{'x' * 32}/decide", "/%C3%A9/"):
        for answer in (client.get(to := httpx.URL(url).join(wrong)), client.post(to, data=asked)):
            assert answer.status_code == 403
            assert httpx.URL(url).path not in f"{answer.text}{answer.headers}"
    assert httpx.post(f"{url}decide", data=asked, trust_env=False).status_code == 403
    assert client.get("decide", params=asked).status_code == 404
    assert stack.effect().state == "attention"
    assert client.post("decide", data=asked).status_code == 303
    assert stack.effect().state == "skipped"


def test_bad_requests_get_a_plain_answer_under_the_same_policy(client, asked):
    answers = [
        client.get("effect"),
        client.get("effect", params={"key": "none"}),
        client.get("article", params={"id": "none"}),
        client.get("base.html"),
        client.post("decide", data={"decision": "skip", "effect": "latest key"}),
        client.get("articles", params={"from": "nan x", "to": "nowhere", "q": "%ff \\ http://["}),
        client.get("calendar", params={"day": "9999-12-31"}),
        client.get("image", params={"name": "https://blog.example/once.jpg"}),
        client.post("decide", data=asked | {"url": "x" * 3 * 2**20}),
    ]
    statuses = [400, 404, 404, 404, 400, 200, 400, 404, 413]
    assert [answer.status_code for answer in answers] == statuses
    for answer in answers:
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'")


def test_too_early_and_stale_answers_are_reported(stack, client, asked):
    assert "may still land" in press(client, read(client), "not-posted")
    page = read(client)
    stack.advance(10 * MINUTE)
    stack.fault("telegram", "response lost")
    press(client, page, "not-posted")
    stack.advance(10 * MINUTE)
    assert "changed since" in press(client, page, "not-posted", ticket="another tab's")
    assert len(stack.posts("telegram")) == 2


def test_a_lost_answer_of_the_writer_is_not_called_a_refusal(stack, client, asked, monkeypatch):
    resolve = Client.resolve

    def unanswered(*given, **named):
        resolve(*given, **named)
        raise Failure("AWS did not answer")

    monkeypatch.setattr(Client, "resolve", unanswered)
    said = press(client, read(client), "posted")
    assert said.startswith("“Once is enough” is published on it. AWS did not answer")


def test_a_wrong_url_is_reported(stack, client, asked):
    assert "whole URL" in press(client, read(client), "posted", url="javascript:alert(1)")
    assert stack.effect().state == "attention"


def test_one_button_answers_for_a_whole_mailing(stack, client):
    stack.configure(news={"platform": "email", "recipients": ["a@example.com", "b@example.com"]})
    stack.submit()
    stack.fault("email", "request lost", times=2)
    stack.settle()
    assert "is published on news. news: 2 of 2 sent" in press(client, read(client), "not-posted")
    assert len(stack.posts("email")) == 2


def test_one_button_answers_for_all_that_a_config_edit_released(stack, client):
    stack.configure(it={"platform": "slack", "per_day": 1, "at": "09:00"})
    stack.submit(*articles(9))
    stack.run()
    stack.configure(it="slack")
    stack.run()
    stack.settle()
    assert len(stack.posts("slack")) == 5
    press(client, read(client), "approve")
    stack.settle()
    assert len(stack.posts("slack")) == 9


def test_an_effect_s_page_has_its_timeline_and_can_retract_it(stack, client):
    stack.configure(it="mastodon")
    lose_answer(stack, "mastodon")
    effect = stack.effect()
    assert read(client).xpath("//a[@class='live']/@href") == [stack.posts("mastodon")[0].url]
    page = read(client, "effect", key=effect.key)
    assert [words(each).lower() for each in page.xpath("//ol/li/p/b")] == [
        entry.what for entry in stack.history(effect)
    ]
    assert "is removed from it" in press(client, page, "retract")
    assert stack.posts("mastodon")[0].removed


def test_the_week_spreads_a_queue_over_its_days(stack, client):
    stack.configure(it={"platform": "slack", "per_day": 1, "at": "09:00"})
    stack.submit(*articles(9))
    days = [[words(b) for b in day.iter("b")] for day in read(client).find_class("day")]
    assert days == [[], *([f"Part {number}"] for number in range(6))]


def test_every_question_can_be_reached(stack, client, monkeypatch):
    monkeypatch.setattr("postonce_cli.dashboard.pages.overview.QUESTIONS", 2)
    stack.configure({"sources": {"inbox": {"queue": True, "hold": True}}}, it="slack")
    stack.submit(*articles(3))
    page = read(client)
    (more,) = page.xpath("//a[.='1 more question']/@href")
    pages = page, html.fromstring(client.get(client.base_url.join(more)).text)
    asked = [words(title) for each in pages for title in each.xpath("//h3/bdi")]
    assert asked == ["Part 0", "Part 1", "Part 2"]


def test_a_form_leads_back_only_to_the_dashboard(client, url, asked):
    answer = client.post("decide", data=asked | {"back": "//other.example/?a=b"})
    assert answer.headers["Location"].startswith(f"{httpx.URL(url).path}?")


def test_a_preview_fetches_nothing_from_a_private_address(stack, person):
    asked = []
    private = Server(lambda request: asked.append(request) or httpx.Response(200))
    stack.configure({"sources": {"inbox": {"queue": True, "hold": True}}}, sky="bluesky")
    stack.submit(url=f"{private.url}/page", image=f"{private.url}/a.png", summary=None, body=None)
    owner = person.client
    owner.home.outside = dataclasses.replace(owner.home.outside, web_transport=public_transport)
    with serving(owner) as url, httpx.Client(base_url=url, trust_env=False) as client:
        page = read(client)
        image = client.get(client.base_url.join(page.xpath("//main//img/@src")[0]))
    private.close()
    assert "not a public address" in words(page) and "could not be fetched" in image.text
    assert asked == []


def test_strangers_words_stay_text_and_only_web_urls_are_links(stack, client):
    markup = '"><script>alert(1)</script><img src=x onerror=alert(1)>'
    body = f"{markup} [a](javascript:alert(1)) [b](mailto:a@b.c) ![c](https://blog.example/c.png)"
    later = {"platform": "devto", "at": "09:00"}
    stack.configure(**{markup: "slack", "blind": "telegram", "sky": "bluesky", "later": later})
    lose_answer(stack, title=markup, summary=markup, body=body, image_alt=markup, tags=[markup])
    assert "<script>" in stack.effect(markup).title

    def poison(effect):
        receipts = [replace(post.receipt, url="javascript:alert(1)") for post in effect.posts]
        posts = tuple(replace(p, receipt=r) for p, r in zip(effect.posts, receipts, strict=True))
        return Change(replace(effect, posts=posts, reason=f"Look at javascript:x {markup}"), "read")

    pages = []
    for effect in stack.effects():
        stack.ledger.effects.amend(effect.key, poison)
        pages += [
            read(client, "effect", key=effect.key),
            read(client, "article", id=effect.article),
        ]
    pages += [read(client, path) for path in ("", "calendar", "accounts")]
    for page in (read(client, "articles", q=markup), *pages):
        assert markup in page.text_content()
        assert all(source.startswith("/") for source in page.xpath("//@src"))
        assert not page.xpath("//script | //*[@onerror]")
        assert all(href.startswith(("/", "#", "https://")) for href in page.xpath("//@href"))


def test_a_stack_without_a_config_says_how_to_get_one(client):
    assert "postonce deploy --config-only" in words(read(client))


def test_a_port_in_use_is_refused_plainly(url, person):
    with pytest.raises(InputError, match="choose another"):
        serve(person.client, port=httpx.URL(url).port)


def test_the_browser_s_command_line_does_not_hold_the_secret(person, monkeypatch):
    announced, opened = [], []

    def browse(uri):
        page = Path.from_uri(uri)
        opened.extend([uri, page.read_text(), page.parent.stat().st_mode & 0o077])
        raise KeyboardInterrupt

    monkeypatch.setattr("webbrowser.open", browse)
    serve(person.client, open_browser=True, announce=announced.append)
    uri, page, others_rights = opened
    assert announced[0] in page and httpx.URL(announced[0]).path not in uri
    assert others_rights == 0


def test_a_stock_that_an_edit_of_the_config_released_is_one_question(stack, client):
    stack.configure(it={"platform": "discord", "per_day": 1})
    stack.submit(*articles(8))
    stack.configure(it="discord")
    stack.run()
    assert client.get("").text.count("An edit of the config made") == 1


def test_the_calendar_lists_the_articles_with_no_time_a_page_at_a_time(stack, client, monkeypatch):
    monkeypatch.setattr("postonce_cli.dashboard.pages.calendar.TIMELESS", 2)
    stack.configure(it="slack")
    stack.invoke("publish", {"action": "pause", "version": 0})
    stack.submit(*articles(5))
    address, pages = ["calendar"], []
    while address:
        page = html.fromstring(client.get(client.base_url.join(address[0])).text)
        pages.append([words(each) for each in page.xpath("//*[@id='timeless']//li/a")])
        address = page.xpath("//a[contains(., 'older article')]/@href")
    assert pages == [["Part 4", "Part 3"], ["Part 2", "Part 1"], ["Part 0"]]
    (back,) = page.xpath("//a[. = 'Newer articles']/@href")
    assert "from=2" in back


def test_the_overview_reads_the_ledger_while_health_does(stack, client, monkeypatch):
    stack.configure(it="slack")
    both = threading.Barrier(2, timeout=20)

    def together(method):
        def waiting(*given):
            both.wait()
            return method(*given)

        return waiting

    for name in ("health", "snapshot"):
        monkeypatch.setattr(Client, name, together(getattr(Client, name)))
    assert "0 posts scheduled" in words(read(client))
