"""A reader who pastes the tutorial's commands sees what it shows, and each post is made once."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx

from tests.e2e.test_docs import ROOT

PAGE = ROOT / "docs/tutorial.md"


def steps():
    """Return each block of commands with the output shown for it, from after the install on."""
    text = PAGE.read_text(encoding="utf-8")
    text = text[text.index("## 2. ") : text.index("## 6. ")]
    return re.findall(r"^```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", text, re.M | re.S)


def assert_shows(output, shown):
    """Each line that is shown was printed, in that order. `…` stands for any text."""
    printed = iter(output.splitlines())
    for line in filter(None, map(str.strip, shown.splitlines())):
        pattern = ".*".join(map(re.escape, line.split("…")))
        assert any(re.fullmatch(pattern, each.strip()) for each in printed), f"{line}\n\n{output}"


def test_the_tutorial_shows_real_output_and_posts_each_article_once(tmp_path):
    search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {"HOME": str(tmp_path), "PATH": search, "PYTHONUTF8": "1"}
    folder = tmp_path / "postonce-tutorial"
    (setup, _), (start, _), (load, _), *rest = steps()
    subprocess.run(["bash", "-ec", setup], env=env, check=True)
    with subprocess.Popen(["bash", "-c", f"exec {start}"], cwd=folder, env=env) as sandbox:
        try:
            while not (folder / "sandbox.env").exists():
                assert sandbox.poll() is None
                time.sleep(0.1)
            statuses = []
            for commands, shown in rest:
                run = subprocess.run(
                    ["bash", "-ec", load + commands], env=env, capture_output=True, encoding="utf-8"
                )
                assert shown
                assert_shows(run.stdout + run.stderr, shown)
                statuses.append(run.returncode)
            url = re.search("POSTONCE_SANDBOX=(.*)", (folder / "sandbox.env").read_text())[1]
            posts = httpx.get(f"{url}/_sandbox/posts", trust_env=False).json()
        finally:
            sandbox.send_signal(signal.SIGINT)
    assert sorted(filter(None, statuses)) == [1, 1]  # The bad day's `submit` and `health`.
    titles = {name: [post["text"].split()[0] for post in each] for name, each in posts.items()}
    assert titles == {name: ["Herons", "Wrens"] for name in ("bluesky", "devto", "telegram")}
    assert "an hour" in posts["devto"][0]["text"]
