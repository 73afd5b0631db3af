from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from river import base

from river_shorttext.blend import parts, routes
from river_shorttext.blend.assembly import Assembly
from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Ints
from river_shorttext.core.parameters import guard_parameters, parameters_of
from river_shorttext.core.state import State
from river_shorttext.embedding.embedder import Embedder, Encoder
from river_shorttext.experts import counts, linear
from river_shorttext.features.batch import Batch
from river_shorttext.features.rows import Rows
from river_shorttext.models import attribution
from river_shorttext.models.explanation import Explanation
from river_shorttext.models.few_labels import FewLabels
from river_shorttext.store import sharing
from river_shorttext.store.lookup import Step
from river_shorttext.store.sharing import Changes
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
class ShortTextClassifier(FewLabels):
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
        A `SentenceEncoder`, or any object whose `encode` turns a list of texts into a matrix. It
        gains most while labels are few. `WordVectors` gain less, and are far quicker.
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
        vectors: Encoder | None = None,
        max_memory_mb: float = 512,
    ) -> None:
        self.on, self.vectors = on, vectors
        super().__init__(max_memory_mb)
        self.embedder = None if vectors is None else Embedder(vectors, max_memory_mb)
        self.assemble(parts.PARTS, _RECIPE)

    @property
    def relabelled(self) -> dict[Any, Any]:
        """The labels that the stream has shown to have changed: each old one, with its new one."""
        with self.gate.reading():
            names = self.class_index.names
            return {
                names[old]: names[new] for old, new in routes.meanings(self.assembly.routes).items()
            }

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
        self.assembly = Assembly(names, self.embedder, self.max_memory_mb)
        self.feature_table, self.recipe = self.assembly.table, recipe

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        blend, table = self.assembly, self.feature_table
        return blend.kernel(table.arrays, table.state, blend.parts, rows, step, start, stop)

    def row_of(self, x: Any, in_full: bool = False) -> Rows:
        return self.row_of_text(text_of(x, self.on), in_full)

    def row_of_text(self, text: str, in_full: bool = False) -> Rows:
        row, embedder = single.read(text, self.recipe).row, self.embedder
        if embedder is None:
            return row
        if not embedder.is_quick:
            row = row.copy()  # a user's encoder may read texts too
            if not in_full and self._can_answer(row):
                return row
        row = Rows(row.ids, row.values, row.offsets, embedder.one(text))
        self._fit_vectors()
        return row

    def ngrams_of(self, X: Any) -> Batch:
        return many.batch_of(texts_of(X, self.on), self.recipe)

    def batch_of(self, X: Any, in_full: bool = False) -> Batch:
        return self.with_vectors(self.ngrams_of(X), in_full)

    def with_vectors(self, ngrams: Batch, in_full: bool) -> Batch:
        if self.embedder is None:
            return ngrams
        wanted = None if in_full or self.embedder.is_quick else self._needs_vectors(ngrams)
        inputs = self.embedder.attach(ngrams, wanted)
        self._fit_vectors()
        return inputs

    def _fit_vectors(self) -> None:
        """An encoder's first vectors tell their size. Until then, nothing was learnt."""
        if self.embedder and self.embedder.dim != self.assembly.dim:
            with self.write_lock, self.gate:
                if self.embedder.dim != self.assembly.dim:
                    self.assemble(self.assembly.names, self.recipe)

    def _can_answer(self, row: Rows) -> bool:
        with self.gate.reading():
            return parts.is_sure(self.look_at(row)) or not self.class_index.names

    def _needs_vectors(self, ngrams: Batch) -> Array:
        found = self.findings(ngrams)
        needed: Array = (found[:, parts.IS_SURE] == 0) & (found[:, parts.TOP] >= 0)
        return needed

    def become_replica(self) -> None:
        super().become_replica()
        self.feature_table["max_count"][:] = np.inf

    def adopt(self, changes: Changes) -> None:
        super().adopt(changes)
        self.assembly.set_arrays(changes.own)

    def merge(self, shards: list[Changes]) -> None:
        table, own = self.feature_table, dict(self._leader(shards).own)
        for name in own.keys() - {"routes"}:
            own[name] = np.mean([shard.own[name] for shard in shards], axis=0)
        self._rule = linear.rule_in(table.state[0])
        super().merge(shards)
        self.assembly.set_arrays(own)
        rows = sharing.find(table, np.concatenate([shard.ids for shard in shards]))
        counts.halve_large(table.arrays, rows, table["counts"].item(), table["max_count"].item())

    def learnt_state(self) -> State:
        own = {"parts": self.assembly.names, "recipe": self.recipe._asdict()}
        return (
            super().learnt_state() | own | {"dim": self.assembly.dim, "arrays": self._own_arrays()}
        )

    def restore_state(self, state: State) -> None:
        if self.embedder is not None and not self.embedder.dim:
            self.embedder.dim = checks.integer("dim", state["dim"], 0, len(state["table"]["ids"]))
        self.assemble(state["parts"], Recipe(**state["recipe"]).checked())
        super().restore_state(state)
        self.assembly.set_arrays(state["arrays"])

    def _leader(self, shards: list[Changes]) -> Changes:
        """The one that has drawn the most conclusions."""
        known = routes.meanings(self.assembly.routes).items()
        return max(shards, key=lambda s: len(known ^ routes.meanings(s.own["routes"]).items()))

    def _add_class(self, label: Any) -> None:
        super()._add_class(label)
        self.assembly.welcome_class()

    def _move_classes(self, removed: int, new: Ints) -> None:
        self.assembly.remove_class(removed, new)

    def _own_arrays(self) -> dict[str, Array]:
        return self.assembly.arrays()

    def _blank(self, new_params: dict[str, Any]) -> Self:
        """River would copy the encoder, which may be large or hold a connection."""
        return type(self)(**parameters_of(self) | new_params)

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT}
