"""A table's rows with a model's answers beside them."""

import functools
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np

from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.files import _strings, tag_cells
from river_shorttext.files._strings import Strings
from river_shorttext.files.errors import DataError
from river_shorttext.files.records import Records

STEPS = 10_000  # confidence is given to four decimals


class Choices(NamedTuple):
    """Each row's label, as a position among the classes. It is -1 where the model is in doubt."""

    positions: Ints


class Lists(NamedTuple):
    """A list for each row: of labels, or of numbers."""

    rows: list[list[Any]]
    of_labels: bool

    def cells(self) -> list[str]:
        if not self.of_labels:
            return [str(numbers)[1:-1] for numbers in self.rows]
        return list(map(functools.cache(tag_cells.written), map(tuple, self.rows)))


Answer = Choices | Lists | Floats  # a column; its numbers are from 0 to 1


class Layout(Protocol):
    """What the writers need to know of the `Table` that the rows came from."""

    format: str
    delimiter: str
    header: bool
    is_marked: bool


@dataclass(frozen=True)
class Labelled:
    """Consecutive batches of a table, and some columns of answers for their rows."""

    table: Layout
    columns: list[str]  # those that the table had by then
    added: list[str]  # what the answers are called
    batches: list[Records]
    answers: list[Answer]
    classes: Sequence[Any]

    @property
    def size(self) -> int:
        return sum(batch.size for batch in self.batches)

    @property
    def doubtful(self) -> int:
        """How many rows got no label."""
        first = self.answers[0]
        return int(np.count_nonzero(first.positions < 0)) if isinstance(first, Choices) else 0

    def distinct_columns(self) -> list[str]:
        """The names, for formats that would lose a column whose name is repeated."""
        if repeated := [name for name, times in Counter(self.columns).items() if times > 1]:
            raise DataError(f"several columns are named {repeated[0]!r}; rename them, or write CSV")
        return self.columns

    def values(self, position: int) -> list[Any]:
        """One of the table's own columns."""
        return list(chain.from_iterable(batch.column(position) for batch in self.batches))

    def strings(self, position: int) -> Strings:
        """The same as text."""
        first, *others = self.batches
        if first.strings and not others and (ready := first.strings(position)) is not None:
            return ready
        values = self.values(position)
        return _strings.of(values if set(map(type, values)) == {str} else [*map(as_cell, values)])

    def listed(self, answer: Answer) -> list[Any]:
        """A column of answers as Python's values."""
        if isinstance(answer, Choices):
            return list(map([*self.classes, None].__getitem__, answer.positions.tolist()))
        return answer.rows if isinstance(answer, Lists) else list(answer.tolist())


def as_cell(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def plain(value: Any) -> Any:
    """The value as one of Python's own numbers, or else as a string."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) else str(value)
