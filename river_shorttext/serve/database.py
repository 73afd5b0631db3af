"""A SQLite file that only its owner can read, and that keeps no trace of what is deleted."""

import contextlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from river_shorttext.serve.errors import DiskError


class Database:
    """One connection for all threads. A commit outlives a power cut."""

    def __init__(self, path: Path, schema: str, latest: int) -> None:
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))  # SQLite's other files follow it
        self._lock = threading.RLock()
        self._sql = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        try:
            [[version]] = self.rows("PRAGMA user_version")
            if version > latest:
                raise ValueError(
                    f"{path} has schema version {version}, which is newer than this release's "
                    f"{latest}; upgrade river_shorttext"
                )
            self._sql.executescript(f"""
                PRAGMA journal_mode = WAL;
                PRAGMA synchronous = FULL;
                PRAGMA fullfsync = ON;
                PRAGMA secure_delete = ON;
                PRAGMA journal_size_limit = {2**23};
            """)
            if not version:
                self._sql.executescript(f"BEGIN; {schema}; PRAGMA user_version = {latest}; COMMIT")
        except BaseException as error:
            self.close()
            if isinstance(error, sqlite3.Error):
                raise DiskError(f"{path} cannot be opened: {error}") from error
            raise

    def rows(self, query: str, *values: Any) -> list[Any]:
        with self._lock:
            return self._sql.execute(query, values).fetchall()

    def value(self, query: str, *values: Any) -> Any:
        """The first of the first row, or None."""
        return next((row[0] for row in self.rows(query, *values)), None)

    def change(self, statement: str, *values: Any) -> None:
        try:
            with self._lock:
                self._sql.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise _unwritable(error) from error

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._sql:
                self._sql.execute("BEGIN IMMEDIATE")
                yield self._sql
        except sqlite3.OperationalError as error:
            raise _unwritable(error) from error

    def shred(self) -> None:
        """Empty the write-ahead log, which still has what was deleted."""
        self.change("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._sql.close()


def _unwritable(error: sqlite3.Error) -> DiskError:
    return DiskError(f"the journal cannot be written ({error}); free some space, and try again")
