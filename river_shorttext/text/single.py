"""The n-grams of one text, in arrays that each thread reuses.

Allocating would take longer than counting. The latest text is also remembered, because
test-then-train asks for each text twice in a row.
"""

import codecs
import threading

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.features import dicts, rows
from river_shorttext.features.identity import code_points
from river_shorttext.text import _ngrams, _scan, tokenizer
from river_shorttext.text._ngrams import Recipe
from river_shorttext.text.characters import CHARACTERS, MAX_FOLD
from river_shorttext.text.normalising import normalize

_USUAL_LENGTH = 1500


class Workspace:
    """Holds the `tokens` and the `row` of the latest text."""

    def __init__(self, recipe: Recipe, length: int, traced: bool) -> None:
        self.recipe, self.length, self.traced = recipe, length, traced
        size = length * MAX_FOLD
        self.tokens = tokenizer.room_for(1, size)
        most = recipe.most_ngrams(1, size, size)
        self.row, self._buffers = rows.room_for(1, most), _ngrams.buffers_for(most, traced)
        self._occurrences = 0
        self._bounds = np.zeros(2, np.int64)
        self.text: str | None = None
        self._counts: dict[str, float] | None = None

    def read(self, text: str, normal: bool = False) -> "Workspace":
        """Count a text's n-grams, here or, if it is too long, in a workspace of its own."""
        if len(text) > self.length:
            return Workspace(self.recipe, len(text), self.traced).read(text, normal)
        self.text = self._counts = None
        self._bounds[1] = len(text)
        if not _scan.scan(code_points(text), self._bounds, CHARACTERS, self.tokens, 0, normal):
            holder = self.read(normalize(text), normal=True)
            holder.text = text
            return holder
        self._occurrences = _ngrams.count(self.tokens, self.recipe, self.row, self._buffers)
        self.text = text
        return self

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
