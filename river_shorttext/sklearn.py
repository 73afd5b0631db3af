"""This package's models as scikit-learn estimators of raw texts. Needs the `sklearn` extra."""

import copy
from collections.abc import Iterator
from typing import Any, Self, cast

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.extras import require
from river_shorttext.features import frames, order
from river_shorttext.features.transformer import BatchTransformer
from river_shorttext.features.weights import weights_of
from river_shorttext.models import ShortTextClassifier, ShortTextTagger
from river_shorttext.models.answers import Answers
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.labels import check_label
from river_shorttext.models.protocol import ModelView
from river_shorttext.tuning import parameters

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d
except ImportError:
    require("sklearn", "sklearn")  # names the extra, if it is missing
    raise

__all__ = ["Classifier", "Tagger"]


class _Adapter(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Shows a River model's parameters to scikit-learn. The model is replaced, never changed."""

    _default: type[base.Estimator]
    model: base.Estimator | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name, with the model's own as `model__name` if `deep`."""
        own: dict[str, Any] = super().get_params(deep=False)
        return own | dict(_nested_parameters(self._given, "model")) if deep else own

    def set_params(self, **params: Any) -> Self:
        """Set any parameters that `get_params` lists. A nested one replaces `model` by a clone."""
        for depth in sorted({key.count("__") for key in params}):
            level = {key: value for key, value in params.items() if key.count("__") == depth}
            known = self.get_params(deep=depth > 0)
            if unknown := level.keys() - known.keys():
                raise ValueError(f"Invalid parameter {min(unknown)!r}; there are {list(known)}")
            if not depth:
                super().set_params(**level)
            elif changes := {key: value for key, value in level.items() if value is not known[key]}:
                self._rebuild(changes)
        return self

    def _rebuild(self, changes: dict[str, Any]) -> None:
        model = self._given
        if _labels_of(model) or getattr(self, "pretrained", False):
            raise ValueError(
                f"setting {min(changes)} would lose the model's class names and all it has learnt; "
                "search over whole models, as in {'model': [one, another]}"
            )
        paths = {tuple(key.split("__")[1:]): value for key, value in changes.items()}
        self.model = model.clone(parameters.nest(model, paths))

    @property
    def _given(self) -> base.Estimator:
        return self._default() if self.model is None else self.model

    def __sklearn_clone__(self) -> Self:
        # Clones share the model. scikit-learn would deep-copy it, and its encoder with it.
        without_model = copy.copy(self)
        without_model.model = None
        clone: Self = BaseEstimator.__sklearn_clone__(without_model)
        clone.model = self.model
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array = False
        return tags


class Classifier(_Adapter):
    """A scikit-learn classifier of raw texts.

    `X` is whatever the model's `learn_many` takes: a list, array or series of texts or, if the
    model has `on`, a frame or a list of dicts.

    Parameters
    ----------
    model
        A `ShortTextClassifier`, which is the default, or a pipeline that ends in `FTRLOneVsRest` or
        `WeightedNB`. Each fit trains a copy, which keeps any class names from `add_label` and
        shares any encoder.
    pretrained
        Whether each fit goes on from the rows that `model` has learnt. Without this, a model that
        has learnt rows is refused, since they might be among those that it is tested on.

    Attributes
    ----------
    model_
        The trained copy, for `explain_one`, `save` and the rest of this package.
    classes_
        The sorted labels, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> from river_shorttext.sklearn import Classifier

    >>> classifier = Classifier().fit(["card declined", "parcel lost"], ["billing", "delivery"])
    >>> classifier.predict(["my parcel", "my card"])
    array(['delivery', 'billing'], dtype='<U8')
    """

    _default = ShortTextClassifier

    def __init__(self, model: base.Estimator | None = None, *, pretrained: bool = False) -> None:
        self.model, self.pretrained = model, pretrained

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh and learn each row once. Rows that are grouped by label are mixed first.

        Parameters
        ----------
        X
            The texts or records.
        y
            A label for each row.
        sample_weight
            A weight for each row. Rows of weight 0 are not learnt.
        """
        model = self._fresh_model()
        return self._learn(model, X, y, sample_weight, np.array(_labels_of(model)))

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn more rows. A new label joins `classes_` in its sorted place.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.
        classes
            Labels to put in `classes_` now, so that the columns of `predict_proba` never move.
            Their probability is 0 until they are learnt.
        """
        model = self.model_ if hasattr(self, "model_") else self._fresh_model()
        known = getattr(self, "classes_", np.array(_labels_of(model)))
        if classes is not None:
            known = _union(_checked_labels(classes), known)
        return self._learn(model, X, y, sample_weight, known)

    def predict(self, X: Any) -> Array:
        """The most probable of `classes_` for each row of `X`."""
        best = self.predict_proba(X).argmax(axis=1)
        predicted: Array = self.classes_[best]
        return predicted

    def predict_proba(self, X: Any) -> Floats:
        """A row of probabilities for each row of `X`, with a column for each of `classes_`."""
        check_is_fitted(self)
        labels, probabilities = _answers(ModelView(self.model_), X)
        columns = {label: column for column, label in enumerate(self.classes_.tolist())}
        matrix = np.zeros((len(probabilities), len(columns)))
        matrix[:, [columns[label] for label in labels]] = probabilities
        matrix /= matrix.sum(axis=1, keepdims=True)  # in float32, a row's sum is not exactly 1
        return matrix

    def _fresh_model(self) -> base.Estimator:
        view = ModelView(model := self._given)
        if not isinstance(view.last, TableClassifier):
            advice = "Tagger" if view.is_tagger else "river.compat for River's own models"
            raise TypeError(
                "model must be a ShortTextClassifier, or end in FTRLOneVsRest or WeightedNB, "
                f"not {model}; use {advice}"
            )
        has_only_names = isinstance(view.last, ShortTextClassifier) and not view.rows_watched
        if view.last.labels and not (has_only_names or self.pretrained):
            raise ValueError(
                "the model has learnt rows already; pass model.clone() to start afresh, or "
                "pretrained=True to go on from them"
            )
        return model.clone(include_attributes=self.pretrained or has_only_names)

    def _learn(self, model: base.Estimator, X: Any, y: Any, w: Any, known: Array) -> Self:
        view, labels, w = ModelView(model), _checked_labels(y), _checked_weights(w)
        classes = _union(labels, known)
        if view.is_compiled:
            view.learner.learn_many(X, labels.tolist(), w=w)
        else:
            _learn_one_by_one(view, frames.to_dicts(X), labels, w)
        if not _labels_of(model):
            raise ValueError("there is nothing to learn: give a row whose weight is above zero")
        self.model_, self.classes_ = model, classes
        return self


class Tagger(_Adapter):
    """A scikit-learn classifier that gives raw texts any number of tags.

    `y` is a matrix of 0 and 1 with a column for each tag, as `MultiLabelBinarizer` makes it.

    Parameters
    ----------
    model
        A `ShortTextTagger` that has learnt nothing, which is the default. Each fit trains a copy.

    Attributes
    ----------
    model_
        The trained copy. Its tags are the numbers of the columns.
    classes_
        A row `[0, 1]` for each tag, which tells scikit-learn's scorers that tags are not classes.

    Examples
    --------
    >>> from river_shorttext.sklearn import Tagger

    >>> texts = ["card declined", "parcel lost", "card and parcel", "thanks"]
    >>> tagger = Tagger().fit(texts, [[1, 0], [0, 1], [1, 1], [0, 0]])
    >>> tagger.predict(["parcel lost"])
    array([[0, 1]])
    """

    _default = ShortTextTagger

    def __init__(self, model: ShortTextTagger | None = None) -> None:
        self.model = model

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start afresh and learn each row once.

        Parameters
        ----------
        X
            The texts or records.
        y
            A dense or sparse matrix of 0 and 1, with a row for each row of `X`.
        sample_weight
            A weight for each row. Rows of weight 0 are not learnt.
        """
        model = self._given
        if not isinstance(model, ShortTextTagger) or model.labels:
            raise TypeError(f"model must be a ShortTextTagger that has learnt nothing, not {model}")
        return self._learn(model.clone(), X, _checked_marks(y), sample_weight)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn more rows. The parameters are as in `fit`, and `y` keeps its columns."""
        if not hasattr(self, "model_"):
            return self.fit(X, y, sample_weight)
        marks = _checked_marks(y)
        if marks.shape[1] != len(self.classes_):
            raise ValueError(f"y had {len(self.classes_)} columns, and now has {marks.shape[1]}")
        return self._learn(self.model_, X, marks, sample_weight)

    def predict(self, X: Any) -> Array:
        """A matrix like `y`, with 1 where a tag passes the threshold that was learnt for it."""
        return (self._signed_probabilities(X) > 0).astype(self.classes_.dtype)

    def predict_proba(self, X: Any) -> Floats:
        """A matrix like `y`, with the probability of each tag."""
        return np.abs(self._signed_probabilities(X))

    def _learn(self, model: ShortTextTagger, X: Any, marks: Array, w: Any) -> Self:
        model.learn_many(X, [np.flatnonzero(row).tolist() for row in marks], _checked_weights(w))
        self.model_: ShortTextTagger = model
        self.classes_: Array = np.array([[0, 1]] * marks.shape[1], marks.dtype)
        return self

    def _signed_probabilities(self, X: Any) -> Floats:
        """They are negative for the tags that are not given."""
        check_is_fitted(self)
        columns, signed = self.model_.answers_to(self.model_.batch_of(X))
        matrix = np.zeros((len(signed), len(self.classes_)))
        matrix[:, columns] = signed
        return matrix

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        tags.classifier_tags.multi_class = tags.target_tags.single_output = False
        return tags


def _nested_parameters(model: object, prefix: str) -> Iterator[tuple[str, Any]]:
    if isinstance(model, base.Base):
        for name, value in parameters.children(model).items():
            yield f"{prefix}__{name}", value
            yield from _nested_parameters(value, f"{prefix}__{name}")


def _labels_of(model: base.Estimator) -> list[Any]:
    return getattr(ModelView(model).last, "labels", [])


def _checked_labels(y: Any) -> Array:
    labels: Array = column_or_1d(y, warn=True)
    if labels.dtype == object:
        checks.each_row(check_label, labels)
    check_classification_targets(labels)
    return labels


def _checked_weights(w: Any) -> Any:
    return w if w is None or np.isscalar(w) else column_or_1d(w)


def _checked_marks(y: Any) -> Array:
    expected = "y must be a matrix of 0 and 1, as MultiLabelBinarizer makes it"
    try:
        marks: Array = check_array(y.toarray() if hasattr(y, "toarray") else y)
    except ValueError as error:
        raise ValueError(expected) from error
    if not np.isin(marks, (0, 1)).all():
        raise ValueError(expected)
    return marks


def _union(labels: Array, known: Array) -> Array:
    """The distinct labels of both arrays, sorted. They keep their dtype if it can hold them all."""
    distinct = np.unique(labels)
    if not len(distinct):
        return np.unique(known)
    given = set(distinct.tolist())
    others = known[[label not in given for label in known.tolist()]]
    if not len(others):
        return distinct
    if isinstance(others[0], str) != isinstance(distinct[0], str):
        raise ValueError(
            f"the label {distinct.item(0)!r} is of another kind than the class {others.item(0)!r}; "
            "where scikit-learn numbers the labels, as in cross_val_predict for probabilities, "
            "name classes by those numbers: add_label(0, 'billing')"
        )
    return np.union1d(distinct, others)


def _learn_one_by_one(view: ModelView, rows: list[Any], labels: Array, w: Any) -> None:
    """`learn_many` for a model with another library's steps, or a user's own methods."""
    checks.same_length(labels, len(rows), "labels")
    names, weights = labels.tolist(), weights_of(w, len(rows)).tolist()
    is_grouped = order.is_grouped(np.unique(labels, return_inverse=True)[1])
    for row in order.mixed_order(len(rows)).tolist() if is_grouped else range(len(rows)):
        if weights[row]:
            view.learner.learn_one(rows[row], names[row], w=weights[row])


def _answers(view: ModelView, X: Any) -> Answers:
    classifier = view.classifier
    if not view.is_compiled:
        labels, answers = classifier.labels, map(view.learner.predict_proba_one, frames.to_dicts(X))
        rows = [[answer.get(label, 0.0) for label in labels] for answer in answers]
        return Answers(labels, np.reshape(rows, (-1, len(labels))))
    for transformer in view.transformers:
        X = cast(BatchTransformer, transformer).batch_of(X)
    return classifier.answers_to(classifier.batch_of(X))
