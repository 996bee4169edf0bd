"""Matrix. What depends on the server is in tests/e2e/real/test_matrix.py, for Synapse too."""

import httpx
import lxml.html
import pytest

from postonce.articles.notes import note
from postonce.clock import HOUR
from postonce.model.outcomes import PermanentlyRejected, Unauthorized, Unavailable, Unknown
from postonce_sandbox.standins.matrix import PASSWORD, USER
from tests.unit.platforms.rig import IMAGE, Rig, kind_of, settings_of

PLAIN = r"!ban @room @ada:example.org [a](https://matrix.to/#/@ada:example.org) <b>*x*</b> &amp; \*"


@pytest.fixture
def rig():
    return Rig("matrix")


def content_of(rig, job):
    rig.post(job)
    return rig.posts[-1].data["content"]


def lose_a_request(stack):
    stack.configure(room="matrix")
    stack.submit()
    stack.fault("matrix", "request lost")
    stack.tick()
    assert stack.effect().state == "uncertain"


def test_a_title_is_no_markup_mention_or_command(rig):
    content = content_of(rig, rig.job(PLAIN))
    shown = lxml.html.fromstring(content["formatted_body"])
    assert [link.text for link in shown.iter("a")] == [rig.job().draft.link]
    for words in (content["body"], shown.text_content()):
        assert words.replace("\u200b", "").startswith(PLAIN)
        assert not words.startswith("!") and " @room" not in words and " @ada" not in words
    assert (content["m.mentions"], content["msgtype"]) == ({}, "m.notice")


def test_only_what_the_owner_wrote_mentions_anyone():
    rig = Rig("matrix", text=["**New** for @grace:example.org\n{body}"], notice=False)
    body = (
        "@room &#64;room @ada:example.org\n\n    @property\n\n![A heron](https://a.example/h.png)"
    )
    content = content_of(rig, rig.job(markdown=body))
    assert (content["m.mentions"], content["msgtype"]) == (
        {"user_ids": ["@grace:example.org"]},
        "m.text",
    )
    for html in (
        "<strong>New</strong>",
        "<code>@property",
        '<a href="https://a.example/h.png">A heron',
    ):
        assert html in content["formatted_body"]


def test_a_note_reads_as_written_and_its_mentions_work(rig):
    words = (
        "@room *v2* <is> out & about, @a_b:example.org\n- see https://a.example/b_(c)_d?e=1&f=2!"
    )
    content = content_of(rig, rig.job(note(words)))
    assert (
        content["body"] == words == lxml.html.fromstring(content["formatted_body"]).text_content()
    )
    assert content["m.mentions"] == {"user_ids": ["@a_b:example.org"], "room": True}
    assert 'href="https://a.example/b_(c)_d?e=1&amp;f=2"' in content["formatted_body"]


def test_a_warning_opens_the_text_and_hides_the_images(rig):
    content = content_of(rig, rig.job(note("Look", content_warning="spiders"), images=[IMAGE] * 2))
    assert content["body"] == "CW: spiders\n\nLook"
    shown = lxml.html.fromstring(content["formatted_body"])
    hidden = shown.xpath("//span[@data-mx-spoiler]/img/@src")
    assert [rig.stand_in.media[uri] for uri in hidden] == [IMAGE.data] * 2


@pytest.mark.parametrize(("hours", "ends"), [(22, ("published", 1)), (23, ("attention", 0))])
def test_a_resend_is_made_only_while_the_transaction_is_remembered(stack, hours, ends):
    lose_a_request(stack)
    stack.advance(hours * HOUR)
    stack.settle()
    assert (stack.effect().state, len(stack.posts("matrix"))) == ends


def test_a_new_login_does_not_resend_what_a_lagging_read_hides(stack):
    stack.configure(room="matrix")
    stack.internet["matrix"].lag_seconds = HOUR
    stack.submit()
    stack.fault("matrix", "response lost")
    stack.tick()
    stack.connect("room")
    stack.settle(3 * HOUR)
    assert (stack.effect().state, len(stack.posts("matrix"))) == ("published", 1)


def test_nothing_is_resent_to_a_room_that_has_been_encrypted_since(stack):
    lose_a_request(stack)
    (room,) = stack.internet["matrix"].rooms.values()
    room.state["m.room.encryption"] = {"algorithm": "m.megolm.v1.aes-sha2"}
    stack.settle()
    assert (stack.effect().state, stack.posts("matrix")) == ("attention", [])


