"""Improved beetle swarm optimisation."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.tuning.optimizer import Name, Optimizer, Search

MAX_SPEED = 0.3  # along each axis of the unit cube
SWARM_SHARE = 0.4  # of a move; the antennae decide the rest
SUB_SWARMS = 3
NEIGHBOURS = 7  # about as many as a starling follows


@dataclass(eq=False)
class BSO(Optimizer[Name]):
    """The swarm of improved beetle swarm optimisation (IM-BSO), with or without its antennae.

    IM-BSO is a particle swarm in which each beetle probes ahead and behind with two antennae, and
    leans to the better side [^2][^3]. Huang et al. [^1] add k-means sub-swarms, alignment with
    neighbours as among starlings, adaptive learning factors and inertia, and elite opposition.
    By default it has all of these but the antennae.

    The paper gives no constants, so the swarm's size and the schedules are ours, and the forms of
    the sub-swarms' pull and of the alignment are reconstructed from its prose. We depart from it
    in one respect: a beetle aligns with its nearest neighbours in the whole swarm, since our
    sub-swarms are too small to align within.

    Parameters
    ----------
    space, budget, maximize, seed, start, target, time_limit
        See `Optimizer`. The swarm has 5 to 40 beetles, more for a larger budget.
    antennae
        Whether to probe before each move, as the paper does. Probes take most of the budget, so
        the search usually ends with a worse score.

    Examples
    --------
    >>> from river_shorttext import tuning

    >>> space = {"x": tuning.Uniform(-5, 5), "n": tuning.Integer(0, 20)}
    >>> bso = tuning.BSO(space, budget=500)
    >>> best = bso.run(lambda params: (params["x"] - 2) ** 2 + abs(params["n"] - 7))
    >>> round(best.params["x"], 1), best.params["n"]
    (2.0, 7)

    References
    ----------
    [^1]: Huang, Chen, Bian, Yang and Yang, on distributed beetle swarm optimisation for
        classification (in Chinese).
    [^2]: Jiang and Li, on beetle antennae search. arXiv:1710.10724.
    [^3]: Wang, Yang and Liu, on beetle swarm optimisation. arXiv:1808.00206.
    """

    antennae: bool = False

    def _search(self) -> Search:
        positions = self._first_points(swarm_size(self.budget))
        velocities = self._rng.uniform(-MAX_SPEED, MAX_SPEED, positions.shape)
        swarm = Swarm(positions, velocities, losses=(yield positions))
        centres = self._rng.choice(positions, min(SUB_SWARMS, len(swarm) // 2), replace=False)

        while True:
            progress = self._progress

            # Beetles follow their sub-swarm's leader at first, and the overall leader in the end.
            centres = _k_means(swarm.positions, centres)
            disturbance = 0.6 * (1 - progress)
            attractors = disturbance * _local_leaders(swarm, centres)
            attractors += (1 - disturbance) * swarm.leader
            swarm.velocities = self._steer(swarm, attractors, progress)

            steps = swarm.velocities
            if self.antennae:
                span = 2 * 0.25**progress * swarm.velocities
                tips = swarm.antenna_tips(span / 2)
                ahead, behind = np.split((yield np.concatenate(tips)), 2)
                swarm.remember(tips[0], ahead)
                swarm.remember(tips[1], behind)
                steps = lean(steps, span, ahead, behind)

            swarm.move(steps)
            swarm.settle((yield swarm.positions))

            opposites = self._elite_opposites(swarm)
            swarm.replace_worst(opposites, (yield opposites))

    def _steer(self, swarm: Swarm, attractors: Floats, progress: float) -> Floats:
        """Return the new velocities."""
        # Trust passes from a beetle's own memory to the swarm's. Worse beetles keep more momentum.
        shift = 0.6 * math.cos(math.pi * progress)
        cognitive, social = 1.3 + shift, 2 - shift
        ranks = swarm.losses.argsort(kind="stable").argsort() / (len(swarm) - 1)
        inertia = 0.4 + 0.5 * (ranks[:, None] + 1 - progress) / 2

        random, shape = self._rng.random, swarm.positions.shape
        velocities: Floats = (
            inertia * swarm.velocities
            + cognitive * random(shape) * (swarm.bests - swarm.positions)
            + social * random(shape) * (attractors - swarm.positions)
            + 0.1 * random((len(swarm), 1)) * _neighbours_velocity(swarm)
        )
        return velocities.clip(-MAX_SPEED, MAX_SPEED)

    def _elite_opposites(self, swarm: Swarm) -> Floats:
        """Reflect the best tenth of the personal bests within the box around the better half."""
        ranked = swarm.bests[swarm.best_losses.argsort(kind="stable")]
        better_half = ranked[: max(3, len(swarm) // 2)]
        low, high = better_half.min(axis=0), better_half.max(axis=0)
        elite = ranked[: math.ceil(len(swarm) / 10)]
        opposites = self._rng.random((len(elite), 1)) * (low + high) - elite
        inside = (low <= opposites) & (opposites <= high)
        return np.where(inside, opposites, self._rng.uniform(low, high, elite.shape))


class Swarm:
    """Each beetle's position, velocity and personal best, one beetle to a row."""

    def __init__(self, positions: Floats, velocities: Floats, losses: Floats) -> None:
        self.positions, self.velocities, self.losses = positions, velocities, losses
        self.bests, self.best_losses = positions.copy(), losses.copy()

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def leader(self) -> Floats:
        """The best of the personal bests."""
        return self.bests[self.best_losses.argmin(), :]

    def antenna_tips(self, reach: Floats) -> tuple[Floats, Floats]:
        """Return the points ahead of the beetles and the points behind them."""
        return (self.positions + reach).clip(0, 1), (self.positions - reach).clip(0, 1)

    def move(self, steps: Floats) -> None:
        """Take the steps. A beetle that hits a wall loses its speed towards it."""
        wanted = self.positions + steps
        self.positions = wanted.clip(0, 1)
        self.velocities = np.where(self.positions == wanted, self.velocities, 0)

    def settle(self, losses: Floats) -> None:
        """Take the losses at the current positions."""
        self.losses = losses
        self.remember(self.positions, losses)

    def remember(self, points: Floats, losses: Floats) -> None:
        """Offer each beetle one point as its personal best."""
        better = losses < self.best_losses
        self.bests[better], self.best_losses[better] = points[better], losses[better]

    def replace_worst(self, points: Floats, losses: Floats) -> None:
        """Move the beetle with the worst personal best to each point that improves on it."""
        for point, loss in zip(points, losses, strict=True):
            worst = self.best_losses.argmax()
            if loss < self.best_losses[worst]:
                self.positions[worst] = self.bests[worst] = point
                self.losses[worst] = self.best_losses[worst] = loss


