"""Kernels of multinomial and complement naive Bayes."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats, Ids, Ints
from river_shorttext.core.compiling import inline, kernel, kernel_by_layout
from river_shorttext.core.lanes import LANES, Lanes, double, load, log, maximum, store, total
from river_shorttext.experts.counts import count
from river_shorttext.features.rows import Rows
from river_shorttext.store.layout import Row, Store, by_class, read, row_at, row_sum
from river_shorttext.store.lookup import Found, Step, fetch_ahead, find
from river_shorttext.store.scoring import add_up, give_answer, line_sum, softmax
from river_shorttext.store.statistics import Statistic

STATISTICS = [
    Statistic("counts", "feature"),
    Statistic("rows", "class"),
    Statistic("mass", "class", sum_of="counts"),
]
_COUNTS, _ROWS, _MASS = 0, 0, 1  # their plane and lines


class Rule(NamedTuple):
    alpha: float
    complement: bool
    weighted_ids: Ids  # in order: the features whose exponent is not 1
    exponents: Floats
    group_exponents: Floats  # by band and quartile, if it is not empty
    cuts: Floats


@kernel_by_layout
def run(table: Store, rule: Rule, rows: Rows, step: Step, start: int, stop: int) -> int:
    scores, answer = step.scratch.scores[0], step.scratch.scores[1]
    for row in range(start, stop):
        found = find(table, rows, step, row, start, stop, False)
        ids, values = rows.ids[rows.offsets[row] :], rows.values[rows.offsets[row] :]
        if len(step.best):
            _score(table, rule, found, ids, values, step.scratch.spare.view(np.float64), scores)
            softmax(table, scores, answer, True)
            give_answer(table, answer, step, row)
        if found.blocked:
            return row
        target, weight = step.targets[row], step.weights[row]
        if weight > 0:
            table.totals[_MASS, target] += count(
                table, found.features, values, _COUNTS, target, weight
            )
            table.totals[_ROWS, target] += weight
    return stop


class _Terms(NamedTuple):
    table: Store
    places: Ints
    rule: Rule
    values: Floats  # times their exponents
    sums: Floats  # of each feature's counts, for the complement

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        row, lane, index = at
        fetch_ahead(self.table, self.places, index, lane)
        counts, unlisted = read(row, _COUNTS, lane), self.sums[index] + self.rule.alpha
        smoothed = unlisted - counts if self.rule.complement else counts + unlisted
        if row.listing:  # what all classes get alike makes no difference
            smoothed /= unlisted
        return log(maximum(smoothed, 1e-300)) * self.values[index]


@inline
def _score(
    table: Store, rule: Rule, found: Found, ids: Ids, values: Floats, spare: Floats, scores: Floats
) -> None:
    features, length = found.features, 0.0
    terms = _Terms(table, features.places, rule, spare, spare[features.size :])
    for index in range(features.size):
        place, terms.values[index], terms.sums[index] = features.places[index], 0, 0
        if place < found.used * table.stride:
            terms.values[index] = values[index] * _exponent(table, rule, place, ids[index])
            length += terms.values[index]
            if rule.complement:
                terms.sums[index] = total(row_sum(row_at(table, place), _COUNTS))
    add_up(table, features, terms, double(0), scores)
    all_mass, smoothing = line_sum(table, table.totals[_MASS]), rule.alpha * max(found.used - 1, 1)
    for lane in range(0, table.width, LANES):
        mass = load(table.totals[_MASS], lane)
        if rule.complement:
            score = log(all_mass - mass + smoothing) * length - load(scores, lane)
        else:
            prior = log(maximum(load(table.totals[_ROWS], lane), 1e-300))
            score = prior + load(scores, lane) - log(mass + smoothing) * length
        store(scores, lane, score)


@inline
def _exponent(table: Store, rule: Rule, place: int, feature_id: np.uint64) -> float:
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
def standings(table: Store, bands: Ints, divergences: Floats) -> None:
    """The standing of every feature."""
    for index in range(len(bands)):
        bands[index], divergences[index] = _standing(table, (index + 1) * table.stride)


@inline
def _standing(table: Store, place: int) -> tuple[int, float]:
    """A feature's band of frequency, and how far its spread over the classes is from the usual."""
    row, mass = row_at(table, place), table.totals[_MASS]
    sums, per_mass = total(row_sum(row, _COUNTS)), 1 / max(line_sum(table, mass), 1e-100)
    # The divergence as if no class had a count, and then the change for those that have.
    bare = double(1 / (sums + 1))
    bare_term = bare * log(bare)
    terms = bare_term / LANES
    for lane in range(0, row.size, LANES):
        usual = by_class(row, mass, lane) * per_mass + 1e-100
        own = (read(row, _COUNTS, lane) + usual) * bare
        terms += own * log(own / usual) - usual * bare_term
    return (sums >= 2) + (sums >= 4) + (sums >= 16) + (sums >= 64), total(terms)
