"""The harms that docs/guarantee.md admits to, under reads hours behind or a request hours late.

Each excuse is named by the words that open its item under "Where it ends", and applies only if
every condition of that item held. It ends the seed, which then counts as neither passed nor failed.
A post that should not be there is excused only if postonce goes on to report it.
"""

from postonce.calendar.schedule import local_day
from postonce.clock import MINUTE
from postonce.model.outcomes import Keyed, Repeatable
from postonce.model.reasons import Code
from tests.simulation.world import TIMEOUT_SECONDS, Halt

LATE_AFTER_NOT_POSTED = 'A late request after a true "not posted"'
LATE_PAST_THE_KEY = "A late request that outlives its key"
BOTH_FENCES = "On Mastodon, a lost key together with a late request or a lagging list"
LATE_AFTER_REMOVAL = "A late request after a removal"
LATE_PAST_MIDNIGHT = "A late request on another day"
LATE_AFTER_CORRECTION = "A late request after a correction"
UNSEEN_POST = "A post that the list does not show yet"
UNSEEN_CORRECTION = "Correcting a post that reads do not show yet"
ALL = (
    LATE_AFTER_NOT_POSTED,
    LATE_PAST_THE_KEY,
    BOTH_FENCES,
    LATE_AFTER_REMOVAL,
    LATE_PAST_MIDNIGHT,
    LATE_AFTER_CORRECTION,
    UNSEEN_POST,
    UNSEEN_CORRECTION,
)
PATIENCE = 30 * MINUTE
"""For which the page says that reads go on."""


class Excused(str):
    """What a `Halt` carries in place of a violation."""


class Excuses:
    """Each method returns if it has no excuse, and its caller then fails the seed."""

    def __init__(self, world):
        self._put_back = set()
        """The keys of effects whose post a late edit has given older words."""
        self._world = world
        self._resent, self._warned = set(), set()
        self._sent_at, self._released_at = {}, {}
        """By subject and part, when the latest intent was saved, and the latest "not posted"."""
        self._taken_for_deleted_at = {}
        self.to_report = None
        """The subject that has a post too many through a request of ours."""

    def watch(self, subject, before, effect):
        now = self._world.scheduler.time
        if intent := effect.intent:
            part, earlier = (subject, intent.part), before.intent
            if not earlier or (earlier.first_at, earlier.sends) != (intent.first_at, intent.sends):
                self._sent_at[part] = now
            if intent.released:
                self._released_at[part] = now
            if intent.sends > 1:
                self._resent.add(part)
        gone = effect.code is Code.NOT_CORRECTED and not effect.uncorrected
        if gone and before.code is not effect.code:
            self._taken_for_deleted_at[effect.key] = now
        if effect.state == "retracted" and effect.unremoved:
            self._warned.add(subject)

    def duplicate(self, first, second):
        part, terms = (first.subject, first.part), self._recovery(first)
        late = [each for each in (first, second) if each.late]
        unseen = part in self._sent_at and self._was_unseen(first, self._sent_at[part])
        if first.post.by_person:
            _excuse_if(self._lags(first) and unseen, UNSEEN_POST)
            return
        self.to_report = first.subject
        answered = any(map(self._outran_its_answer, late))
        _excuse_if(answered and not isinstance(terms, Repeatable), LATE_AFTER_NOT_POSTED)
        _excuse_if(second.late and first.post.removed, LATE_AFTER_REMOVAL)
        if part in self._resent and isinstance(terms, Keyed) and unseen:
            stand_in = self._world.internet[first.platform]
            key_lost = first.platform == "mastodon" and not stand_in.keeps_keys
            _excuse_if(key_lost and (late or self._lags(first)), BOTH_FENCES)
            apart = second.post.created_at - first.post.created_at
            _excuse_if(second.late and apart > terms.remembered_seconds, LATE_PAST_THE_KEY)

    def failed_yet_posted(self, landings):
        self.to_report = landings[0].subject
        _excuse_if(all(map(self._outran_its_answer, landings)), LATE_AFTER_NOT_POSTED)

    def after_retraction(self, landing):
        self.to_report = landing.subject
        _excuse_if(landing.late, LATE_AFTER_REMOVAL)

    def over_the_cap(self, landings, cap):
        def day(at):
            return local_day(at, self._world.config.zone)

        strays = [each for each in landings if each.late and day(each.late_since) != day(each.at)]
        _excuse_if(len(landings) - len(strays) <= cap, LATE_PAST_MIDNIGHT)

    def was_warned_of(self, landing):
        """Whether a retraction said that this post may be up, and had cause not to find it."""
        return landing.subject in self._warned and (landing.late or self._lags(landing))

    def overwritten(self):
        _excuse_if(self._world.landing_late, LATE_AFTER_CORRECTION)

    def edited(self, key, *, went_back):
        self._put_back.discard(key)
        if went_back and self._world.landing_late:
            self._put_back.add(key)

    def asked_about_own_words(self, effect):
        _excuse_if(effect.key in self._put_back, LATE_AFTER_CORRECTION)

    def left_uncorrected(self, effect, landing):
        at = self._taken_for_deleted_at.get(effect.key)
        _excuse_if(at and self._lags(landing) and self._was_unseen(landing, at), UNSEEN_CORRECTION)

    def _outran_its_answer(self, landing):
        """Whether it was still on its way when a person said "not posted"."""
        released_at = self._released_at.get((landing.subject, landing.part), 0)
        return landing.late and landing.late_since < released_at

    def _lags(self, landing):
        return self._world.internet[landing.platform].lag_seconds > PATIENCE

    def _was_unseen(self, landing, at):
        """Whether a read can have missed the post, in the invocation that was running `at`."""
        world = self._world
        made = landing.post.created_at - (world.platform_clock.now() - world.scheduler.time)
        return made + world.internet[landing.platform].lag_seconds > at - TIMEOUT_SECONDS

    def _recovery(self, landing):
        lanes = self._world.destinations.items()
        lane = next(lane for lane, each in lanes if each.platform == landing.platform)
        return self._world.recovery(lane)


def _excuse_if(condition, excuse):
    if condition:
        raise Halt(Excused(excuse))
