"""Fills the owner's templates for a site's files, escaping each value for the place it goes."""

import html
import json
import re
from collections.abc import Mapping
from typing import Literal

from postonce.compose.text import printable
from postonce.platforms.common.markup import as_html, escape_markdown, markdown, one_line
from postonce.platforms.github import hugo

type Kind = Literal["html", "markdown", "data", "text"]

KINDS: dict[str, Kind] = {
    **dict.fromkeys(("html", "htm", "xml", "rss", "atom"), "html"),
    **dict.fromkeys(("md", "markdown"), "markdown"),
    **dict.fromkeys(("json", "yml", "yaml", "toml"), "data"),
    "txt": "text",
}
PLAIN_FIELDS = ("slug", "date", "year", "month", "day")
"""The placeholders whose values are only letters, digits and hyphens, and so safe anywhere."""
ADDRESS_FIELDS = ("url", "link", "image")
FIELDS = (*PLAIN_FIELDS, *ADDRESS_FIELDS, "title", "summary", "tags")

# Any other brace is the owner's own: CSS, JSON or Liquid.
_FIELD = re.compile(r"(?<![{$])\{([A-Za-z_]+)\}")
_FRONT_MATTER = re.compile(
    r"\A\s*(---|\+\+\+)[ \t]*\r?\n.*?^\1[ \t]*\r?$", re.DOTALL | re.MULTILINE
)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_VALUE_START = re.compile(r"\s*(?:-\s+)?(?:.*[:=,\[]\s*)?")
_VALUE_END = re.compile(r"\s*(?:[,\]}].*)?")
_UNSAFE_IN_ADDRESS = re.compile(r"""[\s"'<>()\[\]{}\\`|]""")
_HTML_ENTITIES = str.maketrans({"{": "&#123;", "}": "&#125;", "\\": "&#92;", "`": "&#96;"})
_SCRIPT = re.compile(r"<(script|style)\b([^>]*)>.*?</\1", re.IGNORECASE | re.DOTALL)

# Liquid, Hugo's shortcodes and kramdown's extensions all run before Markdown, even inside code.
_TEMPLATE_SYNTAX = re.compile(r"\{[{%:#]")
_AUTOLINK = re.compile(r"<https?://[^\s<>\"'`]+>")
_PLAIN_CODE = re.compile(r"(?<![^\s*_])`[^`\s|()\[\]\"'$][^`\n|()\[\]\"'$]*`")
_TAG = re.compile(r"<[A-Za-z/!?%]")
_SCRIPTED_LINK = re.compile(r"(?:\]\(|\]:)<?(?:javascript|vbscript|data):", re.IGNORECASE)


def kind_of(path: str) -> Kind:
    """Return how values are escaped in a file, by its extension."""
    ending = path.rpartition(".")[2].lower()
    if ending not in KINDS:
        raise ValueError(f"text cannot be escaped for {path}; use one of .{', .'.join(KINDS)}")
    return KINDS[ending]


def fields_in(template: str) -> set[str]:
    """Return the names of a template's placeholders."""
    return set(_FIELD.findall(template))


def fill_plain(template: str, values: Mapping[str, str]) -> str:
    """Fill the template for a path or a URL, which may hold only `PLAIN_FIELDS`."""
    for name in fields_in(template) - set(PLAIN_FIELDS):
        raise ValueError(f"{{{name}}} cannot be used here; use {_choices(PLAIN_FIELDS)}")
    return _FIELD.sub(lambda field: values[field[1]], template)


def fill(template: str, kind: Kind, values: Mapping[str, str], *, for_hugo: bool = False) -> str:
    """Fill a file's template in one pass, so that no value is read as a template.

    A faulty template raises `ValueError` whatever the values are.
    """
    front_matter = _FRONT_MATTER.match(template)
    data_ends = len(template) if kind == "data" else front_matter.end() if front_matter else 0
    scripts = [m.span() for m in _SCRIPT.finditer(template) if "json" not in m[2]]

    def filled(field: re.Match[str]) -> str:
        name = field[1]
        if name not in values:
            raise ValueError(f"{field[0]} is not a placeholder here; use {_choices(tuple(values))}")
        if name in PLAIN_FIELDS:
            return values[name]
        if any(start < field.start() < end for start, end in scripts):
            raise ValueError(f"{field[0]} would be code inside <script> or <style>; move it out")
        value = _address(values[name]) if name in ADDRESS_FIELDS else values[name]
        if field.start() < data_ends:
            return _as_data(one_line(value), field)
        if name == "content":
            return _html_body(value) if kind == "html" else _markdown_body(value, for_hugo)
        if kind == "html":
            return html.escape(one_line(value)).translate(_HTML_ENTITIES)
        if name in ADDRESS_FIELDS:
            return value
        if kind == "markdown":
            # The owner's Markdown may have put it in an HTML attribute.
            return escape_markdown(one_line(value)).replace('"', "&quot;")
        return re.sub(r"\{(?=[{%#])", "{ ", one_line(value))

    return _FIELD.sub(filled, template)


