"""Making the `Step` that tells a kernel what to do with some rows, in this thread's own space."""

import threading
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.features.rows import Rows
from river_shorttext.store.lookup import FINDINGS, Scratch, Step, scratch_for

NOTHING = np.empty((0, 0))
_USUAL_SIZE = 2**14  # only the part that is written takes up memory


class _Space:
    """Scratch space and steps for a single row, reused because making them takes long."""

    def __init__(self, width: int) -> None:
        self.width, self.scratch = width, scratch_for(_USUAL_SIZE, _USUAL_SIZE, width)
        targets, weights = np.zeros(1, np.int64), np.zeros(1)
        self.target: Any = targets.data  # these are quicker to set than the arrays
        self.weight: Any = weights.data
        self.learning = Step(targets, weights, NOTHING, NOTHING, self.scratch)
        answer = np.empty((1, 2)), np.empty((1, width))
        self.predicting = Step(targets, np.zeros(1), *answer, self.scratch)
        self.finding = self.predicting._replace(best=np.empty((1, FINDINGS)), probabilities=NOTHING)


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.space = _Space(72)


_THREAD = _PerThread()


def to_learn(
    rows: Rows,
    width: int,
    targets: Ints,
    weights: Floats,
    best: Floats = NOTHING,
    probabilities: Floats = NOTHING,
) -> Step:
    """For a table that will have no more than `width` classes."""
    return Step(targets, weights, best, probabilities, _scratch(rows, width))


def to_predict(rows: Rows, width: int, with_probabilities: bool, columns: int = 2) -> Step:
    size = rows.size
    zeros, best = np.zeros(size), np.empty((size, columns))
    probabilities = np.empty((size, width)) if with_probabilities else NOTHING
    return Step(np.zeros(size, np.int64), zeros, best, probabilities, _scratch(rows, width))


def to_learn_one(row: Rows, width: int, target: int, weight: float) -> Step:
    space = _THREAD.space
    if width > space.width or not _is_usual(row):
        return to_learn(row, width, np.array([target]), np.array([weight]))
    space.target[0], space.weight[0] = target, weight
    return space.learning


def to_predict_one(row: Rows, width: int, with_findings: bool = False) -> Step:
    space = _THREAD.space
    if width > space.width or not _is_usual(row):
        return to_predict(row, width, True, FINDINGS if with_findings else 2)
    return space.finding if with_findings else space.predicting


def _is_usual(row: Rows) -> bool:
    """Its arrays may have room to spare, but their length is the quickest to get."""
    room = _USUAL_SIZE - row.vectors.size
    return len(row.ids) < room or row.offsets.item(-1) < room


def _scratch(rows: Rows, width: int) -> Scratch:
    if width > _THREAD.space.width:
        _THREAD.space = _Space(2 * width + 8)
    longest = rows.offsets.item(-1) + rows.vectors.shape[1]
    if longest >= _USUAL_SIZE:
        longest = np.diff(rows.offsets).max().item() + rows.vectors.shape[1]
    usual = rows.size < _USUAL_SIZE and longest < _USUAL_SIZE
    return _THREAD.space.scratch if usual else scratch_for(rows.size, longest, width)
