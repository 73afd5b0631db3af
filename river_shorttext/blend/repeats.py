import math
from typing import NamedTuple

from river_shorttext.core.compiling import inline
from river_shorttext.core.lanes import LANES, load, single, store, total
from river_shorttext.experts import ftrl
from river_shorttext.experts.turn import ANSWER, MOVED, Turn
from river_shorttext.store.layout import (
    Row,
    claim_class,
    class_at,
    index_of,
    read,
    row_at,
    row_sum,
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
        if turn.now.text:
            turn.now.counted = total(row_sum(row_at(turn.table, turn.now.text), turn.state.counts))

    @inline
    def revise(self, turn: Turn) -> None:
        """Mix in the text's labels: more, the more the blend disagrees or the text has come."""
        now, answer, plane = turn.now, turn.scores[ANSWER], turn.state.counts
        if not now.counted:
            return
        row, agreement = row_at(turn.table, now.text), 0.0
        for position in range(row.size):
            agreement += (
                answer[class_at(row, position)] * row.numbers[index_of(row, plane, position)]
            )
        kept = (1 - _AUTHORITY * (1 - agreement / now.counted)) * 2 / (_sightings(turn, row) + 1)
        for lane in range(0, turn.table.width, LANES):
            store(answer, lane, load(answer, lane) * kept)
        for position in range(row.size):
            own = row.numbers[index_of(row, plane, position)] / now.counted
            answer[class_at(row, position)] += own * (1 - kept)

    @inline
    def learn(self, turn: Turn) -> None:
        """Move the text's counts to its latest label: at once, or slowly if labels alternate."""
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
        counts = row.numbers[index_of(row, state.counts, 0) :]
        roots = row.numbers[index_of(row, state.root, 0) :]
        if not now.counted:
            counts[latest], roots[latest] = now.weight, 1
            return
        seen, now.is_news = roots[latest] ** 2, counts[latest] < now.counted / 2
        alternations = max(min(seen, _sightings(turn, row) - seen), 0.0)
        rate = max(1 / (1 + 0.7 * alternations), _SLOWEST) * min(now.weight / now.counted, 1.0)
        roots[latest] = math.sqrt(seen + 1)
        for position in range(row.size):
            change = (max(now.counted, now.weight) * (position == latest) - counts[position]) * rate
            if abs(change) > 1e-4 * now.counted:
                counts[position] += change
                _recount(turn, class_at(row, position), change)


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
