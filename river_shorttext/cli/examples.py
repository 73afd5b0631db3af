"""The labelled rows that a command learns from."""

import collections
from collections.abc import Iterator
from typing import Any

from river_shorttext.cli import printing
from river_shorttext.cli.grouping import Backlog
from river_shorttext.cli.inputs import Input, note_absent
from river_shorttext.cli.labels import LabelWatch
from river_shorttext.datasets import Table, TextFile
from river_shorttext.datasets.text_file import Examples, regrouped
from river_shorttext.features.batch import pick
from river_shorttext.features.order import mixed_order
from river_shorttext.files.pile import Pile
from river_shorttext.models.protocol import ModelView

BATCH_ROWS = 50_000


class LabelledFile:
    """A file's labelled rows, with texts and labels as a model takes them."""

    def __init__(self, source: Input, view: ModelView, keeps_unlabelled: bool = False) -> None:
        self._keeps_unlabelled = keeps_unlabelled
        self.pile: Pile | None = None
        self.opened: Table | None = None  # for `batches` to read, since a pipe opens only once
        self._view, classes = view, view.classifier.labels
        self._name = "standard input" if source.path == "-" else source.path
        source = source.read_by(view)
        text, self._lenient = source.text if source.record else source.text[0], source.lenient
        self.file = TextFile(
            source.path,
            text,
            source.label,
            tags=source.tags_for(view),
            separator=source.separator,
            metadata=source.metadata,
            time=source.time,
            day_first=source.day_first,
            classes=classes,
            **source.layout,
        )
        self.labels = LabelWatch(self._name, self.file.label, classes, view.is_tagger)
        self.keep_order, self.interleaved = source.keep_order or bool(source.time), False
        self._names_labels = source.label != Input.label or bool(source.tags)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        for inputs, labels in self.batches(4096):
            yield from zip(inputs, labels, strict=True)

    def open(self, may_lack_labels: bool = False) -> Table:
        """A column of labels that was asked for by name must be there."""
        is_optional = (self._keeps_unlabelled or may_lack_labels) and not self._names_labels
        return self.file.open(self._lenient, not is_optional).in_bulk()

    def batches(self, size: int) -> Iterator[Examples]:
        """The rows, `size` at a time. Evaluation prefers this to iterating, as it is faster."""
        with self.opened or self.open() as table:
            mixed = self._mixed(regrouped(self.arrivals(table), BATCH_ROWS))
            for inputs, labels in regrouped(mixed, size):
                yield self._view.inputs_for(inputs), labels

    def for_learning(self, inputs: list[Any]) -> Any:
        """Some `arrivals` as `learn_many` takes them, without a dict for each bare text."""
        fields, metadata = self._view.columns
        if len(fields) == 1 and not metadata and isinstance(inputs[0], str):
            return {fields[0]: inputs}
        return self._view.inputs_for(inputs)

    def inputs(self, table: Table) -> Iterator[Any]:
        """Those of all rows, with a label or not."""
        for _, inputs in self.file.inputs(table):
            yield from self._view.inputs_for(inputs)

    def unlabelled(self) -> tuple[Table, Pile]:
        """A sample of the rows without a label, and the table that has been read for it."""
        with self.open() as table:
            pile = Pile(table)
            collections.deque(self.file.labelled(table, pile.add), 0)
        return table, pile

    def new_backlog(self) -> Backlog:
        return Backlog(self.keep_order, self._view.is_tagger)

    def _mixed(self, batches: Iterator[Examples]) -> Iterator[Examples]:
        backlog = self.new_backlog()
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
        if (rows := self.file.unlabelled) and not self._keeps_unlabelled:
            printing.line(f"Skipped {printing.counted(rows, 'row')} without a label.")

    def arrivals(self, table: Table) -> Iterator[Examples]:
        """The rows of the opened file as they are read, under the file's own names."""
        self.pile = Pile(table) if self._keeps_unlabelled else None
        for texts, labels in self.file.labelled(table, self.pile.add if self.pile else None):
            self.labels.add(labels)
            yield texts, labels
        self.labels.refuse_ids()
        note_absent(table)
        if not self.labels.rows and not (self.pile and self.pile.size):
            if self.file.unlabelled:
                raise ValueError(
                    f"{self._name}: no row has a label in the column {self.file.label!r}"
                )
            raise ValueError(f"{self._name}: it has no rows")
        if self._view.is_tagger and not self.labels.names:
            raise ValueError(f"{self._name}: no row has a tag in the column {self.file.label!r}")
        for doubt in self.labels.doubts():
            printing.note(doubt)
