"""Rows of cells under a header, as CSV, TSV and xlsx files hold them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from river_shorttext.datasets.files._header import Wanted, find
from river_shorttext.datasets.files._source import Source
from river_shorttext.datasets.files.batch import Batch


@dataclass
class Grid:
    """Makes batches whose rows are as wide as the header, without blank rows or repeated headers.

    A row may leave out its last cells, but not the first wanted column: that is the text, and
    such a row is more likely a piece of the previous one.
    """

    source: Source
    header: list[str]
    wanted: Wanted
    advice: str = ""

    def batch(
        self, rows: list[list[str]], place: Callable[[int], str], typed: Sequence[Any] = ()
    ) -> Batch:
        width, key = len(self.header), find(self.header, self.wanted.names[0])[0]
        if set(map(len, rows)) == {width}:
            cells = list(chain.from_iterable(rows))
            keys = cells[key::width]
            if self.header[key] not in keys and all(map(str.strip, keys)):  # the usual case
                return Batch(len(rows), lambda i: cells[i::width], place, typed or None)

        cells, kept = [], []
        for i, row in enumerate(rows):
            if (self.wanted.header and row == self.header) or not "".join(row).strip():
                continue
            if not key < len(row) <= width:
                first = "header" if self.wanted.header else "first row"
                problem = f"the {first} has {width} cells but this row has {len(row)}"
                raise self.source.error(f"{problem}; {self.advice}", place(i))
            cells += row + [""] * (width - len(row))
            kept.append(i)
        original = [typed[i] for i in kept] if typed else None
        return Batch(len(kept), lambda i: cells[i::width], lambda i: place(kept[i]), original)
