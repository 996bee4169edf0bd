"""Runs a project's functions on this machine, over the one ledger that the project records."""

import os
import pwd
import shlex
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from random import SystemRandom
from typing import TYPE_CHECKING, Any, NoReturn, Self

from postonce.clock import HOUR, MINUTE
from postonce.config import deployed
from postonce.errors import InputError
from postonce.handlers import clients, entry
from postonce.model.responses import Reply
from postonce.runtime import Runtime
from postonce.storage.errors import StorageError
from postonce.storage.stores import Stores
from postonce_client.errors import Failure
from postonce_client.home import Function, Progress
from postonce_client.local import alarm, config_checks, late_sends, locks, processes, project_path
from postonce_client.local.alerts import AppriseAlerts
from postonce_client.local.database import Database
from postonce_client.local.deadline import Deadline
from postonce_client.local.folders import Folders, read_if_any, write_private
from postonce_client.local.items import SqliteItems
from postonce_client.local.log_file import logging_to
from postonce_client.local.network import Network
from postonce_client.local.schedule import Schedule
from postonce_client.local.stores import FilePin, FileSecrets, NoDroppedEvents
from postonce_client.project import config_file, home_record
from postonce_client.project.home_record import OnThisMachine

if TYPE_CHECKING:
    from postonce.platforms.base import SetupStep

TIMEOUTS: dict[Function, int] = {"ingest": 120, "publish": 120, "health": 60}
"""In seconds, as in template.yaml."""
PATIENCE_SECONDS = 10 * MINUTE
TICK = {"detail-type": "Scheduled Event"}


