"""What every kind of report knows about the course of its stream."""

import abc
import collections
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.models.events import Drift
from river_shorttext.report import timeline, words

_CHUNK = 100


@dataclass(frozen=True)
class Change:
    """Drifts that came together, and the texts around them.

    Attributes
    ----------
    drifts
        What the model reported.
    row, moment
        The stream's row at which the change seems to have begun, and its time if that is known.
    shares
        For each class concerned, its share of the labels before and after.
    rose, fell, example
        The words that became more and less common, and a text with some of the former. Where
        classes are new or have changed their meaning, only the first one's texts count.
    """

    drifts: tuple[Drift, ...]
    row: int
    moment: Any = None
    shares: dict[Any, tuple[float, float]] = field(default_factory=dict)
    contrast: words.Contrast = field(default_factory=words.Contrast, repr=False, compare=False)

    @property
    def classes(self) -> tuple[Any, ...]:
        """The labels that any of its drifts concern."""
        return tuple(dict.fromkeys(label for drift in self.drifts for label in drift.classes))

    @property
    def rose(self) -> list[str]:
        return self.contrast.words.rose

    @property
    def fell(self) -> list[str]:
        return self.contrast.words.fell

    @property
    def example(self) -> str | None:
        return self.contrast.words.example


class History(abc.ABC):
    """The part of a report that needs no labels: its rows, its timeline and its changes."""

    def __init__(self, model: str) -> None:
        self.model, self.rows, self.timeline = model, 0, timeline.Timeline()
        self.drifts: list[Drift] = []
        self.changes: list[Change] = []

    @abc.abstractmethod
    def curve(self, most: int = 200) -> tuple[Ints, Floats]:
        """The rows that bound at most so many windows, and the main figure in each."""

    def to_dict(self) -> dict[str, Any]:
        """The main figures as data that JSON can hold. What is unknown is `None`."""
        changes = [
            {
                "row": change.row,
                "moment": change.moment and str(change.moment),
                "kinds": [drift.kind for drift in change.drifts],
                "classes": list(map(plain, change.classes)),
                **change.contrast.words._asdict(),
            }
            for change in self.changes
        ]
        return {"model": self.model, "rows": self.rows, "changes": changes}


class Answered(History):
    """Everything that a `Survey` holds, for the code that draws it."""

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self._confidences: list[float] = []  # a sum for each chunk
        self._novel = math.nan

    def __repr__(self) -> str:
        return f"{self.model}: confidence {self.confidence:.2%} on {self.rows:,} unlabelled rows"

    @property
    def answers(self) -> collections.Counter[Any]:
        return self.timeline.totals

    @property
    def confidence(self) -> float:
        return share(sum(self._confidences), self.rows)

    @property
    def novel(self) -> float:
        return share(self._novel, self.rows)

    def curve(self, most: int = 200) -> tuple[Ints, Floats]:
        return timeline.windows(self._confidences, _CHUNK, self.rows, most)

    def to_dict(self) -> dict[str, Any]:
        """The main figures as data that JSON can hold. What is unknown is `None`.

        The keys are `model`, `rows`, `changes`, `confidence`, `novel` and `answers`.
        """
        answers = [{"label": plain(y), "rows": rows} for y, rows in self.answers.most_common()]
        figures = {"confidence": plain(self.confidence), "novel": plain(self.novel)}
        return super().to_dict() | figures | {"answers": answers}

    def add(self, confidence: Floats, is_novel: Array | None) -> None:
        add_by_chunk(self._confidences, confidence, self.rows, _CHUNK)
        if is_novel is not None:
            self._novel = (self._novel if self.rows else 0) + int(is_novel.sum())
        self.rows += len(confidence)


def add_by_chunk(sums: list[Any], values: Array, start: int, size: int) -> None:
    """Extend the sums over chunks of a `size` with the values of the rows from `start`."""
    new = np.bincount((start % size + np.arange(len(values))) // size, values)
    if start % size and len(new):
        new[0] += sums.pop()
    sums += new.astype(np.int64 if values.dtype == bool else float).tolist()


def share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def plain(value: Any) -> Any:
    """As JSON can hold it: NaN is None, and NumPy's scalars are Python's own."""
    return None if value != value else value.item() if isinstance(value, np.generic) else value
