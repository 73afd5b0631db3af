"""A model's best few labels for each text."""

from typing import TYPE_CHECKING, Any

import numpy as np

from river_shorttext.cli.models import labels_of
from river_shorttext.evaluate.answering import inputs_for, predict_with_confidence

if TYPE_CHECKING:
    from river_shorttext.datasets.files.labelled import Ranks

_CELLS = 100_000  # probabilities held at once


def ranked(model: Any, top: int, texts: list[str]) -> "Ranks":
    """Each text's best label and its probability, then the second best, as far as there are any."""
    if top == 1:
        return [predict_with_confidence(model, texts)]
    classes = labels_of(model)
    step, positions, shares = _CELLS // len(classes) + 1, [], []
    for start in range(0, len(texts), step):
        answers = model.predict_proba_many(inputs_for(model, texts[start : start + step]))
        matrix = np.array([[answer.get(label, 0.0) for label in classes] for answer in answers])
        positions.append(best := np.argsort(-matrix, kind="stable")[:, :top].copy())
        shares.append(np.take_along_axis(matrix, best, axis=1))
    names = np.fromiter(classes, object)[np.concatenate(positions)]
    return list(zip(names.T.tolist(), np.concatenate(shares).T, strict=True))
