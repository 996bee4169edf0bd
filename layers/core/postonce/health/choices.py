"""What a person can answer about an effect, for a command line and for a button alike."""

import shlex
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from zlib import crc32

from postonce.health.findings import Fix, postonce
from postonce.model import correcting
from postonce.model.effect import Effect, Post
from postonce.model.reasons import CONTENT_HOLDS, Code


@dataclass(frozen=True)
class Choice:
    decision: str
    """One of `resolve`'s, or "retract" or "deduplicate"."""
    label: str
    when: str
    article: str | None = None
    urls: tuple[str, ...] = ()
    """The posts to be removed that are not ours."""


POSTED = Choice("posted", "It is posted", "If it is there")
NOT_POSTED = Choice("not-posted", "Not posted: send it", "If it is not there, to send it")
SEND = Choice("retry", "Not posted: send it", "If it is not there, to send it")
RETRY = Choice("retry", "Try again", "Once the cause is mended")
SKIP = Choice("skip", "Skip", "To send nothing more")
APPROVE = Choice("approve", "Approve", "To announce it")
LOOK_AGAIN = Choice("approve", "Try again", "Once its page or the config is mended")
GO_AHEAD = Choice("approve", "Send without the check", "If its page is live after all")
DEDUPLICATE = Choice("deduplicate", "Remove all but the oldest", "To remove all but the oldest")
KEEP_ALL = Choice("posted", "Keep them all", "To keep them all")
DISMISS = Choice("dismiss", "Leave it so", "To leave it as it is")
SEND_NOW = Choice("approve", "Send it now", "To send it now")
KEEP_DATE = Choice("dismiss", "Keep the date", "If the date is right")
IS_THAT_POST = Choice("posted", "That is its post", "If that post announces it")
ANOTHER_POST = Choice("retry", "Another post: send it", "If not, to send it")
WRONGLY_ADOPTED = Choice("not-posted", "Another post: send it", "If it is another post, to send it")
RETRACT = Choice("retract", "Take it down", "To take it down")
QUEUE = Choice("retry", "Put it in line", "To send it on the next day with room")
DROP = Choice("skip", "Skip for good", "To drop them for good")
CORRECT = {
    "overwrite": Choice("overwrite", "Write over it", "To replace it with what the source says"),
    "approve": Choice("approve", "Approve the edit", "To correct it"),
    "retry": RETRY,
}
KEEP = Choice("keep", "Keep it as it is", "To keep the post as it is")
FOR_SEVERAL = ("posted", "not-posted", "retry", "skip", "dismiss", "approve")
"""The decisions that one request can give for many effects."""


def choices(effect: Effect) -> tuple[Choice, ...]:
    """Return the answers that the writer accepts for the effect as it stands."""
    if effect.task:
        return ()
    match effect.state:
        case "held" if effect.code in CONTENT_HOLDS:
            return LOOK_AGAIN, SKIP
        case "held":
            same = (
                Choice("same-as", f"Same as {other}", f"If it is {other}", other)
                for other in effect.resembles
            )
            return APPROVE, *same, SKIP
        case "failed":
            return RETRY, SKIP
        case "attention" if effect.duplicates:
            return _deduplicate(effect), KEEP_ALL, SKIP
        case "attention" if effect.mentions:
            return IS_THAT_POST, ANOTHER_POST, SKIP
        case "attention" | "uncertain":
            in_doubt = effect.intent or effect.part_in_doubt < len(effect.posts)
            return POSTED, NOT_POSTED if in_doubt else SEND, SKIP
        case "scheduled" if (
            effect.failure.why if effect.failure else effect
        ).code is Code.PAGE_NOT_LIVE:
            return GO_AHEAD, SKIP
        case "scheduled":
            return (
                (SEND_NOW, KEEP_DATE, SKIP)
                if effect.postdated and not effect.stuck_since
                else (SKIP,)
            )
        case "skipped" if effect.code is Code.REFUSED_DAY_FULL:
            return QUEUE, replace(SKIP, when="To leave it so")
        case "skipped" if effect.may_be_posted and not effect.duplicates:
            return POSTED, NOT_POSTED
        case "skipped" if effect.parked:
            return (DROP,)
        case _ if effect.flagged and effect.unwanted:
            return replace(RETRACT, urls=_addresses(effect.foreign(spare_only=False))), DISMISS
        case "published" if effect.uncorrected:
            return CORRECT[correcting.GO_ON[effect.uncorrected.code]], KEEP
        case "published" if effect.behind and effect.stuck_since:
            return (KEEP,)
        case _ if effect.flagged:
            return (_deduplicate(effect), DISMISS) if effect.duplicates else (DISMISS,)
        case "published" if effect.code is Code.WITHDRAWN and not effect.warning_seen:
            return RETRACT, DISMISS
        case "published" if effect.adopted and not effect.warning_seen:
            return DISMISS, WRONGLY_ADOPTED
    return ()


