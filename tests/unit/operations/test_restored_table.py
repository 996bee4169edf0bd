"""The procedure in docs/stuck.md: restore, point the stack at the copy, recover, answer."""

from dataclasses import replace
from functools import cache

import pytest

from postonce.clock import DAY, HOUR, iso
from postonce.storage.errors import StorageError
from postonce_cli.main import main
from postonce_sandbox.permissions import Permissions
from postonce_sandbox.template import Template
from tests.unit.health.person import articles

READABLE = ["bluesky", "devto", "mastodon", "x", "facebook", "slack", "github", "nostr"]
BLIND = ["telegram", "discord", "webhook", "email"]
FEED = "https://blog.example/feed.json"


@cache
def roles_with(table):
    return Permissions(Template(ExistingTable=table))


@pytest.fixture(autouse=True)
def roles_follow_the_parameter(stack, monkeypatch):
    """Each function is still held to its role, as the template writes it with ExistingTable."""

    def deployed():
        restored = stack.names.table.endswith("-restored")
        return roles_with("postonce-table-restored" if restored else "")

    monkeypatch.setattr("tests.support.roles.template_roles", deployed)


def configure(stack, platform, top=None, **settings):
    if platform == "email":
        settings["recipients"] = ["reader@example.com"]
    stack.configure(top, it={"platform": platform, **settings})
    stack.run()


def back_up(stack):
    """A copy that has the same shape, and an id of its own."""
    dynamodb, name = stack.aws("dynamodb"), f"{stack.names.table}-restored"
    made = dynamodb.create_backup(TableName=stack.names.table, BackupName="before")
    items = dynamodb.scan(TableName=stack.names.table)["Items"]
    dynamodb.restore_table_from_backup(
        TargetTableName=name, BackupArn=made["BackupDetails"]["BackupArn"]
    )
    assert len(dynamodb.scan(TableName=name)["Items"]) == len(items)
    return name


def switch_to(stack, table):
    """What deploying with ExistingTable does."""
    stack.advance(HOUR)
    stack.names = replace(stack.names, table=table)


def forget_one_post(stack, platform):
    """Two articles are scheduled in the backup. One is posted in the gap."""
    configure(stack, platform, per_day=1)
    stack.submit(*articles(2))
    backup = back_up(stack)
    stack.settle()
    assert len(stack.posts(platform)) == 1
    switch_to(stack, backup)


def test_a_program_that_waits_is_told_at_once_that_nothing_is_sent(stack):
    forget_one_post(stack, "telegram")
    asked = {"action": "status", "articles": [effect.article for effect in stack.effects()]}
    for article in stack.invoke("ingest", asked)["articles"]:
        (effect,) = article["effects"]
        assert effect["result"] == "blocked" and "postonce recover" in effect["reason"]


def test_nothing_is_sent_until_a_person_recovers(stack, person):
    forget_one_post(stack, "telegram")
    before = stack.ledger.pinned_id()
    stack.advance(DAY)
    assert stack.tick()["status"] == stack.run()["status"] == "halted"
    assert person.finding("restored")["fixes"][0]["command"] == "postonce recover"
    assert main(["health", "--deep"]) == 1
    assert (len(stack.posts("telegram")), stack.ledger.pinned_id()) == (1, before)


def bounce_while_halted(stack, backup):
    ses = stack.internet["email"]
    switch_to(stack, backup)
    ses.bounce(ses.posts[0])
    ses.release_events()
    return stack.invoke("publish", stack.events.pop())


def test_a_bounce_is_kept_while_the_writer_is_halted(stack, person):
    configure(stack, "email", per_day=1)
    stack.submit(*articles(2))
    backup = back_up(stack)
    stack.settle()
    stack.advance(DAY)
    assert bounce_while_halted(stack, backup)["status"] == "halted"
    assert person.kinds() == ["restored", "undelivered"]
    assert len(stack.posts("email")) == 1


def test_a_bounce_of_a_forgotten_post_is_left_for_the_queue_of_dropped_events(stack):
    configure(stack, "email")
    backup = back_up(stack)
    stack.submit()
    stack.settle()
    with pytest.raises(StorageError, match="reader@example"):
        bounce_while_halted(stack, backup)


@pytest.mark.parametrize("platform", READABLE)
def test_a_readable_platform_is_read_back_without_a_question(stack, person, platform):
    forget_one_post(stack, platform)
    person.mend(person.finding("restored"), "recover")
    person.mend(person.finding("paused"), "resume")
    stack.settle()
    assert len(stack.posts(platform)) == 1, "the forgotten post also fills its day"
    stack.live_through(1)
    assert [effect.state for effect in stack.effects()] == ["published"] * 2
    assert (len(stack.posts(platform)), person.kinds()) == (2, ["adopted"])


