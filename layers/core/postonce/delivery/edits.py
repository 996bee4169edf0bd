"""Works out which edits would bring an effect's posts up to a revision. It only reads."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.articles.urls import clean
from postonce.compose.model import CannotCompose, Draft, NotFaithful, Protected
from postonce.delivery import checks
from postonce.delivery.attempt import Attempt
from postonce.delivery.recovery import READ_PATIENCE
from postonce.model.correction import Edited
from postonce.model.effect import Post
from postonce.model.outcomes import (
    Gone,
    Missing,
    NotYet,
    Payload,
    PermanentlyRejected,
    Shown,
)
from postonce.platforms.base import Job

MOST_IGNORED = 3
"""How often an edit is sent that the platform accepts and then does not show."""
_MOST_REPLACED = 40
_INTENTS = ("intent", "edit intent")


@dataclass(frozen=True)
class Edit:
    """One editing request, and what it would replace."""

    post: Post
    job: Job
    payload: Payload
    edited: Edited
    """What the ledger is to know of the post once the request is on its way."""
    theirs: str | None
    """The digest of what it would replace, if postonce did not write all of that."""
    by_hand: tuple[str, ...]
    """The names of what somebody else has set, if that is more than the words."""


@dataclass(frozen=True)
class Unchanged:
    """A post that needs no edit."""

    post: Post
    edited: Edited | None = None
    """What the ledger is to know of it, if the read has told anything."""


class Comparison:
    """The posts as they stand, beside the revision that they were made from and a later one."""

    def __init__(self, attempt: Attempt, revision: Article, edit_number: int) -> None:
        self._attempt = attempt
        self._platform = attempt.check_account()
        self._edit_number = edit_number
        self._link = revision.url or attempt.job().draft.link
        self.article, self.draft = self._compose(revision)

    def of_each_post(self) -> list[Edit | Unchanged]:
        """Read every post of ours. Raises a `Problem` if they cannot be brought up to date."""
        effect = self._attempt.effect
        if len(self.draft.parts) != effect.parts:
            if self._before and self._before[1].parts == self.draft.parts:
                return []
            raise PermanentlyRejected(
                f"the thread has {effect.parts} and would now need {len(self.draft.parts)} posts,"
                " and an edit neither adds nor removes one"
            )
        ours = [post for post in effect.posts if post.ours and post.check != "gone"]
        if not (found := [each for post in ours if (each := self._compare(post))]):
            raise Gone("the post is no longer there")
        return found

    @property
    def moves_only_the_card(self) -> bool:
        """Whether the article has a new address, which the post has in its card and not in text."""
        style, before = self._platform.live_style(), self._before and self._before[1]
        if not (before and before.link and self.draft.link and (style.card or style.makes_card)):
            return False
        return clean(before.link) != clean(self.draft.link) and before.parts == self.draft.parts

    def _compare(self, post: Post) -> Edit | Unchanged | None:
        """Return what the post needs, or None if it is gone."""
        attempt, platform = self._attempt, self._platform
        if not post.named:
            if self._before and self._before[1] == self.draft:
                return Unchanged(post)
            raise PermanentlyRejected(f"its id is not known; edit it at {attempt.where_to_look()}")
        job = attempt.job(article=self.article, draft=self.draft, part=post.part)
        written = attempt.job(article=self._written, part=post.part)
        read = platform.read_post(written, post.receipt)
        known = attempt.effect.correction.posts.get(post.receipt.id)
        if (
            known
            and known.receipt
            and isinstance(read, Shown)
            and _digest(read.words) == known.last
        ):
            post = replace(post, receipt=known.receipt)  # Its answer was lost.
            read = platform.read_post(written, post.receipt)
        if isinstance(read, Missing):
            if attempt.now() < post.seen_at + READ_PATIENCE:
                raise NotYet(f"the platform does not show the post: {read.reason}")
            return None
        shown = read if isinstance(read, Shown) else None
        standing = _digest(shown.words) if shown else None
        payload = platform.build_edit(job, post.receipt, shown)
        wanted = self._words(payload)
        ours = (known.last, *known.replaced) if known else self._first_words if shown else ()
        if known and known.open and standing and standing not in ours:
            # What a read counts as words can depend on the revision, and the later may have landed.
            later = platform.read_post(job, post.receipt)
            if isinstance(later, Shown) and _digest(later.words) == known.last:
                standing = known.last
        # Its words may differ from those sent for it, if the config has changed since.
        sent = known and (known.edit_number == self._edit_number or known.last == wanted)
        taken = known and known.accepted and known.edit_number == self._edit_number
        before = self._edit_to_before(post, shown)
        same_words = before is not None and self._words(before) == wanted
        if unseen := not taken and self._is_unseen(payload, before if same_words else None, known):
            pass  # No read shows whether that has landed, so it is sent until it is accepted.
        elif known and known.open:
            if sent and (result := self._after_sending(post, known, standing)):
                return result
        elif same_words or (sent and not shown):
            return Unchanged(post)
        elif standing == wanted:
            return Unchanged(post, Edited(last=wanted))
        theirs = standing if standing and standing not in ours else None
        by_hand = platform.set_by_hand(job, payload, shown, self._payloads_sent) if shown else {}
        names = (*["words"] * bool(theirs), *by_hand) if by_hand else ()
        if by_hand:
            theirs = _digest(repr((theirs, sorted(by_hand.items()))))
        receipt = platform.receipt_after_edit(post.receipt, payload)
        edited = Edited(
            last=wanted,
            replaced=tuple(dict.fromkeys(ours))[:_MOST_REPLACED],
            open=True,
            accepted=known.accepted if known and sent and not unseen else 0,
            edit_number=self._edit_number,
            receipt=None if receipt == post.receipt else receipt,
        )
        return Edit(post, job, payload, edited, theirs, names)

    def _is_unseen(self, payload: Payload, alike: Payload | None, known: Edited | None) -> bool:
        """Whether the edit changes something that a read leaves out, such as a rewritten link.

        `alike` is the earlier revision's edit, if that has the same words.
        """
        if self._platform.sets_more_than_words(payload):
            return True
        if alike is None:
            return False
        # The source may have gone back on such an edit, whose answer was lost.
        in_doubt = bool(known and known.open and not known.accepted)
        return in_doubt or self._platform.edits_differ(alike, payload)

    def _after_sending(self, post: Post, known: Edited, standing: str | None) -> Unchanged | None:
        """Judge an edit that was sent. None means that it has to be sent again."""
        shows = standing == known.last
        if not (shows or known.accepted):
            return None
        if standing and self._attempt.now() < self._attempt.effect.correction.settle_at:
            # A repeat of an earlier request could yet undo it.
            return Unchanged(post, replace(known, accepted=known.accepted or 1))
        if shows or standing not in known.replaced:
            # It is there, or cannot be read, or somebody has changed it since, as they may.
            return Unchanged(post, Edited(last=known.last))
        if known.accepted >= MOST_IGNORED:
            raise PermanentlyRejected("the platform accepts the edit, and shows the old words")
        return None

    def _compose(self, article: Article) -> tuple[Article, Draft]:
        try:
            return checks.composed(self._attempt, article, self._link)
        except (CannotCompose, Protected, NotFaithful) as error:
            if isinstance(error, NotFaithful) and checks.page_may_come(self._attempt, error):
                raise NotYet(str(error)) from None
            raise PermanentlyRejected(str(error)) from None

    @cached_property
    def _written(self) -> Article:
        """The earlier revision, with the same gaps filled from the page as in the later one."""
        attempt = self._attempt
        media = attempt.run.media_for(attempt.effect.source)
        return media.enrich(attempt.article, self._link, self._platform.live_style())

    @cached_property
    def _before(self) -> tuple[Article, Draft] | None:
        """The earlier revision as today's code and config would write it.

        So only what the source has changed makes a difference. Its page now shows the later one.
        """
        if self._attempt.effect.correction.unsure:
            return None
        article = self._attempt.article
        with suppress(CannotCompose, Protected, NotFaithful):
            link = article.url or self._link
            return checks.composed(self._attempt, article, link, body_from_page=False)
        return None

    def _edit_to_before(self, post: Post, shown: Shown | None) -> Payload | None:
        """Return the edit that would make the post say the earlier revision."""
        if self._before is None or len(self._before[1].parts) != len(self.draft.parts):
            return None
        job = self._attempt.job(article=self._before[0], draft=self._before[1], part=post.part)
        return self._platform.build_edit(job, post.receipt, shown)

    @cached_property
    def _first_words(self) -> tuple[str, ...]:
        """What the posts were made with. The history has it, whichever release made them."""
        return tuple(map(self._words, self._payloads_sent(("intent",))))

    def _payloads_sent(self, kinds: tuple[str, ...] = _INTENTS) -> Iterator[Payload]:
        """Yield the payloads of the effect's requests, newest first."""
        ledger = self._attempt.ledger
        for entry in reversed(ledger.history.of(self._attempt.effect.key)):
            if entry.what in kinds and entry.payload:
                yield ledger.content.load(entry.payload, dict)

    def _words(self, payload: Payload) -> str:
        return _digest(self._platform.words_in(payload))


def _digest(words: str) -> str:
    return sha256(words.encode(errors="replace")).hexdigest()[:16]