def _deduplicate(effect: Effect) -> Choice:
    return replace(DEDUPLICATE, urls=_addresses(effect.foreign(spare_only=True)))


def _addresses(posts: Sequence[Post]) -> tuple[str, ...]:
    return tuple(post.receipt.url or post.receipt.id for post in posts)


def common_choices(effects: Sequence[Effect]) -> tuple[Choice, ...]:
    common = set.intersection(*(set(choices(effect)) for effect in effects))
    return tuple(choice for choice in choices(effects[0]) if choice in common)


def fixes(effects: Sequence[Effect]) -> tuple[Fix, ...]:
    """Return a command for each answer that suits all the effects. For several it is a loop."""
    return tuple(Fix(choice.when, _command(choice, effects)) for choice in common_choices(effects))


def mailing_fixes(effects: Sequence[Effect]) -> tuple[Fix, ...]:
    """Do as `fixes` with no loop, for effects that include all that are `asked_alike`."""
    groups = defaultdict(list)
    for effect in effects:
        groups[asked_alike(effect)].append(effect)

    def command(choice: Choice, group: list[Effect]) -> str:
        if len(group) == 1 or choice.decision not in FOR_SEVERAL or group[0].uncorrected:
            return _command(choice, group)
        version = joint_version(group)
        return postonce("resolve", group[0].key, choice.decision, "--all", "--version", version)

    return tuple(
        Fix(choice.when, "; ".join(command(choice, group) for group in groups.values()))
        for choice in common_choices(effects)
    )


def asked_alike(effect: Effect) -> Hashable:
    """Return what is equal among effects that one answer is for.

    Those are a mailing's with the same question, or an account's that a config edit released.
    """
    if effect.released_by_config:
        return effect.lane
    mailing = effect.lane, effect.article, effect.occurrence
    return *mailing, effect.state, bool(effect.feedback), effect.unremoved, choices(effect)


def joint_version(effects: Sequence[Effect]) -> int:
    """Return a number that changes if any of the effects does, or if one comes or goes."""
    return crc32(repr(sorted((effect.key, effect.version) for effect in effects)).encode())


def _command(choice: Choice, effects: Sequence[Effect]) -> str:
    verb, words = "resolve", [choice.decision]
    if choice.decision in ("retract", "deduplicate"):
        verb, words = "retract", ["--duplicates"] if choice.decision == "deduplicate" else []
    words += [word for url in choice.urls for word in ("--url", url)]
    if choice.article:
        words += ["--article", choice.article]
    if len(effects) == 1:
        return postonce(verb, effects[0].key, *words, "--version", effects[0].version)
    keys = defaultdict(list)
    for effect in effects:
        keys[effect.version].append(effect.key)
    return "; ".join(
        f"for key in {shlex.join(keys[version])};"
        f' do postonce {verb} "$key" {shlex.join(words)} --version {version}; done'
        for version in sorted(keys)
    )
