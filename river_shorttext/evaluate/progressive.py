"""Progressive validation: predict each row, then learn it."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.evaluate import clock, metrics, stepping
from river_shorttext.evaluate.clock import Clock, Delay, Moment
from river_shorttext.evaluate.schedule import NO_ROWS, Schedule, Segment, segments
from river_shorttext.models.answers import Answers
from river_shorttext.models.protocol import ModelView
from river_shorttext.report import Report, TagReport, mistakes
from river_shorttext.report.changes import Witness

_SEGMENT_ROWS, _TAGGED_SEGMENT_ROWS = 8192, 2048
_CURVE_ROWS = 100


class Predictions(NamedTuple):
    """What a model predicted for some consecutive rows.

    Attributes
    ----------
    start
        The stream's row of the first, counted from 0.
    inputs, truth
        Each row's input, and its true label or tags.
    predicted
        Each answer, or `None` where the model gave none. A tagger gives dicts of booleans.
    confidence
        Each predicted label's probability, or NaN if there is none.
    probabilities
        Call it to get each row's dict of probabilities.
    seconds
        Time spent in the model.
    """

    start: int
    inputs: list[Any]
    truth: list[Any]
    predicted: list[Any]
    confidence: Floats
    probabilities: Callable[[], list[dict[Any, float]]]
    seconds: float


class _Batch(NamedTuple):
    predictions: Predictions
    tags: Answers | None  # a tagger's answers as a matrix
    moments: list[Any] | None
    events: stepping.Events
    rows: Ints  # of the stream, for each event
    released: Ints  # the rows whose labels came out


def prequential(
    dataset: Iterable[Any],
    model: base.Estimator,
    chunk_size: int = 1,
    delay: Delay = 0,
    progress: Callable[[Report], object] | None = None,
    *,
    moment: Moment = None,
    metric: Any = None,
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
        As in River, the label of row `i` comes out just before row `i + delay` is predicted. With
        a `moment`, it comes out that much later, as by a `timedelta`. A delay may also be a key of
        `x`, or a function of `x` and `y`.
    progress
        Called with the report so far, every few thousand rows.
    moment
        The key of each input's time, or a function of the input. Datetimes date the report.
    metric
        Any River metric. It is updated as River would, and becomes the report's `metric`.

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
    report = (TagReport if view.is_tagger else Report)(
        str(model), chunk_size if chunk_size > 1 else _CURVE_ROWS
    )
    scorer, witness = None, Witness(view, report, moment)
    if metric is not None:
        report.metric = metrics.checked(metric, getattr(view.last, "model", view.last))
        scorer = metrics.Scorer(metric, view.is_tagger)
    by_probability = bool(scorer and scorer.needs_probabilities)
    for batch in _run(dataset, view, chunk_size, delay, moment, by_probability):
        start, inputs, truth, predicted, confidence, probabilities, seconds = batch.predictions
        if isinstance(report, TagReport) and batch.tags is not None:
            report.add_tags(inputs, truth, batch.tags, seconds)
        else:
            report.add(inputs, truth, predicted, confidence, seconds)
        report.timeline.add(truth, batch.moments, view.is_tagger)
        learnt = batch.events.weights > 0
        witness.see(batch.rows[learnt], *(_chosen(own, learnt) for own in batch.events[:2]))
        if scorer:
            answers = probabilities() if by_probability else predicted
            scorer.add(start, truth, answers, batch.released)
        if progress is not None:
            progress(report)
    witness.finish()
    report.mistakes = [mistakes.explained(mistake, view) for mistake in report.mistakes]
    return report


def iter_predictions(
    dataset: Iterable[Any],
    model: base.Estimator,
    chunk_size: int = 1,
    delay: Delay = 0,
    *,
    moment: Moment = None,
) -> Iterator[Predictions]:
    """The predictions behind `prequential`, a few thousand rows at a time.

    Parameters
    ----------
    dataset, model, chunk_size, delay, moment
        As in `prequential`. The model learns as the predictions are read.
    """
    batches = _run(dataset, ModelView(model), chunk_size, delay, moment, False)
    return (batch.predictions for batch in batches)


def _run(
    dataset: Iterable[Any],
    view: ModelView,
    chunk_size: int,
    delay: Any,
    moment: Moment,
    by_probability: bool,
) -> Iterator[_Batch]:
    if not (isinstance(view.last, base.Classifier) or view.is_tagger):
        raise TypeError(
            f"expected a River classifier, or a pipeline ending in one, got {view.model}"
        )
    in_rows = Schedule(chunk_size, delay or 0 if clock.is_in_rows(delay, None) else 0)
    in_time = Clock(chunk_size, delay)

    def timed(
        segment: Segment, moments: Any, events: stepping.Events, rows: Ints, is_immediate: bool
    ) -> _Batch:
        began = time.perf_counter()
        with checks.rows_numbered(rows):
            answered = stepping.apply(view, events, by_probability)
        predictions = Predictions(*segment[:3], *answered[:3], time.perf_counter() - began)
        released = rows if is_immediate else rows[~events.asked]
        return _Batch(predictions, answered.tags, moments, events, rows, released)

    def run() -> Iterator[_Batch]:
        size = _TAGGED_SEGMENT_ROWS if view.is_tagger else _SEGMENT_ROWS
        schedule: Schedule | Clock = in_rows
        segment = NO_ROWS
        for segment in segments(dataset, -(-size // chunk_size) * chunk_size, view.is_tagger):
            moments = clock.moments_of(segment.inputs, moment, segment.start)
            schedule = in_rows if clock.is_in_rows(delay, moments) else in_time
            yield timed(segment, moments, *schedule.events(segment, moments), schedule.is_immediate)
        if (last := schedule.last_events())[0].inputs:
            yield timed(NO_ROWS._replace(start=segment.stop), None, *last, False)

    return run()


def _chosen(items: list[Any], mask: Any) -> list[Any]:
    return items if np.all(mask) else list(itertools.compress(items, mask.tolist()))
