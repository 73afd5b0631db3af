"""Finding columns by name, as people type them, and fitting rows of cells under them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from river_shorttext.files._source import Source
from river_shorttext.files.errors import DataError
from river_shorttext.files.records import Records, until_bad

MAX_HEADER_LINE = 100  # how far down a header may be, under titles and notes


class Preferred(str):
    """The name of a text column. If a table lacks it, one that is named "text" will do."""

    others: tuple[str, ...] = ("text",)


class UsualTags(Preferred):
    """The name of a column of tags that nobody has chosen."""

    others = "labels", "label"


class Wanted(NamedTuple):
    """The columns that must be there, the text's first, and whether a header names them."""

    names: Sequence[str]
    header: bool
    tagged: bool = False  # whether the last holds tags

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
        # Take the first line of the commonest width, if a sixth of the lines have that width.
        widths = Counter(len(names) for names in candidates if len(names) > 1).most_common(1)
        usual = next((width for width, lines in widths if 6 * lines >= len(candidates)), None)
        best = next((names for names in candidates if len(names) == usual), candidates[0])
        found = ", ".join(repr(name[:40]) for name in best[:20])
        advice = "choose the columns with --text and --label (text= and label= in Python)"
        if len(self.names) > 2:
            advice = "correct --text, --metadata or --label (text=, metadata= or label= in Python)"
        if self.tagged:
            advice = advice.replace("--label", "--tags").replace("label=", "tags=")
        if self.header:
            advice += ", and add --no-header (header=False) to number them 1, 2, ..."
        if len(self.names) == 1:
            advice += ", or use --format lines for one text on each line"
        return source.error(f"no column named {self.missing(best)[0]!r} among {found}; {advice}")


def find(columns: Sequence[str], name: str) -> list[int]:
    """Return the positions of `name`, or else of its spellings in another case or with spaces."""
    exact = [i for i, column in enumerate(columns) if column == name]
    loose = name.strip().casefold()
    found = exact or [i for i, column in enumerate(columns) if column.strip().casefold() == loose]
    for other in name.others if isinstance(name, Preferred) else ():
        found = found or find(columns, other)
    return found


@dataclass
class Grid:
    """Makes batches whose rows are as wide as the header, without blank rows or repeated headers.

    A row may leave out its last cells, but not the first wanted column: that is the text, and
    such a row is more likely a piece of the previous one.
    """

    source: Source
    header: list[str]
    wanted: Wanted
    advice: str

    @property
    def text_position(self) -> int:
        return find(self.header, self.wanted.names[0])[0]

    def batches(
        self, rows: list[list[str]], place: Callable[[int], str], typed: Any = None
    ) -> Iterable[Records]:
        width, key = len(self.header), self.text_position
        if set(map(len, rows)) == {width}:
            cells = list(chain.from_iterable(rows))
            keys = cells[key::width]
            if self.header[key] not in keys and all(map(str.strip, keys)):  # the usual case
                return [Records(len(rows), lambda i: cells[i::width], place, typed)]

        def is_kept(i: int) -> bool:
            if (self.wanted.header and rows[i] == self.header) or not "".join(rows[i]).strip():
                return False
            if not key < len(rows[i]) <= width:
                first = "header" if self.wanted.header else "first row"
                problem = f"the {first} has {width} cells but this row has {len(rows[i])}"
                raise self.source.error(f"{problem}; {self.advice}", place(i))
            return True

        def gather(kept: list[int]) -> Records:
            cells = [cell for i in kept for cell in rows[i] + [""] * (width - len(rows[i]))]
            original = typed and [typed[i] for i in kept]
            return Records(len(kept), lambda i: cells[i::width], lambda i: place(kept[i]), original)

        return map(gather, until_bad(filter(is_kept, range(len(rows)))))
