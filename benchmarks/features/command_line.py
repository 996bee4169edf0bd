"""The features as commands. Each time is that of the whole process."""

import json
import time

from benchmarks.features.projects import ACCOUNTS, FOLLOWING_EDITS
from postonce.clock import DAY


def use(project):
    def postonce(*words, **options):
        with project.timed():
            return project.postonce(*words, **options)

    for part in (_publishing, _notes, _deciding, _looking):
        yield from part(project, postonce)


def _publishing(project, postonce):
    article = project.write()
    assert postonce("preview", article.path).count(article.title) >= len(ACCOUNTS)
    yield "`preview`"

    postonce("submit", article.path)
    project.settle()
    project.assert_posted(article.title)
    yield "`submit`"

    article = project.write()
    postonce("submit", article.path, "--wait")
    project.assert_posted(article.title)
    yield "`submit --wait`"

    title = f"{article.title} Again"
    article.path.write_text(article.path.read_text().replace(article.title, title))
    postonce("submit", article.path, "--wait")
    assert len(project.posts(title)) == sum(each in FOLLOWING_EDITS for each in ACCOUNTS)
    yield "`submit --wait` of an edit, which corrects four posts"

    postonce("repost", title)
    project.assert_posted(article.title, times=2)
    yield "`repost TITLE`"

    postonce("retract", title)
    project.assert_posted(article.title, times=0)
    yield "`retract TITLE`, of ten posts"


def _notes(project, postonce):
    postonce("post", words := project.words(20), "--wait")
    project.assert_posted(words)
    yield "`post --wait`"

    images = [word for path in project.photos() for word in ("--image", path, "--alt", "Grain")]
    postonce("post", words := project.words(20), *images, "--wait")
    project.assert_posted(words)
    yield "`post --wait`, with two photos"


def _deciding(project, postonce):
    article, article_id = project.submitted(days_ahead=1)
    postonce("reschedule", article.title, "3d")
    assert all(each["send_at"] > time.time() + 2 * DAY for each in project.effects(article_id))
    yield "`reschedule TITLE`"

    postonce("resolve", article.title, "skip")
    assert {each["state"] for each in project.effects(article_id)} == {"skipped"}
    yield "`resolve TITLE skip`"

    article, _ = project.submitted("--source", "review")
    project.assert_posted(article.title, times=0)
    postonce("resolve", article.title, "approve")
    project.assert_posted(article.title)
    yield "`resolve TITLE approve`"


def _looking(project, postonce):
    assert "published" in postonce("status")
    yield "`status`"

    title = project.oldest_title
    assert title in postonce("status", title[3:])
    yield "`status` by a part of the oldest title"

    assert "**approved**" in postonce("log")
    yield "`log`"

    assert title in postonce("log", "--all")
    yield "`log --all`"

    assert "All well" in postonce("health")
    yield "`health`"

    checks = json.loads(postonce("doctor", "--json", status=None))["checks"]
    assert {each["subject"] for each in checks if each["result"] == "failed"} <= {"alerts"}, checks
    assert sum("credentials are those of" in each["text"] for each in checks) == len(ACCOUNTS)
    yield "`doctor`"
