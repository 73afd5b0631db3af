"""Why a classifier gave its answer, as data, as a table and as highlighted text."""

import html
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from river_shorttext.core.arrays import Floats
from river_shorttext.core.display import printable

_FOR, _AGAINST = "0, 114, 178", "213, 94, 0"  # blue and orange, which the colour-blind tell apart


class Contest(NamedTuple):
    """The answer and the runner-up. Either is None if the model has too few classes."""

    label: Any = None
    probability: float = 0.0
    rival: Any = None
    log_odds: float = 0.0
    positions: tuple[int, int] = (0, 0)
    is_tag: bool = False  # its rival is then its absence, and may be the likelier

    def lead(self, scores: Floats) -> float:
        return float(scores[self.positions[0]] - scores[self.positions[1]])


def contest(
    labels: list[Any], probabilities: Floats, between: tuple[Any, Any] | None = None
) -> Contest:
    """Between the two most probable labels, or the two that are given."""
    if len(labels) < 2:
        return Contest(labels[0], 1.0) if labels else Contest()
    best, second = (-probabilities).argsort(kind="stable")[:2].tolist()
    if between is not None:
        best, second = map(labels.index, between)
    log_odds = math.log(max(probabilities[best], 1e-300) / max(probabilities[second], 1e-300))
    return Contest(
        labels[best], float(probabilities[best]), labels[second], log_odds, (best, second)
    )


class Word(NamedTuple):
    """The span `start:end` of the original text. A positive weight is for the answer."""

    text: str
    start: int
    end: int
    weight: float


class Field(NamedTuple):
    """The span `start:end` of a record's joined text, and the sum of its words' weights."""

    name: Any
    start: int
    end: int
    weight: float


class Value(NamedTuple):
    """A record's value in a column of metadata."""

    name: Any
    value: Any
    weight: float


@dataclass(frozen=True)
class Explanation:
    """The `words`, `metadata`, `encoder`, `prior` and `relabelling` add up to the `score`.

    Attributes
    ----------
    text
        The original text. A record's fields are joined by line breaks.
    words
        Its words, punctuation marks and emoji, in order.
    prior
        The part of the score that no word accounts for.
    relabelling
        The part that comes from a change in what labels mean, or from labels that this very text
        was given.
    encoder
        The part that comes from an encoder's vector for the whole text. It is 0 if the words were
        sure enough to answer alone.
    fields, metadata
        For a record: its text fields, and the values that are not missing.
    """

    text: str
    _contest: Contest = field(repr=False)
    words: list[Word]
    prior: float
    relabelling: float
    encoder: float = 0.0
    fields: tuple[Field, ...] = ()
    metadata: tuple[Value, ...] = ()

    @property
    def label(self) -> Any:
        """The answer."""
        return self._contest.label

    @property
    def probability(self) -> float:
        return self._contest.probability

    @property
    def rival(self) -> Any:
        """The runner-up."""
        return self._contest.rival

    @property
    def score(self) -> float:
        """The logarithm of how many times more probable the answer is than its rival."""
        return self._contest.log_odds

    def __str__(self) -> str:
        others = {"encoder": self.encoder, "prior": self.prior, "relabelling": self.relabelling}
        parts = [(word.text, word.weight) for word in self.words]
        if self.fields:
            parts = [
                (f"{name}: {word.text}", word.weight)
                for name, start, end, _ in self.fields
                for word in self._words_in(start, end)
            ]
        parts += [(f"{name} = {value}", weight) for name, value, weight in self.metadata]
        return table(self._contest, parts, others)

    def highlighted(self) -> str:
        """The text as HTML: blue words are for the answer, and orange ones for its rival."""
        weights = [word.weight for word in self.words] + [each.weight for each in self.metadata]
        strongest = max([1.0, *map(abs, weights)])
        if not self.fields:
            return self._coloured(0, len(self.text), strongest)
        shown = [(name, self._coloured(a, b, strongest)) for name, a, b, _ in self.fields if a < b]
        shown += [(name, _span(str(x), weight, strongest)) for name, x, weight in self.metadata]
        return "<br>".join(f"<b>{_escaped(str(name))}:</b> {own}" for name, own in shown)

    def _words_in(self, start: int, end: int) -> list[Word]:
        return [word for word in self.words if start <= word.start < end]

    def _coloured(self, done: int, stop: int, strongest: float) -> str:
        pieces = []
        for _, start, end, weight in self._words_in(done, stop):
            word = self.text[max(start, done) : end]
            pieces += [_escaped(self.text[done:start]), _span(word, weight, strongest)]
            done = end
        return f"<bdi>{''.join(pieces)}{_escaped(self.text[done:stop])}</bdi>"

    def _repr_html_(self) -> str:
        # The classes keep a notebook from reading `$x$` as a formula.
        share = f"<p>The encoder gives {self.encoder:+.2f} of {self.score:+.2f}.</p>"
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_escaped(_verdict(self._contest))}'
            f"</b></p><p>{self.highlighted()}</p>{share if self.encoder else ''}</div>"
        )


def table(contest: Contest, parts: Iterable[tuple[str, float]], others: dict[str, float]) -> str:
    """The verdict, then each part of the score, strongest first, then their sum."""
    if contest.rival is None:
        return _verdict(contest)
    lines = [(printable(name), weight) for name, weight in sorted(parts, key=lambda p: -abs(p[1]))]
    lines += [(f"({name})", weight) for name, weight in others.items() if abs(weight) >= 0.0005]
    lines.append(("(total)", sum(weight for _, weight in lines)))
    return "\n".join([_verdict(contest), *(f"{weight:+9.3f}  {name}" for name, weight in lines)])


def _verdict(contest: Contest) -> str:
    if contest.label is None:
        return "no answer: the model has not learnt any label"
    answer = f"{printable(contest.label)} ({contest.probability:.1%})"
    if contest.rival is None or contest.is_tag:
        return answer
    return f"{answer} rather than {printable(contest.rival)}"


def _span(text: str, weight: float, strongest: float) -> str:
    colour = f"{_FOR if weight > 0 else _AGAINST}, {0.6 * abs(weight) / strongest:.2f}"
    return f'<span style="background: rgba({colour})" title="{weight:+.2f}">{_escaped(text)}</span>'


def _escaped(text: str) -> str:
    return html.escape(printable(text.replace("\n", " ").replace("\t", " ")))
