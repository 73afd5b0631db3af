"""JSON objects: one on each line, or all in one array."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import msgspec
import simplejson

from river_shorttext.files._header import Wanted
from river_shorttext.files._source import Block, Source
from river_shorttext.files.labelled import Labelled, plain
from river_shorttext.files.records import BATCH_CELLS, Contents, Records, until_bad

# The first objects may lack a key, such as the label. This many are held while waiting for it.
MAX_HELD_ROWS = 100_000

# These keep every digit of a decimal, which the standard library would round to a float.
_decode = simplejson.JSONDecoder(parse_float=simplejson.RawJSON, allow_nan=True).decode
_encode = simplejson.JSONEncoder(ensure_ascii=False, ignore_nan=True, default=plain).encode
_parse_strictly = msgspec.json.Decoder(dict).decode
_split = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode  # leaves the values as they are spelt
_join = msgspec.json.Encoder(enc_hook=plain).encode


def read(source: Source, wanted: Wanted) -> Contents:
    columns: list[str] = []
    is_array = source.opening().startswith("[")
    blocks, unit = (_array(source), "object") if is_array else (source.blocks(), "line")
    batches = (batch for block in blocks for batch in _parse(source, block, unit, columns))
    held, held_rows = [], 0
    for batch in batches:
        held.append(batch)
        if not wanted.missing(columns):
            return columns, chain(held, batches)
        if (held_rows := held_rows + batch.size) > MAX_HELD_ROWS:
            break
    raise wanted.not_found(source, [columns])


def _array(source: Source) -> Iterator[Block]:
    """The array's items, one on each line."""
    try:
        items = _decode("".join(source.chunks))
    except (simplejson.JSONDecodeError, RecursionError) as error:
        raise source.error(f"this is not one JSON array ({error})") from error
    source.total_rows = len(items)
    step = BATCH_CELLS // len(_encode(items[:1])) + 1
    for start in range(0, len(items), step):
        source.rows_read = start + step
        yield Block(start + 1, "\n".join([*map(_encode, items[start : start + step]), ""]))


def _parse(source: Source, block: Block, unit: str, columns: list[str]) -> Iterator[Records]:
    """Parse a block, adding the keys that are new to `columns`."""

    def parse(number: int, line: str) -> dict[str, Any]:
        try:
            if not isinstance(record := json.loads(line), dict):
                raise ValueError(f"found a {type(record).__name__}")
        except (ValueError, RecursionError) as error:
            problem = f"this is not a JSON object ({getattr(error, 'msg', error)})"
            advice = "write one whole object on each line, or one array of objects"
            raise source.error(f"{problem}; {advice}", f"{unit} {number}") from error
        return record

    def column(position: int) -> list[Any]:
        return list(map(dict.get, records, repeat(columns[position])))

    data = block.encoded()
    try:  # msgspec is several times quicker
        pieces: Iterable[list[Any]] = [list(map(_parse_strictly, data.split(b"\n")[:-1]))]
        numbers: Sequence[int] = range(block.line, block.line + len(data))
    except (msgspec.DecodeError, ValueError, RecursionError):  # it also refuses blank lines and NaN
        lines = {number: line for number, line in block.lines() if line.strip()}
        pieces, numbers = until_bad(map(parse, lines, lines.values())), list(lines)
        data = Block(block.line, "\n".join(lines.values())).encoded()
    for records in pieces:
        columns[:] = dict.fromkeys(chain(columns, *records))
        yield Records(len(records), column, lambda i: f"{unit} {numbers[i]}", records, data)


def as_lines(part: Labelled) -> bytes:
    is_json = part.table.format == "jsonl"
    names = [] if is_json else part.distinct_columns()
    columns = *map(part.values, range(len(names))), *map(part.listed, part.answers)
    rows = map(dict, map(zip, repeat(names + part.added), zip(*columns, strict=True)))
    if part.table.format == "parquet":  # msgspec would spell its dates and floats otherwise
        return b"\n".join([*map(_leniently, rows), b""])
    own = ((batch.lines or b"").split(b"\n")[: batch.size] for batch in part.batches)
    lines = chain.from_iterable(own) if is_json else repeat(b"{}")
    return b"\n".join([*map(_extended, lines, rows), b""])


def _extended(line: bytes, more: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.format(_join(_split(line) | more), indent=0)
    except (msgspec.DecodeError, UnicodeError):  # NaN or half an emoji, which strict JSON lacks
        return _leniently(_decode(line.decode()) | more)


def _leniently(row: dict[str, Any]) -> bytes:
    return _encode(row).encode(errors="backslashreplace")  # JSON's own escape for a surrogate
