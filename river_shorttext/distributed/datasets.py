"""What workers find out about a Dataset's labels before they learn it, and what they answer."""

import functools
from typing import Any

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import Ints
from river_shorttext.distributed.parts import Parts
from river_shorttext.distributed.pool import Job, Pool
from river_shorttext.distributed.replica import Replica, Update
from river_shorttext.distributed.sources import Blocks, Cut, pieces
from river_shorttext.models import tags
from river_shorttext.models.labels import Labels, Plan
from river_shorttext.models.table_model import TableModel

_SAMPLE = 100_000  # rows, which are enough to tell whether all are grouped
_ROWS_PER_JOB = 250_000


def survey(pool: Pool, parts: Parts, blocks: Blocks) -> tuple[list[Any], bool]:
    """Check the labels. Return all that the model will have, and whether the rows need mixing."""
    classifier, samples = parts.classifier, []
    index = Labels(classifier.labels)
    hidden = len(classifier.class_index) - len(index)  # a tagger has a class that is no label
    look = functools.partial(_survey, step=-(-blocks.size // _SAMPLE))
    shares = pieces(range(blocks.size), _ROWS_PER_JOB, len(pool.actors))
    for names, keys in pool.spread([blocks.job(look, rows) for rows in shares]):
        positions, new = index.targets(names)
        for label in new:
            index.add(label)
        samples.append(np.append(np.arange(hidden), positions + hidden)[keys])
    classifier.feature_table.budget.check(len(index) + hidden)
    sample = Plan(np.concatenate(samples), np.empty(0), {})
    mixed = TableModel.mixed_order(classifier, sample, None)
    return index.names, mixed is not None


def answers(
    pool: Pool, workers: int, blocks: Blocks, method: str, longest: int, update: Update
) -> list[Any]:
    """References to the blocks, with the columns that the model's `method` adds."""
    start = pool.share(update)
    for worker in range(workers):
        pool.submit(worker, Job(Replica.catch_up, (), [start]))
    answer, answered = functools.partial(_answer, method=method), []
    for turn, rows in enumerate(pieces(range(blocks.size), longest, workers)):
        answered += pool.submit(turn % workers, blocks.job(answer, rows))
    return answered


def _survey(replica: Replica, cut: Cut, *blocks: Any, step: int) -> tuple[list[Any], Ints]:
    """The labels in these rows, and the class of every `step`th row."""
    blank = Parts(replica.parts.model.clone())
    plan = cut.plan(blank, *blocks)
    keys = plan.targets if plan.tags is None else tags.group_keys(plan.tags)
    return [*blank.classifier.labels, *plan.newcomers.values()], keys[plan.weights > 0][::step]


def _answer(replica: Replica, cut: Cut, *blocks: Any, method: str) -> Any:
    table = cut.table(*blocks)
    with checks.rows_numbered(cut.rows):
        answer = getattr(replica.parts.model, method)(replica.parts.inputs_in(table))
    added = (
        {"label": answer}
        if hasattr(answer, "chunks")
        else dict(zip(answer.column_names, answer.columns, strict=True))
    )
    prefix = ""
    while any(prefix + name in table.column_names for name in added):
        prefix += "predicted_"
    for name, column in added.items():
        table = table.append_column(prefix + name, column)
    return table
