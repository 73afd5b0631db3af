"""How often each feature came with each tag, out of how often that was known."""

import math
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Ints
from river_shorttext.core.compiling import inline, kernel_by_dtype
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    largest,
    load,
    maximum,
    minimum,
    one_at,
    ones_before,
    single,
    store,
    total,
)
from river_shorttext.experts import ftrl
from river_shorttext.store.layout import (
    Row,
    Store,
    by_class,
    claim_class,
    find_class,
    index_of,
    read,
    row_at,
    value_for,
)
from river_shorttext.store.statistics import Statistic, constant
from river_shorttext.tagging.turn import ALL, BOOSTS, RATES, TagTurn, tags_in


class Counts(NamedTuple):
    """Comes before the experts that read n-grams. `Repeats` says what to count.

    In lane ALL, a feature's `z` is how much more it weighs than one that tells nothing.
    """

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("counts", "feature"),
            *ftrl.PLANES,
            Statistic("asked", "feature", classes="drop"),  # rows that named the tag, but not ALL
            Statistic("rows", "class"),
            Statistic("rows_asked", "class", classes="drop"),
            Statistic("askings"),  # how often that plane was written to
            constant("smoothing", 0.5),
            constant("bland", 0.4),  # the weight of a feature that tells nothing
            constant("max_count", 2.0**20),  # counts are halved here, as float32 stops at 2**24
        ]

    @inline
    def prepare(self, turn: TagTurn) -> None:
        _write_rates(turn.table, turn.state, turn.scores[RATES])
        for lane in range(0, turn.table.width, LANES):
            store(turn.scores[BOOSTS], lane, 1 / load(turn.scores[RATES], lane))

    @inline
    def score(self, turn: TagTurn) -> None:
        features, state, squares = turn.features, turn.state, 1e-30
        turn.now.known = 0
        for index in range(features.size):
            row = row_at(turn.table, features.places[index])
            value = features.values[index] * (value_for(row, state.z, ALL) + state.bland)
            turn.weighted[index], turn.counts[index] = value, value_for(row, state.counts, ALL)
            squares += value * value
            turn.now.known += value * turn.counts[index] / (turn.counts[index] + state.smoothing)
        turn.now.length = math.sqrt(squares)


@inline
def evidence(state: Any, row: Row, lane: int, count: float) -> tuple[Lanes, Lanes]:
    """A feature's count with each tag, and 1 over its smoothed count with or without the tag.

    `count` is that of its lane ALL.
    """
    asked = single(count)
    if state.askings:  # or else that plane need not be fetched
        asked += read(row, state.asked, lane)
    return minimum(read(row, state.counts, lane), asked), 1 / (asked + state.smoothing)


@inline
def rows_with(table: Store, state: Any, lane: int) -> tuple[Lanes, Lanes]:
    """The weight of the rows that have each tag, and of those that are known to lack it."""
    present = load(table.totals[state.rows], lane) * tags_in(table, lane)
    asked = load(table.totals[state.rows_asked], lane) + table.totals[state.rows, ALL]
    return present, maximum(asked - present, 0) * tags_in(table, lane)


@inline
def count(turn: TagTurn, tag: int, present: float, asked: float) -> None:
    """Change what the row's features count for a tag."""
    table, state, features = turn.table, turn.state, turn.features
    state.askings += asked > 0
    for line, change in (state.rows, present), (state.rows_asked, asked):
        table.totals[line, tag] = max(table.totals[line, tag] + change, 0.0)
    for plane, change in (state.counts, present), (state.asked, asked):
        for index in range(features.size if change else 0):
            if features.values[index]:  # or else it has no place in the table
                row, position = claim_class(table, features.places[index], tag)
                if position >= 0:
                    at = np.uint64(index_of(row, plane, position))
                    row.numbers[at] = max(row.numbers[at] + features.values[index] * change, 0.0)


@inline
def tidy_features(turn: TagTurn) -> None:
    """Call it once the row has been counted."""
    for index in range(turn.features.size):
        if turn.features.values[index]:
            row, _ = claim_class(turn.table, turn.features.places[index], ALL)
            _tidy(turn.table, turn.state, row, turn.scores[RATES])


@kernel_by_dtype
def tidy(table: Store, state: Array, rows: Ints, rates: Array) -> None:
    """The same for some table rows. `rates` is scratch space."""
    _write_rates(table, state[0], rates)
    for row in rows:
        if row > 0:
            _tidy(table, state[0], row_at(table, row * table.stride), rates)


@inline
def _tidy(table: Store, state: Any, row: Row, rates: Array) -> None:
    """Weigh a feature by how far its chances are from the usual ones, and halve large counts."""
    position, count = find_class(row, ALL), value_for(row, state.counts, ALL)
    squares, least = single(0), single(1)
    for lane in range(0, row.size, LANES):
        present, per_count = evidence(state, row, lane, count)
        gap = present * per_count - by_class(row, rates, lane) * (1 - per_count * state.smoothing)
        tags = ones_before(min(row.size, table.classes) - lane) - one_at(position - lane)
        squares, least = squares + gap * gap * tags, minimum(least, per_count + (1 - tags))
    if position >= 0:
        weight = math.sqrt(total(squares) + state.bland**2)
        row.numbers[index_of(row, state.z, position)] = weight - state.bland
    if largest(0 - least) * state.max_count > -1:
        for plane in state.counts, state.asked:
            for lane in range(0, row.size, LANES):
                store(row.numbers, index_of(row, plane, lane), read(row, plane, lane) / 2)


@inline
def _write_rates(table: Store, state: Any, out: Array) -> None:
    for lane in range(0, table.width, LANES):
        present, absent = rows_with(table, state, lane)
        store(out, lane, single(present + 0.5) / single(present + absent + 1 + 0.2 * table.classes))
