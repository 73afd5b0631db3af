"""Every column and row of a file, whatever its format."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any, Self

from river_shorttext.datasets.files import _delimited, _json_lines, _lines
from river_shorttext.datasets.files._header import find, no_header
from river_shorttext.datasets.files._source import Block, Source
from river_shorttext.datasets.files.batch import Batch, Contents

FORMATS = ("csv", "tsv", "plain-tsv", "quoted-tsv", "jsonl", "parquet", "xlsx", "fasttext", "lines")
SCALARS = {str, int, float, bool, type(None)}
SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
}


class Table:
    """One pass over a file with all of its columns, in batches and in constant memory.

    Opening it reads as far as the header. From a pipe, each batch holds the rows that have arrived,
    so nothing waits for a later line. Anything that cannot be read raises `DataError`.

    Parameters
    ----------
    path
        The file, or `"-"` for standard input. A name ending in `.gz` is decompressed.
    required
        Names of the columns that must be there, the text's first. They identify the header and the
        delimiter. Case and surrounding spaces do not matter.
    encoding
        The encoding of a text format.
    format
        One of `FORMATS`. By default it comes from the file's name, or else from its first line.

    Attributes
    ----------
    columns
        The column names in order. For JSON Lines the list grows when a new key appears.
    positions
        Where each required column is in `columns`.
    format
        The format being read.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from river_shorttext import datasets

    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "inbox.csv")
    >>> _ = path.write_text("id;Text\\n007;card refused\\n008;parcel lost\\n")

    >>> with datasets.Table(path) as table:
    ...     print(table.columns, table.positions)
    ...     for batch in table:
    ...         print(table.rows(batch), table.texts(batch))
    ['id', 'Text'] [1]
    [('007', 'card refused'), ('008', 'parcel lost')] ['card refused', 'parcel lost']
    >>> folder.cleanup()
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        required: Sequence[str] = ("text",),
        *,
        encoding: str = "utf-8",
        format: str | None = None,
    ) -> None:
        with ExitStack() as resources:
            self._source = Source(path, encoding, resources)
            self.format, blocks = self._choose_format(format)
            self.columns, self._batches = self._read(blocks, required)
            self.positions = [self._position(name, required) for name in required]
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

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

    @property
    def name(self) -> str:
        """What to call the file in a message."""
        return self._source.name

    @property
    def is_pipe(self) -> bool:
        return self._source.is_pipe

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
        if batch.original is not None and not set(map(type, values)) <= SCALARS:
            row = next(i for i, value in enumerate(values) if type(value) not in SCALARS)
            raise self._source.error(
                f"{self.columns[position]!r} holds a {type(values[row]).__name__}; "
                "make it one string or number",
                batch.place(row),
            )
        return values

    def _choose_format(self, format: str | None) -> tuple[str, Iterator[Block]]:
        source = self._source
        if format is not None and format not in FORMATS:
            raise source.error(f"{format!r} is not a format; use one of {', '.join(FORMATS)}")
        if format is None and source.suffix in {".xls", ".ods", ".numbers", ".zip"}:
            raise source.error(f"{source.suffix} files are not supported; save it as xlsx or CSV")
        blocks = source.blocks()
        if format := format or SUFFIXES.get(source.suffix):
            return format, blocks
        for block in blocks:
            if first_line := block.text.lstrip().partition("\n")[0]:
                blocks = chain([block], blocks)
                if first_line.startswith("{"):
                    return "jsonl", blocks
                if _lines.FASTTEXT_LABEL.search(first_line):
                    return "fasttext", blocks
                return "csv" if "\t" not in first_line else "tsv", blocks
        raise no_header(source, [], ())

    def _read(self, blocks: Iterator[Block], required: Sequence[str]) -> Contents:
        source = self._source
        match self.format:
            case "parquet" | "xlsx" if source.is_pipe:
                raise source.error(f"{self.format} cannot be read from a pipe; give a file's path")
            case "parquet":
                from river_shorttext.datasets.files import (
                    _parquet,  # pyarrow and openpyxl are slow to import
                )

                return _parquet.read(source)
            case "xlsx":
                from river_shorttext.datasets.files import _xlsx

                return _xlsx.read(source, required)
            case "jsonl":
                return _json_lines.read(source, blocks, required)
            case "fasttext":
                return _lines.read_fasttext(source, blocks)
            case "lines":
                return _lines.read_texts(blocks)
            case _:
                return _delimited.read(source, blocks, required, self.format)

    def _position(self, name: str, required: Sequence[str]) -> int:
        positions = find(self.columns, name)
        if not positions:
            raise no_header(self._source, [self.columns], required)
        if len(positions) > 1:
            raise self._source.error(f"{len(positions)} columns are named {name!r}; rename one")
        return positions[0]
