"""A model's best few labels for each text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from river_shorttext.datasets.files.labelled import Ranks
    from river_shorttext.models.protocol import ModelView


def ranked(view: "ModelView", top: int, texts: list[str]) -> "Ranks":
    return view.ranked(texts, top)
