"""Composes the text of a post from an article, for one destination."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from msgspec.structs import replace

from postonce.articles.model import Article
from postonce.compose import attachments, fitting, tracking
from postonce.compose import notes as note_posts
from postonce.compose.hashtags import hashtags
from postonce.compose.model import CannotCompose, Draft, Pages, Protected, Style
from postonce.compose.templates import names_in, needs_link, with_link
from postonce.compose.text import fit, printable
from postonce.model.destination import Destination

DEFAULT_HASHTAGS = 3
"""For an owner's template that has `{hashtags}`, where `hashtags` names no number."""
_LONGEST_TITLE = 500
_LONGEST_SUMMARY = 2000
_LONGEST_WARNING = 100
_LONGEST_BORROWED_TITLE = 100
_DISTINCTIVE_BYTES = 20
"""A shorter title can open its summary by chance. Bytes, since a CJK character says more."""
_WARNING_LABEL = "(?:cw|tw|cn|content note|(?:content |trigger )?warning)"
_CONTENT_PLACEHOLDERS = {"title", "summary", "body", "url"}


def compose(
    article: Article,
    destination: Destination,
    style: Style,
    *,
    link: str | None,
    pages: Pages | None = None,
    wording: int = 0,
) -> Draft:
    """Write the post that announces `link`. A `wording` from 1 on picks from `again_text`.

    Raises `CannotCompose` if none can be made, and `NotFaithful` or `Protected` if it is held.
    """
    if article.protected:
        raise Protected("The article is behind a password. It goes out if that is removed.")
    if article.note:
        return note_posts.compose(article, destination, style)
    style = attachments.with_text_limit(article, destination, style)
    if wording and (again := destination.again_text):
        destination = replace(destination, text=(again[min(wording, len(again)) - 1],))
        article = replace(article, text={})
    tracked = tracking.tracked(link, destination) if link else None
    link = link or (None if style.creates_page else article.enclosure)
    tracked = tracked or link
    url = style.show_link(tracked) if tracked else ""
    warning = fit(_one_line(article.content_warning), _LONGEST_WARNING, len)
    if warning and style.marks_sensitive and style.limit:
        style = dataclasses.replace(style, limit=style.limit - len(warning))
    inline = "" if style.marks_sensitive else warning
    title, summary = _title_and_summary(article, link)
    heading = title or fit(summary.partition("\n")[0], _LONGEST_BORROWED_TITLE)
    draft = Draft(
        parts=(),
        link=link if style.is_copy else tracked,
        title=fit(heading, _LONGEST_TITLE, len),
        summary="" if _same(summary, heading) else fit(summary, _LONGEST_SUMMARY, len),
        tags=tuple(filter(None, map(_one_line, article.tags))),
        language=article.language or destination.language,
        content_warning=warning if style.marks_sensitive else "",
    )
    if destination.name in article.text:
        return replace(draft, parts=_word_for_word(article, destination, style, url, inline))

    templates, body, notes = _templates_and_body(article, destination, style, pages)
    if inline:
        templates[0] = (
            _warning_line(inline, style).replace("{", "{{").replace("}", "}}") + templates[0]
        )
    values = {
        "title": title,
        "summary": summary,
        "body": body,
        "url": url,
        "site": (urlsplit(link).hostname or "").removeprefix("www.") if link else "",
        "tags": ", ".join(draft.tags),
        "date": article.date.date().isoformat() if article.date else "",
    }
    draft = _from_templates(draft, templates, values, destination, style)
    _check_thread(draft.parts, style)
    return replace(draft, notes=(*notes, *draft.notes))


def _title_and_summary(article: Article, link: str | None) -> tuple[str, str]:
    title = _one_line(article.title)
    lines = "\n".join(" ".join(line.split()) for line in printable(article.summary).split("\n"))
    summary = re.sub(r"\n{3,}", "\n\n", lines).strip()
    if link:
        title, summary = (words.removesuffix(link).rstrip() for words in (title, summary))
    # Microblogs make up a title from the first words of the entry.
    if title.endswith(("…", "...")) and _starts_with(summary, title):
        title = ""
    return title, summary


def _warning_line(warning: str, style: Style) -> str:
    return f"CW: {style.escape(warning)}\n\n"


def _warns(line: str, warning: str) -> bool:
    """Whether a line is the warning, or names it after a label. To mention it is not to warn."""
    words = rf"(?<!\w){re.escape(warning)}(?!\w)"
    return bool(re.match(rf"\W*(?:{_WARNING_LABEL}\b.*{words}|{words}\W*$)", line, re.I))


def _word_for_word(
    article: Article, destination: Destination, style: Style, url: str, warning: str
) -> tuple[str, ...]:
    """Return the author's own text for this destination, with nothing filled in but `{url}`.

    The `warning` goes above it, unless its first line is already that warning.
    """
    key = f"text.{destination.name}"
    parts = tuple(part.replace("\r\n", "\n").strip() for part in article.text[destination.name])
    if not parts or not all(parts):
        raise CannotCompose(f"{key} is empty, or has an empty part; write it or remove it")
    if needs_link(parts) and not url:
        raise CannotCompose(f"{key} has {{url}}, but the article has no link; give it a `url`")
    unwarned = bool(warning) and not _warns(parts[0].partition("\n")[0], warning)
    parts = tuple(with_link(part, url) for part in parts)
    if unwarned:
        parts = (_warning_line(warning, style) + parts[0], *parts[1:])
    _check_thread(parts, style)
    for number, part in enumerate(parts, 1):
        which = f"Part {number} of {key}" if len(parts) > 1 else key
        if unwarned and number == 1:
            which += ", with its content warning,"
        if re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", part):
            raise CannotCompose(f"{which} holds a control character; remove it")
        if not fitting.fits(part, style):
            raise CannotCompose(
                f"{which} is sent word for word, and is {fitting.excess(part, style)}"
            )
    return parts


