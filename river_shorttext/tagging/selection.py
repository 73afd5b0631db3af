import math
from typing import NamedTuple

from river_shorttext.blend.selection import (
    CALM,
    HABITS,
    NOISY,
    UPSET,
    firm,
    observe_answer,
    run_after,
)
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import (
    LANES,
    load,
    log,
    maximum,
    one_at,
    single,
    store,
    total,
)
from river_shorttext.store.scoring import line_sum
from river_shorttext.store.statistics import Statistic
from river_shorttext.tagging.counts import rows_with
from river_shorttext.tagging.mixer import is_given
from river_shorttext.tagging.turn import (
    ALL,
    BLEND,
    NEWS,
    RATES,
    SPARE,
    TESTS,
    TOLD,
    TRUTH,
    TagTurn,
    is_positive,
)

_SAME_TAG = 0.9  # how often a row continues a run
_ONLY_TRUE = 12.0  # rows without a false tag, at which that is as likely a habit as not
_UPSET_ROWS = 200.0  # drift should lower the confidence, but only once it could be recognised
_FORGIVEN = 0.01  # the share of `untested` that a fair test clears
_MOST_CAUTION = 0.6


class Selection(NamedTuple):
    """Judges whether a row could have been drawn blind, as `blend/selection.py` does for a label.

    People send mistakes, the rows of one tag at a time, or only the tags that are true. All rows
    are counted, but only fair tests set the mixer's weights and the thresholds.
    """

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            HABITS,
            Statistic("tag_run", first=0.99, shards="mean"),  # that one tag is being sent
            Statistic("run_of", "class", shards="mean"),  # that it is this one; ALL is "no tag"
            Statistic("untagged", shards="mean"),  # the share of rows without any
            Statistic(
                "only_true", first=3 * _ONLY_TRUE, shards="mean"
            ),  # rows since a tag was false
            Statistic("told_true"),
            Statistic("told_false"),
            Statistic("untested", shards="mean"),  # rows that were no fair tests, lately
        ]

    @inline
    def judge(self, turn: TagTurn) -> None:
        table, state, now, scores = turn.table, turn.state, turn.now, turn.scores
        tests, true = line_sum(table, scores[TESTS]), line_sum(table, scores[TRUTH])
        false, habits = line_sum(table, scores[TOLD]) - true, state.habits
        mixed = firm((1 - state.tag_run) / (1 + (state.only_true / _ONLY_TRUE) ** 4))
        blind = habits[CALM] + habits[NOISY]
        protection = state.tests / (state.tests + 1.5 * state.untested + 10)
        now.caution = firm(1 - blind - habits[UPSET]) * protection * _MOST_CAUTION
        blind += habits[UPSET] * min(state.untested / _UPSET_ROWS, 1.0)
        now.fairness = mixed * firm(blind) * (tests > 0)
        if tests:
            _observe_answer(turn, tests)
            _observe_run(turn, true)
            state.only_true = 0 if false else state.only_true + 1
            state.untested += (1 - now.fairness) * mixed - state.untested * _FORGIVEN * now.fairness
        # Whoever never calls a tag false leaves nothing to compare its texts with but the others.
        state.told_true, state.told_false = state.told_true + true, state.told_false + false
        now.background = firm(
            (state.told_true / (state.told_true + 100 * state.told_false + 1e-9)) ** 2
        )
        for lane in range(0, table.width, LANES):
            # Until a tag has been both true and false, its errors all point one way.
            truth, (present, absent) = load(scores[TRUTH], lane), rows_with(table, state, lane)
            both = is_positive(present + truth) * is_positive(absent + 1 - truth)
            test = both * is_positive(present) * (now.fairness * now.weight)
            store(scores[TESTS], lane, load(scores[TESTS], lane) * test)
            store(scores[NEWS], lane, load(scores[NEWS], lane) * both * (mixed * (1 - now.caution)))


@inline
def _observe_answer(turn: TagTurn, tests: float) -> None:
    """The answer is right if it is right about all the tags on test that it has met."""
    scores, sureness, errors = turn.scores, single(0), single(0)
    for lane in range(0, turn.table.width, LANES):
        given, test = is_given(turn, BLEND, lane), load(scores[TESTS], lane)
        test *= is_positive(rows_with(turn.table, turn.state, lane)[0])
        doubt, error = load(scores[BLEND], lane) - given, load(scores[TRUTH], lane) - given
        sureness += log(1 - maximum(doubt, 0 - doubt)) * test
        errors += error * error * test
    confidence = math.exp(total(sureness))
    observe_answer(turn.state.habits, confidence, 1 / (tests + 1), total(errors) > 0)


@inline
def _observe_run(turn: TagTurn, true: float) -> None:
    table, state, scores = turn.table, turn.state, turn.scores
    run_of, scores[RATES, ALL] = table.totals[state.run_of], state.untagged
    for lane in range(0, table.width, LANES):
        truth = load(scores[TRUTH], lane) + one_at(ALL - lane) * (true == 0)
        untold = 1 - load(scores[TOLD], lane) - one_at(ALL - lane)
        # A rare tag may just have become common.
        ratio = truth / maximum(load(scores[RATES], lane), 0.25) + untold
        begun = truth * ((1 - _SAME_TAG) / max(true, 1))
        store(scores[SPARE], lane, single(load(run_of, lane)) * ratio * _SAME_TAG + begun)
    ratio = line_sum(table, scores[SPARE])
    for lane in range(0, table.width, LANES):  # denormal numbers would be slow
        store(run_of, lane, maximum(load(scores[SPARE], lane) / ratio - 1e-9, 0))
    if state.told_false:  # or else the first run could go on unnoticed
        state.tag_run = run_after(state.tag_run, ratio)
    state.untagged += ((true == 0) - state.untagged) * max(1 / (state.rows_learnt + 1), 1e-3)