@pytest.mark.parametrize("platform", BLIND)
def test_a_blind_platform_asks_about_everything_unsent(stack, person, platform):
    forget_one_post(stack, platform)
    person.mend(person.finding("restored"), "recover")
    person.mend(person.finding("paused"), "resume")
    stack.live_through(1)
    sent, unsent = person.findings()
    assert len(stack.posts(platform)) == 1
    person.mend(sent, "posted")
    person.mend(unsent, "retry")
    stack.live_through(1)
    assert (len(stack.posts(platform)), person.kinds()) == (2, [])


def test_a_failed_post_that_was_sent_in_the_gap_is_asked_about_when_retried(stack, person):
    configure(stack, "telegram")
    stack.submit()
    stack.fault("telegram", "rejected")
    stack.settle()
    assert stack.effect().state == "failed"
    backup = back_up(stack)
    stack.resolve(stack.effect(), "retry")
    stack.settle()
    switch_to(stack, backup)
    assert person.paste("postonce recover; postonce resume")[-1] == 0
    stack.resolve(stack.effect(), "retry")
    stack.settle()
    assert (len(stack.posts("telegram")), person.kinds()) == (1, ["question"])


@pytest.mark.parametrize("dated", [True, False])
def test_a_feed_entry_from_the_gap_is_not_announced_twice(stack, person, dated):
    stack.serve_feed(FEED, [])
    stack.configure({"sources": {"blog": {"feed": FEED}}}, seen="mastodon", blind="telegram")
    stack.run()
    backup = back_up(stack)
    stack.advance(HOUR)
    entry = {"id": "1", "url": "https://blog.example/gap", "title": "In the gap"}
    stack.serve_feed(FEED, [entry | ({"date_published": iso(stack.clock.now())} if dated else {})])
    stack.run()
    switch_to(stack, backup)
    stack.ingest()
    assert person.paste("postonce recover; postonce resume")[-1] == 0
    stack.settle()
    question, _ = person.findings()
    person.mend(question, "posted")
    assert [len(stack.posts(name)) for name in ("mastodon", "telegram")] == [1, 1]
    assert person.kinds() == ["adopted"]


def test_a_thread_that_was_finished_in_the_gap_is_not_continued(stack, person):
    configure(stack, "mastodon", text=["{title} {url}", "Second", "Third"])
    stack.submit()
    stack.fault("mastodon", "throttled", skip=1)
    stack.tick()
    backup = back_up(stack)
    stack.settle()
    switch_to(stack, backup)
    assert person.paste("postonce recover; postonce resume")[-1] == 0
    stack.settle()
    assert len(stack.posts("mastodon")) == 3
    assert person.kinds() == ["question"]


def test_a_question_that_was_answered_in_the_gap_does_not_send_by_itself(stack, person):
    configure(stack, "telegram")
    stack.submit()
    stack.fault("telegram", "request lost")
    stack.settle()
    backup = back_up(stack)
    stack.advance(HOUR)
    stack.resolve(stack.effect(), "not-posted")
    switch_to(stack, backup)
    assert person.paste("postonce recover; postonce resume")[-1] == 0
    stack.settle()
    assert (len(stack.posts("telegram")), person.kinds()) == (1, ["question"])


def test_a_new_article_goes_out_unasked_and_a_second_recover_does_nothing(stack, person):
    configure(stack, "telegram")
    switch_to(stack, back_up(stack))
    assert (main(["recover"]), main(["recover"])) == (0, 1)
    main(["resume"])
    stack.advance(HOUR)
    stack.submit(date=iso(stack.clock.now()))
    stack.settle()
    assert (len(stack.posts("telegram")), person.kinds()) == (1, [])


def test_recovering_pauses_which_gives_time_to_repeat_a_retraction_from_the_gap(stack, person):
    """A read finds no trace of a removed post, so only its owner can know."""
    configure(stack, "mastodon")
    stack.submit()
    backup = back_up(stack)
    stack.settle()
    stack.retract(stack.effect())
    switch_to(stack, backup)
    key = stack.effect().key
    assert main(["recover"]) == 0
    stack.settle()
    assert person.paste(f"postonce resolve '{key}' skip; postonce resume") == [0, 0]
    stack.settle()
    assert (len(stack.posts("mastodon")), person.kinds()) == (1, [])
