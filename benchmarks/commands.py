"""The command line's speed on each file format, and its start-up. Part of `benchmarks.speed`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from click.testing import CliRunner

import river_shorttext as rst
from benchmarks import peers
from benchmarks.measuring import race, seconds, table
from benchmarks.streams import load
from river_shorttext import cli, evaluate

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, force_ascii=False
    ),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "txt": lambda frame, path: path.write_text(
        "".join("__label__" + frame.label + " " + frame.text + "\n")
    ),
}


def command(*arguments):
    result = CliRunner().invoke(cli.main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def files():
    """Each command's time, as a multiple of the same work on lists, saving or loading included."""
    frame = pd.DataFrame(dict(zip(("text", "label"), load("nsmc_ko"), strict=True)))

    def row(suffix, folder):
        part = frame[:50_000] if suffix == "xlsx" else frame
        texts, labels = part.text.tolist(), part.label.tolist()
        WRITERS[suffix](part, path := folder / f"rows.{suffix}")
        saved = folder / "model.rst"

        def learn():
            (model := rst.ShortTextClassifier()).learn_many(texts, labels)
            rst.save(model, saved)

        jobs = {
            "learn": (learn, lambda: saved.unlink() or command("learn", path, "--model", saved)),
            "evaluate": (
                lambda: evaluate.prequential(
                    zip(texts, labels, strict=True), rst.ShortTextClassifier()
                ),
                lambda: command("evaluate", path),
            ),
            "predict": (
                lambda: rst.load(saved).predict_many(texts),
                lambda: command("predict", path, "--model", saved, "-o", folder / "out.csv"),
            ),
        }
        times = [race(dict(enumerate(pair)), 2) for pair in jobs.values()]
        return [suffix, *(f"{each[1] / each[0]:.1f}×" for each in times)]

    with tempfile.TemporaryDirectory() as folder:
        rows = (row(suffix, Path(folder)) for suffix in WRITERS)
        table(
            "Commands on nsmc_ko, against lists in memory",
            ["Format", "learn", "evaluate", "predict"],
            rows,
        )


def start_up():
    path = peers.scratch_file("model.rst", [])
    (model := rst.ShortTextClassifier()).learn_many(*load("banking77"))
    rst.save(model, path)

    def run(*arguments, **environment):
        options = {"env": os.environ | environment, "capture_output": True, "check": True}
        return lambda: subprocess.run(
            [sys.executable, "-m", "river_shorttext", *arguments], **options
        )

    texts = peers.scratch_file("texts.csv", ["text", "my card was declined"])
    times = race(
        {"`--help`": run("--help"), "`predict`, one row": run("predict", texts, "--model", path)}
    )
    with tempfile.TemporaryDirectory() as empty:
        times["`demo`, with the one-time compilation"] = seconds(run("demo", NUMBA_CACHE_DIR=empty))
    table("From a new process", ["Command", "Seconds"], ([n, f"{t:.2f}"] for n, t in times.items()))
