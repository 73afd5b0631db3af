"""Making the `Step` that tells a kernel what to do with some rows, in this thread's own space."""

import threading

import numpy as np

from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.features.rows import Rows
from river_shorttext.store.lookup import FINDINGS, Scratch, Step, scratch_for

NOTHING = np.empty((0, 0))
_USUAL_SIZE = 2**14  # only the part that is written takes up memory


class _PerThread(threading.local):
    """Scratch space and steps for a single row, reused because making them takes long."""

    def __init__(self, width: int = 72) -> None:
        self.width, self.scratch = width, scratch_for(_USUAL_SIZE, _USUAL_SIZE, width)
        targets = np.zeros(1, np.int64)
        self.learning = Step(targets, np.zeros(1), NOTHING, NOTHING, self.scratch)
        answer = np.empty((1, 2)), np.empty((1, width))
        self.predicting = Step(targets, np.zeros(1), *answer, self.scratch)
        self.finding = self.predicting._replace(best=np.empty((1, FINDINGS)), probabilities=NOTHING)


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
    nothing, best = (
        (np.zeros(rows.size, np.int64), np.zeros(rows.size)),
        np.empty((rows.size, columns)),
    )
    probabilities = np.empty((rows.size, width)) if with_probabilities else NOTHING
    return to_learn(rows, width, *nothing, best, probabilities)


def to_learn_one(row: Rows, width: int, target: int, weight: float) -> Step:
    step = _THREAD.learning
    if width > _THREAD.width or row.offsets.item(-1) + row.vectors.size >= _USUAL_SIZE:
        return to_learn(row, width, np.array([target]), np.array([weight]))
    step.targets[0] = target
    step.weights[0] = weight
    return step


def to_predict_one(row: Rows, width: int, with_findings: bool = False) -> Step:
    if width > _THREAD.width or row.offsets.item(-1) + row.vectors.size >= _USUAL_SIZE:
        return to_predict(row, width, True, FINDINGS if with_findings else 2)
    return _THREAD.finding if with_findings else _THREAD.predicting


def _scratch(rows: Rows, width: int) -> Scratch:
    if width > _THREAD.width:
        _PerThread.__init__(_THREAD, 2 * width + 8)
    longest = rows.offsets.item(-1) + rows.vectors.shape[1]
    if longest >= _USUAL_SIZE:
        longest = np.diff(rows.offsets).max().item() + rows.vectors.shape[1]
    usual = rows.size < _USUAL_SIZE and longest < _USUAL_SIZE
    return _THREAD.scratch if usual else scratch_for(rows.size, longest, width)
