"""The counts of each feature and class, which Bayes reads, and how informative each feature is."""

import math
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Ints
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    largest,
    load,
    maximum,
    minimum,
    ones_before,
    single,
    sqrt,
    store,
    total,
    totals,
)
from river_shorttext.experts.turn import Turn
from river_shorttext.store.layout import (
    Store,
    add_to,
    by_class,
    dense_row,
    index_of,
    is_sparse,
    read,
    row_at,
    row_sum,
)
from river_shorttext.store.lookup import Features, fetch_ahead
from river_shorttext.store.scoring import line_sum
from river_shorttext.store.statistics import Statistic, constant

SQUARED_LENGTH = 20.0  # of the linear experts' inputs
_WELL_KNOWN = 3.0  # the count at which a feature takes half of a row that may mislead


class Counts(NamedTuple):
    """Comes before the experts that read n-grams."""

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("counts", "feature"),
            Statistic("rows", "class"),
            Statistic("mass", "class"),  # the sum of its counts
            constant("bland", 0.02),  # the squared weight of a feature that tells nothing
            constant("mass_spared", 0.0),  # the share that a row which may mislead leaves out
            constant("max_count", 2.0**20),  # counts are halved here, as float32 stops at 2**24
        ]

    @inline
    def score(self, turn: Turn) -> None:
        """A feature is informative if its spread over the classes is far from the usual one."""
        table, features, now, shares = turn.table, turn.features, turn.now, turn.shares
        mass, share_squares = table.totals[turn.state.mass], single(0)
        per_count = 1 / (line_sum(table, mass) + max(table.classes, 1))
        for lane in range(0, table.width, LANES):
            share = single((load(mass, lane) + 1) * per_count) * ones_before(table.classes - lane)
            store(shares, lane, share)
            share_squares += share * share
        squares, length, most = single(1e-30), single(0), single(0)
        for first in range(0, features.size, LANES):  # here each lane holds a feature
            count, count_squares, overlap = _sums(turn, first, shares)
            gaps = count_squares + count * (count * total(share_squares) - overlap * 2)
            value = load(features.values, first) * ones_before(features.size - first)
            value *= sqrt(maximum(gaps, 0) / ((count + 1) * (count + 1)) + turn.state.bland)
            known = value * minimum(count * 1e30, 1)
            store(turn.weighted, first, value)
            store(turn.known, first, known)
            store(turn.counts, first, count)
            squares, length, most = squares + value * value, length + known, maximum(most, count)
        now.known_length, now.most = total(length), largest(most)
        now.standard, now.informed = math.sqrt(SQUARED_LENGTH / total(squares)), total(length) > 0

    @inline
    def learn(self, turn: Turn) -> None:
        table, state, now, features = turn.table, turn.state, turn.now, turn.features
        for index in range(features.size if now.most > state.max_count else 0):
            halve(table, features.places[index], state.counts, state.max_count)
        if not now.counted:
            spare_known(turn, features.values)
            mass = count(table, features, features.values, state.counts, now.target, now.weight)
            table.totals[state.mass, now.target] += mass * (1 - state.mass_spared * now.caution)
            table.totals[state.rows, now.target] += now.weight * (1 - now.prior_caution)


@inline
def _sums(turn: Turn, first: int, shares: Array) -> tuple[Lanes, Lanes, Lanes]:
    """For LANES features: the sum of its counts, of their squares, and of count times share."""
    table, places, plane = turn.table, turn.features.places[first:], turn.state.counts
    for index in range(LANES):
        sums, squares, overlap = single(0), single(0), single(0)
        if not is_sparse(table):
            fetch_ahead(table, places, index, plane * table.width)
            sums = read(dense_row(table, places[index]), plane, 0)  # often there are no more lanes
            squares, overlap = sums * sums, sums * load(shares, 0)
            for lane in range(LANES, table.width, LANES):
                fetch_ahead(table, places, index, plane * table.width + lane)
                counts = read(dense_row(table, places[index]), plane, lane)
                sums, squares = sums + counts, squares + counts * counts
                overlap += counts * load(shares, lane)
        elif first + index < turn.features.size:
            row = row_at(table, places[index])
            for lane in range(0, row.size, LANES):
                counts = read(row, plane, lane)
                sums, squares = sums + counts, squares + counts * counts
                overlap += counts * by_class(row, shares, lane)
        store(turn.spare, index * LANES, sums)
        store(turn.spare, index * LANES + LANES**2, squares)
        store(turn.spare, index * LANES + 2 * LANES**2, overlap)
    return totals(turn.spare, 0), totals(turn.spare, LANES**2), totals(turn.spare, 2 * LANES**2)


@inline
def spare_known(turn: Turn, values: Array) -> None:
    """Let a row that may mislead teach only what the model hardly knows."""
    for index in range(turn.features.size if turn.now.caution else 0):
        values[index] *= share_learnt(turn.counts[index], turn.now.caution)


@inline
def share_learnt(count: float, caution: float) -> float:
    return 1 - caution * (1 - max(1 / (1 + count / _WELL_KNOWN), 0.02))


@inline
def count(
    table: Store, features: Features, values: Array, plane: int, target: int, weight: float
) -> float:
    """Add a row's values to a class, and return their sum."""
    mass, offset = 0.0, plane * table.width + target
    for index in range(features.size):
        if features.values[index]:  # or else it has no place in the table
            place, amount = features.places[index], values[index] * weight
            if is_sparse(table):
                add_to(table, place, plane, target, amount)
            else:
                fetch_ahead(table, features.places, index, offset)
                table.numbers[np.uint64(place + offset)] += amount
            mass += amount
    return mass


@inline
def halve(table: Store, place: int, plane: int, max_count: float) -> None:
    """Halving keeps a feature's spread over the classes."""
    row = row_at(table, place)
    while total(row_sum(row, plane)) > max(max_count, 1.0):
        for lane in range(0, row.size, LANES):
            store(
                row.numbers, index_of(row, plane, lane), minimum(read(row, plane, lane), 1e30) / 2
            )


@kernel
def halve_large(table: Store, rows: Ints, plane: int, max_count: float) -> None:
    for row in rows:
        halve(table, max(row, 0) * table.stride, plane, max_count)
