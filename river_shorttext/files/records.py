"""What every format's reader hands over."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from river_shorttext.files._strings import Strings

BATCH_CELLS = 32_768  # for formats that are not read in blocks of text
WIDE = 100  # columns; with more, what is done once for each column outweighs the rest


@dataclass(frozen=True)
class Records:
    """A batch of consecutive rows of a `Table`. A column is only built when it is asked for.

    Attributes
    ----------
    size
        The number of rows.
    column
        Takes a position in `Table.columns`, and returns the values under it as a list.
    place
        Takes a row of the batch, and says where it is in the file, such as "line 12".
    original
        The rows untouched: JSON's dicts, a sheet's cells or a `pyarrow.RecordBatch`.
    lines
        The rows as they were read, in UTF-8, if that is one on each line.
    strings
        Like `column`, if the reader can give texts as an Arrow array. It returns `None` for a
        column that holds anything else.
    """

    size: int
    column: Callable[[int], list[Any]]
    place: Callable[[int], str]
    original: Any = None
    lines: bytes | None = None
    strings: Callable[[int], Strings | None] | None = None

    def head(self, n: int) -> "Records":
        """The first `n` rows."""
        return replace(self, size=n, column=lambda i: self.column(i)[:n], strings=None)

    def take(self, rows: list[int], width: int) -> "Records":
        """A copy of these `rows` of the first `width` columns, so that the rest can be freed."""

        def chosen(values: Any) -> Any:
            return values.take(rows) if hasattr(values, "take") else [values[row] for row in rows]

        columns, nothing = [chosen(self.column(i)) for i in range(width)], [None] * len(rows)
        original = None if self.original is None else chosen(self.original)
        lines = self.lines and b"\n".join([*chosen(self.lines.split(b"\n")), b""])
        return Records(
            len(rows), lambda i: columns[i] if i < width else nothing, str, original, lines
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
