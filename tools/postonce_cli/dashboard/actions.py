"""Turns a pressed button into requests to the writer. Each names the version that was shown."""

import re
from collections.abc import Iterable
from typing import cast

from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import BadRequest

from postonce.errors import InputError
from postonce.health.choices import FOR_SEVERAL
from postonce_cli.dashboard import questions
from postonce_cli.dashboard.notices import Outcome
from postonce_cli.dashboard.view import View
from postonce_client.client import Client
from postonce_client.errors import Declined, Failure, SignedOut
from postonce_client.requests.deciding import Decision
from postonce_client.results import Changed

type Form = MultiDict[str, str]

STALE = "It has changed since that page was shown, so look again."


def decide(view: View, form: Form) -> Outcome:
    """Carry out the form's decision on each effect that it names."""
    lines = (line for value in form.getlist("effect") for line in value.splitlines())
    seen = {key: _version(version) for version, _, key in (each.partition(" ") for each in lines)}
    if not seen:
        return Outcome(error="Tick at least one destination.")
    if form["decision"] in ("skip-alone", "unskip", "move", "now") or _is_for_all(view, form, seen):
        return _decide_together(view.client, form, seen)
    keys, errors = list(seen), []
    for key, version in seen.items():
        try:
            keys += [each.key for each in _ask(view, form, key, version).effects]
        except (InputError, Failure) as error:
            errors.append(_failed(keys, error))
    refused = len(errors) == len(seen) and all(each.refused for each in errors)
    said = errors[0].error if errors else ""
    return Outcome(keys=tuple(dict.fromkeys(keys)), error=said, refused=refused)


def steer(view: View, form: Form) -> Outcome:
    """Pause, resume or check one account, or all of them."""
    (action, _, name), client = form["decision"].partition(" "), view.client
    try:
        if action == "check":
            client.check(name or None)
        elif action in ("pause", "resume"):
            change = client.pause if action == "pause" else client.resume
            change(name or None, version=_version(form["version"]))
        else:
            raise BadRequest("The form names no action.")
    except (InputError, Failure) as error:
        return Outcome(account=name, error=worded(error))
    return Outcome(account=name)


def worded(error: InputError | Failure) -> str:
    """Return a refusal without the names of an event's fields. A lost sign-in is raised again."""
    if isinstance(error, SignedOut):
        raise error
    if isinstance(error, Declined) and error.status == "stale":
        return STALE
    return re.sub(r"^(decision|url|key|article|to|when): (.)", lambda m: m[2].upper(), str(error))


def _is_for_all(view: View, form: Form, seen: dict[str, int]) -> bool:
    """Whether the form answers for a mailing or a released stock, which takes one request."""
    if len(seen) == 1 or form["decision"] not in FOR_SEVERAL or form.get("url", "").strip():
        return False
    effects = view.client.effects(seen)
    if len({each.article for each in effects}) > 1:
        return all(each.released_by_config for each in effects)
    of_one = len({(each.lane, each.article, each.occurrence) for each in effects}) == 1
    return of_one and not any(e.state == "held" or e.uncorrected or e.postdated for e in effects)


def _decide_together(client: Client, form: Form, seen: dict[str, int]) -> Outcome:
    """Skip, unskip, move or answer the named posts, and no others of their article."""
    try:
        match form["decision"]:
            case "skip-alone":
                decided = client.skip(seen)
            case "unskip":
                decided = client.unskip(seen)
            case decision if decision in FOR_SEVERAL:
                decided = client.resolve_all(seen, cast(Decision, decision))
            case decision:
                decided = client.reschedule(seen, "now" if decision == "now" else form["at"])
    except (InputError, Failure) as error:
        return _failed(seen, error)
    left = dict.fromkeys(f"{each.effect.destination}: {each.why}." for each in decided.left)
    return Outcome(keys=tuple(seen), error=" ".join(left), refused=len(decided.left) == len(seen))


def _failed(keys: Iterable[str], error: InputError | Failure) -> Outcome:
    # After any other failure, such as a lost answer, the writer may well have done it.
    refused = isinstance(error, InputError | Declined)
    return Outcome(keys=tuple(keys), error=worded(error), refused=refused)


def _ask(view: View, form: Form, key: str, version: int) -> Changed:
    (decision, _, argument), client = form["decision"].partition(" "), view.client
    if decision in ("retract", "deduplicate"):
        return client.retract(
            key, version=version, duplicates=decision == "deduplicate", urls=argument.split()
        )
    if decision in ("approve", "overwrite", "retry") and "words" in form:
        question = questions.about(view, client.effects([key]))
        if question is None or question.words != form["words"]:
            raise InputError(STALE)
    url = form.get("url", "").strip() if decision == "posted" else ""
    checked_by_writer = cast(Decision, decision)
    return client.resolve(
        key, checked_by_writer, version=version, url=url or None, article=argument or None
    )


def _version(text: str) -> int:
    if not (text.isdecimal() and len(text) < 19):
        raise BadRequest("The form names no version.")
    return int(text)
