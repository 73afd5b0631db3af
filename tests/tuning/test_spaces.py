import dataclasses
import math
from collections import Counter

import numpy as np
import pytest

from river_shorttext.tuning import Choice, Integer, LogUniform, Uniform

GRID = ((np.arange(1200) + 0.5) / 1200).tolist()
RANGES = [
    Uniform(-3, 7),
    Uniform(0.1, 0.3),
    Uniform(np.float32(0.1), np.float32(0.3)),
    LogUniform(1e-6, 1e2),
    LogUniform(1e-300, 1e300),
    Integer(-3, 4),
    Integer(np.int64(1), np.int64(2)),
    Integer(1, 1000, log=True),
]


@pytest.mark.parametrize("dimension", RANGES, ids=repr)
def test_ranges_rise_from_bound_to_bound_in_plain_numbers(dimension):
    values = [dimension.from_unit(unit) for unit in [0.0, 1e-17, *GRID, 1 - 1e-16, 1.0]]
    assert values == sorted(values)
    assert (values[0], values[-1]) == (dimension.low, dimension.high)
    assert all(value in dimension for value in values)
    assert set(map(type, values)) == {int if isinstance(dimension, Integer) else float}


def test_real_ranges_agree_with_numpy():
    units = np.linspace(0, 1, 9)
    linear, logarithmic = Uniform(-3, 7), LogUniform(1e-6, 1e2)
    assert list(map(linear.from_unit, units)) == pytest.approx(np.linspace(-3, 7, 9))
    assert list(map(logarithmic.from_unit, units)) == pytest.approx(np.logspace(-6, 2, 9))
    assert list(map(linear.to_unit, np.linspace(-3, 7, 9))) == pytest.approx(units)
    assert list(map(logarithmic.to_unit, np.geomspace(1e-6, 1e2, 9))) == pytest.approx(units)


@pytest.mark.parametrize("dimension", [Integer(-1, 2), Choice([-1, 0, 1, 2])], ids=repr)
def test_discrete_values_get_equal_room(dimension):
    assert Counter(map(dimension.from_unit, GRID)) == dict.fromkeys([-1, 0, 1, 2], len(GRID) / 4)


def test_log_integers_give_each_decade_equal_room():
    values = map(Integer(100, 99_999, log=True).from_unit, GRID)
    digits = Counter(len(str(value)) for value in values)
    assert digits == pytest.approx(dict.fromkeys([3, 4, 5], len(GRID) / 3), abs=2)


@pytest.mark.parametrize(
    ("dimension", "values"),
    [
        (Integer(-5, 5), range(-5, 6)),
        (Integer(1, 500, log=True), range(1, 501)),
        (Choice([None, "a", {"unhashable": []}]), [None, "a", {"unhashable": []}]),
        (Choice(["only"]), ["only"]),
    ],
)
def test_discrete_values_survive_the_round_trip(dimension, values):
    assert [dimension.from_unit(dimension.to_unit(value)) for value in values] == list(values)


def test_choice_returns_the_objects_it_was_given():
    options = [[], []]
    first, last = options
    choice = Choice(options)
    options.clear()
    assert choice.from_unit(0.0) is first
    assert choice.from_unit(1.0) is last


@pytest.mark.parametrize(
    ("dimension", "value"),
    [
        (Uniform(0, 1), 1.01),
        (Uniform(0, 1), math.nan),
        (Uniform(0, 1), "0.5"),
        (LogUniform(1, 2), 0),
        (Integer(0, 3), 1.5),
        (Integer(0, 3), 4),
        (Choice(["a"]), "b"),
    ],
)
def test_foreign_values_have_no_place(dimension, value):
    assert value not in dimension
    with pytest.raises(ValueError, match="is not in"):
        dimension.to_unit(value)


@pytest.mark.parametrize(
    ("kind", "arguments", "error", "message"),
    [
        (Uniform, (1, 1), ValueError, "low < high"),
        (Uniform, (0, math.inf), ValueError, "finite"),
        (Uniform, (math.nan, 1), ValueError, "finite"),
        (Uniform, ("0", "1"), TypeError, "numbers"),
        (LogUniform, (0, 1), ValueError, "low > 0"),
        (LogUniform, (2, 1), ValueError, "low < high"),
        (Integer, (0.5, 3), TypeError, "integers"),
        (Integer, (3, 1), ValueError, "low < high"),
        (Integer, (0, 9, True), ValueError, "low > 0"),
        (Choice, ([],), ValueError, "at least one"),
        (Choice, ("abc",), TypeError, "list of options"),
        (Choice, ({"a", "b"},), TypeError, "list of options"),
        (Choice, (3,), TypeError, "list of options"),
    ],
)
def test_bad_dimensions_are_refused(kind, arguments, error, message):
    with pytest.raises(error, match=message):
        kind(*arguments)


@pytest.mark.parametrize("dimension", [*RANGES, Choice([1])], ids=repr)
def test_dimensions_are_frozen(dimension):
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(dimension, dataclasses.fields(dimension)[0].name, 0)
