"""From a nested search space to flat names, and from flat values to River's `clone` argument."""

import difflib
from collections.abc import Mapping
from typing import Any, TypeVar

from river import base, compose

from river_shorttext.core.checks import describe
from river_shorttext.tuning.spaces import Dimension

Path = tuple[str, ...]
Model = TypeVar("Model", bound=base.Estimator)


def flatten(model: object, space: Any, path: Path = ()) -> dict[Path, Dimension]:
    """Each dimension under the path of names that leads to it. Every name is checked."""
    where = "space" + "".join(f"[{name!r}]" for name in path)
    if isinstance(space, Dimension) and path:
        return {path: space}
    if not isinstance(space, Mapping):
        raise TypeError(
            f"{where} must be a dict, a Uniform, LogUniform, Integer or Choice, "
            f"not {describe(space)}"
        )
    if not isinstance(model, base.Base):
        raise ValueError(f"{where} is {describe(model)} in the model, which has no parameters")
    flat: dict[Path, Dimension] = {}
    known = children(model)
    for name, inner in space.items():
        if name not in known:
            close = difflib.get_close_matches(str(name), known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(known)}"
            raise ValueError(f"{where} names {name!r}, which {model} does not have; {hint}")
        flat |= flatten(known[name], inner, (*path, name))
    return flat


def nest(model: base.Base, values: Mapping[Path, Any]) -> dict[str, Any]:
    """What `model.clone` needs to take on these values."""
    nested, known = {}, children(model)
    for name in dict.fromkeys(path[0] for path in values):
        inner = {path[1:]: value for path, value in values.items() if path[0] == name}
        if () in inner:
            nested[name] = inner[()]
        elif isinstance(model, compose.Pipeline | compose.TransformerUnion):
            nested[name] = nest(known[name], inner)
        else:  # given a bare dict, River would put the dict itself in the estimator's place
            nested[name] = type(known[name]), nest(known[name], inner)
    return nested


def build(model: Model, params: dict[str, Any]) -> Model:
    """A fresh model. The second clone copies any step that came from a `Choice`."""
    return model.clone(params).clone()


def children(model: base.Base) -> Mapping[str, Any]:
    """A pipeline's steps, a union's members or an estimator's parameters, by name."""
    if isinstance(model, compose.Pipeline):
        return model.steps
    if isinstance(model, compose.TransformerUnion):
        return model.transformers
    return {name: getattr(model, name, value) for name, value in model._get_params().items()}
