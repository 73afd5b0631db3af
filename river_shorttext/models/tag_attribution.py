"""Sharing out each tag's log odds among the words of a text, and a record's metadata."""

from typing import Any

import numpy as np

from river_shorttext.core.arrays import Floats
from river_shorttext.features.rows import Rows
from river_shorttext.models import attribution
from river_shorttext.models.explanation import Contest, Explanation, Value
from river_shorttext.models.text_model import TextModel
from river_shorttext.tagging.centroids import Centroids
from river_shorttext.tagging.mixer import BEND, SHARPNESS
from river_shorttext.tagging.records import weigh_columns
from river_shorttext.tagging.sums import STRONGEST
from river_shorttext.tagging.turn import ANSWER, BLEND, FIRST_EXPERT, FIRST_TRUST, MARGIN, lines_of
from river_shorttext.text import tracing
from river_shorttext.text._records import sections


class Explanations(dict[Any, Explanation]):
    """An `Explanation` for each tag. It shows those that are `given`, or else the likeliest."""

    given: list[Any]

    def shown(self) -> list[Explanation]:
        ranked = sorted(self.values(), key=lambda each: -each.probability)
        return [each for each in ranked if each.label in self.given] or ranked[:1]

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.shown())) or "no answer: the model has not learnt any tag"

    def _repr_html_(self) -> str:
        return "".join(each._repr_html_() for each in self.shown())


def explain(model: TextModel, x: Any, only: list[Any] | None = None) -> Explanations:
    """For all tags, or for `only` those."""
    (text, tokens, trace, spans), row = tracing.traced(model.reader, x), model.row_of(x).copy()
    with model.gate.reading():
        labels = [tag for tag in model.labels if only is None or tag in only]
        lanes, step = list(map(model.class_index.position, labels)), model.look_at(row)
        is_given = step.probabilities[0, lanes] > 0
        lines = lines_of(step.scratch.scores)[:, lanes]
        by_feature, by_vector = _votes(model, _as_trusted(model, row), lanes, lines)
    columns = [
        (
            name,
            value,
            by_feature[np.isin(row.ids[: len(by_feature)], alone.ids[: alone.offsets[1]])],
        )
        for name, value, alone in tracing.single_values(model.reader, x)
    ]
    score, blended = (_log_odds(lines[line].astype(np.float64)) for line in (ANSWER, BLEND))
    found = Explanations()
    for at, tag in enumerate(labels):
        words = attribution.words_of(text, tokens, by_feature[:, at], trace)
        metadata = tuple(
            Value(name, value, own[:, at].sum().item()) for name, value, own in columns
        )
        found[tag] = Explanation(
            text,
            Contest(tag, lines[ANSWER, at].item(), f"not {tag}", score[at], is_tag=True),
            words,
            prior=float(blended[at] - by_feature[:, at].sum() - by_vector[at]),
            relabelling=score[at] - blended[at],
            encoder=float(by_vector[at]),
            fields=attribution.fields_of(words, spans),
            metadata=metadata,
        )
    found.given = [tag for tag, given in zip(labels, is_given, strict=True) if given]
    return found


def _log_odds(chances: Floats) -> list[float]:
    return list(np.log(chances / np.maximum(1 - chances, 1e-8)).tolist())


def _as_trusted(model: TextModel, row: Rows) -> Rows:
    """A row's features, with the values that the experts see."""
    trust = model.assembly.arrays()
    ids, values, _, vectors = attribution.text_features(row, trust.get("field_trust"))
    _, first_note, first_key = sections(ids, row.values)
    if "column_trust" in trust:
        weigh_columns(trust["column_trust"], ids[first_note:first_key], values, 1)
    return Rows(ids, values, np.array([0, first_note]), vectors)


def _votes(model: TextModel, row: Rows, lanes: list[int], lines: Floats) -> tuple[Floats, Floats]:
    """What each feature adds to each tag's log odds, and what the vector adds.

    An expert's vote is shared out as its sum is. The kernel gives each feature's part of that sum.
    """
    experts = [part for part in model.assembly.parts if hasattr(part, "expert")]
    sources = [part.traits().source for part in experts]
    terms = np.zeros((len(experts), row.offsets[1], len(lanes)), np.float32)
    for at, feature in enumerate(row.singles()):
        terms[:, at] = lines_of(model.look_at(feature).scratch.scores)[sources][:, lanes]
    by_feature, by_vector = np.zeros(terms.shape[1:]), np.zeros(len(lanes))
    calibration = model.feature_table["calibration"][0]
    for part, source, own in zip(experts, sources, terms, strict=True):
        vote = (
            lines[FIRST_TRUST + part.expert].astype(np.float64) * lines[FIRST_EXPERT + part.expert]
        )
        vote *= calibration[SHARPNESS] + calibration[BEND] * (lines[MARGIN] > 0)
        if isinstance(part, Centroids):
            by_vector = vote
        elif source:
            shares = own == own.max(axis=0, initial=0) if source == STRONGEST else own
            whole = shares.sum(axis=0) if source == STRONGEST else lines[source]
            by_feature += shares * np.divide(vote, whole, out=0 * vote, where=whole != 0)
    return by_feature, by_vector
