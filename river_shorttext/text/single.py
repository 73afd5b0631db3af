"""The n-grams of one text or a few, in arrays that each thread reuses.

Allocating would take longer than counting. The latest text is also remembered, because
test-then-train asks for each text twice in a row.
"""

import codecs
import threading
from collections.abc import Sequence

import numpy as np

from river_shorttext.core import objects
from river_shorttext.core.arrays import Array
from river_shorttext.core.compiling import bound
from river_shorttext.features import dicts, rows
from river_shorttext.text import _ngrams, _scan, tokenizer
from river_shorttext.text._ngrams import Recipe
from river_shorttext.text.characters import CHARACTERS, MAX_FOLD
from river_shorttext.text.normalising import normalize

FEW = 32  # texts
_USUAL_LENGTH = 1500
_WORDS_ONLY = Recipe(words=1)


class Workspace:
    """Holds the `tokens` and the `row` of the latest text, or of a few `fields`."""

    def __init__(self, recipe: Recipe, length: int, traced: bool = False, fields: int = 1) -> None:
        self.recipe, self.length, self.traced = recipe, length, traced
        size = length * MAX_FOLD
        self.tokens = tokenizer.room_for(fields, size)
        most = recipe.most_ngrams(fields, size, size)
        self.row, self._buffers = rows.room_for(fields, most), _ngrams.buffers_for(most, traced)
        self._texts, self._bounds = [""] * fields, np.zeros(fields + 1, np.int64)
        codes, self._occurrences = np.empty(length, np.uint32), 0
        self._copy = bound(objects.copy_codes, self._texts, np.arange(fields), codes, self._bounds)
        scanning = _scan.scan, codes, self._bounds, CHARACTERS, self.tokens, 0
        self._scan, self._scan_normal = bound(*scanning, False), bound(*scanning, True)
        self._count = bound(_ngrams.count, self.tokens, recipe, self.row, self._buffers)
        self.text: str | None = None
        self._counts: dict[str, float] | None = None

    def read(self, text: str, normal: bool = False) -> "Workspace":
        """Count a text's n-grams, here or, if it is too long, in a workspace of its own."""
        self.text = self._counts = None
        self._texts[0] = text
        if not self._copy():
            return Workspace(self.recipe, len(text), self.traced).read(text, normal)
        if not (self._scan_normal() if normal else self._scan()):
            holder = self.read(normalize(text), normal=True)
            holder.text = text
            return holder
        self._occurrences, self.text = self._count(), text
        return self

    def read_fields(self, texts: Sequence[str]) -> bool:
        """False if the texts are too long, or need more than the usual normalising."""
        self._texts[:] = texts
        if is_usual := self._copy() and self._scan() == len(texts):
            self._count()
        return is_usual

    @property
    def trace(self) -> Array:
        """Each occurrence of a feature."""
        return self._buffers.trace[: self._occurrences]

    def counts(self) -> dict[str, float]:
        """The row under readable keys. It needs a trace."""
        if self._counts is None:
            words, chars = self.recipe[:2]
            # A token and its separator appear in at most 1 + 2 + ... + `words` keys.
            length = MAX_FOLD * self._bounds.item(1) * (words * (words + 1) + chars + 3)
            spelt = np.empty(length, np.uint32)
            length = _ngrams.spell(self.tokens, self.trace, spelt)
            keys = codecs.utf_32_le_decode(spelt[:length].data)[0].split("\0")[:-1]
            ids, values = self.row.ids[: len(keys)].copy(), self.row.values[: len(keys)].copy()
            dicts.remember(keys, numbers := values.tolist(), False, rows.one_row(ids, values))
            self._counts = dict(zip(keys, numbers, strict=True))
        return self._counts.copy()


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.workspaces: dict[tuple[Recipe, bool], Workspace] = {}
        self.for_few: dict[Recipe, Workspace] = {}
        self.latest: Workspace | None = None


_THREAD = _PerThread()


def read(text: str, recipe: Recipe, traced: bool = False) -> Workspace:
    """A workspace that holds `text` until this thread reads the next."""
    workspace = _THREAD.latest  # hashing a recipe would take longer than most of the rest
    if workspace is None or workspace.recipe is not recipe or workspace.traced != traced:
        if (recipe, traced) not in _THREAD.workspaces:
            _THREAD.workspaces[recipe, traced] = Workspace(recipe, _USUAL_LENGTH, traced)
        workspace = _THREAD.latest = _THREAD.workspaces[recipe, traced]
        workspace.recipe = recipe
    return workspace if text == workspace.text else workspace.read(text)


def tokens_of(text: str) -> _scan.Tokens:
    """They are valid until this thread reads the next text."""
    latest = _THREAD.latest
    return (latest if latest and text == latest.text else read(text, _WORDS_ONLY)).tokens


def rows_of(texts: list[str], recipe: Recipe) -> rows.Rows | None:
    """For up to FEW texts, unless they need the slower way of a batch."""
    if (workspace := _THREAD.for_few.get(recipe)) is None:
        workspace = _THREAD.for_few[recipe] = Workspace(recipe, 4 * _USUAL_LENGTH, fields=FEW)
    if not workspace.read_fields(texts + [""] * (FEW - len(texts))):
        return None
    ids, values, offsets, _ = workspace.row
    size = offsets.item(-1)
    return rows.Rows(ids[:size].copy(), values[:size].copy(), offsets[: len(texts) + 1].copy())
