"""Parquet."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import pyarrow
import pyarrow.parquet

from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files._source import Source
from river_shorttext.datasets.files.batch import Batch, Contents
from river_shorttext.datasets.files.labelled import Labelled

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


def write(parts: Iterable[Labelled], file: BinaryIO) -> None:
    with ExitStack() as stack:
        writer = None
        for part in parts:
            try:
                table = _as_arrow(part)
                writer = writer or stack.enter_context(
                    pyarrow.parquet.ParquetWriter(file, table.schema)
                )
                writer.write_table(table.cast(writer.schema))
            except (pyarrow.ArrowException, OverflowError) as error:
                raise DataError(f"Parquet cannot hold these rows ({error}); use --json") from error


def _as_arrow(part: Labelled) -> Any:
    *names, label_name, confidence_name = part.distinct_names()
    if isinstance(part.batches[0].original, pyarrow.RecordBatch):
        table = pyarrow.Table.from_batches([batch.original for batch in part.batches])
    else:
        table = pyarrow.table(part.values(), names)
    labels = pyarrow.array(part.labels, pyarrow.array(part.classes).type)
    return table.append_column(label_name, labels).append_column(confidence_name, [part.confidence])
