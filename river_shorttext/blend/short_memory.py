import math
from typing import NamedTuple, Self

import numpy as np

from river_shorttext.blend.selection import (
    BLIND_ROWS,
    CALM,
    CHOSEN_ROWS,
    HABITS,
    NOISY,
    ONLY_MISTAKES,
    UNDECIDED,
    UPSET,
    VERDICT,
    firm,
    observe_answer,
)
from river_shorttext.core.arrays import Array, Ints
from river_shorttext.core.compiling import inline, subroutine
from river_shorttext.core.lanes import (
    LANES,
    Lanes,
    double,
    largest,
    load,
    log,
    maximum,
    minimum,
    one_at,
    ones_before,
    rough_log2,
    single,
    store,
    total,
)
from river_shorttext.experts.turn import ANSWER, MOVES, RECENT_WORDS, REVISED, UNREVISED, Turn
from river_shorttext.store.scoring import copy_line, leader, line_sum, slope_along, softmax
from river_shorttext.store.statistics import Statistic
from river_shorttext.store.table import FeatureTable

ASLEEP, LISTENING, SPEAKING = range(3)
FIRST_ROWS = 200  # it sleeps through these

_LARGEST, _BUDGET_SHARE = 2**22, 1 / 64  # bytes; an eighth of them are for the answers
_USUAL_EXCESS, _WAKING = 0.1, 6.0  # mistakes beyond those that the confidence foretold
_WORD_MEMORY, _ANSWER_MEMORY = 3000.0, 50.0  # rows; and rows with that answer
_SMOOTHING, _FIRST_ANSWERS = 2.5, 2.0
_ENOUGH, _TOO_LITTLE, _MOST_A_ROW, _LEAST_A_ROW = 13.0, -60.0, 4.0, 0.07  # log likelihood ratios
_CLEAR, _CARELESS = 8.0, 0.3  # such a ratio; and the share of labels that are then random
_PATIENCE = 45.0  # unfair rows
_FIRST_GAIN, _LEAST_GAIN, _GAIN_RATE = 0.1, 0.01, 0.003

# Ways of choosing rows. Each sends the mistakes whose confidence is above about some odds, and a
# share of all other rows. Each is tried plain, favouring some answers, and favouring some labels.
_ODDS, _OTHERS = np.array(
    [(0, 1), (0, 0.35), (0, 0.1), (0, 0.01), (2.3, 0.1), (2.3, 0.03), (2.3, 0.004), (9, 0.015)]
).T.copy()


