"""The owner, who looks at the platform and says what is there. The answer may arrive twice."""

from collections import Counter

from postonce.clock import HOUR, MINUTE
from postonce.model.reasons import Code
from tests.simulation.invocation import WRITER_SKEW
from tests.simulation.stories import revision_in
from tests.simulation.world import story_of, subject_of

PATIENCE = 3
"""An answer that is turned down this often becomes a skip."""
MOST_RETRIES = 25


class Person:
    def __init__(self, world, checks):
        self._world, self._checks, self._random = world, checks, world.random
        self._turned_down, self._retries = Counter(), Counter()

    def answer(self, key):
        effect = self._world.effects[key]
        if effect.state in ("attention", "failed", "held"):
            self._send(effect, self._decision(effect))

    def give_up_on_a_withdrawn_page(self, key):
        while (effect := self._world.effects[key]).code is Code.PAGE_NOT_LIVE:
            if self._checks.stories[subject_of(effect)[2]].withdrawn_at is None:
                return
            self._send(effect, {"decision": "skip"})
            self._world.scheduler.wait(HOUR)

    def meddle(self, key):
        """Acts without having been asked, perhaps while a request is still on its way."""
        effect, choice = self._world.effects[key], self._random.random()
        if choice < 0.3 and not effect.untouched:
            self._checks.retracting.add(subject_of(effect))
            theirs = [each.receipt for each in effect.posts if not each.ours and each.receipt.url]
            chosen = theirs if self._random.random() < 0.5 else []
            # A post on Nostr has many URLs, and one id.
            self._checks.named.update(name for each in chosen for name in (each.url, each.id))
            named = [each.url for each in chosen]
            self._send(effect, {"action": "retract", "urls": named})
        elif choice < 0.5 and effect.state != "published":
            self._send(effect, {"decision": "skip"})
            self._world.scheduler.wait(self._random.uniform(0, 5 * MINUTE))
            effect = self._world.effects[key]
            if effect.skipped_by_person and effect.code is Code.SKIPPED:
                self._send(effect, self._decision(effect))
        elif effect.intent:
            self._send(effect, self._decision(effect))

    def pause_for_a_while(self):
        self.invoke({"action": "pause", "version": self._pauses()[0]})
        self._world.scheduler.wait(self._random.uniform(0, 5 * MINUTE))
        while self._pauses()[1] or not self._pauses()[0]:  # A replay may yet get it through.
            self.invoke({"action": "resume", "version": self._pauses()[0]})
            self._world.scheduler.wait(MINUTE)

    def resume(self):
        self._world.invoke("publish", {"action": "resume", "version": self._pauses()[0]})

    def _pauses(self):
        item = self._world.table.items.get(("control", "pauses"))
        return (
            (int(item["revision"]["N"]), "everything" in item["document"]["S"]) if item else (0, 0)
        )

    def _decision(self, effect):
        if self._turned_down[effect.key] >= PATIENCE:
            return {"decision": "skip"}
        story = self._checks.stories[subject_of(effect)[2]]
        if effect.untouched and (original := self._original(effect)):
            same_as = {"decision": "same-as", "article": original}
            return same_as if effect.state == "held" else None
        if effect.untouched and (story.withdrawn_at or story.link_reused):
            return {"decision": "skip"}
        if effect.state == "held":
            stale = effect.code is Code.REVERTED and revision_in(effect.title) < story.revision
            return None if stale else {"decision": "approve"}
        if effect.mentions:
            there = self._checks.parts_posted(effect).get(0)
            return {"decision": "posted", "url": there.post.url} if there else {"decision": "retry"}
        checks = [post.check for post in effect.posts]
        if not effect.intent and not effect.duplicates and "missing" not in checks:
            self._retries[effect.key] += 1
            return {"decision": "retry" if self._retries[effect.key] <= MOST_RETRIES else "skip"}
        part = checks.index("missing") if "missing" in checks else len(checks)
        landing = self._checks.parts_posted(effect).get(part)
        if landing is None:
            return {"decision": "not-posted"}
        if landing.post.removed:
            return {"decision": "skip"}
        needs_url = part + 1 < effect.parts or self._random.random() < 0.5
        return {"decision": "posted", "url": landing.post.url if needs_url else None}

    def _original(self, effect):
        """The id of the article that is this story, if the effect's is only a copy of it."""
        story = subject_of(effect)[2]
        same = [r for r in self._world.articles.values() if story_of(r.content) == story]
        first = next(record for record in same if not record.same_as)
        return first.id if first.id != effect.article else None

    def _send(self, effect, fields):
        if fields is None:
            return
        if fields.get("decision") in ("approve", "retry", "not-posted"):
            self._checks.approved.add((subject_of(effect)[2], revision_in(effect.title)))
        event = {"action": "resolve", "key": effect.key, "version": effect.version} | fields
        if event["action"] == "retract" or event["decision"] == "skip":
            self._checks.given_up.add(subject_of(effect))
            self._checks.skipped_while_held.update([effect.article] * (effect.state == "held"))
        left = effect.intent.settle_at - self._world.scheduler.time if effect.intent else -HOUR
        early = event.get("decision") == "not-posted" and left > -WRITER_SKEW
        if early and left < 2 * WRITER_SKEW:
            return
        reply = self.invoke(event, promptly=early)
        if reply and reply["status"] == "invalid":
            self._turned_down[effect.key] += 1

    def invoke(self, event, *, promptly=False):
        """The assumption: a "not posted" from before the settle time first arrives before it."""
        world = self._world
        reply = world.invoke("publish", event, sheltered=promptly)
        if "replayed action" in world.faults.kinds and world.faults.active:
            world.faults.struck["replayed action"] += 1
            delay = self._random.uniform(0, self._random.choice((1, 10 * MINUTE, HOUR)))
            world.scheduler.spawn(delay, lambda: world.invoke("publish", event))
        return reply
