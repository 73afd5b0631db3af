"""Search for good parameters."""

from .bso import BSO
from .optimizer import Optimizer, Trial
from .qga import QGA
from .spaces import Choice, Dimension, Integer, LogUniform, Uniform

__all__ = [
    "BSO",
    "QGA",
    "Choice",
    "Dimension",
    "Integer",
    "LogUniform",
    "Optimizer",
    "Trial",
    "Uniform",
]