class ShortMemory(NamedTuple):
    """Corrects the answer from the latest rows alone, after part of a class has changed its label.

    It knows which labels each answer has been getting, and runs naive Bayes on recent n-grams. It
    sleeps while the stream is calm, and wakes at a run of unexpected mistakes. It speaks only once
    it explains the labels better than any way of choosing rows would, under the old meanings. When
    the other experts have caught up, it goes back to sleep.
    """

    recent_counts: Array  # a line for each answer or feature, wherever its hash points
    room: int  # its bytes, once it is needed

    @staticmethod
    def arrays(dim: int, megabytes: float) -> dict[str, Array | int]:
        room = int(min(megabytes * _BUDGET_SHARE * 2**20, _LARGEST)) // 4 * 4
        return {"recent_counts": np.zeros(0, np.float32), "room": room}

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            Statistic("alertness", first=ASLEEP, shards="leader", classes="reset"),
            VERDICT,
            Statistic("excess", shards="leader", classes="reset"),
            Statistic("sendable", first=[0.0] * LANES, shards="mean"),  # usually, in each way
            # For its own answers against each form of each way, then for careless or traded labels.
            Statistic("proof", first=[0.0] * 5 * LANES, shards="leader"),
            Statistic("unfair_rows", shards="leader"),  # since it woke
            Statistic("gain", shards="leader"),  # over the blend, lately
            Statistic("unit", first=1.0, shards="leader"),  # it grows, so that old counts fade
            Statistic("word_variance", shards="leader"),
            Statistic("memory_trust", first=[0.0] * 4, shards="leader"),  # and squared gradients
            HABITS._replace(name="memory_habits", shards="leader"),
            Statistic("recent_mass", "class", shards="leader"),
            Statistic("recent_answers", "class", shards="leader"),
            Statistic("recent_labels", "class", shards="leader"),
        ]

    def in_use(self, table: FeatureTable) -> dict[str, Array]:
        return {"recent_counts": self.recent_counts[: None if table["alertness"] else 0]}

    def holding(self, table: FeatureTable, arrays: dict[str, Array]) -> Self:
        counts = arrays.get("recent_counts", np.zeros(0))
        if counts.shape != (self.room // 4,):  # as under another budget
            table["alertness"][:], table["verdict"][:] = ASLEEP, UNDECIDED
            return self
        return self._replace(recent_counts=np.array(counts, np.float32))

    def after_moving(self, table: FeatureTable, moves: Ints) -> dict[str, Array]:
        return {"recent_counts": self.recent_counts[:0]}

    def grown_up(self) -> Self:
        """It takes up memory only once it is written. River counts an array twice, a view once."""
        if len(self.recent_counts):
            return self
        return self._replace(recent_counts=np.zeros(self.room // 4, np.float32)[:])

    @inline
    def score(self, turn: Turn) -> None:
        turn.now.needs_answer |= turn.now.is_learnt and turn.state.alertness != ASLEEP

    @inline
    def revise(self, turn: Turn) -> None:
        now, is_speaking = turn.now, turn.state.alertness == SPEAKING
        if (is_speaking or (now.needs_answer and not now.counted)) and _fits(self, turn):
            _recall(self.recent_counts, turn)
            if is_speaking and (not now.counted or _is_outdated(self.recent_counts, turn)):
                copy_line(turn.table, turn.scores[REVISED], turn.scores[ANSWER])

    @inline
    def judge(self, turn: Turn) -> None:
        state, now = turn.state, turn.now
        if state.alertness != ASLEEP and now.text and _fits(self, turn):
            whole_text = _feature_at(self.recent_counts, turn, len(turn.ids) - 1)
            self.recent_counts[whole_text + now.label] += state.unit
        if not now.is_test:
            return
        weight, is_wrong = min(now.weight, 1.0), now.label != now.answer
        excess = (is_wrong - (1 - now.confidence) - _USUAL_EXCESS) * weight
        state.excess = min(max(state.excess + excess, 0.0), 2 * _WAKING)
        if state.alertness == ASLEEP:
            usual, rate = load(state.sendable, 0), max(1 / state.tests, 0.002) * now.fairness
            sendable = _chance_of_sending(now.confidence) * (1 - now.confidence)
            store(state.sendable, 0, usual + (sendable - usual) * rate)
            is_known = state.tests > FIRST_ROWS / 2 and state.rows_learnt > FIRST_ROWS
            if state.excess > _WAKING and is_known and _fits(self, turn):
                _wake(self.recent_counts, turn)
        elif _fits(self, turn) and now.new_meaning < 0:  # a new route outdates what it has heard
            _listen(self.recent_counts, turn, weight)
        else:
            state.alertness = ASLEEP
        if state.alertness == ASLEEP:
            state.verdict = UNDECIDED


@inline
def _fits(part: ShortMemory, turn: Turn) -> bool:
    return bool(len(part.recent_counts) >= 32 * turn.table.width)


@inline
def _line_for(key: np.uint64, size: int) -> int:
    return np.int64(key >> np.uint64(40)) * size >> 24  # type: ignore[return-value]


@inline
def _answer_at(counts: Array, turn: Turn) -> int:
    """Where the line of the unrevised answer starts. The factor spreads the answers evenly."""
    key = np.uint64(leader(turn.table, turn.scores[UNREVISED])) * np.uint64(0x9E3779B97F4A7C15)
    return _line_for(key, len(counts) // 8 - turn.table.width)


@inline
def _feature_at(counts: Array, turn: Turn, index: int) -> int:
    first = len(counts) // 8
    return first + _line_for(turn.ids[index], len(counts) - first - turn.table.width)


@inline
def _is_outdated(counts: Array, turn: Turn) -> bool:
    """Whether a known text got its label before the change, and that label has moved since."""
    own, moved = leader(turn.table, turn.scores[UNREVISED]), counts[_answer_at(counts, turn) :]
    is_old = not counts[_feature_at(counts, turn, len(turn.ids) - 1) + own]
    return bool(is_old and moved[own] < 0.7 * (moved[: turn.table.classes].sum() - _FIRST_ANSWERS))


@inline
def _chance_of_sending(confidence: float) -> Lanes:
    """A mistake's, in each way. The edge is soft, as an earlier model may have chosen the rows."""
    ratio = load(_ODDS, 0) * ((1 - confidence) / (confidence + 1e-9))
    return 1 / (1 + ratio * ratio * ratio * ratio)


@subroutine
def _recall(counts: Array, turn: Turn) -> None:
    """Write the REVISED probabilities."""
    table, state, scores, classes = turn.table, turn.state, turn.scores, turn.table.classes
    copy_line(table, scores[ANSWER], scores[UNREVISED])
    moved, mass = (
        counts[_answer_at(counts, turn) :],
        table.totals[state.recent_mass],
    )
    smoothing = _SMOOTHING * state.unit / (line_sum(table, mass) + 20 * state.unit * classes)
    answers, sums, squares = single(0), double(0), double(0)
    for lane in range(0, table.width, LANES):
        answers += load(moved, lane)
    per_answer = 1 / (total(answers) + _FIRST_ANSWERS)
    for lane in range(0, table.width, LANES):
        shares = (load(scores[ANSWER], lane) * _FIRST_ANSWERS + load(moved, lane)) * per_answer
        store(scores[MOVES], lane, log(shares + 0.002 / classes))
        boosts, words = single(1 / ((load(mass, lane) + 20 * state.unit) * smoothing)), single(0)
        for index in range(turn.features.size):
            boosted = load(counts, _feature_at(counts, turn, index) + lane) * boosts
            words += rough_log2(boosted + 1) * turn.weighted[index]
        own = double(words * ones_before(classes - lane))
        store(scores[RECENT_WORDS], lane, own)
        sums, squares = sums + own, squares + own * own
    variance = max(total(squares) / classes - (total(sums) / classes) ** 2, 0.0)
    scale, trust = 1 / math.sqrt((variance + state.word_variance) / 2 + 1e-9), state.memory_trust
    for lane in range(0, table.width, LANES):
        words_now = load(scores[RECENT_WORDS], lane) * scale
        store(scores[RECENT_WORDS], lane, words_now)
        store(scores[REVISED], lane, load(scores[MOVES], lane) * trust[0] + words_now * trust[1])
    softmax(table, scores[REVISED], scores[REVISED], False)
    scores[MOVES, table.width] = variance


@subroutine
def _wake(counts: Array, turn: Turn) -> None:
    state, totals, trust = turn.state, turn.table.totals, turn.state.memory_trust
    counts[:] = totals[state.recent_mass] = state.proof[:] = state.unfair_rows = 0
    totals[state.recent_labels] = totals[state.recent_answers] = 0
    state.alertness, state.unit, state.word_variance = LISTENING, 1.0, 10.0
    trust[0], trust[1], trust[2], trust[3] = 0.8, 0.3, 2.0, 2.0
    store(state.memory_habits, 0, double(one_at(CALM)) * 0.92 + 0.01)


@subroutine
def _listen(counts: Array, turn: Turn, weight: float) -> None:
    """While it speaks, the rows may be a choice among its own mistakes."""
    table, state, now, revised = turn.table, turn.state, turn.now, turn.scores[REVISED]
    top, noise, habits = leader(table, revised), 0.01 / table.classes, state.memory_habits
    gain = (revised[now.label] + noise) / (turn.scores[UNREVISED, now.label] + noise)
    fairness = 1.0
    if state.alertness == SPEAKING:
        fairness, weight = firm(habits[CALM] + habits[NOISY] + habits[UPSET]), weight * now.mixed
        observe_answer(habits, revised[top], 1 / table.classes, now.label != top)
        # If the blend is as right as ever on the memory's mistakes, it needs no help.
        rate = _GAIN_RATE * weight * max(fairness, firm(state.habits[CALM]))
        state.gain += (math.log(gain) - state.gain) * rate
        state.alertness = SPEAKING if state.gain > _LEAST_GAIN else ASLEEP
    else:
        _weigh_proof(turn, gain, weight)
    for expert in range(2):
        slope = slope_along(table, turn.scores[MOVES + expert], revised, now.label)
        slope, trust = slope * weight * fairness, state.memory_trust
        trust[2 + expert] = trust[2 + expert] * (1 - 0.002 * fairness) + slope * slope
        trust[expert] = max(trust[expert] - 0.1 * slope / math.sqrt(trust[2 + expert] + 1e-9), 0.0)
    state.word_variance += (turn.scores[MOVES, table.width] - state.word_variance) * 0.01
    moved = counts[_answer_at(counts, turn) :]
    _fade(turn, moved, weight * fairness / _ANSWER_MEMORY)
    moved[now.label] += weight * fairness
    _count_words(counts, turn, weight * max(fairness, 0.3))


@inline
def _weigh_proof(turn: Turn, gain: float, weight: float) -> None:
    """Sequential tests against each way of choosing rows."""
    table, state, label, blend = turn.table, turn.state, turn.now.label, turn.scores[UNREVISED]
    top, others = leader(table, blend), load(_OTHERS, 0)
    sent = others + (1 - others) * _chance_of_sending(blend[top]) * (0.0 if label == top else 1.0)
    usually_sent = others + (1 - others) * load(state.sendable, 0)
    by_answer = _favour(turn, table.totals[state.recent_answers], top)
    by_label = _favour(turn, table.totals[state.recent_labels], label)
    careless = 1 - _CARELESS + _CARELESS / (blend[label] * table.classes + 0.01)
    own = best = _add_proof(state.proof, 0, usually_sent / sent * gain, weight)
    for at, favour in enumerate((by_answer, by_label), 1):
        own = min(own, _add_proof(state.proof, at, usually_sent / sent * (gain / favour), weight))
    best = max(best, _add_proof(state.proof, 3, usually_sent / sent * careless, weight))
    # With two classes, a trade of labels shows only in how sure the wrong answers are.
    traded = (1 - blend[label]) / (table.classes - 1) / (blend[label] + 0.005)
    best = max(best, _add_proof(state.proof, 4, usually_sent / sent * traded, weight))
    # Chosen rows slowly skew the blend, and then no way explains them well. A change shows soon.
    state.unfair_rows += 1 - turn.now.fairness
    state.alertness = LISTENING if state.excess else ASLEEP
    # From mistakes alone it would learn that every answer is wrong.
    is_balanced = turn.now.mixed > 0.5 and state.habits[ONLY_MISTAKES] < 0.5
    if own > _ENOUGH + (state.unfair_rows / _PATIENCE) ** 2 and is_balanced:
        state.alertness = SPEAKING
    state.verdict = BLIND_ROWS if best > _CLEAR else CHOSEN_ROWS if best < -_CLEAR else UNDECIDED
    state.gain = _FIRST_GAIN


@inline
def _favour(turn: Turn, recent: Array, position: int) -> float:
    """How many times as common as usual a class has been in some counts. Then it is counted."""
    table, given = turn.table, turn.table.totals[turn.state.given]
    usual = max(given[position] / line_sum(table, given), 0.2 / table.classes)
    favour = (recent[position] / usual + table.classes) / (line_sum(table, recent) + table.classes)
    _fade(turn, recent, 1 / _ANSWER_MEMORY)
    recent[position] += 1
    return float(favour)


@inline
def _add_proof(proofs: Array, test: int, ratios: Lanes, weight: float) -> float:
    """Return the least of the evidence."""
    at = test * LANES
    step = minimum(maximum(log(ratios), -_MOST_A_ROW), _MOST_A_ROW) - _LEAST_A_ROW
    store(proofs, at, minimum(maximum(load(proofs, at) + step * weight, _TOO_LITTLE), 3 * _ENOUGH))
    return float(-largest(0 - load(proofs, at)))


@inline
def _count_words(counts: Array, turn: Turn, weight: float) -> None:
    state, mass, label = turn.state, turn.table.totals[turn.state.recent_mass], turn.now.label
    for index in range(turn.features.size):
        amount = turn.features.values[index] * weight * state.unit
        counts[_feature_at(counts, turn, index) + label] += amount
        mass[label] += amount
    state.unit *= 1 + weight / _WORD_MEMORY
    if state.unit > 1e6:
        for at in range(len(counts) // 8, len(counts)):
            counts[at] = counts[at] / state.unit if counts[at] > 1 else 0
        _fade(turn, mass, 1 - 1 / state.unit)
        state.unit = 1.0


@inline
def _fade(turn: Turn, line: Array, rate: float) -> None:
    for position in range(turn.table.classes):  # denormal numbers would be slow
        line[position] = line[position] * (1 - rate) if line[position] > 1e-6 else 0
