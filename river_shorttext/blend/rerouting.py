import math
from typing import NamedTuple, Self

import numpy as np

from river_shorttext.blend.routes import checked
from river_shorttext.blend.selection import CALM, CHOSEN_ROWS, NOISY, ONLY_MISTAKES, VERDICT
from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.compiling import inline
from river_shorttext.experts.turn import ANSWER, SPARE, Turn
from river_shorttext.store.scoring import copy_line
from river_shorttext.store.statistics import Statistic
from river_shorttext.store.table import FeatureTable

_ENOUGH, _MOST_FOR, _MOST_AGAINST = 16.0, 1.4, 10.0  # so twelve rows at the least
_UNSURE = 1.0  # log odds up to which a row is no evidence
_SUSPECT, _VERY_SUSPECT = 2.0, 5.0
ENOUGH_SURPRISE, _NO_SURPRISE, _MOST_SURPRISE = 10.0, -30.0, 3.0
_TOSS_UP = 0.4  # doubt
FEW_OWED, _MANY_OWED = 0.3, 4.0
_PLAUSIBLE_FOR = 1000  # rows
_NOISE = 0.001  # no label is less probable than this
_LEAST_DOUBT = 0.004


class Rerouting(NamedTuple):
    """Follows a change in what labels mean, faster than the experts can relearn it.

    A route sends what the experts say for one class to another label. It takes three kinds of
    evidence, because corrections, too, contradict the model:

    1. An answer's sure cases keep getting one other label, over more rows than a slip of the hand.
    2. The wrong answers are as sure as usual ones. Real mistakes are doubtful.
    3. Right or doubtful answers keep coming, as in any sample but a list of the surest mistakes.
    """

    # A class, a label and a share in each row. A share below 1 applies only while its class leads.
    # The first `route_count` are in use, and there is room for one more for each class.
    routes: Floats

    @staticmethod
    def arrays(dim: int, megabytes: float) -> dict[str, Floats]:
        return {"routes": np.empty((0, 3))}

    @staticmethod
    def declares() -> list[Statistic]:
        return [
            VERDICT,
            Statistic("route_count", first=0, shards="own", saved=False),
            Statistic("doubt", "class", shards="mean", classes="drop"),  # as an answer, usually
            Statistic(
                "rival", "class", shards="leader", classes="reset"
            ),  # a label it may now mean
            Statistic("evidence", "class", shards="leader", classes="reset"),  # log odds of that
            Statistic("surprise", shards="leader"),  # log odds of the second kind of evidence
            Statistic("owed", shards="leader"),  # answers that the third kind lacks
            Statistic(
                "changing", first=0, shards="leader"
            ),  # rows for which more changes are likely
        ]

    def in_use(self, table: FeatureTable) -> dict[str, Array]:
        return {"routes": self.routes[: table["route_count"].item()]}

    def holding(self, table: FeatureTable, arrays: dict[str, Array]) -> Self:
        routes = checked(arrays["routes"], table.arrays.classes)
        checked(table["rival"][:, None] * [1, 0, 0], table.arrays.classes)
        table["route_count"][:] = len(routes)
        return self._replace(
            routes=np.concatenate([routes, np.zeros((table.arrays.dense_width, 3))])
        )

    def welcoming_class(self, table: FeatureTable) -> Self:
        has_room = len(self.routes) >= table["route_count"].item() + table.arrays.classes
        return self if has_room else self.holding(table, self.in_use(table))

    @inline
    def revise(self, turn: Turn) -> None:
        answer, before, now = turn.scores[ANSWER], turn.scores[SPARE], turn.now
        if turn.state.route_count:
            copy_line(turn.table, answer, before)
        for route in self.routes[: turn.state.route_count]:
            source, label, share = int(route[0]), int(route[1]), route[2]
            if share == 1 or (now.informed and source == now.top):
                answer[source] -= before[source] * share
                answer[label] += before[source] * share

    @inline
    def judge(self, turn: Turn) -> None:
        """The experts keep the old meanings, or else old and new would blur."""
        now, blend, routes = (
            turn.now,
            turn.scores[turn.now.blend],
            self.routes[: turn.state.route_count],
        )
        now.answer, heir = _label_of(routes, now.top), _label_of(routes, now.label)
        is_rerouted = heir != now.label
        now.confidence = blend[now.answer]
        for route in routes:
            source, label = int(route[0]), int(route[1])
            if route[2] > 0.5:
                now.confidence += blend[source] * (
                    int(label == now.answer) - int(source == now.answer)
                )
                is_likelier = now.target == now.label or blend[source] > blend[now.target]
                if is_rerouted and label == now.label and is_likelier:
                    now.target = source
        now.is_orphan = is_rerouted and now.target == now.label and heir == now.answer
        # While the evidence grows, the model must hold still or it would fade.
        evidence = turn.table.totals[turn.state.evidence, now.top]
        if now.informed and evidence <= _ENOUGH:
            now.suspicion = min(max((evidence - _SUSPECT) / (_VERY_SUSPECT - _SUSPECT), 0.0), 1.0)

    @inline
    def learn(self, turn: Turn) -> None:
        totals, state, now, top = turn.table.totals, turn.state, turn.now, turn.now.top
        if not now.is_test:
            return
        once, mostly_right = min(now.weight, 1.0), state.habits[CALM] + state.habits[NOISY]
        rate = max(1 / (0.3 * totals[state.tested, top] + 1), 0.01) * now.fairness * once
        totals[state.doubt, top] += (
            1 - turn.scores[now.blend, top] - totals[state.doubt, top]
        ) * rate
        _weigh_rival(turn, now.mixed * once)
        _weigh_sample(turn, now.mixed * once, now.fairness * once * mostly_right)
        # The usual doubt is a yardstick only for a model much like the one that was tested.
        comparable, label = state.untested <= 40 + state.tests / 10, now.answer
        if not comparable or (state.surprise < _NO_SURPRISE / 2 and state.changing <= 0):
            totals[state.evidence, top] = 0
        plausible = mostly_right > 0.9 or state.surprise > ENOUGH_SURPRISE
        plausible |= state.changing > 0 and state.habits[ONLY_MISTAKES] < 0.5
        # No choice of rows brings a new label.
        known, rival = totals[state.tested], int(totals[state.rival, top])
        plausible &= state.verdict != CHOSEN_ROWS or known[rival] < known[top] / 10
        if totals[state.evidence, top] > _ENOUGH and plausible and state.owed < FEW_OWED:
            label, totals[state.evidence, top] = int(totals[state.rival, top]), 0
            state.changing = _PLAUSIBLE_FOR
        if now.new_meaning >= 0:
            label, totals[state.evidence, top] = now.new_meaning, 0
            state.changing, state.untested = _PLAUSIBLE_FOR, min(state.untested, state.tests / 10)
        if label != now.answer and (now.new_meaning >= 0 or state.habits[ONLY_MISTAKES] > 0.5):
            state.owed = state.surprise = 0  # they were about this change, and nothing renews them
        undecidable = state.owed > _MANY_OWED or not comparable
        if undecidable and state.surprise > ENOUGH_SURPRISE * comparable:
            # Something has changed, but these rows cannot show what. Let the experts relearn it.
            state.untested = max(state.untested, 50 + 10 * state.tests)
        state.route_count = _set_route(self.routes, state.route_count, top, label)


