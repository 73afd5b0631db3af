"""Every column and row of a file, whatever its format."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any, cast

from river_shorttext.datasets.files import _delimited, _lines
from river_shorttext.datasets.files._header import Wanted, find
from river_shorttext.datasets.files._source import Source
from river_shorttext.datasets.files.batch import Batch, Contents
from river_shorttext.datasets.files.formats import FORMATS, SUFFIXES, module_of, suffix_of

SCALARS = {str, int, float, bool, type(None)}


class Table(AbstractContextManager["Table", None]):
    """One pass over a file with all of its columns, in batches.

    Opening it reads as far as the header. From a pipe, each batch holds the rows that have arrived,
    so nothing waits for a later line. Anything that cannot be read raises `DataError`.

    Parameters
    ----------
    path, encoding, format, header
        As for `TextFile`.
    required
        Names of the columns that must be there, the text's first. They identify the header and the
        delimiter. Case and surrounding spaces do not matter.

    Attributes
    ----------
    columns
        The column names in order. For JSON Lines the list grows when a new key appears.
    positions
        Where each required column is in `columns`.
    name, format, delimiter, is_pipe, is_marked
        What to call the file, its format and delimiter, and whether it has a byte-order mark.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        required: Sequence[str] = ("text",),
        *,
        encoding: str = "utf-8",
        format: str | None = None,
        header: bool = True,
    ) -> None:
        with ExitStack() as resources:
            self._source = source = Source(path, encoding, resources)
            self.name, self.is_pipe, self.stop = source.name, source.is_pipe, source.stop
            self.format, self.header, self.delimiter = self._choose_format(format), header, ","
            self.columns, self._batches = self._read(wanted := Wanted(required, header))
            self.is_marked = source.is_marked and self.format != "jsonl"
            self.positions = [self._position(name, wanted) for name in required]
            if len(set(self.positions)) < len(required):
                raise source.error(f"{required[-1]!r} is chosen twice; choose different columns")
            self._resources = resources.pop_all()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Batch]:
        return (batch for batch in self._batches if batch.size)

    def close(self) -> None:
        self._resources.close()

    @property
    def progress(self) -> float | None:
        """The fraction read so far, or `None` if the size is unknown."""
        return self._source.progress

    def rows(self, batch: Batch) -> list[tuple[object, ...]]:
        """Return a batch's rows, each with a value for every column."""
        return list(zip(*map(batch.column, range(len(self.columns))), strict=True))

    def texts(self, batch: Batch) -> list[str]:
        """Return the first required column as strings. A null or NaN is an empty text."""
        values = self.scalars(batch, self.positions[0])
        if set(map(type, values)) == {str}:
            return values
        if self.format == "jsonl":
            key = self.columns[self.positions[0]]
            for row, record in enumerate(batch.original):
                if key not in record:
                    problem = f"the object has no {key!r}; add it, as null if there is no text"
                    raise self._source.error(problem, batch.place(row))
        return ["" if value is None or value != value else str(value) for value in values]

    def scalars(self, batch: Batch, position: int) -> list[Any]:
        """Return a column, refusing values that can be neither a text nor a label."""
        values = batch.column(position)
        if self.format in ("jsonl", "parquet") and not set(map(type, values)) <= SCALARS:
            row = next(i for i, value in enumerate(values) if type(value) not in SCALARS)
            problem = f"{self.columns[position]!r} holds a {type(values[row]).__name__}"
            raise self._source.error(f"{problem}; make it one string or number", batch.place(row))
        return values

    def _choose_format(self, format: str | None) -> str:
        source, suffix = self._source, suffix_of(self.name)
        if format is not None and format not in FORMATS:
            raise source.error(f"{format!r} is not a format; use one of {', '.join(FORMATS)}")
        if source.is_folder:
            return "parquet"
        if format is None and suffix in {".xls", ".ods", ".numbers", ".zip"}:
            raise source.error(f"{suffix} files are not supported; save it as xlsx or CSV")
        if format := format or SUFFIXES.get(suffix):
            return format
        if re.match(r"{|\[\s*({|\Z)", opening := source.opening()):
            return "jsonl"
        if _lines.FASTTEXT_LABELS.search(first_line := opening.partition("\n")[0]):
            return "fasttext"
        return "tsv" if "\t" in first_line else "csv"

    def _read(self, wanted: Wanted) -> Contents:
        source = self._source
        match self.format:
            case "parquet" | "xlsx" if source.is_pipe:
                raise source.error(f"{self.format} cannot be read from a pipe; give a file's path")
            case "parquet" | "xlsx" | "jsonl":
                return cast(Contents, module_of(self.format).read(source, wanted))
            case "fasttext":
                return _lines.read_fasttext(source)
            case "lines":
                return _lines.read_texts(source)
        self.delimiter, contents = _delimited.read(source, wanted, self.format)
        return contents

    def _position(self, name: str, wanted: Wanted) -> int:
        if not (positions := find(self.columns, name)):
            raise wanted.not_found(self._source, [self.columns])
        if len(positions) > 1:
            raise self._source.error(f"{len(positions)} columns are named {name!r}; rename one")
        return positions[0]
