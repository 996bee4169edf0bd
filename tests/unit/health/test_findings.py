"""Each finding appears, and goes away once its own command has been pasted into a shell."""

import json

import pytest

from postonce.clock import DAY, HOUR, MINUTE
from postonce.config.deployed import CONFIG_KEY
from postonce_cli.main import main
from postonce_sandbox.accounts import settings_of
from tests.support.harness import ARTICLE, Killed
from tests.unit.health.person import articles, lose_answer, scheduled_health

FEED = "https://blog.example/feed.json"


def test_finished_work_and_orderly_waits_are_no_findings(stack, person):
    stack.configure(
        now="slack",
        capped={"platform": "mastodon", "per_day": 1, "at": "09:00", "again": "7d"},
        later={"platform": "telegram", "after": "capped", "delay": "2h"},
        limited="x",
    )
    stack.submit(*articles(3))
    stack.fault("x", "throttled")
    stack.tick()
    assert person.kinds() == []
    for _ in range(3):
        stack.live_through(0.4)
        assert person.kinds() == []
    assert main(["health"]) == 0


def test_health_does_not_pin_the_table(stack, person):
    stack.configure(it="slack")
    scheduled_health(stack)
    assert stack.ledger.pinned_id() is None


def test_an_overdue_backlog_is_one_finding(stack, person):
    stack.configure(a="slack", b="telegram")
    stack.submit(*articles(3))
    assert person.kinds() == []
    stack.advance(20 * MINUTE)
    finding = person.finding("overdue")
    assert "6 posts" in finding["title"]
    person.mend(finding, "run")
    assert person.kinds() == []


@pytest.mark.parametrize(
    ("word", "state", "posts"),
    [("posted", "published", 1), ("not-posted", "published", 2), ("skip", "skipped", 1)],
)
def test_each_answer_to_a_question_works(stack, person, word, state, posts):
    stack.configure(it="telegram")
    lose_answer(stack)
    stack.advance(10 * MINUTE)
    assert person.mend(person.finding("question"), word) == [0]
    assert (stack.effect().state, len(stack.posts("telegram"))) == (state, posts)
    assert person.kinds() == []


def test_a_command_pasted_again_does_nothing(stack, person):
    stack.configure(it="telegram")
    lose_answer(stack)
    stack.advance(10 * MINUTE)
    finding = person.finding("question")
    stack.fault("telegram", "response lost")
    person.mend(finding, "not-posted")
    stack.advance(10 * MINUTE)
    assert person.mend(finding, "not-posted") != [0]
    assert len(stack.posts("telegram")) == 2
    assert person.finding("question")["id"] != finding["id"]


def test_an_uncertain_effect_is_shown_and_then_asked_about(stack, person):
    stack.configure(it="x")
    stack.submit()
    stack.fault("x", "request lost")
    stack.tick()
    assert "may still land" in person.finding("uncertain")["detail"]
    stack.settle()
    person.finding("question")


def test_a_mailing_is_one_finding_with_one_answer(stack, person):
    recipients = ["o'neil@example.com", "$HOME@example.com", "c@example.com"]
    stack.configure(news={"platform": "email", "recipients": recipients})
    stack.submit()
    stack.fault("email", "request lost", times=3)
    stack.settle()
    finding = person.finding("question")
    assert "3 recipients" in finding["title"]
    assert person.mend(finding, "not-posted") == [0]
    assert len(stack.posts("email")) == 3
    assert person.kinds() == []


def lost_mailing(stack):
    stack.configure(news={"platform": "email", "recipients": [f"{n}@example.com" for n in "abc"]})
    stack.submit()
    stack.fault("email", "request lost", times=3)


def test_an_answer_for_a_mailing_is_refused_once_any_recipient_has_changed(stack, person):
    lost_mailing(stack)
    stack.settle()
    finding = person.finding("question")
    stack.resolve(stack.effects()[-1], "skip")
    assert person.mend(finding, "not-posted") != [0]
    assert stack.posts("email") == []
    assert person.paste("postonce resolve 'Once is enough' posted --to news --all") == [0]
    assert [each.state for each in stack.effects()] == ["published", "published", "skipped"]


def test_not_posted_for_a_mailing_sends_nothing_while_a_request_may_land(stack, person):
    lost_mailing(stack)
    stack.tick()
    seen = stack.effects()
    reply = stack.decide("resolve-all", seen, decision="not-posted")
    assert [each["why"][:26] for each in reply["left"]] == ["The request may still land"] * 3
    stack.settle()
    assert stack.decide("resolve-all", seen, decision="not-posted")["status"] == "stale"
    assert stack.posts("email") == []


def test_a_held_article_is_one_finding(stack, person):
    stack.configure({"sources": {"q": {"queue": True, "hold": True}}}, a="slack", b="telegram")
    stack.submit()
    assert person.mend(person.finding("held"), "approve") == [0]
    assert [effect.state for effect in stack.effects()] == ["published"] * 2


