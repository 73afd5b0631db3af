"""Teaching a model from a file or a pipe, and saving it along the way."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from river import base

import river_shorttext as rst
from river_shorttext.cli import printing, signals
from river_shorttext.cli.examples import LabelledFile
from river_shorttext.cli.labels import IdsAsLabels
from river_shorttext.core.progress import progress_bar
from river_shorttext.datasets.text_file import Examples
from river_shorttext.models.protocol import Learner


@dataclass
class Checkpoints:
    """How far into the input, in labelled rows, the model is and its file is."""

    model: base.Estimator
    path: Path
    every_rows: int
    every_seconds: float
    skip: int  # the file holds these rows from an earlier run
    learnt: int = 0
    saved: int = 0
    saved_at: float = field(default_factory=time.monotonic)

    def is_due(self, waiting: int = 0) -> bool:
        unsaved = self.learnt + waiting - max(self.saved, self.skip)
        is_late = time.monotonic() - self.saved_at >= self.every_seconds
        return unsaved >= (1 if is_late else self.every_rows)

    def save(self) -> None:
        if self.learnt > max(self.saved, self.skip):
            with signals.held():  # the last message must say what the file holds
                rst.save(self.model, self.path)
                self.saved, self.saved_at = self.learnt, time.monotonic()

    def __str__(self) -> str:
        if not self.saved:
            state = "is unchanged" if self.path.exists() else "was not created"
            return f"nothing was saved, and {self.path} {state}"
        rows = printing.counted(self.saved, "labelled row")
        return f"{self.path} was saved after the first {rows}; go on with --skip {self.saved}"


class Training:
    """Has `learner` learn rows in full batches, unless a pipe keeps them waiting too long."""

    def __init__(
        self, learner: Learner, examples: LabelledFile, checkpoints: Checkpoints, batch_rows: int
    ) -> None:
        self._learner, self._examples, self._checkpoints = learner, examples, checkpoints
        self._batch_rows = min(batch_rows, checkpoints.every_rows)
        self._inputs: list[Any] = []
        self._labels: list[Any] = []
        self._backlog = examples.new_backlog()
        self._lock = threading.Lock()

    def run(self) -> None:
        examples = self._examples
        with progress_bar("Learning", 1) as bar, examples.open() as table:
            keeping = self._keeping_all(table.stop) if table.is_pipe else contextlib.nullcontext()
            with keeping:
                for texts, labels in examples.arrivals(table):
                    self._add(texts, labels)
                    bar.update(examples.file.progress, f"{examples.labels.rows:,} rows")
            if (rows := examples.labels.rows) < (skip := self._checkpoints.skip):
                raise ValueError(f"--skip is {skip}, but there are {rows} labelled rows")
            self._finish()

    @contextlib.contextmanager
    def _keeping_all(self, stop_reading: Callable[[], None]) -> Iterator[None]:
        """A pipe cannot be read again, so save while it is silent, and however it ends."""
        ended = threading.Event()

        def keep_time() -> None:
            try:
                while not ended.wait(min(self._checkpoints.every_seconds, 1)):
                    with self._lock:
                        if self._checkpoints.is_due(waiting=len(self._labels) + self._backlog.rows):
                            self._finish()
            except Exception:
                stop_reading()
                raise

        with signals.held(stop_reading), ThreadPoolExecutor(1) as pool:
            clock, is_worth_saving = pool.submit(keep_time), True
            try:
                yield
            except IdsAsLabels:
                is_worth_saving = False
                raise
            finally:
                ended.set()
                clock.result()
                if is_worth_saving:
                    self._finish()

    def _add(self, inputs: list[Any], labels: list[Any]) -> None:
        with self._lock:
            self._inputs += inputs
            self._labels += labels
            while len(self._labels) >= self._batch_rows:
                self._take(self._batch_rows)
                if self._checkpoints.is_due():
                    self._checkpoints.save()

    def _take(self, rows: int) -> None:
        """Learn the first of the rows that wait, or add them to the backlog."""
        skipped = min(max(self._checkpoints.skip - self._checkpoints.learnt, 0), rows)
        batch = self._inputs[skipped:rows], self._labels[skipped:rows]
        del self._inputs[:rows], self._labels[:rows]
        self._checkpoints.learnt += skipped
        if skipped == rows:
            return
        if self._backlog.is_open:
            self._backlog.add(batch)
            if not self._backlog.is_open:
                self._learn_backlog()
        else:
            self._learn([batch], keep_order=True)

    def _learn_backlog(self) -> None:
        """With no save on the way, since `--skip` counts rows in the file's own order."""
        self._examples.interleaved |= (is_grouped := self._backlog.is_grouped)
        self._learn(self._backlog.release(), keep_order=not is_grouped)

    def _learn(self, batches: Iterable[Examples], keep_order: bool) -> None:
        learnt = self._checkpoints.learnt
        try:
            for texts, labels in batches:
                X = self._examples.for_learning(texts)
                self._learner.learn_many(X, labels, keep_order=keep_order)
                learnt += len(labels)
        except BaseException:
            self._inputs, self._labels = [], []  # learning these would leave a gap
            if learnt > self._checkpoints.learnt:  # no count of rows describes the model now
                self._checkpoints.learnt = self._checkpoints.saved
            raise
        self._checkpoints.learnt = learnt

    def _finish(self) -> None:
        """Learn the rows that wait for their batch to fill, and save."""
        self._take(len(self._labels))
        self._learn_backlog()
        self._checkpoints.save()
