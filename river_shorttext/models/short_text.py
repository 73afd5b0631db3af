from typing import Any

import numpy as np

from river_shorttext.blend import parts, routes
from river_shorttext.core.arrays import Array, Ints
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.experts import counts
from river_shorttext.features.batch import Batch
from river_shorttext.features.rows import Rows
from river_shorttext.models import attribution, events
from river_shorttext.models.events import Drift
from river_shorttext.models.explanation import Explanation
from river_shorttext.models.few_labels import FewLabels
from river_shorttext.models.text_model import TextModel
from river_shorttext.store.lookup import IS_SURE, TOP, Step
from river_shorttext.store.sharing import Changes

_TINY = 16  # rows, up to which the parts do without their larger arrays


@guard_parameters("on", "metadata", derived=["_naming"])
class ShortTextClassifier(TextModel, FewLabels):
    """A classifier of raw text that needs no tuning.

    It blends two kinds of naive Bayes and a linear model on words, word pairs and pieces of words,
    and learns online how far to trust each. Its probabilities are calibrated, and it follows new
    classes and labels that change their meaning. Corrections, repeats and runs of one label teach
    it without skewing it.

    Parameters
    ----------
    on
        The key or column that holds the text. With `None`, the input is the text itself. With a
        list of several, the model learns how far to trust each.
    vectors
        A `SentenceEncoder`, or any object whose `encode` turns a list of texts into a matrix. It
        gains most while labels are few. `WordVectors` gain less, and are far quicker.
    max_memory_mb
        The memory budget, `vectors` aside. Once it is reached, rare and stale features make way
        for new ones.
    metadata
        Keys or columns that hold categories, numbers or dates. They need no scaling.

    Examples
    --------
    >>> import river_shorttext as rst

    >>> model = rst.ShortTextClassifier()
    >>> model.learn_many(["my card was declined", "where is my parcel"], ["billing", "delivery"])
    >>> model.learn_one("我要退款", "billing")
    >>> model.predict_many(["card refused", "parcels?", "请退款"])
    ['billing', 'delivery', 'billing']
    >>> max(model.explain_one("Card refused").words, key=lambda word: word.weight).text
    'Card'
    """

    @property
    def relabelled(self) -> dict[Any, Any]:
        """The labels that the stream has shown to have changed: each old one, with its new one."""
        with self.gate.reading():
            names = self.class_index.names
            return {
                names[old]: names[new] for old, new in routes.meanings(self.assembly.routes).items()
            }

    @property
    def drifts(self) -> list[Drift]:
        """What it has seen change, oldest first: the latest several hundred."""
        with self.gate.reading():
            findings, names = self.assembly.arrays().get("findings", np.empty((0, 6))), self.labels
            return events.of_findings(np.roll(findings, -self.feature_table["found"][0], 0), names)

    @property
    def rows_watched(self) -> int:
        return int(self.feature_table["rows_learnt"][0])

    def explain_one(self, x: Any) -> Explanation:
        """Why the answer beats the runner-up, word by word. A notebook shows it highlighted."""
        found = attribution.explain(self, x)
        assert found is not None
        return found

    def debug_one(self, x: Any) -> str:
        """`explain_one` as a table to print."""
        return str(self.explain_one(x))

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        blend, table = self.assembly, self.feature_table
        if blend.is_young and table["rows_learnt"][0] + np.count_nonzero(step.weights) > _TINY:
            blend.grow_up()
        arrays = table.arrays
        return blend.kernel(type(arrays))(arrays, table.state, blend.parts, rows, step, start, stop)

    def row_of(self, x: Any, in_full: bool = False) -> Rows:
        row, embedder = self.reader.row_of(x), self.embedder
        if embedder is None:
            return row
        if not embedder.is_quick:
            row = row.copy()  # a user's encoder may read texts too
            if not in_full and self._can_answer(row):
                return row
        row = Rows(row.ids, row.values, row.offsets, embedder.one(self.reader.text_of(x)))
        self._fit_vectors()
        return row

    def row_of_text(self, text: str, in_full: bool = False) -> Rows:
        return self.row_of(self.reader.input_for(text), in_full)

    def ngrams_of(self, X: Any) -> Batch:
        return self.reader.batch_of(X)

    def batch_of(self, X: Any, in_full: bool = False) -> Batch:
        return self.with_vectors(self.ngrams_of(X), in_full)

    def with_vectors(self, ngrams: Batch, in_full: bool) -> Batch:
        if self.embedder is None:
            return ngrams
        wanted = None if in_full or self.embedder.is_quick else self._needs_vectors(ngrams)
        inputs = self.embedder.attach(ngrams, wanted)
        self._fit_vectors()
        return inputs

    def _can_answer(self, row: Rows) -> bool:
        with self.gate.reading():
            return parts.is_sure(self.look_at(row)) or not self.class_index.names

    def _needs_vectors(self, ngrams: Batch) -> Array:
        found = self.findings(ngrams)
        needed: Array = (found[:, IS_SURE] == 0) & (found[:, TOP] >= 0)
        return needed

    def _after_merging(self, rows: Ints) -> None:
        table = self.feature_table
        table["block_end"][:] = -1
        counts.halve_large(table.arrays, rows, table["counts"].item(), table["max_count"].item())

    def _leader(self, shards: list[Changes]) -> Changes:
        """The one that has drawn the most conclusions."""
        known = routes.meanings(self.assembly.routes).items()
        return max(shards, key=lambda s: len(known ^ routes.meanings(s.own["routes"]).items()))
