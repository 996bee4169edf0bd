import json
import re
import subprocess
from datetime import UTC, datetime

import httpx
import lxml.etree
import lxml.html
import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from postonce.model.outcomes import (
    Confirmed,
    DayFull,
    Missing,
    NeedsPerson,
    NotYet,
    PermanentlyRejected,
    Published,
    Throttled,
    Unauthorized,
    Unavailable,
    Unknown,
)
from postonce.platforms.common.markup import one_line
from postonce.platforms.github.files import marker_for
from postonce.platforms.github.templates import fill
from postonce_sandbox.standins.github import GitHub
from tests.support.servers import require
from tests.unit.platforms.rig import NOON, Rig, article, settings_of

RELEASE = ["LOG.md", "index.html", "posts/one.html", "sitemap.xml"]
PAGE = "https://ada.example/posts/one.html"
HOSTILE = (
    """</a><script>x</script> "q" 'r' & {{ site }} {% x %} {url} [a](b) *c* \\ @all fixes #1"""
)
SIGNS = """<b> </ > {{ }} {% {: { ` ``` ~~~ \\ " ' & &lt; ( ) [ ] ](javascript:x) [r]: : # | ! _"""
WORDS = ["---", "*", "a", "é", "<https://a.example>"]
PIECES = [*SIGNS.split(), *WORDS, "\n", "\n\n", " ", "    ", "- ", "> ", "1. "]
awkward = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
generator = MarkdownIt("commonmark").enable("table")
"""Lets raw HTML through, as a site's generator does."""


class Site(Rig):
    def __init__(self, **settings):
        super().__init__("github", **settings)
        self.git = self.stand_in.sites["ada/site"].git

    def push(self, files):
        return self.stand_in.push("ada/site", files)

    def text(self, path):
        return self.git.read(path).decode()


