"""Kernels that fold texts and cut them into tokens, in one pass."""

from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Codes, Ints
from river_shorttext.core.compiling import inline, kernel, subroutine
from river_shorttext.core.intrinsics import choose
from river_shorttext.features.identity import EMPTY_PART, absorb
from river_shorttext.text.characters import (
    APOSTROPHE,
    CODE_BITS,
    CODE_MASK,
    EMOJI,
    FLAG_HALF,
    JOINER,
    LETTER,
    MARK,
    MAX_FOLD,
)

TOKEN = np.dtype([("start", np.int32), ("stop", np.int32), ("hash", np.uint64)], align=True)

_GIVEN_UP = -1


class Tokens(NamedTuple):
    """The tokens of some texts. Text `i` has those from `offsets[i]` to `offsets[i + 1]`."""

    characters: Codes  # the normalised texts, one after another
    tokens: Array  # of TOKEN: a stretch of `characters`, and its hash
    offsets: Ints


class _Open(NamedTuple):
    """The token that is being read. With a `reach` of 0, it has not begun yet."""

    number: int
    reach: int
    hash: np.uint64


@kernel
def scan(codes: Codes, bounds: Ints, table: Array, out: Tokens, first: int, normal: bool) -> int:
    """Tokenise the texts that lie between `bounds` in `codes`, as `out`'s texts from `first` on.

    Return how many are done. It stops at one that might not fit or, unless they are known to be
    `normal`, that needs more than the `table` to be normalised.
    """
    for text in range(len(bounds) - 1):
        own = codes[bounds[text] : bounds[text + 1]]
        count = _scan_one(own, table, out, out.offsets[first + text], normal)
        if count == _GIVEN_UP:
            return text
        out.offsets[first + text + 1] = count
    return len(bounds) - 1


@inline
def _scan_one(codes: Codes, table: Array, out: Tokens, count: int, normal: bool) -> int:
    """Append a text's tokens to the `count` that there are, and return the new count."""
    begin = int(out.tokens[count - 1].stop) if count else 0
    if begin + len(codes) * (1 if normal else MAX_FOLD) > len(out.characters):
        return _GIVEN_UP
    end, token = _read_plain(codes, table, out, begin, _Open(count, 0, EMPTY_PART))
    if end < begin + len(codes):
        at = end
        end = _fold(codes[at - begin :], table, out.characters, at, normal)
        while at < end:
            code = out.characters[at]
            kind, pull = table[code].kind, table[out.characters[at - 1]].pull if at > begin else 0
            if pull > table[code].hold and not normal:
                return _GIVEN_UP
            if kind >= APOSTROPHE and token.reach:
                start = out.tokens[token.number].start
                kind = MARK if _continues(out.characters[start:end], table, at - start) else kind
            token = _read(token, out.tokens, at, code, kind, table[code].reach)
            at, token = _read_plain(out.characters[at + 1 : end], table, out, at + 1, token)
    if end == _GIVEN_UP:
        return _GIVEN_UP
    return _read(token, out.tokens, end, 0, JOINER, 0).number


@subroutine
def _read_plain(
    codes: Codes, table: Array, out: Tokens, at: int, token: _Open
) -> tuple[int, _Open]:
    """Fold and read `codes` up to the first that is not plain. `at` is where they are written."""
    for index in range(len(codes)):
        character = table[codes[index]]
        code, kind, reach = character.plain, character.kind, character.reach
        if not code:
            return at + index, token
        out.characters[np.uint64(at + index)] = code
        token = _read(token, out.tokens, at + index, code, kind, reach)
    return at + len(codes), token


@inline
def _read(token: _Open, tokens: Array, at: int, code: int, kind: int, reach: int) -> _Open:
    """Add a character to the open token, or else open the next.

    The processor could not guess which, so there is no branch: both are prepared for.
    """
    following = token.number + (token.reach > 0)
    tokens[np.uint64(token.number)].stop, tokens[np.uint64(token.number)].hash = at, token.hash
    tokens[np.uint64(following)].start = at
    joins = np.int64(kind) < token.reach
    return _Open(
        choose(joins, token.number, following),
        choose(joins, token.reach, reach),
        absorb(choose(joins, token.hash, EMPTY_PART), code),
    )


@inline
def _fold(codes: Codes, table: Array, characters: Codes, end: int, normal: bool) -> int:
    """Append the folds of `codes` to the `end` of `characters`, and return the new end."""
    for code in codes:
        fold = np.uint64(code) if normal else table[code].fold
        if fold == 0:
            return _GIVEN_UP
        while fold & CODE_MASK:
            characters[np.uint64(end)] = fold & CODE_MASK
            end += 1
            fold >>= np.uint64(CODE_BITS)
    return end


@inline
def _continues(rest: Codes, table: Array, at: int) -> bool:
    """Whether the apostrophe or emoji part `at` belongs to the token with which `rest` starts."""
    first, kind = table[rest[0]].kind, table[rest[at]].kind
    if kind == APOSTROPHE:
        return bool(first <= LETTER and at + 1 < len(rest) and table[rest[at + 1]].kind == LETTER)
    if first == EMOJI:
        return bool(JOINER in (kind, table[rest[at - 1]].kind))
    return bool(first == kind == FLAG_HALF and at == 1)
