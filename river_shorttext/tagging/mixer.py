"""From the experts' scores to calibrated probabilities, and from those to yes or no."""

import math
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    double,
    load,
    maximum,
    minimum,
    one_at,
    rough_log2,
    single,
    sqrt,
    store,
    total,
)
from river_shorttext.store.scoring import line_sum
from river_shorttext.store.statistics import Statistic, constant
from river_shorttext.tagging.turn import (
    ALONE,
    BLEND,
    FIRST_EXPERT,
    FIRST_TRUST,
    MARGIN,
    RATES,
    RIVALS,
    TESTS,
    THRESHOLDS,
    TRUTH,
    USUAL,
    TagTurn,
    Traits,
    is_positive,
    sigmoid,
    tags_in,
)

_MAX_MARGIN = 15.0
SHARPNESS, RIVALRY, SHIFT, BEND = range(4)  # lanes of `calibration`


class Mixer(NamedTuple):
    """Adds up the votes. An expert has a weight that all tags share, and one more for each tag."""

    @staticmethod
    def declares_for(experts: list[Traits]) -> list[Statistic]:
        weights, rates, _ = np.array([*experts, *[(0, 0, 0)] * (LANES - len(experts))], float).T
        own = [
            Statistic(f"{name}_{expert}", "class", shards="mean", classes="drop")
            for expert in range(len(experts))
            for name in ("own_trust", "own_squares")
        ]
        return [
            Statistic("experts", first=len(experts), shards="own", saved=False),
            Statistic("trust", first=weights, shards="mean"),
            Statistic("squared_gradients", first=np.full(LANES, 10.0), shards="mean"),
            Statistic("own_rates", first=rates, shards="own"),
            constant("shared_rate", 0.1),
            *own,
        ]

    @inline
    def prepare(self, turn: TagTurn) -> None:
        for expert in range(turn.state.experts):
            own, shared = turn.table.totals[turn.state.own_trust_0 + 2 * expert], turn.state.trust
            for lane in range(0, turn.table.width, LANES):
                store(turn.scores[FIRST_TRUST + expert], lane, load(own, lane) + shared[expert])

    @inline
    def score(self, turn: TagTurn) -> None:
        table, scores = turn.table, turn.scores
        for lane in range(0, table.width, LANES):
            margin = single(0)
            for expert in range(turn.state.experts):
                trust = load(scores[FIRST_TRUST + expert], lane)
                margin += trust * load(scores[FIRST_EXPERT + expert], lane)
            store(scores[MARGIN], lane, margin)
            store(scores[ALONE], lane, sigmoid(_bounded(margin)) * tags_in(table, lane))

    @inline
    def learn(self, turn: TagTurn) -> None:
        """One AdaGrad step on both kinds of weight, for the log loss."""
        table, state, scores, shared = turn.table, turn.state, turn.scores, double(0)
        for expert in range(state.experts if turn.now.fairness else 0):
            trust = table.totals[state.own_trust_0 + 2 * expert]
            squares, sums = table.totals[state.own_squares_0 + 2 * expert], single(0)
            for lane in range(0, table.width, LANES):
                gradient = _error(turn, ALONE, lane) * load(scores[FIRST_EXPERT + expert], lane)
                sums += gradient
                if state.own_rates[expert]:
                    store(squares, lane, load(squares, lane) + gradient * gradient)
                    step = gradient / sqrt(single(load(squares, lane)) + 1)
                    store(trust, lane, load(trust, lane) - step * state.own_rates[expert])
            shared += one_at(expert) * total(sums)
        _step(state.trust, state.squared_gradients, shared, state.shared_rate)


