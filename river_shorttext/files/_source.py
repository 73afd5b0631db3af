"""The bytes and lines of a file or of standard input."""

import codecs
import io
import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import webencodings
from xopen import xopen

from river_shorttext.files.errors import DataError

BLOCK_BYTES = 1 << 16  # larger blocks are slower: their rows outlive garbage collections
LARGE_BLOCK_BYTES = 1 << 20  # for a reader that makes no object for each row
MAX_LINE = 16_000_000
UNDECODED = "\udfff"  # stands for bytes that are not text, so that the lines before them are kept
codecs.register_error(__name__, lambda error: (UNDECODED, getattr(error, "end", 0)))


class Block(NamedTuple):
    """Whole lines, each ended by a line feed, and the number of the first."""

    line: int
    text: str

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.split("\n")[:-1], self.line)

    def encoded(self) -> bytes:
        return self.text.encode(errors="backslashreplace")  # JSON's own escape for a surrogate


class Source:
    """An open input, which `resources` closes. Standard input stays open."""

    def __init__(self, path: str | os.PathLike[str], encoding: str, resources: ExitStack) -> None:
        self.name = "standard input" if path == "-" else os.fspath(path)
        self.is_folder = path != "-" and Path(path).is_dir()
        self.is_pipe, self.is_marked, self._stopped = not self.is_folder, False, False
        # Readers that jump about in the file count their progress in rows instead of bytes.
        self.rows_read = self.total_rows = self._size = 0
        self.chunks, self._line = self._decoded(encoding), 1
        self.allows_large_blocks = self.wants_large_blocks = False  # the caller, and the reader
        if self.is_folder:
            return
        try:
            self._raw = sys.stdin.buffer if path == "-" else Path(path).open("rb")  # noqa: SIM115
            self.stream: Any = xopen(self._raw, "rb", threads=0)
        except OSError as error:
            raise self.error(f"{error.strerror}; check the path") from error
        if path != "-":
            resources.enter_context(self._raw)
        with suppress(io.UnsupportedOperation):
            status = os.fstat(self._raw.fileno())  # on Windows, a pipe claims to be seekable
            if stat.S_ISREG(status.st_mode):
                self.is_pipe, self._size = False, status.st_size

    @property
    def progress(self) -> float | None:
        if self.total_rows:
            return min(self.rows_read / self.total_rows, 1.0)
        if not self._size:
            return None
        return 1.0 if self._raw.closed else min(self._raw.tell() / self._size, 1.0)

    def error(self, problem: str, place: str | None = None) -> DataError:
        return DataError(f"{self.name}{f', {place}' if place else ''}: {problem}")

    @contextmanager
    def explained(self, errors: Any, problem: str) -> Iterator[None]:
        """Turn a library's `errors` into the `problem`, with their reason in its braces."""
        try:
            yield
        except errors as error:
            raise self.error(problem.format(str(error).partition("\n")[0])) from error

    def count_rows(self, rows: int) -> Callable[[int], str]:
        """Count some more rows as read, and return what says where each of them is."""
        first, self.rows_read = self.rows_read + 1, self.rows_read + rows
        return lambda i: f"row {first + i}"

    def stop(self) -> None:
        """End the input here. A read that a signal interrupted is retried, and finds no more."""
        self._stopped = True
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), self._raw.fileno())

    def opening(self) -> str:
        """Peek at the start of the text: its first line at least, unless that is huge."""
        text = ""
        for chunk in self.chunks:
            if "\n" in (text := text + chunk).lstrip() or len(text) > BLOCK_BYTES:
                break
        self.chunks = chain([text], self.chunks)
        return text.lstrip()

    def blocks(self) -> Iterator[Block]:
        """Yield the lines. From a pipe, a block is whatever has arrived."""
        line, rest = 1, ""
        for chunk in self.chunks:
            if end := chunk.rfind("\n") + 1:
                yield Block(line, rest + chunk[:end])
                line, rest = self._line, ""
            rest += chunk[end:]
            if len(rest) > MAX_LINE:
                problem = f"the line has over {MAX_LINE:,} characters; put each row on its own line"
                raise self.error(problem, f"line {line}")
        if rest and not self._stopped:
            yield Block(line, rest + "\n")

    def _decoded(self, encoding: str) -> Iterator[str]:
        try:
            given = webencodings.Encoding(encoding, codecs.lookup(encoding))
        except LookupError as error:
            raise self.error(f"{error}; give --encoding a name such as cp1252") from error
        decoder = webencodings.IncrementalDecoder(given, __name__)  # a byte-order mark overrules it
        decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
        read = self.stream.read1 if self.is_pipe else self.stream.read
        data = None
        while data != b"":
            is_large = self.allows_large_blocks and self.wants_large_blocks
            size = LARGE_BLOCK_BYTES if is_large else BLOCK_BYTES
            try:
                text = decode(data := read(size), final=not data)
            except UnicodeError:
                text = UNDECODED
            except Exception as error:  # each decompressor has its own
                raise self.error(f"{error}; get a fresh copy", f"line {self._line}") from error
            text, is_bad, _ = text.partition(UNDECODED)
            if self._line == 1 and 4 * text.count("\0") > len(text):
                text, is_bad = "", UNDECODED  # UTF-16 without its mark is also valid UTF-8
            self.is_marked = decoder.encoding is not given
            self._line += text.count("\n")
            yield text
            if is_bad:
                problem = f"this is not {(decoder.encoding or given).name} text; save it as UTF-8"
                advice = "name its encoding with --encoding (encoding= in Python), such as cp1252"
                raise self.error(f"{problem}, or {advice}", f"line {self._line}")
