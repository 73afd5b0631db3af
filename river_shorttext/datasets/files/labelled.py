"""A table's rows with a model's answers beside them."""

import functools
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice, starmap
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.threads import in_two_threads
from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files._header import find
from river_shorttext.datasets.files.batch import Batch
from river_shorttext.datasets.files.table import Table

PART_ROWS = 16_384
STEPS = 10_000  # confidence is given to four decimals

Predict = Callable[[list[str]], tuple[list[Any], Floats]]  # gives labels and their confidence
Answered = tuple[list[str], list[Batch], list[Any], Floats]  # the same, after columns and batches


@dataclass(frozen=True)
class Labelled:
    """Consecutive batches of a table, and a label and a confidence for each of their rows."""

    columns: list[str]
    added: tuple[str, str]  # what the label and the confidence are called
    batches: list[Batch]
    labels: list[Any]  # None where the model was in doubt
    confidence: Floats
    classes: Sequence[Any]

    @property
    def names(self) -> list[str]:
        return [*self.columns, *self.added]

    def distinct_names(self) -> list[str]:
        """The names, for formats that would lose a column whose name is repeated."""
        if repeated := [name for name in self.columns if self.columns.count(name) > 1]:
            raise DataError(f"several columns are named {repeated[0]!r}; rename them, or write CSV")
        return self.names

    def values(self) -> list[list[Any]]:
        """The table's own columns."""
        columns: list[list[Any]] = [[] for _ in self.columns]
        for batch in self.batches:
            for i, column in enumerate(columns):
                column += batch.column(i)
        return columns

    def confidence_cells(self) -> list[str]:
        return list(_decimals()[np.rint(self.confidence * STEPS).astype(np.int64)].tolist())


def label_table(
    table: Table,
    predict: Predict,
    classes: Sequence[Any],
    min_confidence: float = 0.0,
    prefix: str | None = None,
) -> Iterator[Labelled]:
    """Predict many rows at a time or, from a pipe, those that have arrived.

    The new columns are `label` and `confidence`, after `prefix`. By default that is empty, unless
    the table has a column of either name.
    """
    added = None
    for columns, batches, labels, confidence in _answered(table, predict):
        added = added or _free_names(columns, prefix)
        if taken := [name for name in added if name in columns]:
            raise DataError(f"{table.name}: it has its own {taken[0]!r}; choose another --prefix")
        confidence = np.rint(confidence * STEPS) / STEPS
        for row in np.flatnonzero(confidence < min_confidence).tolist():
            labels[row] = None
        yield Labelled(columns, added, batches, labels, confidence, classes)
    if added is None:
        raise DataError(f"{table.name}: it has no rows to label")


def cells_of(batch: Batch, position: int) -> list[str]:
    """A column as strings."""
    values = batch.column(position)
    return values if batch.original is None else list(map(as_cell, values))


def as_cell(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def _answered(table: Table, predict: Predict) -> Iterator[Answered]:
    """For a file, the model works in a thread while one part is written and the next is read."""

    def answer(columns: list[str], batches: list[Batch], texts: list[str]) -> Answered:
        return columns, batches, *predict(texts)

    parts = _gathered(table)
    # The first stays in this thread, so that Ctrl-C need not wait for compilation.
    yield from starmap(answer, parts if table.is_pipe else islice(parts, 1))
    yield from in_two_threads(answer, parts)


def _gathered(table: Table) -> Iterator[tuple[list[str], list[Batch], list[str]]]:
    """The columns so far, some batches, and their texts."""
    batches, texts = [], []
    for batch in table:
        batches.append(batch)
        texts += table.texts(batch)
        if len(texts) >= PART_ROWS or table.is_pipe:
            yield table.columns.copy(), batches, texts
            batches, texts = [], []
    if batches:
        yield table.columns.copy(), batches, texts


def _free_names(columns: list[str], prefix: str | None) -> tuple[str, str]:
    if prefix is None:
        prefixes = chain(["", "predicted_"], (f"predicted{n}_" for n in count(2)))
        prefix = next(
            p for p in prefixes if not find(columns, f"{p}label") + find(columns, f"{p}confidence")
        )
    return f"{prefix}label", f"{prefix}confidence"


@functools.cache
def _decimals() -> Array:
    """Looking a number up is several times faster than formatting it."""
    return np.array([f"{step / STEPS:.4f}" for step in range(STEPS + 1)], object)
