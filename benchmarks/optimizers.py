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
import optuna

from benchmarks.optimizer_baselines import PSO, PlainBSO, PlainGA, RandomSearch
from river_shorttext import tuning
from river_shorttext.tuning.optimizer import Floats

Function = Callable[[Floats], Any]  # takes a point to a row, and returns a value for each
Errors = dict[str, list[float]]  # each method's final error on each instance of a case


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
    "BSO, no antennae": partial(tuning.BSO, antennae=False),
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


CASES = [Case(*case) for case in product([100, 5000], [4, 30], BOX_WIDTHS)]


def final_error(method: Callable[..., tuning.Optimizer[int]], case: Case, seed: int) -> float:
    objective = case.instance(seed)
    space = dict.fromkeys(range(case.dimensions), tuning.Uniform(0, 1))
    optimizer = method(space, budget=case.budget, seed=seed)
    while not optimizer.done:
        points = np.array([list(params.values()) for params in optimizer.ask()])
        optimizer.tell(objective(points).tolist())
    return optimizer.best_score


def final_tpe_error(case: Case, seed: int) -> float:
    objective = case.instance(seed)

    def score(trial: optuna.Trial) -> float:
        point = [trial.suggest_float(str(axis), 0, 1) for axis in range(case.dimensions)]
        return float(objective(np.array([point]))[0])

    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(score, n_trials=case.budget)
    return study.best_value


def measure(case: Case, seeds: range, tpe_seeds: range) -> Errors:
    errors = {
        name: [final_error(method, case, seed) for seed in seeds]
        for name, method in (TUNERS | BASELINES).items()
    }
    if case.budget == TPE_BUDGET and tpe_seeds:
        errors["TPE"] = [final_tpe_error(case, seed) for seed in tpe_seeds]
    return errors


def tally(results: Iterable[Errors], tuner: str, baseline: str) -> str:
    """Count the cases where the tuner has the lower median on the instances that both ran."""
    wins = [
        np.median(errors[tuner][: len(errors[baseline])]) < np.median(errors[baseline])
        for errors in results
        if baseline in errors
    ]
    return f"{sum(wins)} of {len(wins)}"


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(caption: str, columns: Sequence[str]) -> None:
    print(f"{caption}\n")
    print_row(columns)
    print_row("---" for _ in columns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=30, help="for each case")
    parser.add_argument("--tpe-instances", type=int, default=30, help="how many of them TPE runs")
    args = parser.parse_args()
    seeds = range(args.instances)
    tpe_seeds = seeds[: args.tpe_instances]
    optuna.logging.set_verbosity(optuna.logging.WARNING)

    rivals = [*BASELINES, "TPE"]
    methods = [*TUNERS, *rivals]
    print_header(
        f"Median final error over {len(seeds)} instances ({len(tpe_seeds)} for the default TPE "
        f"of Optuna {optuna.__version__}). The optimum is 0.",
        ["Calls", "Dimensions", "Function", *methods],
    )
    results = []
    for case in CASES:
        errors = measure(case, seeds, tpe_seeds)
        results.append(errors)
        medians = [f"{np.median(errors[name]):.4g}" if name in errors else "" for name in methods]
        print_row([case.budget, case.dimensions, case.function.__name__.title(), *medians])

    print_header(
        "\nCases in which the tuner's median is lower, on the instances that both ran.",
        ["Tuner", *rivals],
    )
    for tuner in TUNERS:
        print_row([tuner, *(tally(results, tuner, rival) for rival in rivals)])


if __name__ == "__main__":
    main()
