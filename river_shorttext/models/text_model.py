"""What the classifier and the tagger of raw text share: reading records, and a blend of parts."""

import abc
import copy
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from river import base

from river_shorttext.blend.assembly import Assembly
from river_shorttext.core import checks
from river_shorttext.core.arrays import Array, Ints
from river_shorttext.core.parameters import parameters_of
from river_shorttext.core.state import State
from river_shorttext.embedding.embedder import Embedder, Encoder
from river_shorttext.experts import linear
from river_shorttext.models.table_model import TableModel
from river_shorttext.store import sharing
from river_shorttext.store.sharing import Changes
from river_shorttext.text import Recipe
from river_shorttext.text.records import On, Reader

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
_FIELDS_RECIPE = _RECIPE._replace(stride=5)  # fewer pieces make time for each field's own words


class TextModel(TableModel):
    _assembly_class = Assembly

    def __init__(
        self,
        on: On = None,
        vectors: Encoder | None = None,
        max_memory_mb: float = 512,
        metadata: Sequence[Hashable] | None = None,
    ) -> None:
        self.on, self.vectors, self.metadata = copy.copy(on), vectors, copy.copy(metadata)
        super().__init__(max_memory_mb)
        self.embedder = None if vectors is None else Embedder(vectors, max_memory_mb)
        recipe = _FIELDS_RECIPE if isinstance(on, list) and len(on) > 1 else _RECIPE
        self.assemble(self._assembly_class.kit.PARTS, recipe)

    def assemble(self, names: Iterable[str], recipe: Recipe) -> None:
        """Choose the parts and the n-grams of a model that has learnt nothing."""
        self.reader = Reader(self.on, self.metadata, recipe)
        self.assembly = self._assembly_class(
            names, self.embedder, self.max_memory_mb, self.reader.layout
        )
        self.feature_table, self.recipe = self.assembly.table, recipe

    def become_replica(self) -> None:
        super().become_replica()
        self.feature_table["max_count"][:] = np.inf

    def adopt(self, changes: Changes) -> None:
        super().adopt(changes)
        self.assembly.set_arrays(changes.own)

    def merge(self, shards: list[Changes]) -> None:
        table, own = self.feature_table, dict(self._leader(shards).own)
        for name in own.keys() - {"routes", "recent_counts", "findings"}:
            own[name] = np.mean([shard.own[name] for shard in shards], axis=0)
        self._rule = linear.rule_in(table.state[0])
        super().merge(shards)
        self.assembly.set_arrays(own)
        self._after_merging(sharing.find(table, np.concatenate([shard.ids for shard in shards])))

    def learnt_state(self) -> State:
        own: State = {"parts": self.assembly.names, "recipe": self.recipe._asdict()}
        own |= {"dim": self.assembly.dim, "arrays": self.assembly.arrays()}
        return super().learnt_state() | own

    def restore_state(self, state: State) -> None:
        if self.embedder is not None and not self.embedder.dim:
            self.embedder.dim = checks.integer("dim", state["dim"], 0, len(state["table"]["ids"]))
        self.assemble(state["parts"], Recipe(**state["recipe"]).checked())
        super().restore_state(state)
        self.assembly.set_arrays(state["arrays"])

    @property
    def _naming(self) -> Reader:
        """What a change of `on` or `metadata` takes over from a new model."""
        return self.reader

    @_naming.setter
    def _naming(self, other: Reader) -> None:
        self.reader = self.reader.renamed(other)

    @abc.abstractmethod
    def _after_merging(self, rows: Ints) -> None:
        """Do for these table rows what replicas must leave to the original."""

    def _own_arrays(self) -> dict[str, Array]:
        return self.assembly.arrays()

    def _fit_vectors(self) -> None:
        """An encoder's first vectors tell their size. Until then, nothing was learnt."""
        if self.embedder and self.embedder.dim != self.assembly.dim:
            with self.write_lock, self.gate:
                if self.embedder.dim != self.assembly.dim:
                    self.assemble(self.assembly.names, self.recipe)

    def _add_class(self, label: Any) -> None:
        super()._add_class(label)
        self.assembly.welcome_class()

    def _move_classes(self, removed: int, new: Ints) -> None:
        self.assembly.remove_class(removed, new)

    def _blank(self, new_params: dict[str, Any]) -> Self:
        """River would copy the encoder, which may be large or hold a connection."""
        return type(self)(**parameters_of(self) | new_params)

    def _more_tags(self) -> set[str]:
        return {base.tags.TEXT_INPUT}
