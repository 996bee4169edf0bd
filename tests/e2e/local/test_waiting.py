"""`submit --wait` in a local project that nothing else runs."""

import json
import os
import subprocess
from unittest.mock import patch

import pytest

from postonce_cli.main import main
from postonce_client.local import locks
from postonce_client.local.processes import BackgroundWakeUps
from tests.e2e.local.conftest import add_to, eventually


def write(project, blog, name):
    path = project.folder / f"{name}.md"
    path.write_text(f"---\ntitle: {name}\nurl: {blog.server.url}/{name}/\n---\nAbout {name}.\n")
    return path


def test_waiting_gets_out_a_post_whose_first_writer_never_came(project, blog, receiver):
    path = write(project, blog, "Late")
    with (
        patch.dict(os.environ, project.environment),
        patch.object(BackgroundWakeUps, "wake_writer"),
    ):
        assert main(["submit", str(path), "--config", str(project.config), "--wait", "0"]) == 1
    assert "webhook  published" in project("submit", path, "--wait")
    assert receiver.titles == ["Late"]


def test_wake_ups_share_the_process_that_waits_for_its_turn(project, blog, receiver):
    def submit(name):
        path = write(project, blog, name)
        assert main(["submit", str(path), "--config", str(project.config)]) == 0

    with (
        patch.dict(os.environ, project.environment),
        patch.object(subprocess, "Popen", wraps=subprocess.Popen) as started,
    ):
        with locks.holding(project.folders.data / "writer.lock"):
            for name in ("Herons", "Sourdough"):
                submit(name)
        assert sum("woken" in call.args[0] for call in started.call_args_list) == 1
        eventually(lambda: sorted(receiver.titles) == ["Herons", "Sourdough"])
        submit("Tides")
        eventually(lambda: receiver.titles[2:] == ["Tides"])


@pytest.mark.heavy
def test_a_busy_writer_ends_the_wait_on_time_and_sends_the_post_when_it_is_free(
    project, blog, receiver
):
    path = write(project, blog, "Patient")
    with locks.holding(project.folders.data / "writer.lock"):
        assert "webhook  pending" in project("submit", path, "--wait", "0.5", status=1)
    eventually(lambda: receiver.titles == ["Patient"])


@pytest.mark.heavy
def test_of_two_processes_that_submit_at_once_one_is_told_that_the_day_is_done(
    project, blog, receiver
):
    add_to(project.config, 'per_day = 1\nwhen_full = "refuse"\ndelay = "1h"\n')
    paths = [write(project, blog, name) for name in ("Herons", "Sourdough")]
    jobs = [project.start("submit", path, "--wait", "--json") for path in paths]
    printed = [json.loads(job.communicate(timeout=300)[0]) for job in jobs]
    told = [each["articles"][0]["effects"][0]["result"] for each in printed]
    assert sorted(zip(told, (job.returncode for job in jobs), strict=True)) == [
        ("refused", 1),
        ("waiting", 0),
    ]
