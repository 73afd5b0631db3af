"""The dimensions of a search space. Each maps the unit interval to a parameter's values."""

import abc
import math
from collections.abc import Iterable, Set
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar


class Dimension(abc.ABC):
    """The values that one parameter may take. `value in dimension` tests for one."""

    @abc.abstractmethod
    def __contains__(self, value: Any) -> bool: ...

    @abc.abstractmethod
    def from_unit(self, unit: float) -> Any:
        """Return the value at `unit`, which runs from 0 to 1 with both ends included."""

    def to_unit(self, value: Any) -> float:
        """Return the place of `value` in the unit interval, which `from_unit` maps back."""
        if value not in self:
            raise ValueError(f"{value!r} is not in {self!r}")
        return self._locate(value)

    @abc.abstractmethod
    def _locate(self, value: Any) -> float: ...


@dataclass(frozen=True)
class Uniform(Dimension):
    """Real numbers, evenly spread.

    Parameters
    ----------
    low
        The smallest value.
    high
        The largest value.

    Examples
    --------
    >>> from river_shorttext import tuning
    >>> tuning.Uniform(-2, 2).from_unit(0.75)
    1.0
    """

    low: float
    high: float
    log: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not (isinstance(self.low, Real) and isinstance(self.high, Real)):
            raise TypeError(f"{self!r} needs numbers as bounds")
        if not 0 < self.high - self.low < math.inf:
            raise ValueError(f"{self!r} needs finite bounds with low < high")
        if self.log and self.low <= 0:
            raise ValueError(f"{self!r} needs low > 0; use Uniform for a range that holds zero")

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, Real) and self.low <= float(value) <= self.high

    def from_unit(self, unit: float) -> float:
        return _interpolate(unit, self.low, self.high, self.log)

    def _locate(self, value: float) -> float:
        return _fraction(value, self.low, self.high, self.log)


@dataclass(frozen=True)
class LogUniform(Uniform):
    """Positive real numbers, with equal room for each order of magnitude.

    Parameters
    ----------
    low
        The smallest value, above zero.
    high
        The largest value.

    Examples
    --------
    >>> from river_shorttext import tuning
    >>> round(tuning.LogUniform(1e-4, 1).from_unit(0.5), 6)
    0.01
    """

    log = True


@dataclass(frozen=True)
class Integer(Dimension):
    """Whole numbers.

    Parameters
    ----------
    low
        The smallest value.
    high
        The largest value, which is included.
    log
        Whether to give equal room to each order of magnitude rather than to each number.

    Examples
    --------
    >>> from river_shorttext import tuning
    >>> [tuning.Integer(1, 3).from_unit(unit) for unit in (0, 0.3, 0.4, 0.7, 1)]
    [1, 1, 2, 3, 3]
    >>> tuning.Integer(10, 1000, log=True).from_unit(0.5)
    97
    """

    low: int
    high: int
    log: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.low, Integral) and isinstance(self.high, Integral)):
            raise TypeError(f"{self!r} needs integers as bounds")
        if self.low >= self.high:
            raise ValueError(f"{self!r} needs low < high")
        if self.log and self.low <= 0:
            raise ValueError(f"{self!r} needs low > 0 on a log scale")

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, Integral) and self.low <= int(value) <= self.high

    def from_unit(self, unit: float) -> int:
        nearest = round(_interpolate(unit, *self._edges, log=self.log))
        return int(min(max(nearest, self.low), self.high))

    def _locate(self, value: int) -> float:
        return _fraction(value, *self._edges, log=self.log)

    @property
    def _edges(self) -> tuple[float, float]:
        # Without the margins, rounding would give the two bounds half the room of the others.
        return self.low - 0.5, self.high + 0.5


@dataclass(frozen=True, init=False)
class Choice(Dimension):
    """One of several objects of any kind.

    Parameters
    ----------
    options
        The objects. The search takes neighbours to be alike, so sort them if they have an order.

    Examples
    --------
    >>> from river_shorttext import tuning
    >>> tuning.Choice(["log", "hinge"]).from_unit(0.9)
    'hinge'
    """

    options: tuple[Any, ...]

    def __init__(self, options: Iterable[Any]) -> None:
        # A set's order differs between processes, and the result for a seed would too.
        if isinstance(options, str | bytes | Set) or not isinstance(options, Iterable):
            raise TypeError(f"Choice needs a list of options, got {options!r}")
        object.__setattr__(self, "options", tuple(options))
        if not self.options:
            raise ValueError("Choice needs at least one option")

    def __contains__(self, value: Any) -> bool:
        return value in self.options

    def from_unit(self, unit: float) -> Any:
        count = len(self.options)
        return self.options[min(int(unit * count), count - 1)]

    def _locate(self, value: Any) -> float:
        return (self.options.index(value) + 0.5) / len(self.options)


def _interpolate(unit: float, low: float, high: float, log: bool) -> float:
    """Return the number a fraction `unit` of the way from `low` to `high`, never beyond them."""
    value = low ** (1 - unit) * high**unit if log else low * (1 - unit) + high * unit
    return float(low if value < low else high if value > high else value)


def _fraction(value: float, low: float, high: float, log: bool) -> float:
    """Invert `_interpolate`."""
    if log:
        value, low, high = math.log(value), math.log(low), math.log(high)
    return float((value - low) / (high - low))
