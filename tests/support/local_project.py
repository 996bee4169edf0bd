"""A local project, driven by real `postonce` processes, and a blog on loopback for it to read."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx

from postonce_client.local.database import Database
from postonce_client.local.folders import Folders
from postonce_client.local.items import SqliteItems
from postonce_client.project import home_record
from postonce_sandbox.server import Server

SHIFTED = """
import sys, time
from pathlib import Path
real, shift = time.time, Path(sys.argv.pop(1))
time.time = lambda: real() + float(shift.read_text())
from postonce_cli.main import main
sys.exit(main())
"""
"""The command, on a wall clock that a file can move, even while it runs."""


class Dropped(httpx.SyncByteStream):
    """As a response's stream, it has a `Server` close the connection unanswered."""

    def __iter__(self):
        raise ConnectionError


class Blog:
    """A JSON Feed, and a live page at every other path."""

    def __init__(self):
        self.entries, self.paths = [], []
        self.on_request = lambda: None
        self.server = Server(self._answer)
        self.feed = f"{self.server.url}/feed.json"

    def publish(self, **fields):
        number = len(self.entries) + 1
        entry = {"id": f"{number}", "url": f"{self.server.url}/{number}/"}
        entry |= {"title": f"Entry {number}", "content_text": f"What happened on day {number}."}
        self.entries.insert(0, entry | fields)
        return self.entries[0]["title"]

    def _answer(self, request):
        self.paths.append(request.url.path)
        self.on_request()
        if request.url.path != "/feed.json":
            return httpx.Response(200, html="<title>A page</title>")
        feed = {"version": "https://jsonfeed.org/version/1.1", "items": self.entries}
        return httpx.Response(200, json=feed)


class LocalProject:
    """A project's folder, and a user who has no AWS variables and a home folder of their own."""

    def __init__(self, root, python=sys.executable):
        self.folder, self.user = root / "blog", root / "user"
        self.config = self.folder / "postonce.toml"
        self.folder.mkdir(parents=True)
        self.user.mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.user),
            "XDG_DATA_HOME": str(self.user / "data"),
            "XDG_STATE_HOME": str(self.user / "state"),
        }
        self._python, self._shift, self.shifted = python, root / "shift", 0

    def move_clock(self, seconds):
        self.shifted += seconds
        draft = self._shift.with_suffix(".new")
        draft.write_text(str(self.shifted))
        draft.replace(self._shift)

    def start(self, *words, **options):
        command = [Path(self._python).with_name("postonce")]
        if self._shift.exists():
            command = [self._python, "-c", SHIFTED, self._shift]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        usual = {"cwd": self.folder, "env": self.environment, "text": True, **pipes}
        return subprocess.Popen([*command, *map(str, words)], **usual | options)

    def __call__(self, *words, piped="", status=0, **options):
        """Runs a command, which must exit with this status, and gives all that it printed."""
        with self.start(*words, **options) as process:
            out, err = process.communicate(piped, timeout=300)
        assert status in (None, process.returncode), f"{process.returncode}: {out}{err}"
        assert "Traceback" not in err, err
        return out if "--json" in words else out + err

    def connect(self, name, credentials):
        return self("connect", name, "--stdin", piped=json.dumps(credentials))

    def effects(self):
        return json.loads(self("status", "--all", "--json", status=None))

    def states(self):
        return [effect["state"] for effect in self.effects()]

    @property
    def folders(self):
        ledger = home_record.read(self.folder).ledger
        return Folders(
            self.user / "data/postonce" / ledger, self.user / f"state/postonce/{ledger}.state"
        )

    @property
    def items(self):
        return SqliteItems(Database(self.folders))
