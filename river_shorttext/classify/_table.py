"""The feature table as kernels see it."""

from typing import NamedTuple

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import inline, kernel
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
