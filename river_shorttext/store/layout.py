"""The feature table as kernels see it: each feature's row, dense or sparse over the classes."""

from typing import Any, NamedTuple

from numba import types

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import inline, subroutine
from river_shorttext.core.intrinsics import intrinsic
from river_shorttext.core.lanes import LANES, Lanes, gather, load, position_of, single, store

# Positions in `Store.sizes`: rows in use, and how many more a blocked kernel asked for; numbers of
# `spill` handed out, those of them still in use, and how many more the present input may take.
USED, WANTED, SPILL_END, SPILL_LIVE, SPILL_ROOM = range(5)
DENSE = -1  # in place of a row's size
SHORT = LANES - 1  # the most classes that a row lists without spilling
_LINK_BASE = 2**20  # a link takes two floats


class Store(NamedTuple):
    """Each feature has `stride` numbers at its place in `numbers`: a plane for each statistic.

    With few classes, a plane has a number for each. With many, the table is `sparse`: a plane has
    LANES numbers, and one more plane says which classes they are for, and lastly how many. A row
    that outgrows that links to a longer list in `spill`, and in the end to a dense row there.

    Row 0 belongs to a constant feature. Like any rows pinned after it, it has no id, is dense and
    is never evicted. The row after the last is zeros, and stands for every unknown feature.
    """

    slots: Array  # the index, where heat counts a feature's uses and fades at each eviction
    numbers: Array
    spill: Array
    totals: Floats  # a line for each statistic of whole classes
    sizes: Ints
    classes: int
    width: int  # the classes, rounded up to whole lanes
    dense_width: int  # of a dense row's planes, with room for more classes
    planes: int
    stride: int
    capacity: int
    max_new: int  # the most features that one input may add
    max_live: int

    @property
    def sparse(self) -> bool:
        return False


class SparseStore(Store):
    """A type of its own, so that each kernel is compiled for one layout and not slowed by both."""

    __slots__ = ()
    sparse = True


@intrinsic
def is_sparse(_: Any, table: Any) -> Any:
    """`table.sparse` for kernels, where it is a constant."""
    answer = table.instance_class is SparseStore
    return types.boolean(table), lambda context, *_: context.get_constant(types.boolean, answer)


class Row(NamedTuple):
    """One feature's planes, each `width` long, from `numbers[start]` on."""

    numbers: Array
    start: int
    width: int
    size: int  # of the part of each plane that is in use
    listing: int  # where its classes are listed, or 0 if it is dense


@inline
def dense_row(table: Store, place: int) -> Row:
    return Row(table.numbers, place, table.width, table.width, 0)


@inline
def row_at(table: Store, place: int) -> Row:
    if not is_sparse(table):
        return dense_row(table, place)
    head = place + table.planes * LANES
    size = int(table.numbers[head + SHORT])
    if 0 <= size <= SHORT:
        return Row(table.numbers, place, LANES, size, head)
    start = int(table.numbers[head]) * _LINK_BASE + int(table.numbers[head + 1])
    if size == DENSE:
        return Row(table.spill, start, table.dense_width, table.width, 0)
    width = int(table.numbers[head + 2])
    return Row(table.spill, start, width, size, start + table.planes * width)


@inline
def index_of(row: Row, plane: int, position: int) -> int:
    return row.start + plane * row.width + position


@inline
def read(row: Row, plane: int, lane: int) -> Lanes:
    return load(row.numbers, index_of(row, plane, lane))


@inline
def by_class(row: Row, line: Array, lane: int) -> Lanes:
    """The numbers in `line` for the classes that `read` gives."""
    return gather(line, load(row.numbers, row.listing + lane)) if row.listing else load(line, lane)


@inline
def class_at(row: Row, position: int) -> int:
    return int(row.numbers[row.listing + position]) if row.listing else position


@inline
def find_class(row: Row, wanted: int) -> int:
    """A class's position in the planes of a row, or -1."""
    if not row.listing:
        return wanted
    for lane in range(0, row.size, LANES):
        position = lane + position_of(load(row.numbers, row.listing + lane), wanted)
        if position < min(row.size, lane + LANES):
            return int(position)
    return -1


@inline
def value_for(row: Row, plane: int, wanted: int) -> float:
    position = find_class(row, wanted)
    return float(row.numbers[index_of(row, plane, position)]) if position >= 0 else 0.0


@inline
def claim_class(table: Store, place: int, wanted: int) -> tuple[Row, int]:
    """A row, and a class's position in it. That is -1 only if the spill has no room for it."""
    row = row_at(table, place)
    position = find_class(row, wanted)
    if position < 0 and _append(table, place, wanted):
        row = row_at(table, place)
        position = row.size - 1 if row.listing else wanted
    return row, position


@inline
def add_to(table: Store, place: int, plane: int, wanted: int, amount: float) -> None:
    row, position = claim_class(table, place, wanted)
    if position >= 0:
        row.numbers[index_of(row, plane, position)] += amount


@subroutine
def _append(table: Store, place: int, new: int) -> bool:
    row, head = row_at(table, place), place + table.planes * LANES
    if row.size in (SHORT, row.width):
        width = 2 * row.width
        if 4 * width > table.dense_width:
            return move_to_spill(table, place, DENSE)
        if not move_to_spill(table, place, width):
            return False
    table.numbers[head + SHORT] = row.size + 1
    row = row_at(table, place)
    row.numbers[row.listing + row.size - 1] = new
    return True


@subroutine
def move_to_spill(table: Store, place: int, width: int) -> bool:
    """Give a sparse row longer planes, or make it DENSE. False if there is no room."""
    old, head, start = row_at(table, place), place + table.planes * LANES, table.sizes[SPILL_END]
    dense = width == DENSE
    width, planes = (table.dense_width, table.planes) if dense else (width, table.planes + 1)
    if width * planes > table.sizes[SPILL_ROOM]:
        return False
    for at in range(start, start + width * planes, LANES):
        store(table.spill, at, single(0))
    for position in range(old.size):
        to = start + (class_at(old, position) if dense else position)
        for plane in range(planes):
            table.spill[to + plane * width] = old.numbers[index_of(old, plane, position)]
    table.sizes[SPILL_END] += width * planes
    table.sizes[SPILL_ROOM] -= width * planes
    table.sizes[SPILL_LIVE] += width * planes - (old.size > SHORT) * old.width * (table.planes + 1)
    table.numbers[head], table.numbers[head + 1] = divmod(start, _LINK_BASE)
    table.numbers[head + 2], table.numbers[head + SHORT] = width, DENSE if dense else old.size
    return True


@inline
def row_sum(row: Row, plane: int) -> Any:
    """Lanes whose total is that of a plane."""
    sums = read(row, plane, 0)
    for lane in range(LANES, row.size, LANES):
        sums += read(row, plane, lane)
    return sums
