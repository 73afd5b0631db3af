"""The kernel of ShortTextClassifier: blend the experts, reroute, and learn from the outcome."""

import math
from typing import NamedTuple

from river_shorttext.classify import _bayes, _experts, _ftrl, _rerouting
from river_shorttext.classify._bayes import ROWS, softmax, sum_of
from river_shorttext.classify._experts import EXPERTS, LINEAR, PRIOR, SHARES, VECTOR
from river_shorttext.classify._lookup import Features, Scratch, Step, find
from river_shorttext.classify._rerouting import TRUST
from river_shorttext.classify._table import Table, normalise
from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline, kernel
from river_shorttext.core.lanes import (
    LANES,
    double,
    largest,
    load,
    maximum,
    one_at,
    ones_before,
    rough_log2,
    single,
    store,
    total,
)
from river_shorttext.features.rows import Rows

# More lines of `Table.scores`. The last two hold one number for each expert.
BLEND, HEAD_STARTS, SCALES, VARIANCES = range(SHARES + 1, SHARES + 5)
SCORE_LINES = SHARES + 5
# More lines of `Table.totals`: each label's number of runs, and its share of the latest rows.
RUNS, RECENT, TOTAL_LINES = range(TRUST + 1, TRUST + 4)
# Lines of `Blend.experts`, and positions in `Blend.stream`.
WEIGHT, SQUARED_GRADIENTS, VARIANCE = range(3)
SCORED, LAST_TARGET, REPETITION = range(3)

_RATE = 0.14
_VARIANCE_RATE = 0.002
_RECENT_RATE = 0.005
_HEAD_START = 0.5  # for each doubling
_REPETITION_RATE = 0.15
_DOMINANT = 0.8  # a label with this share of the stream may repeat without being a burst
_NEGLIGIBLE = 0.01  # errors below this are not worth a step


class Blend(NamedTuple):
    """What the classifier has learnt beside its table."""

    experts: Floats
    stream: Floats
    routes: Floats
    moments: Floats  # the mean and variance of each axis of the text vectors


class Switches(NamedTuple):
    """For measuring what each mechanism is worth, and for copies whose counts must add."""

    experts: int = 2**EXPERTS - 1  # a bit for each
    informativeness: bool = True
    rerouting: bool = True
    burst_guard: bool = True
    head_start: bool = True
    max_count: float = 2.0**20  # a feature's counts are halved here, as float32 stops at 2**24


@kernel
def run(
    table: Table,
    rule: _ftrl.Rule,
    blend: Blend,
    switches: Switches,
    rows: Rows,
    step: Step,
    start: int,
    stop: int,
) -> int:
    dim, shares = blend.moments.shape[1], table.scores[BLEND]
    listings, places, values, spare = step.scratch
    axes, scratch = (
        Features(places, values, dim),
        Scratch(listings, places[dim:], values[dim:], spare),
    )
    step = Step(step.targets, step.weights, step.probabilities, scratch)
    for row in range(start, stop):
        found = find(table, rows, step, row, start, stop, False)
        vector = rows.vectors[row if dim else 0]
        ngrams = _experts.score_ngrams(table, rule, found.features, spare, switches.informativeness)
        has_vector = dim > 0 and _experts.score_vector(table, rule, vector, blend.moments, axes)
        informed = ngrams.known_length > 0 or has_vector
        top = _mix(table, blend, switches, ngrams.factor, informed and table.classes > 0)
        routed = informed and switches.rerouting
        if len(step.probabilities):
            _answer(table, blend, top, routed, step.probabilities[row])
        target, weight = step.targets[row], step.weights[row]
        if found.blocked:
            return row
        if weight == 0:
            continue
        credit = max(_novelty(table, blend.stream, target), 1.0 - switches.burst_guard)
        _track_recent(table, target, credit * min(weight, 1.0))
        # Until a label has come back, as none does in a sorted file, it is no fair test.
        if informed and table.totals[RUNS, target] > 1:
            if routed:
                taught = credit * min(weight, 1.0)
                credit *= 1 - _rerouting.update(table, blend.routes, shares, top, target, taught)
            _reweigh(table, blend, target, credit * weight)
        _correct(table, rule, ngrams, axes, target, credit * weight)
        _experts.cap_counts(table, ngrams, switches.max_count)
        counts = rows.values[rows.offsets[row] : rows.offsets[row + 1]]
        _bayes.update(table, found.features, counts, target, weight)
        if has_vector:
            _experts.track_moments(vector, blend.moments, blend.stream[SCORED])
    return stop


