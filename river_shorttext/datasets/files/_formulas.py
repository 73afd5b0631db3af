"""The apostrophe that keeps a spreadsheet from running a cell of a CSV or TSV file."""

import re
from collections.abc import Iterable

# A spreadsheet runs a cell that starts so, unless it is a plain number such as -3, or a bare sign.
# Such a cell with apostrophes of its own gets one more, so that reading it gives them back.
FORMULA = re.compile(
    r"'*(?:[=@\t\r\n]|[-+](?!(?:(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?%?)?\Z))"
)
MAYBE_GUARDED = re.compile(r"""'(?<![^,;|\t\n" ]')'*[-+=@\t\n]""")  # anywhere in a block of text


def guarded(cells: Iterable[str]) -> list[str]:
    match = FORMULA.match
    return ["'" + cell if cell[:1] in "'=@+-\t\r\n" and match(cell) else cell for cell in cells]


def unguarded(cells: Iterable[str]) -> list[str]:
    return [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]
