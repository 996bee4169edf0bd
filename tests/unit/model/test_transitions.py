"""The table of transitions is the only way from one state to another, and the docs show it."""

import ast
from pathlib import Path
from typing import get_args

import pytest
from msgspec.structs import replace

import postonce
from postonce.model.effect import State
from postonce.model.states import STATES, TRANSITIONS, IllegalTransition, Trigger
from postonce.model.transitions import Change
from tests.support import state_diagram

CORE = Path(postonce.__file__).parent


def calls():
    for path in CORE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call):
                yield path.relative_to(CORE).as_posix(), node


def test_the_docs_show_the_table_as_it_is():
    page = state_diagram.PAGE.read_text()
    assert state_diagram.rewritten(page) == page, "run python -m tests.support.state_diagram"


def test_every_state_has_a_sentence_and_every_trigger_a_row():
    assert tuple(STATES) == get_args(State.__value__)
    assert {trigger for trigger, *_ in TRANSITIONS} == set(Trigger)


def test_only_one_module_gives_an_effect_a_state():
    setters = {
        path
        for path, call in calls()
        if any(keyword.arg == "state" for keyword in call.keywords)
        and ast.unparse(call.func) not in ("Entry", "Plan", "logger.info")
        and not ast.unparse(call).startswith("replace(plan,")
    }
    assert setters == {"model/transitions.py"}


def test_nothing_leaves_retracted():
    assert not [row for row in TRANSITIONS if "retracted" in row[1]]


@pytest.mark.parametrize("trigger", [None, Trigger.RETRIED, Trigger.EDITED])
def test_the_ledger_refuses_a_transition_that_is_not_in_the_table(stack, trigger):
    stack.configure(it="discord")
    stack.submit()
    stack.tick()
    published = stack.effect()
    again = Change(replace(published, state="scheduled", posts=(), due=0.0), "again", trigger)
    with pytest.raises(IllegalTransition, match="published to scheduled"):
        stack.ledger.effects.amend(published.key, lambda _: again)
    stack.tick()
    assert (stack.effect(), len(stack.posts("discord"))) == (published, 1)