@inline
def _mix(table: Table, blend: Blend, switches: Switches, factor: float, informed: bool) -> int:
    """Write the blend's probabilities, or else the priors, and return the most probable class."""
    shares, experts = table.scores[BLEND], blend.experts
    _head_starts(table, _HEAD_START * switches.head_start)
    for lane in range(0, table.width, LANES):
        store(
            shares, lane, load(table.scores[HEAD_STARTS] if informed else table.totals[ROWS], lane)
        )
    if not informed:
        normalise(shares, table.width)
        return 0
    rate = max(1 / (blend.stream[SCORED] + 2), _VARIANCE_RATE)
    for expert in range(_expert_count(blend)):
        scores, scale = table.scores[expert], factor if expert == LINEAR else 1.0
        variance = experts[VARIANCE, expert]
        own = _experts.variance(table, scores) * scale**2
        variance += rate * (own - variance)
        if expert != PRIOR:
            # Its usual spread puts an expert on the others' scale. Its spread on this text tempers
            # the certainty that a long text would bring.
            scale /= math.sqrt((variance + own) / 2 + 1e-9)
        scale *= (switches.experts >> expert) & 1
        table.scores[SCALES, expert], table.scores[VARIANCES, expert] = scale, variance
        for lane in range(0, table.width, LANES):
            vote = load(scores, lane) * (scale * experts[WEIGHT, expert])
            store(shares, lane, load(shares, lane) + vote)
    softmax(table, shares, shares, False)
    top, highest = 0, shares[0]
    for position in range(table.classes):
        if shares[position] > highest:
            top, highest = position, shares[position]
    return top


@inline
def _head_starts(table: Table, strength: float) -> None:
    """Favour classes that are now over twice as common as their counts say, such as new ones."""
    rows = sum_of(table, ROWS)
    for lane in range(0, table.width, LANES):
        recent, counted = load(table.totals[RECENT], lane), load(table.totals[ROWS], lane)
        surplus = rough_log2(maximum(single(recent * rows) / single(counted * 2 + 1), 1))
        store(table.scores[HEAD_STARTS], lane, surplus * strength)


@inline
def _track_recent(table: Table, target: int, weight: float) -> None:
    for lane in range(0, table.width, LANES):
        recent = load(table.totals[RECENT], lane)
        recent += (one_at(target - lane) - recent) * (_RECENT_RATE * weight)
        store(table.totals[RECENT], lane, recent + ones_before(table.classes - lane) * 1e-20)


@inline
def _expert_count(blend: Blend) -> int:
    return EXPERTS if blend.moments.size else VECTOR


@inline
def _answer(table: Table, blend: Blend, top: int, routed: bool, out: Floats) -> None:
    if routed and table.classes:
        _rerouting.reroute(table, blend.routes, table.scores[BLEND], top, out)
    else:
        for lane in range(0, table.width, LANES):
            store(out, lane, load(table.scores[BLEND], lane))


@inline
def _novelty(table: Table, stream: Floats, target: int) -> float:
    """1, falling to 0 while one label repeats: a burst says little about telling classes apart."""
    repeated = target == stream[LAST_TARGET]
    table.totals[RUNS, target] += not repeated
    if table.totals[RUNS, target] > 1:
        repeated &= table.totals[ROWS, target] < _DOMINANT * sum_of(table, ROWS)
    stream[REPETITION] += _REPETITION_RATE * (repeated - stream[REPETITION]) + 1e-100
    stream[LAST_TARGET] = target
    return float(min(3 * (1 - stream[REPETITION]), 1.0) ** 2)


@inline
def _reweigh(table: Table, blend: Blend, target: int, weight: float) -> None:
    """One AdaGrad step on the experts' weights, for the blend's log loss."""
    experts = blend.experts
    for expert in range(_expert_count(blend)):
        scores, expected = table.scores[expert], double(0)
        for lane in range(0, table.width, LANES):
            expected += load(table.scores[BLEND], lane) * load(scores, lane)
        gradient = (total(expected) - scores[target]) * table.scores[SCALES, expert] * weight
        experts[SQUARED_GRADIENTS, expert] += gradient * gradient
        step = _RATE * gradient / math.sqrt(experts[SQUARED_GRADIENTS, expert] + 1)
        experts[WEIGHT, expert] -= step
        if expert != PRIOR:
            experts[WEIGHT, expert] = max(experts[WEIGHT, expert], 0.0)
        change = table.scores[VARIANCES, expert] - experts[VARIANCE, expert]
        experts[VARIANCE, expert] += change * min(weight, 1.0)
    blend.stream[SCORED] += min(weight, 1.0)


@inline
def _correct(
    table: Table,
    rule: _ftrl.Rule,
    ngrams: _experts.Weighed,
    axes: Features,
    target: int,
    weight: float,
) -> None:
    """The linear experts learn the blend's errors, not the labels, and so add what it lacks."""
    for lane in range(0, table.width, LANES):
        error = load(table.scores[BLEND], lane) - one_at(target - lane)
        if largest(error * error) > _NEGLIGIBLE**2 and weight > 1e-9:
            _ftrl.descend(
                table, rule, ngrams.features, lane, single(error * (weight * ngrams.factor)), None
            )
            _ftrl.descend(table, rule, axes, lane, single(error * weight), None)
