"""The ask-and-tell protocol and the bookkeeping that all search methods share."""

import abc
import math
import sys
import time
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from numbers import Real
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats
from river_shorttext.tuning.spaces import Dimension

Name = TypeVar("Name", bound=Hashable)
Search: TypeAlias = Generator[Floats, Floats, None]


class Trial(NamedTuple, Generic[Name]):
    """A candidate of an `Optimizer`, and the score that it was given.

    Attributes
    ----------
    params
        A value for each name in the space.
    score
        What `tell` was told of it.
    """

    params: dict[Name, Any]
    score: float


@dataclass(eq=False)
class Optimizer(abc.ABC, Generic[Name]):
    """A search that proposes batches of candidates and leaves their scoring to the caller.

    Call `run` with a function, or alternate `ask` and `tell` until `done`. The candidates of a
    batch are independent, so they can be scored in parallel. A subclass implements `_search`.

    Parameters
    ----------
    space
        A `Uniform`, `LogUniform`, `Integer` or `Choice` for each name. Any hashable is a name.
    budget
        How many candidates to score. Every one counts, and the last batch is cut to fit.
    maximize
        Whether higher scores are better. Either way, NaN is worse than any other score.
    seed
        Fixes the candidates, given the same scores. With `None`, each search differs.
    start
        Known good values for some or all of the names. The first candidate has exactly these,
        and the rest of the first batch lies around them.
    target
        Stop after a batch that holds a score at least this good.
    time_limit
        Stop after a batch that is told this many seconds or more after the first `ask`.

    Attributes
    ----------
    history
        A `Trial` for every scored candidate, in the order of asking.
    done
        Whether the budget, the target or the time limit is reached. Only `tell` changes it.
    """

    space: Mapping[Name, Dimension]
    budget: int = 100
    maximize: bool = False
    seed: int | None = 0
    start: Mapping[Name, Any] | None = None
    target: float | None = None
    time_limit: float | None = None

    def __post_init__(self) -> None:
        _check_space(self.space)
        _check_start(self.start, self.space)
        checks.integer("budget", self.budget, 1)
        if self.target is not None:
            checks.number("target", self.target, -math.inf, math.inf)
        if self.time_limit is not None:
            checks.number("time_limit", self.time_limit, 0, math.inf, above=True)
        self.history: list[Trial[Name]] = []
        self.done = False
        self._rng = np.random.default_rng(self.seed)
        self._steps = self._search()
        self._batch: list[dict[Name, Any]] = []  # asked for, not yet scored
        self._losses = np.empty(0)  # of the batch before it
        self._best: Trial[Name] | None = None
        self._deadline = math.inf

    @abc.abstractmethod
    def _search(self) -> Search:
        """Yield batches of points in the unit cube, one to a row, and receive their losses.

        Lower losses are better. They can be infinite but are never NaN. The generator has no
        end: it is just not resumed once the search is done.
        """

    def ask(self) -> list[dict[Name, Any]]:
        """Return the next batch of candidates. Until `tell`, asking again repeats that batch."""
        if self.done:
            raise RuntimeError("the search is done: check `done` before calling ask()")
        if not self._batch and self.history:
            self._batch = self._candidates(self._steps.send(self._losses))
        elif not self._batch:
            self._deadline = time.monotonic() + (self.time_limit or math.inf)
            self._batch = self._candidates(next(self._steps))
            self._batch[0].update(self.start or {})  # exact, as the unit cube rounds real numbers
        return [dict(params) for params in self._batch]

    def tell(self, scores: Iterable[float]) -> None:
        """Take the scores of the batch that `ask` returned.

        Parameters
        ----------
        scores
            One for each candidate, in order. Give NaN for one that failed.
        """
        if not self._batch:
            raise RuntimeError("no batch is waiting for scores: call ask() before each tell()")
        checked = _checked_scores(scores, len(self._batch))
        trials = list(map(Trial, self._batch, checked))

        self.history += trials
        self._batch = []
        self._losses = np.array([self._loss(score) for score in checked])
        leader = trials[self._losses.argmin()]
        if self._best is None or self._loss(leader.score) < self._loss(self._best.score):
            self._best = leader
        self.done = (
            len(self.history) >= self.budget
            or (self.target is not None and self._loss(leader.score) <= self._loss(self.target))
            or time.monotonic() >= self._deadline
        )

    def run(self, function: Callable[[dict[Name, Any]], float]) -> Trial[Name]:
        """Score candidates until done, and return the best.

        Parameters
        ----------
        function
            Takes a dict with a value for each name in the space, and returns its score.
        """
        while not self.done:
            self.tell([function(params) for params in self.ask()])
        return self.best

    @property
    def best(self) -> Trial[Name]:
        """The best trial so far; among equals, the earliest."""
        if self._best is None:
            raise RuntimeError("nothing has been scored yet: call run(), or ask() and tell()")
        return Trial(dict(self._best.params), self._best.score)

    @property
    def best_params(self) -> dict[Name, Any]:
        """The best candidate so far."""
        return self.best.params

    @property
    def best_score(self) -> float:
        """The score of `best_params`."""
        return self.best.score

    @property
    def _progress(self) -> float:
        """The share of the budget that is spent."""
        return len(self.history) / self.budget

    def _first_points(self, count: int) -> Floats:
        """Draw a Latin hypercube, shrunk to half its width around any values in `start`."""
        strata = self._rng.random((count, len(self.space))).argsort(axis=0)
        points: Floats = (strata + self._rng.random(strata.shape)) / count
        for column, (name, dimension) in zip(points.T, self.space.items(), strict=True):
            if self.start and name in self.start:
                centre = dimension.to_unit(self.start[name])
                column[:] = centre + (column - 0.5) / 2
                column[0] = centre
        return points.clip(0, 1)

    def _candidates(self, points: Floats) -> list[dict[Name, Any]]:
        """Turn as many points into parameters as the budget has room for."""
        axes = self.space.items()
        return [
            {name: axis.from_unit(unit) for (name, axis), unit in zip(axes, point, strict=True)}
            for point in points[: self.budget - len(self.history)].tolist()
        ]

    def _loss(self, score: float) -> float:
        """Put a score on a scale where lower is better and infinity is kept for NaN alone."""
        if math.isnan(score):
            return math.inf
        return min(-score if self.maximize else score, sys.float_info.max)


