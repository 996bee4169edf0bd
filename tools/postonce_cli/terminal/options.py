"""Arguments that several commands share."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from postonce.errors import InputError


def url_pattern(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--url-pattern",
        metavar="PATTERN",
        help='for Markdown that names no url, such as "https://example.com/posts/{slug}/"',
    )


def article(parser: ArgumentParser, nargs: str | int = "+") -> None:
    """Add the words that name an article or one of its posts, and `--to`. `named` reads them."""
    parser.add_argument(
        "name",
        nargs=nargs,
        metavar="ARTICLE",
        help="its title, URL or id, or a part of one; a destination may come first, as in"
        " sky:hello; or a post's key",
    )
    destination(parser, "--to", action="append", help="only these destinations")


def named(args: Namespace) -> tuple[str, list[str]]:
    """Return the article's name, and the destinations to keep to."""
    to = listed(args.to)
    if args.to and not to:
        raise InputError("--to: name a destination, or leave it out for all")
    return " ".join(args.name).strip(), to


def version(
    parser: ArgumentParser, unchanged: str = "the post is as it was when `status` or `health`"
) -> None:
    parser.add_argument(
        "--version", type=int, metavar="N", help=f"act only if {unchanged} gave this number"
    )


def destination(parser: ArgumentParser, *flags: str, **how: Any) -> None:
    """Add an argument that names a destination. The shell completes it from the config."""
    action: Any = parser.add_argument(*flags, metavar="NAME", **how)
    action.completer = _destination_names


def wait(parser: ArgumentParser) -> None:
    from postonce_client.waiting import MOST_SECONDS, USUAL_SECONDS, check_seconds

    def seconds(text: str) -> float:
        try:
            return check_seconds(float(text)) if text else USUAL_SECONDS
        except (InputError, ValueError):
            raise ArgumentTypeError(f"give a number of seconds, up to {MOST_SECONDS:.0f}") from None

    parser.add_argument(
        "--wait",
        nargs="?",
        type=seconds,
        const=USUAL_SECONDS,
        metavar="SECONDS",
        help=f"wait for each destination's result and URL; default: {USUAL_SECONDS}",
    )


def with_bare_wait_closed(words: list[str]) -> list[str]:
    """Keep a `--wait` with no number from taking the file or the text after it for one."""
    closed = list(words)
    for place, (word, following) in enumerate(pairwise(words)):
        if word == "--":
            break
        if word == "--wait" and not re.fullmatch(r"-?[0-9.]+[smh]?", following):
            closed[place] = "--wait="
    return closed


def listed(values: Iterable[str] | None) -> list[str]:
    """Return the names given as `--to a,b` or as `--to a --to b`."""
    names = (name.strip().lower() for value in values or () for name in value.split(","))
    return list(dict.fromkeys(filter(None, names)))


def _destination_names(parsed_args: Namespace, **_: object) -> list[str]:
    from postonce_client.project import config_file

    try:
        return list(config_file.load(parsed_args.config).destinations)
    except InputError:
        return []
