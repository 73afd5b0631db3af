"""Putting the drifts that a model reports beside the texts that it was learning."""

import collections
from collections.abc import Collection
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Ints
from river_shorttext.models.events import (
    ACCURACY,
    MEANING,
    NEW_CLASS,
    SHARES,
    TOGETHER,
    UNFAMILIAR,
    Drift,
)
from river_shorttext.models.protocol import ModelView
from river_shorttext.report import timeline
from river_shorttext.report.history import Change, History
from river_shorttext.report.words import Contrast

_AROUND = 300  # rows on each side that are compared
_REMEMBERED = 4000
_MOST_TELLING = MEANING, UNFAMILIAR, NEW_CLASS, SHARES, ACCURACY
_MOST_CHANGES, _MOST_DRIFTS, _LONGEST_TEXT = 200, 10_000, 300


class Witness:
    """Keeps the latest rows that were learnt, until it is known whether they began a change."""

    def __init__(
        self,
        view: ModelView,
        report: History,
        moment: Any,
        kinds: Collection[str] = (),
        reader: ModelView | None = None,
    ) -> None:
        self._view, self._report, self._moment, self._kinds = view, report, moment, kinds
        self._text_of, self._before = (reader or view).text_of, view.rows_watched
        self._first = self._done = 0  # the rows learnt before those kept, and up to the last change
        self._rows, self._inputs, self._labels = np.empty(0, np.int64), list[Any](), list[Any]()

    def see(self, rows: Ints, inputs: list[Any], labels: list[Any]) -> None:
        gone = max(len(self._rows) - _REMEMBERED, 0)
        self._rows, self._first = np.append(self._rows[gone:], rows), self._first + gone
        self._inputs, self._labels = self._inputs[gone:] + inputs, self._labels[gone:] + labels
        self._collect(self._first + len(self._rows) - 3 * TOGETHER)

    def finish(self) -> None:
        """For a model that looks for no drift, the changes are the falls in its curve."""
        self._collect(np.inf)
        report = self._report
        for row, before, after in () if self._view.is_watching else timeline.falls(*report.curve()):
            moment = report.timeline.moments[row // report.timeline.size]
            report.changes.append(Change((Drift(row, before, after, since=row),), row, moment))

    def _collect(self, settled: float) -> None:
        start, report = self._before, self._report
        new = collections.deque(
            drift._replace(row=drift.row - start, since=max(drift.since - start, 0))
            for drift in self._view.drifts
            if drift.row - start > self._done and (not self._kinds or drift.kind in self._kinds)
        )
        while new and new[0].row <= settled:
            group = [new.popleft()]
            while new and new[0].row <= group[0].row + TOGETHER:
                group.append(new.popleft())
            self._done = group[-1].row
            report.drifts += group
            report.changes.append(self._change(group))
        del report.drifts[:-_MOST_DRIFTS], report.changes[:-_MOST_CHANGES]

    def _change(self, drifts: list[Drift]) -> Change:
        main = min(drifts, key=lambda drift: _MOST_TELLING.index(drift.kind))
        rows, labels = range(len(self._labels)), self._labels
        begun = min(max(main.since - self._first, 0), rows[-1])
        before, after = list(rows[:begun][-_AROUND:]), list(rows[begun:][:_AROUND])
        found = max(begun + _AROUND, drifts[-1].row - self._first)
        sides = labels[:begun][-_AROUND:], labels[:found][-_AROUND:]
        concerned = (label for drift in drifts for label in drift.classes)
        shares = {y: (_share(y, sides[0]), _share(y, sides[1])) for y in concerned}
        if main.kind in (MEANING, NEW_CLASS) and main.classes:
            own = [row for row in rows if labels[row] == main.classes[0]]
            before = [row for row in own if row < begun][-_AROUND:] or before
            after = [row for row in own if row >= begun][:_AROUND]
        texts = (
            [self._text_of(self._inputs[row])[:_LONGEST_TEXT] for row in side]
            for side in (before, after)
        )
        x, moment = self._inputs[begun], self._moment
        moment = moment(x) if callable(moment) else moment and x[moment]
        return Change(tuple(drifts), int(self._rows[begun]), moment, shares, Contrast(*texts))


def _share(label: Any, labels: list[Any]) -> float:
    return labels.count(label) / max(len(labels), 1)
