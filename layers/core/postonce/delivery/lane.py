"""One account during one invocation: its credentials, and the waits that bind all its effects."""

from typing import Any, Literal

from msgspec.structs import replace

from postonce import platforms
from postonce.clock import DAY, HOUR, MINUTE
from postonce.compose.model import Style
from postonce.delivery.backoff import retry_seconds
from postonce.delivery.vault import NotStored, Vault
from postonce.delivery.writer_run import WriterRun
from postonce.ledger.items import LaneState
from postonce.model.destination import Destination
from postonce.model.outcomes import (
    Misconfigured,
    Problem,
    Throttled,
    Unauthorized,
    Unavailable,
    as_problem,
)
from postonce.model.reasons import MAX_TEXT
from postonce.platforms.base import Account, Platform
from postonce.platforms.credentials import Credentials

LONGEST_OWN_WAIT = 5 * MINUTE
"""Well inside the shortest resend window."""
LONGEST_NAMED_WAIT = DAY
CLOSED_RECHECK = HOUR
"""Resuming or reconnecting wakes the account's lines at once. This is for any other early end."""


class AccountUnavailable(Unavailable):
    """Even the account check failed, so no effect of this account can get further."""


class Lane:
    def __init__(self, run: WriterRun, name: str) -> None:
        self.name = name
        self.state = run.control.lanes.get(name) or LaneState(lane=name)
        self.halted = False
        self.awaited: set[float] = set()
        """The planned times that this run has told effects to wait for."""
        self._run = run
        self._credentials: Credentials | None = None
        self._platforms: dict[str, Platform[Any]] = {}
        self._accounts: dict[str, Account] = {}

    def closed_until(self, *, hurry: bool) -> float | None:
        """Return when to look again, if the account is paused or backing off.

        `hurry` ends our own backoff, not the platform's.
        """
        now = self._run.clock.now()
        if self._run.control.paused(self.name):
            return now + CLOSED_RECHECK
        waits = self._waits(now) and (self.state.kind == "throttled" or not hurry)
        return min(self.state.wait_until, now + CLOSED_RECHECK) if self.halted or waits else None

    def _platform(self, destination: Destination) -> Platform[Any]:
        if destination.name not in self._platforms:
            kind = platforms.for_destination(destination)
            if self._credentials is None and kind.asks_for:
                runtime = self._run.runtime
                vault = Vault(runtime.stores.secrets, runtime.unsaved_secrets)
                self._credentials = vault.open(destination)
            services = self._run.services(self._credentials or Credentials({}))
            self._platforms[destination.name] = kind(destination, services)
        return self._platforms[destination.name]

    def check_account(self, destination: Destination) -> Platform[Any]:
        """Return the platform, having asked it once in this run whose credentials these are."""
        platform = self._platform(destination)
        if destination.name not in self._accounts:
            if platform.asks_for and not platform.credentials.values:
                raise Unauthorized(f"Not connected; run `postonce connect {destination.name}`")
            try:
                account = platform.identify()
            except NotStored:
                raise
            except Unavailable as problem:
                raise AccountUnavailable(problem.reason, retry_at=problem.retry_at) from None
            if account.id != destination.account_id:
                raise Unauthorized(
                    f"The credentials are those of {account.id}, not of {destination.account_id}"
                )
            self._accounts[destination.name] = account
            self._store(replace(self.state, warning=self.scrub(account.warning)[:MAX_TEXT]))
        return platform

    def live_style(self, destination: Destination) -> Style:
        """Return the style of the account's own server, and keep its limit for ingest to read."""
        platform = self.check_account(destination)
        style = platform.live_style()
        usual = style.limit == platform.style(destination).limit
        self._store(replace(self.state, text_limit=None if usual else style.limit))
        return style

    def where_to_look(self, destination: Destination) -> str:
        """Return where a person can see the account's posts. The platform is not asked."""
        return self._platform(destination).where_to_look()

    def scrub(self, text: str) -> str:
        """Take the account's secrets out of a message."""
        if self._credentials is None:
            return text
        return self._credentials.scrub(text, keep=self.name.partition(":")[2])

    def halt(self, problem: Problem) -> float:
        """Make every effect of the account wait, so that its queue keeps order. Returns the end."""
        now = self._run.clock.now()
        random = self._run.runtime.random
        longest = HOUR if isinstance(problem, Throttled) else LONGEST_OWN_WAIT
        until = now + retry_seconds(self.state.failures, random, longest)
        if problem.retry_at is not None:
            until = min(max(problem.retry_at, now), now + LONGEST_NAMED_WAIT) + random.uniform(1, 5)
        self.halted = True
        self._store(replace(self._with_problem(problem), wait_until=until))
        return until

    def worked(self) -> None:
        """Clear the account's problem, since a post has gone out."""
        self._store(self._without_problem())

    def daily_check(self) -> None:
        """Check the account, daily. That also renews a token that would lapse unused."""
        now = self._run.clock.now()
        destinations = self._run.config.destinations.values()
        destination = next((each for each in destinations if each.lane == self.name), None)
        if destination is None:
            self._store(LaneState(lane=self.name))
            return
        try:
            self.check_account(destination)
        except Exception as error:
            wait = MINUTE if isinstance(error, NotStored) else HOUR  # Memory does not last.
            self._store(replace(self._with_problem(as_problem(error)), due=now + wait))
            return
        account = self._accounts[destination.name]
        state = (
            self.state
            if self.state.kind == "throttled" and self._waits(now)
            else self._without_problem()
        )
        self._store(
            replace(
                state,
                due=now + DAY,
                expires_at=account.expires_at,
                expiry_advice=account.expiry_advice,
            )
        )

    def check_again(self, due: float) -> None:
        """Set when the daily check is next due."""
        self._store(replace(self.state, due=due))

    def note_released(self, released: dict[str, float]) -> None:
        """Store which posts an edit of the config has lately let go."""
        self._store(replace(self.state, released=released))

    def _waits(self, now: float) -> bool:
        return self.state.wait_until > now

    def _without_problem(self) -> LaneState:
        return replace(self.state, problem=None, kind=None, since=None, failures=0, wait_until=0.0)

    def _with_problem(self, problem: Problem) -> LaneState:
        kind: Literal["credentials", "settings", "throttled", "unavailable", "unsaved"]
        kind = "unsaved" if isinstance(problem, NotStored) else "unavailable"
        if isinstance(problem, Misconfigured):
            kind = "settings"
        elif isinstance(problem, Unauthorized | Throttled):
            kind = "credentials" if isinstance(problem, Unauthorized) else "throttled"
        return replace(
            self.state,
            problem=self.scrub(problem.reason)[:MAX_TEXT],
            kind=kind,
            since=self.state.since or self._run.clock.now(),
            failures=self.state.failures + 1,
        )

    def _store(self, state: LaneState) -> None:
        if state != self.state:
            self.state = state
            self._run.ledger.control.save_lane(state)
