"""The kernel that puts a record's fields and metadata into one row.

A row holds, in this order:

    for each field     its n-grams, which all fields share, and then its own first words
    for each column    a category, or the ever narrower ranges that a number lies in
    the notes          where each of those groups ends: first the columns, then the fields
    the keys           for the record if it has metadata, and for its texts; both of value -1

A note has the value 0, so no table stores it. Its id is twice the position, and so even, which no
feature's id is. Its upper half counts a field's own words. A record without words has no keys.
"""

import math
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ids
from river_shorttext.core.compiling import anywhere, inline, kernel
from river_shorttext.features.identity import EMPTY_PART, NO_ID, chain
from river_shorttext.features.rows import Rows, place
from river_shorttext.text._ngrams import text_id
from river_shorttext.text._scan import Tokens
from river_shorttext.text.metadata import CATEGORY, MISSING

_FEWEST_OWN, _MOST_OWN, _OWN_VALUE = 4, 32, 0.6
# A field says what it is about early on. The n-grams after the opening ones count less and less.
_OPENING, _FAINTEST = 50, 0.2
_FULL_VOICE = 30  # the most that the squares of its values add up to

# A range is all floats that agree in their sign, their exponent and so many bits after it.
_PRECISIONS = np.array([-11, -2, 0, 2, 4, 7, 10, 13, 16, 19, 22, 52])
RANGES = len(_PRECISIONS)
_WRAP = np.uint64(251)  # the narrow ranges repeat, so that a column has only so many
_OWN, _COLUMN = np.uint64(1), np.uint64(2**32)


class Layout(NamedTuple):
    fields: int
    columns: int
    keyed: bool

    @property
    def is_plain(self) -> bool:
        return self.fields == 1 and not self.columns

    @property
    def notes(self) -> int:
        return self.fields + self.columns

    def most_added(self, tokens: int, records: int) -> int:
        """How many more features than n-grams so many records can have."""
        own = min(tokens, records * self.fields * _MOST_OWN)
        return own + records * (self.columns * RANGES + self.notes + 2)


