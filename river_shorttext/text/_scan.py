"""Kernels that fold texts and cut them into tokens."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Codes, Ints
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.features.identity import EMPTY_PART, absorb
from river_shorttext.text.characters import (
    CODE_BITS,
    EMOJI,
    FLAG_HALF,
    JOINER,
    LETTER,
    MARK,
    SPACE,
)

TOKEN = np.dtype([("start", np.int32), ("stop", np.int32), ("hash", np.uint64)], align=True)

_CODE_MASK = np.uint64(2**CODE_BITS - 1)
_APOSTROPHE, _BLANK = ord("'"), ord(" ")


class Tokens(NamedTuple):
    """The tokens of some texts. Text `i` has those from `offsets[i]` to `offsets[i + 1]`."""

    characters: Codes  # the normalised texts, end to end
    tokens: Array  # of TOKEN: a stretch of `characters`, and its hash
    offsets: Ints


@kernel
def scan(
    codes: Codes, bounds: Ints, folds: Array, kinds: Array, out: Tokens, unfolded: Ints
) -> int:
    """Tokenise the texts that lie between `bounds` in `codes`.

    Texts with a character that `folds` lacks are listed in `unfolded`, and their number returned.
    The caller then normalises them and tries again, with an empty `unfolded`.
    """
    length = count = misses = 0
    out.offsets[0] = 0
    for text in range(len(bounds) - 1):
        start = length
        length, complete = _fold(codes[bounds[text] : bounds[text + 1]], folds, out, length)
        if not complete and len(unfolded):
            unfolded[misses] = text
            misses += 1
        if not misses:
            count = out.offsets[text + 1] = _cut(out, kinds, start, length, count)
    return misses


@inline
def _fold(codes: Codes, folds: Array, out: Tokens, length: int) -> tuple[int, bool]:
    characters, plain = out.characters[length:], 0
    while plain < len(codes):  # most characters fold to exactly one
        fold = folds[codes[np.uint64(plain)]]
        if fold - np.uint64(1) >= _CODE_MASK:
            break
        characters[np.uint64(plain)] = fold
        plain += 1
    length, complete = length + plain, True
    for code in codes[plain:]:
        fold = folds[code]
        if fold == 0:
            fold, complete = np.uint64(code), False
        while fold & _CODE_MASK:
            out.characters[np.uint64(length)] = fold & _CODE_MASK
            length += 1
            fold >>= np.uint64(CODE_BITS)
    return length, complete


@inline
def _cut(out: Tokens, kinds: Array, at: int, end: int, count: int) -> int:
    characters = out.characters
    while at < end:
        start, code = at, characters[np.uint64(at)]
        kind, part = kinds[code], absorb(EMPTY_PART, code)
        at += 1
        if kind >= SPACE:
            continue
        last_inside = MARK if kind <= MARK else -1  # a word takes in any letter and any mark
        while at < end:
            code = characters[np.uint64(at)]
            if kinds[code] > last_inside and (
                code == _BLANK or not _continues(kind, characters, kinds, start, at, end)
            ):
                break
            part = absorb(part, code)
            at += 1
        token = out.tokens[np.uint64(count)]
        token.start, token.stop, token.hash = start, at, part
        count += 1
        at += code == _BLANK
    return count


@inline
def _continues(kind: int, characters: Codes, kinds: Array, start: int, at: int, end: int) -> bool:
    """Whether the character `at` belongs to the token that began at `start` with this `kind`."""
    code = characters[at]
    if kind <= MARK:
        return bool(code == _APOSTROPHE and at + 1 < end and kinds[characters[at + 1]] == LETTER)
    if kind == EMOJI and (kinds[code] == JOINER or kinds[characters[at - 1]] == JOINER):
        return True
    return bool(kinds[code] == MARK or (kind == kinds[code] == FLAG_HALF and at == start + 1))
