"""How often each feature came with each tag, out of how often that was known."""

import math
from typing import NamedTuple

import numpy as np

from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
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
    by_class,
    claim_class,
    find_class,
    index_of,
    is_sparse,
    read,
    row_at,
)
from river_shorttext.store.lookup import fetch_ahead
from river_shorttext.store.statistics import Statistic, constant
from river_shorttext.tagging.turn import ALL, RATES, TagTurn, tags_in


class Counts(NamedTuple):
    """Comes before the experts that read n-grams. `Repeats` says what to count."""

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("counts", "feature"),
            Statistic("asked", "feature", classes="drop"),  # rows that named the tag, but not ALL
            *ftrl.PLANES,
            Statistic("rows", "class"),
            Statistic("rows_asked", "class", classes="drop"),
            constant("smoothing", 0.5),
            constant("bland", 0.1),  # the squared weight of a feature that tells nothing
            constant("max_count", 2.0**20),  # counts are halved here, as float32 stops at 2**24
        ]

    @inline
    def score(self, turn: TagTurn) -> None:
        """A feature is informative if it comes with tags more or less often than is usual."""
        table, state, features, rates = turn.table, turn.state, turn.features, turn.scores[RATES]
        for lane in range(0, table.width, LANES):
            present, absent = rows_with(turn, lane)
            store(rates, lane, (present + 0.5) / (present + absent + (1 + 0.2 * table.classes)))
        squares = 1e-30
        for index in range(features.size):
            row = row_at(table, features.places[index])
            at = find_class(row, ALL)
            count = row.numbers[np.uint64(index_of(row, state.counts, max(at, 0)))] * (at >= 0)
            turn.counts[index], gaps = count, single(0)
            for lane in range(0, row.size, LANES):
                for plane in range(0 if is_sparse(table) else table.planes):
                    fetch_ahead(table, features.places, index, plane * table.width + lane)
                present, asked = evidence(turn, (row, lane, index))
                gap = (present - asked * by_class(row, rates, lane)) / (asked + 1)
                gaps += gap * gap * (ones_before(_end(turn, row) - lane) - one_at(at - lane))
            value = features.values[index] * math.sqrt(total(gaps) + np.float32(state.bland))
            turn.weighted[index] = value
            squares += value * value
        turn.now.length = math.sqrt(squares)


@inline
def _end(turn: TagTurn, row: Row) -> int:
    return min(row.size, turn.table.classes)


@inline
def evidence(turn: TagTurn, at: tuple[Row, int, int]) -> tuple[Lanes, Lanes]:
    """A feature's count with each tag, and with or without it."""
    row, lane, index = at
    asked = read(row, turn.state.asked, lane) + turn.counts[index]
    return minimum(read(row, turn.state.counts, lane), asked), asked


@inline
def rows_with(turn: TagTurn, lane: int) -> tuple[Lanes, Lanes]:
    """The weight of the rows that have each tag, and of those that are known to lack it."""
    totals, tags = turn.table.totals, tags_in(turn.table, lane)
    present = load(totals[turn.state.rows], lane) * tags
    asked = load(totals[turn.state.rows_asked], lane) + totals[turn.state.rows, ALL]
    return present, maximum(asked - present, 0) * tags


@inline
def count(turn: TagTurn, tag: int, present: float, asked: float) -> None:
    """Change what the row's features count for a tag."""
    table, state, features = turn.table, turn.state, turn.features
    for line, change in (state.rows, present), (state.rows_asked, asked):
        table.totals[line, tag] = max(table.totals[line, tag] + change, 0.0)
    for plane, change in (state.counts, present), (state.asked, asked):
        for index in range(features.size if change else 0):
            if features.values[index]:  # or else it has no place in the table
                row, position = claim_class(table, features.places[index], tag)
                if position >= 0:
                    at = np.uint64(index_of(row, plane, position))
                    amount = features.values[index] * change
                    row.numbers[at] = max(row.numbers[at] + amount, 0.0)
                    if row.numbers[at] > state.max_count:
                        _halve(turn, row)


@inline
def _halve(turn: TagTurn, row: Row) -> None:
    for plane in turn.state.counts, turn.state.asked:
        for lane in range(0, row.size, LANES):
            store(row.numbers, index_of(row, plane, lane), read(row, plane, lane) / 2)