def test_git_itself_sees_one_commit_that_only_adds_to_four_files(tmp_path):
    program = require("git", "it checks the repository")
    site = Site()
    site.push({"posts/old.html": b"old", "logo.png": b"\x89PNG\0"})
    before = site.git.head()
    receipt = site.send(article()).receipt
    site.git.export(tmp_path / "site.git")

    def git(*arguments):
        command = [program, "--git-dir", tmp_path / "site.git", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    git("fsck", "--strict")
    assert git("log", "--format=%H %s", f"{before}..main") == (
        f"{receipt.ref['commit']} Publish posts/one.html\n"
    )
    changes = [line.split() for line in git("diff", "--numstat", before, "main").splitlines()]
    assert [(path, removed) for _, removed, path in changes] == [(path, "0") for path in RELEASE]
    assert [added for added, _, path in changes if path != "posts/one.html"] == ["1", "1", "1"]
    assert receipt.url == PAGE
    assert f"\n- 2026-06-01 [Article one]({PAGE}) <!--" in git("show", "main:LOG.md")


def test_every_file_is_read_at_the_commit_that_is_built_on():
    site = Site()
    head = site.git.head()
    site.send(article())
    assert {r.url.params["ref"] for r in site.requests if "/contents/" in r.url.path} == {head}
    (write,) = [json.loads(r.content) for r in site.requests if r.method != "GET"]
    assert write["variables"]["input"]["expectedHeadOid"] == head


def test_a_rivals_commit_wins_and_the_next_send_keeps_its_lines():
    site = Site()
    platform, job, payload = site.frozen(article())
    rival = {"index.html": b"<!-- posts -->\n<li>Theirs</li>\n", "LOG.md": b"theirs"}
    site.stand_in.before_commit.append(lambda: site.push(rival))
    problem = platform.send(job, payload).problem
    assert isinstance(problem, NotYet) and problem.retry_at < NOON + 60
    assert sum(request.method == "POST" for request in site.requests) == 1

    assert isinstance(platform.send(job, payload), Published)
    assert site.text("index.html").count("<li>") == 2
    assert site.text("LOG.md").startswith("theirs\n- 2026-06-01")


@pytest.mark.parametrize(("lag", "outcome"), [(0, Published), (30, Unknown)])
def test_a_head_that_our_own_late_commit_moved_is_no_refusal(lag, outcome):
    site = Site()
    site.stand_in.lag_seconds = lag
    site.fault("request late")
    platform, job, payload = site.frozen(article())
    assert isinstance(platform.send(job, payload), Unknown)
    site.stand_in.before_commit.append(site.internet.deliver_late)
    assert isinstance(platform.send(job, payload), outcome)
    assert len(site.posts) == 1


def test_a_resend_finds_its_marker_and_writes_nothing_even_after_a_retraction():
    site = Site()
    platform, job, payload = site.frozen(article())
    receipt = platform.send(job, payload).receipt
    platform.retract(job, receipt)
    head = site.git.head()
    assert site.start().send(job, payload).receipt.id == receipt.id
    assert site.git.head() == head


def test_a_batch_goes_out_in_one_run_although_the_branch_reads_stale():
    site = Site()
    site.stand_in.lag_seconds = 30
    platform = site.start()
    for name in "abc":
        job = site.job(article(name))
        assert isinstance(platform.send(job, platform.build(job)), Published)
    assert site.text("index.html").count("<li>") == 3


def test_a_failed_read_before_the_commit_is_a_refusal():
    site = Site()
    platform, job, payload = site.frozen(article())
    site.fault("error", on="list", skip=2)
    assert isinstance(platform.send(job, payload).problem, Unavailable)
    assert site.posts == []


def test_a_log_over_a_megabyte_is_kept_whole():
    site = Site()
    old = b"- an old line\n" * 80_000
    site.push({"LOG.md": old})
    site.send(article())
    assert site.git.read("LOG.md").startswith(old + b"- 2026-06-01")


def test_a_file_that_arrives_cut_short_is_not_built_on():
    site = Site()
    real = site.stand_in.handle

    def cut(request):
        response = real(request)
        if request.url.path.endswith("LOG.md"):
            return httpx.Response(200, json=response.json() | {"content": ""})
        return response

    site.stand_in.handle = cut
    with pytest.raises(Unavailable, match="whole"):
        site.send(article())


def test_line_endings_encoding_and_indentation_of_the_owners_files_survive():
    site = Site()
    index = b"\xef\xbb\xbf<ul>\r\n  <!-- posts -->\r\n  <li>caf\xe9</li>\r\n</ul>"
    site.push(
        {"index.html": index, "LOG.md": b"# Log\r\nno newline", "sitemap.xml": b"<u></urlset>"}
    )
    platform, job, payload = site.frozen(article())
    receipt = platform.send(job, payload).receipt
    entry = f'  <li><a href="{PAGE}">Article one</a></li>\r\n'.encode()
    assert site.git.read("index.html") == index.replace(b"  <li>", entry + b"  <li>")
    assert re.fullmatch(rb"# Log\r\nno newline\r\n- [^\n]+\r\n", site.git.read("LOG.md"))

    platform.retract(site.job(article(title="Edited since")), receipt)
    assert (site.git.read("index.html"), site.git.read("sitemap.xml")) == (index, b"<u></urlset>")
    assert site.posts[0].removed


@pytest.mark.parametrize(
    "files",
    [
        {"posts/one.html": b"Someone's own page"},
        {"posts/one.html/inner.txt": b"A folder"},
        {"index.html": b"<ul></ul>"},
        {"sitemap.xml": None},
        {"LOG.md": "# Log\n".encode("utf-16")},
    ],
)
def test_a_site_that_is_not_as_described_is_left_untouched(files):
    site = Site()
    head = site.push(files)
    assert isinstance(site.send(article()).problem, NeedsPerson)
    assert site.git.head() == head


def test_a_missing_log_is_created():
    site = Site()
    site.push({"LOG.md": None})
    site.send(article())
    assert site.text("LOG.md").startswith("# Log\n\n- 2026-06-01")


def test_two_articles_with_one_slug_get_a_page_each():
    site = Site()
    for year in (2025, 2026):
        story = article(title="Notes", url=f"https://blog.example/{year}/notes/")
        assert site.start().find_announcements(site.job(story), 0) == []
        assert isinstance(site.send(story), Published)
    assert len({post.url for post in site.posts}) == 2


@pytest.mark.parametrize(("day", "matches"), [("2026-06-01", 1), ("2025-06-01", 0)])
def test_an_older_tools_release_is_adopted_unless_it_is_from_long_before(day, matches):
    site = Site()
    site.push({"posts/one.html": b"x", "LOG.md": f"{day} *Article one*: {PAGE}\n".encode()})
    assert len(site.start().find_announcements(site.job(article()), NOON - 86400)) == matches


@pytest.mark.parametrize(
    ("line", "full"),
    [
        ("- 2026-06-02 By hand", True),
        ("| 2026-06-02 | By hand |", True),
        ("* [By hand](https://a.example/2020-01-01-x), **2026-06-02**", True),
        ("2026-06-01T11:30:00Z By hand", False),
        ("2026-06-01T12:00:00Z By hand", True),
        ("- 2026-06-01 Plans for 2026-06-02", False),
        ("- 2026-13-45 Nonsense", False),
    ],
)
def test_someone_elses_entry_for_the_local_day_counts_against_the_cap(line, full):
    site = Site(per_day=1, zone="Pacific/Auckland")
    platform, job, payload = site.frozen(article())
    site.push({"LOG.md": line.encode()})
    outcome = platform.send(job, payload)
    assert isinstance(outcome.problem, DayFull) if full else isinstance(outcome, Published)
    assert len(site.posts) == (not full)


def test_a_removal_does_not_use_up_the_day():
    site = Site(per_day=1)
    platform, job, payload = site.frozen(article())
    receipt = platform.send(job, payload).receipt
    site.clock.sleep(86400)
    platform.retract(job, receipt)
    assert isinstance(site.send(article("two")), Published)


def test_a_commit_is_not_verified_until_its_page_is_live():
    site = Site()
    site.stand_in.lag_seconds, site.stand_in.deploy_seconds = 30, 90
    platform, job, payload = site.frozen(article())
    receipt = platform.send(job, payload).receipt
    for words in ("does not show", "not live"):
        with pytest.raises(NotYet, match=words):
            site.start().verify(job, receipt)
        site.clock.sleep(60)
    assert site.start().verify(job, receipt) == Confirmed(receipt)
    site.stand_in.remove(site.posts[0])
    site.clock.sleep(60)
    assert isinstance(site.start().verify(job, receipt), Missing)


def test_a_page_that_someone_else_wrote_is_never_retracted():
    site = Site()
    site.stand_in.plant(site.settings, title="Article one", url="https://blog.example/one")
    platform, job = site.start(), site.job(article())
    (theirs,) = platform.find_announcements(job, 0)
    with pytest.raises(PermanentlyRejected):
        platform.retract(job, theirs)


def test_a_stale_read_does_not_pass_for_a_removed_page():
    site = Site()
    site.stand_in.lag_seconds = 30
    receipt = site.send(article()).receipt
    with pytest.raises(NotYet):
        site.start().retract(site.job(article()), receipt)


def test_a_page_that_replaced_our_reverted_one_is_not_retracted():
    site = Site()
    receipt = site.send(article()).receipt
    site.push({"LOG.md": b"", "posts/one.html": b"Theirs now"})
    site.clock.sleep(3600)
    with pytest.raises(PermanentlyRejected):
        site.start().retract(site.job(article()), receipt)


def test_a_hostile_article_stays_text_in_every_file():
    site = Site()
    site.send(article(title=HOSTILE, summary='"><b>', markdown="<script>y</script> {{ z }}"))
    page = lxml.html.fromstring(site.text("posts/one.html"))
    assert page.findtext(".//h1") == page.findtext(".//title") == HOSTILE
    assert page.xpath("//meta[@name='description']/@content") == ['"><b>']
    assert not page.xpath("//script|//b")
    assert lxml.html.fromstring(site.text("index.html")).findtext(".//a") == HOSTILE
    assert lxml.html.fromstring(generator.render(site.text("LOG.md"))).findtext(".//a") == HOSTILE
    assert lxml.etree.fromstring(site.git.read("sitemap.xml")).findtext(".//loc") == PAGE
    assert not any(re.search(r"\{[{%]", site.text(path)) for path in RELEASE)
    assert site.git.object(site.git.head()).message == b"Publish posts/one.html\n"


def test_a_title_forges_neither_a_marker_nor_an_anchor():
    site = Site(insert=[{"file": "index.md", "before": "The end", "text": "- {title}"}])
    victim = site.job(article("two"))
    site.send(article(title=f"The end\n<!-- postonce:{marker_for(victim.key)} posts/two.html -->"))
    assert site.start().find_announcements(victim, 0) == []
    site.send(victim.article)
    assert site.text("index.md").splitlines()[1:] == ["- Article two", "The end"]


@pytest.mark.parametrize(
    ("fields", "slug"),
    [
        ({"url": "https://blog.example/2026/Hello_World/index.html?x=1"}, "hello-world"),
        ({"url": "https://blog.example/?p=7", "title": "Don’t: Größe & café"}, "dont-grosse-cafe"),
        ({"url": None, "id": "../../.github/workflows/x.yml"}, "github-workflows-x-yml"),
        ({"url": "https://blog.example/..%2F..%2Fetc"}, "etc"),
        ({"url": None, "id": "y" * 300}, "y{80}"),
        ({"url": None, "id": "日本語", "title": "日本語"}, "[0-9a-f]{12}"),
    ],
)
def test_no_article_steers_the_path(fields, slug):
    site = Site()
    site.send(article(**fields))
    assert re.fullmatch(rf"posts/{slug}\.html", site.posts[0].data["path"])


def test_a_markdown_site_gets_front_matter_and_a_dated_path_on_its_branch():
    site = Site(
        page="_posts/{date}-{slug}.md",
        url="https://ada.example/{year}/{month}/{slug}/",
        branch="gh/pages",
        insert=[],
    )
    body = (
        "# Hi\n\nA `List<T>`, 1 < 2, <https://a.example> and [b][r].\n\n"
        "```html\n<p>\n\n</p>\n```\n\n- a\n\n  b\n\n[r]: https://b.example"
    )
    story = article(title=HOSTILE, markdown=body, date=datetime(2026, 5, 30, tzinfo=UTC))
    assert site.send(story).receipt.url == site.posts[0].url == "https://ada.example/2026/05/one/"
    page = site.git.read("_posts/2026-05-30-one.md", "gh/pages").decode()
    _, front_matter, rest = page.split("---\n", 2)
    assert yaml.safe_load(front_matter)["title"] == HOSTILE
    assert rest.strip() == body


@seeded
@given(awkward)
def test_any_title_reads_back_the_same_from_each_kind_of_file(title):
    title = one_line(title)
    values = {"title": title}
    page = fill('---\na: {title}\nb: "<{title}>"\n---', "markdown", values)
    assert yaml.safe_load(page[3:-3]) == {"a": title, "b": f"<{title}>"}
    assert json.loads(fill('{"a": {title}}', "data", values)) == {"a": title}
    element = lxml.etree.fromstring(fill("<a b='{title}'>{title}</a>", "html", values))
    assert element.get("b") == (element.text or "") == title
    shown = lxml.html.fromstring(
        f"<div>{generator.render(fill('{title}', 'markdown', values))}</div>"
    )
    assert shown.text_content().strip() == title and not shown.xpath("*/*")


@settings(seeded, max_examples=500)
@given(awkward)
def test_no_body_becomes_a_template_a_tag_or_front_matter(body):
    written = fill("{content}", "markdown", {"content": body})
    assert not re.search(r"\{[{%:]|\A---", written)
    assert "<b>" not in generator.render(written)


def test_template_syntax_in_code_is_shown_as_written():
    code = "{{ page.title }}\n\n{% endraw %}\n"
    written = fill("{content}", "markdown", {"content": f"Before\n```\n{code}```\n*After*"})
    page = lxml.html.fromstring(generator.render(written))
    assert (page.findtext(".//code"), page.findtext(".//em")) == (code, "After")


@pytest.mark.parametrize(
    ("wrong", "key"),
    [
        ({"account": "ada"}, "account"),
        ({"page": ""}, "page"),
        ({"page": "../{slug}.html"}, "page"),
        ({"page": "{slug}/{title}.html"}, "page"),
        ({"page": "{slug}.mdx"}, "page"),
        ({"url": "/posts/{slug}"}, "url"),
        ({"log": ".github/log.md"}, "log"),
        ({"layout": "<h1>{title}</h1>"}, "layout"),
        ({"layout": "{content} {titel}"}, "layout"),
        ({"layout": "---\ntitle: Post {title}\n---\n{content}"}, "layout"),
        ({"layout": "<script>a = {title}</script>{content}"}, "layout"),
        ({"insert": [{"file": "index.html", "text": "x"}]}, "insert"),
        ({"insert": [{"file": "posts.js", "after": "[", "text": "{title}"}]}, "insert"),
    ],
)
def test_a_wrong_setting_is_named(wrong, key):
    with pytest.raises(msgspec.ValidationError, match=f"^{key}"):
        settings_of("github", **GitHub.example | wrong)


def test_a_repository_has_one_spelling():
    for account in ("Ada/Site", "https://github.com/ada/site/", "git@github.com:ada/site.git"):
        assert Site(account=account).destination.account_id == "ada/site"


def test_the_tokens_expiry_is_reported():
    site = Site()
    site.stand_in.token_expiry = NOON + 86400
    assert site.platform.identify().expires_at == NOON + 86400


SPENT = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(NOON) + 900)}


