"""Every platform that can edit a post in place follows its source's edits, and nothing else."""

import itertools

import pytest

from postonce.clock import HOUR
from postonce.errors import InputError
from postonce.model.reasons import Code
from tests.conformance.cases import where
from tests.conformance.test_crashes import kill_after_write
from tests.support.harness import ARTICLE

editing = where(lambda kind: kind.editing != "never")
reading = where(lambda kind: kind.editing != "never" and kind.shows != "nothing")


def edit(case, word):
    case.submit(title=f"Once is {word}", body=f"{ARTICLE['body']} Once is {word}.")


def publish(case, **settings):
    case.configure(update=True, **settings)
    edit(case, "enuogh")
    case.stack.settle()
    case.stack.advance(HOUR)
    assert case.effect.state == "published"


def says(case, word):
    (post,) = case.posts
    return f"Once is {word}" in post.text


def edits_sent(case):
    requests = (request for _, name, request in case.stack.calls if name == "platform")
    return sum(map(case.stand_in.edits, requests))


def at_rest(case):
    effect = case.effect
    return (effect.state, effect.due, effect.flagged) == ("published", None, False)


@where(lambda kind: kind.editing == "never")
def test_update_is_refused_where_a_post_cannot_be_edited(case):
    with pytest.raises(InputError, match=r"destinations\.it\.update: .* cannot edit"):
        case.configure(update=True)


@editing
def test_only_a_copy_of_the_whole_article_follows_edits_by_default(case):
    for word in ("enuogh", "enough"):
        edit(case, word)
        case.stack.settle()
    assert says(case, "enough" if case.kind.editing == "by default" else "enuogh")


@editing
def test_each_edit_reaches_the_same_post_which_can_still_be_checked_and_removed(case):
    publish(case)
    url = case.effect.url
    # Platforms rewrite such text, and that must not pass for a person's change.
    for word in ("enough", "plenty 🎉 & <more>  *of* it: https://a.example/x_y?q=1&r=2", "ample"):
        edit(case, word)
        case.stack.settle()
        assert says(case, word.split()[0])
        assert at_rest(case)
    assert len(case.posts[0].earlier_texts) == 3
    assert (case.effect.url, case.effect.title) == (url, "Once is ample")
    case.stack.invoke("publish", {"action": "audit"})
    assert at_rest(case)
    if case.kind.deletes:
        assert case.stack.retract(case.effect)["status"] == "ok"
        assert (case.effect.state, case.posts[0].removed) == ("retracted", True)


@editing
@pytest.mark.parametrize("mishap", [None, "request lost", "response lost"])
def test_an_edit_of_nothing_but_a_link_arrives(case, mishap):
    publish(case)
    for link in ("http://a.example/old", "https://a.example/old", "https://a.example/new"):
        if mishap:
            case.fault(mishap, on="edit")
        edit(case, f"at {link}")
        case.stack.settle()
        assert link in case.posts[0].text.replace("\u2060", "").replace("\\", "")
        assert at_rest(case)


@editing
def test_an_edit_that_goes_wrong_arrives_without_a_question(case):
    publish(case)
    for number, mishap in enumerate(["response lost", "request lost", "error", "throttled"], 1):
        case.fault(mishap, on="edit")
        edit(case, mishap)
        case.stack.settle()
        assert says(case, mishap)
        assert len(case.posts[0].earlier_texts) == number
        assert at_rest(case)


@editing
def test_a_newer_edit_waits_until_a_late_request_can_no_longer_land(case):
    publish(case)
    case.fault("request late", on="edit")
    edit(case, "enough")
    case.stack.tick()
    edit(case, "plenty")
    case.stack.settle(120)
    assert not says(case, "plenty")
    assert case.stack.retract(case.effect)["status"] == "too-early"
    case.stack.internet.deliver_late()
    case.stack.settle()
    assert says(case, "plenty")
    assert at_rest(case)


@editing
def test_a_crash_after_any_step_of_an_edit_leaves_one_corrected_post(case):
    publish(case)
    for number in itertools.count():
        edit(case, f"take{number}")
        kill_after_write(case, number)
        survived = case.stack.tick()["status"] != "killed"
        case.stack.hook = None
        case.stack.settle()
        assert says(case, f"take{number}")
        assert at_rest(case)
        if survived:
            break
    assert number > 3


@reading
def test_a_post_that_somebody_has_changed_is_asked_about(case):
    publish(case)
    case.stand_in.edit_by_hand(case.posts[0], "Postscript")
    for word, answer in (("enough", "keep"), ("plenty", "overwrite")):
        edit(case, word)
        case.stack.settle()
        assert case.effect.uncorrected.code is Code.CHANGED_THERE
        assert "Postscript" in case.posts[0].text
        assert case.stack.resolve(case.effect, answer)["status"] == "ok"
        case.stack.settle()
        assert at_rest(case)
    assert says(case, "plenty")
    assert "Postscript" not in case.posts[0].text


@editing
def test_retracted_means_removed_before_lists_show_its_edit(case):
    publish(case)
    case.stand_in.lag_seconds = 2 * HOUR
    case.stack.advance(2 * HOUR)
    edit(case, "enough")
    case.stack.tick()
    assert says(case, "enough")
    case.stack.retract(case.effect)
    case.stack.settle()
    assert [post.removed for post in case.posts] == [case.effect.state == "retracted"]


@editing
def test_an_edit_does_not_bring_back_a_deleted_post(case):
    publish(case)
    case.stand_in.remove(case.posts[0])
    edit(case, "enough")
    case.stack.settle()
    assert [post.removed for post in case.posts] == [True]
    assert at_rest(case)


@where(lambda kind: kind.editing != "never" and kind.shows == "list")
def test_an_adopted_post_is_never_edited(case):
    case.configure(update=True)
    theirs = case.plant()
    case.submit()
    case.stack.settle()
    assert case.effect.adopted
    edit(case, "plenty")
    case.stack.settle()
    assert (theirs.earlier_texts, case.posts, edits_sent(case)) == ([], [], 0)


@where(lambda kind: kind.editing != "never" and kind.style.threads)
def test_only_the_parts_of_a_thread_that_differ_are_edited(case):
    publish(case, text=["Read this: {url}", "{title}", "So: {title}"])
    edit(case, "enough")
    case.stack.settle()
    assert [len(post.earlier_texts) for post in case.posts] == [0, 1, 1]
    assert at_rest(case)
