"""Finds the post that a person vouches for. Its URL is checked, since a wrong one hides a miss."""

from postonce import platforms
from postonce.articles.model import Article
from postonce.articles.urls import clean
from postonce.calendar.schedule import local_day
from postonce.delivery.attempt import job_for
from postonce.delivery.lane import Lane
from postonce.delivery.writer_run import WriterRun
from postonce.errors import InputError
from postonce.model.effect import UNNAMED, Effect, Origin, Post
from postonce.model.outcomes import Confirmed, Missing, Receipt, as_problem
from postonce.operations.decisions import ActionDeclined
from postonce.storage.errors import StorageError


def named_post(run: WriterRun, effect: Effect, url: str | None) -> Post:
    """Return the post that a person means. Raises `InputError` if it cannot be this effect's."""
    now, wrong = run.clock.now(), effect.correctable
    part = wrong.part if wrong else effect.part_in_doubt
    known = [post for post in effect.duplicates if url in (None, post.receipt.url, post.receipt.id)]
    known += [
        Post(receipt=post, origin="adopted", seen_at=now)
        for post in effect.mentions
        if url in (None, post.url, post.id)
    ]
    if known and (url or not wrong):
        return min(known, key=lambda post: post.public_at)
    receipt = _receipt_at(run, effect, url, part) if url is not None else None
    if receipt is None and len(effect.posts) <= part + 1 < effect.parts:
        raise InputError("url: the thread's next part replies to this one, so give its exact URL")
    if receipt and set(run.ledger.ownership.owners(effect, [receipt.id]).values()) - {effect.key}:
        raise InputError("url: that post is already recorded as another post of yours")
    unnamed = Receipt(id=f"{UNNAMED}{effect.key}:{part}", url=url)
    # If we never sent anything, the post is somebody else's.
    never_sent = effect.untouched or bool(wrong and (effect.draft is None or not wrong.ours))
    origin: Origin = "adopted" if never_sent and effect.earlier is None and receipt else "person"
    return Post(receipt=receipt or unnamed, origin=origin, seen_at=now)


def day_to_count(run: WriterRun, effect: Effect, post: Post) -> str | None:
    """Return the date on which a post made by hand counts against the cap. Ours have a slot."""
    destination = run.destination_of(effect)
    capped = destination and destination.per_day and effect.untouched
    return local_day(post.public_at, run.config.zone) if capped else None


def _receipt_at(run: WriterRun, effect: Effect, url: str, part: int) -> Receipt | None:
    """Return the receipt of the post at the URL, or None if the URL does not tell its id."""
    if not url.startswith(("https://", "http://")):
        raise InputError("url: expected the post's whole URL, starting with https://")
    destination = run.destination_of(effect)
    article = run.ledger.content.load(effect.content, Article)
    _refuse_known_address(run, effect, article, url)
    if destination is None:
        return None
    lane = Lane(run, destination.lane)
    job = job_for(effect, run.ledger.content, article, part=part)
    try:
        platform = lane.check_account(destination)
        receipt = platform.receipt_at(job, url)
        verdict = platform.verify(job, receipt) if receipt and receipt.id else None
    except StorageError:
        raise
    except Exception as error:
        reason = lane.scrub(as_problem(error).reason)
        raise ActionDeclined(
            "too-early", f"The URL could not be checked: {reason}. Try again, or leave it out"
        ) from None
    if receipt is None:
        raise InputError(
            f"url: that is not a post of {destination.name}. Copy the post's own link from"
            f" {platform.where_to_look()}, or leave the URL out"
        )
    if isinstance(verdict, Missing):
        raise InputError(f"url: {lane.scrub(verdict.reason)}")
    return verdict.receipt if isinstance(verdict, Confirmed) else receipt if receipt.id else None


def _refuse_known_address(run: WriterRun, effect: Effect, article: Article, url: str) -> None:
    """Refuse the article's own URL and those of its other posts, which are the usual slips."""
    destination, given = run.destination_of(effect), clean(url)
    is_page = destination and platforms.style_of(destination).creates_page
    if article.url and clean(article.url) == given and not is_page:
        raise InputError(f"url: that is the article itself; give its post on {effect.destination}")
    record = run.ledger.articles.get(effect.article)
    for other in run.ledger.effects.get_many(record.effects if record else ()):
        # A URL that a person gave for another may itself be the slip.
        sure = (post.receipt.url for post in other.posts if post.named)
        if other.key != effect.key and given in map(clean, filter(None, sure)):
            raise InputError(f"url: that is another post of the article, on {other.destination}")
