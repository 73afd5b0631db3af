"""Where candidates are scored: in this process, or on Ray workers."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from river import base

from river_shorttext.distributed.encoding import encoded_once
from river_shorttext.distributed.pool import Job, Pool
from river_shorttext.evaluate.schedule import Segment
from river_shorttext.tuning.objective import Objective, Run

# Scores some candidates, given the bars for stopping early.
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
    with encoded_once([model], lambda: stream.inputs, workers, address) as [ready]:
        on_rows = functools.partial(objective_for, ready)
        if workers == 1 and address is None:
            yield on_rows(stream).run_all
        else:
            yield from _on_ray(on_rows, stream, workers, shard, address)


def _on_ray(
    objective_for: Callable[[Segment], Objective],
    stream: Segment,
    workers: int,
    shard: str,
    address: str | None,
) -> Iterator[Scorer]:
    is_split = shard == "data"
    shards = [stream.part(slice(n, None, workers)) if is_split else stream for n in range(workers)]
    sizes = [len(part.inputs) for part in shards]

    def build(worker: int) -> Job:
        return Job(objective_for, (shards[worker],))

    def by_candidate(candidates: list[dict[str, Any]], bars: list[float]) -> Iterable[Run]:
        return pool.spread([Job(Objective.run, (params, bars)) for params in candidates])

    def by_data(candidates: list[dict[str, Any]], bars: list[float]) -> Iterator[Run]:
        for runs in zip(*pool.each([Job(_listed, (candidates,))] * workers), strict=True):
            failed = [run for run in runs if run.error]
            scores = [] if failed else [run.curve[-1] for run in runs]
            yield failed[0] if failed else Run([float(np.average(scores, weights=sizes))])

    with Pool(workers, build, address) as pool:
        pool.each([Job(bool)] * workers)  # so that all prepare their rows at the same time
        yield by_data if is_split else by_candidate


def _listed(objective: Objective, candidates: list[dict[str, Any]]) -> list[Run]:
    return [objective.run(params, []) for params in candidates]
