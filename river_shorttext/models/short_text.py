from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from river import base

from river_shorttext.blend import parts, routes
from river_shorttext.blend.mixer import Mixer
from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.core.state import State, check_shapes
from river_shorttext.embedding.extender import check_vectors
from river_shorttext.embedding.extension import Extension
from river_shorttext.embedding.vectors import WordVectors
from river_shorttext.experts import counts, linear
from river_shorttext.features.batch import Batch, pick
from river_shorttext.features.rows import Chosen, Rows
from river_shorttext.models import attribution
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.explanation import Explanation
from river_shorttext.store import sharing
from river_shorttext.store.lookup import Step
from river_shorttext.store.sharing import Changes
from river_shorttext.store.table import FeatureTable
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

    def __init__(
        self,
        on: Hashable | None = None,
        vectors: WordVectors | None = None,
        max_memory_mb: float = 512,
    ) -> None:
        self.on = on
        self.vectors = check_vectors("vectors", vectors)
        super().__init__(max_memory_mb)
        # Extending the vectors from the stream gains nothing here: the n-grams learn new words.
        self._embedding = None if vectors is None else Extension(vectors, max_words=0)
        self.assemble(parts.PARTS, _RECIPE)

    @property
    def relabelled(self) -> dict[Any, Any]:
        """The labels that the stream has shown to have changed: each old one, with its new one."""
        with self.gate.reading():
            names = self.class_index.names
            return {names[old]: names[new] for old, new in routes.meanings(self._routes).items()}

    def explain_one(self, x: Any) -> Explanation:
        """Why the answer beats the runner-up, word by word. A notebook shows it highlighted."""
        found = attribution.explain(self, text_of(x, self.on))
        assert found is not None
        return found

    def debug_one(self, x: Any) -> str:
        """`explain_one` as a table to print."""
        return str(self.explain_one(x))

    def assemble(self, names: Iterable[str], recipe: Recipe) -> None:
        """Choose the parts and the n-grams of a model that has learnt nothing."""
        dim = 0 if self.vectors is None else self.vectors.dim
        self._parts, statistics = parts.assemble(names, dim)
        self.feature_table = FeatureTable(statistics, np.float32, self.max_memory_mb, dim)
        self._kernel, self.recipe = parts.kernel_for(tuple(map(type, self._parts))), recipe

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        table = self.feature_table
        return self._kernel(table.arrays, table.state, self._parts, rows, step, start, stop)

    def row_of(self, x: Any) -> Rows:
        return self.row_of_text(text_of(x, self.on))

    def row_of_text(self, text: str) -> Rows:
        row = single.read(text, self.recipe).row
        if self._embedding is None:
            return row
        return Rows(row.ids, row.values, row.offsets, self._embedding.embed_one(text, scale=1))

    def batch_of(self, X: Any) -> Batch:
        texts, embedding = texts_of(X, self.on), self._embedding
        ngrams = many.batch_of(texts, self.recipe)
        if embedding is None:
            return ngrams

        def rows(chosen: Chosen) -> Rows:
            vectors = embedding.embed(pick(texts.texts, chosen), scale=1)
            return ngrams.rows(chosen)._replace(vectors=vectors)

        return replace(ngrams, bulk=texts.lengths + embedding.base.dim // 4, rows=rows)

    def become_replica(self) -> None:
        super().become_replica()
        self.feature_table["max_count"][:] = np.inf

    def adopt(self, changes: Changes) -> None:
        super().adopt(changes)
        self._set_arrays(changes.own)

    def merge(self, shards: list[Changes]) -> None:
        table, own = self.feature_table, dict(self._leader(shards).own)
        for name in own.keys() - {"routes"}:
            own[name] = np.mean([shard.own[name] for shard in shards], axis=0)
        self._rule = linear.rule_in(table.state[0])
        super().merge(shards)
        self._set_arrays(own)
        rows = sharing.find(table, np.concatenate([shard.ids for shard in shards]))
        counts.halve_large(table.arrays, rows, table["counts"].item(), table["max_count"].item())

    def learnt_state(self) -> State:
        names = [type(part).__name__ for part in self._parts]
        own = {"parts": names, "recipe": self.recipe._asdict(), "arrays": self._own_arrays()}
        return super().learnt_state() | own

    def restore_state(self, state: State) -> None:
        self.assemble(state["parts"], Recipe(**state["recipe"]).checked())
        super().restore_state(state)
        self._set_arrays(state["arrays"])
        rivals = self.feature_table["rival"] if "rival" in self.feature_table.lines else np.zeros(0)
        routes.checked(rivals[:, None] * [1, 0, 0], len(self.class_index))

    def _leader(self, shards: list[Changes]) -> Changes:
        """The one that has drawn the most conclusions."""
        known = routes.meanings(self._routes).items()
        return max(shards, key=lambda s: len(known ^ routes.meanings(s.own["routes"]).items()))

    def _add_class(self, label: Any) -> None:
        width = self.feature_table.arrays.dense_width
        super()._add_class(label)
        Mixer.welcome_class(self.feature_table)
        if self.feature_table.arrays.dense_width > width or len(self.class_index) == 1:
            self._set_arrays(self._own_arrays())

    def _move_classes(self, removed: int, new: Ints) -> None:
        kept, moves = routes.after_removal(self._routes, removed, new)
        super()._move_classes(removed, moves)
        self._set_arrays(self._own_arrays() | {"routes": kept})

    @property
    def _routes(self) -> Floats:
        return self._own_arrays()["routes"]

    def _own_arrays(self) -> dict[str, Array]:
        fields = (field for part in self._parts for field in part._asdict().items())
        own = {name: value for name, value in fields if isinstance(value, np.ndarray)}
        if "routes" not in own:
            return own | {"routes": np.empty((0, 3))}
        return own | {"routes": own["routes"][: self.feature_table["route_count"].item()]}

    def _set_arrays(self, given: dict[str, Array]) -> None:
        table, shapes = self.feature_table, {n: a.shape for n, a in self._own_arrays().items()}
        in_use = routes.checked(given["routes"], table.arrays.classes)
        check_shapes(given, **shapes | {"routes": in_use.shape})
        roomy = given | {
            "routes": np.concatenate([in_use, np.zeros((table.arrays.dense_width, 3))])
        }
        self._parts = tuple(
            part._replace(**{n: np.array(roomy[n], float) for n in shapes.keys() & part._fields})
            for part in self._parts
        )
        if "route_count" in (table.state.dtype.names or ()):
            table["route_count"][:] = len(in_use)

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT}
