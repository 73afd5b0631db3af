from typing import NamedTuple

from river_shorttext.blend.mixer import untested
from river_shorttext.core.arrays import Floats
from river_shorttext.core.compiling import inline
from river_shorttext.experts import multinomial, trust
from river_shorttext.experts.turn import BLEND, CHOSEN, Turn
from river_shorttext.store.scoring import slope_along
from river_shorttext.store.statistics import Statistic, constant
from river_shorttext.text._records import field_span

_EVERY_ROW, _LATER_EVERY = 3000, 4  # after so many tests, a sample of them will do


class Fields(NamedTuple):
    """Scales each text field of a record by the trust that it has earned in fair tests.

    That holds for learning too, so a field of noise does not blur the words that all fields share.
    """

    field_trust: Floats

    @staticmethod
    def declares() -> list[Statistic]:
        # Records are rich in rare features. Corrections add those in full, and so much mass would
        # turn all the known features against the very class that is being taught.
        return [*multinomial.Multinomial.declares(), constant("mass_spared", 0.35)]

    @inline
    def score(self, turn: Turn) -> None:
        if _applies(self, turn):
            trust.weigh(self.field_trust, turn.notes, turn.features.values)

    @inline
    def learn(self, turn: Turn) -> None:
        """Bayes alone tells which field did better. Asking every expert gained nothing.

        Without fair tests it makes do with others: even in a mistake, noise does worse than sense.
        """
        now, state, count = turn.now, turn.state, self.field_trust.shape[1]
        if not _applies(self, turn):
            return
        slopes, sizes = turn.spare[:count], turn.spare[count:]
        is_due = state.tests < _EVERY_ROW or int(state.rows_learnt) % _LATER_EVERY == 0
        trust.restore_own_words(self.field_trust, turn.notes, turn.features.values)
        if now.is_test and is_due:
            multinomial.prepare(turn)
            for field in range(count):
                start, _, stop = field_span(turn.notes, field, count)
                multinomial.add_scores(turn, start, stop, turn.scores[CHOSEN])
                slopes[field] = _slope(turn, turn.scores[CHOSEN])
                sizes[field] = turn.known[start:stop].sum()
            weight = max(now.fairness, untested(state) ** 2) * min(now.weight, 1.0)
            trust.adjust(self.field_trust, slopes, sizes, weight)


@inline
def _slope(turn: Turn, scores: Floats) -> float:
    """A mistake that was sent for being one would blame the best field for the wrong answer."""
    now, blend = turn.now, turn.scores[BLEND]
    slope, sureness = slope_along(turn.table, scores, blend, now.target), blend[now.top]
    if now.mistake > 0.5 and turn.table.classes > 2 and sureness < 0.9999:
        return float((slope - sureness * (scores[now.top] - scores[now.target])) / (1 - sureness))
    return slope


@inline
def _applies(part: Fields, turn: Turn) -> bool:
    return bool(len(turn.notes) and part.field_trust.shape[1] > 1)
