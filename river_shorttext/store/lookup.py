"""How kernels find the features of their rows in the table, and add the new ones.

A stretch of rows is looked up before any of them is scored. Each phase is then a tight loop that
knows which memory it will need next.
"""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ids, Ints
from river_shorttext.core.compiling import inline, subroutine
from river_shorttext.core.intrinsics import prefetch
from river_shorttext.core.lanes import LANES, single, store
from river_shorttext.features.index import home, probe, row_of
from river_shorttext.features.rows import Rows
from river_shorttext.store.budget import DENSE_UP_TO
from river_shorttext.store.layout import (
    SPILL_END,
    SPILL_LIVE,
    SPILL_ROOM,
    USED,
    WANTED,
    Store,
    index_of,
    is_sparse,
    row_at,
)

LISTING = np.dtype(
    [
        ("start", np.int64),  # of a row's features in the scratch space
        ("used", np.int64),
        ("blocked", np.bool_),
        ("ends_stretch", np.bool_),
    ],
    align=True,
)

SCORE_LINES = 33
LABELLED, DESCRIBED, GUESSED = range(3)  # where a target comes from
# The columns of `Step.best`, if it has room for more than the first two.
TOP, CONFIDENCE, FAMILIARITY, IS_SURE, WAS_LEARNT, NEWNESS, FINDINGS = range(7)
_SPARE = 64 * LANES
_STRETCH = 2048  # features
_AHEAD = 48  # features between asking for memory and using it


class Scratch(NamedTuple):
    listings: Array  # one for each row
    places: Ints  # these two hold the `Features` of a stretch of rows
    values: Array
    spare: Array  # float32 for the classifier: DENSE_UP_TO for each feature of a row, and some more
    scores: Floats  # lines for the classifier, each over twice the classes and twice LANES²


class Step(NamedTuple):
    """What to do with each row: predict it, then learn it if its weight is above zero."""

    targets: Ints
    weights: Floats
    best: Floats  # unless it is empty, it gets each row's best class, or -1, and its probability
    probabilities: Floats  # unless it is empty, it gets all of them as well
    scratch: Scratch
    source: int = LABELLED


class Features(NamedTuple):
    """Where the numbers of some features start in the table, and their values as float32.

    The numbers of an unknown feature are zeros. Both arrays run on beyond the `size`.
    """

    places: Ints
    values: Array
    size: int


class Found(NamedTuple):
    features: Features  # in the row's own order
    used: int  # the table's rows before this one was looked up; new features lie beyond
    blocked: bool  # to learn it, the table first needs more room or another class


def scratch_for(rows: int, features: int, width: int) -> Scratch:
    """Enough for so many rows, each with up to so many features."""
    listed = _STRETCH + 1 + features + _AHEAD
    return Scratch(
        np.empty(rows, LISTING),
        np.empty(listed, np.int64),
        np.empty(listed, np.float32),
        np.empty(features * DENSE_UP_TO + _SPARE, np.float32),
        np.empty((SCORE_LINES, 2 * max(width, LANES**2) + 5 * LANES)),
    )


@inline
def fetch_ahead(table: Store, places: Ints, index: int, offset: int) -> None:
    """While part of feature `index` is read, get that of a later one into the cache."""
    prefetch(table.numbers, places[index + _AHEAD] + offset)


@inline
def find(
    table: Store, rows: Rows, step: Step, row: int, start: int, stop: int, constant: bool
) -> Found:
    """A row's features, after the `constant` one if that is wanted.

    Call it for each row from `start` to `stop`, or until one is blocked.
    """
    listings, places, values = step.scratch[:3]
    if row == start or listings[row - 1].ends_stretch:
        _look_up_stretch(table, rows, step, row, stop, int(constant))
    first = listings[row].start
    size = constant + rows.offsets[row + 1] - rows.offsets[row]
    features = Features(places[first:], values[first:], size)
    for index in range(size if is_sparse(table) else 0):
        spilled = row_at(table, features.places[index])
        planes = table.planes + (spilled.listing > 0) if spilled.width > LANES else 0
        for plane in range(planes):  # the processor takes over on longer planes
            for position in range(0, min(spilled.size, 256), 2 * LANES):
                prefetch(spilled.numbers, index_of(spilled, plane, position))
    return Found(features, listings[row].used, listings[row].blocked)


