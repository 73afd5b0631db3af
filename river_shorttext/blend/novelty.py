import math
from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, load, single, total
from river_shorttext.experts.turn import Turn
from river_shorttext.store.statistics import Statistic
from river_shorttext.store.table import FeatureTable

_KEPT = 1024
_LATEST, _AT_LEAST = 4, 80  # only the latest quarter is used, as a young model outgrows the rest


class Novelty(NamedTuple):
    """Notes how familiar the latest fair tests were, as the yardstick for any other text."""

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("noted", first=0, shards="leader"),
            Statistic("familiarities", first=np.zeros(_KEPT, np.float32), shards="leader"),
        ]

    @inline
    def judge(self, turn: Turn) -> None:
        state, now = turn.state, turn.now
        if now.fairness > 0.5 and turn.table.classes > 0:
            state.familiarities[state.noted % _KEPT] = familiarity(turn)
            state.noted += 1


@inline
def familiarity(turn: Turn) -> float:
    """From 0 to 1: how much of the text was met before, and how sure the blend is of it."""
    now, confidence = turn.now, turn.scores[turn.now.blend, turn.now.top]
    if now.has_vector and now.nearness >= 0:
        return float(now.nearness * math.sqrt(math.sqrt(confidence)))
    length = single(1e-30)
    for first in range(0, turn.features.size, LANES):
        length += load(turn.weighted, first)
    return float((now.known_length / total(length)) ** 2 * confidence)


def yardstick(table: FeatureTable) -> tuple[Floats, Floats]:
    """Rising familiarities, and the share of ordinary texts that were more familiar than each."""
    noted = table["noted"].item()
    first = max(0, noted - _KEPT, min(noted - noted // _LATEST, noted - _AT_LEAST))
    usual = np.sort(table["familiarities"][0, np.arange(first, noted) % _KEPT])
    # Familiarities run from 0 to 1, so there is an answer before any was noted.
    marks = np.concatenate([[0], np.clip(usual, 1e-9, 1 - 1e-9), [1]])
    return marks, np.linspace(1, 0, len(marks))


def start_anew(table: FeatureTable, familiar: Floats) -> None:
    """Take these as the yardstick, in place of all that were noted."""
    noted = table["noted"][:] = _LATEST * len(familiar)
    table["familiarities"][0, np.arange(noted - len(familiar), noted) % _KEPT] = familiar
    table.edits += 1
