"""The base of this package's transformers, and their union."""

import abc
from typing import Any

import numpy as np
from river import base, compose

from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.core.checks import each_row
from river_shorttext.core.state import Stateful
from river_shorttext.features import frames, rows
from river_shorttext.features.batch import Batch, computed, of_features, of_rows
from river_shorttext.features.pipeline import Pipeline
from river_shorttext.features.rows import Rows


class BatchTransformer(Stateful, base.Transformer):
    """A transformer of texts that can hand its features to a classifier in arrays."""

    signed_values = False  # whether they may be negative
    makes_frames = False  # whether `transform_many` answers a frame with a frame

    @abc.abstractmethod
    def row_of(self, x: Any) -> Rows:
        """The features that `transform_one` would give, valid until this thread reads again."""

    @abc.abstractmethod
    def batch_of(self, X: Any) -> Batch:
        """The features that `transform_one` would give for each row. Use them at once."""

    def turning_points(self, weights: Floats) -> Ints:
        """Among rows about to be learnt with these weights, those that may change the features."""
        return np.empty(0, np.int64)

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT}

    def __or__(self, other: Any) -> compose.Pipeline:
        return (
            super().__or__(other) if isinstance(other, compose.Pipeline) else Pipeline(self, other)
        )

    def __add__(self, other: Any) -> compose.TransformerUnion:
        return TransformerUnion(self, other)


class TransformerUnion(compose.TransformerUnion):
    """River's union, except that it joins batches, and that a word never replaces a column."""

    def transform_one(self, x: Any) -> dict[Any, Any]:
        words: dict[Any, Any] = {}
        columns: dict[Any, Any] = {}
        for part in reversed(parts_of(self)):
            (words if isinstance(part, BatchTransformer) else columns).update(part.transform_one(x))
        if taken := words.keys() & columns.keys():
            words = {f"text:{key}" if key in taken else key: count for key, count in words.items()}
        return words | columns

    def transform_many(self, X: Any) -> Any:
        ours = [part for part in parts_of(self) if isinstance(part, BatchTransformer)]
        if len(ours) == len(parts_of(self)):
            return lasting_batch(self, X)
        origin = frames.origin_of(X)
        if origin and all(part.makes_frames for part in ours):
            return super().transform_many(X)
        joined = computed(of_features(each_row(self.transform_one, frames.to_dicts(X)), True))
        return of_rows(joined, origin, signed=bool((joined.values < 0).any()))

    def batch_of(self, X: Any) -> Batch:
        X = frames.repeatable(X)
        batches = [part.batch_of(X) for part in parts_of(self)]
        return Batch(
            bulk=np.sum([batch.bulk for batch in batches], axis=0),
            rows=lambda chosen: rows.join([batch.rows(chosen) for batch in batches]),
            origin=batches[0].origin,
            signed=any(batch.signed for batch in batches),
        )

    def _validate(self) -> None:
        super()._validate()
        prefixes = [part.prefix for part in parts_of(self) if hasattr(part, "prefix")]
        if len(set(prefixes)) < len(prefixes):
            raise ValueError(
                "two steps would give their features the same names; change a `prefix`"
            )


def learners_of(transformer: Any) -> list[Any]:
    return [part for part in parts_of(transformer) if hasattr(part, "learn_many")]


def lasting_batch(transformer: Any, X: Any) -> Batch:
    """A batch for users to keep: later changes to `X` or to the transformer do not reach it."""
    lazy: Batch = transformer.batch_of(X.copy() if type(X) is list else X)
    return of_rows(computed(lazy), lazy.origin, lazy.signed) if learners_of(transformer) else lazy


def parts_of(transformer: Any) -> list[Any]:
    """The members of a union and of the unions in it, or else the transformer itself."""
    if not isinstance(transformer, compose.TransformerUnion):
        return [transformer]
    return [part for member in transformer.transformers.values() for part in parts_of(member)]
