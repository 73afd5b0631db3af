"""A quantum genetic algorithm."""

import math

import numpy as np

from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.tuning.optimizer import Name, Optimizer, Search

RIGHT_ANGLE = math.pi / 2
CROSSOVER_RATES = 0.9, 0.0  # for an individual that is average or worse, and for the best
MUTATION_RATES = 0.1, 0.01


class QGA(Optimizer[Name]):
    """Quantum genetic algorithm.

    Each gene is a qubit with amplitudes (cos t, sin t), and sin(t)^2 is its place along one
    dimension. Besides being selected, crossed and mutated, genes pass through a rotation gate
    that turns them towards the best individual [^1]. The better an individual, the less likely
    it is to be crossed or mutated [^2].

    The bounds of those two rates are the paper's; the population's size, the operators' exact
    forms and the schedules are ours. We depart from the paper in spinning the roulette wheel on
    ranks: shares of the total score hardly tell accuracies apart, and fail on negative scores.

    Parameters
    ----------
    space, budget, maximize, seed, start, target, time_limit
        See `Optimizer`. A batch is one generation of 6 to 50 individuals, more for a larger budget.

    Examples
    --------
    >>> from river_shorttext import tuning

    >>> space = {"rate": tuning.LogUniform(1e-3, 10), "loss": tuning.Choice(["log", "hinge"])}
    >>> def accuracy(rate, loss):
    ...     return (0.9 if loss == "hinge" else 0.8) - abs(rate - 0.3) / 10

    >>> qga = tuning.QGA(space, budget=200, maximize=True)
    >>> while not qga.done:
    ...     qga.tell([accuracy(**params) for params in qga.ask()])
    >>> round(qga.best_params["rate"], 1), qga.best_params["loss"], round(qga.best_score, 2)
    (0.3, 'hinge', 0.9)

    References
    ----------
    [^1]: Long, Shen, Ding and Guo, on a quantum genetic algorithm for weighted naive Bayes on
        mixed-language text (in Chinese).
    [^2]: Srinivas and Patnaik (1994), on adaptive rates of crossover and mutation.
    """

    def _search(self) -> Search:
        points = self._first_points(population_size(self.budget))
        angles, losses = fittest(np.arcsin(np.sqrt(points)), (yield points), len(points))

        while True:  # the population is sorted, best first
            progress = self._progress
            parents = self._select(len(angles))
            merits = _merits(losses)[parents]

            children = self._cross(angles[parents], merits)
            children = self._rotate(children, angles[0], progress)
            children = self._mutate(children, merits, progress)
            child_losses = yield np.sin(children) ** 2

            angles, losses = fittest(
                np.concatenate([children, angles]),  # children first, so that they win ties
                np.concatenate([child_losses, losses]),
                len(angles),
            )

    def _select(self, size: int) -> Ints:
        """Draw parents by roulette: the best has `size` slots on the wheel, the worst one."""
        slots = np.arange(size, 0, -1)
        return self._rng.choice(size, size, p=slots / slots.sum())

    def _cross(self, angles: Floats, merits: Floats) -> Floats:
        """Blend consecutive pairs gene by gene, at a rate set by the better of the two."""
        first, second = angles[::2], angles[1::2]
        rates = np.interp(np.maximum(merits[::2], merits[1::2]), (0, 1), CROSSOVER_RATES)
        crossed = self._rng.random(len(rates)) < rates
        exchange = crossed[:, None] * self._rng.random(first.shape) * (second - first)
        return np.stack([first + exchange, second - exchange], axis=1).reshape(angles.shape)

    def _rotate(self, angles: Floats, best: Floats, progress: float) -> Floats:
        """Apply the rotation gate, which adds to an angle. A turn may overshoot the best."""
        either_way = self._rng.choice([-1, 1], angles.shape)
        directions = np.where(angles == best, either_way, np.sign(best - angles))
        turns = self._rng.uniform(0, 0.1 * math.pi * 0.01**progress, angles.shape)
        rotated: Floats = angles + directions * turns
        return rotated.clip(0, RIGHT_ANGLE)

    def _mutate(self, angles: Floats, merits: Floats, progress: float) -> Floats:
        """Throw a few genes towards either end of their range, less far as the search goes on."""
        rates = np.interp(merits, (0, 1), MUTATION_RATES)
        mutated = self._rng.random(angles.shape) < rates[:, None]
        ends = self._rng.choice([0, RIGHT_ANGLE], angles.shape)
        reach = self._rng.uniform(0, (1 - progress) ** 2, angles.shape)
        return np.where(mutated, angles + reach * (ends - angles), angles)


def population_size(budget: int) -> int:
    """Return the number of individuals for a budget. It is even, as parents come in pairs."""
    size = min(max(round(0.3 * math.sqrt(budget)), 6), 50)
    return size + size % 2


def fittest(genes: Floats, losses: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the `count` best individuals and their losses, best first. The earlier wins a tie."""
    kept = losses.argsort(kind="stable")[:count]
    return genes[kept], losses[kept]


def _merits(losses: Floats) -> Floats:
    """Grade from 1 for the best to 0 for the average or worse. If all are equal, all get 0."""
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        gaps = losses - losses.min()
        merits: Floats = np.nan_to_num(1 - gaps / gaps.mean())
    return merits.clip(0, 1)
