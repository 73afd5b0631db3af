"""Commands and `TextFile` on records with several fields and metadata."""

import datetime
import json
from pathlib import Path

import pandas as pd
import pytest

import river_shorttext as rst
from tests.models.test_records import COLUMNS, tickets
from tests.support import state_of

OPTIONS = "--text subject --text body --metadata channel --metadata price"


@pytest.fixture
def frame(run):
    records, labels = tickets(400)
    frame = pd.DataFrame(records).assign(label=labels)
    frame["price"] = frame["price"].round()
    frame.to_csv("tickets.csv", index=False)
    run(f"learn tickets.csv --model m.rst {OPTIONS}")
    return frame


def labels_in(result):
    return [json.loads(line)["label"] for line in result.stdout.splitlines()]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_every_format_teaches_what_python_does(run, frame, suffix):
    frame["day"] = [datetime.datetime(2024, 1, 1 + row % 9, 8) for row in range(len(frame))]
    frame["urgent"] = frame["price"] > 10
    if suffix == "jsonl":
        frame.to_json("all.jsonl", orient="records", lines=True, date_format="iso")
    else:
        getattr(frame, f"to_{suffix.replace('xlsx', 'excel')}")(f"all.{suffix}", index=False)
    run(f"learn all.{suffix} --model all.rst {OPTIONS} --metadata day --metadata urgent")
    model = rst.ShortTextClassifier(COLUMNS["on"], metadata=[*COLUMNS["metadata"], "day", "urgent"])
    model.learn_many(frame, frame["label"])
    assert state_of(rst.load("all.rst")) == state_of(model)


def test_a_saved_model_knows_its_columns(run, frame):
    inbox = frame.drop(columns="label")
    expected = rst.load("m.rst").predict_many(inbox).tolist()
    inbox[inbox.columns[::-1]].rename(columns=str.title).to_csv("inbox.csv", index=False)
    for given in "", "--text body --text subject":
        assert labels_in(run(f"predict inbox.csv --model m.rst --json {given}")) == expected
    inbox.rename(columns={"subject": "title"}).to_csv("inbox.csv", index=False)
    given = "--text body --text title"
    assert labels_in(run(f"predict inbox.csv --model m.rst --json {given}")) == expected
    assert json.loads(run("evaluate tickets.csv --model m.rst --json").stdout)["accuracy"] > 0.9
    run("learn tickets.csv --model m.rst")


def test_a_model_of_one_field_prefers_it_to_text(run):
    model = rst.ShortTextClassifier(on="message")
    model.learn_many([{"message": "card"}, {"message": "parcel"}], ["billing", "delivery"])
    rst.save(model, "one.rst")
    for content in "text,message\ncard,parcel\n", "text\nparcel\n":
        Path("in.csv").write_text(content)
        assert labels_in(run("predict in.csv --model one.rst --json")) == ["delivery"]


def test_json_may_lack_keys_that_a_model_knows(run, frame):
    records = [{"subject": "own1x1"}, {"body": "own2x1", "channel": "class2"}]
    result = run("predict - --model m.rst", input="\n".join(map(json.dumps, records)))
    assert labels_in(result) == rst.load("m.rst").predict_many(records)
    assert result.stderr == "No row had 'price', which the model reads.\n"
    assert "has no 'subject'" in run("predict - --model m.rst", 1, input='{"text": "a"}').stderr


def test_explain_takes_a_record(run, frame):
    record = {"subject": "own1x1", "body": "word3", "price": 12}
    expected = rst.load("m.rst").explain_one(record)
    for given in f"'{json.dumps(record)}'", "own1x1 --text body=word3 --metadata price=12":
        found = json.loads(run(f"explain {given} --model m.rst --json").stdout)
        assert found["fields"] == [field._asdict() for field in expected.fields]
        assert found["metadata"][0]["weight"] == expected.metadata[0].weight


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("evaluate tickets.csv --text subject --metadata chanel", 1, "no column named 'chanel'"),
        ("evaluate tickets.csv --text subject --metadata label", 1, "'label' is chosen twice"),
        ("evaluate tickets.csv --text body --text body", 1, "'body' is named twice"),
        (f"evaluate tickets.csv {OPTIONS} --pipeline ftrl", 2, "takes one --text"),
        ("predict tickets.csv --model m.rst --text body", 2, "takes 2 --text, not 1"),
        ("predict train.csv --model m.rst", 1, "no column named 'subject'"),
        ("explain a --model m.rst --metadata tier=gold", 2, "NAME among"),
    ],
)
def test_mistakes_are_named(run, frame, line, status, message):
    assert message in run(line, status).stderr


def test_text_file_yields_records(tmp_path):
    path = tmp_path / "tickets.csv"
    path.write_text("Subject,body,tier,label\n,late,2,delivery\nhi,,,\n")
    assert list(rst.datasets.TextFile(path, ["subject", "body"], metadata=["tier"])) == [
        ({"subject": "", "body": "late", "tier": "2"}, "delivery")
    ]
    assert list(rst.datasets.TextFile(path, ["body"])) == [({"body": "late"}, "delivery")]


@pytest.mark.parametrize("options", ["", "--pipeline ftrl", "--pipeline bayes"])
def test_a_new_model_remembers_a_single_column(run, options):
    Path("old.csv").write_text("body,label\n" + "card,billing\nparcel,delivery\n" * 20)
    Path("new.csv").write_text("text,body\ncard,parcel\n")
    run(f"learn old.csv --model one.model --text body {options}")
    run("learn old.csv --model one.model")
    assert json.loads(run("predict new.csv --model one.model --json").stdout)["label"] == "delivery"
    chosen = run("predict new.csv --model one.model --json --text text")
    assert json.loads(chosen.stdout)["label"] == "billing"
