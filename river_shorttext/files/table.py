"""Every column and row of a file, whatever its format."""

import datetime
import decimal
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from itertools import chain, repeat
from operator import length_hint
from typing import Any, Self, cast

from river_shorttext.files import _delimited, _lines, _strings, tag_cells
from river_shorttext.files._header import Wanted, find
from river_shorttext.files._source import Source
from river_shorttext.files._strings import Strings
from river_shorttext.files.formats import FORMATS, SUFFIXES, module_of, suffix_of
from river_shorttext.files.records import Contents, Records

SCALARS = {str, int, float, bool, type(None)}
_METADATA = datetime.date, datetime.time, datetime.timedelta, decimal.Decimal


class Table(AbstractContextManager["Table", None]):
    """One pass over a file with all of its columns, in batches.

    Opening it reads as far as the header. From a pipe, each batch holds the rows that have arrived,
    so nothing waits for a later line. Anything that cannot be read raises `DataError`.

    Parameters
    ----------
    path, encoding, format, header
        As for `TextFile`.
    required
        The columns that must be there, the text's first. They identify the header and the
        delimiter.
    fields, metadata
        How many of those are texts, and how many more are metadata, which keep their types.
    lenient
        Whether JSON may lack some of those texts and metadata altogether.
    optional
        How many of the last `required` columns any format may lack.
    tagged
        Whether the last of them holds tags.

    Attributes
    ----------
    columns
        The names of all columns. For JSON, the list grows when a new key appears.
    positions
        Where each of the `required` columns is among them, or -1.
    format, delimiter
        What the file turned out to have.
    is_pipe, is_marked
        Whether it is a pipe, and whether it starts with a byte-order mark.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        required: Sequence[str] = ("text",),
        *,
        encoding: str = "utf-8",
        format: str | None = None,
        header: bool = True,
        fields: int = 1,
        metadata: int = 0,
        lenient: bool = False,
        optional: int = 0,
        tagged: bool = False,
    ) -> None:
        self._required, self._fields, self._inputs = required, fields, fields + metadata
        with ExitStack() as resources:
            self._source = source = Source(path, encoding, resources)
            self.name, self.is_pipe, self.stop = source.name, source.is_pipe, source.stop
            self.format, self.header, self.delimiter = self._choose_format(format), header, ","
            first = self._inputs if lenient and self._inputs > 1 and self.format == "jsonl" else 0
            self._wanted = Wanted(required[first : len(required) - optional], header, tagged)
            self.columns, self._batches = self._read(self._wanted)
            self.is_marked = source.is_marked and self.format != "jsonl"
            self._locate()
            self._resources = resources.pop_all()

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Records]:
        for batch in self._batches:
            if -1 in self.positions:
                self._locate()
            good, problem = min(self._faults(batch), default=(batch.size, ""))
            if good:
                yield batch.head(good) if problem else batch
            if problem:
                raise self._source.error(problem, batch.place(good))

    def close(self) -> None:
        """Close the file. Standard input stays open."""
        self._resources.close()

    def in_bulk(self) -> Self:
        """Allow batches of a megabyte, which are quicker to read, and return the table."""
        self._source.allows_large_blocks = True
        return self

    @property
    def progress(self) -> float | None:
        """The fraction read so far, or `None` if the size is unknown."""
        return self._source.progress

    @property
    def absent(self) -> list[str]:
        """The texts and metadata that no row of a `lenient` table has had so far."""
        return [
            name
            for name, at in zip(self._required[: self._inputs], self.positions, strict=False)
            if at < 0
        ]

    def rows(self, batch: Records) -> list[tuple[object, ...]]:
        """Return a batch's rows, each with a value for every column.

        Parameters
        ----------
        batch
            One that iterating over this table gave.
        """
        return list(zip(*map(batch.column, range(len(self.columns))), strict=True))

    def inputs(self, batch: Records) -> list[Any]:
        """Return the texts or, with several fields or metadata, a dict for each row."""
        if self._inputs == 1:
            return self.texts(batch)
        columns = (self._input_column(batch, index) for index in range(self._inputs))
        return list(map(dict, map(zip, repeat(self._required), zip(*columns, strict=True))))

    def input_columns(self, batches: list[Records]) -> list[Any]:
        """Return each field and metadata of some batches as a list or else an Arrow array."""

        def column(index: int) -> Any:
            is_ready = len(batches) == 1 and index < self._fields
            if is_ready and (texts := self._in_arrow(batches[0], index)) is not None:
                return texts
            return list(chain.from_iterable(self._input_column(each, index) for each in batches))

        return list(map(column, range(self._inputs)))

    def texts(self, batch: Records, field: int = 0) -> list[str]:
        """Return a column as strings. A null or NaN is empty.

        Parameters
        ----------
        batch
            One that iterating over this table gave.
        field
            Which of the `required` columns, counted from 0.
        """
        if set(map(type, values := self.values(batch, field))) == {str}:
            return values
        return ["" if value is None or value != value else str(value) for value in values]

    def values(self, batch: Records, index: int) -> list[Any]:
        """Return one of the required columns as the file has it."""
        position = self.positions[index]
        return batch.column(position) if position >= 0 else [None] * batch.size

    def _input_column(self, batch: Records, index: int) -> list[Any]:
        return self.texts(batch, index) if index < self._fields else self.values(batch, index)

    def _in_arrow(self, batch: Records, index: int) -> Strings | None:
        position = self.positions[index]
        return batch.strings(position) if batch.strings and position >= 0 else None

    def _faults(self, batch: Records) -> Iterator[tuple[int, str]]:
        """The rows that have no text, or a value that can be neither a text nor a label."""
        is_typed = self.format in ("jsonl", "parquet", "fasttext")
        cells = self.values(batch, -1) if self._wanted.tagged else []
        for row, cell in enumerate(() if tag_cells.are_plain(cells) else cells):
            try:
                tag_cells.read(cell)
            except ValueError as error:
                yield row, f"{self._required[-1]!r} {error}; make it a list of names"
        single = self._required[: len(self._required) - self._wanted.tagged]
        for index, key in enumerate(single if is_typed else ()):
            texts = self._in_arrow(batch, index)
            if texts is not None and _strings.longest(texts) <= _delimited.MAX_FIELD:
                continue
            kinds = list(map(type, values := self.values(batch, index)))
            if max(map(length_hint, values), default=0) > (most := _delimited.MAX_FIELD):
                row = next(i for i, value in enumerate(values) if length_hint(value) > most)
                yield row, f"{key!r} has over {most:,} characters; shorten it"
            for kind in set(kinds) - SCALARS:
                if not (self._fields <= index < self._inputs and issubclass(kind, _METADATA)):
                    problem = f"{key!r} holds a {kind.__name__}; make it one string or number"
                    if kind is list and index >= self._inputs:
                        problem += ", or use --tags (tags= in Python)"
                    yield kinds.index(kind), problem
            if self.format == "jsonl" and index == 0 and type(None) in kinds:
                keys = {self.columns[at] for at in self.positions[: self._inputs] if at >= 0}
                problem = f"the object has no {key!r}; add it, as null if there is no text"
                yield from (
                    (i, problem) for i, x in enumerate(batch.original) if keys.isdisjoint(x)
                )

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
                return _lines.read_fasttext(source, wanted.names[-1] if wanted.tagged else None)
            case "lines":
                return ["text"], map(_lines.as_texts, source.blocks())
        self.delimiter, contents = _delimited.read(source, wanted, self.format)
        return contents

    def _locate(self) -> None:
        self.positions = list(map(self._position, self._required))
        for index, at in enumerate(self.positions):
            if at >= 0 and at in self.positions[:index]:
                problem = f"{self._required[index]!r} is chosen twice; choose different columns"
                raise self._source.error(problem)

    def _position(self, name: str) -> int:
        if not (positions := find(self.columns, name)):
            if name in self._wanted.names:
                raise self._wanted.not_found(self._source, [self.columns])
            return -1
        if len(positions) > 1:
            raise self._source.error(f"{len(positions)} columns are named {name!r}; rename one")
        return positions[0]
