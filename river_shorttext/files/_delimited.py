"""Reading CSV and TSV, and the apostrophe that keeps a spreadsheet from running their cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np
from pyarrow import compute

from river_shorttext.files import _cells, _strings
from river_shorttext.files._header import MAX_HEADER_LINE, Grid, Wanted
from river_shorttext.files._source import Block, Source
from river_shorttext.files._strings import Strings
from river_shorttext.files.records import WIDE, Contents, Records

MAX_FIELD = 1_000_000

# A whole TSV cell in quotes, or one that the end of the block cuts short.
QUOTED_CELL = re.compile(r'"(?<![^\t\n]")(?:[^"]++|"")*+(?:"(?=[\t\n])|\Z)')
FENCE = re.compile(r"\s*(```|~~~(?!~))")  # a longer row of tildes may underline a title
NEEDS_QUOTES = re.compile(r'[",;\t\n]')
# A spreadsheet runs a cell that starts so, unless it is a plain number such as -3, or a bare sign.
# Such a cell with apostrophes of its own gets one more, so that reading it gives them back.
FORMULA = re.compile(
    r"'*(?:[=@\t\r\n]|[-+](?!(?:(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?%?)?\Z))"
)
MAYBE_GUARDED = re.compile(r"""'(?<![^,;|\t\n" ]')'*[-+=@\t\n]""")  # anywhere in a block of text


def guarded(cells: Strings) -> Strings:
    rows = _strings.starting_with(cells, "=@\t\r\n")
    doubtful = _strings.starting_with(cells, "'+-")
    is_formula = [bool(FORMULA.match(cell)) for cell in _strings.take(cells, doubtful).to_pylist()]
    rows = np.append(rows, doubtful[is_formula])
    return _strings.edited(cells, rows, lambda own: _strings.joined(["'", own]))


def unguarded(cells: Iterable[str]) -> list[str]:
    return [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]


def unguarded_strings(cells: Strings) -> Strings:
    rows = _strings.starting_with(cells, "'")
    return _strings.edited(cells, rows, lambda own: _strings.of(unguarded(own.to_pylist())))


