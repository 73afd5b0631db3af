"""The feature table as kernels see it, and how they look features up and add them."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.core.lanes import LANES, double, load, prefetch, single, store, total
from river_shorttext.features.identity import NO_ID
from river_shorttext.features.index import home, probe
from river_shorttext.features.rows import Rows

# A feature of the row at hand.
FOUND = np.dtype(
    [
        ("x", np.float64),
        ("at", np.int64),  # where its numbers start
        ("ahead", np.int64),  # where those of some feature of the next row start
        ("slot", np.uint32),
        ("raw", np.float32),  # its value before any weighting
        ("count", np.float32),  # over all classes
        ("new", np.uint32),  # a list of its own: where the rows hold features that the table lacks
    ],
    align=True,
)
# Positions in `Table.sizes`.
USED, WANTED = range(2)
BLOCKED = -1
CACHE_LINE = 64
_SLOTS_AHEAD = 160  # features; a slot must be in the cache a row before its feature is looked up


class Table(NamedTuple):
    """Each feature has a row of `stride` numbers: planes of `width`, with one number per class.

    Row 0 belongs to a constant feature that every input has. Like any rows pinned after it, it has
    no id and is never evicted.
    """

    slots: Array  # here, heat counts a feature's uses and fades at each eviction
    numbers: Array
    totals: Floats  # statistics of whole classes, one to a line
    scores: Floats  # scratch space, in lines of `width`
    sizes: Ints  # the rows in use, and how many more a blocked kernel asked for
    classes: int
    width: int
    stride: int
    capacity: int
    max_new: int  # the most features that one input may add


class Step(NamedTuple):
    """What to do with each row: predict it, then learn it if its weight is above zero."""

    targets: Ints
    weights: Floats
    probabilities: Floats  # receives each row's prediction, unless it has no rows
    found: Array  # scratch space, longer than any row


@inline
def locate(table: Table, rows: Rows, row: int, found: Array) -> tuple[int, int]:
    """List the constant and a row's known features in `found`. Count those, and the new ones."""
    alone, last = len(rows.offsets) == 2, rows.offsets[-1] - 1
    for feature_id in rows.ids[: min(last + 1, _SLOTS_AHEAD) if row == 0 else 0]:
        prefetch(table.slots, home(table.slots, feature_id))
    found[0].x, found[0].at, found[0].ahead = 1.0, 0, 0
    known, new = 1, 0
    for position in range(rows.offsets[row], rows.offsets[row + 1]):
        soon = rows.ids[np.uint64(min(position + _SLOTS_AHEAD, last))]
        prefetch(table.slots, home(table.slots, soon))
        x = rows.values[np.uint64(position)]
        if x == 0:
            continue
        slot = probe(table.slots, rows.ids[np.uint64(position)])
        entry = table.slots[slot]
        if entry.id == NO_ID:
            found[np.uint64(new)].new = position
            new += 1
        else:
            feature = found[np.uint64(known)]
            feature.x, feature.slot, feature.ahead = x, slot, 0
            feature.at = np.int64(entry.row) * table.stride
            known += 1
    if alone:
        _look_ahead(table, rows, row, found[:0])
    elif row + 2 < len(rows.offsets):
        _look_ahead(table, rows, row + 1, found[1:known])
    return known, new


@inline
def _look_ahead(table: Table, rows: Rows, row: int, carriers: Array) -> None:
    """Get a row's likely numbers into the processor's cache.

    Scoring each of the `carriers` fetches one feature's, so that waiting overlaps with arithmetic.
    The rest are fetched now.
    """
    first = rows.offsets[row]
    for index in range(rows.offsets[row + 1] - first):
        entry = table.slots[home(table.slots, rows.ids[np.uint64(first + index)])]
        at = np.int64(entry.row) * table.stride
        if index < len(carriers):
            carriers[np.uint64(index)].ahead = at
            continue
        end = at + table.stride
        while at < end:
            prefetch(table.numbers, at)
            at += 2 * LANES


@inline
def admit(table: Table, rows: Rows, found: Array, known: int, new: int, target: int) -> int:
    """Give rows to the new features of an input that is about to be learnt.

    Return how many features `found` now starts with, or BLOCKED, with nothing changed, if the
    table first needs more room or another class.
    """
    new = table.sizes[WANTED] = min(new, table.max_new)
    if target >= table.classes or table.sizes[USED] + new > table.capacity:
        return BLOCKED
    for index in range(1, known):
        table.slots[np.uint64(found[index].slot)].heat += np.float32(1)
    for index in range(new):
        position, feature = found[index].new, found[known + index]
        feature_id = rows.ids[position]
        entry = table.slots[probe(table.slots, feature_id)]
        if entry.id == NO_ID:
            entry.id, entry.row, entry.heat = feature_id, table.sizes[USED], 1.0
            start = table.sizes[USED] * table.stride
            for at in range(start, start + table.stride, LANES):
                store(table.numbers, at, single(0))
            table.sizes[USED] += 1
        feature.x, feature.at = rows.values[position], np.int64(entry.row) * table.stride
    return known + new


@inline
def normalise(shares: Floats, width: int) -> None:
    """Make the first `width` shares sum to 1, unless all are zero."""
    sums = double(0)
    for lane in range(0, width, LANES):
        sums += load(shares, lane)
    whole = max(total(sums), 1e-300)
    for lane in range(0, width, LANES):
        store(shares, lane, load(shares, lane) / whole)


@kernel
def sort_by_row(slots: Array, entries: Array) -> None:
    for slot in slots:  # an empty slot points to row 0, which has no id
        entries[slot.row] = slot
