"""FTRL-Proximal, on two planes of the table: z, and the square root of n."""

from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import anywhere, inline
from river_shorttext.core.intrinsics import method
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    lane_at,
    largest,
    load,
    maximum,
    minimum,
    one_at,
    single,
    sqrt,
    store,
)
from river_shorttext.store.layout import (
    Row,
    Store,
    claim_class,
    dense_row,
    index_of,
    is_sparse,
    read,
    row_at,
)
from river_shorttext.store.lookup import Features, fetch_ahead
from river_shorttext.store.statistics import Merge, Statistic

WORTH_LISTING = 0.05  # a sparse row learns only the classes with a larger error
_MAX_N = 1e38  # float32 ends just above
_OVERLAP = 20.0
_term = method("term")


class Rule(NamedTuple):
    """The parameters, arranged so that w = -shrunk(z) / (floor + sqrt(n) * inverse_alpha)."""

    inverse_alpha: np.float32
    floor: np.float32
    l1: np.float32
    plane: int  # of z


@anywhere
def rule_for(alpha: float, beta: float, l1: float, l2: float, plane: int) -> Rule:
    floor = max(beta / alpha + l2, 1e-20)
    return Rule(np.float32(1 / alpha), np.float32(floor), np.float32(l1), plane)


@anywhere
def stiffness(rule: Rule, root: Any) -> Any:
    """The inverse of a weight's learning rate."""
    return root * rule.inverse_alpha + rule.floor


@inline
def weight_at(rule: Rule, row: Row, lane: int) -> Lanes:
    z = read(row, rule.plane, lane)
    shrunk = minimum(maximum(z, -rule.l1), rule.l1) - z if rule.l1 else 0 - z
    return shrunk / stiffness(rule, read(row, rule.plane + 1, lane))


@inline
def next_weight(table: Store, rule: Rule, features: Features, at: tuple[Row, int, int]) -> Lanes:
    """`weight_at` for a loop over features, with a look ahead."""
    row, lane, index = at
    if not is_sparse(table):
        fetch_ahead(table, features.places, index, rule.plane * row.width + lane)
        fetch_ahead(table, features.places, index, (rule.plane + 1) * row.width + lane)
    return weight_at(rule, row, lane)


class Margin(NamedTuple):
    """The terms of w·x."""

    table: Store
    rule: Rule
    features: Features

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        return next_weight(self.table, self.rule, self.features, at) * self.features.values[at[2]]


@inline
def take_step(rule: Rule, row: Row, lane: int, weight: Lanes, slope: Lanes, square: Lanes) -> None:
    root = read(row, rule.plane + 1, lane)
    new_root = sqrt(minimum(root * root + square, _MAX_N))
    z = read(row, rule.plane, lane) + (slope - (new_root - root) * rule.inverse_alpha * weight)
    store(row.numbers, index_of(row, rule.plane, lane), z)
    store(row.numbers, index_of(row, rule.plane + 1, lane), new_root)


@inline
def step_class(
    table: Store, rule: Rule, place: int, wanted: int, slope: float, square: float
) -> None:
    row, position = claim_class(table, place, wanted)
    if position >= 0:
        lane, only = position & -LANES, one_at(position & (LANES - 1))
        take_step(rule, row, lane, weight_at(rule, row, lane), only * slope, only * square)


class Errors(NamedTuple):
    """The slope of the loss for each class is `rate` times its error."""

    line: Floats
    rate: float
    negligible: float  # eight classes whose errors are no larger are left alone
    chosen: Ints  # scratch space, as long as the line


@inline
def descend(
    table: Store, rule: Rule, features: Features, errors: Errors, weights: Array | None, scales: Any
) -> None:
    """One step. In a dense table, `weights` may hold each feature's w already.

    Unless `scales` is None, its terms multiply each feature's value for each class.
    """
    lanes, classes, chosen = 0, 0, errors.chosen
    for lane in range(0, table.width, LANES):
        error = load(errors.line, lane)
        if largest(error * error) <= errors.negligible**2:
            continue
        if is_sparse(table):  # list the lanes from the back, and the classes from the front
            lanes += 1
            chosen[len(chosen) - lanes] = lane
            for position in range(lane, lane + LANES):
                chosen[classes] = position
                classes += abs(errors.line[position]) > WORTH_LISTING
            continue
        error = single(error * errors.rate)
        for index in range(features.size):
            row, slope = dense_row(table, features.places[index]), error * features.values[index]
            if scales is not None:
                slope *= _term(scales, (row, lane, index))
            if weights is None:
                weight = weight_at(rule, row, lane)
            else:
                weight = load(weights, index * table.width + lane)
            take_step(rule, row, lane, weight, slope, slope * slope)
    for index in range(features.size if lanes else 0):
        place, x = features.places[index], features.values[index] * errors.rate
        row = row_at(table, place)
        is_listed = row.listing > 0
        for wanted in chosen[: classes if is_listed and x else 0]:
            amount = errors.line[wanted] * x
            if scales is not None:
                row, at = claim_class(table, place, wanted)
                scale = _term(scales, (row, max(at, 0) & -LANES, index))
                amount *= lane_at(scale, at & (LANES - 1))
            step_class(table, rule, place, wanted, amount, amount * amount)
        for lane in chosen[len(chosen) - (0 if is_listed else lanes) :]:
            slope = single(load(errors.line, lane) * x)
            if scales is not None:
                slope *= _term(scales, (row, lane, index))
            take_step(rule, row, lane, weight_at(rule, row, lane), slope, slope * slope)


def _merged_root(merge: Merge) -> Array:
    old, new = merge.before["root"], merge.shard["root"]
    root: Array = np.sqrt(np.clip(merge.model["root"] ** 2 + (new - old) * (new + old), 0, _MAX_N))
    return root


def _merged_z(merge: Merge) -> Array:
    """Changes to a rare feature are separate evidence, and add up. Shards that have each taken many
    steps on a feature have corrected the same error, so there the changes are averaged."""
    before, shard, model, earlier, rule = merge
    origin, own, theirs = (e["z"] / stiffness(rule, e["root"]) for e in (before, shard, model))
    taken = np.maximum(np.minimum(model["root"], shard["root"]) - before["root"], 0)
    steps = taken * (_OVERLAP / rule.inverse_alpha)
    overlap = steps / (1 + steps) / (earlier + 1)
    merged = origin + (theirs - origin) * (1 - overlap) + (own - origin) * (1 - overlap * earlier)
    z: Array = merged * stiffness(rule, _merged_root(merge))
    return z


PLANES = [
    Statistic("z", "feature", shards=_merged_z),
    Statistic("root", "feature", shards=_merged_root),
]
