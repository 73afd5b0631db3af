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
    if saved.kind != "ShortTextClassifier":
        return
    state = saved.content[1]
    table, blend = state["table"], state["blend"]
    rows, mass, trust, _, recent = table["totals"]
    tests, zeros = float(blend["stream"][0]), np.zeros_like(rows)
    tested = rows * tests / max(rows.sum(), 1e-300)
    table["totals"] = np.array([rows, mass, rows, tested, recent, zeros + 0.05, zeros, zeros])
    blend["stream"] = {
        "rows": tests,
        "log_weight": 0.0,
        "tests": tests,
        "untested": 0.0,
        "habits": [0.93] + [0.01] * 7,
        "label_run": 0.0,
        "last_label": -1,
        "answer_run": 0.0,
        "last_mistaken": -1,
        "surprise": 0.0,
        "owed": 0.0,
        "changing": 0,
        "drifting": 0,
    }
    blend["routes"] = _sparse_routes(blend["routes"], trust)
    state["spelling_value"] = 0.0


def _sparse_routes(routes: Any, trust: Any) -> dict[str, Any]:
    """Version 1 had a share for every pair of classes. Those left out add up to very little."""
    shares = trust[:, None] * (routes + 0.02 / max(len(trust), 1)) / 1.02
    np.fill_diagonal(shares, 0)
    rising = shares.argsort(axis=1)
    source, rank = (np.take_along_axis(shares, rising, 1).cumsum(axis=1) > 5e-5).nonzero()
    label = rising[source, rank]
    return {"source": source, "label": label, "share": np.minimum(shares[source, label], 1 - 1e-9)}


_FROM_VERSION: list[Callable[[Saved], None]] = [_from_1]
