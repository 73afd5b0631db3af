"""Noticing labels that are probably not what their file's owner meant."""

import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import regex

# How programs and people write that a value is missing, in lower case.
_PLACEHOLDERS = {"nan", "null", "none", "na", "n/a", "<na>", "nat", r"\n", "undefined", "-", "?"}
_SPREADSHEET_ERROR = regex.compile(r"#(n/a|name\?|(ref|value|num|null|div/0)!)")
_EASILY_MISSED = regex.compile(r"[\p{Default_Ignorable_Code_Point}\s_]|^0+(?=\d)|[.,;:!]+$")

# One row for each class looks just like a column of ids. So where nine rows in ten bring a new
# label, the column's name and the labels' looks decide how many new classes are believed.
_FEW, _FEW_SO_FAR, _MANY = 200, 1000, 5000
_CLASS_NAME = regex.compile(r"(?i)label|class|categor|intent|topic|target|\btag")
_ID_NAME = regex.compile(
    r"(?i)(?<!\p{L})((uu|gu)?id|key|index|idx|row|unnamed|url|text)s?(?!\p{L})|(?-i:\p{Ll}I[dD]$)"
)
_ID_VALUE = regex.compile(r"(?i)\d{5}|(?=[a-f]*\d)[\da-f]{8}|\d:\d\d|://|\w@\w")
_SHOWN = 5


class IdsAsLabels(ValueError):
    pass


class LabelWatch:
    """The labels that a file brings to a model that has some `classes` already."""

    def __init__(
        self, file: str, column: str, classes: Sequence[Any], tagged: bool = False
    ) -> None:
        self.rows, self._tagged = 0, tagged
        self._file, self._column = file, column
        self._known = len(classes)
        self._all = dict.fromkeys(classes)
        self._seen: dict[Any, None] = {}

    @property
    def names(self) -> list[Any]:
        return list(self._all)

    def add(self, labels: list[Any]) -> None:
        distinct = dict.fromkeys(itertools.chain.from_iterable(labels) if self._tagged else labels)
        self._all |= distinct
        self._seen |= distinct
        self.rows += len(labels)
        self.refuse_ids(_FEW_SO_FAR)

    def refuse_ids(self, most: int = _FEW) -> None:
        """Refuse over `most` labels that look like ids, or very many of any kind."""
        if not self._are_mostly_new(most):
            return
        if self._are_mostly_new(_MANY):
            advice = f"learn {_MANY:,} new ones at a time"
        elif self._look_like_ids():
            advice = "name the column 'label'"
        else:
            return
        raise IdsAsLabels(
            f"{self._file}: {self._variety()}, so it holds ids or texts; choose the classes with "
            f"{'--tags' if self._tagged else '--label'}, or if these are classes, {advice}"
        )

    def _are_mostly_new(self, most: int) -> bool:
        return len(self._all) - self._known > max(most, 0.9 * self.rows)

    def _look_like_ids(self) -> bool:
        if _CLASS_NAME.search(self._column):
            return False
        alike = sum(bool(_ID_VALUE.search(str(label))) for label in self._seen)
        return bool(_ID_NAME.search(self._column)) or 2 * alike > len(self._seen)

    def _variety(self) -> str:
        values = f"{len(self._seen):,} different values"
        return f"the column {self._column!r} has {values} in {self.rows:,} rows"

    def doubts(self) -> Iterator[str]:
        """Sentences about labels that are kept because they may be real."""
        if self._are_mostly_new(_FEW):
            yield f"Kept as classes, though they may be ids: {self._variety()}."
        empty = "cell have no tags" if self._tagged else "label are skipped"
        if missing := [repr(label) for label in self._seen if _means_missing(label)]:
            yield (
                f"Kept as classes, though they may mean no label: {_some(missing)}. "
                f"Rows with an empty {empty}."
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
