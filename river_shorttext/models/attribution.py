"""Sharing out a classifier's score among the words of a text.

Once the blend's scales are fixed, the score adds up over features. So the classifier's own kernel
is asked about one feature at a time, and no formula is repeated here.
"""

import re
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from river_shorttext.blend import parts
from river_shorttext.blend.assembly import Assembly
from river_shorttext.core.arrays import Array, Floats
from river_shorttext.core.locks import Gate
from river_shorttext.embedding._vectors import UNKNOWN
from river_shorttext.embedding.embedder import Encoder
from river_shorttext.embedding.vectors import WordVectors
from river_shorttext.experts.ngram_blend import NgramBlend
from river_shorttext.experts.prior import Prior
from river_shorttext.experts.trust import best_present
from river_shorttext.experts.turn import FIRST_EXPERT, LEANING, SCALES, TILT, VOTES
from river_shorttext.features.rows import Rows
from river_shorttext.models import explanation
from river_shorttext.models.base import TableClassifier
from river_shorttext.models.explanation import Explanation, Field, Value, Word
from river_shorttext.store.lookup import Step
from river_shorttext.store.table import FeatureTable
from river_shorttext.text import Ngrams, single, tokenizer, tracing
from river_shorttext.text._records import field_span, sections
from river_shorttext.text.records import Reader

Lead = Callable[[Rows], float]


class Blend(Protocol):
    gate: Gate
    feature_table: FeatureTable
    vectors: Encoder | None
    assembly: Assembly

    @property
    def labels(self) -> list[Any]: ...
    @property
    def reader(self) -> Reader: ...
    def row_of(self, x: Any) -> Rows: ...
    def look_at(self, row: Rows) -> Step: ...


def explain(model: Blend, x: Any, between: tuple[Any, Any] | None = None) -> Explanation | None:
    """For the two leading labels, or else for those `between`, if the model has them."""
    (text, tokens, trace, spans), row = tracing.traced(model.reader, x), model.row_of(x).copy()
    with model.gate.reading():
        labels, step, weights = model.labels, model.look_at(row), np.zeros(len(tokens))
        if not set(between or ()) <= set(labels):
            return None
        contest = explanation.contest(labels, step.probabilities[0, : len(labels)], between)
        scores, trust = (
            step.scratch.scores[:, : max(len(labels), 1)],
            model.feature_table["trust"][0],
        )
        votes = step.scratch.scores[SCALES, FIRST_EXPERT : FIRST_EXPERT + len(trust)] * trust
        experts = list(model.assembly.lines(stage=0).values())
        prior, ngram_trust, added = contest.lead(scores[VOTES]) if labels else 0.0, 1.0, {}
        if model.assembly.has_encoder and row.vectors.any() and not parts.is_sure(step):
            added = {
                kind: votes[line - FIRST_EXPERT] * contest.lead(scores[line])
                for kind, line in model.assembly.lines(stage=1).items()
                if kind is not NgramBlend
            }
            ngram_trust = votes[VOTES - FIRST_EXPERT]
        blended, votes = prior * ngram_trust + sum(added.values()), votes[: len(experts)]

        def lead(part: Rows) -> float:
            return contest.lead(votes @ model.look_at(part).scratch.scores[experts, : len(labels)])

        if labels and votes.any():
            row = Rows(*row[:3]) if model.assembly.has_encoder else row
            leaning, bare = contest.lead(scores[LEANING]), row.bare()
            origin = lead(bare._replace(vectors=np.zeros_like(row.vectors)))
            ngrams = text_features(row, model.assembly.arrays().get("field_trust"))
            weights += _from_ngrams(ngrams, trace, len(tokens), lambda part: lead(part) - origin)
            if isinstance(model.vectors, WordVectors) and row.vectors.any():
                weights += _from_vectors(row, model.vectors, text, tokens, lead)
                origin = 2 * lead(bare) - lead(bare._replace(vectors=2 * row.vectors))
            prior = leaning + origin
        metadata = tuple(
            Value(name, value, contest.lead(model.look_at(alone).scratch.scores[TILT]))
            for name, value, alone in tracing.single_values(model.reader, x)
        )
    words, prior = (
        _words(text, tokens, weights * ngram_trust),
        prior * ngram_trust + added.pop(Prior, 0),
    )
    encoder = float(sum(added.values()))
    rest = float(contest.log_odds - blended - sum(value.weight for value in metadata))
    return Explanation(
        text, contest, words, float(prior), rest, encoder, fields_of(words, spans), metadata
    )


