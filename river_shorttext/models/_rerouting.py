"""Kernels that follow a change in what labels mean, faster than the experts can relearn it.

A route sends what the experts say for one class to another label. It takes three kinds of evidence,
because corrections, too, contradict the model:

1. An answer's sure cases keep getting one other label, over more rows than a slip of the hand.
2. The wrong answers are as sure as usual ones. Real mistakes are doubtful.
3. Right or doubtful answers keep coming, as in any sample but a list of the surest mistakes.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.compiling import inline
from river_shorttext.models._selection import CALM, NOISY
from river_shorttext.models._stream import DOUBT, EVIDENCE, HEIR, TESTS
from river_shorttext.models._table import Table

# With a share below 1, a route applies only while its source is the leading class.
ROUTE = np.dtype([("source", np.int64), ("label", np.int64), ("share", np.float64)])

_ENOUGH, _MOST_FOR, _MOST_AGAINST = 16.0, 1.4, 10.0  # so twelve rows at the least
_UNSURE = 1.0  # log odds up to which a row is no evidence
_SUSPECT, _VERY_SUSPECT = 2.0, 5.0
_ENOUGH_SURPRISE, _NO_SURPRISE, _MOST_SURPRISE = 10.0, -30.0, 3.0
_TOSS_UP = 0.4  # doubt
_FEW_OWED, _MANY_OWED = 0.3, 4.0
_PLAUSIBLE_FOR = 1000  # rows
_NOISE = 0.001  # no label is less probable than this
_LEAST_DOUBT = 0.004


class Outcome(NamedTuple):
    """A row's label, beside the answer."""

    top: int  # the experts' leading class
    answer: int  # the label that it leads to
    label: int


@inline
def label_of(routes: Array, source: int) -> int:
    for route in routes:
        if route.source == source and route.share > 0.5:
            return int(route.label)
    return source


@inline
def share_of(routes: Array, blend: Floats, label: int) -> float:
    """The probability of a label, once rerouted."""
    share = blend[label]
    for route in routes:
        if route.share > 0.5:
            share += blend[route.source] * (int(route.label == label) - int(route.source == label))
    return float(share)


@inline
def class_for(routes: Array, blend: Floats, label: int) -> int:
    """The class that the experts should learn. They keep the old meanings, or both would blur."""
    best = label
    if label_of(routes, label) != label:
        for route in routes:
            leads = route.label == label and route.share > 0.5
            if leads and (best == label or blend[route.source] > blend[best]):
                best = route.source
    return best


@inline
def reroute(routes: Array, blend: Floats, top: int, out: Floats) -> None:
    """Move probability within `out`, which starts as a copy of `blend`."""
    for route in routes:
        if route.share == 1 or route.source == top:
            out[route.source] -= blend[route.source] * route.share
            out[route.label] += blend[route.source] * route.share


@inline
def suspicion(table: Table, top: int) -> float:
    """From 0 to 1. While the evidence grows, the model must hold still or it would fade."""
    evidence = table.totals[EVIDENCE, top]
    excess = (evidence - _SUSPECT) / (_VERY_SUSPECT - _SUSPECT)
    return float(min(max(excess, 0.0), 1.0)) if evidence <= _ENOUGH else 0.0


@inline
def update(
    table: Table,
    stream: Any,
    routes: Array,
    blend: Floats,
    outcome: Outcome,
    weight: float,
    fairness: float,
) -> None:
    """Weigh the evidence of one row, and act on it. `routes` has room for more."""
    top, answer, _ = outcome
    rate = max(1 / (0.3 * table.totals[TESTS, top] + 1), 0.01) * fairness
    table.totals[DOUBT, top] += (1 - blend[top] - table.totals[DOUBT, top]) * rate
    _weigh_heir(table, blend, outcome, weight)
    mostly_right = stream.habits[CALM] + stream.habits[NOISY]
    _weigh_sample(table, stream, blend, outcome, weight, fairness * mostly_right)
    # The usual doubt is a yardstick only for a model much like the one that was tested.
    comparable = stream.untested <= 40 + stream.tests / 10
    if not comparable or (stream.surprise < _NO_SURPRISE / 2 and stream.changing <= 0):
        table.totals[EVIDENCE, top] = 0
    plausible = mostly_right > 0.9 or stream.surprise > _ENOUGH_SURPRISE or stream.changing > 0
    if table.totals[EVIDENCE, top] > _ENOUGH and plausible and stream.owed < _FEW_OWED:
        answer, table.totals[EVIDENCE, top] = int(table.totals[HEIR, top]), 0
        stream.changing = _PLAUSIBLE_FOR
    undecidable = stream.owed > _MANY_OWED or not comparable
    if undecidable and stream.surprise > _ENOUGH_SURPRISE * comparable:
        # Something has changed, but these rows cannot show what. Let the experts relearn it.
        stream.untested = max(stream.untested, 50 + 10 * stream.tests)
    _set_route(stream, routes, top, answer)


@inline
def _weigh_heir(table: Table, blend: Floats, outcome: Outcome, weight: float) -> None:
    """A sequential test of one other label against the answer."""
    top, answer, label = outcome
    heir, evidence = int(table.totals[HEIR, top]), table.totals[EVIDENCE, top]
    if label != answer and (evidence <= 0.01 or heir == answer):
        heir, evidence, table.totals[HEIR, top] = label, 0.0, label
    if label == answer and evidence == 0:
        return
    rival = blend[answer if heir == top else heir]
    sureness = max(math.log((blend[top] + _NOISE) / (rival + _NOISE)) - _UNSURE, 0.0)
    if label == heir != answer:
        evidence += min(sureness, _MOST_FOR) * weight
    else:
        evidence -= min(sureness * (3 if label == answer else 0.5), _MOST_AGAINST) * weight
    table.totals[EVIDENCE, top] = min(max(evidence, 0.0), 1.2 * _ENOUGH)


@inline
def _weigh_sample(
    table: Table, stream: Any, blend: Floats, outcome: Outcome, weight: float, calm: float
) -> None:
    """Sequential tests of a change of meaning against a choice of mistakes."""
    top, answer, label = outcome
    usual, others, doubt = table.totals[DOUBT, top], table.classes - 1, 1 - blend[top]
    wrong = label != answer
    if wrong:
        # A new meaning may be a class that the answer is often confused with, or any other.
        ratio = (1 / (doubt + _NOISE) + 1 / (others * blend[label] + _NOISE)) / 2
        ratio *= (usual + _LEAST_DOUBT) * (others - doubt) / (others - usual)
        step = min(max(math.log(ratio) - 0.05, -_MOST_SURPRISE), _MOST_SURPRISE) * weight
        floor = _NO_SURPRISE * (1 - calm)
        stream.surprise = min(max(stream.surprise + step, floor), 2 * _ENOUGH_SURPRISE)
    stream.surprise = stream.surprise * (1 - 0.02 * calm) + 1e-100  # denormals would be slow
    stream.changing -= 1
    stream.drifting = _PLAUSIBLE_FOR if stream.surprise > _ENOUGH_SURPRISE else stream.drifting - 1
    owed = -1.0 if not wrong else -0.5 if doubt > _TOSS_UP else usual / 2
    stream.owed = min(max(stream.owed + owed * weight, 0.0), _MANY_OWED + 1)


@inline
def _set_route(stream: Any, routes: Array, source: int, label: int) -> None:
    kept = 0
    for index in range(stream.routes):
        if routes[index].source != source:
            routes[kept] = routes[index]
            kept += 1
    if label != source:
        routes[kept].source, routes[kept].label, routes[kept].share = source, label, 1.0
        kept += 1
    stream.routes = kept
