"""Kernels of multinomial and complement naive Bayes.

The last plane of a feature's row holds its count in each class. The table's first two totals are
each class's weight of rows and its sum of counts.
"""

from typing import NamedTuple

import numpy as np

from river_shorttext.classify._table import BLOCKED, USED, Step, Table, admit, locate, normalise
from river_shorttext.core.arrays import Array, Floats, Ids, Ints
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    double,
    exp,
    largest,
    load,
    log,
    maximum,
    ones_before,
    prefetch,
    single,
    store,
    total,
)
from river_shorttext.features.rows import Rows

ROWS, MASS = range(2)
BANDS, QUARTILES = 5, 4
_FAR_BELOW = 1e300


class Rule(NamedTuple):
    alpha: float
    complement: bool
    weighted_ids: Ids  # in order: the features whose exponent is not 1
    exponents: Floats
    group_exponents: Floats  # by band and quartile, if it is not empty
    cuts: Floats


@kernel
def run(table: Table, rule: Rule, rows: Rows, step: Step, start: int, stop: int) -> int:
    scores = table.scores[0]
    for row in range(start, stop):
        known, new = locate(table, rows, row, step.found)
        features = step.found[1:known]
        if len(step.probabilities):
            _score(table, rule, features, scores)
            softmax(table, scores, step.probabilities[row], True)
        if step.weights[row] > 0:
            count = admit(table, rows, step.found, known, new, step.targets[row])
            if count == BLOCKED:
                return row
            update(table, step.found[1:count], step.targets[row], step.weights[row])
    return stop


@inline
def _score(table: Table, rule: Rule, features: Array, scores: Floats) -> None:
    for lane in range(0, table.width, LANES):
        store(scores, lane, double(0))
    length = 0.0
    for feature in features:
        x = feature.x * _exponent(table, rule, feature)
        length += x
        everywhere = count_of(table, feature) if rule.complement else 0.0
        for lane in range(0, table.width, LANES):
            prefetch(table.numbers, feature.ahead + lane)
            counts = counts_of(table, feature, lane)
            counts = everywhere - counts if rule.complement else counts
            store(scores, lane, load(scores, lane) + log(counts + rule.alpha) * x)
    all_mass = sum_of(table, MASS)
    smoothing = rule.alpha * max(table.sizes[USED] - 1, 1)
    for lane in range(0, table.width, LANES):
        mass = load(table.totals[MASS], lane)
        if rule.complement:
            score = log(all_mass - mass + smoothing) * length - load(scores, lane)
        else:
            prior = log(maximum(load(table.totals[ROWS], lane), 1e-300))
            score = prior + load(scores, lane) - log(mass + smoothing) * length
        store(scores, lane, score)


@inline
def _exponent(table: Table, rule: Rule, feature: Array) -> float:
    if len(rule.cuts):
        band, divergence = _standing(table, feature)
        quartile = 0
        for cut in rule.cuts[band]:
            quartile += divergence > cut
        return float(rule.group_exponents[band, quartile])
    feature_id = table.slots[feature["slot"]].id
    low, high = 0, len(rule.weighted_ids)
    while low < high:
        middle = (low + high) // 2
        if rule.weighted_ids[middle] == feature_id:
            return float(rule.exponents[middle])
        low, high = (middle + 1, high) if rule.weighted_ids[middle] < feature_id else (low, middle)
    return 1.0


@kernel
def standings(table: Table, feature: Array, bands: Ints, divergences: Floats) -> None:
    """The standing of every feature. `feature` is scratch space for one."""
    for index in range(len(bands)):
        feature[0].at = (index + 1) * table.stride
        bands[index], divergences[index] = _standing(table, feature[0])


@inline
def _standing(table: Table, feature: Array) -> tuple[int, float]:
    """A feature's band of frequency, and how far its spread over the classes is from the usual."""
    count, mass, terms = count_of(table, feature), max(sum_of(table, MASS), 1e-100), double(0)
    for lane in range(0, table.width, LANES):
        usual = load(table.totals[MASS], lane) * (1 / mass) + 1e-100
        own = (counts_of(table, feature, lane) + usual) * (1 / (count + 1))
        terms += own * log(own / usual)
    return (count >= 2) + (count >= 4) + (count >= 16) + (count >= 64), total(terms)


@inline
def counts_of(table: Table, feature: Array, lane: int) -> Lanes:
    return load(table.numbers, feature["at"] + table.stride - table.width + lane)


@inline
def count_of(table: Table, feature: Array) -> float:
    """A feature's count over all classes."""
    counts = counts_of(table, feature, 0)
    for lane in range(LANES, table.width, LANES):
        counts += counts_of(table, feature, lane)
    return total(counts)  # type: ignore[no-any-return]


@inline
def sum_of(table: Table, statistic: int) -> float:
    """One of the totals, summed over all classes."""
    sums = double(0)
    for lane in range(0, table.width, LANES):
        sums += load(table.totals[statistic], lane)
    return total(sums)  # type: ignore[no-any-return]


@inline
def update(table: Table, features: Array, target: int, weight: float) -> None:
    mass = 0.0
    for feature in features:
        at = feature.at + table.stride - table.width + target
        table.numbers[np.uint64(at)] += feature.x * weight
        mass += feature.x * weight
    table.totals[ROWS, target] += weight
    table.totals[MASS, target] += mass


@inline
def softmax(table: Table, scores: Floats, shares: Floats, precise: bool) -> None:
    best = double(-_FAR_BELOW)
    for lane in range(0, table.width, LANES):
        padding = double(ones_before(table.classes - lane) - 1) * _FAR_BELOW
        best = maximum(best, load(scores, lane) + padding)
    top = largest(best)
    for lane in range(0, table.width, LANES):
        gap = load(scores, lane) - top
        share = exp(gap) if precise else double(exp(single(gap)))
        store(shares, lane, share * ones_before(table.classes - lane))
    normalise(shares, table.width)
