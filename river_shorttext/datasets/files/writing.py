"""Writing a table's rows again, with predictions added, in any format."""

import contextlib
import csv
import gzip
import json
import math
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, compress, count
from pathlib import Path
from typing import Any, BinaryIO, cast

from river_shorttext.core.files import replacing
from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files.labelled import Labelled, as_cell, cells_of
from river_shorttext.datasets.files.table import SUFFIXES

# A spreadsheet runs a cell that starts so, unless it is a plain number such as -3, or a bare sign.
FORMULA = re.compile(r"[=@\t\r]|[-+](?!(?:(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?%?)?\Z)")
MAYBE_FORMULA = re.compile(r'[-+=@\t](?<![^,\n"].)')  # in CSV; looking back afterwards is faster


def format_of(path: str | os.PathLike[str]) -> str | None:
    """The format that a file's name asks for."""
    return SUFFIXES.get(Path(os.fspath(path).lower().removesuffix(".gz")).suffix)


@contextlib.contextmanager
def creating(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that appears once it is complete. A name ending in `.gz` is compressed."""
    with replacing(path) as file, contextlib.ExitStack() as stack:
        if os.fspath(path).lower().endswith(".gz"):
            file = cast(BinaryIO, stack.enter_context(gzip.GzipFile("", "wb", 6, file)))
        yield file


def write(parts: Iterable[Labelled], file: BinaryIO, format: str) -> None:
    """Write `csv`, `tsv`, `jsonl`, `parquet` or `xlsx`. Text is UTF-8, flushed after each part."""
    match format:
        case "parquet":
            from river_shorttext.datasets.files import (
                _parquet,  # pyarrow and openpyxl are slow to import
            )

            _parquet.write(_same_columns(parts), file)
        case "xlsx":
            from river_shorttext.datasets.files import _xlsx

            _xlsx.write(_same_columns(parts), file)
        case "jsonl":
            _send(map(_json_lines, parts), file)
        case _:
            _send(_delimited(_same_columns(parts), "," if format == "csv" else "\t"), file)


def _send(texts: Iterable[str], file: BinaryIO) -> None:
    for text in texts:
        file.write(text.encode(errors="backslashreplace"))  # JSON's own escape for a surrogate
        file.flush()


def _same_columns(parts: Iterable[Labelled]) -> Iterator[Labelled]:
    names = None
    for part in parts:
        names = names or part.names
        if part.names != names:
            key = next(name for name in part.names if name not in names)
            raise DataError(f"the key {key!r} appears after the header was written; use --json")
        yield part


def _delimited(parts: Iterable[Labelled], delimiter: str) -> Iterator[str]:
    for number, part in enumerate(parts):
        lines: list[str] = []
        for batch in part.batches:
            if batch.csv is not None and delimiter == ",":
                lines += _reused(batch.csv)
            else:
                columns = (
                    _escaped(cells_of(batch, i), delimiter) for i in range(len(part.columns))
                )
                lines += map(delimiter.join, zip(*columns, strict=True))
        cells = _escaped(list(map(as_cell, part.classes)), delimiter)
        labels = dict(zip(part.classes, cells, strict=True)) | {None: ""}
        rows = zip(
            lines, map(labels.__getitem__, part.labels), part.confidence_cells(), strict=True
        )
        header = [] if number else [_escaped(part.names, delimiter)]
        yield "\n".join(map(delimiter.join, chain(header, rows, [()])))


def _reused(text: str) -> list[str]:
    """The lines of a CSV text. Only those that may hold a formula are taken apart."""
    lines, row, position, suspects = text.split("\n")[:-1], 0, 0, set()
    for found in MAYBE_FORMULA.finditer(text):
        row += text.count("\n", position, found.start())
        position = found.start()
        suspects.add(row)
    for row in suspects:
        lines[row] = ",".join(_escaped(next(csv.reader([lines[row]])), ","))
    return lines


def _escaped(cells: list[str], delimiter: str) -> list[str]:
    """Put an apostrophe before each formula, and quotes where they are needed."""
    special = re.compile(f'[{delimiter}"\n\r]')
    for row in compress(count(), map(FORMULA.match, cells)):
        cells[row] = "'" + cells[row]
    for row in compress(count(), map(special.search, cells)):
        cells[row] = '"' + cells[row].replace('"', '""') + '"'
    return cells


def _json_lines(part: Labelled) -> str:
    """The objects are opened again at their closing brace, so what they hold stays as written."""
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    if part.batches[0].lines is None:
        names = part.distinct_names()[:-2]
        rows = zip(*(map(_finite, column) for column in part.values()), strict=True)
        objects = [encode(dict(zip(names, row, strict=True))) for row in rows]
    else:
        objects = [line.strip() for batch in part.batches for line in batch.lines or ()]
    label_key, confidence_key = map(encode, part.names[-2:])
    labels = {label: encode(label) for label in set(part.labels)}
    return "".join(
        f"{start[:-1]}, {label_key}: {labels[label]}, {confidence_key}: {confidence}}}\n"
        for start, label, confidence in zip(
            objects, part.labels, part.confidence_cells(), strict=True
        )
    )


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
