"""Brings an item of an earlier format up to date as it is read. Its next write stores it so.

Format 1 had no reason codes, so this is the one place that reads a reason's wording. The patterns
are that format's own, and never change.
"""

import re
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from msgspec.structs import replace

from postonce.articles import identity, similarity
from postonce.articles.model import Article
from postonce.ledger.items import ArticleRecord, FeedState, Plan
from postonce.model.effect import OTHER_TIMING, Effect
from postonce.model.reasons import Code
from postonce.model.stored import Item

_ARTICLE_ID = r"\b[a-z0-9-]+-[0-9a-f]{12}\b"
_HOLDS = {
    r"Articles from .* wait for approval$": Code.NEEDS_APPROVAL,
    r"One of \d+ entries that appeared": Code.MANY_AT_ONCE,
    r"New in .*, but dated": Code.OLD,
    r"": Code.LOOK_ALIKE,
}
_OTHERS = {
    r"Waits for ": Code.FOLLOWS,
    r"It could not be removed: ": Code.NOT_REMOVED,
    r"The page is not live": Code.PAGE_NOT_LIVE,
    r"(It may be posted, but )?\S+ on \w+ is no longer in the config$": Code.DESTINATION_REMOVED,
    r"It follows .*, which was|The first post was deleted": Code.LEADER_GONE,
    r"It has no URL, and is not going to": Code.NO_LINK,
    r"The destination no longer asks for this repeat": Code.NO_SUCH_REPEAT,
    r"A person (skipped it|says that it is [a-z0-9-]+-[0-9a-f]{12}$)": Code.SKIPPED,
}


def from_format_1[T: Item](item: T) -> T:
    fields: dict[str, Any] = {}
    if isinstance(item, Effect):
        # One flag stood for both a person's skip and a dismissed warning.
        by_person = item.state == "skipped" and item.warning_seen
        look = re.search(r"Look at (\S+)", item.reason)
        fields = _coded(item) | {"skipped_by_person": by_person, "look_at": look and look[1]}
        # It kept no timing settings, and the deploy that upgrades may also take a cap away.
        if item.bumped_to or fields["code"] is Code.FOLLOWS:
            fields["timing"] = OTHER_TIMING
    elif isinstance(item, ArticleRecord):
        fields = {"plans": tuple(replace(plan, **_coded(plan)) for plan in item.plans)}
        if item.held:
            fields |= {"held_code": _code(item.held, _HOLDS), "resembles": _ids(item.held)}
    elif isinstance(item, FeedState):
        # It held the cleaned URL, and errors that quote its path.
        error = item.error and "It could not be read"
        fields = {"id": sha256(item.id.encode()).hexdigest()[:32], "error": error}
        # The feed is read afresh, which takes its key out of any link that is still to be posted.
        fields |= {"digest": None, "etag": None, "modified": None}
    return replace(item, **fields)


def completed(record: ArticleRecord, article: Article, effects: Sequence[Effect]) -> ArticleRecord:
    """Fill in what a record of format 1 lacks, from its content and, if held, its effects."""
    words = identity.words_digest(article)
    approved = any(effect.state not in ("held", "skipped") for effect in effects)
    return replace(
        record,
        profile=similarity.profile(article),
        words=words,
        revisions=(words,),
        shown=words,
        approved=words if approved else None,
    )


def _coded(item: Effect | Plan) -> dict[str, Any]:
    if item.state == "held":
        return {"code": _code(item.reason, _HOLDS), "resembles": _ids(item.reason)}
    return {"code": _code(item.reason, _OTHERS)}


def _code(reason: str, patterns: dict[str, Code]) -> Code:
    return next((code for start, code in patterns.items() if re.match(start, reason)), Code.UNCODED)


def _ids(reason: str) -> tuple[str, ...]:
    return tuple(re.findall(_ARTICLE_ID, reason))
