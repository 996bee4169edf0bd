"""What lies between postonce and a blog, and what no real server is made to do on demand."""

import httpx
import msgspec
import pytest

from postonce.articles.model import Article
from postonce.clock import HOUR
from postonce.model.outcomes import Misconfigured, Problem, Unauthorized, Unavailable, Unknown
from postonce.platforms.blogs.essence import essence
from tests.conformance.cases import QuickStack
from tests.unit.platforms.rig import Rig, article, kind_of, settings_of

both = pytest.mark.parametrize("name", ["wordpress", "ghost"])


@both
@pytest.mark.parametrize(
    "written", ["example.com/Blog", "https://www.Example.com/Blog/", " http://example.com:80/Blog "]
)
def test_a_blogs_address_has_one_spelling_in_effect_keys(name, written):
    assert settings_of(name, account=written).lane == f"{name}:example.com/Blog"


@pytest.mark.parametrize(
    ("name", "settings", "key"),
    [
        ("wordpress", {"account": "ada@example.com x"}, "account"),
        ("wordpress", {"reserve": "400d"}, "reserve"),
        ("ghost", {"email_segment": "status:free"}, "email_segment"),
    ],
)
def test_a_bad_setting_is_named(name, settings, key):
    with pytest.raises(msgspec.ValidationError, match=f"^{key}: "):
        settings_of(name, **settings)


@pytest.mark.parametrize(
    ("name", "copied", "server"),
    [
        ("wordpress", "https://a.example/blog/wp-admin/profile.php", "https://a.example/blog"),
        ("ghost", "https://a.example/ghost/#/dashboard", "https://a.example"),
        ("ghost", "https://ghost/ghost/api/admin", "https://ghost"),
        ("ghost", "https://ghost.example/ghostly", "https://ghost.example/ghostly"),
    ],
)
def test_the_address_of_an_admin_page_does_as_the_server(name, copied, server):
    assert Rig(name, server=copied).platform.server == server


def through(rig, middle):
    """Puts `middle(request, forward)` before the blog."""
    rig.transport = httpx.MockTransport(lambda r: middle(r, rig.internet.handle_request))


@both
def test_a_redirect_is_not_followed_and_names_the_setting(name):
    rig = Rig(name)
    through(rig, lambda *_: httpx.Response(301, headers={"Location": "https://www.a.example/?x"}))
    with pytest.raises(Misconfigured, match=r"redirects to https://www.a.example/\. Set `server`"):
        rig.start()


@both
def test_a_site_that_is_no_such_blog_is_said_to_be_so(name):
    rig = Rig(name)
    through(rig, lambda *_: httpx.Response(404, html="<title>Not found</title>"))
    with pytest.raises(Unavailable, match="Check that it is the"):
        rig.start()


def test_a_host_that_drops_the_authorization_header_is_named_as_a_cause():
    def strip(request, forward):
        del request.headers["Authorization"]
        return forward(request)

    rig = Rig("wordpress")
    through(rig, strip)
    with pytest.raises(Unauthorized, match="drops the Authorization header"):
        rig.start()


def test_a_content_api_key_is_told_from_an_admin_one():
    rig = Rig("ghost")
    rig.credentials["token"] = "0123456789abcdef0123456789"
    with pytest.raises(Unauthorized, match="Content API key"):
        rig.start()


def test_a_cache_of_every_page_hides_no_post_on_wordpress():
    def cached(request, forward):
        if request.method != "GET":
            return forward(request)
        return cache.setdefault(str(request.url), forward(request))

    rig, cache = Rig("wordpress"), {}
    through(rig, cached)
    platform, job, payload = rig.frozen(article())
    assert platform.find_sent(job, rig.sent(payload)).matches == ()
    platform.send(job, payload)
    rig.clock.sleep(1)
    assert rig.find_sent(job, rig.sent(payload)) == [payload["id"]]


def test_a_list_whose_length_is_unknown_is_a_failed_read():
    rig = Rig("wordpress")
    through(rig, lambda request, forward: httpx.Response(200, content=forward(request).content))
    with pytest.raises(Problem, match="X-WP-TotalPages"):
        rig.find_announcements(rig.job(article()))


@pytest.mark.parametrize(
    ("name", "settings", "error"),
    [
        ("wordpress", {}, {"code": "rest_cannot_update"}),
        ("ghost", {"newsletter": "default-newsletter"}, {"errors": [{"type": "ValidationError"}]}),
    ],
)
def test_an_error_that_can_follow_the_save_proves_nothing(name, settings, error):
    rig = Rig(name, **settings)
    frozen = rig.frozen(article())
    rig.stand_in.outage = lambda request: httpx.Response(403, json=error)
    rig.fault("stored then error")
    assert kind_of(frozen[0].send(*frozen[1:])) is Unknown


