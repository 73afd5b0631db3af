"""The service that learns."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from river import base

from river_shorttext.core import checks
from river_shorttext.datasets.text_file import Spellings
from river_shorttext.embedding.embedder import Encoder
from river_shorttext.models import ShortTextClassifier
from river_shorttext.persistence import locking
from river_shorttext.serve import feedback
from river_shorttext.serve.checkpoints import Checkpoints
from river_shorttext.serve.errors import Conflict, Refusal, UnknownId
from river_shorttext.serve.form import as_json, as_taught, key_of
from river_shorttext.serve.journal import Entry, Journal
from river_shorttext.serve.predictor import Predictor
from river_shorttext.serve.records import Records

# While predictions are coming, a rebuild takes short steps and pauses, or else it would delay them.
_SHORT_STEP, _LONG_STEP = 24, 512  # labels
_PAUSE, _BUSY_FOR = 0.0005, 0.02  # seconds


class Service(Predictor):
    """A model that answers, and learns from feedback that it keeps in a journal beside its file.

    The model is always the starting model plus the current labels, learnt in order of arrival.
    After a label is changed or withdrawn, it is rebuilt in the background while the old one
    answers. Any thread may call it. Use it in a `with` block, or `close` it.

    Parameters
    ----------
    path
        The model's file. The journal is the folder of that name with `.journal` added.
    create
        Makes the starting model, if there is no file.
    checkpoint_seconds
        How often new labels reach the model's file. The journal has them at once.
    max_records, max_days
        How many of the latest predictions are kept for feedback by id, and for how long.
    max_classes
        Feedback that would bring more is refused.
    vectors
        Your own encoder, as `load` needs it.

    Examples
    --------
    >>> import tempfile
    >>> from river_shorttext import serve

    >>> with tempfile.TemporaryDirectory() as folder, serve.Service(f"{folder}/a.model") as service:
    ...     answer = service.predict({"text": "card declined"})
    ...     service.feedback({"id": answer.id, "label": "billing"})["status"]
    ...     service.predict({"text": "card refused"}).label
    'learnt'
    'billing'
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        create: Callable[[], base.Estimator] = ShortTextClassifier,
        *,
        checkpoint_seconds: float = 60,
        max_records: int = 200_000,
        max_days: float = 30,
        max_classes: int = 1000,
        vectors: Encoder | None = None,
    ) -> None:
        self._interval = checks.number("checkpoint_seconds", checkpoint_seconds, above=True)
        self._max_classes = checks.integer("max_classes", max_classes, 1)
        most = checks.integer("max_records", max_records, 1)
        seconds = checks.number("max_days", max_days, above=True) * 86_400
        self._lock, self._chores = threading.RLock(), threading.RLock()
        self._removals = self._rebuilt_after = 0  # the model is stale while they differ
        path = Path(path).resolve()
        if not path.parent.is_dir():
            raise ValueError(f"{path}: its folder is missing")
        with contextlib.ExitStack() as held:
            held.enter_context(locking.for_serving(path))
            (folder := path.with_name(f"{path.name}.journal")).mkdir(0o700, exist_ok=True)
            self.journal = Journal(folder / "labels.sqlite")
            held.callback(self.journal.db.close)
            self.records = Records(folder, most, seconds)
            held.callback(self.records.close)
            self._checkpoints = Checkpoints(path, folder, self.journal, vectors)
            pupil = self._checkpoints.open(create)
            is_published = pupil.position == self._checkpoints.published
            self._saved = 0, pupil.position if is_published else -1  # removals, and labels
            self._due = 0.0
            pupil.catch_up(self.journal)
            super().__init__(pupil)
            self._held = held.pop_all()

    def feedback(self, items: Any) -> Any:
        """Learn the `label` for each `id`, once it is on the disk. A list is all or nothing.

        Parameters
        ----------
        items
            A dict with `id` and `label`, or a list of them. The fields are needed only if that id
            was not predicted, or has expired.

        Returns
        -------
        answers
            For each, a dict with the `id` and a `status`: `learnt`, `replaced` or `unchanged`.
        """
        listed = items if isinstance(items, list) else [items]
        with self._lock:
            plan = feedback.plan(listed, self.pupil, self.journal, self.records, self._max_classes)
            self._change(plan.replaced, plan.added)
            for entry in plan.overriding:
                self._keep_record(entry)
            self.tally.feedback.update(plan.statuses)
            self.tally.outcomes.update(plan.outcomes)
        done = zip(listed, plan.statuses, strict=True)
        answers = [{"id": item["id"], "status": status} for item, status in done]
        return answers if listed is items else answers[0]

    def add_label(self, label: Any, description: str | None = None) -> None:
        """As `ShortTextClassifier.add_label`, but a class has one description: the latest.

        Parameters
        ----------
        label
            The class, new or not.
        description
            Some words on what belongs to it.
        """
        if not isinstance(self.model, ShortTextClassifier):
            raise Refusal(f"descriptions need a ShortTextClassifier, not {self.model}")
        with self._lock:
            label = self.pupil.form.label(label, Spellings(self.labels))
            feedback.check_room([label], self.pupil, self._max_classes)
            self.model.row_of_text(description or "", True)
            entry = Entry(as_json(label), description or "", label)
            earlier = list(self.journal.find([entry.id]).values())
            if [each.record for each in earlier] != [entry.record]:
                self._change(earlier, [entry])

    def withdraw(self, id: str | int) -> bool:
        """Take back a label, and say whether there was one. The record may be labelled again.

        Parameters
        ----------
        id
            The record's.

        Raises
        ------
        UnknownId
            If no record has it.
        Conflict
            If its label is part of the starting model.
        """
        key = key_of(id)
        with self._lock:
            if (entry := self.journal.find([key]).get(key)) is None:
                if key not in self.records:
                    raise UnknownId(f"id: no record has {key!r}")
                return False
            if entry.position <= self._checkpoints.start:
                raise Conflict(
                    f"id: the label of {key!r} is part of the starting model, since the model's "
                    "file was trained further outside the service; send another label instead"
                )
            self._change([entry], [])
            if key not in self.records:
                self._keep_record(entry)
            self.tally.feedback["withdrawn"] += 1
        return True

    def erase(self, id: str | int) -> bool:
        """Remove a record and its label. Say whether the model, too, will be free of them.

        Parameters
        ----------
        id
            The record's.

        Raises
        ------
        UnknownId
            If no record has it.
        """
        key = key_of(id)
        with self._lock:
            entries = list(self.journal.find([key]).values())
            self._change(entries, [])
            self.journal.db.shred()
            if not self.records.erase(key) and not entries:
                raise UnknownId(f"id: no record has {key!r}")
            self.tally.feedback["erased"] += 1
            return all(entry.position > self._checkpoints.start for entry in entries)

    def labelled(self) -> Iterator[dict[str, Any]]:
        """The records that have a label, in order of arrival, with `id` and `labelled_at`."""
        for entry in self.journal.entries():
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(entry.time))
            known = {"id": entry.id, "labelled_at": when} | entry.record
            yield known | {"label": as_taught(entry.label)}

    @property
    def is_rebuilding(self) -> bool:
        """Whether the model still has a label that was replaced, withdrawn or erased."""
        return self._removals != self._rebuilt_after

    def settle(self) -> None:
        """Return once the model reflects every change so far."""
        with self._chores:
            if not self.is_rebuilding:
                return
            removals, pupil = self._removals, self._checkpoints.latest()
            seen, busy_until = self.tally.predictions, time.monotonic() + _BUSY_FOR

            def step() -> int:
                return _SHORT_STEP if time.monotonic() < busy_until else _LONG_STEP

            while pupil.advance(self.journal, step()):
                if seen != (seen := self.tally.predictions):
                    busy_until = time.monotonic() + _BUSY_FOR
                    time.sleep(_PAUSE)
            with self._lock:
                pupil.catch_up(self.journal)
                self.pupil, self._rebuilt_after = pupil, removals

    def checkpoint(self) -> None:
        """Bring the model's file up to date. Meanwhile, feedback waits and predictions do not."""
        with self._chores:
            self.settle()
            with self._lock:
                self._due = time.monotonic() + self._interval
                if (state := (self._rebuilt_after, self.pupil.position)) == self._saved:
                    return
                file = self._checkpoints.write(self.pupil)
            try:
                with self._lock:
                    if not self.is_rebuilding:
                        self._checkpoints.keep(file, state[1])
                self._checkpoints.set_aside_foreign()
                self._checkpoints.publish(file, state[1])
            finally:
                self._checkpoints.sweep()
            self._saved = state

    def health(self) -> dict[str, Any]:
        """What `/health` answers.

        The `status` is `ok`, or `degraded` with a `problem` while the background work fails. The
        other keys are `model`, `fields`, `rebuilding`, and the numbers of `classes`, of `labels` in
        the journal and of `records` that are kept for feedback.
        """
        counts = {"labels": len(self.journal), "records": len(self.records)}
        return super().health() | counts | {"rebuilding": self.is_rebuilding}

    def close(self) -> None:
        """Write a last checkpoint, and let go of the files."""
        if not self._closing:
            super().close()
            with self._held:
                self.checkpoint()

    def _change(self, removed: list[Entry], added: list[Entry]) -> None:
        if not removed and not added:
            return
        self.journal.change([entry.id for entry in removed], added)
        if removed:
            self._removals += 1
            if min(entry.position for entry in removed) <= self._checkpoints.published:
                self._due = 0.0  # the file must not keep it
            self._wake.set()
        try:
            self.pupil.catch_up(self.journal, 4 * _SHORT_STEP)  # predictions run between the steps
        except BaseException:
            self._removals += 1  # it may have learnt a part
            raise

    def _keep_record(self, entry: Entry) -> None:
        columns = {name: [value] for name, value in entry.record.items()}
        self.records.add([str(entry.id)], columns, [None])

    def _remember(self, ids: list[str], columns: Any, answers: list[Any]) -> None:
        self.records.add(ids, columns, answers)

    def _do_chores(self) -> None:
        self.records.tidy()
        self.settle()
        if self.problem or time.monotonic() >= self._due:
            self.checkpoint()
