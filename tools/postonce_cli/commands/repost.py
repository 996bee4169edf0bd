"""`postonce repost`: posts an article again, on purpose."""

from argparse import ArgumentParser, Namespace
from shlex import join

from postonce_cli.terminal import options
from postonce_cli.terminal.decided import report
from postonce_cli.terminal.opening import client_for
from postonce_cli.terminal.output import say
from postonce_cli.terminal.progress import working


def arguments(parser: ArgumentParser) -> None:
    options.article(parser)
    parser.add_argument(
        "--number",
        type=int,
        default=1,
        metavar="N",
        help="which repost this is; each number is posted once, however often you ask. Default: 1",
    )


def run(args: Namespace) -> int:
    client, (name, to) = client_for(args), options.named(args)
    with working("Posting it again"):
        decided = client.repost(name, to=to, number=args.number)
    report(decided, args)
    if decided.unchanged and not args.json:
        article = decided.unchanged[0].article
        following = 1 + max(effect.repost for effect in client.lookup(article))
        where = ""
        if decided.effects:  # Only some destinations had this number already.
            to = sorted({effect.destination for effect in decided.unchanged})
            where = f" on {', '.join(to)}"
        only = ["--to", ",".join(to)] if to else []
        command = join(["postonce", "repost", name, *only, "--number", str(following)])
        say(f"Repost {args.number} was asked for before{where}. To post it once more: {command}")
    return int(decided.needs_attention or any(each.effect.needs_attention for each in decided.left))
