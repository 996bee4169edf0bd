"""The client for a local project, where a caller also has to keep the schedules."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from postonce.errors import InputError
from postonce.model.effect import IN_LINE
from postonce.storage.errors import StorageError
from postonce_client.client import Client
from postonce_client.errors import Failure
from postonce_client.explaining import explaining
from postonce_client.local import alerts, config_checks
from postonce_client.local.home import TICK, LocalHome
from postonce_client.project import config_file
from postonce_client.requests.checking import TEST_ALERT, TEST_SUBJECT
from postonce_client.results import Changed, FeedsRead, Round


class LocalClient(Client):
    """`Client.open` returns this for a project whose home is this machine."""

    home: LocalHome

    @explaining()
    def run(
        self, *, feeds_read: Callable[[FeedsRead], None] = lambda read: None, attended: bool = True
    ) -> Round:
        """Do one round of all three schedules. Health has its turn even if the others fail."""
        try:
            with suppress(InputError):
                self._tell_of_limits()
            return super().run(feeds_read=feeds_read, attended=attended)
        finally:
            if self.home.schedule.take_turn("health", early=True):
                try:
                    self.send_alerts()
                except InputError:
                    pass  # The round has failed for the same reason.
                except Failure as failure:
                    self.home.progress(str(failure))

    @explaining()
    def tick(self) -> Changed:
        """Have the writer send what is due, as its schedule does."""
        return self._change(TICK)

    @explaining()
    def send_alerts(self) -> None:
        """Have health look, and alert a person to what is new, as its schedule does."""
        self._ask("health", TICK)

    @explaining()
    def set_alerts(self, urls: Sequence[str]) -> None:
        """Replace the alert channels with these Apprise URLs, if a test reaches each of them."""
        if len(urls) > alerts.MOST_CHANNELS:
            raise InputError(f"Give at most {alerts.MOST_CHANNELS} URLs.")
        for url in urls:
            alerts.channel(url)
        self._test(urls, "Nothing was stored.")
        self.home.alerts.replace_channels(urls)

    @explaining()
    def test_alerts(self) -> None:
        """Send a test on every alert channel. Raises `Failure` unless each takes it."""
        if not (urls := self.home.alerts.channels()):
            raise Failure("No alert channel is set. Run `postonce alerts`.")
        self._test(urls, "To replace the channels, run `postonce alerts`.")

    @explaining()
    def unconnected(self) -> list[str]:
        """Return the names of the destinations that have no account or no credentials yet."""
        from postonce.delivery.vault import secret_name

        destinations = config_file.load(self.config_path).destinations.values()
        stored = self.home.secrets.get
        return [d.name for d in destinations if not (d.account and stored(secret_name(d)))]

    @explaining()
    def recover(self) -> Changed:
        changed = super().recover()
        self.home.remember()
        return changed

    def is_moving(self) -> bool:
        """Whether the ledger is known to be moving to AWS, or to have moved."""
        try:
            return bool(self.home.database.move()[0])
        except StorageError:
            return False  # A backup may have it locked. If that lasts, the next run says so.

    def _test(self, urls: Sequence[str], advice: str) -> None:
        message = TEST_ALERT.format(name=self.home.name)
        if problems := self.home.alerts.send_to(urls, TEST_SUBJECT, message):
            raise Failure("\n".join([*problems, advice]))

    def _tell_of_limits(self) -> None:
        """Say what a config that is new to the ledger cannot do without AWS."""
        config = self.config()
        if self._ledger.control.read().applied.digest != config.digest:
            for sentence in config_checks.limits(config):
                self.home.progress(sentence)

    def _writer_event(self, keys: list[str], *, attended: bool) -> dict[str, object]:
        """Return a plain tick unless a wait can be cut short, so that cron fills no history."""
        ledger, now = self._ledger, self.now()
        later = ledger.effects.listed("due", since=now, until=IN_LINE)
        backing_off = any(each.backoff for each in later) or any(
            lane.wait_until > now for lane in ledger.control.read().lanes.values()
        )
        hurry = self.home.schedule.may_hurry(backing_off=backing_off) or (attended and backing_off)
        # An idle tick would not say that a restored ledger is halted.
        if hurry or ledger.pinned_id() != ledger.id():
            return super()._writer_event(keys, attended=attended)
        return dict(TICK)
