"""The table from which kernels learn each character's fold, and the part it plays in a token.

It is filled in as characters are met, which keeps start-up short.
"""

import functools
import sys
import unicodedata

import numpy as np
import regex

from river_shorttext.text.emoji import EMOJI_PATTERN
from river_shorttext.text.spellings import PLAIN, plain_spelling

# The first two kinds make up words, and the last four depend on their neighbours.
MARK, LETTER, SYMBOL, UNSPACED, SPACE, APOSTROPHE, EMOJI, FLAG_HALF, JOINER = range(9)
CODE_BITS = 21
CODE_MASK = np.uint64(2**CODE_BITS - 1)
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
ZWJ = "\u200d"
TAGS = r"\U000e0020-\U000e007f"  # these spell the flags of regions, such as Scotland's
_PATTERNS = {
    JOINER: ZWJ,
    MARK: rf"[\p{{Mark}}\p{{Emoji_Modifier}}{TAGS}]",
    SPACE: r"\s",
    FLAG_HALF: r"\p{Regional_Indicator}",
    EMOJI: EMOJI_PATTERN,
    UNSPACED: UNSPACED_PATTERN,
    LETTER: r"[\p{Letter}\p{Number}_]",
    APOSTROPHE: "'",
    SYMBOL: r".",
}
_KIND = regex.compile("|".join(f"({pattern})" for pattern in _PATTERNS.values()))
_ALWAYS_COMPOSED = regex.compile(rf"(?=\p{{NFC_QC=Maybe}})[\P{{ccc=0}}\p{{dt=Canonical}}]|{ZWJ}")


def enter(character: str, folded: str) -> None:
    """Note a character and those that it folds to. Kernels may be reading, so `fold` is last."""
    for each in folded:
        CHARACTERS[["kind", "reach", "pull", "hold"]][ord(each)] = _traits(each)
        if (plain := plain_spelling(each)) != each:
            PLAIN[ord(each)] = _packed(plain)
    entry = CHARACTERS[ord(character)]
    changed_mark = unicodedata.combining(character) and folded != character
    if len(folded) > MAX_FOLD or changed_mark or _ALWAYS_COMPOSED.search(character + folded):
        return
    if len(folded) == 1:
        target = CHARACTERS[ord(folded)]
        entry["kind"], entry["reach"] = target["kind"], target["reach"]
        if target["kind"] < APOSTROPHE and target["hold"] == _FIRM:
            entry["plain"] = ord(folded)
    entry["fold"] = _packed(folded)


def _packed(characters: str) -> int:
    return sum(ord(c) << CODE_BITS * i for i, c in enumerate(characters)) or _DROPPED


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
