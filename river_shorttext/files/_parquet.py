"""Parquet files, and folders of them."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache, lru_cache, partial
from typing import IO, Any

import pyarrow
from pyarrow.parquet import ParquetFile, ParquetWriter

from river_shorttext.files import _strings
from river_shorttext.files._source import Source
from river_shorttext.files._strings import Strings
from river_shorttext.files.errors import DataError
from river_shorttext.files.labelled import Choices, Labelled, Lists
from river_shorttext.files.records import BATCH_CELLS, WIDE, Contents, Records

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
            place, strings = source.count_rows(len(rows)), cache(partial(_texts, source, rows))
            yield Records(len(rows), column, place, rows, strings=strings)


def _texts(source: Source, rows: Any, position: int) -> Strings | None:
    column = rows[position]
    if column.type not in (pyarrow.string(), pyarrow.large_string()):
        return None
    with source.explained(*DAMAGED):
        column.validate(full=True)  # that it is UTF-8
    return column.cast(pyarrow.large_string()).fill_null(_strings.scalar(""))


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
        positions, [first, *others] = range(len(part.columns)), part.batches
        if first.strings and not others:
            own = [part.strings(position).cast(pyarrow.string()) for position in positions]
        else:
            own = list(map(part.values, positions))
        columns = pyarrow.table(own, part.distinct_columns())
    classes = pyarrow.array(part.classes or [""])
    for name, answer in zip(part.added, part.answers, strict=True):
        if isinstance(answer, Choices):
            column = classes.take(pyarrow.array(answer.positions, mask=answer.positions < 0))
        elif isinstance(answer, Lists):
            kind = classes.type if answer.of_labels else pyarrow.float64()
            column = pyarrow.array(answer.rows, pyarrow.list_(kind))
        else:
            column = pyarrow.array(answer, pyarrow.float64())
        columns = columns.append_column(name, column)
    return columns
