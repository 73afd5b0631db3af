"""What a release has saved opens in every later one. `models.py` made these files."""

import json
import shutil

import numpy as np
import pytest

import river_shorttext as rst
from river_shorttext import serve
from river_shorttext.persistence import container, encoding
from tests.persistence import models

CURRENT = models.SAVED / f"v{container.FORMAT_VERSION}"
# Other processors round otherwise, and learning adds those differences up.
AS_SAVED, AFTER_LEARNING = 1e-4, 2e-3


def each(pattern):
    paths = sorted(models.SAVED.glob(pattern))
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}-{path.stem}"
    )


def load(path):
    return rst.load(path, models.own_encoder(path.stem))


def recorded(path):
    return json.loads(path.with_suffix(".json").read_text())


@each("v1/*.rst")
def test_files_of_version_1_still_work(path):
    answers, expected = models.behaviour(rst.load(path)), recorded(path)
    if path.stem == "short_text":  # it answers as it did, but now learns better
        answers, expected = (rows[: len(models.QUERIES)] for rows in (answers, expected))
    assert answers == [pytest.approx(row, abs=1e-4) for row in expected]


@each("v*/*.model")
def test_a_file_answers_as_recorded_and_goes_on_learning(path):
    expected = recorded(path)
    found = models.observed(load(path), expected["inputs"], expected["labels"])
    assert found["facts"] == expected["facts"]
    np.testing.assert_allclose(found["before"], expected["before"], 0, AS_SAVED)
    np.testing.assert_allclose(found["after"], expected["after"], 0, AFTER_LEARNING)


@each(f"{CURRENT.name}/*.model")
def test_a_file_of_the_current_format_is_saved_again_as_it_was(path, tmp_path):
    """Otherwise loading drops something, or the format has changed and needs a new version."""
    rst.save(load(path), tmp_path / path.name)
    (_, header, arrays), (_, again, new) = map(container.read, (path, tmp_path / path.name))
    assert again == header
    for array, expected in zip(new, arrays, strict=True):
        if array.dtype.kind == "f":
            np.testing.assert_allclose(array, expected, 1e-6)
        else:
            np.testing.assert_array_equal(array, expected)


def test_the_files_hold_every_kind_of_thing():
    def state(name):
        return models.last_step(load(CURRENT / f"{name}.model"))

    assert {path.stem for path in models.SAVED.glob("v1/*.rst")} == set(models.MODELS)
    assert {path.stem for path in CURRENT.glob("*.model")} == set(models.FROZEN)
    headers = "".join(str(container.read(path)[1]) for path in CURRENT.glob("*.model"))
    assert [kind for kind in encoding._CLASSES if f"'{kind}': " not in headers] == []
    assert state("drifted").relabelled
    assert state("drifted").drifts
    assert state("drifted_ftrl").drifts


@each("v*/journal_of_*")
def test_a_journal_keeps_its_labels_and_records_and_can_be_replayed(path, tmp_path):
    served = shutil.copytree(path, tmp_path / "copy") / "served.model"
    expected = recorded(served)
    with serve.Service(served, max_days=1e6, vectors=models.own_encoder(path.name)) as service:
        assert list(service.labelled()) == expected["labelled"]
        assert models.facts_of(service.model) == expected["facts"]
        answers = models.answers_of(service.model, expected["inputs"])
        np.testing.assert_allclose(answers, expected["answers"], 0, AFTER_LEARNING)

        first, *others = expected["labelled"]
        service.feedback({"id": "waiting", "label": first["label"]})
        assert service.withdraw(first["id"])
        service.settle()
        texts = [row["text"] for row in service.labelled()]
        assert texts == [row["text"] for row in others] + ["not labelled yet"]
        assert models.facts_of(service.model)["features"] != expected["facts"]["features"]
