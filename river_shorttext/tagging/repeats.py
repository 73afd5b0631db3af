from typing import NamedTuple

import numpy as np

from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, load, maximum, single, store
from river_shorttext.store.layout import claim_class, class_at, index_of, row_at, value_for
from river_shorttext.store.statistics import Statistic
from river_shorttext.tagging.counts import count, tidy_features
from river_shorttext.tagging.turn import (
    ALL,
    ANSWER,
    HELD,
    MOVED,
    NEWS,
    REMEMBERED,
    TESTS,
    TOLD,
    TRUTH,
    TagTurn,
    is_positive,
    tags_in,
)

_AUTHORITY = 0.86  # enough to pass any threshold
_SLOWEST = 0.05


class Repeats(NamedTuple):
    """A text counts once, however often and in however many parts its tags come. It keeps them.

    The whole text's feature holds what the text has added to the counts. For a tag, its `z` is 1
    once the tag was named, and `root` is how often it changed. For ALL, `root` is the text's
    weight, and `asked` is the last row that settled all its tags.
    """

    @staticmethod
    def declares() -> list[Statistic]:
        return [Statistic("arrival", "class", shards="leader", classes="drop")]  # in rows

    @inline
    def score(self, turn: TagTurn) -> None:
        table, state, now, scores = turn.table, turn.state, turn.now, turn.scores
        row = row_at(table, now.text)
        now.counted = value_for(row, state.root, ALL) if now.text else 0.0
        settled = value_for(row, state.asked, ALL) if now.counted else 0.0
        for lane in range(0, table.width, LANES):
            older = single(settled) - single(load(table.totals[state.arrival], lane))
            store(scores[REMEMBERED], lane, is_positive(older) * tags_in(table, lane))
            store(scores[HELD], lane, single(0))
        for position in range(row.size if now.counted else 0):
            tag = class_at(row, position)
            if tag != ALL and row.numbers[index_of(row, state.z, position)]:
                held = row.numbers[index_of(row, state.counts, position)] / now.counted
                scores[REMEMBERED, tag], scores[HELD, tag] = 1, min(held, 1.0)

    @inline
    def revise(self, turn: TagTurn) -> None:
        scores = turn.scores
        for lane in range(0, turn.table.width if turn.now.counted else 0, LANES):
            answer, authority = load(scores[ANSWER], lane), load(scores[REMEMBERED], lane)
            answer += (load(scores[HELD], lane) - answer) * authority * _AUTHORITY
            store(scores[ANSWER], lane, answer)

    @inline
    def judge(self, turn: TagTurn) -> None:
        scores = turn.scores
        is_unseen = not _has(turn, turn.state.counts, ALL)  # or else it counts against every tag
        for lane in range(0, turn.table.width, LANES):
            first = load(scores[TOLD], lane) * (1 - load(scores[REMEMBERED], lane))
            change = load(scores[TRUTH], lane) - load(scores[HELD], lane)
            changed = is_positive(change * change - 0.25)
            store(scores[MOVED], lane, single(0))
            store(scores[TESTS], lane, first * is_unseen)
            store(scores[NEWS], lane, maximum(first, changed * load(scores[TOLD], lane)))

    @inline
    def learn(self, turn: TagTurn) -> None:
        """Bring the counts to the latest tags: at once, or slowly if a tag comes and goes."""
        table, state, now, scores = turn.table, turn.state, turn.now, turn.scores
        weight = max(now.counted, now.weight * (1 - now.caution))
        settled = now.background * weight
        if now.counted:
            settled = _has(turn, state.counts, ALL) * weight / now.counted
        settled = weight if now.is_complete else settled
        count(turn, ALL, _change(turn, state.counts, ALL, settled), 0.0)
        _note(turn, state.root, ALL, weight)
        if now.is_complete:
            _note(turn, state.asked, ALL, state.rows_learnt)
        for tag in range(1, table.classes):
            truth, held, is_told = scores[TRUTH, tag], scores[HELD, tag], scores[TOLD, tag]
            if not (truth or (is_told and not now.is_complete) or _has(turn, state.z, tag)):
                continue
            if is_told and scores[REMEMBERED, tag]:
                changes = _has(turn, state.root, tag)
                _note(turn, state.root, tag, changes + (abs(truth - held) > 0.5))
                held += (truth - held) * max(1 / (1 + 0.35 * changes), _SLOWEST)
            elif is_told:
                held = truth
            more = scores[MOVED, tag] = _change(turn, state.counts, tag, held * weight)
            count(turn, tag, more, _change(turn, state.asked, tag, weight - settled))
            _note(turn, state.z, tag, 1.0)
        tidy_features(turn)


@inline
def _change(turn: TagTurn, plane: int, tag: int, number: float) -> float:
    """Note what the text now counts, and return how much more that is."""
    before = _has(turn, plane, tag)
    _note(turn, plane, tag, number)
    return float(np.float32(number)) - before


@inline
def _has(turn: TagTurn, plane: int, tag: int) -> float:
    return value_for(row_at(turn.table, turn.now.text), plane, tag) if turn.now.counted else 0.0


@inline
def _note(turn: TagTurn, plane: int, tag: int, number: float) -> None:
    if turn.now.text:
        row, position = claim_class(turn.table, turn.now.text, tag)
        if position >= 0:
            row.numbers[index_of(row, plane, position)] = number
