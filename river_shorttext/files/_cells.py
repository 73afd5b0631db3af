"""Finding the cells in a regular block of CSV or TSV, with arithmetic on all its bytes at once.

Any other block is left to the `csv` module, which also says what is wrong with it. Arrow's own
reader would accept a stray quote, and does not tell on which line a row was.
"""

from typing import NamedTuple

import numpy as np
from pyarrow import compute

from river_shorttext.core.arrays import Array, Ints
from river_shorttext.files import _strings
from river_shorttext.files._strings import Strings

_QUOTE, _LINE_FEED = b'"\n'


class Cells(NamedTuple):
    """Where each row's cells are in `data`, without the quotes around them."""

    data: bytes
    starts: Ints
    stops: Ints
    end: int  # of the last whole row
    lines: int  # up to there
    has_doubled_quotes: bool

    def strings(self, columns: int | slice = slice(None)) -> Strings:
        """The cells of one column or of all, row after row."""
        starts, stops = self.starts[:, columns].ravel(), self.stops[:, columns].ravel()
        cells = _strings.spans(self.data, starts, stops)
        if not self.has_doubled_quotes:
            return cells
        rows = _strings.holding(cells, '"')
        return _strings.edited(cells, rows, lambda own: compute.replace_substring(own, '""', '"'))

    def lines_above(self, row: int) -> int:
        return self.data.count(b"\n", 0, self.starts[row, 0])


def split(data: bytes, delimiter: str, width: int, quoted: bool) -> Cells | None:
    """None unless each row has `width` cells, and all quotes enclose a cell or are doubled in one.

    `data` ends with a line feed. A last row that is still in quotes there is left out.
    """
    codes, marks = np.frombuffer(data, np.uint8), delimiter + "\n" + '"' * quoted
    places = np.flatnonzero(_strings.is_among(codes, marks))
    is_quote, is_line_feed = (codes[places] == code for code in (_QUOTE, _LINE_FEED))
    opening, closing = (places[is_quote][first::2] for first in (0, 1))
    # Before the first byte comes the last, a line feed.
    if not _strings.is_among(codes[np.append(opening - 1, closing + 1)], marks).all():
        return None
    ends_cell: Array = ~(is_quote | np.logical_xor.accumulate(is_quote))
    row_ends = np.flatnonzero(is_line_feed[ends_cell]) + 1
    if not len(row_ends) or (np.diff(row_ends, prepend=0) != width).any():
        return None
    stops = places[ends_cell][: row_ends[-1]]
    starts, end = np.append(0, stops[:-1] + 1), int(stops[-1]) + 1
    is_enclosed = (codes[starts] == _QUOTE) & quoted
    return Cells(
        data,
        (starts + is_enclosed).reshape(-1, width),
        (stops - is_enclosed).reshape(-1, width),
        end,
        int(np.count_nonzero(is_line_feed[: places.searchsorted(end)])),
        bool((codes[closing + 1] == _QUOTE).any()),
    )
