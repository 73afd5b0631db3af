"""Finding the named columns in records, and telling a missing one from a misspelt one."""

import functools
import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from river_shorttext.core.checks import describe, each_row, same_length
from river_shorttext.features import frames

_PATIENCE = 1000  # records, after which a key that none of them had is reported


class Names:
    """A frame must have every column. A dict may lack some, unless that looks like a mistake."""

    def __init__(self, names: Sequence[Hashable]) -> None:
        self.names, self._all = names, itemgetter(*names, names[0])  # a tuple even of one name
        self._unseen, self._records = set(names), 0

    def in_record(self, x: Any) -> tuple[Any, ...]:
        """The value under each name, or None."""
        if type(x) is dict and not self._unseen:
            try:
                return self._all(x)[:-1]  # type: ignore[no-any-return]
            except KeyError:
                pass
        if not isinstance(x, Mapping):
            raise TypeError(f"expected a dict with the keys {list(self.names)}, got {describe(x)}")
        if absent := [name for name in self.names if name not in x]:
            self._refuse_mistakes(x, absent)
        if self._unseen:
            self._watch(absent)
        return tuple(map(x.get, self.names))

    def in_batch(self, X: Any) -> list[Any]:
        """Each name's list or series, from a frame, a dict of columns or a list of dicts."""
        if (origin := frames.origin_of(X)) and origin.is_frame:
            return self._in_table(origin.data, origin.columns)
        if isinstance(X, Mapping):
            return self._in_table(X, list(X))
        records = frames.to_list(X, "records")
        if set(map(type, records)) == {dict}:
            try:
                columns = [list(map(itemgetter(name), records)) for name in self.names]
                self._unseen = set()
                return columns
            except KeyError:
                pass
        rows = each_row(self.in_record, records)
        return [list(map(itemgetter(at), rows)) for at in range(len(self.names))]

    def _in_table(self, table: Any, present: list[Any]) -> list[Any]:
        if absent := [name for name in self.names if name not in present]:
            raise TypeError(
                f"got the columns {present[:20]}, without {absent[0]!r}; correct `on` or `metadata`"
            )
        columns = [table[name] for name in self.names]
        for at, name in enumerate(self.names):
            if frames.origin_of(columns[at]) is None:
                columns[at] = frames.to_list(columns[at], f"values of {name!r}")
        for name, column in zip(self.names, columns, strict=True):
            same_length(column, len(columns[0]), f"values of {name!r}")
        self._unseen = set()
        return columns

    def _refuse_mistakes(self, x: Mapping[Any, Any], absent: list[Hashable]) -> None:
        if x and len(absent) == len(self.names):
            raise TypeError(f"none of {absent} is among the keys {describe(list(x))}; correct `on`")
        if slip := _first_slip(tuple(absent), frozenset(x).difference(self.names)):
            raise TypeError(
                f"{slip[0]!r} is not among the keys, but {slip[1]!r} is; correct the spelling, or "
                f"pass {slip[0]!r} as None if it is really missing"
            )

    def _watch(self, absent: list[Hashable]) -> None:
        self._unseen, self._records = self._unseen.intersection(absent), self._records + 1
        if self._unseen and self._records >= _PATIENCE:
            never, self._unseen = [name for name in absent if name in self._unseen], set()
            message = f"none of {_PATIENCE:,} records had {never}; check `on` and `metadata`"
            warnings.warn(message, stacklevel=2)


@functools.lru_cache(maxsize=256)
def _first_slip(absent: tuple[Any, ...], others: frozenset[Any]) -> tuple[str, str] | None:
    keys = sorted(key for key in others if isinstance(key, str))
    names = (name for name in absent if isinstance(name, str))
    return next(((name, key) for name in names for key in keys if _is_slip(name, key)), None)


def _is_slip(name: str, key: str) -> bool:
    """Whether they differ only in case and punctuation, or else by one slip of the finger.

    >>> _is_slip("subjet", "Subject"), _is_slip("line1", "line2"), _is_slip("cc", "bcc")
    (True, False, False)
    """
    short, long = sorted((re.sub(r"[\W_]", "", each.casefold()) for each in (name, key)), key=len)
    if short == long or len(long) < 4 or re.sub(r"\D", "", short) != re.sub(r"\D", "", long):
        return short == long
    if len(short) < len(long):
        return short in _less_one(long)
    # In a short name, another letter makes another word: "date" and "data".
    is_close = not _less_one(short).isdisjoint(_less_one(long))
    return is_close and (len(long) > 4 or sorted(short) == sorted(long))


def _less_one(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word))}
