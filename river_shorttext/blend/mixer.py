from typing import Any, NamedTuple, Self

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import anywhere, inline
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    double,
    load,
    log,
    maximum,
    one_at,
    ones_before,
    sqrt,
    store,
    totals,
)
from river_shorttext.experts.turn import (
    BLEND,
    FIRST_EXPERT,
    LEANING,
    SCALES,
    SPARE,
    VARIANCES,
    WHOLE_BLEND,
    Traits,
    Turn,
)
from river_shorttext.store.scoring import copy_line, normalise, softmax
from river_shorttext.store.statistics import Statistic
from river_shorttext.store.table import FeatureTable

_RATE = 0.14
_VARIANCE_RATE = 0.002
_LEAST_WEIGHT, _USUAL_WEIGHT, _SETTLING = 0.02, 0.5, 0.001
_FIRST_TESTS = 10.0  # what the first variances are worth, in rows
_WELL_TESTED = 300.0


class Mixer(NamedTuple):
    """Adds up the experts' votes, and learns on fair tests how far to trust each.

    It has a lane for each expert, so there may be eight. A second mixer joins the first one's votes
    with those of an encoder's experts, and has the next eight lanes of each statistic.
    """

    at: int  # its first lane
    experts: int

    @staticmethod
    def declares_for(stages: list[list[Traits]]) -> list[Statistic]:
        if (most := max(map(len, stages))) > LANES:
            raise ValueError(f"the mixer has room for {LANES} experts, not {most}")
        lanes = [[*experts, *[Traits(0, 0, 0)] * (LANES - len(experts))] for experts in stages]
        shares, variances, inertias, weights = np.concatenate(lanes, dtype=float).T
        return [
            Statistic("trust", first=weights, shards="mean"),  # each expert's weight
            Statistic("squared_gradients", first=inertias, shards="mean"),
            Statistic("variances", first=variances, shards="mean"),
            Statistic("first_shares", first=shares, shards="own"),
            Statistic("is_scaled", first=np.sign(variances), shards="own", saved=False),
            Statistic("tests", first=_FIRST_TESTS),  # rows that were fair tests
        ]

    def welcoming_class(self, table: FeatureTable) -> Self:
        classes, state, own = table.arrays.classes, table.state, slice(self.at, self.at + LANES)
        gain = _first_weight(classes) - _first_weight(classes - 1)
        gain /= 1 + max(state["tests"].item() - _FIRST_TESTS, 0) / 100  # tests soon know better
        state["trust"][0, own] += gain * state["first_shares"][0, own]
        return self

    @inline
    def score(self, turn: Turn) -> None:
        """Write the blend, or else the shares of the labels so far."""
        table, state, now, scores, at = turn.table, turn.state, turn.now, turn.scores, self.at
        if at and not now.has_vector:
            return
        first, now.blend = FIRST_EXPERT + at, WHOLE_BLEND if at else BLEND
        votes, blend, usual = scores[first + LANES], scores[now.blend], load(state.variances, at)
        now.top, now.informed = 0, (now.informed or at > 0) and table.classes > 0
        if not now.informed:
            copy_line(table, table.totals[state.given], blend)
            normalise(table, blend)
            for lane in range(0, table.width, LANES):
                store(votes, lane, log(load(blend, lane) + 1e-3 / table.width))
            store(scores[SCALES], first, double(0))
            store(scores[VARIANCES], at, usual)
            return
        # Its usual spread puts an expert on the others' scale. Its spread on this text tempers the
        # certainty that a long text would bring.
        scales, is_scaled = load(scores[SCALES], first), load(state.is_scaled, at)
        own = _variances(self, turn) * scales * scales
        usual += (own - usual) * max(1 / (state.tests + 2), _VARIANCE_RATE)
        scales *= now.humility / sqrt(((usual + own) / 2 + 1e-9) * is_scaled + (1 - is_scaled))
        store(scores[SCALES], first, scales)
        store(scores[VARIANCES], at, usual)
        store(scores[SPARE], 0, scales * load(state.trust, at))
        for lane in range(0, table.width, LANES):
            sums = double(0) if at else load(scores[LEANING], lane)
            for expert in range(self.experts):
                sums += load(scores[first + expert], lane) * scores[SPARE, expert]
            store(votes, lane, sums)
        now.top = softmax(table, votes, blend, False)

    @inline
    def learn(self, turn: Turn) -> None:
        """One AdaGrad step on the weights, for the blend's log loss.

        A blend that has had few fair tests must make do. A row that was sent for being a mistake
        still tests it among the other classes, and low weights settle at the usual ones.
        """
        state, now, at = turn.state, turn.now, self.at
        if not now.is_test or (at and not now.has_vector):
            return
        blend = turn.scores[WHOLE_BLEND if at else BLEND]
        sureness = blend[now.top]
        expected, due = _expectations(self, turn, blend), _scores_of(self, turn, now.target)
        gradients = (expected - due) * now.fairness
        if now.mistake and now.target != now.top and sureness < 0.9999:
            others = (expected - _scores_of(self, turn, now.top) * sureness) / (1 - sureness)
            gradients += (others - due) * (now.mistake * untested(state))
        gradients *= load(turn.scores[SCALES], FIRST_EXPERT + at) * now.weight
        squares = load(state.squared_gradients, at) + gradients * gradients
        trust = load(state.trust, at) - gradients * _RATE / sqrt(squares + 1)
        usual, settled = _first_weight(turn.table.classes), maximum(trust, _LEAST_WEIGHT)
        lacking = maximum(max(usual, _USUAL_WEIGHT) - settled, 0)
        settled += lacking * (_SETTLING * (1 - now.fairness) * untested(state))
        tested, variances = min(now.fairness * now.weight, 1.0), load(state.variances, at)
        store(state.trust, at, trust + (settled - trust) * load(state.is_scaled, at))
        store(state.squared_gradients, at, squares)
        variances += (load(turn.scores[VARIANCES], at) - variances) * tested
        store(state.variances, at, variances)
        state.tests += 0 if at else tested


