"""postonce as its users get it: installed as a tool, far from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from postonce_cli.scaffold import project_code
from tests.support.local_project import LocalProject
from tests.support.servers import ROOT, require, sam

pytestmark = pytest.mark.heavy


def run(*command, cwd, **environment):
    done = subprocess.run(
        command,
        cwd=cwd,
        env={**os.environ, **environment},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What the next commit would hold."""
    git = require("git", "it is how postonce is installed")
    folder = tmp_path_factory.mktemp("repository")
    listed = run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    author = ("-c", "user.name=Ada", "-c", "user.email=ada@example.com")
    for words in ("init",), ("add", "."), (*author, "commit", "--message", "All"):
        run(git, *words, cwd=folder, GIT_CONFIG_GLOBAL=os.devnull)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def postonce(request, repository, tmp_path_factory):
    uv, folder = require("uv", "it installs postonce"), tmp_path_factory.mktemp(request.param)
    package = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        run(uv, "build", "--out-dir", folder, cwd=repository)  # By way of the sdist.
        (package,) = folder.glob("*.whl")
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    run(uv, "tool", "install", "--python", sys.executable, package, cwd=folder, **places)
    return folder / "bin/postonce"


def test_the_readmes_first_screen_installs_and_makes_a_local_project(repository, tmp_path):
    require("uv", "it installs postonce")
    first_screen = (repository / "README.md").read_text().partition("\n![")[0]
    install, *others = first_screen.split("```sh\n")[-1].splitlines()
    (init,) = (line for line in others if line.startswith("postonce init"))
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    run("sh", "-c", install, cwd=repository, **places)
    user = LocalProject(tmp_path).environment
    user["PATH"] = f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}"
    assert "postonce connect bluesky" in run("sh", "-c", init, cwd=repository, **user)


def test_the_demo_runs(postonce, tmp_path):
    assert "Bluesky" in run(postonce, "demo", cwd=tmp_path)


def test_init_writes_all_of_the_code(postonce, repository, tmp_path):
    run(postonce, "init", "blog", cwd=tmp_path)
    written = project_code.recorded(tmp_path / "blog")
    assert set(written) == {
        path.relative_to(repository).as_posix()
        for pattern in ("template.yaml", "events/*", "functions/**", "layers/**")
        for path in repository.glob(pattern)
        if path.is_file()
    }
    for name in [*written, "samconfig.toml"]:
        assert (tmp_path / "blog" / name).read_bytes() == (repository / name).read_bytes()


# The test above shows that both ways of installing write the same project.
@pytest.mark.parametrize("postonce", ["git"], indirect=True)
def test_sam_validates_and_builds_the_project(postonce, tmp_path):
    require("make", "sam build makes the layer with it")
    run(postonce, "init", cwd=tmp_path)
    assert "is a valid SAM Template" in sam.run("validate", "--region", "us-east-1", cwd=tmp_path)
    sam.run("build", cwd=tmp_path)

    build = tmp_path / ".aws-sam/build"
    assert (build / "CoreLayer/python/postonce/handlers/guard.py").exists()
    assert len(list(build.glob("*Function/app.py"))) == 3
    # CloudFormation takes no YAML aliases. The template's own have to be spelt out by now.
    assert not [
        e for e in yaml.parse((build / "template.yaml").read_text()) if type(e) is yaml.AliasEvent
    ]
