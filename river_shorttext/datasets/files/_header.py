"""Finding columns by name, as people type them."""

from collections import Counter
from collections.abc import Sequence

from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files._source import Source

# How far down a header may be, under titles and notes.
MAX_HEADER_LINE = 100


def find(columns: Sequence[str], name: str) -> list[int]:
    """Return the positions of `name`, or else of its spellings in another case or with spaces."""
    exact = [i for i, column in enumerate(columns) if column == name]
    loose = name.strip().casefold()
    return exact or [i for i, column in enumerate(columns) if column.strip().casefold() == loose]


def missing(columns: Sequence[str], required: Sequence[str]) -> list[str]:
    return [name for name in required if not find(columns, name)]


def no_header(source: Source, candidates: list[list[str]], required: Sequence[str]) -> DataError:
    """Explain that no candidate has the required names, quoting the one most like a header."""
    candidates = [names for names in candidates if any(map(str.strip, names))]
    if not candidates:
        return source.error("it is empty; it needs a header and at least one row")
    # It is the first line as wide as the rows. Cut at a wrong delimiter, few lines are alike.
    widths = Counter(len(names) for names in candidates if len(names) > 1).most_common(1)
    usual = next((width for width, lines in widths if 6 * lines >= len(candidates)), None)
    best = next((names for names in candidates if len(names) == usual), candidates[0])
    found = ", ".join(repr(name[:40]) for name in best[:20])
    bare = "" if len(required) > 1 else ", or use --format lines for one text on each line"
    return source.error(
        f"no column named {missing(best, required)[0]!r} among {found}; "
        "name the columns with --text and --label (text= and label= in Python), or add a header"
        + bare
    )
