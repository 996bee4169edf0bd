"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import shutil
import textwrap
from pathlib import Path

import pytest

from postonce import config
from postonce.articles import markdown
from postonce_cli.main import parser_for

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "examples/README.md"])
README = ROOT / "README.md"


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.M | re.S)
    return [textwrap.dedent(block) for block in found]


def everywhere(language):
    return [pytest.param(block, id=page.stem) for page in PAGES for block in blocks(page, language)]


def commands():
    for page in PAGES:
        for block in blocks(page, "sh"):
            for line in re.findall(r"^(?:uv run )?postonce ([^#&<>|\n]+)", block, re.M):
                yield pytest.param(shlex.split(line), id=f"{page.stem}: {line.strip()}")


@pytest.mark.parametrize("text", everywhere("toml"))
def test_each_config_example_is_valid(text):
    assert config.parse(text.encode()).destinations


def test_the_front_matter_example_is_read():
    (text,) = blocks(ROOT / "docs/articles.md", "yaml")
    article = markdown.read(text.encode(), name="cafe.md")
    assert (article.title, article.image) == ("Café notes", "https://example.com/cafe/cover.jpg")


@pytest.mark.parametrize("words", list(commands()))
def test_each_command_has_the_options_that_the_docs_give_it(words):
    assert parser_for(words).parse_args(words).command == words[0]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_each_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [
        p.name for p in ROOT.glob("docs/*.md") if f"(docs/{p.name})" not in README.read_text()
    ] == []


def test_the_sandboxs_python_example_posts_once_on_each_platform(tmp_path, monkeypatch):
    (code,) = blocks(ROOT / "docs/sandbox.md", "python")
    shutil.copy(ROOT / "postonce.toml", tmp_path)
    monkeypatch.chdir(tmp_path)
    printed = []
    exec(code, {"print": printed.append})
    assert {name: len(posts) for name, posts in printed[0].items()} == {"bluesky": 1, "devto": 1}
