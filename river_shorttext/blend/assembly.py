"""A blend as Python sees it: its parts, their table, and the arrays that they keep beside it.

Beside its compiled methods, a part may have any of these:

    arrays           New arrays for its fields.
    in_use           Those arrays without their spare room.
    holding          The part with other arrays in use, once it has checked them.
    welcoming_class  The part, after the table has gained a class.
    after_moving     What `in_use` would give, if each class moved to a new position or to -1.
    grown_up         The part with the `room` in bytes that a very young model does without.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from river_shorttext.blend import parts, routes
from river_shorttext.core.arrays import Array, Floats, Ints
from river_shorttext.core.compiling import EntryPoints
from river_shorttext.core.state import check_shapes
from river_shorttext.embedding.embedder import Embedder
from river_shorttext.experts.turn import VOTES
from river_shorttext.store.table import FeatureTable
from river_shorttext.text._records import Layout


class Assembly:
    kit: Any = parts  # the module that has the parts and their kernel

    def __init__(
        self, names: Iterable[str], embedder: Embedder | None, megabytes: float, layout: Layout
    ) -> None:
        self.names, self.dim = sorted(names), embedder.dim if embedder else 0
        self.has_encoder, cached = (
            bool(embedder and not embedder.is_quick),
            embedder.size if embedder else 0,
        )
        self.parts, statistics = self.kit.assemble(
            self.names, self.dim, self.has_encoder, megabytes, layout
        )
        kept = sum(array.nbytes for part in self.parts for array in _arrays_of(part).values())
        kept += sum(part.room for part in self.parts if hasattr(part, "room"))
        self.is_young = True
        self.table = FeatureTable(statistics, np.float32, megabytes, self.dim, cached + kept)
        compiled: EntryPoints = self.kit.kernel_for(tuple(map(type, self.parts)))
        # Behind a function, or else River would count Numba's memory as the model's.
        self.kernel: Callable[[type], Callable[..., int]] = lambda layout: compiled[layout]

    @property
    def routes(self) -> Floats:
        return self.arrays().get("routes", np.empty((0, 3)))

    def lines(self, stage: int) -> dict[type, int]:
        """Those of one mixer's experts."""
        experts = {part.line: type(part) for part in self.parts if hasattr(part, "line")}
        return {kind: at for at, kind in experts.items() if (at >= VOTES) == bool(stage)}

    def arrays(self) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for part in self.parts:
            found |= part.in_use(self.table) if hasattr(part, "in_use") else _arrays_of(part)
        return found

    def set_arrays(self, given: dict[str, Array]) -> None:
        self.parts = tuple(self._holding(part, given) for part in self.parts)

    def grow_up(self) -> None:
        self.parts = tuple(getattr(part, "grown_up", lambda p=part: p)() for part in self.parts)
        self.is_young = False

    def welcome_class(self) -> None:
        self.parts = tuple(
            part.welcoming_class(self.table) if hasattr(part, "welcoming_class") else part
            for part in self.parts
        )

    def remove_class(self, position: int, new: Ints) -> None:
        kept, moves = routes.after_removal(self.routes, position, new)
        arrays = self.arrays() | {"routes": kept}
        for part in self.parts:
            arrays |= part.after_moving(self.table, moves) if hasattr(part, "after_moving") else {}
        self.table.remove_class(position, moves)
        self.set_arrays(arrays)

    def _holding(self, part: Any, given: dict[str, Array]) -> Any:
        if hasattr(part, "holding"):
            return part.holding(self.table, given)
        own = _arrays_of(part)
        check_shapes(given, **{name: array.shape for name, array in own.items()})
        return part._replace(**{name: np.array(given[name], own[name].dtype) for name in own})


def _arrays_of(part: Any) -> dict[str, Array]:
    return {name: value for name, value in part._asdict().items() if isinstance(value, np.ndarray)}
