"""What every format's reader hands over."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

BATCH_CELLS = 32_768  # for formats that are not read in blocks of text


@dataclass(frozen=True)
class Records:
    """A batch of consecutive rows of a `Table`. A column is only built when it is asked for."""

    size: int
    column: Callable[[int], list[Any]]  # the values under `Table.columns[i]`
    place: Callable[[int], str]  # where a row is in the file, such as "line 12"
    original: Any = None  # untouched: JSON's dicts, a sheet's rows or a `pyarrow.RecordBatch`
    text: str | None = None  # the rows as they were read, if that is one on each line

    def head(self, n: int) -> "Records":
        return replace(self, size=n, column=lambda i: self.column(i)[:n])

    def take(self, rows: list[int], width: int) -> "Records":
        """A copy of some rows, which does not keep the others in memory."""

        def chosen(values: Any) -> Any:
            return values.take(rows) if hasattr(values, "take") else [values[row] for row in rows]

        columns, nothing = [chosen(self.column(i)) for i in range(width)], [None] * len(rows)
        original = None if self.original is None else chosen(self.original)
        text = self.text and "\n".join([*chosen(self.text.split("\n")), ""])
        return Records(
            len(rows), lambda i: columns[i] if i < width else nothing, str, original, text
        )


def until_bad(rows: Iterable[Any]) -> Iterator[list[Any]]:
    """Yield one list of the rows. An error waits for those before it: a pipe is read only once."""
    good: list[Any] = []
    try:
        good.extend(rows)
    finally:
        yield good


# A reader gives the column names as soon as it has found them, and the rows on demand.
Contents = tuple[list[str], Iterator[Records]]
