from typing import NamedTuple

import numpy as np

from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES
from river_shorttext.experts.turn import BLEND, Turn
from river_shorttext.store.statistics import Statistic, constant

_DOUBTS = np.array([0.3, 0.22, 0.16, 0.11, 0.07, 0.04, 0.02, 0.005])
_FIRST_COST, _FIRST_ROWS = 0.02, 20.0
_SLOWEST = 0.001


class Shortcut(NamedTuple):
    """Lets the n-grams answer alone where they are sure enough, so that the encoder can rest.

    For each of some limits on their doubt, it learns how much accuracy that would cost.
    """

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("costs", first=[_FIRST_COST] * LANES, shards="mean"),
            Statistic("costs_seen", first=_FIRST_ROWS),
            constant("affordable", 0.001),
        ]

    @inline
    def score(self, turn: Turn) -> None:
        now, state = turn.now, turn.state
        now.first_top, doubt = now.top, 1 - turn.scores[BLEND, now.top]
        for limit in range(LANES if now.informed else 0):
            now.is_sure |= doubt < _DOUBTS[limit] and state.costs[limit] < state.affordable

    @inline
    def learn(self, turn: Turn) -> None:
        """The whole blend's own estimate of the cost is far steadier than counting mistakes."""
        now, state, blend = turn.now, turn.state, turn.scores[turn.now.blend]
        if now.is_test and now.has_vector:
            state.costs_seen += now.fairness
            cost, doubt = (
                blend[now.top] - blend[now.first_top],
                1 - turn.scores[BLEND, now.first_top],
            )
            rate = max(1 / state.costs_seen, _SLOWEST) * now.fairness
            for limit in range(LANES):
                state.costs[limit] += (cost * (doubt < _DOUBTS[limit]) - state.costs[limit]) * rate