@pytest.mark.parametrize(
    ("answer", "problem", "wait"),
    [
        (httpx.Response(403, headers=SPENT), Throttled, 900),
        (
            httpx.Response(200, headers=SPENT, json={"errors": [{"type": "RATE_LIMITED"}]}),
            Throttled,
            900,
        ),
        (httpx.Response(403, text="a secondary rate limit"), Throttled, 60),
        (httpx.Response(403, text="Resource not accessible"), Unauthorized, None),
        (httpx.Response(200, json={"errors": [{"type": "FORBIDDEN"}]}), Unauthorized, None),
        (httpx.Response(200, json={"errors": [{"message": "Something went wrong"}]}), None, None),
        (httpx.Response(200, json={"data": None}), None, None),
    ],
)
def test_errors_inside_a_200_or_a_403_are_told_apart(answer, problem, wait):
    site = Site()
    site.stand_in.outage = lambda request: answer
    site.fault("error")
    outcome = site.send(article())
    if problem:
        assert type(outcome.problem) is problem
        assert outcome.problem.retry_at == (wait and NOON + wait)
    else:
        assert isinstance(outcome, Unknown)


def test_an_expiry_header_that_holds_the_present_time_is_no_expiry():
    site = Site()
    site.stand_in.expiry_is_now = True
    assert site.platform.identify().expires_at is None


@seeded
@given(awkward)
def test_a_body_for_hugo_has_no_markup_of_its_own_and_runs_no_shortcode(text):
    page = fill("{content}", "markdown", {"content": f"{text} {{{{< x >}}}}"}, for_hugo=True)
    shown = MarkdownIt("commonmark").enable("table").render(page)
    assert "<b>" not in shown and 'href="javascript' not in shown
    assert not re.search(r"\{\{[<%]", re.sub(r"(?s)\{\{(?:</\*.*?\*/>|%/\*.*?\*/%)\}\}", "", page))
