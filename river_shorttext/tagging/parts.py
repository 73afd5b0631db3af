"""Which parts make up the tagger, and the kernel that gives each its turn."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from river_shorttext.blend.weights import Weights
from river_shorttext.core.arrays import Array
from river_shorttext.core.compiling import EntryPoints, inline, kernel_by_dtype
from river_shorttext.core.intrinsics import method
from river_shorttext.core.lanes import LANES, load, single, store
from river_shorttext.experts.trust import first_trust
from river_shorttext.features.rows import Rows
from river_shorttext.store.layout import Store, is_sparse
from river_shorttext.store.lookup import LABELLED, Features, Step, find
from river_shorttext.store.scoring import copy_line
from river_shorttext.store.statistics import Statistic
from river_shorttext.tagging.centroids import Centroids
from river_shorttext.tagging.counts import Counts
from river_shorttext.tagging.experts import AnyOf, Bayes, Bias, Keyword, Linear, Prior
from river_shorttext.tagging.mixer import Mixer, Rivalry, Thresholds, is_given
from river_shorttext.tagging.records import Columns, Fields
from river_shorttext.tagging.repeats import Repeats
from river_shorttext.tagging.selection import Selection
from river_shorttext.tagging.sums import Sums
from river_shorttext.tagging.turn import (
    ALL,
    ANSWER,
    BLEND,
    NOW,
    TOLD,
    TRUTH,
    TagTurn,
    Traits,
    tags_in,
)
from river_shorttext.text._records import Layout, sections

# The experts on n-grams learn from the counts as they were, before `Repeats` changes them.
_FIRST = Weights, Counts, Sums, Bias, Prior, Bayes, AnyOf, Keyword, Linear
_IN_ORDER = *_FIRST, Repeats, Selection, Centroids, Mixer, Rivalry, Thresholds
PARTS: dict[str, Any] = {kind.__name__: kind for kind in _IN_ORDER}

_NOW_SIZE = NOW.itemsize // 8
_METHODS = "prepare", "score", "revise", "judge", "learn"
_prepare, _score, _revise, _judge, _learn = map(method, _METHODS)


def assemble(
    names: Iterable[str], dim: int, has_encoder: bool, megabytes: float, layout: Layout
) -> tuple[tuple[Any, ...], list[Statistic]]:
    """New parts for vectors of this size, and all that they declare."""
    chosen = {PARTS[name] for name in names} - (set() if dim else {Centroids})
    parts, statistics, traits = list[Any](), list[Statistic](), list[Traits]()
    if layout.fields > 1:
        parts.append(Fields(first_trust(layout.fields)))
    if layout.columns:
        parts.append(Columns.of(layout.columns))
    for kind in PARTS.values():
        if kind in chosen or not hasattr(kind, "traits"):
            fields = kind.arrays(dim) if hasattr(kind, "arrays") else {}
            if hasattr(kind, "traits"):
                fields["expert"] = len(traits)
                traits.append(kind.traits())
            parts.append(kind(**fields))
            statistics += kind.declares() if hasattr(kind, "declares") else []
    return tuple(parts), statistics + Mixer.declares_for(traits)


@functools.cache
def kernel_for(kinds: tuple[type, ...]) -> EntryPoints:
    """The kernel is compiled for each choice of parts."""
    return EntryPoints(_run)


@kernel_by_dtype
def _run(
    table: Store,
    state: Array,
    parts: Any,
    rows: Rows,
    told: Rows,
    step: Step,
    start: int,
    stop: int,
) -> int:
    """`told` has the tags of each row, as ids with the value 1 or 0, and ALL if it is complete.

    The probability of a tag that is not given comes out negative.
    """
    spare, space, dim = step.scratch.spare, step.scratch.scores, rows.vectors.shape[1]
    now, chosen = space[-1, :_NOW_SIZE].view(NOW)[0], space[-2].view(np.int64)
    scores = space.view(np.float32).reshape(2 * len(space), space.shape[1])
    for row in range(start, stop):
        found = find(table, rows, step, row, start, stop, False)
        if found.blocked and not len(step.best):
            return row
        span, (places, values, size) = (
            slice(rows.offsets[row], rows.offsets[row + 1]),
            found.features,
        )
        _, first_note, first_key = sections(rows.ids[span], rows.values[span])
        # The first key covers the metadata too. If its value has become 0, it found no room.
        now.text = places[first_key] if first_key < size and values[first_key] else 0
        features, vector = Features(places, values, first_note), rows.vectors[row if dim else 0]
        arrays, notes = (
            (spare, spare[size:], spare[2 * size :]),
            rows.ids[span][first_note:first_key],
        )
        turn = TagTurn(table, state[0], now, scores, chosen, features, *arrays, vector, notes)
        if row == start or step.weights[row - 1] > 0:
            _prepare(parts, turn)
        _score(parts, turn)
        if len(step.best):
            copy_line(table, scores[BLEND], scores[ANSWER])
            _revise(parts, turn)
            for lane in range(0, table.width, LANES):
                sign = 2 * is_given(turn, ANSWER, lane) - 1
                store(step.probabilities[row], lane, load(scores[ANSWER], lane) * sign)
        if found.blocked:
            return row
        if step.weights[row] > 0:
            now.weight, now.target, now.source = step.weights[row], ALL, LABELLED
            _read_tags(turn, told, row)
            _judge(parts, turn)
            _learn(parts, turn)
    return stop


@inline
def _read_tags(turn: TagTurn, told: Rows, row: int) -> None:
    table, now, scores = turn.table, turn.now, turn.scores
    first, end = told.offsets[row], told.offsets[row + 1]
    is_list = told.ids[first] == ALL
    # A sparse table would have to list all the false tags of a full dict.
    now.is_complete = is_list or (is_sparse(table) and end - first == table.classes - 1)
    for lane in range(0, table.width, LANES):
        store(scores[TRUTH], lane, single(0))
        store(scores[TOLD], lane, tags_in(table, lane) * is_list)
    for at in range(first + is_list, end):
        scores[TRUTH, told.ids[at]], scores[TOLD, told.ids[at]] = told.values[at], 1