def test_a_lookalike_can_be_called_the_same_article(stack, person):
    stack.configure(it="slack")
    stack.submit()
    stack.settle()
    stack.submit(url="https://blog.example/renamed/")
    assert person.mend(person.finding("held"), "same-as") == [0]
    assert (person.kinds(), len(stack.posts("slack"))) == ([], 1)


@pytest.mark.parametrize("word", ["retry", "skip"])
def test_a_failed_effect(stack, person, word):
    stack.configure(it="telegram")
    stack.submit(image=None)
    stack.fault("telegram", "rejected")
    stack.settle()
    person.mend(person.finding("failed"), word)
    assert (person.kinds(), len(stack.posts("telegram"))) == ([], word == "retry")


def test_a_backlog_behind_broken_credentials_is_one_finding(stack, person):
    config = stack.configure(it="slack", well="telegram")
    stack.internet["slack"].revoke(config.destinations["it"].account_id)
    stack.submit(*articles(4))
    stack.settle()
    finding = person.finding("credentials")
    assert "4 posts waiting" in finding["detail"]
    assert finding["fixes"][0]["command"] == "postonce connect it"
    stack.connect("it")
    stack.run()
    assert person.kinds() == []


def test_a_backlog_behind_an_outage_is_one_finding(stack, person):
    stack.configure(it="mastodon")
    stack.submit(*articles(3))
    stack.fault("mastodon", "unreachable", on="any", times=10_000)
    stack.settle()
    finding = person.finding("account")
    stack.internet.faults.clear()
    person.mend(finding, "run")
    assert person.kinds() == []


def test_a_page_that_never_goes_live_is_one_finding(stack, person):
    stack.configure(a="slack", b="mastodon")
    stack.internet.pages.deploy(ARTICLE["url"], None)
    stack.submit()
    stack.settle(30 * MINUTE)
    assert person.kinds() == []
    stack.settle(3 * HOUR)
    assert person.mend(person.finding("stuck"), "approve") == [0, 0]
    assert [effect.state for effect in stack.effects()] == ["published"] * 2


def test_credentials_near_their_end(stack, person):
    stack.configure(it="linkedin")
    stack.run()
    assert person.kinds() == []
    stack.advance(50 * DAY)
    stack.tick()
    assert person.finding("expiry")["fixes"][0]["command"] == "postonce connect it"
    stack.connect("it")
    stack.invoke("publish", {"action": "check"})
    assert person.kinds() == []


@pytest.mark.parametrize("name", [None, "my 'own' chat"])
def test_a_pause_explains_its_backlog(stack, person, name):
    stack.configure(**{name or "it": "telegram"})
    stack.invoke("publish", {"action": "pause", "version": 0, "destination": name})
    stack.submit()
    stack.advance(HOUR)
    assert person.mend(person.finding("paused"), "resume") == [0]
    stack.tick()
    assert person.kinds() == []


@pytest.mark.parametrize(("word", "left"), [("--duplicates", 1), ("dismiss", 2)])
def test_deep_finds_a_duplicate(stack, person, word, left):
    config = stack.configure(it="mastodon")
    stack.submit()
    stack.settle()
    stack.advance(HOUR)
    settings = settings_of(config.destinations["it"])
    stack.internet["mastodon"].plant(settings, title=ARTICLE["title"], url=ARTICLE["url"])
    assert (main(["health"]), main(["health", "--deep"])) == (0, 1)
    person.mend(person.finding("duplicates"), word)
    assert sum(not post.removed for post in stack.internet["mastodon"].posts) == left
    assert main(["health", "--deep"]) == 0


def test_deep_finds_a_post_that_has_gone(stack, person):
    stack.configure(it="mastodon")
    stack.submit()
    stack.settle()
    stack.internet["mastodon"].remove(stack.posts("mastodon")[0])
    assert main(["health", "--deep"]) == 1
    person.mend(person.finding("unverified"), "dismiss")
    assert main(["health", "--deep"]) == 0


def test_deep_carries_on_when_the_writer_runs_out_of_time(stack, person):
    stack.configure(it="mastodon")
    stack.submit(*articles(6))
    stack.settle()
    for post in stack.posts("mastodon"):
        stack.internet["mastodon"].remove(post)
    stack.hook = lambda when, name, request: name == "platform" and stack.advance(7)
    assert main(["health", "--deep"]) == 1
    assert person.kinds() == ["unverified"] * 6


def test_a_failing_feed(stack, person):
    stack.configure({"sources": {"blog": {"feed": FEED}}}, it="slack")
    stack.internet.pages.serve(FEED, "gone", status=404)
    stack.ingest()
    finding = person.finding("source")
    stack.serve_feed(FEED, [])
    person.mend(finding, "run")
    assert person.kinds() == []


