# PYTHON_ARGCOMPLETE_OK
"""The `postonce` command. It imports only the chosen command, so that `--help` is instant."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

from postonce.errors import InputError
from postonce_cli.terminal.options import with_bare_wait_closed
from postonce_cli.terminal.output import print_json, warn
from postonce_client import tuning
from postonce_client.errors import Declined, Failure

COMMANDS = {
    "demo": "watch the whole job, faults included, with no account",
    "preview": "show what would be posted",
    "sandbox": "run the whole stack on this machine",
    "init": "write a new project",
    "connect": "verify and store a destination's credentials",
    "deploy": "build and deploy the stack, and upload the config",
    "serve": "run a local project's schedules and its dashboard",
    "alerts": "set or test where a local project's alerts go",
    "submit": "hand in articles to be posted",
    "post": "post a note: a few words, and up to four images",
    "run": "read the feeds and send what is due, now",
    "status": "show the posts and their states, or all about one article",
    "health": "say what is late, stuck or about to expire",
    "doctor": "check the config, feeds, accounts, writer and alerts",
    "dashboard": "open the questions, posts and calendar in a browser",
    "log": "print the publishing history",
    "resolve": "answer a question about a post, or skip an article",
    "retract": "remove an article's posts, and stop those that wait",
    "reschedule": "move an article's waiting posts to another time, or send them now",
    "repost": "post an article again, on purpose",
    "pause": "stop sending, to one destination or all",
    "resume": "start sending again",
    "recover": "accept a restored ledger",
    "mcp": "serve an agent over the Model Context Protocol",
    "schema": "print the JSON Schema of the config or the article event",
}
SANDBOX_CONFIG = "POSTONCE_SANDBOX_CONFIG"
"""The path of the sandbox's config. It is percent-encoded, so that an env file needs no quoting."""
INTERRUPTED = 130
PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None:
        tuning.tune()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _run(words)
        sys.stdout.flush()
    except KeyboardInterrupt:
        warn("\nInterrupted. Stopping a command does not undo what it had already done.")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
        return PIPE_CLOSED
    return status


def _run(words: list[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser_for(os.environ.get("COMP_LINE", "").split()[1:]))
    parser = parser_for(words)
    args = parser.parse_args(with_bare_wait_closed(words))
    if args.command is None:
        parser.print_help(sys.stderr)
        return 2
    try:
        return int(import_module(f"postonce_cli.commands.{args.command}").run(args))
    except Exception as error:
        from postonce_client.explaining import explained

        plain = explained(error)
        if not isinstance(plain, InputError | Failure):
            raise
        if isinstance(plain, Declined) and args.json:
            print_json(plain.reply)
        warn(f"postonce: {plain}")
        return 2 if isinstance(plain, InputError) else 1


def parser_for(words: Sequence[str]) -> argparse.ArgumentParser:
    """Return a parser with every command's name, and the arguments of the one in `words`."""
    parser = argparse.ArgumentParser(
        prog="postonce",
        description="Publishes an article on every account you configured, once.",
        epilog="Exit status: 0 fine, 1 something needs attention, 2 wrong usage or input.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        described = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=described)
        if words and name == words[0]:
            import_module(f"postonce_cli.commands.{name}").arguments(command)
            _common(command)
    return parser


def _common(parser: argparse.ArgumentParser) -> None:
    config = unquote(os.environ.get(SANDBOX_CONFIG, "")) or os.environ.get("POSTONCE_CONFIG")
    group = parser.add_argument_group("options of every command")
    group.add_argument("--json", action="store_true", help="print JSON")
    group.add_argument(
        "--config",
        type=Path,
        default=Path(config or "postonce.toml"),
        metavar="FILE",
        help="default: $POSTONCE_CONFIG, else postonce.toml",
    )
    group.add_argument(
        "--stack",
        metavar="NAME",
        help="default: $POSTONCE_STACK, else samconfig.toml's, else postonce",
    )


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"postonce {version('postonce')}")
        parser.exit()
