import os
import shutil

import pytest

collect_ignore = ["docs/tutorial.md"]  # tests/test_docs.py runs it


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.name == "ray.md" or item.path.parent.match(
            "tests/distributed"
        ):  # these start Ray
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def public_data_sets(data_folder, tmp_path, monkeypatch):
    """Put the publishers' files in the cache, so that `datasets` downloads nothing."""
    from river_shorttext import datasets

    monkeypatch.setenv("RIVER_DATA", str(tmp_path))
    for name in ("Banking77", "SIB200", "SearchSnippets", "TagMyNews", "TweetEvalSentiment"):
        dataset = getattr(datasets, name)()
        for file in dataset.checksums:
            (dataset.path / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data_folder / "raw" / dataset.folder / file, dataset.path / file)


@pytest.fixture
def downloads():
    if not os.environ.get("RIVER_SHORTTEXT_DOWNLOADS"):
        pytest.skip("set RIVER_SHORTTEXT_DOWNLOADS=1 to download MiniLM")
