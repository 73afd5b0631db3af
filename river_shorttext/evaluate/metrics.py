"""Feeding any River metric, as River's progressive validation does."""

import collections
from collections.abc import Iterable
from typing import Any

from river import base, metrics

from river_shorttext.core.arrays import Ints
from river_shorttext.core.checks import describe
from river_shorttext.models.tags import Tags


def checked(metric: Any, model: base.Estimator) -> Any:
    if isinstance(metric, type) or not hasattr(metric, "works_with"):
        raise TypeError(f"expected a River metric, such as MacroF1(), not {describe(metric)}")
    if not metric.works_with(model):
        raise ValueError(f"{type(metric).__name__} cannot score {model}; pass another `metric`")
    return metric


def update(metric: Any, pairs: Iterable[tuple[Any, Any]]) -> None:
    """As in River, rows without a prediction are left out."""
    if isinstance(metric, metrics.base.ClassificationMetric) and (
        metric.requires_labels and metric.works_with_weights
    ):
        for (true, predicted), count in collections.Counter(pairs).items():
            if predicted is not None:
                metric.update(true, predicted, w=count)
        return
    for true, predicted in pairs:
        if predicted is not None and predicted != {}:
            metric.update(true, predicted)


class Scorer:
    """Scores each prediction when its label comes out, which matters to a rolling metric."""

    def __init__(self, metric: Any, is_tagged: bool) -> None:
        self._metric, self._is_tagged = metric, is_tagged
        self.needs_probabilities = not is_tagged and not getattr(metric, "requires_labels", True)
        self._waiting: dict[int, tuple[Any, Any]] = {}

    def add(self, start: int, truth: list[Any], answers: list[Any], released: Ints) -> None:
        pairs = (
            map(_as_verdicts, truth, answers)
            if self._is_tagged
            else zip(truth, answers, strict=True)
        )
        self._waiting.update(enumerate(pairs, start))
        update(self._metric, map(self._waiting.pop, released.tolist()))


def _as_verdicts(truth: Any, answer: dict[Any, bool]) -> tuple[Any, Any]:
    if not isinstance(truth, dict):
        truth = dict.fromkeys(answer, False) | dict.fromkeys(truth, True)
    return truth, Tags(answer)
