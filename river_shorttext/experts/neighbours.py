import math
from typing import NamedTuple, Self

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import inline, subroutine
from river_shorttext.core.lanes import LANES, double, load, log, store
from river_shorttext.core.state import check_shapes
from river_shorttext.experts.turn import Traits, Turn
from river_shorttext.store.lookup import GUESSED
from river_shorttext.store.statistics import Statistic, constant
from river_shorttext.store.table import FeatureTable

_CLASS, _WEIGHT, _STEP, _ARRIVAL = range(4)  # a step is what 1 in the stored vector stands for
_MOST_ROWS, _BUDGET_SHARE = 16384, 1 / 4
_FAR = 7.0  # temperatures beyond the nearest so far, where a row no longer matters
_SAME = 0.999
_QUERY_STEPS = 2047


class Neighbours(NamedTuple):
    """Each class's share of the stored rows that are near the text.

    Once it is full, a row takes the place of the oldest of the class that has the most.
    """

    line: int
    stored: Array  # a byte for each axis. The first `neighbours` rows are in use
    notes: Floats

    @staticmethod
    def arrays(dim: int, megabytes: float) -> dict[str, Array]:
        rows = int(min(max(megabytes * _BUDGET_SHARE * 2**20 / (dim + 32), 1), _MOST_ROWS))
        return {"stored": np.zeros((rows, dim), np.int8), "notes": np.zeros((rows, 4))}

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("neighbours", first=0, shards="own", saved=False),
            Statistic("held", "class", shards="own"),  # its stored rows
            constant("sharpness", 18.0),  # temperatures in the `spread`
            constant("half_life", 2000.0),  # the age at which a row has half of its weight
        ]

    @staticmethod
    def traits() -> Traits:
        return Traits(first_share=1, first_variance=4, inertia=12)

    def in_use(self, table: FeatureTable) -> dict[str, Array]:
        count = table["neighbours"].item()
        return {"stored": self.stored[:count], "notes": self.notes[:count]}

    def holding(self, table: FeatureTable, arrays: dict[str, Array]) -> Self:
        """With a smaller budget than before, the latest rows stay."""
        stored, notes = arrays["stored"], arrays["notes"]
        check_shapes(arrays, stored=(len(notes), self.stored.shape[1]), notes=(len(stored), 4))
        if not np.isin(notes[:, _CLASS], np.arange(table.arrays.classes)).all():
            raise ValueError("a stored vector belongs to no class")
        kept = np.sort(notes[:, _ARRIVAL].argsort(kind="stable")[-len(self.notes) :])
        count = table["neighbours"][:] = len(kept)
        self.stored[:count], self.notes[:count] = stored[kept], notes[kept]
        classes = self.notes[:count, _CLASS].astype(np.int64)
        table["held"][:] = np.bincount(classes, minlength=table.arrays.classes)
        return self

    def after_moving(self, table: FeatureTable, moves: Ints) -> dict[str, Array]:
        stored, notes = map(np.copy, self.in_use(table).values())
        notes[:, _CLASS] = moves[notes[:, _CLASS].astype(np.int64)]
        return {"stored": stored[notes[:, _CLASS] >= 0], "notes": notes[notes[:, _CLASS] >= 0]}

    @inline
    def score(self, turn: Turn) -> None:
        if not turn.now.has_vector:
            return
        table, state, now, sums = turn.table, turn.state, turn.now, turn.scores[self.line]
        query = turn.axes.places.view(np.int16)[: len(turn.vector)]
        step, per_cosine = _round(turn.vector, _QUERY_STEPS, query), state.sharpness / state.spread
        for lane in range(0, table.width, LANES):
            store(sums, lane, double(1))  # as if each class had an unrelated row
        first = second = third = 1 - state.spread
        now.twin = -1
        for row in range(state.neighbours):
            note = self.notes[row]
            cosine = _dot(self.stored[row], query) * step * note[_STEP]
            if (first - cosine) * per_cosine < _FAR:
                age = (state.vectors_seen - note[_ARRIVAL]) / state.half_life
                closeness = min((cosine - 1) * per_cosine, 0.0) + state.sharpness
                sums[int(note[_CLASS])] += note[_WEIGHT] / (1 + age) * math.exp(closeness)
            if cosine > third:
                now.twin = row if cosine > max(first, _SAME) else now.twin
                third, second = min(cosine, second), max(min(cosine, first), second)
                first = max(cosine, first)
        for lane in range(0, table.width, LANES):
            store(sums, lane, log(load(sums, lane)))
        now.nearness = max(1 - (1 - (first + second + third) / 3) / state.spread, 0.0)

    @inline
    def learn(self, turn: Turn) -> None:
        state, now, held = turn.state, turn.now, turn.table.totals[turn.state.held]
        if not now.has_vector or not now.is_news or now.source == GUESSED:
            return
        row = now.twin if now.counted else -1
        if row < 0 and state.neighbours < len(self.notes):
            row, state.neighbours = state.neighbours, state.neighbours + 1
        else:
            row = row if row >= 0 else _least_needed(self.notes, held)
            held[int(self.notes[row, _CLASS])] -= 1
        note = self.notes[row]
        note[_CLASS], note[_WEIGHT] = now.target, now.weight * (1 - 0.7 * now.caution)
        note[_STEP], note[_ARRIVAL] = _round(turn.vector, 127, self.stored[row]), state.vectors_seen
        held[now.target] += 1


@inline
def _round(vector: Floats, steps: int, out: Array) -> float:
    """Write the vector as whole numbers up to `steps`, and return what 1 stands for."""
    step = 0.0
    for value in vector:
        step = max(step, abs(value) / steps)
    for axis in range(len(vector)):
        out[axis] = math.floor(vector[axis] / step + 0.5)
    return step


@subroutine
def _dot(stored: Array, query: Array) -> float:
    sums = np.int32(0)
    for axis in range(len(query)):
        sums = np.int32(sums + np.int32(stored[axis]) * np.int32(query[axis]))
    return float(sums)


@inline
def _least_needed(notes: Floats, held: Floats) -> int:
    chosen, most, arrival = 0, 0.0, 0.0
    for row in range(len(notes)):
        size = held[int(notes[row, _CLASS])]
        if size > most or (size == most and notes[row, _ARRIVAL] < arrival):
            chosen, most, arrival = row, size, notes[row, _ARRIVAL]
    return chosen
