import bz2
import csv
import gzip
import io
import json
import lzma
import tracemalloc

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from river_shorttext.datasets import DataError, TextFile

PAIRS = [
    ("declined, again; why", "billing"),
    ('he said "café"', "007"),
    ("two\nlines", "NA"),
    ("환불해\u2028주세요", "late delivery"),
]
ROWS = [("text", "label"), *PAIRS]


def delimited(rows=ROWS, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def json_lines(rows=ROWS):
    return "".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:])


def workbook(*sheets, hidden=None):
    book = openpyxl.Workbook()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    if hidden:
        book.worksheets[hidden].sheet_state = "hidden"
    return book


def xlsx(book):
    book.save(out := io.BytesIO())
    return out.getvalue()


def parquet(texts, labels):
    pyarrow.parquet.write_table(
        pyarrow.table({"text": texts, "label": labels}), out := io.BytesIO()
    )
    return out.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return TextFile(path, **options)

    return save


SAVINGS = {
    "clean.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "sep-line.csv": "sep=;\n" + delimited(delimiter=";"),
    "tabs.csv": delimited(delimiter="\t"),
    "all-quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "windows.csv": "\ufeff" + delimited().replace("\n", "\r\n"),
    "old-mac.csv": delimited().replace("\n", "\r"),
    "no-last-newline.csv": delimited().rstrip(),
    "loose-header.csv": delimited([(" Text ", "LABEL"), *PAIRS]),
    "title.csv": "Tickets, May\n\n" + delimited(),
    "blank-rows.csv": delimited([ROWS[0], (), PAIRS[0], ("", " "), *PAIRS[1:], ()]),
    "two-exports-joined.csv": delimited(ROWS[:3]) + delimited([ROWS[0], *ROWS[3:]]),
    "other-columns.csv": delimited([("", label, text, "") for text, label in ROWS]),
    "spaces.csv": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "padded-labels.csv": delimited([(text, label + " ") for text, label in ROWS]),
    "spreadsheet.tsv": delimited(delimiter="\t"),
    "all-quoted.tsv": delimited(delimiter="\t", quoting=csv.QUOTE_ALL),
    "unicode-text.txt": delimited(delimiter="\t"),
    "packed.CSV.gz": gzip.compress(delimited().encode()),
    "packed.csv.bz2": bz2.compress(delimited().encode()),
    "packed.tsv.xz": lzma.compress(delimited(delimiter="\t").encode()),
    "packed.jsonl.zst": pyarrow.compress(json_lines().encode(), "zstd", asbytes=True),
    "utf-16.txt": delimited(delimiter="\t").encode("utf-16"),
    "utf-16-be.jsonl": ("\ufeff" + json_lines()).encode("utf-16-be"),
    "header-on-two-lines.csv": delimited([(*ROWS[0], "notes\noptional, free"), *PAIRS]),
    "break-before-names.csv": delimited([("no.\n(ours)", *row) for row in ROWS], delimiter=";"),
    "break-in-header.tsv": delimited([(*ROWS[0], "notes\noptional"), *PAIRS], delimiter="\t"),
    "title-with-a-quote.csv": '"Tickets, May\n' + delimited(),
    "array.json": json.dumps([{"text": text, "label": label} for text, label in PAIRS]),
    "array.txt": json.dumps([{"text": text, "label": label} for text, label in PAIRS], indent=2),
    "pandas.parquet.gzip": parquet(*zip(*PAIRS, strict=True)),
    "hidden-copy.xlsx": xlsx(workbook(ROWS[:2], ROWS, hidden=1)),
    "line-break.xlsx": xlsx(workbook([(t.replace("\n", "_x000A_"), y) for t, y in ROWS])),
    "windows-break.xlsx": xlsx(workbook([(t.replace("\n", "_x000D_\n"), y) for t, y in ROWS])),
    "clean.jsonl": json_lines(),
    "windows.jsonl": "\ufeff" + json_lines().replace("\n", "\r\n\r\n"),
    "json-lines.txt": json_lines(),
    "clean.parquet": parquet(*zip(*PAIRS, strict=True)),
    "clean.xlsx": xlsx(workbook(ROWS)),
    "notes-first.xlsx": xlsx(workbook([["Read me"]], [["Tickets"], [], *ROWS[:2], [], *ROWS[2:]])),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_every_saving_gives_the_same_pairs(saved, name):
    dataset = saved(name, SAVINGS[name])
    assert list(dataset) == list(dataset) == PAIRS
    assert (dataset.unlabelled, dataset.progress) == (0, 1)


BAD_FILES = {
    "empty.csv": ("", "empty"),
    "empty.txt": ("\n", "empty"),
    "columns.csv": ("Title\nbody;label\na;b\n", "'text' among 'body', 'label'.*--text"),
    "twice.csv": ("text,label,label\na,b,c\n", "2 columns are named 'label'"),
    "comma.csv": ('text,label\n"a\nb",x\nc, d,x\n', "line 4: .*2 cells but this row has 3"),
    "broken-row.csv": ("label,text\nx,two\nlines\n", "line 3: .*has 1"),
    "unclosed.csv": ('text,label\na,x\n"b,x\nc,x\n', "line 3: a quote is not closed"),
    "closed-later.csv": ('text,label\n"a,x\nb,x\n"c, d",x\n', "line 2: a quote is not closed"),
    "long-cell.csv": (f"text,label\n{'a' * 1_000_001},x\n", "line 2: .*1,000,000"),
    "cp1252.csv": ("text,label\na,x\ncafé,x\n".encode("cp1252"), "line 3: .*--encoding"),
    "cut.csv.gz": (gzip.compress(delimited().encode())[:-12], "fresh copy"),
    "cut.csv.xz": (lzma.compress(delimited().encode())[:-12], "fresh copy"),
    "fake.csv.zst": (delimited(), "fresh copy"),
    "unmarked.csv": (delimited().encode("utf-16-le"), "--encoding"),
    "unmarked-ascii.csv": ("text,label\na,x\n".encode("utf-16-le"), "line 1: .*--encoding"),
    "fenced.csv": (f"Here it is:\n```csv\n{delimited()}```\n", "line 2: this is a code fence"),
    "no-header.csv": (delimited(PAIRS), "--no-header"),
    "cut.json": ('[{"text": "a", "label": "x"}', "not one JSON array"),
    "pairs.json": ('[{"text": "a", "label": "x"}, ["b", "y"]]', "object 2: .*found a list"),
    "cut.jsonl": (json_lines() + '{"text": "a', "line 5: this is not a JSON object"),
    "no-text.jsonl": (json_lines() + '{"body": "a", "label": "x"}', "line 5: .*no 'text'"),
    "list.jsonl": ('\n{"text": "a", "label": ["x"]}', "line 2: 'label' holds a list"),
    "two-labels.txt": ("__label__x __label__y a\n", "line 1: .*2 labels"),
    "joined-labels.txt": ("__label__x,__label__y a\n", "line 1: .*2 labels"),
    "fake.parquet": (delimited(), "not Parquet"),
    "fake.xlsx": (delimited(), "not an xlsx workbook"),
    "two-sheets.xlsx": (xlsx(workbook(ROWS, ROWS)), "'Sheet1' and 'Sheet2'"),
    "old.xls": ("", "save it as xlsx or CSV"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_gets_one_line_with_the_cause(saved, name):
    content, message = BAD_FILES[name]
    with pytest.raises(DataError, match=f"{name}.*{message}") as caught:
        list(saved(name, content))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("options", [{"encoding": "klingon"}, {"format": "klingon"}])
def test_an_unknown_option_value_is_named(saved, options):
    with pytest.raises(DataError, match="klingon"):
        list(saved("a.csv", delimited(), **options))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"absent\.csv: No such file"):
        list(TextFile(tmp_path / "absent.csv"))


def test_another_encoding(saved):
    assert list(saved("a.csv", delimited().encode("gb18030"), encoding="gb18030")) == PAIRS


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", delimited(PAIRS)),
        ("a.csv", "\n" + delimited(PAIRS, delimiter=";", quoting=csv.QUOTE_ALL)),
        ("collection", delimited(PAIRS, delimiter="\t")),
        ("a.xlsx", xlsx(workbook(PAIRS))),
    ],
    ids=["commas", "semicolons", "tabs", "xlsx"],
)
def test_without_a_header_the_columns_are_numbered(saved, name, content):
    assert list(saved(name, content, text="1", label="2", header=False)) == PAIRS
    with pytest.raises(DataError, match="no column named '3' among '1', '2';"):
        list(saved(name, content, text="1", label="3", header=False))