def test_a_members_bare_link_or_odd_event_does_not_hold_up_the_post(rig):
    job = rig.job()
    rig.stand_in.plant(rig.settings, title="Has anyone read", url=job.draft.link)
    odd = rig.stand_in.plant(rig.settings, title="", url="")
    odd.data["content"].update({"body": [1], "m.relates_to": {"event_id": {}, "m.in_reply_to": 2}})
    assert rig.find_announcements(job) == []


def test_an_empty_page_that_names_another_is_not_the_end_of_the_history(rig):
    rig.answers["GET", "/messages"] = httpx.Response(200, json={"chunk": [], "end": "t1"})
    with pytest.raises(Unavailable, match="still being checked"):
        rig.find_announcements(rig.job())


def test_a_proxys_404_is_not_taken_for_a_room_without_encryption(rig):
    rig.answers["GET", "m.room.encryption/"] = httpx.Response(404, html="<h1>Not Found</h1>")
    with pytest.raises(Unavailable):
        rig.start()


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (200, "", Unknown),
        (404, "", Unknown),
        (500, "", Unknown),
        (403, "This message has been rejected as probable spam", PermanentlyRejected),
        (403, "user_level (0) < send_level (50)", Unauthorized),
    ],
)
def test_only_listed_answers_are_refusals(rig, status, error, kind):
    rig.answers["PUT", ""] = httpx.Response(status, json={"error": error})
    assert kind_of(rig.send("First one")) is kind


@pytest.mark.parametrize(
    "pasted", ["#news:matrix.org", "https://matrix.to/#/%23news%3Amatrix.org?via=matrix.org"]
)
def test_an_address_is_looked_up_once_and_is_never_the_account(rig, pasted):
    rig.stand_in.aliases["#news:matrix.org"] = rig.account
    rig.credentials["room"] = pasted
    assert rig.platform.identify().id == rig.account
    rig.stand_in.aliases["#news:matrix.org"] = rig.stand_in.other_account
    assert rig.platform.identify().id == rig.account
    with pytest.raises(ValueError, match="room's id"):
        settings_of("matrix", account=pasted)


def test_a_token_never_goes_to_a_homeserver_without_tls(rig):
    rig.credentials["homeserver"] = "http://matrix.org"
    with pytest.raises(Unauthorized, match="unencrypted"):
        rig.start()
    assert rig.requests == []


def test_connecting_finds_the_homeserver_logs_in_joins_and_keeps_no_password(rig):
    class Person:
        def instruct(self, steps):
            pass

        def answer(self, wanted):
            return {"user": USER, "room": "#news:matrix.org", "password": PASSWORD}[wanted.name]

    room = rig.settings.pop("account")
    rig.stand_in.aliases["#news:matrix.org"] = room
    rig.stand_in.rooms[room].members.clear()
    rig.credentials = {}
    rig.settings |= rig.platform.obtain_credentials(Person())
    assert (rig.platform.identify().id, sorted(rig.credentials)) == (room, ["homeserver", "token"])


def test_a_link_names_a_post_only_in_this_room(rig):
    receipt = rig.send("First one").receipt
    assert rig.start().receipt_at(rig.job(), receipt.url.replace("$", "%24")) == receipt
    assert rig.start().receipt_at(rig.job(), receipt.url.replace("!", "!other")) is None


def test_another_users_message_is_neither_edited_nor_silently_left(rig):
    job, post = rig.job(), rig.stand_in.plant(rig.settings, title="Mine", url="")
    platform, rig.stand_in.moderates = rig.start(), False
    receipt = platform.receipt_at(job, post.url)
    edit = platform.build_edit(job, receipt, platform.read_post(job, receipt))
    assert kind_of(platform.send_edit(job, receipt, edit)) is PermanentlyRejected
    with pytest.raises(PermanentlyRejected, match="may not redact"):
        platform.retract(job, receipt)


def test_a_question_gives_commands_that_a_shell_takes_as_they_are(stack):
    lose_a_request(stack)
    stack.advance(24 * HOUR)
    stack.settle()
    said = str(stack.invoke("health", {"action": "run"})["findings"])
    assert "postonce resolve" in said
    assert " matrix:!" not in said.partition("postonce resolve")[2], "bash expands a bare !"


def test_a_redacted_message_that_a_person_has_sent_again_is_a_new_one(stack):
    def moderate(when, name, request):
        for post in stack.posts("matrix")[:1]:
            post.removed = True

    stack.configure(room="matrix")
    stack.submit()
    stack.hook = moderate
    stack.settle()
    stack.resolve(stack.effect(), "not-posted")
    stack.settle()
    assert stack.effect().state == "published"
    assert [post.removed for post in stack.posts("matrix")] == [True, False]