def test_a_cover_whose_answer_was_lost_is_not_uploaded_again():
    rig = Rig("wordpress")
    for _ in range(2):
        rig.platform.attach(rig.job(article(), image=rig.image()))
    assert len(rig.stand_in.media) == 1


@pytest.mark.parametrize(
    ("name", "state"), [("wordpress", "published"), ("ghost", "attention")], ids=["woken", "asked"]
)
def test_a_missed_schedule_is_not_silent(mocked_aws, name, state):
    stack = QuickStack()
    stack.configure(it={"platform": name, "at": "15:00", "reserve": "1d"})
    blog = stack.internet[name]
    blog.scheduler_runs = False
    stack.submit()
    stack.settle(3 * HOUR + 600)
    assert stack.effect().state != "attention"
    stack.settle()
    assert stack.effect().state == state
    assert [entry.status == blog.public for entry in blog.entries.values()] == [name == "wordpress"]


@both
def test_maths_and_bare_addresses_survive(name):
    rig = Rig(name)
    body = (
        "See https://example.com/a_b_c for $$a_1 \\\\ b_2$$ and ![x_y](https://example.com/i.png)"
    )
    rig.send(Article(title="Sums", url="https://blog.example/sums", markdown=body))
    (entry,) = rig.stand_in.entries.values()
    assert '<a href="https://example.com/a_b_c">' in entry.html
    assert "a_1 \\\\ b_2" in entry.html
    assert 'alt="x_y"' in entry.html


@both
@pytest.mark.parametrize(("summary", "excerpt"), [("Why.", "Why."), ("It begins so, an…", None)])
def test_only_a_summary_of_its_own_is_the_excerpt(name, summary, excerpt):
    rig = Rig(name)
    rig.send(article(markdown="It *begins* so, and goes on.", summary=summary))
    (entry,) = rig.stand_in.entries.values()
    assert (entry.fields.get("excerpt") or entry.fields.get("custom_excerpt")) == excerpt


def test_a_change_of_words_link_or_emphasis_counts_and_a_respelling_does_not():
    ours = "<!-- wp:freeform -->\n"
    ours += '<p>It&#039;s <a href="https://a.example/?b&amp;c">here</a></p>\n<hr />'
    assert essence(ours) == essence(
        'It\'s <a rel="x" href="https://a.example/?b&#038;c">here</a>\n<hr>'
    )
    changes = ("here", "there"), ("a.example", "b.example"), ("It", "<em>It</em>")
    changes += (("It", "<!--more-->It"),)
    assert [c for c in changes if essence(ours.replace(*c)) == essence(ours)] == []


def test_a_canonical_url_that_the_draft_lacks_is_there_before_it_is_published():
    rig = Rig("wordpress", canonical_meta="canonical")
    platform, job, _ = rig.frozen(article())
    (entry,) = rig.stand_in.entries.values()
    del entry.fields["canonical"]  # As if the field had been registered only since.
    rig.clock.sleep(5)
    platform.prepare(job)
    assert (entry.status, entry.fields["canonical"]) == ("draft", job.article.url)
    assert rig.find_sent(job, rig.sent(platform.build(job))) == []


def test_an_archive_that_was_held_and_then_approved_is_emailed_to_nobody(mocked_aws):
    stack = QuickStack()
    stack.configure(it={"platform": "ghost", "newsletter": "default-newsletter"})
    titles = "Ants", "Bees", "Cats", "Dogs", "Eels", "Foxes"
    stack.submit(*({"id": t, "title": t, "body": f"{t}.", "date": "2020-01-01"} for t in titles))
    stack.resolve(stack.effects()[0], "approve")
    stack.settle()
    assert (len(stack.posts("ghost")), stack.internet["ghost"].emailed) == (1, [])


@pytest.mark.parametrize("source", [{}, {"hold": True}], ids=["at once", "once approved"])
def test_an_archive_that_a_daily_cap_paces_is_emailed_to_nobody(mocked_aws, source):
    stack = QuickStack()
    ghost = {"platform": "ghost", "newsletter": "default-newsletter", "per_day": 1}
    stack.configure({"sources": {"files": {"queue": True} | source}}, it=ghost)
    titles = "Ants", "Bees", "Cats", "Dogs", "Eels", "Foxes"
    stack.submit(*({"id": t, "title": t, "body": f"{t}.", "date": "2020-01-01"} for t in titles))
    if source:
        stack.resolve(stack.effects()[0], "approve")
    stack.settle()
    assert (len(stack.posts("ghost")), stack.internet["ghost"].emailed) == (1, [])
