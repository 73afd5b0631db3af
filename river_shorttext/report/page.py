"""One HTML page for one or more reports. It has no scripts and loads nothing."""

import base64
import io
import os
from collections.abc import Iterable, Mapping
from typing import Any

from river_shorttext.core import templates
from river_shorttext.core.extras import require
from river_shorttext.core.files import replacing
from river_shorttext.report import plots, sentences
from river_shorttext.report.history import History
from river_shorttext.report.scores import Scores
from river_shorttext.report.tag_scores import TagScores

Reports = Iterable[History] | Mapping[Any, History]


def to_html(reports: Reports, path: str | os.PathLike[str]) -> None:
    """Write several reports on one page that works offline. Needs the `plot` extra.

    Parameters
    ----------
    reports
        The reports, or a dict of them by the names to show.
    path
        Where to write. The file is replaced only once the page is complete.
    """
    page = html_of(reports)
    with replacing(path) as file:
        file.write(page.encode())


def html_of(reports: Reports) -> str:
    named = list(
        reports.items() if isinstance(reports, Mapping) else ((r.model, r) for r in reports)
    )
    if not named:
        raise ValueError("there are no reports to show")
    require("jinja2", "plot")
    return templates.render(
        "report.html",
        named=named,
        has_scores=any(isinstance(report, Scores) for _, report in named),
        has_tags=any(isinstance(report, TagScores) for _, report in named),
        plots=plots,
        sentences=sentences,
        image=_image,
        is_scored=lambda report: isinstance(report, Scores),
        is_tagged=lambda report: isinstance(report, TagScores),
        largest_first=lambda r: sorted(r.per_class.items(), key=lambda item: -item[1].support),
        confusions=_confusions,
    )


def _confusions(report: Scores) -> list[Any]:
    counts = report.confusion.most_common()
    return [(pair, rows) for pair, rows in counts if pair[1] not in (None, pair[0])]


def _image(figure: Any) -> str:
    figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