class LocalHome:
    """The `Home` that is one ledger on one machine.

    It takes the place of the AWS guard with a rule of its own: without that very ledger nothing
    runs, and only `create` makes one.
    """

    sandboxed = False
    follows_config_file = True

    def __init__(self, config_path: Path, record: OnThisMachine, progress: Progress) -> None:
        self.config_path = config_path.absolute()
        self.record = record
        self.name = self.config_path.resolve().parent.name or "postonce"
        self.folders = Folders.of(record.ledger)
        self.database = Database(self.folders)
        self.schedule = Schedule(self.folders)
        self.secrets = FileSecrets(self.folders.data / "secrets")
        self.alerts = AppriseAlerts(self.secrets, self._alert_address)
        self.in_subprocesses = False
        """Set by a caller that lives long, and so should not keep what the functions import."""
        self.progress = progress
        self._unsaved_secrets: dict[str, Any] = {}
        if not self.folders.ledger.is_file():
            advice = (
                "If a timer ran this, give it your shell's HOME, XDG_DATA_HOME and XDG_STATE_HOME."
                if record.machine == this_machine()
                else "Run the command there."
            )
            raise InputError(
                f"This project's home is the ledger of {record.machine}, and {this_machine()} has"
                f" none at {self.folders.ledger}. Nothing was done, since a second ledger would"
                f" post things again. {advice} To move or restore the ledger, see docs/local.md."
            )
        self.folders.make_private()
        try:
            name = self.database.name()
        except StorageError as error:
            self._send_alarm(error)
            raise
        if name != record.ledger:
            raise InputError(
                f"{self.folders.ledger} is another project's ledger. Nothing was done. Put this"
                " project's own back; see docs/local.md."
            )
        project_path.claim(self.folders, self.config_path)

    @classmethod
    def of(cls, config_path: Path, progress: Progress = lambda sentence: None) -> Self:
        """Open the home of a local project. Raises `InputError` for any other."""
        record = home_record.read(config_path.parent)
        if not isinstance(record, OnThisMachine):
            raise InputError(
                f"{config_path.parent.absolute()} is no local project, and this command is for"
                " those. `postonce init DIR --local` makes one."
            )
        return cls(config_path, record, progress)

    @classmethod
    def create(cls, config_path: Path, progress: Progress) -> Self:
        """Make a new, empty ledger, and record it in the project as its home."""
        record = OnThisMachine(ledger=os.urandom(8).hex(), machine=this_machine())
        Database(Folders.of(record.ledger)).create()
        home_record.write(config_path.parent, record)
        return cls(config_path, record, progress)

    @classmethod
    def of_ledger(cls, ledger_id: str, config_path: Path) -> Self:
        """Open a ledger that is known to be this config's, without the project's record."""
        record = OnThisMachine(ledger=ledger_id, machine=this_machine())
        return cls(config_path, record, lambda sentence: None)

    @property
    def ledger_name(self) -> str:
        return f"ledger {self.folders.ledger}"

    @cached_property
    def who(self) -> str:
        return this_machine()

    @cached_property
    def outside(self) -> clients.Outside:
        return clients.outside({})._replace(aws=_no_aws)

    @cached_property
    def runtime(self) -> Runtime:
        self._require_not_moved()
        outside = self.outside._asdict()
        return Runtime(stack=self.name, stores=self._stores(), random=SystemRandom(), **outside)

    def sign_in(self) -> str:
        self._require_not_moved()
        parsed = config_file.load(self.config_path)
        config_checks.require_no_aws(parsed)
        for sentence in config_checks.limits(parsed):
            self.progress(sentence)
        return self.who

    def forget_sign_in(self) -> None:
        """Do nothing, since nobody signs in to their own machine."""

    def remember(self) -> None:
        """Record that the ledger is on this machine, as it may have been brought here."""
        if self.record.machine != self.who:
            self.record = OnThisMachine(ledger=self.record.ledger, machine=self.who)
            home_record.write(self.config_path.parent, self.record)

    def schedule_step(self, *, overdue: bool) -> "SetupStep | None":
        from postonce.platforms.base import SetupStep

        if self.schedule.seconds_idle() < HOUR:
            return None
        # It is no failure, since a timer may run it less often, or the machine may have slept.
        text = "The writer works, but neither `serve` nor a timer has run it in the last hour"
        return SetupStep(text=text, command="postonce serve", required=False)

    def alerts_step(self) -> "SetupStep":
        from postonce.platforms.base import SetupStep

        return SetupStep(text="Choose where alerts go", command="postonce alerts")

    def invoke(self, function: Function, event: Mapping[str, Any]) -> Reply:
        if self.in_subprocesses:
            return processes.invoke(self.record.ledger, self.config_path, function, event)
        with self.turn(function):
            return self.run_here(function, event)

    @contextmanager
    def turn(self, function: Function) -> Iterator[None]:
        """Wait until the function may run. One writer runs at a time, as on Lambda."""
        with ExitStack() as stack:
            if function == "publish":
                lock = locks.holding(
                    self.folders.data / "writer.lock",
                    patience_seconds=PATIENCE_SECONDS,
                    on_long_wait=lambda: self.progress("Waiting for the writer to finish…"),
                )
                try:
                    stack.enter_context(lock)
                except locks.Busy:
                    raise Failure(
                        f"The writer stayed busy for {PATIENCE_SECONDS / MINUTE:.0f} minutes, so"
                        " nothing was done. Look for a postonce process that is suspended."
                    ) from None
            yield

    def run_here(self, function: Function, event: Mapping[str, Any]) -> Reply:
        """Run the function's own handler in this process. The caller has its `turn`."""
        self._require_not_moved()
        writing = function == "publish"
        if writing and (objection := late_sends.objection(self.folders.state, event)):
            return objection
        handle = import_module(f"postonce.handlers.{function}").handle
        deadline = Deadline(TIMEOUTS[function])
        with closing(Network(deadline)) as network, logging_to(self.folders.state / "log.jsonl"):
            runtime = self._runtime_until(deadline, network)
            try:
                return entry.answer(function, dict(event), deadline, handle, lambda _: runtime)
            except Exception as error:
                self._send_alarm(error)
                raise Failure(
                    f"{function} failed: {str(error).rstrip('.')}. Nothing is lost or sent twice;"
                    f" the log is in {self.folders.state}."
                ) from error
            finally:
                if writing and deadline.has_passed():
                    late_sends.note_waking(self.folders.state)

    def _runtime_until(self, deadline: Deadline, network: Network) -> Runtime:
        def feeds() -> list[str]:
            return [each.feed for each in deployed.load(self.runtime).sources.values() if each.feed]

        return Runtime(
            stack=self.name,
            stores=self._stores(),
            clock=deadline,
            random=SystemRandom(),
            aws=_no_aws,
            platform_transport=network.direct,
            web_transport=lambda: network.around(feeds()),
            feed_transport=lambda feed: network.around([feed]),
            open_socket=network.open_socket,
            unsaved_secrets=self._unsaved_secrets,
            project_option=shlex.join(["--config", str(self.config_path)]),
        )

    def _stores(self) -> Stores:
        return Stores(
            items=SqliteItems(self.database),
            blobs=config_checks.BlobsAndConfigFile(self.database, self.config_path),
            secrets=self.secrets,
            pin=FilePin(self.database),
            wake_ups=processes.BackgroundWakeUps(
                self.record.ledger, self.config_path, self.folders.data / "woken.lock"
            ),
            alerts=self.alerts,
            dropped=NoDroppedEvents(),
            sharing_commits=self.database.sharing_commits,
        )

    def _send_alarm(self, error: Exception) -> None:
        with logging_to(self.folders.state / "log.jsonl"):
            alarm.send(self.alerts, self.folders.state, self.config_path.parent, error)

    def _alert_address(self) -> str | None:
        """Return the config's `alert`, or the last one seen if the config is broken."""
        remembered = self.folders.state / "alert"
        with suppress(InputError):
            address = config_file.load(self.config_path).alert or ""
            if address != (read_if_any(remembered) or ""):
                with suppress(OSError):
                    write_private(remembered, address)
            return address or None
        return read_if_any(remembered) or None

    def _require_not_moved(self) -> None:
        if target := self.database.move()[0]:
            raise InputError(
                f"This project is moving, or has moved, to {target}, so nothing runs here any more."
                " `postonce deploy` finishes the move."
            )


def this_machine() -> str:
    """Return the user and the host, as in `ada@laptop`."""
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # As in a container that runs under a bare number.
        user = str(os.getuid())
    return f"{user}@{os.uname().nodename}"[:300]


def _no_aws(service: str, **options: Any) -> NoReturn:
    raise InputError(f"A local project cannot use AWS's {service}")