@anywhere
def own_words(ngrams: int, fields: int) -> int:
    """How many of a field's first words are its own. More would cost time, and gain nothing."""
    return min(max(2 * ngrams // 5, _FEWEST_OWN), _MOST_OWN) if fields > 1 else 0


@anywhere
def field_span(notes: Ids, field: int, fields: int) -> tuple[int, int, int]:
    """Where a field starts, where its own words start, and where those stop."""
    at = len(notes) - fields + field
    stop, own_words = _position(notes[at]), np.int64(notes[at]) >> 32
    return _position(notes[at - 1]) if field else 0, stop - own_words, stop  # type: ignore[return-value]


@anywhere
def sections(ids: Ids, values: Floats) -> tuple[int, int, int]:
    """Where the text's features stop in any row, and where its notes start and stop."""
    stop = len(ids)
    while stop and values[stop - 1] < 0:
        stop -= 1
    start = stop
    while start and not ids[start - 1] & np.uint64(1):
        start -= 1
    return _position(ids[stop - 1]) if start < stop else stop, start, stop


@anywhere
def column_span(notes: Ids, column: int) -> tuple[int, int]:
    return _position(notes[column - 1 if column else len(notes) - 1]), _position(notes[column])


@anywhere
def _position(note: np.uint64) -> int:
    return (np.int64(note) & 0xFFFFFFFF) >> 1  # type: ignore[return-value]


class Sources(NamedTuple):
    """The texts are those of the first field for all records, then those of the second."""

    texts: Tokens
    ngrams: Rows
    codes: Ids  # of the metadata, by column and record
    ends: Ids  # room for the notes
    seen: Array  # a hash table for `place`


def sources_for(texts: Tokens, ngrams: Rows, codes: Ids, layout: Layout) -> Sources:
    ends, seen = np.empty(layout.notes, np.uint64), np.empty(8 * _MOST_OWN, np.int32)
    return Sources(texts, ngrams, codes, ends, seen)


@kernel
def assemble(sources: Sources, layout: Layout, out: Rows) -> None:
    texts, ngrams, codes, ends, seen = sources
    records, size = len(out.offsets) - 1, 0
    for slot in range(len(seen)):
        seen[slot] = 0
    for record in range(records):
        start, key = size, NO_ID
        for field in range(layout.fields):
            text = field * records + record
            tokens = texts.tokens[texts.offsets[text] : texts.offsets[text + 1]]
            copied = _copy(ngrams, text, layout.fields > 1, out.ids[size:], out.values[size:])
            size += copied
            own, first = _OWN + np.uint64(2 * field), size
            for token in tokens[: own_words(copied, layout.fields)]:
                out.values[size] = _OWN_VALUE
                size += place(out.ids, first, size, chain(own, token.hash), seen) == size
            if layout.fields > 1 and size - first + copied > _FULL_VOICE:
                _temper(out.values[first - copied : size])
            ends[layout.columns + field] = size - start + ((size - first) << 31)
            key = chain(key + own, text_id(tokens)) if len(tokens) else key
        whole = key
        for column in range(layout.columns):
            code, name = codes[column, record], _COLUMN * np.uint64(column + 1)
            size += _describe(code, name, out.ids[size:], out.values[size:])
            ends[column], whole = size - start, chain(whole, code)
        for end in ends:
            out.ids[size], out.values[size] = end << np.uint64(1), 0.0
            size += 1
        if layout.keyed and key and layout.columns:
            out.ids[size], out.values[size] = whole, -1.0
            size += 1
        if layout.keyed and key:
            out.ids[size], out.values[size] = key, -1.0
            size += 1
        out.offsets[record + 1] = size


@inline
def _copy(ngrams: Rows, text: int, is_one_of_many: bool, ids: Ids, values: Floats) -> int:
    """Among several fields, an n-gram counts once at most, or else a pasted log would decide."""
    span = slice(ngrams.offsets[text], ngrams.offsets[text + 1])
    own_ids, own_values = ngrams.ids[span], ngrams.values[span]
    most = 1.0 if is_one_of_many else math.inf
    for at in range(len(own_ids)):
        ids[at], values[at] = own_ids[at], min(own_values[at], most)
    for at in range(_OPENING, len(own_ids) if is_one_of_many else 0):
        values[at] *= max(math.sqrt(_OPENING / at), _FAINTEST)
    return len(own_ids)


@inline
def _temper(values: Floats) -> None:
    """Until a long field has earned more trust, it says no more than a sentence would."""
    squares = 0.0
    for value in values:
        squares += value * value
    for at in range(len(values) if squares > _FULL_VOICE else 0):
        values[at] *= math.sqrt(_FULL_VOICE / squares)


@inline
def _describe(code: np.uint64, column: np.uint64, ids: Ids, values: Floats) -> int:
    """Write the features of a metadata value, the widest first, and return how many they are."""
    if code == np.uint64(MISSING):
        return 0
    if code >> np.uint64(48) == np.uint64(CATEGORY >> 48) or not code:
        ids[0], values[0] = chain(chain(EMPTY_PART, column), code), 1.0
        return 1
    whole_bits = np.int64(code >> np.uint64(52) & np.uint64(0x7FF)) - 1023
    is_whole = whole_bits >= 52 or (whole_bits >= 0 and not code << np.uint64(12 + whole_bits))
    count = 0
    for precision in _PRECISIONS[: RANGES if is_whole else RANGES - 1]:
        bits = code >> np.uint64(52 - precision)
        count += 1
        name = chain(EMPTY_PART, column + np.uint64(count))
        is_exact = is_whole and precision >= min(whole_bits, 52)
        ids[count - 1] = chain(name, bits if is_exact or precision < 7 else bits % _WRAP)
        if is_exact:
            break
    for at in range(count):
        values[at] = 1 / math.sqrt(count)
    return count
