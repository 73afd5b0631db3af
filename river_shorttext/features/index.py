"""A hash index from feature ids to row numbers."""

import numpy as np

from river_shorttext.core.arrays import Array, Ids, Ints, aligned_empty
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.core.intrinsics import prefetch
from river_shorttext.features.identity import NO_ID

# Heat is the owner's measure of how much an entry is in use.
SLOT = np.dtype([("id", np.uint64), ("row", np.uint32), ("heat", np.float32)], align=True)
SLOTS_PER_ROW = 2


def empty_index(capacity: int) -> Array:
    slots = aligned_empty(2 * SLOTS_PER_ROW * max(capacity, 1), np.uint64)
    slots[:] = 0
    return slots.view(SLOT)


def entries_for(ids: Ids, first_row: int = 0) -> Array:
    """Entries that give consecutive rows to `ids`."""
    entries = np.zeros(len(ids), SLOT)
    entries["id"], entries["row"] = ids, np.arange(first_row, first_row + len(ids))
    return entries


@kernel
def insert(slots: Array, entries: Array) -> int:
    """Add the entries whose ids are new to `slots`, and return how many they were."""
    count = 0
    for index in range(len(entries)):
        prefetch(slots, home(slots, entries[min(index + 16, len(entries) - 1)].id))
        if entries[index].id != NO_ID:
            slot = probe(slots, entries[index].id)
            if slots[slot].id == NO_ID:
                slots[slot] = entries[index]
                count += 1
    return count


@kernel
def find(slots: Array, ids: Ids, heat: Array, rows: Ints) -> None:
    """Write the row of each id, or -1, and add to the heat of those that are there."""
    for index in range(len(ids)):
        prefetch(slots, home(slots, ids[min(index + 16, len(ids) - 1)]))
        entry, rows[index] = slots[probe(slots, ids[index])], -1
        if entry.id != NO_ID:
            rows[index] = entry.row
            entry.heat += heat[index]


@inline
def row_of(slots: Array, feature_id: np.uint64) -> int:
    """The row of an id, or -1."""
    entry = slots[probe(slots, feature_id)]
    return np.int64(entry.row) if entry.id != NO_ID else -1  # type: ignore[return-value]


@inline
def cool(slots: Array, feature_id: np.uint64) -> None:
    """Let a new entry be the first to go, unless it is used again. Doing it twice does nothing."""
    entry = slots[probe(slots, feature_id)]
    if entry.heat >= 1 and entry.heat % 1 == 0:
        entry.heat -= np.float32(0.875)


@inline
def home(slots: Array, feature_id: np.uint64) -> np.uint64:
    return ((feature_id >> np.uint64(32)) * np.uint64(len(slots))) >> np.uint64(32)


@inline
def probe(slots: Array, feature_id: np.uint64) -> np.uint64:
    """The slot that holds an id, or the empty one where it belongs."""
    slot = home(slots, feature_id)
    while min(slots[slot].id ^ feature_id, slots[slot].id):  # both tests in one branch
        slot += np.uint64(1)
        if slot == np.uint64(len(slots)):
            slot = np.uint64(0)
    return slot
