import math
from typing import NamedTuple

import numpy as np

from river_shorttext.blend import repeats
from river_shorttext.blend.mixer import untested
from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, Lanes, double, load, log, single, store, total
from river_shorttext.experts.counts import halve, share_learnt
from river_shorttext.experts.turn import BLEND, CHOSEN, TILT, Turn
from river_shorttext.features.index import cool
from river_shorttext.store.layout import Row, add_to, read, row_at, row_sum, value_for
from river_shorttext.store.lookup import LABELLED, Features
from river_shorttext.store.scoring import add_up, line_sum, slope_along, softmax
from river_shorttext.store.statistics import Statistic
from river_shorttext.text._records import RANGES, column_span

_VALUES, _SQUARES = range(2)  # of the gradients
_TRUST = RANGES  # it follows the smoothings
_FIRST_SMOOTHINGS = [20.0] + [60.0] * (RANGES - 1)  # in rows
_LEAST_SMOOTHING, _MOST_SMOOTHING, _MOST_TRUST = 0.3, 1e5, 2.0
_SMOOTHING_RATE, _TRUST_RATE, _FADING = 0.7, 0.2, 0.9995
_DISPUTED = 5.0  # a text counts each time if one in so many of its labels differs
_UNPROVEN = 0.1  # the smoothing that a row adds if it cannot test a number
_FLOOR = 0.01  # no value rules a class out
_MEMORY = 2.0**-9  # of `max_count`: a value's counts are halved sooner, as its meaning may drift


class Metadata(NamedTuple):
    """Multiplies each class's probability by how much commoner it is with the record's values.

    A number's ranges are nested, and each one's shares are smoothed towards those of the one around
    it. The smoothing is learnt for each column and depth, and grows until noise has no effect. So
    is a trust in each column, which falls if the text or another column says the same.
    """

    column_trust: Floats  # by column, then as the constants above say

    @staticmethod
    def of(columns: int) -> "Metadata":
        return Metadata(
            np.tile([[*_FIRST_SMOOTHINGS, 0.35], [1.0] * (RANGES + 1)], (columns, 1, 1))
        )

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            *repeats.Repeats.declares(),
            Statistic("records", "class"),  # the weight of those whose metadata was counted
            # How often a known text kept its label against its new metadata, and in how many tests.
            Statistic("text_wins", first=1.0, shards="mean"),
            Statistic("text_tests", first=1.0),
        ]

    @inline
    def score(self, turn: Turn) -> None:
        table, now, scores = turn.table, turn.now, turn.scores
        now.objection = 0
        for lane in range(0, table.width, LANES):
            store(scores[TILT], lane, double(0))
        if not (len(turn.notes) and len(self.column_trust) and table.classes > 1):
            return
        for column in range(len(self.column_trust)):
            start, stop = column_span(turn.notes, column)
            own = self.column_trust[column, _VALUES]
            _smooth(turn, start, stop, own)
            _log_ratios(turn, start, stop, scores[CHOSEN])
            for lane in range(0, table.width if stop > start else 0, LANES):
                tilt = load(scores[TILT], lane) + load(scores[CHOSEN], lane) * own[_TRUST]
                store(scores[TILT], lane, tilt)
        before = repeats.agreement(turn, now.text, scores[BLEND]) if now.counted else 0.0
        now.top = now.first_top = _tilt(turn, scores[BLEND])
        if before and not repeats.weight_of(turn, now.record):
            now.objection = max(1 - repeats.agreement(turn, now.text, scores[BLEND]) / before, 0.0)
            now.authority = 1 - now.objection * (1 - turn.state.text_wins)
        if now.blend != BLEND:
            now.top = _tilt(turn, scores[now.blend])

    @inline
    def judge(self, turn: Turn) -> None:
        """If the metadata is against a known text's label, see which of them was right."""
        now, state = turn.now, turn.state
        if now.objection:
            own = value_for(row_at(turn.table, now.text), state.counts, now.target) / now.counted
            won, weight = own >= turn.scores[BLEND, now.target], now.objection * min(now.weight, 1)
            state.text_tests += weight
            state.text_wins += (won - state.text_wins) * weight / min(state.text_tests, 100.0)

    @inline
    def learn(self, turn: Turn) -> None:
        """A repeat teaches nothing, unless its labels differ: that may be due to the metadata."""
        table, state, now = turn.table, turn.state, turn.now
        if not (len(turn.notes) and len(self.column_trust)):
            return
        is_new = not repeats.weight_of(turn, now.record)
        if now.record and is_new:
            cool(table.slots, turn.ids[len(turn.ids) - 2])
        if now.source != LABELLED:
            return
        weight = now.weight * (repeats.remember(turn, now.record, False) if now.record else True)
        if not now.is_news:
            weight *= min(max(_DISPUTED * repeats.dissent(turn, now.text), 0.0), 1.0)
        fairness = now.mixed * (1 - now.prior_caution) if now.counted else now.fairness
        tested = min(weight, 1.0) * (table.classes > 1 and is_new)
        for column in range(len(self.column_trust)):
            start, stop = column_span(turn.notes, column)
            if tested and stop > start:
                own = self.column_trust[column]
                _adjust_trust(turn, start, stop, own, tested * fairness)
                _adjust_smoothings(turn, start, stop, own, tested * fairness)
                # In a run of one label, any clock or counter seems to tell it.
                for depth in range(1, RANGES):
                    own[_VALUES, depth] += _UNPROVEN * (1 - now.mixed) * untested(state)
            _count(turn, start, stop, weight)
        table.totals[state.records, now.target] += weight * (1 - now.prior_caution)


