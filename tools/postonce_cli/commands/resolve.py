"""`postonce resolve`: answers a question about a post, or skips an article."""

from argparse import ArgumentParser, Namespace
from shlex import quote

from postonce.errors import InputError
from postonce.health.choices import FOR_SEVERAL, asked_alike, choices, joint_version
from postonce.model.effect import Effect
from postonce_cli.terminal import asking, evidence, options
from postonce_cli.terminal.decided import report
from postonce_cli.terminal.effects import print_result, say_effects
from postonce_cli.terminal.opening import client_for
from postonce_cli.terminal.output import warn
from postonce_cli.terminal.progress import working
from postonce_client import naming
from postonce_client.client import Client
from postonce_client.errors import Declined, Failure

DECISIONS = {
    "posted": "it is on the platform; give its --url",
    "not-posted": "you looked and it is not there, so send it again",
    "retry": "try a failed or skipped post again",
    "skip": "send nothing more of it",
    "unskip": "take your skip back",
    "approve": "send a held article or correction, in the words that you saw",
    "dismiss": "you have seen the warning on a finished post",
    "overwrite": "correct a post although somebody has changed it on the platform",
    "keep": "leave a post as it is, without its source's edit",
    "same-as": "a held article is the one named by --article",
}
FOR_WHOLE_ARTICLE = ("approve", "skip", "same-as")


def arguments(parser: ArgumentParser) -> None:
    options.article(parser)
    parser.add_argument(
        "decision",
        type=str.lower,
        choices=DECISIONS,
        metavar="DECISION",
        help=". ".join(f"{name}: {meaning}" for name, meaning in DECISIONS.items()),
    )
    parser.add_argument("--url", help="with posted: the post's address")
    parser.add_argument("--article", metavar="ID", help="with same-as: the other article")
    parser.add_argument(
        "--all", action="store_true", help="for a whole mailing, or all that a config edit released"
    )
    options.version(parser)


def run(args: Namespace) -> int:
    if args.url is not None and args.decision != "posted":
        raise InputError("--url: it goes with posted only")
    if (args.article is not None) != (args.decision == "same-as"):
        raise InputError("--article: same-as needs it, and no other decision takes it")
    client, (name, to) = client_for(args), options.named(args)
    found = client.lookup(name, to)
    if args.all:
        return _answer_mailing(client, found, args)
    # With one key, or a number from `status`, the skip of a held post is its whole article's.
    as_printed = not to and (found[0].key == name or args.version is not None)
    if args.decision == "unskip" or (args.decision == "skip" and not as_printed):
        return _skip(client, found, args)
    effect = _chosen(found, args)
    if args.version is None and args.decision == "not-posted":
        _confirm(client, effect)
    if args.version is None and args.decision == "approve" and _was_reworded(client, effect):
        _confirm_revision(client, effect)
    version = effect.version if args.version is None else args.version
    with working("Carrying it out"):
        changed = client.resolve(
            effect.key, args.decision, version=version, url=args.url, article=args.article
        )
    if args.json:
        print_result(changed)
    else:
        say_effects(changed.effects)
    return int(changed.needs_attention)


def _answer_mailing(client: Client, found: list[Effect], args: Namespace) -> int:
    """Give the answer for every post that is asked about alike with the named post."""
    if args.decision not in FOR_SEVERAL or args.url:
        raise InputError(f"--all: it goes with {', '.join(FOR_SEVERAL)}, and with no --url")
    fitting = [each for each in found if args.decision in (c.decision for c in choices(each))]
    fitting = [each for each in fitting if each.state != "skipped"] or fitting
    asked = {asked_alike(each): each for each in fitting}
    if not asked:
        raise InputError(f"--all: no such post is waiting for the answer {args.decision}")
    first = naming.only(options.named(args)[0], list(asked.values()))
    others = client.status(finished=1) if first.released_by_config else client.with_siblings(found)
    alike = [each for each in others if asked_alike(each) in asked]
    if args.version not in (None, joint_version(alike)):
        message = "The posts have changed since you looked. Nothing was done; look again"
        raise Declined({"status": "stale", "message": message})
    if args.version is None and args.decision == "not-posted":
        warn(f"This is for {len(alike):,} recipients, of whom this is one:")
        _confirm(client, first)
    with working("Carrying it out"):
        decided = client.resolve_all({each.key: each.version for each in alike}, args.decision)
    return report(decided, args)


def _skip(client: Client, found: list[Effect], args: Namespace) -> int:
    """Skip these posts, or take their skips back."""
    decide, (name, to) = (
        client.skip if args.decision == "skip" else client.unskip,
        options.named(args),
    )
    with working("Carrying it out"):
        if args.version is None:
            decided = decide(name, to=to)
        else:
            decided = decide({naming.only(name, found).key: args.version})
    return report(decided, args)


def _chosen(found: list[Effect], args: Namespace) -> Effect:
    held = [effect for effect in found if effect.state == "held"]
    held.sort(key=lambda effect: effect.version != args.version)
    if held and args.decision in FOR_WHOLE_ARTICLE:
        if args.to:
            raise InputError(
                f"--to: {args.decision} is for the whole of a held article. To keep it from a"
                " destination, skip it there first."
            )
        return held[0]  # The writer decides all of an article's held effects alike.
    asking_that = [
        effect
        for effect in found
        if effect.uncorrected and args.decision in (each.decision for each in choices(effect))
    ]
    if asking_that and args.decision == "approve" and not args.to:
        # An approval is of the revision, so it lets all of the article's held corrections go.
        return min(asking_that, key=lambda effect: effect.version != args.version)
    if len(found) > 1 and not asking_that and args.decision in ("approve", "overwrite", "keep"):
        raise InputError(f"No post of “{found[0].title}” asks for {args.decision} now.")
    return naming.only(options.named(args)[0], asking_that or found)


def _confirm(client: Client, effect: Effect) -> None:
    """Show the evidence and ask, since this decision is the one way to a duplicate."""
    if not asking.on_terminal():
        raise InputError(
            "--version: not-posted sends again, so look first."
            f" `postonce status {quote(effect.key)}` shows the evidence, and the whole command."
        )
    warn("\n".join(evidence.lines(client.evidence(effect), client.zone())))
    warn("\nIf the post is there after all, sending it again makes a duplicate.")
    if asking.answer("Have you looked, and is it not there? [y/N] ").lower() not in ("y", "yes"):
        raise Failure("Nothing was done.")


def _was_reworded(client: Client, effect: Effect) -> bool:
    """Whether several revisions have waited for this approval, so that another may be meant."""
    record = client.articles([effect.article]).get(effect.article)
    if not (record and record.held and (effect.state == "held" or effect.correction.hold)):
        return False
    revisions = record.revisions
    if record.approved in revisions:
        revisions = revisions[revisions.index(record.approved) + 1 :]
    elif effect.state != "held":
        revisions = revisions[1:]  # The first was posted before the article had a hold.
    return record.approved != record.words and len(revisions) > 1


def _confirm_revision(client: Client, effect: Effect) -> None:
    """Show the present words and ask, since the person may have read earlier ones."""
    if not asking.on_terminal():
        raise InputError(
            "--version: it was edited while it waited for approval, so name the version that you"
            f" read. `postonce status {quote(effect.key)}` shows its words, and the whole command."
        )
    warn("\n".join(evidence.lines(client.evidence(effect), client.zone())))
    warn("\nIt was edited while it waited for approval.")
    if asking.answer("Approve it as it is now? [y/N] ").lower() not in ("y", "yes"):
        raise Failure("Nothing was done.")
