"""The guarantee as checks. What was posted is always taken from the platforms' side."""

from collections import Counter, defaultdict

from postonce.articles.urls import clean
from postonce.calendar.schedule import local_day
from postonce.clock import MINUTE
from postonce.model.effect import REPOSTS_FROM
from postonce.model.outcomes import Keyed, Readable, Repeatable
from tests.simulation.excuses import Excuses
from tests.simulation.stories import revision_in
from tests.simulation.world import PAGE_MAKERS, fail, story_of, subject_of

FINISHED = ("published", "skipped", "retracted")
QUESTIONS = ("attention", "failed", "held")


class Checks:
    """Safety is checked as each post lands and each effect changes; liveness once faults stop."""

    def __init__(self, world):
        self.world = world
        self.pages_live_at = {}
        self.firsts = {}
        """For each platform with an `after`, the platform that it waits for."""
        self.unreadable = set()
        """Lanes whose credentials are dead."""
        self.dropped = set()
        """Platforms that have been out of the config."""
        self.given_up = set()
        """Subjects that a person skipped, retracted or deleted."""
        self.skipped_while_held = set()
        """Articles. Skipping one held effect is documented to skip the other held ones too."""
        self.stories = {}
        self.taking_notes = set()
        """Platforms."""
        self.needs_approval = False
        self.approved = set()
        """Each story and revision that a person was shown, and said to send."""
        self.others_posts = []
        """Posts that a person made, each with its text."""
        self.named = set()
        """The URLs and ids of those that a person named in order to have them removed."""
        self._absent, self._begun, self._gaps = set(), {}, set()
        self.retracting = set()
        """Subjects whose posts a person removed, or asked to have removed."""
        self.questions = 0
        self.excuses = Excuses(world)
        self._per_day = defaultdict(list)
        self._retracted = set()
        world.on_landing, world.on_effect = self._landed, self._changed

    def parts_posted(self, effect):
        return {each.part: each for each in self.world.landings.get(subject_of(effect), ())}

    def dropping(self, platform, out):
        """A platform leaves the config, or comes back."""
        (self._absent.add if out else self._absent.discard)(platform)
        self._gaps |= {(platform, story) for story, busy in self._begun.items() if busy}

    def arriving(self, story):
        """Called before and after a story's first arrival. It gets no destination that is out."""
        if self._begun.get(story.number) is not False:
            self._gaps |= {(platform, story.number) for platform in self._absent}
            self._begun[story.number] = story.number not in self._begun

    def _landed(self, landing):
        world = self.world
        if landing.post.by_person:
            self.others_posts.append((landing.post, landing.post.text))
        elif (
            self.needs_approval
            and (landing.story, revision_in(landing.post.text)) not in self.approved
        ):
            fail("only approved words are sent", landing.post.text)
        copies = [each for each in world.landings[landing.subject] if each.part == landing.part]
        if len(copies) > 1:
            self.excuses.duplicate(*copies)
            fail("at most one post", f"{landing.subject} has part {landing.part} twice")
        if landing.subject in self._retracted:
            self.excuses.after_retraction(landing)
            fail("retracted is final", f"{landing.subject} was posted afterwards")
        if landing.part or landing.post.by_person:
            return
        destination = next(d for d in world.destinations.values() if d.platform == landing.platform)
        day = landing.platform, landing.post.account, local_day(landing.at, world.config.zone)
        self._per_day[day].append(landing)
        if destination.per_day and len(self._per_day[day]) > destination.per_day:
            self.excuses.over_the_cap(self._per_day[day], destination.per_day)
            fail("the daily cap holds", f"{day} has {len(self._per_day[day])} posts")
        announces = landing.platform not in PAGE_MAKERS
        url, live_at = self.pages_live_at.get(landing.story, ("", 0))
        if announces and url in landing.post.text and world.platform_clock.now() < live_at:
            fail("only live pages are announced", landing.subject)
        first = self.firsts.get(landing.platform)
        is_note = landing.story in self.stories and self.stories[landing.story].note
        is_repost = landing.occurrence > REPOSTS_FROM
        if (
            first
            and not (is_note or is_repost)
            and not any(each[0::2] == (first, landing.story) for each in world.landings)
        ):
            fail("an effect waits for its after", landing.subject)

    def _changed(self, before, effect):
        self._require_truth(effect)
        if before:
            self.excuses.watch(subject_of(effect), before, effect)
        if (
            effect.skipped_by_person
            and before.state == "held"
            and effect.article in self.skipped_while_held
        ):
            self.given_up.add(subject_of(effect))
        if effect.intent and before.untouched:
            self._require_current(effect)
        if effect.state == "retracted":
            self._retracted.add(subject_of(effect))
        if before and before.state == "retracted" and effect.state != "retracted":
            fail("retracted is final", effect.key)
        if effect.state == "attention" and before.state != "attention":
            self.questions += 1
            self._require_cause(effect)

    def _require_current(self, effect):
        """The first intent of an effect freezes its words."""
        story = self.stories.get(subject_of(effect)[2])
        if story is None:
            return
        if revision_in(effect.title) < story.heard and self.only_article(effect):
            fail("a superseded revision is not sent", effect)
        # A writer keeps what it has seen of a page for as long as it runs.
        if story.withdrawn_at and story.withdrawn_at + 3 * MINUTE < self.world.scheduler.time:
            fail("a withdrawn article is not sent", effect)
        if not story.note and clean(effect.content["url"]) not in map(clean, story.urls):
            fail("a title goes with its own link", effect)

    def only_article(self, effect):
        """Until a person has said that a look-alike is the same, its edits are its own."""
        story = subject_of(effect)[2]
        return sum(story_of(each.content) == story for each in self.world.articles.values()) == 1

    def _require_truth(self, effect):
        if effect.state == "published" and len(self.parts_posted(effect)) < effect.parts:
            fail("published means posted", effect.key)
        ours = [each for each in self.parts_posted(effect).values() if not each.post.by_person]
        if effect.state == "failed" and ours:
            self.excuses.failed_yet_posted(ours)
            fail("failed means not posted", effect.key)

    def _require_cause(self, effect):
        world, intent = self.world, effect.intent
        rejected = "rejected" in world.touched.get(effect.key, ())
        meddled = effect.platform in self.dropped or subject_of(effect) in self.retracting
        if intent is None or rejected or meddled:
            return
        match world.recovery(effect.lane):
            case Repeatable() if self._is_linked_by_another(effect):
                pass
            case Repeatable(window):
                if window is None or world.actor.now() < intent.first_at + window:
                    fail("a repeatable write asks nothing in its window", effect)
            case Keyed() | Readable():
                could_read = not world.actor.troubled and effect.lane not in self.unreadable
                if could_read and self._shows(effect):
                    fail("a post that can be read is not asked about", effect)

    def _is_linked_by_another(self, effect):
        """Whether the question is about a person's post on the account that links to the story."""
        urls = self.stories[subject_of(effect)[2]].urls
        theirs = (text for post, text in self.others_posts if post.account == effect.target)
        linked = any(url in text for text in theirs for url in urls)
        return linked and effect.reason.startswith("It was not sent again")

    def _shows(self, effect):
        landing = self.parts_posted(effect).get(effect.intent.part)
        if landing is None or landing.post.removed:
            return False
        if landing.late or landing.post.by_person:  # Outside the send's minutes, it is no match.
            return False
        if effect.platform == "email":
            return landing.post.id in self.world.heard
        if effect.platform == "nostr":  # It counts as posted once most relays have it.
            relays = self.world.internet["nostr"].relays.values()
            if 2 * sum(landing.post.id in relay.events for relay in relays) <= len(relays):
                return False
        return landing.post in self.world.internet[effect.platform].visible(effect.target)

    def at_rest(self, reported):
        """Faults have stopped, and nothing moves without a person. `reported` is health's word."""
        for effect in self.world.effects.values():
            if effect.state in QUESTIONS and effect.key not in reported:
                fail("health reports every question", effect)
            if effect.state == "attention" and effect.intent and self._can_be_read(effect):
                meddled = subject_of(effect) in self.retracting
                if self._shows(effect) and not meddled:
                    fail("late evidence closes a question", effect)

    def _can_be_read(self, effect):
        recovery = self.world.recovery(effect.lane)
        return isinstance(recovery, Keyed | Readable | Repeatable) and effect.platform != "webhook"

    def require_reported(self, subject, reported):
        """Each of the subject's posts is its one post, or `reported`, which is health's word."""
        world = self.world
        effects = [each for each in world.effects.values() if subject_of(each)[:3] == subject[:3]]
        if not all(map(self._can_be_read, effects)) or subject[0] == "email":
            return  # The guarantee says that these cannot be found. Email has no list.
        if any(each.key in reported and (each.duplicates or each.intent) for each in effects):
            return
        if any(each.duplicates and each.warning_seen for each in effects):
            return
        # A repeat has the words of the first post, so either may have been taken for the other.
        up = Counter(
            landing.part
            for each, landings in world.landings.items()
            for landing in landings
            if each[:3] == subject[:3] and not landing.post.removed
        )
        for part, count in up.items():
            if count > sum(_accounts_for(each, part) for each in effects):
                fail("a post too many is reported", subject)

    def _excused(self, subject, effects):
        """Only the very effect that a person gave up, and what the docs say goes with it."""
        platform, target, story, occurrence = subject
        effect = effects.get(subject)
        if effect is None and self.stories[story].note:
            unwanted = occurrence or platform not in self.taking_notes
            return unwanted or (platform, story) in self._gaps
        if effect is None:
            return (platform, story) in self._gaps
        if effect.skipped_by_person or effect.state == "retracted":
            return subject in self.given_up
        leaders = [(platform, target, story, 0)] * bool(occurrence)
        leaders += [s for s in effects if (s[0], *s[2:]) == (self.firsts.get(platform), story, 0)]
        return effect.state == "skipped" and any(
            each in self.given_up or self._excused(each, effects) for each in leaders
        )

    def at_end(self):
        """Every question has been answered."""
        world = self.world
        merged = {record.id for record in world.articles.values() if record.same_as}
        in_order = sorted(world.effects.values(), key=lambda effect: not effect.untouched)
        effects = {subject_of(each): each for each in in_order if each.article not in merged}
        for destination in world.destinations.values():
            for subject in (
                (destination.platform, target, story, occurrence)
                for target in destination.targets
                for story in self.stories
                for occurrence in range(1 + len(destination.again))
            ):
                published = subject in effects and effects[subject].state == "published"
                if not published and not self._excused(subject, effects):
                    fail("nothing is silently missing", effects.get(subject, subject))
        for subject, effect in effects.items():
            if (
                effect.repost
                and effect.state != "published"
                and not self._excused(subject, effects)
            ):
                fail("nothing is silently missing", effect)
        for post, text in self.others_posts:
            if post.text != text or (post.removed and self.named.isdisjoint([post.url, post.id])):
                fail("nobody else's post is changed or removed", text)
        for subject, effect in effects.items():
            self._require_truth(effect)
            landings = world.landings.get(subject, ())
            left = [each for each in landings if not (each.post.removed or each.post.by_person)]
            # Nostr only asks relays to delete, and is content when enough of them have heard.
            relays = getattr(world.destinations[effect.lane], "relays", ())
            unwarned = not all(map(self.excuses.was_warned_of, left))
            if effect.state == "retracted" and unwarned and len(relays) < 2:
                fail("retracted means removed", effect)
        for effect in world.effects.values():
            if effect.duplicates and effect.state == "published":
                fail("only a post too many is called a duplicate", effect)
        for subject, landings in world.landings.items():
            if subject not in self.retracting and any(each.post.removed for each in landings):
                fail("only a person removes a post", subject)


def _accounts_for(effect, part):
    """Whether the owner is told that the effect has, or may have, a post for this part."""
    skipped_in_doubt = effect.state == "skipped" and effect.intent and effect.intent.part == part
    return bool(skipped_in_doubt) or (effect.state != "retracted" and part < len(effect.posts))
