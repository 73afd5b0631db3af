"""Beetle swarm and quantum genetic search, for River models or for any function."""

from river_shorttext.tuning.bso import BSO
from river_shorttext.tuning.optimizer import Optimizer, Trial
from river_shorttext.tuning.qga import QGA
from river_shorttext.tuning.result import Candidate, Result
from river_shorttext.tuning.search import tune
from river_shorttext.tuning.spaces import Choice, Dimension, Integer, LogUniform, Uniform
from river_shorttext.tuning.weights import fit_weights

__all__ = [
    "BSO",
    "QGA",
    "Candidate",
    "Choice",
    "Dimension",
    "Integer",
    "LogUniform",
    "Optimizer",
    "Result",
    "Trial",
    "Uniform",
    "fit_weights",
    "tune",
]
