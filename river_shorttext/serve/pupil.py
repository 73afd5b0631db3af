"""A model, and how far into the journal it has learnt."""

import contextlib
import itertools
from typing import Any

import numpy as np
from river import base

from river_shorttext.features import batch
from river_shorttext.models import ShortTextClassifier
from river_shorttext.models.protocol import ModelView
from river_shorttext.models.text_model import TextModel
from river_shorttext.serve.form import Form, Record, as_taught, is_right
from river_shorttext.serve.journal import Entry, Journal, Lesson
from river_shorttext.store import sharing


class Pupil:
    """It learns only from the journal, so a replay gives the very model that was served."""

    def __init__(self, model: base.Estimator, position: int = 0) -> None:
        self.view, self.position = ModelView(model), position
        self.classifier, self.form = self.view.classifier, Form(self.view)
        is_slow = isinstance(model, TextModel) and model.embedder and not model.embedder.is_quick
        self.embedder: Any = is_slow and getattr(model, "embedder", None)

    def advance(self, journal: Journal, most: int) -> bool:
        """Learn the next few labels, and say whether there may be more."""
        page = journal.lessons(self.position, most, bool(self.embedder))
        for is_description, run in itertools.groupby(page, lambda it: isinstance(it.record, str)):
            lessons = list(run)
            if not is_description:
                self._learn(lessons)
            elif isinstance(self.classifier, ShortTextClassifier):
                for lesson in lessons:
                    self.classifier.add_label(lesson.label, lesson.record or None)
            self.position = lessons[-1].position
        return len(page) == most

    def catch_up(self, journal: Journal, most: int = 2048) -> None:
        while self.advance(journal, most):
            pass

    def vectors_of(self, inputs: list[Any]) -> list[bytes | None]:
        if not self.embedder:
            return [None] * len(inputs)
        return [row.astype("<f4").tobytes() for row in self.embedder.encoded(self._texts(inputs))]

    def knows(self, entries: list[Entry], earlier: "Pupil | None") -> bool:
        """Whether it seems to have learnt these labels, as the `earlier` model had.

        Their words are not enough: a model that was trained anew may know the same texts under
        the labels that these corrected.
        """
        if not self._has_met([entry.record for entry in entries]):
            return False
        corrections = [entry for entry in entries if not entry.was_right]
        taken = earlier.answered_right(corrections) if earlier else []
        return 2 * len(self.answered_right(taken)) >= len(taken)

    def answered_right(self, entries: list[Entry]) -> list[Entry]:
        if not entries or not self.classifier.labels:
            return []
        answers = self.view.assess(self.form.inputs_of([entry.record for entry in entries]))[0]
        return [
            it for it, answer in zip(entries, answers, strict=True) if is_right(answer, it.label)
        ]

    def _has_met(self, records: list[Record]) -> bool:
        """Whether most of them have no feature that is new to the model."""
        rows = batch.computed(self.view.batch_of(self.form.inputs_of(records)))
        table = self.classifier.feature_table
        is_new = (sharing.find(table, rows.ids)[table.unnamed :] < 0) & (rows.values != 0)
        owners = np.arange(rows.size).repeat(np.diff(rows.offsets))
        return 2 * len(np.unique(owners[is_new])) < len(records)

    def _learn(self, lessons: list[Lesson]) -> None:
        inputs = self.form.inputs_of([lesson.record for lesson in lessons])
        labels = [as_taught(lesson.label) for lesson in lessons]
        with self._knowing(inputs, lessons) if self.embedder else contextlib.nullcontext():
            self.view.test_then_train(inputs, labels, np.ones(len(labels)))

    def _knowing(self, inputs: list[Any], lessons: list[Lesson]) -> Any:
        return self.embedder.knowing(
            (text, np.frombuffer(lesson.vector, "<f4"))
            for text, lesson in zip(self._texts(inputs), lessons, strict=True)
            if lesson.vector
        )

    def _texts(self, inputs: list[Any]) -> list[str]:
        assert isinstance(self.classifier, TextModel)
        return list(map(self.classifier.reader.text_of, inputs))
