"""How soon the commands that need no home answer."""

import subprocess
import sys
from statistics import median

from benchmarks import samples
from benchmarks.deployment import Deployment
from benchmarks.figures import Figure, duration
from benchmarks.shell import POSTONCE, Shell


def measure(bench):
    with Deployment(bench) as stack:
        yield from _starts(bench, Shell(bench, stack))


def _starts(bench, shell):
    targets = {"`postonce --help`": (15, (POSTONCE, "--help"))}
    for kind, paragraphs in (("short entries", 3), ("whole articles", 30)):
        feed = bench.folder / f"feed-{paragraphs}.xml"
        feed.write_text(samples.feed("https://blog.example", 50, paragraphs=paragraphs))
        targets[f"`postonce preview` of a feed of 50 {kind}"] = 40, (POSTONCE, "preview", feed)
    commands = [(sys.executable, "-c", "pass"), *(command for _, command in targets.values())]
    rounds = [
        [shell.measured(shell.run, *command)[0] for command in commands]
        for _ in range(1 + bench.rounds)
    ]
    bare, *others = map(median, zip(*rounds[1:], strict=True))  # The first wrote the bytecode.
    for (name, (most, command)), seconds in zip(targets.items(), others, strict=True):
        yield Figure(
            f"{name}, against a bare interpreter",
            f"{seconds / bare:.1f}×: {duration(seconds)} against {duration(bare)}",
            f"at most {most}×",
            seconds <= most * bare,
            imports(shell, command),
        )


def imports(shell, command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command], **shell.options, capture_output=True
    )
    rows = [line.split("|") for line in done.stderr.decode().splitlines()[1:] if "|" in line]
    top = sorted(((int(us), name.strip()) for _, us, name in rows if name[1] != " "), reverse=True)
    slowest = ", ".join(f"{name} {duration(us / 1e6)}" for us, name in top[:5])
    return f"Imports take {duration(sum(us for us, _ in top) / 1e6)}: {slowest}."
