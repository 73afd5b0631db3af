"""Holding back input that is grouped by label, on disk, until all its classes can be mixed."""

import collections
import itertools
import pickle
import tempfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from river_shorttext.datasets.text_file import Examples
from river_shorttext.features import order
from river_shorttext.models import tags
from river_shorttext.models.labels import Labels

_IN_MEMORY = 2**25  # bytes
_ONE_LABEL = 0.95  # input with this share of one label may be a sorted file's first class


class Backlog:
    """Takes batches for as long as the input looks sorted, which most input never does."""

    def __init__(self, keep_order: bool, tagged: bool = False) -> None:
        self._tags = Labels([tags.ALL_TAGS]) if tagged else None
        self.is_open = not keep_order
        self.rows = 0
        self._codes: dict[Any, int] = collections.defaultdict(itertools.count().__next__)
        self._runs: list[order.Runs] = []
        self._file = _scratch_file()
        self._latest: list[Examples] = []  # not yet in the file, as the first is usually the last

    @property
    def is_grouped(self) -> bool:
        return bool(self._runs) and order.Runs.join(self._runs).are_grouped()

    def add(self, batch: Examples) -> None:
        """If the input no longer looks sorted, the backlog closes and should be released."""
        if self._tags is None:
            codes = np.fromiter(map(self._codes.__getitem__, batch[1]), np.int64)
        else:
            codes = tags.group_keys(tags.indexed(self._tags, batch[1]))
        self._runs.append(order.Runs.of(codes))
        self.rows += len(codes)
        for earlier in self._latest:
            pickle.dump(earlier, self._file)
        self._latest = [batch]
        if len(self._runs).bit_count() == 1:  # at each doubling, so that the time stays linear
            runs = order.Runs.join(self._runs)
            self.is_open = runs.sizes.max() >= _ONE_LABEL * self.rows or runs.are_grouped()

    def release(self) -> Iterator[Examples]:
        """Empty it. Grouped rows are dealt out, so that each batch has its share of each class."""
        file, batches, is_grouped = self._file, len(self._runs), self.is_grouped
        latest, self._latest = self._latest, []
        self._file, self._runs, self.rows = _scratch_file(), [], 0
        with file:
            file.seek(0)
            stored = itertools.chain((pickle.load(file) for _ in range(batches - 1)), latest)
            yield from _dealt(stored, batches) if is_grouped else stored


def _dealt(batches: Iterator[Examples], hands: int) -> Iterator[Examples]:
    """Deal the rows out in turn, as with cards, to so many new batches."""
    with _scratch_file() as file:
        places: list[list[int]] = [[] for _ in range(hands)]
        for inputs, labels in batches:
            for hand in range(hands):
                places[hand].append(file.tell())
                pickle.dump((inputs[hand::hands], labels[hand::hands]), file)
        for own in places:
            inputs, labels = [], []
            for place in own:
                file.seek(place)
                more_inputs, more_labels = pickle.load(file)
                inputs += more_inputs
                labels += more_labels
            yield inputs, labels


def _scratch_file() -> IO[bytes]:
    return tempfile.SpooledTemporaryFile(_IN_MEMORY)
