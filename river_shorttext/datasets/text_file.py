"""A file of labelled texts as a River data set."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any

from river.datasets import base

from river_shorttext.core import checks
from river_shorttext.features import frames
from river_shorttext.files import tag_cells
from river_shorttext.files.errors import DataError
from river_shorttext.files.records import Records
from river_shorttext.files.table import Table

Examples = tuple[list[Any], list[Any]]  # inputs and their labels


class TextFile(base.Dataset[tuple[Any, Any]]):
    """Your own file of labelled texts: CSV, TSV, JSON, Parquet, xlsx or fastText lines.

    Parameters
    ----------
    path
        The file, which may be compressed, a folder of Parquet files, or `"-"` for standard input.
    text, label
        The names of the two columns. Case and surrounding spaces do not matter. If `text` is a
        list of names, each input is a dict, for a model with the same list as its `on`.
    tags
        The name of a column of tags, in place of `label`. Each row then has a list of them.
    separator
        What stands between the tags in a cell. By default, any of `,`, `;`, `|` and a line break.
    metadata
        More columns for that dict.
    time
        A column of dates or times, oldest first. It joins that dict as a `datetime`, for `moment`.
    day_first
        Whether 03/04/2021 is in April. By default, the first date that can tell decides.
    encoding
        The encoding of a text format that has no byte-order mark.
    format
        One of `FORMATS`. By default it comes from the file's name, or else from its first line.
    header
        Whether a CSV, TSV or xlsx file has one. If not, its columns are `"1"`, `"2"` and so on.
    classes
        A model's labels, which may be none yet. If given, `1` and `"1"` are one label, spelt as
        it is there or else as it first appears.

    Attributes
    ----------
    unlabelled
        The number of rows skipped for lack of a label in the latest pass.
    progress
        The fraction of the file read in the latest pass, or `None` if that is unknown.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        text: str | Sequence[str] = "text",
        label: str = "label",
        *,
        tags: str | None = None,
        separator: str | None = None,
        metadata: Sequence[str] = (),
        time: str | None = None,
        day_first: bool | None = None,
        encoding: str = "utf-8",
        format: str | None = None,
        header: bool = True,
        classes: Sequence[Any] | None = None,
    ) -> None:
        self.fields = [text] if isinstance(text, str) else list(text)
        if isinstance(metadata, str) or not self.fields:
            raise TypeError("text must name at least one column, and metadata be a list of names")
        self.metadata = list(metadata) if time is None or time in metadata else [*metadata, time]
        self.time, self.day_first = time, day_first
        if not all(each is None or isinstance(each, str) for each in (tags, separator)):
            raise TypeError("tags must name one column, and separator be a string")
        self.tags, self.separator, label = tags, separator, label if tags is None else tags
        task = base.MULTI_CLF if tags is None else base.MO_BINARY_CLF
        super().__init__(task=task, n_features=len(self.fields) + len(self.metadata))
        self.path, self.text, self.label, self.classes = path, text, label, classes
        self.encoding, self.format, self.header = encoding, format, header
        self.unlabelled = 0
        self.progress: float | None = None
        self._started = False

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        with self.open() as table:
            for texts, labels in self.labelled(table):
                yield from zip(texts, labels, strict=True)

    def batches(self, size: int = 4096) -> Iterator[Examples]:
        """Yield `(inputs, labels)` as two lists. This is the fast way to feed `learn_many`.

        Parameters
        ----------
        size
            The number of rows in each batch but the last.
        """
        checks.integer("size", size, 1)
        with self.open() as table:
            yield from regrouped(self.labelled(table), size)

    # What follows is for this package.

    def open(self, lenient: bool = False, needs_labels: bool = True) -> Table:
        """Start a pass. If `lenient`, JSON records may lack some of the columns."""
        if self.path == "-" and self._started:
            raise DataError("standard input: it can be read only once; save it to a file first")
        self._started, self.unlabelled, self.progress = True, 0, None
        layout: dict[str, Any] = {"encoding": self.encoding, "format": self.format}
        layout |= {"fields": len(self.fields), "metadata": len(self.metadata), "lenient": lenient}
        layout["tagged"] = self.tags is not None
        names = [*self.fields, *self.metadata, self.label]
        return Table(self.path, names, header=self.header, optional=not needs_labels, **layout)

    def inputs(self, table: Table) -> Iterator[tuple[Records, list[Any]]]:
        """Each batch of the opened table, and the inputs of all its rows."""
        if self.time is None:
            is_wrapped = self.n_features == 1 and not isinstance(self.text, str)
            for batch in table:
                texts = table.inputs(batch)
                yield batch, [{self.fields[0]: text} for text in texts] if is_wrapped else texts
            return
        from river_shorttext.files.times import dated

        index = len(self.fields) + self.metadata.index(self.time)
        for batch, times in dated(table, index, self.day_first):
            for x, time in zip(inputs := table.inputs(batch), times, strict=True):
                x[self.time] = time
            yield batch, inputs

    def labelled(
        self, table: Table, unlabelled: Callable[[Records, list[int]], None] | None = None
    ) -> Iterator[Examples]:
        """Yield `(texts, labels)` for each batch of the opened table, as soon as it is read.

        `unlabelled` is told which of a batch's rows are left out.
        """
        spellings = Spellings(self.classes)
        for batch, texts in self.inputs(table):
            labels = table.values(batch, -1)
            if self.tags is not None:
                labels = [spellings.of_tags(tag_cells.read(y, self.separator)) for y in labels]
                has_blanks = None in labels
            else:
                respelt = spellings.changes(labels)
                labels = list(map(respelt.get, labels, labels)) if respelt else labels
                has_blanks = None in respelt.values()
            if has_blanks:
                keep = [label is not None for label in labels]
                if unlabelled:
                    unlabelled(batch, [row for row, kept in enumerate(keep) if not kept])
                texts, labels = list(compress(texts, keep)), list(compress(labels, keep))
            self.unlabelled += batch.size - len(labels)
            self.progress = table.progress
            yield texts, labels

    @property
    def _repr_content(self) -> dict[str, str]:
        return super()._repr_content | {"Path": os.fspath(self.path)}


