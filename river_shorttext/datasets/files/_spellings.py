"""Matching labels across formats, since a CSV file cannot tell `1` from `"1"`."""

from collections.abc import Sequence
from typing import Any


class Spellings(dict[Any, Any]):
    """Maps a label to the class that it spells. One that spells none starts a class."""

    def __init__(self, classes: Sequence[Any]) -> None:
        super().__init__({text: label for label in classes for text in _as_texts(label)})
        self.update(zip(classes, classes, strict=True))

    def __missing__(self, label: Any) -> Any:
        texts = _as_texts(label)
        known = next((self[text] for text in texts if text in self), label)
        for spelling in (label, *texts):
            self.setdefault(spelling, known)
        return known


def _as_texts(label: Any) -> list[str]:
    """How programs write a value that is not a string."""
    match label:
        case bool():
            return [str(label), str(label).lower(), str(label).upper()]
        case int() | float() if label % 1 == 0:
            return [str(int(label)), f"{int(label)}.0"]
        case float():
            return [str(label)]
    return []
