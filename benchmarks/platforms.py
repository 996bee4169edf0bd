"""The stand-in platforms, each on a port of its own, as slow as they are told to be."""

import json
import threading
import time
from base64 import urlsafe_b64encode
from contextlib import ExitStack, closing, suppress

import httpx
import tomlkit

from benchmarks.tls import TlsServer
from postonce import config
from postonce.clock import DAY, SystemClock
from postonce.delivery.vault import Vault
from postonce_sandbox.internet import Internet
from postonce_sandbox.standins.bluesky import Bluesky

TEN = ("bluesky", "bluesky", "mastodon", "mastodon", "devto", "x", "slack", "discord")
TEN += ("telegram", "webhook")
_ACCOUNTS = {
    "bluesky": "did:plc:bench{:019}",
    "mastodon": "1093{:014}@mastodon.social",
    "devto": "1{:03}",
    "x": "145{:016}",
    "slack": "C{:010}",
    "discord": "11{:017}",
    "telegram": "-100{:010}",
    "webhook": "hook{}",
}


class _BlueskyForTheWholeSdk(Bluesky):
    """The textbook's client also wants createRecord, real JWTs, and no other host to move to."""

    def publishes(self, request):
        return request.url.path.endswith((".putRecord", ".createRecord"))

    def _answer(self, request):
        if request.url.path.endswith(".createRecord"):
            account, body = self._bearer(request).account, json.loads(request.content)
            key = "3" + f"{next(self._numbers):012o}".translate(str.maketrans("01", "ab"))
            return self._put(account, body | {"rkey": key})
        answer = super()._answer(request)
        answer.pop("didDoc", None)
        for name in answer.keys() & {"accessJwt", "refreshJwt"}:
            token = self._tokens.pop(answer[name])
            claims = {"exp": int(token.expires_at), "sub": token.account.did, "jti": answer[name]}
            parts = (json.dumps(part).encode() for part in ({"alg": "HS256"}, claims, "signed"))
            answer[name] = ".".join(urlsafe_b64encode(p).decode().rstrip("=") for p in parts)
            self._tokens[answer[name]] = token
        return answer


class Platforms(ExitStack):
    def __init__(self, identity):
        super().__init__()
        self._clock = SystemClock()
        self.internet = Internet(self._clock)
        self.internet.stand_ins["bluesky"] = _BlueskyForTheWholeSdk(
            self.internet["bluesky"].surroundings
        )
        self.seconds_per_request = 0.0
        self.requests = []
        """The platform of each, or "web"."""
        self._identity = identity
        self._urls = {}
        self._lock = threading.Lock()
        self._hung = None
        self._released = threading.Event()
        self.callback(self.release)
        self.site = self._serve("web", self.internet.pages)

    def connected(self, platforms, top, settings, secrets):
        """A config with an account on each, its credentials stored. `settings` is by platform."""
        tables, credentials = {}, {}
        for number, platform in enumerate(platforms):
            table, credentials[f"{platform}{number}"] = self._account(platform, number)
            tables[f"{platform}{number}"] = table | settings.get(platform, {})
        data = tomlkit.dumps(top | {"destinations": tables}).encode()
        for name, destination in config.parse(data).destinations.items():
            Vault(secrets).store(destination, credentials[name])
        return data

    def _account(self, platform, number):
        """A destination's settings, and its credentials."""
        if platform not in self._urls:
            self._urls[platform] = self._serve(platform, self.internet[platform])
        settings = {"platform": platform, "account": _ACCOUNTS[platform].format(number + 1)}
        credentials = self.internet[platform].enrol(settings)
        # An account has a past, at which a search for an earlier post stops.
        self._clock.offset_seconds = -60 * DAY
        with suppress(NotImplementedError):
            self.internet[platform].plant(settings, title="Hello", url=f"{self.site}/{number}/")
        self._clock.offset_seconds = 0
        return settings | {"server": self._urls[platform]}, credentials

    def posts(self, since=0.0):
        with self._lock:
            every = [post for each in self.internet.stand_ins.values() for post in each.posts]
        return [post for post in every if post.created_at >= since and not post.by_person]

    def hang(self, platform):
        self._hung = platform
        self._released.clear()

    def release(self):
        self._released.set()

    def _serve(self, name, stand_in):
        def answer(request: httpx.Request):
            self.requests.append(name)
            if name == self._hung:
                self._released.wait()
            time.sleep(self.seconds_per_request)
            with self._lock:
                return stand_in.handle(request)

        return self.enter_context(closing(TlsServer(answer, self._identity))).url
