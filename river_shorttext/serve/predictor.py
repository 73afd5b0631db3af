"""Answering with a model that a background thread may replace."""

import abc
import itertools
import os
import secrets
import threading
from pathlib import Path
from typing import Any, Self

import msgspec

from river_shorttext import persistence
from river_shorttext.embedding.embedder import Encoder
from river_shorttext.models import ShortTextClassifier
from river_shorttext.serve.checkpoints import log
from river_shorttext.serve.form import MOST_RECORDS
from river_shorttext.serve.pupil import Pupil
from river_shorttext.serve.tally import Tally

_TICK = 0.5  # seconds
_ROW_NUMBERS = list(map(str, range(MOST_RECORDS)))


class Answer(msgspec.Struct, gc=False):
    """What a service answers for one record.

    Attributes
    ----------
    id
        The record's own, or one that was made up. Feedback refers to it.
    label
        The most probable class, or a tagger's list of tags. `None` before the first label.
    confidence
        Its probability, or a list with that of each tag.
    novelty
        From 0 to 1, how unlike the learnt texts the record is. Only a `ShortTextClassifier` has
        one.
    """

    id: str | int
    label: Any
    confidence: float | list[float] | None
    novelty: float | None


class Predictor(abc.ABC):
    """What `Service` and `Follower` share, and what `app` takes. Create one of those two."""

    def __init__(self, pupil: Pupil) -> None:
        self.pupil, self.tally = pupil, Tally()
        self.problem: str | None = None  # why the background work last failed
        self._prefix, self._calls = secrets.token_hex(6), itertools.count()
        self._closing, self._wake = False, threading.Event()
        blank = Pupil(pupil.view.warm_up().model)
        _assessed_one(blank, x := blank.form.inputs_of([{blank.form.fields[0]: "a"}])[0], Tally())
        for each in blank, pupil:  # one with many classes has kernels of its own
            _assessed(each, [x, x], Tally())
        self._thread = threading.Thread(target=self._keep_up, name="river_shorttext", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def model(self) -> Any:
        """The one that answers now. Only read it."""
        return self.pupil.view.model

    @property
    def labels(self) -> list[Any]:
        """The model's classes or tags."""
        return self.pupil.classifier.labels

    def predict(self, records: Any) -> Any:
        """An `Answer` for a record, or a list of them for a list.

        Parameters
        ----------
        records
            A dict of the model's fields and metadata, or else of `text`, or a list of such dicts.
            One without an `id` gets one.
        """
        pupil, is_list = self.pupil, isinstance(records, list)
        if (text := pupil.form.usual(records)) is not None:  # the commonest call, for half the work
            key = records.get("id") or f"{self._prefix}-{next(self._calls)}"
            answer = Answer(key, *_assessed_one(pupil, text, self.tally))
            self._remember([key], {"text": [text]}, [answer.label])
            return answer
        ids, columns = pupil.form.checked(records if is_list else [records])
        if None in ids:
            made = map(f"{self._prefix}-{next(self._calls)}-".__add__, _ROW_NUMBERS[: len(ids)])
            is_bare = ids.count(None) == len(ids)
            ids[:] = made if is_bare else map(lambda a, b: b if a is None else a, ids, made)
        inputs = pupil.form.inputs(columns.values())
        if len(ids) == 1:
            assessed: Any = [[each] for each in _assessed_one(pupil, inputs[0], self.tally)]
        else:
            assessed = _assessed(pupil, inputs, self.tally)
        if ids:
            self._remember(list(map(str, ids)), columns, assessed[0])
        answers = list(map(Answer, ids, *assessed))
        return answers if is_list else answers[0]

    def health(self) -> dict[str, Any]:
        """The `status`, and the names of the `model` and its `fields`, and how many `classes`.

        The status is `ok`, or `degraded` with a `problem` while the background work fails.
        """
        status = {"status": "degraded", "problem": self.problem} if self.problem else {}
        facts = {"model": str(self.model), "fields": self.pupil.form.names}
        return {"status": "ok", **status, **facts, "classes": len(self.labels)}

    def close(self) -> None:
        """Stop the background thread."""
        self._closing = True
        self._wake.set()
        self._thread.join()

    def _remember(self, ids: list[str], columns: Any, answers: list[Any]) -> None:  # noqa: B027
        """Called with all that was predicted."""

    @abc.abstractmethod
    def _do_chores(self) -> None: ...

    def _keep_up(self) -> None:
        while not self._closing:
            try:
                self._do_chores()
                self.problem = None
            except Exception as error:
                if self.problem is None:
                    log.warning("Still answering, and trying again: %s", error)
                self.problem = str(error) or type(error).__name__
            self._wake.wait(10 * _TICK if self.problem else _TICK)
            self._wake.clear()


class Follower(Predictor):
    """Answers with the model at `path`, and loads it again whenever the file is replaced.

    It writes nothing, so it keeps no records: send feedback to the learner with the fields.

    Parameters
    ----------
    path
        The model's file.
    vectors
        Your own encoder, as `load` needs it.
    """

    def __init__(self, path: str | os.PathLike[str], vectors: Encoder | None = None) -> None:
        self._path, self._vectors = Path(path), vectors
        self._version = self._present_version()
        super().__init__(Pupil(persistence.load(path, vectors)))

    def health(self) -> dict[str, Any]:
        """As `Service.health` without the journal's counts, and with `read_only`."""
        return super().health() | {"read_only": True}

    def _do_chores(self) -> None:
        if (version := self._present_version()) != self._version:
            self.pupil, self._version = Pupil(persistence.load(self._path, self._vectors)), version

    def _present_version(self) -> tuple[int, ...]:
        status = self._path.stat()
        return status.st_ino, status.st_mtime_ns, status.st_size


def _assessed_one(pupil: Pupil, x: Any, tally: Tally) -> tuple[Any, ...]:
    model = pupil.view.model
    if not (type(model) is ShortTextClassifier and model.class_index.names):
        return next(zip(*_assessed(pupil, [x], tally), strict=False))
    found = model.assess_one(x)
    tally.add_one(found[0], found[2])
    return found


def _assessed(pupil: Pupil, inputs: list[Any], tally: Tally) -> tuple[list[Any], Any, Any]:
    """The labels, confidences and novelties."""
    nothing = itertools.repeat(None)
    if not inputs or not pupil.classifier.class_index.names:
        tally.add(len(inputs), ())
        return [None] * len(inputs), nothing, nothing
    labels, confidences, novelties = pupil.view.assess(inputs)
    given = itertools.chain.from_iterable(labels) if pupil.form.is_tagged else labels
    tally.add(len(inputs), given, () if novelties is None else novelties)
    return labels, confidences, nothing if novelties is None else novelties.tolist()
