"""Tags in files and commands."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import river_shorttext as rst
from river_shorttext import datasets, evaluate
from river_shorttext.files import tag_cells
from tests.support import state_of, tagged_stream

TEXTS, TAGS = tagged_stream(400)
ROWS = list(zip(TEXTS, TAGS, strict=True))
FRAME = pd.DataFrame({"text": TEXTS, "tags": TAGS})
WRITERS = {
    "commas.csv": lambda path: FRAME.assign(tags=map_tags(", ".join)).to_csv(path),
    "bars.xlsx": lambda path: FRAME.assign(tags=map_tags("|".join)).to_excel(path),
    "python.csv": FRAME.to_csv,
    "numpy.csv": lambda path: FRAME.assign(tags=map_tags(np.array)).to_csv(path),
    "lists.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "lists.parquet": FRAME.to_parquet,
    "fasttext.txt": lambda path: Path(path).write_text(
        "".join(f"{''.join(f'__label__{tag} ' for tag in y)}{x}\n" for x, y in ROWS)
    ),
}


def map_tags(convert):
    return list(map(convert, TAGS))


def taught(texts=TEXTS, tags=TAGS, **options):
    tagger = rst.ShortTextTagger(**options)
    tagger.learn_many(texts, tags)
    return tagger


@pytest.fixture
def tagger(run):
    WRITERS["commas.csv"]("tagged.csv")
    assert "which has 5 tags" in run("learn tagged.csv --tags --model m.rst").stdout
    return rst.load("m.rst")


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_to_write_tags_gives_the_same_model(run, name):
    WRITERS[name](name)
    format = "fasttext" if name.endswith("txt") else None
    assert list(datasets.TextFile(name, tags="tags", format=format)) == ROWS
    run(f"learn {name} --tags tags --model m.rst" + " --format fasttext" * bool(format))
    assert state_of(rst.load("m.rst")) == state_of(taught())


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (" a;b |c,,\nd ", ["a", "b", "c", "d"]),
        ("", []),
        ("[ ]", []),
        ('["a, b", 3]', ["a, b", 3]),
        ("""['a, b' "it's"]""", ["a, b", "it's"]),
        ("[np.str_('a'), np.str_('b')]", ["a", "b"]),
        ("[1 2]", ["1", "2"]),
        ('{a,"b c"}', ["a", "b c"]),
        ("[a, b]", ["a", "b"]),
        ("[bug], [ui]", ["[bug]", "[ui]"]),
        ("{'a': True, 'b': None}", {"a": True}),
        ({"a": 0}, {"a": False}),
        (3, [3]),
        (None, None),
        (float("nan"), None),
    ],
)
def test_cells(cell, expected):
    assert tag_cells.read(cell) == expected


@given(st.lists(st.text("ab ,;|[]{}'\"\n\\:1", min_size=1), max_size=3))
def test_written_tags_are_read_back(tags):
    assert tag_cells.read(tag_cells.written(tags)) == tags


def test_null_is_unlabelled_and_a_bad_cell_is_named(run):
    cells = ["1", 1.0, " "], None, [], {"1": False, "b": True}, [["nested"]]
    Path("t.jsonl").write_text("".join(json.dumps({"text": "x", "y": y}) + "\n" for y in cells))
    file, found = datasets.TextFile("t.jsonl", tags="y", classes=[]), []
    with pytest.raises(datasets.DataError, match="line 5: 'y' holds a list in place of a tag"):
        found.extend(y for _, y in file)
    assert (found, file.unlabelled) == ([["1"], [], {"1": False, "b": True}], 1)


def test_a_separator(run):
    Path("t.csv").write_text('text,topics\nlunch,"food,drink travel"\n')
    run("learn t.csv --tags topics --separator ' ' --model m.rst")
    assert rst.load("m.rst").labels == ["food,drink", "travel"]


def test_evaluate(run, tagger):
    expected = evaluate.prequential(ROWS, rst.ShortTextTagger())
    found = json.loads(run("evaluate tagged.csv --tags --json --report page.html").stdout)
    assert (found["micro_f1"], found["macro_f1"]) == (expected.micro_f1, expected.macro_f1)
    assert f"Micro-F1  {expected.micro_f1:.2%}" in run("evaluate tagged.csv --tags").stdout
    assert "Micro-F1" in run("evaluate tagged.csv --model m.rst").stdout


def test_a_sorted_file_is_interleaved(run):
    FRAME.iloc[FRAME["tags"].map(str).argsort()].to_csv("sorted.csv")
    for command in "evaluate", "learn --model m.rst":
        assert json.loads(run(f"{command} sorted.csv --tags --json").stdout)["interleaved"]


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_what_predict_writes_is_read_back(run, tagger, output):
    tagger.rename_label("tag0", "=odd, one")
    rst.save(tagger, "m.rst")
    run(f"predict tagged.csv --model m.rst -o {output}")
    given, chances = (
        datasets.TextFile(output, tags=f"predicted_{n}") for n in ("tags", "confidences")
    )
    for (text, tags), (_, numbers) in zip(given, chances, strict=True):
        expected = {t: p[True] for t, p in tagger.predict_proba_one(text).items()}
        chosen = [tag for tag, is_given in tagger.predict_one(text).items() if is_given]
        assert tags == sorted(chosen, key=lambda tag: -expected[tag])
        assert set(map(float, numbers)) == {round(expected[tag], 4) for tag in tags}


def test_top_and_min_confidence(run, tagger):
    def counts(options):
        result = run(f"predict - --format lines --model m.rst {options}", input="t0x0 t1x0\nhi\n")
        rows = csv.DictReader(result.stdout.splitlines(), delimiter="\t")
        return [len(tag_cells.read(row["tags"])) for row in rows]

    assert [counts(o) for o in ("", "--top 3", "--top 3 --min-confidence 0.5")] == [
        [2, 0],
        [3, 3],
        [2, 0],
    ]


def test_explain(run, tagger):
    lines = run("explain 't0x0 t1x0' hi --model m.rst --json").stdout.splitlines()
    found = list(map(json.loads, lines))
    assert {(each["label"], each["given"]) for each in found[:2]} == {
        ("tag0", True),
        ("tag1", True),
    }
    assert [each["given"] for each in found[2:]] == [False]
    assert "No tag is given" in run("explain hi --model m.rst").stdout


def test_a_saved_tagger_knows_its_columns(run):
    frame = FRAME.rename(columns={"text": "subject"}).assign(body="hi", channel="mail")
    frame[:200].to_csv("first.csv")
    frame[200:].to_csv("second.csv")
    run("learn first.csv --tags --text subject --text body --metadata channel --model m.rst")
    run("learn second.csv --model m.rst")
    expected = taught(frame, on=["subject", "body"], metadata=["channel"])
    assert state_of(rst.load("m.rst")) == state_of(expected)
    assert "predicted_tags" in run("predict first.csv --model m.rst").stdout
    assert "subject: t0x0" in run("explain t0x0 --metadata channel=mail --model m.rst").stdout


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("learn lists.jsonl --label tags --model new.rst", 1, "or use --tags"),
        ("learn fasttext.txt --format fasttext --model new.rst", 1, "or use --tags"),
        ("learn lists.jsonl --tags topics --model new.rst", 1, "--text and --tags"),
        ("learn empty.csv --tags --model new.rst", 1, "no row has a tag"),
        ("learn lists.jsonl --tags --model m.rst", 2, "needs a tagger"),
        ("learn lists.jsonl --tags a --label b --model new.rst", 2, "give one of them"),
        ("evaluate lists.jsonl --tags --pipeline ftrl", 2, "takes no --tags"),
        ("evaluate train.csv --separator x", 2, "is for --tags"),
    ],
)
def test_refusals(run, model, line, status, message):
    for name in "lists.jsonl", "fasttext.txt":
        WRITERS[name](name)
    Path("empty.csv").write_text("text,tags\nhello,\n")
    assert message in run(line, status).stderr
    assert not Path("new.rst").exists()