def _check_space(space: Mapping[Name, Dimension]) -> None:
    if not isinstance(space, Mapping):
        raise TypeError(f"space must be a dict from names to dimensions, got {space!r}")
    if not space:
        raise ValueError("space is empty: there is nothing to search")
    for name, dimension in space.items():
        if not isinstance(dimension, Dimension):
            raise TypeError(
                f"space[{name!r}] must be a Uniform, LogUniform, Integer or Choice, "
                f"got {dimension!r}"
            )


def _check_start(start: Mapping[Name, Any] | None, space: Mapping[Name, Dimension]) -> None:
    if start is None:
        return
    if not isinstance(start, Mapping):
        raise TypeError(f"start must be a dict from names to values, got {start!r}")
    for name, value in start.items():
        if name not in space:
            raise ValueError(f"start names {name!r}, but the space has only {list(space)}")
        if value not in space[name]:
            raise ValueError(f"start[{name!r}] is {value!r}, which is not in {space[name]!r}")


def _checked_scores(scores: Iterable[object], count: int) -> list[float]:
    if isinstance(scores, Mapping | Set) or not isinstance(scores, Iterable):
        raise TypeError(f"tell() needs a list of {count} scores, got {scores!r}")
    checked = []
    for score in scores:
        if not isinstance(score, Real):
            raise TypeError(f"a score must be a number (NaN for a failure), got {score!r}")
        checked.append(float(score))
    if len(checked) != count:
        raise ValueError(f"the batch has {count} candidates, but got {len(checked)} scores")
    return checked
