"""Kernels of one-vs-rest FTRL-Proximal.

The first plane of a feature's row holds z, and the second the square root of n.
"""

from typing import NamedTuple

import numpy as np

from river_shorttext.classify._table import BLOCKED, Step, Table, admit, locate, normalise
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
    prefetch,
    single,
    sqrt,
    store,
)
from river_shorttext.features.rows import Rows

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
    margins = table.scores[0]
    for row in range(start, stop):
        known, new = locate(table, rows, row, step.found)
        score(table, rule, step.found[:known], margins)
        if len(step.probabilities):
            answer(table, margins, step.probabilities[row])
        if step.weights[row] > 0:
            count = admit(table, rows, step.found, known, new, step.targets[row])
            if count == BLOCKED:
                return row
            update(table, rule, step.found[:count], margins, step.targets[row], step.weights[row])
    return stop


@inline
def score(table: Table, rule: Rule, features: Array, margins: Floats) -> None:
    """Write w·x for each class to `margins`."""
    for lane in range(0, table.width, LANES):
        margin = double(0)
        for feature in features:
            prefetch(table.numbers, feature.ahead + lane)
            prefetch(table.numbers, feature.ahead + lane + table.width)
            z, root = _read(table, feature.at + lane)
            margin += double(_weight(rule, z, root)) * feature.x
        store(margins, lane, margin)


@inline
def answer(table: Table, margins: Floats, shares: Floats) -> None:
    for lane in range(0, table.width, LANES):
        store(shares, lane, _sigmoid(load(margins, lane)) * ones_before(table.classes - lane))
    normalise(shares, table.width)


@inline
def update(
    table: Table, rule: Rule, features: Array, margins: Floats, target: int, weight: float
) -> None:
    """One step for each class, given the `margins` from before it."""
    for lane in range(0, table.width, LANES):
        error = loss_slope(table, rule, features, margins, lane, target, weight)
        if largest(error * error) > 0:
            descend(table, rule, features, lane, error)


@inline
def loss_slope(
    table: Table,
    rule: Rule,
    features: Array,
    margins: Floats,
    lane: int,
    target: int,
    weight: float,
) -> Lanes:
    margin, truth = single(load(margins, lane)), one_at(target - lane)
    # The squared hinge is scaled to the slope and curvature of the log loss at zero, so that the
    # same alpha suits both.
    chance = minimum(maximum(margin / 4 + 0.5, 0), 1) if rule.hinge else _sigmoid(margin)
    error = (chance - truth) * ones_before(table.classes - lane) * weight
    if rule.hinge and largest(error * error) > 0:
        error /= single(1 + _reach(table, rule, features, lane) * (weight / 4))
    return error


@inline
def descend(table: Table, rule: Rule, features: Array, lane: int, error: Lanes) -> None:
    for feature in features:
        gradient = error * feature.x
        take_step(table, rule, feature.at + lane, gradient, gradient * gradient)


@inline
def take_step(table: Table, rule: Rule, at: int, gradient: Lanes, squared: Lanes) -> None:
    z, root = _read(table, at)
    new_root = sqrt(minimum(root * root + squared, _MAX_N))
    sigma = (new_root - root) * rule.inverse_alpha
    store(table.numbers, at, z + (gradient - sigma * _weight(rule, z, root)))
    store(table.numbers, at + table.width, new_root)


@inline
def _reach(table: Table, rule: Rule, features: Array, lane: int) -> Lanes:
    """How far a unit of error would move the margin. Damping by it prevents overshooting."""
    reach = double(0)
    for feature in features:
        _, root = _read(table, feature.at + lane)
        reach += double(1 / (root * rule.inverse_alpha + rule.floor)) * (feature.x * feature.x)
    return reach


@inline
def _read(table: Table, at: int) -> tuple[Lanes, Lanes]:
    return load(table.numbers, at), load(table.numbers, at + table.width)


@inline
def _weight(rule: Rule, z: Lanes, root: Lanes) -> Lanes:
    return (minimum(maximum(z, -rule.l1), rule.l1) - z) / (root * rule.inverse_alpha + rule.floor)


@inline
def _sigmoid(margin: Lanes) -> Lanes:
    return 1 / (1 + exp(0 - minimum(maximum(margin, -_MAX_MARGIN), _MAX_MARGIN)))
