import math
from typing import NamedTuple

from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, load, single, store, total
from river_shorttext.experts import ftrl
from river_shorttext.experts.turn import ANSWER, MOVED, SPARE, TILT, Turn
from river_shorttext.store.layout import (
    Row,
    claim_class,
    class_at,
    index_of,
    read,
    row_at,
    row_sum,
    value_for,
)
from river_shorttext.store.lookup import GUESSED
from river_shorttext.store.statistics import Statistic

_AUTHORITY = 0.6  # over a half, so that the label that a text was given wins
_SLOWEST = 0.05


class Repeats(NamedTuple):
    """A text that was learnt before is no test, must not count twice, and has labels of its own.

    The counts of the whole text's feature are the weight with which each class has counted it. Its
    `root` is that of the number of times that each label was given. Its `z` is the weight of a
    guess at its label, which any later label or guess takes back.
    """

    @staticmethod
    def declares() -> list[Statistic]:
        return [*ftrl.PLANES, Statistic("guessed")]  # the weight of all guesses

    @inline
    def score(self, turn: Turn) -> None:
        turn.now.counted = weight_of(turn, turn.now.text)

    @inline
    def revise(self, turn: Turn) -> None:
        """Mix in the text's labels: more, the more the blend disagrees or the text has come.

        If it came with this very metadata, only the labels that it had then count. If not, the
        metadata chooses among them.
        """
        now, answer, own = turn.now, turn.scores[ANSWER], turn.scores[SPARE]
        if not now.counted:
            return
        place = now.record if weight_of(turn, now.record) else now.text
        row, weight = row_at(turn.table, place), 0.0
        for position in range(row.size):
            own[position] = row.numbers[index_of(row, turn.state.counts, position)]
            if now.record and place == now.text and own[position]:
                own[position] *= math.exp(
                    min(max(turn.scores[TILT, class_at(row, position)], -99), 99)
                )
            weight += own[position]
        kept = 1 - _AUTHORITY * (1 - agreement(turn, place, answer))
        taken = (1 - kept * 2 / (_sightings(turn, row) + 1)) * now.authority
        for lane in range(0, turn.table.width, LANES):
            store(answer, lane, load(answer, lane) * (1 - taken))
        for position in range(row.size):
            answer[class_at(row, position)] += own[position] / weight * taken

    @inline
    def learn(self, turn: Turn) -> None:
        now, state = turn.now, turn.state
        if not now.text:
            return
        row, latest = claim_class(turn.table, now.text, now.target)
        if latest < 0:
            return
        guesses = row.numbers[index_of(row, state.z, 0) :]
        for position in range(row.size if state.guessed else 0):
            if guesses[position] > 0:
                state.guessed = max(state.guessed - guesses[position], 1e-9)
                _recount(turn, class_at(row, position), -guesses[position])
                guesses[position] = 0
        if now.source == GUESSED:
            guesses[latest], state.guessed = now.weight, state.guessed + now.weight
            return
        now.is_news = remember(turn, now.text, True)


@inline
def weight_of(turn: Turn, place: int) -> float:
    """With which a text or a record was learnt before."""
    return float(total(row_sum(row_at(turn.table, place), turn.state.counts))) if place else 0.0


@inline
def agreement(turn: Turn, place: int, shares: Floats) -> float:
    """The probability that `shares` give to its labels."""
    row, overlap = row_at(turn.table, place), 0.0
    for position in range(row.size):
        count = row.numbers[index_of(row, turn.state.counts, position)]
        overlap += shares[class_at(row, position)] * count
    return overlap / weight_of(turn, place)


@inline
def dissent(turn: Turn, place: int) -> float:
    """The share of its sightings that had another label than this one."""
    row = row_at(turn.table, place)
    return 1 - value_for(row, turn.state.root, turn.now.target) ** 2 / _sightings(turn, row)


@inline
def remember(turn: Turn, place: int, recounts: bool) -> bool:
    """Move its counts to the latest label: at once, or slowly if labels alternate.

    Return whether the label is news.
    """
    now, counted = turn.now, weight_of(turn, place)
    row, latest = claim_class(turn.table, place, now.target)
    if latest < 0:
        return True
    counts = row.numbers[index_of(row, turn.state.counts, 0) :]
    roots = row.numbers[index_of(row, turn.state.root, 0) :]
    if not counted:
        counts[latest], roots[latest] = now.weight, 1
        return True
    seen, is_news = roots[latest] ** 2, counts[latest] < counted / 2
    alternations = max(min(seen, _sightings(turn, row) - seen), 0.0)
    rate = max(1 / (1 + 0.7 * alternations), _SLOWEST) * min(now.weight / counted, 1.0)
    roots[latest] = math.sqrt(seen + 1)
    for position in range(row.size):
        change = (max(counted, now.weight) * (position == latest) - counts[position]) * rate
        if abs(change) > 1e-4 * counted:
            counts[position] += change
            if recounts:
                _recount(turn, class_at(row, position), change)
    return bool(is_news)


@inline
def _recount(turn: Turn, target: int, change: float) -> None:
    table, state, features, moved = turn.table, turn.state, turn.features, 0.0
    for index in range(features.size):
        if features.values[index]:
            row, position = claim_class(table, features.places[index], target)
            if position >= 0:
                at = index_of(row, state.counts, position)
                amount = max(features.values[index] * change, -row.numbers[at])
                row.numbers[at] += amount
                moved += amount
    turn.scores[MOVED, target] = change
    table.totals[state.rows, target] = max(table.totals[state.rows, target] + change, 0.0)
    table.totals[state.mass, target] = max(table.totals[state.mass, target] + moved, 0.0)


@inline
def _sightings(turn: Turn, row: Row) -> float:
    squares = single(0)
    for lane in range(0, row.size, LANES):
        squares += read(row, turn.state.root, lane) * read(row, turn.state.root, lane)
    return max(float(total(squares)), 1.0)
