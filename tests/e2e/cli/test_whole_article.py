"""The commands that take a whole article, by whatever name a person has for it."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from postonce_client import naming
from postonce_sandbox.internet import Fault

CONFIG = """\
timezone = "America/New_York"

[destinations.chat]
platform = "telegram"

[destinations.team]
platform = "slack"

[destinations.later]
platform = "discord"
delay = "300d"
again = "7d"
again_text = "Again: {title}"
"""


@pytest.fixture
def sent(postonce, sandbox, article):
    def submit(title, **fields):
        (admitted,) = postonce("submit", article(title=title, **fields), "--json").json["articles"]
        sandbox.settle()
        return admitted["id"]

    return submit


def there(sandbox, title):
    """How many posts of the article each platform shows."""
    return [
        sum(title in post.text and not post.removed for post in sandbox.internet[name].posts)
        for name in ("telegram", "slack", "discord")
    ]


def test_an_article_is_moved_reposted_and_retracted_by_its_title(postonce, sandbox, sent):
    sent("Kettle logic")
    unquoted = postonce("reschedule", "Kettle", "logic", "9am")
    assert (unquoted.status, "in quotes" in unquoted.err) == (2, True)
    moved = postonce("reschedule", "kettle LOGIC", "tomorrow", "9am")
    assert moved.status == 0
    assert re.search(r"later +scheduled +Due .* 09:00 E[SD]T", moved.out)
    for _ in range(2):
        postonce("reschedule", "Kettle logic", "now", "--to", "later")
    assert there(sandbox, "Kettle") == [1, 1, 1]

    first, again = (postonce("repost", "Kettle", "logic", "--to", "chat") for _ in range(2))
    assert (first.status, again.status, there(sandbox, "Kettle")) == (0, 0, [2, 1, 1])
    assert "postonce repost 'Kettle logic' --to chat --number 2" in again.out

    assert postonce("retract", "Kettle logic", "--to", "team").status == 0
    assert there(sandbox, "Kettle") == [2, 0, 1]
    assert [postonce("retract", "Kettle logic").status for _ in range(2)] == [0, 0]
    assert there(sandbox, "Kettle") == [0, 0, 0]


def test_a_repost_says_where_its_number_was_used_before(postonce, sandbox, sent):
    name = sent("Twice mended")
    postonce("repost", name, "--to", "chat")
    postonce("retract", name)
    partly = postonce("repost", name)
    assert there(sandbox, "Twice mended") == [0, 1, 0]
    assert "Repost 1 was asked for before on chat." in partly.out

    assert postonce(*partly.out.rpartition(": postonce ")[2].split()).status == 0
    assert there(sandbox, "Twice mended") == [1, 1, 0]


def test_a_skip_can_be_taken_back_and_is_refused_for_what_is_published(postonce, sent):
    name = sent("Second thoughts")

    def states():
        return {each["state"] for each in postonce("status", f"later:{name}", "--json").json}

    assert postonce("resolve", name, "skip", "--to", "chat").status == 2
    skipped = postonce("resolve", "Second thoughts", "skip")
    assert (skipped.status, states()) == (0, {"skipped"})
    assert "Left alone on chat, team: It is published already" in skipped.out
    assert (postonce("resolve", name, "unskip").status, states()) == (0, {"scheduled"})


def test_a_name_that_fits_two_articles_lists_them_and_does_nothing(postonce, sandbox, sent):
    names = [sent("Weekly digest", date=day) for day in ("2099-01-01", "2099-02-01")]
    for words in ("Weekly digest", "digest", "chat digest"):
        refused = postonce("resolve", words, "skip")
        assert refused.status == 2
        assert all(name in refused.err for name in names)
    assert "skipped" not in "".join(postonce("status", name).out for name in names)


def test_what_cannot_be_undone_takes_no_guess(postonce, sandbox, sent, monkeypatch):
    old, new = (sent(f"Voyage, part {n}", url=f"https://example.com/trip{n}/") for n in (11, 2))
    monkeypatch.setattr(naming, "RECENT", 1)
    for command in ("retract", "repost"):
        refused = postonce(command, "Voyage, part 1")
        assert (refused.status, old in refused.err) == (2, True)
        refused = postonce(command, "chat:trip")
        assert (refused.status, old in refused.err, new in refused.err) == (2, True, True)
    assert there(sandbox, "Voyage") == [2, 2, 0]
    assert postonce("retract", "chat:trip11").status == postonce("retract", new[-6:]).status == 0
    assert there(sandbox, "Voyage") == [0, 1, 0]


def test_the_title_from_before_an_edit_names_all_of_the_article(postonce, sandbox, sent):
    for title in ("Tpyo in it", "Typo in it"):
        sent(title, url="https://example.com/typo/")
    assert postonce("retract", "Tpyo in it").status == 0
    states = {each["state"] for each in postonce("status", "Typo in it", "--json").json}
    assert states == {"retracted", "skipped"}
    refused = postonce("resolve", "Typo in it", "approve")
    assert (refused.status, "asks for approve" in refused.err) == (2, True)


def test_every_name_finds_the_post_and_a_whole_one_takes_no_search(postonce, sent, monkeypatch):
    name = sent("Café crème", url="https://example.com/cafe/")
    sent("A newer one")

    def found(*words):
        return [each["destination"] for each in postonce("status", *words, "--json").json]

    monkeypatch.setattr(naming, "RECENT", 1)
    assert found("chat", name[-8:]) == found(f"chat/{name[-8:]}") == found("chat:crème") == ["chat"]
    assert len(found("crème")) == 4
    monkeypatch.delattr(naming, "_search")
    for words in (name, "cafe\u0301  CRÈME", "http://example.com/cafe?utm_source=x"):
        assert found(words, "--to", "team") == found(f"team:{words}") == ["team"]


def test_run_after_submit_shows_what_went_and_none_of_our_own_words(postonce, sandbox, sent):
    sent("Gone already")
    ran = postonce("run").out
    assert all(sandbox.internet[name].posts[-1].url in ran for name in ("telegram", "slack"))
    sandbox.internet.faults.append(Fault(platform="telegram", mishap="request lost"))
    sent("In doubt")
    early = postonce("resolve", "chat:In doubt", "not-posted", typed="y\n").err
    assert re.search(r"Look again after .* E[SD]T", early)
    commands = (["status"], ["status", "In doubt"], ["log"], ["health"], ["resolve", "--help"])
    said = ran + early + "".join(postonce(*words).out for words in commands)
    assert not re.search(r"effect|(?<!--)version", said, re.IGNORECASE)


def test_status_shows_unsent_words_as_each_destination_will_have_them(postonce, sent):
    name = sent("Unseen words", date="2099-01-01", text={"chat": "Mine: {url}"})
    assert "Mine: https://example.com/" in postonce("status", f"chat:{name}").out
    assert "Again: Unseen words" in postonce("status", f"later:{name}").out


def test_preview_refuses_what_submit_would_and_keeps_to_the_files_choice(
    postonce, sandbox, article
):
    for fields in ({"to": "chatt"}, {"text": {"tem": "Hello"}}):
        path = article(**fields)
        shown, submitted = postonce("preview", path), postonce("submit", path)
        assert (shown.status, shown.err) == (submitted.status, submitted.err)
        assert "did you mean" in shown.err
    (entry,) = postonce("preview", article(to="team"), "--json").json
    assert [name for name, parts in entry["posts"].items() if parts] == ["team"]


def test_a_terminal_shows_progress_and_a_pipe_gets_only_the_data(sandbox):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-m", "postonce_cli", "run", "--json"],
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
    ) as process:
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while more := terminal.read(4096):
                shown += more
        assert json.load(process.stdout)["status"] == "ok"
    assert b"Sending what is due" in shown