def regrouped(batches: Iterator[Examples], size: int) -> Iterator[Examples]:
    """The same rows in batches of `size`, or fewer at the end."""
    texts, labels = list[Any](), list[Any]()
    for new_texts, new_labels in batches:
        texts += new_texts
        labels += new_labels
        whole = len(texts) - len(texts) % size
        for start in range(0, whole, size):
            yield texts[start : start + size], labels[start : start + size]
        del texts[:whole], labels[:whole]
    if texts:
        yield texts, labels


class Spellings(dict[Any, Any]):
    """Maps a label to the class that it spells, or to `None` if it is blank or NaN.

    Any other label starts a class. `1` and `"1"` are one class only if `classes` is given.
    """

    def __init__(self, classes: Sequence[Any] | None) -> None:
        known = [] if classes is None else frames.to_list(classes, "classes")
        super().__init__((label, label) for label in known)
        self._strings_differ = classes is None
        self._classes = {self._key(label): label for label in reversed(known)}

    def changes(self, labels: list[Any]) -> dict[Any, Any]:
        """Those of the labels that are blank or spelt otherwise."""
        return {y: self[y] for y in dict.fromkeys(labels) if self[y] != y or y is None}

    def of_tags(self, tags: tag_cells.Cell) -> tag_cells.Cell:
        if isinstance(tags, dict):
            return {self[tag]: said for tag, said in tags.items() if self[tag] is not None}
        return tags and [
            tag for tag in dict.fromkeys(map(self.__getitem__, tags)) if tag is not None
        ]

    def __missing__(self, label: Any) -> Any:
        tidy = unicodedata.normalize("NFC", label.strip()) if isinstance(label, str) else label
        if tidy in (None, "") or tidy != tidy:
            return None
        return self.setdefault(label, self._classes.setdefault(self._key(tidy), tidy))

    def _key(self, label: Any) -> tuple[str, bool]:
        text = unicodedata.normalize("NFC", str(label).strip())
        if whole_number := re.fullmatch(r"(0|-?[1-9][0-9]*)\.0+", text):
            text = whole_number[1]
        elif text in ("True", "TRUE", "False", "FALSE"):
            text = text.lower()
        return text, self._strings_differ and isinstance(label, str)
