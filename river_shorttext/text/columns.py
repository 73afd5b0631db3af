"""The texts of a batch, in the form in which they travel to Ray actors."""

import contextlib
import re
from collections.abc import Hashable
from typing import Any

from river_shorttext.features.batch import pick
from river_shorttext.features.rows import Chosen


class Columns(dict[Hashable, list[str]]):
    """A batch cut down to its texts, under each `on` that a model reads."""

    def __reduce__(self) -> Any:
        """Pickling many small strings is slow, so each column travels as one."""
        return _unpacked, ({on: _packed(texts) for on, texts in self.items()}, self.size)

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


def _packed(texts: list[str]) -> bytes:
    with contextlib.suppress(UnicodeEncodeError):
        if (joined := "\0".join(texts)).count("\0") < len(texts):
            return joined.encode("utf-16-le")
    # To the tokeniser, a NUL or half of an emoji is a space.
    return "\0".join(re.sub("[\0\ud800-\udfff]", " ", t) for t in texts).encode("utf-16-le")


def _unpacked(packed: dict[Hashable, bytes], size: int) -> Columns:
    return Columns({on: data.decode("utf-16-le").split("\0")[:size] for on, data in packed.items()})
