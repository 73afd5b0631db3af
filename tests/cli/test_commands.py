import json
from pathlib import Path

import pytest

import river_shorttext as rst
from river_shorttext import datasets, evaluate


def test_demo_says_that_it_is_synthetic_and_shows_both_changes(run):
    output = run("demo").stdout
    assert all(word in output for word in ("Synthetic", "drift", "new class: subscription"))


@pytest.mark.parametrize(
    ("flags", "build", "schedule"),
    [
        ("", rst.ShortTextClassifier, ()),
        ("--pipeline ftrl --chunk-size 50", lambda: rst.Ngrams() | rst.FTRLOneVsRest(), (50,)),
        ("--pipeline bayes --delay 30", lambda: rst.Ngrams() | rst.WeightedNB(), (1, 30)),
    ],
)
def test_evaluate_agrees_with_the_library(run, flags, build, schedule):
    found = json.loads(run(f"evaluate train.csv --json {flags}").stdout)
    report = evaluate.prequential(datasets.TextFile("train.csv"), build(), *schedule)
    assert found["rows"] == 600
    assert (found["accuracy"], found["macro_f1"]) == (report.accuracy, report.macro_f1)


def test_evaluate_starts_from_a_model_and_leaves_it_alone(run, model):
    before = model.read_bytes()
    found = json.loads(run("evaluate train.csv --model m.rst --json --report r.html").stdout)
    assert found["accuracy"] > json.loads(run("evaluate train.csv --json").stdout)["accuracy"]
    assert model.read_bytes() == before
    assert "billing" in Path("r.html").read_text("utf-8")


def test_unknown_figures_are_null_and_unlabelled_rows_are_counted(run):
    found = json.loads(run("evaluate - --json", input="text,label\na,x\nb,\n").stdout)
    assert (found["rows"], found["unlabelled"], found["calibration_error"]) == (1, 1, None)


def test_labels_stay_text_in_any_terminal(run):
    Path("odd.csv").write_text("text,label\na,[red]\x1b[2J\nb,账单\n", "utf-8")
    output = run("evaluate odd.csv", charset="latin-1").stdout
    assert r"[red]\x1b[2J" in output
    assert r"\u8d26\u5355" in output


def test_vectors_from_a_file(run):
    Path("tiny.vec").write_text("2 2\ncard 1 0\nparcel 0 1\n")
    run("learn train.csv --model v.rst --vectors tiny.vec --max-memory-mb 16")
    model = rst.load("v.rst")
    assert (model.vectors.dim, model.max_memory_mb) == (2, 16)
    assert "--vectors is ignored" in run("learn train.csv --model v.rst --vectors x").stderr


def test_a_bad_row_leaves_the_model_as_it_was(run, model):
    before = model.read_bytes()
    Path("bad.csv").write_bytes(Path("train.csv").read_bytes() + b"a,b,c\n")
    assert "m.rst is unchanged" in run("learn bad.csv --model m.rst", 1).stderr
    assert model.read_bytes() == before


def test_resuming_from_a_checkpoint_equals_one_run(run):
    header, _, rows = Path("train.csv").read_bytes().partition(b"\n")
    Path("good.csv").write_bytes(header + b"\n" + rows * 4)
    Path("bad.csv").write_bytes(header + b"\n" + rows * 4 + b"a,b,c\n")
    error = run("learn bad.csv --model a.rst --checkpoint-every 500", 1).stderr
    run(f"learn good.csv --model a.rst --skip {error.split('--skip')[1]}")
    run("learn good.csv --model b.rst")
    resumed, whole = (rst.load(name).predict_proba_one("card") for name in ("a.rst", "b.rst"))
    assert resumed == whole


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("tagmynews.tsv", "--no-header --text 1 --label 3"),
        ("banking_data/*.csv", "--label category"),
        ("annotated/*/train.tsv", "--label category"),
    ],
)
def test_publishers_files_need_only_column_options(run, data_folder, pattern, options):
    sizes = {"tagmynews.tsv": (32_604, 7), "train.tsv": (701, 7)}
    sizes |= {"train.csv": (10_003, 77), "test.csv": (3080, 77)}
    paths = list((data_folder / "raw").rglob(pattern))
    assert paths
    for path in paths:
        found = json.loads(run(f"evaluate '{path}' {options} --json").stdout)
        assert (found["rows"], len(found["per_class"])) == sizes[path.name]


