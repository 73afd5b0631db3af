"""What every format's reader hands over."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

BATCH_CELLS = 32_768  # for formats that are not read in blocks of text


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a `Table`. A column is only built when it is asked for."""

    size: int
    column: Callable[[int], list[Any]]  # a new list of the values under `Table.columns[i]`
    place: Callable[[int], str]  # where a row is in the file, such as "line 12"
    original: Any = None  # untouched: JSON's dicts, a sheet's rows or a `pyarrow.RecordBatch`
    text: str | None = None  # the rows as they were read, if that is one on each line


# A reader gives the column names as soon as it has found them, and the rows on demand.
Contents = tuple[list[str], Iterator[Batch]]
