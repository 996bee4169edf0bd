"""Format 1 had no reason codes, and one flag for a person's skip and for a dismissed warning."""

import json

import pytest

from postonce.health.choices import choices
from postonce.ledger.documents import decode
from postonce.model.effect import OTHER_TIMING, Effect
from postonce.model.reasons import Code


def opened(state, reason, **more):
    document = {
        **dict.fromkeys(("key", "platform", "target", "article", "lane", "destination"), "x"),
        **{"source": "blog", "content": {}, "created_at": 1.0, "ready_at": 1.0},
        **{"state": state, "reason": reason, **more},
    }
    return decode({"format": 1, "document": json.dumps(document)}, Effect)


@pytest.mark.parametrize(
    ("state", "reason", "code"),
    [
        ("held", "Articles from blog wait for approval", Code.NEEDS_APPROVAL),
        ("held", "One of 7 entries that appeared in blog at once", Code.MANY_AT_ONCE),
        ("held", "New in blog, but dated 2020-01-01", Code.OLD),
        ("held", "Its link and its guid belong to two different earlier entries", Code.LOOK_ALIKE),
        ("scheduled", "Waits for its post on dev", Code.FOLLOWS),
        ("scheduled", "The page is not live: it answered HTTP 404", Code.PAGE_NOT_LIVE),
        ("scheduled", "New in blog", Code.UNCODED),
        ("skipped", "did:plc:a on bluesky is no longer in the config", Code.DESTINATION_REMOVED),
        ("skipped", "It follows its post on dev, which was skipped", Code.LEADER_GONE),
        ("published", "It could not be removed: HTTP 400", Code.NOT_REMOVED),
        ("published", "Seen: It could not be removed: HTTP 400", Code.UNCODED),
    ],
)
def test_a_reason_gets_its_code(state, reason, code):
    assert opened(state, reason).code is code


@pytest.mark.parametrize(
    ("reason", "more", "timing"),
    [
        ("In line, at most 1 a day", {"bumped_to": 5.0}, OTHER_TIMING),
        ("Waits for its post on dev", {}, OTHER_TIMING),
        ("Due Mon 2027-01-04 09:00 UTC", {}, ""),
    ],
)
def test_a_paced_post_counts_as_released_if_the_upgrade_finds_it_unpaced(reason, more, timing):
    assert opened("scheduled", reason, **more).timing == timing


def test_a_held_look_alike_still_offers_same_as():
    held = opened("held", "Its link and id are new, but it looks like once-0e0734b0372e")
    assert [each.article for each in choices(held) if each.article] == ["once-0e0734b0372e"]


@pytest.mark.parametrize(
    ("state", "dismissed", "final"),
    [("skipped", True, True), ("skipped", False, False), ("published", True, False)],
)
def test_a_persons_skip_is_told_from_a_dismissed_warning(state, dismissed, final):
    effect = opened(state, "Whatever", dismissed=dismissed)
    assert (effect.skipped_by_person, effect.warning_seen) == (final, dismissed)
