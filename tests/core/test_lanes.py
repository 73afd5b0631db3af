import numba
import numpy as np
import pytest

from river_shorttext.core.lanes import LANES, exp, largest, load, log, one_at, store, total, totals


@numba.njit
def apply(x, logs, exps):
    for at in range(0, len(x), LANES):
        store(logs, at, log(load(x, at)))
        store(exps, at, exp(load(logs, at)))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 5e-7), (np.float64, 1e-15)])
def test_log_and_exp_match_numpy(dtype, tolerance):
    x = np.exp(np.random.default_rng(0).uniform(-40, 40, 8000)).astype(dtype)
    logs, exps = np.empty_like(x), np.empty_like(x)
    apply(x, logs, exps)
    np.testing.assert_allclose(logs, np.log(x.astype(float)), rtol=tolerance, atol=tolerance)
    np.testing.assert_allclose(exps, np.exp(logs.astype(float)), rtol=10 * tolerance)


def test_totals_sum_each_run():
    @numba.njit
    def sum_runs(x, out):
        store(out, 0, totals(x, 3))

    x, out = np.random.default_rng(0).normal(size=3 + LANES**2), np.empty(LANES)
    sum_runs(x, out)
    np.testing.assert_allclose(out, x[3:].reshape(LANES, LANES).sum(axis=1))


def test_reductions_and_bounds_checks():
    @numba.njit(boundscheck=True)
    def summarise(x, at):
        lanes = load(x, at)
        return total(lanes), largest(lanes), total(lanes * one_at(2))

    x = np.array([9.0, 1, -2, 3, 8, 5, 6, 7, 4])
    assert summarise(x, 1) == (32, 8, 3)
    with pytest.raises(IndexError):
        summarise(x, 2)
