"""What the page shows: the next text worth labelling, and how the model is doing."""

import collections
import hashlib
import random
import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np

from river_shorttext.models import Explanation, ShortTextClassifier
from river_shorttext.serve.form import Record, as_json, as_taught
from river_shorttext.serve.pupil import Pupil
from river_shorttext.serve.service import Service

_AT_ONCE, _CANDIDATES = 10, 2000
_MOST_SHOWN = 100_000  # ids that are remembered
_GUESSES = 9  # one for each number key
_LATEST = 200  # labels


class Guess(NamedTuple):
    label: Any
    probability: float
    is_given: bool


class Card(NamedTuple):
    id: str | None
    record: Record
    guesses: list[Guess]
    explanation: Explanation | None


class Progress(NamedTuple):
    """Over the latest labels. `classes` has each one's rows and right answers."""

    judged: int
    right: int
    classes: dict[Any, tuple[int, int]]


class Review:
    """Hands out each text once, so that several people can label together.

    The texts are the latest that were predicted, and a `pile` of others.
    """

    def __init__(self, service: Service, pile: Iterable[Record] = ()) -> None:
        self._service, self._lock = service, threading.Lock()
        self._pile = {_id_of(text): msgspec.json.decode(text) for text in map(as_json, pile)}
        self._queue: collections.deque[str] = collections.deque()
        self._shown: dict[str, None] = {}

    def next(self) -> Card | None:
        """After a None, those that were skipped come again."""
        with self._lock:
            while self._queue or self._refill():
                key = self._queue.popleft()
                self._shown[key] = None
                if not self._service.journal.find([key]) and (card := self.card(key)):
                    return card
            self._shown.clear()
            return None

    def card(self, key: str) -> Card | None:
        kept = self._service.records.find([key]).get(key)
        record = kept.record if kept else self._pile.get(key)
        return None if record is None else card_for(self._service.pupil, record, key)

    def forget(self, key: str) -> None:
        with self._lock:
            self._pile.pop(key, None)

    def progress(self) -> Progress:
        rows, right = collections.Counter[Any](), collections.Counter[Any]()
        judged = [it for it in self._service.journal.latest(_LATEST) if it.was_right is not None]
        for entry in judged:
            label = as_taught(entry.label)
            names = [tag for tag in label if label[tag]] if isinstance(label, dict) else label
            rows.update(names := names if isinstance(names, list) else [names])
            right.update(names if entry.was_right else ())
        classes = {label: (count, right[label]) for label, count in rows.most_common()}
        return Progress(len(judged), sum(bool(entry.was_right) for entry in judged), classes)

    def _refill(self) -> bool:
        if len(self._shown) > _MOST_SHOWN:
            self._shown.clear()
        service, unshown = self._service, [key for key in self._pile if key not in self._shown]
        random.shuffle(unshown)
        recent = service.records.sample(_CANDIDATES)
        for start in range(0, len(unshown) or 1, _CANDIDATES):
            own = {key: self._pile[key] for key in unshown[start : start + _CANDIDATES]} | recent
            ids = list(own.keys() - self._shown.keys() - service.journal.find(list(own)).keys())
            inputs = service.pupil.form.inputs_of([own[key] for key in ids])
            self._queue.extend(ids[row] for row in (_picks(service.pupil, inputs) if ids else ()))
            if self._queue:
                return True
        return False


def card_for(pupil: Pupil, record: Record, key: str | None = None) -> Card:
    view, [x] = pupil.view, pupil.form.inputs_of([record])
    labels, [signed] = pupil.classifier.answers_to(view.batch_of([x]))
    best = (-np.abs(signed)).argsort(kind="stable")[:_GUESSES].tolist()
    guesses = [Guess(labels[at], abs(signed[at]), view.is_tagger and signed[at] > 0) for at in best]
    if view.is_tagger:
        return Card(key, record, guesses, view.explain_tag(x, labels[best[0]]) if best else None)
    return Card(key, record, guesses, view.explain(x) if len(best) > 1 else None)


def _picks(pupil: Pupil, inputs: list[Any]) -> list[int]:
    """Other models get a random choice among the sixth that they doubt most."""
    if isinstance(pupil.view.model, ShortTextClassifier):
        return pupil.view.model.pick_to_label(inputs, _AT_ONCE)
    rows = random.sample(range(len(inputs)), min(len(inputs), 30 * _AT_ONCE))
    chances = np.abs(pupil.classifier.answers_to(pupil.view.batch_of([inputs[r] for r in rows]))[1])
    doubtful = (-chances * (1 - chances)).sum(axis=1).argsort()[: max(len(rows) // 6, _AT_ONCE)]
    return [rows[at] for at in np.sort(doubtful)[:_AT_ONCE]]


def _id_of(record: bytes) -> str:
    """The same in every run, so that a labelled text does not come again."""
    return f"file-{hashlib.sha256(record).hexdigest()[:20]}"
