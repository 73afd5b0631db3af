from typing import NamedTuple

from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, load, log, single, store
from river_shorttext.experts.turn import Traits, Turn


class Prior(NamedTuple):
    """How common each class is."""

    line: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_share=0, first_variance=0, inertia=6)

    @inline
    def score(self, turn: Turn) -> None:
        rows = turn.table.totals[turn.state.rows]
        for lane in range(0, turn.table.width, LANES):
            store(turn.scores[self.line], lane, log(single(load(rows, lane)) + 0.5))
