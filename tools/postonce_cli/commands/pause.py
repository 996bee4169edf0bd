"""`postonce pause`, and `postonce resume`, which differs in one word."""

from argparse import ArgumentParser, Namespace

from postonce_cli.terminal import options
from postonce_cli.terminal.effects import print_result
from postonce_cli.terminal.opening import client_for
from postonce_cli.terminal.output import say


def arguments(parser: ArgumentParser) -> None:
    options.destination(parser, "name", nargs="?", help="a destination; default: all")
    options.version(parser, "nothing was paused or resumed since an earlier `--json`")


def run(args: Namespace) -> int:
    client = client_for(args)
    change = client.pause if args.command == "pause" else client.resume
    result = change(args.name, version=args.version)
    if args.json:
        print_result(result)
    elif result.paused:
        say(f"Paused: {', '.join(result.paused)}. Articles are still taken in, and wait.")
    else:
        say("No destination is paused.")
    return 0
