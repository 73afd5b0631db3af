"""What an evaluation found: its figures, their plots and one page with all of them."""

import os
from typing import Any

from river_shorttext.report import page, plots
from river_shorttext.report.scores import Scores
from river_shorttext.report.tag_scores import TagScores


class Report(Scores):
    """How a model did on a stream. All shares are fractions, and NaN if there were no rows.

    Attributes
    ----------
    model
        The model's name.
    rows
        How many rows were scored.
    confusion
        The number of rows for each pair of true and predicted label. `None` is no prediction.
    chunk_size
        Rows for each point of the curves: the evaluation's chunk size, or 100 if that was 1.
    drifts
        What the model's time factor found. Rows are counted from the start of this evaluation.
    mistakes
        The dozen wrong answers that the model was surest of, surest first.
    seconds
        Time spent in the model.
    """

    def plot(self) -> Any:
        """A Matplotlib figure: accuracy over time, calibration and coverage. Needs `plot`."""
        return plots.overview([self])

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one page that works offline. Needs the `plot` extra."""
        page.to_html([self], path)


class TagReport(TagScores, Report):
    """How a tagger did. It has all that a `Report` has, with these meanings.

    Attributes
    ----------
    micro_f1, macro_f1, per_class
        F1 over all pairs of row and tag, its mean over the tags, and each tag's figures.
    accuracy
        The share of rows on which every tag was right.
    reliability, calibration_error
        For the probabilities from 1/15 up, how often the tag was true.
    coverage
        The recall, as `coverage`, and the precision, as `accuracy`, at each minimum probability.
    confusion
        It is empty.
    """
