"""Tuning any River model with BSO or QGA."""

import functools
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

import numpy as np
from river import base, metrics

from river_shorttext.core import checks
from river_shorttext.core.progress import progress_bar
from river_shorttext.evaluate.metrics import checked
from river_shorttext.evaluate.schedule import Schedule, whole
from river_shorttext.models.protocol import ModelView
from river_shorttext.tuning import parameters
from river_shorttext.tuning.bso import BSO
from river_shorttext.tuning.objective import Objective, Run
from river_shorttext.tuning.optimizer import Optimizer
from river_shorttext.tuning.qga import QGA
from river_shorttext.tuning.result import Candidate, Result
from river_shorttext.tuning.scoring import Scorer, scorer

METHODS: dict[str, Callable[..., Optimizer[Any]]] = {
    "bso": BSO,
    "im-bso": functools.partial(BSO, antennae=True),
    "qga": QGA,
}
_LEADERS = 3  # a candidate is stopped once it is behind this many of the best
_MARGIN = 0.05  # how far behind, as a share of what the best one gained after that stage


def tune(
    model: parameters.Model,
    space: Mapping[str, Any],
    dataset: Iterable[Any],
    method: str | Callable[..., Optimizer[Any]] = "bso",
    budget: int = 100,
    workers: int = 1,
    seed: int = 0,
    *,
    metric: Any = None,
    chunk_size: int = 1,
    delay: int = 0,
    target: float | None = None,
    time_limit: float | None = None,
    stop_early: bool = True,
    shard: Literal["candidates", "data"] = "candidates",
    address: str | None = None,
    progress: bool | None = None,
) -> Result[parameters.Model]:
    """Search a model's parameters by progressive validation.

    The unmodified model is scored first, so the result is never worse on this data. A candidate
    that raises ranks last and is reported. Ctrl-C returns the best so far.

    Parameters
    ----------
    model
        Any River estimator or pipeline. It is not changed.
    space
        Dimensions, nested by step and parameter name to any depth.
    dataset
        Yields `(x, y)` or `(x, y, {"w": weight})`. It is held in memory.
    method
        `"bso"` for the swarm, `"im-bso"` for the swarm with the paper's antennae, `"qga"` for the
        genetic algorithm, or any subclass of `Optimizer`.
    budget
        How many candidates to score, the unmodified model included.
    workers
        Above 1, Ray processes share the work.
    seed
        Fixes the result, whatever the number of workers.
    metric
        Any River metric. By default `Accuracy`, or `MAE` for a regressor.
    chunk_size, delay
        As in `evaluate.prequential`.
    target
        Stop once a score is this good.
    time_limit
        Stop after about this many seconds.
    stop_early
        Drop a candidate that falls clearly behind the best of earlier batches. Turn this off if
        what pays late in the stream costs early on.
    shard
        With `"data"`, each worker scores every candidate on its share of the rows, and the scores
        are averaged. The result then depends on `workers`, and no candidate stops early.
    address
        A Ray cluster to use.
    progress
        Whether to show a progress bar. By default, in a terminal or notebook only.

    Returns
    -------
    Result
        The best parameters, an untrained model with them, and every candidate's score.

    Examples
    --------
    >>> import river_shorttext as rst
    >>> from river_shorttext import datasets, tuning

    >>> model = rst.Ngrams() | rst.FTRLOneVsRest(alpha=0.002)
    >>> space = {"FTRLOneVsRest": {"alpha": tuning.LogUniform(1e-3, 1)}}
    >>> result = tuning.tune(model, space, datasets.SupportMessages(2000), budget=20)
    >>> result.best_score > result.history[0].score
    True
    >>> result.best_params
    {'FTRLOneVsRest': {'alpha': 0...}}
    """
    if isinstance(method, str) and method not in METHODS:
        raise ValueError(f"method must be one of {list(METHODS)}, not {method!r}")
    if shard not in ("candidates", "data"):
        raise ValueError(f"shard must be 'candidates' or 'data', not {shard!r}")
    flat, metric = parameters.flatten(model, space), _checked_metric(metric, ModelView(model).last)
    optimizer = (METHODS[method] if isinstance(method, str) else method)(
        flat,
        budget=checks.integer("budget", budget, 2) - 1,
        maximize=metric.bigger_is_better,
        seed=seed,
        target=target,
        time_limit=time_limit,
    )
    schedule, stream = Schedule(chunk_size, delay), whole(dataset)
    if len(stream.inputs) < checks.integer("workers", workers, 1):
        raise ValueError(f"the data set has only {len(stream.inputs)} rows")
    result, tuned = Result(model.clone(), metric), {path[0] for path in flat}
    objective = functools.partial(Objective, tuned=tuned, metric=metric, schedule=schedule)
    with scorer(objective, model.clone(), stream, workers, shard, address) as score:
        try:
            _search(optimizer, score, model, result, stop_early and shard != "data", progress)
        except KeyboardInterrupt:
            if not result.history:
                raise
            result.interrupted = True
    if len(result.failures) == len(result.history):
        raise ValueError(f"every candidate failed, the first with {result.failures[0].error}")
    if result.failures:
        failures = f"{len(result.failures)} of {len(result.history)} candidates failed"
        warnings.warn(f"{failures}, the first with {result.failures[0].error}", stacklevel=2)
    return result


