"""How evaluation, tuning, Ray and the command line use a model, whatever its shape."""

import itertools
from collections.abc import Hashable, Mapping
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np
from river import base, compose

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, offsets_of
from river_shorttext.core.state import is_ours
from river_shorttext.features.batch import Batch
from river_shorttext.features.frames import named
from river_shorttext.features.transformer import BatchTransformer, learners_of, parts_of
from river_shorttext.models import attribution, tag_attribution
from river_shorttext.models.answers import Answers
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.events import Drift
from river_shorttext.models.explanation import Explanation
from river_shorttext.models.short_text import ShortTextClassifier
from river_shorttext.models.tagger import ShortTextTagger
from river_shorttext.text import Ngrams
from river_shorttext.text.inputs import text_of


class Learner(Protocol):
    """What this package's classifiers, their pipelines and `Sharded` add to River's methods."""

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None: ...
    def learn_many(self, X: Any, y: Any, w: Any = None, keep_order: bool = False) -> None: ...
    def predict_one(self, x: Any) -> Any: ...
    def predict_proba_one(self, x: Any) -> dict[Any, float]: ...


@runtime_checkable
class Watching(Protocol):
    """A classifier that looks for drift. It counts rows from the start of its life."""

    drifts: list[Drift]
    rows_watched: int


@runtime_checkable
class Wrapper(Protocol):
    """A classifier that trains another model in place, as `Sharded` does."""

    model: base.Estimator

    def test_then_train(self, X: Any, y: Any, w: Any = None) -> Answers: ...


