"""The plain spelling of each character: what people type when they leave out accents and marks."""

import contextlib
import sys
import unicodedata

import numpy as np

# For each folded character: 0 if it is plain, or else its plain spelling, packed like a fold.
PLAIN = np.zeros(sys.maxunicode + 1, np.uint64)

# Combining classes of accents, points and tone marks. Voicing and vowel signs make up a word.
_OPTIONAL = {*range(1, 8), *range(10, 37), 107, 122, *range(200, 255)}
_LEFT_OUT = "'\u0640" + "".join(map(chr, range(0x1F3FB, 0x1F400)))  # and tatweel, and skin tones
_VARIANTS = str.maketrans(
    {"æ": "ae", "œ": "oe", "þ": "th", "ð": "d", "ı": "i", "ґ": "г"}
    | dict(zip("ٱىیةک", "اييهك", strict=True))
    | dict.fromkeys("‐‒–—―−", "-")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys(_LEFT_OUT, "")
)


def plain_spelling(character: str) -> str:
    """
    >>> "".join(map(plain_spelling, "łódź'ø٣"))
    'lodzo3'
    """
    if (digit := unicodedata.decimal(character, None)) is not None:
        return str(digit)
    letters = unicodedata.normalize("NFD", character)
    bare = "".join(_unadorned(c) for c in letters if unicodedata.combining(c) not in _OPTIONAL)
    return unicodedata.normalize("NFC", bare).translate(_VARIANTS)


def _unadorned(letter: str) -> str:
    """Strokes and hooks do not decompose, but a letter's name gives them away."""
    base, adorned, _ = unicodedata.name(letter, "").partition(" WITH ")
    if adorned and base.startswith(("LATIN", "CYRILLIC")):
        with contextlib.suppress(KeyError):
            return unicodedata.lookup(base)
    return letter
