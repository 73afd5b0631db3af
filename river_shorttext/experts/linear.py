from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.compiling import anywhere, inline
from river_shorttext.core.lanes import LANES, load, one_at, single, store
from river_shorttext.experts import ftrl
from river_shorttext.experts.counts import spare_known
from river_shorttext.experts.turn import BLEND, CHOSEN, SCALES, SPARE, Traits, Turn
from river_shorttext.store.layout import is_sparse
from river_shorttext.store.lookup import Features
from river_shorttext.store.scoring import add_up
from river_shorttext.store.statistics import Statistic, constant

_NEGLIGIBLE = 0.04  # errors below this are not worth a step


class Linear(NamedTuple):
    """A linear model on the n-grams. It learns the blend's errors, and so adds what that lacks."""

    line: int

    @staticmethod
    def declares() -> list[Statistic]:
        return [*ftrl.PLANES, constant("alpha", 0.15), constant("beta", 0.15)]

    @staticmethod
    def traits() -> Traits:
        return Traits(first_share=0, first_variance=4, inertia=30)

    @inline
    def score(self, turn: Turn) -> None:
        features = Features(turn.features.places, turn.known, turn.features.size)
        scores, margin = (
            turn.scores[self.line],
            ftrl.Margin(turn.table, rule_in(turn.state), features),
        )
        add_up(turn.table, features, margin, single(0), scores)
        turn.scores[SCALES, self.line] = turn.now.standard

    @inline
    def learn(self, turn: Turn) -> None:
        spare_known(turn, turn.weighted)
        features = Features(turn.features.places, turn.weighted, turn.features.size)
        correct(turn, features, BLEND, turn.now.standard * (1 - 0.7 * turn.now.caution))


@anywhere
def rule_in(state: Any) -> ftrl.Rule:
    return ftrl.rule_for(state["alpha"], state["beta"], 0.0, 0.0, state["z"])


@inline
def correct(turn: Turn, features: Features, blend: int, rate: float) -> None:
    """One FTRL step against the error of the blend on that line."""
    now, line = turn.now, turn.scores[SPARE]
    if now.is_news and now.weight * now.mixed > 1e-9:
        for lane in range(0, turn.table.width, LANES):
            store(line, lane, load(turn.scores[blend], lane) - one_at(now.target - lane))
        chosen = turn.scores[CHOSEN].view(np.int64)
        negligible = ftrl.WORTH_LISTING if is_sparse(turn.table) else _NEGLIGIBLE
        errors = ftrl.Errors(line, rate * now.weight * now.mixed, negligible, chosen)
        ftrl.descend(turn.table, rule_in(turn.state), features, errors, None, None)
