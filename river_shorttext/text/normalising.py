"""Normalising text, and tracing the result back to the original.

This follows Unicode's NFKC_Casefold: each character is folded on its own, then the text is
composed. Most texts need no composing, so each fold is also entered in the table that kernels read.
"""

import itertools
import unicodedata

import regex

from river_shorttext.text.characters import TAGS, ZWJ, enter
from river_shorttext.text.emoji import EMOJI_PATTERN

_BLANK = regex.compile(r"[\p{Control}\p{Surrogate}]")
_INVISIBLE = regex.compile(rf"(?![{ZWJ}{TAGS}])\p{{Default_Ignorable_Code_Point}}")
_NEEDS_CONTEXT = regex.compile(rf"[\P{{ccc=0}}\p{{NFC_QC=Maybe}}{ZWJ}]")
_IDLE_JOINER = regex.compile(f"{ZWJ}(?!{EMOJI_PATTERN})")
_SAME_AS = str.maketrans({"’": "'", "ʼ": "'", "İ": "i"})


class _Folded(dict[int, str]):
    """The fold of each character met so far, for `str.translate`."""

    def __missing__(self, code: int) -> str:
        folded = unicodedata.normalize("NFKC", chr(code)).translate(_SAME_AS).casefold()
        folded = visible(unicodedata.normalize("NFKC", folded).translate(_SAME_AS))
        enter(chr(code), folded)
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
    if ZWJ in folded:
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
            joining = folded == ZWJ and _joins_emoji(text, position)
    spans = zip(starts, [*starts[1:], len(text)], strict=True)
    return [(start, end) for start, end in spans for _ in normalize(text[start:end])]


def _joins_emoji(text: str, joiner: int) -> bool:
    following = (_FOLDED[ord(text[position])] for position in range(joiner + 1, len(text)))
    return not _IDLE_JOINER.match(ZWJ + next(filter(None, following), ""))
