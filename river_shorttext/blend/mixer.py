from typing import NamedTuple

import numpy as np

from river_shorttext.core.compiling import anywhere, inline
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    double,
    load,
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

    Its numbers have a lane for each expert, so there may be eight.
    """

    @staticmethod
    def declares_for(experts: list[Traits]) -> list[Statistic]:
        if len(experts) > LANES:
            raise ValueError(f"the mixer has room for {LANES} experts, not {len(experts)}")
        shares, variances, inertias = np.array(
            [*experts, *[(0, 0, 0)] * (LANES - len(experts))], float
        ).T
        return [
            Statistic("experts", first=len(experts), shards="own", saved=False),
            Statistic("trust", first=0 * shares, shards="mean"),  # each expert's weight
            Statistic("squared_gradients", first=inertias, shards="mean"),
            Statistic("variances", first=variances, shards="mean"),
            Statistic("first_shares", first=shares, shards="own"),
            Statistic("is_scaled", first=np.sign(variances), shards="own", saved=False),
            Statistic("tests", first=_FIRST_TESTS),  # rows that were fair tests
        ]

    @staticmethod
    def welcome_class(table: FeatureTable) -> None:
        classes, state = table.arrays.classes, table.state
        gain = _first_weight(classes) - _first_weight(classes - 1)
        gain /= 1 + max(state["tests"].item() - _FIRST_TESTS, 0) / 100  # tests soon know better
        state["trust"][0] += gain * state["first_shares"][0]

    @inline
    def score(self, turn: Turn) -> None:
        """Write the BLEND, or else the shares of the labels so far."""
        table, state, now, scores = turn.table, turn.state, turn.now, turn.scores
        now.top, now.informed = 0, now.informed and table.classes > 0
        if not now.informed:
            copy_line(table, table.totals[state.given], scores[BLEND])
            normalise(table, scores[BLEND])
            store(scores[SCALES], FIRST_EXPERT, double(0))
            return
        # Its usual spread puts an expert on the others' scale. Its spread on this text tempers the
        # certainty that a long text would bring.
        scales, is_scaled = load(scores[SCALES], FIRST_EXPERT), load(state.is_scaled, 0)
        own, usual = _variances(turn) * scales * scales, load(state.variances, 0)
        usual += (own - usual) * max(1 / (state.tests + 2), _VARIANCE_RATE)
        scales *= now.humility / sqrt(((usual + own) / 2 + 1e-9) * is_scaled + (1 - is_scaled))
        store(scores[SCALES], FIRST_EXPERT, scales)
        store(scores[VARIANCES], 0, usual)
        store(scores[SPARE], 0, scales * load(state.trust, 0))
        for lane in range(0, table.width, LANES):
            votes = load(scores[LEANING], lane)
            for expert in range(state.experts):
                votes += load(scores[FIRST_EXPERT + expert], lane) * scores[SPARE, expert]
            store(scores[BLEND], lane, votes)
        now.top = softmax(table, scores[BLEND], scores[BLEND], False)

    @inline
    def learn(self, turn: Turn) -> None:
        """One AdaGrad step on the weights, for the blend's log loss.

        A blend that has had few fair tests must make do. A row that was sent for being a mistake
        still tests it among the other classes, and low weights settle at the usual ones.
        """
        state, now, sureness = turn.state, turn.now, turn.scores[BLEND, turn.now.top]
        if not now.is_test:
            return
        untested = 1 / (1 + (state.tests / _WELL_TESTED) ** 2)
        expected, due = _expectations(turn), _scores_of(turn, now.target)
        gradients = (expected - due) * now.fairness
        if now.mistake and now.target != now.top and sureness < 0.9999:
            others = (expected - _scores_of(turn, now.top) * sureness) / (1 - sureness)
            gradients += (others - due) * (now.mistake * untested)
        gradients *= load(turn.scores[SCALES], FIRST_EXPERT) * now.weight
        squares = load(state.squared_gradients, 0) + gradients * gradients
        trust = load(state.trust, 0) - gradients * _RATE / sqrt(squares + 1)
        usual, settled = _first_weight(turn.table.classes), maximum(trust, _LEAST_WEIGHT)
        lacking = maximum(max(usual, _USUAL_WEIGHT) - settled, 0)
        settled += lacking * (_SETTLING * (1 - now.fairness) * untested)
        tested, variances = min(now.fairness * now.weight, 1.0), load(state.variances, 0)
        store(state.trust, 0, trust + (settled - trust) * load(state.is_scaled, 0))
        store(state.squared_gradients, 0, squares)
        store(
            state.variances, 0, variances + (load(turn.scores[VARIANCES], 0) - variances) * tested
        )
        state.tests += tested


@anywhere
def _first_weight(classes: int) -> float:
    """An untested expert's weight. The more classes there are, the less a lead can be luck."""
    return 1.25 * max(classes - 1.5, 0.0) / (classes + 8)


@inline
def _variances(turn: Turn) -> Lanes:
    """Of each expert's scores over the classes."""
    table, parts = turn.table, turn.scores[SPARE]
    for expert in range(LANES):
        scores, sums, squares = turn.scores[FIRST_EXPERT + expert], double(0), double(0)
        for lane in range(0, table.width if expert < turn.state.experts else 0, LANES):
            score = (load(scores, lane) - scores[0]) * ones_before(table.classes - lane)
            sums, squares = sums + score, squares + score * score
        store(parts, expert * LANES, sums)
        store(parts, expert * LANES + LANES**2, squares)
    means = totals(parts, 0) * (1 / table.classes)
    return totals(parts, LANES**2) * (1 / table.classes) - means * means


@inline
def _expectations(turn: Turn) -> Lanes:
    """Of each expert's scores, under the blend."""
    for expert in range(LANES):
        sums = double(0)
        for lane in range(0, turn.table.width if expert < turn.state.experts else 0, LANES):
            sums += load(turn.scores[BLEND], lane) * load(turn.scores[FIRST_EXPERT + expert], lane)
        store(turn.scores[SPARE], expert * LANES, sums)
    return totals(turn.scores[SPARE], 0)


@inline
def _scores_of(turn: Turn, position: int) -> Lanes:
    scores = double(0)
    for expert in range(turn.state.experts):
        scores += one_at(expert) * double(turn.scores[FIRST_EXPERT + expert, position])
    return scores