def _search(
    optimizer: Optimizer[Any],
    score: Scorer,
    model: base.Estimator,
    result: Result[Any],
    stop_early: bool,
    progress: bool | None,
) -> None:
    sign = 1 if optimizer.maximize else -1
    finished: list[list[float]] = []  # the curves of earlier batches, best first
    with progress_bar("Tuning", optimizer.budget + 1, progress) as bar:

        def try_batch(candidates: list[dict[str, Any]]) -> list[float]:
            cutoffs, runs = _cutoffs(finished, sign) if stop_early else [], []
            for params, run in zip(candidates, score(candidates, cutoffs), strict=True):
                runs.append(run)
                result.history.append(_candidate(params, run))
                bar.update(len(result.history), f"best {result.best_score:.4f}")
            complete = (run.curve for run in runs if run.curve and not run.stopped)
            finished.extend(curve for curve in complete if not math.isnan(curve[-1]))
            finished.sort(key=lambda curve: -sign * curve[-1])
            return [_score_to_tell(run, cutoffs, finished) for run in runs]

        [unmodified] = try_batch([{}])
        reached = optimizer.target is not None and sign * unmodified >= sign * optimizer.target
        while not optimizer.done and not reached:
            optimizer.tell(try_batch([parameters.nest(model, c) for c in optimizer.ask()]))


def _cutoffs(finished: list[list[float]], sign: int) -> list[float]:
    """The score to reach at each stage but the last: a little below the worst of the leaders."""
    if len(finished) <= _LEADERS:
        return []
    leaders = sign * np.array(finished[:_LEADERS])
    cutoffs = leaders.min(axis=0) - _MARGIN * np.abs(leaders[0, -1] - leaders[0])
    return list((sign * cutoffs[:-1]).tolist())


def _score_to_tell(run: Run, cutoffs: list[float], finished: list[list[float]]) -> float:
    """A stopped run ranks below all finished ones, by as much as it missed its cutoff."""
    if run.stopped:
        return finished[-1][-1] + run.curve[-1] - cutoffs[len(run.curve) - 1]
    return run.curve[-1] if run.curve else math.nan


def _candidate(params: dict[str, Any], run: Run) -> Candidate:
    if run.error is not None:
        return Candidate(params, math.nan, "failed", run.error)
    return Candidate(params, run.curve[-1], "stopped" if run.stopped else "finished")


def _checked_metric(metric: Any, last: base.Estimator) -> Any:
    if isinstance(last, base.MultiLabelClassifier):
        raise TypeError(f"tune cannot score a tagger such as {last}; use distributed.compare")
    if metric is None:
        metric = metrics.MAE() if isinstance(last, base.Regressor) else metrics.Accuracy()
    return checked(metric, last)
