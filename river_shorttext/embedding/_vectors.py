"""Kernels that match words to vectors, average them, and train vectors for new words."""

import math
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Ints
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.core.lanes import LANES, double, load, total
from river_shorttext.features.identity import NO_ID, chain
from river_shorttext.features.index import row_of
from river_shorttext.text._scan import Tokens
from river_shorttext.text.characters import APOSTROPHE, SYMBOL

# A stretch of a text: its row among the base vectors or, if that is UNKNOWN, the id of a new word.
UNIT = np.dtype(
    [("id", np.uint64), ("row", np.int64), ("start", np.int32), ("stop", np.int32)], align=True
)
UNKNOWN = -1
MAX_TOKENS = 8  # in one entry of a vocabulary
WINDOW = 5
_RATE = 0.025


class Units(NamedTuple):
    """Text `i` is made of the units from `offsets[i]` to `offsets[i + 1]`."""

    units: Array
    offsets: Ints


class Tree(NamedTuple):
    """The output layer of hierarchical softmax. `offsets` says where each word's path starts."""

    nodes: Array  # a vector for each inner node
    offsets: Ints
    points: Array  # the nodes on each path
    codes: Array  # the turn taken at each


@kernel
def entry_ids(entries: Tokens, ids: Array) -> None:
    """The id of each entry of a vocabulary, or NO_ID if no text could match it."""
    for entry in range(len(ids)):
        tokens = entries.tokens[entries.offsets[entry] : entries.offsets[entry + 1]]
        ids[entry] = NO_ID
        for token in tokens[: MAX_TOKENS if len(tokens) <= MAX_TOKENS else 0]:
            ids[entry] = chain(ids[entry], token.hash)


@kernel
def match(texts: Tokens, table: Array, vocabulary: Array, out: Units) -> None:
    """Cut texts into the longest entries that adjacent tokens spell, dropping punctuation."""
    count = out.offsets[0] = 0
    for text in range(len(texts.offsets) - 1):
        first, end = texts.offsets[text], texts.offsets[text + 1]
        while first < end:
            token, unit = texts.tokens[first], out.units[count]
            word = unit.id = chain(NO_ID, token.hash)
            unit.row, last = row_of(vocabulary, word), first
            for following in range(first + 1, min(first + MAX_TOKENS, end)):
                if texts.tokens[following].start != texts.tokens[following - 1].stop:
                    break
                word = chain(word, texts.tokens[following].hash)
                if row_of(vocabulary, word) >= 0:
                    unit.row, last = row_of(vocabulary, word), following
            unit.start, unit.stop = token.start, texts.tokens[last].stop
            kind = table[texts.characters[token.start]].kind
            count += last > first or kind not in (SYMBOL, APOSTROPHE)
            first = last + 1
        out.offsets[text + 1] = count


@kernel
def average(
    texts: Units, base: Array, new_words: Array, extension: Array, scale: float, out: Array
) -> None:
    """Write the mean vector of each text's known units to `out`, at length `scale` unless 0."""
    for text in range(len(out)):
        mean, count = out[text], 0
        for axis in range(len(mean)):
            mean[axis] = 0
        for unit in texts.units[texts.offsets[text] : texts.offsets[text + 1]]:
            if unit.row != UNKNOWN:
                _add(mean, 1.0, base[unit.row])
                count += 1
            elif row_of(new_words, unit.id) >= 0:
                _add(mean, 1.0, extension[row_of(new_words, unit.id)])
                count += 1
        factor = scale / max(math.sqrt(_dot(mean, mean)), 1e-150) if scale else 1 / max(count, 1)
        for axis in range(len(mean)):
            mean[axis] *= factor


@kernel
def train(texts: Units, rows: Ints, base: Array, tree: Tree, vectors: Array, uses: Array) -> None:
    """Move the vector `rows[i]` of each unknown unit `i` towards the base words around it.

    With a tree this is the skip-gram step, with the tree frozen. Without one, the vector is the
    running mean of its contexts.
    """
    for text in range(len(texts.offsets) - 1):
        first, end = texts.offsets[text], texts.offsets[text + 1]
        for centre in range(first, end):
            if rows[centre] < 0:
                continue
            vector = vectors[rows[centre]]
            around = texts.units[max(centre - WINDOW, first) : min(centre + WINDOW + 1, end)]
            uses[rows[centre]] += 1
            if len(tree.nodes):
                _skip_gram(vector, around, tree)
            else:
                _blend_in(vector, around, base, 1 / uses[rows[centre]])


@inline
def _skip_gram(vector: Array, around: Array, tree: Tree) -> None:
    for unit in around:
        if unit.row != UNKNOWN:
            for step in range(tree.offsets[unit.row], tree.offsets[unit.row + 1]):
                node = tree.nodes[tree.points[step]]
                chance = 1 / (1 + math.exp(-_dot(node, vector)))
                _add(vector, np.float32(_RATE * (1.0 - tree.codes[step] - chance)), node)


@inline
def _blend_in(vector: Array, around: Array, base: Array, share: float) -> None:
    known = 0
    for unit in around:
        known += unit.row != UNKNOWN
    for axis in range(len(vector)):
        vector[axis] *= 1 - share
    for unit in around:
        if unit.row != UNKNOWN:
            _add(vector, share / known, base[unit.row])


@inline
def _add(target: Array, factor: float | np.float32, source: Array) -> None:
    for axis in range(len(target)):
        target[axis] += factor * source[axis]


@inline
def _dot(a: Array, b: Array) -> float:
    whole, sums = len(a) // LANES * LANES, double(0)
    for axis in range(0, whole, LANES):
        sums += load(a, axis) * load(b, axis)
    product: float = total(sums)
    for axis in range(whole, len(a)):
        product += a[axis] * b[axis]
    return product
