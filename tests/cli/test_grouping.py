"""Files that are grouped by label, and labels that change their meaning."""

import csv
import json
from pathlib import Path

import pytest

import river_shorttext as rst
from benchmarks.habits import taught
from river_shorttext.cli import examples
from tests.support import state_of, text_stream

ROWS = [row for row in zip(*text_stream(3000, words=2000), strict=True) if row[0]]
SORTED = sorted(ROWS, key=lambda row: row[1])


def write(name, rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


@pytest.mark.parametrize("keep_order", [False, True])
def test_learn_gives_the_model_of_learn_many(run, keep_order):
    write("sorted.csv", SORTED)
    said = run("learn sorted.csv --model m.rst" + " --keep-order" * keep_order).stdout
    expected = taught(rst.ShortTextClassifier(), SORTED, keep_order=keep_order)
    assert state_of(rst.load("m.rst")) == state_of(expected)
    assert ("interleaved" in said) != keep_order


@pytest.mark.parametrize("source", ["sorted.csv", "-"])
def test_a_file_of_many_batches_is_mixed_as_a_whole(run, monkeypatch, source):
    monkeypatch.setattr(examples, "BATCH_ROWS", 100)  # most batches then hold a single label
    write("sorted.csv", SORTED)
    text = Path("sorted.csv").read_text()
    facts = json.loads(run(f"learn {source} --model m.rst --json", input=text).stdout)
    assert (facts["rows"], facts["interleaved"]) == (len(ROWS), True)
    assert rst.load("m.rst").feature_table["rows_learnt"] == len(ROWS)
    assert rst.load("m.rst").feature_table["tests"] > 0.7 * len(ROWS)


def test_a_stream_that_opens_with_a_burst_keeps_its_order(run, monkeypatch):
    monkeypatch.setattr(examples, "BATCH_ROWS", 100)
    write("burst.csv", rows := SORTED[:350] + ROWS)
    assert "interleaved" not in run("learn burst.csv --model m.rst").stdout
    assert state_of(rst.load("m.rst")) == state_of(taught(rst.ShortTextClassifier(), rows))


def test_skip_counts_rows_in_the_files_own_order(run):
    write("head.csv", SORTED[:700])
    write("sorted.csv", SORTED)
    run("learn head.csv --model m.rst")
    run("learn sorted.csv --model m.rst --skip 700")
    expected = taught(taught(rst.ShortTextClassifier(), SORTED[:700]), SORTED[700:])
    assert state_of(rst.load("m.rst")) == state_of(expected)


@pytest.mark.parametrize("batch", [100, 50_000])
def test_evaluate_is_not_flattered_by_a_sorted_file(run, monkeypatch, batch):
    monkeypatch.setattr(examples, "BATCH_ROWS", batch)
    write("sorted.csv", SORTED)
    write("mixed.csv", ROWS)
    mixed, interleaved, kept = (
        json.loads(run(f"evaluate {arguments} --json --pipeline ftrl").stdout)
        for arguments in ("mixed.csv", "sorted.csv", "sorted.csv --keep-order")
    )
    assert [each["interleaved"] for each in (mixed, interleaved, kept)] == [False, True, False]
    assert interleaved["rows"] == len(ROWS)
    assert interleaved["accuracy"] < mixed["accuracy"] + 0.02 < kept["accuracy"] - 0.05
    assert "grouped by label" in run("evaluate sorted.csv").stdout


def test_learn_names_the_labels_that_changed_their_meaning(run):
    trade = {"class0": "class1", "class1": "class0"}
    write("before.csv", ROWS[:2000])
    write("after.csv", [(x, trade.get(y, y)) for x, y in ROWS[2000:2500]])
    write("later.csv", [(x, trade.get(y, y)) for x, y in ROWS[2500:]])
    assert "meaning" not in run("learn before.csv --model m.rst").stdout
    said = run("learn after.csv --model m.rst").stdout
    assert "first labelled 'class0' are now 'class1'" in said
    assert "first labelled 'class1' are now 'class0'" in said
    assert json.loads(run("learn later.csv --model m.rst --json").stdout)["relabelled"] == []
