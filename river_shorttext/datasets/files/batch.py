"""What every format's reader hands over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a `Table`. A column is only built when it is asked for.

    Attributes
    ----------
    size
        The number of rows.
    column
        `column(i)` is a new list of the values under `Table.columns[i]`.
    place
        `place(i)` says where row `i` is in the file, such as `"line 12"`.
    original
        The rows untouched, for writing them back exactly: a list of dicts for JSON Lines, a
        `pyarrow.RecordBatch` for Parquet, and `None` for formats that hold only strings.
    lines
        For JSON Lines, each row as it was written.
    csv
        For standard CSV with one whole row on each line, the text that was read.
    """

    size: int
    column: Callable[[int], list[Any]]
    place: Callable[[int], str]
    original: Any = None
    lines: list[str] | None = None
    csv: str | None = None


# A reader gives the column names as soon as it has found them, and the rows on demand.
Contents = tuple[list[str], Iterator[Batch]]
