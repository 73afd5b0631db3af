"""What all classifiers' kernels do with a line of numbers, one for each class."""

from typing import Any

from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.intrinsics import method
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    add_unfused,
    double,
    exp,
    lane_at,
    largest,
    load,
    maximum,
    ones_before,
    position_of,
    single,
    store,
    total,
)
from river_shorttext.store.layout import Store, class_at, dense_row, is_sparse, row_at
from river_shorttext.store.lookup import Features, Step

_FAR_BELOW = 1e300
_term = method("term")


@inline
def add_up(table: Store, features: Features, terms: Any, zero: Lanes, out: Floats) -> None:
    """Sum `terms.term(row, lane, index)` over the features, at the precision of `zero`.

    A sparse row's term is only asked for the classes that it lists, so it must be 0 for the rest.
    """
    for lane in range(0, table.width, LANES):
        sums = zero
        for index in range(0 if is_sparse(table) else features.size):
            term = _term(terms, (dense_row(table, features.places[index]), lane, index))
            sums = add_unfused(sums, term)
        store(out, lane, sums)
    for index in range(features.size if is_sparse(table) else 0):
        row = row_at(table, features.places[index])
        if row.listing:
            for lane in range(0, row.size, LANES):
                term = _term(terms, (row, lane, index))
                for position in range(lane, min(lane + LANES, row.size)):
                    out[class_at(row, position)] += lane_at(term, position - lane)
        else:
            for lane in range(0, row.size, LANES):
                store(out, lane, load(out, lane) + _term(terms, (row, lane, index)))


@inline
def line_sum(table: Store, line: Floats) -> float:
    sums = double(0)
    for lane in range(0, table.width, LANES):
        sums += load(line, lane)
    return total(sums)  # type: ignore[no-any-return]


@inline
def slope_along(table: Store, line: Floats, shares: Floats, target: int) -> float:
    """Of the log loss of some `shares`, if `line` were added to their logarithms."""
    sums = double(0)
    for lane in range(0, table.width, LANES):
        sums += load(line, lane) * load(shares, lane)
    return float(total(sums) - line[target])


@inline
def copy_line(table: Store, line: Floats, out: Floats) -> None:
    for lane in range(0, table.width, LANES):
        store(out, lane, load(line, lane))


@inline
def normalise(table: Store, shares: Floats) -> None:
    """Make the shares sum to 1, unless all are zero."""
    whole = max(line_sum(table, shares), 1e-300)
    for lane in range(0, table.width, LANES):
        store(shares, lane, load(shares, lane) / whole)


@inline
def softmax(table: Store, scores: Floats, shares: Floats, precise: bool) -> int:
    """Also returns the leading class."""
    top = leader(table, scores)
    highest = scores[top]
    for lane in range(0, table.width, LANES):
        gap = load(scores, lane) - highest
        share = exp(gap) if precise else double(exp(single(gap)))
        store(shares, lane, share * ones_before(table.classes - lane))
    normalise(table, shares)
    return top


@inline
def leader(table: Store, scores: Floats) -> int:
    """The first class with the highest score."""
    last = table.width - LANES
    best = load(scores, last) + double(ones_before(table.classes - last) - 1) * _FAR_BELOW
    for lane in range(0, last, LANES):
        best = maximum(best, load(scores, lane))
    highest = largest(best)
    for lane in range(0, table.width, LANES):
        if position_of(load(scores, lane), highest) < LANES:
            return int(lane + position_of(load(scores, lane), highest))
    return 0


@inline
def give_answer(table: Store, shares: Floats, step: Step, row: int) -> None:
    top = leader(table, shares)
    step.best[row, 0], step.best[row, 1] = top if table.classes else -1, shares[top]
    if len(step.probabilities):
        copy_line(table, shares, step.probabilities[row])
