from typing import NamedTuple

from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, load, maximum, ones_before, rough_log2, single, store
from river_shorttext.experts.turn import LEANING, Turn
from river_shorttext.store.scoring import line_sum
from river_shorttext.store.statistics import Statistic, constant

_RATE = 0.005


class HeadStart(NamedTuple):
    """Favours classes that are now over twice as common as their counts say, such as new ones."""

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("recent", "class", shards="mean"),  # its share of the latest fair tests
            constant("head_start", 0.5),  # for each doubling
        ]

    @inline
    def score(self, turn: Turn) -> None:
        table, state = turn.table, turn.state
        recent, rows = table.totals[state.recent], table.totals[state.rows]
        all_rows = line_sum(table, rows)
        for lane in range(0, table.width, LANES):
            surplus = single(load(recent, lane) * all_rows) / single(load(rows, lane) * 2 + 1)
            store(turn.scores[LEANING], lane, rough_log2(maximum(surplus, 1)) * state.head_start)

    @inline
    def learn(self, turn: Turn) -> None:
        table, now = turn.table, turn.now
        recent, rate = table.totals[turn.state.recent], _RATE * now.fairness * min(now.weight, 1.0)
        for lane in range(0, table.width, LANES):
            floor = ones_before(table.classes - lane) * 1e-20  # denormal numbers would be slow
            store(recent, lane, load(recent, lane) * (1 - rate) + floor)
        recent[now.target] += rate
