"""Filling the pages in `templates/`. Whatever is put in is escaped, and so stays text."""

import functools
import json
import math
from typing import Any

from river_shorttext.core.display import printable

_LONGEST_TEXT = 500


def render(name: str, **values: Any) -> str:
    return str(_environment().get_template(name).render(values))


@functools.cache
def _environment() -> Any:
    import jinja2
    from markupsafe import Markup

    def text(value: object, longest: int = _LONGEST_TEXT) -> Markup:
        """In its own direction, so that Arabic does not turn the words around it."""
        shown = printable(str(value).replace("\n", " ").replace("\t", " "))
        return Markup("<bdi>{}</bdi>").format(shown[:longest] + "…" * (len(shown) > longest))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("river_shorttext"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "text": text,
        "printable": printable,
        "json": lambda value: json.dumps(value, default=lambda number: number.item()),  # NumPy's
        "number": "{:,}".format,
        "percent": _percent,
    }
    return environment


def _percent(share: float, digits: int = 1) -> str:
    return "–" if math.isnan(share) else f"{share:.{digits}%}"
