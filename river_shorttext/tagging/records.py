"""The parts that learn how far to trust each text field and each column of metadata."""

import math
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ids
from river_shorttext.core.compiling import anywhere, inline
from river_shorttext.core.lanes import LANES, load, single, total
from river_shorttext.experts import trust
from river_shorttext.tagging import sums
from river_shorttext.tagging.turn import ALONE, TESTS, TRUTH, TagTurn
from river_shorttext.text._records import column_span, field_span

_EVERY_ROW, _LATER_EVERY = 3000, 4  # after so many tests, a sample of them will do
_RATE, _FADING, _LEAST, _MOST = 0.3, 0.999, 0.05, 4.0


class Fields(NamedTuple):
    field_trust: Floats

    @inline
    def score(self, turn: TagTurn) -> None:
        if len(turn.notes):
            trust.weigh(self.field_trust, turn.notes, turn.features.values)

    @inline
    def learn(self, turn: TagTurn) -> None:
        count = self.field_trust.shape[1]
        trust.restore_own_words(self.field_trust, turn.notes, turn.features.values)
        if _is_test(turn):
            slopes, sizes = turn.spare[:count], turn.spare[count:]
            for field in range(count):
                start, _, stop = field_span(turn.notes, field, count)
                slopes[field], sizes[field] = _slope(turn, start, stop), 0
                for at in range(start, stop):
                    sizes[field] += turn.weighted[at] * (turn.counts[at] + turn.state.askings > 0)
            trust.adjust(self.field_trust, slopes, sizes, 1.0)


class Columns(NamedTuple):
    """Metadata gives features like any others, whose values are scaled by their column's trust."""

    column_trust: Floats  # and the sum of its squared gradients

    @staticmethod
    def of(columns: int) -> "Columns":
        return Columns(np.ones((2, columns)))

    @inline
    def score(self, turn: TagTurn) -> None:
        if len(turn.notes):
            weigh_columns(self.column_trust, turn.notes, turn.features.values, 1)

    @inline
    def learn(self, turn: TagTurn) -> None:
        """They are counted in full. An AdaGrad step moves the logarithm of each trust."""
        own = self.column_trust
        weigh_columns(own, turn.notes, turn.features.values, -1)
        for column in range(own.shape[1] if _is_test(turn) else 0):
            start, stop = column_span(turn.notes, column)
            slope = _slope(turn, start, stop) / own[0, column]
            own[1, column] = 1 + (own[1, column] - 1) * _FADING + slope * slope
            moved = own[0, column] * math.exp(-_RATE * slope / math.sqrt(own[1, column]))
            own[0, column] = min(max(moved, _LEAST), _MOST)


@anywhere
def weigh_columns(column_trust: Floats, notes: Ids, values: Array, power: int) -> None:
    for column in range(column_trust.shape[1]):
        start, stop = column_span(notes, column)
        for at in range(start, stop):
            values[at] *= column_trust[0, column] ** power


@inline
def _is_test(turn: TagTurn) -> bool:
    is_due = turn.state.tests < _EVERY_ROW or int(turn.state.rows_learnt) % _LATER_EVERY == 0
    return bool(turn.now.fairness > 0 and is_due)


@inline
def _slope(turn: TagTurn, start: int, stop: int) -> float:
    """Of the loss, along what some features give Bayes. That one expert is enough to judge them."""
    scores, slope = turn.scores, single(0)
    sums.add_up(turn, start, stop)
    for lane in range(0, turn.table.width, LANES):
        error = load(scores[ALONE], lane) - load(scores[TRUTH], lane)
        slope += error * load(scores[TESTS], lane) * load(scores[sums.LIFT], lane)
    return float(total(slope))
