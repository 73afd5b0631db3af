"""Which parts make up the blend, and the kernel that gives each its turn."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from river_shorttext.blend.fields import Fields
from river_shorttext.blend.head_start import HeadStart
from river_shorttext.blend.metadata import Metadata
from river_shorttext.blend.mixer import Mixer
from river_shorttext.blend.novelty import Novelty, familiarity
from river_shorttext.blend.repeats import Repeats
from river_shorttext.blend.rerouting import Rerouting
from river_shorttext.blend.selection import Selection
from river_shorttext.blend.short_memory import ShortMemory
from river_shorttext.blend.shortcut import Shortcut
from river_shorttext.blend.sure_mistakes import SureMistakes
from river_shorttext.blend.watch import Watch, newness
from river_shorttext.blend.weights import Weights
from river_shorttext.core.arrays import Array
from river_shorttext.core.compiling import EntryPoints, kernel_by_dtype
from river_shorttext.core.intrinsics import method
from river_shorttext.core.lanes import LANES, double, store
from river_shorttext.experts.centroids import Centroids
from river_shorttext.experts.complement import Complement
from river_shorttext.experts.counts import Counts
from river_shorttext.experts.linear import Linear
from river_shorttext.experts.multinomial import Multinomial
from river_shorttext.experts.neighbours import Neighbours
from river_shorttext.experts.ngram_blend import NgramBlend
from river_shorttext.experts.prior import Prior
from river_shorttext.experts.space import Space
from river_shorttext.experts.trust import first_trust
from river_shorttext.experts.turn import (
    ANSWER,
    BLEND,
    FIRST_EXPERT,
    LEANING,
    NOW,
    SCALES,
    SHARES,
    Traits,
    Turn,
)
from river_shorttext.experts.vector import Vector
from river_shorttext.features.rows import Rows
from river_shorttext.store.layout import Store
from river_shorttext.store.lookup import (
    FAMILIARITY,
    FINDINGS,
    GUESSED,
    IS_SURE,
    LABELLED,
    NEWNESS,
    SCORE_LINES,
    WAS_LEARNT,
    Features,
    Scratch,
    Step,
    find,
)
from river_shorttext.store.scoring import copy_line, give_answer
from river_shorttext.store.statistics import Statistic
from river_shorttext.text._records import Layout, sections

EXPERTS = Prior, Multinomial, Complement, Linear, Vector
_GUARDS = Weights, Repeats, Rerouting, Selection, SureMistakes, Novelty, ShortMemory, Watch
_FIRST_STAGE = *_GUARDS, Counts, *EXPERTS, HeadStart, Mixer
# With an encoder, the first stage reads only n-grams, so that it can answer alone.
_SECOND_STAGE = Shortcut, Space, NgramBlend, Centroids, Neighbours, Vector, Prior, Mixer
_ALWAYS = Weights, Counts, Space, NgramBlend, Mixer
PARTS: dict[str, Any] = {kind.__name__: kind for kind in (*_FIRST_STAGE, *_SECOND_STAGE)}

_NOW_SIZE = NOW.itemsize // 8  # it takes the last line of the scratch space
_score, _revise, _judge, _learn = map(method, ("score", "revise", "judge", "learn"))


def assemble(
    names: Iterable[str], dim: int, has_encoder: bool, megabytes: float, layout: Layout
) -> tuple[tuple[Any, ...], list[Statistic]]:
    """New parts for vectors of this size, and all that they declare."""
    chosen = {PARTS[name] for name in names} | {*_ALWAYS}
    first = [kind for kind in _FIRST_STAGE if kind is not Vector or (dim and not has_encoder)]
    stages: list[Any] = [first, _SECOND_STAGE] if dim and has_encoder else [first]
    statistics: list[Statistic] = []
    parts, traits = [], [list[Traits]() for _ in stages]
    for stage, (kinds, experts) in enumerate(zip(stages, traits, strict=True)):
        for kind in filter(chosen.__contains__, kinds):
            fields = kind.arrays(dim, megabytes) if hasattr(kind, "arrays") else {}
            if hasattr(kind, "traits"):
                fields["line"] = FIRST_EXPERT + LANES * stage + len(experts)
                experts.append(kind.traits())
            parts.append(Mixer(LANES * stage, len(experts)) if kind is Mixer else kind(**fields))
            statistics += kind.declares() if hasattr(kind, "declares") else []
    if not layout.is_plain:  # one kernel serves all records
        parts = [Fields(first_trust(layout.fields)), *parts, Metadata.of(layout.columns)]
        statistics += Fields.declares() + Metadata.declares()
    statistics = Mixer.declares_for(traits) + Watch.declares() + statistics
    return tuple(parts), list({each.name: each for each in statistics}.values())


def is_sure(step: Step) -> bool:
    """Whether the first stage answered alone, in the last row of this step."""
    return bool(step.scratch.scores[SCORE_LINES - 1, :_NOW_SIZE].view(NOW)[0]["is_sure"])


@functools.cache
def kernel_for(kinds: tuple[type, ...]) -> EntryPoints:
    """The kernel is compiled for each choice of parts."""
    return EntryPoints(_run)


@kernel_by_dtype
def _run(
    table: Store, state: Array, parts: Any, rows: Rows, step: Step, start: int, stop: int
) -> int:
    listings, places, values, spare, scores = step.scratch
    dim, now = rows.vectors.shape[1], scores[SCORE_LINES - 1, :_NOW_SIZE].view(NOW)[0]
    axes, shares = Features(places, values, dim), scores[SHARES].view(np.float32)
    step = Step(
        *step[:4], Scratch(listings, places[dim:], values[dim:], spare, scores), step.source
    )
    for lane in range(0, table.width, LANES):
        store(scores[LEANING], lane, double(0))
    for row in range(start, stop):
        found = find(table, rows, step, row, start, stop, False)
        if found.blocked and not len(step.best):
            return row
        own, own_values, size = found.features
        span = slice(rows.offsets[row], rows.offsets[row + 1])
        ids = rows.ids[span]
        text_size, first_note, first_key = sections(ids, rows.values[span])
        # A key whose value has become 0 found no room in the table.
        now.text = own[size - 1] if size > first_key and own_values[size - 1] else 0
        now.record = own[size - 2] if size > first_key + 1 and own_values[size - 2] else 0
        now.counted, now.humility, now.authority = 0, 1, 1
        now.has_vector, now.nearness, now.is_sure = False, -1, False
        now.used, now.is_learnt, now.needs_answer = found.used, step.weights[row] > 0, False
        store(scores[SCALES], FIRST_EXPERT, double(1))
        store(scores[SCALES], FIRST_EXPERT + LANES, double(1))
        features, room = Features(own, own_values, text_size), size + LANES
        arrays = spare, spare[room:], spare[2 * room :], spare[3 * room :]
        vector, notes = rows.vectors[row if dim else 0], ids[first_note:first_key]
        turn = Turn(
            table, state[0], now, scores, shares, features, *arrays, vector, axes, ids, notes
        )
        _score(parts, turn)
        if len(step.best) or now.needs_answer:
            copy_line(table, scores[BLEND if now.is_sure else now.blend], scores[ANSWER])
            _revise(parts, turn)
        if len(step.best):
            give_answer(table, scores[ANSWER], step, row)
        if step.best.shape[1] == FINDINGS:
            best = step.best[row]
            best[FAMILIARITY], best[IS_SURE] = familiarity(turn), now.is_sure
            best[WAS_LEARNT], best[NEWNESS] = now.counted > 0, newness(turn)
        if found.blocked:
            return row
        if now.is_learnt:
            now.label, now.target, now.weight = (
                step.targets[row],
                step.targets[row],
                step.weights[row],
            )
            now.answer, now.confidence = now.top, scores[now.blend, now.top]
            now.source, is_first_sight = step.source, step.source == LABELLED and not now.counted
            now.is_news, now.is_test = True, now.informed and table.classes > 1 and is_first_sight
            # A linear expert could not take a guess back, and would be slow to unlearn it.
            now.mixed, now.fairness = step.source != GUESSED, is_first_sight
            now.suspicion = now.mistake = now.caution = now.prior_caution = 0
            now.new_meaning, now.is_orphan, now.repeats_label = -1, False, False
            _judge(parts, turn)
            _learn(parts, turn)
    return stop