class ModelView:
    """Any River model, seen as its `last` step and the `transformers` in front of that."""

    def __init__(self, model: base.Estimator) -> None:
        self.model, self.learner = model, cast(Learner, model)
        steps = model.steps.values() if isinstance(model, compose.Pipeline) else [model]
        self.steps = cast(list[base.Estimator], list(steps))
        *self.transformers, self.last = self.steps

    @property
    def is_compiled(self) -> bool:
        """Whether `test_then_train` can run this model."""
        parts = [part for transformer in self.transformers for part in parts_of(transformer)]
        return (
            len(self.transformers) <= 1
            and all(map(is_ours, [*self.steps, *parts]))
            and not compose.Pipeline._LEARN_UNSUPERVISED_DURING_PREDICT
        )

    @property
    def is_tagger(self) -> bool:
        inner = self.last.model if isinstance(self.last, Wrapper) else self.last
        return isinstance(inner, base.MultiLabelClassifier)

    @property
    def classifier(self) -> TableClassifier | ShortTextTagger:
        """The last step, which must be one of this package's classifiers or its tagger."""
        if not isinstance(self.last, TableClassifier | ShortTextTagger):
            raise TypeError(f"{self.model} does not end in a classifier of this package")
        return self.last

    @property
    def rows_watched(self) -> int:
        return self.last.rows_watched if isinstance(self.last, Watching) else 0

    @property
    def drifts(self) -> list[Drift]:
        return self.last.drifts if isinstance(self.last, Watching) else []

    @property
    def is_watching(self) -> bool:
        """Whether it looks for drift. That shows once it has learnt."""
        return self.rows_watched > 0

    @property
    def relabelled(self) -> dict[Any, Any]:
        return self.last.relabelled if isinstance(self.last, ShortTextClassifier) else {}

    @property
    def columns(self) -> tuple[list[Hashable], list[Hashable]]:
        """The names of its text fields, which are none for bare texts, and of its metadata."""
        first = parts_of(self.steps[0])[0]
        on, metadata = getattr(first, "on", None), getattr(first, "metadata", None)
        return on if isinstance(on, list) else [] if on is None else [on], list(metadata or ())

    def inputs_for(self, rows: list[Any]) -> list[Any]:
        """Texts, or dicts in the order of its `columns`, under the names that the model uses."""
        names = list(itertools.chain(*self.columns))
        if not names or not rows:
            return rows
        if isinstance(rows[0], str):
            blank = dict.fromkeys(names)
            return [{**blank, names[0]: text} for text in rows]
        if list(rows[0])[: len(names)] == names:
            return rows
        return [row | dict(zip(names, row.values(), strict=False)) for row in rows]

    def name_text(self, name: str) -> None:
        """Make a model that takes bare texts take dicts with this key."""
        for part in () if self.columns[0] else parts_of(self.steps[0]):
            cast(Any, part).on = name

    def text_of(self, x: Any) -> str:
        """For showing. Another library's model may take any dict."""
        if not isinstance(x, Mapping):
            return x if isinstance(x, str) else ""
        values = map(x.get, self.columns[0]) if self.columns[0] else x.values()
        return "\n".join(value for value in values if isinstance(value, str))

    def batch_of(self, inputs: list[Any]) -> Batch:
        """What the classifier gets from the transformers."""
        for transformer in self.transformers:
            inputs = cast(Any, transformer).transform_many(inputs)
        return self.classifier.batch_of(inputs)

    def assess(self, inputs: list[Any]) -> tuple[list[Any], list[Any], Floats | None]:
        """Each one's answer and its probability, or lists for tags, and any novelty."""
        if isinstance(model := self.model, ShortTextClassifier):
            labels, confidences, novelties = model.assess(model.batch_of(inputs, True))
            return labels, confidences.tolist(), novelties
        if self.is_tagger:
            return *self.ranked_tags(inputs), None
        [(labels, confidences)] = self.ranked(inputs, 1)
        return labels, confidences.tolist(), None

    def ranked(self, inputs: list[Any], top: int) -> list[tuple[list[Any], Floats]]:
        """Each input's best label and its probability, then the second best, up to `top`."""
        classifier = self.classifier
        assert isinstance(classifier, TableClassifier)
        labels, best, shares = classifier.ranked(self.batch_of(inputs), top)
        return [(named(labels, rank), own) for rank, own in zip(best.T, shares.T, strict=True)]

    def ranked_tags(
        self, inputs: list[Any], top: int | None = None, least: float = 0
    ) -> tuple[list[list[Any]], list[list[float]]]:
        """Each input's tags, or else its `top` ones, likeliest first, and their probabilities."""
        labels, signed = self.classifier.answers_to(self.batch_of(inputs))
        order = (-np.abs(signed)).argsort(axis=1, kind="stable")[:, :top]
        ranked = np.take_along_axis(signed, order, axis=1)
        chances = np.abs(ranked).round(4)
        is_kept = ((ranked > 0) | bool(top)) & (chances >= least)
        names, numbers = named(labels, order[is_kept]), chances[is_kept].tolist()
        spans = list(itertools.starmap(slice, itertools.pairwise(offsets_of(is_kept.sum(axis=1)))))
        return [names[span] for span in spans], [numbers[span] for span in spans]

    def warm_up(self) -> "ModelView":
        """Compile or load the kernels on a blank copy, and return that."""
        copy, rows = ModelView(self.model.clone()), range(200)
        texts = self.inputs_for([f"Text {row}: word{row % 9}, 字 {row * row}" for row in rows])
        # Nine labels are enough to make the table wider.
        labels = [[row % 9] if self.is_tagger else row % 9 for row in rows]
        copy.test_then_train(texts, labels, np.ones(len(rows)))
        return copy

    def explain(self, x: Any, between: tuple[Any, Any] | None = None) -> Explanation | None:
        """Weigh each word of `x`, for the two leading labels or for those given.

        The answer is `None` unless the model is a `ShortTextClassifier` or `Ngrams | classifier`.
        """
        if not all(map(is_ours, self.steps)):
            return None
        match self.steps:
            case [ShortTextClassifier() as last]:
                return attribution.explain(last, x, between)
            case [Ngrams() as ngrams, TableClassifier() as last]:
                return attribution.explain_linear(ngrams, last, text_of(x, ngrams.on), between)
            case [Wrapper() as wrapper]:
                return ModelView(wrapper.model).explain(x, between)
        return None

    def explain_tag(self, x: Any, tag: Any) -> Explanation | None:
        """The answer is `None` unless the model is a `ShortTextTagger` that has the tag."""
        if isinstance(self.model, ShortTextTagger) and is_ours(self.model):
            return tag_attribution.explain(self.model, x, [tag]).get(tag)
        return None

    def test_then_train(self, X: list[Any], y: list[Any], w: Floats) -> Answers:
        """What predicting and then learning one row at a time would answer and learn.

        Rows are cut wherever learning one may change the features. Such a row is predicted with
        the old features and learnt with the new, as it is in River's pipeline.
        """
        classifier = self.last if isinstance(self.last, Wrapper) else self.classifier
        if not self.transformers:
            return classifier.test_then_train(X, y, w)
        transformer = cast(BatchTransformer, self.transformers[0])
        learners = learners_of(transformer)
        turns = sorted({row for part in learners for row in part.turning_points(w).tolist()})
        parts: list[Answers] = []
        for start, turn in itertools.pairwise([0, *turns, len(X)]):
            learnt, asked = slice(start, turn), slice(start, turn + 1)
            weights = np.append(w[learnt], 0.0)[: len(X) - start]
            with checks.rows_numbered(range(start, len(X))):
                for part in learners:
                    part.learn_many(X[learnt], w[learnt])
                batch = transformer.batch_of(X[asked])
                labels, probabilities = classifier.test_then_train(batch, y[asked], weights)
            parts.append(Answers(labels, probabilities[1 if parts else 0 :]))
        return Answers.stack(parts) if turns else parts[0]
