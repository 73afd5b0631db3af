"""Finding columns by name, as people type them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files._source import Source

MAX_HEADER_LINE = 100  # how far down a header may be, under titles and notes


class Wanted(NamedTuple):
    """The columns that must be there, the text's first, and whether a header names them."""

    names: Sequence[str]
    header: bool

    def columns(self, row: list[str]) -> list[str]:
        """The columns' names, if the table starts with this row."""
        return row if self.header else [str(number + 1) for number in range(len(row))]

    def missing(self, columns: Sequence[str]) -> list[str]:
        return [name for name in self.names if not find(columns, name)]

    def not_found(self, source: Source, candidates: list[list[str]]) -> DataError:
        """Explain that no candidate has the names, quoting the one most like a header."""
        candidates = [names for names in candidates if any(map(str.strip, names))]
        if not candidates:
            return source.error("it is empty; it needs at least one row")
        # It is the first line as wide as the rows. Cut at a wrong delimiter, few lines are alike.
        widths = Counter(len(names) for names in candidates if len(names) > 1).most_common(1)
        usual = next((width for width, lines in widths if 6 * lines >= len(candidates)), None)
        best = next((names for names in candidates if len(names) == usual), candidates[0])
        found = ", ".join(repr(name[:40]) for name in best[:20])
        advice = "choose the columns with --text and --label (text= and label= in Python)"
        if self.header:
            advice += ", and add --no-header (header=False) to number them 1, 2, ..."
        if len(self.names) == 1:
            advice += ", or use --format lines for one text on each line"
        return source.error(f"no column named {self.missing(best)[0]!r} among {found}; {advice}")


def find(columns: Sequence[str], name: str) -> list[int]:
    """Return the positions of `name`, or else of its spellings in another case or with spaces."""
    exact = [i for i, column in enumerate(columns) if column == name]
    loose = name.strip().casefold()
    return exact or [i for i, column in enumerate(columns) if column.strip().casefold() == loose]
