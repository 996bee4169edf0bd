"""Requests that carry a person's decision about posts: answer, skip, move, repeat or retract."""

from collections.abc import Callable, Mapping, Sequence
from itertools import batched
from typing import Any, Literal

from msgspec import convert
from msgspec.structs import replace

from postonce.errors import InputError
from postonce.model import events
from postonce.model.effect import Effect
from postonce_client import naming
from postonce_client.errors import Declined, Failure
from postonce_client.explaining import explaining
from postonce_client.requests.base import Requester
from postonce_client.results import (
    Changed,
    Decided,
)

_STALE_TRIES = 3

type Decision = Literal[
    "posted", "not-posted", "retry", "skip", "approve", "same-as", "dismiss", "overwrite", "keep"
]
type Posts = str | Mapping[str, int]
"""What `lookup` takes, for posts as they are now; or the version that a person saw, by key."""


class Deciding(Requester):
    """The part of `Client` that changes posts which the ledger already has."""

    @explaining()
    def resolve(
        self,
        key: str,
        decision: Decision,
        *,
        version: int,
        url: str | None = None,
        article: str | None = None,
    ) -> Changed:
        """Answer a question about an effect. `url` goes with posted, and `article` with same-as."""
        event = {"action": "resolve", "key": key, "version": version, "decision": decision}
        return self._change(event | {"url": url, "article": article})

    @explaining()
    def resolve_all(self, versions: Mapping[str, int], decision: Decision) -> Decided:
        """Give one answer about many effects, such as a mailing's, each by its key and version.

        The decision is posted, not-posted, retry, skip, dismiss or approve. Of held posts, it
        takes only those that an edit of the config released.
        """
        event = {"action": "resolve-all", "decision": decision}
        batches = list(batched(versions.items(), events.MAX_SEVERAL, strict=False)) or [()]
        answers = [self._decide(event, dict(batch), ()) for batch in batches]
        return replace(
            answers[-1],
            effects=[each for answer in answers for each in answer.effects],
            unchanged=[each for answer in answers for each in answer.unchanged],
            left=[each for answer in answers for each in answer.left],
        )

    @explaining()
    def retract(
        self, key: str, *, version: int, duplicates: bool = False, urls: Sequence[str] = ()
    ) -> Changed:
        """Remove an effect's post from its platform or, with `duplicates`, all but the oldest.

        A post that postonce did not make is removed only if it is among `urls`.
        """
        event = {"action": "retract", "key": key, "version": version, "duplicates": duplicates}
        return self._change(event | {"urls": list(urls)})

    @explaining()
    def retract_all(self, posts: Posts, *, to: Sequence[str] = ()) -> Decided:
        """Remove what is posted of an article, and skip what is not.

        A post in doubt is looked for and removed once nothing can land any more.
        """
        return self._decide({"action": "retract-all"}, posts, to)

    @explaining()
    def skip(self, posts: Posts, *, to: Sequence[str] = ()) -> Decided:
        """Send nothing more of these posts. Even of a held article, no others are skipped."""
        return self._decide({"action": "skip"}, posts, to)

    @explaining()
    def unskip(self, posts: Posts, *, to: Sequence[str] = ()) -> Decided:
        """Take a person's skip back. A post that was held is held again."""
        return self._decide({"action": "unskip"}, posts, to)

    @explaining()
    def reschedule(self, posts: Posts, when: str, *, to: Sequence[str] = ()) -> Decided:
        """Move waiting posts to "now", or to a time in the config's zone like "Fri 09:00".

        The repeats of `again` follow their first post, and move only if named by key.
        """

        def moves(effect: Effect) -> bool:
            return effect.key == str(posts).strip() or not effect.repeat

        return self._decide({"action": "reschedule", "when": when}, posts, to, moves)

    @explaining()
    def repost(self, article: str, *, to: Sequence[str] = (), number: int = 1) -> Decided:
        """Post an article again where it has been posted. The same `number` again does nothing."""
        found = self.lookup(article, exact=True)
        if not to and len(found) < len(self.with_siblings(found)):
            to = sorted({effect.destination for effect in found})  # As in "sky:hello".
        event = {"action": "repost", "article": found[0].article, "to": list(to), "number": number}
        return convert(self._ask("publish", event), Decided)

    def _decide(
        self,
        event: Mapping[str, Any],
        posts: Posts,
        to: Sequence[str],
        wanted: Callable[[Effect], bool] = lambda effect: True,
    ) -> Decided:
        """Send a decision about several posts. If the writer is first, a name is read again."""

        def ask(versions: Mapping[str, int]) -> Decided:
            return convert(self._ask("publish", {**event, "versions": dict(versions)}), Decided)

        if not isinstance(posts, str):
            if to:
                raise InputError("to: it goes with an article's name, not with keys")
            return ask(posts)
        found = self.lookup(posts, to, exact=event["action"] == "retract-all")
        keys = [effect.key for effect in found if wanted(effect)]
        if not keys:
            raise naming.ambiguous(posts, found)
        for _ in range(_STALE_TRIES):
            try:
                return ask({effect.key: effect.version for effect in self.effects(keys)})
            except Declined as declined:
                if declined.status != "stale":
                    raise
        raise Failure("The writer is at work on these posts. Nothing was done; try again.")
