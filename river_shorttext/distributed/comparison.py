"""Evaluating many models on many streams at once."""

import copy
import html
import itertools
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from river import base

from river_shorttext.core import checks
from river_shorttext.core.display import printable
from river_shorttext.distributed.encoding import encoded_once
from river_shorttext.distributed.pool import Job, Pool
from river_shorttext.evaluate import Report, TagReport, prequential


class Comparison(dict[tuple[str, str], Report]):
    """A dict with a `Report` for each `(model name, stream name)`. It prints as a table."""

    def __repr__(self) -> str:
        rows = self._table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join(
                cell.ljust(width) if column < 2 else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            )
            for row in rows
        )

    def _repr_html_(self) -> str:
        rows = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in self._table())
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'

    def _table(self) -> list[list[str]]:
        has_tags = any(isinstance(report, TagReport) for report in self.values())
        first = "Micro-F1" if has_tags else "Accuracy"
        return [["Model", "Stream", "Rows", first, "Macro-F1", "Seconds"]] + [
            [
                *map(printable, names),
                f"{r.rows:,}",
                f"{r.micro_f1 if has_tags else r.accuracy:.2%}",
                f"{r.macro_f1:.2%}",
                f"{r.seconds:.2f}",
            ]
            for names, r in self.items()
        ]


def compare(
    models: Mapping[str, base.Estimator],
    datasets: Mapping[str, Iterable[Any]],
    workers: int = 2,
    *,
    chunk_size: int = 1,
    delay: int = 0,
    address: str | None = None,
) -> Comparison:
    """Run `evaluate.prequential` for every model on every stream, in parallel.

    Each run works on a copy, so the models are not changed. The figures are those of serial runs.

    Parameters
    ----------
    models
        Any River classifiers, taggers or pipelines, by name.
    datasets
        Streams, by name. An iterator is read into memory; anything else is sent as it is.
    workers
        How many Ray processes to use. With 1 and no `address`, Ray is not started.
    chunk_size, delay
        As in `evaluate.prequential`.
    address
        A Ray cluster to use.

    Returns
    -------
    Comparison
        A report for each pair of a model's name and a stream's name.
    """
    streams = {name: list(d) if isinstance(d, Iterator) else d for name, d in datasets.items()}
    pairs = list(itertools.product(models, streams))
    workers = min(checks.integer("workers", workers, 1), len(pairs))

    def inputs() -> list[Any]:
        return [row[0] for stream in streams.values() for row in stream]

    def run(model: str, stream: str) -> Report:
        try:
            report = prequential(streams[stream], copy.deepcopy(named[model]), chunk_size, delay)
        except Exception as error:
            error.add_note(f"while evaluating {model!r} on {stream!r}")
            raise
        report.model = str(model)
        return report

    with encoded_once(list(models.values()), inputs, workers, address) as ready:
        named = dict(zip(models, ready, strict=True))
        if not workers or (workers == 1 and address is None):
            return Comparison({pair: run(*pair) for pair in pairs})
        with Pool(workers, lambda _: Job(lambda: run), address) as pool:
            reports = pool.spread([Job(operator.call, pair) for pair in pairs])
            return Comparison(zip(pairs, reports, strict=True))
