from typing import NamedTuple

from river_shorttext.core.compiling import inline
from river_shorttext.experts.turn import SCALES, Traits, Turn


class NgramBlend(NamedTuple):
    """The first mixer's votes, as one expert of the second. They are on its line already."""

    line: int

    @staticmethod
    def traits() -> Traits:
        return Traits(first_share=0, first_variance=0, inertia=12, first_weight=0.5)

    @inline
    def score(self, turn: Turn) -> None:
        turn.scores[SCALES, self.line] = 1 / turn.now.humility  # they were humbled once
