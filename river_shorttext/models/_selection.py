"""Kernels that judge whether a row is a fair test: whether it could have been drawn blind.

People send mistakes, one team's tickets or one label at a time. Each such habit makes some rows
likelier than the model's own probabilities say, so Bayes' rule can tell it from a fair sample.
A row is judged by the rows before it, or else its own outcome would bias the judgement.
"""

from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import double, load, one_at, store, total
from river_shorttext.models._bayes import ROWS, sum_of
from river_shorttext.models._stream import TESTS
from river_shorttext.models._table import Table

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
CALM, NOISY, _UPSET, _MOSTLY_MISTAKES, _, _MISTAKES = range(6)
FIRST_HABITS = np.array([0.93] + [0.01] * 7)
FIRST_LABEL_RUN = 0.99  # until labels are seen to alternate, the input may be sorted

_NEW_HABIT = 1e-4  # the prior probability that any one of them begins at a row
_CALMING = 1e-3
_NEW_RUN = 1e-3
_SAME_LABEL, _SAME_ANSWER = 0.9, 0.7  # how often a row continues a run
_UPSET_ROWS = 200.0  # drift should lower the confidence, but only once it could be recognised
_FORGIVEN = 0.01  # the share of `untested` that a fair test clears
_FEW_TESTS = 5.0
_PATIENCE = 0.67  # untested rows for each test, at which half of the protection is gone


class Verdict(NamedTuple):
    """How the next row is probably being chosen. Each is from 0 to 1."""

    mixed: float  # not as part of a run
    blind: float  # without regard to whether the answer was right
    mistakes: float  # for being a mistake, mostly
    only_mistakes: float


@inline
def judge(stream: Any) -> Verdict:
    habits = stream.habits
    upset = habits[_UPSET]
    only = habits[_MISTAKES] + habits[_MISTAKES + 1] + habits[_MISTAKES + 2]
    mostly = habits[_MOSTLY_MISTAKES] + habits[_MOSTLY_MISTAKES + 1]
    if stream.drifting > 0:
        upset, mostly = upset + mostly, 0.0
    blind = habits[CALM] + habits[NOISY] + upset * min(stream.untested / _UPSET_ROWS, 1.0)
    mixed = _firm(1 - max(stream.label_run, stream.answer_run))
    return Verdict(mixed, _firm(blind), only + mostly, _firm(max(only, stream.answer_run)))


@inline
def _firm(probability: float) -> float:
    """Zero for a small probability, which thousands of rows would otherwise add up."""
    return max(1.1 * probability - 0.1, 0.0)


@inline
def observe_label(table: Table, stream: Any, label: int, target: int) -> None:
    # A rare label may just have become common, as when a class is renamed.
    chance = max(_share(table, target), 0.25) if table.classes > 1 else 0.5
    ratio = 1 - _SAME_LABEL + (label == stream.last_label) * _SAME_LABEL / chance
    stream.label_run, stream.last_label = _run_after(stream.label_run, ratio), label


@inline
def observe_answer(
    table: Table, stream: Any, top: int, confidence: float, wrong: bool, fairness: float
) -> None:
    ratio = 1 - _SAME_ANSWER + (top == stream.last_mistaken) * _SAME_ANSWER / _share(table, top)
    stream.answer_run = _run_after(stream.answer_run, ratio if wrong else min(ratio, 0.5))
    if wrong:
        stream.last_mistaken = top
    confidence = confidence * 0.99 + 0.005
    right = load(_TRUST, 0) * confidence + load(_GUESS, 0) * (1 / table.classes)
    right /= 1 - load(_DROPPED, 0) * confidence
    habits = load(stream.habits, 0) * (1 - right if wrong else right)
    habits *= (1 - len(_TRUST) * _NEW_HABIT - _CALMING) / total(habits)
    store(stream.habits, 0, habits + double(one_at(CALM)) * _CALMING + _NEW_HABIT)
    stream.untested *= 1 - _FORGIVEN * fairness


@inline
def _share(table: Table, position: int) -> float:
    rows = sum_of(table, ROWS) + (table.classes + 1) / 2
    return float((table.totals[ROWS, position] + 0.5) / rows)


@inline
def _run_after(probability: float, likelihood_ratio: float) -> float:
    odds = probability * likelihood_ratio
    return odds / (odds + 1 - probability) * (1 - 2 * _NEW_RUN) + _NEW_RUN


@inline
def worth_protecting(table: Table, stream: Any, target: int) -> float:
    """From 0 to 1: how far a class is known from fair tests, and those still outweigh the rest."""
    known = table.totals[TESTS, target] ** 2
    overdue = (stream.untested / (_PATIENCE * stream.tests + 1)) ** 2
    return float(known / ((known + _FEW_TESTS**2) * (1 + overdue)))
