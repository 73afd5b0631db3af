"""Matching labels across files, since programs write one label in different ways."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any


class Spellings(dict[Any, Any]):
    """Maps a label to the class that it spells, or to `None` if it is blank or NaN.

    One that spells none starts a class. Without `classes`, a string never spells a number.
    """

    def __init__(self, classes: Sequence[Any] | None) -> None:
        super().__init__((label, label) for label in classes or ())
        self._by_kind = classes is None
        self._classes = {self._key(label): label for label in reversed(classes or ())}

    def changes(self, labels: list[Any]) -> dict[Any, Any]:
        """Those of the labels that are blank or spelt otherwise."""
        return {y: self[y] for y in dict.fromkeys(labels) if self[y] != y or y is None}

    def __missing__(self, label: Any) -> Any:
        tidy = unicodedata.normalize("NFC", label.strip()) if isinstance(label, str) else label
        if tidy in (None, "") or tidy != tidy:
            return None
        return self.setdefault(label, self._classes.setdefault(self._key(tidy), tidy))

    def _key(self, label: Any) -> tuple[str, bool]:
        text = unicodedata.normalize("NFC", str(label).strip())
        if whole_number := re.fullmatch(r"(0|-?[1-9][0-9]*)\.0+", text):
            text = whole_number[1]
        elif text in ("True", "TRUE", "False", "FALSE"):
            text = text.lower()
        return text, self._by_kind and isinstance(label, str)
