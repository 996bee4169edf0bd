import html
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postonce.articles.model import Article
from postonce.compose.draft import compose
from postonce.compose.model import CannotCompose, Style
from postonce.compose.text import graphemes, utf16
from postonce.model.destination import Destination
from tests.unit.compose.samples import AWKWARD, FAMILY, FLAG

LINK = "https://example.com/posts/a-long-enough-slug-1"
FULL = "{title}\n\n{summary}\n\n{url}"
SHORT = Style(limit=300, measure=graphemes, max_bytes=3000, threads=True)
ESCAPING = Style(limit=100, measure=utf16, escape=html.escape, threads=True)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def drafted(article, style=SHORT, *, link=LINK, **own):
    if isinstance(own.get("text"), str):
        own["text"] = (own["text"],)
    return compose(article, Destination(name="there", platform="any", **own), style, link=link)


def said(*args, **options):
    (part,) = drafted(*args, **options).parts
    return part


def test_what_fits_is_left_alone():
    draft = drafted(Article(title="Hello", summary="World.", tags=("a",)))
    assert draft.parts == (f"Hello\n\n{LINK}",)
    assert (draft.link, draft.title, draft.summary, draft.notes) == (LINK, "Hello", "World.", ())


def test_275_characters_and_a_46_character_link():
    title = ("word " * 55)[:274] + "s"
    assert (len(title), len(LINK)) == (275, 46)
    draft = drafted(Article(title=title))
    assert draft.parts == (f"{' '.join(['word'] * 50)}…\n\n{LINK}",)
    assert (draft.title, draft.notes) == (title, ("Shortened the title to fit.",))


def test_a_run_of_flags_is_cut_between_flags():
    assert said(Article(title=FLAG * 400)) == f"{FLAG * 251}…\n\n{LINK}"
    assert said(Article(title=FLAG * 400), ESCAPING) == f"{FLAG * 12}…\n\n{LINK}"


def test_200_cjk_characters_fit_or_not_by_the_platforms_own_count():
    article = Article(title="字" * 200)
    double = Style(limit=280, measure=lambda part: len(part) + part.count("字"))
    assert said(article) == f"{article.title}\n\n{LINK}"
    assert said(article, double) == f"{'字' * 115}…\n\n{LINK}"


def test_an_emoji_just_before_the_link_leaves_both_whole():
    assert said(Article(title=f"Us {FAMILY}"), text="{title}{url}") == f"Us {FAMILY}{LINK}"


def test_bytes_limit_text_that_graphemes_would_allow():
    part = said(Article(title=FAMILY * 200))
    assert part == f"{FAMILY * 117}…\n\n{LINK}"
    assert len(part.encode()) <= 3000 < len((FAMILY + part).encode())


def test_article_text_is_never_expanded_or_decoded_again():
    title = "{url} {0} {{x}} &#x1f3a5; %s"
    assert said(Article(title=title), text="{title} {url}") == f"{title} {LINK}"


def test_only_the_articles_words_are_escaped():
    part = said(
        Article(title="<b>"), ESCAPING, link="https://a.example/?a&b", text="<{title}> {url}"
    )
    assert part == "<&lt;b&gt;> https://a.example/?a&b"


def test_hashtags_go_first_then_the_summary_then_the_title():
    def with_lengths(title, summary):
        article = Article(title="t" * title, summary="s" * summary, tags=("one", "two"))
        return drafted(article, text=FULL, hashtags=2)

    assert with_lengths(100, 100).hashtags == ("one", "two")
    assert with_lengths(100, 143).parts[0].endswith(f"{LINK}\n\n#one")
    assert with_lengths(100, 200).parts == (f"{'t' * 100}\n\n{'s' * 149}…\n\n{LINK}",)
    assert with_lengths(245, 200).parts == (f"{'t' * 245}\n\n{LINK}",)
    assert with_lengths(300, 200).notes == (
        "No room for #one #two.",
        "No room for the summary.",
        "Shortened the title to fit.",
    )


