"""The parts of a model that can be sharded."""

from dataclasses import replace
from typing import Any

from river import base

from river_shorttext.core.parameters import parameters_of
from river_shorttext.embedding import Word2vecExtender
from river_shorttext.embedding.extension import Extension
from river_shorttext.features import frames
from river_shorttext.features.batch import Batch
from river_shorttext.features.transformer import parts_of
from river_shorttext.models.protocol import ModelView
from river_shorttext.models.table_model import TableModel
from river_shorttext.models.text_model import TextModel
from river_shorttext.text.columns import Columns
from river_shorttext.text.inputs import texts_of


class Parts:
    def __init__(self, model: base.Estimator) -> None:
        self.view = ModelView(model)
        transformers, last = self.view.transformers, self.view.last
        reads_text = isinstance(last, TextModel)
        if (
            not self.view.is_compiled
            or not isinstance(last, TableModel)
            or reads_text == bool(transformers)
        ):
            raise TypeError(
                "Sharded takes a ShortTextClassifier, a ShortTextTagger, or Ngrams or "
                f"Word2vecExtender in front of FTRLOneVsRest or WeightedNB, not {model}; "
                "to evaluate other models in parallel, use distributed.compare"
            )
        self.model, self.classifier = model, last
        # What these learn from vectors cannot be merged, so a single worker learns it all.
        self.has_encoder = isinstance(last, TextModel) and (
            last.assembly.has_encoder or (self.view.is_tagger and last.vectors is not None)
        )
        self._featuriser: Any = transformers[0] if transformers else last
        self._readers = parts_of(self._featuriser)
        self.extenders = [part for part in self._readers if isinstance(part, Word2vecExtender)]
        if self.extenders and not last.signed_values:
            raise ValueError(f"{last} needs counts, but word vectors have negative values")

    @property
    def extensions(self) -> list[Extension]:
        """The added words of each extender that has base vectors."""
        return [each.extension for each in self.extenders if each.extension is not None]

    @property
    def vectors(self) -> list[Any]:
        """The word vectors and encoders. They never change, so they are sent only once."""
        given = [each.base for each in self.extensions] + [
            getattr(self.classifier, "vectors", None)
        ]
        return list({id(each): each for each in given if each is not None}.values())

    @property
    def parameters(self) -> list[dict[str, Any]]:
        return [parameters_of(part) for part in (*self._readers, self.classifier)]

    def columns(self, X: Any) -> tuple[Columns, frames.Origin | None]:
        """The checked texts of a batch, and its origin."""
        X = frames.repeatable(X)
        if isinstance(self.classifier, TextModel):
            return Columns(self.classifier.reader.spelt(X)), frames.origin_of(X)
        found = {on: texts_of(X, on) for on in {reader.on for reader in self._readers}}
        return Columns({on: each.texts for on, each in found.items()}), frames.origin_of(X)

    def inputs_in(self, table: Any) -> Any:
        """A model of bare texts reads the column `text`."""
        if any(self.view.columns):
            return table
        if "text" not in table.column_names:
            raise ValueError(
                f"the Dataset has the columns {table.column_names[:20]}; name the one that holds "
                "the texts 'text', or give it as the model's `on`"
            )
        return table["text"]

    def as_table(self, X: Any, more: dict[str, list[Any]]) -> Any:
        """The reverse of `inputs_in`. Arrow cannot hold half of an emoji, which becomes "?"."""
        import pyarrow

        def encoded(texts: list[str]) -> Any:
            whole = (text.encode(errors="replace") for text in texts)
            return pyarrow.array(whole, pyarrow.large_string(), size=len(texts))

        columns = self.columns(X)[0].items()
        return pyarrow.table(
            {"text" if on is None else on: encoded(each) for on, each in columns} | more
        )

    def texts_in(self, texts: Columns) -> list[str]:
        """One for each row, as an encoder reads them."""
        if isinstance(self.classifier, TextModel) and len(texts) > 1:
            return list(self.classifier.reader.batch_of(texts).texts or ())
        return next(iter(texts.values()))

    def batch(self, texts: Columns, **options: bool) -> Batch:
        """The features of the texts, made on one core, as other workers need the rest."""
        made: Batch = self._featuriser.batch_of(texts, **options)
        return replace(made, threaded=False)
