import math
from typing import NamedTuple

from river_shorttext.blend.rerouting import Rerouting
from river_shorttext.blend.selection import CALM, NOISY, ONLY_MISTAKES, Selection, firm
from river_shorttext.core.compiling import inline, subroutine
from river_shorttext.experts.turn import Turn
from river_shorttext.store.statistics import Statistic

_ENOUGH, _MOST_A_ROW, _LEAST_A_ROW = 16.0, 1.4, 0.05  # log odds, so twelve rows at the least
_NOISE, _LEAST_DOUBT = 0.004, 0.004
_TOSS_UP = 0.6  # confidence
_ENOUGH_TOSS_UPS, _MOST_TOSS_UPS = 1.5, 4.0  # beyond those that are due
_WELL_TESTED = 10.0  # fair tests of a class


class SureMistakes(NamedTuple):
    """Finds a change of meaning where only corrections come, and tells `Rerouting`.

    An answer's real mistakes are mostly doubtful, whereas under a new meaning they are as sure as
    the answer usually is. That holds however few right answers are sent. Some doubtful mistakes
    must come too, or else someone is sending only the sure ones.
    """

    @staticmethod
    def declares() -> list[Statistic]:
        names = "suspect", "case", "toss_ups", "times_rerouted"  # a label, and the log odds of it
        own = [Statistic(name, "class", shards="leader", classes="reset") for name in names]
        return [*Rerouting.declares(), *Selection.declares(), *own]

    @inline
    def judge(self, turn: Turn) -> None:
        state, now = turn.state, turn.now
        if now.is_test and state.habits[CALM] + state.habits[NOISY] < 0.9:
            _weigh(turn)
        elif now.is_test:
            turn.table.totals[state.case, now.top] = 0


@subroutine
def _weigh(turn: Turn) -> None:
    totals, state, now, top = turn.table.totals, turn.state, turn.now, turn.now.top
    case, toss_ups = totals[state.case, top], totals[state.toss_ups, top]
    if case <= 0 or totals[state.suspect, top] == now.answer:
        case, toss_ups, totals[state.suspect, top] = 0.0, 0.0, now.label
    usual, weight = totals[state.doubt, top] + _LEAST_DOUBT, min(now.weight, 1.0)
    if now.repeats_label and now.label != now.answer and not now.is_orphan:  # it may be a slip
        weight *= max(now.mixed, firm(state.habits[ONLY_MISTAKES]) / 2)
    case = min(case + (_log_odds(turn, usual) - _LEAST_A_ROW) * weight, 6 * _ENOUGH)
    if now.label != now.answer:
        is_toss_up = turn.scores[now.blend, top] < _TOSS_UP or now.is_orphan
        due = usual * (0.05 + 1.25 * usual)  # about half of an answer's usual share of them
        toss_ups = min(max(toss_ups + is_toss_up - due, -_MOST_TOSS_UPS), _MOST_TOSS_UPS)
    # If only a part of the class has moved, each route would soon be undone.
    is_clear = case > _ENOUGH * (1 + totals[state.times_rerouted, top] ** 2)
    if is_clear and toss_ups > _ENOUGH_TOSS_UPS and totals[state.tested, top] > _WELL_TESTED:
        now.new_meaning, case = totals[state.suspect, top], 0.0
        totals[state.times_rerouted, top] += 1
    totals[state.case, top], totals[state.toss_ups, top] = case, toss_ups


@inline
def _log_odds(turn: Turn, usual: float) -> float:
    """Of this row under the suspected meaning, against a mistake of the `usual` doubt."""
    now, blend = turn.now, turn.scores[turn.now.blend]
    confidence, doubt = blend[now.top], 1 - blend[now.top]
    if now.label == now.answer:
        return 2 * math.log((doubt + _NOISE) / (1 + _NOISE))
    if now.label != turn.table.totals[turn.state.suspect, now.top]:
        return max(math.log(usual), -_MOST_A_ROW)
    # Which other class it is tells little, as that too may have changed, and in a run nothing.
    own = blend[now.target if now.target != now.top else now.answer]
    chance = doubt + (own - doubt) * now.mixed / 2 + _NOISE
    odds = math.log(confidence * usual / chance / (1 - usual / 2))
    return min(max(odds, _MOST_A_ROW / 2) if now.is_orphan else odds, _MOST_A_ROW)
