import math
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import double
from river_shorttext.experts import ftrl
from river_shorttext.experts.counts import SQUARED_LENGTH
from river_shorttext.experts.linear import Linear, correct, rule_in
from river_shorttext.experts.turn import Traits, Turn
from river_shorttext.store.scoring import add_up
from river_shorttext.store.statistics import Statistic


class Vector(NamedTuple):
    """Like `Linear`, on the text's standardised vector. Each axis has a pinned row."""

    line: int
    moments: Floats  # the mean and the variance of each axis

    @staticmethod
    def arrays(dim: int, megabytes: float) -> dict[str, Floats]:
        return {"moments": np.array([np.zeros(dim), np.full(dim, 1 / dim)])}

    @staticmethod
    def declares() -> list[Statistic]:
        return Linear.declares()

    @staticmethod
    def traits() -> Traits:
        return Traits(first_share=0.3, first_variance=4, inertia=2)

    @inline
    def score(self, turn: Turn) -> None:
        vector, axes, present = turn.vector, turn.axes, False
        for axis in range(len(vector)):
            present |= vector[axis] != 0
        for axis in range(len(vector)):
            spread = math.sqrt(self.moments[1, axis] * len(vector) / SQUARED_LENGTH)
            axes.values[axis] = (vector[axis] - self.moments[0, axis]) / spread if present else 0.0
            axes.places[axis] = (1 + axis) * turn.table.stride
        margin = ftrl.Margin(turn.table, rule_in(turn.state), axes)
        add_up(turn.table, axes, margin, double(0), turn.scores[self.line])
        turn.now.has_vector = present
        turn.now.informed |= present

    @inline
    def learn(self, turn: Turn) -> None:
        correct(turn, turn.axes, turn.now.blend, 1 - turn.now.caution)
        vector, moments = turn.vector, self.moments
        rate, floor = max(1 / (turn.state.rows_learnt + 5), 1e-4), 1e-3 / len(vector)
        for axis in range(len(vector) if turn.now.has_vector and not turn.now.counted else 0):
            gap = vector[axis] - moments[0, axis]
            moments[0, axis] += rate * gap
            moments[1, axis] += rate * (gap * gap + floor - moments[1, axis])
