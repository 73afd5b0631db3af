"""The columns that `predict` adds."""

from typing import Any

import numpy as np

from river_shorttext.cli.models import for_few_labels
from river_shorttext.files.labelled import Answer, Lists
from river_shorttext.files.labelling import rounded
from river_shorttext.models.protocol import ModelView


def columns_for(
    view: ModelView,
    top: int | None,
    min_confidence: float,
    max_novelty: float | None,
    inputs: list[Any],
) -> dict[str, Answer]:
    """Each rank's label and confidence, and then the novelty if that has a limit."""
    columns: dict[str, Answer] = {}
    inputs = view.inputs_for(inputs)
    novelty, is_novel = None, np.zeros(len(inputs), bool)
    if max_novelty is not None:
        model = for_few_labels(view, "--max-novelty")
        novelty = rounded(np.array(model.novelty_many(inputs)))
        is_novel = novelty > max_novelty
    if view.is_tagger:
        tags, chances = view.ranked_tags(inputs, top, min_confidence)
        return {"tags": Lists(tags, of_labels=True), "confidences": Lists(chances, of_labels=False)}
    for rank, (labels, shares) in enumerate(view.ranked(inputs, top or 1), 1):
        confidence, suffix = rounded(shares), f"_{rank}" if rank > 1 else ""
        for row in np.flatnonzero(is_novel | (confidence < min_confidence)).tolist():
            labels[row] = None
        columns |= {f"label{suffix}": labels, f"confidence{suffix}": confidence}
    return columns if novelty is None else columns | {"novelty": novelty}
