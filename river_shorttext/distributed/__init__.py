"""Sharded learning and parallel evaluation on Ray. Needs the `ray` extra."""

from river_shorttext.distributed.clusters import cluster
from river_shorttext.distributed.comparison import Comparison, compare
from river_shorttext.distributed.pool import Traffic, WorkersLostError
from river_shorttext.distributed.sharded import Sharded

__all__ = ["Comparison", "Sharded", "Traffic", "WorkersLostError", "cluster", "compare"]