class _Counts(NamedTuple):
    plane: int
    weights: Array

    @inline
    def term(self, at: tuple[Row, int, int]) -> Lanes:
        row, lane, index = at
        return read(row, self.plane, lane) * self.weights[index]


@inline
def _smooth(turn: Turn, start: int, stop: int, smoothings: Floats) -> None:
    """Note each range's count, and what one count in it adds to the narrowest range's shares."""
    left = 1.0
    for at in range(stop - 1, start - 1, -1):
        count = total(row_sum(row_at(turn.table, turn.features.places[at]), turn.state.counts))
        turn.counts[at], turn.weighted[at] = count, left / (count + smoothings[at - start])
        left *= smoothings[at - start] / (count + smoothings[at - start])


@inline
def _log_ratios(turn: Turn, start: int, stop: int, out: Floats) -> None:
    """Of each class's share with this value to its usual share."""
    table, records, left = turn.table, turn.table.totals[turn.state.records], 1 + _FLOOR
    for at in range(start, stop):
        left -= turn.weighted[at] * turn.counts[at]
    ranges = Features(turn.features.places[start:], turn.weighted[start:], stop - start)
    add_up(table, ranges, _Counts(turn.state.counts, ranges.values), single(0), out)
    whole = line_sum(table, records) + table.classes / 2
    for lane in range(0, table.width, LANES):
        ratio = load(out, lane) * whole / (load(records, lane) + 0.5) + left
        store(out, lane, log(single(ratio)))


@inline
def _tilt(turn: Turn, blend: Floats) -> int:
    for lane in range(0, turn.table.width, LANES):
        store(blend, lane, load(turn.scores[TILT], lane) + log(single(load(blend, lane)) + 1e-35))
    return softmax(turn.table, blend, blend, False)


@inline
def _adjust_trust(turn: Turn, start: int, stop: int, own: Floats, weight: float) -> None:
    """An AdaGrad step for the blend's loss."""
    table, target = turn.table, turn.now.target
    _log_ratios(turn, start, stop, turn.scores[CHOSEN])
    slope = slope_along(table, turn.scores[CHOSEN], turn.scores[turn.now.blend], target)
    trust = own[_VALUES, _TRUST] - _TRUST_RATE * _step(own, _TRUST, slope * weight)
    own[_VALUES, _TRUST] = min(max(trust, 0.0), _MOST_TRUST)


@inline
def _adjust_smoothings(turn: Turn, start: int, stop: int, own: Floats, weight: float) -> None:
    """One for the loss of each range's own shares."""
    table, target, records = turn.table, turn.now.target, turn.table.totals[turn.state.records]
    share = (records[target] + 0.5) / (line_sum(table, records) + table.classes / 2)
    for depth in range(stop - start):
        count, smoothing = turn.counts[start + depth], own[_VALUES, depth]
        if not count:
            break
        hits = value_for(
            row_at(table, turn.features.places[start + depth]), turn.state.counts, target
        )
        slope = smoothing / (count + smoothing) - smoothing * share / (hits + smoothing * share)
        share = (hits + smoothing * share) / (count + smoothing)
        smoothing *= math.exp(-_SMOOTHING_RATE * _step(own, depth, slope * weight))
        own[_VALUES, depth] = min(max(smoothing, _LEAST_SMOOTHING), _MOST_SMOOTHING)


@inline
def _step(own: Floats, at: int, slope: float) -> float:
    own[_SQUARES, at] = 1 + (own[_SQUARES, at] - 1) * _FADING + slope * slope
    return slope / math.sqrt(own[_SQUARES, at])


@inline
def _count(turn: Turn, start: int, stop: int, weight: float) -> None:
    table, state, now = turn.table, turn.state, turn.now
    most = state.max_count * (_MEMORY if now.fairness > 0.5 else 1)  # a run must not push all out
    for at in range(start, stop):
        place = turn.features.places[at]
        if not turn.features.values[at]:  # it has no place in the table
            continue
        count = total(row_sum(row_at(table, place), state.counts))
        if not count:
            cool(table.slots, turn.ids[at])
        if weight:
            amount = weight * share_learnt(count, now.prior_caution)
            add_to(table, place, state.counts, now.target, amount)
        if count > most:
            halve(table, place, state.counts, most)
