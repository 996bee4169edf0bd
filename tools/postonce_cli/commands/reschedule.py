"""`postonce reschedule`: moves an article's waiting posts to another time."""

from argparse import ArgumentParser, Namespace
from shlex import quote

from postonce.calendar.moments import EXAMPLES
from postonce.errors import InputError
from postonce_cli.terminal import options
from postonce_cli.terminal.decided import report
from postonce_cli.terminal.opening import client_for
from postonce_cli.terminal.output import say
from postonce_cli.terminal.progress import working
from postonce_cli.terminal.results import tell_if_nothing_runs


def arguments(parser: ArgumentParser) -> None:
    options.article(parser, nargs=1)
    parser.add_argument(
        "when", nargs="+", metavar="WHEN", help=f"{EXAMPLES}, in the config's time zone"
    )


def run(args: Namespace) -> int:
    client, (name, to) = client_for(args), options.named(args)
    try:
        with working("Moving the posts"):
            decided = client.reschedule(name, " ".join(args.when), to=to)
    except InputError as error:
        # Where a title ends cannot be guessed: think of `reschedule Black Friday 09:00`.
        if len(args.when) == 1 or " " in name:
            raise
        hint = f'"{name}" was taken for the article. Put a title of several words in quotes.'
        raise InputError(f"{error}\n{hint}") from None
    status = report(decided, args)
    tell_if_nothing_runs(client, decided.effects)
    if not args.json:
        if held := [each for each in decided.effects if each.state == "held"]:
            say(f"It keeps the new time, but is still held: postonce status {held[0].article}")
        for paused in sorted({each.destination for each in decided.effects} & {*client.paused()}):
            say(f"{paused} is paused: postonce resume {quote(paused)}")
    return status
