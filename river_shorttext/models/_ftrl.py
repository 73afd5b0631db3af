"""Kernels of one-vs-rest FTRL-Proximal."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import inline, kernel, kernel_by_layout
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    double,
    exp,
    load,
    maximum,
    minimum,
    one_at,
    ones_before,
    single,
    store,
)
from river_shorttext.experts import ftrl
from river_shorttext.experts.ftrl import Rule
from river_shorttext.features.rows import Rows
from river_shorttext.store.layout import SPILL_END, SPILL_ROOM, Row, Store, is_sparse, read, row_at
from river_shorttext.store.lookup import Features, Step, find
from river_shorttext.store.scoring import add_up, copy_line, give_answer, normalise

_MARGINS, _ANSWER, _ERRORS, _REACH, _CHOSEN = range(5)  # lines of scratch space
_MAX_MARGIN = 35.0


@kernel_by_layout
def run(
    table: Store, rule: Rule, hinge: bool, rows: Rows, step: Step, start: int, stop: int
) -> int:
    scores, weights = step.scratch.scores, step.scratch.spare
    for row in range(start, stop):
        found = find(table, rows, step, row, start, stop, True)
        terms = _Margin(table, rule, found.features, weights)
        add_up(table, found.features, terms, double(0), scores[_MARGINS])  # so order matters little
        if len(step.best):
            for lane in range(0, table.width, LANES):
                chance = _sigmoid(load(scores[_MARGINS], lane))
                store(scores[_ANSWER], lane, chance * ones_before(table.classes - lane))
            normalise(table, scores[_ANSWER])
            give_answer(table, scores[_ANSWER], step, row)
        if found.blocked:
            return row
        if step.weights[row] > 0:
            _find_errors(table, rule, hinge, found.features, step, row)
            chosen = scores[_CHOSEN].view(np.int64)
            errors = ftrl.Errors(scores[_ERRORS], step.weights[row], 0.0, chosen)
            ftrl.descend(table, rule, found.features, errors, weights, None)
    return stop


class _Margin(NamedTuple):
    """The terms of w·x. In a dense table, `weights` keeps each w for the step that follows."""

    table: Store
    rule: Rule
    features: Features
    weights: Array

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        weight, (_, lane, index) = ftrl.next_weight(self.table, self.rule, self.features, at), at
        if not is_sparse(self.table):
            store(self.weights, index * self.table.width + lane, weight)
        return weight * self.features.values[index]


class _Stiffening(NamedTuple):
    """The terms of how much less a unit of error moves the margin than it would on new features."""

    rule: Rule
    values: Array

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        (row, lane, index), rule = at, self.rule
        rate = double(1 / ftrl.stiffness(rule, read(row, rule.plane + 1, lane)))
        return (rate - (row.listing > 0) / rule.floor) * self.values[index] ** 2


@inline
def _find_errors(
    table: Store, rule: Rule, hinge: bool, features: Features, step: Step, row: int
) -> None:
    """The squared hinge is scaled to the slope and curvature of the log loss at zero, so that the
    same alpha suits both. It is damped by how far the step would reach, to prevent overshooting."""
    scores, unlisted = step.scratch.scores, 0.0
    if hinge:
        add_up(table, features, _Stiffening(rule, features.values), double(0), scores[_REACH])
        for index in range(features.size if is_sparse(table) else 0):
            is_listed = row_at(table, features.places[index]).listing > 0
            unlisted += is_listed / rule.floor * features.values[index] ** 2
    for lane in range(0, table.width, LANES):
        margin = single(load(scores[_MARGINS], lane))
        chance = minimum(maximum(margin / 4 + 0.5, 0), 1) if hinge else _sigmoid(margin)
        error = (chance - one_at(step.targets[row] - lane)) * ones_before(table.classes - lane)
        if hinge:
            reach = maximum(load(scores[_REACH], lane) + unlisted, 0)
            error /= single(1 + reach * (step.weights[row] / 4))
        store(scores[_ERRORS], lane, error)


@inline
def _sigmoid(margin: Lanes) -> Lanes:
    return 1 / (1 + exp(0 - minimum(maximum(margin, -_MAX_MARGIN), _MAX_MARGIN)))


@kernel
def errors(table: Store, rule: Rule, hinge: bool, rows: Rows, step: Step, out: Floats) -> None:
    """Write each row's errors, with the weights frozen. The table must have room for the rows."""
    for row in range(len(out)):
        features = find(table, rows, step, row, 0, len(out), True).features
        margin = ftrl.Margin(table, rule, features)
        add_up(table, features, margin, double(0), step.scratch.scores[_MARGINS])
        _find_errors(table, rule, hinge, features, step, row)
        copy_line(table, step.scratch.scores[_ERRORS], out[row])


@kernel
def take_steps(
    table: Store, rule: Rule, rows: Ints, sums: Floats, squares: Floats, start: int
) -> int:
    """One step for each row, from its summed gradients. Stop early if the spill runs out."""
    for index in range(start, len(rows)):
        table.sizes[SPILL_ROOM] = len(table.spill) - table.sizes[SPILL_END]
        if is_sparse(table) and table.sizes[SPILL_ROOM] < 2 * table.planes * table.dense_width:
            return index
        place = max(rows[index], 0) * table.stride
        least = ftrl.WORTH_LISTING**2 if row_at(table, place).listing else 0.0
        for wanted in range(table.classes if rows[index] >= 0 else 0):
            if squares[index, wanted] > least:
                ftrl.step_class(
                    table, rule, place, wanted, sums[index, wanted], squares[index, wanted]
                )
    return len(rows)
