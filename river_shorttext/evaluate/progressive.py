"""Progressive validation: predict each row, then learn it."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from river import base

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.evaluate import stepping
from river_shorttext.evaluate.schedule import NO_ROWS, Schedule, Segment, segments
from river_shorttext.models.answers import Answers
from river_shorttext.models.protocol import ModelView
from river_shorttext.report import Report, TagReport, mistakes

_SEGMENT_ROWS, _TAGGED_SEGMENT_ROWS = 8192, 2048
_CURVE_ROWS = 100


class Predictions(NamedTuple):
    """What a model predicted for consecutive rows, the first of which is row `start`."""

    start: int
    inputs: list[Any]
    truth: list[Any]
    predicted: list[Any]  # None where the model gave no answer; from a tagger, a dict of booleans
    confidence: Floats  # the predicted label's probability, or NaN if there is none
    probabilities: Callable[[], list[dict[Any, float]]]
    seconds: float  # spent in the model


_Batch = tuple[Predictions, Answers | None]  # with a tagger's answers as a matrix


def prequential(
    dataset: Iterable[Any],
    model: base.Estimator,
    chunk_size: int = 1,
    delay: int = 0,
    progress: Callable[[Report], object] | None = None,
) -> Report:
    """Score a classifier on a stream: predict first, learn afterwards.

    Predictions are those of `river.evaluate.progressive_val_score`, but a missing one counts as
    wrong, and this package's models never leave compiled code. The model is trained in place.

    Parameters
    ----------
    dataset
        Yields `(x, y)` or `(x, y, {"w": weight})`, and is read lazily. Only learning is weighted.
    model
        Any River classifier, or a pipeline that ends in one. A multi-label one gets a `TagReport`.
    chunk_size
        How many rows are predicted before any of them is learnt.
    delay
        As in River, the label of row `i` comes out just before row `i + delay` is predicted.
    progress
        Called with the report so far, every few thousand rows.

    Examples
    --------
    >>> import river_shorttext as rst
    >>> from river_shorttext import evaluate

    >>> stream = [("card declined", "billing"), ("parcel lost", "delivery")] * 50
    >>> report = evaluate.prequential(stream, rst.Ngrams() | rst.FTRLOneVsRest())
    >>> report.rows, report.accuracy
    (100, 0.98)
    >>> report.per_class["delivery"].recall
    0.98
    """
    view = ModelView(model)
    batches, kind = _run(dataset, view, chunk_size, delay), TagReport if view.is_tagger else Report
    report = kind(str(model), chunk_size if chunk_size > 1 else _CURVE_ROWS)
    learnt_before = view.rows_watched
    for batch, tags in batches:
        latest = learnt_before + (report.drifts[-1].row if report.drifts else 0)
        new = (drift for drift in view.drifts if drift.row > latest)
        report.drifts += [drift._replace(row=drift.row - learnt_before) for drift in new]
        if isinstance(report, TagReport) and tags is not None:
            report.add_tags(batch.inputs, batch.truth, tags, batch.seconds)
        else:
            report.add(batch.inputs, batch.truth, batch.predicted, batch.confidence, batch.seconds)
        if progress is not None:
            progress(report)
    report.mistakes = [mistakes.explained(mistake, view) for mistake in report.mistakes]
    return report


def iter_predictions(
    dataset: Iterable[Any], model: base.Estimator, chunk_size: int = 1, delay: int = 0
) -> Iterator[Predictions]:
    """The predictions behind `prequential`, a few thousand rows at a time."""
    return (batch for batch, _ in _run(dataset, ModelView(model), chunk_size, delay))


def _run(dataset: Iterable[Any], view: ModelView, chunk_size: int, delay: int) -> Iterator[_Batch]:
    if not (isinstance(view.last, base.Classifier) or view.is_tagger):
        raise TypeError(
            f"expected a River classifier, or a pipeline ending in one, got {view.model}"
        )
    schedule = Schedule(chunk_size, delay)

    def timed(segment: Segment, events: stepping.Events, rows: Ints) -> _Batch:
        began = time.perf_counter()
        with checks.rows_numbered(rows):
            answered = stepping.apply(view, events)
        seconds = time.perf_counter() - began
        return Predictions(*segment[:3], *answered[:3], seconds), answered.tags

    def run() -> Iterator[_Batch]:
        size = _TAGGED_SEGMENT_ROWS if view.is_tagger else _SEGMENT_ROWS
        for segment in segments(dataset, -(-size // chunk_size) * chunk_size, view.is_tagger):
            yield timed(segment, *schedule.events(segment))
        if schedule.waiting.inputs:
            yield timed(NO_ROWS._replace(start=schedule.waiting.stop), *schedule.last_events())

    return run()