@inline
def _label_of(routes: Floats, source: int) -> int:
    for route in routes:
        if route[0] == source and route[2] > 0.5:
            return int(route[1])
    return source


@inline
def _set_route(routes: Floats, count: int, source: int, label: int) -> int:
    """Replace those of one class, and return the new count."""
    kept = 0
    for route in routes[:count]:
        if route[0] != source:
            routes[kept, 0], routes[kept, 1], routes[kept, 2] = route[0], route[1], route[2]
            kept += 1
    if label != source:
        routes[kept, 0], routes[kept, 1], routes[kept, 2] = source, label, 1
    return kept + (label != source)


@inline
def _weigh_rival(turn: Turn, weight: float) -> None:
    """A sequential test of one other label against the answer."""
    totals, state, blend = turn.table.totals, turn.state, turn.scores[turn.now.blend]
    top, answer, label = turn.now.top, turn.now.answer, turn.now.label
    rival, evidence = int(totals[state.rival, top]), totals[state.evidence, top]
    if label != answer and (evidence <= 0.01 or rival == answer):
        rival, evidence, totals[state.rival, top] = label, 0.0, label
    if label == answer and evidence == 0:
        return
    odds = (blend[top] + _NOISE) / (blend[answer if rival == top else rival] + _NOISE)
    sureness = max(math.log(odds) - _UNSURE, 0.0)
    if label == rival != answer:
        evidence += min(sureness, _MOST_FOR) * weight
    else:
        evidence -= min(sureness * (3 if label == answer else 0.5), _MOST_AGAINST) * weight
    totals[state.evidence, top] = min(max(evidence, 0.0), 1.2 * _ENOUGH)


@inline
def _weigh_sample(turn: Turn, weight: float, calm: float) -> None:
    """Sequential tests of a change of meaning against a choice of mistakes."""
    state, now, blend, others = (
        turn.state,
        turn.now,
        turn.scores[turn.now.blend],
        turn.table.classes - 1,
    )
    usual, doubt = turn.table.totals[state.doubt, now.top], 1 - blend[now.top]
    wrong = now.label != now.answer
    if wrong:
        # A new meaning may be a class that the answer is often confused with, or any other.
        ratio = (1 / (doubt + _NOISE) + 1 / (others * blend[now.label] + _NOISE)) / 2
        ratio *= (usual + _LEAST_DOUBT) * (others - doubt) / (others - usual)
        step = min(max(math.log(ratio) - 0.05, -_MOST_SURPRISE), _MOST_SURPRISE) * weight
        floor = _NO_SURPRISE * (1 - calm)
        state.surprise = min(max(state.surprise + step, floor), 2 * ENOUGH_SURPRISE)
    state.surprise = state.surprise * (1 - 0.02 * calm) + 1e-100  # denormals would be slow
    state.changing -= 1
    state.drifting = _PLAUSIBLE_FOR if state.surprise > ENOUGH_SURPRISE else state.drifting - 1
    owed = -1.0 if not wrong else -0.5 if doubt > _TOSS_UP else usual / 2
    state.owed = min(max(state.owed + owed * weight, 0.0), _MANY_OWED + 1)
