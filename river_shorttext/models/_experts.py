"""Kernels that score a text for each of ShortTextClassifier's experts.

A feature's row holds the two planes of FTRL, then the plane of Bayes counts.
"""

import math
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    double,
    largest,
    load,
    log,
    maximum,
    minimum,
    ones_before,
    rough_log2,
    single,
    sqrt,
    store,
    total,
    totals,
)
from river_shorttext.models import _ftrl
from river_shorttext.models._bayes import MASS, ROWS, counts_of, sum_of
from river_shorttext.models._lookup import Features, fetch_ahead
from river_shorttext.models._table import Table

# Lines of `Table.scores`: one for each expert, then each class's share of all counts, as float32.
PRIOR, MULTINOMIAL, COMPLEMENT, LINEAR, VECTOR, SHARES = range(6)
EXPERTS = 5

_MULTINOMIAL_SMOOTHING = 2.0
_COMPLEMENT_SMOOTHING = 0.3
_BLAND = 0.02  # the squared weight of a feature that says nothing about the class
_SQUARED_LENGTH = 20.0  # of the linear experts' inputs


class Weighed(NamedTuple):
    """A text's features, each weighted by how informative it is."""

    features: Features
    known_values: Array  # zero for a feature without counts
    counts: Array  # over all classes
    known_length: float  # the sum of the known values
    factor: float  # gives the values their standard length
    most: float  # the largest count


@inline
def score_ngrams(
    table: Table, rule: _ftrl.Rule, features: Features, spare: Array, weighted: bool
) -> Weighed:
    """Fill in the lines from PRIOR to LINEAR."""
    shares = table.scores[SHARES].view(np.float32)
    per_count = 1 / (sum_of(table, MASS) + max(table.classes, 1))
    for lane in range(0, table.width, LANES):
        share = (load(table.totals[MASS], lane) + 1) * per_count
        store(shares, lane, share * ones_before(table.classes - lane))
        store(table.scores[PRIOR], lane, log(single(load(table.totals[ROWS], lane)) + 0.5))
    ngrams = _weigh(table, features, shares, spare, weighted)
    for lane in range(0, table.width, LANES):
        _score_lanes(table, rule, ngrams, lane, load(shares, lane))
    return ngrams


@inline
def _weigh(
    table: Table, features: Features, shares: Array, spare: Array, weighted: bool
) -> Weighed:
    """A feature is informative if its spread over the classes is far from that of all features.

    Here each lane holds a feature, rather than a class.
    """
    size, share_squares = features.size, single(0)
    room = size + LANES
    values, known_values, counts, parts = spare, spare[room:], spare[2 * room :], spare[3 * room :]
    for lane in range(0, table.width, LANES):
        share_squares += load(shares, lane) * load(shares, lane)
    squares, length, most = single(1e-30), single(0), single(0)
    for first in range(0, size, LANES):
        count, count_squares, overlap = _sums(table, features.places[first:], shares, parts)
        value = load(features.values, first) * ones_before(size - first)
        if weighted:
            gaps = count_squares + count * (count * total(share_squares) - overlap * 2)
            value *= sqrt(gaps / ((count + 1) * (count + 1)) + _BLAND)
        known = value * minimum(count * 1e30, 1)
        store(values, first, value)
        store(known_values, first, known)
        store(counts, first, count)
        squares, length, most = squares + value * value, length + known, maximum(most, count)
    factor = math.sqrt(_SQUARED_LENGTH / total(squares))
    weighed = Features(features.places, values, size)
    return Weighed(weighed, known_values, counts, total(length), factor, largest(most))


@inline
def _sums(table: Table, places: Ints, shares: Array, parts: Array) -> tuple[Lanes, Lanes, Lanes]:
    """For LANES features: the sum of its counts, of their squares, and of count times share."""
    for index in range(LANES):
        sums, squares, overlap = single(0), single(0), single(0)
        for lane in range(0, table.width, LANES):
            fetch_ahead(table, places, index, table.stride - table.width + lane)
            counts = counts_of(table, places[index], lane)
            sums, squares = sums + counts, squares + counts * counts
            overlap += counts * load(shares, lane)
        store(parts, index * LANES, sums)
        store(parts, index * LANES + LANES**2, squares)
        store(parts, index * LANES + 2 * LANES**2, overlap)
    return totals(parts, 0), totals(parts, LANES**2), totals(parts, 2 * LANES**2)


@inline
def _score_lanes(table: Table, rule: _ftrl.Rule, ngrams: Weighed, lane: int, share: Lanes) -> None:
    """Bayes is smoothed towards the class's share, so that a young class is not outvoted."""
    features, boost = ngrams.features, 1 / (share * _MULTINOMIAL_SMOOTHING + 1e-20)
    inside, outside, margin = single(0), single(0), single(0)
    for index in range(features.size):
        place, x = features.places[index], ngrams.known_values[index]
        counts = counts_of(table, place, lane)
        inside += rough_log2(counts * boost + 1) * x
        outside += rough_log2(ngrams.counts[index] - counts + _COMPLEMENT_SMOOTHING) * x
        margin += _ftrl.next_weight(table, rule, features, index, lane) * x
    expected = log(1.001 - share) * (ngrams.known_length / math.log(2))
    store(table.scores[MULTINOMIAL], lane, inside)
    store(table.scores[COMPLEMENT], lane, expected - outside)
    store(table.scores[LINEAR], lane, margin)


@inline
def cap_counts(table: Table, ngrams: Weighed, max_count: float) -> None:
    """Halve large counts, which keeps a feature's spread over the classes."""
    for index in range(ngrams.features.size if ngrams.most > max_count else 0):
        if ngrams.counts[index] > max_count:
            end = ngrams.features.places[index] + table.stride
            for at in range(end - table.width, end, LANES):
                store(table.numbers, at, load(table.numbers, at) * 0.5)


@inline
def score_vector(
    table: Table, rule: _ftrl.Rule, vector: Floats, moments: Floats, axes: Features
) -> bool:
    """Fill in the VECTOR line, and `axes` with the standardised vector. False if there is none."""
    present = False
    for axis in range(len(vector)):
        present |= vector[axis] != 0
    for axis in range(len(vector)):
        spread = math.sqrt(moments[1, axis] * len(vector) / _SQUARED_LENGTH)
        axes.values[axis] = (vector[axis] - moments[0, axis]) / spread if present else 0.0
        axes.places[axis] = (1 + axis) * table.stride
    for lane in range(0, table.width, LANES):
        store(table.scores[VECTOR], lane, _ftrl.score(table, rule, axes, lane, None))
    return present


@inline
def track_moments(vector: Floats, moments: Floats, rows: float) -> None:
    """Keep the mean and variance of each axis, with a floor under the variance."""
    rate = max(1 / (rows + 5), 1e-4)
    for axis in range(len(vector)):
        gap = vector[axis] - moments[0, axis]
        moments[0, axis] += rate * gap
        moments[1, axis] += rate * (gap * gap + 1e-3 / len(vector) - moments[1, axis])


@inline
def variance(table: Table, scores: Floats) -> float:
    """Of one expert's scores, over the classes."""
    sums, squares = double(0), double(0)
    for lane in range(0, table.width, LANES):
        score = (load(scores, lane) - scores[0]) * ones_before(table.classes - lane)
        sums += score
        squares += score * score
    return float(total(squares) / table.classes - (total(sums) / table.classes) ** 2)
