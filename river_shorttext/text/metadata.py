"""A metadata value as 64 bits: those of its number, or else a hash of its category.

A value and its spelling in a CSV file get the same code, so that Python and the command line agree.
"""

import contextlib
import datetime
import decimal
import enum
import numbers
import re
import struct
import uuid
import zlib
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Ids
from river_shorttext.core.checks import describe, each_row, is_missing
from river_shorttext.text.normalising import normalize

# No number has these codes, as they would be NaNs. A category's hash is added to the first.
CATEGORY = 0x7FF8 << 48
MISSING = 0x7FFF << 48

# A code such as 007 is no number.
_NUMBER = re.compile(r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|-?inf")
# 1,234.50 and 1.234,50 and 19,90 are plain enough. 1,234 could be either, so it stays a category.
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}((,[0-9]{3})+\.[0-9]+|(,[0-9]{3}){2,})")
_WITH_COMMA = re.compile(
    r"-?([1-9][0-9]{0,2}([. ][0-9]{3})+,[0-9]+|(?![1-9][0-9]{0,2},[0-9]{3}$)[0-9]+,[0-9]+)"
)
_DATE = re.compile(r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}")
_BOOLEANS = {"false": 0, "true": 1}
_EPOCH = datetime.datetime(1970, 1, 1)
_AS_FLOAT, _AS_BITS = struct.Struct("d").pack, struct.Struct("Q").unpack


class _Spelt(dict[str, int]):
    """The codes of the latest short strings."""

    def __missing__(self, spelling: str) -> int:
        code = _parsed(spelling.strip())
        if len(self) > 20_000:
            self.clear()
        if len(spelling) < 100:
            self[spelling] = code
        return code


_SPELT = _Spelt()


def code_of(value: Any) -> int:
    if isinstance(value, str):
        return _SPELT[value]
    if type(value) is float:
        return _AS_BITS(_AS_FLOAT(value + 0.0))[0] if value == value else MISSING
    return code_of(_simplified(value))


def codes_of(values: list[Any]) -> Ids:
    """`code_of` each value. An error names the row."""
    kinds = set(map(type, values))
    if kinds <= {str}:
        return np.fromiter(map(_SPELT.__getitem__, values), np.uint64, len(values))
    if kinds <= {int, float, bool, type(None)}:
        with contextlib.suppress(OverflowError):
            floats = np.array(values, np.float64) + 0.0
            return np.where(np.isnan(floats), np.uint64(MISSING), floats.view(np.uint64))
    return np.array(each_row(code_of, values), np.uint64)


def spelling_of(value: Any) -> str:
    """A string with the same code as `value`."""
    return str.__str__(value) if isinstance(value, str) else str(_simplified(value))


def _simplified(value: Any) -> str | float:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.char}8[us]").item()
    if is_missing(value):
        return ""
    if isinstance(value, numbers.Real | decimal.Decimal | np.bool_):
        try:
            return float(value)
        except OverflowError:
            return str(value)
    if isinstance(value, datetime.datetime):
        return value.timestamp() if value.tzinfo else (value - _EPOCH).total_seconds()
    if isinstance(value, datetime.date):
        return (value - _EPOCH.date()).total_seconds()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, enum.Enum | uuid.UUID | datetime.time):
        return str(value)
    raise TypeError(
        f"metadata must be a string, a boolean, a number or a date, not {describe(value)}; "
        "convert it, or name the column in `on` if it holds text"
    )


def _parsed(spelling: str) -> int:
    is_plain = spelling.isascii() and spelling.isprintable()
    folded = (
        spelling.lower() if is_plain else normalize(spelling).strip().replace("\N{MINUS SIGN}", "-")
    )
    if not folded:
        return MISSING
    if "," in folded and _GROUPED.fullmatch(folded):
        folded = folded.replace(",", "")
    elif "," in folded and _WITH_COMMA.fullmatch(folded):
        folded = re.sub("[. ]", "", folded).replace(",", ".")
    if folded in _BOOLEANS or _NUMBER.fullmatch(folded):
        return code_of(float(_BOOLEANS.get(folded, folded)))
    if _DATE.match(folded):
        with contextlib.suppress(ValueError):
            return code_of(datetime.datetime.fromisoformat(spelling.replace("/", "-")))
    return CATEGORY + zlib.crc32(folded.encode())