def _address(url: str) -> str:
    return _UNSAFE_IN_ADDRESS.sub(lambda m: "".join(f"%{b:02X}" for b in m[0].encode()), url)


def _as_data(value: str, field: re.Match[str]) -> str:
    """Quote a value for JSON, YAML or TOML. A JSON string is valid in all three."""
    before = _QUOTED.sub("", field.string[: field.start()].rpartition("\n")[2])
    after = field.string[field.end() :].partition("\n")[0]
    quoted = json.dumps(value, ensure_ascii=False)
    quoted = re.sub(r"[{<]", lambda sign: f"\\u{ord(sign[0]):04x}", quoted)
    if '"' in before:
        return quoted[1:-1]
    if "'" not in before and _VALUE_START.fullmatch(before) and _VALUE_END.fullmatch(after):
        return quoted
    raise ValueError(f'{field[0]} must be a whole value, or in double quotes: key: "{field[0]}"')


def _html_body(text: str) -> str:
    return _without_braces(as_html(printable(text))).rstrip("\n")


def _markdown_body(text: str, for_hugo: bool) -> str:
    """Return Markdown as written, but as HTML for each block that a site generator would run."""
    parser, text = markdown(), printable(text)
    lines = text.split("\n")
    references: dict[str, object] = {}
    blocks = [t for t in parser.parse(text, references) if t.level == 0 and t.map]
    pieces: list[str] = []
    between: list[str] = []
    position = 0
    for block in blocks:
        assert block.map
        start, end = block.map
        between += lines[position:start]
        source = "\n".join(lines[start:end])
        is_code = block.type in ("fence", "code_block")
        like_front_matter = not pieces and source.lstrip().startswith(("---", "+++", "{"))
        if like_front_matter or _is_executable(source, is_code=is_code):
            may_stay = for_hugo and not like_front_matter and (is_code or not _has_script(source))
            kept = hugo.as_markdown(source) if may_stay else None
            source = kept or f"\n{_one_html_block(parser.render(source, references))}\n"
        pieces += [*lines[position:start], source]
        position = end
    if _is_executable("\n".join(between + lines[position:]), is_code=False):
        return _one_html_block(parser.render(text))
    return "\n".join(pieces + lines[position:]).strip("\n")


def _is_executable(source: str, *, is_code: bool) -> bool:
    """Say whether a site generator or a browser might run something in this Markdown."""
    if _TEMPLATE_SYNTAX.search(source):
        return True
    if is_code:
        # Dialects agree that a plain fence at the margin is code, but not about every other kind.
        plain_fence = re.fullmatch(r"```[\w+#-]*\n(?:(?! *```).*\n)*```\n*", source)
        return not plain_fence and bool(_TAG.search(source))
    return _has_script(source) or bool(_TAG.search(_without_plain_code(source)))


def _has_script(source: str) -> bool:
    """Say whether a link's address is a script, however it is spelled."""
    return bool(_SCRIPTED_LINK.search(re.sub(r"[\s\\]", "", html.unescape(source))))


def _without_plain_code(source: str) -> str:
    """Remove autolinks, and the code spans that every Markdown dialect reads as code."""
    rest = _AUTOLINK.sub("", _PLAIN_CODE.sub(" ", source))
    return _AUTOLINK.sub("", source) if "`" in rest or "``" in source else rest


def _one_html_block(rendered: str) -> str:
    """Encode the blank lines in HTML. One would end the block, and Markdown would start again."""
    return re.sub(r"\n(?=[ \t]*\n)", "&#10;", _without_braces(rendered).rstrip("\n"))


def _without_braces(rendered: str) -> str:
    return rendered.replace("{", "&#123;").replace("}", "&#125;")


def _choices(names: tuple[str, ...]) -> str:
    return ", ".join(f"{{{name}}}" for name in names)
