"""The experts on n-grams. Each adds up a term for each feature, and makes log odds of the sum."""

import math
from typing import Any, NamedTuple

from river_shorttext.core.arrays import Array
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    load,
    log,
    maximum,
    rough_log2,
    single,
    sqrt,
    store,
)
from river_shorttext.experts import ftrl
from river_shorttext.experts.counts import SQUARED_LENGTH
from river_shorttext.experts.linear import rule_in
from river_shorttext.store.layout import Row, by_class, is_sparse, row_at
from river_shorttext.store.lookup import Features
from river_shorttext.store.scoring import add_up
from river_shorttext.store.statistics import Statistic, constant
from river_shorttext.tagging.counts import evidence
from river_shorttext.tagging.turn import (
    ALONE,
    BOOSTS,
    FIRST_EXPERT,
    NEWS,
    RATES,
    SPARE,
    STANDARD,
    SUMS,
    TRUTH,
    TagTurn,
    Traits,
)

_LN2 = math.log(2)


class Bias(NamedTuple):
    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=-0.7, own_rate=0.45)

    @inline
    def score(self, turn: TagTurn) -> None:
        for lane in range(0, turn.table.width, LANES):
            store(turn.scores[FIRST_EXPERT + self.expert], lane, single(1))


class Prior(NamedTuple):
    """How common each tag is."""

    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=1.25, own_rate=0)

    @inline
    def score(self, turn: TagTurn) -> None:
        for lane in range(0, turn.table.width, LANES):
            rate = load(turn.scores[RATES], lane)
            store(turn.scores[FIRST_EXPERT + self.expert], lane, log(rate / (1.000001 - rate)))


class Bayes(NamedTuple):
    """How much likelier than usual each feature makes the tag."""

    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=0.16, own_rate=0.025)

    @inline
    def score(self, turn: TagTurn) -> None:
        table, smoothing, unlisted = turn.table, turn.state.smoothing, single(0)
        for lane in range(0, table.width, LANES):
            store(turn.scores[BOOSTS], lane, 1 / load(turn.scores[RATES], lane))
        sums = turn.scores[SUMS + self.expert]
        _add_up(turn, _Lift(turn), sums)
        for index in range(turn.features.size if is_sparse(table) else 0):
            if row_at(table, turn.features.places[index]).listing:
                unlisted += _lift(single(0), turn.counts[index], smoothing) * turn.weighted[index]
        scale = _LN2 / math.sqrt(turn.now.length)
        for lane in range(0, table.width, LANES):
            store(sums, lane, load(sums, lane) + unlisted)
            store(turn.scores[FIRST_EXPERT + self.expert], lane, load(sums, lane) * scale)


class _Lift(NamedTuple):
    turn: TagTurn

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        (row, lane, index), turn = at, self.turn
        present, asked = evidence(turn, at)
        lift = _lift(
            present * by_class(row, turn.scores[BOOSTS], lane), asked, turn.state.smoothing
        )
        if row.listing:
            lift -= _lift(single(0), turn.counts[index], turn.state.smoothing)
        return lift * turn.weighted[index]


@inline
def _lift(boosted: Lanes, asked: Any, smoothing: float) -> Lanes:
    return rough_log2(boosted + smoothing) - rough_log2(single(asked) + smoothing)


class AnyOf(NamedTuple):
    """A noisy OR: how unlikely it is that none of the features brings the tag."""

    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=0.45, own_rate=0)

    @inline
    def score(self, turn: TagTurn) -> None:
        sums = turn.scores[SUMS + self.expert]
        _add_up(turn, _Surprise(turn), sums)
        scale = _LN2 / math.sqrt(turn.now.length)
        for lane in range(0, turn.table.width, LANES):
            store(turn.scores[FIRST_EXPERT + self.expert], lane, load(sums, lane) * scale)


class _Surprise(NamedTuple):
    turn: TagTurn

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        return rough_log2(_odds(self.turn, at) + 1) * self.turn.weighted[at[2]]


