import csv
import json
from pathlib import Path

import pandas as pd
import pytest

import river_shorttext as rst
from river_shorttext import datasets
from river_shorttext.files import pile
from tests.encoders import write_encoder

NAMES = {
    "names.csv": "\ufeffLabel;Description\r\nbilling;refund invoice\r\nlost_parcel;\r\n",
    "names.txt": "billing:\u00a0refund invoice\n\nlost_parcel\n",
    "names.jsonl": '{"label":"billing","description":"refund invoice"}\n{"label":"lost_parcel"}',
}
TEXTS = [text for text, _ in datasets.SupportMessages(1200)][600:]


def rows_of(output):
    return list(csv.DictReader(output.splitlines()))


@pytest.mark.parametrize("name", NAMES)
def test_a_model_from_names_alone(run, name):
    Path(name).write_text(NAMES[name], newline="")
    assert "which has 2 classes" in run(f"learn --labels {name} --model m.rst").stdout
    assert rst.load("m.rst").predict_many(["a refund", "parcel"]) == ["billing", "lost_parcel"]


def test_names_and_a_pile_give_what_python_gives(run):
    Path("names.txt").write_text(NAMES["names.txt"])
    pd.DataFrame({"text": TEXTS}).to_csv("pile.csv")
    write_encoder(Path("encoder"))
    said = run("learn pile.csv --labels names.txt --unlabelled --encoder encoder --model m.rst")
    assert "600 without a label" in said.stdout
    twin = rst.ShortTextClassifier(vectors=rst.SentenceEncoder.from_pretrained("encoder"))
    twin.add_label("billing", "refund invoice")
    twin.add_label("lost_parcel")
    twin.learn_unlabelled(TEXTS)
    assert rst.load("m.rst").predict_proba_many(TEXTS) == twin.predict_proba_many(TEXTS)
    assert json.loads(run("explain 'card lost' --model m.rst --json").stdout)["encoder"]
    assert "Accuracy" in run("evaluate train.csv --labels names.txt --encoder encoder").stdout


def test_a_partly_labelled_pipe(run):
    rows = pd.read_csv("train.csv")
    rows.loc[60:, "label"] = None
    run("learn - --unlabelled --model m.rst", input=rows.to_csv())
    twin = rst.ShortTextClassifier()
    twin.learn_many(rows.text[:60], rows.label[:60])
    twin.learn_unlabelled(rows.text[60:])
    assert rst.load("m.rst").predict_proba_many(TEXTS) == twin.predict_proba_many(TEXTS)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("learn", 2, "FILE"),
        ("learn train.csv --unlabelled --label lable", 1, "no column named 'lable'"),
        ("learn train.csv --unlabelled --pipeline ftrl", 2, "ShortTextClassifier"),
        ("learn train.csv --encoder folder --vectors file", 2, "in place of"),
        ("learn --labels blank.txt", 1, "names no label"),
        ("learn --labels missing.csv", 1, "missing.csv"),
        ("learn blank.txt --format lines --unlabelled", 1, "add_label"),
    ],
)
def test_what_is_refused_saves_nothing(run, line, status, message):
    Path("blank.txt").write_text(" \n")
    assert message in run(f"{line} --model m.rst", status).stderr
    assert not Path("m.rst").exists()


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_picked_rows_keep_their_columns_and_can_be_learnt(run, model, suffix):
    write, read = {
        "csv": (lambda frame, path: frame.to_csv(path, index=False), pd.read_csv),
        "jsonl": (
            lambda frame, path: frame.to_json(path, orient="records", lines=True),
            lambda path: pd.read_json(path, lines=True),
        ),
        "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
        "xlsx": (lambda frame, path: frame.to_excel(path, index=False), pd.read_excel),
    }[suffix]
    write(pd.DataFrame({"id": range(600), "text": TEXTS}), f"pile.{suffix}")
    run(f"pick pile.{suffix} --model m.rst -n 7 -o form.{suffix}")
    form, expected = read(f"form.{suffix}"), rst.load(model).pick_to_label(TEXTS, 7)
    assert list(form) == ["id", "text", "label", "predicted_label", "predicted_confidence"]
    assert (list(form.id), list(form.text)) == (expected, [TEXTS[row] for row in expected])
    assert form.label.isna().all()
    write(form.assign(label="checked"), f"form.{suffix}")
    run(f"learn form.{suffix} --model m.rst")
    again = (
        rows_of(run(f"pick pile.{suffix} --model m.rst -n 600").stdout) if suffix == "csv" else []
    )
    assert {row["text"] for row in again}.isdisjoint(form.text)


def test_picking_from_a_long_partly_labelled_file(run, model, monkeypatch):
    monkeypatch.setattr(pile, "_MOST_ROWS", 500)
    lines = (f"parcel {row},{'known' * (row % 2)}\n" for row in range(20_000))
    picked = rows_of(
        run("pick - --model m.rst -n 999", input="text,label\n" + "".join(lines)).stdout
    )
    rows = [int(row["text"].split()[1]) for row in picked]
    assert 200 < len(rows) < 700
    assert not any(row % 2 for row in rows)
    assert 0.4 < sum(row < 10_000 for row in rows) / len(rows) < 0.6
    assert "no unlabelled text" in run("pick train.csv --model m.rst", 1).stderr


def test_novel_rows_get_no_label(run, model):
    known = pd.read_csv("train.csv").text[0]
    texts = pd.DataFrame({"text": [known, "zebras graze"]}).to_csv(index=False)
    result = run("predict - --model m.rst --max-novelty 0.95", input=texts)
    usual, strange = rows_of(result.stdout)
    assert (bool(usual["label"]), usual["novelty"]) == (True, "0.0000")
    assert (strange["label"], float(strange["novelty"]) > 0.95) == ("", True)
    assert "1 doubtful row" in result.stderr
