"""Kernels that score a text for each of ShortTextClassifier's experts.

A feature's row holds the two planes of FTRL, then the plane of Bayes counts.
"""

import math

import numpy as np

from river_shorttext.classify import _bayes, _ftrl
from river_shorttext.classify._bayes import MASS, ROWS, count_of, counts_of, sum_of
from river_shorttext.classify._table import Table
from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    double,
    load,
    log,
    ones_before,
    prefetch,
    rough_log2,
    single,
    store,
    total,
)
from river_shorttext.features.rows import Rows

# Lines of `Table.scores`: one for each expert, then each class's share of all counts, as float32.
PRIOR, MULTINOMIAL, COMPLEMENT, LINEAR, VECTOR, SHARES = range(6)
EXPERTS = 5

_MULTINOMIAL_SMOOTHING = 2.0
_COMPLEMENT_SMOOTHING = 0.3
_BLAND = 0.02  # the squared weight of a feature that says nothing about the class
_SQUARED_LENGTH = 20.0  # of the linear experts' inputs


@inline
def score_ngrams(table: Table, rule: _ftrl.Rule, known: Array, informed: bool) -> None:
    """Fill in the lines from PRIOR to LINEAR. The `known` features get their weighted values."""
    shares = table.scores[SHARES].view(np.float32)
    per_count = 1 / (sum_of(table, MASS) + max(table.classes, 1))
    for lane in range(0, table.width, LANES):
        share = (load(table.totals[MASS], lane) + 1) * per_count
        store(shares, lane, share * ones_before(table.classes - lane))
        store(table.scores[PRIOR], lane, log(single(load(table.totals[ROWS], lane)) + 0.5))
    for feature in known:
        feature.raw = feature.x
        feature.count = count_of(table, feature)
        if informed:
            feature.x *= _informativeness(table, feature, shares)
    for lane in range(0, table.width, LANES):
        _score_bayes(table, known, lane, load(shares, lane))
    _ftrl.score(table, rule, known, table.scores[LINEAR])


@inline
def _informativeness(table: Table, feature: Array, shares: Array) -> float:
    """How far a feature's spread over the classes is from that of all features."""
    count, squares = feature["count"], single(0)
    for lane in range(0, table.width, LANES):
        gap = counts_of(table, feature, lane) - load(shares, lane) * count
        squares += gap * gap
    smoothed = count + np.float32(1)
    return math.sqrt(total(squares) / (smoothed * smoothed) + np.float32(_BLAND))


@inline
def _score_bayes(table: Table, known: Array, lane: int, share: Lanes) -> None:
    """Both kinds are smoothed towards the class's share, so that a young class is not outvoted."""
    boost = 1 / (share * _MULTINOMIAL_SMOOTHING + 1e-20)
    inside, outside, length = single(0), single(0), np.float32(0)
    for feature in known:
        counts, x = counts_of(table, feature, lane), np.float32(feature.x)
        prefetch(table.numbers, feature.ahead + table.stride - table.width + lane)
        inside += rough_log2(counts * boost + 1) * x
        outside += rough_log2(feature.count - counts + _COMPLEMENT_SMOOTHING) * x
        length += x
    store(table.scores[MULTINOMIAL], lane, inside)
    store(
        table.scores[COMPLEMENT],
        lane,
        log(1.001 - share) * (length / math.log(2)) - outside,
    )


@inline
def normaliser(rows: Rows, found: Array, known: int, new: int) -> float:
    """The factor that gives the weighted features, known and new, their standard length."""
    squares = 1e-30
    for feature in found[1:known]:
        squares += feature.x * feature.x
    for feature in found[:new]:
        squares += rows.values[feature.new] ** 2 * _BLAND
    return math.sqrt(_SQUARED_LENGTH / squares)


@inline
def weigh_new(admitted: Array) -> None:
    for feature in admitted:
        feature.raw, feature.count = feature.x, 0
        feature.x *= math.sqrt(_BLAND)


@inline
def count(table: Table, features: Array, target: int, weight: float, max_count: float) -> None:
    """Add the features' raw values to the Bayes counts."""
    for feature in features:
        feature.x = feature.raw
        if feature.count > max_count:  # halving keeps its spread over the classes
            for lane in range(0, table.width, LANES):
                at = feature.at + table.stride - table.width + lane
                store(table.numbers, at, load(table.numbers, at) * 0.5)
    _bayes.update(table, features, target, weight)


@inline
def score_vector(
    table: Table, rule: _ftrl.Rule, vector: Floats, moments: Floats, axes: Array
) -> bool:
    """Fill in the VECTOR line, and `axes` with the standardised vector. False if there is none."""
    present = False
    for value in vector:
        present |= value != 0
    for axis in range(len(vector)):
        spread = math.sqrt(moments[1, axis] * len(vector) / _SQUARED_LENGTH)
        axes[axis].x = (vector[axis] - moments[0, axis]) / spread if present else 0.0
        axes[axis].at = (1 + axis) * table.stride
    _ftrl.score(table, rule, axes, table.scores[VECTOR])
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