class Keyword(NamedTuple):
    """The odds that the most telling feature gives, however much else the text says.

    A sum of fourth powers stands in for the largest.
    """

    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=0.6, own_rate=0.025)

    @inline
    def score(self, turn: TagTurn) -> None:
        sums = turn.scores[SUMS + self.expert]
        _add_up(turn, _Power(turn), sums)
        for lane in range(0, turn.table.width, LANES):
            rate = load(turn.scores[RATES], lane)
            lift = sqrt(sqrt(load(sums, lane))) * (1 - rate) / rate
            store(turn.scores[FIRST_EXPERT + self.expert], lane, log(sqrt(lift * lift + 1)))


class _Power(NamedTuple):
    turn: TagTurn

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        odds = _odds(self.turn, at)
        odds = maximum(odds * odds - 1e-12, 0)  # denormal numbers would be slow
        return odds * odds


@inline
def _odds(turn: TagTurn, at: tuple[Row, int, int]) -> Lanes:
    present, asked = evidence(turn, at)
    return present / (asked - present + turn.state.smoothing)


class Linear(NamedTuple):
    """A linear model that learns the blend's errors.

    For each tag, a feature counts the more, the more often it came with that tag. So the blame for
    a missed tag goes to its likely cause, and a chance companion fades as it is seen without it.
    """

    expert: int

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            constant("alpha", 0.3),
            constant("beta", 0.35),
            constant("stranger", 0.25),  # what a feature counts that never came with the tag
            constant("negligible", 0.02),  # errors below this are not worth a step
        ]

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=0.6, own_rate=0.04)

    @inline
    def score(self, turn: TagTurn) -> None:
        standard, least = turn.scores[STANDARD], (turn.state.stranger * turn.now.length) ** 2
        _add_up(turn, _Square(turn), standard)
        sums = turn.scores[SUMS + self.expert]
        _add_up(turn, _Margin(turn, rule_in(turn.state)), sums)
        for lane in range(0, turn.table.width, LANES):
            store(standard, lane, sqrt(SQUARED_LENGTH / (load(standard, lane) + least)))
            margin = load(sums, lane) * load(standard, lane)
            store(turn.scores[FIRST_EXPERT + self.expert], lane, margin)

    @inline
    def learn(self, turn: TagTurn) -> None:
        scores, features = (
            turn.scores,
            Features(turn.features.places, turn.weighted, turn.features.size),
        )
        for lane in range(0, turn.table.width, LANES):
            error = load(scores[ALONE], lane) - load(scores[TRUTH], lane)
            store(scores[SPARE], lane, error * load(scores[NEWS], lane))
        errors = ftrl.Errors(scores[SPARE], turn.now.weight, turn.state.negligible, turn.chosen)
        ftrl.descend(turn.table, rule_in(turn.state), features, errors, None, _Affinity(turn))


class _Affinity(NamedTuple):
    turn: TagTurn

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        return _affinity(self.turn, at) * by_class(at[0], self.turn.scores[STANDARD], at[1])


class _Square(NamedTuple):
    turn: TagTurn

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        affinity, stranger = _affinity(self.turn, at), single(self.turn.state.stranger)
        return (affinity - stranger) * (affinity + stranger) * self.turn.weighted[at[2]] ** 2


class _Margin(NamedTuple):
    turn: TagTurn
    rule: ftrl.Rule

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        row, lane, index = at
        weight = ftrl.weight_at(self.rule, row, lane)
        return weight * _affinity(self.turn, at) * self.turn.weighted[index]


@inline
def _affinity(turn: TagTurn, at: tuple[Row, int, int]) -> Lanes:
    present, asked = evidence(turn, at)
    return sqrt(present / (asked + turn.state.smoothing)) + turn.state.stranger


@inline
def _add_up(turn: TagTurn, terms: Any, sums: Array) -> None:
    add_up(turn.table, turn.features, terms, single(0), sums)
