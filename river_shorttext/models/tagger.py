from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from river import base

from river_shorttext.blend.assembly import Assembly
from river_shorttext.core import checks
from river_shorttext.core.arrays import Floats, Ints
from river_shorttext.core.parameters import guard_parameters
from river_shorttext.core.state import State
from river_shorttext.features.batch import Batch, Blocks
from river_shorttext.features.rows import Rows, room_for
from river_shorttext.features.weights import check_weight, weights_of
from river_shorttext.models import tag_attribution, tags
from river_shorttext.models.answers import Answers
from river_shorttext.models.labels import Labels, Plan
from river_shorttext.models.tag_attribution import Explanations
from river_shorttext.models.tags import ALL_TAGS, Chances, Tags
from river_shorttext.models.text_model import TextModel
from river_shorttext.store import steps
from river_shorttext.store.lookup import Step
from river_shorttext.tagging import counts, parts
from river_shorttext.tagging.turn import THRESHOLDS, lines_of
from river_shorttext.text import Recipe

_NO_TAGS, _NO_TEXT = room_for(0, 0), room_for(1, 0)


class _Assembly(Assembly):
    kit = parts


class _Tagged(Rows):
    """Rows that take their tags along to the kernel."""

    tags: Rows

    @staticmethod
    def of(rows: Rows, told: Rows) -> "_Tagged":
        tagged = _Tagged(*rows)
        tagged.tags = told
        return tagged


