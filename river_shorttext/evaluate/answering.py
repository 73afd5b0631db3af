"""Asking any of this package's models for more than a label."""

from typing import Any

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.core.state import is_ours
from river_shorttext.features.transformer import parts_of
from river_shorttext.models import ShortTextClassifier, attribution
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.explanation import Explanation
from river_shorttext.models.pipelines import steps_of
from river_shorttext.text import Ngrams
from river_shorttext.text.inputs import text_of


def text_key(model: Any) -> Any:
    """The `on` of the step that reads the text."""
    return getattr(parts_of(steps_of(model)[0])[0], "on", None)


def inputs_for(model: Any, texts: list[str]) -> list[Any]:
    """The texts as the model takes them: bare, or in dicts."""
    key = text_key(model)
    return texts if key is None else [{key: text} for text in texts]


def predict_with_confidence(model: Any, texts: list[str]) -> tuple[list[Any], Floats]:
    """Each text's most probable label, and its probability. The model must have a class."""
    *transformers, classifier = steps_of(model)
    inputs = inputs_for(model, texts)
    for transformer in transformers:
        inputs = transformer.transform_many(inputs)
    labels, confidence = [], np.empty(len(texts))
    with classifier.write_lock:
        for start, stop, answers in classifier.answers_to(classifier.batch_of(inputs)):
            labels += answers.name(best := answers.best())
            confidence[start:stop] = answers.probabilities[np.arange(len(best)), best]
    return labels, confidence


def explain(model: Any, x: Any, between: tuple[Any, Any] | None = None) -> Explanation | None:
    """Weigh each word of `x`, for the two leading labels or for those given.

    The answer is `None` unless the model is a `ShortTextClassifier` or `Ngrams | classifier`.
    """
    *transformers, last = steps = steps_of(model)
    if not all(map(is_ours, steps)) or not isinstance(last, TableClassifier):
        return None
    with last.write_lock:
        if not set(between or ()) <= set(last.labels):
            return None
        match transformers:
            case [] if isinstance(last, ShortTextClassifier):
                return attribution.explain(last, text_of(x, last.on), between)
            case [Ngrams() as ngrams]:
                return attribution.explain_linear(ngrams, last, text_of(x, ngrams.on), between)
    return None
