"""One seed: a storm of faults, then calm, then a person answers whatever is still asked."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from random import Random

from postonce.clock import DAY, HOUR, MINUTE
from postonce.model.reasons import Code
from tests.simulation import scenario as scenarios
from tests.simulation.author import FEED, MIRROR, Author
from tests.simulation.checks import FINISHED, QUESTIONS, Checks
from tests.simulation.corrections import Corrections
from tests.simulation.excuses import Excused
from tests.simulation.faults import Faults
from tests.simulation.person import Person
from tests.simulation.planner import Planner
from tests.simulation.world import (
    TICK,
    TIMEOUT_SECONDS,
    Halt,
    Violation,
    World,
    fail,
    silenced,
    subject_of,
)

LONGEST_LAG = 10 * MINUTE
EXTREME_LAG = 6 * HOUR
PATIENCE = 14 * DAY
"""For coming to rest. A cap of one a day takes up to eight."""
MOST_TICKS = 3000


@dataclass
class Result:
    seed: int
    violation: Violation | None = None
    excuse: str | None = None
    """Which stated limit of the guarantee ended the seed, if one did."""
    digest: int = 0
    deliveries: int = 0
    questions: int = 0
    faulted: Counter = field(default_factory=Counter)
    """Deliveries that a fault struck, by platform and variant."""
    faults: Counter = field(default_factory=Counter)


def simulate(seed, *, log=None, **narrowing):
    run, violation = Run(seed, log, narrowing), None
    try:
        with silenced():
            run.play_out()
    except Halt as halt:
        (violation,) = halt.args
    except Exception as error:
        if log:
            raise
        violation = Violation("no unexpected error", repr(error))
    excuse = str(violation) if isinstance(violation, Excused) else None
    world, names = run.world, {case.platform: case.name for case in run.scenario.cases}
    return Result(
        seed=seed,
        violation=None if excuse else violation,
        excuse=excuse,
        digest=world.digest,
        deliveries=len(world.effects),
        questions=run.checks.questions,
        faulted=Counter(
            names[e.platform] for e in world.effects.values() if e.key in world.touched
        ),
        faults=world.faults.struck,
    )


class Run:
    def __init__(self, seed, log, narrowing):
        self.random = Random(seed)
        self.scenario = scenario = scenarios.draw(self.random, seed, **narrowing)
        if log:
            log(scenario)
        self.faults = Faults(self.random, scenario.kinds, scenario.strength)
        self.world = World(
            self.random,
            self.faults,
            start=scenario.start - HOUR,
            writers=scenario.writers,
            skewed=self._strikes("clock skew"),
            log=log,
        )
        self.scheduler = self.world.scheduler
        self.checks = Checks(self.world)
        self.checks.taking_notes = {case.platform for case in scenario.cases if case.takes_notes}
        self.author = Author(self.world, scenario, self.checks)
        self.world.on_landing = self._landed
        self.person = Person(self.world, self.checks)
        self.planner = Planner(self.world, self.checks, self.person)
        self.corrections = Corrections(self)
        self.ticker = Ticker(self.world, scenario.writers, self._before_tick)
        self.top = {"timezone": scenario.zone}
        hold = self.checks.needs_approval = "approval" in scenario.features
        self.top["sources"] = {"queue": {"queue": True, "hold": hold}}
        if "feed" in scenario.features:
            self.top["sources"] |= {
                "blog": {"feed": FEED, "hold": hold},
                "mirror": {"feed": MIRROR},
            }
        self.tables = scenario.tables
        self.calm_at = scenario.start + scenario.storm_seconds
        self.attentive = "attentive person" in scenario.features
        self.read_in_calm = set()
        self.excused = None
        self.world.on_effect = self._changed

    def play_out(self):
        """Plays the seed. If it ends in an excused post, goes on until that should be reported."""
        try:
            self.play()
        except Halt as halt:
            ending = self.excused or halt
            if self._is_to_be_reported(ending):
                self._leave_alone()
                self.checks.require_reported(self.checks.excuses.to_report, self._health())
            raise ending from None

    def _is_to_be_reported(self, halt):
        return isinstance(halt.args[0], Excused) and self.checks.excuses.to_report is not None

    def play(self):
        self._set_up()
        self._storm()
        self._rest(self._waits_for_a_person)
        reported = self._health()
        self.checks.at_rest(reported)
        self.corrections.at_rest(reported)
        self.attentive = True
        for effect in self.world.effects.values():
            if effect.uncorrected:
                self.corrections.ask(effect)
            if effect.state in QUESTIONS:
                self.scheduler.spawn(
                    self.random.uniform(0, MINUTE), partial(self._answer, effect.key)
                )
        self._rest(lambda effect: False)
        self._look_for_late_posts()
        self.checks.at_end()
        self.corrections.at_end()

    # The three phases

    def _set_up(self):
        world, self.faults.active = self.world, False
        world.configure(self.top, self.tables)
        for table in self.tables.values():
            if "after" in table:
                self.checks.firsts[table["platform"]] = self.tables[table["after"]]["platform"]
        for destination in world.destinations.values():
            stand_in = world.internet[destination.platform]
            if self._strikes("lagging reads"):
                stand_in.lag_seconds = self.random.uniform(0, self.random.choice((20, LONGEST_LAG)))
            if self._strikes("reads hours behind"):
                stand_in.lag_seconds = EXTREME_LAG
            if destination.platform == "mastodon" and not self._strikes("key lost"):
                stand_in.keeps_keys, stand_in.replay_fails = True, self.random.random() < 0.5
            # One that no read shows ends the seed at once, so that is kept rare.
            hidden = stand_in.lag_seconds > HOUR and self.random.random() < 0.85
            if (
                self.author.can_post_on(destination)
                and not hidden
                and self._strikes("earlier post")
            ):
                self.author.announce_by_hand(destination)
        self.author.begin()
        if "feed" in self.scenario.features:
            self.scheduler.spawn(0, partial(world.invoke, "ingest", TICK))
            self.scheduler.run()
        self.scheduler.time, self.faults.active = self.scenario.start, True

    def _storm(self):
        scenario, spawn, uniform = self.scenario, self.scheduler.spawn, self.random.uniform
        for number in range(scenario.stories):
            spawn(uniform(0, scenario.spread_seconds), partial(self._write, number))
        for kind, process in (("config edit", self._edit_config), ("expired token", self._expire)):
            if self._strikes(kind):
                spawn(uniform(0, scenario.spread_seconds + 2 * MINUTE), process)
        if "impatient person" in scenario.features and self.random.random() < 0.2:
            spawn(uniform(0, scenario.spread_seconds), self.person.pause_for_a_while)
        self.scheduler.after(scenario.storm_seconds, partial(setattr, self.faults, "active", False))

    def _rest(self, may_stay):
        def unfinished():
            return [
                effect
                for effect in self.world.effects.values()
                if (effect.due or effect.state not in FINISHED) and not may_stay(effect)
            ]

        self.ticker.wanted = lambda: any(effect.due for effect in unfinished())
        self.ticker.until = max(self.calm_at, self.scheduler.time) + PATIENCE
        for _ in range(2):  # A write that lands after the last invocation plans no tick.
            self.ticker.plan()
            self.scheduler.run()
        for effect in unfinished():
            fail("every effect finishes or is a question", effect)

    def _look_for_late_posts(self):
        self.ticker.wanted = lambda: any(each.due for each in self.world.unanswered.values())
        self.ticker.until = self.scheduler.time + PATIENCE
        self.ticker.plan()
        self.scheduler.run()

    def _leave_alone(self):
        """The writer runs on for some days, with no faults and no person."""
        self.world.start_afresh()
        self.world.configure(self.top, self.tables)
        self.scheduler.spawn(0, self.person.resume)
        self.scheduler.run()
        self.ticker = Ticker(self.world, 1, lambda: None)
        self.ticker.until = self.scheduler.time + 4 * DAY
        self.ticker.plan()
        self.scheduler.run()

    def _waits_for_a_person(self, effect):
        if effect.state in QUESTIONS:
            # A removal that is under way has to end, and is no question until it fails.
            return effect.due is None or (effect.key in self.read_in_calm and not effect.task)
        return effect.follows and any(
            other.article == effect.article and other.state in QUESTIONS
            for other in self.world.effects.values()
        )

    def _health(self):
        """The keys that health names. One effect stands for the whole of a held article."""
        findings, effects = [], self.world.effects

        def ask():
            findings.extend(self.world.invoke("health", {"action": "run"})["findings"])

        self.scheduler.spawn(0, ask)
        self.scheduler.run()
        keys = {seen["key"] for finding in findings for seen in finding["effects"]}
        held = {effects[key].article for key in keys if effects[key].state == "held"}
        return keys | {e.key for e in effects.values() if e.state == "held" and e.article in held}

    # What happens along the way

    def _write(self, number):
        self.author.write(number)
        if number and "corrections" in self.scenario.features:
            self.corrections.revisit(self.author.stories[number])

    def _landed(self, landing):
        try:
            self.checks._landed(landing)
        except Halt as halt:
            if not self._is_to_be_reported(halt):
                raise
            # Its sender lives to hear the answer, or recovery would find both posts by itself.
            self.world.stop_checking()
            self.scheduler.after(TIMEOUT_SECONDS, partial(_throw, halt))
            self.excused = halt
        self.author.mirror(landing)

    def _changed(self, before, effect):
        self.checks._changed(before, effect)
        if "planner" in self.scenario.features:
            self.planner.changed(before, effect)
        self.corrections.changed(before, effect)
        now, spawn, chance = self.scheduler.time, self.scheduler.spawn, self.random.random()
        calm = now > self._all_shown_at(effect) + 5 * MINUTE
        if calm and effect.state == "attention" and not self.world.actor.troubled:
            self.read_in_calm.add(effect.key)
        if effect.code is Code.PAGE_NOT_LIVE and before.code is not effect.code:
            spawn(2 * HOUR, partial(self.person.give_up_on_a_withdrawn_page, effect.key))
        if before and before.state == effect.state:
            return
        if effect.state in QUESTIONS and self.attentive:
            spawn(self.random.uniform(0, 30) ** 2, partial(self._answer, effect.key))
        if self.faults.active and before:
            if "impatient person" in self.scenario.features and chance < 0.12:
                spawn(self.random.uniform(0, 18) ** 2, partial(self.person.meddle, effect.key))
            if effect.state == "published" and chance > 0.9 and self._strikes("deleted post"):
                self.scheduler.after(HOUR, partial(self.delete, effect.key))

    def _all_shown_at(self, effect):
        """When faults have stopped, and reads show whatever was posted."""
        if "reads hours behind" not in self.faults.kinds:
            return self.calm_at + LONGEST_LAG
        return max(self.calm_at, effect.lands_until) + EXTREME_LAG

    def _answer(self, key):
        give_up_at = self.scheduler.time + PATIENCE
        for minutes in range(1, 40):
            if self.world.effects[key].state not in QUESTIONS or self.scheduler.time > give_up_at:
                return
            self.person.answer(key)
            self.scheduler.wait(minutes**2 * MINUTE)

    def _before_tick(self):
        """A person reconnects an account that health would report."""
        for lane in self.world.lanes.values():
            if lane.kind == "credentials" and lane.lane not in self.checks.unreadable:
                self.world.connect(self.world.destinations[lane.lane])

    def _edit_config(self):
        tables, name = self.tables, list(self.tables)[-1]
        table, others = tables[name], {key: each for key, each in tables.items() if key != name}
        edit = self.random.choice(("rename", "list twice", "reword", "raise cap", "drop"))
        if edit == "rename":
            tables = others | {"renamed": table}
        elif edit == "list twice":
            tables = tables | {"twice": table}
        elif edit == "reword" and "text" in table:
            tables = others | {name: table | {"text": [f"New: {t}" for t in table["text"][:2]]}}
        elif edit == "raise cap" and "per_day" in table:
            tables = others | {name: table | {"per_day": table["per_day"] + 1}}
        elif edit == "drop" and others:
            self.checks.dropped.add(table["platform"])
            self.checks.dropping(table["platform"], True)
            self.world.configure(self.top, others)
            self.world.invoke("ingest", TICK)
            self.scheduler.wait(self.random.uniform(0, 3 * MINUTE))
        self.world.configure(self.top, tables)
        self.checks.dropping(table["platform"], False)
        for _ in range(3):  # The schedule's next runs.
            while not self.world.invoke("ingest", TICK):
                self.scheduler.wait(MINUTE)
            self.scheduler.wait(5 * MINUTE)

    def _expire(self):
        destination = self.random.choice(list(self.world.destinations.values()))
        self.checks.unreadable.add(destination.lane)
        self.world.internet[destination.platform].revoke(destination.account_id)
        self.scheduler.wait(self.random.uniform(0, min(HOUR, self.scenario.storm_seconds)))
        self.world.connect(destination)
        self.scheduler.wait(3 * MINUTE)  # A run that began before still has the old credentials.
        self.checks.unreadable.remove(destination.lane)

    def delete(self, key):
        effect, effects = self.world.effects[key], self.world.effects.values()
        if any(e.due for e in effects if e.article == effect.article and e.lane != effect.lane):
            return  # They would rightly wait for its page for ever.
        self.checks.retracting.add(subject_of(effect))
        self.checks.given_up.add(subject_of(effect))
        for landing in self.checks.parts_posted(effect).values():
            if not landing.post.removed:
                self.checks.named.add(landing.post.url)
                self.world.internet[effect.platform].remove(landing.post)

    def _strikes(self, kind):
        self.faults.struck[kind] += kind in self.faults.kinds
        return kind in self.faults.kinds


def _throw(error):
    raise error


class Ticker:
    """The one-minute schedule, leaving out the ticks that would find nothing to do."""

    def __init__(self, world, writers, before_tick):
        self.wanted = lambda: True
        self.until = float("inf")
        self._world, self._writers, self._before_tick = world, writers, before_tick
        self._planned = None
        self._ticks = 0
        world.on_exit = self.plan

    def plan(self):
        world, now = self._world, self._world.scheduler.time
        due = [self._due(effect) for effect in world.effects.values() if effect.due is not None]
        due += [each.due for each in world.unanswered.values() if each.due]
        due = [each for each in due if each < float("inf")]
        if not due or self._ticks > MOST_TICKS or not self.wanted():
            return
        at = (max(min(due), now) // MINUTE + 1) * MINUTE
        if at <= self.until and (self._planned is None or at < self._planned):
            self._planned = at
            world.scheduler.after(at - now, partial(self._tick, at))

    def _due(self, effect):
        """An effect in a line plans no tick of its own, so one that its line forgets stays put."""
        world = self._world
        if effect.line:
            return world.lines[effect.line].look_at if effect.line in world.lines else float("inf")
        return max(
            effect.due, world.lanes[effect.lane].wait_until if effect.lane in world.lanes else 0
        )

    def _tick(self, at):
        if at != self._planned:
            return
        world, random = self._world, self._world.random
        self._planned, self._ticks = None, self._ticks + 1
        self._before_tick()
        racing = world.faults.active and random.random() < 0.4
        for _ in range(random.randint(1, self._writers) if racing else 1):
            event = {"action": "run"} if racing and random.random() < 0.15 else TICK
            world.scheduler.spawn(random.random() ** 3 * 5, partial(world.invoke, "publish", event))
        if world.faults.active and self._writers > 1:
            self.plan()  # The schedule does not wait for a writer that hangs.
