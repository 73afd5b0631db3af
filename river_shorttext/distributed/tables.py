"""Finding and adding features by id, which only the copies of a feature table need."""

import numpy as np

from river_shorttext.core.arrays import Array, Ids, Ints
from river_shorttext.features import index
from river_shorttext.models._table import USED
from river_shorttext.models.table import FeatureTable


def lift_budget(table: FeatureTable) -> None:
    table.max_memory_mb = np.inf
    table.arrays = table.arrays._replace(max_new=2**30)


def find(table: FeatureTable, ids: Ids, heat: Array | None = None) -> Ints:
    """The unnamed rows, then the row of each id or -1. Rows that are found gain the `heat`."""
    rows = np.arange(table.unnamed + len(ids))
    gain = np.zeros(len(ids), np.float32) if heat is None else heat
    index.find(table.arrays.slots, ids, gain, rows[table.unnamed :])
    return rows


def claim(table: FeatureTable, ids: Ids, heat: Array) -> Ints:
    """Like `find`, but missing ids get rows, hottest first, as far as the budget allows."""
    rows, evictions = find(table, ids, heat), table.evictions
    table.make_room(int(np.count_nonzero(rows < 0)))
    if table.evictions > evictions:
        rows = find(table, ids)
    missing, first, arrays = np.flatnonzero(rows[table.unnamed :] < 0), table.rows, table.arrays
    if len(missing) > (room := arrays.capacity - first):
        missing = missing[(-heat[missing]).argsort(kind="stable")[:room]]
        table.evictions += 1  # to a replica, the rest are as good as evicted
    entries = index.entries_for(ids[missing], first)
    entries["heat"], rows[table.unnamed + missing] = heat[missing], entries["row"]
    arrays.sizes[USED] += index.insert(arrays.slots, entries)
    arrays.numbers[first * arrays.stride : table.rows * arrays.stride] = 0
    return rows
