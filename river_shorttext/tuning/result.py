"""What a tuning run found."""

import functools
import itertools
import math
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple

from river_shorttext.core.figures import new_figure
from river_shorttext.tuning.parameters import Model, build


class Candidate(NamedTuple):
    """One set of parameters that `tune` tried.

    Attributes
    ----------
    params
        An argument for `model.clone`.
    score
        The metric's value. It is on part of the stream if stopped, and NaN if failed.
    status
        `"finished"`, `"stopped"` if it fell behind and was dropped early, or `"failed"`.
    error
        What a failed candidate raised.
    """

    params: dict[str, Any]
    score: float
    status: Literal["finished", "stopped", "failed"]
    error: str | None = None


@dataclass(repr=False)
class Result(Generic[Model]):
    """The outcome of `tune`.

    Attributes
    ----------
    history
        Every `Candidate` in order. The first is the unmodified model, whose parameters are `{}`.
    interrupted
        Whether Ctrl-C ended the search.
    """

    _model: Model
    _metric: Any
    history: list[Candidate] = field(default_factory=list)
    interrupted: bool = False

    @property
    def best_params(self) -> dict[str, Any]:
        """An argument for `model.clone`. It is `{}` if nothing beat the unmodified model."""
        return self._best.params

    @property
    def best_score(self) -> float:
        """The score of `best_params`."""
        return self._best.score

    @functools.cached_property
    def best_model(self) -> Model:
        """An untrained model with the best parameters."""
        return build(self._model, self.best_params)

    @property
    def failures(self) -> list[Candidate]:
        """The candidates that raised an error."""
        return [candidate for candidate in self.history if candidate.status == "failed"]

    def plot(self) -> Any:
        """A Matplotlib figure of each score, and the best so far. Needs the `plot` extra."""
        figure = new_figure(figsize=(7, 3.5))
        axes = figure.subplots()
        for status, marker in (("finished", "o"), ("stopped", "x")):
            points = [(n, c.score) for n, c in enumerate(self.history, 1) if c.status == status]
            if points:
                axes.scatter(
                    *zip(*points, strict=True), marker=marker, s=14, alpha=0.6, label=status
                )
        bests = [best.score for best in itertools.accumulate(self.history, self._better)]
        axes.step(range(1, len(bests) + 1), bests, "k", where="post", label="best so far")
        axes.set(xlabel="Candidate", ylabel=type(self._metric).__name__)
        axes.legend()
        return figure

    def __repr__(self) -> str:
        failed = f", {len(self.failures)} failed" if self.failures else ""
        return (
            f"{type(self._metric).__name__} {self.best_score:.4f} with {self.best_params} "
            f"({len(self.history)} candidates{failed})"
        )

    @property
    def _best(self) -> Candidate:
        return functools.reduce(self._better, self.history)

    def _better(self, earlier: Candidate, later: Candidate) -> Candidate:
        if later.status != "finished" or math.isnan(later.score):
            return earlier
        gain = (later.score - earlier.score) * (1 if self._metric.bigger_is_better else -1)
        return earlier if gain <= 0 else later
