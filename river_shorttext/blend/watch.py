import math
from typing import Any, NamedTuple, Self

import numpy as np

from river_shorttext.blend.rerouting import ENOUGH_SURPRISE, FEW_OWED, Rerouting
from river_shorttext.blend.selection import BLIND_ROWS, CALM, CHOSEN_ROWS, NOISY, Selection
from river_shorttext.blend.short_memory import FIRST_ROWS, ShortMemory
from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import anywhere, inline, subroutine
from river_shorttext.core.lanes import load, total
from river_shorttext.experts.turn import Turn
from river_shorttext.store.lookup import LABELLED
from river_shorttext.store.scoring import leader, line_sum
from river_shorttext.store.statistics import Statistic
from river_shorttext.store.table import FeatureTable

MEANING, NEW_CLASS, SHARES, ACCURACY, UNFAMILIAR = range(5)
ROW, SINCE, KIND, CLASS, BEFORE, AFTER, _COLUMNS = range(7)  # of a finding
BLOCK = 50  # rows

_MOST_FINDINGS = 2048
_LAG = 10  # blocks for which a feature is new
_SETTLING, _USUAL_RATE = 6, 0.03  # blocks after a finding; and how fast the usual follows

# The evidence that each test needs, and how much of it each row or block must bring to count.
_NEW_MEANING, _MOST_A_ROW, _MOVED, _NOISE = 14.0, 5.0, 0.75, 0.004
_NEWCOMER, _STABLE_ROWS = 9.0, 1000
_NEW_SHARES, _SLIGHT_SHIFT = 16.0, 0.05
_DEVIATIONS, _SLIGHT_FALL, _SLIGHT_RISE, _SLIGHTLY_NEWER = 7.0, 0.9, 1.0, 0.12


def _own(name: str, first: Any = 0.0) -> Statistic:
    return Statistic(name, first=first, shards="leader")


def _of_classes(*names: str) -> list[Statistic]:
    return [Statistic(name, "class", shards="leader", classes="drop") for name in names]


