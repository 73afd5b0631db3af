"""The bytes and lines of a file, a gzip file or standard input."""

import codecs
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple, cast

from river_shorttext.datasets.errors import DataError

BLOCK_BYTES = 1 << 16  # larger blocks are slower: their rows outlive garbage collections
MAX_LINE = 16_000_000


class Block(NamedTuple):
    """Whole lines, each ended by a line feed, and the number of the first."""

    line: int
    text: str

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.split("\n")[:-1], self.line)


class Source:
    """An open input, which `resources` closes. Standard input stays open."""

    def __init__(self, path: str | os.PathLike[str], encoding: str, resources: ExitStack) -> None:
        self.name = "standard input" if path == "-" else os.fspath(path)
        self.encoding = encoding
        self.resources = resources
        # Readers that jump about in the file count their progress in rows instead of bytes.
        self.rows_read = 0
        self.total_rows: int | None = None
        self.suffix = Path(self.name.lower().removesuffix(".gz")).suffix
        try:
            if path == "-":
                raw = sys.stdin.buffer
            else:
                raw = resources.enter_context(Path(path).open("rb"))  # noqa: SIM115
        except OSError as error:
            raise self.error(f"{error.strerror}; check the path") from error
        self._raw = self.stream = cast(io.BufferedIOBase, raw)
        self._size = None
        if raw.seekable():
            start = raw.tell()
            self._size = raw.seek(0, os.SEEK_END)
            raw.seek(start)
        if self.name.lower().endswith(".gz"):
            self.stream = resources.enter_context(gzip.GzipFile(fileobj=raw))

    @property
    def is_pipe(self) -> bool:
        return self._size is None

    @property
    def progress(self) -> float | None:
        if self.total_rows is not None:
            return min(self.rows_read / self.total_rows, 1.0) if self.total_rows else None
        if not self._size:
            return None
        return 1.0 if self._raw.closed else min(self._raw.tell() / self._size, 1.0)

    def error(self, problem: str, place: str | None = None) -> DataError:
        where = f"{self.name}, {place}" if place else self.name
        return DataError(f"{where}: {problem}")

    def blocks(self) -> Iterator[Block]:
        """Yield the decoded lines. From a pipe, a block is whatever has arrived."""
        try:
            decoder = codecs.getincrementaldecoder(self.encoding)()
        except LookupError as error:
            raise self.error(f"{error}; give --encoding a name such as cp1252") from error
        decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
        read = self.stream.read1 if self.is_pipe else self.stream.read
        line, rest, more = 1, "", True
        while more:
            try:
                data = read(BLOCK_BYTES)
                more = bool(data)
                rest += decode(data, final=not more)
            except UnicodeError as error:
                if isinstance(error, UnicodeDecodeError):
                    line += error.object.count(b"\n", 0, error.start)
                raise self.error(
                    f"this is not {self.encoding} text; save it as UTF-8, or name its encoding "
                    "with --encoding (encoding= in Python), such as cp1252 or utf-16",
                    f"line {line}",
                ) from error
            except (OSError, EOFError, zlib.error) as error:
                raise self.error(f"{error}; get a fresh copy", f"line {line}") from error
            if rest and not more:
                rest += "\n"
            if end := rest.rfind("\n") + 1:
                text, rest = rest[:end], rest[end:]
                yield Block(line, text.removeprefix("\ufeff") if line == 1 else text)
                line += text.count("\n")
            if len(rest) > MAX_LINE:
                raise self.error(
                    f"the line has over {MAX_LINE:,} characters; put each row on its own line",
                    f"line {line}",
                )
