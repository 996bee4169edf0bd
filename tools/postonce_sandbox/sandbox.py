"""The whole stack on one loopback port."""

import json
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import httpx

from postonce import config
from postonce.aws.clients import sandbox_clients
from postonce.aws.ssm import ParameterSecrets
from postonce.aws.stack import Names
from postonce.clock import SystemClock, iso
from postonce.config.deployed import CONFIG_KEY
from postonce.delivery.vault import Vault
from postonce.errors import InputError
from postonce.handlers import clients
from postonce.model.destination import Destination
from postonce.net import loopback
from postonce.net.loopback import REGION
from postonce_sandbox import accounts, lambda_api, permissions, project, resources
from postonce_sandbox.aws import Moto, service_of
from postonce_sandbox.feeds import Web
from postonce_sandbox.functions import Answer, Function
from postonce_sandbox.internet import Fault, Internet
from postonce_sandbox.server import Server
from postonce_sandbox.template import Template
from postonce_sandbox.triggers import Triggers

POSTS_PATH = "/_sandbox/posts"
LOSE_ANSWER_PATH = "/_sandbox/lose-answer"

_running = threading.Lock()


@dataclass(kw_only=True)
class _Kill:
    platform: str
    stored: bool
    skip: int
    editing: bool
    done: threading.Event = field(default_factory=threading.Event)


