"""A table's rows with a model's answers beside them."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Protocol

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.files import tag_cells
from river_shorttext.files.errors import DataError
from river_shorttext.files.records import Records

WIDE = 100  # with more columns, predicting is too small a share of the work to read ahead for it
STEPS = 10_000  # confidence is given to four decimals

Answer = list[Any] | Floats  # a column of labels, or of numbers from 0 to 1


class Lists(list[list[Any]]):
    """An `Answer` with a list for each row: of labels, or of numbers."""

    def __init__(self, rows: Iterable[list[Any]], of_labels: bool) -> None:
        super().__init__(rows)
        self.of_labels = of_labels

    def cells(self) -> list[str]:
        return list(map(tag_cells.written, self))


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
    answers: list[Answer]  # a label is None where the model was in doubt
    classes: Sequence[Any]

    def distinct_columns(self) -> list[str]:
        """The names, for formats that would lose a column whose name is repeated."""
        if repeated := [name for name, times in Counter(self.columns).items() if times > 1]:
            raise DataError(f"several columns are named {repeated[0]!r}; rename them, or write CSV")
        return self.columns

    def values(self) -> list[list[Any]]:
        """The table's own columns."""
        pieces = ([batch.column(i) for batch in self.batches] for i in range(len(self.columns)))
        return list(map(list, map(chain.from_iterable, pieces)))

    def listed_answers(self) -> list[list[Any]]:
        return [each if isinstance(each, list) else each.tolist() for each in self.answers]


def as_cell(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def plain(value: Any) -> Any:
    """The value as one of Python's own numbers, or else as a string."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, int | float) else str(value)