class Watch(NamedTuple):
    """Sequential tests for what has changed. It only takes notes, and changes no answer.

    Each test sums its evidence, and starts again whenever that falls to zero. All but the one for
    new classes rest while the rows look like a choice of mistakes.
    """

    findings: Floats  # a ring, with a row for each class concerned
    room: int  # the ring's bytes, once it is needed

    @staticmethod
    def arrays(dim: int, megabytes: float) -> dict[str, Array | int]:
        rows = int(min(max(64 * megabytes, 8), _MOST_FINDINGS))
        return {"findings": np.zeros((0, _COLUMNS)), "room": rows * _COLUMNS * 8}

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            *(each for part in (Rerouting, Selection, ShortMemory) for each in part.declares()),
            _own("found", 0),  # findings so far
            *_of_classes("last_row", "arrival", "sightings"),  # the last only while it may be new
            *map(_own, ("last_arrival", "previous_label")),
            # The evidence that an answer has an heir, since when, and the heir that was reported.
            *_of_classes("claim", "claimed_since"),
            *(each._replace(classes="reset") for each in _of_classes("heir", "told")),
            # Sums over the present block, of which `block_rows` looked like a sample.
            *_of_classes("in_block"),
            *map(_own, ("block_size", "block_mixed", "block_rows", "block_tests")),
            *map(_own, ("block_errors", "block_doubt", "block_newness", "block_squares")),
            _own("blocks", 0),
            _own("block_end"),  # the row of the last one; or -1, once features have moved
            _own("table_sizes", [0] * _LAG),  # at the ends of the last ones
            _own("first_new", 0),  # the oldest of those
            # For the last three kinds: the evidence, its first row, and the blocks since a finding.
            *(_own(name, [0.0] * 3) for name in ("signs", "signs_since", "ages")),
            *_of_classes("lately", "usually", "missed"),  # labels; and errors beyond the usual
            *map(_own, ("usual_error", "usual_trust", "usual_newness", "newness_variance")),
            *map(_own, ("fall_tests", "fall_errors", "fall_doubt")),  # while there is evidence
        ]

    def in_use(self, table: FeatureTable) -> dict[str, Array]:
        return {"findings": self.findings[: table["found"].item()]}

    def holding(self, table: FeatureTable, arrays: dict[str, Array]) -> Self:
        """With a smaller budget than before, the latest stay."""
        given, ring = arrays.get("findings", self.findings[:0]), self.grown_up().findings
        if given.shape[1:] != (_COLUMNS,) or not np.isin(given[:, KIND], range(5)).all():
            raise ValueError("a drift is of no kind")
        classes = [*given[:, CLASS], *table["heir"] - 1, *table["told"] - 1]
        if not np.isin(classes, range(-1, table.arrays.classes)).all():
            raise ValueError("a drift concerns no class")
        if len(given) != min(table["found"].item(), len(ring)):
            given = given[given[:, ROW].argsort(kind="stable")][-len(ring) :]
            table["found"][:] = len(given)
        ring[: len(given)] = given
        return self._replace(findings=ring) if len(given) else self

    def grown_up(self) -> Self:
        if len(self.findings):
            return self
        return self._replace(findings=np.zeros(self.room // 8).reshape(-1, _COLUMNS))

    def after_moving(self, table: FeatureTable, moves: Ints) -> dict[str, Array]:
        findings = self.in_use(table)["findings"].copy()
        findings[:, CLASS] = np.append(moves, -1)[findings[:, CLASS].astype(np.int64)]
        return {"findings": findings}

    def look_over(self, table: FeatureTable, newnesses: Floats) -> None:
        """Test unlabelled texts. Only a finding is kept, since they may come in any order."""
        state, signs = table.state[0], 0.0
        blocks = newnesses[: len(newnesses) // BLOCK * BLOCK].reshape(-1, BLOCK).mean(axis=1)
        for mean in blocks.tolist() if state["ages"][2] > _SETTLING else ():
            if is_enough(signs := max(signs + sign_of_newness(state, BLOCK, mean), 0)):
                note(self.findings, state, UNFAMILIAR, state["rows_learnt"], -1)
                return

    @inline
    def judge(self, turn: Turn) -> None:
        state, now, totals = turn.state, turn.now, turn.table.totals
        if now.source != LABELLED:
            return
        if not totals[state.given, now.label] or totals[state.sightings, now.label]:
            _greet(self.findings, turn)
        if now.counted:
            return
        is_sample = state.habits[CALM] + state.habits[NOISY] > 0.9 and state.answer_run < 0.5
        is_sample |= state.surprise > ENOUGH_SURPRISE and state.owed < FEW_OWED
        is_sample |= state.changing > 0 or state.verdict == BLIND_ROWS
        if now.new_meaning >= 0:
            if (
                totals[state.heir, now.top] != now.new_meaning + 1
                or not totals[state.claim, now.top]
            ):
                totals[state.claimed_since, now.top] = state.rows_learnt - 1
            totals[state.heir, now.top] = now.new_meaning + 1
            _settle_claim(self.findings, turn, now.top, now.answer, math.inf)
        elif now.is_test and (now.label != now.answer or totals[state.claim, now.top]):
            _weigh_claim(self.findings, turn, is_sample and state.verdict != CHOSEN_ROWS)
        is_sample &= state.verdict != CHOSEN_ROWS or state.drifting > 0
        if is_sample:
            share = newness(turn)
            state.block_rows += 1
            state.block_newness += share
            state.block_squares += share * share
            totals[state.in_block, now.label] += 1
        if is_sample and now.is_test and now.mixed > 0.5:
            state.block_tests += 1
            state.block_errors += now.label != now.answer
            state.block_doubt += 1 - now.confidence
            totals[state.missed, now.label] += (now.label != now.answer) - state.usual_error
        state.block_mixed += now.label != state.previous_label
        totals[state.last_row, now.label] = state.rows_learnt
        state.previous_label, state.block_size = now.label, state.block_size + 1
        if state.block_size >= BLOCK:
            _end_block(self.findings, turn)


@inline
def newness(turn: Turn) -> float:
    """The share of its features that were unknown some blocks ago. Table rows keep their order."""
    places, first, new = turn.features.places, turn.state.first_new * turn.table.stride, 0
    for index in range(turn.features.size):
        new += places[index] >= first
    return float(new / max(turn.features.size, 1))


@anywhere
def sign_of_newness(state: Any, rows: float, mean: float) -> float:
    """What a block of rows adds to the evidence for unfamiliar texts, in standard errors."""
    error = math.sqrt(state["newness_variance"] / rows) + 0.002
    excess = mean - state["usual_newness"] * (1 + _SLIGHTLY_NEWER)
    return float(min(excess / error - _SLIGHT_RISE, _DEVIATIONS / 2))


@anywhere
def is_enough(signs: float) -> bool:
    return signs > _DEVIATIONS


@anywhere
def note(findings: Floats, state: Any, kind: int, since: float, position: int) -> None:
    if state["rows_learnt"] <= FIRST_ROWS or not len(findings):
        return
    own = findings[state["found"] % len(findings)]
    own[ROW], own[SINCE], own[KIND], own[CLASS] = state["rows_learnt"], since, kind, position
    own[BEFORE] = own[AFTER] = 0
    state["found"] += 1


@subroutine
def _greet(findings: Floats, turn: Turn) -> None:
    """A class is new if none has come for long, or if it comes too often to have been missed."""
    state, totals, label, row = (
        turn.state,
        turn.table.totals,
        turn.now.label,
        turn.state.rows_learnt,
    )
    sightings = totals[state.sightings, label] + 1
    if sightings == 1:
        is_new = row - state.last_arrival > max(
            _STABLE_ROWS, min(state.last_arrival, 5 * _STABLE_ROWS)
        )
        totals[state.arrival, label] = state.last_arrival = row
    else:
        absent, present = totals[state.arrival, label], row - totals[state.arrival, label]
        odds = (sightings - 1) * math.log(absent / present) - math.log(turn.table.classes)
        is_new = odds > _NEWCOMER and absent > _STABLE_ROWS / 4
    totals[state.sightings, label] = 0 if is_new or sightings > 10 else sightings
    if is_new:
        note(findings, state, NEW_CLASS, totals[state.arrival, label] - 1, label)
        _start_again(turn)


@inline
def _weigh_claim(findings: Floats, turn: Turn, is_sample: bool) -> None:
    """That most of an answer's texts now get another label, its heir. Heirs count from 1."""
    state, now, totals, blend = turn.state, turn.now, turn.table.totals, turn.scores[turn.now.blend]
    top, claim = now.top, totals[state.claim, now.top]
    is_newcomer = _is_newcomer(turn, now.label)  # no choice of rows brings a new label
    if not (is_sample or is_newcomer or now.label == now.answer):
        claim = 0.8 * claim - 0.01
    elif now.label == now.answer:
        claim += math.log(1 - _MOVED) * blend[top]
    elif now.label != state.previous_label or now.mixed > 0.99:  # a slip of the hand is a run
        if claim <= 0:
            totals[state.heir, top], totals[state.claimed_since, top] = (
                now.label + 1,
                state.rows_learnt - 1,
            )
        expected = _NOISE + blend[now.target] * (now.target != top)
        if is_newcomer:  # the text may be of any class that was renamed
            expected = _NOISE + (1 - blend[top]) / 2
        gain = min(math.log(1 + _MOVED * blend[top] / expected), _MOST_A_ROW) * min(now.weight, 1.0)
        claim += gain if totals[state.heir, top] == now.label + 1 else -0.5
    _settle_claim(findings, turn, top, now.answer, claim)


@inline
def _settle_claim(findings: Floats, turn: Turn, top: int, answer: int, claim: float) -> None:
    state, totals = turn.state, turn.table.totals
    heir = totals[state.heir, top]
    if claim > _NEW_MEANING and totals[state.told, top] != heir:
        note(findings, state, MEANING, totals[state.claimed_since, top], int(heir) - 1)
        note(findings, state, MEANING, totals[state.claimed_since, top], answer)
        totals[state.told, top] = heir
        _start_again(turn)
    totals[state.claim, top] = claim if 0 < claim <= _NEW_MEANING else 0


@inline
def _is_newcomer(turn: Turn, label: int) -> bool:
    arrival = turn.table.totals[turn.state.arrival, label]
    return bool(turn.state.rows_learnt - _LAG * BLOCK < arrival > _LAG * BLOCK)


@inline
def _test_absences(findings: Floats, turn: Turn) -> None:
    """A new label soon gets its own answers, so a renaming shows in that the old one is gone."""
    state, totals = turn.state, turn.table.totals
    per_row = state.block_mixed / line_sum(turn.table, totals[state.given])
    for top in range(turn.table.classes):
        claim, heir = totals[state.claim, top], int(totals[state.heir, top]) - 1
        is_gone = totals[state.last_row, top] <= totals[state.claimed_since, top]
        if claim and is_gone and _is_newcomer(turn, heir):
            claim += min(2 * totals[state.given, top] * per_row, _MOST_A_ROW)
            _settle_claim(findings, turn, top, top, claim)


@inline
def _start_again(turn: Turn) -> None:
    """After a change of labels, other shares and another accuracy are usual."""
    turn.state.ages[0] = turn.state.ages[1] = 0


@subroutine
def _end_block(findings: Floats, turn: Turn) -> None:
    state, sizes = turn.state, turn.state.table_sizes
    # An eviction, or a merge of shards, gives the features other rows.
    if turn.now.used < sizes[(state.blocks - 1) % _LAG] or state.block_end < 0:
        sizes[:], state.ages[2] = turn.now.used, -_LAG
    _test_absences(findings, turn)
    if state.block_rows >= BLOCK / 2:
        _test_newness(findings, turn)
        _test_shares(findings, turn)
    if state.block_tests >= BLOCK / 2:
        _test_accuracy(findings, turn)
    state.first_new, sizes[state.blocks % _LAG] = sizes[state.blocks % _LAG], turn.now.used
    state.blocks, state.block_size, state.block_end = state.blocks + 1, 0, state.rows_learnt
    state.block_rows = state.block_newness = state.block_squares = 0
    state.block_mixed = state.block_tests = state.block_errors = state.block_doubt = 0
    turn.table.totals[state.in_block] = 0


@inline
def _add_sign(state: Any, kind: int, sign: float) -> float:
    """Return the evidence so far."""
    at = kind - SHARES
    if state.signs[at] == 0:
        state.signs_since[at] = state.block_end
    state.ages[at] += 1
    state.signs[at] = max(state.signs[at] + sign, 0.0) if state.ages[at] > _SETTLING else 0.0
    return float(state.signs[at])


@inline
def _rate(state: Any, kind: int) -> float:
    return float(max(1 / max(state.ages[kind - SHARES], 1), _USUAL_RATE))


@inline
def _test_newness(findings: Floats, turn: Turn) -> None:
    state, rows = turn.state, turn.state.block_rows
    mean = state.block_newness / rows
    if is_enough(_add_sign(state, UNFAMILIAR, sign_of_newness(state, rows, mean))):
        note(findings, state, UNFAMILIAR, state.signs_since[2], -1)
        state.ages[2] = -_SETTLING
    # New words grow rarer, so the usual share falls faster than it rises.
    rate = max(_rate(state, UNFAMILIAR), 0.1 * (mean < state.usual_newness))
    state.usual_newness += (mean - state.usual_newness) * rate
    state.newness_variance += (
        max(state.block_squares / rows - mean**2, 0) - state.newness_variance
    ) * rate


@inline
def _test_shares(findings: Floats, turn: Turn) -> None:
    """Whether the last few blocks foretell this one's labels better than all since a shift."""
    table, state, classes = turn.table, turn.state, turn.table.classes
    block, lately, usually = (
        table.totals[state.in_block],
        table.totals[state.lately],
        table.totals[state.usually],
    )
    if state.ages[0] <= 0:
        lately[:] = usually[:] = 0
    per_late, per_usual = (
        1 / (line_sum(table, lately) + BLOCK),
        1 / (line_sum(table, usually) + classes),
    )
    sign = -_SLIGHT_SHIFT * state.block_rows
    for position in range(classes):
        usual = (usually[position] + 1) * per_usual
        if block[position]:
            sign += block[position] * math.log((lately[position] / usual + BLOCK) * per_late)
        lately[position] = lately[position] * 0.75 + block[position] + 1e-100
        usually[position] = usually[position] * 0.995 + block[position] + 1e-100
    if _add_sign(state, SHARES, sign) > _NEW_SHARES:
        per_late = 1 / line_sum(table, lately)
        for position in range(classes):  # `block` has served, and now holds how far each has moved
            late, usual = lately[position] * per_late, usually[position] * per_usual
            block[position] = abs(math.sqrt(late) - math.sqrt(usual))
        _note_largest(findings, turn, SHARES, block)


@inline
def _test_accuracy(findings: Floats, turn: Turn) -> None:
    """People pick doubtful rows on purpose, so mistakes that were foretold need new words too."""
    state, tests, missed = turn.state, turn.state.block_tests, turn.table.totals[turn.state.missed]
    usual, errors = state.usual_error, state.block_errors
    sign = (errors - usual * tests) / math.sqrt(tests * usual * (1 - usual) + 1)
    signs = _add_sign(state, ACCURACY, min(sign - _SLIGHT_FALL, _DEVIATIONS / 2))
    state.fall_errors += errors
    state.fall_doubt += state.block_doubt
    state.fall_tests += tests
    has_new_words = state.ages[2] < _SETTLING < state.blocks - _LAG
    is_unforeseen = state.fall_errors - state.fall_doubt > 3 * math.sqrt(state.fall_doubt + 1)
    trust = total(load(state.trust, 0) * load(state.is_scaled, 0))
    is_unforeseen |= trust < 0.75 * state.usual_trust  # the mixer has learnt to foresee them
    state.usual_trust += (trust - state.usual_trust) * _rate(state, ACCURACY)
    state.usual_error += (errors / tests - usual) * _rate(state, ACCURACY) / (1 + (signs > 0))
    if is_enough(signs) and (has_new_words or is_unforeseen) and len(findings):
        own = findings[state.found % len(findings)]
        _note_largest(findings, turn, ACCURACY, missed)
        own[BEFORE], own[AFTER] = 1 - usual, 1 - state.fall_errors / state.fall_tests
    elif is_enough(signs / 2):
        state.ages[1] = 0
    elif signs == 0:
        state.fall_errors = state.fall_doubt = state.fall_tests = missed[:] = 0


@inline
def _note_largest(findings: Floats, turn: Turn, kind: int, sizes: Floats) -> None:
    """Up to five classes that are over half as large as the first. It spoils the `sizes`."""
    state, least = turn.state, sizes[leader(turn.table, sizes)] / 2
    for rank in range(5):
        top = leader(turn.table, sizes)
        if sizes[top] > max(least, 0) or rank == 0:
            note(findings, state, kind, state.signs_since[kind - SHARES], top)
        sizes[top] = 0
    state.ages[kind - SHARES] = 0
