"""The time factor: noticing drift, and learning the latest chunk again."""

import collections
import copy
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.core.state import State
from river_shorttext.features import rows
from river_shorttext.features.rows import Rows
from river_shorttext.models.events import Drift

_HISTORY = 10_000
_ROUNDING = 1e-9
_COMPARED = 2000  # rows
_BEYOND_CHANCE = 10.0  # a log likelihood ratio, which luck reaches once in 250,000 tests


@guard_parameters("threshold", "passes", "decay")
class TimeFactor(base.Base):
    """Learn a chunk again when accuracy on it falls. Pass it as `FTRLOneVsRest(drift=...)`.

    Each row is predicted just before it is learnt. Chunks count learnt rows, so it makes no
    difference how they are split among calls.

    Parameters
    ----------
    chunk_size
        Rows in a chunk.
    threshold
        A chunk is learnt again if its accuracy is more than this below that of the one before.
        With -1, practically every chunk is. `drifts` lists only falls that are beyond chance.
    passes
        How often such a chunk is learnt in all.
    decay
        Below 1, drift also makes the model more pliable: its weights stay about the same, and its
        learning rates rise by up to `1 / decay`.
    detector
        A River drift detector to use in place of the threshold. It is given 1 for each wrong
        prediction and 0 for each right one, or the reverse if it is an `FHDDM`, which looks for a
        fall. The classifier works on its own clone.

    Examples
    --------
    >>> import river_shorttext as rst

    >>> model = rst.Ngrams() | rst.FTRLOneVsRest(drift=rst.TimeFactor(chunk_size=100))
    >>> model.learn_many(["refund", "parcel"] * 200, ["billing", "delivery"] * 200)
    >>> model.learn_many(["refund", "parcel"] * 200, ["returns", "delivery"] * 200)
    >>> [drift.row for drift in model["FTRLOneVsRest"].drifts]
    [500]

    References
    ----------
    [^1]: Hu, Hu and Li, on distributed short-text stream classification (ICM-Word2vec).
    """

    def __init__(
        self,
        chunk_size: int = 100,
        threshold: float = 0.1,
        passes: int = 3,
        decay: float = 1.0,
        detector: Any = None,
    ) -> None:
        self.chunk_size = checks.integer("chunk_size", chunk_size, 1)
        self.threshold = checks.number("threshold", threshold, -1, 1)
        self.passes = checks.integer("passes", passes, 1, 100)
        self.decay = checks.number("decay", decay, 0, 1, above=True)
        if detector is not None and not hasattr(detector, "drift_detected"):
            raise TypeError(f"expected a River drift detector, not {checks.describe(detector)}")
        self.detector = detector


class Lessons(NamedTuple):
    rows: Rows
    targets: Ints
    weights: Floats


