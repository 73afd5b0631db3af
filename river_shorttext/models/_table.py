"""The feature table as kernels see it."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import inline, kernel, kernel_by_dtype
from river_shorttext.core.lanes import LANES, double, load, store, total

# Positions in `Table.sizes`.
USED, WANTED = range(2)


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


@kernel
def renumber(entries: Array, survivors: Ints, fading: float) -> None:
    """Move the entries of the `survivors` to the front, with less heat."""
    for row, source in enumerate(survivors):
        entries[row] = entries[source]
        entries[row].row = row
        entries[row].heat *= np.float32(fading)


@kernel_by_dtype
def move_rows(old: Array, new: Array, sources: Ints) -> None:
    """Fill `new` with some of the `old` rows, cut or padded to its width.

    Both are indexed by row, plane and class, and they may share memory.
    """
    planes, width, old_width = new.shape[1], new.shape[2], old.shape[2]
    if width <= old_width:
        for line in range(len(new) * planes):
            row, plane = divmod(line, planes)
            for lane in range(0, width, LANES):
                store(new[row, plane], lane, load(old[sources[row], plane], lane))
        return
    for line in range(len(new) * planes - 1, -1, -1):  # so that nothing unread is overwritten
        row, plane = divmod(line, planes)
        for lane in range(width - LANES, old_width - 1, -LANES):
            store(new[row, plane], lane, double(0))
        for lane in range(old_width - LANES, -1, -LANES):
            store(new[row, plane], lane, load(old[sources[row], plane], lane))