@guard_parameters("on", "metadata", derived=["_naming"])
class ShortTextTagger(TextModel, base.MultiLabelClassifier):
    """Gives a text any number of tags, and needs no tuning.

    Each tag gets a calibrated probability from a blend of experts on the n-grams, and is given if
    that passes a threshold, which is learnt as well. New tags may appear at any time.

    A list or set names all the tags of a row. In a dict of booleans, a tag that is left out is
    unknown.

    Parameters
    ----------
    on
        The key or column that holds the text, or a list of them. With `None`, the input is the
        text itself.
    vectors
        A `SentenceEncoder`, `WordVectors`, or any object whose `encode` turns a list of texts into
        a matrix.
    max_memory_mb
        The memory budget, `vectors` aside. Once it is reached, rare and stale features make way
        for new ones.
    metadata
        Keys or columns that hold categories or numbers.

    Examples
    --------
    >>> import river_shorttext as rst

    >>> tagger = rst.ShortTextTagger()
    >>> tagger.learn_one("charged twice, no parcel", ["billing", "delivery"])
    >>> tagger.learn_many(["where is my parcel", "thanks a lot"], [["delivery"], []])
    >>> tagger.learn_one("my card was charged", {"billing": True, "delivery": False})
    >>> tagger.predict_one("where is it")
    {'billing': False, 'delivery': True}
    """

    _assembly_class = _Assembly

    @property
    def labels(self) -> list[Any]:
        """The tags, in order of first appearance."""
        return self.class_index.names[1:]

    @property
    def thresholds(self) -> dict[Any, float]:
        """The probability above which each tag is given."""
        with self.gate.reading():
            step = self.look_at(_NO_TEXT._replace(vectors=np.zeros((1, self.assembly.dim))))
            line = lines_of(step.scratch.scores)[THRESHOLDS, 1 : len(self.class_index)]
            return dict(zip(self.labels, line.tolist(), strict=True))

    def learn_one(self, x: Any, y: Any, w: float = 1.0) -> None:
        """Learn the tags `y`: a list or set of all that are true, or a dict of booleans."""
        weight, named, row = check_weight(w), tags.checked(y), self.row_of(x)
        with self.write_lock, self.gate:
            index = self.class_index
            told, highest, new = tags.numbered_one(index, named)
            if weight and len(told.ids):
                if new:
                    self.feature_table.budget.check(len(index) + len(new))
                step = steps.to_learn_one(row, len(index) + len(new), highest, weight)
                self._learn(_Tagged.of(row, told), step, dict(enumerate(new, len(index))), 0, 1)

    def predict_one(self, x: Any, **kwargs: Any) -> Tags:
        """Whether each tag is given. The dict answers `False` for any tag that it lacks."""
        labels, signed = self._answer_to(x)
        return Tags(zip(labels, (signed > 0).tolist(), strict=True))

    def predict_proba_one(self, x: Any, **kwargs: Any) -> Chances:
        """For each tag, the probabilities of `False` and of `True`, as River has them."""
        return tags.chances_of(*self._answer_to(x))

    def predict_many(self, X: Any) -> Any:
        """A dict for each row of a list, or else a frame of booleans with a column for each tag."""
        inputs, found = self.batch_of(X), []
        if inputs.origin is not None:
            return tags.verdicts_like(inputs.origin, self.answers_to(inputs))
        with self.gate.reading():  # the dicts are made while another thread predicts
            for *_, step in self._predict(inputs, True):
                signed = step.probabilities[:, 1 : len(self.class_index)]
                found += tags.verdicts(Answers(self.labels, signed))
        return found

    def predict_proba_many(self, X: Any) -> Any:
        """A dict for each row of a list, or else a frame of the probabilities of `True`."""
        inputs = self.batch_of(X)
        return tags.chances_like(inputs.origin, self.answers_to(inputs))

    def explain_one(self, x: Any) -> Explanations:
        """For each tag, which words speak for it and which against it."""
        return tag_attribution.explain(self, x)

    def debug_one(self, x: Any) -> str:
        """`explain_one` as tables to print, for the tags that are given or else the likeliest."""
        return str(self.explain_one(x))

    # What follows is for this package. In `Answers`, a tag that is not given is negative.

    def assemble(self, names: Iterable[str], recipe: Recipe) -> None:
        super().assemble(names, recipe)
        self.class_index = Labels()
        self._add_class(ALL_TAGS)

    def row_of(self, x: Any, in_full: bool = False) -> Rows:
        if self.embedder is None:
            return self.reader.row_of(x)
        vectors = self.embedder.one(self.reader.text_of(x))
        self._fit_vectors()
        return self.reader.row_of(x)._replace(vectors=vectors)

    def batch_of(self, X: Any, in_full: bool = False) -> Batch:
        if self.embedder is None:
            return self.reader.batch_of(X)
        inputs = self.embedder.attach(self.reader.batch_of(X))
        self._fit_vectors()
        return inputs

    def answers_to(self, inputs: Batch) -> Answers:
        labels, signed = super().answers_to(inputs)
        return Answers(labels, signed[:, 1:])

    def plan_for(self, size: int, y: Any, w: Any) -> Plan:
        rows, index = tags.rows_of(y), self.class_index
        checks.same_length(rows, size, "lists of tags")
        told, new = tags.numbered(index, rows, weights := weights_of(w, size))
        if new:
            self.feature_table.budget.check(len(index) + len(new))
        weights[np.diff(told.offsets) == 0] = 0
        highest = np.maximum.reduceat(np.append(told.ids.view(np.int64), 0), told.offsets[:-1])
        return Plan(highest, weights, dict(enumerate(new, len(index))), tags=told)

    def mixed_order(self, plan: Plan, texts: Sequence[str] | None) -> Ints | None:
        assert plan.tags is not None
        return super().mixed_order(plan._replace(targets=tags.group_keys(plan.tags)), texts)

    def teach(self, blocks: Blocks, plan: Plan, answer: bool) -> Answers:
        told = plan.tags
        assert told is not None
        tagged = ((a, b, _Tagged.of(block, told.between(a, b))) for a, b, block in blocks)
        labels, signed = super().teach(tagged, plan, answer)
        return Answers(labels, signed[:, 1:])

    def restore_state(self, state: State) -> None:
        super().restore_state(state | {"labels": [ALL_TAGS, *state["labels"]]})

    def _answer_to(self, x: Any) -> tuple[list[Any], Floats]:
        row = self.row_of(x)
        try:
            self.gate.enter()
            labels = self.labels
            return labels, self.look_at(row).probabilities[0, 1 : len(labels) + 1]
        finally:
            self.gate.leave()

    def _run(self, rows: Rows, step: Step, start: int, stop: int) -> int:
        blend, table, told = self.assembly, self.feature_table, _NO_TAGS
        if isinstance(rows, _Tagged):
            told, rows = rows.tags, Rows(*rows)
        run = blend.kernel(type(table.arrays))
        return run(table.arrays, table.state, blend.parts, rows, told, step, start, stop)

    def _after_merging(self, rows: Ints) -> None:
        table = self.feature_table
        rows = np.unique(rows[table.unnamed :])
        counts.tidy(table.arrays, table.state, rows, np.empty(table.arrays.width, np.float32))

    def _add_class(self, label: Any) -> None:
        super()._add_class(label)
        self.feature_table["arrival"][-1] = self.feature_table["rows_learnt"].item()
