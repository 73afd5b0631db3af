"""Kernels that count the n-grams of tokenised texts, and spell their keys."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Codes
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.features.identity import EMPTY_PART, NO_ID, absorb, chain
from river_shorttext.features.rows import Rows, place
from river_shorttext.text._scan import Tokens

MAX_COUNT = 10  # bounds the influence of a word that is repeated
MIN_SLOTS = 1024

# One occurrence of a feature: the tokens that it covers and, for a piece of a word, its start and
# length. The start and the end of the word each count as a character.
OCCURRENCE = np.dtype(
    [(name, np.int32) for name in ("feature", "first", "last", "start", "length")]
)

_STAR, _SPACE = ord("*"), ord(" ")


class Recipe(NamedTuple):
    """Which n-grams to count, and what an occurrence of each kind is worth, a word being 1."""

    words: int
    chars: int = 0  # in a piece of a word
    stem: int = 0  # characters in a word's first piece
    stride: int = 1
    phrase_value: float = 1.0
    stem_value: float = 1.0
    piece_value: float = 1.0


@kernel
def count(texts: Tokens, recipe: Recipe, out: Rows, seen: Array, trace: Array) -> int:
    """Write each text's distinct n-grams to `out`, and return the number of occurrences.

    `seen` is scratch space. A `trace` that is not empty gets every occurrence.
    """
    size = occurrences = slots = 0
    out.offsets[0] = 0
    for text in range(len(texts.offsets) - 1):
        stop, end = texts.offsets[text + 1], size
        for first in range(texts.offsets[text], stop):
            gram, value = NO_ID, 1.0
            for last in range(first, min(first + recipe.words, stop)):
                gram = chain(gram, texts.tokens[last].hash)
                end = _emit(out, end, gram, value, trace, (first, last, 0, 0))
                value = recipe.phrase_value
            # The first piece takes in the start of the word. The others follow at each stride.
            token, value = texts.tokens[first], recipe.stem_value
            start, length = token.start - 1, recipe.stem + 1
            fits = recipe.chars > 0 and token.stop - token.start >= recipe.stem
            while fits:
                gram = _piece_id(texts.characters, token, start, length)
                end = _emit(out, end, gram, value, trace, (first, first, start, length))
                start += length - recipe.chars + recipe.stride
                length, value = recipe.chars, recipe.piece_value
                fits = start + length <= token.stop + 1
        occurrences += end - size
        while slots < 4 * (end - size):  # short texts keep to a corner that stays in the cache
            slots = max(MIN_SLOTS, 2 * slots)
            for slot in range(slots):
                seen[slot] = 0
        size = _merge(out, size, end, seen[:slots], trace)
        out.offsets[text + 1] = size
    return occurrences


@inline
def _emit(
    out: Rows, at: int, gram: np.uint64, value: float, trace: Array, source: tuple[int, ...]
) -> int:
    out.ids[np.uint64(at)], out.values[np.uint64(at)] = gram, value
    if len(trace):
        trace[at].first, trace[at].last, trace[at].start, trace[at].length = source
    return at + 1


@inline
def _piece_id(characters: Codes, token: Array, start: int, length: int) -> np.uint64:
    """The id of a piece of a word. Its key has a star on each side where the word may go on."""
    low, high, open_left, open_right = _piece(token, start, length)
    part = absorb(EMPTY_PART, _STAR) if open_left else EMPTY_PART
    for at in range(low, high):
        part = absorb(part, characters[np.uint64(at)])
    return chain(NO_ID, absorb(part, _STAR) if open_right else part)


@inline
def _piece(token: Array, start: int, length: int) -> tuple[int, int, bool, bool]:
    low, high = token["start"], token["stop"]
    return max(start, low), min(start + length, high), start >= low, start + length <= high  # type: ignore[return-value]


@inline
def _merge(out: Rows, start: int, end: int, seen: Array, trace: Array) -> int:
    """Add up repeats among the features from `start` to `end`, and return the new end."""
    size = start
    for at in range(start, end):
        value = out.values[np.uint64(at)]
        feature = place(out.ids, start, size, out.ids[np.uint64(at)], seen)
        if feature == size:
            out.values[np.uint64(size)] = value
            size += 1
        else:
            out.values[feature] = min(out.values[feature] + value, MAX_COUNT * value)
        if len(trace):
            trace[at].feature = feature
    return size


@kernel
def spell(text: Tokens, trace: Array, out: Codes) -> int:
    """Write the key of each distinct feature and a NUL to `out`, and return the length."""
    length = features = 0
    for occurrence in trace:
        if occurrence.feature < features:
            continue
        features += 1
        for index in range(occurrence.first, occurrence.last + 1):
            token = text.tokens[index]
            low, high, open_left, open_right = token.start, token.stop, False, False
            if occurrence.length:
                low, high, open_left, open_right = _piece(
                    token, occurrence.start, occurrence.length
                )
            if open_left:
                length = _write(out, length, _STAR)
            for at in range(low, high):
                length = _write(out, length, text.characters[at])
            if open_right:
                length = _write(out, length, _STAR)
            length = _write(out, length, _SPACE if index < occurrence.last else 0)
    return length


@inline
def _write(out: Codes, at: int, code: int) -> int:
    out[np.uint64(at)] = code
    return at + 1
