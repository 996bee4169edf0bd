"""`postonce submit` of a folder: for the first time, and unchanged from a fresh checkout."""

import json
import shutil
import time

from benchmarks import samples
from benchmarks.deployment import Deployment
from benchmarks.figures import Figure, duration
from benchmarks.shell import POSTONCE, Shell
from postonce_sandbox.standins import load
from tests.support.local_project import LocalProject

FILES = 1000
TIMES_FASTER = 5


def measure(bench):
    with Deployment(bench) as stack, stack.function("ingest"):
        shell = Shell(bench, stack)

        def on_aws(folder):
            seconds, calls, said = shell.measured(shell.run, POSTONCE, "submit", folder, "--json")
            return seconds, f" ({len(calls):,} AWS calls)", said

        yield _twice(bench, on_aws, "on AWS")
        seconds, calls = _submitted(on_aws, _folder(bench, "on AWS", 10 * FILES), "new")
        yield Figure(f"`postonce submit` of {10 * FILES:,} files", f"{duration(seconds)}{calls}")

    project = LocalProject(bench.folder / "submitting")
    project.environment["PYTHONPYCACHEPREFIX"] = str(bench.folder / "bytecode-cache")
    project("init", "--local")
    account = load("bluesky").example["account"]
    project.config.write_text(f'{project.config.read_text()}account = "{account}"\n')

    def locally(folder):
        started = time.perf_counter()
        said = project("submit", folder, "--json")
        seconds = time.perf_counter() - started
        project("run", status=None)  # So that the woken writer is done before the next submit.
        return seconds, "", said

    yield _twice(bench, locally, "locally")


def _twice(bench, submit, home):
    _submitted(submit, _folder(bench, home, 1), "new")  # It warms up.
    folder = _folder(bench, home, FILES)
    first, first_calls = _submitted(submit, folder, "new")
    checkout = shutil.copytree(folder, folder.with_name("checkout"), copy_function=shutil.copy)
    again, calls = _submitted(submit, checkout, "known")
    return Figure(
        f"`postonce submit` of {FILES:,} unchanged files, against the first time, {home}",
        f"{first / again:.1f}× faster: {duration(again)}{calls} against"
        f" {duration(first)}{first_calls}",
        f"at least {TIMES_FASTER}× faster",
        first >= TIMES_FASTER * again,
        "Each file is still read, checked and compared with its article.",
    )


def _folder(bench, home, files):
    (bench.folder / home).mkdir(exist_ok=True)
    return samples.folder(bench.folder / home / f"of-{files}", "https://blog.example", files)


def _submitted(submit, folder, outcome):
    seconds, calls, said = submit(folder)
    outcomes = [each["outcome"] for each in json.loads(said)["articles"]]
    assert outcomes == [outcome] * len(list(folder.iterdir()))
    return seconds, calls
