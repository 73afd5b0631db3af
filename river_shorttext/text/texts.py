"""Checked texts, from which kernels get code points: those of a list, or of an Arrow column."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from river_shorttext.core import objects
from river_shorttext.core.arrays import Array, Codes, Ints
from river_shorttext.core.compiling import kernel
from river_shorttext.core.intrinsics import choose
from river_shorttext.features import frames
from river_shorttext.features.rows import Chosen

_LAST_CODE = 0x10FFFF
_PAYLOAD = np.array([0x7F] * 8 + [0x3F] * 4 + [0x1F, 0x1F, 0x0F, 0x07])  # by a byte's upper half


class Texts(Sequence[str]):
    """Anything but a string among the `texts` is a TypeError."""

    def __init__(self, texts: list[str], origin: frames.Origin | None = None) -> None:
        self.texts, self.origin = texts, origin
        self.lengths = np.empty(len(texts), np.int64)  # or more than that
        self.longest = objects.measure(texts, self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[str]:
        return iter(self.texts)

    def __getitem__(self, at: Any) -> Any:
        return self.texts[at]

    def copy_codes(self, rows: Ints, codes: Codes, bounds: Ints) -> None:
        """Write the code points of some from `bounds[0]` on, and where each ends."""
        if not objects.copy_codes(self.texts, rows, codes, bounds):
            raise RuntimeError("the list of texts changed while it was read")


class ArrowTexts(Texts):
    """They become Python strings only if someone asks for those. Their `lengths` are in bytes."""

    def __init__(self, column: Any, origin: frames.Origin | None) -> None:
        self._column, self.origin = column.fill_null("") if column.null_count else column, origin
        _, offsets, data = self._column.buffers()
        self._starts = np.frombuffer(offsets, np.int64, len(column) + 1, 8 * self._column.offset)
        self._bytes = np.frombuffer(data or b"", np.uint8)
        self.lengths = np.diff(self._starts)
        self.longest = self.lengths.max(initial=0)

    @functools.cached_property
    def texts(self) -> list[str]:  # type: ignore[override]
        texts: list[str] = self._column.to_pylist()
        return texts

    def copy_codes(self, rows: Ints, codes: Codes, bounds: Ints) -> None:
        _decode(self._bytes, self._starts, rows, codes, bounds)


def codes_of(columns: Sequence[Texts], chosen: Chosen) -> tuple[Codes, Ints]:
    """The code points of some rows, column after column, and the bounds of each text."""
    rows = np.arange(*chosen.indices(len(columns[0]))) if isinstance(chosen, slice) else chosen
    rows = np.ascontiguousarray(rows)
    codes = np.empty(sum(np.add.reduce(column.lengths[chosen]) for column in columns), np.uint32)
    bounds = np.zeros(len(columns) * len(rows) + 1, np.int64)
    for at, column in enumerate(columns):
        column.copy_codes(rows, codes, bounds[at * len(rows) :])
    return codes, bounds


@kernel
def _decode(utf8: Array, starts: Ints, rows: Ints, codes: Codes, bounds: Ints) -> None:
    for index in range(len(rows)):
        own, out = utf8[starts[rows[index]] : starts[rows[index] + 1]], codes[bounds[index] :]
        size, high_bits, code = len(own), np.uint8(0), 0
        for at in range(size):  # the compiler vectorises this, and it is all that ASCII needs
            out[at], high_bits = own[at], np.uint8(high_bits | own[at])
        if high_bits > 0x7F:
            size = 0
            for byte in own:
                continues = (byte >> 6 == 2) & (size > 0)
                code = choose(continues, code << 6 & 0x1FFFFF, 0) | _PAYLOAD[byte >> 4] & byte
                size += not continues
                out[np.uint64(size - 1)] = min(code, _LAST_CODE)
        bounds[index + 1] = bounds[index] + size
