"""Making the `Step` that tells a kernel what to do with some rows."""

import threading
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.classify._lookup import Step, scratch_for
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.features.rows import Rows

NO_PROBABILITIES = np.empty((0, 0))
_USUAL_SIZE = 2**14  # only the part that is written takes up memory


class Plan(NamedTuple):
    """The class position and the weight of each row, and the labels of positions yet to come."""

    targets: Ints
    weights: Floats
    newcomers: dict[int, Any]

    def part(self, rows: slice) -> "Plan":
        return Plan(self.targets[rows].copy(), self.weights[rows].copy(), self.newcomers)


def lessons(rows: Rows, targets: Ints, weights: Floats, probabilities: Floats) -> Step:
    features = rows.offsets.item(-1) + rows.vectors.shape[1]
    if rows.size <= _USUAL_SIZE > features:
        return Step(targets, weights, probabilities, _THREAD.scratch)
    return Step(targets, weights, probabilities, scratch_for(rows.size, features))


def questions(rows: Rows, width: int) -> Step:
    nothing = np.zeros(rows.size, np.int64), np.zeros(rows.size)
    return lessons(rows, *nothing, np.empty((rows.size, width)))


class _PerThread(threading.local):
    """Scratch space and steps for a single row, reused because making them takes long."""

    def __init__(self) -> None:
        self.scratch, targets = scratch_for(_USUAL_SIZE, _USUAL_SIZE), np.zeros(1, np.int64)
        self.lesson = Step(targets, np.zeros(1), NO_PROBABILITIES, self.scratch)
        self.question = Step(targets, np.zeros(1), np.empty((1, _USUAL_SIZE)), self.scratch)


_THREAD = _PerThread()


def one_lesson(row: Rows, target: int, weight: float) -> Step:
    step = _THREAD.lesson
    step.targets[0] = target
    step.weights[0] = weight
    return step if len(row.ids) + row.vectors.size < _USUAL_SIZE else lessons(row, *step[:3])


def one_question(row: Rows, width: int) -> Step:
    usual = len(row.ids) + row.vectors.size < _USUAL_SIZE > width
    return _THREAD.question if usual else questions(row, width)