class Rivalry(NamedTuple):
    """Learns how far tags exclude each other, and calibrates the outcome.

    The BEND is added to the sharpness where a tag is likelier than not.
    """

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("calibration", first=[1, -0.65] + [0.0] * 6, shards="mean"),
            Statistic("calibration_squares", first=np.ones(LANES), shards="mean"),
            constant("calibration_rate", 0.08),
        ]

    @inline
    def prepare(self, turn: TagTurn) -> None:
        table, rates, usual = turn.table, turn.scores[RATES], single(0)
        for lane in range(0, table.width, LANES):
            usual += load(rates, lane) * tags_in(table, lane)
        for lane in range(0, table.width, LANES):
            store(turn.scores[USUAL], lane, _others(total(usual), load(rates, lane)))

    @inline
    def score(self, turn: TagTurn) -> None:
        table, scores, weights = turn.table, turn.scores, turn.state.calibration
        likely = line_sum(table, scores[ALONE])
        for lane in range(0, table.width, LANES):
            rivals = _others(likely, load(scores[ALONE], lane)) - load(scores[USUAL], lane)
            margin = load(scores[MARGIN], lane) * weights[SHARPNESS] + rivals * weights[RIVALRY]
            margin += maximum(load(scores[MARGIN], lane), 0) * weights[BEND]
            store(scores[RIVALS], lane, rivals)
            chance = sigmoid(_bounded(margin + weights[SHIFT]))
            store(scores[BLEND], lane, chance * tags_in(table, lane))

    @inline
    def learn(self, turn: TagTurn) -> None:
        state, scores = turn.state, turn.scores
        sharpness, rivalry, shift, bend = single(0), single(0), single(0), single(0)
        for lane in range(0, turn.table.width, LANES):
            error = _error(turn, BLEND, lane)
            sharpness += error * load(scores[MARGIN], lane)
            rivalry += error * load(scores[RIVALS], lane)
            bend += error * maximum(load(scores[MARGIN], lane), 0)
            shift += error
        gradients = one_at(SHARPNESS) * total(sharpness) + one_at(SHIFT) * total(shift)
        gradients += one_at(BEND) * total(bend)
        # The other tags of a text that was learnt before are no guesses.
        gradients += one_at(RIVALRY) * (total(rivalry) * (turn.now.counted == 0))
        _step(state.calibration, state.calibration_squares, gradients, state.calibration_rate)
        state.calibration[BEND] = max(state.calibration[BEND], -0.8 * state.calibration[SHARPNESS])


class Thresholds(NamedTuple):
    """With calibrated probabilities, F1 is highest at a threshold of half that F1.

    That is half the F1 of all tags for micro-F1, and half the tag's own for macro-F1. A tag's
    threshold lies between the two, as fair tests lately found them.
    """

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("hits", "class", shards="mean"),  # twice the rows that rightly got the tag
            Statistic("marks", "class", shards="mean"),  # those that had it, plus those that got it
            Statistic("tests"),
            constant("own_threshold", 0.3),
        ]

    @inline
    def prepare(self, turn: TagTurn) -> None:
        table, state = turn.table, turn.state
        hits, marks = table.totals[state.hits], table.totals[state.marks]
        overall = (line_sum(table, hits) + 20 * 0.8) / (line_sum(table, marks) + 20)
        for lane in range(0, table.width, LANES):
            own = (load(hits, lane) + 10 * overall) / (load(marks, lane) + 10)
            f1 = overall + (own - overall) * state.own_threshold
            store(turn.scores[THRESHOLDS], lane, maximum(f1 / 2, 0.15))

    @inline
    def learn(self, turn: TagTurn) -> None:
        table, state, scores = turn.table, turn.state, turn.scores
        hits, marks = table.totals[state.hits], table.totals[state.marks]
        state.tests += turn.now.fairness
        fading = max(3 / (state.tests + 100), 2e-4)
        for lane in range(0, table.width, LANES):
            test, truth = load(scores[TESTS], lane), load(scores[TRUTH], lane)
            given, kept = is_given(turn, BLEND, lane), 1 - minimum(test, 1) * fading
            store(hits, lane, load(hits, lane) * kept + test * (2 * given * truth + 1e-20))
            store(marks, lane, load(marks, lane) * kept + test * (given + truth + 1e-20))


@inline
def is_given(turn: TagTurn, line: int, lane: int) -> Lanes:
    """1 where the probability in `line` is above the threshold."""
    return is_positive(load(turn.scores[line], lane) - load(turn.scores[THRESHOLDS], lane))


@inline
def _others(whole: float, own: Lanes) -> Lanes:
    return rough_log2(maximum(whole - own, 0) + 0.05) * math.log(2)


@inline
def _error(turn: TagTurn, line: int, lane: int) -> Lanes:
    scores = turn.scores
    return (load(scores[line], lane) - load(scores[TRUTH], lane)) * load(scores[TESTS], lane)


@inline
def _step(weights: Floats, squares: Floats, gradients: Lanes, rate: float) -> None:
    store(squares, 0, load(squares, 0) + gradients * gradients)
    store(weights, 0, load(weights, 0) - gradients * rate / sqrt(load(squares, 0)))


@inline
def _bounded(margin: Lanes) -> Lanes:
    return minimum(maximum(margin, -_MAX_MARGIN), _MAX_MARGIN)
