"""Turning a model into JSON values and arrays, and back.

Anything but a scalar or a list becomes an object with one key, which says what it is.
"""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from river import compose

from river_shorttext import embedding, models, text
from river_shorttext.core.arrays import Array
from river_shorttext.core.checks import describe
from river_shorttext.core.parameters import ReadOnlyDict, parameters_of
from river_shorttext.core.state import Stateful
from river_shorttext.features.pipeline import Pipeline
from river_shorttext.features.transformer import TransformerUnion
from river_shorttext.models.table_model import TableModel
from river_shorttext.persistence import own_encoders
from river_shorttext.persistence.container import can_hold

_SCALARS = {str, int, float, bool, type(None)}
_NUMPY_SCALARS = {t.name: np.dtype(t.name).type for t in map(np.dtype, "?bhiqBHIQefd")}
_NUMPY_SCALARS["str"] = np.str_
_COMPOSITES = {
    "Pipeline": Pipeline,
    "TransformerUnion": TransformerUnion,
    "RiverUnion": compose.TransformerUnion,
}
_CLASSES: dict[str, type] = {
    "FTRLOneVsRest": models.FTRLOneVsRest,
    "GroupWeights": models.GroupWeights,
    "Ngrams": text.Ngrams,
    "SentenceEncoder": embedding.SentenceEncoder,
    "ShortTextClassifier": models.ShortTextClassifier,
    "ShortTextTagger": models.ShortTextTagger,
    "TimeFactor": models.TimeFactor,
    "WeightedNB": models.WeightedNB,
    "Word2vecExtender": embedding.Word2vecExtender,
    "WordVectors": embedding.WordVectors,
}
_NAMES = {kind: name for name, kind in (_COMPOSITES | _CLASSES).items()}
_NAMES[compose.Pipeline] = "Pipeline"


class Encoder:
    """Collects live arrays, so it leaves each estimator's lock in `locks`."""

    def __init__(self, locks: contextlib.ExitStack) -> None:
        self.arrays: list[Array] = []
        self._locks = locks
        self._written: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if type(value) is list:
            return value if set(map(type, value)) <= _SCALARS else list(map(self.encode, value))
        if type(value) is tuple:
            return {"tuple": self.encode(list(value))}
        if type(value) in (dict, ReadOnlyDict):  # some of River's estimators are mappings too
            return {"dict": [self.encode(list(pair)) for pair in value.items()]}
        if isinstance(value, np.ndarray) and can_hold(value):
            self.arrays.append(value)
            return {"array": None}
        if name := _numpy_name(value):
            return {"numpy": [name, value.item()]}
        kind = _NAMES.get(type(value), own_encoders.KIND)
        if kind == own_encoders.KIND and (isinstance(value, str) or not hasattr(value, "encode")):
            raise _foreign(value)
        if id(value) in self._written:
            return {"same": self._written[id(value)]}
        encoded = {kind: self.encode(self._contents(value))}
        self._written[id(value)] = len(self._written)
        return encoded

    def _contents(self, value: Any) -> list[Any]:
        if type(value) not in _NAMES:
            return own_encoders.traits_of(value)
        if isinstance(value, compose.Pipeline):
            return list(value.steps.items())
        if isinstance(value, compose.TransformerUnion):
            return list(value.transformers.items())
        if not isinstance(value, Stateful):
            return [parameters_of(value)]
        self._locks.enter_context(value.write_lock)
        for label in value.labels if isinstance(value, TableModel) else ():
            if type(label) not in _SCALARS and not _numpy_name(label):
                raise _foreign(label)
        return [parameters_of(value), value.learnt_state()]


@dataclass
class Saved:
    """An object as the file has it: its kind, and its arguments and state as plain data."""

    kind: str
    content: list[Any]
    built: Any = None


class Decoder:
    def __init__(self, arrays: list[Array]) -> None:
        self._arrays = iter(arrays)
        self.objects: list[Saved] = []

    def decode(self, value: Any) -> Any:
        if type(value) is list:
            return value if set(map(type, value)) <= _SCALARS else list(map(self.decode, value))
        if type(value) is not dict:
            return value
        [(kind, encoded)] = value.items()
        content = self.decode(encoded)
        match kind:
            case "tuple":
                return tuple(content)
            case "dict":
                return dict(content)
            case "array":
                return next(self._arrays, None)
            case "numpy" if type(content[1]) in _SCALARS:
                return _NUMPY_SCALARS[content[0]](content[1])
            case "same":
                return self.objects[content]
        self.objects.append(Saved(kind, content))
        return self.objects[-1]


def build(value: Any) -> Any:
    """A decoded value, with a live object in the place of each saved one."""
    if type(value) is dict:
        return {key: build(item) for key, item in value.items()}
    if type(value) in (list, tuple) and not set(map(type, value)) <= _SCALARS:
        return type(value)(map(build, value))
    if type(value) is not Saved:
        return value
    if value.built is None:
        content = build(value.content)
        if value.kind in _COMPOSITES:
            value.built = _COMPOSITES[value.kind](*content)
        else:
            value.built = _CLASSES[value.kind](**content[0])
        if isinstance(value.built, Stateful):
            value.built.restore_state(content[1])
    return value.built


def _numpy_name(value: Any) -> str | None:
    name = "str" if type(value) is np.str_ else isinstance(value, np.generic) and value.dtype.name
    return name if name in _NUMPY_SCALARS else None


def _foreign(value: Any) -> TypeError:
    return TypeError(
        f"cannot save {describe(value)}: only this package's estimators can be stored as data, "
        "with strings, integers, floats or booleans as labels; use pickle for this model"
    )