class Monitor:
    """What one classifier's time factor has seen."""

    def __init__(self, factor: TimeFactor) -> None:
        self.factor = factor
        self.detector = None if factor.detector is None else factor.detector.clone()
        self._counts_hits = self.detector is not None and _looks_for_a_fall(self.detector)
        self.drifts: collections.deque[Drift] = collections.deque(maxlen=_HISTORY)
        self.rows_learnt = self.hits = 0
        self.recent_hits: list[int] = []  # of each chunk since the last drift
        self.accuracy_before = np.nan
        self.detected = False
        self.chunk: list[Lessons] = []

    def spans(self, weights: Floats) -> Iterator[tuple[int, int]]:
        """Cut rows with these weights so that a chunk can only end where a span does."""
        size, start = self.factor.chunk_size, 0
        if len(weights) > 1:
            for last in np.flatnonzero(weights)[
                size - self.rows_learnt % size - 1 :: size
            ].tolist():
                yield start, last + 1
                start = last + 1
        yield start, len(weights)

    def observe(self, hits: Array, lessons: Callable[[], Lessons]) -> Lessons | None:
        """Note some learnt rows. If they end a chunk that shows drift, return that chunk."""
        self.rows_learnt += len(hits)
        self.hits += int(np.count_nonzero(hits))
        if self.detector is not None:
            for hit in hits.tolist():
                self.detector.update(int(hit == self._counts_hits))
                self.detected |= bool(self.detector.drift_detected)
        if self.rows_learnt % self.factor.chunk_size:
            features, targets, weights = lessons()  # a single row's arrays will be reused
            self.chunk.append(Lessons(features.copy(), targets, weights))
            return None
        return self._end_chunk(lessons)

    def move_classes(self, new: Ints) -> None:
        features, targets, weights = self._whole_chunk()
        kept = new[targets] >= 0
        self.chunk = [Lessons(features.where(kept), new[targets[kept]], weights[kept])]

    def _end_chunk(self, lessons: Callable[[], Lessons]) -> Lessons | None:
        accuracy, drifted = self.hits / self.factor.chunk_size, self.detected
        if self.detector is None:
            drifted = self.accuracy_before - accuracy > self.factor.threshold + _ROUNDING
            self._test_for_a_fall()
        elif drifted:
            self._report(self.accuracy_before, accuracy, chunks=1)
        if drifted:
            self.chunk.append(lessons())
        again = self._whole_chunk() if drifted else None
        self.accuracy_before, self.hits, self.detected, self.chunk = accuracy, 0, False, []
        return again

    def _test_for_a_fall(self) -> None:
        """The paper's rule fires on luck, so compare the last few chunks with those before."""
        hits, size = self.recent_hits, self.factor.chunk_size
        hits.append(self.hits)
        del hits[: -max(_COMPARED // size, 8)]
        total, chunks = sum(hits), 1
        while 2 * chunks <= len(hits):
            late, rows, all_rows = sum(hits[-chunks:]), chunks * size, len(hits) * size
            before, after = (total - late) / (all_rows - rows), late / rows
            gain = _fit(late, rows) + _fit(total - late, all_rows - rows) - _fit(total, all_rows)
            if after < before and gain > _BEYOND_CHANCE:
                self._report(before, after, chunks)
                hits.clear()
            chunks *= 2

    def _report(self, before: float, after: float, chunks: int) -> None:
        since = self.rows_learnt - chunks * self.factor.chunk_size
        self.drifts.append(Drift(self.rows_learnt, before, after, since=since))

    def _whole_chunk(self) -> Lessons:
        return Lessons(
            rows.stack([part.rows for part in self.chunk]),
            np.concatenate([np.empty(0, np.int64), *(part.targets for part in self.chunk)]),
            np.concatenate([np.empty(0), *(part.weights for part in self.chunk)]),
        )

    def state(self) -> State:
        chunk = self._whole_chunk()
        return {
            "detector": self.detector,
            "drifts": np.array([(*d[:3], d.since) for d in self.drifts], np.float64).reshape(-1, 4),
            "recent_hits": list(self.recent_hits),
            "rows_learnt": self.rows_learnt,
            "hits": self.hits,
            "accuracy_before": np.array([self.accuracy_before]),
            "detected": self.detected,
            "chunk": {
                "ids": chunk.rows.ids,
                "values": chunk.rows.values,
                "offsets": chunk.rows.offsets,
                "targets": chunk.targets,
                "weights": chunk.weights,
            },
        }

    def restore(self, state: State, classes: int) -> None:
        self.detector = copy.deepcopy(state["detector"])
        for row, before, after, since in state["drifts"].tolist():
            self.drifts.append(Drift(int(row), before, after, since=int(since)))
        self.recent_hits = list(map(int, state["recent_hits"]))
        self.rows_learnt, self.hits = int(state["rows_learnt"]), int(state["hits"])
        self.accuracy_before, self.detected = state["accuracy_before"].item(), state["detected"]
        chunk = state["chunk"]
        features = rows.checked(chunk["ids"], chunk["values"], chunk["offsets"])
        targets, weights = np.array(chunk["targets"], np.int64), np.array(chunk["weights"], float)
        known = ((targets >= 0) & (targets < classes)).all()
        if not known or not targets.shape == weights.shape == (features.size,):
            raise ValueError("the time factor's chunk does not match the model")
        self.chunk = [Lessons(features, targets, weights)]


def _fit(hits: int, rows: int) -> float:
    """The log likelihood of these rows, at their own accuracy."""
    return sum(count * math.log(count / rows) for count in (hits, rows - hits) if count > 0)


def _looks_for_a_fall(detector: Any) -> bool:
    from river.drift.binary import FHDDM  # slow to import, so only once there is a detector

    return isinstance(detector, FHDDM)
