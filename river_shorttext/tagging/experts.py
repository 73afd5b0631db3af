"""The experts on n-grams. Each makes log odds of one of the sums in `sums.py`."""

import math
from typing import NamedTuple

from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, Lanes, load, log, rough_log2, single, sqrt, store
from river_shorttext.experts import ftrl
from river_shorttext.experts.counts import SQUARED_LENGTH
from river_shorttext.experts.linear import rule_in
from river_shorttext.store.layout import Row, by_class
from river_shorttext.store.lookup import Features
from river_shorttext.tagging.counts import evidence
from river_shorttext.tagging.sums import LIFT, LINEAR, SQUARES, STRONGEST, SURPRISE, affinity
from river_shorttext.tagging.turn import (
    ALONE,
    BOOSTS,
    FIRST_EXPERT,
    NEWS,
    RATES,
    SPARE,
    STANDARD,
    TRUTH,
    TagTurn,
    Traits,
)

_LN2 = math.log(2)
_USUAL_SHARE = 0.5  # of what features that tell nothing would give `AnyOf`; it is taken off
_NEGLIGIBLE = 0.02  # errors below this are not worth a step


class Bias(NamedTuple):
    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=-0.7, own_rate=0.3)

    @inline
    def prepare(self, turn: TagTurn) -> None:
        for lane in range(0, turn.table.width, LANES):
            store(turn.scores[FIRST_EXPERT + self.expert], lane, single(1))


class Prior(NamedTuple):
    """How common each tag is."""

    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=1.25, own_rate=0)

    @inline
    def prepare(self, turn: TagTurn) -> None:
        for lane in range(0, turn.table.width, LANES):
            rate = load(turn.scores[RATES], lane)
            store(turn.scores[FIRST_EXPERT + self.expert], lane, log(rate / (1.000001 - rate)))


class Bayes(NamedTuple):
    """How much likelier than usual the features make the tag."""

    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=0.16, own_rate=0.015, source=LIFT)

    @inline
    def score(self, turn: TagTurn) -> None:
        _temper(turn, LIFT, self.expert)


class AnyOf(NamedTuple):
    """A noisy OR: how unlikely it is that none of the features brings the tag."""

    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=0.45, own_rate=0, source=SURPRISE)

    @inline
    def score(self, turn: TagTurn) -> None:
        surprise, rates = turn.scores[SURPRISE], turn.scores[RATES]
        for lane in range(0, turn.table.width, LANES):
            usual = rough_log2(1.000001 - load(rates, lane)) * (turn.now.known * _USUAL_SHARE)
            store(surprise, lane, load(surprise, lane) + usual)
        _temper(turn, SURPRISE, self.expert)


@inline
def _temper(turn: TagTurn, source: int, expert: int) -> None:
    """A long text is not as much evidence as its many features claim."""
    scale = _LN2 / math.sqrt(turn.now.length)
    for lane in range(0, turn.table.width, LANES):
        store(turn.scores[FIRST_EXPERT + expert], lane, load(turn.scores[source], lane) * scale)


class Keyword(NamedTuple):
    """How far the most telling feature raises the odds, however much else the text says."""

    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=0.6, own_rate=0.04, source=STRONGEST)

    @inline
    def score(self, turn: TagTurn) -> None:
        for lane in range(0, turn.table.width, LANES):
            chance = load(turn.scores[STRONGEST], lane)
            lift = chance / (1.000001 - chance) * (load(turn.scores[BOOSTS], lane) - 1)
            score = rough_log2(lift * lift + 1) * (_LN2 / 2)
            store(turn.scores[FIRST_EXPERT + self.expert], lane, score)


class Linear(NamedTuple):
    """A linear model that learns the blend's errors.

    For each tag, a feature counts the more, the more often it came with that tag. So the blame for
    a missed tag goes to its likely cause, and a chance companion fades as it is seen without it.
    """

    expert: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=0.6, own_rate=0.05, source=LINEAR)

    @inline
    def score(self, turn: TagTurn) -> None:
        scores, least = turn.scores, (turn.state.stranger * turn.now.length) ** 2
        for lane in range(0, turn.table.width, LANES):
            standard = sqrt(SQUARED_LENGTH / (load(scores[SQUARES], lane) + least))
            store(scores[STANDARD], lane, standard)
            store(scores[FIRST_EXPERT + self.expert], lane, load(scores[LINEAR], lane) * standard)

    @inline
    def learn(self, turn: TagTurn) -> None:
        scores, (places, _, size) = turn.scores, turn.features
        for lane in range(0, turn.table.width, LANES):
            error = load(scores[ALONE], lane) - load(scores[TRUTH], lane)
            store(scores[SPARE], lane, error * load(scores[NEWS], lane))
        errors = ftrl.Errors(scores[SPARE], turn.now.weight, _NEGLIGIBLE, turn.chosen)
        features = Features(places, turn.weighted, size)
        ftrl.descend(turn.table, rule_in(turn.state), features, errors, None, _Inputs(turn))


class _Inputs(NamedTuple):
    turn: TagTurn

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        (row, lane, index), turn = at, self.turn
        present, per_count = evidence(turn.state, row, lane, turn.counts[index])
        return affinity(turn, present * per_count) * by_class(row, turn.scores[STANDARD], lane)
