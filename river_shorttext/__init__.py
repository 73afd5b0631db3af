"""Fast online classification of short texts, for River."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from river_shorttext.classify import (
        FTRLOneVsRest,
        ShortTextClassifier,
        TimeFactor,
        WeightedNB,
        icm_word2vec,
    )
    from river_shorttext.embedding import Word2vecExtender, WordVectors
    from river_shorttext.persistence import ModelFileError, load, save
    from river_shorttext.text import Ngrams, tokenize

__all__ = [
    "FTRLOneVsRest",
    "ModelFileError",
    "Ngrams",
    "ShortTextClassifier",
    "TimeFactor",
    "WeightedNB",
    "Word2vecExtender",
    "WordVectors",
    "icm_word2vec",
    "load",
    "save",
    "tokenize",
]

# Names are imported on first use, so that the command line starts without Numba.
_HOMES = {
    "FTRLOneVsRest": "classify",
    "ModelFileError": "persistence",
    "Ngrams": "text",
    "ShortTextClassifier": "classify",
    "TimeFactor": "classify",
    "WeightedNB": "classify",
    "Word2vecExtender": "embedding",
    "WordVectors": "embedding",
    "icm_word2vec": "classify",
    "load": "persistence",
    "save": "persistence",
    "tokenize": "text",
}
_PACKAGES = ("datasets", "distributed", "evaluate", "persistence", "tuning")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
