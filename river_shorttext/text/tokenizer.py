"""One tokeniser for every script.

Saved models depend on its rules: changing them means raising `TOKENIZER_VERSION`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Ints, offsets_of
from river_shorttext.features.identity import code_points
from river_shorttext.text import _scan, characters
from river_shorttext.text._scan import Tokens
from river_shorttext.text.characters import FOLDS, KINDS, MAX_FOLD
from river_shorttext.text.inputs import text_of

TOKENIZER_VERSION = 1


class Token(NamedTuple):
    """A normalised token, and the span `start:end` of the original text that it came from."""

    text: str
    start: int
    end: int


def tokenize(text: str) -> list[Token]:
    """Cut a text into words, punctuation marks and emoji, as every estimator here does.

    Scripts written without spaces, and Hangul, are cut into characters.

    Examples
    --------
    >>> [token.text for token in tokenize("Can't PAY 👍🏽 退款!")]
    ["can't", 'pay', '👍🏽', '退', '款', '!']
    >>> tokenize("Große ＦＲＡＧＥ")[1]
    Token(text='frage', start=6, end=11)
    """
    text = text_of(text, None)
    normal, sources = characters.normalize(text), characters.sources(text)
    scanned = scan([normal])
    return [
        Token(normal[start:stop], sources[start][0], sources[stop - 1][1])
        for start, stop, _ in scanned.tokens[: scanned.offsets[1]].tolist()
    ]


def scan(texts: Sequence[str]) -> Tokens:
    """The tokens of `texts`, in arrays."""
    tokens, unfolded = _scan_by_table(texts, len(texts))
    if len(unfolded):
        texts = list(texts)
        for row in unfolded.tolist():
            texts[row] = characters.normalize(texts[row])
        tokens, _ = _scan_by_table(texts, 0)
    return tokens


def room_for(texts: int, characters: int) -> Tokens:
    return Tokens(
        np.empty(characters, np.uint32),
        np.empty(characters, _scan.TOKEN),
        np.empty(texts + 1, np.int64),
    )


def _scan_by_table(texts: Sequence[str], suspects: int) -> tuple[Tokens, Ints]:
    joined = "".join(texts)
    bounds = offsets_of(np.fromiter(map(len, texts), np.int64, len(texts)))
    out = room_for(len(texts), len(joined) * (1 if joined.isascii() else MAX_FOLD))
    unfolded = np.empty(suspects, np.int64)
    misses = _scan.scan(code_points(joined), bounds, FOLDS, KINDS, out, unfolded)
    return out, unfolded[:misses]
