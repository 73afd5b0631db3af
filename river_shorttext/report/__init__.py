"""What an evaluation found: its figures, their plots and one page with all of them."""

import os
from typing import Any

from river_shorttext.core import templates
from river_shorttext.report import page, plots
from river_shorttext.report.history import Answered, History
from river_shorttext.report.scores import Scores
from river_shorttext.report.tag_scores import TagScores


class _Shown(History):
    def plot(self) -> Any:
        """A Matplotlib figure of the curves. Needs the `plot` extra."""
        return plots.overview([self])

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the report as one page that works offline. Needs the `plot` extra.

        Parameters
        ----------
        path
            Where to write. The file is replaced only once the page is complete.
        """
        page.to_html([self], path)

    def _repr_html_(self) -> str | None:
        try:
            source = page.html_of([self])
        except ImportError:
            return None
        return templates.render("frame.html", page=source)


class Report(Scores, _Shown):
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
        What the model reported. Rows are counted from the start of this evaluation.
    changes
        The latest 200 places where drifts came together, each with its time and words.
    metric
        The River metric that was given, if any.
    mistakes
        The dozen wrong answers that the model was surest of, surest first.
    seconds
        Time spent in the model.
    """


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


class Survey(Answered, _Shown):
    """What a model made of a stream without labels.

    Attributes
    ----------
    model, rows, drifts, changes
        As in a `Report`.
    answers
        The number of rows that got each label or tag.
    confidence
        Its mean. For a tagger, that of each row's least certain tag.
    novel
        The share of rows with a novelty above 0.95, or NaN if the model has no novelty.
    """
