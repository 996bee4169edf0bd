"""A local project at rest: one `postonce run` with nothing to do, and the memory of `serve`."""

import json
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median
from types import SimpleNamespace

import httpx

from benchmarks import samples
from benchmarks.commands import imports
from benchmarks.figures import Figure, duration
from benchmarks.shell import POSTONCE
from benchmarks.tls import TlsServer
from postonce_client.local.schedule import PERIODS
from postonce_sandbox.standins import load
from tests.support.local_project import LocalProject

MOST_TIMES_BARE = 25
MOST_MEGABYTES = 100


def measure(bench):
    """The project has a Bluesky account, and an HTTPS feed of 50 entries that answers in full."""
    feed = samples.feed("https://blog.example", 50, paragraphs=3)
    project = LocalProject(bench.folder / "local")
    project.environment |= {
        "SSL_CERT_FILE": str(bench.identity.usual_roots),
        "PYTHONPYCACHEPREFIX": str(bench.folder / "bytecode-cache"),
    }
    with closing(TlsServer(lambda request: httpx.Response(200, text=feed), bench.identity)) as site:
        project("init", "--local", "--feed", f"{site.url}/feed.xml", "--server", site.url)
        account = load("bluesky").example["account"]
        project.config.write_text(f'{project.config.read_text()}account = "{account}"\n')
        assert "50 entries noted" in project("run")
        yield _idle_run(bench, project)
        yield _idle_serve(project)


def _idle_run(bench, project):
    options = {"cwd": project.folder, "env": project.environment, "stdin": subprocess.DEVNULL}

    def seconds(*command):
        started = time.perf_counter()
        done = subprocess.run(command, **options, capture_output=True, check=True)
        assert done.stdout in (b"", b"blog: Unchanged\nNothing was left to send now.\n"), done
        return time.perf_counter() - started

    pairs = [
        (seconds(sys.executable, "-c", "pass"), seconds(POSTONCE, "run"))
        for _ in range(1 + 3 * bench.rounds)
    ]
    bare, run = map(median, zip(*pairs[1:], strict=True))  # The first wrote the bytecode.
    return Figure(
        "An idle `postonce run` of a local project, against a bare interpreter",
        f"{run / bare:.1f}×: {duration(run)} against {duration(bare)}",
        f"at most {MOST_TIMES_BARE}×",
        run <= MOST_TIMES_BARE * bare,
        imports(SimpleNamespace(options=options), (POSTONCE, "run")),
    )


def _idle_serve(project):
    """After its dashboard has been opened, and each schedule has had several turns."""
    project.move_clock(0)
    log = project.folders.state / "log.jsonl"
    with project.start("serve", "--json") as serve:
        try:
            url = json.loads(serve.stdout.readline())["url"]
            for _ in range(3):
                checks = log.read_text().count('"checked"')
                project.move_clock(PERIODS["health"])
                while log.read_text().count('"checked"') == checks:
                    assert serve.poll() is None, serve.stderr.read()
                    time.sleep(0.1)
            httpx.get(url, trust_env=False, timeout=60).raise_for_status()
            status = Path(f"/proc/{serve.pid}/status").read_text()
        finally:
            serve.terminate()
    megabytes = int(status.partition("VmRSS:")[2].split()[0]) / 1024
    return Figure(
        "Resident memory of `postonce serve` between its turns",
        f"{megabytes:.0f} MB",
        f"under {MOST_MEGABYTES} MB",
        megabytes < MOST_MEGABYTES,
    )