def test_tags_become_valid_hashtags_once_each():
    tags = ("machine learning", "C++", "2024", "Uncategorized", "node.js", "#Go", "go", "हिन्दी")
    article = Article(title="On #Rust", tags=("rust", *tags, "cafe\u0301", "it's", "🎥", "a" * 65))
    expected = ("MachineLearning", "cpp", "NodeJs", "Go", "हिन्दी", "café", "its")
    assert drafted(article, hashtags=30).hashtags == expected


def test_the_hashtags_placeholder_works_without_a_number_in_the_owners_template_only():
    article = Article(title="T", tags=tuple("abcd"))
    assert said(article, text="{title} {hashtags}") == "T #a #b #c"
    assert said(article, Style(template="{title} {hashtags}")) == "T"


def test_date_site_and_tags():
    article = Article(title="T", tags=("a b", "c"), date=datetime(2026, 3, 1, tzinfo=UTC))
    assert said(article, text="{date} {site} {tags}") == "2026-03-01 example.com a b, c"


@pytest.mark.parametrize("template", ["{title}\n\n{url}", FULL, "{title}: {summary}\n\n{url}"])
@pytest.mark.parametrize("title", ["", "Just shipped a…", "Just shipped a small thing", LINK])
def test_a_note_is_said_once_whatever_stands_for_its_title(template, title):
    part = said(Article(title=title, summary="Just shipped a small thing"), text=template)
    assert part == f"Just shipped a small thing\n\n{LINK}"


def test_an_entry_without_a_title_still_has_a_heading():
    draft = drafted(Article(summary="word " * 40))
    assert (draft.title, draft.summary) == ("word " * 19 + "word…", ("word " * 40).strip())


@pytest.mark.parametrize("title", ["A title of some length", "今天发布了新版本"])
def test_a_summary_that_opens_with_the_title_stands_for_both(title):
    article = Article(title=title, summary=f"{title} and more")
    assert said(article, text=FULL) == f"{title} and more\n\n{LINK}"


def test_a_short_title_is_not_taken_for_the_start_of_its_summary():
    assert said(Article(title="Rust", summary="Rust is fun."), text=FULL).startswith("Rust\n\nRust")


def test_control_characters_are_left_out():
    article = Article(title="a\x00b\x1b\u202e\ud800\tc\nd", summary="e\r\n\r\n\r\n\r\nf\x07")
    assert said(article, text=FULL) == f"ab c d\n\ne\n\nf\n\n{LINK}"


def test_a_missing_link_drops_out_unless_it_was_all_there_was():
    assert said(Article(title="Report"), link=None) == "Report"
    with pytest.raises(CannotCompose, match="nothing to say"):
        drafted(Article(title="Report"), link=None, text="New post! {url}")


def test_a_link_that_cannot_fit_is_refused_not_cut():
    with pytest.raises(CannotCompose, match="346 characters where the limit is 300"):
        drafted(Article(title="T"), link=LINK + "a" * 300)


def test_the_articles_language_comes_before_the_destinations():
    assert drafted(Article(title="T", language="de"), language="en").language == "de"
    assert drafted(Article(title="T"), language="en").language == "en"


def test_an_authored_thread_skips_a_part_with_nothing_in_it():
    draft = drafted(
        Article(title="T", tags=("a",)), text=("{title}", "{summary}", "More: {url}"), hashtags=1
    )
    assert draft.parts == ("T\n\n#a", f"More: {LINK}")


def test_threads_are_refused_where_there_are_none():
    article, single = Article(title="T", summary="word " * 100), Style(limit=300)
    assert said(article, single, split=True) == f"T\n\n{LINK}"
    for own in ({"text": ("{title}", "{url}")}, {"text": FULL, "split": True}):
        with pytest.raises(CannotCompose, match="no threads"):
            drafted(article, single, **own)


def test_a_thread_has_a_cap():
    with pytest.raises(CannotCompose, match="more than 25 parts"):
        drafted(Article(title="T", summary="word " * 100_000), text=FULL, split=True)


