"""The search methods that `BSO` and `QGA` are measured against.

The swarms and the GA have the population and the Latin hypercube start of the tuner that they
resemble, so that a difference in the results comes from the search rule. Their speed limits, and
the mutation width and survival rule of the GA, had the lowest mean log error of a small grid on
instances 1000 to 1019, which the benchmark does not report.
"""

import math
import warnings
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import optuna

from river_shorttext.tuning import Choice, Optimizer
from river_shorttext.tuning.bso import Swarm, lean, swarm_size
from river_shorttext.tuning.optimizer import Floats, Search
from river_shorttext.tuning.qga import fittest, population_size


class RandomSearch(Optimizer[int]):
    """Independent uniform draws."""

    def _search(self) -> Search:
        while True:
            yield self._rng.random((self.budget, len(self.space)))


@dataclass(eq=False)
class TPE(Optimizer):
    """Optuna's TPE, which learns each score before it proposes the next candidate."""

    settings: dict = field(default_factory=dict)

    def _search(self) -> Search:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        with warnings.catch_warnings(action="ignore"):  # `gamma` is deprecated, but still helps
            sampler = optuna.samplers.TPESampler(seed=self.seed, **self.settings)
        study = optuna.create_study(sampler=sampler)
        while True:
            trial = study.ask()
            point = [self._suggest(trial, str(name), axis) for name, axis in self.space.items()]
            [loss] = yield np.array([point])
            study.tell(trial, loss)

    def _suggest(self, trial, name, axis):
        if isinstance(axis, Choice):
            return trial.suggest_categorical(name, list(map(axis.to_unit, axis.options)))
        return trial.suggest_float(name, 0, 1)


# Its defaults, and the best of twelve settings in 4 and in 30 dimensions on instances from 1000.
TPES = [
    TPE,
    partial(TPE, settings={"gamma": lambda n: math.ceil(0.2 * n)}),
    partial(TPE, settings={"gamma": lambda n: math.ceil(0.25 * n**0.5), "n_ei_candidates": 100}),
]


class PSO(Optimizer[int]):
    """A particle swarm with the usual constriction constants."""

    max_speed = 0.2

    def _search(self) -> Search:
        positions = self._first_points(swarm_size(self.budget))
        velocities = self._rng.uniform(-self.max_speed, self.max_speed, positions.shape)
        swarm = Swarm(positions, velocities, losses=(yield positions))
        yield from self._fly(swarm)

    def _fly(self, swarm: Swarm) -> Search:
        while True:
            self._steer(swarm, inertia=0.7298, cognitive=1.496, social=1.496)
            swarm.move(swarm.velocities)
            swarm.settle((yield swarm.positions))

    def _steer(self, swarm: Swarm, inertia: float, cognitive: float, social: float) -> None:
        random, shape = self._rng.random, swarm.positions.shape
        swarm.velocities = (
            inertia * swarm.velocities
            + cognitive * random(shape) * (swarm.bests - swarm.positions)
            + social * random(shape) * (swarm.leader - swarm.positions)
        ).clip(-self.max_speed, self.max_speed)


class PlainBSO(PSO):
    """The beetle swarm of Wang, Yang and Liu, stepping towards the better antenna."""

    max_speed = 0.4

    def _fly(self, swarm: Swarm) -> Search:
        length = 2.0
        while True:
            progress = self._progress
            tips = swarm.antenna_tips(length * swarm.velocities / 4)
            ahead, behind = np.split((yield np.concatenate(tips)), 2)
            self._steer(swarm, inertia=0.9 - 0.5 * progress, cognitive=1.3, social=2)
            swarm.move(lean(swarm.velocities, length * swarm.velocities, ahead, behind))
            swarm.settle((yield swarm.positions))
            length *= 0.2 * 4.5 ** (1 / (1 + 10 * progress))


class PlainGA(Optimizer[int]):
    """A real-valued GA: binary tournaments, blend crossover, Gaussian mutation.

    As in `QGA`, the best of parents and children together survive.
    """

    mutation_width = 0.03

    def _search(self) -> Search:
        genes = self._first_points(population_size(self.budget))
        losses = yield genes
        size = len(genes)
        while True:
            genes, losses = fittest(genes, losses, size)
            # In a sorted population the lower index wins a tournament.
            first, second = genes[self._rng.integers(size, size=(2, 2, size)).min(axis=0)]
            children = self._mutate(self._cross(first, second)).clip(0, 1)
            losses = np.concatenate([(yield children), losses])
            genes = np.concatenate([children, genes])

    def _cross(self, first: Floats, second: Floats) -> Floats:
        crossed = self._rng.random((len(first), 1)) < 0.9
        return first + crossed * self._rng.uniform(-0.5, 1.5, first.shape) * (second - first)

    def _mutate(self, genes: Floats) -> Floats:
        mutated = self._rng.random(genes.shape) < 1 / len(self.space)
        return genes + mutated * self._rng.normal(0, self.mutation_width, genes.shape)