def test_a_feed_that_no_run_has_time_for(stack, person, monkeypatch):
    stack.configure({"sources": {"blog": {"feed": FEED}}}, it="slack")
    stack.serve_feed(FEED, [])
    with monkeypatch.context() as patch:
        patch.setattr("postonce.ingest.feeds.FeedReader._has_time", lambda _: False)
        for _ in range(2):
            stack.run()
            assert "source" not in person.kinds()
            stack.advance(40 * MINUTE)
        stack.run()
    person.mend(person.finding("source"), "run")
    assert "source" not in person.kinds()


def test_a_silent_source_is_noticed_beside_a_busy_one(stack, person, monkeypatch):
    monkeypatch.setattr("postonce.health.sources.MOST_READ", 3)
    stack.configure({"sources": {"blog": {"feed": FEED, "expect": "2d"}}}, it="slack")
    stack.serve_feed(FEED, [])
    stack.run()
    scheduled_health(stack)
    stack.advance(DAY)
    stack.serve_feed(FEED, [{"id": "1", "url": "https://blog.example/a", "title": "From the feed"}])
    stack.run()
    for article in articles(7):
        stack.advance(MINUTE)
        stack.submit(article)
        stack.tick()
    stack.advance(1.5 * DAY)
    for _ in range(5):
        assert person.kinds() == []
        scheduled_health(stack)
    stack.advance(DAY)
    assert "Tue 2027-01-05 12:00" in person.finding("silent")["title"]


def test_a_queue_about_to_run_dry(stack, person):
    queue = {"sources": {"q": {"queue": True, "expect": "2d"}}}
    stack.configure(queue, it={"platform": "slack", "per_day": 1, "at": "13:00"})
    stack.submit(*articles(4))
    stack.live_through(0.5)
    assert person.kinds() == []
    stack.live_through(1)
    assert "2 articles left; the last goes Thu 2027-01-07 13:00" in person.finding("dry")["detail"]
    stack.submit(*articles(6))
    stack.tick()
    assert person.kinds() == []


def test_an_article_whose_effects_were_never_created(stack, person):
    def kill(when, name, request):
        if when == "after" and "article#" in str(request.get("TransactItems")):
            raise Killed

    stack.configure(it="slack")
    stack.hook = kill
    assert stack.submit()["status"] == "killed"
    stack.advance(20 * MINUTE)
    person.mend(person.finding("unplanned"), "run")
    assert (person.kinds(), len(stack.posts("slack"))) == ([], 1)


@pytest.mark.parametrize("text", [None, b"timezone = "])
def test_a_missing_or_invalid_config(stack, person, text):
    if text:
        stack.aws("s3").put_object(Bucket=stack.names.bucket, Key=CONFIG_KEY, Body=text)
    assert person.finding("config")["fixes"][0]["command"] == "postonce deploy --config-only"
    assert main(["health", "--deep"]) == 1


def test_a_config_that_ingest_never_takes_up(stack, person):
    stack.configure(it="slack")
    scheduled_health(stack)
    stack.advance(15 * MINUTE)
    person.mend(person.finding("stale-config"), "run")
    assert person.kinds() == []


@pytest.mark.parametrize(
    ("local", "kinds"),
    [
        ('\ufeff# Mine\r\ntimezone = "UTC"\r\n', []),
        ('timezone = "Asia/Tokyo"', ["stale-config"]),
        ("timezone =", ["stale-config"]),
    ],
)
def test_the_command_compares_the_local_config(stack, person, tmp_path, capsys, local, kinds):
    stack.upload('timezone = "UTC"')
    (tmp_path / "postonce.toml").write_bytes(local.encode())
    assert main(["health", "--json"]) == bool(kinds)
    assert [finding["kind"] for finding in json.loads(capsys.readouterr().out)] == kinds


def test_a_flood_of_findings_does_not_hide_a_broken_account(stack, person, monkeypatch):
    monkeypatch.setattr("postonce.handlers.health.MOST_FINDINGS", 3)
    config = stack.configure({"sources": {"q": {"queue": True, "hold": True}}}, it="slack")
    stack.internet["slack"].revoke(config.destinations["it"].account_id)
    stack.submit(*articles(5))
    stack.run()
    assert person.kinds() == ["credentials", "held", "held", "more"]


def test_findings_that_would_overflow_lambdas_answer_are_counted(stack, person, monkeypatch):
    monkeypatch.setattr("postonce.handlers.health.MOST_BYTES", 3000)
    stack.configure({"sources": {"q": {"queue": True, "hold": True}}}, it="slack")
    stack.submit(*articles(10))
    *shown, more = person.findings()
    assert 0 < len(json.dumps(shown, separators=(",", ":"))) < 3100
    assert more["title"].startswith(f"{10 - len(shown)} more findings")


def test_a_finding_names_a_renamed_destination_as_it_is_now(stack, person):
    stack.configure(before="telegram")
    lose_answer(stack)
    stack.configure(now="telegram")
    assert person.finding("question")["title"] == "Is “Once is enough” on now?"
