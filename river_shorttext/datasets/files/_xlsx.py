"""Excel workbooks. Columns are read as strings, as they would be from the sheet saved as CSV."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import IO, Any

import python_calamine as calamine
import xlsxwriter

from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files._grid import Grid
from river_shorttext.datasets.files._header import MAX_HEADER_LINE, Wanted
from river_shorttext.datasets.files._source import Source
from river_shorttext.datasets.files.batch import BATCH_CELLS, Batch, Contents
from river_shorttext.datasets.files.labelled import Labelled, as_cell, plain

LIMITS = "1,048,576 rows, 16,384 columns and 32,767 characters in a cell"
TIME_FORMATS: dict[type, str] = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss"}
TIME_FORMATS |= {time: "hh:mm:ss", timedelta: "[h]:mm:ss"}


def read(source: Source, wanted: Wanted) -> Contents:
    candidates, found = [], {}
    for sheet in _visible_sheets(source):
        rows: Iterator[Any] = sheet.iter_rows(preserve_errors=True)
        for above, row in enumerate(islice(rows, MAX_HEADER_LINE)):
            candidates.append(columns := wanted.columns(list(map(_as_text, row))))
            if not wanted.missing(columns):
                found[sheet.name] = columns, rows if wanted.header else chain([row], rows)
                source.rows_read, source.total_rows = above + wanted.header, sheet.total_height + 1
                break
    if not found:
        raise wanted.not_found(source, candidates)
    if len(found) > 1:
        sheets = " and ".join(map(repr, found))
        raise source.error(f"sheets {sheets} have these columns; hide all but the one to read")
    [(header, rest)] = found.values()
    return header, _batches(Grid(source, header, wanted), rest)


def _visible_sheets(source: Source) -> Iterator[calamine.CalamineSheet]:
    try:
        workbook = calamine.load_workbook(source.stream)
        for about in workbook.sheets_metadata:
            if about.visible == calamine.SheetVisibleEnum.Visible:
                yield workbook.get_sheet_by_name(about.name, load_merged_cells=False)
    except calamine.CalamineError as error:
        problem = f"it is damaged, locked or not an xlsx workbook ({error})"
        raise source.error(f"{problem}; save it again as xlsx or CSV") from error


def _batches(grid: Grid, rows: Iterator[list[Any]]) -> Iterator[Batch]:
    while typed := list(islice(rows, BATCH_CELLS // max(len(grid.header), 8))):
        texts = [list(map(_as_text, row)) for row in typed]
        yield grid.batch(texts, grid.source.count_rows(len(typed)), typed)


def _as_text(value: Any) -> str:
    match value:
        case str():
            return value.replace("\r\n", "\n")
        case bool():
            return str(value).upper()
        case float() if value.is_integer():
            return str(int(value))
    return str(value.value if isinstance(value, calamine.CellError) else value)


def write(parts: Iterable[Labelled], file: IO[bytes]) -> None:
    # XlsxWriter leaves its own files behind if it is cut short, so they all go into one folder.
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as draft:
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with xlsxwriter.Workbook(draft, options) as book:
            sheet = book.add_worksheet("Predictions")
            styles = {kind: book.add_format({"num_format": f}) for kind, f in TIME_FORMATS.items()}
            for number, row in enumerate(_rows(parts)):
                for column, value in enumerate(row):
                    if _write_cell(sheet, (number, column), value, styles):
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
            own = zip(*part.values(), strict=True)
        yield from map(chain, own, zip(*part.answers(), strict=True))


def _write_cell(sheet: Any, at: tuple[int, int], value: Any, styles: dict[Any, Any]) -> Any:
    """Write what Excel holds exactly, or else text, which never becomes a formula. 0 is success."""
    if value is None or value == "":
        return 0
    if isinstance(value, calamine.CellError):
        value = value.value
    elif type(value) in styles:
        if getattr(value, "tzinfo", None) is None and getattr(value, "year", 1901) > 1900:
            return sheet.write_datetime(*at, value, styles[type(value)])
    elif isinstance(number := plain(value), int | float) and abs(number) < 1e15:
        return sheet.write(*at, number)
    text = as_cell(value).encode(errors="backslashreplace").decode()
    if text.startswith("<r>"):  # XlsxWriter would take it for its own markup
        return sheet.write_rich_string(*at, "<", "r", text[2:])
    return sheet.write_string(*at, text)
