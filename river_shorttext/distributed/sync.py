"""The driver's record of what its replicas lack."""

import pickle
from typing import Any

import numpy as np

from river_shorttext.core.arrays import Ids
from river_shorttext.distributed.parts import Parts
from river_shorttext.distributed.replica import Update, freeze
from river_shorttext.embedding import WordVectors
from river_shorttext.store import sharing


class Sync:
    """Replicas get only what has changed, unless features were evicted or the model was edited."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        given = [each.base for each in parts.extensions] + [
            getattr(parts.classifier, "vectors", None)
        ]
        self.vectors: list[WordVectors] = [
            each for each in dict.fromkeys(given) if each is not None
        ]
        self.changed: list[Ids] = []
        self.stamp: tuple[Any, ...] | None = self._stamp()
        self.rounds = [each.round for each in parts.extensions]

    def start(self) -> Update:
        """Everything that a new replica needs."""
        frozen = freeze(self.parts.model, self.vectors)
        return Update(frozen, dict(enumerate(self.vectors)))

    def next_update(self) -> bytes:
        """What brings replicas up to date. Until `merged` is called, they count as stale."""
        extensions = self.parts.extensions
        if self.stamp == self._stamp():
            new_vectors = [
                (position, *extension.changes(since))
                for position, (extension, since) in enumerate(
                    zip(extensions, self.rounds, strict=True)
                )
                if extension.round > since
            ]
            update = Update(classifier=self._changes(), extensions=new_vectors)
        else:
            sent = len(self.vectors)
            update = Update(
                freeze(self.parts.model, self.vectors), dict(list(enumerate(self.vectors))[sent:])
            )
        self.stamp, self.changed, self.rounds = None, [], [each.round for each in extensions]
        return pickle.dumps(update, protocol=5)

    def mark(self) -> tuple[Any, ...]:
        """Call this before a merge, and pass the result to `merged`."""
        return self._stamp()[1:]

    def merged(self, mark: tuple[Any, ...], changed: list[Ids]) -> None:
        """Replicas now lack only the `changed` features."""
        self.changed = changed
        self.stamp = self.parts.classifier.feature_table.edits, *mark

    def _stamp(self) -> tuple[Any, ...]:
        classifier = self.parts.classifier
        evictions = (extension.evictions for extension in self.parts.extensions)
        return (
            classifier.feature_table.edits,
            classifier.feature_table.evictions,
            *evictions,
            self.parts.parameters,
        )

    def _changes(self) -> sharing.Changes | None:
        if not self.changed:
            return None
        table, ids = self.parts.classifier.feature_table, np.concatenate(self.changed)
        rows = sharing.find(table, ids)
        holder = np.empty(table.rows + 1, np.int64)  # the last entry takes the -1s
        holder[rows] = np.arange(len(rows))
        once = (holder[rows] == np.arange(len(rows))) & (rows >= 0)
        return self.parts.classifier.changes(ids[once[table.unnamed :]], np.empty(0), rows[once])
