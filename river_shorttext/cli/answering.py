"""The columns that `predict` adds."""

from itertools import chain
from typing import Any

import numpy as np

from river_shorttext.cli.models import for_few_labels
from river_shorttext.files.labelled import Answer, Choices, Lists
from river_shorttext.files.labelling import rounded
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.protocol import ModelView


def columns_for(
    view: ModelView,
    top: int | None,
    min_confidence: float,
    max_novelty: float | None,
    given: list[Any],
) -> dict[str, Answer]:
    """Each rank's label and confidence, and then the novelty if that has a limit.

    `given` has a column for each of the model's fields and metadata.
    """
    names = list(chain(*view.columns))
    inputs: Any = dict(zip(names, given, strict=True)) if names else given[0]
    novelty: dict[str, Answer] = {}
    is_novel = np.zeros(len(given[0]), bool)
    if max_novelty is not None:
        model = for_few_labels(view, "--max-novelty")
        novelty["novelty"] = novelties = rounded(model.assess(model.batch_of(inputs, True))[2])
        is_novel = novelties > max_novelty
    if not isinstance(view.last, TableClassifier):
        tags, chances = view.ranked_tags(inputs, top, min_confidence)
        return {"tags": Lists(tags, of_labels=True), "confidences": Lists(chances, of_labels=False)}
    _, best, shares = view.last.ranked(view.batch_of(inputs), top or 1)
    columns: dict[str, Answer] = {}
    for rank, (positions, confidence) in enumerate(zip(best.T, rounded(shares).T, strict=True), 1):
        is_doubtful, suffix = is_novel | (confidence < min_confidence), f"_{rank}" * (rank > 1)
        columns[f"label{suffix}"] = Choices(np.where(is_doubtful, -1, positions))
        columns[f"confidence{suffix}"] = confidence
    return columns | novelty
