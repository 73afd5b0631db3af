"""The records that were predicted, kept for a while so that feedback needs only their ids."""

import collections
import contextlib
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from river_shorttext.serve.errors import DiskError
from river_shorttext.serve.form import Record, as_json
from river_shorttext.serve.lines import Lines

MOST_BYTES = 2**29


class Kept(NamedTuple):
    record: Record
    answer: Any


class _Call(msgspec.Struct, array_like=True, gc=False):
    """A line holds all the records of one call, which is far quicker than a line for each."""

    time: float
    ids: list[str]
    columns: dict[str, list[Any]]
    answers: list[Any]


_decoded = msgspec.json.Decoder(_Call).decode


class Records:
    """The latest record under each id. Ids are found in memory, and the rest on the disk."""

    def __init__(self, folder: Path, most: int, seconds: float) -> None:
        self._lines, self._most, self._seconds = Lines(folder), most, seconds
        self._calls: collections.deque[tuple[int, float, tuple[str, ...], int]]
        self._calls = collections.deque()  # each one's place, time, ids and bytes
        self._latest: dict[str, int] = {}
        self._count = self._bytes = 0
        self._lock = threading.Lock()
        for place, line in self._lines:
            with contextlib.suppress(msgspec.DecodeError, ValueError):  # expired, or torn
                self._note(place, _decoded(line), len(line))
        self._latest.pop("", None)  # stands for those that were erased
        self.tidy()

    def __len__(self) -> int:
        return len(self._latest)

    def __contains__(self, key: str) -> bool:
        with self._lock:
            return key in self._latest

    def add(self, ids: list[str], columns: dict[str, list[Any]], answers: list[Any]) -> None:
        line = as_json(call := _Call(time.time(), ids, columns, answers)) + b"\n"
        with self._lock:
            self._note(self._lines.append(line), call, len(line))
            self._expire(call.time)

    def find(self, ids: list[str]) -> dict[str, Kept]:
        wanted, found = collections.defaultdict(set), {}
        with self._lock:
            for key in ids:
                wanted[self._latest.get(key)].add(key)
        for place in filter(None, wanted):
            call = self._read(place)
            for row in (row for row, key in enumerate(call.ids) if key in wanted[place]):
                record = {name: values[row] for name, values in call.columns.items()}
                found[call.ids[row]] = Kept(record, call.answers[row])
        return found

    def sample(self, size: int) -> dict[str, Record]:
        """Some of the latest."""
        ids: list[str] = []
        with self._lock:
            for *_, own, _ in reversed(self._calls):
                ids += own[-size:]
                if len(ids) >= size:
                    break
        return {key: kept.record for key, kept in self.find(ids[:size]).items()}

    def erase(self, key: str) -> bool:
        """Blank out every record that had this id, and say whether there was any."""
        calls = self._calls.copy() if key in self else ()
        for place, size in [(place, size) for place, _, ids, size in calls if key in ids]:
            call = self._read(place)
            for row in [row for row, own in enumerate(call.ids) if own == key]:
                call.ids[row] = ""
                for values in call.answers, *call.columns.values():
                    values[row] = 0  # the shortest JSON, so that the line fits its old place
            try:
                with self._lock:
                    if self._calls and place >= self._calls[0][0]:
                        self._lines.overwrite(place, as_json(call).ljust(size - 1) + b"\n")
            except OSError as error:
                raise DiskError(f"the record cannot be erased ({error.strerror})") from error
        self.tidy()  # one may just have expired
        with self._lock:
            return self._latest.pop(key, None) is not None

    def tidy(self) -> None:
        with self._lock:
            self._expire(time.time())
            self._lines.drop_before(self._calls[0][0] if self._calls else None)

    def close(self) -> None:
        self.tidy()
        self._lines.close()

    def _note(self, place: int, call: _Call, size: int) -> None:
        self._calls.append((place, call.time, tuple(call.ids), size))
        self._latest.update(dict.fromkeys(call.ids, place))
        self._count, self._bytes = self._count + len(call.ids), self._bytes + size

    def _expire(self, now: float) -> None:
        calls, latest = self._calls, self._latest
        while calls:
            place, when, ids, size = calls[0]
            is_surplus = self._count - len(ids) >= self._most or self._bytes > MOST_BYTES
            if not is_surplus and when > now - self._seconds:
                return
            calls.popleft()
            self._count, self._bytes = self._count - len(ids), self._bytes - size
            for key in ids:
                if (newest := latest.pop(key, place)) != place:
                    latest[key] = newest

    def _read(self, place: int) -> _Call:
        with self._lock:
            is_kept = self._calls and place >= self._calls[0][0]
            line = self._lines.read(place) if is_kept else None
        return _decoded(line) if line else _Call(0, [], {}, [])
