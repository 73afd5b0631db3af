"""What a trained model makes of a stream that has no labels."""

import copy
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
from river import base

from river_shorttext.evaluate import clock
from river_shorttext.models import ShortTextClassifier
from river_shorttext.models.events import SHARES, UNFAMILIAR
from river_shorttext.models.protocol import ModelView
from river_shorttext.report import Survey
from river_shorttext.report.changes import Witness

_SEGMENT_ROWS = 8192
_NOVEL = 0.95


def survey(inputs: Iterable[Any], model: base.Estimator, *, moment: clock.Moment = None) -> Survey:
    """Report on texts without labels: the answers' shares, and where they or the texts changed.

    Parameters
    ----------
    inputs
        What the model takes, in stream order. They are read lazily.
    model
        A trained model of this package. It is not changed.
    moment
        As in `prequential`.
    """
    view, stream, report = ModelView(model), iter(inputs), Survey(str(model))
    if not view.classifier.labels:
        raise ValueError(f"{model} has learnt nothing, so it has no answers to report on")
    # One that learns the answers finds where they change, and where the words do.
    is_blend = isinstance(model, ShortTextClassifier)
    watcher: Any = copy.deepcopy(model) if is_blend else ShortTextClassifier()
    watcher.embedder = getattr(model, "embedder", None) if is_blend else None  # to encode once
    witness = Witness(ModelView(watcher), report, moment, (SHARES, UNFAMILIAR), view)
    while rows := list(itertools.islice(stream, _SEGMENT_ROWS)):
        start, (answers, confidence, novelty) = report.rows, view.assess(rows)
        report.timeline.add(answers, clock.moments_of(rows, moment, start), view.is_tagger)
        if view.is_tagger:
            confidence = [min(chances, default=1.0) for chances in confidence]
        report.add(np.array(confidence), None if novelty is None else novelty > _NOVEL)
        labels = [tags[0] if tags else () for tags in answers] if view.is_tagger else answers
        texts = rows if is_blend else list(map(view.text_of, rows))
        watcher.learn_many(texts, labels, keep_order=True)
        witness.see(np.arange(start, report.rows), rows, labels)
    witness.finish()
    return report
