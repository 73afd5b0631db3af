"""A user's own encoder is code, so a file holds only enough to recognise it."""

from typing import Any

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.embedding.embedder import Embedder

KIND = "OwnEncoder"
_PROBES = [
    "Where is my parcel?",
    "The film was far too long, but I liked the music.",
    "谢谢你的帮助",
]
_SAME = 0.998  # a cosine; other hardware changes the last digits


def traits_of(encoder: Any) -> list[Any]:
    return [type(encoder).__name__, _PROBES, Embedder(encoder, 0).many(_PROBES)]


def check(encoder: Any, name: str, probes: list[str], expected: Floats) -> None:
    if encoder is None:
        raise ValueError(f"this model needs its {name}; pass that as load(path, vectors=...)")
    given = Embedder(encoder, 0).many(probes)
    if (
        given.shape != expected.shape
        or (np.square(given - expected).sum(axis=1) > 2 - 2 * _SAME).any()
    ):
        raise ValueError(
            f"this {type(encoder).__name__} gives other vectors than the {name} that the model has "
            "learnt with; pass that one"
        )
