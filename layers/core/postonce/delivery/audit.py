"""Reads a published effect back, to find duplicates and posts that have gone."""

from msgspec.structs import replace

from postonce.delivery import adoption, verification
from postonce.delivery.attempt import Attempt
from postonce.model import transitions
from postonce.model.effect import Post
from postonce.model.outcomes import Mention, Receipt
from postonce.model.reasons import Code, Reason
from postonce.model.transitions import Change


def audit(attempt: Attempt) -> Change:
    """Return what the platform shows of the effect now. Nothing there is changed."""
    effect, now = attempt.effect, attempt.now()
    posts = tuple(verification.read_back(attempt, post)[0] for post in effect.posts)
    posts = tuple(replace(p, check="gone") if p.check == "missing" else p for p in posts)
    platform = attempt.check_account()
    shown = platform.find_announcements(attempt.job(part=0), adoption.look_back_to(effect))
    known = {post.receipt.id for post in (*posts, *effect.duplicates)} | set(effect.ruled_out)
    # A post that merely links to the article is no duplicate.
    sure = [each for each in shown or () if not isinstance(each, Mention)]
    extra = [match for match in attempt.unowned(sure) if match.id not in known]
    audited = transitions.progressed(effect, effect.why, None, task=None, posts=posts)
    extra = without_other_occurrences(attempt, extra)
    if extra and not posts[0].named:
        # It is the post that a person vouched for without its URL, not a copy of that.
        audited = transitions.received(audited, 0, extra.pop(0), "adopted", now).effect
    if extra:
        copies = [Post(receipt=match, origin="adopted", seen_at=now) for match in extra]
        return transitions.duplicated(audited, copies)
    if posts != effect.posts and any(post.check == "gone" for post in posts):
        why = Reason(Code.GONE, "It is no longer on the platform, and will not be sent again")
        return Change(transitions.explained(audited, why, warning_seen=False), "gone")
    return Change(audited, "read")


def without_other_occurrences(attempt: Attempt, matches: list[Receipt]) -> list[Receipt]:
    """Return the matches oldest first, less one for each repeat whose post has no owner."""
    effect = attempt.effect
    others = attempt.ledger.articles.other_occurrences(effect) if matches else []
    left = sorted(matches, key=lambda match: match.at or attempt.now())
    for other in others:
        if left and (not other.posts[0].named if other.posts else other.intent):
            left.pop(0 if other.occurrence < effect.occurrence else -1)
    return left
