"""The current labels in order of arrival, and which checkpoints still agree with them."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from river_shorttext.serve.database import Database
from river_shorttext.serve.form import as_json

_SCHEMA_VERSION = 1
_SCHEMA = """
CREATE TABLE labels (
    position INTEGER PRIMARY KEY AUTOINCREMENT,  -- never used twice
    id NOT NULL UNIQUE,  -- a text; or a blob, where the record is the description of a class
    record TEXT NOT NULL,  -- JSON, like the next
    label TEXT NOT NULL,
    vector BLOB,  -- an encoder's, in float32
    was_right INTEGER,  -- whether the answer was, if there was one
    time REAL NOT NULL
);
CREATE TABLE checkpoints (position INTEGER PRIMARY KEY, file TEXT NOT NULL);  -- labels up to there
CREATE TABLE published (checksum BLOB PRIMARY KEY, position INTEGER NOT NULL);  -- the model's file
CREATE TABLE total (labels INTEGER NOT NULL);  -- counting them would slow every start
INSERT INTO total VALUES (0);
CREATE TRIGGER adding AFTER INSERT ON labels WHEN typeof(new.id) = 'text' BEGIN
    UPDATE total SET labels = labels + 1;
END;
CREATE TRIGGER removing AFTER DELETE ON labels BEGIN
    UPDATE total SET labels = labels - (typeof(old.id) = 'text');
    DELETE FROM checkpoints
    WHERE position >= old.position AND position > (SELECT min(position) FROM checkpoints);
END
"""
_PAGE = 256  # rows


class Entry(NamedTuple):
    """A row of the table `labels`."""

    id: str | bytes
    record: Any
    label: Any
    vector: bytes | None = None
    was_right: bool | None = None
    position: int = 0
    time: float = 0.0


class Lesson(msgspec.Struct, array_like=True, gc=False):
    """As much of an `Entry` as learning it needs."""

    position: int
    record: Any
    label: Any
    vector: bytes | None = None


class Journal:
    def __init__(self, path: Path) -> None:
        self.db = Database(path, _SCHEMA, _SCHEMA_VERSION)

    def __len__(self) -> int:
        return int(self.db.value("SELECT labels FROM total"))

    def find(self, ids: list[Any]) -> dict[Any, Entry]:
        found = self._entries(f"id IN ({','.join('?' * len(ids))})", *ids)
        return {entry.id: entry for entry in found}

    def entries(self) -> Iterator[Entry]:
        """All but the descriptions of classes. Others may use the journal between pages."""
        query = f"position > ? AND typeof(id) = 'text' ORDER BY position LIMIT {_PAGE}"
        after = 0
        while page := self._entries(query, after):
            yield from page
            after = page[-1].position

    def latest(self, count: int, up_to: float = float("inf")) -> list[Entry]:
        query = "position <= ? AND typeof(id) = 'text' ORDER BY position DESC LIMIT ?"
        return self._entries(query, up_to, count)

    def lessons(self, after: int, most: int, with_vectors: bool) -> list[Lesson]:
        """The next few. They come as one value, since each row would wait its turn for the GIL."""
        rows = f"FROM labels WHERE position > {after:d} ORDER BY position LIMIT {most:d}"
        joined = self.db.value(
            "SELECT CAST(group_concat('[' || position || ',' || record || ',' || label || ']') "
            f"AS BLOB) FROM (SELECT position, record, label {rows})"
        )
        lessons = msgspec.json.decode(b"[%b]" % (joined or b""), type=list[Lesson])
        if with_vectors:
            vectors = dict(self.db.rows(f"SELECT position, vector {rows}"))
            for lesson in lessons:
                lesson.vector = vectors.get(lesson.position)
        return sorted(lessons, key=lambda lesson: lesson.position)

    def change(self, removed: list[Any], added: list[Entry]) -> None:
        """All or nothing, and on the disk once this returns."""
        rows = [
            (it.id, as_json(it.record).decode(), as_json(it.label).decode(), *it[3:5], time.time())
            for it in added
        ]
        with self.db.transaction() as sql:
            sql.executemany("DELETE FROM labels WHERE id = ?", [[key] for key in removed])
            sql.executemany("INSERT INTO labels VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)

    def _entries(self, condition: str, *values: Any) -> list[Entry]:
        query = f"SELECT id, record, label, was_right, position, time FROM labels WHERE {condition}"
        return [
            Entry(key, msgspec.json.decode(record), msgspec.json.decode(label), None, *rest)
            for key, record, label, *rest in self.db.rows(query, *values)
        ]
