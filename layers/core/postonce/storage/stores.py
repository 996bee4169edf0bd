"""Everything that a home provides beside its items, and the bundle that holds them all."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Protocol

from postonce.storage.items import ItemStore


class BlobStore(Protocol):
    """Values too large for an item: article bodies, feed memories and the config."""

    def get(self, key: str) -> bytes | None:
        """Return the value, or None if there is none. Raises `StorageError`."""

    def has(self, key: str) -> bool:
        """Say whether there is a value, without reading it. Raises `StorageError`."""

    def put(self, key: str, data: bytes) -> None:
        """Store the value. Raises `StorageError`."""

    def share(self, key: str, data: bytes, *, mime: str, seconds: int) -> str:
        """Store a file, and return a URL from which anyone can download it for so long."""


class SecretStore(Protocol):
    """Values that only the writer may read."""

    def get(self, name: str) -> str | None: ...

    def put(self, name: str, value: str, *, description: str) -> None: ...


class Pin(Protocol):
    """The id of the item store that the home has been writing to, kept outside that store."""

    def get(self) -> str | None: ...

    def set(self, store_id: str) -> None: ...


class WakeUps(Protocol):
    def wake_writer(self, keys: Sequence[str]) -> None:
        """Ask the writer to look at these effects now. If that is lost, its next tick does."""


@dataclass(frozen=True)
class Subscribers:
    """The addresses, in lower case, that get alerts or have been asked whether they want to."""

    confirmed: frozenset[str]
    pending: frozenset[str]


class Alerts(Protocol):
    """The way in which findings reach a person."""

    confirms_by_email: bool
    """Whether an address alone is enough, once its owner has followed a link."""

    def subscribers(self) -> Subscribers: ...

    def invite(self, address: str) -> bool:
        """Send the address a request to confirm. Returns False if it is no usable address."""

    def invite_command(self, address: str) -> str:
        """Return the shell command with which a person can do what `invite` does."""

    def remove(self, address: str) -> None:
        """Send the address nothing more. If that fails, it stays among the subscribers."""

    def send(self, subject: str, message: str) -> None: ...


@dataclass(frozen=True, kw_only=True)
class DroppedEvent:
    """An event that a function kept failing on, until the home gave up."""

    id: str
    handle: str
    """What `DroppedEvents.forget` needs."""
    function: str = ""
    """Empty if the record could not be understood."""
    event: Any = None
    why: str = ""
    at: float | None = None


class DroppedEvents(Protocol):
    def waiting(self) -> Iterable[DroppedEvent]:
        """Yield them. Forgetting one on the way makes room for the next to be seen."""

    def forget(self, event: DroppedEvent) -> None: ...

    def read_command(self) -> str:
        """Return the shell command that shows them."""

    def forget_command(self) -> str:
        """Return the shell command that forgets them all."""


@dataclass(frozen=True, kw_only=True)
class Stores:
    """One home's implementation of each interface."""

    items: ItemStore
    blobs: BlobStore
    secrets: SecretStore
    pin: Pin
    wake_ups: WakeUps
    alerts: Alerts
    dropped: DroppedEvents
    sharing_commits: Callable[[], AbstractContextManager[None]] = nullcontext
    """A block whose writes need be durable, and visible to others, only when it ends.

    Nothing in it may send, answer a person, or wait for the network.
    """
