"""Writing a table's rows again, with predictions added, in any format."""

import contextlib
import csv
import functools
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow
from pyarrow import compute
from xopen import xopen

from river_shorttext.core.files import replacing
from river_shorttext.files import _cells, _strings
from river_shorttext.files._delimited import guarded, unguarded_strings
from river_shorttext.files._strings import Strings
from river_shorttext.files.errors import DataError
from river_shorttext.files.formats import COMPRESSIONS, module_of
from river_shorttext.files.labelled import STEPS, Answer, Choices, Labelled, Lists, as_cell


@contextlib.contextmanager
def creating(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that appears once it is complete, compressed if its name says so."""
    compression: Any = COMPRESSIONS.get(Path(path).suffix.lower())
    with replacing(path) as file:
        if compression is None:
            yield file
        else:
            with xopen(file, "wb", threads=0, format=compression) as packed:
                yield packed


def write(parts: Iterable[Labelled], file: IO[bytes], format: str) -> None:
    """Write `csv`, `tsv`, `jsonl`, `parquet` or `xlsx`. Text is UTF-8, flushed after each part."""
    if format in ("parquet", "xlsx"):
        module_of(format).write(_same_columns(parts), file)
        return
    is_json = format == "jsonl"
    for data in map(module_of(format).as_lines, parts) if is_json else _delimited(parts, format):
        file.write(data)
        file.flush()


def _same_columns(parts: Iterable[Labelled]) -> Iterator[Labelled]:
    width = None
    for part in parts:
        if late := part.columns[(width := width or len(part.columns)) :]:
            raise DataError(f"the key {late[0]!r} appears after the header was written; use --json")
        yield part


def _delimited(parts: Iterable[Labelled], format: str) -> Iterator[Any]:
    """A CSV keeps the delimiter and byte-order mark of its input, which Excel depends on."""
    for number, part in enumerate(_same_columns(parts)):
        table = part.table
        if not number:
            delimiter = (
                "\t" if format == "tsv" else table.delimiter if table.format == "csv" else ","
            )
            classes = _escaped(_strings.of(["", *map(as_cell, part.classes)]), delimiter)
            names = _escaped(_strings.of(part.columns + part.added), delimiter).to_pylist()
            header = delimiter.join(names) + "\n" if table.header else ""
            yield ("\ufeff" * table.is_marked + header).encode()
        ends = [delimiter] * (len(part.answers) - 1) + ["\n"]
        answers = map(functools.partial(_answers, classes, delimiter), part.answers, ends)
        lines = _strings.joined([_own_cells(part, delimiter), delimiter, *answers])
        yield _strings.buffers(lines)[0].data


def _answers(classes: Strings, delimiter: str, answer: Answer, end: str) -> Strings:
    """Each row's cell, followed by `end`. `classes` starts with an empty cell, for no label."""
    if isinstance(answer, Choices):
        return _strings.take(_strings.joined([classes, end]), answer.positions + 1)
    if isinstance(answer, Lists):
        return _strings.joined([_escaped(_strings.of(answer.cells()), delimiter), end])
    return _strings.take(_decimals(end), np.rint(answer * STEPS).astype(np.int64))


@functools.cache
def _decimals(end: str) -> Strings:
    """Looking a number up is several times faster than formatting it."""
    return _strings.of([f"{step / STEPS:.4f}{end}" for step in range(STEPS + 1)])


def _own_cells(part: Labelled, delimiter: str) -> Strings:
    """The start of each row's line."""
    width, read = len(part.columns), [batch.lines or b"" for batch in part.batches]
    if all(read) and part.table.format != "jsonl" and delimiter == part.table.delimiter:
        return _as_read(b"".join(read), width, delimiter)
    by_column = pyarrow.concat_arrays([part.strings(position) for position in range(width)])
    cells = _escaped(by_column, delimiter)
    columns = (cells.slice(start, part.size) for start in range(0, len(cells), part.size))
    return _strings.joined(columns, delimiter)


def _as_read(data: bytes, width: int, delimiter: str) -> Strings:
    """The lines as they were read. Only those that may hold a formula are taken apart."""
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    # A sign may lead a cell if a delimiter, a line feed or a quote is before it.
    signs = np.flatnonzero(_strings.is_among(codes, "-+=@\t"))
    leading = signs[_strings.is_among(codes[signs - 1], delimiter + '\n"')]

    def rewritten(lines: Strings) -> Strings:
        own = _strings.buffers(_strings.joined([lines, "\n"]))[0].tobytes()
        if found := _cells.split(own, delimiter, width, quoted=True):
            cells = found.strings()
        else:  # one has a quote inside a bare cell
            cells = _strings.of([*chain(*csv.reader(lines.to_pylist(), delimiter=delimiter))])
        return _strings.joined_runs(_escaped(unguarded_strings(cells), delimiter), width, delimiter)

    lines = _strings.spans(data, np.append(0, ends[:-1] + 1), ends)
    suspects = np.flatnonzero(np.diff(leading.searchsorted(ends), prepend=0))
    return _strings.edited(lines, suspects, rewritten)


def _escaped(cells: Strings, delimiter: str) -> Strings:
    """Guarded against being run as formulas, and in quotes where they need them."""

    def quoted(own: Strings) -> Strings:
        return _strings.joined(['"', compute.replace_substring(own, '"', '""'), '"'])

    cells = guarded(cells)
    return _strings.edited(cells, _strings.holding(cells, delimiter + '"\r\n'), quoted)
