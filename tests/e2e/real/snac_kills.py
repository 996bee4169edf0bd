"""Loses requests and answers, races and kills `postonce run`, then counts the posts on a real snac.

python -m tests.e2e.real.snac_kills --each 5 --kills 40 [--seed S]
"""

import argparse
import sys
import tempfile
from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

import httpx

from tests.support.local_project import Blog, LocalProject
from tests.support.lossy_proxy import MISHAPS, LossyProxy
from tests.support.servers.snac import is_post, running_snac
from tests.support.storm import Storm

TEXTS = ["{title}, first", "{title}, second"]


class InStepProxy(LossyProxy):
    """Dates each post by the project's moved clock, since snac's own cannot be moved with it."""

    def __init__(self, upstream, project):
        super().__init__(upstream, is_post)
        self._project, self._shifts = project, {}

    def _forward(self, request):
        shift, answer = self._project.shifted, super()._forward(request)
        if not (answer.is_success and b'"created_at"' in answer.content):
            return answer
        body = answer.json()
        if is_post(request):
            self._shifts[body["url"]] = timedelta(seconds=shift)
        for status in body if isinstance(body, list) else [body]:
            if moved := self._shifts.get(status.get("url")):
                dated = datetime.fromisoformat(status["created_at"])
                status["created_at"] = (dated + moved).isoformat()
        return httpx.Response(answer.status_code, json=body)


def run(snac, folder, *, each, kills, seed):
    """What was done and counted, and every violation. Questions are answered from the server."""
    user, project, blog = snac.new_user(), LocalProject(folder), Blog()
    with closing(blog.server), InStepProxy(snac.url, project) as proxy:
        blog.publish()
        project("init", "--local", "--feed", blog.feed, "--to", "mastodon", "--server", proxy.url)
        project.config.write_text(f"{project.config.read_text()}text = {TEXTS}\n")
        project.connect("mastodon", {"token": user.token})
        project("run")
        storm = Storm(project, blog, proxy, seed)
        for mishap in MISHAPS * each:
            storm.suffer(mishap)
        storm.suffer("response lost", runs=3)
        for mishap in ("request lost", "response lost") * each:
            storm.kill_in_send(mishap)
            project("run", status=None)
        violations = _answer(storm, user)
        for _ in range(kills):
            storm.kill(1, among_requests=12)
            if any(effect.intent and effect.state != "sending" for effect, _ in storm.unfinished()):
                violations += _answer(storm, user)
        violations += _answer(storm, user)
    wanted = [text.format(title=title) for title in storm.titles for text in TEXTS]
    copies, notes = Counter(user.texts()), {note["sourceContent"]: note for note in user.notes()}
    violations += [f"{text!r} has {copies[text]} copies" for text in wanted if copies[text] != 1]
    violations += [f"{text!r} was never asked for" for text in copies.keys() - wanted]
    violations += [
        f"{second!r} is out of its place in the thread"
        for first, second in zip(wanted[::2], wanted[1::2], strict=True)
        if {first, second} <= notes.keys() and notes[second]["inReplyTo"] != notes[first]["id"]
    ]
    unpublished = (effect for effect in project.effects() if effect["state"] != "published")
    violations += [f"{effect['key']} is {effect['state']}" for effect in unpublished]
    storm.counts.update({"entries": len(storm.titles), "posts on the server": copies.total()})
    return storm.counts, violations


def _answer(storm, user):
    """Lets the reads run out, and says "not posted" to each question of which that is true."""
    needless = []
    for _ in range(2):
        storm.project.move_clock(20 * 60)
        storm.project("run", status=None)
    for effect, _ in storm.unfinished():
        if effect.state != "attention":
            continue
        text = TEXTS[effect.intent.part].format(title=effect.title)
        storm.counts["questions"] += 1
        if text in user.texts():
            needless.append(f"{text!r} was asked about, although it is there")
        else:
            storm.project("resolve", effect.key, "not-posted", "--version", effect.version)
    return needless


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--each", type=int, required=True, help="how often each mishap happens")
    parser.add_argument("--kills", type=int, required=True)
    parser.add_argument("--seed", type=int, default=1, help="fixes the dice, but not the timing")
    with tempfile.TemporaryDirectory() as folder, running_snac(Path(folder)) as snac:
        counts, violations = run(snac, Path(folder), **vars(parser.parse_args()))
    for what, number in sorted(counts.items()):
        print(f"{number:6} {what}")
    print(*violations, f"{len(violations)} violations", sep="\n")
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
