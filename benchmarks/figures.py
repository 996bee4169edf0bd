"""What a benchmark yields, and how it gets into docs/performance.md."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None
    """None if it has no target."""
    profile: str = ""
    """Where the time went. It is printed if the target is missed."""


@dataclass(frozen=True)
class Block:
    """Markdown for a marker of its own."""

    marker: str
    text: str


def middle(invocations, field="seconds"):
    return median(getattr(each, field) for each in invocations)


def duration(seconds):
    if seconds < 0.01:
        return f"{seconds * 1000:.1f} ms"
    return f"{seconds * 1000:,.0f} ms" if seconds < 3 else f"{seconds:.1f} s"


def tally(names):
    return ", ".join(f"{count:,} {name}" for name, count in Counter(names).items()) or "none"


def profile(invocation):
    calls = tally(f"{call.service} {call.operation}" for call in invocation.calls)
    served = duration(sum(call.cpu_seconds for call in invocation.calls))
    return (
        f"{duration(invocation.seconds)} in all, with {duration(invocation.cpu_seconds)} of CPU in"
        f" the function and {served} in the stand-in for AWS. AWS calls: {calls}."
        f" Other requests: {tally(invocation.requests)}."
    )


def table(heads, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def blocks(results):
    figures = [each for each in results if isinstance(each, Figure)]
    targets = [
        (each.what, each.target, each.measured, "met" if each.met else "**missed**")
        for each in figures
        if each.met is not None
    ]
    others = [(each.what, each.measured) for each in figures if each.met is None]
    return [
        Block("targets", table(("What", "Target", "Measured", "Result"), targets)),
        Block("others", table(("What", "Measured"), others)),
        *(each for each in results if isinstance(each, Block)),
    ]


def rewritten(page, blocks):
    for block in blocks:
        start, end = f"<!-- {block.marker} -->", f"<!-- /{block.marker} -->"
        filled = f"{start}\n{block.text}\n{end}"
        page, found = re.subn(f"{start}.*?{end}", filled.replace("\\", r"\\"), page, flags=re.S)
        if found != 1:
            raise ValueError(f"the page needs one pair of {start} and {end}")
    return page
