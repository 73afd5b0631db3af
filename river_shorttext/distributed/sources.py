"""Where a call's rows are, in the driver or in a Ray Dataset, and how a worker gets its share."""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from river_shorttext.core import checks
from river_shorttext.core.arrays import offsets_of
from river_shorttext.core.extras import require
from river_shorttext.distributed.parts import Parts
from river_shorttext.distributed.pool import Job
from river_shorttext.models.labels import Plan
from river_shorttext.text.columns import Columns


class Listed(NamedTuple):
    """Checked rows. Each share travels with its job."""

    texts: Columns
    checked_plan: Plan

    @property
    def size(self) -> int:
        return self.texts.size

    def job(self, function: Callable[..., Any], rows: range, *inputs: Any) -> Job:
        span = slice(rows.start, rows.stop)
        return Job(function, (Listed(self.texts.part(span), self.checked_plan.part(span)),), inputs)

    def read(self, parts: Parts) -> Columns:
        return self.texts

    def plan(self, parts: Parts) -> Plan:
        return self.checked_plan


class Cut(NamedTuple):
    """Some consecutive `rows` of a Dataset. The blocks that hold them start with row `first`."""

    rows: range
    first: int
    label: str | None
    weight: str | float | None

    def table(self, *blocks: Any) -> Any:
        import pyarrow
        from ray.data.block import BlockAccessor

        tables = [BlockAccessor.for_block(block).to_arrow() for block in blocks]
        joined = pyarrow.concat_tables(tables, promote_options="permissive")
        return joined.slice(self.rows.start - self.first, len(self.rows))

    def read(self, parts: Parts, *blocks: Any) -> Columns:
        with checks.rows_numbered(self.rows):
            return parts.columns(parts.inputs_in(self.table(*blocks)))[0]

    def plan(self, parts: Parts, *blocks: Any) -> Plan:
        table, weights = self.table(*blocks), self.weight
        weights = table[weights] if isinstance(weights, str) else weights
        with checks.rows_numbered(self.rows):
            return parts.classifier.plan_for(len(table), _listed(table[self.label]), weights)


Share = Listed | Cut


class Blocks:
    """A Dataset, materialised in Ray's object store. The driver holds only references."""

    def __init__(self, dataset: Any, label: str | None = None, weight: Any = None) -> None:
        options = dataset.context.execution_options
        before, options.preserve_order = options.preserve_order, True
        try:
            self.dataset = dataset.materialize()
        finally:
            options.preserve_order = before
        blocks = [
            (block, facts.num_rows)
            for bundle in self.dataset.iter_internal_ref_bundles()
            for block, facts in zip(bundle.block_refs, bundle.metadata, strict=True)
            if facts.num_rows
        ]
        self._blocks = [block for block, _ in blocks]
        self._starts = offsets_of(np.array([size for _, size in blocks]))
        self.size, self.label, self.weight = int(self._starts[-1]), label, weight
        for name in label, weight:
            if self.size and isinstance(name, str) and name not in self.dataset.columns():
                raise ValueError(
                    f"the Dataset has the columns {self.dataset.columns()}, not {name!r}"
                )

    def job(self, function: Callable[..., Any], rows: range, *inputs: Any) -> Job:
        cut, blocks = self.cut(rows)
        return Job(function, (cut,), [*inputs, *blocks])

    def cut(self, rows: range) -> tuple[Cut, list[Any]]:
        """These rows, and references to the blocks that hold them."""
        first = min(int(self._starts.searchsorted(rows.start, "right")), len(self._blocks)) - 1
        blocks = self._blocks[first : max(int(self._starts.searchsorted(rows.stop)), first + 1)]
        return Cut(rows, int(self._starts[first]), self.label, self.weight), blocks


Source = Listed | Blocks


def _listed(labels: Any) -> Any:
    """Making each distinct label only once is several times faster. Lists of tags stay in Arrow."""
    if labels.type.num_fields or labels.null_count:
        return labels
    coded = labels.combine_chunks().dictionary_encode()
    return np.array(coded.dictionary.to_pylist(), object)[coded.indices].tolist()


def is_dataset(X: Any) -> bool:
    return isinstance(X, getattr(sys.modules.get("ray.data"), "Dataset", ()))


def dataset_of(blocks: list[Any]) -> Any:
    return require("ray.data", "ray").from_arrow_refs(blocks)


def pieces(rows: range, longest: int, workers: int = 1) -> Iterator[range]:
    """Consecutive pieces of about one length, as many for each worker."""
    count = -(-len(rows) // (longest * workers)) * workers
    return (rows[len(rows) * n // count : len(rows) * (n + 1) // count] for n in range(count))
