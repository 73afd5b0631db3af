"""The texts of a batch, in the form in which they travel to Ray actors."""

import contextlib
from collections.abc import Hashable
from typing import Any

from river_shorttext.features.batch import pick
from river_shorttext.features.rows import Chosen


class Columns(dict[Hashable, list[str]]):
    """A batch cut down to its texts, under each `on` that a model reads."""

    def __reduce__(self) -> Any:
        """Pickling many small strings is slow, so each column travels as one."""
        return _unpacked, ({on: _packed(texts) for on, texts in self.items()},)

    @property
    def size(self) -> int:
        return len(next(iter(self.values())))

    def part(self, rows: Chosen) -> "Columns":
        return Columns({on: pick(texts, rows) for on, texts in self.items()})

    def rows(self) -> list[Any]:
        """The inputs that the `_one` methods would take."""
        if None in self:
            return self[None]
        return [dict(zip(self, texts, strict=True)) for texts in zip(*self.values(), strict=True)]


def _packed(texts: list[str]) -> bytes | list[str]:
    with contextlib.suppress(UnicodeEncodeError):
        if (joined := "\0".join(texts)).count("\0") < len(texts):
            return joined.encode("utf-16-le")
    return texts


def _unpacked(packed: dict[Hashable, bytes | list[str]]) -> Columns:
    return Columns(
        (on, data.decode("utf-16-le").split("\0") if isinstance(data, bytes) else data)
        for on, data in packed.items()
    )
