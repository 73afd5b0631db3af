"""A feature table as plain, named data, and back."""

from typing import Any

import numpy as np

from river_shorttext.core.arrays import Array
from river_shorttext.core.state import State, check_shapes
from river_shorttext.features import index
from river_shorttext.store.table import FeatureTable
from river_shorttext.store.transfer import Entries


def state_of(table: FeatureTable) -> State:
    """A feature's statistics come by row and class or, with `offsets`, as `Entries`."""
    slots, classes = table.index_entries(), table.arrays.classes
    state: State = {"ids": slots["id"], "heat": slots["heat"]}
    if table.arrays.sparse:
        state["offsets"], state["classes"], planes, _ = table.export(np.arange(table.rows))
    else:
        planes = table.rows_in_place(table.rows)[..., :classes].swapaxes(0, 1)
    return state | {
        "feature": dict(zip(table.planes, planes, strict=True)),
        "class": dict(zip(table.lines, table.totals, strict=True)),
        "model": {name: _plain(table[name][0]) for name in _saved(table)},
    }


def restore(table: FeatureTable, state: State, classes: int) -> None:
    """A statistic of the model or its classes that `state` lacks keeps its first value."""
    table.budget.check(classes)
    ids, rows = state["ids"], len(state["ids"])
    check_shapes(state, ids=(max(rows, table.unnamed),), heat=(rows,))
    check_shapes(state["class"], **dict.fromkeys(state["class"], (classes,)))
    listed = state.get("classes")
    shape = (rows, classes) if listed is None else listed.shape
    check_shapes(state["feature"], **dict.fromkeys(table.planes, shape))
    slots = index.entries_for(ids.astype(np.uint64, casting="equiv"))
    slots["heat"] = state["heat"]
    table.start(classes, slots)
    if ids[: table.unnamed].any() or table.rows != rows:
        raise ValueError("the ids of the features are not all different")
    planes = [state["feature"][name] for name in table.planes]
    if listed is None and not table.arrays.sparse:
        for plane, numbers in enumerate(planes):
            table.rows_in_place(rows)[:, plane, :classes] = numbers
    else:
        offsets = np.arange(rows + 1) * classes if listed is None else state["offsets"]
        listed = np.array([] if listed is None else listed, np.int32)
        values = np.array(planes, table.dtype).reshape(len(planes), -1)
        entries = Entries(np.array(offsets, np.int64), listed, values, classes)
        table.write(np.arange(rows), _checked(entries, rows))
    for name in table.lines:
        table[name][:] = state["class"].get(name, 0)
    for name in _saved(table):
        table[name][:] = state["model"].get(name, table[name])


def _plain(value: Array) -> Any:
    return value.tolist() if value.size < 100 else value


def _saved(table: FeatureTable) -> list[str]:
    return [each.name for each in table.statistics if each.per == "model" and each.saved]


def _checked(entries: Entries, rows: int) -> Entries:
    """Refuse entries that would lead a kernel astray."""
    offsets, classes, values, count = entries
    is_whole = offsets.shape == (rows + 1,) and offsets[0] == 0 and offsets[-1] == values.shape[1]
    if not is_whole or (np.diff(offsets) < 0).any() or ((classes < 0) | (classes >= count)).any():
        raise ValueError("the entries of the features do not match")
    return entries
