"""Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow
import pyarrow.parquet

from ._source import Source
from .batch import Batch, Contents

BATCH_ROWS = 4096


def read(source: Source) -> Contents:
    with _explained(source):
        file = pyarrow.parquet.ParquetFile(source.stream, buffer_size=1 << 20, pre_buffer=False)
    source.total_rows = file.metadata.num_rows
    return file.schema_arrow.names, _batches(source, file)


def _batches(source: Source, file: Any) -> Iterator[Batch]:
    with _explained(source):
        for records in file.iter_batches(BATCH_ROWS, use_threads=False):
            batch = _batch(records, first_row=source.rows_read + 1)
            source.rows_read += batch.size
            yield batch


def _batch(records: Any, first_row: int) -> Batch:
    return Batch(
        size=records.num_rows,
        column=lambda i: records.column(i).to_pylist(),
        place=lambda i: f"row {first_row + i}",
        original=records,
    )


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        raise source.error("it is damaged or not Parquet; export it again") from error
