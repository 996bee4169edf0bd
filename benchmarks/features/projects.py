"""A blog's project with five accounts, in either home, and what its platforms show."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks import feeds, samples
from benchmarks.deployment import Deployment
from benchmarks.figures import duration
from benchmarks.past import Copies
from benchmarks.platforms import Platforms
from benchmarks.shell import Shell
from postonce.clock import DAY, HOUR, iso
from postonce_client.local.database import Database
from postonce_client.local.stores import FileSecrets
from tests.support.local_project import LocalProject
from tests.support.photos import photo

ACCOUNTS = ("bluesky", "mastodon", "mastodon", "telegram", "discord")
FOLLOWING_EDITS = {name: {"update": True} for name in ("mastodon", "telegram", "discord")}
PHOTO_PIXELS = 2000, 1500


@dataclass(frozen=True)
class Written:
    title: str
    url: str
    path: Path


class Project(ExitStack):
    """A subclass sets `platforms` and `items`, and can `settle` and `_store` rows."""

    def __init__(self, bench):
        super().__init__()
        self.postonce = LocalProject(bench.folder / type(self).__name__)
        self.postonce.environment |= {
            "SSL_CERT_FILE": str(bench.identity.usual_roots),
            "PYTHONPYCACHEPREFIX": str(bench.folder / "bytecode-cache"),
        }
        self.taken = ""
        """What the last `timed` block took."""
        self._aws_calls, self._random, self._copies = [], Random(1), None

    @contextmanager
    def timed(self):
        before, started = len(self._aws_calls), time.perf_counter()
        yield
        seconds, calls = time.perf_counter() - started, len(self._aws_calls) - before
        self.taken = duration(seconds) + (f" ({calls})" if calls else "")

    def python(self, code):
        subprocess.run([sys.executable, "-c", code], env=self.postonce.environment, check=True)

    def words(self, count):
        return samples.prose(self._random, count)

    def write(self, *, days_ahead=0):
        """A Markdown file of 1,200 words that resembles no other."""
        title = self.words(5).title()
        slug = title.lower().replace(" ", "-")
        url, path = f"{self.platforms.site}/{slug}/", self.postonce.folder / f"{slug}.md"
        date = iso(time.time() + days_ahead * DAY)
        front = f"title: {title}\nurl: {url}\ndate: {date}\nsummary: {self.words(15)}."
        body = "\n\n".join(f"{self.words(60)}." for _ in range(20))
        path.write_text(f"---\n{front}\n---\n\n{body}\n")
        return Written(title, url, path)

    def photos(self):
        """Two that no earlier note had."""
        paths = [self.postonce.folder / f"{self.words(3)}.jpg" for _ in range(2)]
        for path in paths:
            path.write_bytes(photo(size=PHOTO_PIXELS, noisy=True))
        return paths

    def submitted(self, *options, **writing):
        """Sets the scene with an article. Gives it, and its id."""
        written = self.write(**writing)
        said = self.postonce("submit", written.path, *options, "--json", status=None)
        self.settle()
        return written, json.loads(said)["articles"][0]["id"]

    def effects(self, article_id):
        keys = json.loads(self.items.get((f"article#{article_id}", "article"))["document"])
        return [
            json.loads(self.items.get((f"effect#{key}", "effect"))["document"])
            for key in keys["effects"]
        ]

    def posts(self, words):
        """Those on the platforms' side."""
        return [post for post in self.platforms.posts() if words in post.text and not post.removed]

    def assert_posted(self, words, times=1):
        assert len(self.posts(words)) == times * len(ACCOUNTS), self.posts(words)

    def grow_to(self, published, waiting):
        """The articles are copies of two that were really submitted."""
        self._copies = self._copies or [
            Copies(self.items, self.submitted(days_ahead=days)[1], apart, time.time())
            for days, apart in ((0, DAY), (1, 6 * HOUR))
        ]
        for copies, count in zip(self._copies, (published, waiting), strict=True):
            self._store(copies.up_to(count))

    @property
    def oldest_title(self):
        return self._copies[0].last_title if self._copies else self.submitted()[0].title

    def _start(self):
        feeds.serve(self, 20)
        assert "20 entries noted" in self.postonce("run")


def _sources(site):
    queues = {"inbox": {"queue": True}, "review": {"queue": True, "hold": True}}
    return {"sources": feeds.blog(site)["sources"] | queues}


class OnThisMachine(Project):
    def __init__(self, bench):
        super().__init__(bench)
        self.platforms = self.enter_context(Platforms(bench.identity))
        self.postonce("init", "--local")
        folders = self.postonce.folders
        secrets, top = FileSecrets(folders.data / "secrets"), _sources(self.platforms.site)
        config = self.platforms.connected(ACCOUNTS, top, FOLLOWING_EDITS, secrets)
        self.postonce.config.write_bytes(config)
        self.items = self.postonce.items
        self._start()

    def settle(self):
        self.postonce("run", status=None)

    def _store(self, rows):
        with Database(self.postonce.folders).writing() as connection:
            connection.executemany(
                "REPLACE INTO items VALUES (?, ?, ?, ?, ?)",
                ((r["pk"], r["sk"], r.get("shelf"), r.get("at"), json.dumps(r)) for r in rows),
            )


class OnAws(Project):
    def __init__(self, bench):
        super().__init__(bench)
        stack = self.enter_context(Deployment(bench, ACCOUNTS, _sources, FOLLOWING_EDITS))
        self.platforms, self.items = stack.platforms, stack.runtime.stores.items
        self._aws_calls, self._store = stack.cloud.calls, stack.cloud.store
        self.postonce.environment |= Shell(bench, stack).options["env"]
        self.postonce.config.write_bytes(stack.config_file)
        for function in ("ingest", "health"):
            self.enter_context(stack.function(function))
        self.settle = self.enter_context(stack.woken_writer())
        self._start()
