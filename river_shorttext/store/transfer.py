"""Copying features' numbers out of a table and into one, whatever their layouts."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import HUGE_PAGE, Array, Ints
from river_shorttext.core.compiling import inline, kernel, kernel_by_dtype
from river_shorttext.core.intrinsics import prefetch, touch
from river_shorttext.core.lanes import LANES, double, load, store
from river_shorttext.store.layout import (
    DENSE,
    SPILL_END,
    SPILL_ROOM,
    Row,
    Store,
    claim_class,
    class_at,
    find_class,
    index_of,
    is_sparse,
    move_to_spill,
    row_at,
)


class Entries(NamedTuple):
    """Feature `i` has the entries from `offsets[i]` to `offsets[i + 1]`, each for one class."""

    offsets: Ints
    classes: Array  # of each entry. From a dense table there are none: each feature has all in turn
    values: Array  # by plane and entry
    class_count: int  # a feature with so many entries is dense


@inline
def _class_of(entries: Entries, feature: int, entry: int) -> int:
    return int(entries.classes[entry] if len(entries.classes) else entry - entries.offsets[feature])


@inline
def _row(table: Store, rows: Ints, feature: int) -> Row:
    ahead = rows[min(feature + 16, len(rows) - 1)] * table.stride
    prefetch(table.numbers, ahead)
    prefetch(table.numbers, ahead + table.stride - 1)
    return row_at(table, max(rows[feature], 0) * table.stride)


@kernel_by_dtype
def read(table: Store, rows: Ints, out: Entries, list_classes: bool) -> None:
    """Fill in the values, and perhaps the classes first. What the table lacks is zero."""
    for feature in range(len(rows)):
        row = _row(table, rows, feature)
        for entry in range(out.offsets[feature], out.offsets[feature + 1]):
            position = entry - out.offsets[feature]
            if list_classes:
                out.classes[entry] = class_at(row, position)
            else:
                wanted = _class_of(out, feature, entry)
                known = rows[feature] >= 0 and wanted < table.classes
                position = find_class(row, wanted) if known else -1
            for plane in range(table.planes):
                number = row.numbers[np.uint64(index_of(row, plane, max(position, 0)))]
                out.values[plane, entry] = number if position >= 0 else 0


@kernel_by_dtype
def write(table: Store, rows: Ints, entries: Entries, new: Ints, keep: float, start: int) -> int:
    """Set each entry, under its class's `new` position, to its value plus `keep` times the old.

    Rows and classes of -1 are skipped. Return the feature at which the spill ran out, if any.
    """
    for feature in range(start, len(rows)):
        table.sizes[SPILL_ROOM] = len(table.spill) - table.sizes[SPILL_END]
        if is_sparse(table) and table.sizes[SPILL_ROOM] < 2 * table.planes * table.dense_width:
            return feature
        first, end = entries.offsets[feature], entries.offsets[feature + 1]
        row, place = _row(table, rows, feature), rows[feature] * table.stride
        is_listing = len(entries.classes) > 0
        if place >= 0 and row.listing and is_listing and end - first == entries.class_count:
            move_to_spill(table, place, DENSE)
            row = row_at(table, place)
        for entry in range(first, end if place >= 0 else first):
            position = new[_class_of(entries, feature, entry)]
            if row.listing and position >= 0:
                needed = is_listing
                for plane in range(table.planes):
                    needed |= entries.values[plane, entry] != 0
                wanted, position = position, -1
                if needed:
                    row, position = claim_class(table, place, wanted)
            for plane in range(table.planes if position >= 0 else 0):
                at = np.uint64(index_of(row, plane, position))
                row.numbers[at] = row.numbers[at] * keep + entries.values[plane, entry]
    return len(rows)


@kernel_by_dtype
def move_rows(old: Array, new: Array, sources: Ints) -> None:
    """Fill `new` with some of the `old` rows, padded to its width.

    Both are indexed by row, plane and position, and they may share memory.
    """
    planes, width, old_width = new.shape[1], new.shape[2], old.shape[2]
    lines = len(new) * planes
    for turn in range(lines):  # in the order that overwrites nothing unread
        row, plane = divmod(turn if width == old_width else lines - 1 - turn, planes)
        for lane in range(width - LANES, -1, -LANES):
            kept = double(load(old[sources[row], plane], lane)) if lane < old_width else double(0)
            store(new[row, plane], lane, kept)


@kernel
def sort_by_row(slots: Array, entries: Array) -> None:
    for slot in slots:  # an empty slot points to row 0, which has no id
        entries[slot.row] = slot


@kernel
def renumber(entries: Array, survivors: Ints, fading: float) -> None:
    """Move the index entries of the `survivors` to the front, with less heat."""
    for row, source in enumerate(survivors):
        entries[row] = entries[source]
        entries[row].row = row
        entries[row].heat *= np.float32(fading)


@kernel
def touch_pages(memory: Array) -> None:
    """Have the system provide these bytes now. Another thread may be writing to them."""
    for at in range(0, len(memory), HUGE_PAGE):
        touch(memory, at)
