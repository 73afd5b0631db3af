"""Carrying out a list of predictions and updates on any River classifier."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np
from river import base

from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.state import is_ours
from river_shorttext.models import tags
from river_shorttext.models.answers import Answers
from river_shorttext.models.labels import Labels
from river_shorttext.models.protocol import Learner, ModelView


class Events(NamedTuple):
    """Inputs in order. Each is predicted if it is `asked`, then learnt if it has any weight."""

    inputs: list[Any]
    labels: list[Any]
    weights: Floats
    asked: Array


class Answered(NamedTuple):
    """The predictions for the inputs that were asked."""

    predicted: list[Any]
    confidence: Floats  # the predicted label's probability, or NaN
    probabilities: Callable[[], list[dict[Any, float]]]
    tags: Answers | None = None  # a tagger's probabilities, negative where a tag is not given


def apply(view: ModelView, events: Events, need_probabilities: bool = False) -> Answered:
    """This package's models take all events in compiled code. Others take them one by one."""
    if view.is_compiled:
        answers = view.test_then_train(*events[:3])
        if not events.asked.all():
            answers = Answers(answers.labels, answers.probabilities[events.asked])
        return _tagged(answers) if view.is_tagger else _answered(answers)
    last = cast(Learner, view.last)
    if ((events.weights != 0) & (events.weights != 1)).any() and not _takes_weights(last):
        raise TypeError(f"the data set has sample weights, but {last} takes none")
    if view.is_tagger:
        answered = one_by_one(view.learner, events, False)
        return answered._replace(tags=_as_certain(answered.predicted))
    # A classifier with its own `predict_one` may not answer with its most probable label.
    answer: object = type(last).predict_one
    most_probable = is_ours(last, "predict") or answer is base.Classifier.predict_one
    return one_by_one(view.learner, events, need_probabilities or most_probable)


def _tagged(answers: Answers) -> Answered:
    unsure = np.full(len(answers.probabilities), np.nan)
    return Answered(tags.verdicts(answers), unsure, lambda: tags.chances(answers), answers)


def _as_certain(predicted: list[dict[Any, Any]]) -> Answers:
    given = [[tag for tag, verdict in row.items() if verdict] for row in predicted]
    told, names = tags.numbered(Labels([tags.ALL_TAGS]), list(given), np.ones(len(given)))
    return Answers(names, tags.as_matrices(told, len(names) + 1)[0][:, 1:].astype(float))


def _answered(answers: Answers) -> Answered:
    best = answers.best()
    confidence = np.full(len(best), np.nan)
    if answers.labels:
        confidence = np.where(best < 0, np.nan, answers.probabilities[np.arange(len(best)), best])

    def probabilities() -> list[dict[Any, float]]:
        rows = answers.probabilities.tolist()
        return [{k: p for k, p in zip(answers.labels, row, strict=True) if p} for row in rows]

    return Answered(answers.name(best), confidence, probabilities)


def one_by_one(model: Learner, events: Events, by_probability: bool) -> Answered:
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
    return Answered(predicted, np.array(confidence, np.float64), lambda: shares)


def _takes_weights(estimator: Learner) -> bool:
    parameters = inspect.signature(estimator.learn_one).parameters.values()
    return any(p.name == "w" or p.kind is p.VAR_KEYWORD for p in parameters)
