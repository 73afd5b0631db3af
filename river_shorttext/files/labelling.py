"""Running a table's rows through a model."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, islice, starmap
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.core.threads import in_two_threads
from river_shorttext.files._header import find
from river_shorttext.files.errors import DataError
from river_shorttext.files.labelled import STEPS, Answer, Choices, Labelled
from river_shorttext.files.records import WIDE, Records
from river_shorttext.files.table import Table

PART_BATCHES = 16  # predicted together, unless they are Arrow's, which are large enough alone


def label_table(
    table: Table,
    predict: Callable[[list[Any]], dict[str, Answer]],
    classes: Sequence[Any],
    prefix: str | None = None,
) -> Iterator[Labelled]:
    """Predict a pipe's rows as they arrive, and a file's in a thread while others are read.

    `predict` gets a column, as a list or an Arrow array, for each of the table's inputs.
    """

    def answer(columns: list[str], batches: list[Records], inputs: list[Any]) -> tuple[Any, ...]:
        return columns, batches, predict(inputs)

    def answered(parts: Iterator[Any]) -> Iterator[tuple[Any, ...]]:
        # The first stays in this thread, so that Ctrl-C need not wait for compilation.
        yield from starmap(
            answer, parts if table.is_pipe or len(table.columns) > WIDE else islice(parts, 1)
        )
        yield from in_two_threads(answer, parts)

    added = None
    for columns, batches, answers in answered(_gathered(table)):
        added = added or _free_names(columns, list(answers), prefix)
        if taken := [name for name in added if name in columns]:
            raise DataError(f"{table.name}: it has its own {taken[0]!r}; choose another --prefix")
        yield Labelled(table, columns, added, batches, list(answers.values()), classes)
    if added is None:
        raise DataError(f"{table.name}: it has no rows to label")


def to_fill_in(
    table: Table,
    rows: list[Records],
    label: str,
    guesses: tuple[Ints, Floats],
    classes: Sequence[Any],
) -> Labelled:
    """Some rows with an empty column of labels, and a model's guesses beside that."""
    blank = [] if find(table.columns, label) else [label]
    added = blank + _free_names([*table.columns, "label"], ["label", "confidence"], None)
    answers: list[Answer] = [Choices(np.full(len(rows), -1)) for _ in blank]
    answers += Choices(guesses[0]), rounded(guesses[1])
    return Labelled(table, table.columns, added, rows, answers, classes)


def rounded(shares: Floats) -> Floats:
    return np.rint(shares * STEPS) / STEPS


def _gathered(table: Table) -> Iterator[tuple[list[str], list[Records], list[Any]]]:
    """The columns so far, some batches, and their inputs."""
    batches: list[Records] = []
    for batch in table:
        batches.append(batch)
        if table.is_pipe or batch.strings or len(batches) == PART_BATCHES:
            yield table.columns.copy(), batches, table.input_columns(batches)
            batches = []
    if batches:
        yield table.columns.copy(), batches, table.input_columns(batches)


def _free_names(columns: list[str], names: list[str], prefix: str | None) -> list[str]:
    """The answers' names. By default they have no prefix, unless the table has one of them."""
    if prefix is None:
        prefixes = chain(["", "predicted_"], (f"predicted{n}_" for n in count(2)))
        prefix = next(p for p in prefixes if not any(find(columns, p + name) for name in names))
    return [prefix + name for name in names]
