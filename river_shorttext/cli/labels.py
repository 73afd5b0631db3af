"""Noticing labels that are probably not what their file's owner meant."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import regex

# How programs and people write that a value is missing, in lower case.
_PLACEHOLDERS = {"nan", "null", "none", "na", "n/a", "<na>", "nat", r"\n", "undefined", "-", "?"}
_SPREADSHEET_ERROR = regex.compile(r"#(n/a|name\?|(ref|value|num|null|div/0)!)")
_EASILY_MISSED = regex.compile(r"[\p{Default_Ignorable_Code_Point}\s_]|^0+(?=\d)|[.,;:!]+$")

# Labels are ids if nine rows in ten bring a new one, and there are more of them than this. A
# stream with very many classes starts that way too, so it is given longer.
_MOST_SO_FAR, _MOST_IN_THE_END = 1000, 200
_SHOWN = 5


class IdsAsLabels(ValueError):
    pass


class LabelWatch:
    """The labels that a file brings to a model that has some `classes` already."""

    def __init__(self, file: str, column: str, classes: Sequence[Any]) -> None:
        self.rows = 0
        self._file, self._column = file, column
        self._known = len(classes)
        self._all = dict.fromkeys(classes)
        self._seen: dict[Any, None] = {}

    def add(self, labels: list[Any]) -> None:
        distinct = dict.fromkeys(labels)
        self._all |= distinct
        self._seen |= distinct
        self.rows += len(labels)
        self.refuse_ids(_MOST_SO_FAR)

    def refuse_ids(self, most: int = _MOST_IN_THE_END) -> None:
        if (new := len(self._all) - self._known) > max(most, 0.9 * self.rows):
            raise IdsAsLabels(
                f"{self._file}: the column {self._column!r} has {new:,} different values in "
                f"{self.rows:,} rows, so it holds ids or texts; choose the classes with --label"
            )

    def doubts(self) -> Iterator[str]:
        """Sentences about labels that are kept because they may be real."""
        if missing := [repr(label) for label in self._seen if _means_missing(label)]:
            yield (
                f"Kept as classes, though they may mean no label: {_some(missing)}. "
                "Rows with an empty label are skipped."
            )
        alike = defaultdict(list)
        for label in self._all:
            folded = unicodedata.normalize("NFKC", str(label)).casefold()
            alike[_EASILY_MISSED.sub("", folded)].append(label)
        if groups := [
            " and ".join(map(repr, group))
            for group in alike.values()
            if len(group) > 1 and not self._seen.keys().isdisjoint(group)
        ]:
            yield f"Kept as different classes, though they look alike: {_some(groups)}."


def _means_missing(label: Any) -> bool:
    text = str(label).lower()
    return text in _PLACEHOLDERS or bool(_SPREADSHEET_ERROR.fullmatch(text))


def _some(items: list[str]) -> str:
    more = f" and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more
