"""Kernels of one-vs-rest FTRL-Proximal.

The first plane of a feature's row holds z, and the second the square root of n.
"""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    double,
    exp,
    largest,
    load,
    maximum,
    minimum,
    one_at,
    ones_before,
    single,
    sqrt,
    store,
)
from river_shorttext.features.rows import Rows
from river_shorttext.models._lookup import Features, Step, fetch_ahead, find
from river_shorttext.models._table import Table, normalise

_MAX_MARGIN = 35.0
_MAX_N = 1e38  # float32 ends just above


class Rule(NamedTuple):
    """The parameters, arranged so that w = -shrunk(z) / (floor + sqrt(n) * inverse_alpha)."""

    inverse_alpha: np.float32
    floor: np.float32
    l1: np.float32
    hinge: bool


def rule_for(alpha: float, beta: float, l1: float, l2: float, hinge: bool) -> Rule:
    floor = max(beta / alpha + l2, 1e-20)
    return Rule(np.float32(1 / alpha), np.float32(floor), np.float32(l1), hinge)


@kernel
def run(table: Table, rule: Rule, rows: Rows, step: Step, start: int, stop: int) -> int:
    margins, weights = table.scores[0], step.scratch.spare
    for row in range(start, stop):
        found = find(table, rows, step, row, start, stop, True)
        target, weight = step.targets[row], 0.0 if found.blocked else step.weights[row]
        for lane in range(0, table.width, LANES):  # the classes learn independently
            margin = score(table, rule, found.features, lane, weights)
            store(margins, lane, margin)
            if weight > 0:
                error = loss_slope(table, rule, found.features, margin, lane, target, weight)
                if largest(error * error) > 0:
                    descend(table, rule, found.features, lane, error, weights)
        if len(step.probabilities):
            answer(table, margins, step.probabilities[row])
        if found.blocked:
            return row
    return stop


@inline
def score(table: Table, rule: Rule, features: Features, lane: int, weights: Array | None) -> Lanes:
    """w·x for the classes from `lane` on. `weights` receives each feature's w, for `descend`."""
    margin = double(0)
    for index in range(features.size):
        weight = next_weight(table, rule, features, index, lane)
        if weights is not None:
            store(weights, index * LANES, weight)
        margin += weight * features.values[index]  # in double, so that order makes no difference
    return margin


@inline
def answer(table: Table, margins: Floats, shares: Floats) -> None:
    for lane in range(0, table.width, LANES):
        store(shares, lane, _sigmoid(load(margins, lane)) * ones_before(table.classes - lane))
    normalise(shares, table.width)


@inline
def loss_slope(
    table: Table,
    rule: Rule,
    features: Features,
    margin: Lanes,
    lane: int,
    target: int,
    weight: float,
) -> Lanes:
    margin, truth = single(margin), one_at(target - lane)
    # The squared hinge is scaled to the slope and curvature of the log loss at zero, so that the
    # same alpha suits both.
    chance = minimum(maximum(margin / 4 + 0.5, 0), 1) if rule.hinge else _sigmoid(margin)
    error = (chance - truth) * ones_before(table.classes - lane) * weight
    if rule.hinge and largest(error * error) > 0:
        error /= single(1 + _reach(table, rule, features, lane) * (weight / 4))
    return error


@inline
def descend(
    table: Table, rule: Rule, features: Features, lane: int, error: Lanes, weights: Array | None
) -> None:
    for index in range(features.size):
        at, gradient = features.places[index] + lane, error * features.values[index]
        weight = weight_at(table, rule, at) if weights is None else load(weights, index * LANES)
        take_step(table, rule, at, weight, gradient, gradient * gradient)


@inline
def take_step(
    table: Table, rule: Rule, at: int, weight: Lanes, gradient: Lanes, squared: Lanes
) -> None:
    z, root = _read(table, at)
    new_root = sqrt(minimum(root * root + squared, _MAX_N))
    sigma = (new_root - root) * rule.inverse_alpha
    store(table.numbers, at, z + (gradient - sigma * weight))
    store(table.numbers, at + table.width, new_root)


@inline
def _reach(table: Table, rule: Rule, features: Features, lane: int) -> Lanes:
    """How far a unit of error would move the margin. Damping by it prevents overshooting."""
    reach = double(0)
    for index, x in enumerate(features.values[: features.size]):
        _, root = _read(table, features.places[index] + lane)
        reach += double(1 / (root * rule.inverse_alpha + rule.floor)) * (x * x)
    return reach


@inline
def _read(table: Table, at: int) -> tuple[Lanes, Lanes]:
    return load(table.numbers, at), load(table.numbers, at + table.width)


@inline
def next_weight(table: Table, rule: Rule, features: Features, index: int, lane: int) -> Lanes:
    """`weight_at` for a loop over features, with a look ahead."""
    fetch_ahead(table, features.places, index, lane)
    fetch_ahead(table, features.places, index, lane + table.width)
    return weight_at(table, rule, features.places[index] + lane)


@inline
def weight_at(table: Table, rule: Rule, at: int) -> Lanes:
    z, root = _read(table, at)
    shrunk = minimum(maximum(z, -rule.l1), rule.l1) - z if rule.l1 else 0 - z
    return shrunk / (root * rule.inverse_alpha + rule.floor)


@inline
def _sigmoid(margin: Lanes) -> Lanes:
    return 1 / (1 + exp(0 - minimum(maximum(margin, -_MAX_MARGIN), _MAX_MARGIN)))
