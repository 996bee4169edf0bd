"""Requests that set a project up and check it: accounts, feeds, alerts and health."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal

from msgspec import convert, to_builtins

from postonce.errors import InputError
from postonce.model.events import TrialPost
from postonce_client.errors import Failure, NotDeployed
from postonce_client.explaining import explained, explaining
from postonce_client.project import config_file
from postonce_client.requests.base import Requester
from postonce_client.results import (
    AccountCheck,
    Connection,
    Health,
    SourceRead,
    Summary,
    TrialOutlook,
)

if TYPE_CHECKING:
    from postonce.platforms.connecting import Person

TEST_SUBJECT = "postonce: a test"
TEST_ALERT = "This is a test. Findings about {name} will arrive in this way."


class Checking(Requester):
    """The part of `Client` behind `connect`, `doctor` and `health`."""

    @explaining()
    def connect(self, destination: str, credentials: "Mapping[str, str] | Person") -> Connection:
        """Verify a destination's credentials, store them, and have the writer try them.

        Given a person instead, the platform leads them to the credentials first, through their
        browser where it can. If the config names no `account` for the destination, it is filled in.
        """
        from postonce_client import accounts

        settings: Mapping[str, str] = {}
        if not isinstance(credentials, Mapping):
            credentials, settings = accounts.obtain(
                self.home, self.config_path, destination, credentials
            )
        stored, account, filled_in = accounts.store(
            self.home, self.config_path, destination, credentials, settings
        )
        step: Literal["deploy", "upload", "run"] = "run"
        problem = None
        try:
            own = [each for each in self._check(stored.name) if each.account == stored.lane]
            step, problem = ("run", own[0].problem) if own else ("upload", None)
        except NotDeployed:
            step = "deploy"
        except InputError:
            step = "upload"
        except Exception as error:
            problem = str(explained(error))
        return Connection(
            destination=stored.name,
            account=account,
            filled_in=filled_in,
            next=step,
            problem=problem,
            setup=accounts.setup_steps(self.home, config_file.load(self.config_path), stored),
        )

    @explaining()
    def check(self, destination: str | None = None, *, rights: bool = False) -> list[AccountCheck]:
        """Have the writer try the credentials of one destination, or of all, now.

        With `rights` it also asks what they allow, and reads the account's latest posts.
        """
        return self._check(destination, rights=rights)

    @explaining()
    def check_feeds(self) -> list[SourceRead]:
        """Have ingest fetch and parse every feed, and take nothing in."""
        return convert(self._ask("ingest", {"action": "check-feeds"})["sources"], list[SourceRead])

    @explaining()
    def trial_outlook(self, request: TrialPost) -> TrialOutlook:
        """Ask the writer what a trial post would leave behind. Raises if it would refuse one."""
        return convert(
            self._ask("publish", self._trial_event(request) | {"check": True}), TrialOutlook
        )

    @explaining()
    def trial(self, request: TrialPost) -> Summary:
        """Have the writer start a trial post, or take the one with this `id` as far as it can."""
        return self._change(self._trial_event(request)).effects[0]

    @explaining()
    def audit(self) -> None:
        """Have the writer read the latest posts back. `health` then reports what it found."""
        changed = self._change({"action": "audit"})
        while changed.more:
            changed = self._change({"action": "run"})

    @explaining()
    def health(self) -> Health:
        """Find what is late, stuck or about to expire. Nobody is alerted."""
        return convert(self._ask("health", {"action": "run"}), Health)

    @explaining()
    def subscribe(self) -> Health:
        """Invite the `alert` address now and unsubscribe earlier ones, then do as `health` does."""
        return convert(self._ask("health", {"action": "subscribe"}), Health)

    @explaining()
    def test_alerts(self) -> None:
        """Send a test in the way that alerts travel. Raises `Failure` if nobody would get it."""
        alerts = self.home.runtime.stores.alerts
        if not alerts.subscribers().confirmed:
            raise Failure("No address has confirmed that it wants alerts. See `postonce health`.")
        alerts.send(TEST_SUBJECT, TEST_ALERT.format(name=self.home.name))

    def _trial_event(self, request: TrialPost) -> dict[str, Any]:
        return {**to_builtins(request), "action": "trial", "who": self.home.who}

    def _check(self, destination: str | None, *, rights: bool = False) -> list[AccountCheck]:
        event = {"action": "check", "destination": destination}
        # An earlier release knows no `rights`, and `connect` must still work on it.
        reply = self._ask("publish", {**event, "rights": True} if rights else event)
        return convert(reply["accounts"], list[AccountCheck])
