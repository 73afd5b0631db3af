"""JSON Lines: one object per line."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from river_shorttext.datasets.files._header import missing, no_header
from river_shorttext.datasets.files._source import Block, Source
from river_shorttext.datasets.files.batch import Batch, Contents

# The first objects may lack a key, such as the label. This many are held while waiting for it.
MAX_HELD_ROWS = 100_000


def read(source: Source, blocks: Iterator[Block], required: Sequence[str]) -> Contents:
    columns: list[str] = []
    batches = (_parse(source, block, columns) for block in blocks)
    held, held_rows = [], 0
    for batch in batches:
        held.append(batch)
        held_rows += batch.size
        if not missing(columns, required):
            return columns, chain(held, batches)
        if held_rows > MAX_HELD_ROWS:
            break
    raise no_header(source, [columns], required)


def _parse(source: Source, block: Block, columns: list[str]) -> Batch:
    """Parse a block, adding the keys that are new to `columns`."""
    records: list[dict[str, Any]] = []
    numbers, lines = [], []
    for number, line in block.lines():
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if not isinstance(record, dict):
                raise ValueError(f"found a {type(record).__name__}")
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise source.error(
                f"this is not a JSON object ({reason}); write one whole object on each line",
                f"line {number}",
            ) from error
        records.append(record)
        numbers.append(number)
        lines.append(line)
    columns[:] = dict.fromkeys(chain(columns, *records))
    return Batch(
        size=len(records),
        column=lambda i: [record.get(columns[i]) for record in records],
        place=lambda i: f"line {numbers[i]}",
        original=records,
        lines=lines,
    )
