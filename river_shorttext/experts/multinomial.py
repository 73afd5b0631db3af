from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, Lanes, load, rough_log2, single, store
from river_shorttext.experts.turn import SPARE, Traits, Turn
from river_shorttext.store.layout import Row, by_class, read
from river_shorttext.store.scoring import add_up
from river_shorttext.store.statistics import Statistic, constant


class Multinomial(NamedTuple):
    """Naive Bayes, smoothed towards each class's share so that a young class is not outvoted."""

    line: int

    @staticmethod
    def declares() -> list[Statistic]:
        return [constant("multinomial_smoothing", 2.5)]

    @staticmethod
    def traits() -> Traits:
        return Traits(first_share=1, first_variance=30, inertia=12)

    @inline
    def score(self, turn: Turn) -> None:
        shares, boosts = turn.shares, turn.scores[SPARE].view(np.float32)
        for lane in range(0, turn.table.width, LANES):
            store(boosts, lane, 1 / (load(shares, lane) * turn.state.multinomial_smoothing + 1e-20))
        terms = _Terms(turn.state.counts, turn.known, boosts)
        add_up(turn.table, turn.features, terms, single(0), turn.scores[self.line])


class _Terms(NamedTuple):
    plane: int
    values: Array
    boosts: Array

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        row, lane, index = at
        boosted = read(row, self.plane, lane) * by_class(row, self.boosts, lane)
        return rough_log2(boosted + 1) * self.values[index]