@inline
def untested(state: Any) -> float:
    """From 1, before any fair test, down to 0."""
    return float(1 / (1 + (state.tests / _WELL_TESTED) ** 2))


@anywhere
def _first_weight(classes: int) -> float:
    """An untested expert's weight. The more classes there are, the less a lead can be luck."""
    return 1.25 * max(classes - 1.5, 0.0) / (classes + 8)


@inline
def _variances(mixer: Mixer, turn: Turn) -> Lanes:
    """Of each expert's scores over the classes."""
    table, parts = turn.table, turn.scores[SPARE]
    for expert in range(LANES):
        scores, sums, squares = turn.scores[FIRST_EXPERT + mixer.at + expert], double(0), double(0)
        for lane in range(0, table.width if expert < mixer.experts else 0, LANES):
            score = (load(scores, lane) - scores[0]) * ones_before(table.classes - lane)
            sums, squares = sums + score, squares + score * score
        store(parts, expert * LANES, sums)
        store(parts, expert * LANES + LANES**2, squares)
    means = totals(parts, 0) * (1 / table.classes)
    return totals(parts, LANES**2) * (1 / table.classes) - means * means


@inline
def _expectations(mixer: Mixer, turn: Turn, blend: Floats) -> Lanes:
    """Of each expert's scores, under the blend."""
    for expert in range(LANES):
        sums = double(0)
        for lane in range(0, turn.table.width if expert < mixer.experts else 0, LANES):
            sums += load(blend, lane) * load(turn.scores[FIRST_EXPERT + mixer.at + expert], lane)
        store(turn.scores[SPARE], expert * LANES, sums)
    return totals(turn.scores[SPARE], 0)


@inline
def _scores_of(mixer: Mixer, turn: Turn, position: int) -> Lanes:
    scores = double(0)
    for expert in range(mixer.experts):
        scores += one_at(expert) * double(turn.scores[FIRST_EXPERT + mixer.at + expert, position])
    return scores