def test_a_model_that_reads_dicts_works_too(run):
    rst.save(rst.Ngrams(on="body") | rst.FTRLOneVsRest(), "d.rst")
    run("learn train.csv --model d.rst")
    run("evaluate train.csv --model d.rst")
    expected = rst.load("d.rst").predict_one({"body": "my card"})
    assert expected in run("predict - --model d.rst", input="text\nmy card\n").stdout


@pytest.mark.parametrize("pipeline", ["blend", "ftrl", "bayes"])
def test_explain_finds_the_telling_word(run, pipeline):
    rows = "text,label\n" + "my card,billing\nmy parcel,delivery\n" * 20
    run(f"learn - --model e.rst --pipeline {pipeline}", input=rows)
    found = json.loads(run("explain 'My Parcel' --model e.rst --json").stdout)
    assert max(found["words"], key=lambda word: word["weight"])["text"] == "Parcel"
    assert run("explain - --model e.rst", input="card\n\nparcel\n").stdout.count("rather") == 3


@pytest.mark.parametrize("flags", ["--pipeline ftrl", "--pipeline bayes --method bso"])
def test_tune_saves_the_best_model_trained(run, flags):
    found = json.loads(run(f"tune train.csv --budget 12 --model t.rst --json {flags}").stdout)
    score = evaluate.prequential(datasets.TextFile("train.csv"), rst.load("t.rst").clone()).accuracy
    assert score * 600 == pytest.approx(found["best_score"] * 599)  # River skips the first row
    assert found["best_score"] >= found["default_score"]
    run("predict train.csv --model t.rst")
    assert "Best accuracy" in run("tune train.csv --budget 2 --model t.rst --overwrite").stdout


def test_tune_remembers_the_column_of_the_text(run):
    Path("named.csv").write_text("message,label\n" + "card declined,billing\nlost,delivery\n" * 9)
    run("tune named.csv --text message --budget 2 --model named.model")
    assert rst.load("named.model").predict_one({"message": "card"}) == "billing"


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("evaluate train.csv --label team", 1, "no column named 'team'"),
        ("evaluate empty.csv", 1, "it is empty"),
        ("evaluate header.csv", 1, "no rows"),
        ("evaluate train.csv --report train.csv", 1, "also the input"),
        ("evaluate train.csv --report nowhere/r.html", 1, "folder is missing"),
        ("evaluate train.csv --model none.rst", 1, "none.rst: No such file"),
        ("evaluate train.csv --delay -1", 2, "--delay"),
        ("evaluate train.csv --label team --label label", 2, "--label is given 2 times"),
        ("evaluate train.csv --text label", 1, "'label' is chosen twice"),
        ("learn train.csv --model a.rst --model=b.rst", 2, "--model is given 2 times"),
        ("predict train.csv --model m.rst -o a.csv --output b.csv", 2, "--output is given 2"),
        ("predict . --model m.rst -o part.parquet", 1, "inside the input"),
        ("learn header.csv --model new.rst", 1, "new.rst was not created"),
        ("learn train.csv --model header.csv", 1, "header.csv"),
        ("learn train.csv --model m.rst --skip 601", 1, "600 labelled rows"),
        ("predict header.csv --model m.rst -o out.xlsx", 1, "no rows"),
        ("predict train.csv --model m.rst -o ./train.csv", 1, "also the input"),
        ("predict train.csv --model m.rst -o m.rst", 1, "also the model"),
        ("predict train.csv --model cut.rst", 1, "cut.rst"),
        ("tune train.csv --model m.rst", 1, "--overwrite"),
    ],
)
def test_an_error_is_one_line_and_changes_no_file(run, model, line, status, message):
    Path("empty.csv").touch()
    Path("header.csv").write_text("text,label\n")
    Path("cut.rst").write_bytes(model.read_bytes()[:-9])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    [error] = run(line, status).stderr.splitlines()
    assert message in error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_pipe_is_saved_up_to_a_bad_row(run):
    rows = "text,label\n" + "card,billing\n" * 6000 + "a,b,c\n"
    assert "p.rst was saved after the first" in run("learn - --model p.rst", 1, input=rows).stderr
    assert rst.load("p.rst").labels == ["billing"]


def test_a_file_is_saved_by_the_clock_after_a_full_batch(run):
    Path("long.csv").write_text("text,label\n" + "card,billing\nlost,parcel\n" * 30_000 + "a,b,c\n")
    error = run("learn long.csv --model c.rst --checkpoint-seconds 0.000001", 1).stderr
    assert "go on with --skip 50000" in error
