"""Where candidates are scored: in this process, or on Ray workers."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from river import base

from river_shorttext.distributed.encoding import encoded_once
from river_shorttext.distributed.pool import Job, Pool
from river_shorttext.evaluate.schedule import Segment
from river_shorttext.tuning.objective import Objective, Run

# Scores some candidates, given the cutoffs for stopping early.
Scorer = Callable[[list[dict[str, Any]], list[float]], Iterable[Run]]


@contextlib.contextmanager
def scorer(
    objective_for: Callable[..., Objective],
    model: base.Estimator,
    stream: Segment,
    workers: int,
    shard: str,
    address: str | None,
) -> Iterator[Scorer]:
    """Yield a scorer. `objective_for(model, rows)` runs wherever the candidates are scored."""

    def rows_for(worker: int) -> Segment:
        return stream.part(slice(worker, None, workers)) if shard == "data" else stream

    def by_candidate(candidates: list[dict[str, Any]], cutoffs: list[float]) -> Iterable[Run]:
        return pool.spread([Job(Objective.run, (params, cutoffs)) for params in candidates])

    def by_data(candidates: list[dict[str, Any]], cutoffs: list[float]) -> Iterator[Run]:
        sizes = [len(stream.inputs[worker::workers]) for worker in range(workers)]
        for runs in zip(*pool.each([Job(_run_each, (candidates,))] * workers), strict=True):
            failed = [run for run in runs if run.error]
            scores = [] if failed else [run.curve[-1] for run in runs]
            yield failed[0] if failed else Run([float(np.average(scores, weights=sizes))])

    with encoded_once([model], lambda: stream.inputs, workers, address) as [ready]:
        if workers == 1 and address is None:
            yield objective_for(ready, stream).run_all
            return
        with Pool(workers, lambda n: Job(objective_for, (ready, rows_for(n))), address) as pool:
            pool.each([Job(bool)] * workers)  # a job that does nothing, so that all prepare at once
            yield by_data if shard == "data" else by_candidate


def _run_each(objective: Objective, candidates: list[dict[str, Any]]) -> list[Run]:
    return [objective.run(params, []) for params in candidates]
