"""Declaring what is learnt. Saving, label edits and sharding follow from the declarations."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array


class Merge(NamedTuple):
    """Some features' statistics, by name, as one shard's round is folded into the model."""

    before: dict[str, Array]  # the round
    shard: dict[str, Array]
    model: dict[str, Array]  # with the shards that came earlier
    earlier: int  # their number
    rule: Any  # the model's FTRL parameters


class Statistic(NamedTuple):
    """A number for the whole model, for each class, or for each feature and class.

    A kernel finds it by name in the model's `state`: the number itself, or else which line of
    `Store.totals` or which plane of a feature's row holds it.
    """

    name: str
    per: Literal["model", "class", "feature"] = "model"
    first: Any = 0.0  # the model's first value, which also gives its type and shape
    # Shards' changes add up, or the values are averaged, or one shard's are taken, or none is.
    shards: Literal["add", "mean", "leader", "own"] | Callable[[Merge], Array] = "add"
    # When one class goes into another, its number is added or dropped, or all start again.
    classes: Literal["add", "drop", "reset"] = "add"
    sum_of: str | None = None  # a statistic of features, whose sum this is after an eviction
    saved: bool = True  # or else it follows from the rest


def constant(name: str, value: float) -> Statistic:
    """A setting that is saved with the model, so that a later release may choose another."""
    return Statistic(name, first=value, shards="own")


def names_of(statistics: Iterable[Statistic], per: str) -> list[str]:
    return [each.name for each in statistics if each.per == per]


def new_state(statistics: list[Statistic]) -> Array:
    """An array of one record, with a field for each statistic."""
    values = {each.name: np.asarray(each.first) for each in statistics if each.per == "model"}
    for per in "class", "feature":
        values |= {name: np.asarray(at) for at, name in enumerate(names_of(statistics, per))}
    fields = [(name, value.dtype, value.shape) for name, value in values.items()]
    return np.array([tuple(values.values())], np.dtype(fields, align=True))
