"""The file of `--labels`: class names, with or without descriptions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from river_shorttext.datasets import Table
from river_shorttext.datasets.text_file import Spellings
from river_shorttext.files.formats import SUFFIXES, suffix_of


def add_labels(model: Any, path: Path, encoding: str) -> None:
    spellings = Spellings(model.labels)
    rows = _in_table(path, encoding) if suffix_of(path) in SUFFIXES else _in_lines(path, encoding)
    described = [(spellings[name], text.strip()) for name, text in rows]
    if all(label is None for label, _ in described):
        raise ValueError(f"{path}: it names no label")
    for label, text in described:
        if label is not None:
            model.add_label(label, text or None)


def _in_table(path: Path, encoding: str) -> Iterator[tuple[Any, str]]:
    with Table(path, ["label", "description"], encoding=encoding, optional=1) as table:
        for batch in table:
            yield from zip(table.values(batch, 0), table.texts(batch, 1), strict=True)


def _in_lines(path: Path, encoding: str) -> Iterator[tuple[Any, str]]:
    with Table(path, encoding=encoding, format="lines") as table:
        for batch in table:
            for line in table.texts(batch):
                name, _, text = re.sub(r":[^\S\t]", ": ", line).partition(
                    "\t" if "\t" in line else ": "
                )
                yield name, text
