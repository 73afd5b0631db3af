"""Running a table's rows through a model."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, count, islice, starmap
from typing import Any

import numpy as np

from river_shorttext.core.threads import in_two_threads
from river_shorttext.files._header import find
from river_shorttext.files.errors import DataError
from river_shorttext.files.labelled import STEPS, WIDE, Labelled, Ranks
from river_shorttext.files.records import Records
from river_shorttext.files.table import Table

PART_BATCHES = 16  # a batch's size is bounded however wide its rows are, so a part's is too


def label_table(
    table: Table,
    predict: Callable[[list[Any]], Ranks],
    classes: Sequence[Any],
    min_confidence: float = 0.0,
    prefix: str | None = None,
) -> Iterator[Labelled]:
    """Predict a pipe's rows as they arrive, and a file's in a thread while others are read."""

    def answer(columns: list[str], batches: list[Records], inputs: list[Any]) -> tuple[Any, ...]:
        return columns, batches, [(y, np.rint(p * STEPS) / STEPS) for y, p in predict(inputs)]

    def answered(parts: Iterator[Any]) -> Iterator[tuple[Any, ...]]:
        # The first stays in this thread, so that Ctrl-C need not wait for compilation.
        yield from starmap(
            answer, parts if table.is_pipe or len(table.columns) > WIDE else islice(parts, 1)
        )
        yield from in_two_threads(answer, parts)

    added = None
    for columns, batches, ranks in answered(_gathered(table)):
        added = added or _free_names(columns, prefix, len(ranks))
        if taken := [name for name in added if name in columns]:
            raise DataError(f"{table.name}: it has its own {taken[0]!r}; choose another --prefix")
        for labels, confidence in ranks:
            for row in np.flatnonzero(confidence < min_confidence).tolist():
                labels[row] = None
        yield Labelled(table, columns, added, batches, ranks, classes)
    if added is None:
        raise DataError(f"{table.name}: it has no rows to label")


def _gathered(table: Table) -> Iterator[tuple[list[str], list[Records], list[Any]]]:
    """The columns so far, some batches, and their inputs."""
    coming, is_single = iter(table), table.is_pipe or table.format == "parquet"
    while batches := list(islice(coming, 1 if is_single else PART_BATCHES)):
        yield table.columns.copy(), batches, list(chain.from_iterable(map(table.inputs, batches)))


def _free_names(columns: list[str], prefix: str | None, top: int) -> list[str]:
    """The answers' names. By default they have no prefix, unless the table has one of them."""
    ranks = ["", *(f"_{rank}" for rank in range(2, top + 1))]
    names = [name + rank for rank in ranks for name in ("label", "confidence")]
    if prefix is None:
        prefixes = chain(["", "predicted_"], (f"predicted{n}_" for n in count(2)))
        prefix = next(p for p in prefixes if not any(find(columns, p + name) for name in names))
    return [prefix + name for name in names]
