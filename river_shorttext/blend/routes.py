"""Reading and editing the routes of `Rerouting` from Python."""

import numpy as np

from river_shorttext.core.arrays import Floats, Ints


def meanings(routes: Floats) -> dict[int, int]:
    return {int(source): int(label) for source, label, share in routes.tolist() if share > 0.5}


def checked(routes: Floats, classes: int) -> Floats:
    if routes.shape[1:] != (3,) or not ((routes >= 0) & (routes < [classes, classes, 2])).all():
        raise ValueError("a route leads to no class")
    return routes


def after_removal(routes: Floats, position: int, new: Ints) -> tuple[Floats, Ints]:
    """The routes once each label has its `new` position, and where each class's numbers go.

    Among classes that have traded labels, a label's numbers are not in its own place.
    """
    traded, moves = meanings(routes), new.copy()
    while strays := traded.keys() - traded.values():
        traded = {source: label for source, label in traded.items() if source not in strays}
    moves[list(traded)] = new[list(traded.values())]
    routes = routes[~np.isin(routes[:, 0], [*traded, position])]
    routes[:, :2] = new[routes[:, :2].astype(np.int64)]
    return routes[(routes[:, 1] >= 0) & (routes[:, 0] != routes[:, 1])], moves
