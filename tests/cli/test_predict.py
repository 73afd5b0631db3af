import csv
import datetime
import io
import json
from pathlib import Path
from unittest import mock

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import river_shorttext as rst
from river_shorttext import datasets
from river_shorttext.files import _cells

pytestmark = pytest.mark.usefixtures("model")


def write_texts(texts):
    Path("in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


@pytest.mark.parametrize(
    "suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx", "csv.gz", "tsv.bz2", "jsonl.xz", "csv.zst"]
)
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


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_what_is_written_reads_back_the_same_however_often(run, suffix):
    texts = ["=1+1", "'=1", "''@a", "'tis", "'-3", "-", "#N/A", "\x07", "_x0041_", "<r>&</r>"]
    texts += ['"', "\t=1", "a;b", "{=1}", "http://a.example"]
    write_texts(texts)
    run(f"predict in.jsonl --model m.rst -o once.{suffix}")
    run(f"predict once.{suffix} --model m.rst -o twice.{suffix}")
    assert [text for text, _ in datasets.TextFile(f"twice.{suffix}")] == texts


def test_xlsx_holds_formulas_as_text(run):
    write_texts(["=1+1", "#N/A", "{=1}"])
    run("predict in.jsonl --model m.rst -o out.xlsx")
    cells = openpyxl.load_workbook("out.xlsx").active["A"][1:]
    assert [cell.value for cell in cells] == ["=1+1", "#N/A", "{=1}"]
    assert {cell.data_type for cell in cells} == {"s"}


def test_xlsx_keeps_its_types(run):
    times = datetime.datetime(2024, 2, 1, 9, 30), datetime.time(9, 30), datetime.timedelta(hours=30)
    row = ("card", "007", 7, 0.25, True, None, *times)
    book = openpyxl.Workbook()
    for each in (["text", *"abcdefgh"], [], row):
        book.active.append(each)
    book.save("in.xlsx")
    run("predict in.xlsx --model m.rst -o out.xlsx")
    [_, written] = openpyxl.load_workbook("out.xlsx").active.values
    assert repr(written[:-2]) == repr(row)


