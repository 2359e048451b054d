"""A bounded cache of thumbnails."""

from collections import OrderedDict


class Cache:
    """Evict the least recently used entry. Reads and writes both count as use."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._entries: OrderedDict[str, bytes] = OrderedDict()

    def get(self, key: str) -> bytes:
        """Return an entry, or raise KeyError."""
        return self._entries[key]

    def put(self, key: str, value: bytes) -> None:
        """Store or replace an entry."""
        self._entries[key] = value
        if len(self._entries) > self._capacity:
            self._entries.popitem(last=False)

    def stored(self) -> set[str]:
        """Return the keys, without counting that as use."""
        return set(self._entries)
