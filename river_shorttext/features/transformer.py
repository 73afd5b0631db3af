"""The base of this package's transformers."""

import abc
from typing import Any

from river import base

from river_shorttext.core.state import Stateful
from river_shorttext.features.batch import Batch


class BatchTransformer(Stateful, base.Transformer):
    """A transformer that can hand a whole batch to a classifier in arrays."""

    @abc.abstractmethod
    def _batch(self, X: Any) -> Batch:
        """The features that `transform_one` would give for each row of `X`."""

    @property
    def _supervised(self) -> bool:
        return False