class Sandbox:
    """The running sandbox, as a context manager. moto's state is global, so one runs at a time.

    Functions go by their short names: "ingest", "publish" and "health". With `skip_waits`, one that
    waits, as for dev.to's rate limit, moves the clock on instead. `warm` names the processes to
    start at once: each a function, and then any modules that it should import ahead of time.
    """

    def __init__(
        self,
        config_path: Path | str,
        *,
        tick: bool = False,
        port: int = 0,
        reserve_concurrency: bool = True,
        skip_waits: bool = False,
        warm: Sequence[Sequence[str]] = (("ingest",), ("publish",)),
        log: Callable[[str], None] = lambda line: None,
        functions_folder: Path | None = None,
        feed_transport: Callable[[], httpx.BaseTransport] = clients.public_transport,
    ) -> None:
        self.config_path = Path(config_path)
        self.clock = SystemClock()
        self.internet = Internet(self.clock, emit=lambda event: self.triggers.route(event))
        self.internet.download = self._download
        self.logs: deque[str] = deque(maxlen=10_000)
        """The functions' latest lines of output. `log` is given each as it comes."""
        self.functions: dict[str, Function] = {}
        self._template = Template(ReserveConcurrency=str(reserve_concurrency).lower())
        self.names = Names.from_environment(self._template.common_environment())
        self._tick, self._port, self._log = tick, port, log
        self._skip_waits, self._warm = skip_waits, warm
        self._functions_folder = functions_folder or project.root() / "functions"
        self._moto = Moto()
        self.permissions = permissions.Permissions(self._template)
        self._web = Web(self.internet.pages, feed_transport)
        self._uploaded: bytes | None = None
        self._enrolled: list[Destination] = []
        self._kills: list[_Kill] = []
        self._config_lock = threading.Lock()
        self._stand_in_lock = threading.Lock()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if not _running.acquire(blocking=False):
                raise RuntimeError("another sandbox is running in this process")
            stack.callback(_running.release)
            stack.enter_context(self._moto.fresh())
            self.url = stack.enter_context(self._serving())
            self.aws = sandbox_clients(self.url)
            for resource in self._template.ids("AWS::Serverless::Function"):
                stack.callback(self._add_function(resource).close)
            self.triggers = Triggers(self.functions.values(), self.clock)
            # They import their code while moto imports its own.
            for function, *modules in self._warm:
                self.functions[function].warm(*modules)
            resources.create(self.aws, self.names.stack)
            self.upload_config()
            if self._tick:
                self.triggers.fire(0)
                stopped = threading.Event()
                stack.callback(stopped.set)
                threading.Thread(target=self.triggers.tick_until, args=(stopped,)).start()
            self._started = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._started.close()

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point commands and functions here. No value needs quoting."""
        return {
            "POSTONCE_SANDBOX": self.url,
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": loopback.DUMMY_KEY,
            "AWS_SECRET_ACCESS_KEY": loopback.DUMMY_KEY,
            "AWS_SESSION_TOKEN": loopback.DUMMY_KEY,  # In place of a real one in the same shell.
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            **self._template.common_environment(),
        }

    def invoke(self, function: str, event: Any = None) -> Answer:
        """Run a function once it is free. With no event, it is the scheduled tick."""
        event = self.triggers.scheduled_event() if event is None else event
        return self.functions[function].invoke(event, wait=True)

    def settle(self, timeout_seconds: float = 300.0) -> None:
        """Wait for every queued event, and for those that they cause."""
        until = time.monotonic() + timeout_seconds
        while queued := [each for one in self.functions.values() for each in one.unfinished()]:
            if wait(queued, until - time.monotonic()).not_done:
                raise TimeoutError("the sandbox still has events to deliver")

    def advance(self, seconds: float) -> None:
        """Move the clock: for the stand-ins now, and for each function from its next invocation."""
        self.clock.offset_seconds += seconds

    def kill_writer(self) -> None:
        self.functions["publish"].kill()

    def kill_writer_on(
        self, platform: str, *, stored: bool = True, skip: int = 0, editing: bool = False
    ) -> threading.Event:
        """Kill the writer during a request that publishes on this platform, after `skip` others.

        `stored` is whether the platform handles the request first. With `editing`, it is a request
        that edits a post. The event is set at the kill.
        """
        self._kills.append(_Kill(platform=platform, stored=stored, skip=skip, editing=editing))
        return self._kills[-1].done

    def posts(self) -> dict[str, list[dict[str, Any]]]:
        """Return each platform's posts, as its stand-in has them."""
        keys = ("id", "account", "text", "url", "parent", "removed")
        with self._stand_in_lock:
            return {
                platform: [
                    {key: getattr(post, key) for key in keys} | {"public_at": iso(post.public_at)}
                    for post in stand_in.posts
                ]
                for platform, stand_in in self.internet.stand_ins.items()
            }

    def upload_config(self) -> None:
        """Upload the config file if it has changed. This runs before each invocation."""
        with self._config_lock:
            try:
                data = self.config_path.read_bytes()
            except OSError as error:
                raise InputError(f"{self.config_path}: {error.strerror}") from None
            if data == self._uploaded:
                return
            fitted = accounts.fitted(data)
            parsed = config.parse(fitted)
            self._enrol(parsed)
            feeds = (source.feed for source in parsed.sources.values() if source.feed)
            self._web.feeds = {httpx.URL(feed).copy_with(fragment=None) for feed in feeds}
            self.aws("s3").put_object(Bucket=self.names.bucket, Key=CONFIG_KEY, Body=fitted)
            self._uploaded = data

    def _enrol(self, parsed: config.Config) -> None:
        for destination in parsed.destinations.values():
            is_real = any(map(loopback.is_loopback, destination.servers.values()))
            if is_real or destination in self._enrolled:
                continue
            with self._stand_in_lock:
                stand_in = self.internet[destination.platform]
                credentials = stand_in.enrol(accounts.settings_of(destination))
            Vault(ParameterSecrets(self.aws, self.names.stack)).store(destination, credentials)
            self._enrolled.append(destination)

    @contextmanager
    def _serving(self) -> Iterator[str]:
        try:
            server = Server(self._answer, self._port)
        except OSError as error:
            raise InputError(f"port {self._port}: {os.strerror(error.errno or 0)}") from None
        try:
            yield server.url
        finally:
            server.close()

    def _add_function(self, resource: str) -> Function:
        properties = self._template.properties(resource)
        name = Path(properties["CodeUri"]).name
        self.functions[name] = Function(
            properties,
            arn=self._template.arn(resource),
            folder=self._functions_folder / name,
            environment=self.environment,
            before=self.upload_config,
            log=self._record,
            drop=self._drop,
        )
        return self.functions[name]

    def _record(self, line: str) -> None:
        self.logs.append(line)
        self._log(line)

    def _drop(self, record: dict[str, Any]) -> None:
        self.aws("sqs").send_message(QueueUrl=self.names.dropped, MessageBody=json.dumps(record))

    def _answer(self, request: httpx.Request) -> httpx.Response:
        match request.url.path:
            case loopback.CLOCK_PATH:
                if self._skip_waits:
                    self.advance(float(request.url.params.get("skip", 0)))
                offset, skips = self.clock.offset_seconds, self._skip_waits
                return httpx.Response(200, json={"offset_seconds": offset, "skips_waits": skips})
            case loopback.PLATFORM_PATH:
                return _answer_forwarded(request, self._platform)
            case loopback.WEB_PATH:
                return _answer_forwarded(request, self._web.handle_request)
            case path if path == POSTS_PATH:
                return httpx.Response(200, json=self.posts())
            case path if path == LOSE_ANSWER_PATH:
                return self._lose_answer(request)
        return self._aws(request)

    def _lose_answer(self, request: httpx.Request) -> httpx.Response:
        """Lose the answer to the next post on the platform that the request's body names."""
        platform = request.content.decode(errors="replace").strip()
        with self._stand_in_lock:
            known = sorted(self.internet.stand_ins)
            if platform not in known:
                return httpx.Response(400, text=f"POST one of these names: {', '.join(known)}\n")
            self.internet.faults.append(Fault(platform=platform, mishap="response lost"))
        return httpx.Response(200, text=f"{platform} will store the next post, and not answer.\n")

    def _aws(self, request: httpx.Request) -> httpx.Response:
        if denial := self.permissions.denial(request):
            self._record(denial)
            return permissions.refusal(request, denial)
        if request.url.path.startswith(lambda_api.PREFIX):
            return lambda_api.handle(request, self.functions.values())
        if service_of(request) == "ses":  # Email is a platform, with a stand-in of its own.
            url = f"https://email.{REGION}.amazonaws.com{request.url.raw_path.decode()}"
            return _answer_forwarded(request, self._platform, url)
        response = self._moto.handle(request)
        if request.headers.get("X-Amz-Target") == "AWSEvents.PutEvents" and response.is_success:
            entries, results = json.loads(request.content), json.loads(response.read())
            for entry, result in zip(entries["Entries"], results["Entries"], strict=True):
                if "EventId" in result:
                    self.triggers.put(entry, result["EventId"])
        return response

    def _platform(self, request: httpx.Request) -> httpx.Response:
        with self._stand_in_lock:
            kill = self._kill_due(request)
            if kill is None:
                return self.internet.handle_request(request)
            try:
                if kill.stored:
                    self.internet.handle_request(request)
            finally:
                self.kill_writer()
                kill.done.set()
            raise httpx.ReadError("the writer was killed")

    def _kill_due(self, request: httpx.Request) -> _Kill | None:
        platform = self.internet.platform_at(request.url.host)
        kill = next((each for each in self._kills if each.platform == platform), None)
        if kill is None:
            return None
        stand_in = self.internet[kill.platform]
        if not (stand_in.edits if kill.editing else stand_in.publishes)(request):
            return None
        if kill.skip:
            kill.skip -= 1
            return None
        self._kills.remove(kill)
        return kill

    def _download(self, url: str) -> httpx.Response:
        request = httpx.Request("GET", url)
        if not url.startswith(f"{self.url}/"):
            return self.internet.pages.handle(request)
        if "X-Amz-Signature" not in request.url.params:
            return httpx.Response(403, text="The bucket is private.")
        response = self._moto.handle(request)
        response.read()
        return response


def _answer_forwarded(
    request: httpx.Request, handle: Callable[[httpx.Request], httpx.Response], url: str = ""
) -> httpx.Response:
    """Unwrap a request that `postonce.net.sandbox_transport` forwarded, and answer it."""
    headers = request.headers.copy()
    del headers["Host"]
    url = url or headers.pop(loopback.URL_HEADER)
    try:
        return handle(httpx.Request(request.method, url, headers=headers, content=request.content))
    except httpx.TransportError as error:
        failure = {loopback.ERROR_HEADER: type(error).__name__}
        return httpx.Response(502, headers=failure, text=str(error))