@pytest.mark.parametrize(
    ("name", "content", "pairs"),
    [
        ("a.csv", "1,2\n,3\n", [("1", "2"), ("", "3")]),
        ("a.csv", "well, no;x\nyes;y\nno;x\n", [("well, no", "x"), ("yes", "y"), ("no", "x")]),
        ("a.tsv", '"Jaws" is back\tx\n"open\ty\n', [('"Jaws" is back', "x"), ('"open', "y")]),
    ],
)
def test_a_first_row_is_not_mistaken_for_a_header(saved, name, content, pairs):
    assert list(saved(name, content, text="1", label="2", header=False)) == pairs


def test_a_label_gets_composed_accents_unless_the_model_has_it_otherwise(saved):
    content = "text,label\na,cafe\u0301\nb,café\n"
    assert [y for _, y in saved("a.csv", content)] == ["café"] * 2
    assert [y for _, y in saved("a.csv", content, classes=["cafe\u0301"])] == ["cafe\u0301"] * 2


def test_classes_may_be_an_array(saved):
    rows = saved("a.csv", "text,label\na,2\nb,1.0\n", classes=np.array([1, 2]))
    assert [(y, type(y)) for _, y in rows] == [(2, int), (1, int)]


def test_a_json_array_may_be_one_huge_line(saved):
    content = json.dumps([{"text": "word " * 2000, "label": n % 2} for n in range(1700)])
    assert [label for _, label in saved("a.json", content)] == [0, 1] * 850


