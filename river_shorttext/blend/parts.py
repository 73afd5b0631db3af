"""Which parts make up the blend, and the kernel that gives each its turn."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from river_shorttext.blend.head_start import HeadStart
from river_shorttext.blend.mixer import Mixer
from river_shorttext.blend.repeats import Repeats
from river_shorttext.blend.rerouting import Rerouting
from river_shorttext.blend.selection import Selection
from river_shorttext.blend.weights import Weights
from river_shorttext.core.arrays import Array
from river_shorttext.core.compiling import fixed_by_first_call, kernel_by_dtype
from river_shorttext.core.intrinsics import method
from river_shorttext.core.lanes import LANES, double, store
from river_shorttext.experts.complement import Complement
from river_shorttext.experts.counts import Counts
from river_shorttext.experts.linear import Linear
from river_shorttext.experts.multinomial import Multinomial
from river_shorttext.experts.prior import Prior
from river_shorttext.experts.turn import (
    ANSWER,
    BLEND,
    FIRST_EXPERT,
    LEANING,
    NOW,
    SCALES,
    SHARES,
    Turn,
)
from river_shorttext.experts.vector import Vector
from river_shorttext.features.rows import Rows
from river_shorttext.store.layout import Store
from river_shorttext.store.lookup import SCORE_LINES, Features, Scratch, Step, find
from river_shorttext.store.scoring import copy_line, give_answer
from river_shorttext.store.statistics import Statistic

EXPERTS = Prior, Multinomial, Complement, Linear, Vector
_IN_ORDER = Weights, Repeats, Rerouting, Selection, Counts, *EXPERTS, HeadStart, Mixer
PARTS: dict[str, Any] = {kind.__name__: kind for kind in _IN_ORDER}

_NOW_SIZE = NOW.itemsize // 8  # it takes the last line of the scratch space
_score, _revise, _judge, _learn = map(method, ("score", "revise", "judge", "learn"))


def assemble(names: Iterable[str], dim: int) -> tuple[tuple[Any, ...], list[Statistic]]:
    """New parts for vectors of this size, and all that they declare."""
    chosen = {PARTS[name] for name in names} | {Weights, Counts, Mixer}
    kinds = [kind for kind in PARTS.values() if kind in chosen and (dim or kind is not Vector)]
    experts = [kind for kind in kinds if kind in EXPERTS]
    parts, statistics = [], Mixer.declares_for([kind.traits() for kind in experts])
    for kind in kinds:
        fields = kind.arrays(dim) if hasattr(kind, "arrays") else {}
        if kind in experts:
            fields["line"] = FIRST_EXPERT + experts.index(kind)
        parts.append(kind(**fields))
        statistics += kind.declares() if hasattr(kind, "declares") else []
    return tuple(parts), list({each.name: each for each in statistics}.values())


@functools.cache
def kernel_for(kinds: tuple[type, ...]) -> Callable[..., int]:
    """The kernel is compiled for each choice of parts."""
    return fixed_by_first_call(_run)


@kernel_by_dtype
def _run(
    table: Store, state: Array, parts: Any, rows: Rows, step: Step, start: int, stop: int
) -> int:
    listings, places, values, spare, scores = step.scratch
    dim, now = rows.vectors.shape[1], scores[SCORE_LINES - 1, :_NOW_SIZE].view(NOW)[0]
    axes, shares = Features(places, values, dim), scores[SHARES].view(np.float32)
    step = Step(*step[:4], Scratch(listings, places[dim:], values[dim:], spare, scores))
    for lane in range(0, table.width, LANES):
        store(scores[LEANING], lane, double(0))
    for row in range(start, stop):
        found = find(table, rows, step, row, start, stop, False)
        if found.blocked and not len(step.best):
            return row
        own, own_values, size = found.features
        has_text = size > 0 and own_values[size - 1] < 0  # the whole text's feature comes last
        now.text, now.counted, now.humility = own[size - 1] if has_text else 0, 0, 1
        store(scores[SCALES], FIRST_EXPERT, double(1))
        features, room = Features(own, own_values, size - has_text), size + LANES
        notes = spare, spare[room:], spare[2 * room :], spare[3 * room :]
        vector = rows.vectors[row if dim else 0]
        turn = Turn(table, state[0], now, scores, shares, features, *notes, vector, axes)
        _score(parts, turn)
        if len(step.best):
            copy_line(table, scores[BLEND], scores[ANSWER])
            _revise(parts, turn)
            give_answer(table, scores[ANSWER], step, row)
        if found.blocked:
            return row
        if step.weights[row] > 0:
            now.label, now.target, now.weight = (
                step.targets[row],
                step.targets[row],
                step.weights[row],
            )
            now.answer, now.confidence = now.top, scores[BLEND, now.top]
            now.is_news, now.is_test = True, now.informed and table.classes > 1 and not now.counted
            now.mixed, now.fairness = 1, now.counted == 0
            now.suspicion = now.mistake = now.caution = now.prior_caution = 0
            _judge(parts, turn)
            _learn(parts, turn)
    return stop
