"""Compare the tuners with other search methods, at equal numbers of calls.

Run with `python -m benchmarks.optimizers`. An instance is a test function under a random rotation,
with its optimum moved off centre, so that neither the axes nor the middle of the box give it away.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from benchmarks.optimizer_baselines import PSO, TPES, PlainBSO, PlainGA, RandomSearch
from river_shorttext import tuning
from river_shorttext.tuning.optimizer import Floats

Function = Callable[[Floats], Any]  # takes a point to a row, and returns a value for each
Errors = dict[str, float]  # each method's median final error in a case


def sphere(z: Floats) -> Any:
    return (z**2).sum(axis=1)


def rosenbrock(z: Floats) -> Any:
    x = z + 1
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + z[:, :-1] ** 2).sum(axis=1)


def rastrigin(z: Floats) -> Any:
    return (z**2 + 10 * (1 - np.cos(2 * np.pi * z))).sum(axis=1)


def ackley(z: Floats) -> Any:
    funnel = 20 * (1 - np.exp(-0.2 * np.sqrt((z**2).mean(axis=1))))
    return funnel + (np.e - np.exp(np.cos(2 * np.pi * z).mean(axis=1)))


# Each function has its minimum of 0 at the origin.
BOX_WIDTHS: dict[Function, float] = {
    sphere: 10.24,
    rosenbrock: 4.096,
    rastrigin: 10.24,
    ackley: 65.536,
}
TUNERS: dict[str, Callable[..., tuning.Optimizer[int]]] = {
    "BSO": tuning.BSO,
    "IM-BSO": partial(tuning.BSO, antennae=True),
    "QGA": tuning.QGA,
}
BASELINES = {"Random": RandomSearch, "PSO": PSO, "Plain BSO": PlainBSO, "Plain GA": PlainGA}
TPE_BUDGET = 100  # the cost of a TPE trial grows with the number before it


class Case(NamedTuple):
    budget: int
    dimensions: int
    function: Function

    def instance(self, seed: int) -> Function:
        """Return the function on the unit cube, shifted and rotated."""
        size = self.dimensions
        rng = np.random.default_rng([seed, size])  # not the stream that the methods draw from
        optimum = 0.5 + rng.choice([-1, 1], size) * rng.uniform(0.1, 0.4, size)
        q, r = np.linalg.qr(rng.normal(size=(size, size)))
        transform = BOX_WIDTHS[self.function] * q * np.sign(r.diagonal())
        return lambda points: self.function((points - optimum) @ transform)


CASES = [Case(*case) for case in product([30, 100, 5000], [4, 30], BOX_WIDTHS)]


def final_error(method: Callable[..., tuning.Optimizer[int]], case: Case, seed: int) -> float:
    objective = case.instance(seed)
    space = dict.fromkeys(range(case.dimensions), tuning.Uniform(0, 1))
    optimizer = method(space, budget=case.budget, seed=seed)
    while not optimizer.done:
        points = np.array([list(params.values()) for params in optimizer.ask()])
        optimizer.tell(objective(points).tolist())
    return optimizer.best_score


def measure(case: Case, seeds: range) -> Errors:
    """TPE counts with whichever of its settings turns out best in this case."""

    def median(method: Callable[..., tuning.Optimizer[int]]) -> float:
        return float(np.median([final_error(method, case, seed) for seed in seeds]))

    errors = {name: median(method) for name, method in (TUNERS | BASELINES).items()}
    if case.budget <= TPE_BUDGET:
        errors["TPE"], *others = map(median, TPES)
        errors["Best TPE"] = min(errors["TPE"], *others)
    return errors


def tally(results: Iterable[Errors], tuner: str, rival: str) -> str:
    wins = [errors[tuner] < errors[rival] for errors in results if rival in errors]
    return f"{sum(wins)} of {len(wins)}" if wins else ""


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(caption: str, columns: Sequence[str]) -> None:
    print(f"{caption}\n")
    print_row(columns)
    print_row("---" for _ in columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=20, help="for each case")
    parser.add_argument("--first", type=int, default=100, help="the seed of the first instance")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.instances)

    rivals = [*BASELINES, "TPE", "Best TPE"]
    methods = [*TUNERS, *rivals]
    print_header(
        f"Median final error over {len(seeds)} instances. The optimum is 0.",
        ["Calls", "Dimensions", "Function", *methods],
    )
    results: dict[int, list[Errors]] = {}
    for case in CASES:
        results.setdefault(case.budget, []).append(errors := measure(case, seeds))
        medians = [f"{errors[name]:.4g}" if name in errors else "" for name in methods]
        print_row([case.budget, case.dimensions, case.function.__name__.title(), *medians])

    print_header("\nCases in which the tuner's median is lower.", ["Calls", "Tuner", *rivals])
    for budget, tuner in product(results, TUNERS):
        print_row([budget, tuner, *(tally(results[budget], tuner, rival) for rival in rivals)])


if __name__ == "__main__":
    main()
