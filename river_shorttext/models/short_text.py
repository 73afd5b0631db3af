from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
from river import base

from river_shorttext.core import checks
from river_shorttext.core.arrays import Array
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.core.state import State, check_shapes
from river_shorttext.embedding.extender import check_vectors
from river_shorttext.embedding.extension import Extension
from river_shorttext.embedding.vectors import WordVectors
from river_shorttext.features.batch import Batch, pick
from river_shorttext.features.rows import Chosen, Rows
from river_shorttext.models import _blend, _ftrl, _selection, attribution
from river_shorttext.models._experts import COMPLEMENT, LINEAR, MULTINOMIAL, VECTOR
from river_shorttext.models._lookup import Step
from river_shorttext.models._rerouting import ROUTE
from river_shorttext.models._stream import DOUBT, EVIDENCE, HEIR, STREAM, TOTAL_LINES
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.explanation import Explanation
from river_shorttext.models.table import Shape
from river_shorttext.text import Recipe, many, single
from river_shorttext.text.inputs import text_of, texts_of

# "refunded" gives "refu*" and "*unde*". Taking every piece would double the work for little gain.
_RECIPE = Recipe(
    words=2,
    chars=4,
    stem=4,
    stride=3,
    phrase_value=0.8,
    piece_value=0.6,
    spelling_value=0.6,
    whole_text=True,
)
_FIRST_TESTS = 10.0  # what the first variances are worth, in rows
_SAVED_STREAM = [name for name in STREAM.names or () if name != "routes"]