def test_a_folder_of_parquet_parts(tmp_path):
    for number, pairs in enumerate([PAIRS[:1], PAIRS[1:]]):
        (tmp_path / f"part-{number}.snappy.parquet").write_bytes(parquet(*zip(*pairs, strict=True)))
    (tmp_path / "_SUCCESS").touch()
    assert list(TextFile(tmp_path)) == PAIRS
    (tmp_path / "notes.txt").write_text("not a part")
    with pytest.raises(DataError, match=r"not Parquet .*notes\.txt"):
        list(TextFile(tmp_path))


def test_a_folder_that_is_split_by_label(tmp_path):
    table = pyarrow.table({"text": ["a", "b"], "label": ["007", "12"]})
    pyarrow.parquet.write_to_dataset(table, tmp_path, partition_cols=["label"])
    assert list(TextFile(tmp_path)) == [("a", "007"), ("b", "12")]


def test_spellings_of_a_label_are_one_class_and_others_stay_as_typed(saved):
    same = {"1.0": "1", "-2": "-2.00", "cafe\u0301": "café", "TRUE": "true"}
    kept = [*same.values(), "007", "7", "7.10", "7.1", "Café"]
    dataset = saved("a.csv", delimited([ROWS[0], *(("a", label) for label in [*kept, *same])]))
    assert [label for _, label in dataset] == [*kept, *same.values()]


@pytest.mark.parametrize(
    "texts",
    [
        ['"Jaws" is back', '"a, b"'],
        ['"never closed', "next"],
        ['"opens', "between", 'closes"'],
        ['"Great"', "next"],
        ['"a ""b"" c"', 'a 5" nail'],
    ],
)
def test_quotes_in_a_plain_tsv_are_text(saved, texts):
    content = "text\tlabel\n" + "".join(f"{text}\tx\n" for text in texts)
    assert list(saved("a.tsv", content)) == [(text, "x") for text in texts]


