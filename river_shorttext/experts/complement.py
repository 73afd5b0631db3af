import math
from typing import NamedTuple

from river_shorttext.core.arrays import Array
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, Lanes, load, log, rough_log2, single, store
from river_shorttext.experts.turn import Traits, Turn
from river_shorttext.store.layout import Row, read
from river_shorttext.store.scoring import add_up
from river_shorttext.store.statistics import Statistic, constant


class Complement(NamedTuple):
    """Complement Bayes: how rare the features are outside each class."""

    line: int

    @staticmethod
    def declares() -> list[Statistic]:
        return [constant("complement_smoothing", 0.15)]

    @staticmethod
    def traits() -> Traits:
        return Traits(first_share=1, first_variance=30, inertia=12)

    @inline
    def score(self, turn: Turn) -> None:
        scores, shares = turn.scores[self.line], turn.shares
        terms = _Terms(turn.state.counts, turn.known, turn.counts, turn.state.complement_smoothing)
        add_up(turn.table, turn.features, terms, single(0), scores)
        for lane in range(0, turn.table.width, LANES):
            expected = log(1.001 - load(shares, lane)) * (turn.now.known_length / math.log(2))
            store(scores, lane, expected - load(scores, lane))


class _Terms(NamedTuple):
    plane: int
    values: Array
    counts: Array
    smoothing: float

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        row, lane, index = at
        count = single(self.counts[index])
        outside = rough_log2(count - read(row, self.plane, lane) + self.smoothing)
        if row.listing:  # what all classes get alike makes no difference
            outside -= rough_log2(count + self.smoothing)
        return outside * self.values[index]
