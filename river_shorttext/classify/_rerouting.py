"""Kernels that follow a change in what labels mean, faster than the experts can relearn it.

For each class that the blend may answer, a route holds the labels that lately followed that
answer. Bayes' rule weighs the route against the blend, so a calm stream never uses it, and a few
confident mistakes that agree with each other switch it on.
"""

import math

from river_shorttext.classify._table import Table
from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, load, one_at, ones_before, store

TRUST = 2  # the line of `Table.totals` with each route's probability of being right

_RATE = 0.1
_SMOOTHING = 0.02
_CHANGE = 1e-4  # the prior probability that a class changes its meaning at any one row
_DECISIVE = 0.5  # a route that gives a label this much probability accounts for it in full


@inline
def reroute(table: Table, routes: Floats, blend: Floats, top: int, out: Floats) -> None:
    """Copy the `blend`, with some of its `top` class's probability sent along that one's route."""
    moved = blend[top] * table.totals[TRUST, top]
    for lane in range(0, table.width, LANES):
        route = (load(routes[top], lane) + _SMOOTHING / table.classes) / (1 + _SMOOTHING)
        change = route * ones_before(table.classes - lane) - one_at(top - lane)
        store(out, lane, load(blend, lane) + change * moved)


@inline
def update(
    table: Table, routes: Floats, blend: Floats, top: int, target: int, weight: float
) -> float:
    """Learn where `top` led, and return how much of the label the route accounts for.

    The experts need not learn that part. If they did, old and new meanings would blur.
    """
    route = (routes[top, target] + _SMOOTHING / table.classes) / (1 + _SMOOTHING)
    rerouted = blend[target] + blend[top] * (route - (target == top))
    evidence = rerouted / (blend[target] + 1e-9)
    if weight < 1:
        evidence = math.pow(evidence, weight)
    trust = table.totals[TRUST, top] * (1 - 2 * _CHANGE) + _CHANGE
    trust = table.totals[TRUST, top] = trust * evidence / (trust * evidence + 1 - trust)
    rate = _RATE * weight
    for lane in range(0, table.width, LANES):
        shares = load(routes[top], lane)
        floor = ones_before(table.classes - lane) * 1e-30  # denormal numbers would be slow
        store(routes[top], lane, shares + (one_at(target - lane) - shares) * rate + floor)
    return float(trust * min(rerouted / _DECISIVE, 1) ** 2)
