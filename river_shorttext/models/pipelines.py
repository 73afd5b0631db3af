"""Running a whole pipeline of this package's steps in compiled code."""

import itertools
from typing import Any

import numpy as np
from river import compose

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats
from river_shorttext.core.state import is_ours
from river_shorttext.features.transformer import learners_of, parts_of
from river_shorttext.models.answers import Answers


def steps_of(model: Any) -> list[Any]:
    return list(model.steps.values()) if isinstance(model, compose.Pipeline) else [model]


def is_compiled(model: Any) -> bool:
    """Whether `test_then_train` can run this model."""
    *transformers, classifier = steps_of(model)
    parts = [part for transformer in transformers for part in parts_of(transformer)]
    return (
        len(transformers) <= 1
        and all(map(is_ours, [*transformers, *parts, classifier]))
        and not compose.Pipeline._LEARN_UNSUPERVISED_DURING_PREDICT
    )


def test_then_train(model: Any, X: list[Any], y: list[Any], w: Floats) -> Answers:
    """What predicting and then learning one row at a time would answer and learn.

    Rows are cut wherever learning one may change the features. Such a row is predicted with the
    old features and learnt with the new, as it is in River's pipeline.
    """
    *transformers, classifier = steps_of(model)
    if not transformers:
        answers: Answers = classifier.test_then_train(X, y, w)
        return answers
    learners = learners_of(transformers[0])
    turns = sorted({row for part in learners for row in part.turning_points(w).tolist()})
    parts: list[Answers] = []
    for start, turn in itertools.pairwise([0, *turns, len(X)]):
        learnt, asked = slice(start, turn), slice(start, turn + 1)
        weights = np.append(w[learnt], 0.0)[: len(X) - start]
        try:
            for part in learners:
                part.learn_many(X[learnt], w[learnt])
            batch = transformers[0].batch_of(X[asked])
            labels, probabilities = classifier.test_then_train(batch, y[asked], weights)
        except (TypeError, ValueError) as error:
            checks.renumbered(error, range(start, len(X)))
            raise
        parts.append(Answers(labels, probabilities[1 if parts else 0 :]))
    return Answers.stack(parts) if turns else parts[0]
