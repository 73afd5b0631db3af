"""The driver's record of what its replicas lack."""

from typing import Any

import numpy as np

from river_shorttext.core.arrays import Ids
from river_shorttext.distributed.parts import Parts
from river_shorttext.distributed.replica import Update, pickled
from river_shorttext.models.table_model import TableModel
from river_shorttext.store import sharing
from river_shorttext.store.sharing import Changes


class Sync:
    """Replicas get only what has changed, unless the model was edited."""

    def __init__(self, parts: Parts) -> None:
        self.parts, self.vectors = parts, parts.vectors
        self.changed: list[Ids] = []
        self.stamp: tuple[Any, ...] | None = self._stamp()
        self._note_progress()

    def start(self) -> Update:
        """Everything that a new replica needs."""
        model = pickled(self.parts.model, self.vectors)
        return Update(model, dict(enumerate(self.vectors)))

    def next_update(self, whole: bool = False) -> Update:
        """What brings replicas up to date. Until `merged` is called, they count as stale."""
        if self.stamp == self._stamp() and not whole:
            new_vectors = [
                (position, *extension.changes(self.rounds[position]))
                for position, extension in enumerate(self.parts.extensions)
                if extension.round > self.rounds[position]
            ]
            update = Update(extensions=new_vectors)
            if self.changed:
                changes = changes_to(self.parts.classifier, self.changed, self.evictions)
                update = update._replace(classifier=changes)
        else:
            sent, model = len(self.vectors), pickled(self.parts.model, self.vectors)
            update = Update(model, dict(list(enumerate(self.vectors))[sent:]))
        self.stamp, self.changed = None, []
        self._note_progress()
        return update

    def mark(self) -> tuple[Any, ...]:
        """Call this before a merge, and pass the result to `merged`."""
        return self._stamp()[1:]

    def merged(self, mark: tuple[Any, ...], changed: list[Ids]) -> None:
        """Replicas now lack only the `changed` features."""
        self.changed = changed
        self.stamp = self.parts.classifier.feature_table.edits, *mark

    def _note_progress(self) -> None:
        self.rounds = [each.round for each in self.parts.extensions]
        self.evictions = self.parts.classifier.feature_table.evictions

    def _stamp(self) -> tuple[Any, ...]:
        """It differs once the model has changed in a way that replicas were not told of."""
        evictions = (extension.evictions for extension in self.parts.extensions)
        return self.parts.classifier.feature_table.edits, *evictions, self.parts.parameters


def changes_to(model: TableModel, changed: list[Ids], evictions: int) -> Changes:
    """What replicas need if they lack the `changed` features and all later `evictions`."""
    table = model.feature_table
    ids, rows = sharing.held_among(table, np.concatenate(changed))
    kept = table.index_entries()["id"][table.unnamed :] if table.evictions > evictions else None
    return model.changes(ids, np.empty(0), rows)._replace(kept=kept)
