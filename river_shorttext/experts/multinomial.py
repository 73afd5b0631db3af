from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, Lanes, load, rough_log2, single, store
from river_shorttext.experts.turn import SPARE, Traits, Turn
from river_shorttext.store.layout import Row, by_class, read
from river_shorttext.store.lookup import Features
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
        prepare(turn)
        add_scores(turn, 0, turn.features.size, turn.scores[self.line])


@inline
def prepare(turn: Turn) -> None:
    shares, boosts = turn.shares, turn.scores[SPARE].view(np.float32)
    for lane in range(0, turn.table.width, LANES):
        store(boosts, lane, 1 / (load(shares, lane) * turn.state.multinomial_smoothing + 1e-20))


@inline
def add_scores(turn: Turn, start: int, stop: int, out: Floats) -> None:
    """Those of some of the features, once it is prepared."""
    features = Features(turn.features.places[start:], turn.known[start:], stop - start)
    terms = _Terms(turn.state.counts, features.values, turn.scores[SPARE].view(np.float32))
    add_up(turn.table, features, terms, single(0), out)


class _Terms(NamedTuple):
    plane: int
    values: Array
    boosts: Array

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        row, lane, index = at
        boosted = read(row, self.plane, lane) * by_class(row, self.boosts, lane)
        return rough_log2(boosted + 1) * self.values[index]