def test_word_for_word_text_is_not_escaped_expanded_or_added_to():
    parts = ("<b> {title}  @you", "and more")
    article = Article(title="T", tags=("a",), text={"there": parts, "elsewhere": ("no",)})
    assert drafted(article, ESCAPING, hashtags=1, text=FULL).parts == parts


@pytest.mark.parametrize(
    ("parts", "reason"),
    [(("ok", "a" * 301), "Part 2 .* 301 characters"), (("",), "empty"), (("a\x00",), "control")],
)
def test_word_for_word_text_is_refused_rather_than_changed(parts, reason):
    with pytest.raises(CannotCompose, match=reason):
        drafted(Article(title="T", text={"there": parts}), split=True)


def test_word_for_word_text_keeps_its_content_warning():
    def parts(*words, style=SHORT):
        article = Article(title="T", content_warning="Spiders", text={"there": words})
        return drafted(article, style).parts

    assert parts("Look") == ("CW: Spiders\n\nLook",)
    assert parts("Look\nspiders") == ("CW: Spiders\n\nLook\nspiders",)
    for mention in ("Look at these spiders", "Spiders ate it", "CW: seaspiders"):
        assert parts(mention) == (f"CW: Spiders\n\n{mention}",)
    assert parts("[spiders]\nLook") == ("[spiders]\nLook",)
    assert parts("CW: spiders. Look") == ("CW: spiders. Look",)
    assert parts("Look", style=Style(marks_sensitive=True)) == ("Look",)
    with pytest.raises(CannotCompose, match="with its content warning, is sent word for word"):
        parts("x" * SHORT.limit)


def test_the_body_is_whole_and_unescaped():
    body = "Some **bold** <T> {title}.\n\n\n\n    code\tkept"
    assert said(Article(markdown=body), ESCAPING, text="{body}") == body


def test_a_summary_that_only_opens_the_body_is_left_out():
    template = "# {title}\n\n{summary}\n\n{body}"
    assert said(Article(title="T", markdown="Hi. More.", summary="Hi."), text=template) == (
        "# T\n\nHi. More."
    )


def test_a_long_body_is_split_on_request_and_never_cut():
    article = Article(title="T", markdown="A whole sentence of the body. " * 30)
    with pytest.raises(CannotCompose, match="split = true"):
        drafted(article, text="{body}")
    parts = drafted(article, text="{body}", split=True).parts
    assert " ".join(parts) == article.markdown.strip()
    assert [part[-5:] for part in parts] == ["body."] * 3


def test_a_summary_never_passes_for_the_body():
    article = Article(title="T", summary="S")
    with pytest.raises(CannotCompose, match="only a summary"):
        drafted(article, Style(template="{body}"))
    assert said(article, Style(template="{body}", bodiless_template=FULL)) == f"T\n\nS\n\n{LINK}"


@seeded
@given(AWKWARD | st.text(), AWKWARD, st.lists(st.text(max_size=8), max_size=4), st.booleans())
def test_every_part_fits_with_whole_escapes_and_the_link_is_kept(title, summary, tags, split):
    article = Article(title=title, summary=summary, tags=tuple(tags))
    draft = drafted(article, ESCAPING, text=FULL, hashtags=3, split=split)
    assert sum(part.count(LINK) for part in draft.parts) == 1
    for part in draft.parts:
        assert 0 < utf16(part) <= 100
        assert part == part.strip()
        assert not re.search("&(?!amp;|lt;|gt;|quot;|#x27;)|<|\n\n\n|[\x00-\x09]", part)
    assert all(f"#{tag}" in draft.parts[-1] for tag in draft.hashtags)


@seeded
@given(AWKWARD)
def test_a_split_thread_holds_every_word(summary):
    parts = drafted(Article(title="T", summary=summary), ESCAPING, text=FULL, split=True).parts
    assert "".join(html.unescape("".join(parts)).split()) == "".join(f"T{summary}{LINK}".split())
