"""The kernel of ShortTextClassifier: blend the experts, answer, and learn from the outcome."""

import math
from typing import Any, NamedTuple

from numba.extending import register_jitable

from river_shorttext.core.arrays import Array, Floats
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
from river_shorttext.models import _bayes, _experts, _ftrl, _repeats, _rerouting, _selection
from river_shorttext.models._bayes import ROWS, softmax, sum_of
from river_shorttext.models._experts import EXPERTS, LINEAR, PRIOR, SHARES, VECTOR, Weighed
from river_shorttext.models._lookup import Features, Scratch, Step, find
from river_shorttext.models._rerouting import Outcome
from river_shorttext.models._selection import Verdict
from river_shorttext.models._stream import RECENT, TESTS, WEIGHTS
from river_shorttext.models._table import Table, normalise

# More lines of `Table.scores`. The last two hold one number for each expert.
BLEND, RECALLED, HEAD_STARTS, SCALES, VARIANCES = range(SHARES + 1, SHARES + 6)
SCORE_LINES = SHARES + 6
# Lines of `Blend.experts`.
WEIGHT, SQUARED_GRADIENTS, VARIANCE = range(3)

_RATE = 0.14
_VARIANCE_RATE = 0.002
_RECENT_RATE = 0.005
_HEAD_START = 0.5  # for each doubling
_NEGLIGIBLE = 0.01  # errors below this are not worth a step
_HEAVIEST = 30.0  # times the usual weight
_LEAST_WEIGHT, _USUAL_WEIGHT, _SETTLING = 0.02, 0.5, 0.001  # of an expert
_WELL_TESTED = 300.0
_WELL_KNOWN = 3.0  # the count at which a feature takes half of an unfair row


class Blend(NamedTuple):
    """What the classifier has learnt beside its table."""

    experts: Floats
    stream: Array  # one STREAM
    routes: Array  # of ROUTE, with room for one more for each class
    moments: Floats  # the mean and variance of each axis of the text vectors


class Switches(NamedTuple):
    """For measuring what each mechanism is worth, and for copies whose counts must add."""

    experts: int = 2**EXPERTS - 1  # a bit for each
    informativeness: bool = True
    rerouting: bool = True
    selection: bool = True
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
    dim, shares, stream = blend.moments.shape[1], table.scores[BLEND], blend.stream[0]
    listings, places, values, spare = step.scratch
    axes, scratch = (
        Features(places, values, dim),
        Scratch(listings, places[dim:], values[dim:], spare),
    )
    step = Step(step.targets, step.weights, step.probabilities, scratch)
    for row in range(start, stop):
        found = find(table, rows, step, row, start, stop, False)
        features, text = _repeats.split(found.features)
        vector, routes = rows.vectors[row if dim else 0], blend.routes[: stream.routes]
        ngrams = _experts.score_ngrams(table, rule, features, spare, switches.informativeness)
        has_vector = dim > 0 and _experts.score_vector(table, rule, vector, blend.moments, axes)
        informed = (ngrams.known_length > 0 or has_vector) and table.classes > 0
        top = _mix(table, blend, switches, ngrams.factor, informed)
        counted = _repeats.counted_weight(table, text)
        if len(step.probabilities):
            _answer(table, routes, top if informed else -1, text, counted, step.probabilities[row])
        if found.blocked:
            return row
        if step.weights[row] == 0:
            continue
        label, weight = step.targets[row], _relative(stream, step.weights[row])
        target = _rerouting.class_for(routes, shares, label)
        table.totals[WEIGHTS, target] += step.weights[row]
        verdict = _selection.judge(stream) if switches.selection else Verdict(1.0, 1.0, 0.0, 0.0)
        unfair = verdict.only_mistakes
        if not counted:
            outcome = Outcome(top, _rerouting.label_of(routes, top), label)
            unfair = _test(table, blend, switches, verdict, outcome, target, weight, informed)
        protection = _selection.worth_protecting(table, stream, target)
        caution = unfair * protection
        if not counted or _repeats.is_news(table, text, counted, target):
            _spare_known(ngrams.features, ngrams.counts, caution)
            _correct(table, rule, ngrams, axes, target, weight * verdict.mixed, caution)
        _experts.cap_counts(table, ngrams, switches.max_count)
        if counted:
            _repeats.recount(table, features, text, counted, target, weight)
            continue
        _spare_known(features, ngrams.counts, caution)
        _bayes.update(table, features, features.values[: features.size], target, weight)
        table.totals[ROWS, target] -= weight * max(unfair, 1 - verdict.mixed) * protection
        if text:
            _repeats.remember(table, text, target, weight)
        if has_vector:
            _experts.track_moments(vector, blend.moments, stream.rows)
    return stop


@inline
def _mix(table: Table, blend: Blend, switches: Switches, factor: float, informed: bool) -> int:
    """Write the blend's probabilities, or else the priors, and return the most probable class."""
    shares, experts = table.scores[BLEND], blend.experts
    _head_starts(table, _HEAD_START * switches.head_start)
    for lane in range(0, table.width, LANES):
        start = table.scores[HEAD_STARTS] if informed else table.totals[WEIGHTS]
        store(shares, lane, load(start, lane))
    if not informed:
        normalise(shares, table.width)
        return 0
    stream = blend.stream[0]
    rate = max(1 / (stream.tests + 2), _VARIANCE_RATE)
    humility = 1 - stream.label_run / (2 + stream.rows / 50)  # a few sorted rows prove nothing
    for expert in range(_expert_count(blend)):
        scores, scale = table.scores[expert], factor if expert == LINEAR else 1.0
        variance = experts[VARIANCE, expert]
        own = _experts.variance(table, scores) * scale**2
        variance += rate * (own - variance)
        if expert != PRIOR:
            # Its usual spread puts an expert on the others' scale. Its spread on this text tempers
            # the certainty that a long text would bring.
            scale /= math.sqrt((variance + own) / 2 + 1e-9)
        scale *= humility * ((switches.experts >> expert) & 1)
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
def _answer(table: Table, routes: Array, top: int, text: int, counted: float, out: Floats) -> None:
    shares = table.scores[BLEND]
    if counted:
        _repeats.recall(table, text, counted, shares, table.scores[RECALLED])
        shares = table.scores[RECALLED]
    for lane in range(0, table.width, LANES):
        store(out, lane, load(shares, lane))
    _rerouting.reroute(routes, shares, top, out)


