"""The model that a command works with."""

import contextlib
import gc
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING

import click

import river_shorttext as rst
from river_shorttext.cli import printing
from river_shorttext.cli.inputs import Input

if TYPE_CHECKING:
    from river import base

    from river_shorttext.models.protocol import ModelView


@dataclass(frozen=True)
class NewModel:
    """How to build a new model."""

    pipeline: str = "blend"
    vectors: str | None = None
    encoder: str | None = None
    max_memory_mb: float = 512

    def build(self, source: Input) -> "base.Estimator":
        if source.record and self.pipeline != "blend":
            raise click.UsageError(
                f"--pipeline {self.pipeline} takes one --text and no --metadata; blend takes more"
            )
        if source.tags is not None and self.pipeline != "blend":
            raise click.UsageError(f"--pipeline {self.pipeline} takes no --tags; blend does")
        if self.encoder is not None and (self.pipeline != "blend" or self.vectors is not None):
            raise click.UsageError("--encoder is for --pipeline blend, in place of --vectors")
        if self.pipeline == "bayes":
            if self.vectors is not None:
                raise click.UsageError("--pipeline bayes counts words and cannot use --vectors")
            return rst.Ngrams() | rst.WeightedNB(max_memory_mb=self.max_memory_mb)
        vectors = None if self.vectors is None else _read_vectors(self.vectors)
        if self.pipeline == "blend":
            encoder = self.encoder and rst.SentenceEncoder.from_pretrained(self.encoder)
            kind = rst.ShortTextClassifier if source.tags is None else rst.ShortTextTagger
            return kind(
                vectors=encoder or vectors, max_memory_mb=self.max_memory_mb, **source.record
            )
        features = rst.Ngrams() if vectors is None else rst.Ngrams() + rst.Word2vecExtender(vectors)
        return features | rst.FTRLOneVsRest(max_memory_mb=self.max_memory_mb)

    def build_or_load(self, path: Path | None, source: Input) -> "ModelView":
        if path is None:
            return view_of(self.build(source))
        view = load(path)
        self.note_ignored(path)
        return view

    def note_ignored(self, path: Path, *others: str) -> None:
        origin = click.get_current_context().get_parameter_source
        for name in *(field.name for field in fields(self)), *others:
            if origin(name) is click.core.ParameterSource.COMMANDLINE:
                option = name.replace("_", "-")
                printing.note(f"--{option} is ignored: {path} keeps its own settings.")


@dataclass(frozen=True)
class Workers:
    count: int = 1
    address: str | None = None

    @property
    def use_ray(self) -> bool:
        return self.count > 1 or self.address is not None

    def share(self, model: "base.Estimator") -> contextlib.AbstractContextManager["base.Estimator"]:
        """A classifier that trains `model` in place."""
        if not self.use_ray:
            return contextlib.nullcontext(model)
        return rst.distributed.Sharded(model, workers=self.count, address=self.address)


def keep_name_of_text(view: "ModelView", source: Input) -> None:
    """So that a new model's later commands and clients use the column that it learnt from."""
    if len(source.text) == 1 and source.text != ("text",) and not source.no_header:
        view.name_text(source.text[0])


def view_of(model: "base.Estimator") -> "ModelView":
    from river_shorttext.models.protocol import ModelView

    return ModelView(model)


def load(path: Path, trained: bool = False) -> "ModelView":
    from river_shorttext.models.base import TableClassifier

    view = view_of(rst.load(path))
    if not isinstance(view.last, TableClassifier | rst.ShortTextTagger):
        raise ValueError(f"{path} holds {view.model}, which is not a classifier")
    if trained and not view.last.labels:
        raise ValueError(f"{path} has learnt nothing yet; run `river-shorttext learn` first")
    return view


def for_few_labels(view: "ModelView", wanted: str) -> "rst.ShortTextClassifier":
    if not isinstance(view.model, rst.ShortTextClassifier):
        raise click.UsageError(f"{wanted} needs a ShortTextClassifier, not {view.model}")
    return view.model


def describe(view: "ModelView", descriptions: Path | None, encoding: str) -> None:
    if descriptions is not None:
        from river_shorttext.cli.descriptions import add_labels

        add_labels(for_few_labels(view, "--labels"), descriptions, encoding)


def locked(path: Path) -> contextlib.AbstractContextManager[None]:
    from river_shorttext.persistence.locking import for_changing

    waiting = f"Waiting for another command that is changing {path}."
    return for_changing(path, lambda: printing.note(waiting))


@contextlib.contextmanager
def working() -> Iterator[None]:
    """Announce compilation, and collect garbage seldom: rows come in masses and hold no cycles."""
    from river_shorttext.core.compiling import on_compile

    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        with on_compile(lambda: printing.note("Compiling for this machine. This happens once.")):
            yield
    finally:
        gc.set_threshold(*thresholds)


def _read_vectors(source: str) -> "rst.WordVectors":
    is_file = Path(source).is_file() or source.endswith((".vec", ".txt", ".bin", ".gz"))
    return rst.WordVectors.from_file(source) if is_file else rst.WordVectors.from_pretrained(source)
