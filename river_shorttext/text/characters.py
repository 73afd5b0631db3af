"""How characters are normalised, and which part each plays in a token.

Normalising follows Unicode's NFKC_Casefold: each character is folded on its own, then the text is
composed. Most texts need no composing, so the folds are also kept in a table that kernels read.
Both tables are filled in as characters are met, which keeps start-up short.
"""

import sys
import unicodedata

import numpy as np
import regex

# The first two kinds make up words, and the last two begin no token.
LETTER, MARK, SYMBOL, UNSPACED, EMOJI, FLAG_HALF, SPACE, JOINER = range(8)
CODE_BITS = 21
MAX_FOLD = 3

KINDS = np.zeros(sys.maxunicode + 1, np.uint8)
# Up to MAX_FOLD code points, lowest bits first. Zero sends the text through `normalize`.
FOLDS = np.zeros(sys.maxunicode + 1, np.uint64)

UNSPACED_PATTERN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Bopomofo}\p{Yi}ー\p{lb=SA}]"

_DROPPED = 1 << CODE_BITS  # not zero, yet it starts with no code point
_ZWJ = "\u200d"
_TAGS = r"\U000e0020-\U000e007f"  # these spell the flags of regions, such as Scotland's
_PATTERNS = {
    JOINER: _ZWJ,
    MARK: rf"[\p{{Mark}}\p{{Emoji_Modifier}}{_TAGS}]",
    SPACE: r"\s",
    FLAG_HALF: r"\p{Regional_Indicator}",
    EMOJI: r"\p{Extended_Pictographic}",
    UNSPACED: UNSPACED_PATTERN,
    LETTER: r"[\p{Letter}\p{Number}_]",
    SYMBOL: r".",
}
_KIND = regex.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()))
_BLANK = regex.compile(r"[\p{Control}\p{Surrogate}]")
_INVISIBLE = regex.compile(rf"(?![{_ZWJ}{_TAGS}])\p{{Default_Ignorable_Code_Point}}")
_NEEDS_CONTEXT = regex.compile(rf"[\P{{ccc=0}}\p{{NFC_QC=Maybe}}{_ZWJ}]")
_IDLE_JOINER = regex.compile(rf"{_ZWJ}(?!\p{{Extended_Pictographic}})")
_SAME_AS = str.maketrans({"’": "'", "ʼ": "'", "İ": "i"})


class _Folded(dict[int, str]):
    """The fold of each character met so far, for `str.translate`."""

    def __missing__(self, code: int) -> str:
        folded = unicodedata.normalize("NFKC", chr(code)).translate(_SAME_AS).casefold()
        folded = visible(unicodedata.normalize("NFKC", folded).translate(_SAME_AS))
        for character in folded:
            KINDS[ord(character)] = list(_PATTERNS)[_KIND.match(character).lastindex - 1]  # type: ignore[union-attr, operator]
        if len(folded) <= MAX_FOLD and not _NEEDS_CONTEXT.search(chr(code) + folded):
            FOLDS[code] = sum(ord(c) << CODE_BITS * i for i, c in enumerate(folded)) or _DROPPED
        if len(self) > 20_000:  # a cache, and so bounded
            self.clear()
        self[code] = folded
        return folded


_FOLDED = _Folded()


def normalize(text: str) -> str:
    """Fold case, width and other variants, and drop invisible characters.

    >>> normalize("ＲＥＦＵＮＤ Straße")
    'refund strasse'
    """
    folded = unicodedata.normalize("NFC", text).translate(_FOLDED)
    if _ZWJ in folded:
        folded = _IDLE_JOINER.sub("", folded)
    composed = unicodedata.normalize("NFC", folded)
    return folded if composed == folded else normalize(composed)


def visible(text: str) -> str:
    """Drop invisible characters, and turn controls and broken ones into spaces."""
    return _BLANK.sub(" ", _INVISIBLE.sub("", text))


def sources(text: str) -> list[tuple[int, int]]:
    """For each character of `normalize(text)`, the span of `text` that it came from."""
    starts, joining = [0], False
    for position, character in enumerate(text):
        folded = _FOLDED[ord(character)]
        if position and folded and not joining and not _NEEDS_CONTEXT.match(folded):
            starts.append(position)
        if folded:
            joining = folded == _ZWJ and _joins_emoji(text, position)
    spans = zip(starts, [*starts[1:], len(text)], strict=True)
    return [(start, end) for start, end in spans for _ in normalize(text[start:end])]


def _joins_emoji(text: str, joiner: int) -> bool:
    following = (_FOLDED[ord(text[position])] for position in range(joiner + 1, len(text)))
    return not _IDLE_JOINER.match(_ZWJ + next(filter(None, following), ""))
