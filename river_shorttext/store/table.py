"""The feature table: a classifier's statistics, within a memory budget."""

import numpy as np
from numpy.typing import DTypeLike

from river_shorttext.core.arrays import Array, Floats, Ints, aligned_empty, offsets_of, with_reserve
from river_shorttext.core.lanes import LANES
from river_shorttext.features import index
from river_shorttext.features.index import SLOT
from river_shorttext.store import budget, transfer
from river_shorttext.store.budget import DENSE_UP_TO, Budget, dense_width_for, step_up, width_for
from river_shorttext.store.layout import (
    DENSE,
    SHORT,
    SPILL_END,
    SPILL_LIVE,
    SPILL_ROOM,
    USED,
    WANTED,
    SparseStore,
    Store,
)
from river_shorttext.store.statistics import Statistic, names_of, new_state
from river_shorttext.store.transfer import Entries

_FADING = 0.8
_HEAPS = 0.75  # a vocabulary grows with about this power of the amount of text
_MAX_GROWTH = 64


class FeatureTable:
    """Grows with the vocabulary. At the budget, the coldest quarter of the features makes way.

    Rows stay in order of arrival. What is evicted, and when, depends only on what was learnt, so a
    restored table behaves exactly like the original.
    """

    arrays: Store

    def __init__(
        self,
        statistics: list[Statistic],
        dtype: DTypeLike,
        megabytes: float,
        pinned: int = 0,
        reserved: float = 0,
    ) -> None:
        self.statistics, self.state = statistics, new_state(statistics)
        self.planes, self.lines = names_of(statistics, "feature"), names_of(statistics, "class")
        self.dtype, self.unnamed = np.dtype(dtype), 1 + pinned
        self.budget = Budget(
            megabytes,
            self.dtype.itemsize,
            len(self.planes),
            len(self.lines),
            self.unnamed,
            reserved,
        )
        self.evictions = 0
        self.edits = 0  # its owner counts every change, so that a copy can tell that it is stale
        self.budget.check(1)
        self.start(0, np.zeros(self.unnamed, SLOT))

    def __len__(self) -> int:
        """The number of features that have an id."""
        return self.rows - self.unnamed

    def __getitem__(self, name: str) -> Array:
        """A live view of a statistic of the model or of its classes."""
        return self.totals[self.lines.index(name)] if name in self.lines else self.state[name]

    @property
    def rows(self) -> int:
        return int(self.arrays.sizes[USED])

    @property
    def totals(self) -> Floats:
        return self.arrays.totals[:, : self.arrays.classes]

    def rows_in_place(self, count: int) -> Array:
        """A live view of the first rows without their spill, by row, plane and position."""
        planes = self.arrays.planes + self.arrays.sparse
        return self.arrays.numbers.reshape(-1, planes, self.arrays.stride // planes)[:count]

    def index_entries(self) -> Array:
        """The id and the heat of each row."""
        entries = np.zeros(self.rows, SLOT)
        transfer.sort_by_row(self.arrays.slots, entries)
        return entries

    def export(self, rows: Ints) -> Entries:
        arrays = self.arrays
        sizes = np.full(len(rows), arrays.classes)
        if arrays.sparse:
            listed = self.rows_in_place(self.rows)[rows, -1, SHORT]
            sizes = np.where(listed == DENSE, sizes, listed.astype(np.int64))
        count = sizes.sum()
        values: Array = np.empty((arrays.planes, count), self.dtype)
        classes = np.empty(count * arrays.sparse, np.int32)
        entries = Entries(offsets_of(sizes), classes, values, arrays.classes)
        transfer.read(arrays, rows, entries, arrays.sparse)
        return entries

    def write(self, rows: Ints, entries: Entries, new: Ints | None = None) -> None:
        """Set some numbers or, given each class's `new` position, add to them. Always fits."""
        done, keep = 0, float(new is not None)
        new = np.arange(entries.class_count) if new is None else new
        while (done := transfer.write(self.arrays, rows, entries, new, keep, done)) < len(rows):
            self.reserve_spill()

    def scale(self, factor: float) -> None:
        if not self.arrays.sparse:
            self.rows_in_place(self.rows)[:] *= np.array(factor, self.dtype)
            return
        entries = self.export(rows := np.arange(self.rows))
        self.write(rows, entries._replace(values=entries.values * np.array(factor, self.dtype)))

    def make_room(self, wanted: int | None = None) -> None:
        """Grow or evict, to fit more rows: by default, as many as a blocked kernel asked for."""
        arrays = self.arrays
        needed = self.rows + int(arrays.sizes[WANTED] if wanted is None else wanted)
        limit, spill_room = self.budget.rows(arrays.classes), int(arrays.sizes[SPILL_ROOM])
        is_full = needed > max(limit, arrays.capacity) and self.rows > limit - limit // 4
        if is_full or arrays.sizes[SPILL_LIVE] > arrays.max_live:
            entries = self._evict(limit, arrays.classes)
            self._index(entries, limit if is_full else arrays.capacity)
        elif arrays.capacity < min(needed, limit):
            self._index(arrays.slots, step_up(min(needed, limit), limit, 2))
        if arrays.sparse and wanted is None:
            self.reserve_spill(spill_room)

    def reserve(self, rows: int) -> None:
        """Grow to hold this many rows in all, as far as the budget allows. Readers may go on."""
        limit = self.budget.rows(self.arrays.classes)
        if self.arrays.capacity < min(rows, limit):
            self._index(self.arrays.slots, step_up(min(rows, limit), limit, 2))

    def expect(self, more: float) -> None:
        """Grow once for all that is coming: `more` features, if the latest pace were kept up."""
        growth = min((1 + more / (_HEAPS * self.rows)) ** _HEAPS, _MAX_GROWTH)
        self.reserve(int(self.rows * growth))

    def touch(self, rows: int) -> None:
        """Get the memory for so many more rows, while another thread may be learning."""
        arrays = self.arrays
        coming = arrays.numbers[arrays.sizes[USED] * arrays.stride :][: rows * arrays.stride]
        transfer.touch_pages(coming.view(np.uint8))

    def add_class(self) -> None:
        old, classes = self.arrays, self.arrays.classes + 1
        if classes <= old.dense_width:
            self.arrays = old._replace(classes=classes, width=width_for(classes))
            return
        limit = self.budget.rows(classes)
        if classes == DENSE_UP_TO + 1:
            self._move_classes(np.arange(old.classes), classes)
        elif old.capacity > limit // 2:
            entries = self._evict(limit, classes) if self.rows > limit else self.index_entries()
            self._index(entries, step_up(len(entries), limit, 2))
        if old.sparse:
            self._respill(np.arange(self.rows), classes)
        elif classes <= DENSE_UP_TO:
            narrow = self.rows_in_place(self.rows + 1)
            self._arrange(classes)
            transfer.move_rows(narrow, self.rows_in_place(len(narrow)), np.arange(len(narrow)))

    def remove_class(self, position: int, new: Ints) -> None:
        """Give each class a `new` position, or -1. `position` is the one that goes."""
        self.edits += 1
        limit = self.budget.rows(self.arrays.classes - 1)
        if self.arrays.sparse and self.rows > limit:  # too many to become dense again
            self._index(self._evict(limit, self.arrays.classes), self.arrays.capacity)
        for each in self.statistics:
            if each.classes != "add" and each.per == "feature":
                self._clear(each.name, position)
            elif each.classes != "add":
                self[each.name][position if each.classes == "drop" else ...] = each.first
        self._move_classes(new, self.arrays.classes - 1)

    def _clear(self, name: str, position: int) -> None:
        """Set one class's numbers in one plane to zero."""
        plane = self.planes.index(name)
        if self.arrays.sparse:
            entries = self.export(rows := np.arange(self.rows))
            entries.values[plane, entries.classes == position] = 0
            self.write(rows, entries)
        else:
            self.rows_in_place(self.rows)[:, plane, position] = 0

    def _move_classes(self, new: Ints, classes: int) -> None:
        """Give each class a `new` position among so many, or -1. Those that share one add up."""
        entries, totals = self.export(rows := np.arange(self.rows)), self.totals
        self.start(classes, self.index_entries())
        self.write(rows, entries, new)
        np.add.at(self.totals.T, new[new >= 0], totals.T[new >= 0])

    def start(self, classes: int, entries: Array) -> None:
        """Begin again with these index entries, and all their numbers and the totals zero."""
        none, totals = np.empty(0, self.dtype), np.empty((len(self.lines), 0))
        sizes, planes = np.zeros(5, np.int64), len(self.planes)
        self.arrays = Store(none, none, none, totals, sizes, 0, 0, 0, planes, 0, 0, 0, 0)
        self._arrange(classes)
        self._index(entries, step_up(len(entries), self.budget.rows(classes), 2))
        self.rows_in_place(len(entries) + 1)[:] = 0
        if self.arrays.sparse:
            count = self.unnamed * classes
            listed = np.tile(np.arange(classes, dtype=np.int32), self.unnamed)
            offsets, zeros = np.arange(0, count + 1, classes), np.zeros((planes, count), self.dtype)
            self.write(np.arange(self.unnamed), Entries(offsets, listed, zeros, classes))

    def _evict(self, limit: int, classes: int) -> Array:
        """Keep the hottest rows, within three quarters of each limit. Return their slots."""
        self.evictions += 1
        arrays, entries, spilled = self.arrays, self.index_entries(), np.zeros(0, np.int64)
        entries["heat"][: self.unnamed] = np.inf
        if arrays.sparse:
            size, width = self.rows_in_place(self.rows)[:, -1, [SHORT, 2]].astype(np.int64).T
            spilled = width * (
                (size == DENSE) * arrays.planes + (size > SHORT) * (arrays.planes + 1)
            )
            spilled[: self.unnamed] = 0
        spill = self.budget.spill(classes) * 3 // 4
        kept = budget.survivors(entries["heat"], limit - limit // 4, spilled, spill)
        return self._compact(entries, kept, _FADING)

    def keep(self, rows: Ints) -> None:
        """Drop all other rows. These are in order, and start with the unnamed ones."""
        entries = self._compact(self.index_entries(), rows, 1.0)
        self._index(entries, step_up(len(rows), self.budget.rows(self.arrays.classes), 2))

    def _compact(self, entries: Array, kept: Ints, fading: float) -> Array:
        arrays = self.arrays
        transfer.move_rows(self.rows_in_place(self.rows), self.rows_in_place(len(kept)), kept)
        transfer.renumber(entries, kept, fading)
        arrays.sizes[USED], self.rows_in_place(len(kept) + 1)[-1] = len(kept), 0
        if arrays.sparse:
            self._respill(np.arange(len(kept)), arrays.classes)
        self.sum_again()
        return entries[: len(kept)]

    def sum_again(self) -> None:
        """Bring totals in line with the features that are left."""
        classes = self.arrays.classes
        for name, summed in ((each.name, each.sum_of) for each in self.statistics):
            if summed and self.arrays.sparse:
                entries = self.export(np.arange(self.rows))
                counts = entries.values[self.planes.index(summed)]
                self[name][:] = np.bincount(entries.classes, counts, classes)
            elif summed:
                counts = self.rows_in_place(self.rows)[:, self.planes.index(summed), :classes]
                self[name][:] = counts.sum(axis=0)

    def _respill(self, rows: Ints, classes: int) -> None:
        """Write the spill anew, with room for these classes and without what it has outgrown."""
        heads = self.rows_in_place(self.rows)
        rows = rows[(heads[:, -1, SHORT] == DENSE) | (heads[:, -1, SHORT] > SHORT)]
        entries = self.export(rows)
        heads[rows] = self.arrays.sizes[SPILL_END] = self.arrays.sizes[SPILL_LIVE] = 0
        self.arrays = self.arrays._replace(spill=np.empty(0, self.dtype))
        self._arrange(classes)
        self.write(rows, entries)

    def _index(self, entries: Array, capacity: int) -> None:
        """Index these features anew, with room for `capacity` rows."""
        arrays = self.arrays
        if capacity == arrays.capacity:
            slots = arrays.slots
            slots.view(np.uint8)[:] = 0
        else:
            slots = index.empty_index(capacity)
        in_use = (self.rows + 1) * arrays.stride if arrays.capacity else 0
        numbers = self._grown(arrays.numbers, (capacity + 1) * arrays.stride, in_use)
        arrays.sizes[USED] = self.unnamed + index.insert(slots, entries)
        self.arrays = arrays._replace(slots=slots, numbers=numbers, capacity=capacity)

    def _arrange(self, classes: int) -> None:
        """Size the arrays for these `classes`. The numbers are not moved."""
        old, dense_width, stride = (
            self.arrays,
            dense_width_for(classes),
            self.budget.stride(classes),
        )
        totals = np.zeros((len(self.lines), dense_width))
        totals[:, : old.classes] = self.totals
        kind = SparseStore if classes > DENSE_UP_TO else Store
        self.arrays = kind(*old)._replace(
            numbers=self._grown(
                old.numbers, (old.capacity + 1) * stride, (self.rows + 1) * old.stride
            ),
            totals=totals,
            classes=classes,
            width=width_for(classes),
            dense_width=dense_width,
            stride=stride,
            max_new=self.budget.rows(classes) // 4,
            max_live=self.budget.spill(classes) + self.unnamed * old.planes * dense_width,
        )

    def reserve_spill(self, more: int = 0) -> None:
        """Make room for so many numbers, and at least for any one row to grow dense."""
        more = max(more, 2 * self.arrays.planes * self.arrays.dense_width)
        spill, end = self.arrays.spill, int(self.arrays.sizes[SPILL_END])
        if len(spill) < end + more:
            size = (end + end // 8 + more) // LANES * LANES + LANES
            self.arrays = self.arrays._replace(spill=self._grown(spill, size, end))

    def _grown(self, array: Array, size: int, in_use: int) -> Array:
        """Space for `size` numbers, starting with those `in_use`.

        It is cut from a reserve that grows in big steps, so that numbers rarely move. That costs
        nothing, because pages take up memory only once they are written.
        """
        old = with_reserve(array)
        if len(old) >= size:
            return old[:size]
        most = int(min(self.budget.megabytes * 2**20, 2**50)) // old.itemsize
        new = aligned_empty(step_up(size, most, 8), old.dtype)
        new[:in_use] = old[:in_use]
        return new[:size]
