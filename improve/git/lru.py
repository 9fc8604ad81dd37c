"""A cache that drops what was least recently used. Unlike `functools`', it can be looked into."""

import threading
from typing import Generic, TypeVar

_K = TypeVar("_K")
_V = TypeVar("_V")


class LruCache(Generic[_K, _V]):
    """Holds the latest few entries. Threads may share it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._entries: dict[_K, _V] = {}

    def get(self, key: _K) -> _V | None:
        with self._lock:
            if key in self._entries:
                self._entries[key] = self._entries.pop(key)
            return self._entries.get(key)

    def put(self, key: _K, value: _V) -> None:
        with self._lock:
            self._entries[key] = value
            if len(self._entries) > self._size:
                oldest = next(iter(self._entries))
                del self._entries[oldest]

    def items(self) -> list[tuple[_K, _V]]:
        """List the entries, the latest first."""
        with self._lock:
            return list(reversed(self._entries.items()))
