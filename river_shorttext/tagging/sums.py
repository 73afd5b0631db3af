"""The one pass over a row's features, which gives each expert on n-grams its sum for each tag."""

from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.compiling import inline, subroutine
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    lane_at,
    load,
    maximum,
    rough_log2,
    single,
    sqrt,
    store,
)
from river_shorttext.experts import ftrl
from river_shorttext.experts.linear import rule_in
from river_shorttext.store.layout import Row, by_class, class_at, dense_row, is_sparse, row_at
from river_shorttext.store.lookup import fetch_ahead
from river_shorttext.store.statistics import Statistic, constant
from river_shorttext.tagging.counts import evidence
from river_shorttext.tagging.turn import BOOSTS, SUMS, TagTurn

# Their lines. A feature's chance is the share of its rows that had the tag.
(
    LIFT,  # of the logarithms of how much higher than usual the chances are
    SURPRISE,  # of those of the chances against the tag, negated
    LINEAR,  # of the linear model's weights times its inputs
    SQUARES,  # of those inputs, beyond what they would be for a tag that no feature has met
    STRONGEST,  # the highest chance, in place of a sum
) = range(SUMS, SUMS + 5)

_FULL_VALUE = 0.55  # a feature of less, as from a field that is not trusted, is no full keyword
Terms = tuple[Lanes, Lanes, Lanes, Lanes, Lanes]


class Sums(NamedTuple):
    @staticmethod
    def declares() -> list[Statistic]:
        return [
            constant("alpha", 1.0),
            constant("beta", 0.5),
            constant("stranger", 0.3),  # the affinity of a feature that never came with the tag
        ]

    @inline
    def score(self, turn: TagTurn) -> None:
        add_up(turn, 0, turn.features.size)


@subroutine
def add_up(turn: TagTurn, start: int, stop: int) -> None:
    table, places, rule = turn.table, turn.features.places, rule_in(turn.state)
    for lane in range(0, table.width, LANES):
        sums = single(0), single(0), single(0), single(0), single(0)
        for index in range(start, start if is_sparse(table) else stop):
            for plane in range(3):
                fetch_ahead(table, places, index, plane * table.width + lane)
            sums = _joined(sums, _terms(turn, rule, (dense_row(table, places[index]), lane, index)))
        _store(turn.scores, lane, sums)
    if is_sparse(table):
        _add_sparse(turn, rule, start, stop)


@inline
def affinity(turn: TagTurn, chance: Lanes) -> Lanes:
    """What the linear model multiplies a feature's value by."""
    return sqrt(chance) + turn.state.stranger


@inline
def _terms(turn: TagTurn, rule: ftrl.Rule, at: tuple[Row, int, int]) -> Terms:
    row, lane, index = at
    present, per_count = evidence(turn.state, row, lane, turn.counts[index])
    value, chance = single(turn.weighted[index]), present * per_count
    lift = (present * by_class(row, turn.scores[BOOSTS], lane) + turn.state.smoothing) * per_count
    own, least = affinity(turn, chance) * value, value * turn.state.stranger
    return (
        rough_log2(lift) * value,
        rough_log2(1.000001 - chance) * (0 - value),
        ftrl.weight_at(rule, row, lane) * own,
        own * own - least * least,
        chance * min(turn.features.values[index] * np.float32(1 / _FULL_VALUE), np.float32(1)),
    )


@inline
def _joined(a: Terms, b: Terms) -> Terms:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], maximum(a[4], b[4])


@inline
def _store(scores: Any, lane: int, sums: Terms) -> None:
    for line, numbers in enumerate(sums):
        store(scores[SUMS + line], lane, numbers)


@inline
def _add_sparse(turn: TagTurn, rule: ftrl.Rule, start: int, stop: int) -> None:
    """The tags that a feature does not list all get the same lift, and 0 for the rest."""
    scores, smoothing, unlisted = turn.scores, turn.state.smoothing, single(0)
    for index in range(start, stop):
        row = row_at(turn.table, turn.features.places[index])
        lift = rough_log2(smoothing / single(turn.counts[index] + smoothing)) * turn.weighted[index]
        unlisted += lift * (row.listing > 0)
        for lane in range(0, row.size, LANES):
            terms = _terms(turn, rule, (row, lane, index))
            if not row.listing:
                so_far = (
                    load(scores[LIFT], lane),
                    load(scores[SURPRISE], lane),
                    load(scores[LINEAR], lane),
                    load(scores[SQUARES], lane),
                    load(scores[STRONGEST], lane),
                )
                _store(scores, lane, _joined(so_far, terms))
                continue
            for at in range(min(LANES, row.size - lane)):
                tag = class_at(row, lane + at)
                scores[LIFT, tag] += lane_at(terms[0] - lift, at)
                scores[SURPRISE, tag] += lane_at(terms[1], at)
                scores[LINEAR, tag] += lane_at(terms[2], at)
                scores[SQUARES, tag] += lane_at(terms[3], at)
                scores[STRONGEST, tag] = max(scores[STRONGEST, tag], lane_at(terms[4], at))
    for lane in range(0, turn.table.width, LANES):
        store(scores[LIFT], lane, load(scores[LIFT], lane) + unlisted)
