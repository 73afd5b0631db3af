"""Kernels of multinomial and complement naive Bayes.

The last plane of a feature's row holds its count in each class. The table's first two totals are
each class's weight of rows and its sum of counts.
"""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats, Ids, Ints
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
    single,
    store,
    total,
)
from river_shorttext.features.rows import Rows
from river_shorttext.models._lookup import Features, Found, Step, fetch_ahead, find
from river_shorttext.models._table import Table, normalise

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
        found = find(table, rows, step, row, start, stop, False)
        span = slice(rows.offsets[row], rows.offsets[row + 1])
        if len(step.probabilities):
            _score(table, rule, found, rows.ids[span], rows.values[span], scores)
            softmax(table, scores, step.probabilities[row], True)
        if found.blocked:
            return row
        if step.weights[row] > 0:
            update(table, found.features, rows.values[span], step.targets[row], step.weights[row])
    return stop


@inline
def _score(
    table: Table, rule: Rule, found: Found, ids: Ids, values: Floats, scores: Floats
) -> None:
    for lane in range(0, table.width, LANES):
        store(scores, lane, double(0))
    length = 0.0
    for index in range(len(values)):
        place = found.features.places[index]
        for lane in range(0, table.width, LANES):
            fetch_ahead(table, found.features.places, index, lane)
        if place >= found.used * table.stride:
            continue
        x = values[index] * _exponent(table, rule, place, ids[index])
        length += x
        everywhere = count_of(table, place) if rule.complement else 0.0
        for lane in range(0, table.width, LANES):
            counts = counts_of(table, place, lane)
            counts = everywhere - counts if rule.complement else counts
            store(scores, lane, load(scores, lane) + log(counts + rule.alpha) * x)
    all_mass = sum_of(table, MASS)
    smoothing = rule.alpha * max(found.used - 1, 1)
    for lane in range(0, table.width, LANES):
        mass = load(table.totals[MASS], lane)
        if rule.complement:
            score = log(all_mass - mass + smoothing) * length - load(scores, lane)
        else:
            prior = log(maximum(load(table.totals[ROWS], lane), 1e-300))
            score = prior + load(scores, lane) - log(mass + smoothing) * length
        store(scores, lane, score)


@inline
def _exponent(table: Table, rule: Rule, place: int, feature_id: np.uint64) -> float:
    if len(rule.cuts):
        band, divergence = _standing(table, place)
        quartile = 0
        for cut in rule.cuts[band]:
            quartile += divergence > cut
        return float(rule.group_exponents[band, quartile])
    low, high = 0, len(rule.weighted_ids)
    while low < high:
        middle = (low + high) // 2
        if rule.weighted_ids[middle] == feature_id:
            return float(rule.exponents[middle])
        low, high = (middle + 1, high) if rule.weighted_ids[middle] < feature_id else (low, middle)
    return 1.0


@kernel
def standings(table: Table, bands: Ints, divergences: Floats) -> None:
    """The standing of every feature."""
    for index in range(len(bands)):
        bands[index], divergences[index] = _standing(table, (index + 1) * table.stride)


@inline
def _standing(table: Table, place: int) -> tuple[int, float]:
    """A feature's band of frequency, and how far its spread over the classes is from the usual."""
    count, mass, terms = count_of(table, place), max(sum_of(table, MASS), 1e-100), double(0)
    for lane in range(0, table.width, LANES):
        usual = load(table.totals[MASS], lane) * (1 / mass) + 1e-100
        own = (counts_of(table, place, lane) + usual) * (1 / (count + 1))
        terms += own * log(own / usual)
    return (count >= 2) + (count >= 4) + (count >= 16) + (count >= 64), total(terms)


@inline
def counts_of(table: Table, place: int, lane: int) -> Lanes:
    return load(table.numbers, place + table.stride - table.width + lane)


@inline
def count_of(table: Table, place: int) -> float:
    """A feature's count over all classes."""
    counts = counts_of(table, place, 0)
    for lane in range(LANES, table.width, LANES):
        counts += counts_of(table, place, lane)
    return total(counts)  # type: ignore[no-any-return]


@inline
def sum_of(table: Table, statistic: int) -> float:
    """One of the totals, summed over all classes."""
    sums = double(0)
    for lane in range(0, table.width, LANES):
        sums += load(table.totals[statistic], lane)
    return total(sums)  # type: ignore[no-any-return]


@inline
def update(table: Table, features: Features, counts: Floats, target: int, weight: float) -> None:
    mass, offset = 0.0, table.stride - table.width + target
    for index in range(len(counts)):
        fetch_ahead(table, features.places, index, offset)
        if features.values[index]:  # or else it has no place in the table
            table.numbers[np.uint64(features.places[index] + offset)] += counts[index] * weight
            mass += counts[index] * weight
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
