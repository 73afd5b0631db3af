"""One tokeniser for every script.

Saved models depend on its rules: changing them means raising `TOKENIZER_VERSION`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Codes, Ints
from river_shorttext.features.identity import code_points
from river_shorttext.text import _scan, normalising
from river_shorttext.text._scan import Tokens
from river_shorttext.text.characters import CHARACTERS
from river_shorttext.text.inputs import text_of
from river_shorttext.text.texts import Texts, codes_of

TOKENIZER_VERSION = 1
_SPARE = 2**12  # characters, as folding can lengthen a text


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
    normal, sources = normalising.normalize(text), normalising.sources(text)
    scanned = scan([normal], normal=True)
    return [
        Token(normal[start:stop], sources[start][0], sources[stop - 1][1])
        for start, stop, _ in scanned.tokens[: scanned.offsets[1]].tolist()
    ]


def scan(texts: Sequence[str], normal: bool = False) -> Tokens:
    """The tokens of `texts`, in arrays."""
    return scan_codes(*codes_of([Texts(list(texts))], slice(None)), normal)


def scan_codes(codes: Codes, bounds: Ints, normal: bool = False) -> Tokens:
    """The same for the texts that lie between `bounds`."""

    def normalized(row: int) -> str:
        own = codes[bounds[row] : bounds[row + 1]]
        return normalising.normalize(str(own.data, "utf-32-le", "surrogatepass"))

    count, done = len(bounds) - 1, 0
    out = room_for(count, len(codes) + len(codes) // 8 + _SPARE)
    while (done := done + _scan.scan(codes, bounds[done:], CHARACTERS, out, done, normal)) < count:
        own = code_points(normalized(done))
        if not _scan.scan(own, np.array([0, len(own)]), CHARACTERS, out, done, True):  # no room
            return scan(list(map(normalized, range(count))), normal=True)
        done += 1
    return out


def room_for(texts: int, characters: int) -> Tokens:
    return Tokens(
        np.empty(characters, np.uint32),
        np.empty(characters + 1, _scan.TOKEN),
        np.zeros(texts + 1, np.int64),
    )
