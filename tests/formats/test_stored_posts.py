"""Posts that release 0.1.0 made follow an edit of their source, and not the upgrade."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from postonce.errors import InputError
from postonce.model.reasons import Code
from postonce.model.transitions import Change
from postonce_client import naming
from tests.formats.test_stored_ledgers import opened

STORED = json.loads(Path(__file__).with_name("ledger-1.json").read_text())
(ARTICLE,) = STORED["submissions"][0]["articles"]


@pytest.fixture
def stack(mocked_aws):
    """The stored ledger, with its copies on dev.to and GitHub as its history has them."""
    stack = opened(STORED)
    sent = {
        name: next(entry.payload for entry in stack.history(stack.effect(name)) if entry.payload)
        for name in ("devto", "github")
    }
    stack.internet["devto"].write_by_hand(
        {"account": "1001"}, **sent["devto"]["article"], published=True
    )
    page = sent["github"]
    line = f"- 2027-01-04 [It]({page['url']}) <!-- postonce:{page['marker']} {page['path']} -->\n"
    files = {page["path"]: page["page"].encode(), page["log"]: line.encode()}
    stack.internet["github"].push("ada/site", files)
    return stack


def copies(stack):
    return [post for name in ("devto", "github") for post in stack.internet[name].posts]


def test_the_upgrade_edits_nothing_even_where_the_article_is_now_read_differently(stack):
    stack.submit(ARTICLE | {"summary": ARTICLE["body"], "series": "Stamps"})
    stack.run()
    stack.settle()
    assert [effect.key for effect in stack.effects() if effect.correction.sent_at] == []


def test_an_edit_reaches_them_unless_somebody_has_changed_them(stack):
    stack.internet["github"].edit_by_hand(copies(stack)[1], "Postscript")
    stack.submit(ARTICLE | {"title": "Once is plenty"})
    stack.settle()
    assert ["Once is plenty" in post.text for post in copies(stack)] == [True, False]
    assert stack.effect("github").uncorrected.code is Code.CHANGED_THERE


def test_an_unchanged_page_is_corrected_without_a_question(stack):
    stack.submit(ARTICLE | {"title": "Once is plenty"})
    stack.settle()
    assert ["Once is plenty" in post.text for post in copies(stack)] == [True, True]


@pytest.mark.parametrize("field", ["title", "body", "summary"])
def test_the_first_edit_after_the_upgrade_may_be_a_comma(stack, field):
    stack.submit(ARTICLE | {field: ARTICLE[field].replace(" is", ", is", 1)})
    stack.settle()
    assert stack.effect("devto").code is Code.CORRECTED


def test_a_title_that_two_of_them_share_names_neither(stack):
    ledger, first = stack.ledger, stack.effect("devto")
    other = next(each for each in stack.effects() if each.article != first.article)
    likeness = ledger.articles.existing(first.article).likeness
    ledger.articles.amend(other.article, lambda record: replace(record, likeness=likeness))
    ledger.effects.amend(other.key, lambda effect: Change(replace(effect, title=first.title)))
    with pytest.raises(InputError, match="matches 2 articles"):
        naming.find(ledger, first.title, list)


def test_they_are_searched_although_that_release_listed_no_titles(stack, monkeypatch):
    first = stack.effect("devto")
    stack.submit(title="Newer", url="https://blog.example/newer/")
    assert stack.ledger.articles.titles() is None
    monkeypatch.setattr(naming, "_latest", lambda ledger, most: ())
    assert first in naming.find(stack.ledger, first.article[-10:], list)
