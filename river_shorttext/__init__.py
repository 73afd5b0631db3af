"""Fast online classification of short texts, for River."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from river_shorttext.classify import FTRLOneVsRest, WeightedNB
    from river_shorttext.text import Ngrams, tokenize

__all__ = ["FTRLOneVsRest", "Ngrams", "WeightedNB", "tokenize"]

# Names are imported on first use, so that the command line starts without Numba.
_HOMES = {
    "FTRLOneVsRest": "classify",
    "Ngrams": "text",
    "WeightedNB": "classify",
    "tokenize": "text",
}
_PACKAGES = ("datasets", "evaluate", "tuning")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
