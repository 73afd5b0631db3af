"""The curves of one or more reports. No user's text is drawn, so no font can be missing."""

import itertools
from collections.abc import Sequence
from typing import Any

from river_shorttext.core.figures import new_figure
from river_shorttext.report import timeline
from river_shorttext.report.scores import Scores
from river_shorttext.report.tag_scores import TagScores

# Okabe and Ito's colours, which the colour-blind tell apart.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"

# Each plot's title, and the names of its axes.
_FOR_LABELS = (
    ("Accuracy over time (dashed: drift)", "Rows", "Accuracy"),
    ("Calibration", "Confidence", "Accuracy"),
    ("Coverage", "Share of rows answered, surest first", "Accuracy"),
)
_FOR_TAGS = (
    ("Accuracy over time (dashed: drift)", "Rows", "Rows with every tag right"),
    ("Calibration", "A tag's probability", "Share that was true"),
    ("Precision and recall", "Recall", "Precision"),
)


def overview(reports: Sequence[Scores]) -> Any:
    """Accuracy over time above, calibration and coverage below. Each report has its colour."""
    figure = new_figure(figsize=(10, 6.6))
    time, calibration, coverage = figure.subplot_mosaic("TT;AB").values()
    calibration.plot([0, 1], [0, 1], color="0.6", linewidth=1, linestyle=":")
    for report, colour in zip(reports, itertools.cycle(COLOURS)):
        _over_time(time, report, colour)
        _calibration(calibration, report, colour)
        _coverage(coverage, report, colour)
    names = _FOR_TAGS if all(isinstance(report, TagScores) for report in reports) else _FOR_LABELS
    for axes, own in zip((time, calibration, coverage), names, strict=True):
        _style(axes, *own, "{x:,.0f}" if axes is time else "{x:.0%}")
    time.locator_params(axis="x", integer=True)
    time.margins(x=0)
    coverage.set_xlim(0, 1.02)
    return figure


def _over_time(axes: Any, report: Scores, colour: str) -> None:
    edges, accuracy = timeline.windows(report)
    marker = "o" if len(accuracy) < 20 else ""
    axes.plot(edges[1:], accuracy, color=colour, linewidth=1.4, marker=marker, clip_on=False)
    axes.update_datalim([(0, 0)], updatey=False)
    across = axes.get_xaxis_transform()
    axes.vlines(timeline.drifts(report), 0, 1, colour, "dashed", linewidth=0.9, transform=across)


def _calibration(axes: Any, report: Scores, colour: str) -> None:
    """A dot's area grows with its number of rows."""
    if bins := report.reliability:
        confidence, accuracy, rows = zip(*bins, strict=True)
        axes.plot(confidence, accuracy, color=colour, linewidth=1)
        axes.scatter(confidence, accuracy, [6 + 120 * n / max(rows) for n in rows], colour)


def _coverage(axes: Any, report: Scores, colour: str) -> None:
    if points := report.coverage:
        _, coverage, accuracy = zip(*points, strict=True)
        axes.plot(coverage, accuracy, color=colour, linewidth=1.4)


def _style(axes: Any, title: str, x_label: str, y_label: str, x_format: str) -> None:
    axes.set_title(title, loc="left", fontweight="bold", fontsize=11)
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.xaxis.set_major_formatter(x_format)
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.yaxis.get_major_locator().set_params(nbins=6, steps=[1, 2, 5, 10])
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
