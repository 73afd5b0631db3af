"""Excel workbooks. Columns are read as strings, as they would be from the sheet saved as CSV."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import chain, islice
from typing import IO, Any

import openpyxl
import xlsxwriter
from openpyxl.utils.escape import unescape

from river_shorttext.files._header import MAX_HEADER_LINE, Grid, Wanted
from river_shorttext.files._source import Source
from river_shorttext.files.errors import DataError
from river_shorttext.files.labelled import Labelled, Lists, as_cell, plain
from river_shorttext.files.records import BATCH_CELLS, Contents, Records

DAMAGED = "it is damaged, locked or not an xlsx workbook ({}); save it again as xlsx or CSV"
LIMITS = "1,048,576 rows, 16,384 columns and 32,767 characters in a cell"
TIME_FORMATS: dict[type, str] = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
TIME_FORMATS |= {time: "hh:mm:ss", timedelta: "[h]:mm:ss"}
# openpyxl has already made a shared string's escaped `_x0041_` look like an escape.
ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)


def read(source: Source, wanted: Wanted) -> Contents:
    with source.explained(Exception, DAMAGED):  # whatever the zip and XML readers raise
        book = openpyxl.load_workbook(source.stream, read_only=True, data_only=True)
    candidates, found = [], {}
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        height, width, rows = sheet.max_row or 0, sheet.max_column or 0, _cells(source, sheet)
        for above, row in enumerate(islice(rows, MAX_HEADER_LINE)):
            candidates.append(columns := wanted.columns(_as_texts(row, width)))
            if any(map(_as_text, row)) and not wanted.missing(columns):
                found[sheet.title] = columns, rows if wanted.header else chain([row], rows)
                source.rows_read, source.total_rows = above + wanted.header, height
                break
    if not found:
        raise wanted.not_found(source, candidates)
    if len(found) > 1:
        sheets = " and ".join(map(repr, found))
        raise source.error(f"sheets {sheets} have these columns; hide all but the one to read")
    [(header, rest)] = found.values()
    return header, _batches(Grid(source, header, wanted, "give every column a name"), rest)


def _cells(source: Source, sheet: Any) -> Iterator[Any]:
    with source.explained(Exception, DAMAGED):
        sheet.reset_dimensions()  # some programs state too few, and the rest would be cut off
        yield from sheet.iter_rows()


def _batches(grid: Grid, rows: Iterator[Any]) -> Iterator[Records]:
    width = len(grid.header)
    while chunk := list(islice(rows, BATCH_CELLS // 8 // width + 1)):  # a cell is a large object
        typed = [[*row, *[None] * width][:width] for row in chunk]
        place = grid.source.count_rows(len(chunk))
        yield from grid.batches([_as_texts(row, width) for row in chunk], place, typed)


def _as_texts(cells: Any, width: int) -> list[str]:
    """At least `width` texts, and no blank one at the end beyond those."""
    texts = [*map(_as_text, cells), *[""] * (width - len(cells))]
    while len(texts) > width and not texts[-1].strip():
        texts.pop()
    return texts


def _as_text(cell: Any) -> str:
    match cell.value:
        case str(text):
            return ESCAPE.sub(lambda found: unescape(found[0]), text).replace("\r\n", "\n")
        case bool(value):
            return str(value).upper()
        case int(value) | float(value) if value % 1 == 0:
            digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
            return str(int(value)).zfill(digits)  # 7 in the format 000 shows as 007
    return as_cell(cell.value)


def write(parts: Iterable[Labelled], file: IO[bytes]) -> None:
    # XlsxWriter leaves its own files behind if it is cut short, so they all go into one folder.
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as draft:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(draft, options) as book:
            sheet = book.add_worksheet("Predictions")
            style = cache(lambda shown: book.add_format({"num_format": shown}))
            for number, row in enumerate(_rows(parts)):
                for column, value in enumerate(row):
                    if _write_cell(sheet, (number, column), value, style):
                        raise DataError(f"a sheet holds at most {LIMITS}; write CSV instead")
        draft.seek(0)
        shutil.copyfileobj(draft, file)


def _rows(parts: Iterable[Labelled]) -> Iterator[Iterable[Any]]:
    for number, part in enumerate(parts):
        if part.table.header and not number:
            yield part.columns + part.added
        if part.table.format == "xlsx":
            own: Iterable[Any] = chain.from_iterable(batch.original for batch in part.batches)
        else:
            own = zip(*map(part.values, range(len(part.columns))), strict=True)
        answers = (a.cells() if isinstance(a, Lists) else part.listed(a) for a in part.answers)
        yield from map(chain, own, zip(*answers, strict=True))


def _write_cell(sheet: Any, at: tuple[int, int], value: Any, style: Any) -> Any:
    """Write what Excel holds exactly, or else text, which never becomes a formula. 0 is success."""
    shown = getattr(value, "number_format", TIME_FORMATS.get(type(value)))
    if hasattr(value, "number_format"):  # a cell that was read
        value = _as_text(value) if isinstance(value.value, str) else value.value
    if value is None or value == "":
        return 0
    if type(value) in TIME_FORMATS:
        if getattr(value, "tzinfo", None) is None and getattr(value, "year", 1901) > 1900:
            return sheet.write_datetime(*at, value, style(shown))
    elif isinstance(number := plain(value), int | float) and abs(number) < 1e15:
        return sheet.write(*at, number, shown and style(shown))
    text = as_cell(value).encode(errors="backslashreplace").decode()
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup
        return sheet.write_rich_string(*at, "<", "r", text[2:])
    return sheet.write_string(*at, text)
