"""Making the `Step` that tells a kernel what to do with some rows."""

import threading
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.features.rows import Chosen, Rows
from river_shorttext.models._lookup import Step, scratch_for

NO_PROBABILITIES = np.empty((0, 0))
_USUAL_SIZE = 2**14  # only the part that is written takes up memory


class Plan(NamedTuple):
    """The class position and the weight of each row, and the labels of positions yet to come."""

    targets: Ints
    weights: Floats
    newcomers: dict[int, Any]

    def part(self, rows: Chosen) -> "Plan":
        return Plan(self.targets[rows].copy(), self.weights[rows].copy(), self.newcomers)


def lessons(rows: Rows, targets: Ints, weights: Floats, probabilities: Floats) -> Step:
    features = _features_in(rows)
    usual = max(rows.size, features) < _USUAL_SIZE
    scratch = _THREAD.scratch if usual else scratch_for(rows.size, features)
    return Step(targets, weights, probabilities, scratch)


def questions(rows: Rows, width: int) -> Step:
    nothing = np.zeros(rows.size, np.int64), np.zeros(rows.size)
    return lessons(rows, *nothing, np.empty((rows.size, width)))


def _features_in(rows: Rows) -> int:
    return int(rows.offsets.item(-1) + rows.vectors.shape[1])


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
    return step if _features_in(row) < _USUAL_SIZE else lessons(row, *step[:3])


def one_question(row: Rows, width: int) -> Step:
    usual = _features_in(row) < _USUAL_SIZE and width < _USUAL_SIZE
    return _THREAD.question if usual else questions(row, width)
