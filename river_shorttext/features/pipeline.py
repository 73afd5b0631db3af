"""The pipeline that `|` makes of this package's transformers."""

from collections.abc import Collection
from typing import Any

from river import base, compose

from river_shorttext.core.state import is_ours
from river_shorttext.features import frames

_Pair = tuple[Any, Any, bool]  # the transformer, the classifier, and whether the former learns


class Pipeline(compose.Pipeline):
    """River's pipeline, with a short cut from one of our transformers to one of our classifiers.

    Features then stay in arrays, where River would build a dict or a frame. Results are the same.
    """

    def __init__(self, *steps: Any) -> None:
        super().__init__(*steps)
        self._pair = _pair_in(list(self.steps.values()))

    def __or__(self, other: Any) -> compose.Pipeline:
        self._pair = _pair_in(list(super().__or__(other).steps.values()))
        return self

    def __ror__(self, other: Any) -> compose.Pipeline:
        self._pair = _pair_in(list(super().__ror__(other).steps.values()))
        return self

    def learn_one(self, x: Any, y: Any = None, **params: Any) -> None:
        if not (pair := self._short_cut(params)):
            super().learn_one(x, y, **params)
            return
        transformer, classifier, learns = pair
        if learns:
            transformer.learn_one(x, **params)
        classifier.learn_one(transformer.row_of(x), y, params.get("w", 1.0))

    def predict_one(self, x: Any, **params: Any) -> Any:
        if not (pair := self._short_cut(params)):
            return super().predict_one(x, **params)
        return pair[1].predict_one(pair[0].row_of(x))

    def predict_proba_one(self, x: Any, **params: Any) -> Any:
        if not (pair := self._short_cut(params)):
            return super().predict_proba_one(x, **params)
        return pair[1].predict_proba_one(pair[0].row_of(x))

    def learn_many(self, X: Any, y: Any = None, **params: Any) -> None:
        if not (pair := self._short_cut(params.keys() - {"keep_order"})):
            super().learn_many(X, y, **params)
            return
        transformer, classifier, learns = pair
        if learns:
            transformer.learn_many(X := frames.repeatable(X), params.get("w"))
        classifier.learn_many(transformer.batch_of(X), y, **params)

    def predict_many(self, X: Any) -> Any:
        if not (pair := self._short_cut({})):
            return super().predict_many(X)
        return pair[1].predict_many(pair[0].batch_of(X))

    def predict_proba_many(self, X: Any) -> Any:
        if not (pair := self._short_cut({})):
            return super().predict_proba_many(X)
        return pair[1].predict_proba_many(pair[0].batch_of(X))

    def _short_cut(self, params: Collection[str]) -> _Pair | None:
        unusual = self._LEARN_UNSUPERVISED_DURING_PREDICT or (params and set(params) != {"w"})
        return None if unusual else self._pair


def _pair_in(steps: list[Any]) -> _Pair | None:
    match steps:
        case [base.Transformer() as transformer, base.Classifier() as classifier] if (
            all(is_ours(step) and hasattr(step, "row_of") for step in steps)
            and base.tags.TEXT_INPUT not in classifier._tags
            and steps[0].signed_values <= steps[1].signed_values
        ):
            return transformer, classifier, hasattr(transformer, "learn_many")
    return None
