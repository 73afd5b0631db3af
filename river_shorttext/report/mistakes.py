"""The wrong answers that a model was surest of."""

from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.models.explanation import Explanation
from river_shorttext.models.protocol import ModelView

_KEPT = 12
_LONGEST_EXPLAINED = 2000  # characters


class Mistake(NamedTuple):
    """A wrong answer on `row`, counted from 0.

    The `explanation` weighs the words for `predicted` against `truth`. It comes from the model at
    the end of the evaluation, which has learnt this row and may no longer make the mistake.
    """

    row: int
    x: Any
    truth: Any
    predicted: Any
    confidence: float
    explanation: Explanation | None = None


def surest(
    kept: list[Mistake],
    start: int,
    inputs: list[Any],
    truth: list[Any],
    predicted: list[Any],
    confidence: Floats,
) -> list[Mistake]:
    """The surest among `kept` and the rows from `start`. Right answers' `confidence` is NaN."""
    rows = np.flatnonzero(confidence > (kept[-1].confidence if len(kept) == _KEPT else 0))
    if start == 0:  # a model that knows one label is sure of it, which reveals nothing
        second_label_at = next((i for i, label in enumerate(truth) if label != truth[0]), -1)
        rows = rows[(rows != second_label_at) | (confidence[rows] < 1)]
    rows = rows[(-confidence[rows]).argsort(kind="stable")[:_KEPT]]
    new = [
        Mistake(start + i, inputs[i], truth[i], predicted[i], float(confidence[i]))
        for i in rows.tolist()
    ]
    return sorted(kept + new, key=lambda mistake: -mistake.confidence)[:_KEPT]


def explained(mistake: Mistake, view: ModelView) -> Mistake:
    if len(str(mistake.x)) > _LONGEST_EXPLAINED:
        return mistake
    return mistake._replace(explanation=view.explain(mistake.x, (mistake.predicted, mistake.truth)))
