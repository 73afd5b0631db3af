"""Ray actors that each hold one object, and are replaced when they are lost."""

import collections
import contextlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from river_shorttext.distributed import clusters
from river_shorttext.distributed import worker as worker_module

_ATTEMPTS = 4
# A share of a CPU keeps actors off nodes that offer none, yet lets survivors take in the lost.
_PLACEMENT = {"num_cpus": 0.1, "scheduling_strategy": "SPREAD"}


class WorkersLostError(RuntimeError):
    """No worker could be had, or workers kept dying on the same job."""


class Job(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()


@dataclass
class Traffic:
    """Totals over a pool's jobs."""

    jobs: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0
    worker_seconds: float = 0.0  # of processor time


class Pool:
    """Worker `i` holds what `build(i)` makes, and each job's function gets that first.

    Ray's own restarts would answer from a blank object. Here a lost worker is built anew from the
    driver's present state and given its job again, so each job's result counts exactly once.
    """

    def __init__(
        self,
        size: int,
        build: Callable[[int], Job],
        address: str | None = None,
        timeout: float = 120,
    ) -> None:
        self.build, self.timeout, self.traffic = build, timeout, Traffic()
        self.actors: list[Any] = [None] * size
        self._built = [False] * size
        self._latest_loss: Exception | None = None
        with contextlib.ExitStack() as resources:
            self._ray = resources.enter_context(clusters.cluster(address))
            self._ray.cloudpickle.register_pickle_by_value(worker_module)
            resources.callback(self._dismiss, range(size))
            self._recruit(range(size))
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def each(self, jobs: Sequence[Job]) -> list[Any]:
        """Give job `i` to worker `i`."""
        return list(self._run(jobs))

    def spread(self, jobs: Sequence[Job]) -> Iterator[Any]:
        """Give each job to the next free worker, and yield the results in order."""
        return self._run(jobs)

    def _run(self, jobs: Sequence[Job]) -> Iterator[Any]:
        waiting, attempts = collections.deque(range(len(jobs))), [0] * len(jobs)
        running: dict[Any, tuple[int, int]] = {}
        results: dict[int, Any] = {}

        def start(worker: int, job: int) -> None:
            attempts[job] += 1
            if attempts[job] > _ATTEMPTS:
                raise WorkersLostError(
                    f"{_ATTEMPTS} workers in a row died on the same job; Ray says of the last: "
                    f"{self._latest_loss}"
                ) from self._latest_loss
            running[self._submit(worker, jobs[job])] = worker, job

        try:
            for worker in range(min(len(self.actors), len(jobs))):
                start(worker, waiting.popleft())
            for wanted in range(len(jobs)):
                while wanted not in results:
                    [done], _ = self._ray.wait(list(running))
                    # If this raises, the worker still counts as running, and so is dismissed.
                    alive = self._collect(done, running[done][1], results)
                    worker, job = running.pop(done)
                    if not alive:
                        self._dismiss([worker])
                        start(worker, job)
                    elif waiting:
                        start(worker, waiting.popleft())
                yield results.pop(wanted)
        finally:
            self._dismiss([worker for worker, _ in running.values()])

    def _submit(self, worker: int, job: Job) -> Any:
        self._recruit([worker])
        build, payload = None if self._built[worker] else _dumps(self.build(worker)), _dumps(job)
        self._built[worker] = True
        self.traffic.bytes_sent += len(build or b"") + len(payload)
        return self.actors[worker].run.remote(build, payload)

    def _collect(self, reference: Any, job: int, results: dict[int, Any]) -> bool:
        """Store a job's result. False if its worker was lost."""
        try:
            payload, seconds = self._ray.get(reference)
        except self._ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, ImportError):
                error.cause.add_note("This happened in a Ray worker; install it on every node.")
            raise error.cause from error
        except self._ray.exceptions.RayError as error:
            self._latest_loss = error
            return False
        results[job] = pickle.loads(payload)
        self.traffic.jobs += 1
        self.traffic.bytes_received += len(payload)
        self.traffic.worker_seconds += seconds
        return True

    def _recruit(self, workers: Sequence[int]) -> None:
        if not (absent := [worker for worker in workers if self.actors[worker] is None]):
            return
        for worker in absent:
            self.actors[worker] = self._ray.remote(**_PLACEMENT)(worker_module.Worker).remote()
        # Variables may hold secrets, so they never go to someone else's cluster.
        here = worker_module.Surroundings.here(with_variables=clusters.is_private())
        greetings = [self.actors[worker].settle.remote(here) for worker in absent]
        if self._ray.wait(greetings, num_returns=len(absent), timeout=self.timeout)[1]:
            self._dismiss(absent)
            raise WorkersLostError(
                f"no Ray worker came up within {self.timeout:g} s; check that the cluster has a "
                "node with a free CPU"
            )

    def _dismiss(self, workers: Sequence[int]) -> None:
        for worker in workers:
            if self.actors[worker] is not None and self._ray.is_initialized():
                self._ray.kill(self.actors[worker])
            self.actors[worker], self._built[worker] = None, False


def _dumps(value: Any) -> bytes:
    from ray import cloudpickle

    dumped: bytes = cloudpickle.dumps(value, protocol=5)
    return dumped
