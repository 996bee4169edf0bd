"""A whole stack in this process: the real handlers over moto, stand-ins and a clock we move.

stack.configure(sky="bluesky")          # the stand-in's example account, already connected
stack.submit(title="Hello", url="https://blog.example/hello")
stack.fault("bluesky", "response lost")
stack.settle()
assert len(stack.posts("bluesky")) == 1
"""

import itertools
import json
import random
import threading
from contextlib import nullcontext
from datetime import UTC, datetime
from functools import cache

import boto3
import httpx
import moto
import pytest
import tomlkit
from moto.core.models import botocore_stubber

from postonce import config
from postonce.aws.ssm import ParameterSecrets
from postonce.aws.stack import Names, open_stores
from postonce.clock import DAY, HOUR
from postonce.config.deployed import CONFIG_KEY
from postonce.delivery.vault import Vault
from postonce.handlers import entry, health, ingest, publish
from postonce.ledger.ledger import Ledger
from postonce.net import sockets
from postonce.net.loopback import is_loopback
from postonce.runtime import Runtime
from postonce_sandbox import resources
from postonce_sandbox.accounts import settings_of
from postonce_sandbox.internet import Fault, Internet
from tests.support import roles

START = datetime(2027, 1, 4, 12, tzinfo=UTC).timestamp()
"""A Monday."""
TICK = {"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}
ARTICLE = {
    "title": "Once is enough",
    "url": "https://blog.example/once/",
    "summary": "Why a retry is not a repair.",
    "body": "A retry is not a repair.\n\nRead first.",
    "image": "https://blog.example/once.jpg",
    "image_alt": "A single stamp",
}
HANDLERS = {"ingest": ingest.handle, "publish": publish.handle, "health": health.handle}

REAL_SERVERS = {}
"""By service, a client to use in place of moto's. A real server needs no lock."""
_MOTO_LOCK = threading.RLock()
_numbers = itertools.count()


class Killed(BaseException):
    """Not an Exception, so that no handler in the code under test can tidy up after it."""


class Clock:
    def __init__(self, at=START):
        self.at = at

    def now(self):
        return self.at

    def sleep(self, seconds):
        self.at += seconds


class Context:
    def __init__(self, clock, seconds=120):
        self._clock, self._deadline = clock, clock.now() + seconds

    def get_remaining_time_in_millis(self):
        return int((self._deadline - self._clock.now()) * 1000)


@cache
def moto_client(service):
    return REAL_SERVERS.get(service) or boto3.client(service, region_name="us-east-1")


def past_moto(service, **options):
    """A client for a service that has a stand-in of its own, such as SES."""
    client = boto3.client(service, **{"region_name": "us-east-1"} | options)
    client.meta.events.unregister("before-send", botocore_stubber)
    return client


class _Client:
    """A moto client behind the one lock, which tells the stack of each call."""

    def __init__(self, stack, service):
        self._stack, self._service, self._client = stack, service, moto_client(service)

    def __getattr__(self, name):
        attribute = getattr(self._client, name)
        if name not in self._client.meta.method_to_api_mapping:
            return attribute

        def call(**request):
            def locked():
                with nullcontext() if self._service in REAL_SERVERS else _MOTO_LOCK:
                    return attribute(**request)

            return self._stack.cross(f"{self._service}.{name}", request, locked)

        return call


class Stack:
    def __init__(self, *, internet=None, clock=None, transport=None, open_socket=None):
        """Share `internet` and `clock` for two ledgers. `transport` may lead to a real server."""
        self.name = f"test{next(_numbers)}"
        self.clock = clock or Clock()
        self.events = []
        """What stand-ins put on the default bus. `settle` delivers them."""
        self.internet = internet or Internet(self.clock, emit=self.events.append)
        self.transport = transport or self.internet
        self.calls = []
        """(function, name, request) of every AWS call and platform request that a function made."""
        self.hook = None
        """Called as hook(when, name, request), "before" and "after" each of those."""
        self.threads = 1
        self.random = random.Random(self.name if internet else 0)
        self._open_socket = open_socket
        with _MOTO_LOCK:
            environment = resources.create(moto_client, self.name, essentials_only=True)
        self.names = Names.from_environment(environment)
        self._unsaved_secrets = {}
        self._function = None
        self._connected = set()
        if internet is None:
            self.internet.download = self._download

    # Setting up

    def configure(self, top=None, /, **destinations):
        """Each destination is a platform's name, or settings to lay over its stand-in's example."""
        tables = {}
        for name, given in destinations.items():
            given = {"platform": given} if isinstance(given, str) else given
            example = {} if "server" in given else self.internet[given["platform"]].example
            tables[name] = {**example, **given}
        return self.upload(tomlkit.dumps({**(top or {}), "destinations": tables}))

    def upload(self, text):
        """Connects each new account that has a stand-in."""
        self.config = config.parse(text.encode())
        self.aws("s3").put_object(Bucket=self.names.bucket, Key=CONFIG_KEY, Body=text.encode())
        for name, destination in self.config.destinations.items():
            is_real = any(map(is_loopback, destination.servers.values())) or destination.server
            if not is_real and destination.lane not in self._connected:
                self.connect(name)
        return self.config

    def connect(self, name, credentials=None):
        destination = self.config.destinations[name]
        if credentials is None:
            credentials = self.internet[destination.platform].enrol(settings_of(destination))
        Vault(ParameterSecrets(self.aws, self.name)).store(destination, credentials)
        self._connected.add(destination.lane)
        return credentials

    def fault(self, platform, mishap, **options):
        self.internet.faults.append(Fault(platform=platform, mishap=mishap, **options))

    def serve_feed(self, url, items):
        """As a JSON Feed, newest first."""
        feed = {"version": "https://jsonfeed.org/version/1.1", "title": "Blog", "items": items}
        self.internet.pages.serve(url, json.dumps(feed), mime="application/feed+json")

    def kill_at(self, boundary):
        """Kills the next invocation at its nth boundary, from 0: before or after a call."""
        passed = itertools.count()

        def hook(when, name, request):
            if next(passed) >= boundary:
                raise Killed(f"{when} {name}")

        self.hook = hook

    # Invoking

    def invoke(self, function, event, *, seconds=120):
        self._function = function
        try:
            context = Context(self.clock, seconds)
            return entry.answer(function, event, context, HANDLERS[function], self._enter)
        except Killed:
            self.hook = None
            return {"status": "killed"}
        finally:
            self._function = None

    def submit(self, *articles, to=(), source=None, **fields):
        """With no articles, submits ARTICLE with these fields changed; None removes a field."""
        one = {key: value for key, value in (ARTICLE | fields).items() if value is not None}
        event = {"action": "submit", "articles": list(articles or [one]), "to": list(to)}
        return self.invoke("ingest", event | {"source": source})

    def ingest(self):
        return self.invoke("ingest", TICK)

    def tick(self, **options):
        return self.invoke("publish", TICK, **options)

    def run(self):
        """As `postonce run` does."""
        keys = self.invoke("ingest", {"action": "run"}).get("keys", [])
        return self.invoke("publish", {"action": "run", "keys": keys})

    def resolve(self, effect, decision, **fields):
        event = {"action": "resolve", "key": effect.key, "version": effect.version}
        return self.invoke("publish", event | {"decision": decision, "who": "ada"} | fields)

    def retract(self, effect, **fields):
        event = {"action": "retract", "key": effect.key, "version": effect.version}
        return self.invoke("publish", event | {"who": "ada"} | fields)

    def decide(self, action, effects=None, **fields):
        """Skips, unskips, reschedules or retracts these effects, or else all."""
        versions = {each.key: each.version for each in effects or self.effects()}
        return self.invoke(
            "publish", {"action": action, "versions": versions, "who": "ada"} | fields
        )

    def repost(self, **fields):
        event = {"action": "repost", "article": self.effects()[0].article, "who": "ada"}
        return self.invoke("publish", event | fields)

    def advance(self, seconds):
        self.clock.sleep(seconds)

    def settle(self, seconds=2 * HOUR):
        """Ticks whenever something is due, until nothing is within this many seconds."""
        end = self.clock.now() + seconds
        while self.clock.now() <= end:
            self.tick()
            if email := self.internet.stand_ins.get("email"):
                email.release_events(due_only=True)
            while self.events:
                self.invoke("publish", self.events.pop(0))
            waits = {lane.lane: lane.wait_until for lane in self.control().lanes.values()}
            due = [max(e.due, waits.get(e.lane, 0)) for e in self.ledger.effects.listed("due")]
            due += [each.due for each in self.ledger.unanswered.listed()]
            if not due or min(due) > end:
                return
            self.advance(max(min(due) - self.clock.now(), 60))

    def live_through(self, days):
        end = self.clock.now() + days * DAY
        self.settle(days * DAY)
        self.advance(max(0, end - self.clock.now()))

    # Looking

    @property
    def ledger(self):
        return Ledger(self.runtime(), "test")

    def control(self):
        return self.ledger.control.read()

    def effects(self, destination=None):
        every = [
            e for shelf in ("due", "review", "done") for e in self.ledger.effects.listed(shelf)
        ]
        chosen = [e for e in every if destination in (None, e.destination)]
        return sorted(chosen, key=lambda e: (e.created_at, e.order, e.occurrence, e.key))

    def effect(self, destination=None):
        (only,) = self.effects(destination)
        return only

    def history(self, effect):
        return self.ledger.history.of(effect.key)

    def posts(self, platform):
        """Every post that we ever made there, by the platform's own count."""
        return [post for post in self.internet[platform].posts if not post.by_person]

    # Wiring

    def aws(self, service, **options):
        if options:
            with _MOTO_LOCK:
                return past_moto(service, **options)
        return _Client(self, service)

    def runtime(self):
        transport = httpx.MockTransport(self._request)
        return Runtime(
            stack=self.names.stack,
            stores=open_stores(self.aws, self.names, self.clock, self.random),
            clock=self.clock,
            random=self.random,
            aws=self.aws,
            platform_transport=lambda: transport,
            web_transport=lambda: self.internet.pages,
            open_socket=self._open_socket or sockets.tunnelled(transport),
            threads=self.threads,
            unsaved_secrets=self._unsaved_secrets,
        )

    def cross(self, name, request, call):
        if self._function is None:
            return call()
        self.calls.append((self._function, name, request))
        roles.enforce(self.name, self._function, name, request)
        self._tell("before", name, request)
        try:
            return call()
        finally:
            self._tell("after", name, request)

    def meanwhile(self, action):
        """For a hook: runs other invocations while the one that called the hook stands still."""
        hook, function, self.hook = self.hook, self._function, None
        self._function = None
        try:
            return action()
        finally:
            self.hook, self._function = hook, function

    def _tell(self, when, name, request):
        if self.hook:
            self.hook(when, name, request)

    def _enter(self, function):
        return self.runtime()

    def _request(self, request):
        return self.cross("platform", request, lambda: self.transport.handle_request(request))

    def _download(self, url):
        address = httpx.URL(url)
        if self.names.bucket not in f"{address.host}{address.path}":
            return self.internet.pages.handle(httpx.Request("GET", url))
        key = "images/" + address.path.rpartition("/")[2]
        with _MOTO_LOCK:
            found = moto_client("s3").get_object(Bucket=self.names.bucket, Key=key)
        headers = {"Content-Type": found["ContentType"]}
        return httpx.Response(200, headers=headers, content=found["Body"].read())


@pytest.fixture(scope="session")
def mocked_aws():
    """Each stack has its own name, so one mock serves the whole run."""
    with moto.mock_aws(config={"core": {"mock_credentials": False}}):
        yield


@pytest.fixture
def stack(mocked_aws):
    return Stack()