def read(source: Source, wanted: Wanted, format: str) -> tuple[str, Contents]:
    """Return the delimiter too."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FIELD))
    delimiters = ",;\t|" if format == "csv" else "\t,;|"
    if not wanted.header:
        delimiters = _even_delimiter(source.opening()) if format == "csv" else "\t"
    header, delimiter, first, blocks = _find_header(source, wanted, delimiters)

    quoted = {"plain-tsv": False, "quoted-tsv": True}.get(format)
    if quoted is None and (delimiter != "\t" or (wanted.header and first.startswith('"'))):
        quoted = True
    advice = f"put quotes around a text that holds {delimiter!r} or a line break"
    if delimiter == "\t":
        advice += ", and say whether quotes are used with --format quoted-tsv or plain-tsv"
    padded = wanted.header and first.count(delimiter + " ") == len(header) - 1 > 0  # `text, label`
    grid = Grid(source, header, wanted, advice)
    return delimiter, (header, _batches(grid, blocks, delimiter, quoted, padded))


def _even_delimiter(text: str) -> str:
    """The delimiter that gives every row the same number of cells. The last may be cut short."""
    for delimiter in "\t;,|":
        rows = list(filter(None, csv.reader(io.StringIO(text), delimiter=delimiter)))
        if len(widths := set(map(len, rows[:-1] or rows))) == 1 and widths != {1}:
            return delimiter
    return ",;\t|"  # a bad row hides it, so the first row decides


def _find_header(
    source: Source, wanted: Wanted, delimiters: str
) -> tuple[list[str], str, str, Iterator[Block]]:
    """Return the columns, the delimiter, the table's first line and the blocks of its rows."""
    blocks, lines, candidates = source.blocks(), list[str](), []

    def lines_from(start: int) -> Iterator[str]:
        """Read on demand: a quoted name may hold line breaks, and a pipe may be slow."""
        for i in range(start, MAX_HEADER_LINE):
            if i == len(lines) and (block := next(blocks, None)):
                lines.extend(io.StringIO(block.text))
            yield from (line[:MAX_FIELD] for line in lines[i : i + 1])

    for above, first in enumerate(lines_from(0)):
        if FENCE.match(first):  # its closing line, and any prose below, would pass for rows
            raise source.error("this is a code fence; keep only the table", f"line {above + 1}")
        for delimiter in delimiters if first.strip() else "":
            reader = csv.reader(lines_from(above), delimiter=delimiter, skipinitialspace=True)
            try:
                row = next(reader) if wanted.header or delimiter != "\t" else first.split("\t")
            except csv.Error as error:
                raise _bad_cell(source, above + 1, delimiter, str(error)) from error
            candidates.append(columns := wanted.columns(unguarded(row)))
            if not wanted.missing(columns):
                start = above + reader.line_num * wanted.header
                rest = Block(start + 1, "".join(lines[start:]))
                return columns, delimiter, first, chain([rest], blocks)
        if candidates and not wanted.header:
            break
    raise wanted.not_found(source, candidates)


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
) -> Iterator[Records]:
    source, width = grid.source, len(grid.header)
    unfinished = fault = None  # the start of a row whose quoted cell goes on in the next block
    for block in blocks:
        if unfinished:
            block, unfinished = Block(unfinished.line, unfinished.text + block.text), None
        line, text = block
        if quoted is None and '"' in text:
            quoted = _uses_quoting(text, width)
        cells = None
        if width <= WIDE and not padded:
            cells = _cells.split(block.encoded(), delimiter, width, bool(quoted))
        if cells and (regular := _regular(grid, cells, line, delimiter, bool(quoted))):
            source.wants_large_blocks, fault = True, None
            if rest := cells.data[cells.end :].decode():
                unfinished = Block(line + cells.lines, rest)
                fault = _bad_cell(source, unfinished.line, delimiter, "end of data")
            yield regular
            continue
        source.wants_large_blocks = False
        reader = csv.reader(
            io.StringIO(text),
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=padded,
            strict=True,
        )
        rows, fault = list[list[str]](), None
        try:
            rows.extend(reader)
        except csv.Error as error:
            done = _count_lines(rows)
            unfinished = Block(line + done, text.split("\n", done)[-1])
            fault = _bad_cell(source, unfinished.line, delimiter, reason := str(error))
        if MAYBE_GUARDED.search(text):
            rows = list(map(unguarded, rows))
        whole = reader.line_num == len(rows) and set(map(len, rows)) == {width}
        standard = whole and (quoted or '"' not in text) and not padded
        for batch in grid.batches(rows, partial(_place, line, rows)):
            is_as_read = standard and batch.size == len(rows)
            yield replace(batch, lines=block.encoded()) if is_as_read else batch
        if fault and "end of data" not in reason:
            break
    if fault:
        raise fault


def _regular(
    grid: Grid, cells: _cells.Cells, line: int, delimiter: str, quoted: bool
) -> Records | None:
    """The rows, unless one may be blank, repeat the header or have too long a cell."""

    @cache
    def strings(position: int) -> Strings:
        return unguarded_strings(cells.strings(position))

    def may_be_blank(row: int) -> bool:
        text = cells.data[cells.starts[row, 0] : cells.stops[row, -1]].decode()
        return not text.replace(delimiter, "").replace('"', "").replace("'", "").strip()

    texts, size = strings(grid.text_position), len(cells.starts)
    is_empty = compute.equal(texts, _strings.scalar(""))
    textless = compute.indices_nonzero(compute.or_(is_empty, compute.utf8_is_space(texts)))
    if (
        any(map(may_be_blank, textless.to_pylist()))
        or compute.equal(texts, _strings.scalar(grid.header[grid.text_position])).true_count
        or (cells.stops - cells.starts).max() > MAX_FIELD
    ):
        return None
    is_as_read = cells.lines == size and (quoted or b'"' not in cells.data)
    return Records(
        size,
        lambda position: strings(position).to_pylist(),
        lambda row: f"line {line + cells.lines_above(row)}",
        lines=cells.data[: cells.end] if is_as_read else None,
        strings=strings,
    )


def _place(first_line: int, rows: list[list[str]], i: int) -> str:
    return f"line {first_line + _count_lines(rows[:i])}"


def _count_lines(rows: list[list[str]]) -> int:
    return len(rows) + "".join(chain.from_iterable(rows)).count("\n")


def _bad_cell(source: Source, line: int, delimiter: str, reason: str) -> Exception:
    problem = 'a quote is not closed at the end of its cell; close it, and write inner ones as ""'
    if "field limit" in reason:
        problem = f"a cell has over {MAX_FIELD:,} characters; shorten it, or close its quote"
    if delimiter == "\t":
        problem += ", or use --format plain-tsv if quotes are part of the text"
    return source.error(problem, f"line {line}")
