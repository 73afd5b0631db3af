"""Parquet files, and folders of them."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache, partial
from typing import IO, Any

import pyarrow
from pyarrow.parquet import ParquetFile, ParquetWriter

from river_shorttext.files._source import Source
from river_shorttext.files.errors import DataError
from river_shorttext.files.labelled import WIDE, Labelled, Lists
from river_shorttext.files.records import BATCH_CELLS, Contents, Records

DAMAGED = (pyarrow.ArrowException, OSError), "it is damaged or not Parquet ({})"
CELLS = 8 * BATCH_CELLS  # in a batch, each of whose columns has a cost of its own
GROUP_BYTES = 1 << 24  # large, as the writer keeps metadata in memory for each group


def read(source: Source, _: object) -> Contents:
    with source.explained(*DAMAGED):
        if source.is_folder:
            file = _folder(source.name)
            names, source.total_rows = file.schema.names, file.count_rows()
            batches = partial(file.to_batches, batch_readahead=1, fragment_readahead=1)
        else:
            file = ParquetFile(source.stream, buffer_size=1 << 12, pre_buffer=False)
            names, source.total_rows = file.schema_arrow.names, file.metadata.num_rows
            batches = partial(file.iter_batches, use_threads=False)
        return names, _batches(source, batches(batch_size=CELLS // max(len(names), 32) + 1))


def _folder(path: str) -> Any:
    """The parts with the columns of all. A subfolder `label=007` is a column too, of strings."""
    from pyarrow import dataset  # it imports pandas, which takes 60 MB

    parts = list(dataset.dataset(path, partitioning="hive").get_fragments())
    keys = {k: "string" for p in parts for k in dataset.get_partition_keys(p.partition_expression)}
    schemas = [*(part.physical_schema for part in parts), pyarrow.schema(keys)]
    schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
    return dataset.dataset(path, schema, partitioning=dataset.HivePartitioning(schemas[-1]))


def _batches(source: Source, batches: Iterable[Any]) -> Iterator[Records]:
    with source.explained(*DAMAGED):
        for rows in batches:
            column = lru_cache(2)(lambda i, rows=rows: rows[i].to_pylist())  # checked, then used
            yield Records(len(rows), column, source.count_rows(len(rows)), rows)


def write(parts: Iterable[Labelled], file: IO[bytes]) -> None:
    tables, writer = map(_as_arrow, parts), None
    try:
        with ExitStack() as stack:
            while group := _group(tables):
                few = {"write_statistics": group.column_names[:WIDE]}  # these stay in memory too
                writer = writer or stack.enter_context(ParquetWriter(file, group.schema, **few))
                writer.write_table(group.cast(writer.schema))
                del group
    except (pyarrow.ArrowException, OverflowError) as error:
        raise DataError(f"Parquet cannot hold these rows ({error}); use --json") from error


def _group(tables: Iterator[Any]) -> Any:
    group, size = [], 0
    while size < GROUP_BYTES and (table := next(tables, None)):
        group.append(table)
        size += table.get_total_buffer_size()
    return group and pyarrow.concat_tables(group, promote_options="permissive")


def _as_arrow(part: Labelled) -> Any:
    if part.table.format == "parquet":
        columns = pyarrow.Table.from_batches([b.original[: b.size] for b in part.batches])
    else:
        columns = pyarrow.table(part.values(), part.distinct_columns())
    label_type = pyarrow.array(part.classes or [""]).type
    for name, values in zip(part.added, part.answers, strict=True):
        kind = label_type if isinstance(values, list) else pyarrow.float64()
        if isinstance(values, Lists):
            kind = pyarrow.list_(label_type if values.of_labels else pyarrow.float64())
        columns = columns.append_column(name, pyarrow.array(values, kind))
    return columns
