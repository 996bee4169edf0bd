"""Step 3: the checks before a first send. Its turn, the account, the page, and no such post."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace as amended

from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.clock import HOUR
from postonce.compose.draft import compose
from postonce.compose.model import (
    CannotCompose,
    Draft,
    ImageNotLive,
    NotFaithful,
    PageNotApproved,
    Pages,
    Protected,
)
from postonce.config import Source
from postonce.delivery import adoption, catching_up, page_approval, timing
from postonce.delivery.attempt import Attempt
from postonce.delivery.timing import Turn
from postonce.model import transitions
from postonce.model.destination import Destination
from postonce.model.effect import Effect, Failure
from postonce.model.outcomes import NotYet, PageNotLive, PermanentlyRejected
from postonce.model.reasons import Code, Reason
from postonce.model.transitions import Change
from postonce.platforms.base import Job

PAGE_RECHECK = HOUR
DEPLOY_TIME = HOUR
"""How long a body waits for the page that it is to be taken from, before it is held."""


def first_part(attempt: Attempt) -> Job | None:
    """Return the job for the first part, or None after saving why nothing is to be sent now."""
    catching_up.revive_followers(attempt)
    turn = catching_up.with_article(attempt) or timing.turn(attempt)
    checked = _still_failing(attempt, turn) if isinstance(turn, Change) else _checked(attempt, turn)
    if isinstance(checked, Change):
        attempt.save(checked)
        return None
    return checked


def _checked(attempt: Attempt, turn: Turn) -> Job | Change:
    """Return the composed job, or the change that adopts a post which is already there."""
    destination, media = attempt.destination, attempt.run.media_for(attempt.effect.source)
    first_page = _page_of(attempt, turn.after)
    link = attempt.article.url or first_page
    with ThreadPoolExecutor(1) as pool:  # The pages load while the account is checked.
        fetch = pool.map if attempt.run.runtime.threads > 1 else map
        problems = fetch(
            lambda page: _page_problem(attempt, page), _must_be_live(attempt, first_page)
        )
        platform = attempt.check_account()
        style = attempt.lane.live_style(destination)
        if problem := next(filter(None, problems), None):
            raise PageNotLive(problem)
    try:
        page = turn.after if first_page else None
        article, draft = composed(attempt, attempt.article, link, page=page)
        job = attempt.job(article=article, draft=draft, live_at=turn.go.live_at)
        if change := adoption.earlier_post(attempt, platform, job):
            return change
        images, notes = media.images(article, destination, style)
    except CannotCompose as error:
        raise PermanentlyRejected(str(error)) from None
    except Protected as error:
        return transitions.held(attempt.effect, Reason(Code.PROTECTED, str(error)))
    except PageNotApproved as error:
        return transitions.held(attempt.effect, Reason(Code.EDITED_SINCE_APPROVAL, str(error)))
    except NotFaithful as error:
        if page_may_come(attempt, error):
            raise NotYet(str(error)) from None
        return transitions.held(attempt.effect, Reason(Code.UNFAITHFUL, str(error)))
    except ImageNotLive as error:
        raise NotYet(str(error)) from None
    return amended(job, draft=replace(draft, notes=(*draft.notes, *notes)), images=images)


def composed(
    attempt: Attempt,
    revision: Article,
    link: str | None,
    *,
    page: Effect | None = None,
    body_from_page: bool = True,
) -> tuple[Article, Draft]:
    """Write the effect's post for a revision, alike for its first send and for a correction."""
    destination, style = attempt.destination, attempt.check_account().live_style()
    article = _to_announce(attempt, revision, page)
    if link:
        article = attempt.run.media_for(attempt.effect.source).enrich(article, link, style)
    pages = _body_pages(attempt, article) if body_from_page else None
    wording = attempt.effect.wording
    return article, compose(article, destination, style, link=link, pages=pages, wording=wording)


def page_may_come(attempt: Attempt, error: NotFaithful) -> bool:
    """Whether a body is still worth waiting for, since its page may not be deployed yet."""
    stuck_for = attempt.now() - (attempt.effect.stuck_since or attempt.now())
    return error.page_may_come and stuck_for < DEPLOY_TIME


def require_live(attempt: Attempt, url: str) -> None:
    """Raise `PageNotLive` unless a post may link to this page."""
    if attempt.destination.check_page and (problem := _page_problem(attempt, url)):
        raise PageNotLive(problem)


def _to_announce(attempt: Attempt, article: Article, page: Effect | None) -> Article:
    """Return the revision that the post's link shows, with the owner's words for this account.

    `page` is the effect that made the page to link to, if the article has none of its own.
    """
    article = with_own_words(article, attempt.effect, attempt.destination)
    if page and not article.url and page.content != attempt.effect.content:
        return replace(attempt.ledger.content.load(page.content, Article), text=article.text)
    return article


def with_own_words(article: Article, effect: Effect, destination: Destination) -> Article:
    """Keep only this account's `text.NAME`, though its destination may have been renamed since."""
    own_words = article.text.get(effect.text_name or "")
    own_words = article.text.get(destination.name) if own_words is None else own_words
    if effect.text_name is None and effect.destination != destination.name:
        own_words = article.text.get(effect.destination, own_words)
    return replace(article, text={} if own_words is None else {destination.name: own_words})


def _body_pages(attempt: Attempt, article: Article) -> Pages:
    effect, run = attempt.effect, attempt.run
    source, media = run.config.sources.get(effect.source, Source()), run.media_for(effect.source)
    return page_approval.pages_for(attempt.ledger, effect.article, article, media, source)


def _must_be_live(attempt: Attempt, first_page: str | None) -> list[str]:
    if not attempt.destination.check_page or "page" in attempt.effect.waived:
        return []
    return [page for page in (first_page, attempt.article.url) if page]


def _page_problem(attempt: Attempt, url: str) -> str | None:
    """Say why a page keeps the post from going, if it does.

    A copy of the article needs no live original, unless a feed has said that there is one: if
    that is not there, it has been withdrawn or is not deployed yet.
    """
    media = attempt.run.media_for(attempt.effect.source)
    if url == attempt.article.url and timing.creates_page(attempt.destination):
        source = attempt.run.config.sources.get(attempt.effect.source)
        if (source and source.queue) or media.page_is_guarded(url):
            return None
    return media.page_problem(url)


def _still_failing(attempt: Attempt, change: Change) -> Change:
    """Look again at a dead page while its effect waits its turn, so that health tells the truth."""
    effect, now = change.effect, attempt.now()
    dead = effect.failure is not None and effect.failure.why.code is Code.PAGE_NOT_LIVE
    if not (dead and effect.state == "scheduled" and effect.due and (url := attempt.article.url)):
        return change
    if _must_be_live(attempt, None) and (problem := _page_problem(attempt, url)):
        failure = Failure(why=PageNotLive(problem).why, at=now)
        effect = replace(effect, failure=failure, due=min(effect.due, now + PAGE_RECHECK))
        return amended(change, effect=effect, standing=None)
    return amended(change, effect=replace(effect, failure=None, stuck_since=None))


def _page_of(attempt: Attempt, after: Effect | None) -> str | None:
    """Return the URL of the page that the effect which this one follows has created."""
    first = after and attempt.run.destination_of(after)
    return after.url if after and first and timing.creates_page(first) else None
