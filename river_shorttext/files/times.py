"""A table's column of times, as people write them."""

import contextlib
import datetime
import functools
import re
import warnings
from collections.abc import Iterator
from typing import Any

from dateutil import parser

from river_shorttext.core.checks import describe
from river_shorttext.files.errors import DataError
from river_shorttext.files.records import Records
from river_shorttext.files.table import Table

_MOST_HELD = 500_000  # rows that wait for one that tells days from months
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d:./-])(\d\d?)([./-])(\d\d?)\2\d")
_SINCE_1970 = re.compile(r"\d{9,10}((\d{3})*)(\.\d*)?")  # seconds, or thousandths of them...
_NO_YEAR = datetime.datetime(4, 1, 1)


def dated(
    table: Table, index: int, day_first: bool | None
) -> Iterator[tuple[Records, list[datetime.datetime]]]:
    """Each batch with its times, which are in UTC if they name a zone. They must not go back."""
    held: list[Records] = []
    name, latest, doubt = table.columns[table.positions[index]], datetime.datetime.min, None

    def refusal(batch: Records, row: int, problem: str) -> DataError:
        given = describe(table.values(batch, index)[row]).partition(" ")[2] or "nothing"
        return DataError(f"{table.name}, {batch.place(row)}: {name!r} has {given}, {problem}")

    def read(batch: Records) -> list[datetime.datetime]:
        nonlocal latest
        times = []
        for row, value in enumerate(table.values(batch, index)):
            try:
                time = _time_of(value, day_first)
            except (ValueError, OverflowError, TypeError) as error:
                raise refusal(batch, row, f"which is no date ({error})") from None
            if time < latest:
                order = "sort the rows by time, oldest first"
                raise refusal(batch, row, f"which is earlier than the row before; {order}")
            times.append(latest := time)
        return times

    for batch in table:
        held.append(batch)
        for row, value in enumerate(table.values(batch, index) if day_first is None else ()):
            first, second = _leading_numbers(value) if isinstance(value, str) else (0, 0)
            if max(first, second) > 12:
                day_first = first > 12
                break
            doubt = doubt or (first != second and (batch, row))
        if day_first is not None or not doubt:
            yield from ((each, read(each)) for each in held)
            held, doubt = [], None
        elif sum(each.size for each in held) > _MOST_HELD:
            break
    if doubt:
        advice = "say which with --day-first or --month-first (day_first= in Python)"
        raise refusal(*doubt, f"which is ambiguous: the day or the month may be first; {advice}")


def _leading_numbers(text: str) -> tuple[int, int]:
    found = _DAY_OR_MONTH_FIRST.search(text)
    return (int(found[1]), int(found[3])) if found else (0, 0)


def _time_of(value: Any, day_first: bool | None) -> datetime.datetime:
    if not isinstance(value, datetime.datetime):
        value = _parsed("" if value is None else str(value).strip(), bool(day_first))
    time: datetime.datetime = value
    return time.astimezone(datetime.UTC).replace(tzinfo=None) if time.tzinfo else time


@functools.lru_cache(256)
def _parsed(text: str, day_first: bool) -> datetime.datetime:
    if number := _SINCE_1970.fullmatch(text):
        return datetime.datetime.fromtimestamp(float(text) / 10 ** len(number[1]), datetime.UTC)
    with contextlib.suppress(ValueError):  # the commonest form, a hundred times quicker
        return datetime.datetime.fromisoformat(text)
    first, second = _leading_numbers(text)
    if (second if day_first else first) > 12:
        raise ValueError(f"in other rows the {'day' if day_first else 'month'} is first")
    with warnings.catch_warnings(action="ignore"):  # a zone such as EST is taken for local time
        time = parser.parse(text, default=_NO_YEAR, dayfirst=day_first and first > 0)
    if time.year == _NO_YEAR.year:
        raise ValueError("it has no year")
    return time
