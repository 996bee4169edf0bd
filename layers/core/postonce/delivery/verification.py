"""Step 8: reading receipts back, since some platforms fake success. It never leads to a resend."""

from dataclasses import replace as amended

from msgspec.structs import replace

from postonce import platforms
from postonce.articles import identity
from postonce.clock import DAY, MINUTE
from postonce.delivery import catching_up
from postonce.delivery.attempt import Attempt
from postonce.ledger.items import ArticleRecord
from postonce.model import transitions
from postonce.model.effect import Check, Effect, Post
from postonce.model.outcomes import Confirmed, Missing, Problem, Unverifiable, as_problem
from postonce.model.reasons import Code, Reason
from postonce.model.transitions import Change
from postonce.storage.errors import StorageError

MISSING_PATIENCE = 30 * MINUTE
UNREAD_PATIENCE = DAY


def verify(attempt: Attempt) -> None:
    """Read back each post that is not verified yet, and save what that shows."""
    catching_up.revive_followers(attempt)
    _claim_page(attempt)
    posts = list(attempt.effect.posts)
    problem, complaint, remark = None, "", ""
    for index, post in enumerate(posts):
        if post.check in ("pending", "scheduled", "missing"):
            try:
                posts[index], said = read_back(attempt, post)
            except Problem as error:
                problem = error
                break
            if posts[index].check == "missing":
                complaint = complaint or said
            else:
                remark = remark or said
    effect = replace(attempt.effect, posts=tuple(posts))
    if any(post.check == "missing" for post in posts):
        attempt.save(_missing(attempt, effect, complaint, problem))
    elif problem:
        attempt.save(_unread(attempt, effect, problem))
    else:
        attempt.save(_settled(effect, attempt.now(), remark))


def read_back(attempt: Attempt, post: Post) -> tuple[Post, str]:
    """Return the post with its new `check`, and the platform's complaint or remark."""
    if not post.named:
        return replace(post, check="unverifiable"), ""
    try:
        verdict = attempt.check_account().verify(attempt.job(part=post.part), post.receipt)
    except StorageError:
        raise
    except Exception as error:
        raise as_problem(error) from None
    match verdict:
        case Confirmed(receipt, provisional, remark):
            check: Check = "scheduled" if provisional else "verified"
            return replace(post, receipt=receipt, check=check), remark
        case Unverifiable():
            return replace(post, check="unverifiable"), ""
        case Missing(reason):
            was_there = post.check in ("verified", "gone")
            return replace(post, check="gone" if was_there else "missing"), reason


def _claim_page(attempt: Attempt) -> None:
    """Make a new page's URL an alias of the article, for when it turns up in a feed."""
    effect, destination = attempt.effect, attempt.destination
    if effect.url and platforms.style_of(destination).creates_page:
        owner = attempt.ledger.articles.claim_alias(effect.article, identity.url_alias(effect.url))
        if owner != effect.article:
            _take_back(attempt, owner)


def _take_back(attempt: Attempt, other: str) -> None:
    """Answer the hold on our own page, which a feed brought back before its receipt was saved."""
    ledger, ours = attempt.ledger, attempt.effect.article

    def merged(record: ArticleRecord) -> ArticleRecord:
        asked = ours in record.resembles and record.approved is None and not record.same_as
        return replace(record, same_as=ours) if asked else record

    record = ledger.articles.finish(ledger.articles.amend(other, merged))[0]
    why = Reason(Code.SAME_ARTICLE, f"It is our own page of {ours}")
    ledger.effects.amend_each(
        record.effects if record.same_as == ours else (),
        lambda each: transitions.skipped(each, why) if each.state == "held" else None,
    )


def _missing(attempt: Attempt, effect: Effect, complaint: str, problem: Problem | None) -> Change:
    now, last, why = attempt.now(), effect.posts[-1], effect.why
    since = last.public_at if last.seen_at < last.public_at <= now else last.seen_at
    if complaint:
        why = Reason(Code.MISSING, f"It was accepted but is not there: {complaint}")
    if effect.state == "attention" or now > since + MISSING_PATIENCE:
        return transitions.asking(effect, why, attempt.watch_time(since))
    return transitions.missing(effect, why, now=now, due=attempt.retry_time(problem))


def _unread(attempt: Attempt, effect: Effect, problem: Problem) -> Change:
    now, why = attempt.now(), effect.why
    if effect.state == "published":
        why = Reason(Code.UNVERIFIED, f"Posted, but not verified: {problem.reason}")
    if now < effect.posts[-1].public_at + UNREAD_PATIENCE:
        change = transitions.delayed(effect, why, now=now, due=attempt.retry_time(problem))
        return amended(change, what="read")
    unread = ("pending", "scheduled")
    posts = tuple(replace(p, check="unread") if p.check in unread else p for p in effect.posts)
    return Change(transitions.progressed(effect, why, None, posts=posts), "read")


def _settled(effect: Effect, now: float, remark: str) -> Change:
    if effect.state == "retracted" or len(effect.posts) < effect.parts:
        return Change(transitions.progressed(effect, effect.why, None))
    return transitions.verified(effect, now, remark)
