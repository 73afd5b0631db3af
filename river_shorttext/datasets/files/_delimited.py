"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from river_shorttext.datasets.files._grid import Grid
from river_shorttext.datasets.files._header import MAX_HEADER_LINE, missing, no_header
from river_shorttext.datasets.files._source import Block, Source
from river_shorttext.datasets.files.batch import Batch, Contents

MAX_FIELD = 1_000_000

# A whole TSV cell in quotes, or one that the end of the block cuts short.
QUOTED_CELL = re.compile(r'"(?<![^\t\n]")(?:[^"]++|"")*+(?:"(?=[\t\n])|\Z)')
NEEDS_QUOTES = re.compile(r'[",;\t\n]')


def read(source: Source, blocks: Iterator[Block], required: Sequence[str], format: str) -> Contents:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD))
    delimiters = ",;\t|" if format == "csv" else "\t,;|"
    line, delimiter, rest = _find_header(source, blocks, required, delimiters)
    header = _split_header(line, delimiter)

    quoted = {"plain-tsv": False, "quoted-tsv": True}.get(format)
    if quoted is None and (delimiter != "\t" or line.startswith('"')):
        quoted = True
    advice = f"put quotes around a text that holds {delimiter!r} or a line break"
    if delimiter == "\t":
        advice += ", and say whether quotes are used with --format quoted-tsv or plain-tsv"
    grid = Grid(source, header, required, advice)
    padded = line.count(delimiter + " ") == len(header) - 1 > 0  # as in `text, label`
    return header, _batches(grid, chain([rest], blocks), delimiter, quoted, padded)


def _split_header(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:MAX_FIELD]], delimiter=delimiter, skipinitialspace=True))


def _find_header(
    source: Source, blocks: Iterator[Block], required: Sequence[str], delimiters: str
) -> tuple[str, str, Block]:
    """Return the first line to name the required columns, its delimiter and its block's rest."""
    candidates: list[list[str]] = []
    for block in blocks:
        for number, line in block.lines():
            if number > MAX_HEADER_LINE:
                raise no_header(source, candidates, required)
            for delimiter in delimiters:
                candidates.append(_split_header(line, delimiter))
                if not missing(candidates[-1], required):
                    rest = block.text.split("\n", number - block.line + 1)[-1]
                    return line, delimiter, Block(number + 1, rest)
    raise no_header(source, candidates, required)


def _uses_quoting(text: str, width: int) -> bool | None:
    """Tell a spreadsheet's TSV from one whose quotes are plain text. `None` means no evidence."""
    if '"' in QUOTED_CELL.sub("", text):
        return False  # a spreadsheet leaves no quote outside a quoted cell
    cells = QUOTED_CELL.findall(text)
    swallows_rows = any("\t" in cell or cell.endswith("\n") for cell in cells)
    if swallows_rows and all(line.count("\t") == width - 1 for line in text.split("\n") if line):
        return False
    return any(NEEDS_QUOTES.search(cell[1:-1]) for cell in cells) or None


def _batches(
    grid: Grid, blocks: Iterator[Block], delimiter: str, quoted: bool | None, padded: bool
) -> Iterator[Batch]:
    unfinished = None  # the start of a row whose quoted cell goes on in the next block
    for line, text in blocks:
        if unfinished:
            line, text, unfinished = unfinished.line, unfinished.text + text, None
        if quoted is None:
            quoted = _uses_quoting(text, len(grid.header))
        reader = csv.reader(
            io.StringIO(text),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=padded,
            strict=True,
        )
        rows: list[list[str]] = []
        try:
            rows.extend(reader)
        except csv.Error as error:
            done = _count_lines(rows)
            unfinished = Block(line + done, text.split("\n", done)[-1])
            if "end of data" not in str(error):
                raise _bad_cell(grid.source, unfinished.line, delimiter, str(error)) from error
        batch = grid.batch(rows, partial(_place, line, rows))
        whole = text.count("\n") == batch.size and set(map(len, rows)) == {len(grid.header)}
        standard = delimiter == "," and quoted and not padded
        yield replace(batch, csv=text) if whole and standard else batch
    if unfinished:
        raise _bad_cell(grid.source, unfinished.line, delimiter, "end of data")


def _count_lines(rows: list[list[str]]) -> int:
    return len(rows) + "".join(chain.from_iterable(rows)).count("\n")


def _place(first_line: int, rows: list[list[str]], i: int) -> str:
    return f"line {first_line + _count_lines(rows[:i])}"


def _bad_cell(source: Source, line: int, delimiter: str, reason: str) -> Exception:
    if "field limit" in reason:
        problem = f"a cell has over {MAX_FIELD:,} characters; shorten it, or close its quote"
    else:
        problem = (
            'a quote is not closed at the end of its cell; close it, and write inner ones as ""'
        )
    if delimiter == "\t":
        problem += ", or use --format plain-tsv if quotes are part of the text"
    return source.error(problem, f"line {line}")
