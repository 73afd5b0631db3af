"""Matplotlib figures that need no pyplot, so that none is left open."""

import io
from typing import Any

from river_shorttext.core.extras import require


def new_figure(**options: Any) -> Any:
    """A figure that a notebook shows by itself."""
    figure = require("matplotlib.figure", "plot").Figure(layout="constrained", **options)

    def as_png() -> bytes:
        figure.savefig(image := io.BytesIO(), format="png")
        return image.getvalue()

    figure._repr_png_ = as_png
    return figure