def text_features(row: Rows, field_trust: Floats | None) -> Rows:
    """Those of a row, with the values that the experts see."""
    ids, values = row.ids[: row.offsets[1]], row.values.copy()
    size, first_note, first_key = sections(ids, row.values)
    if field_trust is not None:
        notes, trust = ids[first_note:first_key], field_trust[0]
        for field, gain in enumerate(trust / best_present(field_trust, notes)):
            start, _, stop = field_span(notes, field, len(trust))
            values[start:stop] *= gain
    return Rows(ids, values, np.array([0, size]), row.vectors)


def fields_of(words: list[Word], spans: dict[Any, tuple[int, int]]) -> tuple[Field, ...]:
    return tuple(
        Field(name, start, end, float(sum(w.weight for w in words if start <= w.start < end)))
        for name, (start, end) in spans.items()
    )


def explain_linear(
    ngrams: Ngrams, model: TableClassifier, text: str, between: tuple[Any, Any] | None = None
) -> Explanation | None:
    """The same for `ngrams | model`. The score is the lead of one class's sum over the other's."""
    tokens, reading = tokenizer.tokenize(text), single.read(text, ngrams.recipe, traced=True)
    row = reading.row
    with model.gate.reading():
        if not set(between or ()) <= set(model.labels):
            return None
        contest = explanation.contest(model.labels, model.probabilities_for(row), between)
        contest = contest._replace(log_odds=model.lead(row, contest))
        prior = model.lead(row.bare(), contest)
        weights = _from_ngrams(
            row, reading.trace, len(tokens), lambda part: model.lead(part, contest) - prior
        )
    return Explanation(text, contest, _words(text, tokens, weights), prior, relabelling=0.0)


def words_of(text: str, tokens: list[tokenizer.Token], leads: Floats, trace: Array) -> list[Word]:
    """From the lead of each feature."""
    return _words(text, tokens, _shared_out(leads, trace, len(tokens)))


def _words(text: str, tokens: list[tokenizer.Token], weights: Floats) -> list[Word]:
    return [
        Word(text[start:end], start, end, weight)
        for (_, start, end), weight in zip(tokens, weights.tolist(), strict=True)
    ]


def _from_ngrams(row: Rows, trace: Array, tokens: int, lead: Lead) -> Floats:
    return _shared_out(np.array([lead(feature) for feature in row.singles()]), trace, tokens)


def _shared_out(leads: Floats, trace: Array, tokens: int) -> Floats:
    """A feature's lead is split evenly among its occurrences, then among their words."""
    feature, first, last = trace["feature"], trace["first"], trace["last"]
    each = leads[feature] / np.bincount(feature)[feature] / (last - first + 1)
    shares = np.bincount(first, each, tokens) + np.bincount(last, each * (last > first), tokens)
    return shares.astype(np.float64)


def _from_vectors(
    row: Rows, base: WordVectors, text: str, tokens: list[tokenizer.Token], lead: Lead
) -> Floats:
    """The text's vector is a sum over its stretches between spaces."""
    chunks = list(re.finditer(r"\S+", text))
    owners = np.searchsorted([chunk.end() for chunk in chunks], [t.start for t in tokens], "right")
    distinct = {chunk[0]: _summed(base, chunk[0]) for chunk in chunks}
    length = np.linalg.norm(sum(distinct[chunk[0]] for chunk in chunks))
    bare = row.bare()
    anchor = 2 * row.vectors  # any vector serves as the origin, except zero, which means "none"
    origin = lead(bare._replace(vectors=anchor))
    leads = {
        chunk: lead(bare._replace(vectors=anchor + summed / length)) - origin
        for chunk, summed in distinct.items()
    }
    shared: Floats = np.array([leads[chunk[0]] for chunk in chunks])[owners]
    return shared / np.bincount(owners)[owners]


def _summed(base: WordVectors, text: str) -> Floats:
    rows = base.cutter.known_units([text]).units["row"]
    summed: Floats = base.matrix[rows[rows != UNKNOWN]].sum(axis=0, dtype=np.float64)
    return summed
