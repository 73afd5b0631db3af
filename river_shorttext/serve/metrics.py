"""What `/metrics` shows. Counting is cheap, and the figures are made when they are asked for."""

import bisect
import collections
import itertools
from collections.abc import Iterator
from typing import Any

import prometheus_client
from prometheus_client import core

from river_shorttext.core.display import printable
from river_shorttext.serve.predictor import Predictor
from river_shorttext.serve.tally import NOVELTY_STEPS

_SECONDS = 1e-4, 2.5e-4, 5e-4, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 5.0
_PREFIX = "river_shorttext_"
CONTENT_TYPE = prometheus_client.CONTENT_TYPE_LATEST


class Metrics:
    def __init__(self, service: Predictor) -> None:
        self._service, self._registry = service, prometheus_client.CollectorRegistry()
        self._requests: collections.Counter[tuple[str, int, int]] = collections.Counter()
        self._seconds: dict[str, float] = collections.defaultdict(float)
        self._registry.register(self)  # type: ignore[arg-type, unused-ignore]
        prometheus_client.ProcessCollector(registry=self._registry)

    def observe(self, route: str, status: int, seconds: float) -> None:
        self._requests[route, status, bisect.bisect_left(_SECONDS, seconds)] += 1
        self._seconds[route] += seconds

    def text(self) -> bytes:
        return prometheus_client.generate_latest(self._registry)

    def collect(self) -> Iterator[Any]:
        yield from self._of_requests()
        service, tally, view = self._service, self._service.tally, self._service.pupil.view
        with tally.lock:
            answers, novelties = tally.answers.copy(), tally.novelties.copy()
        shown = collections.Counter[str]()
        for label in service.labels:
            shown[printable(label)] += answers[label]
        yield _counter("predictions", "Records that were answered", tally.predictions)
        yield _counter("answers", "Answers with each label or tag", shown, "label")
        shares = {label: count / max(tally.predictions, 1) for label, count in shown.items()}
        yield _gauge("answer_share", "Each label's share of the answers", shares, "label")
        steps = [step / NOVELTY_STEPS for step in range(NOVELTY_STEPS + 1)]
        buckets = _buckets(steps, [*novelties, 0])
        yield core.HistogramMetricFamily(
            f"{_PREFIX}novelty", "Of the answered records", buckets, tally.novelty_sum
        )
        right, wrong = tally.outcomes[True], tally.outcomes[False]
        yield _counter("feedback", "Feedback, by what it did", dict(tally.feedback), "status")
        outcomes = {"right": right, "wrong": wrong}
        yield _counter("judged", "Answers that later got a label", outcomes, "outcome")
        accuracy = right / (right + wrong) if right + wrong else float("nan")
        yield _gauge("feedback_accuracy", "The share of those that were right", accuracy)
        yield _gauge("drifts", "Drifts that the model has found", len(view.drifts))
        table = service.pupil.classifier.feature_table
        memory = sum(getattr(array, "nbytes", 0) for array in table.arrays)
        yield _gauge("model_memory_bytes", "What the model's table takes", memory)
        health = service.health()
        yield _gauge("degraded", "Whether background work is failing", bool(service.problem))
        for name, meaning in _FROM_HEALTH.items():
            yield _gauge(name, meaning, health.get(name, 0))

    def _of_requests(self) -> Iterator[Any]:
        requests = core.CounterMetricFamily(
            f"{_PREFIX}requests", "Requests", labels=["route", "status"]
        )
        latency = core.HistogramMetricFamily(
            f"{_PREFIX}request_latency_seconds", "Time in the application", labels=["route"]
        )
        totals, spread = collections.Counter[Any](), collections.Counter[Any]()
        for (route, status, bucket), count in self._requests.copy().items():
            totals[route, str(status)] += count
            spread[route, bucket] += count
        for key, count in totals.items():
            requests.add_metric(key, count)
        for route, seconds in self._seconds.copy().items():
            counts = [spread[route, bucket] for bucket in range(len(_SECONDS) + 1)]
            latency.add_metric([route], _buckets(_SECONDS, counts), seconds)
        yield from (requests, latency)


_FROM_HEALTH = {
    "classes": "Classes or tags",
    "labels": "Labels in the journal",
    "records": "Records that are kept for feedback by id",
    "rebuilding": "Whether the model is being rebuilt",
}


def _buckets(bounds: Any, counts: list[int]) -> list[tuple[str, int]]:
    return list(zip([*map(str, bounds), "+Inf"], itertools.accumulate(counts), strict=True))


def _family(kind: Any, name: str, meaning: str, values: Any, by: str | None) -> Any:
    if by is None:
        return kind(_PREFIX + name, meaning, value=values)
    family = kind(_PREFIX + name, meaning, labels=[by])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _counter(name: str, meaning: str, values: Any, by: str | None = None) -> Any:
    return _family(core.CounterMetricFamily, name, meaning, values, by)


def _gauge(name: str, meaning: str, values: Any, by: str | None = None) -> Any:
    return _family(core.GaugeMetricFamily, name, meaning, values, by)
