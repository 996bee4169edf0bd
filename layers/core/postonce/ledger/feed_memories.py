"""Stores each feed's memory in two blobs that take turns, so that its storage stays flat.

A run writes the blob that the feed's state does not name, and then switches the state to it. So a
crash in between harms nothing. The state also holds the blob's digest. That differs if the table
was restored to an earlier time, or if a run that lost a race wrote late.

Earlier releases stored each version under its hash. Those blobs are never overwritten.
"""

from hashlib import sha256

import msgspec
from msgspec.structs import replace

from postonce.ledger.content import INLINE_BYTES
from postonce.ledger.items import FeedState
from postonce.storage.stores import BlobStore


class FeedMemories:
    def __init__(self, blobs: BlobStore) -> None:
        self._blobs = blobs

    def load[T](self, state: FeedState, kind: type[T]) -> tuple[T, bool] | None:
        """Return the feed's memory, and whether it is the very one that was saved with `state`.

        Returns None if its blob is missing or damaged.
        """
        if not isinstance(state.memory, str):
            return msgspec.convert(state.memory, kind), True
        if (data := self._blobs.get(state.memory)) is None:
            return None
        try:
            memory = msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError:
            return None
        return memory, state.memory_digest in (None, _digest(data))

    def store(self, state: FeedState, memory: object) -> FeedState:
        """Store the memory if it is large, and return the state to save for it to count."""
        data = msgspec.json.encode(memory)
        if len(data) <= INLINE_BYTES:
            return replace(state, memory=msgspec.json.decode(data, type=dict), memory_digest=None)
        # With the time, another ledger's first read of the same feed overwrites neither.
        first, second = (f"sources/{state.id}-{state.created_at:.0f}-{turn}" for turn in "ab")
        key = second if state.memory == first else first
        self._blobs.put(key, data)
        return replace(state, memory=key, memory_digest=_digest(data))


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]
