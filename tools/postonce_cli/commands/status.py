"""`postonce status`: shows the posts and their states, or all that is known of one article's."""

from argparse import ArgumentParser, Namespace
from datetime import tzinfo
from shlex import quote

from postonce.errors import InputError
from postonce.model import responses
from postonce.model.effect import Effect
from postonce_cli.terminal import evidence, options
from postonce_cli.terminal.effects import heading, row, when, width_of
from postonce_cli.terminal.opening import client_for
from postonce_cli.terminal.output import counted, print_json, say
from postonce_cli.terminal.progress import working
from postonce_client.client import Client
from postonce_client.results import Summary, current_title

FINISHED = 100


def arguments(parser: ArgumentParser) -> None:
    options.article(parser, nargs="*")
    parser.add_argument(
        "--all", action="store_true", help=f"every finished post, not the latest {FINISHED}"
    )


def run(args: Namespace) -> int:
    client, (name, to) = client_for(args), options.named(args)
    if to and not args.name:
        raise InputError("--to: name an article too")
    if args.name:
        with working("Looking it up"):
            effects = client.lookup(name, to)
            found = [client.evidence(effect) for effect in effects]
        if args.json:
            print_json([evidence.as_json(each) for each in found])
        else:
            zone = client.zone()
            say("\n\n".join("\n".join(evidence.lines(each, zone)) for each in found))
    else:
        with working("Reading the posts"):
            effects = sorted(client.status(finished=None if args.all else FINISHED), key=_place)
        if args.json:
            print_json([responses.summary(effect, client.now()) for effect in effects])
        else:
            _say_all(client, effects, bounded=not args.all)
    return int(any(map(_needs_attention, effects)))


def _place(effect: Effect) -> tuple[float, int, str, str, str]:
    return effect.created_at, effect.order, effect.article, effect.destination, effect.key


def _needs_attention(effect: Effect) -> bool:
    return effect.state in ("attention", "failed") or effect.flagged


def _say_all(client: Client, effects: list[Effect], *, bounded: bool) -> None:
    by_article: dict[str, list[Effect]] = {}
    for effect in sorted(client.with_siblings(effects), key=_place):
        by_article.setdefault(effect.article, []).append(effect)
    zone = client.zone()
    # A terminal shows the end, so what needs a person goes last.
    for own in sorted(by_article.values(), key=lambda own: any(map(_needs_attention, own))):
        _say_article(zone, own, client.now())
    if not effects:
        say("Nothing yet. A feed's next entry will show here, and so will a submitted article.")
    if bounded and sum(effect.listing[0] == "done" for effect in effects) >= FINISHED:
        say(f"Finished posts before the latest {FINISHED} are left out; --all shows them.")
    for name in client.paused():
        say(f"{name} is paused: postonce resume {quote(name)}")
    if asking := sum(map(_needs_attention, effects)):
        say(f"{counted(asking, 'post needs', 'posts need')} attention.")


def _say_article(zone: tzinfo, own: list[Effect], now: float) -> None:
    say(heading(current_title(own), own[0].article))
    width = width_of(Summary.of(effect, now) for effect in own)
    for effect in own:
        later = effect.backoff and effect.state in ("scheduled", "uncertain")
        due = f" (next look {when(effect.due, zone)})" if later and effect.due else ""
        if effect.is_reserved(now):
            due = f" (public from {when(effect.posts[0].public_at, zone)})"
        say(row(Summary.of(effect, now), width) + due)
        if _needs_attention(effect):
            say(f"  {'':<{width}}  postonce status {quote(effect.key)}")
    if held := next((effect for effect in own if effect.state == "held"), None):
        say(
            f"  To send it: postonce resolve {quote(held.article)} approve --version {held.version}"
        )
    if verdict := _verified(zone, [effect for effect in own if effect.state != "skipped"], now):
        say(f"  {verdict}")
    say()


def _verified(zone: tzinfo, effects: list[Effect], now: float) -> str | None:
    if any(e.shown_state(now) != "published" or e.flagged or e.behind for e in effects):
        return None
    blind = {e.destination for e in effects if any(p.check == "unverifiable" for p in e.posts)}
    times = [effect.verified_at for effect in effects if effect.destination not in blind]
    if not times or not all(times):
        return None
    but = f", but for {', '.join(sorted(blind))}, which cannot be read back" if blind else ""
    return f"Verified everywhere by {when(max(filter(None, times)), zone)}{but}."
