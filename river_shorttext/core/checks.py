"""Checks on users' parameters and rows."""

import contextlib
import math
import numbers
import reprlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=Exception)


def number(
    name: str, value: Any, low: float = 0.0, high: float = 1e12, *, above: bool = False
) -> float:
    """`value` as a float, if it lies from `low` (or just `above` it) to `high`."""
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {describe(value)}")
    checked = float(value)
    if not low <= checked <= high or (above and checked == low):
        lower = f"above {low:g}" if above else f"at least {low:g}"
        upper = f" and at most {high:g}" if high < math.inf else ""
        raise ValueError(f"{name} must be {lower}{upper}, not {value}")
    return checked


def integer(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {describe(value)}")
    number(name, value, low, high)
    return int(value)


def is_missing(value: Any) -> bool:
    """Whether `value` is one of the ways in which Python, NumPy and pandas say "no value"."""
    if isinstance(value, numbers.Number):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def describe(value: Any) -> str:
    """The type and a short form of `value`, for error messages."""
    return "None" if value is None else f"{type(value).__name__} {reprlib.repr(value)}"


def each_row(convert: Callable[[Any], T], rows: Iterable[Any]) -> list[T]:
    """Convert every row. An error names the row that caused it."""
    converted: list[T] = []
    try:
        for row in rows:
            converted.append(convert(row))
    except (TypeError, ValueError) as error:
        raise at_row(len(converted), error) from None
    return converted


def at_row(row: int, error: E) -> E:
    """Make `error` name the row that caused it, in place of any row that it named before."""
    reason = error.__dict__.setdefault("reason", str(error))
    error.__dict__["row"] = row
    error.args = (f"row {row}: {reason}",)
    return error


@contextlib.contextmanager
def rows_numbered(rows: Any) -> Iterator[None]:
    """Make an error that names row `i` of a part of the input name `rows[i]` of the whole."""
    try:
        yield
    except (TypeError, ValueError) as error:
        if "row" in error.__dict__:
            at_row(int(rows[error.__dict__["row"]]), error)
        raise


def same_length(values: Any, count: int, what: str) -> None:
    if len(values) != count:
        error = ValueError(f"got {count:,} inputs but {len(values):,} {what}")
        raise at_row(min(count, len(values)), error)
