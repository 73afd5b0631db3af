from collections.abc import Hashable
from typing import Any

import numpy as np
from river import base

from river_shorttext.classify import _blend, _ftrl, attribution
from river_shorttext.classify._experts import COMPLEMENT, EXPERTS, MULTINOMIAL, PRIOR
from river_shorttext.classify._lookup import Step
from river_shorttext.classify._rerouting import TRUST
from river_shorttext.classify.base import TableClassifier
from river_shorttext.classify.explanation import Explanation
from river_shorttext.classify.table import Shape, width_for
from river_shorttext.core.arrays import Floats
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.core.state import State, check_shapes
from river_shorttext.embedding.extender import check_vectors
from river_shorttext.embedding.extension import Extension
from river_shorttext.embedding.vectors import WordVectors
from river_shorttext.features.batch import Batch
from river_shorttext.features.rows import Rows
from river_shorttext.text import grams, single
from river_shorttext.text._grams import Recipe
from river_shorttext.text.inputs import text_of, texts_of

# "refunded" gives "refu*" and "*unde*". Taking every piece would double the work for little gain.
_RECIPE = Recipe(words=2, chars=4, stem=4, stride=3, phrase_value=0.8, piece_value=0.6)


@guard_parameters("on")
class ShortTextClassifier(TableClassifier):
    """A classifier of raw text that needs no tuning.

    It blends two kinds of naive Bayes and a linear model on words, word pairs and pieces of words,
    and learns online how far to trust each. Its probabilities are calibrated, and it follows new
    classes, bursts of one label and labels that change their meaning.

    Parameters
    ----------
    on
        The key or column that holds the text. With `None`, the input is the text itself.
    vectors
        Word vectors, for one more expert. They cost some speed.
    max_memory_mb
        The memory budget, `vectors` aside. Once it is reached, rare and stale features make way
        for new ones.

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

    _rule = _ftrl.rule_for(alpha=0.15, beta=0.1, l1=0, l2=0, hinge=False)

    def __init__(
        self,
        on: Hashable | None = None,
        vectors: WordVectors | None = None,
        max_memory_mb: float = 512,
    ) -> None:
        self.on = on
        self.vectors = check_vectors("vectors", vectors)
        dim = 0 if vectors is None else vectors.dim
        shape = Shape(
            np.float32,
            3,
            totals=_blend.TOTAL_LINES,
            scores=_blend.SCORE_LINES,
            pinned=dim,
            pair_bytes=8,
        )
        super().__init__(shape, max_memory_mb)
        # Extending the vectors from the stream gains nothing here: the n-grams learn new words.
        self._embedding = None if vectors is None else Extension(vectors, max_words=0)
        experts = np.zeros((3, EXPERTS))
        experts[_blend.WEIGHT, [PRIOR, MULTINOMIAL, COMPLEMENT]] = 0.3, 1, 1
        experts[_blend.VARIANCE] = 1
        moments = np.array([np.zeros(dim), np.full(dim, 1 / max(dim, 1))])
        self._blend = _blend.Blend(experts, np.array([0.0, -1, 0]), np.eye(width_for(0)), moments)
        self._switches, self._recipe = _blend.Switches(), _RECIPE

    def explain_one(self, x: Any) -> Explanation:
        """Why the answer beats the runner-up, word by word. A notebook shows it highlighted."""
        with self._lock:
            return attribution.explain(self, text_of(x, self.on))

    def debug_one(self, x: Any) -> str:
        """`explain_one` as a table to print."""
        return str(self.explain_one(x))

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        table = self._table.arrays
        return _blend.run(table, self._rule, self._blend, self._switches, rows, step, start, stop)

    def _row(self, x: Any) -> Rows:
        return self._read(text_of(x, self.on))

    def _read(self, text: str) -> Rows:
        row = single.read(text, self._recipe).row
        if self._embedding is None:
            return row
        return Rows(row.ids, row.values, row.offsets, self._embedding.embed_one(text, scale=1))

    def _batch(self, X: Any) -> Batch:
        texts, embedding = texts_of(X, self.on), self._embedding
        ngrams = grams.batch_of(texts, self._recipe)
        if embedding is None:
            return ngrams

        def rows(start: int, stop: int) -> Rows:
            vectors = embedding.embed(texts.texts[start:stop], scale=1)
            return ngrams.rows(start, stop)._replace(vectors=vectors)

        return Batch(texts.lengths + embedding.base.dim // 4, rows, texts.origin)

    def _add_class(self, label: Any) -> None:
        super()._add_class(label)
        if self._table.arrays.width != len(self._blend.routes):
            self._set_routes(self._blend.routes)

    def _remove_class(self, position: int, heir: int | None) -> None:
        classes = len(self._labels)
        routes = self._blend.routes[:classes, :classes].copy()
        heirs = np.arange(classes) if heir is None else heir
        routes[np.arange(classes), heirs] += routes[:, position]
        self._table.totals[TRUST, position] = 0  # unlike the other totals, it does not add up
        super()._remove_class(position, heir)
        self._set_routes(np.delete(np.delete(routes, position, 0), position, 1))
        self._blend.stream[_blend.LAST_TARGET] = -1

    def _set_routes(self, routes: Floats) -> None:
        """Until it has learnt otherwise, each class leads to itself."""
        padded = np.eye(self._table.arrays.width)
        padded[: len(routes), : len(routes)] = routes
        self._blend = self._blend._replace(routes=padded[:])  # River counts a view once

    def _state(self) -> State:
        return super()._state() | {"blend": self._blend_state()}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._restore_blend(state["blend"])

    def _blend_state(self) -> State:
        classes = len(self._labels)
        return self._blend._replace(routes=self._blend.routes[:classes, :classes])._asdict()

    def _restore_blend(self, state: State) -> None:
        shapes = {name: array.shape for name, array in self._blend._asdict().items()}
        check_shapes(state, **shapes | {"routes": (len(self._labels),) * 2})
        for name in ("experts", "stream", "moments"):
            getattr(self._blend, name)[:] = state[name]
        self._set_routes(state["routes"])

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT}
