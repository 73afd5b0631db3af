import itertools
import math
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from river_shorttext import tuning
from river_shorttext.tuning import BSO, QGA, Choice, Integer, LogUniform, Uniform
from tests.tuning import reference_optimizers as reference

pytestmark = pytest.mark.filterwarnings("error")

CUBE = dict.fromkeys(range(4), Uniform(0, 1))
MIXED = {
    ("step", "rate"): LogUniform(1e-4, 10),
    "shift": Uniform(-1, 1),
    7: Integer(1, 9),
    None: Choice(["a", "b", "c"]),
}


@pytest.fixture(params=[BSO, partial(BSO, antennae=True), QGA], ids=["bso", "im-bso", "qga"])
def method(request):
    return request.param


def bowl(params):
    return math.dist([params[axis] for axis in CUBE], [0.15, 0.8, 0.3, 0.9]) ** 2


def points(optimizer):
    return np.array([list(trial.params.values()) for trial in optimizer.history])


def finished(optimizer, function=bowl):
    optimizer.run(function)
    return optimizer


@pytest.mark.parametrize("antennae", [True, False])
@pytest.mark.parametrize(("budget", "seed"), [(100, 0), (100, 1), (2500, 2)])
def test_bso_follows_the_reference(budget, seed, antennae):
    path = points(finished(BSO(CUBE, budget, seed=seed, antennae=antennae)))
    expected = reference.bso(bowl, len(CUBE), budget, seed, antennae)
    np.testing.assert_allclose(path[:1000], expected[:1000], atol=1e-9)


@pytest.mark.parametrize(("budget", "seed"), [(100, 0), (100, 1), (900, 2)])
def test_qga_follows_the_reference(budget, seed):
    path = points(finished(QGA(CUBE, budget, seed=seed)))
    np.testing.assert_allclose(path, reference.qga(bowl, len(CUBE), budget, seed), atol=1e-9)


def test_beats_random_search(method):
    ours = [method(CUBE, budget=200, seed=seed).run(bowl).score for seed in range(10)]
    random = [min(map(bowl, draws)) for draws in np.random.default_rng(0).random((10, 200, 4))]
    assert np.median(ours) < np.median(random) / 5


def test_solves_a_mixed_space(method):
    def error(params):
        assert all(params[name] in dimension for name, dimension in MIXED.items())
        real_part = abs(math.log10(params["step", "rate"]) + 2) + abs(params["shift"])
        return real_part + abs(params[7] - 4) + (params[None] != "b")

    best = method(MIXED, budget=1000).run(error).params
    assert (best[7], best[None]) == (4, "b")
    assert best["step", "rate"] == pytest.approx(0.01, rel=0.1)


def test_spends_exactly_the_budget_and_records_every_call(method):
    for budget in range(1, 45):
        calls = []
        optimizer = method(CUBE, budget)
        best = optimizer.run(lambda params, calls=calls: calls.append(params) or bowl(params))
        assert len(calls) == budget
        assert optimizer.history == [(params, bowl(params)) for params in calls]
        assert best == min(optimizer.history, key=lambda trial: trial.score)
        assert best == (optimizer.best_params, optimizer.best_score)


def test_a_seed_fixes_the_search(method):
    first, again, other = (finished(method(CUBE, seed=seed)).history for seed in (1, 1, 2))
    assert first == again != other


def test_maximising_mirrors_minimising(method):
    mirrored = finished(method(CUBE, maximize=True), lambda params: -bowl(params))
    plain = finished(method(CUBE))
    np.testing.assert_array_equal(points(mirrored), points(plain))
    assert mirrored.best == (plain.best_params, -plain.best_score)


def test_the_first_batch_is_a_latin_hypercube(method):
    batch = method(CUBE, budget=5000).ask()
    for axis in CUBE:
        assert sorted(int(params[axis] * len(batch)) for params in batch) == [*range(len(batch))]


def test_a_warm_start_is_scored_first_and_exactly(method):
    start = {("step", "rate"): 0.003, "shift": 0.1, 7: 9, None: "a"}
    optimizer = finished(method(MIXED, start=start), lambda params: float(params != start))
    assert optimizer.history[0] == optimizer.best == (start, 0)


def test_a_partial_start_narrows_only_its_own_names(method):
    batch = method(CUBE, budget=5000, start={0: 0.1}).ask()
    assert max(params[0] for params in batch) <= 0.35
    assert max(params[1] for params in batch) > 0.9


