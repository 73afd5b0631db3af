"""Accuracy along a stream, and where it fell."""

import numpy as np

from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.report.scores import Scores

_MIN_WINDOW = 100  # rows
_CONTEXT = 10  # windows
_MIN_FALL, _STANDARD_ERRORS = 0.1, 4


def windows(report: Scores, most: int = 200) -> tuple[Ints, Floats]:
    """The rows that bound at most `most` windows of whole chunks, and the accuracy in each."""
    size, hits = report.chunk_size, report.chunk_hits
    chunks = max(-(-len(hits) // most), -(-_MIN_WINDOW // size))
    # A short remainder would be noisy, so it joins the last window.
    starts = np.arange(max(report.rows // (chunks * size), 1)) * chunks
    edges = np.append(starts * size, report.rows)
    if not hits:
        return edges[:1], np.empty(0)
    return edges, np.add.reduceat(hits, starts) / np.diff(edges)


def drifts(report: Scores) -> list[int]:
    """The rows where the model's time factor found drift or, without any, where accuracy fell.

    A fall is a window at least ten points, and four standard errors, below the ten before it.
    """
    if report.drifts:
        return [drift.row for drift in report.drifts]
    edges, accuracy = windows(report)
    falls, calm_since = [], 0
    for i in range(len(accuracy)):
        before = accuracy[max(calm_since, i - _CONTEXT) : i]
        if len(before) >= _CONTEXT // 2:
            usual = before.mean()
            error = np.sqrt(usual * (1 - usual) / (edges[i + 1] - edges[i]))
            if usual - accuracy[i] >= max(_MIN_FALL, _STANDARD_ERRORS * error):
                falls.append(int(edges[i]))
                calm_since = i
    return falls
