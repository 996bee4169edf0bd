"""The first page: what needs a person, the latest articles and the coming week."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import islice
from typing import Any

from postonce.health.findings import Finding, Fix, postonce
from postonce_cli.dashboard import questions
from postonce_cli.dashboard.pages import articles, calendar
from postonce_cli.dashboard.paging import page_start
from postonce_cli.dashboard.view import View
from postonce_client.catalogue import Catalogue
from postonce_client.errors import Failure

QUESTIONS = 10
ARTICLES = 8


def overview(view: View, catalogue: Catalogue, skipped: int) -> dict[str, Any]:
    """`skipped` is how many questions the earlier pages have."""
    if not view.configured:
        return {"findings": _findings(view)}
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(_findings, view)  # Health also reads every open effect.
        latest = list(islice(catalogue.latest(view.snapshot), ARTICLES))
        known = catalogue.since(view.snapshot, view.now)
        today = view.local(view.now).date()
        days = calendar.days(view, known, today, today + timedelta(6), coming_only=True)
        rows = articles.rows(view, latest)
    findings = checking.result()
    scheduled = sum(effect.state == "scheduled" for effect in view.snapshot.effects)
    if scheduled and view.idle:
        fixes = (Fix("To send each post at its time", view.idle.command),)
        title = "Nothing is sending the scheduled posts"
        findings.append(
            Finding(id="idle", kind="more", title=title, detail=view.idle.text, fixes=fixes)
        )
    asked = [finding for finding in findings if finding.effects]
    start = page_start(skipped, len(asked), QUESTIONS)
    shown = [
        (finding, view.client.effects(each.key for each in finding.effects))
        for finding in asked[start : start + QUESTIONS]
    ]
    # This fetches the articles' pages side by side, and the questions then find them cached.
    view.with_previews(view.cells(effects[0] for _, effects in shown))
    times = (post.public_at for each in known for effect in each.effects for post in effect.posts)
    return {
        "questions": [
            (finding, question)
            for finding, effects in shown
            # One that was settled a moment ago has none, though the index still lists it.
            if (question := questions.about(view, effects))
        ],
        "asked": len(asked),
        "earlier": start - QUESTIONS if start else None,
        "later": start + QUESTIONS if asked[start + QUESTIONS :] else None,
        "findings": [finding for finding in findings if not finding.effects],
        "rows": rows,
        "days": days,
        "scheduled": scheduled,
        "latest": max((at for at in times if at <= view.now), default=None),
    }


def _findings(view: View) -> list[Finding]:
    try:
        return view.client.health().findings
    except Failure as error:
        title, again = "Health does not answer, so questions may be missing", postonce("status")
        fixes = (Fix("To list every open post", again),)
        return [Finding(id="more", kind="more", title=title, detail=str(error), fixes=fixes)]
