"""The wrong answers that a model was surest of."""

from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.models.explanation import Explanation
from river_shorttext.models.protocol import ModelView

_KEPT = 12
_LONGEST_EXPLAINED = 2000  # characters


class Mistake(NamedTuple):
    """A wrong answer that the model was sure of.

    Attributes
    ----------
    row
        The stream's row, counted from 0.
    x
        The input.
    truth, predicted
        The true label, and the model's answer. For a tagger they are booleans, about `tag`.
    confidence
        The probability that the model gave its answer.
    explanation
        It weighs the words for `predicted` against `truth`, if the model can explain. It comes from
        the model at the end of the evaluation, which has learnt this row and may no longer make the
        mistake.
    tag
        The tag that a tagger's mistake is about, or else `None`.
    """

    row: int
    x: Any
    truth: Any
    predicted: Any
    confidence: float
    explanation: Explanation | None = None
    tag: Any = None


def surest(
    kept: list[Mistake],
    start: int,
    inputs: list[Any],
    truth: list[Any],
    predicted: list[Any],
    confidence: Floats,
) -> list[Mistake]:
    """The surest among `kept` and the rows from `start`. Right answers' `confidence` is NaN."""
    if start == 0:  # a model that knows one label is sure of it, which reveals nothing
        second = next((i for i, label in enumerate(truth) if label != truth[0]), -1)
        is_trivial = (np.arange(len(truth)) == second) & (confidence >= 1)
        confidence = np.where(is_trivial, np.nan, confidence)
    new = [
        Mistake(start + i, inputs[i], truth[i], predicted[i], float(confidence[i]))
        for i in candidates(kept, confidence)
    ]
    return merged(kept, new)


def candidates(kept: list[Mistake], confidence: Floats) -> list[int]:
    """The rows that may be sure enough to be kept."""
    rows = np.flatnonzero(confidence > (kept[-1].confidence if len(kept) == _KEPT else 0))
    return list(rows[(-confidence[rows]).argsort(kind="stable")[:_KEPT]].tolist())


def merged(kept: list[Mistake], new: list[Mistake]) -> list[Mistake]:
    return sorted(kept + new, key=lambda mistake: -mistake.confidence)[:_KEPT]


def explained(mistake: Mistake, view: ModelView) -> Mistake:
    if len(str(mistake.x)) > _LONGEST_EXPLAINED:
        return mistake
    if mistake.tag is not None:
        return mistake._replace(explanation=view.explain_tag(mistake.x, mistake.tag))
    return mistake._replace(explanation=view.explain(mistake.x, (mistake.predicted, mistake.truth)))
