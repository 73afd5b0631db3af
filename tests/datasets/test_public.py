import hashlib
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from typing import ClassVar

import pytest

from river_shorttext import datasets
from river_shorttext.datasets._download import DownloadedDataset

CONTENT = b"cheap flights travel\nleague final sports\n"
PAIRS = [("cheap flights", "travel"), ("league final", "sports")]


class Tiny(datasets.SearchSnippets):
    folder = "."
    checksums: ClassVar = {"tiny.txt": hashlib.sha256(CONTENT).hexdigest()}


@pytest.fixture
def serving(tmp_path, monkeypatch):
    """Point every data set at a folder served on loopback, with an empty cache."""
    monkeypatch.setenv("RIVER_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    @contextmanager
    def serve(folder):
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        with HTTPServer(("127.0.0.1", 0), handler) as server:
            monkeypatch.setattr(DownloadedDataset, "host", f"http://127.0.0.1:{server.server_port}")
            threading.Thread(target=server.serve_forever, args=[0.01]).start()
            try:
                yield
            finally:
                server.shutdown()

    return serve


def test_the_cache_works_offline_and_is_repaired(serving, tmp_path):
    (tmp_path / "tiny.txt").write_bytes(CONTENT)
    with serving(tmp_path):
        [cached] = Tiny().download()
        cached.write_bytes(CONTENT[:10])
        assert sorted(Tiny()) == PAIRS
    assert cached == tmp_path / "cache" / "Tiny" / "tiny.txt"
    assert sorted(Tiny()) == PAIRS


@pytest.mark.parametrize(("name", "cause"), [("tiny.txt", "checksum"), ("other.txt", "404")])
def test_a_bad_download_is_explained_and_not_kept(serving, tmp_path, name, cause):
    (tmp_path / name).write_bytes(CONTENT[:10])
    with serving(tmp_path), pytest.raises(datasets.DataError, match=cause):
        list(Tiny())
    assert list(Tiny().path.iterdir()) == []


@pytest.mark.parametrize(
    "name", ["TagMyNews", "SearchSnippets", "Banking77", "TweetEvalSentiment", "SIB200"]
)
def test_real_sets_are_mixed_streams_of_the_stated_size(serving, data_folder, name):
    dataset = getattr(datasets, name)()
    with serving(data_folder / "raw"):
        texts, labels = zip(*dataset, strict=True)
    assert (len(texts), len(set(labels))) == (dataset.n_samples, dataset.n_classes)
    assert all(texts)
    assert len(set(labels[:500])) > 0.8 * dataset.n_classes


def test_the_seed_sets_the_order_only(serving, data_folder):
    with serving(data_folder / "raw"):
        first, again, other = (list(datasets.SIB200(seed)) for seed in (0, 0, 1))
    assert first == again != other
    assert sorted(first) == sorted(other)