def swarm_size(budget: int) -> int:
    """Return the number of beetles for a budget."""
    return min(max(round(0.25 * math.sqrt(budget)), 5), 40)


def lean(velocities: Floats, span: Floats, ahead: Floats, behind: Floats) -> Floats:
    """Mix the swarm's move with a step along `span` towards the antenna with the lower loss."""
    side = (ahead < behind).astype(float) - (behind < ahead)  # infinities cannot be subtracted
    steps: Floats = SWARM_SHARE * velocities + (1 - SWARM_SHARE) * span * side[:, None]
    return steps


def _squared_distances(points: Floats, others: Floats) -> Floats:
    distances: Floats = np.square(points[:, None] - others).sum(axis=2)
    return distances


def _k_means(points: Floats, centres: Floats) -> Floats:
    """Return the centres after three Lloyd steps. One that has no points stays where it is."""
    for _ in range(3):
        nearest = _squared_distances(points, centres).argmin(axis=1)
        members = nearest == np.arange(len(centres))[:, None]
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.divide(members @ points, sizes, out=centres.copy(), where=sizes > 0)
    return centres


def _local_leaders(swarm: Swarm, centres: Floats) -> Floats:
    """Return for each beetle the best personal best among those that share its nearest centre."""
    clusters = _squared_distances(swarm.positions, centres).argmin(axis=1)
    ranking = swarm.best_losses.argsort(kind="stable")
    first_in_cluster = (clusters[:, None] == clusters[ranking]).argmax(axis=1)
    leaders: Floats = swarm.bests[ranking[first_in_cluster]]
    return leaders


def _neighbours_velocity(swarm: Swarm) -> Floats:
    """Return for each beetle the mean velocity of the nearest others."""
    distances = _squared_distances(swarm.positions, swarm.positions)
    np.fill_diagonal(distances, np.inf)
    nearest = distances.argsort(axis=1, kind="stable")[:, : min(NEIGHBOURS, len(swarm) - 1)]
    velocities: Floats = swarm.velocities[nearest].mean(axis=1)
    return velocities
