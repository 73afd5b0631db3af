"""Learning in rounds that the workers merge among themselves.

Each worker has a replica, and keeps one range of feature ids for all. After a round it sends each
keeper what it has learnt in that range, and then takes on what all keepers have merged. The driver
only passes references, and gets the ranges at the end.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from river_shorttext.distributed.pool import Job, Pool
from river_shorttext.distributed.replica import Replica, Update
from river_shorttext.distributed.sources import Share, Source, pieces
from river_shorttext.distributed.sync import changes_to
from river_shorttext.models.table_model import TableModel
from river_shorttext.store import sharing
from river_shorttext.store.sharing import Changes

_SMALLEST_SHARE, _LARGEST_SHARE = 64, 1_000_000  # rows for one worker in one round
_FIRST_ROUND = 1 / 64  # of all rows: what so few get wrong is soon outweighed
# A round's size, as a multiple of the rows learnt before it. Longer calls can afford larger rounds.
_LEAST_GROWTH, _MOST_GROWTH, _ROWS_FOR_GROWTH_1 = 0.5, 3.0, 1_000_000


def learn(
    pool: Pool, source: Source, rows: range, learnt: int, labels: list[Any], update: Update
) -> list[Changes]:
    """Return the ranges of a model that had `learnt` so many rows before these."""
    workers, start = range(len(pool.actors)), pool.share(update)

    def on_all(job_for: Callable[[int], Job]) -> list[list[Any]]:
        return [pool.submit(worker, job_for(worker)) for worker in workers]

    def read(round: range) -> None:
        shares = list(pieces(round, len(round), len(workers)))
        on_all(lambda worker: source.job(_read, shares[worker]))

    on_all(lambda worker: Job(_begin, (worker, len(workers), labels), [start]))
    rounds, merged = list(_rounds(rows, learnt, len(workers))), list[Any]()
    read(rounds[0])
    for following in [*rounds[1:], None]:
        sent = [pool.submit(worker, Job(_learn, (), merged), len(workers)) for worker in workers]
        if following:
            read(following)  # while the changes travel
        merges = [Job(_merge, (not following,), inputs) for inputs in zip(*sent, strict=True)]
        merged = [output for [output] in on_all(merges.__getitem__)]
        pool.wait(pending=3 * len(workers))
    return list(map(pool.fetch, merged))


def take_over(model: TableModel, ranges: list[Changes]) -> None:
    """Make `model` hold what `learn` returned."""
    model.add_classes(ranges[0].labels)
    sharing.start_with(model.feature_table, ranges)
    for changes in ranges:
        model.adopt(changes)
    model.feature_table.sum_again()


def _rounds(rows: range, learnt: int, workers: int) -> Iterator[range]:
    least = max(_SMALLEST_SHARE * workers, len(rows) * _FIRST_ROUND)
    growth = min(max(len(rows) / _ROWS_FOR_GROWTH_1, _LEAST_GROWTH), _MOST_GROWTH)
    while rows:
        size = int(min(max(learnt * growth, least), _LARGEST_SHARE * workers))
        size = len(rows) if len(rows) < 1.25 * size else size
        yield rows[:size]
        rows, learnt = rows[size:], learnt + size


class _Keeper:
    """A copy of the model that holds only this worker's range of feature ids."""

    def __init__(self, model: TableModel, ranges: int) -> None:
        self.model, self.ranges = model, ranges
        self.next_share: Any = None  # its batch and its plan


def _begin(replica: Replica, place: int, ranges: int, labels: list[Any], update: Update) -> None:
    replica.catch_up(update)
    keeper = replica.task = _Keeper(replica.unpickle(update).classifier, ranges)
    for model in keeper.model, replica.parts.classifier:
        model.add_classes(labels)
    sharing.cut_down(keeper.model.feature_table, place, ranges)


def _read(replica: Replica, share: Share, *blocks: Any) -> None:
    parts = replica.parts
    inputs = parts.batch(share.read(parts, *blocks))
    replica.task.next_share = inputs, share.plan(parts, *blocks)


def _learn(replica: Replica, *merged: Changes) -> list[Changes]:
    keeper, model = replica.task, replica.parts.classifier
    (inputs, plan), keeper.next_share, table = keeper.next_share, None, model.feature_table
    replica.follow(list(merged))
    keeper.model.feature_table.totals[:] = table.totals  # an eviction sums only its own range
    model.teach(inputs.blocks(), plan, False)
    ids, heat, rows = sharing.take_touched(table)
    places, (unnamed, rows) = sharing.range_of(ids, keeper.ranges), np.split(rows, [table.unnamed])
    owned = (np.flatnonzero(places == place) for place in range(keeper.ranges))
    return [model.changes(ids[own], heat[own], np.append(unnamed, rows[own])) for own in owned]


def _merge(replica: Replica, is_last: bool, *shards: Changes) -> Changes:
    model, table = replica.task.model, replica.task.model.feature_table
    evictions = table.evictions
    model.merge(list(shards))
    if not is_last:
        return changes_to(model, [shard.ids for shard in shards], evictions)
    replica.task, entries = None, table.index_entries()[table.unnamed :]
    whole: Changes = model.changes(entries["id"], entries["heat"], np.arange(table.rows))
    return whole
