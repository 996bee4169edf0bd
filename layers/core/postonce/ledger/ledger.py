"""The ledger as one object."""

from postonce.ledger.articles import Articles
from postonce.ledger.content import Content
from postonce.ledger.control import ControlItems
from postonce.ledger.effects import Effects
from postonce.ledger.feed_memories import FeedMemories
from postonce.ledger.history import History
from postonce.ledger.lines import Lines
from postonce.ledger.ownership import Ownership
from postonce.ledger.slots import Slots
from postonce.ledger.unanswered import UnansweredRequests
from postonce.runtime import Runtime


class Ledger:
    """Everything that one home has stored. The history credits each change to `who`."""

    def __init__(self, runtime: Runtime, who: str) -> None:
        items = runtime.stores.items
        self.runtime = runtime
        self.history = History(runtime, who)
        self.lines = Lines(items)
        self.effects = Effects(runtime, self.history, self.lines)
        self.ownership = Ownership(items)
        self.unanswered = UnansweredRequests(items)
        self.slots = Slots(items)
        self.control = ControlItems(items, self.history)
        self.content = Content(runtime.stores.blobs)
        self.articles = Articles(items, self.effects, self.content, runtime.clock)
        self.feed_memories = FeedMemories(runtime.stores.blobs)

    def id(self) -> str:
        """Identify this very ledger. A restored copy has another id."""
        return self.runtime.stores.items.id()

    def pinned_id(self) -> str | None:
        """Return the id of the ledger that the home has been writing to, if it has written."""
        return self.runtime.stores.pin.get()

    def pin(self, ledger_id: str) -> None:
        self.runtime.stores.pin.set(ledger_id)

    def is_replaced(self) -> bool:
        """Whether another ledger is pinned, so that the writer sends nothing. It only reads."""
        return self.pinned_id() not in (None, self.id())

    def is_pinned(self) -> bool:
        """Whether this is the ledger that the home has always used. The first call pins it.

        A restored or replaced one has forgotten posts, which is why its id is kept outside it.
        """
        actual, expected = self.id(), self.pinned_id()
        if expected is None:
            self.pin(actual)
        return expected in (None, actual)