def test_a_tsv_that_only_looks_quoted_at_first_names_the_fix(saved):
    content = 'text\tlabel\n"a, b"\tx\n' + "filler\tx\n" * 20_000 + '"Jaws" is back\tx\n'
    with pytest.raises(DataError, match=r"line 20003: .*plain-tsv"):
        list(saved("a.tsv", content))
    assert next(iter(saved("a.tsv", content, format="plain-tsv"))) == ('"a, b"', "x")


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_cells_and_characters_may_straddle_blocks(saved, delimiter):
    pairs = [*PAIRS * 3000, ("환불해\n" * 250_000, "longest"), *PAIRS]
    content = delimited([ROWS[0], *pairs], delimiter=delimiter).replace("\n", "\r\n")
    assert list(saved("a.txt", content)) == pairs


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,label\nb,\nc\na,x\nd, \n"),
        ("a.jsonl", '{"text": "b"}\n' + json_lines([ROWS[0], ("c", None), ("a", "x"), ("d", "")])),
        ("a.txt", "__label__x a\nb\n\nc\nd\n"),
        ("a.parquet", parquet(["a", "b", "c", "d"], ["x", None, "", " "])),
        ("a.xlsx", xlsx(workbook([ROWS[0], ["a", "x"], ["b"], ["c", None], ["d", " "]]))),
    ],
    ids=["csv", "jsonl", "fasttext", "parquet", "xlsx"],
)
def test_unlabelled_rows_are_counted_in_each_pass(saved, name, content):
    dataset = saved(name, content)
    assert list(dataset) == list(dataset) == [("a", "x")]
    assert dataset.unlabelled == 3


def test_json_labels_keep_their_kind(saved):
    rows = [ROWS[0], (None, 0), (42, "0"), ("a", False), ("b", float("nan"))]
    assert repr(list(saved("a.jsonl", json_lines(rows)))) == "[('', 0), ('42', '0'), ('a', False)]"


def test_xlsx_cells_are_read_as_strings(saved):
    book = workbook([ROWS[0], ("a", "007"), (42, 1.0), ("b", True), ("c", 0.5), ("d", "#N/A")])
    expected = [("a", "007"), ("42", "1"), ("b", "TRUE"), ("c", "0.5"), ("d", "#N/A")]
    assert list(saved("a.xlsx", xlsx(book))) == expected


def test_batches_are_full_and_progress_rises(saved):
    pairs = [(f"message {i}", str(i % 3)) for i in range(25_000)]
    dataset = saved("a.csv", delimited([ROWS[0], *pairs]))
    steps = [(texts, labels, dataset.progress) for texts, labels in dataset.batches(10_000)]
    texts, labels, progress = zip(*steps, strict=True)
    assert list(map(len, texts)) == [10_000, 10_000, 5_000]
    assert (texts[1][0], labels[1][0]) == pairs[10_000]
    assert 0 < progress[0] < progress[1] < progress[2] == 1


def test_memory_does_not_grow_with_the_file(saved):
    dataset = saved("a.csv", "text,label\n" + f"{'word ' * 40},x\n" * 50_000)
    tracemalloc.start()
    rows = sum(len(texts) for texts, _ in dataset.batches(100))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert rows == 50_000
    assert peak < 2_000_000


@pytest.mark.parametrize(
    ("content", "quoted"),
    [
        (
            "Name;Summary;Kind\nvi;An editor, old;text\nxv;A viewer;image\n",
            "'Name', 'Summary', 'Kind'",
        ),
        ("Export of May\n\nbody,team\nhello,label\nbye,sales\n", "'body', 'team'"),
        ("message\nhello\nwell, hello\nbye\n", "'message'"),
    ],
)
def test_a_missing_column_is_reported_beside_the_header_not_a_row(tmp_path, content, quoted):
    (path := tmp_path / "rows.csv").write_text(content)
    with pytest.raises(DataError, match=f"no column named 'text' among {quoted};"):
        list(TextFile(path))
