"""The figures of a tagger's evaluation. A tag that a dict leaves out is not scored."""

from typing import Any

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.models import tags
from river_shorttext.models.answers import Answers
from river_shorttext.models.labels import Labels
from river_shorttext.report import mistakes
from river_shorttext.report.history import share
from river_shorttext.report.mistakes import Mistake
from river_shorttext.report.scores import CALIBRATION_BINS, ClassFigures, Scores


class TagScores(Scores):
    """Everything that a `TagReport` holds, for the code that draws it."""

    def __init__(self, model: str, chunk_size: int) -> None:
        super().__init__(model, chunk_size)
        self._tags = Labels([tags.ALL_TAGS])
        self._counts = np.zeros((3, 1), np.int64)  # for each tag: hits, given, true

    def __repr__(self) -> str:
        return (
            f"{self.model}: micro-F1 {self.micro_f1:.2%}, macro-F1 {self.macro_f1:.2%} "
            f"on {self.rows:,} rows"
        )

    @property
    def per_class(self) -> dict[Any, ClassFigures]:
        counts = zip(self._tags.names, self._counts.T.tolist(), strict=True)
        return {tag: ClassFigures.of(*own) for tag, own in counts if any(own)}

    @property
    def micro_f1(self) -> float:
        hits, given, true = self._counts.sum(axis=1).tolist()
        return share(2 * hits, given + true)

    def add_tags(
        self, inputs: list[Any], truth: list[Any], answers: Answers, seconds: float
    ) -> None:
        """Count the predictions for the next rows. A probability of 1 is taken for a bare yes."""
        told = tags.indexed(self._tags, tags.rows_of(truth))
        lanes = tags.indexed(self._tags, [answers.labels]).ids[1:]
        is_true, is_known = tags.as_matrices(told, len(self._tags))
        signed = np.zeros(is_true.shape)
        signed[:, lanes] = answers.probabilities
        signed *= is_known
        is_given, chance = signed > 0, np.abs(signed)
        counts = np.array([is_given & is_true, is_given, is_true]).sum(axis=1)
        counts[:, : self._counts.shape[1]] += self._counts
        self._counts = counts
        is_wrong = is_given != is_true
        # The many tags that are ruled out with ease would hide any error in the others.
        likely = (chance >= 1 / CALIBRATION_BINS) & (chance < 1)
        self._add_confidence(chance[likely], is_true[likely])
        self._add_mistakes(inputs, is_wrong & (chance > 0) & (chance < 1), is_true, chance)
        self._add_rows(~is_wrong.any(axis=1), seconds)

    def _add_mistakes(
        self, inputs: list[Any], is_wrong: Array, truth: Array, chance: Array
    ) -> None:
        """A row has only its surest."""
        confidence = np.abs(truth - chance) * is_wrong
        surest, new = confidence.argmax(axis=1), []
        for row in mistakes.candidates(self.mistakes, confidence.max(axis=1)):
            at = row, surest[row]
            verdicts, tag = (bool(truth[at]), not truth[at]), self._tags.names[surest[row]]
            new += [Mistake(self.rows + row, inputs[row], *verdicts, confidence.item(at), tag=tag)]
        self.mistakes = mistakes.merged(self.mistakes, new)

    def _covered(self, answers: float, hits: float) -> float:
        return share(hits, int(self._counts[2].sum()))
