"""The feature table: numbers for each feature and class, within a memory budget."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, aligned_empty, with_reserve
from river_shorttext.core.lanes import LANES
from river_shorttext.core.state import State, check_shapes
from river_shorttext.features import index
from river_shorttext.features.index import SLOT
from river_shorttext.models import _table
from river_shorttext.models._table import USED, WANTED, Table

_MIN_ROWS = 32
_MAX_ROWS = 2**30
_EVICTION_BYTES_PER_ROW = 28  # for the arrays that rank the rows
_FADING = 0.8
_SLAB_BYTES = 2**18  # shifting more at once would need a large copy
_HEAPS = 0.75  # a vocabulary grows with about this power of the amount of text
_MAX_GROWTH = 64


class Shape(NamedTuple):
    """What a classifier keeps in its table."""

    dtype: type
    planes: int  # numbers for each feature and class
    totals: int = 0  # float64 numbers for each class
    scores: int = 1  # lines of scratch space
    pinned: int = 0  # rows after the constant's that are found by position


class FeatureTable:
    """Grows with the vocabulary. At the budget, the coldest quarter of the features makes way.

    Rows stay in order of arrival. What is evicted, and when, depends only on the logical state,
    so a restored table behaves exactly like the original.
    """

    arrays: Table

    def __init__(self, shape: Shape, max_memory_mb: float) -> None:
        self.shape = shape
        self.max_memory_mb = max_memory_mb
        self.evictions = 0
        self.edits = 0  # its owner counts every change, so that a copy can tell that it is stale
        self.unnamed = 1 + shape.pinned
        self.check_fits(1)
        self._start(0, np.zeros(self.unnamed, SLOT))

    def __len__(self) -> int:
        """The number of features that have an id."""
        return self.rows - self.unnamed

    @property
    def rows(self) -> int:
        return int(self.arrays.sizes[USED])

    @property
    def numbers(self) -> Array:
        """A live view, indexed by row, plane and class."""
        return self._padded(self.rows)[..., : self.arrays.classes]

    @property
    def totals(self) -> Array:
        """A live view, indexed by statistic and class."""
        return self.arrays.totals[:, : self.arrays.classes]

    def entries(self) -> Array:
        """The id and the heat of each row."""
        entries = np.zeros(self.rows, SLOT)
        _table.sort_by_row(self.arrays.slots, entries)
        return entries

    def check_fits(self, classes: int) -> None:
        if self._limit(classes) < _MIN_ROWS + 2 * self.shape.pinned:
            raise ValueError(
                f"max_memory_mb={self.max_memory_mb:g} is too little for {classes:,} "
                f"class{'es' if classes > 1 else ''}; raise it, or check that the labels are labels"
            )

    def make_room(self, wanted: int | None = None) -> None:
        """Grow or evict, to fit more rows: by default, as many as a blocked kernel asked for."""
        needed = self.rows + int(self.arrays.sizes[WANTED] if wanted is None else wanted)
        if needed <= self.arrays.capacity:
            return
        classes = self.arrays.classes
        limit = self._limit(classes)
        if needed > limit and self.rows > limit - limit // 4:
            self._index(self._evict(limit), limit)
        elif self.arrays.capacity < limit:
            self._index(self.arrays.slots, _step_up(min(needed, limit), limit, 2))
        self._arrange(classes, self.totals)

    def reserve(self, rows: int) -> None:
        """Grow to hold this many rows in all, as far as the budget allows."""
        self.make_room(min(rows, self._limit(self.arrays.classes)) - self.rows)

    def expect(self, more: float) -> None:
        """Grow once for all that is coming: `more` features, if the latest pace were kept up."""
        growth = min((1 + more / (_HEAPS * self.rows)) ** _HEAPS, _MAX_GROWTH)
        self.reserve(int(self.rows * growth))

    def add_class(self) -> None:
        self._set_classes(self.arrays.classes + 1)

    def remove_class(self, position: int, heir: int | None = None) -> None:
        """Drop a class, after adding its numbers to those of an `heir`."""
        for array in self._slabs():
            if heir is not None:
                array[..., heir] += array[..., position]
            array[..., position:-1] = array[..., position + 1 :]
            array[..., -1] = 0
        self._set_classes(self.arrays.classes - 1)

    def move_classes(self, sources: list[int], targets: list[int]) -> None:
        for array in self._slabs():
            array[..., targets] = array[..., sources]

    def _slabs(self) -> list[Array]:
        return [*np.array_split(self.numbers, 1 + self.numbers.nbytes // _SLAB_BYTES), self.totals]

    def state(self) -> State:
        entries = self.entries()
        return {
            "ids": entries["id"],
            "heat": entries["heat"],
            "numbers": self.numbers,
            "totals": self.totals,
        }

    def restore(self, state: State) -> None:
        numbers = state["numbers"]
        classes = numbers.shape[-1]
        self.check_fits(classes)
        ids, heat = state["ids"], state["heat"]
        if not self.unnamed <= len(ids) <= self._limit(classes):
            raise ValueError("the features do not fit max_memory_mb")
        rows, (_, planes, totals, *_) = len(ids), self.shape
        check_shapes(
            state,
            ids=(rows,),
            heat=(rows,),
            numbers=(rows, planes, classes),
            totals=(totals, classes),
        )
        entries = index.entries_for(ids.astype(np.uint64, casting="equiv"))
        entries["heat"] = heat
        self._start(classes, entries)
        if ids[: self.unnamed].any() or self.rows != rows:
            raise ValueError("the ids of the features are not all different")
        self.numbers[:], self.totals[:] = numbers, state["totals"]

    def _limit(self, classes: int) -> int:
        """The most rows that the budget holds."""
        shape, width = self.shape, width_for(classes)
        fixed = 8 * width * (shape.totals + shape.scores)
        row = np.dtype(shape.dtype).itemsize * shape.planes * width
        row += index.SLOTS_PER_ROW * SLOT.itemsize + _EVICTION_BYTES_PER_ROW
        return int(min((self.max_memory_mb * 2**20 - fixed) / row, _MAX_ROWS))

    def _start(self, classes: int, entries: Array) -> None:
        """Begin again with these features, all numbers zero."""
        none: Array = np.empty(0, self.shape.dtype)
        self.arrays = Table(none, none, none, none, none, 0, 0, 0, 0, 0)
        self._index(entries, _step_up(len(entries), self._limit(classes), 2))
        self._arrange(classes, np.empty((self.shape.totals, 0)))
        self._padded(len(entries))[:] = 0

    def _set_classes(self, classes: int) -> None:
        if width_for(classes) == self.arrays.width:
            self.arrays = self.arrays._replace(classes=classes)
            return
        limit = self._limit(classes)
        if self.arrays.capacity > limit // 2:
            entries = self._evict(limit) if self.rows > limit else self.entries()
            self._index(entries, _step_up(len(entries), limit, 2))
        old = self._padded(self.rows)
        self._arrange(classes, self.totals[:, :classes])
        _table.move_rows(old, self._padded(self.rows), np.arange(self.rows))

    def _evict(self, limit: int) -> Array:
        """Keep the hottest rows, up to three quarters of `limit`, and return their entries."""
        self.evictions += 1
        entries = self.entries()
        heat, surplus = entries["heat"], len(entries) - (limit - limit // 4)
        heat[: self.unnamed] = np.inf
        lukewarm = np.partition(heat, surplus)[surplus]
        keep = heat >= lukewarm
        keep[np.flatnonzero(heat == lukewarm)[: surplus - (~keep).sum()]] = False  # oldest first
        survivors = np.flatnonzero(keep)
        _table.move_rows(self._padded(len(keep)), self._padded(len(survivors)), survivors)
        _table.renumber(entries, survivors, _FADING)
        return entries[: len(survivors)]

    def _index(self, entries: Array, capacity: int) -> None:
        """Index these features anew. If the `capacity` has grown, `_arrange` must follow."""
        if capacity == self.arrays.capacity:
            slots = self.arrays.slots
            slots.view(np.uint8)[:] = 0
        else:
            slots = index.empty_index(capacity)
        sizes = np.array([self.unnamed + index.insert(slots, entries), 0])
        self.arrays = self.arrays._replace(slots=slots, sizes=sizes, capacity=capacity)

    def _arrange(self, classes: int, totals: Array) -> None:
        """Size the arrays for the capacity and these `classes`. The numbers are not moved."""
        old, width = self.arrays, width_for(classes)
        stride = self.shape.planes * width
        padded = np.zeros((self.shape.totals, width))
        padded[:, : totals.shape[1]] = totals
        self.arrays = old._replace(
            numbers=self._memory((old.capacity + 1) * stride, in_use=self.rows * old.stride),
            totals=padded,
            scores=np.zeros((self.shape.scores, width)),
            classes=classes,
            width=width,
            stride=stride,
            max_new=self._limit(classes) // 4,
        )

    def _memory(self, size: int, in_use: int) -> Array:
        """Space for `size` numbers, starting with those `in_use`.

        It is cut from a reserve that grows in big steps, so that rows rarely move. That costs
        nothing, because pages take up memory only once they are written.
        """
        old = with_reserve(self.arrays.numbers)
        if len(old) >= size:
            return old[:size]
        budget = int(min(self.max_memory_mb * 2**20, 2**50)) // old.itemsize
        new = aligned_empty(_step_up(size, budget, 8), old.dtype)
        new[:in_use] = old[:in_use]
        return new[:size]

    def _padded(self, rows: int) -> Array:
        return self.arrays.numbers.reshape(-1, self.shape.planes, self.arrays.width)[:rows]


def width_for(classes: int) -> int:
    """Room for the classes: whole lanes, in steps that grow so that widening stays rare."""
    step = max(LANES, 1 << max(classes.bit_length() - 5, 0))
    return max(-(-classes // step), 1) * step


def _step_up(needed: int, limit: int, factor: int) -> int:
    """The smallest of `limit`, `limit / factor`, `limit / factor²`... that covers `needed`."""
    while limit // factor >= max(needed, _MIN_ROWS):
        limit //= factor
    return limit
