"""A batch of feature rows on its way from a transformer to a classifier."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from river_shorttext.core.arrays import Array, Ids, Ints, offsets_of
from river_shorttext.core.checks import at_row, each_row
from river_shorttext.core.threads import in_two_threads
from river_shorttext.features import dicts, frames, rows
from river_shorttext.features.identity import ids_of
from river_shorttext.features.rows import Chosen, Rows

# Blocks start small, so that the classifier need not wait, and grow to save on calls.
_FIRST_BULK, _BLOCK_BULK = 2**15, 2**17
_FEW = 100  # rows, which take less time to work on than to plan
_ROW_BULK = 32  # so that a block of empty rows is bounded too

T = TypeVar("T")
Blocks = Iterator[tuple[int, int, Rows]]

# Once glibc has freed a large array, it stops returning smaller ones to the system. Otherwise each
# block would get fresh pages, which takes longer than filling them.
np.empty(2**23, np.uint8)


@dataclass(slots=True)
class Batch:
    """Checked rows, turned into arrays a block at a time so that memory stays flat.

    This package's classifiers accept a batch wherever they accept a frame.
    """

    bulk: Ints  # for each row, its number of characters or values
    rows: Callable[[Chosen], Rows]  # builds some of them
    origin: frames.Origin | None = None
    signed: bool = False  # whether values may be negative
    threaded: bool = True  # whether a second thread is worth it
    texts: Sequence[str] | None = None

    def __len__(self) -> int:
        return len(self.bulk)

    def __repr__(self) -> str:
        return f"<Batch of {len(self):,} rows, for a river_shorttext classifier>"

    def part(self, rows: Ints) -> "Batch":
        """Some of the rows, in this order."""
        texts = None if self.texts is None else pick(self.texts, rows)
        return replace(
            self,
            bulk=self.bulk[rows],
            rows=lambda chosen: self.rows(rows[chosen]),
            origin=None,
            texts=texts,
        )

    def blocks(self, order: Ints | None = None) -> Blocks:
        """The start, stop and rows of each block. Building may begin before they are asked for."""
        return self.through(lambda rows: rows, order)

    def through(
        self, work: Callable[[Rows], T], order: Ints | None = None
    ) -> Iterator[tuple[int, int, T]]:
        """Like `blocks`, with more `work` done on each by the thread that builds it."""
        if order is None and len(self.bulk) <= _FEW and sum(self.bulk.tolist()) <= _BLOCK_BULK:
            return iter([(0, len(self.bulk), work(self.rows(slice(None))))])
        cuts = spans(self.bulk if order is None else self.bulk[order])
        jobs = [(slice(*cut) if order is None else order[slice(*cut)],) for cut in cuts]
        build = in_two_threads if self.threaded and len(cuts) > 1 else itertools.starmap
        done = build(lambda chosen: work(self.rows(chosen)), jobs)
        return ((*span, result) for span, result in zip(cuts, done, strict=True))


def pick(items: Any, chosen: Chosen) -> list[Any]:
    return items[chosen] if isinstance(chosen, slice) else [items[at] for at in chosen.tolist()]


def spans(bulk: Ints) -> list[tuple[int, int]]:
    """The start and stop of each block of rows. There is always at least one."""
    starts, cuts, size = offsets_of(bulk + _ROW_BULK), [0], _FIRST_BULK
    if starts[-1] <= _BLOCK_BULK:  # too little to pay for starting a thread
        return [(0, len(bulk))]
    while cuts[-1] < len(bulk):
        cuts.append(min(int(starts.searchsorted(starts[cuts[-1]] + size)), len(bulk)))
        size = min(2 * size, _BLOCK_BULK)
    return list(itertools.pairwise(cuts))


def computed(lazy: Batch) -> Rows:
    """All rows of a batch at once."""
    return rows.stack([block for *_, block in lazy.blocks()])


def of_rows(ready: Rows, origin: frames.Origin | None = None, signed: bool = False) -> Batch:
    return Batch(np.diff(ready.offsets), ready.take, origin, signed, threaded=False)


def of_matrix(
    ids: Ids, matrix: Array, origin: frames.Origin | None = None, signed: bool = True
) -> Batch:
    bulk = np.full(len(matrix), len(ids))
    return Batch(bulk, lambda chosen: rows.from_matrix(ids, matrix[chosen]), origin, signed)


def of_features(X: Any, signed: bool) -> Batch:
    """A batch from a frame, dict of columns, list of dicts or batch. Negatives need `signed`."""
    if isinstance(X, Batch):
        if X.signed and not signed:
            raise ValueError("this classifier needs counts, not word vectors or negative values")
        return X
    origin = frames.origin_of(X)
    if origin and origin.is_frame:
        return _of_frame(origin, signed)
    parts = each_row(lambda x: dicts.row_of(x, signed), frames.to_dicts(X))
    return of_rows(rows.stack(parts), origin, signed)


def _of_frame(origin: frames.Origin, signed: bool) -> Batch:
    import narwhals.stable.v2 as nw

    frame, names = nw.from_native(origin.data), origin.columns
    if names and origin.library.family == "pandas" and _is_sparse(origin.data):
        sparse = origin.data.sparse.to_coo().tocsr()
        values = sparse.data.astype(np.float64)
        if (bad := dicts.first_invalid(values, signed)) >= 0:
            error = dicts.invalid_value(names[sparse.indices[bad]], float(values[bad]), signed)
            raise at_row(int(np.searchsorted(sparse.indptr, bad, "right")) - 1, error)
        ready = Rows(ids_of(names)[sparse.indices], values, offsets_of(np.diff(sparse.indptr)))
        return of_rows(ready, origin, signed)
    matrix = frame.to_numpy() if names else np.empty((len(frame), 0))
    if matrix.dtype.kind not in "biuf":  # the check on dicts names the value that is no number
        return replace(of_features(frames.to_dicts(origin.data), signed), origin=origin)
    matrix = np.ascontiguousarray(matrix, np.float64)
    if (bad := dicts.first_invalid(matrix.ravel(), signed)) >= 0:
        row, column = divmod(bad, len(names))
        raise at_row(row, dicts.invalid_value(names[column], float(matrix[row, column]), signed))
    return of_matrix(ids_of(names), matrix, origin, signed)


def _is_sparse(pandas_frame: Any) -> bool:
    """Whether every column leaves out its zeros, as those from River's BagOfWords do."""
    return all(getattr(dtype, "fill_value", None) == 0 for dtype in pandas_frame.dtypes)
