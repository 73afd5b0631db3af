"""Ray actors that each hold one object, and are replaced when they are lost."""

import collections
import contextlib
import math
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

from river_shorttext.distributed import clusters
from river_shorttext.distributed import worker as worker_module

_ATTEMPTS = 4

T = TypeVar("T")


class WorkersLostError(RuntimeError):
    """No worker could be had, or workers kept dying on the same job."""


class _Lost(Exception):
    """A worker died, or a result that it held is gone."""


class Job(NamedTuple):
    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    inputs: Sequence[Any] = ()  # Ray's references to more arguments, which bypass the driver


@dataclass
class Traffic:
    """Totals over the jobs of a `Sharded` model's workers.

    Attributes
    ----------
    jobs
        How many have finished.
    bytes_sent, bytes_received
        What the driver has sent to the workers, and fetched from them.
    bytes_relayed
        What jobs have read from Ray's object store, such as other jobs' results.
    worker_seconds
        The processor time of all jobs.
    """

    jobs: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0
    bytes_relayed: int = 0
    worker_seconds: float = 0.0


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
        self._receipts: collections.deque[Any] = collections.deque()
        with contextlib.ExitStack() as resources:
            self.ray = resources.enter_context(clusters.cluster(address))
            self.ray.cloudpickle.register_pickle_by_value(worker_module)
            resources.callback(self._stop, range(size))
            self._start(range(size))
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def submit(self, worker: int, job: Job, split: int = 0) -> list[Any]:
        """Queue a job, within `retrying`. Return references to its result, or its `split` items."""
        self._start([worker])
        build = None if self._built[worker] else _dumps(self.build(worker)[:2])
        self._built[worker], payload = True, _dumps(job[:2])
        self.traffic.bytes_sent += len(build or b"") + len(payload)
        run = self.actors[worker].run.options(num_returns=max(split, 1) + 1)
        *made, receipt = run.remote(build, payload, split, *job.inputs)
        self._receipts.append(receipt)
        return list(made)

    def share(self, value: Any) -> Any:
        """A reference to an input for several jobs."""
        self.traffic.bytes_sent += len(payload := _dumps(value))
        return self.ray.put(payload)

    def fetch(self, output: Any) -> Any:
        self.wait()
        self.traffic.bytes_received += len(payload := self._get(output))
        return pickle.loads(payload)

    def wait(self, pending: int = 0) -> None:
        """Wait for all but the latest jobs."""
        while len(self._receipts) > pending:
            seconds, relayed, failure = self._get(self._receipts.popleft())
            if failure:
                error, trace = failure
                if isinstance(error, ImportError):
                    error.add_note("This happened in a Ray worker; install it on every node.")
                raise error from RuntimeError(f"in a Ray worker:\n{trace}")
            self.traffic.jobs += 1
            self.traffic.bytes_relayed += relayed
            self.traffic.worker_seconds += seconds

    def retrying(self, work: Callable[[], T]) -> T:
        """Do work whose jobs depend on each other. If a worker is lost, all start it again."""
        attempt = 0
        while True:
            attempt += 1
            try:
                result = work()
                self.wait()
                return result
            except BaseException as error:
                self._stop(range(len(self.actors)))
                self._receipts.clear()
                _raise_unless_retrying(error, attempt)

    def spread(self, jobs: Sequence[Job]) -> Iterator[Any]:
        """Give each job to the next free worker, job `i` first to worker `i`. Yield in order."""
        waiting, attempts = collections.deque(range(len(jobs))), collections.Counter[int]()
        running: dict[Any, tuple[int, int, Any]] = {}
        results: dict[int, Any] = {}

        def start(worker: int, job: int) -> None:
            attempts[job] += 1
            [output] = self.submit(worker, jobs[job])
            running[output] = worker, job, self._receipts.pop()

        try:
            for worker in range(min(len(self.actors), len(jobs))):
                start(worker, waiting.popleft())
            for wanted in range(len(jobs)):
                while wanted not in results:
                    [done], _ = self.ray.wait(list(running))
                    worker, job, receipt = running[done]
                    try:
                        self._receipts.append(receipt)
                        results[job] = self.fetch(done)
                    except _Lost as error:
                        self._stop([worker])
                        _raise_unless_retrying(error, attempts[job])
                        waiting.appendleft(job)
                    del running[done]
                    if waiting:
                        start(worker, waiting.popleft())
                yield results.pop(wanted)
        finally:
            self._stop([worker for worker, *_ in running.values()])

    def each(self, jobs: Sequence[Job]) -> list[Any]:
        return list(self.spread(jobs))

    def _get(self, reference: Any) -> Any:
        errors = self.ray.exceptions
        try:
            return self.ray.get(reference)
        except errors.RayError as error:
            cause = error.cause if isinstance(error, errors.RayTaskError) else error
            if isinstance(cause, errors.RayError):  # perhaps that of a job's input
                raise _Lost from cause
            raise cause from error

    def _start(self, workers: Sequence[int]) -> None:
        if not (absent := [worker for worker in workers if self.actors[worker] is None]):
            return
        for worker in absent:
            actor_class = self.ray.remote(**self._placement(worker))(worker_module.Worker)
            self.actors[worker] = actor_class.remote()
        # Variables may hold secrets, so they never go to someone else's cluster.
        here = worker_module.Surroundings.here(with_variables=clusters.is_private())
        ready = [self.actors[worker].settle.remote(here) for worker in absent]
        if self.ray.wait(ready, num_returns=len(absent), timeout=self.timeout)[1]:
            self._stop(absent)
            raise WorkersLostError(
                f"no Ray worker came up within {self.timeout:g} s; check that the cluster has a "
                "node with a free CPU"
            )

    def _placement(self, worker: int) -> dict[str, Any]:
        """Workers are dealt to the CPUs, but reserve none: Ray Data needs those to read."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        cpus = sorted(
            (cpu, node["NodeID"])
            for node in self.ray.nodes()
            for cpu in range(math.ceil(node["Alive"] * node["Resources"].get("CPU", 0)))
        )
        if not cpus:
            return {"num_cpus": 0.1}  # it waits for a node
        on_node = NodeAffinitySchedulingStrategy(cpus[worker % len(cpus)][1], soft=True)
        return {"num_cpus": 0, "scheduling_strategy": on_node}

    def _stop(self, workers: Sequence[int]) -> None:
        for worker in workers:
            if self.actors[worker] is not None and self.ray.is_initialized():
                self.ray.kill(self.actors[worker])
            self.actors[worker], self._built[worker] = None, False


def _raise_unless_retrying(error: BaseException, attempt: int) -> None:
    if not isinstance(error, _Lost):
        raise error
    if attempt >= _ATTEMPTS:
        raise WorkersLostError(
            f"{_ATTEMPTS} workers in a row died on the same job; Ray says of the last: "
            f"{error.__cause__}"
        ) from error.__cause__


def _dumps(value: Any) -> bytes:
    from ray import cloudpickle

    dumped: bytes = cloudpickle.dumps(value, protocol=5)
    return dumped
