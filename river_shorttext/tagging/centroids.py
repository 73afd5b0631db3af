from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, load, single, sqrt, store
from river_shorttext.experts.centroids import room_in, squeeze, whiten
from river_shorttext.store.budget import width_for
from river_shorttext.store.layout import index_of, read, row_at
from river_shorttext.store.statistics import Statistic, constant
from river_shorttext.tagging.turn import FIRST_EXPERT, MOVED, TagTurn, Traits

_MEASURED = 30  # the first vectors give the unit of distance
_LEAST_SPREAD = 0.02


class Centroids(NamedTuple):
    """How far the text's vector lies from the middle of all texts towards that of each tag's.

    Vectors are whitened as in `experts/centroids.py`, but by their gaps to the middle of all. Each
    axis has a pinned row, whose counts are the sums of each tag's whitened vectors.
    """

    expert: int
    whitening: Array
    middles: Array  # only one, whitened

    @staticmethod
    def arrays(dim: int) -> dict[str, Array]:
        return {
            "whitening": np.eye(dim, width_for(dim), dtype=np.float32),
            "middles": np.zeros((1, width_for(dim)), np.float32),
        }

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("members", "class"),  # the weight in its sum
            Statistic("vectors_seen"),
            Statistic("spread", first=1.0, shards="mean"),  # the mean squared gap
            constant("sphere", 1500.0),  # what the first covariance is worth, in rows
            constant("shrinkage", 4.0),  # the same for the middle of all, as a tag's first mean
            constant("most_members", 3000.0),  # beyond this, the older ones fade
        ]

    @staticmethod
    def traits() -> Traits:
        return Traits(first_weight=0.9, own_rate=0.05)

    @inline
    def score(self, turn: TagTurn) -> None:
        table, state, middle, dim = turn.table, turn.state, self.middles[0], len(turn.vector)
        (white, gap, _), has_vector = room_in(turn, len(middle)), False
        for value in turn.vector:
            has_vector |= value != 0
        whiten(turn.vector, self.whitening, white)
        for axis in range(len(middle)):
            gap[axis] = white[axis] - middle[axis]
        precision = (1 + state.vectors_seen / state.sphere) * dim / state.spread
        for lane in range(0, table.width, LANES):
            members = single(load(table.totals[state.members], lane))
            per_member, along, length = 1 / (members + state.shrinkage), single(0), single(0)
            for axis in range(dim if has_vector else 0):
                summed = read(row_at(table, (1 + axis) * table.stride), state.counts, lane)
                mean = (summed - members * middle[axis]) * per_member
                along, length = along + mean * gap[axis], length + mean * mean
            beyond = (along - length * 0.4) * precision / sqrt(length * precision + 1)
            store(turn.scores[FIRST_EXPERT + self.expert], lane, beyond)
        turn.now.has_vector = has_vector

    @inline
    def learn(self, turn: TagTurn) -> None:
        table, state, now, dim = turn.table, turn.state, turn.now, len(turn.vector)
        (white, gap, _), members = room_in(turn, self.middles.shape[1]), table.totals[state.members]
        for tag in range(1, table.classes * now.has_vector):
            moved = max(turn.scores[MOVED, tag], -members[tag])
            if moved:
                kept = state.most_members / max(members[tag] + moved, state.most_members)
                members[tag] = (members[tag] + moved) * kept
                for axis in range(dim):
                    row = row_at(table, (1 + axis) * table.stride)
                    at = index_of(row, state.counts, tag)
                    row.numbers[at] = (row.numbers[at] + white[axis] * moved) * kept
        if now.counted or not now.has_vector:
            return
        state.vectors_seen += 1
        rate, squares = max(1 / state.vectors_seen, 1e-4), 0.0
        for axis in range(dim):
            self.middles[0, axis] += gap[axis] * rate
            squares += gap[axis] ** 2 * (1 - rate)
        if 1 < state.vectors_seen <= _MEASURED:
            state.spread += (max(squares, _LEAST_SPREAD) - state.spread) * rate
        squeeze(self, turn, gap, (1 - rate) * dim / (state.sphere * state.spread))
