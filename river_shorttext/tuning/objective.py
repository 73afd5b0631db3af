"""Scoring one candidate by progressive validation."""

import copy
import itertools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from river import base, compose, evaluate, utils

from river_shorttext.core.state import is_ours
from river_shorttext.evaluate import metrics, stepping
from river_shorttext.evaluate.schedule import Schedule, Segment
from river_shorttext.evaluate.stepping import Events
from river_shorttext.features import batch
from river_shorttext.features.transformer import learners_of
from river_shorttext.models.protocol import ModelView
from river_shorttext.tuning import parameters

_STAGES = 8
_MIN_STAGE_ROWS = 500


class Run(NamedTuple):
    """A candidate's score after each stage of the stream, as far as it got."""

    curve: list[float]
    stopped: bool = False
    error: str | None = None


class Objective:
    """Holds the stream, with the work of any untuned leading steps already done."""

    def __init__(
        self, model: base.Estimator, rows: Segment, tuned: set[str], metric: Any, schedule: Schedule
    ) -> None:
        self.metric, size = metric, len(rows.inputs)
        least = max(size / _STAGES, _MIN_STAGE_ROWS)
        stage = math.ceil(least / schedule.chunk_size) * schedule.chunk_size
        parts = (rows.part(slice(start, start + stage)) for start in range(0, size, stage))
        self.stages = [schedule.events(part)[0] for part in parts]
        self.model = model.clone()
        if isinstance(self.model, compose.Pipeline) and (
            shared := _untuned_steps(self.model, tuned)
        ):
            steps = list(self.model.steps.items())
            head, self.model = compose.Pipeline(*steps[:shared]), compose.Pipeline(*steps[shared:])
            self.stages = [_transformed(head, self.model, events) for events in self.stages]

    def run(self, params: dict[str, Any], cutoffs: list[float]) -> Run:
        """Score a candidate, and stop it at the first stage at which it misses the cutoff."""
        curve, sign = [], 1 if self.metric.bigger_is_better else -1
        try:
            limits = itertools.chain(cutoffs, itertools.repeat(math.nan))
            for score, cutoff in zip(self._scores(params), limits, strict=False):
                curve.append(score)
                if sign * score < sign * cutoff:
                    return Run(curve, stopped=True)
        except Exception as error:
            return Run([], error=f"{type(error).__name__}: {error}")
        return Run(curve)

    def run_all(self, candidates: list[dict[str, Any]], cutoffs: list[float]) -> Iterator[Run]:
        """Two at a time if the model is compiled, since kernels release the GIL."""
        if not ModelView(self.model).is_compiled:
            yield from (self.run(params, cutoffs) for params in candidates)
            return
        with ThreadPoolExecutor(2, "river_shorttext") as threads:
            yield from threads.map(self.run, candidates, itertools.repeat(cutoffs))

    def _scores(self, params: dict[str, Any]) -> Iterator[float]:
        view, metric = ModelView(parameters.build(self.model, params)), _fresh(self.metric)
        for events in self.stages:
            if not _is_predictor(view):
                stream = zip(events.inputs, events.labels, strict=True)
                yield float(evaluate.progressive_val_score(stream, view.model, metric).get())
                continue
            by_label = getattr(metric, "requires_labels", True)
            answered = stepping.apply(view, events, need_probabilities=not by_label)
            truth = itertools.compress(events.labels, events.asked.tolist())
            answers = answered.predicted if by_label else answered.probabilities()
            metrics.update(metric, zip(truth, answers, strict=True))
            yield float(metric.get())


def _fresh(metric: Any) -> Any:
    """A copy of the metric with nothing counted."""
    if not isinstance(metric, utils.Rolling):
        return metric.clone()
    fresh: Any = copy.deepcopy(metric)  # its `clone` would give the inner metric alone
    fresh.obj = metric.obj.clone()
    fresh.window.clear()
    return fresh


def _is_predictor(view: ModelView) -> bool:
    return isinstance(view.last, base.Classifier | base.Regressor)


def _untuned_steps(model: compose.Pipeline, tuned: set[str]) -> int:
    """How many leading transformers are the same in every candidate."""
    if not _is_predictor(ModelView(model)) or model._LEARN_UNSUPERVISED_DURING_PREDICT:
        return 0
    same = [k not in tuned and isinstance(v, base.Transformer) for k, v in model.steps.items()]
    return [*same, False].index(False)


def _transformed(head: compose.Pipeline, tail: compose.Pipeline, events: Events) -> Events:
    """The events as `tail` would see them behind `head`, which learns as it would there."""
    whole = ModelView(compose.Pipeline(*head.steps.items(), *tail.steps.items()))
    if whole.is_compiled and not learners_of(head[0]):
        made = head[0].batch_of(events.inputs)
    else:
        recorder = _Recorder()
        recording = ModelView(compose.Pipeline(*head.steps.items(), recorder))
        stepping.one_by_one(recording.learner, events, True)
        events = recorder.events(events)
        if len(tail) > 1 or not is_ours(tail[0]) or base.tags.TEXT_INPUT in tail[0]._tags:
            return events
        made = tail[0].batch_of(events.inputs)
    return events._replace(inputs=batch.of_rows(batch.computed(made), signed=made.signed))  # type: ignore[arg-type]


class _Recorder(base.Classifier):
    """Stands at the end of a pipeline and notes what arrives."""

    def __init__(self) -> None:
        self.calls: list[tuple[Any, Any, float]] = []

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        self.calls.append((x, None, 0.0))
        return {}

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        self.calls.append((x, y, w))

    def events(self, given: Events) -> Events:
        inputs, labels, weights = map(list, zip(*self.calls, strict=True))
        asked, truth = np.equal(weights, 0), itertools.compress(given.labels, given.asked)
        for position, label in zip(np.flatnonzero(asked), truth, strict=True):
            labels[position] = label
        return Events(inputs, labels, np.array(weights), asked)