@pytest.mark.parametrize("sign", [1, -1])
def test_stops_with_the_batch_that_reaches_the_target(method, sign):
    optimizer = method(CUBE, budget=1000, maximize=sign < 0, target=sign * 0.01)
    reached = []
    while not optimizer.done:
        errors = [bowl(params) for params in optimizer.ask()]
        optimizer.tell(sign * error for error in errors)
        reached.append(min(errors) <= 0.01)
    assert reached.index(True) == len(reached) - 1 > 0


def test_the_time_limit_runs_from_the_first_ask(method, monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(tuning.optimizer, "time", clock)
    optimizer = method(CUBE, time_limit=10)
    clock.now = 100
    for seconds, done in [(9, False), (1, True)]:
        batch = optimizer.ask()
        clock.now += seconds
        optimizer.tell(map(bowl, batch))
        assert optimizer.done is done


@pytest.mark.parametrize("maximize", [False, True])
def test_extreme_scores_are_ranked_with_nan_last(method, maximize):
    extremes = [math.nan, math.inf, -math.inf, 1e308, -1e308, 5e-324, 0.0]
    rng = np.random.default_rng(0)
    for pool in itertools.combinations_with_replacement(extremes, 2):
        optimizer = method(CUBE, budget=40, maximize=maximize)
        optimizer.run(lambda _, pool=pool: rng.choice(pool))
        numbers = [score for _, score in optimizer.history if not math.isnan(score)]
        expected = (max if maximize else min)(numbers, default=math.nan)
        np.testing.assert_equal(optimizer.best_score, expected)
        assert ((points(optimizer) >= 0) & (points(optimizer) <= 1)).all()


def test_nan_does_not_reach_a_target(method):
    optimizer = finished(method(CUBE, target=sys.float_info.max), lambda _: math.nan)
    assert len(optimizer.history) == optimizer.budget


def test_the_search_leaves_a_failing_region(method):
    optimizer = method(CUBE, budget=500)
    optimizer.run(lambda params: math.nan if params[0] > 0.4 else bowl(params))
    assert optimizer.best_score < 0.01
    assert (points(optimizer)[-100:, 0] > 0.4).mean() < 0.1


def test_misuse_is_refused_and_changes_nothing(method):
    optimizer = method(CUBE, budget=40)
    with pytest.raises(RuntimeError, match="nothing has been scored"):
        _ = optimizer.best_params
    while not optimizer.done:
        with pytest.raises(RuntimeError, match="call ask"):
            optimizer.tell([0.0])
        optimizer.ask()[0].clear()
        scores = [bowl(params) for params in optimizer.ask()]
        for wrong_length in (scores[1:], [*scores, 0.0]):
            with pytest.raises(ValueError, match=f"has {len(scores)} candidates"):
                optimizer.tell(wrong_length)
        for wrong_type in (0.5, [*scores[1:], None], [*scores[1:], "1"], dict(enumerate(scores))):
            with pytest.raises(TypeError, match="score"):
                optimizer.tell(wrong_type)
        optimizer.tell(np.array(scores))
        optimizer.best_params.clear()
    with pytest.raises(RuntimeError, match="is done"):
        optimizer.ask()
    assert optimizer.history == finished(method(CUBE, budget=40)).history


def test_run_resumes_after_the_function_raises(method):
    calls = itertools.count()
    optimizer = method(CUBE)
    with pytest.raises(ZeroDivisionError):
        optimizer.run(lambda params: 1 / 0 if next(calls) == 20 else bowl(params))
    assert finished(optimizer).history == finished(method(CUBE)).history


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"space": {}}, ValueError, "empty"),
        ({"space": [Uniform(0, 1)]}, TypeError, "dict from names"),
        ({"space": {"x": (0, 1)}}, TypeError, r"space\['x'\]"),
        ({"budget": 0}, ValueError, "budget"),
        ({"budget": 10.5}, TypeError, "budget"),
        ({"target": math.nan}, ValueError, "target"),
        ({"time_limit": 0}, ValueError, "time_limit"),
        ({"start": [0.5]}, TypeError, "start"),
        ({"start": {"typo": 0.5}}, ValueError, "typo"),
        ({"start": {0: 2}}, ValueError, r"start\[0\] is 2"),
    ],
)
def test_bad_arguments_are_refused(method, arguments, error, message):
    with pytest.raises(error, match=message):
        method(**{"space": CUBE} | arguments)
