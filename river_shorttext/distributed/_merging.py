"""Kernels that move rows between copies of a feature table, and combine what shards learnt.

Rows travel without padding, indexed by feature, plane and class. A row number of -1 is skipped.
"""

import math

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import inline, kernel, kernel_by_dtype
from river_shorttext.core.intrinsics import prefetch
from river_shorttext.core.lanes import LANES, load, single, store
from river_shorttext.features.rows import Rows
from river_shorttext.models import _ftrl
from river_shorttext.models._lookup import Step, find
from river_shorttext.models._table import Table

_OVERLAP = 20.0


@inline
def _start(table: Table, rows: Ints, index: int) -> int:
    ahead = rows[min(index + 16, len(rows) - 1)] * table.stride
    prefetch(table.numbers, ahead)
    prefetch(table.numbers, ahead + table.stride - 1)
    return int(rows[index] * table.stride)


@kernel_by_dtype
def read(table: Table, rows: Ints, out: Array) -> None:
    for index in range(len(rows)):
        start = _start(table, rows, index)
        for plane in range(out.shape[1]):
            for position in range(out.shape[2]):
                at = np.uint64(start + plane * table.width + position)
                out[index, plane, position] = table.numbers[at] if start >= 0 else 0


@kernel_by_dtype
def write(table: Table, rows: Ints, numbers: Array) -> None:
    for index in range(len(rows)):
        start = _start(table, rows, index)
        for plane in range(numbers.shape[1] if start >= 0 else 0):
            for position in range(numbers.shape[2]):
                at = np.uint64(start + plane * table.width + position)
                table.numbers[at] = numbers[index, plane, position]


@kernel_by_dtype
def add_counts(table: Table, rows: Ints, before: Array, after: Array, max_count: float) -> None:
    """Add a shard's change to the last plane."""
    for index in range(len(rows)):
        start = _start(table, rows, index)
        if start >= 0:
            counts, count = table.numbers[start + table.stride - table.width :], 0.0
            for position in range(after.shape[2]):
                change = after[index, -1, position] - before[index, -1, position]
                counts[position] = max(counts[position] + change, 0)
                count += counts[position]
            while count > max_count:
                count /= 2
                for position in range(table.classes):
                    counts[position] /= 2


@kernel
def merge_weights(
    table: Table, rule: _ftrl.Rule, rows: Ints, before: Array, after: Array, earlier: int
) -> None:
    """Combine a shard's change to the FTRL planes with those of `earlier` shards.

    Changes to a rare feature are separate evidence, and add up. Shards that have each taken many
    steps on a feature have corrected the same error, so there the changes are averaged.
    """
    for index in range(len(rows)):
        start = _start(table, rows, index)
        for position in range(after.shape[2] if start >= 0 else 0):
            at, root_at = np.uint64(start + position), np.uint64(start + table.width + position)
            root, old, new = (
                table.numbers[root_at],
                before[index, 1, position],
                after[index, 1, position],
            )
            origin = before[index, 0, position] / (rule.floor + old * rule.inverse_alpha)
            theirs = table.numbers[at] / (rule.floor + root * rule.inverse_alpha) - origin
            own = after[index, 0, position] / (rule.floor + new * rule.inverse_alpha) - origin
            steps = _OVERLAP * max(min(root, new) - old, 0) / rule.inverse_alpha
            overlap = steps / (1 + steps) / (earlier + 1)
            merged = origin + theirs * (1 - overlap) + own * (1 - overlap * earlier)
            root = math.sqrt(min(max(root * root + (new - old) * (new + old), 0), 1e38))
            table.numbers[at] = merged * (rule.floor + root * rule.inverse_alpha)
            table.numbers[root_at] = root


@kernel
def slopes(table: Table, rule: _ftrl.Rule, rows: Rows, step: Step, out: Floats) -> None:
    """Write each row's slopes of the loss, with the weights frozen. The table must have room."""
    for row in range(len(out)):
        found = find(table, rows, step, row, 0, len(out), True)
        for lane in range(0, table.width, LANES):
            margin = _ftrl.score(table, rule, found.features, lane, None)
            slope = _ftrl.loss_slope(
                table, rule, found.features, margin, lane, step.targets[row], step.weights[row]
            )
            store(out[row], lane, slope)


@kernel
def take_steps(table: Table, rule: _ftrl.Rule, rows: Ints, sums: Floats, squares: Floats) -> None:
    """One FTRL step for each row, from its summed gradients and summed squared gradients."""
    for index in range(len(rows)):
        for lane in range(0, table.width if rows[index] >= 0 else 0, LANES):
            gradient, squared = single(load(sums[index], lane)), single(load(squares[index], lane))
            at = rows[index] * table.stride + lane
            _ftrl.take_step(table, rule, at, _ftrl.weight_at(table, rule, at), gradient, squared)
