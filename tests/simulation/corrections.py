"""Edits to stories that are out: what people do about them, and what must hold on the platforms."""

from collections import Counter
from functools import partial

from postonce import platforms
from postonce.clock import HOUR, MINUTE
from postonce.model.reasons import Code
from postonce_sandbox.accounts import settings_of
from tests.simulation.stories import revision_in, story_in
from tests.simulation.world import fail, subject_of

BY_HAND = "Postscript"
ACTS = ("correct", "change a post", "delete and correct", "flap")
MOST_RETRIES = 25


class Corrections:
    def __init__(self, run):
        self._run, self._world, self._checks = run, run.world, run.checks
        self._random, self._scheduler = run.random, run.scheduler
        self._kept, self._may_overwrite = set(), set()
        """The keys of the effects for which a person has said so."""
        self._retries = Counter()
        run.world.on_edit = self._edited

    # What people do

    def revisit(self, story):
        """A process: the author mends a story while it goes out, or long after."""
        for act in self._random.choices(ACTS, (6, 2, 1, 1), k=self._random.randint(1, 3)):
            self._scheduler.wait(self._random.uniform(0, self._random.choice((20, 300, HOUR))))
            if story.withdrawn_at is not None or story.link_reused or story.column:
                return
            self._world.faults.struck[act] += 1
            for effect in self._at_rest(story):
                if act == "change a post":
                    self._change_by_hand(effect)
                elif act == "delete and correct":
                    self._run.delete(effect.key)
            (self._run.author.flap if act == "flap" else self._run.author.edit)(story)

    def _at_rest(self, story):
        """Nobody can notice a change that is made between our read and our write."""
        now = self._scheduler.time
        return [
            effect
            for effect in self._world.effects.values()
            if subject_of(effect)[2] == story.number
            and (effect.state, effect.due) == ("published", None)
            and now > max(effect.strays_until, effect.correction.settle_at) + MINUTE
        ]

    def _change_by_hand(self, effect):
        stand_in = self._world.internet[effect.platform]
        readable = stand_in.shows(settings_of(self._world.destinations[effect.lane])) != "nothing"
        post = self._checks.parts_posted(effect)[0].post
        spared = post.removed or post.by_person or effect.key in self._may_overwrite
        if readable and self._follows(effect) and not spared:
            stand_in.edit_by_hand(post, BY_HAND)

    def changed(self, before, effect):
        if effect.uncorrected and not before.uncorrected and self._run.attentive:
            self.ask(effect)

    def ask(self, effect):
        self._scheduler.spawn(self._random.uniform(0, 30) ** 2, partial(self._answer, effect.key))

    def _answer(self, key):
        for minutes in range(1, 20):
            if not (effect := self._world.effects[key]).uncorrected:
                return
            if decision := self._decision(effect):
                event = {"action": "resolve", "key": key, "version": effect.version}
                self._run.person.invoke(event | {"decision": decision})
            self._scheduler.wait(minutes**2 * MINUTE)

    def _decision(self, effect):
        story = self._checks.stories[subject_of(effect)[2]]
        revision = revision_in(str(effect.correction.asked_about))
        self._retries[effect.key] += 1
        if effect.uncorrected.code is Code.CHANGED_THERE:
            post = self._checks.parts_posted(effect)[0].post
            if BY_HAND not in "".join((post.text, *post.earlier_texts)):
                self._checks.excuses.asked_about_own_words(effect)
                fail("only a changed post is asked about", effect)
            if self._random.random() < 0.6:
                self._may_overwrite.add(effect.key)
                return "overwrite"
        elif effect.correction.hold:
            if effect.correction.hold.code is Code.REVERTED and revision < story.revision:
                return None  # The source mends itself.
            if story.withdrawn_at is None and not story.link_reused:
                self._checks.approved.add((story.number, revision))
                return "approve"
        elif self._was_rejected(effect) and self._retries[effect.key] <= MOST_RETRIES:
            return "retry"
        self._kept.add(effect.key)
        return "keep"

    def _was_rejected(self, effect):
        return "rejected" in self._world.touched.get(effect.key, ())

    # What must hold

    def _edited(self, platform, post, key):
        """A request of ours has changed a post."""
        before, story = post.earlier_texts[-1], story_in(post.text)
        if post.by_person or (BY_HAND in before and key not in self._may_overwrite):
            if not post.by_person:
                self._checks.excuses.overwritten()
            fail("nobody else's words are written over", before)
        if story != story_in(before):
            fail("an edit stays with its story", post.text)
        if not self._follows(self._world.effects[key]):
            fail("only a destination that follows edits is edited", key)
        if (
            self._checks.needs_approval
            and (story, revision_in(post.text)) not in self._checks.approved
        ):
            fail("only approved words are sent", post.text)
        went_back = revision_in(post.text) < revision_in(before)
        self._checks.excuses.edited(key, went_back=went_back)
        if went_back and self._checks.only_article(self._world.effects[key]):
            self._checks.excuses.overwritten()
            fail("no older revision replaces a newer one", post.text)

    def at_rest(self, reported):
        for effect in self._world.effects.values():
            if effect.uncorrected and effect.key not in reported:
                fail("health reports every question", effect)

    def at_end(self):
        checks = self._checks
        for effect in self._world.effects.values():
            story = checks.stories.get(subject_of(effect)[2])
            if effect.uncorrected:
                fail("every effect finishes or is a question", effect)
            if not (story and effect.state == "published" and self._follows(effect)):
                continue
            if effect.adopted or effect.key in self._kept or effect.platform in checks.dropped:
                continue
            for landing in (
                checks.parts_posted(effect).values() if checks.only_article(effect) else ()
            ):
                post = landing.post
                stale = revision_in(post.text) != revision_in(story.title)
                if stale and not (post.removed or post.by_person):
                    checks.excuses.left_uncorrected(effect, landing)
                    fail("no older revision is left standing", (post.text, effect))

    def _follows(self, effect):
        destination = self._world.destinations[effect.lane]
        return platforms.load(effect.platform).follows_edits(destination)
