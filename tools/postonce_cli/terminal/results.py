"""Prints what became of submitted articles, for `submit` and `post`, with or without `--wait`."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from shlex import quote

from msgspec import to_builtins

from postonce.calendar.moments import FURTHEST
from postonce.clock import MINUTE
from postonce_cli.terminal.effects import heading, row_label, width_of
from postonce_cli.terminal.output import one_line, print_json, say, warn
from postonce_cli.terminal.progress import working
from postonce_client.client import Client
from postonce_client.results import Admitted, Delivery, Summary, Waited


def wait_for(
    client: Client, admitted: Sequence[Admitted], to: Sequence[str], args: Namespace, **more: object
) -> int:
    """Wait, print each destination's result, and return the exit status. `more` joins the JSON."""
    with working("Waiting for the posts"):
        waited = client.wait(admitted, to=to, seconds=args.wait)
    if args.json:
        print_json({"status": "ok", **to_builtins(waited), **more})
    else:
        _say(waited)
    if waited.timed_out:
        warn(
            "Not everything went out in time. It is not lost, and the same command again posts"
            " nothing twice. `postonce health` says what is in the way."
        )
    effects = [effect for article in waited.articles for effect in article.effects]
    tell_if_nothing_runs(client, effects)
    tell_of_refusals(effects)
    return 0 if waited.ok else 1


def tell_of_refusals(effects: Sequence[Summary]) -> bool:
    """Say how to send what a full day refused, and return whether there is any."""
    refused = [effect for effect in effects if effect.refused]
    for effect in refused:
        warn(
            f"{effect.destination} has no room for “{one_line(effect.title, 60)}”. To send it on"
            f" the next day that has: postonce resolve {quote(effect.key)} retry"
        )
    return bool(refused)


def tell_if_nothing_runs(client: Client, effects: Iterable[Summary]) -> None:
    """Warn if some of these posts are left for later in a local project that nothing runs."""
    keys, now = {effect.key for effect in effects if effect.state == "scheduled"}, client.now()
    if not keys or client.home.schedule_step(overdue=False) is None:
        return
    coming = client.upcoming(client.snapshot(client.config()), now + FURTHEST)
    if any(effect.key in keys and at > now + MINUTE for at, effect in coming):
        warn(
            "What waits goes out only while `postonce serve` or a timer runs this project, and"
            " neither has in the last hour."
        )


def _say(waited: Waited) -> None:
    for article in waited.articles:
        say(f"{article.outcome}: {heading(article.title, article.id)}")
        width = width_of(article.effects)
        for effect in article.effects:
            say(f"  {row_label(effect):<{width}}  {effect.result:<9}  {one_line(_detail(effect))}")
        if not article.effects:
            say("  It has no post at any of these destinations. `--to NAME` adds one.")


def _detail(effect: Delivery) -> str:
    if effect.result == "published":
        return effect.url or effect.reason
    return f"{effect.reason} ({effect.url})" if effect.url else effect.reason
