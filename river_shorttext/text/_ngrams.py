"""Kernels that count the n-grams of tokenised texts, and spell their keys."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Codes, Floats, Ids
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.features.identity import EMPTY_PART, NO_ID, absorb, chain
from river_shorttext.features.rows import Rows, place
from river_shorttext.text._scan import Tokens
from river_shorttext.text.characters import CODE_BITS, CODE_MASK
from river_shorttext.text.spellings import PLAIN

MAX_COUNT = 10  # bounds the influence of a word that is repeated
_CACHED_SLOTS = 4096  # so many fit the cache, where spare slots are cheap and avoid collisions

# One occurrence of a feature: the tokens that it covers and, for a piece of a word, its start and
# length. The start and the end of the word each count as a character.
OCCURRENCE = np.dtype(
    [(name, np.int32) for name in ("feature", "first", "last", "start", "length")]
)

_STAR, _SPACE, _APOSTROPHE = map(ord, "* '")


class Recipe(NamedTuple):
    """Which n-grams to count, and what an occurrence of each kind is worth, a word being 1."""

    words: int
    chars: int = 0  # in a piece of a word
    stem: int = 0  # characters in a word's first piece
    stride: int = 1
    phrase_value: float = 1.0
    stem_value: float = 1.0
    piece_value: float = 1.0
    spelling_value: float = 0.0  # of a word's plain spelling, where that differs
    whole_text: bool = False  # whether to end with a feature for the whole text, of value -1

    def checked(self) -> "Recipe":
        """For one from a file: refuse what would make the kernels overrun their arrays."""
        for name in "words", "chars", "stem", "stride":
            checks.integer(name, getattr(self, name), name in ("words", "stride"), 8)
        for name in "phrase_value", "stem_value", "piece_value", "spelling_value":
            checks.number(name, getattr(self, name), 0, 10)
        if self.chars and self.stem + 1 < self.chars:
            raise ValueError("a word's first piece cannot be shorter than the others")
        return self

    def most_ngrams(self, texts: int, tokens: int, characters: int) -> int:
        stems = min(tokens, characters // max(self.stem, 1))
        pieces = characters // self.stride + stems if self.chars else 0
        return tokens * (self.words + (self.spelling_value > 0)) + pieces + texts


class Buffers(NamedTuple):
    seen: Array  # the hash table with which `place` finds an n-gram that the text already had
    trace: Array  # unless it is empty, it gets every occurrence
    plain: Array = PLAIN


class _Row(NamedTuple):
    """The row being written, which begins at `start` in both arrays."""

    ids: Ids
    values: Floats
    start: int
    seen: Array


def buffers_for(ngrams: int, traced: bool = False) -> Buffers:
    """Enough for any text with up to so many n-grams."""
    seen = np.empty(max(_CACHED_SLOTS, 4 * ngrams), np.int32)
    return Buffers(seen, np.empty(ngrams if traced else 0, OCCURRENCE))


@kernel
def count(texts: Tokens, recipe: Recipe, out: Rows, buffers: Buffers) -> int:
    """Write each text's distinct n-grams to `out`, and return the length of the trace."""
    size = slots = traced = 0
    for text in range(len(texts.offsets) - 1):
        tokens = texts.tokens[texts.offsets[text] : texts.offsets[text + 1]]
        length = tokens[-1].stop - tokens[0].start if len(tokens) and recipe.chars else 0
        most = len(tokens) * recipe.words + length // recipe.stride
        while slots < max(2 * most + len(tokens), min(32 * most, _CACHED_SLOTS)):
            slots = max(2 * slots, 128)
            for slot in range(slots):
                buffers.seen[slot] = 0
        row = _Row(out.ids, out.values, size, buffers.seen[:slots])
        if len(buffers.trace):
            size, traced = _count_one(texts, tokens, recipe, row, buffers, buffers.trace)
        else:  # passing None makes Numba compile a faster version that does not trace
            size, _ = _count_one(texts, tokens, recipe, row, buffers, None)
        if recipe.whole_text and len(tokens):
            out.ids[size], out.values[size] = text_id(tokens), -1.0
            size += 1
        out.offsets[text + 1] = size
    return traced


@inline
def _count_one(
    texts: Tokens, tokens: Array, recipe: Recipe, row: _Row, buffers: Buffers, trace: Array | None
) -> tuple[int, int]:
    """Return the new ends of the row and of the trace."""
    characters, ends = texts.characters, (row.start, 0)
    for first in range(len(tokens)):
        token = tokens[first]
        gram, value, last = NO_ID, 1.0, first
        while last - first < recipe.words and last < len(tokens):
            gram = chain(gram, tokens[np.uint64(last)].hash)
            ends = _add(row, ends, gram, value, trace, (first, last, 0, 0))
            value, last = recipe.phrase_value, last + 1
        # The first piece takes in the start of the word. The others follow at each stride.
        start, length, value = token.start - 1, recipe.stem + 1, recipe.stem_value
        fits = recipe.chars > 0 and token.stop - token.start >= recipe.stem
        while fits:
            gram = _piece_id(characters, token, start, length)
            ends = _add(row, ends, gram, value, trace, (first, first, start, length))
            start += length - recipe.chars + recipe.stride
            length, value = recipe.chars, recipe.piece_value
            fits = start + length <= token.stop + 1
    if recipe.spelling_value and len(tokens) and not _is_plain_ascii(characters, tokens):
        first, done = 0, 0
        for at in range(tokens[0].start, tokens[-1].stop):
            if buffers.plain[characters[np.uint64(at)]] and at >= done:
                while tokens[first].stop <= at:
                    first += 1
                token, done = tokens[first], tokens[first].stop
                part = _plain_hash(characters[token.start : token.stop], buffers.plain)
                if part != token.hash and part != EMPTY_PART:
                    source = first, first, 0, 0
                    ends = _add(row, ends, chain(NO_ID, part), recipe.spelling_value, trace, source)
    return ends


@inline
def _is_plain_ascii(characters: Codes, tokens: Array) -> bool:
    """Much quicker than looking each character up, as the compiler vectorises it."""
    own, others = characters[tokens[0].start : tokens[-1].stop], np.uint32(0)
    for at in range(len(own)):
        others = np.uint32(others | (own[at] >> 7) | (own[at] == _APOSTROPHE))
    return bool(others == 0)


@inline
def _plain_hash(characters: Codes, plain: Array) -> np.uint64:
    part = EMPTY_PART
    for code in characters:
        spelling = plain[code] or np.uint64(code)
        while spelling & CODE_MASK:
            part = absorb(part, spelling & CODE_MASK)
            spelling >>= np.uint64(CODE_BITS)
    return part


@inline
def text_id(tokens: Array) -> np.uint64:
    part = EMPTY_PART
    for token in tokens:
        part = absorb(part, token.hash)
    return chain(EMPTY_PART, part)


@inline
def _add(
    row: _Row,
    ends: tuple[int, int],
    gram: np.uint64,
    value: float,
    trace: Array | None,
    source: tuple[int, int, int, int],
) -> tuple[int, int]:
    size, traced = ends
    feature = place(row.ids, row.start, size, gram, row.seen)
    if feature == size:
        row.values[np.uint64(size)] = value
        size += 1
    else:
        row.values[feature] = min(row.values[feature] + value, MAX_COUNT * value)
    if trace is not None:
        entry = trace[traced]
        entry.feature, (entry.first, entry.last, entry.start, entry.length) = feature, source
    return size, traced + 1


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
