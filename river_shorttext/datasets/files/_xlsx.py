"""Excel workbooks. Cells are read as strings, as they would be from the sheet saved as CSV."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from river_shorttext.core.display import printable
from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files._grid import Grid
from river_shorttext.datasets.files._header import MAX_HEADER_LINE, missing, no_header
from river_shorttext.datasets.files._source import Source
from river_shorttext.datasets.files.batch import Batch, Contents
from river_shorttext.datasets.files.labelled import Labelled, as_cell

BATCH_ROWS = 1024
MAX_ROWS, MAX_CELL = 1_048_575, 32_767  # Excel's limits, the header aside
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


def write(parts: Iterable[Labelled], file: BinaryIO) -> None:
    workbook, rows = openpyxl.Workbook(write_only=True), 0
    with closing(workbook.create_sheet("Predictions")) as sheet:
        for part in parts:
            if not rows:
                sheet.append([_cell(sheet, name) for name in part.names])
            if (rows := rows + len(part.labels)) > MAX_ROWS:
                raise DataError(f"a sheet holds {MAX_ROWS:,} rows at most; write CSV instead")
            for row in zip(*part.values(), part.labels, part.confidence.tolist(), strict=True):
                sheet.append([_cell(sheet, value) for value in row])
    with tempfile.TemporaryFile() as draft:  # openpyxl leaves its archive open if a write fails
        workbook.save(draft)
        draft.seek(0)
        shutil.copyfileobj(draft, file)


def _cell(sheet: Any, value: Any) -> Any:
    """A number that Excel holds exactly, or else text, which never becomes a formula."""
    if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
        return value
    text = ILLEGAL_CHARACTERS_RE.sub(lambda found: printable(found[0]), as_cell(value))
    if len(text) > MAX_CELL:
        raise DataError(f"an xlsx cell holds {MAX_CELL:,} characters at most; write CSV instead")
    cell = WriteOnlyCell(sheet, text.encode(errors="backslashreplace").decode())
    cell.data_type = "s"
    return cell
