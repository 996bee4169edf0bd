"""The simulation excuses only what the guarantee admits to, and each of those does happen."""

from pathlib import Path

import pytest

from postonce.delivery import late_posts
from tests.simulation import excuses
from tests.simulation.run import simulate

LATE, BEHIND = "request very late", "reads hours behind"
ASKED, MEDDLING = ("attentive person",), ("impatient person",)

# The excuse, and the platform, faults and features that the search is narrowed to.
SHOWN_BY = [
    (excuses.LATE_AFTER_NOT_POSTED, "x", (LATE,), ASKED),
    (excuses.LATE_PAST_THE_KEY, "mastodon", (LATE,), ()),
    (excuses.BOTH_FENCES, "mastodon", ("key lost", "response lost", BEHIND), ()),
    (excuses.LATE_AFTER_REMOVAL, "bluesky", (LATE,), MEDDLING),
    (excuses.LATE_PAST_MIDNIGHT, "telegram", (LATE,), ("cap",)),
    (excuses.LATE_AFTER_CORRECTION, "devto", (LATE,), ("corrections", *ASKED)),
    (excuses.UNSEEN_POST, "x", ("earlier post", BEHIND), ()),
    (excuses.UNSEEN_CORRECTION, "github", (BEHIND,), ("corrections",)),
]


def test_each_excuse_is_an_item_of_the_guarantee():
    page = (Path(__file__).parents[2] / "docs/guarantee.md").read_text(encoding="utf-8")
    limits = page.partition("## Where it ends")[2].partition("\n## ")[0]
    assert [each for each in excuses.ALL if f"- **{each}" not in limits] == []
    assert {each[0] for each in SHOWN_BY} == set(excuses.ALL)


@pytest.mark.heavy
@pytest.mark.parametrize(("excuse", "name", "kinds", "features"), SHOWN_BY)
def test_each_excuse_is_needed(excuse, name, kinds, features):
    for seed in range(40):
        result = simulate(seed, names=[name], kinds=kinds, features=features, writers=1)
        assert result.violation is None
        if result.excuse == excuse:
            return
    pytest.fail("no seed needed it")


@pytest.mark.heavy
@pytest.mark.parametrize(("excuse", "name", "kinds", "features"), SHOWN_BY[:4])
def test_a_post_too_many_is_not_excused_if_nobody_is_told(
    monkeypatch, excuse, name, kinds, features
):
    monkeypatch.setattr(late_posts, "_with_posts", lambda *_: None)
    narrowing = {"names": [name], "kinds": kinds, "features": features, "writers": 1}
    violations = (simulate(seed, **narrowing).violation for seed in range(40))
    assert next(filter(None, violations)).rule == "a post too many is reported"


@pytest.mark.parametrize("kinds", [("key lost", "request late"), (BEHIND,)])
def test_on_mastodon_one_fence_that_fails_needs_no_excuse(kinds):
    for seed in range(4):
        lost = (*kinds, "request lost", "response lost")
        result = simulate(seed, names=["mastodon"], kinds=lost, features=(), writers=2)
        assert (result.violation, result.excuse) == (None, None)
