"""Finds the error that dev.to shows in place of a Liquid tag that it cannot render."""

import re
from html import unescape

_LIQUID_ERROR = re.compile(r"Liquid (?:syntax )?error(?: \(line \d+\))?:[^<\n]{0,200}")


def liquid_error(html: str, markdown: str) -> str | None:
    """Return the error message that Forem rendered, unless the article itself quotes it."""
    found = [unescape(error).strip() for error in _LIQUID_ERROR.findall(html)]
    quoted = markdown.count("Liquid syntax error") + markdown.count("Liquid error")
    replaced = _LIQUID_ERROR.match(re.sub(r"\A(?:\s|<p>)+", "", html))
    is_own = len(found) <= quoted and not (replaced and not markdown.startswith("Liquid "))
    return None if is_own else found[0]
