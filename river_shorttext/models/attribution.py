"""Sharing out a classifier's score among the words of a text.

Once the blend's scales are fixed, the score adds up over features. So the classifier's own kernel
is asked about one feature at a time, and no formula is repeated here.
"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from river_shorttext.core.arrays import Array, Floats
from river_shorttext.embedding._vectors import UNKNOWN
from river_shorttext.embedding.vectors import WordVectors
from river_shorttext.features.rows import Rows
from river_shorttext.models import _blend, explanation
from river_shorttext.models._experts import EXPERTS, PRIOR
from river_shorttext.models.explanation import Explanation, Word
from river_shorttext.text import Ngrams, single, tokenizer

if TYPE_CHECKING:
    from river_shorttext.models.base import TableClassifier
    from river_shorttext.models.short_text import ShortTextClassifier

Lead = Callable[[Rows], float]


def explain(
    model: "ShortTextClassifier", text: str, between: tuple[Any, Any] | None = None
) -> Explanation:
    tokens, row, scores = (
        tokenizer.tokenize(text),
        model._read(text),
        model.feature_table.arrays.scores,
    )
    scores[_blend.SCALES] = 0  # stays so if the priors answer
    contest = explanation.contest(model.labels, model._predict(row), between)
    votes = scores[_blend.SCALES, :EXPERTS] * model._blend.experts[_blend.WEIGHT]
    weights, blended = np.zeros(len(tokens)), contest.log_odds
    if scores[_blend.SCALES].any():
        blended = contest.lead(votes @ scores[:EXPERTS] + scores[_blend.HEAD_STARTS])
        votes[PRIOR] = 0

        def lead(part: Rows) -> float:
            model._predict(part)
            return contest.lead(votes @ scores[:EXPERTS])

        trace = single.read(text, model._recipe, traced=True).trace
        weights += _from_ngrams(row, trace, len(tokens), lead)
        if model.vectors is not None and row.vectors.any():
            weights += _from_vectors(row, model.vectors, text, tokens, lead)
    words, prior = _words(text, tokens, weights), blended - float(weights.sum())
    return Explanation(text, contest, words, prior, relabelling=contest.log_odds - blended)


def explain_linear(
    ngrams: Ngrams, model: "TableClassifier", text: str, between: tuple[Any, Any] | None = None
) -> Explanation:
    """The same for `ngrams | model`. The score is the lead of one class's sum over the other's."""
    tokens, reading = tokenizer.tokenize(text), single.read(text, ngrams.recipe, traced=True)
    row = reading.row
    contest = explanation.contest(model.labels, model._predict(row), between)
    prior = model._lead(row._replace(offsets=np.zeros(2, np.int64)), contest)
    weights = _from_ngrams(
        row, reading.trace, len(tokens), lambda part: model._lead(part, contest) - prior
    )
    contest = contest._replace(log_odds=prior + float(weights.sum()))
    return Explanation(text, contest, _words(text, tokens, weights), prior, relabelling=0.0)


def _words(text: str, tokens: list[tokenizer.Token], weights: Floats) -> list[Word]:
    return [
        Word(text[start:end], start, end, weight)
        for (_, start, end), weight in zip(tokens, weights.tolist(), strict=True)
    ]


def _from_ngrams(row: Rows, trace: Array, tokens: int, lead: Lead) -> Floats:
    """A feature's lead is split evenly among its occurrences, then among their words."""
    leads = np.array([lead(feature) for feature in row.singles()])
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
    bare = row._replace(offsets=np.zeros(2, np.int64))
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
