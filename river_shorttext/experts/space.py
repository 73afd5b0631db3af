from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, double, store
from river_shorttext.experts.turn import MOVED, Turn
from river_shorttext.store.statistics import Statistic

_LEAST_SPREAD = 0.02


class Space(NamedTuple):
    """Comes before the experts that read an encoder's vectors, and gives them a unit of distance.

    Two unrelated texts have a cosine of 0.1 under one encoder, and of 0.8 under another.
    """

    middle: Floats  # the mean of all vectors

    @staticmethod
    def arrays(dim: int, megabytes: float) -> dict[str, Array]:
        return {"middle": np.zeros(dim)}

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("vectors_seen"),
            Statistic("spread", first=1.0, shards="mean"),  # 1 less the usual cosine
        ]

    @inline
    def score(self, turn: Turn) -> None:
        for value in turn.vector:
            turn.now.has_vector |= value != 0
        for lane in range(0, turn.table.width, LANES):
            store(turn.scores[MOVED], lane, double(0))

    @inline
    def learn(self, turn: Turn) -> None:
        state, now = turn.state, turn.now
        if not now.has_vector or now.counted:
            return
        turn.scores[MOVED, now.target] += now.weight * (1 - now.caution)
        state.vectors_seen += 1
        rate, squares = max(1 / (state.vectors_seen + 1), 1e-4), 0.0
        for axis in range(len(self.middle)):
            self.middle[axis] += (turn.vector[axis] - self.middle[axis]) * rate
            squares += self.middle[axis] ** 2
        state.spread = max(1 - squares, _LEAST_SPREAD)
