"""The columns that `predict` adds."""

import itertools
from typing import Any

import numpy as np

from river_shorttext.cli.models import for_few_labels
from river_shorttext.core.arrays import offsets_of
from river_shorttext.files.labelled import Answer, Lists
from river_shorttext.files.labelling import rounded
from river_shorttext.models.answers import named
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
    novelty, is_novel = None, np.zeros(len(inputs), bool)
    if max_novelty is not None:
        model = for_few_labels(view, "--max-novelty")
        novelty = rounded(np.array(model.novelty_many(view.inputs_for(inputs))))
        is_novel = novelty > max_novelty
    if view.is_tagger:
        return _tags(view, top, min_confidence, inputs)
    for rank, (labels, shares) in enumerate(view.ranked(inputs, top or 1), 1):
        confidence, suffix = rounded(shares), f"_{rank}" if rank > 1 else ""
        for row in np.flatnonzero(is_novel | (confidence < min_confidence)).tolist():
            labels[row] = None
        columns |= {f"label{suffix}": labels, f"confidence{suffix}": confidence}
    return columns if novelty is None else columns | {"novelty": novelty}


def _tags(view: ModelView, top: int | None, least: float, inputs: list[Any]) -> dict[str, Answer]:
    """The tags that are given, or else the `top` ones, likeliest first."""
    labels, signed = view.classifier.answers_to(view.classifier.batch_of(view.inputs_for(inputs)))
    order = (-np.abs(signed)).argsort(axis=1, kind="stable")[:, :top]
    ranked = np.take_along_axis(signed, order, axis=1)
    chances = rounded(np.abs(ranked))
    is_kept = ((ranked > 0) | bool(top)) & (chances >= least)
    names, numbers = named(labels, order[is_kept]), chances[is_kept].tolist()
    spans = list(itertools.pairwise(offsets_of(is_kept.sum(axis=1)).tolist()))
    return {
        "tags": Lists((names[start:stop] for start, stop in spans), of_labels=True),
        "confidences": Lists((numbers[start:stop] for start, stop in spans), of_labels=False),
    }
