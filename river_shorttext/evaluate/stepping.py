"""Carrying out a list of predictions and lessons on any River classifier."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from river import base, compose

from river_shorttext.classify.base import Answers
from river_shorttext.core.arrays import Array, Floats
from river_shorttext.features.transformer import BatchTransformer


class Events(NamedTuple):
    """Inputs in order. Each is predicted if it is `asked`, then learnt if it has any weight."""

    inputs: list[Any]
    labels: list[Any]
    weights: Floats
    asked: Array


class Outcome(NamedTuple):
    """The predictions for the inputs that were asked."""

    predicted: list[Any]
    confidence: Floats  # the predicted label's probability, or NaN
    probabilities: Callable[[], list[dict[Any, float]]]


def steps_of(model: Any) -> list[Any]:
    return list(model.steps.values()) if isinstance(model, compose.Pipeline) else [model]


def play(model: Any, events: Events) -> Outcome:
    """This package's models take all events in compiled code. Others take them one by one."""
    *transformers, classifier = steps_of(model)
    if not isinstance(classifier, base.Classifier):
        raise TypeError(f"expected a River classifier, or a pipeline ending in one, got {model}")
    if not _is_compiled(transformers, classifier):
        return _one_by_one(model, classifier, events)
    inputs = transformers[0]._batch(events.inputs) if transformers else events.inputs
    answers = classifier._test_then_train(inputs, events.labels, events.weights)  # type: ignore[attr-defined]
    return _outcome(answers, events.asked)


def _is_compiled(transformers: list[Any], classifier: Any) -> bool:
    return (
        len(transformers) <= 1
        and all(isinstance(step, BatchTransformer) for step in transformers)
        and all(map(_is_ours, [*transformers, classifier]))
        and not compose.Pipeline._LEARN_UNSUPERVISED_DURING_PREDICT
    )


def _is_ours(step: Any) -> bool:
    """A user's subclass is not: it may have changed the `_one` methods."""
    return type(step).__module__.startswith("river_shorttext.")


def _outcome(answers: Answers, asked: Array) -> Outcome:
    if not asked.all():
        answers = Answers(answers.labels, answers.probabilities[asked])
    best = answers.best()
    confidence = np.full(len(best), np.nan)
    if answers.labels:
        confidence = np.where(best < 0, np.nan, answers.probabilities[np.arange(len(best)), best])

    def probabilities() -> list[dict[Any, float]]:
        rows = answers.probabilities.tolist()
        return [{k: p for k, p in zip(answers.labels, row, strict=True) if p} for row in rows]

    return Outcome(answers.name(best), confidence, probabilities)


def _one_by_one(model: Any, classifier: base.Classifier, events: Events) -> Outcome:
    # A classifier with its own `predict_one` may not answer with its most probable label.
    by_probability = _is_ours(classifier) or (
        type(classifier).predict_one is base.Classifier.predict_one
    )
    if ((events.weights != 0) & (events.weights != 1)).any() and not _takes_weights(classifier):
        raise TypeError(f"the data set has sample weights, but {classifier} takes none")
    predicted, shares = [], []
    for x, y, w, asked in zip(*events[:2], events.weights.tolist(), events.asked, strict=True):
        if asked and by_probability:
            shares.append(chances := model.predict_proba_one(x))
            predicted.append(max(chances, key=chances.__getitem__, default=None))
        elif asked:
            shares.append({})
            predicted.append(model.predict_one(x))
        if w == 1:
            model.learn_one(x, y)
        elif w:
            model.learn_one(x, y, w=w)
    confidence = [max(chances.values(), default=np.nan) for chances in shares]
    return Outcome(predicted, np.array(confidence, np.float64), lambda: shares)


def _takes_weights(classifier: base.Classifier) -> bool:
    parameters = inspect.signature(classifier.learn_one).parameters.values()
    return any(p.name == "w" or p.kind is p.VAR_KEYWORD for p in parameters)
