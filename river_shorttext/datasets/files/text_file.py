"""A file of labelled texts as a River data set."""

import os
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

from river.datasets import base

from river_shorttext.datasets.errors import DataError
from river_shorttext.datasets.files._spellings import Spellings
from river_shorttext.datasets.files.table import Table


class TextFile(base.Dataset[tuple[str, Any]]):
    """Your own file of labelled texts, streamed in constant memory.

    It reads CSV, TSV, JSON Lines, Parquet, xlsx and fastText lines. Labels stay as typed, apart
    from surrounding spaces. Rows without a label are skipped and counted.

    Parameters
    ----------
    path
        The file, or `"-"` for standard input. A name ending in `.gz` is decompressed.
    text
        The name of the column of texts. Case and surrounding spaces do not matter.
    label
        The name of the column of labels.
    encoding
        The encoding of a text format.
    format
        One of `FORMATS`. By default it comes from the file's name, or else from its first line.
    classes
        A model's labels, which may be none yet. If given, `1` and `"1"` are one label, spelt as
        it is there or else as it first appears.

    Attributes
    ----------
    unlabelled
        The number of rows skipped for lack of a label in the latest pass.
    progress
        The fraction of the file read in the latest pass, or `None` if that is unknown.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from river_shorttext import datasets

    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "tickets.csv")
    >>> _ = path.write_text("Message;Team\\ncard refused;billing\\nhello;\\nparcel lost;007\\n")

    >>> dataset = datasets.TextFile(path, text="message", label="team")
    >>> list(dataset)
    [('card refused', 'billing'), ('parcel lost', '007')]
    >>> dataset.unlabelled
    1
    >>> list(dataset.batches(1000))
    [(['card refused', 'parcel lost'], ['billing', '007'])]
    >>> folder.cleanup()
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        text: str = "text",
        label: str = "label",
        *,
        encoding: str = "utf-8",
        format: str | None = None,
        classes: Sequence[Any] | None = None,
    ) -> None:
        super().__init__(task=base.MULTI_CLF, n_features=1)
        self.path = path
        self.text = text
        self.label = label
        self.encoding = encoding
        self.format = format
        self.classes = classes
        self.unlabelled = 0
        self.progress: float | None = None
        self._started = False

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        for texts, labels in self._labelled():
            yield from zip(texts, labels, strict=True)

    def batches(self, size: int = 4096) -> Iterator[tuple[list[str], list[Any]]]:
        """Yield `(texts, labels)` with `size` rows, or fewer at the end. This is the fast path."""
        if size < 1:
            raise ValueError(f"size must be at least 1, not {size}")
        texts: list[str] = []
        labels: list[Any] = []
        for new_texts, new_labels in self._labelled():
            texts += new_texts
            labels += new_labels
            whole = len(texts) - len(texts) % size
            for start in range(0, whole, size):
                yield texts[start : start + size], labels[start : start + size]
            del texts[:whole], labels[:whole]
        if texts:
            yield texts, labels

    def _labelled(self) -> Iterator[tuple[list[str], list[Any]]]:
        if self.path == "-" and self._started:
            raise DataError("standard input: it can be read only once; save it to a file first")
        self._started, self.unlabelled, self.progress = True, 0, None
        required = self.text, self.label
        spellings = Spellings(self.classes or ())
        with Table(self.path, required, encoding=self.encoding, format=self.format) as table:
            for batch in table:
                texts, labels = table.texts(batch), table.scalars(batch, table.positions[1])
                if any(_tidy(label) != label or label is None for label in set(labels)):
                    labels = list(map(_tidy, labels))
                    keep = [label is not None for label in labels]
                    texts, labels = list(compress(texts, keep)), list(compress(labels, keep))
                if self.classes is not None:
                    labels = list(map(spellings.__getitem__, labels))
                self.unlabelled += batch.size - len(labels)
                self.progress = table.progress
                yield texts, labels

    @property
    def _repr_content(self) -> dict[str, str]:
        return super()._repr_content | {"Path": os.fspath(self.path)}


def _tidy(label: object) -> object:
    """Return the label without surrounding spaces, or `None` if it is blank or NaN."""
    if isinstance(label, str):
        return label.strip() or None
    return label if label == label else None
