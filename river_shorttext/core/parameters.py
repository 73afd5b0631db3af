"""An estimator's parameters: reading them, and making sure that a new value is never ignored."""

import contextlib
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar

C = TypeVar("C", bound=type)


def parameters_of(thing: Any) -> dict[str, Any]:
    """The arguments that build `thing` anew. It keeps each under the argument's own name."""
    return {name: getattr(thing, name) for name in inspect.signature(type(thing)).parameters}


def guard_parameters(*mutable: str, derived: Collection[str] = ()) -> Callable[[C], C]:
    """Let the `mutable` parameters of a class be set or mutated, and refuse to set the others.

    The constructor checks a new value, and works out the attributes that are `derived` from it.
    Setting any attribute becomes slower, so the `_one` methods set none on the estimator itself.
    """

    def decorate(kind: C) -> C:
        names = inspect.signature(kind).parameters.keys()

        def set_attribute(instance: Any, name: str, value: Any) -> None:
            # Until every parameter is there, the constructor is still at work.
            if name not in names or not all(hasattr(instance, each) for each in names):
                object.__setattr__(instance, name, value)
            elif name in mutable:
                with getattr(instance, "write_lock", contextlib.nullcontext()):
                    given = {each: getattr(instance, each) for each in names}
                    fresh = kind(**given | {name: value})
                    with getattr(instance, "gate", contextlib.nullcontext()):
                        for each in (*derived, name):  # a derived one may refuse
                            object.__setattr__(instance, each, getattr(fresh, each))
            elif value != getattr(instance, name):
                raise AttributeError(
                    f"{name} cannot change once a {kind.__name__} is built; "
                    f"make another with clone({{{name!r}: ...}})"
                )

        kind.__setattr__ = set_attribute  # type: ignore[assignment]
        kind._mutable_attributes = property(lambda _: set(mutable))  # type: ignore[attr-defined]
        return kind

    return decorate


class ReadOnlyDict(Mapping[Any, Any]):
    """For a parameter whose items would otherwise be set with no effect. This one pickles."""

    def __init__(self, items: Mapping[Any, Any]) -> None:
        self._items = dict(items)

    def __getitem__(self, key: Any) -> Any:
        return self._items[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __or__(self, other: Mapping[Any, Any]) -> dict[Any, Any]:
        return {**self._items, **other}

    def __repr__(self) -> str:
        return repr(self._items)
