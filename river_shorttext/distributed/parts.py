"""The parts of a model that can be sharded."""

from typing import Any

from river import base

from river_shorttext.core.parameters import parameters_of
from river_shorttext.embedding import Word2vecExtender
from river_shorttext.embedding.extension import Extension
from river_shorttext.features import frames
from river_shorttext.features.batch import Batch
from river_shorttext.features.transformer import parts_of
from river_shorttext.models import ShortTextClassifier
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.protocol import ModelView
from river_shorttext.text.columns import Columns
from river_shorttext.text.inputs import texts_of


class Parts:
    def __init__(self, model: base.Estimator) -> None:
        self.view = ModelView(model)
        transformers, last = self.view.transformers, self.view.last
        reads_text = isinstance(last, ShortTextClassifier)
        if (
            not self.view.is_compiled
            or not isinstance(last, TableClassifier)
            or reads_text == bool(transformers)
        ):
            raise TypeError(
                "Sharded takes a ShortTextClassifier, or Ngrams or Word2vecExtender in front of "
                f"FTRLOneVsRest or WeightedNB, not {model}; to evaluate other models in parallel, "
                "use distributed.compare"
            )
        if isinstance(last, ShortTextClassifier) and last.assembly.has_encoder:
            raise TypeError("Sharded takes no model with an encoder, which uses all cores already")
        self.model = model
        self.classifier: TableClassifier = last
        self._featuriser: Any = transformers[0] if transformers else last
        self._readers = parts_of(self._featuriser)
        self.extenders = [part for part in self._readers if isinstance(part, Word2vecExtender)]
        if self.extenders and not last.signed_values:
            raise ValueError(f"{last} needs counts, but word vectors have negative values")

    @property
    def extensions(self) -> list[Extension]:
        """Those of the extenders that have a base."""
        return [each.extension for each in self.extenders if each.extension is not None]

    @property
    def parameters(self) -> list[dict[str, Any]]:
        return [parameters_of(part) for part in (*self._readers, self.classifier)]

    def columns(self, X: Any) -> tuple[Columns, frames.Origin | None]:
        """The checked texts of a batch, and its origin."""
        X = frames.repeatable(X)
        if isinstance(self.classifier, ShortTextClassifier):
            return Columns(self.classifier.reader.spelt(X)), frames.origin_of(X)
        found = {on: texts_of(X, on) for on in {reader.on for reader in self._readers}}
        return Columns({on: each.texts for on, each in found.items()}), frames.origin_of(X)

    def batch(self, texts: Columns) -> Batch:
        made: Batch = self._featuriser.batch_of(texts)
        return made