@guard_parameters("on")
class ShortTextClassifier(TableClassifier):
    """A classifier of raw text that needs no tuning.

    It blends two kinds of naive Bayes and a linear model on words, word pairs and pieces of words,
    and learns online how far to trust each. Its probabilities are calibrated, and it follows new
    classes and labels that change their meaning. Corrections, repeats and runs of one label teach
    it without skewing it.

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
        shape = Shape(np.float32, 3, totals=TOTAL_LINES, scores=_blend.SCORE_LINES, pinned=dim)
        super().__init__(shape, max_memory_mb)
        # Extending the vectors from the stream gains nothing here: the n-grams learn new words.
        self._embedding = None if vectors is None else Extension(vectors, max_words=0)
        # Weights, then sums of squared gradients, which damp the first steps, then variances.
        experts = np.array([[0.0, 0, 0, 0, 0], [6, 12, 12, 30, 2], [1, 30, 30, 4, 4]])
        stream = np.zeros(1, STREAM)
        stream[["tests", "last_label", "last_mistaken"]] = _FIRST_TESTS, -1, -1
        stream["habits"], stream["label_run"] = _selection.FIRST_HABITS, _selection.FIRST_LABEL_RUN
        moments = np.array([np.zeros(dim), np.full(dim, 1 / max(dim, 1))])
        self._blend = _blend.Blend(experts, stream, np.empty(0, ROUTE), moments)
        self._switches, self._recipe = _blend.Switches(), _RECIPE

    @property
    def relabelled(self) -> dict[Any, Any]:
        """The labels that the stream has shown to have changed: each old one, with its new one."""
        with self.write_lock:
            names = self.class_index.names
            return {names[old]: names[new] for old, new in self._meanings().items()}

    def explain_one(self, x: Any) -> Explanation:
        """Why the answer beats the runner-up, word by word. A notebook shows it highlighted."""
        with self.write_lock:
            return attribution.explain(self, text_of(x, self.on))

    def debug_one(self, x: Any) -> str:
        """`explain_one` as a table to print."""
        return str(self.explain_one(x))

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        table = self.feature_table.arrays
        return _blend.run(table, self._rule, self._blend, self._switches, rows, step, start, stop)

    def row_of(self, x: Any) -> Rows:
        return self._read(text_of(x, self.on))

    def _read(self, text: str) -> Rows:
        row = single.read(text, self._recipe).row
        if self._embedding is None:
            return row
        return Rows(row.ids, row.values, row.offsets, self._embedding.embed_one(text, scale=1))

    def batch_of(self, X: Any) -> Batch:
        texts, embedding = texts_of(X, self.on), self._embedding
        ngrams = many.batch_of(texts, self._recipe)
        if embedding is None:
            return ngrams

        def rows(chosen: Chosen) -> Rows:
            vectors = embedding.embed(pick(texts.texts, chosen), scale=1)
            return ngrams.rows(chosen)._replace(vectors=vectors)

        return replace(ngrams, bulk=texts.lengths + embedding.base.dim // 4, rows=rows)

    def _add_class(self, label: Any) -> None:
        super()._add_class(label)
        classes, stream = len(self.class_index), self._blend.stream[0]
        gain = _blend.first_weight(classes) - _blend.first_weight(classes - 1)
        gain /= 1 + max(stream["tests"] - _FIRST_TESTS, 0) / 100  # tests soon know better
        weights = self._blend.experts[_blend.WEIGHT]
        weights[[MULTINOMIAL, COMPLEMENT, LINEAR, VECTOR]] += gain * np.array([1, 1, 0, 0.3])
        self._set_routes(self._routes)

    def _remove_class(self, position: int, heir: int | None) -> None:
        # Among classes that have traded labels, a label's numbers are not in its own place.
        traded = self._meanings()
        while strays := traded.keys() - traded.values():
            traded = {old: new for old, new in traded.items() if old not in strays}
        self.feature_table.move_classes(list(traded), list(traded.values()))
        routes = self._routes[~np.isin(self._routes["source"], [*traded, position])]
        if heir is not None:
            routes["label"][routes["label"] == position] = heir
        routes = routes[(routes["label"] != position) & (routes["label"] != routes["source"])]
        for end in "source", "label":
            routes[end] -= routes[end] > position
        self.feature_table.totals[DOUBT, position] = self.feature_table.totals[[HEIR, EVIDENCE]] = 0
        super()._remove_class(position, heir)
        self._set_routes(routes)
        self._blend.stream[["last_label", "last_mistaken"]] = -1, -1

    def _meanings(self) -> dict[int, int]:
        return {old: new for old, new, share in self._routes.tolist() if share > 0.5}

    @property
    def _routes(self) -> Array:
        return self._blend.routes[: self._blend.stream["routes"][0]]

    def _set_routes(self, routes: Array) -> None:
        self._blend.stream["routes"] = len(routes)
        roomy = np.concatenate([routes, np.zeros(len(self.class_index), ROUTE)])
        self._blend = self._blend._replace(routes=roomy[:])  # River counts a view once

    def learnt_state(self) -> State:
        own = {"blend": self._blend_state(), "spelling_value": self._recipe.spelling_value}
        return super().learnt_state() | own

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        self._restore_blend(state["blend"])
        self._recipe = _RECIPE._replace(
            spelling_value=checks.number("spelling_value", state["spelling_value"], 0, 1)
        )

    def _blend_state(self) -> State:
        return {
            "experts": self._blend.experts,
            "stream": {name: self._blend.stream[name][0].tolist() for name in _SAVED_STREAM},
            "routes": {name: self._routes[name] for name in ROUTE.names or ()},
            "moments": self._blend.moments,
        }

    def _restore_blend(self, state: State) -> None:
        blend = self._blend
        check_shapes(state, experts=blend.experts.shape, moments=blend.moments.shape)
        blend.experts[:], blend.moments[:] = state["experts"], state["moments"]
        for name in _SAVED_STREAM:
            blend.stream[name] = state["stream"][name]
        routes = np.zeros(len(state["routes"]["share"]), ROUTE)
        for name in ROUTE.names or ():
            routes[name] = state["routes"][name]
        positions = np.concatenate(
            [routes["source"], routes["label"], self.feature_table.totals[HEIR]]
        )
        if not ((positions >= 0) & (positions < len(self.class_index))).all():
            raise ValueError("a route leads to no class")
        self._set_routes(routes)

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT}
