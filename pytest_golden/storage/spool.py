"""Temporary on-disk storage, which keeps memory use independent of the length of answers."""

import os
import pickle
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from pytest_golden.models.keys import ItemKey
from pytest_golden.models.results import Attempt, Status


class Spool[T]:
    """A key-value store in a temporary file, which is unnamed because it has unredacted answers."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed by `close`)
        # The offset and size of each pickle, or the pickle itself if the write failed.
        self._entries: dict[str, tuple[int, int] | bytes] = {}
        self._lock = threading.Lock()

    def put(self, key: str, value: T) -> None:
        """Store `value` under `key`, in memory if the disk is full."""
        payload = pickle.dumps(value)
        self._entries[key] = payload
        with self._lock, suppress(OSError):
            offset = self._file.seek(0, os.SEEK_END)
            if self._file.write(payload) == len(payload):
                self._entries[key] = offset, len(payload)

    def __getitem__(self, key: str) -> T:
        entry = self._entries[key]
        payload = self._read_bytes(*entry) if isinstance(entry, tuple) else entry
        value: T = pickle.loads(payload)
        return value

    def close(self) -> None:
        self._file.close()

    def _read_bytes(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)


class AttemptCache:
    """Spooled attempts, by item key and attempt number."""

    def __init__(self) -> None:
        self._spool = Spool[Attempt]()
        self._priorities: dict[ItemKey, dict[int, tuple[bool, bool]]] = defaultdict(dict)

    def add(self, attempts: Iterable[tuple[ItemKey, Attempt]]) -> None:
        """Store `attempts`. One replaces an attempt with its number only at a higher priority."""
        for key, attempt in attempts:
            priority = _get_priority(attempt)
            cached_priority = self._priorities[key].get(attempt.number)
            if cached_priority is None or priority > cached_priority:
                self._priorities[key][attempt.number] = priority
                self._spool.put(_format_spool_key(key, attempt.number), attempt)

    def discard(self, key: ItemKey) -> None:
        self._priorities.pop(key, None)

    def __contains__(self, key: ItemKey) -> bool:
        return key in self._priorities

    def __getitem__(self, key: ItemKey) -> dict[int, Attempt]:
        """Return the attempts of `key` in ascending order of number; none for an unknown key."""
        numbers = sorted(self._priorities.get(key, ()))
        return {number: self._spool[_format_spool_key(key, number)] for number in numbers}

    def close(self) -> None:
        self._spool.close()


def _get_priority(attempt: Attempt) -> tuple[bool, bool]:
    """Return a sort key that ranks a scored `attempt` highest, then one with an answer."""
    return attempt.status is not Status.ERROR, attempt.answer is not None


def _format_spool_key(key: ItemKey, attempt_number: int) -> str:
    return f"{key} {attempt_number}"
