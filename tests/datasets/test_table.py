import gzip
import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow
import pyarrow.parquet
import pytest

from river_shorttext.datasets import DataError, Table, TextFile


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of a pipe that is standard input."""
    read_end, write_end = os.pipe()
    with os.fdopen(read_end) as stdin, os.fdopen(write_end, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield writer


@pytest.mark.parametrize(
    ("format", "header", "line"),
    [
        (None, b"id,text\n", b'1,"a, b"\n'),
        (None, b"id\ttext\r\n", b"1\ta, b\r\n"),
        (None, b"", b'{"text": "a, b"}\n'),
        (None, b"", b"__label__x a, b\n"),
        ("lines", b"", b"a, b\n"),
    ],
)
def test_a_pipe_hands_over_each_line_as_it_arrives(pipe, format, header, line):
    def arrivals():
        with Table("-", format=format) as table:
            for batch in table:
                yield table.texts(batch), table.progress

    batches = arrivals()
    with ThreadPoolExecutor(1) as pool, pipe:
        pipe.write(header)
        for _ in range(3):
            pipe.write(line)
            assert pool.submit(next, batches).result(timeout=5) == (["a, b"], None)
    assert list(batches) == []


def test_a_pipe_that_claims_to_be_seekable_is_still_a_pipe(monkeypatch):
    class AsOnWindows(io.BufferedReader):
        def seekable(self):
            return True

    read_end, write_end = os.pipe()
    with AsOnWindows(io.FileIO(read_end)) as stdin, io.FileIO(write_end, "w") as writer:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stdin))
        writer.write(b"text\nfirst\n")
        with Table("-") as table:
            assert table.is_pipe
            assert table.texts(next(iter(table))) == ["first"]


def test_a_second_pass_over_standard_input_is_refused(pipe):
    pipe.write(b"text,label\na,x\n")
    pipe.close()
    dataset = TextFile("-")
    assert list(dataset) == [("a", "x")]
    with pytest.raises(DataError, match="only once"):
        list(dataset)


def test_json_values_stay_exact_and_new_keys_become_columns(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"id": 12345678901234567890, "text": " a "}\n{"text": "b", "tags": [1]}\n')
    with Table(path) as table:
        [batch] = table
        assert table.columns == ["id", "text", "tags"]
        assert table.rows(batch) == [(12345678901234567890, " a ", None), (None, "b", [1])]
        assert batch.original[1] == {"text": "b", "tags": [1]}


def test_parquet_values_stay_exact(tmp_path):
    written = pyarrow.table({"at": pyarrow.array([1], pyarrow.timestamp("ns")), "text": ["a"]})
    pyarrow.parquet.write_table(written, tmp_path / "a.parquet")
    with Table(tmp_path / "a.parquet") as table:
        [batch] = table
        assert table.texts(batch) == ["a"]
    assert pyarrow.Table.from_batches([batch.original]) == written


def test_real_streams_read_as_a_plain_split_does(data_folder):
    paths = sorted(data_folder.glob("suite/*.tsv.gz"))
    assert paths
    for path in paths:
        lines = gzip.decompress(path.read_bytes()).decode().split("\n")[:-1]
        with Table(path) as table:
            rows = [tuple(table.columns), *(row for batch in table for row in table.rows(batch))]
        assert rows == [tuple(line.split("\t")) for line in lines], path.name
