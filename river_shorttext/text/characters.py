"""How characters are normalised, and which part each plays in a token.

Normalising follows Unicode's NFKC_Casefold: each character is folded on its own, then the text is
composed. Most texts need no composing, so the folds are also kept in a table that kernels read.
The table is filled in as characters are met, which keeps start-up short.
"""

import functools
import itertools
import sys
import unicodedata

import numpy as np
import regex

# The first two kinds make up words, and the last four depend on their neighbours.
MARK, LETTER, SYMBOL, UNSPACED, SPACE, APOSTROPHE, EMOJI, FLAG_HALF, JOINER = range(9)
CODE_BITS = 21
MAX_FOLD = 3

CHARACTER = np.dtype(
    [
        ("fold", np.uint64),  # up to MAX_FOLD codes, lowest bits first; 0 calls for `normalize`
        ("plain", np.uint32),  # its fold, if that is one character that no neighbour affects
        ("kind", np.uint8),
        ("reach", np.uint8),  # a token that it begins takes in the kinds below this; 0 begins none
        # Composing can only change a pair if the first one's pull exceeds the second one's hold.
        ("pull", np.uint8),
        ("hold", np.uint8),
    ],
    align=True,
)
CHARACTERS = np.zeros(sys.maxunicode + 1, CHARACTER)

UNSPACED_PATTERN = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Bopomofo}\p{Yi}ー\p{lb=SA}]"

_DROPPED = 1 << CODE_BITS  # not zero, yet it starts with no code point
_FIRM = 255  # the hold of a character that never composes with the one before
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
    APOSTROPHE: "'",
    SYMBOL: r".",
}
_KIND = regex.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()))
_BLANK = regex.compile(r"[\p{Control}\p{Surrogate}]")
_INVISIBLE = regex.compile(rf"(?![{_ZWJ}{_TAGS}])\p{{Default_Ignorable_Code_Point}}")
_NEEDS_CONTEXT = regex.compile(rf"[\P{{ccc=0}}\p{{NFC_QC=Maybe}}{_ZWJ}]")
_ALWAYS_COMPOSED = regex.compile(rf"(?=\p{{NFC_QC=Maybe}})[\P{{ccc=0}}\p{{dt=Canonical}}]|{_ZWJ}")
_IDLE_JOINER = regex.compile(rf"{_ZWJ}(?!\p{{Extended_Pictographic}})")
_SAME_AS = str.maketrans({"’": "'", "ʼ": "'", "İ": "i"})


class _Folded(dict[int, str]):
    """The fold of each character met so far, for `str.translate`."""

    def __missing__(self, code: int) -> str:
        folded = unicodedata.normalize("NFKC", chr(code)).translate(_SAME_AS).casefold()
        folded = visible(unicodedata.normalize("NFKC", folded).translate(_SAME_AS))
        _enter(chr(code), folded)
        if len(self) > 20_000:  # a cache, and so bounded
            self.clear()
        self[code] = folded
        return folded


def _enter(character: str, folded: str) -> None:
    """Fill in `CHARACTERS`. The folds come last, as a kernel may be reading it."""
    for each in folded:
        CHARACTERS[["kind", "reach", "pull", "hold"]][ord(each)] = _traits(each)
    entry = CHARACTERS[ord(character)]
    changed_mark = unicodedata.combining(character) and folded != character
    if len(folded) > MAX_FOLD or changed_mark or _ALWAYS_COMPOSED.search(character + folded):
        return
    if len(folded) == 1:
        target = CHARACTERS[ord(folded)]
        entry["kind"], entry["reach"] = target["kind"], target["reach"]
        if target["kind"] < APOSTROPHE and target["hold"] == _FIRM:
            entry["plain"] = ord(folded)
    entry["fold"] = sum(ord(c) << CODE_BITS * i for i, c in enumerate(folded)) or _DROPPED


def _traits(character: str) -> tuple[int, int, int, int]:
    """The kind, reach, pull and hold of a folded character."""
    kind = list(_PATTERNS)[_KIND.match(character).lastindex - 1]  # type: ignore[union-attr, operator]
    reach = 0 if kind in (SPACE, JOINER) else 1 + (LETTER if kind <= LETTER else MARK)
    if order := unicodedata.combining(character):  # marks are sorted by this
        return kind, reach, 2 + order, 2 + order
    vowels, others = _second_halves()
    pull = 2 if _composes(character, vowels) else 1 if _composes(character, others) else 0
    return kind, reach, pull, 1 if character in vowels else 0 if character in others else _FIRM


@functools.cache
def _second_halves() -> tuple[list[str], list[str]]:
    """The characters that are not accents, yet may compose: Hangul's vowels, and the others."""
    first_planes = np.arange(2**17, dtype="<u4").tobytes().decode("utf-32-le", "ignore")
    halves = regex.findall(r"(?V1)[\p{NFC_QC=Maybe}&&\p{ccc=0}]", first_planes)
    vowels = regex.findall(r"\p{Hangul_Syllable_Type=V}", "".join(halves))
    return vowels, [half for half in halves if half not in vowels]


def _composes(character: str, halves: list[str]) -> bool:
    return not unicodedata.is_normalized("NFC", character + f" {character}".join(halves))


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
    if text.isascii() and text.isprintable():
        return text
    return _BLANK.sub(" ", _INVISIBLE.sub("", text))


def sources(text: str) -> list[tuple[int, int]]:
    """For each character of `normalize(text)`, the span of `text` that it came from."""
    folds = [_FOLDED[ord(character)] for character in set(text)]
    if set(map(len, folds)) == {1} and not _NEEDS_CONTEXT.search("".join(folds)):
        return list(itertools.pairwise(range(len(text) + 1)))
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
