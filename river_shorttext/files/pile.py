"""A fair sample of a table's unlabelled rows, in bounded memory."""

from itertools import chain
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Floats, offsets_of
from river_shorttext.files.records import Records
from river_shorttext.files.table import Table

_MOST_ROWS, _MOST_CELLS = 100_000, 2_000_000


class Pile:
    """Keeps the rows whose random number is below a limit, which halves when they are too many."""

    def __init__(self, table: Table) -> None:
        self._table, self._random, self._limit = table, np.random.RandomState(0), 1.0
        self._kept: list[tuple[Records, Floats]] = []
        self.size = 0

    def add(self, batch: Records, rows: list[int]) -> None:
        lots = np.ones(batch.size)
        lots[rows] = self._random.random_sample(len(rows))
        self._keep(batch, lots)
        while self.size > min(_MOST_ROWS, _MOST_CELLS // len(self._table.columns)):
            earlier, self._kept, self.size, self._limit = self._kept, [], 0, self._limit / 2
            for each in earlier:
                self._keep(*each)

    def inputs(self) -> list[Any]:
        return list(chain.from_iterable(self._table.inputs(batch) for batch, _ in self._kept))

    def take(self, positions: list[int]) -> list[Records]:
        """A batch for each of these positions among the `inputs`."""
        starts = offsets_of(np.array([batch.size for batch, _ in self._kept]))
        width = len(self._table.columns)
        places = zip(starts.searchsorted(positions, "right") - 1, positions, strict=True)
        return [self._kept[at][0].take([row - starts[at]], width) for at, row in places]

    def _keep(self, batch: Records, lots: Floats) -> None:
        if len(rows := np.flatnonzero(lots < self._limit)):
            self._kept.append((batch.take(rows.tolist(), len(self._table.columns)), lots[rows]))
            self.size += len(rows)
