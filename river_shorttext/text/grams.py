"""The n-grams of many texts, as rows for kernels."""

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.features import rows
from river_shorttext.features.batch import Batch
from river_shorttext.features.rows import Rows
from river_shorttext.text import _grams
from river_shorttext.text._grams import Recipe
from river_shorttext.text._scan import Tokens
from river_shorttext.text.inputs import Texts
from river_shorttext.text.tokenizer import scan

NO_TRACE = np.empty(0, _grams.OCCURRENCE)


def batch_of(texts: Texts, recipe: Recipe) -> Batch:
    def block(start: int, stop: int) -> Rows:
        return rows_of(scan(texts.texts[start:stop]), recipe)

    return Batch(texts.lengths, block, texts.origin)


def rows_of(texts: Tokens, recipe: Recipe) -> Rows:
    tokens = int(texts.offsets[-1])
    characters = int(texts.tokens[tokens - 1]["stop"]) if tokens else 0
    out, seen = room_for(len(texts.offsets) - 1, tokens, characters, recipe)
    _grams.count(texts, recipe, out, seen, NO_TRACE)
    return out.between(0, out.size)


def room_for(texts: int, tokens: int, characters: int, recipe: Recipe) -> tuple[Rows, Array]:
    """Empty rows and scratch space, large enough for any such texts."""
    size = tokens * recipe.words + (characters if recipe.chars else 0)
    return rows.room_for(texts, size), np.empty(max(_grams.MIN_SLOTS, 8 * size), np.int32)
