"""Writes code for a Hugo site, which drops the HTML that other generators need in its place."""

import re

from postonce.platforms.common.markup import markdown, new_parser

SIGNS = ("hugo.toml", "hugo.yaml", "config/_default/hugo.toml", "archetypes/default.md")
"""Files that only a Hugo site has. The last is in one that still uses `config.toml`."""
_SHORTCODE = re.compile(r"\{\{(?:<.*?>|%.*?%)\}\}", re.DOTALL)
_OPENING = re.compile(r"\{\{[<%]")


def as_markdown(block: str) -> str | None:
    """Return a block that Hugo shows as it is written, or None if Markdown cannot say it.

    Hugo reads CommonMark, and runs nothing but shortcodes, which a comment turns into text.
    """
    if _OPENING.search(_SHORTCODE.sub(" ", block)):
        return None
    written = _SHORTCODE.sub(lambda code: f"{code[0][:3]}/*{code[0][3:-3]}*/{code[0][-3:]}", block)
    with_html = new_parser(footnotes=False)
    with_html.options["html"] = True
    return written if with_html.render(block) == markdown().render(block) else None
