"""Prints effects, one to a line, under their articles' titles."""

from collections.abc import Iterable
from datetime import datetime, tzinfo

from msgspec import Struct, to_builtins

from postonce.model.reasons import Code
from postonce_cli.terminal.output import one_line, print_json, say
from postonce_client.results import Summary, current_title

TITLE_WIDTH = 90


def print_result(result: Struct) -> None:
    """Print a result as the JSON that the function answered with."""
    print_json({"status": "ok", **to_builtins(result)})


def when(at: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(at, zone).strftime("%Y-%m-%d %H:%M %Z")


def heading(title: str, article: str) -> str:
    return f"{one_line(title, TITLE_WIDTH) or '(no title)'}  [{article}]"


def label(effect: Summary) -> str:
    """Return the post's destination, and which repeat it is if it is one."""
    kind = "repost" if effect.repost else "repeat"
    number = effect.repost or effect.repeat
    return f"{effect.destination} ({kind} {number})" if number else effect.destination


def row_label(effect: Summary) -> str:
    """Return `label` with an email's recipient, since a mailing has a row for each."""
    return f"{label(effect)} to {effect.recipient}" if effect.recipient else label(effect)


def width_of(effects: Iterable[Summary]) -> int:
    return max((len(row_label(effect)) for effect in effects), default=0)


def row(effect: Summary, width: int = 0) -> str:
    """Return the effect's destination and state, with its URL if all is well, else its reason."""
    is_well = effect.state in ("published", "reserved") and not (effect.flagged or effect.removing)
    url = effect.url if is_well else None
    said = one_line(url or effect.reason)
    if effect.correcting:
        said = effect.reason if effect.code == Code.CORRECTING else f"{said} (to be corrected)"
    elif url and effect.code == Code.CORRECTED:
        said += " (corrected)"
    return f"  {row_label(effect):<{width}}  {effect.state:<9}  {one_line(said)}"


def say_effects(effects: Iterable[Summary]) -> None:
    by_article: dict[str, list[Summary]] = {}
    for effect in effects:
        by_article.setdefault(effect.article, []).append(effect)
    for article, own in by_article.items():
        say(heading(current_title(own), article))
        width = width_of(own)
        for effect in sorted(own, key=lambda each: (each.destination, each.key)):
            say(row(effect, width))
