"""Everything outside the functions: AWS, the platforms, and a record of what each post is."""

import json
import re
import zlib
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from io import BytesIO
from unittest import mock

import httpx
import msgspec
from botocore.exceptions import BotoCoreError, ClientError
from greenlet import getcurrent
from PIL import Image

from postonce import platforms, telemetry
from postonce.aws.ssm import ParameterSecrets
from postonce.config import deployed
from postonce.delivery.vault import Vault
from postonce.handlers import entry, health, ingest, publish
from postonce.ledger.due import UNANSWERED
from postonce.ledger.items import ArticleRecord, LaneState, Line, Unanswered
from postonce.model.effect import Effect
from postonce.model.outcomes import Repeatable
from postonce.storage.errors import StorageError
from postonce_sandbox.accounts import settings_of
from postonce_sandbox.internet import Internet
from postonce_sandbox.standins.base import Post
from tests.simulation import aws
from tests.simulation.invocation import NAMES, WRITER_SKEW, Died, Invocation, tunnel
from tests.simulation.scheduler import Scheduler, SkewedClock
from tests.simulation.stories import IMAGE, SIDES, story_in

TICK = {"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}
HANDLERS = {"ingest": ingest.handle, "publish": publish.handle, "health": health.handle}
TIMEOUT_SECONDS = 120
PAGE_MAKERS = ("devto", "wordpress", "ghost", "github")
PARTS = ("{title} {url}", "Secondly, {title}", "Thirdly, {title}")
_parsed_url = lru_cache(4096)(httpx._urls.urlparse)
_INJECTED = re.compile(r"endpoint URL: \"aws\"|the simulated operation|kept getting in the way")


class Violation(Exception):
    def __init__(self, rule, detail):
        super().__init__(f"{rule}: {detail}")
        self.rule = rule


@dataclass(frozen=True)
class Landing:
    """A post as the platform has it. Its words say which story and which part it is."""

    post: Post
    platform: str
    story: int
    part: int
    occurrence: int
    at: float
    """When it became public, by its sender's clock."""
    late_since: float | None = None
    """When its request was sent, if that landed after the settle time."""

    @property
    def late(self):
        return self.late_since is not None

    @property
    def subject(self):
        return self.platform, self.post.account, self.story, self.occurrence


def subject_of(effect):
    """What an effect is to post. Two articles in the ledger may be one story."""
    return effect.platform, effect.target, story_of(effect.content), effect.occurrence


def story_of(content):
    return story_in(f"{content.get('title')} {content.get('summary')}")


class World:
    def __init__(self, random, faults, *, start, writers=4, skewed=False, log=None):
        self.random, self.faults = random, faults
        self.scheduler = Scheduler(start)
        self.table = aws.DynamoDB(self.scheduler)
        self.table.on_change = self._changed
        self.services = {
            "dynamodb": self.table,
            "s3": aws.S3(),
            "ssm": aws.SSM(),
            "events": aws.Events(self.emit),
            "sns": aws.Quiet(),
            "sqs": aws.Quiet(),
        }
        self.platform_clock = SkewedClock(self.scheduler, random.uniform(-90, 90) * skewed)
        self.internet = Internet(self.platform_clock, emit=self.emit)
        self.internet.download = self._download
        for url in (IMAGE, *(f"{IMAGE}?{side}" for side in SIDES)):
            self.internet.pages.serve(url, _picture(), mime="image/jpeg")
        self.platform_at = cache(self.internet.platform_at)
        self.effects, self.lanes = {}, {}
        """The ledger as it is now."""
        self.articles, self.lines, self.unanswered = {}, {}, {}
        self.destinations = {}
        """By lane, including any that has left the config."""
        self.landings = {}
        """By subject."""
        self.touched = {}
        """The faults that struck while a function was working on each effect."""
        self.heard = set()
        """Ids of the messages whose SES event was handled."""
        self.landing_late = False
        """Whether the latest request to reach a platform came after its settle time."""
        self.actor = None
        self.digest = 0
        self.on_effect = lambda before, after: None
        self.on_landing = lambda landing: None
        self.on_edit = lambda platform, post, key: None
        self.on_exit = lambda: None
        self._writers, self._writing, self._skewed, self._log = writers, 0, skewed, log
        self._invocations = 0

    @cached_property
    def open_socket(self):
        return tunnel()

    def configure(self, top, tables):
        for table in tables.values():
            self.internet[table["platform"]]
        lines = [f"{key} = {_toml(value)}" for key, value in top.items()]
        data = "\n".join([*lines, f"destinations = {_toml(tables)}"]).encode()
        self.services["s3"].put_object(Key=deployed.CONFIG_KEY, Body=data)
        self.config = deployed._parsed(data)
        for destination in self.config.destinations.values():
            is_new = destination.lane not in self.destinations
            self.destinations[destination.lane] = destination
            if is_new:
                self.connect(destination)

    def connect(self, destination):
        credentials = self.internet[destination.platform].enrol(settings_of(destination))
        Vault(ParameterSecrets(self.services.get, NAMES.stack)).store(destination, credentials)

    def stop_checking(self):
        self.on_effect = self.on_landing = self.on_edit = lambda *what: None

    def start_afresh(self):
        """Every process dies, faults stop, and nothing is checked as it happens."""
        self.scheduler.clear()
        self._writing, self.faults.active = 0, False
        self.stop_checking()
        for destination in self.destinations.values():
            self.connect(destination)

    def recovery(self, lane):
        destination = self.destinations[lane]
        return platforms.load(destination.platform).recovery(destination)

    def repeatable(self, key):
        return key in self.effects and isinstance(self.recovery(self.effects[key].lane), Repeatable)

    def invoke(self, function, event, *, sheltered=False):
        """From a process. Gives None if the function died or failed."""

        def handler(invocation):
            if sheltered:
                invocation.shelter()
            return entry.answer(function, event, invocation, HANDLERS[function], invocation.runtime)

        writes = function == "publish"
        while writes and not sheltered and self._writing >= self._writers:
            self.scheduler.wait(self.random.uniform(1, 20))
        self._writing += writes
        try:
            return self.execute(handler, function, event.get("detail-type") or event)
        finally:
            self._writing -= writes
            self.on_exit()

    def execute(self, handler, *what):
        skew = self.random.uniform(-WRITER_SKEW, WRITER_SKEW) * self._skewed
        invocation = getcurrent().invocation = Invocation(self, TIMEOUT_SECONDS, skew)
        invocation.number = self._invocations = self._invocations + 1
        self.trace(invocation, *what)
        try:
            return handler(invocation)
        except (Died, StorageError, BotoCoreError, ClientError, ingest.OutOfTime):
            return None

    def emit(self, event):
        def deliver():
            if self.invoke("publish", event) and event["source"] == "aws.ses":
                self.heard.add(event["detail"]["mail"]["messageId"])

        if fault := self.faults.at("event"):
            self.faults.struck[fault] += 1
        if fault in (None, "event repeated"):
            self.scheduler.spawn(self.random.uniform(0.1, 2), deliver)
        if fault in ("event late", "event repeated"):
            self.scheduler.spawn(self.faults.between(0, 60) ** 2, deliver)

    def apply(self, method, request, sender):
        """Carries out an AWS request whose answer nobody will hear."""
        self.actor = sender
        with suppress(ClientError):
            method(**request)

    def land(self, platform, request, key, skew_seconds, *, late_since=None):
        stand_in, self.landing_late = self.internet[platform], late_since is not None
        known = len(stand_in.posts)
        may_edit = stand_in.posts if stand_in.edits(request) or stand_in.publishes(request) else ()
        edits = [(post, len(post.earlier_texts)) for post in may_edit]
        response = stand_in.handle(request)
        for post in (post for post, count in edits if len(post.earlier_texts) > count):
            self.trace(None, "EDITED", platform, post.id)
            self.on_edit(platform, post, key)
        # A repeat has the words of the first post. Only its sender knows which it is.
        occurrence = self.effects[key].occurrence if key in self.effects else 0
        for post in stand_in.posts[known:]:
            self.record(platform, post, occurrence, skew_seconds, late_since=late_since)
        if platform == "email":
            stand_in.release_events()
        return response

    def record(self, platform, post, occurrence=0, skew_seconds=0.0, *, late_since=None):
        part = 1 if "Secondly" in post.text else 2 if "Thirdly" in post.text else 0
        reserved = post.public_at > post.created_at + 1
        at = post.public_at if reserved else self.scheduler.time + skew_seconds
        landing = Landing(post, platform, story_in(post.text), part, occurrence, at, late_since)
        self.landings.setdefault(landing.subject, []).append(landing)
        self.trace(None, "POSTED", landing.subject, part, post.id)
        self.on_landing(landing)

    def trace(self, invocation, *what):
        """The digest covers when everything happened, so equal digests mean an exact replay."""
        self.digest = zlib.crc32(msgspec.msgpack.encode((self.scheduler.time, what)), self.digest)
        if self._log:
            who = f"#{invocation.number}" if invocation else ""
            self._log(f"{self.scheduler.time:.2f} {who:5}", *(w for w in what if w is not None))

    def _changed(self, address, item):
        if address[0] == "lines":
            self.lines[address[1]] = msgspec.json.decode(item["document"]["S"], type=Line)
        elif address[1].startswith("lane#"):
            lane = msgspec.json.decode(item["document"]["S"], type=LaneState)
            self.lanes[lane.lane] = lane
        elif address[1].startswith(UNANSWERED):
            self.unanswered[address] = msgspec.json.decode(item["document"]["S"], type=Unanswered)
        elif address[1] == "article":
            record = msgspec.json.decode(item["document"]["S"], type=ArticleRecord)
            self.articles[record.id] = record
        elif address[1] == "effect":
            after = msgspec.json.decode(item["document"]["S"], type=Effect)
            before, self.effects[after.key] = self.effects.get(after.key), after
            if before != after:
                self.trace(self.actor, after.key, "=>", after.version, after.state, after.reason)
                _require_expected(after.reason)
                self.on_effect(before, after)

    def _download(self, url):
        if not url.startswith("https://bucket.example/"):
            return self.internet.pages.handle(httpx.Request("GET", url))
        body, mime = self.services["s3"].objects[httpx.URL(url).path[1:]]
        return httpx.Response(200, headers={"Content-Type": mime}, content=body)


class Halt(BaseException):
    """Carries a violation, or an excuse, past the handlers of the code under test."""


def fail(rule, detail):
    raise Halt(Violation(rule, detail))


def _require_expected(text):
    if "Unexpected " in text and not _INJECTED.search(text):
        fail("no unexpected error", text)


@contextmanager
def silenced():
    """No logs or metrics. An error that the writer only logs is a violation all the same."""

    def ignore(*words, **fields):
        pass

    def error(message, error="", **fields):
        _require_expected(error)

    with ExitStack() as stack:
        logger = mock.patch.multiple(telemetry.logger, info=ignore, warning=ignore, error=error)
        stack.enter_context(logger)
        stack.enter_context(mock.patch.object(telemetry, "count", ignore))
        # Parsing the same few URLs over and over would take a tenth of the time.
        stack.enter_context(mock.patch.object(httpx._urls, "urlparse", _parsed_url))
        yield


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value)


@cache
def _picture():
    data = BytesIO()
    Image.new("RGB", (320, 320), "steelblue").save(data, "JPEG")
    return data.getvalue()
