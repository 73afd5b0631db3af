"""Writing a table's rows again, with predictions added, in any format."""

import contextlib
import csv
import os
import re
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

import numpy as np
from xopen import xopen

from river_shorttext.core.files import replacing
from river_shorttext.files._delimited import guarded, unguarded
from river_shorttext.files.errors import DataError
from river_shorttext.files.formats import COMPRESSIONS, module_of
from river_shorttext.files.labelled import STEPS, Answer, Labelled, Lists, as_cell

# Looking a number up is several times faster than formatting it.
DECIMALS = np.array([f"{step / STEPS:.4f}" for step in range(STEPS + 1)], object)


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
    delimited = (_delimited(part, format, not n) for n, part in enumerate(_same_columns(parts)))
    for text in map(module_of(format).as_lines, parts) if format == "jsonl" else delimited:
        file.write(text.encode(errors="backslashreplace"))  # JSON's own escape for a surrogate
        file.flush()


def _same_columns(parts: Iterable[Labelled]) -> Iterator[Labelled]:
    width = None
    for part in parts:
        if late := part.columns[(width := width or len(part.columns)) :]:
            raise DataError(f"the key {late[0]!r} appears after the header was written; use --json")
        yield part


def _delimited(part: Labelled, format: str, is_first: bool) -> str:
    """A CSV keeps the delimiter and byte-order mark of its input, which Excel depends on."""
    table = part.table
    delimiter = "\t" if format == "tsv" else table.delimiter if table.format == "csv" else ","
    # `writerow` returns what `write` does: here, the line without its CRLF.
    as_line = csv.writer(SimpleNamespace(write=itemgetter(slice(-2))), delimiter=delimiter).writerow
    lines: list[str] = []
    for batch in part.batches:
        if batch.text and batch.original is None and delimiter == table.delimiter:
            lines += _reused(batch.text, delimiter, as_line)
        else:
            columns: Any = map(batch.column, range(len(part.columns)))
            columns = columns if batch.original is None else (map(as_cell, c) for c in columns)
            for row in zip(*map(guarded, columns), strict=True):  # most rows need no quotes
                text = "".join(row)
                is_odd = delimiter in text or '"' in text or "\n" in text or "\r" in text
                lines.append(as_line(row) if is_odd else delimiter.join(row))
    cells = {label: as_line(guarded([as_cell(label)])) for label in part.classes} | {None: ""}

    def column(answer: Answer) -> Iterable[str]:
        if isinstance(answer, Lists):
            return (cell and as_line([cell]) for cell in guarded(answer.cells()))
        if isinstance(answer, list):
            return map(cells.__getitem__, answer)
        return list(DECIMALS[np.rint(answer * STEPS).astype(np.int64)].tolist())

    header = [as_line(guarded(part.columns + part.added))] if is_first and table.header else []
    rows = map(delimiter.join, zip(lines, *map(column, part.answers), strict=True))
    return "\ufeff" * (is_first and table.is_marked) + "\n".join([*header, *rows, ""])


def _reused(text: str, delimiter: str, as_line: Callable[[list[str]], str]) -> list[str]:
    """The lines as they were read. Only those that may hold a formula are taken apart."""
    lines, row, position, suspects = text.split("\n")[:-1], 0, 0, set()
    # Looking back after the sign is faster than looking for the start of every cell.
    for found in re.finditer(rf'[-+=@\t](?<![^{delimiter}\n"].)', text):
        row += text.count("\n", position, found.start())
        position = found.start()
        suspects.add(row)
    for row in suspects:
        [cells] = csv.reader([lines[row]], delimiter=delimiter)
        lines[row] = as_line(guarded(unguarded(cells)))
    return lines
