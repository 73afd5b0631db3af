from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.features.frames import named


class Answers(NamedTuple):
    """Predictions for some rows. A row that met a model without classes holds only zeros."""

    labels: list[Any]
    probabilities: Floats  # a column for each label

    def best(self) -> Ints:
        """The position of each row's most probable label, or -1."""
        if not self.labels:
            return np.full(len(self.probabilities), -1)
        best: Ints = self.probabilities.argmax(axis=1)
        if np.count_nonzero(first := self.probabilities[:, 0]) < len(best):
            best[(best == 0) & (first == 0)] = -1
        return best

    @staticmethod
    def stack(parts: "list[Answers]") -> "Answers":
        """The rows of all `parts`, each of which starts with the labels of the one before."""
        labels = parts[-1].labels
        matrix, start = np.zeros((sum(len(part.probabilities) for part in parts), len(labels))), 0
        for _, probabilities in parts:
            matrix[start : start + len(probabilities), : probabilities.shape[1]] = probabilities
            start += len(probabilities)
        return Answers(labels, matrix)

    def name(self, positions: Ints) -> list[Any]:
        return named(self.labels, positions)
