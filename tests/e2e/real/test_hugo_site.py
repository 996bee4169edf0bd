"""A page that is committed to a Hugo site shows all of its code, and runs none of it."""

import subprocess

import pytest
from lxml import html

from tests.conformance.cases import QuickStack
from tests.support.servers import require

CODE = [
    "run: ${{ matrix.os }}",
    '{{< figure src="a.png" >}} {{% note %}} {{</* shown */>}}',
    "<script>x</script> {% if a %}",
]
INLINE = ["f(List<T>)", "{{ .Title }}", "{{< ref a >}}"]
BODY = "\n\n".join(
    ["Read first.", *(f"```\n{each}\n```" for each in CODE), *(f"- So `{e}`." for e in INLINE)]
)


@pytest.fixture
def page(mocked_aws):
    stack = QuickStack()
    stack.configure(site={"platform": "github", "page": "content/posts/{slug}.md"})
    stack.internet["github"].push("ada/site", {"hugo.toml": b""})
    for body in (BODY, f"{BODY}\n\nAnd then write."):
        stack.submit(id="once", body=body, source_file={"generator": "plain"})
        stack.settle()
    return stack.internet["github"].sites["ada/site"].git.read("content/posts/once.md")


def test_its_code_stays_markdown_through_a_correction(page):
    assert b"And then write." in page and b"<code" not in page
    assert b'{{</* figure src="a.png" */>}}' in page


@pytest.mark.heavy
def test_hugo_shows_the_code_as_it_was_written(page, tmp_path):
    require("hugo", "to build the page")
    files = {
        "hugo.toml": b"",
        "layouts/_default/single.html": b"<main>{{ .Content }}</main>",
        "content/posts/once.md": page,
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    subprocess.run(["hugo", "--quiet", "--buildFuture"], cwd=tmp_path, check=True)
    built = html.parse(tmp_path / "public/posts/once/index.html")
    assert [code.text_content().strip() for code in built.iter("code")] == CODE + INLINE
    assert not list(built.iter("script"))
