"""Writes the states and their transitions into docs/protocol.md, from the table in the code.

uv run python -m tests.support.state_diagram
"""

import re
from collections import defaultdict
from pathlib import Path

from postonce.model.states import NEW, OPEN, STATES, TRANSITIONS

PAGE = Path(__file__).parents[2] / "docs/protocol.md"
_BLOCK = re.compile(r"(?<=<!-- states -->\n).*(?=<!-- /states -->)", re.S)


def section():
    labels = defaultdict(list)
    for trigger, starts, end in TRANSITIONS:
        if set(OPEN) <= set(starts):
            starts = ["open", *(start for start in starts if start not in OPEN)]
        for start in starts:
            labels["[*]" if start is NEW else start, end].append(trigger.value)
    lines = ["| State | Meaning |", "|---|---|"]
    lines += [f"| `{state}` | {meaning} |" for state, meaning in STATES.items()]
    lines += ["", "```mermaid", "stateDiagram-v2", '    state "any open state" as open']
    lines += [f"    {a} --> {b}: {', '.join(said)}" for (a, b), said in labels.items()]
    lines += ["```", "", f"The open states are {', '.join(f'`{each}`' for each in OPEN)}.", ""]
    return "\n".join(lines)


def rewritten(page):
    text, count = _BLOCK.subn(lambda _: section(), page)
    assert count == 1
    return text


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text()))
