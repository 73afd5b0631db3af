"""A batch of feature rows on its way from a transformer to a classifier."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Array, Ints, offsets_of
from river_shorttext.core.checks import at_row, each_row
from river_shorttext.features import frames, rows
from river_shorttext.features.identity import ids_of
from river_shorttext.features.rows import Rows

_BLOCK_BULK = 2**16  # about what stays in the processor's cache
_BLOCKS_AHEAD = 2
_ROW_BULK = 32  # so that a block of empty rows is bounded too


@dataclass(frozen=True)
class Batch:
    """Checked rows, turned into arrays a block at a time so that memory stays flat.

    This package's classifiers accept a batch wherever they accept a frame.
    """

    bulk: Ints  # for each row, its number of characters or values
    rows: Callable[[int, int], Rows]  # builds the rows from a start to a stop
    origin: frames.Origin = None
    signed: bool = False  # whether values may be negative
    threaded: bool = True  # whether a second thread is worth it

    def __len__(self) -> int:
        return len(self.bulk)

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} rows, for a river_shorttext classifier>"

    def blocks(self) -> Iterator[tuple[int, int, Rows]]:
        """The start, stop and rows of each block. A second thread builds the next few."""
        cuts = spans(self.bulk)
        if not self.threaded or len(cuts) == 1:
            yield from ((*span, self.rows(*span)) for span in cuts)
            return
        with ThreadPoolExecutor(1, "river_shorttext") as builder:
            coming = (builder.submit(self.rows, *span) for span in cuts[1:])
            ahead = collections.deque(itertools.islice(coming, _BLOCKS_AHEAD))
            yield *cuts[0], self.rows(*cuts[0])
            for span in cuts[1:]:
                ahead.extend(itertools.islice(coming, 1))
                yield *span, ahead.popleft().result()


def spans(bulk: Ints) -> list[tuple[int, int]]:
    """The start and stop of each block of rows. There is always at least one."""
    block_of_row = (bulk + _ROW_BULK).cumsum() // _BLOCK_BULK
    if not len(bulk) or not block_of_row[-1]:
        return [(0, len(bulk))]
    cuts = np.flatnonzero(np.diff(block_of_row)) + 1
    return list(itertools.pairwise([0, *cuts.tolist(), len(bulk)]))


def computed(lazy: Batch) -> Rows:
    """All rows of a batch at once."""
    return rows.stack([block for *_, block in lazy.blocks()])


def of_rows(ready: Rows, origin: frames.Origin = None, signed: bool = False) -> Batch:
    return Batch(np.diff(ready.offsets), ready.between, origin, signed, threaded=False)


def of_matrix(
    names: Sequence[Any], matrix: Array, origin: frames.Origin = None, signed: bool = True
) -> Batch:
    ids = ids_of(names)
    bulk = np.full(len(matrix), len(ids))
    return Batch(
        bulk, lambda start, stop: rows.from_matrix(ids, matrix[start:stop]), origin, signed
    )


def of_features(X: Any, signed: bool) -> Batch:
    """A batch from a frame, a list of dicts or a batch. Negative values need `signed`."""
    if isinstance(X, Batch):
        if X.signed and not signed:
            raise ValueError("this classifier needs counts, but word vectors have negative values")
        return X
    origin = frames.origin_of(X)
    if frames.is_frame(origin):
        return _of_frame(origin, signed)
    parts = each_row(lambda x: rows.from_dict(x, signed), frames.to_list(X, "feature dicts"))
    return of_rows(rows.stack(parts), origin, signed)


def _of_frame(frame: frames.Origin, signed: bool) -> Batch:
    names, native = frame.columns, frame.to_native()
    if names and frame.implementation.is_pandas_like() and _is_sparse(native):
        sparse = native.sparse.to_coo().tocsr()
        values = sparse.data.astype(np.float64)
        if (bad := rows.first_invalid(values, signed)) >= 0:
            error = rows.invalid_value(names[sparse.indices[bad]], float(values[bad]), signed)
            raise at_row(int(np.searchsorted(sparse.indptr, bad, "right")) - 1, error)
        ready = Rows(ids_of(names)[sparse.indices], values, offsets_of(np.diff(sparse.indptr)))
        return of_rows(ready, frame, signed)
    matrix = frame.to_numpy() if names else np.empty((len(frame), 0))
    if matrix.dtype.kind not in "biuf":  # the check on dicts names the value that is no number
        return replace(of_features(frame.rows(named=True), signed), origin=frame)
    matrix = np.ascontiguousarray(matrix, np.float64)
    if (bad := rows.first_invalid(matrix.ravel(), signed)) >= 0:
        row, column = divmod(bad, len(names))
        raise at_row(row, rows.invalid_value(names[column], float(matrix[row, column]), signed))
    return of_matrix(names, matrix, frame, signed)


def _is_sparse(pandas_frame: Any) -> bool:
    """Whether every column leaves out its zeros, as those from River's BagOfWords do."""
    return all(getattr(dtype, "fill_value", None) == 0 for dtype in pandas_frame.dtypes)
