import math
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.core.compiling import inline, subroutine
from river_shorttext.core.lanes import LANES, load, maximum, single, store, total
from river_shorttext.experts.turn import MOVED, Traits, Turn
from river_shorttext.store.budget import width_for
from river_shorttext.store.layout import index_of, read, row_at
from river_shorttext.store.lookup import DESCRIBED
from river_shorttext.store.statistics import Statistic, constant

_ROWS, _DESCRIPTIONS = range(2)
_KINSHIP = 0.5  # how far a description leads from the middle of all texts towards its own


class Centroids(NamedTuple):
    """Linear discriminants: the distance to each class's mean, under a covariance for all.

    Vectors are whitened, which makes that distance a plain one. The whitening starts from a sphere,
    and each row squeezes it along its own gap to its class. So no matrix is ever inverted.

    Each axis has a pinned row, whose counts are the sums of each class's whitened vectors.
    """

    line: int
    whitening: Array
    middles: Array  # of all rows, and of the descriptions' parts in the sums; whitened

    @staticmethod
    def arrays(dim: int, megabytes: float) -> dict[str, Array]:
        return {
            "whitening": np.eye(dim, width_for(dim), dtype=np.float32),
            "middles": np.zeros((2, width_for(dim)), np.float32),
        }

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("members", "class"),  # the weight in its sum
            Statistic("described", "class"),  # the part of that which descriptions have
            Statistic("middle_weights", first=[0.0, 0.0]),
            Statistic("gaps"),  # the weight of the rows that have squeezed the whitening
            constant("sphere", 600.0),  # what the first covariance is worth, in rows
            constant("description", 4.0),  # the same for a description
            constant("most_members", 3000.0),  # beyond this, the older ones fade
        ]

    @staticmethod
    def traits() -> Traits:
        return Traits(first_share=2, first_variance=30, inertia=12, first_weight=0.4)

    @inline
    def score(self, turn: Turn) -> None:
        if not turn.now.has_vector:
            return
        table, state, size = turn.table, turn.state, self.middles.shape[1]
        white, offset, _ = room_in(turn, size)
        whiten(turn.vector, self.whitening, white)
        # Descriptions are unlike rows, but they differ from each other as their classes do.
        known = state.middle_weights[_ROWS] / (state.middle_weights[_ROWS] + 0.5)
        for axis in range(size):
            offset[axis] = (self.middles[_ROWS, axis] - self.middles[_DESCRIPTIONS, axis]) * known
        precision = (1 + state.gaps / state.sphere) * len(turn.vector) / state.spread
        for lane in range(0, table.width, LANES):
            per_member = single(1 / maximum(load(table.totals[state.members], lane), 0.01))
            described, sums = single(load(table.totals[state.described], lane)), single(0)
            for axis in range(len(turn.vector)):
                summed = read(row_at(table, (1 + axis) * table.stride), state.counts, lane)
                mean = (summed + described * offset[axis]) * per_member
                sums += mean * (white[axis] - mean * 0.5)
            store(turn.scores[self.line], lane, sums * precision)

    @inline
    def learn(self, turn: Turn) -> None:
        if not turn.now.has_vector:
            return
        table, state, now, moved = turn.table, turn.state, turn.now, turn.scores[MOVED]
        members, described = table.totals[state.members], table.totals[state.described]
        white, offset, gap = room_in(turn, self.middles.shape[1])
        weight, kind = moved[now.target] * (not now.counted), _ROWS
        if now.source == DESCRIBED:
            kind, moved[now.target] = _DESCRIPTIONS, weight * state.description
            described[now.target] += moved[now.target]
            for axis in range(len(white)):
                white[axis] *= _KINSHIP
        elif weight > 0 and members[now.target] > 0.5:
            for axis in range(len(white)):
                gap[axis] = 0
            for axis in range(len(turn.vector)):
                row = row_at(table, (1 + axis) * table.stride)
                summed = row.numbers[index_of(row, state.counts, now.target)]
                mean = (summed + described[now.target] * offset[axis]) / members[now.target]
                gap[axis] = white[axis] - mean
            share = weight * members[now.target] / (members[now.target] + 1)
            state.gaps += share
            squeeze(self, turn, gap, share * len(turn.vector) / (state.sphere * state.spread))
            whiten(turn.vector, self.whitening, white)
        if weight > 0:
            state.middle_weights[kind] += weight
            rate = max(weight / state.middle_weights[kind], 1e-4 * weight)
            for axis in range(len(white)):
                self.middles[kind, axis] += (white[axis] - self.middles[kind, axis]) * rate
        for target in range(table.classes):
            if moved[target]:
                _add(turn, target, white, max(moved[target], -members[target]))


@inline
def room_in(turn: Any, size: int) -> tuple[Array, Array, Array]:
    last = turn.spare[len(turn.spare) - 3 * size :]
    return last[:size], last[size : 2 * size], last[2 * size :]


@subroutine
def whiten(vector: Array, whitening: Array, out: Array) -> None:
    for lane in range(0, len(out), LANES):
        store(out, lane, single(0))
    for axis in range(len(vector)):
        row, value = whitening[axis], single(vector[axis])
        for lane in range(0, len(out), LANES):
            store(out, lane, load(out, lane) + load(row, lane) * value)


@inline
def _add(turn: Turn, target: int, white: Array, weight: float) -> None:
    table, state = turn.table, turn.state
    members = table.totals[state.members, target] + weight
    kept = min(state.most_members / members, 1.0) if members > 0.001 else 0.0
    for axis in range(len(turn.vector)):
        row = row_at(table, (1 + axis) * table.stride)
        at = index_of(row, state.counts, target)
        row.numbers[at] = (row.numbers[at] + white[axis] * weight) * kept
    table.totals[state.members, target] = members * kept
    table.totals[state.described, target] *= kept


@inline
def squeeze(self: Any, turn: Any, gap: Array, weight: float) -> None:
    """Add `weight` times the gap's square to the covariance, and keep everything white under it."""
    table, plane, root = turn.table, turn.state.counts, math.sqrt(1 + weight * _dot(gap, gap))
    rate = weight / (root * (root + 1))
    _flatten(self.whitening, gap, rate)
    _flatten(self.middles, gap, rate)
    for lane in range(0, table.width, LANES):
        along = single(0)
        for axis in range(len(turn.vector)):
            along += read(row_at(table, (1 + axis) * table.stride), plane, lane) * gap[axis]
        for axis in range(len(turn.vector)):
            row = row_at(table, (1 + axis) * table.stride)
            flatter = read(row, plane, lane) - along * (gap[axis] * rate)
            store(row.numbers, index_of(row, plane, lane), flatter)


@subroutine
def _flatten(rows: Array, gap: Array, rate: float) -> None:
    for index in range(len(rows)):
        row = rows[index]
        along = single(_dot(row, gap) * rate)
        for lane in range(0, len(gap), LANES):
            store(row, lane, load(row, lane) - load(gap, lane) * along)


@inline
def _dot(a: Array, b: Array) -> float:
    sums = single(0)
    for lane in range(0, len(a), LANES):
        sums += load(a, lane) * load(b, lane)
    return float(total(sums))
