"""The file that a command reads, and keeping outputs away from it."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from river_shorttext.cli import printing
from river_shorttext.cli.labels import LabelWatch

if TYPE_CHECKING:
    from river_shorttext.cli.grouping import Rows
    from river_shorttext.datasets import Table
    from river_shorttext.models.protocol import ModelView

BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Input:
    path: str
    text: str
    encoding: str
    format: str | None
    no_header: bool
    label: str = "label"
    keep_order: bool = False

    @property
    def file(self) -> Path | IO[Any]:
        return sys.stdin if self.path == "-" else Path(self.path)

    @property
    def layout(self) -> dict[str, Any]:
        return {"encoding": self.encoding, "format": self.format, "header": not self.no_header}

    def table(self) -> "Table":
        from river_shorttext.datasets import Table

        return Table(self.path, [self.text], **self.layout)


class LabelledFile:
    """A file's labelled rows, with texts and labels as a model takes them."""

    def __init__(self, source: Input, view: "ModelView") -> None:
        from river_shorttext.datasets import TextFile

        self._view, classes = view, view.classifier.labels
        self._name = "standard input" if source.path == "-" else source.path
        self.file = TextFile(
            source.path, source.text, source.label, classes=classes, **source.layout
        )
        self.labels = LabelWatch(self._name, source.label, classes)
        self.keep_order, self.interleaved = source.keep_order, False

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        for inputs, labels in self.batches(4096):
            yield from zip(inputs, labels, strict=True)

    def batches(self, size: int) -> Iterator["Rows"]:
        """The rows, `size` at a time. Evaluation prefers this to iterating, as it is faster."""
        from river_shorttext.datasets.files.text_file import regrouped

        with self.file.open() as table:
            yield from regrouped(self._mixed(regrouped(self.arrivals(table), BATCH_ROWS)), size)

    def _mixed(self, batches: Iterator["Rows"]) -> Iterator["Rows"]:
        from river_shorttext.cli.grouping import Backlog
        from river_shorttext.features.batch import pick
        from river_shorttext.features.order import mixed_order

        backlog = Backlog(self.keep_order)
        while backlog.is_open and (batch := next(batches, None)):
            backlog.add(batch)
        self.interleaved = backlog.is_grouped
        for inputs, labels in backlog.release():
            chosen = mixed_order(len(labels)) if self.interleaved else slice(None)
            yield pick(inputs, chosen), pick(labels, chosen)
        yield from batches

    def facts(self) -> dict[str, Any]:
        return {"unlabelled": self.file.unlabelled, "interleaved": self.interleaved}

    def print_facts(self) -> None:
        if self.interleaved:
            printing.line(
                "The rows were grouped by label, so they were interleaved; "
                "--keep-order turns that off."
            )
        if rows := self.file.unlabelled:
            printing.line(f"Skipped {printing.counted(rows, 'row')} without a label.")

    def arrivals(self, table: "Table") -> Iterator["Rows"]:
        """The rows of the opened file as they are read, some hundreds at a time."""
        for texts, labels in self.file.labelled(table):
            self.labels.add(labels)
            yield self._view.inputs_for(texts), labels
        self.labels.refuse_ids()
        if not self.labels.rows:
            if self.file.unlabelled:
                raise ValueError(
                    f"{self._name}: no row has a label in the column {self.file.label!r}"
                )
            raise ValueError(f"{self._name}: it has no rows")
        for doubt in self.labels.doubts():
            printing.note(doubt)


def check_output(output: Path | IO[Any], **others: Path | IO[Any] | None) -> None:
    """Refuse, before any work, an output that is one of the `others` or cannot be written."""
    name = output if isinstance(output, Path) else "standard output"
    for role, other in others.items():
        if other is not None and _identity(output) == _identity(other):
            raise ValueError(f"{name} is also the {role}; write to another file")
    if isinstance(output, Path):
        if (
            isinstance(read := others.get("input"), Path)
            and read.resolve() in output.resolve().parents
        ):
            raise ValueError(f"{name} is inside the input; write to another folder")
        is_device = output.exists() and not output.is_file()
        if not is_device and not os.access(output.resolve().parent, os.W_OK):
            raise ValueError(f"{name}: its folder is missing or read-only")


def _identity(file: Path | IO[Any]) -> object:
    """Equal for two names of one regular file, and for nothing else."""
    with contextlib.suppress(OSError):
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode):
            return status.st_dev, status.st_ino
    return object()