def _templates_and_body(
    article: Article, destination: Destination, style: Style, pages: Pages | None
) -> tuple[list[str], str, tuple[str, ...]]:
    """Return the templates to fill, the body if they use it, and notes on that body."""
    templates = [printable(template) for template in destination.text or (style.template,)]
    if not any("body" in names_in(template) for template in templates):
        return templates, "", ()
    from postonce.compose.body import whole

    found = whole(article, style, pages)
    if body := printable(found.markdown).rstrip().lstrip("\n"):
        return templates, body, found.notes
    if style.bodiless_template is None:
        raise CannotCompose(
            "This destination takes the whole article, and the source gives only a summary; "
            "set body_from_page = true on the source, submit the Markdown file, or use a feed with "
            "full content"
        )
    return [style.bodiless_template], "", ()


def _from_templates(
    draft: Draft,
    templates: list[str],
    values: Mapping[str, str],
    destination: Destination,
    style: Style,
) -> Draft:
    used = set().union(*map(names_in, templates))
    untitled = not values["title"]
    values = _without_repeats(values, used)
    if used & _CONTENT_PLACEHOLDERS and not any(values[name] for name in _CONTENT_PLACEHOLDERS):
        wanted = " or ".join(sorted(used & _CONTENT_PLACEHOLDERS))
        raise CannotCompose(f"There is nothing to say: the article has no {wanted}")

    count = destination.hashtags
    if "hashtags" not in used:
        templates = [templates[0] + "\n\n{hashtags}", *templates[1:]]
    elif destination.text:
        count = count or DEFAULT_HASHTAGS
    said = " ".join((*templates, values["title"], values["summary"])) if count else ""
    tags = hashtags(draft.tags, count, beside=said)

    parts: list[str] = []
    notes: list[str] = []
    placed: tuple[str, ...] = ()
    for template in templates:
        own = {name: values.get(name, "") for name in names_in(template)}
        new, kept, cuts = _parts(
            template, own, tags if "hashtags" in own else (), style, split=destination.split
        )
        parts += filter(None, new)
        notes += [cut.replace("the title", "the text") if untitled else cut for cut in cuts]
        placed = max(placed, kept, key=len)
    if not parts:
        raise CannotCompose(
            "There is nothing to say: the template comes out empty for this article"
        )
    if len(placed) < len(tags):
        notes.insert(0, "No room for " + " ".join(f"#{tag}" for tag in tags[len(placed) :]) + ".")
    return replace(draft, parts=tuple(parts), hashtags=placed, notes=tuple(dict.fromkeys(notes)))


def _without_repeats(values: Mapping[str, str], used: set[str]) -> dict[str, str]:
    """Return the placeholders' values, leaving out any that would repeat another.

    A summary stands in for a missing title.
    """
    shown = {name: values[name] if name in used else "" for name in values}
    if "title" in used and not values["title"] and not used & {"summary", "body"}:
        return shown | {"title": values["summary"]}
    title, summary, body = shown["title"], shown["summary"], shown["body"]
    if title and _same(title, body.partition("\n")[0].lstrip("# ")):
        shown["title"] = ""
    elif title and _same(title, summary):
        shown["summary"] = ""
    elif len(title.encode()) >= _DISTINCTIVE_BYTES and _starts_with(summary, title):
        shown["title"] = ""
    if summary and _starts_with(body, summary):
        shown["summary"] = ""
    return shown


def _parts(
    template: str, values: dict[str, str], tags: tuple[str, ...], style: Style, *, split: bool
) -> tuple[list[str], tuple[str, ...], list[str]]:
    """Fill one template. Return the parts, the hashtags in them, and notes on what was cut.

    Hashtags are added only while they cost no word and no extra part.
    """

    def tagged(count: int) -> dict[str, str]:
        return values | {"hashtags": " ".join(f"#{tag}" for tag in tags[:count])}

    plain = fitting.written(template, values, style)
    if fitting.fits(plain, style):
        for count in range(len(tags), 0, -1):
            if fitting.fits(part := fitting.written(template, tagged(count), style), style):
                return [part], tags[:count], []
        return [plain], (), []
    if not split:
        part, notes = fitting.shortened(template, values, style)
        return [part], (), notes
    parts = fitting.threaded(template, values, style)
    for count in range(len(tags), 0, -1):
        if fitting.fits(tagged(count)["hashtags"], style):
            with_tags = fitting.threaded(template, tagged(count), style)
            if len(with_tags) <= len(parts):
                return with_tags, tags[:count], []
    return parts, (), []


def _check_thread(parts: Sequence[str], style: Style) -> None:
    if len(parts) > 1 and not style.threads:
        raise CannotCompose("This platform has no threads; give it one text, without split = true")
    if len(parts) > fitting.MAX_PARTS:
        raise CannotCompose(
            f"The thread would have more than {fitting.MAX_PARTS} parts; shorten the text"
        )


def _one_line(words: str) -> str:
    return " ".join(printable(words).split())


def _normalised(words: str) -> str:
    return " ".join(words.split()).rstrip(" .…").casefold()


def _same(one: str, other: str) -> bool:
    return _normalised(one) == _normalised(other)


def _starts_with(words: str, opening: str) -> bool:
    """Say whether `words` start with `opening`, ignoring case and spacing."""
    return bool(_normalised(opening)) and _normalised(words[: 2 * len(opening)]).startswith(
        _normalised(opening)
    )
