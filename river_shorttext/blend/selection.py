from typing import NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import double, load, one_at, store, total
from river_shorttext.experts.turn import Turn
from river_shorttext.store.lookup import LABELLED
from river_shorttext.store.scoring import line_sum
from river_shorttext.store.statistics import Statistic

# Under each habit, an answer of confidence c is right with probability
# (trust * c + guess / classes) / (1 - dropped * c).
_TRUST, _GUESS, _DROPPED = np.array(
    [
        (1, 0, 0),  # a fair sample
        (0.75, 0.25, 0),  # the same, with some wrong or changed labels
        (0.3, 0.7, 0),  # with many
        (0.3, 0, 0.7),  # every mistake, and some right answers
        (0.1, 0, 0.9),
        (0.3, 0, 0),  # the mistakes of an earlier model
        (0.15, 0, 0),
        (0.03, 0, 0),  # only mistakes
    ]
).T.copy()
CALM, NOISY, UPSET, _MOSTLY_MISTAKES, _, _MISTAKES, _, ONLY_MISTAKES = range(8)
HABITS = Statistic("habits", first=[0.93] + [0.01] * 7, shards="mean")  # their probabilities
# What the short memory finds of a run of mistakes: that the rows were chosen, or drawn blind.
UNDECIDED, CHOSEN_ROWS, BLIND_ROWS = range(3)
VERDICT = Statistic("verdict", first=UNDECIDED, shards="leader", classes="reset")

_NEW_HABIT = 1e-4  # the prior probability that any one of them begins at a row
_CALMING = 1e-3
_NEW_RUN = 1e-3
_SAME_LABEL, _SAME_ANSWER = 0.9, 0.7  # how often a row continues a run
_UPSET_ROWS = 200.0  # drift should lower the confidence, but only once it could be recognised
_FORGIVEN = 0.01  # the share of `untested` that a fair test clears
_FEW_TESTS = 5.0
_PATIENCE = 0.67  # untested rows for each test, at which half of the protection is gone


class Selection(NamedTuple):
    """Judges whether a row is a fair test: whether it could have been drawn blind.

    People send mistakes, one team's tickets or one label at a time. Each such habit makes some rows
    likelier than the model's own probabilities say, so Bayes' rule can tell it from a fair sample.
    A row is judged by the rows before it, or else its own outcome would bias the judgement.
    """

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            HABITS,
            VERDICT,
            # The probabilities that one label, or one answer's mistakes, are being sent.
            Statistic("label_run", first=0.99, shards="mean"),
            Statistic("answer_run", shards="mean"),
            Statistic("last_label", first=-1, shards="leader", classes="reset"),
            Statistic("last_mistaken", first=-1, shards="leader", classes="reset"),
            Statistic("tested", "class"),  # the weight of its fair tests
            Statistic("untested", shards="mean"),  # rows that were none, lately
            Statistic("drifting", first=0, shards="leader"),  # rows for which drift explains errors
        ]

    @inline
    def score(self, turn: Turn) -> None:
        """A few sorted rows prove nothing."""
        turn.now.humility = 1 - turn.state.label_run / (2 + turn.state.rows_learnt / 50)

    @inline
    def judge(self, turn: Turn) -> None:
        table, state, now, habits = turn.table, turn.state, turn.now, turn.state.habits
        if now.source != LABELLED:
            return
        upset = habits[UPSET]
        mostly = habits[_MOSTLY_MISTAKES] + habits[_MOSTLY_MISTAKES + 1]
        only = habits[_MISTAKES] + habits[_MISTAKES + 1] + habits[_MISTAKES + 2]
        if state.drifting > 0:
            upset, mostly = upset + mostly, 0.0
        elif state.verdict == CHOSEN_ROWS and table.classes > 2:
            # Late corrections are often right by now, but not as often as a toss of a coin.
            upset = 0.0
        blind = habits[CALM] + habits[NOISY] + upset * min(state.untested / _UPSET_ROWS, 1.0)
        now.mixed = firm(1 - max(state.label_run, state.answer_run))
        misleading = firm(max(only, state.answer_run))
        if not now.counted:
            now.is_test &= table.totals[state.rows, now.target] > 0
            now.fairness = now.mixed * (1 - now.suspicion) * firm(blind)
            now.mistake = (
                now.mixed * (1 - now.suspicion) * (only + mostly) * (now.label != now.answer)
            )
            misleading = max(misleading, now.suspicion)
            _observe(turn)
        # A class is worth protecting if it is known from fair tests, and those outweigh the rest.
        known = table.totals[state.tested, now.target] ** 2
        overdue = (state.untested / (_PATIENCE * state.tests + 1)) ** 2
        protection = known / ((known + _FEW_TESTS**2) * (1 + overdue))
        now.caution = misleading * protection
        now.prior_caution = max(misleading, 1 - now.mixed) * protection


@inline
def firm(probability: float) -> float:
    """Zero for a small probability, which thousands of rows would otherwise add up."""
    return max(1.1 * probability - 0.1, 0.0)


@inline
def _observe(turn: Turn) -> None:
    table, state, now = turn.table, turn.state, turn.now
    rows, wrong = table.totals[state.rows], now.label != now.answer
    per_row = 1 / (line_sum(table, rows) + (table.classes + 1) / 2)
    # A rare label may just have become common, as when a class is renamed.
    chance = max((rows[now.target] + 0.5) * per_row, 0.25) if table.classes > 1 else 0.5
    now.repeats_label = now.label == state.last_label
    ratio = 1 - _SAME_LABEL + now.repeats_label * _SAME_LABEL / chance
    state.label_run, state.last_label = run_after(state.label_run, ratio), now.label
    table.totals[state.tested, now.target] += now.fairness * now.weight * (table.classes > 1)
    if not now.is_test:
        return
    chance = (rows[now.top] + 0.5) * per_row
    ratio = 1 - _SAME_ANSWER + (now.top == state.last_mistaken) * _SAME_ANSWER / chance
    state.answer_run = run_after(state.answer_run, ratio if wrong else min(ratio, 0.5))
    state.last_mistaken = now.top if wrong else state.last_mistaken
    observe_answer(state.habits, now.confidence, 1 / table.classes, wrong)
    state.untested += (1 - now.fairness) * now.mixed - state.untested * _FORGIVEN * now.fairness


@inline
def observe_answer(shares: Floats, confidence: float, luck: float, wrong: bool) -> None:
    """Update the habits' probabilities. A guess would have been right with probability `luck`."""
    confidence = confidence * 0.99 + 0.005
    right = load(_TRUST, 0) * confidence + load(_GUESS, 0) * luck
    right /= 1 - load(_DROPPED, 0) * confidence
    habits = load(shares, 0) * (1 - right if wrong else right)
    habits *= (1 - len(_TRUST) * _NEW_HABIT - _CALMING) / total(habits)
    store(shares, 0, habits + double(one_at(CALM)) * _CALMING + _NEW_HABIT)


@inline
def run_after(probability: float, likelihood_ratio: float) -> float:
    odds = probability * likelihood_ratio
    return odds / (odds + 1 - probability) * (1 - 2 * _NEW_RUN) + _NEW_RUN
