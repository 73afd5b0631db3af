"""How a memory budget is shared out, and which features make way once it is reached."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Ints
from river_shorttext.core.lanes import LANES
from river_shorttext.features.index import SLOT, SLOTS_PER_ROW

DENSE_UP_TO = 96  # classes
MIN_ROWS = 32
_MAX_ROWS = 2**30
_BYTES_PER_ROW = SLOTS_PER_ROW * SLOT.itemsize + 28  # for the index, and to rank the rows


def width_for(classes: int) -> int:
    return max(-(-classes // LANES), 1) * LANES


def dense_width_for(classes: int) -> int:
    """Room for the classes, in steps that grow so that widening stays rare."""
    step = LANES if classes <= DENSE_UP_TO else 1 << (classes - 1).bit_length() - 2
    return max(-(-classes // step), 1) * step


class Budget(NamedTuple):
    megabytes: float
    itemsize: int
    planes: int
    totals: int
    unnamed: int  # rows without an id
    reserved: float  # bytes for what the model keeps beside the table

    def stride(self, classes: int) -> int:
        if classes > DENSE_UP_TO:
            return (self.planes + 1) * LANES
        return self.planes * width_for(classes)

    def rows(self, classes: int) -> int:
        """A sparse table gives them a third. The spill takes the rest, with its old lists."""
        share = 1 / 3 if classes > DENSE_UP_TO else 1
        row = self.itemsize * self.stride(classes) + _BYTES_PER_ROW
        return int(min(self._free(classes) * share / row, _MAX_ROWS))

    def spill(self, classes: int) -> int:
        """The most numbers that the spill may hold for features with an id."""
        return int(self._free(classes) / 4 / self.itemsize)

    def share(self, parts: int, classes: int) -> "Budget":
        return self._replace(reserved=self.reserved + self._free(classes) * (1 - 1 / parts))

    def check(self, classes: int) -> None:
        if classes > DENSE_UP_TO:
            fits = self.spill(classes) >= 4 * self.planes * dense_width_for(classes)
        else:
            fits = self.rows(classes) >= 2 * (self.unnamed - 1) + MIN_ROWS
        if not fits or self.rows(classes) < self.unnamed - 1 + MIN_ROWS:
            raise ValueError(
                f"max_memory_mb={self.megabytes:g} is too little for {classes:,} "
                f"class{'es' if classes > 1 else ''}; raise it, or check that the labels are labels"
            )

    def _free(self, classes: int) -> float:
        fixed = (
            8 * (self.totals + 1)
            + (classes > DENSE_UP_TO) * self.unnamed * self.planes * self.itemsize
        )
        return min(self.megabytes * 2**20, 2**50) - self.reserved - fixed * dense_width_for(classes)


def survivors(heat: Array, rows: int, spilled: Ints, spill: int) -> Ints:
    """The hottest features, as far as they keep to so many `rows` and so much `spill`."""
    keep = np.ones(len(heat), bool)
    if (surplus := len(heat) - rows) > 0:
        lukewarm = np.partition(heat, surplus)[surplus]
        keep = heat >= lukewarm
        keep[np.flatnonzero(heat == lukewarm)[: surplus - (~keep).sum()]] = False  # oldest first
    large = np.flatnonzero(spilled)
    large = large[keep[large]]
    large = large[(-heat[large] / spilled[large]).argsort(kind="stable")]
    keep[large[spilled[large].cumsum() > spill]] = False
    return np.flatnonzero(keep)


def step_up(needed: int, limit: int, factor: int) -> int:
    """The smallest of `limit`, `limit / factor`, `limit / factor²`... that covers `needed`."""
    while limit // factor >= max(needed, MIN_ROWS):
        limit //= factor
    return max(limit, needed)
