"""Bringing what older releases saved up to date. A migration edits plain data, before any object
is built from it, and spells out its own constants, so that it outlives the code around it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from river_shorttext.persistence.encoding import Saved


def migrate(objects: list[Saved], version: int) -> None:
    for step in _FROM_VERSION[version - 1 :]:
        for saved in objects:
            step(saved)


def _from_1(saved: Saved) -> None:
    """Version 1 had numbers by position where version 2 has them by name."""
    if saved.kind == "Word2vecExtender":
        state = saved.content[1]
        state |= {"buffer_rows": [-1] * len(state["buffer"]), "chunk_start": 0}
        if words := state["extension"]:
            words |= {"counts": words["uses"], "first_rows": np.full_like(words["uses"], -1)}
    if saved.kind not in _PLANES_OF_1:
        return
    state = saved.content[1]
    table = state["table"]
    planes = table.pop("numbers").swapaxes(0, 1)
    table["feature"] = dict(zip(_PLANES_OF_1[saved.kind], planes, strict=True))
    lines = "rows", "mass", "trust", "runs", "recent"
    table["class"], table["model"] = dict(zip(lines, table.pop("totals"), strict=False)), {}
    if monitor := state.get("drift"):
        drifts = monitor["drifts"]
        monitor |= {"drifts": np.column_stack([drifts, drifts[:, 0]]), "recent_hits": []}
    if saved.kind == "ShortTextClassifier":
        _name_blend_of_1(state, table["class"], has_vectors=saved.content[0]["vectors"] is not None)


def _name_blend_of_1(state: dict[str, Any], totals: dict[str, Any], has_vectors: bool) -> None:
    blend, rows = state.pop("blend"), totals["rows"]
    tests, zeros = float(blend["stream"][0]), np.zeros_like(rows)
    totals |= {"given": rows, "tested": rows * tests / max(rows.sum(), 1e-300)}
    totals |= {"doubt": zeros + 0.05, "rival": zeros, "evidence": zeros}
    experts = np.pad(blend["experts"][:, : 4 + has_vectors], [(0, 0), (0, 4 - has_vectors)])
    trust, squared_gradients, variances = experts.tolist()
    state["table"]["model"] = {
        "trust": trust,
        "squared_gradients": squared_gradients,
        "variances": variances,
        "tests": tests,
        "rows_learnt": tests,
        "label_run": 0.0,
        "block_end": -1.0,
        "bland": 0.02,
        "multinomial_smoothing": 2.0,
        "complement_smoothing": 0.3,
        "alpha": 0.15,
        "beta": 0.1,
        "head_start": 0.5,
    }
    state["parts"] = ["Repeats", "Rerouting", "Selection", "Novelty", "HeadStart"]
    state["parts"] += ["ShortMemory", "Watch"]
    state["parts"] += ["Prior", "Multinomial", "Complement", "Linear", "Vector"]
    state["recipe"] = {"words": 2, "chars": 4, "stem": 4, "stride": 3, "whole_text": True}
    state["recipe"] |= {"phrase_value": 0.8, "piece_value": 0.6, "spelling_value": 0.0}
    routes = _sparse_routes(blend["routes"], totals["trust"])
    state["arrays"] = {"moments": blend["moments"], "routes": routes}


def _sparse_routes(routes: Any, trust: Any) -> Any:
    """Version 1 had a share for every pair of classes. Those left out add up to very little."""
    shares = trust[:, None] * (routes + 0.02 / max(len(trust), 1)) / 1.02
    np.fill_diagonal(shares, 0)
    rising = shares.argsort(axis=1)
    source, rank = (np.take_along_axis(shares, rising, 1).cumsum(axis=1) > 5e-5).nonzero()
    label = rising[source, rank]
    return np.column_stack([source, label, np.minimum(shares[source, label], 1 - 1e-9)])


_PLANES_OF_1 = {
    "FTRLOneVsRest": ["z", "root"],
    "WeightedNB": ["counts"],
    "ShortTextClassifier": ["z", "root", "counts"],
}
_FROM_VERSION: list[Callable[[Saved], None]] = [_from_1]
