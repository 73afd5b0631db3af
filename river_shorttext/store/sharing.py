"""What travels between copies of a feature table, and how each side takes it in."""

from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ids, Ints
from river_shorttext.features import index
from river_shorttext.store import transfer
from river_shorttext.store.layout import USED
from river_shorttext.store.statistics import Merge
from river_shorttext.store.table import FeatureTable
from river_shorttext.store.transfer import Entries


class Changes(NamedTuple):
    """The present state of some features, and of everything that belongs to no feature."""

    labels: list[Any]
    ids: Ids
    heat: Array
    entries: Entries  # of the table's unnamed rows, then of each id
    totals: Floats
    state: Array
    own: dict[str, Array]  # arrays that the model keeps beside the table
    kept: Ids | None = None  # all the ids that the sender holds, if it has evicted any


def lift_budget(table: FeatureTable) -> None:
    """For a replica. It evicts nothing, and its heat marks what a round has touched."""
    table.budget = table.budget._replace(megabytes=np.inf)
    table.arrays = table.arrays._replace(max_new=2**30, max_live=2**50)
    table.arrays.slots["heat"] = 0


def take_touched(table: FeatureTable) -> tuple[Ids, Array, Ints]:
    """The ids and heat of what a replica has learnt since the last call, and the rows to export."""
    slots = table.arrays.slots
    warm = np.flatnonzero(slots["heat"])
    touched = slots[warm]
    slots["heat"][warm] = 0
    return (
        touched["id"],
        touched["heat"],
        np.concatenate([np.arange(table.unnamed), touched["row"]]),
    )


def range_of(ids: Ids, ranges: int) -> Ints:
    return ((ids >> np.uint64(1)).astype(np.uint32) % np.uint32(ranges)).astype(np.int64)


def cut_down(table: FeatureTable, place: int, ranges: int) -> None:
    """Keep one range of ids, and its share of the budget."""
    classes, whole = table.arrays.classes, table.budget
    table.budget = whole.share(ranges, classes)
    table.budget.check(classes)
    less = whole.spill(classes) - table.budget.spill(classes)
    table.arrays = table.arrays._replace(max_live=table.arrays.max_live - less)
    is_own = range_of(table.index_entries()["id"], ranges) == place
    is_own[: table.unnamed] = True
    table.keep(np.flatnonzero(is_own))


def drop_evicted(table: FeatureTable, ranges: list[Changes]) -> bool:
    """Follow the evictions of those who keep each range of ids, and say if there were any."""
    evicting = {place: own.kept for place, own in enumerate(ranges) if own.kept is not None}
    if evicting:
        stays = ~np.isin(range_of(table.index_entries()["id"], len(ranges)), list(evicting))
        rows = find(table, np.concatenate(list(evicting.values())))
        stays[rows[rows >= 0]] = True
        table.keep(np.flatnonzero(stays))
    return bool(evicting)


def start_with(table: FeatureTable, ranges: list[Changes]) -> None:
    """Begin again with the features of these ranges, ready to adopt their numbers."""
    blank = np.zeros(table.unnamed, np.uint64)
    entries = index.entries_for(np.concatenate([blank, *(own.ids for own in ranges)]))
    entries["heat"][table.unnamed :] = np.concatenate([own.heat for own in ranges])
    table.start(table.arrays.classes, entries)
    table.edits += 1


def held_among(table: FeatureTable, ids: Ids) -> tuple[Ids, Ints]:
    """Those ids that the table holds, once each, and the rows to export."""
    rows = find(table, ids)
    holder = np.empty(table.rows + 1, np.int64)  # the last entry takes the -1s
    holder[rows] = np.arange(len(rows))
    once = (holder[rows] == np.arange(len(rows))) & (rows >= 0)
    return ids[once[table.unnamed :]], rows[once]


def find(table: FeatureTable, ids: Ids, heat: Array | None = None) -> Ints:
    """The unnamed rows, then the row of each id or -1. Rows that are found gain the `heat`."""
    rows = np.arange(table.unnamed + len(ids))
    gain = np.zeros(len(ids), np.float32) if heat is None else np.ascontiguousarray(heat)
    index.find(table.arrays.slots, np.ascontiguousarray(ids), gain, rows[table.unnamed :])
    return rows


def claim(table: FeatureTable, ids: Ids, heat: Array | None = None) -> Ints:
    """Like `find`, but missing ids get rows, hottest first, as far as the budget allows."""
    heat = np.zeros(len(ids), np.float32) if heat is None else heat
    rows, evictions = find(table, ids, heat), table.evictions
    table.make_room(int(np.count_nonzero(rows < 0)))
    if table.evictions > evictions:
        rows = find(table, ids)
    missing, first, arrays = np.flatnonzero(rows[table.unnamed :] < 0), table.rows, table.arrays
    if len(missing) > (room := arrays.capacity - first):
        missing = missing[(-heat[missing]).argsort(kind="stable")[:room]]
        table.evictions += 1  # to a replica, the rest are as good as evicted
    slots = index.entries_for(ids[missing], first)
    slots["heat"], rows[table.unnamed + missing] = heat[missing], slots["row"]
    arrays.sizes[USED] += index.insert(arrays.slots, slots)
    table.rows_in_place(table.rows + 1)[first:] = 0
    return rows


def adopt(table: FeatureTable, changes: Changes) -> None:
    """Make a replica equal to the model again. Doing it twice does no harm."""
    table.write(claim(table, changes.ids), changes.entries)
    table.totals[:] = changes.totals
    for each in table.statistics:
        if each.per == "model" and each.shards != "own":
            table[each.name][:] = changes.state[each.name]


def merge(table: FeatureTable, shards: list[Changes], leader: Changes, rule: Any) -> None:
    """Fold in what replicas have learnt, in shard order. The table has their classes already."""
    befores = [_values(table, find(table, shard.ids), shard.entries) for shard in shards]
    _merge_totals(table, shards, leader)
    evictions = table.evictions
    planes = [each for each in table.statistics if each.per == "feature"]
    for earlier, (shard, before) in enumerate(zip(shards, befores, strict=True)):
        rows = claim(table, shard.ids, shard.heat)
        theirs = dict(zip(table.planes, shard.entries.values, strict=True))
        ours = _values(table, rows, shard.entries)
        meeting = Merge(before, theirs, ours, earlier, rule)
        merged = [
            how(meeting)
            if callable(how)
            else np.maximum(ours[name] + theirs[name] - before[name], 0)
            for name, _, _, how, *_ in planes
        ]
        table.write(rows, shard.entries._replace(values=np.array(merged, table.dtype)))
    if table.evictions > evictions:
        table.sum_again()


def _values(table: FeatureTable, rows: Ints, like: Entries) -> dict[str, Array]:
    values = np.empty_like(like.values)
    transfer.read(table.arrays, rows, like._replace(values=values), False)
    return dict(zip(table.planes, values, strict=True))


def _merge_totals(table: FeatureTable, shards: list[Changes], leader: Changes) -> None:
    def seen_by(shard: Changes, name: str) -> Array:
        if name not in table.lines:
            return shard.state[name]
        line = shard.totals[table.lines.index(name)]
        return np.concatenate([line, table[name][len(line) :]])

    for name, per, _, how, *_ in table.statistics:
        if per == "feature" or how == "own":
            continue
        values = [seen_by(shard, name) for shard in ([leader] if how == "leader" else shards)]
        if how == "add":  # two shards may have taken back the same row
            table[name][:] = np.maximum(sum(values) - (len(shards) - 1) * table[name], 0)
        else:
            table[name][:] = np.mean(values, axis=0)
