"""Making the `Step` that tells a kernel what to do with some rows."""

import threading
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.classify._table import FOUND, Step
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
    room = rows.offsets[-1] + 1 + rows.vectors.shape[1]
    return Step(targets, weights, probabilities, np.empty(room, FOUND))


def questions(rows: Rows, width: int) -> Step:
    nothing = np.zeros(rows.size, np.int64), np.zeros(rows.size)
    return lessons(rows, *nothing, np.empty((rows.size, width)))


class _PerThread(threading.local):
    """Steps for a single row, reused because making them takes longer than the kernel."""

    def __init__(self) -> None:
        found, targets = np.empty(_USUAL_SIZE, FOUND), np.zeros(1, np.int64)
        self.lesson = Step(targets, np.zeros(1), NO_PROBABILITIES, found)
        self.question = Step(targets, np.zeros(1), np.empty((1, _USUAL_SIZE)), found)


_THREAD = _PerThread()


def one_lesson(row: Rows, target: int, weight: float) -> Step:
    step = _THREAD.lesson
    step.targets[0] = target
    step.weights[0] = weight
    return step if len(row.ids) + row.vectors.size < _USUAL_SIZE else lessons(row, *step[:3])


def one_question(row: Rows, width: int) -> Step:
    usual = len(row.ids) + row.vectors.size < _USUAL_SIZE > width
    return _THREAD.question if usual else questions(row, width)
