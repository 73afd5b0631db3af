"""One label is one class, however a file spells it."""

import json
from pathlib import Path

import numpy as np
import pytest

import river_shorttext as rst
from river_shorttext import datasets


def write_labels(name, labels):
    rows = [(f"word{number}", label) for number, label in enumerate(labels)]
    if name.endswith(".csv"):
        lines = ["text,label", *(f"{text},{label}" for text, label in rows)]
    else:
        lines = [json.dumps({"text": text, "label": label}) for text, label in rows]
    Path(name).write_text("\n".join(lines), "utf-8")


@pytest.mark.parametrize(
    ("first", "labels", "second", "spellings"),
    [
        ("a.jsonl", [1, 2], "b.csv", ["1", "2.0"]),
        ("a.csv", ["1", "2.0"], "b.jsonl", [1.0, 2]),
        ("a.csv", ["1", "0"], "b.csv", ["1.0", "0.0"]),
        ("a.csv", ["1.0", "0.0"], "b.csv", ["1", "0"]),
        ("a.csv", ["café", "하"], "b.csv", ["cafe\u0301", "\u1112\u1161"]),
        ("a.jsonl", [True, False], "b.csv", ["TRUE", "False"]),
    ],
)
def test_another_spelling_is_the_same_class(run, first, labels, second, spellings):
    write_labels(first, labels)
    write_labels(second, spellings)
    run(f"learn {first} --model n.rst")
    run(f"learn {second} --model n.rst")
    assert repr(rst.load("n.rst").labels) == repr(labels)


@pytest.mark.parametrize(
    "labels", [np.array([3, 4]), np.array([True, False]), np.float32([0.5, 1])]
)
def test_numpy_labels_match_their_spellings_and_can_be_written(run, labels):
    model = rst.ShortTextClassifier()
    for number, label in enumerate(labels):
        model.learn_one(f"word{number}", label)
    rst.save(model, "n.rst")
    write_labels("n.csv", labels)
    run("learn n.csv --model n.rst")
    assert repr(rst.load("n.rst").labels) == repr(list(labels))
    figures = json.loads(run("evaluate n.csv --model n.rst --json").stdout)["per_class"]
    assert repr([each["label"] for each in figures]) == repr(labels.tolist())
    assert json.loads(run("explain word0 --model n.rst --json").stdout)["label"] == labels[0]
    for suffix in ("csv", "jsonl", "parquet", "xlsx"):
        run(f"predict n.csv --model n.rst -o out.{suffix}")
        written = datasets.TextFile(f"out.{suffix}", label="predicted_label", classes=model.labels)
        assert [label for _, label in written] == list(labels)


def test_predictions_that_look_like_formulas_can_be_learnt_again(run):
    rows = [("@user good", "+ve"), ("=bad", "-ve"), ("who", "@user")]
    Path("a.csv").write_text("text,label\n" + "".join(f"{x},{y}\n" for x, y in rows) * 9)
    run("learn a.csv --model f.rst")
    run("predict a.csv --model f.rst -o out.csv")
    assert "'@user good,'+ve,'+ve," in Path("out.csv").read_text()
    assert list(datasets.TextFile("out.csv", label="predicted_label")) == rows * 9


@pytest.mark.parametrize("command", ["learn a.csv --model d.rst", "evaluate a.csv"])
def test_doubtful_labels_are_kept_and_named(run, command):
    write_labels("a.csv", ["nan", "NULL", "#N/A", "Billing", "billing", "007", "7", "+ve", "-ve"])
    result = run(f"{command} --json")
    assert "no label: 'nan', 'NULL', '#N/A'." in result.stderr
    assert "alike: 'Billing' and 'billing', '007' and '7'." in result.stderr
    found = json.loads(result.stdout)
    assert (found.get("classes") or len(found["per_class"])) == 9


@pytest.mark.parametrize("spelling", ["Billing", "billing.", "ｂｉｌｌｉｎｇ", "bil\u200bling"])
def test_a_label_that_looks_like_one_of_the_models_is_named(run, model, spelling):
    write_labels("a.csv", [spelling])
    assert f"'billing' and {spelling!r}" in run("learn a.csv --model m.rst").stderr
    assert "alike" not in run("learn - --model m.rst", input="text,label\na,other\n").stderr


@pytest.mark.parametrize("rows", [300, 20_000])
@pytest.mark.parametrize(("column", "value"), [("ticket_id", "{}"), ("ref", "T-{:07}")])
@pytest.mark.parametrize(
    "command", ["learn a.csv --model d.rst", "learn - --model d.rst", "evaluate a.csv"]
)
def test_a_column_of_ids_is_refused(run, command, column, value, rows):
    content = f"text,{column}\n" + "".join(f"my card,{value.format(n)}\n" for n in range(rows))
    Path("a.csv").write_text(content)
    error = run(f"{command} --label {column}", 1, input=content).stderr
    assert f"the column {column!r} has" in error
    assert "20,000" not in error  # it was not read to the end
    assert not Path("d.rst").exists()


def test_a_thousand_classes_are_not_ids(run):
    write_labels("a.csv", [*range(1000)] * 2)
    assert json.loads(run("learn a.csv --model d.rst --json").stdout)["classes"] == 1000


def test_very_many_new_labels_are_ids_under_any_name(run):
    write_labels("a.csv", range(20_000))
    assert "5,000 new ones at a time" in run("learn a.csv --model d.rst", 1).stderr


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("label", range(2000)),
        ("class_id", range(100_000, 100_300)),
        ("answer", [f"faq {n}" for n in range(300)]),
        ("team", [*range(1500), *["big"] * 3000]),
    ],
)
def test_classes_may_have_one_row_each(run, column, labels):
    Path("a.csv").write_text(f"text,{column}\n" + "".join(f"{'word ' * 9},{y}\n" for y in labels))
    result = run(f"learn a.csv --model d.rst --label {column} --json")
    assert json.loads(result.stdout)["classes"] == len(set(labels))
    assert ("may be ids" in result.stderr) == (column != "team")
