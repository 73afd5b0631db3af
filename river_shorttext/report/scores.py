"""The figures of one evaluation, added up as its predictions come."""

import collections
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.report import mistakes, timeline
from river_shorttext.report.history import History, add_by_chunk, plain, share

CALIBRATION_BINS = 15
_CONFIDENCE_BINS = 300  # a multiple of the above, and of 100


class ClassFigures(NamedTuple):
    """How a model did on one class or tag.

    Attributes
    ----------
    precision
        The share of its predictions that were right, or 0 if there were none.
    recall
        The share of its rows that were found, or 0 if there were none.
    f1
        The harmonic mean of those two.
    support
        The number of rows that truly had it.
    """

    precision: float
    recall: float
    f1: float
    support: int

    @staticmethod
    def of(hits: int, given: int, true: int) -> "ClassFigures":
        return ClassFigures(
            hits / max(given, 1), hits / max(true, 1), 2 * hits / (given + true), true
        )


class Coverage(NamedTuple):
    """What happens if only the surer answers are used.

    Attributes
    ----------
    min_confidence
        The least confidence of an answer that is used.
    coverage
        The share of all rows that is then answered.
    accuracy
        The share of those answers that is right.
    """

    min_confidence: float
    coverage: float
    accuracy: float


class Reliability(NamedTuple):
    """Answers of similar confidence. In a calibrated model, the two shares are equal.

    Attributes
    ----------
    confidence
        Their mean confidence.
    accuracy
        The share of them that was right.
    rows
        How many they are.
    """

    confidence: float
    accuracy: float
    rows: int


class Scores(History):
    """Everything that a `Report` holds, for the code that draws it."""

    def __init__(self, model: str, chunk_size: int) -> None:
        super().__init__(model)
        self.chunk_size = chunk_size
        self.metric: Any = None
        self.seconds = 0.0
        self.confusion: collections.Counter[tuple[Any, Any]] = collections.Counter()
        self.mistakes: list[mistakes.Mistake] = []
        self.chunk_hits: list[int] = []
        self._by_confidence = np.zeros((3, _CONFIDENCE_BINS))  # rows, hits, sum of confidence

    def __repr__(self) -> str:
        return (
            f"{self.model}: accuracy {self.accuracy:.2%}, macro-F1 {self.macro_f1:.2%} "
            f"on {self.rows:,} rows"
        )

    @property
    def accuracy(self) -> float:
        """The share of rows that got the right label. No answer counts as a wrong one."""
        return share(sum(self.chunk_hits), self.rows)

    @property
    def micro_f1(self) -> float:
        """The F1 of all answers together. With one label and one answer a row, it is accuracy."""
        answers = sum(rows for (_, answer), rows in self.confusion.items() if answer is not None)
        return share(2 * sum(self.chunk_hits), self.rows + answers)

    @property
    def macro_f1(self) -> float:
        """The mean F1 of all labels that were true or predicted."""
        figures = self.per_class.values()
        return share(sum(each.f1 for each in figures), len(figures))

    @property
    def per_class(self) -> dict[Any, ClassFigures]:
        """The figures of each label that was true or predicted."""
        true: collections.Counter[Any] = collections.Counter()
        predicted: collections.Counter[Any] = collections.Counter()
        for (label, prediction), rows in self.confusion.items():
            true[label] += rows
            predicted[prediction] += rows
        del predicted[None]
        return {
            label: ClassFigures.of(self.confusion[label, label], predicted[label], true[label])
            for label in true | predicted
        }

    @property
    def chunk_accuracy(self) -> list[float]:
        """The accuracy on each chunk. The last may be shorter than the others."""
        size = self.chunk_size
        return [hits / min(size, self.rows - i * size) for i, hits in enumerate(self.chunk_hits)]

    @property
    def incremental_accuracy(self) -> list[float]:
        """After each chunk, the mean of the chunk accuracies so far."""
        sums = np.cumsum(self.chunk_accuracy)
        return list((sums / np.arange(1, len(sums) + 1)).tolist())

    @property
    def throughput(self) -> float:
        """Rows predicted and learnt in a second."""
        return share(self.rows, self.seconds)

    @property
    def reliability(self) -> list[Reliability]:
        """Accuracy against confidence, in up to 15 bins of equal width."""
        bins = self._by_confidence.reshape(3, CALIBRATION_BINS, -1).sum(axis=2).T.tolist()
        return [Reliability(mass / n, hits / n, int(n)) for n, hits, mass in bins if n]

    @property
    def calibration_error(self) -> float:
        """The mean gap between confidence and accuracy. NaN if the model gives no probabilities."""
        bins = self.reliability
        gaps = sum(abs(each.confidence - each.accuracy) * each.rows for each in bins)
        return share(gaps, sum(each.rows for each in bins))

    @property
    def coverage(self) -> list[Coverage]:
        """Accuracy against coverage, for each whole percent of confidence that some row reaches."""
        rows, hits, _ = self._by_confidence[:, ::-1].cumsum(axis=1)[:, ::-1].tolist()
        return [
            Coverage(
                start / _CONFIDENCE_BINS,
                self._covered(rows[start], hits[start]),
                hits[start] / rows[start],
            )
            for start in range(0, _CONFIDENCE_BINS, _CONFIDENCE_BINS // 100)
            if rows[start]
        ]

    def curve(self, most: int = 200) -> tuple[Ints, Floats]:
        return timeline.windows(self.chunk_hits, self.chunk_size, self.rows, most)

    def to_dict(self) -> dict[str, Any]:
        """The main figures as data that JSON can hold. What is unknown is `None`.

        The keys are `model`, `rows`, `changes`, `accuracy`, `micro_f1`, `macro_f1`,
        `calibration_error`, `throughput` and `per_class`.
        """
        names = "accuracy", "micro_f1", "macro_f1", "calibration_error", "throughput"
        figures = {name: plain(getattr(self, name)) for name in names}
        classes = [{"label": plain(y), **each._asdict()} for y, each in self.per_class.items()]
        return super().to_dict() | figures | {"per_class": classes}

    def add(
        self,
        inputs: list[Any],
        truth: list[Any],
        predicted: list[Any],
        confidence: Floats,
        seconds: float,
    ) -> None:
        """Count the predictions for the next rows."""
        self.confusion.update(zip(truth, predicted, strict=True))
        hits = np.fromiter(truth, object, len(truth)) == np.fromiter(predicted, object, len(truth))
        self.mistakes = mistakes.surest(
            self.mistakes, self.rows, inputs, truth, predicted, np.where(hits, np.nan, confidence)
        )
        known = ~np.isnan(confidence)
        self._add_confidence(confidence[known], hits[known])
        self._add_rows(hits, seconds)

    def _covered(self, answers: float, hits: float) -> float:
        return answers / self.rows

    def _add_confidence(self, confidence: Floats, hits: Array) -> None:
        bins = (confidence * _CONFIDENCE_BINS).astype(np.int64).clip(0, _CONFIDENCE_BINS - 1)
        for line, weights in enumerate((None, hits, confidence)):
            self._by_confidence[line] += np.bincount(bins, weights, _CONFIDENCE_BINS)

    def _add_rows(self, hits: Array, seconds: float) -> None:
        add_by_chunk(self.chunk_hits, hits, self.rows, self.chunk_size)
        self.rows += len(hits)
        self.seconds += seconds
