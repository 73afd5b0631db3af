"""Kernels for texts that were learnt before. Such a row is no test, and it must not count twice.

A text has a feature of its own, which comes last in its row and has a negative value. Its counts
are the weight with which each class has counted the text. In the place of FTRL's square root of n,
it has that of the number of times that each label was given.
"""

import math

from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, double, load, single, store, total
from river_shorttext.models._bayes import MASS, ROWS, count_of, counts_of
from river_shorttext.models._lookup import Features
from river_shorttext.models._table import Table

_AUTHORITY = 0.6  # over a half, so that the label that a text was given wins
_SLOWEST = 0.05


@inline
def split(features: Features) -> tuple[Features, int]:
    """A row's n-grams, and the place of its text or 0."""
    places, values, size = features
    if size and values[size - 1] < 0:
        return Features(places, values, size - 1), places[size - 1]
    return features, 0


@inline
def counted_weight(table: Table, text: int) -> float:
    """Zero for a text that is new."""
    return float(count_of(table, text)) if text else 0.0


@inline
def recall(table: Table, text: int, counted: float, blend: Floats, out: Floats) -> None:
    """Mix the text's own labels into the blend: more, the more it disagrees or the text came."""
    agreement = double(0)
    for lane in range(0, table.width, LANES):
        agreement += load(blend, lane) * counts_of(table, text, lane)
    kept = (1 - _AUTHORITY * (1 - total(agreement) / counted)) * 2 / (_sightings(table, text) + 1)
    for lane in range(0, table.width, LANES):
        own = double(counts_of(table, text, lane)) * ((1 - kept) / counted)
        store(out, lane, load(blend, lane) * kept + own)


@inline
def is_news(table: Table, text: int, counted: float, target: int) -> bool:
    return bool(table.numbers[text + table.stride - table.width + target] < counted / 2)


@inline
def remember(table: Table, text: int, target: int, weight: float) -> None:
    table.numbers[text + table.stride - table.width + target] = weight
    table.numbers[text + table.width + target] = 1


@inline
def recount(
    table: Table, ngrams: Features, text: int, counted: float, target: int, weight: float
) -> None:
    """Move the text's counts to its latest label: at once, or slowly if its labels alternate."""
    seen = table.numbers[text + table.width + target] ** 2
    alternations = max(min(seen, _sightings(table, text) - seen), 0.0)
    rate = max(1 / (1 + 0.7 * alternations), _SLOWEST) * min(weight / counted, 1.0)
    table.numbers[text + table.width + target] = math.sqrt(seen + 1)
    for position in range(table.classes):
        offset = table.stride - table.width + position
        goal = max(counted, weight) if position == target else 0.0
        change = (goal - table.numbers[text + offset]) * rate
        if abs(change) > 1e-4 * counted:
            table.numbers[text + offset] += change
            table.totals[ROWS, position] = max(table.totals[ROWS, position] + change, 0.0)
            for index in range(ngrams.size):
                at = ngrams.places[index] + offset
                moved = max(ngrams.values[index] * change, -table.numbers[at])
                table.numbers[at] += moved
                table.totals[MASS, position] = max(table.totals[MASS, position] + moved, 0.0)


@inline
def _sightings(table: Table, text: int) -> float:
    squares = single(0)
    for lane in range(0, table.width, LANES):
        root = load(table.numbers, text + table.width + lane)
        squares += root * root
    return max(float(total(squares)), 1.0)
