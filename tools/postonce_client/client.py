"""The client: one typed method for each thing that a person can ask of a project."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec import convert
from msgspec.structs import replace

from postonce.config.deployed import CONFIG_KEY
from postonce.errors import InputError
from postonce.model.effect import Effect
from postonce_client.explaining import explaining
from postonce_client.home import Progress
from postonce_client.local import project_path
from postonce_client.project import config_file, home_record
from postonce_client.requests.checking import Checking
from postonce_client.requests.deciding import Deciding
from postonce_client.requests.submitting import Submitting
from postonce_client.results import (
    RECENT,
    Changed,
    Evidence,
    FeedsRead,
    Paused,
    Round,
    Summary,
)


class Client(Submitting, Deciding, Checking):
    """A project's home, and the requests that can be made of its functions.

    Every change is made by a function, never from here, so the rules hold whoever calls. A method
    that takes a `version` raises `Declined` unless that is still the current one.
    """

    @staticmethod
    @explaining()
    def open(
        config_path: Path | str = config_file.USUAL,
        *,
        stack: str | None = None,
        environment: Mapping[str, str] = os.environ,
        progress: Progress = lambda sentence: None,
    ) -> "Client":
        """Return the client for the project whose config is at this path, wherever its home is.

        With a sandbox's variables in `environment`, it is the client for that sandbox.
        """
        path = Path(config_path)
        record = None if environment.get("POSTONCE_SANDBOX") else project_path.record_for(path)
        if isinstance(record, home_record.OnThisMachine):
            from postonce_client.local.home import LocalHome
            from postonce_client.local_client import LocalClient

            if stack:
                raise InputError("--stack: This project's home is this machine, not a stack.")
            return LocalClient(LocalHome(path, record, progress), path)
        from postonce_client.aws.home import AwsHome

        return Client(AwsHome(path.parent, stack, environment, progress), path)

    @explaining()
    def read_feeds(self) -> FeedsRead:
        """Have ingest take up the config and read every feed now. Nothing is sent."""
        return convert(self._ask("ingest", {"action": "run"}), FeedsRead)

    @explaining()
    def run(
        self, *, feeds_read: Callable[[FeedsRead], None] = lambda read: None, attended: bool = True
    ) -> Round:
        """Read the feeds, tell `feeds_read` how that went, and send everything that is due.

        It cuts our own backoff short. In a local project, a timer's run is not `attended`, and
        does so only the first few times.
        """
        read = self.read_feeds()
        feeds_read(read)
        effects = {effect.key: effect for article in read.articles for effect in article.effects}
        seen: set[tuple[str, str]] = set()
        event, more = self._writer_event(read.keys, attended=attended), True
        while more:
            sent = self._change(event)
            effects |= {effect.key: effect for effect in sent.effects}
            # Each run cuts our backoff short, so a slow outage alone could keep this going.
            reached = {(effect.key, effect.state) for effect in sent.effects}
            more = sent.more and not reached <= seen
            seen |= reached
        due, since = list(self._ledger.effects.listed("due")), self.now() - RECENT
        waiting = [each for each in due if each.state != "published"]
        recent = {
            each.key: each
            for each in (*due, *self._ledger.effects.listed("done", since=since))
            if each.state == "published"
            and each.posts[0].seen_at >= since
            and each.key not in effects
        }
        paused, disconnected = self._hindrances({effect.lane for effect in waiting})
        return Round(
            sources=read.sources,
            effects=list(effects.values()),
            recent=[Summary.of(each, self.now()) for each in recent.values()],
            waiting=len(waiting),
            paused=paused,
            disconnected=disconnected,
        )

    @explaining()
    def evidence(self, effect: Effect) -> Evidence:
        """Return what the ledger knows of the effect. One that is yet to be sent is composed."""
        found, config = super().evidence(effect), self._config_if_valid()
        if not (
            config and (effect.uncorrected or (effect.untouched and effect.state != "skipped"))
        ):
            return found
        from postonce.delivery.shown_post import ShownPost
        from postonce_client.as_shown import Previewer

        if effect.uncorrected:
            return replace(found, changes=Previewer(self).changes(effect, config))
        preview = Previewer(self).of_effect(effect, config) or ShownPost()
        text = tuple(part.text for part in preview.parts)
        return replace(found, text=text, beside_the_text=tuple(preview.beside_the_text()))

    @explaining()
    def pause(self, destination: str | None = None, *, version: int | None = None) -> Paused:
        """Stop sending, to one destination or to all. Articles are still taken in."""
        return self._set_paused("pause", destination, version)

    @explaining()
    def resume(self, destination: str | None = None, *, version: int | None = None) -> Paused:
        """Start sending again, to one destination or to all."""
        return self._set_paused("resume", destination, version)

    @explaining()
    def recover(self) -> Changed:
        """Accept a restored ledger, which leaves every destination paused."""
        return self._change({"action": "recover", "table_id": self._ledger.id()})

    @explaining()
    def upload_config(self, data: bytes) -> None:
        """Replace the config that the home runs on. `read_feeds` then applies it at once."""
        self.home.runtime.stores.blobs.put(CONFIG_KEY, data)

    def _writer_event(self, keys: list[str], *, attended: bool) -> dict[str, object]:
        return {"action": "run", "keys": keys}

    def _set_paused(self, action: str, destination: str | None, version: int | None) -> Paused:
        if version is None:
            version = self._ledger.control.read().pauses.revision
        event = {"action": action, "destination": destination, "version": version}
        return convert(self._ask("publish", event), Paused)

    def _hindrances(self, lanes: set[str]) -> tuple[list[str], dict[str, str]]:
        """Return these accounts' paused destinations, and those whose credentials fail."""
        paused, disconnected = [], {}
        if lanes and (config := self._config_if_valid()):
            state = self._ledger.control.read()
            for each in config.destinations.values():
                lane = state.lanes.get(each.lane)
                if each.lane in lanes and state.paused(each.lane):
                    paused.append(each.name)
                elif each.lane in lanes and lane and lane.kind == "credentials":
                    disconnected[each.name] = lane.problem or ""
        return paused, disconnected
