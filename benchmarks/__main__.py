"""Runs the benchmarks. docs/performance.md says what each measures, and how."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from benchmarks import figures
from benchmarks.builds import Builds
from benchmarks.tls import Identity
from postonce_client import tuning
from tests.support.servers import ROOT, TOOLS

NAMES = (
    "idle",
    "post",
    "accounts",
    "backlog",
    "growth",
    "stock",
    "feeds",
    "memory",
    "commands",
    "submit",
    "billed_reads",
    "demo",
    "local",
    "features",
    "bill",
)
"""Each is a module with `measure(bench)`, which yields figures."""
PAGE = ROOT / "docs/performance.md"


@dataclass(frozen=True)
class Bench:
    folder: Path
    identity: Identity
    builds: Builds
    rounds: int


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", choices=NAMES, metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--rounds", type=int, default=5, help="samples for each median")
    parser.add_argument("--profiles", action="store_true", help="also for targets that are met")
    parser.add_argument("--write", action="store_true", help=f"put the figures in {PAGE.name}")
    args = parser.parse_args()
    if args.write and args.names:
        parser.error("--write records one whole run; name no benchmarks")
    if args.rounds < 1:
        parser.error("--rounds: give 1 or more")

    tuning.tune()  # The stand-ins' large tables would be walked again and again.
    results, load = [], os.getloadavg()[0]
    TOOLS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TOOLS, prefix="benchmarks-") as scratch:
        identity = Identity(folder := Path(scratch))
        bench = Bench(folder, identity, Builds(folder, identity.certificate), args.rounds)
        for name in args.names or NAMES:
            started = time.monotonic()
            for result in import_module(f"{__package__}.{name}").measure(bench):
                results.append(result)
                print(_shown(result, args.profiles), flush=True)
            print(f"({name} took {time.monotonic() - started:.0f} s)\n", file=sys.stderr)
    if args.write:
        blocks = [figures.Block("machine", _machine(args.rounds, load)), *figures.blocks(results)]
        PAGE.write_text(figures.rewritten(PAGE.read_text(), blocks))


def _shown(result, profiles):
    if isinstance(result, figures.Block):
        return result.text
    verdict = {True: "met", False: "MISSED", None: ""}[result.met]
    line = f"{verdict:7}{result.what}: {result.measured}"
    wanted = result.profile and (profiles or result.met is False)
    return f"{line}\n{'':7}{result.profile}" if wanted else line


def _machine(rounds, load):
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].splitlines()[0]
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=ROOT, text=True)
    return (
        f"Measured on {datetime.now(UTC):%Y-%m-%d} at commit `{commit.strip()}` with Python"
        f" {platform.python_version()}, on"
        f" {os.process_cpu_count()} cores of an {model.strip(': \t')} under Linux, with a load"
        f" average of {load:.1f} at the start. Times are medians of {rounds} rounds;"
        " the ten accounts and the hung platform get at most 3, and the large inputs 1."
    )


if __name__ == "__main__":
    main()
