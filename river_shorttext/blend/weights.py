import math
from typing import NamedTuple

from river_shorttext.core.compiling import inline
from river_shorttext.experts.turn import Turn
from river_shorttext.store.lookup import DESCRIBED, LABELLED
from river_shorttext.store.statistics import Statistic

_HEAVIEST = 30.0


class Weights(NamedTuple):
    """Takes a weight as a multiple of the geometric mean of all so far, so its unit is free."""

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("rows_learnt"),
            Statistic("log_weight", shards="mean"),  # their mean
            Statistic("given", "class"),  # the weights as they were given, repeats included
        ]

    @inline
    def judge(self, turn: Turn) -> None:
        state, now = turn.state, turn.now
        if now.source != LABELLED:
            now.given = math.exp(state.log_weight) * (now.source == DESCRIBED)
            return
        state.rows_learnt += 1
        now.given = now.weight
        if now.weight != 1 or state.log_weight:
            state.log_weight += (math.log(now.weight) - state.log_weight) / state.rows_learnt
            now.weight = min(
                max(math.exp(math.log(now.weight) - state.log_weight), 1e-9), _HEAVIEST
            )

    @inline
    def learn(self, turn: Turn) -> None:
        turn.table.totals[turn.state.given, turn.now.target] += turn.now.given
