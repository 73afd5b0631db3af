"""Excel workbooks. Cells are read as strings, as they would be from the sheet saved as CSV."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import openpyxl

from ._grid import Grid
from ._header import MAX_HEADER_LINE, missing, no_header
from ._source import Source
from .batch import Batch, Contents

BATCH_ROWS = 1024
DAMAGED = "it is damaged, locked or not an xlsx workbook; save it again as xlsx or CSV"


def read(source: Source, required: Sequence[str]) -> Contents:
    try:
        workbook = openpyxl.load_workbook(source.stream, read_only=True, data_only=True)
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise source.error(DAMAGED) from error
    source.resources.callback(workbook.close)

    candidates, found = [], {}
    for sheet in workbook.worksheets:
        stated_rows = sheet.max_row
        sheet.reset_dimensions()  # some programs state too few, and the rest would be cut off
        rows = _rows(source, sheet)
        for number, row in enumerate(islice(rows, MAX_HEADER_LINE), 1):
            candidates.append(row)
            if not missing(row, required):
                found[sheet.title] = row, rows
                source.rows_read, source.total_rows = number, stated_rows or 0
                break
    if not found:
        raise no_header(source, candidates, required)
    if len(found) > 1:
        sheets = " and ".join(map(repr, found))
        raise source.error(f"sheets {sheets} have these columns; save the one to read on its own")
    [(header, rows)] = found.values()
    return header, _batches(Grid(source, header, required, "give every column a name"), rows)


def _batches(grid: Grid, rows: Iterator[list[str]]) -> Iterator[Batch]:
    while chunk := list(islice(rows, BATCH_ROWS)):
        batch = _batch(grid, chunk, first_row=grid.source.rows_read + 1)
        grid.source.rows_read += len(chunk)
        yield batch


def _batch(grid: Grid, rows: list[list[str]], first_row: int) -> Batch:
    padded = [row + [""] * (len(grid.header) - len(row)) for row in rows]
    return grid.batch(padded, lambda i: f"row {first_row + i}")


def _rows(source: Source, sheet: Any) -> Iterator[list[str]]:
    try:
        for cells in sheet.iter_rows():
            row = [_as_typed(cell) for cell in cells]
            while row and not row[-1].strip():
                row.pop()
            yield row
    except Exception as error:
        raise source.error(DAMAGED) from error


def _as_typed(cell: Any) -> str:
    match cell.value:
        case None:
            return ""
        case bool(value):
            return str(value).upper()
        case int(value) | float(value) if value == int(value):
            digits = len(cell.number_format) if set(cell.number_format) == {"0"} else 1
            return str(int(value)).zfill(digits)  # 7 in the format 000 shows as 007
        case other:
            return str(other).replace("_x000D_", "")  # Excel's spelling of a carriage return