@inline
def _relative(stream: Any, weight: float) -> float:
    """A weight as a multiple of the geometric mean of all so far, so that its unit is free."""
    stream.rows += 1
    if weight == 1 and stream.log_weight == 0:
        return 1.0
    stream.log_weight += (math.log(weight) - stream.log_weight) / stream.rows
    return min(max(math.exp(math.log(weight) - stream.log_weight), 1e-9), _HEAVIEST)


@inline
def _test(
    table: Table,
    blend: Blend,
    switches: Switches,
    verdict: Verdict,
    outcome: Outcome,
    target: int,
    weight: float,
    informed: bool,
) -> float:
    """Calibrate on a new text, as far as it is a fair test. Return how far it may mislead."""
    stream, shares, (top, answer, label) = blend.stream[0], table.scores[BLEND], outcome
    suspicion = _rerouting.suspicion(table, top) if informed else 0.0
    trusted, once = verdict.mixed * (1 - suspicion), min(weight, 1.0)
    fairness = trusted * verdict.blind
    _selection.observe_label(table, stream, label, target)
    _track_recent(table, target, fairness * once)
    if table.classes > 1:
        table.totals[TESTS, target] += fairness * weight
    if informed and table.classes > 1 and table.totals[ROWS, target] > 0:
        confidence = _rerouting.share_of(blend.routes[: stream.routes], shares, answer)
        _selection.observe_answer(table, stream, top, confidence, label != answer, fairness)
        stream.untested += (1 - fairness) * verdict.mixed
        if switches.rerouting:
            _rerouting.update(
                table, stream, blend.routes, shares, outcome, verdict.mixed * once, fairness * once
            )
        mistake = trusted * verdict.mistakes * (label != answer)
        _reweigh(table, blend, top, target, weight, fairness, mistake)
    return max(verdict.only_mistakes, suspicion)


@register_jitable  # type: ignore[untyped-decorator]
def first_weight(classes: int) -> float:
    """An untested expert's weight. The more classes there are, the less a lead can be luck."""
    return 1.25 * max(classes - 1.5, 0.0) / (classes + 8)


@inline
def _reweigh(
    table: Table,
    blend: Blend,
    top: int,
    target: int,
    weight: float,
    fairness: float,
    mistake: float,
) -> None:
    """One AdaGrad step on the experts' weights, for the blend's log loss.

    A blend that has had few fair tests must make do. A row that was sent for being a `mistake`
    still tests it among the other classes, and low weights settle at the usual ones.
    """
    experts, stream, shares = blend.experts, blend.stream[0], table.scores[BLEND]
    untested = 1 / (1 + (stream.tests / _WELL_TESTED) ** 2)
    mistake *= untested * (target != top and shares[top] < 0.9999)
    usual = max(_USUAL_WEIGHT, first_weight(table.classes))
    settling, tested = _SETTLING * (1 - fairness) * untested, min(fairness * weight, 1.0)
    for expert in range(_expert_count(blend)):
        scores, expected = table.scores[expert], double(0)
        for lane in range(0, table.width, LANES):
            expected += load(shares, lane) * load(scores, lane)
        gradient = (total(expected) - scores[target]) * fairness
        if mistake:
            others = (total(expected) - shares[top] * scores[top]) / (1 - shares[top])
            gradient += (others - scores[target]) * mistake
        gradient *= table.scores[SCALES, expert] * weight
        experts[SQUARED_GRADIENTS, expert] += gradient * gradient
        step = _RATE * gradient / math.sqrt(experts[SQUARED_GRADIENTS, expert] + 1)
        own = experts[WEIGHT, expert] - step
        if expert != PRIOR:
            own = max(own, _LEAST_WEIGHT)
            own += max(usual - own, 0.0) * settling
        experts[WEIGHT, expert] = own
        change = table.scores[VARIANCES, expert] - experts[VARIANCE, expert]
        experts[VARIANCE, expert] += change * tested
    stream.tests += tested


@inline
def _spare_known(features: Features, counts: Array, caution: float) -> None:
    """Let an unfair row teach only what the model hardly knows. The rest it would skew."""
    for index in range(features.size if caution else 0):
        share = max(1 / (1 + counts[index] / _WELL_KNOWN), 0.02)
        features.values[index] *= 1 - caution * (1 - share)


@inline
def _correct(
    table: Table,
    rule: _ftrl.Rule,
    ngrams: Weighed,
    axes: Features,
    target: int,
    weight: float,
    caution: float,
) -> None:
    """The linear experts learn the blend's errors, not the labels, and so add what it lacks."""
    ngram_rate, axis_rate = weight * ngrams.factor * (1 - 0.7 * caution), weight * (1 - caution)
    for lane in range(0, table.width if weight > 1e-9 else 0, LANES):
        error = load(table.scores[BLEND], lane) - one_at(target - lane)
        if largest(error * error) > _NEGLIGIBLE**2:
            _ftrl.descend(table, rule, ngrams.features, lane, single(error * ngram_rate), None)
            _ftrl.descend(table, rule, axes, lane, single(error * axis_rate), None)