def test_a_cell_that_excel_would_cut_is_refused(run):
    write_texts(["a" * 32_768])
    assert "32,767" in run("predict in.jsonl --model m.rst -o out.xlsx", 1).stderr
    assert not list(Path().glob("*out*"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_excels_csv_keeps_its_mark_and_semicolons(run, encoding):
    Path("in.csv").write_text('price;text\r\n1,5;"café; card"\r\n=1;card\r\n', encoding)
    run("predict in.csv --model m.rst -o out.csv")
    header, first, second = Path("out.csv").read_text("utf-8").splitlines()
    assert header == "\ufeffprice;text;label;confidence"
    assert first.startswith('1,5;"café; card";')
    assert second.startswith("'=1;card;")


def test_a_file_without_a_header_gets_none(run):
    Path("in.tsv").write_text("7\tcard\n8\tparcel\n")
    lines = run("predict in.tsv --model m.rst --no-header --text 2").stdout.splitlines()
    assert [line.split("\t")[:-2] for line in lines] == [["7", "card"], ["8", "parcel"]]


@pytest.mark.parametrize("pipeline", ["blend", "ftrl", "bayes"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_the_best_few_labels(run, pipeline, suffix):
    run(f"learn train.csv --model t.rst --pipeline {pipeline}")
    write_texts(["my card", "parcel", ""])
    run(f"predict in.jsonl --model t.rst --top 3 -o out.{suffix}")
    with datasets.Table(f"out.{suffix}") as table:
        rows = [row for batch in table for row in table.rows(batch)]
    assert table.columns[3:] == ["label_2", "confidence_2", "label_3", "confidence_3"]
    assert len(rows) == 3
    for text, *answers in rows:
        shares = rst.load("t.rst").predict_proba_one(text or "")
        best = sorted(shares, key=shares.get, reverse=True)[:3]
        assert answers[::2] == best
        assert list(map(float, answers[1::2])) == pytest.approx([shares[y] for y in best], abs=1e-4)


def test_top_stops_at_the_last_class_and_doubt_applies_to_each(run):
    line = "predict - --model m.rst --top 99 --min-confidence 0.1 --json"
    _, *answers = json.loads(run(line, input="text\ncard\n").stdout).values()
    assert len(answers[::2]) == len(rst.load("m.rst").labels)
    assert [label is None for label in answers[::2]] == [share < 0.1 for share in answers[1::2]]


@pytest.mark.parametrize("layout", ["{}", "[{}]"])
def test_json_values_keep_every_digit(run, layout):
    line = '{"n": [1.10, 1e400, 0.12345678901234567890], "text": "=1 \\ud800", "a": {"b": null}}'
    output = run("predict - --model m.rst", input=layout.format(line)).stdout
    assert output.startswith(line[:-1])
    assert list(json.loads(output))[-2:] == ["label", "confidence"]


def test_a_late_key_is_neither_lost_nor_overwritten(run):
    Path("in.jsonl").write_text('{"text":"a"}\n' * 100_000 + '{"text":"a","label":1,"id":2}\n')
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


def test_xlsx_keeps_leading_zeros(run):
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active.append([42, 7])
    book.active["A2"].number_format, book.active["B2"].number_format = "00000", "000"
    book.save("in.xlsx")
    run("predict in.xlsx --model m.rst -o out.xlsx")
    for name in ("in.xlsx", "out.xlsx"):
        assert list(datasets.TextFile(name)) == [("00042", "007")]


@pytest.mark.parametrize(("number", "written"), [("1e2", "1e2"), ("NaN", "null")])
def test_json_lines_keep_their_digits_with_or_without_nan(run, number, written):
    start = '{"text": "é", "a": [1.10, 123456789012345678901234567890], "b": '
    output = run("predict - --model m.rst", input=f"{start}{number}}}\n").stdout
    assert output.startswith(f'{start}{written}, "label": ')


CELLS = st.text("a é,;\t\"\n'=-3", max_size=4)


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.lists(st.tuples(CELLS, CELLS), max_size=4), is_raw=st.booleans())
def test_regular_blocks_are_read_as_the_csv_module_reads_them(rows, is_raw):
    def read():
        found = []
        try:
            with datasets.Table("in.csv") as table:
                for batch in table:
                    found += zip(
                        table.rows(batch), map(batch.place, range(batch.size)), strict=True
                    )
        except datasets.DataError as error:
            found.append(str(error))
        return found

    with Path("in.csv").open("w", newline="", encoding="utf-8") as file:
        if is_raw:
            file.writelines(",".join(row) + "\n" for row in [("x", "text"), *rows])
        else:
            csv.writer(file).writerows([("x", "text"), *rows])
    with mock.patch.object(_cells, "split", return_value=None):
        expected = read()
    assert read() == expected


def test_a_large_file_keeps_its_quoted_lines_and_their_numbers(run):
    texts = [f'"{n}"\n' * (n % 7) + "=é" * 40 for n in range(20_000)]
    with Path("in.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text"], *zip(texts, strict=True)])
    run("predict in.csv --model m.rst -o out.csv")
    assert [text for text, _ in datasets.TextFile("out.csv")] == texts
    with Path("in.csv").open("a") as file:
        file.write("one,too many\n")
    line = 2 + sum(text.count("\n") + 1 for text in texts)
    assert f"line {line}: the header has 1" in run("predict in.csv --model m.rst", 1).stderr


@pytest.mark.parametrize("fence", ["```", "  ```", "~~~"])
def test_a_table_in_a_code_fence_is_refused(run, fence):
    Path("in.csv").write_text(f"Here it is:\n{fence}csv\ntext\ncard\n{fence}\n")
    assert "line 2: this is a code fence" in run("predict in.csv --model m.rst", 1).stderr
