"""The command line's speed on each file format, and its start-up. Part of `benchmarks.speed`."""

import functools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from click.testing import CliRunner
from xopen import xopen

import river_shorttext as rst
from benchmarks import peers, tags
from benchmarks.measuring import laps, race, seconds, spread, table
from benchmarks.streams import load
from river_shorttext import cli, evaluate

RUNS = 5


def write(frame, path):
    match path.suffixes[0]:
        case ".jsonl":
            frame.to_json(path, orient="records", lines=True, force_ascii=False)
        case ".parquet":
            frame.to_parquet(path)
        case ".xlsx":
            frame.to_excel(path, index=False)
        case ".txt":
            path.write_text("".join("__label__" + frame.label + " " + frame.text + "\n"))
        case suffix:
            cells = frame.assign(tags=frame.tags.str.join(", ")) if "tags" in frame else frame
            text = cells.to_csv(index=False, sep="," if suffix == ".csv" else "\t")
            with xopen(path, "wb", threads=0) as file:
                file.write(text.encode())


def command(*arguments):
    result = CliRunner().invoke(cli.main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def multiples(in_memory, commands):
    """Each one's median, least and greatest multiple of `in_memory`. They all take turns."""
    in_memory()
    usual, *others = laps(dict(enumerate([in_memory, *commands])), RUNS).values()
    return [spread(times / usual) for times in others]


def compared(name, frame, suffixes, make=rst.ShortTextClassifier, options=()):
    """A row of the table for each format. The frame's last column holds the labels."""
    inputs, labels = frame.iloc[:, :-1], frame.iloc[:, -1].tolist()
    X = inputs.text.tolist() if inputs.shape[1] == 1 else inputs.to_dict("records")
    with tempfile.TemporaryDirectory() as folder:
        saved, paths = Path(folder, "saved.model"), [Path(folder, f"in.{s}") for s in suffixes]
        for path in paths:
            write(frame, path)

        def learn_lists():
            (model := make()).learn_many(X, labels)
            rst.save(model, saved)

        def learn(path):
            saved.unlink()
            command("learn", path, "--model", saved, *options)

        def predict(path):
            suffix = "".join(path.suffixes).replace(".txt", ".tsv")
            command("predict", path, "--model", saved, "--output", Path(folder, f"out{suffix}"))

        jobs = [
            (learn_lists, learn),
            (
                lambda: evaluate.prequential(zip(X, labels, strict=True), make()),
                lambda path: command("evaluate", path, *options),
            ),
            (lambda: rst.load(saved).predict_many(X), predict),
        ]
        columns = [
            multiples(in_memory, [functools.partial(run, path) for path in paths])
            for in_memory, run in jobs
        ]
    return zip([f"{suffix}, {name}" for suffix in suffixes], *columns, strict=True)


def files():
    """Each command's time, as a multiple of the same work on lists, saving or loading included."""

    def rows():
        def stream(name):
            return pd.DataFrame(dict(zip(("text", "label"), load(name), strict=True)))

        reviews = stream("nsmc_ko")
        yield from compared("nsmc_ko", reviews, ["csv"])
        formats = ["tsv", "csv.gz", "csv.zst", "jsonl", "parquet", "txt"]
        yield from compared("100,000 of nsmc_ko", reviews[:100_000], formats)
        yield from compared("10,000 of nsmc_ko", reviews[:10_000], ["xlsx"])
        yield from compared("sentiment140_100k", stream("sentiment140_100k"), ["csv"])
        tagged = pd.DataFrame(tags.split("goemotions")[0], columns=["text", "tags"])
        yield from compared(
            "tags of goemotions", tagged, ["csv", "jsonl"], rst.ShortTextTagger, ["--tags"]
        )
        titles = stream("reddit_titles")[:50_000]
        titles.insert(1, "body", titles.text[::-1].tolist())
        make = functools.partial(rst.ShortTextClassifier, on=["text", "body"])
        options = "--text", "text", "--text", "body"
        yield from compared("two fields of reddit_titles", titles, ["csv"], make, options)

    title = f"Commands against lists in memory: the median of {RUNS} runs, and their range"
    table(title, ["Input", "learn", "evaluate", "predict, to the same format"], rows())


def start_up():
    path = peers.scratch_file("saved.model", [])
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
