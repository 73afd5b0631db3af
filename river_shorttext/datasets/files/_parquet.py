"""Parquet files, and folders of them."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import IO, Any

import pyarrow
from pyarrow import dataset, parquet

from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files._source import Source
from river_shorttext.datasets.files.batch import BATCH_CELLS, Batch, Contents
from river_shorttext.datasets.files.labelled import Labelled

GROUP_BYTES = 1 << 24  # the writer remembers every column of every group, so few is better


def read(source: Source, _: object) -> Contents:
    with _explained(source):
        if source.is_folder:
            folder = _folder(source.name)
            names, source.total_rows = folder.schema.names, folder.count_rows()
            size = BATCH_CELLS // max(len(names), 8) + 1
            batches = folder.to_batches(batch_size=size, batch_readahead=1, fragment_readahead=1)
        else:
            file = parquet.ParquetFile(source.stream, buffer_size=1 << 16, pre_buffer=False)
            names, source.total_rows = file.schema_arrow.names, file.metadata.num_rows
            batches = file.iter_batches(BATCH_CELLS // max(len(names), 8) + 1, use_threads=False)
    return names, _batches(source, batches)


def _folder(path: str) -> Any:
    """The parts with the columns of all. A subfolder `label=007` is a column too, of strings."""
    parts = list(dataset.dataset(path, partitioning="hive").get_fragments())
    keys = {k: "string" for p in parts for k in dataset.get_partition_keys(p.partition_expression)}
    schemas = [*(part.physical_schema for part in parts), pyarrow.schema(keys)]
    schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
    return dataset.dataset(path, schema, partitioning=dataset.HivePartitioning(schemas[-1]))


def _batches(source: Source, batches: Iterable[Any]) -> Iterator[Batch]:
    with _explained(source):
        for rows in batches:
            yield Batch(len(rows), partial(_column, rows), source.count_rows(len(rows)), rows)


def _column(rows: Any, position: int) -> Any:
    return rows[position].to_pylist()


@contextmanager
def _explained(source: Source) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise source.error(f"it is damaged or not Parquet ({reason})") from error


def write(parts: Iterable[Labelled], file: IO[bytes]) -> None:
    try:
        with ExitStack() as stack:
            writer = None
            for table in _groups(map(_as_arrow, parts)):
                writer = writer or stack.enter_context(parquet.ParquetWriter(file, table.schema))
                writer.write_table(table.cast(writer.schema))
    except (pyarrow.ArrowException, OverflowError) as error:
        raise DataError(f"Parquet cannot hold these rows ({error}); use --json") from error


def _groups(tables: Iterator[Any]) -> Iterator[Any]:
    for first in tables:
        group, size = [first], first.nbytes
        while size < GROUP_BYTES and (table := next(tables, None)) is not None:
            group.append(table)
            size += table.nbytes
        yield pyarrow.concat_tables(group, promote_options="permissive")


def _as_arrow(part: Labelled) -> Any:
    if part.table.format == "parquet":
        columns = pyarrow.Table.from_batches([batch.original for batch in part.batches])
    else:
        columns = pyarrow.table(part.values(), part.distinct_columns())
    kinds = [pyarrow.array(part.classes).type, pyarrow.float64()] * len(part.ranks)
    for name, values, kind in zip(part.added, part.answers(), kinds, strict=True):
        columns = columns.append_column(name, pyarrow.array(values, kind))
    return columns
