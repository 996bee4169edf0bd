"""A stack as it is deployed, on loopback: built functions, their own roles, and TLS throughout."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from random import Random
from types import SimpleNamespace
from unittest import mock

from benchmarks.cloud import Call, Cloud
from benchmarks.platforms import Platforms
from benchmarks.tls import TlsServer
from postonce import config, telemetry
from postonce.aws.clients import sandbox_clients
from postonce.aws.ssm import ParameterSecrets
from postonce.aws.stack import Names, open_stores
from postonce.clock import SystemClock, iso
from postonce.config.deployed import CONFIG_KEY
from postonce.delivery.vault import secret_name
from postonce.handlers import entry, ingest
from postonce.net.loopback import REGION
from postonce.runtime import Runtime
from postonce_sandbox import lambda_api, resources
from postonce_sandbox.functions import Answer
from postonce_sandbox.server import Server
from postonce_sandbox.template import Template
from tests.support.harness import TICK, Context
from tests.support.servers import emulator


@dataclass(frozen=True)
class Invocation:
    answer: dict
    started_at: float
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    log: str
    calls: list
    """To AWS."""
    requests: list
    """To platforms and pages."""


class Function:
    def __init__(self, deployment, running):
        self._deployment, self._running = deployment, running
        self._one_at_a_time = threading.Lock()

    def invoke(self, event=TICK):
        """The first one starts the runtime."""
        with self._one_at_a_time:
            return self._invoke(event)

    def _invoke(self, event):
        calls, requests = self._deployment.cloud.calls, self._deployment.platforms.requests
        calls_before, requests_before = len(calls), len(requests)
        logged, cpu_before = self._running.log_path.stat().st_size, self._cpu_seconds()
        started_at, started = time.time(), time.perf_counter()
        answer = self._running.invoke(event)
        seconds = time.perf_counter() - started
        log = self._running.log_path.read_bytes()[logged:].decode()
        if answer.get("status") != "ok":
            raise RuntimeError(f"{answer}\n{log}")
        status = Path(f"/proc/{self._runtime_pid()}/status").read_text()
        return Invocation(
            answer=answer,
            started_at=started_at,
            seconds=seconds,
            cpu_seconds=self._cpu_seconds() - cpu_before,
            peak_megabytes=int(status.partition("VmHWM:")[2].split()[0]) / 1024,
            log=log,
            calls=calls[calls_before:],
            requests=requests[requests_before:],
        )

    def has_loaded(self, library):
        return f"/{library}/" in Path(f"/proc/{self._runtime_pid()}/maps").read_text()

    def _runtime_pid(self):
        lists = Path(f"/proc/{self._running.pid}/task").glob("*/children")
        return next((int(pid) for each in lists for pid in each.read_text().split()), None)

    def _cpu_seconds(self):
        pid = self._runtime_pid()
        return time.clock_gettime(~pid << 3 | 2) if pid else 0.0  # Linux's id for its CPU clock.


class Deployment(ExitStack):
    def __init__(self, bench, platforms=("bluesky",), top=None, settings=None):
        """One account for each of `platforms`. `top` may be a function of the site's URL."""
        super().__init__()
        self._builds, self._template, self._numbers = bench.builds, Template(), count(1)
        self.cloud = Cloud()
        self.enter_context(self.cloud.fresh())
        self.platforms = self.enter_context(Platforms(bench.identity))
        self._url = self.enter_context(closing(TlsServer(self.cloud.handle, bench.identity))).url
        self.plain_url = self.enter_context(closing(Server(self._answer))).url
        self.aws = sandbox_clients(self.plain_url)
        self._running = {}
        self.names = Names.from_environment(resources.create(self.aws, essentials_only=True))
        self.runtime = Runtime(
            stack=self.names.stack,
            stores=open_stores(self.aws, self.names, SystemClock(), Random()),
            clock=SystemClock(),
            random=Random(),
            aws=self.aws,
            platform_transport=None,
            web_transport=None,
            open_socket=None,
        )
        self.config_file = self.platforms.connected(
            platforms,
            top(self.platforms.site) if top else {},
            settings or {},
            self.runtime.stores.secrets,
        )
        self.config = config.parse(self.config_file)
        self.runtime.stores.blobs.put(CONFIG_KEY, self.config_file)

    def article(self, **fields):
        number = next(self._numbers)
        return {
            "title": f"Once is enough, part {number}",
            "url": f"{self.platforms.site}/posts/{os.urandom(4).hex()}-{number}/",
            "date": iso(time.time()),
            "summary": "Why a retry is not a repair, and what to do when an answer is lost.",
            "body": f"Part {number}. " + "A retry is not a repair. Read first.\n\n" * 200,
        } | fields

    def submit(self, *articles, to=()):
        """Sets the scene: this is ingest's code, run in this process."""
        event = {"action": "submit", "articles": list(articles), "to": list(to)}
        context = Context(self.runtime.clock)
        with mock.patch.object(telemetry, "count"):  # It would print among the figures.
            answer = entry.answer("ingest", event, context, ingest.handle, lambda _: self.runtime)
        assert answer["status"] == "ok", answer

    def for_textbook(self, article, to=None):
        """The event that has the textbook function do what `submit` and a tick have ours do."""
        secrets = ParameterSecrets(self.aws, self.names.stack)
        destinations = [
            {
                "platform": each.platform,
                "server": each.server,
                "account": each.account,
                "parameter": secrets.path(secret_name(each)),
            }
            for each in self.config.destinations.values()
            if to is None or each.name in to
        ]
        return {"article": article, "destinations": destinations}

    def triggers(self, function, enqueue):
        return SimpleNamespace(properties=self.properties(function), enqueue=enqueue)

    def properties(self, function):
        return self._template.properties(f"{function.title()}Function")

    @contextmanager
    def function(self, function, build=None, *, timeout=None):
        """Cold. With `build`, that code runs in this function's place."""
        properties, build = self.properties(function), build or self._builds.ours(function)
        role = self.aws("sts").assume_role(
            RoleArn=properties["Role"], RoleSessionName=properties["FunctionName"]
        )["Credentials"]
        environment = properties["Environment"]["Variables"] | {
            "AWS_LAMBDA_FUNCTION_NAME": properties["FunctionName"],
            "AWS_LAMBDA_FUNCTION_TIMEOUT": str(timeout or properties["Timeout"]),
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(properties["MemorySize"]),
            "AWS_ENDPOINT_URL": self._url,
            "AWS_REQUEST_CHECKSUM_CALCULATION": "when_required",  # The server takes no chunks.
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_ACCESS_KEY_ID": role["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": role["SecretAccessKey"],
            "AWS_SESSION_TOKEN": role["SessionToken"],
        }
        with emulator.running(build.code, build.layer, environment) as running:
            self._running[function] = Function(self, running)
            yield self._running[function]

    @contextmanager
    def woken_writer(self):
        """Runs publish for each event on the bus. Gives a function that waits until it is idle."""
        with self.function("publish") as publish, ThreadPoolExecutor(1) as bus:

            def deliver(entry):
                event = {"source": entry["Source"], "detail-type": entry["DetailType"]}
                bus.submit(publish.invoke, event | {"detail": json.loads(entry["Detail"])})

            self.cloud.on_event = deliver
            yield lambda: bus.submit(publish.invoke).result()

    def _answer(self, request):
        """The commands also need Lambda's API. It reaches the functions that were started last."""
        if not request.url.path.startswith(lambda_api.PREFIX):
            return self.cloud.handle(request)
        self.cloud.calls.append(Call("lambda", request.method, {}, {}, len(request.content), 0))
        return lambda_api.handle(request, map(self._invocable, ("ingest", "publish", "health")))

    def _invocable(self, function):
        def invoke(event, wait):
            return Answer(self._running[function].invoke(event).answer)

        properties = self.properties(function)
        name = properties["FunctionName"]
        return SimpleNamespace(name=name, arn=name, properties=properties, invoke=invoke)
