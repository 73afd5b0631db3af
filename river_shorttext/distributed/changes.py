"""What travels between the driver's classifier and its replicas, and how each side takes it in."""

from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ids, Ints
from river_shorttext.distributed import _merging, tables
from river_shorttext.models import FTRLOneVsRest, ShortTextClassifier, WeightedNB
from river_shorttext.models._stream import DOUBT, EVIDENCE, HEIR, RECENT
from river_shorttext.models.base import TableClassifier


class Changes(NamedTuple):
    """The present state of some features, and of everything that belongs to no feature."""

    labels: list[Any]
    ids: Ids
    heat: Array
    numbers: Array  # the table's unnamed rows, then one for each id
    totals: Floats
    blend: dict[str, Any]


class Gradients(NamedTuple):
    """A shard's sums over one synchronous round: for the constant, then for each id."""

    labels: list[Any]
    ids: Ids
    heat: Array
    sums: Floats
    squares: Floats


def changes_of(model: TableClassifier, ids: Ids, heat: Array, rows: Ints) -> Changes:
    blend = model._blend_state() if isinstance(model, ShortTextClassifier) else {}
    numbers = _read(model, rows, len(model.class_index))
    return Changes(model.labels, ids, heat, numbers, model.feature_table.totals.copy(), blend)


def adopt(replica: TableClassifier, changes: Changes) -> None:
    """Make a replica equal to the driver's model again. Doing it twice does no harm."""
    _add_classes(replica, changes.labels)
    rows = tables.claim(replica.feature_table, changes.ids, np.zeros(len(changes.ids), np.float32))
    _merging.write(replica.feature_table.arrays, rows, changes.numbers)
    replica.feature_table.totals[:] = changes.totals
    if isinstance(replica, ShortTextClassifier):
        replica._restore_blend(changes.blend)


def merge(model: TableClassifier, shards: list[Changes]) -> None:
    """Fold in what replicas of `model` have learnt, in shard order."""
    table = model.feature_table
    befores = [_read(model, tables.find(table, shard.ids), len(shard.labels)) for shard in shards]
    totals = table.totals.copy()
    for earlier, (shard, before) in enumerate(zip(shards, befores, strict=True)):
        _add_classes(model, shard.labels)
        rows = tables.claim(table, shard.ids, shard.heat)
        if isinstance(model, FTRLOneVsRest | ShortTextClassifier):
            _merging.merge_weights(table.arrays, model._rule, rows, before, shard.numbers, earlier)
        if isinstance(model, WeightedNB | ShortTextClassifier):
            limit = np.inf if isinstance(model, WeightedNB) else model._switches.max_count
            _merging.add_counts(table.arrays, rows, before, shard.numbers, limit)
        table.totals[:, : len(shard.labels)] += shard.totals
        table.totals[:, : totals.shape[1]] -= totals
    if isinstance(model, ShortTextClassifier):
        _average_blends(model, shards)


def descend(model: FTRLOneVsRest, shards: list[Gradients]) -> None:
    """One synchronous step, on the sum of the shards' gradients."""
    _add_classes(model, max((shard.labels for shard in shards), key=len))
    ids, places = np.unique(np.concatenate([shard.ids for shard in shards]), return_inverse=True)
    heat = np.bincount(places, np.concatenate([shard.heat for shard in shards]), len(ids))
    sums, squares = np.zeros((2, len(ids) + 1, model.feature_table.arrays.width))
    for shard in shards:
        at = np.append(0, 1 + np.searchsorted(ids, shard.ids))
        sums[at, : len(shard.labels)] += shard.sums
        squares[at, : len(shard.labels)] += shard.squares
    rows = tables.claim(model.feature_table, ids, heat.astype(np.float32))
    _merging.take_steps(model.feature_table.arrays, model._rule, rows, sums, squares)


def _average_blends(model: ShortTextClassifier, shards: list[Changes]) -> None:
    """Each shard has seen the whole stretch of time, so each blend estimates the same thing."""
    blends, totals = [shard.blend for shard in shards], model.feature_table.totals
    mean = {name: np.mean([b[name] for b in blends], axis=0) for name in ("experts", "moments")}
    totals[[RECENT, DOUBT, HEIR, EVIDENCE]] = 0
    for shard in shards:
        totals[[RECENT, DOUBT], : len(shard.labels)] += shard.totals[[RECENT, DOUBT]] / len(shards)
    # Conclusions cannot be averaged, so they come from the shard that has drawn the most.
    before = set(map(tuple, model._routes[["source", "label"]].tolist()))

    def conclusions(shard: Changes) -> int:
        routes = shard.blend["routes"]
        return len(before ^ set(zip(routes["source"], routes["label"], strict=True)))

    leader = max(shards, key=conclusions)
    totals[[HEIR, EVIDENCE], : len(leader.labels)] = leader.totals[[HEIR, EVIDENCE]]
    model._restore_blend(leader.blend | mean)
    totals[:] = np.maximum(totals, 0)  # two shards may have taken back the same row


def _add_classes(model: TableClassifier, labels: list[Any]) -> None:
    for label in labels[len(model.class_index) :]:
        model._add_class(label)


def _read(model: TableClassifier, rows: Ints, classes: int) -> Array:
    """The numbers of some rows. Classes that the model lacks get zeros."""
    shape, known = model.feature_table.shape, min(classes, len(model.class_index))
    numbers: Array = np.empty((len(rows), shape.planes, known), shape.dtype)
    _merging.read(model.feature_table.arrays, rows, numbers)
    return numbers if known == classes else np.pad(numbers, [(0, 0), (0, 0), (0, classes - known)])
