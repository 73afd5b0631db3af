import csv
import io
import json
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import river_shorttext as rst
from river_shorttext import datasets

pytestmark = pytest.mark.usefixtures("model")


def write_texts(texts):
    Path("in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx", "csv.gz"])
def test_every_format_keeps_the_input_and_adds_the_answers(run, suffix):
    run(f"predict train.csv --model m.rst -o out.{suffix}")
    with datasets.Table(f"out.{suffix}") as table:
        assert table.columns == ["text", "label", "predicted_label", "predicted_confidence"]
        rows = [row for batch in table for row in table.rows(batch)]
    assert [row[:2] for row in rows] == list(datasets.TextFile("train.csv"))
    model = rst.load("m.rst")
    for text, _, label, confidence in rows:
        assert label == model.predict_one(text)
        assert float(confidence) == pytest.approx(model.predict_proba_one(text)[label], abs=1e-4)


def test_a_long_file_keeps_its_order(run):
    Path("long.csv").write_text("id,text\n" + "".join(f"{n},card\n" for n in range(40_000)))
    rows = csv.DictReader(io.StringIO(run("predict long.csv --model m.rst").stdout))
    assert [int(row["id"]) for row in rows] == list(range(40_000))


def test_doubtful_rows_stay_unlabelled(run):
    result = run("predict train.csv --model m.rst --min-confidence 0.9 --prefix x_ --json")
    rows = list(map(json.loads, result.stdout.splitlines()))
    doubtful = [row["x_label"] is None for row in rows]
    assert doubtful == [row["x_confidence"] < 0.9 for row in rows]
    assert f"Left {sum(doubtful)} doubtful" in result.stderr


def test_csv_defuses_formulas_and_nothing_else(run):
    formulas = ["=1+1", "@SUM(A1)", "-1+2", "+cmd|x", "\t=1", '=A("a,b")']
    harmless = ["-3", "+1.5e3", "-0,5", "-", "a=b", 'say "hi"', "a\nb", "a\rb", ""]
    write_texts(formulas + harmless)
    run("predict in.jsonl --model m.rst -o out.csv")
    with Path("out.csv").open(newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    assert texts == [f"'{formula}" for formula in formulas] + harmless


def test_lines_copied_from_a_csv_are_defused_too(run):
    Path("in.csv").write_text('a,text\n=1,"x,=y"\n-3,a-b\nz,"@a,b"\n+a,-b\n')
    rows = csv.reader(run("predict in.csv --model m.rst").stdout.splitlines()[1:])
    expected = [["'=1", "x,=y"], ["-3", "a-b"], ["z", "'@a,b"], ["'+a", "'-b"]]
    assert [row[:2] for row in rows] == expected


def test_xlsx_holds_formulas_as_text(run):
    write_texts(["=1+1", "#N/A", "\x07"])
    run("predict in.jsonl --model m.rst -o out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active["A"][1:]
    assert [cell.value for cell in cells] == ["=1+1", "#N/A", r"\x07"]
    assert {cell.data_type for cell in cells} == {"s"}


def test_json_lines_stay_as_written(run):
    line = '{"price":1.10,"text":"=1+1 \\ud800","tags":[{"a":null}]}'
    output = run("predict - --model m.rst", input=line).stdout
    assert output.startswith(line[:-1])
    assert list(json.loads(output))[-2:] == ["label", "confidence"]


def test_a_late_key_is_neither_lost_nor_overwritten(run):
    Path("in.jsonl").write_text('{"text":"a"}\n' * 60_000 + '{"text":"a","label":1,"id":2}\n')
    assert "--prefix" in run("predict in.jsonl --model m.rst -o out.jsonl", 1).stderr
    assert "--json" in run("predict in.jsonl --model m.rst -o out.csv --prefix x_", 1).stderr
    assert not list(Path().glob("*out*"))


def test_parquet_keeps_its_types(run):
    table = pa.table({"at": pa.array([1, None], pa.timestamp("ns")), "text": ["=1+1", None]})
    pq.write_table(table, "in.parquet")
    run("predict in.parquet --model m.rst -o out.parquet --min-confidence 1")
    written = pq.read_table("out.parquet")
    assert written.select(["at", "text"]).equals(table)
    assert written.schema.field("label").type == pa.string()