@subroutine
def _look_up_stretch(
    table: Store, rows: Rows, step: Step, start: int, stop: int, constants: int
) -> None:
    for feature_id in rows.ids[rows.offsets[start] : rows.offsets[stop]][:_AHEAD]:
        prefetch(table.slots, home(table.slots, feature_id))
    (listings, places, values), listed = step.scratch[:3], 0
    for row in range(start, stop):
        listing, learnt = listings[row], step.weights[row] > 0
        listing.start, listing.used = listed, table.sizes[USED]
        listing.blocked = learnt and not _fits(table, rows, row, step.targets[row])
        places[listed], values[listed] = 0, 1.0
        first, end = rows.offsets[row], rows.offsets[row + 1]
        ids, listed = rows.ids[first : rows.offsets[-1]], listed + constants
        out = Features(places[listed:], values[listed:], end - first)
        _look_up(table, ids, rows.values[first:], out, learnt and not listing.blocked)
        listed += end - first
        listing.ends_stretch = (
            listing.blocked or listed >= _STRETCH or (learnt and is_sparse(table))
        )
        if listing.ends_stretch:
            break
    _prepare(table, Features(places, values, listed), listings[start].used)


@inline
def _prepare(table: Store, features: Features, first_added: int) -> None:
    """Get the table and the lists ready for scoring a stretch."""
    places, values, listed = features
    # Added rows start as zeros, as the first of them did, and so must the row after the last.
    stop = (table.sizes[USED] + 1) * table.stride
    for at in range((first_added + 1) * table.stride, stop, LANES):
        store(table.numbers, at, single(0))
    for place in places[: min(listed, _AHEAD)]:
        for at in range(place, place + table.stride, 2 * LANES):
            prefetch(table.numbers, at)
    for index in range(listed, listed + _AHEAD):
        places[index], values[index] = 0, 0.0


@inline
def _fits(table: Store, rows: Rows, row: int, target: int) -> bool:
    """Whether the table can learn a row as it is. If not, it notes how many more rows it wants."""
    room, wanted = table.capacity - table.sizes[USED], rows.offsets[row + 1] - rows.offsets[row]
    if wanted > room:
        for position in range(rows.offsets[row], rows.offsets[row + 1]):
            absent = np.float32(rows.values[position]) == 0
            wanted -= absent or row_of(table.slots, rows.ids[position]) >= 0
    table.sizes[WANTED] = min(wanted, table.max_new)
    if is_sparse(table):
        most = 2 * (rows.offsets[row + 1] - rows.offsets[row]) * table.planes * table.dense_width
        table.sizes[SPILL_ROOM] = min(most, table.max_live // 2)
        lacks_room = table.sizes[SPILL_END] + table.sizes[SPILL_ROOM] > len(table.spill)
        if lacks_room or table.sizes[SPILL_LIVE] > table.max_live:
            return False
    return bool(target < table.classes and table.sizes[WANTED] <= room)


@inline
def _look_up(table: Store, ids: Ids, values: Floats, out: Features, learnt: bool) -> None:
    """Fill in the features of a row. The `ids` run on into later rows."""
    used = table.sizes[USED]
    limit = used + table.max_new
    for index in range(out.size):
        if index + _AHEAD < len(ids):
            prefetch(table.slots, home(table.slots, ids[index + _AHEAD]))
        feature_id, x = ids[index], np.float32(values[index])
        entry = table.slots[probe(table.slots, feature_id)]
        # Arithmetic stands in for a branch that the processor would often guess wrong.
        is_new = np.int64(~entry.id & np.uint64(1))
        row = entry.row | (used & -is_new)
        if learnt and x != 0:
            if used + is_new <= limit:
                entry.id, entry.row = feature_id, row
                entry.heat += np.float32(1)
                used += is_new
            else:
                x = np.float32(0)
        out.places[index], out.values[index] = row * table.stride, x
    table.sizes[USED] = used
