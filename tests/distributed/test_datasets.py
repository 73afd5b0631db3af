"""Sharded on Ray Datasets, and with an encoder."""

import os

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import river_shorttext as rst
from river_shorttext import distributed, evaluate, tuning
from river_shorttext.distributed import driver, ranges
from tests.distributed.test_sharded import LABELS, TEXTS, assert_alike, bayes
from tests.encoders import Topics, topic_rows
from tests.support import plane_of, state_of, text_stream

TEXTS = [text.replace("\ud83d", "") for text in TEXTS]  # Arrow cannot hold half an emoji
pytestmark = pytest.mark.slow


@pytest.fixture
def dataset(ray):
    def dataset(**columns):
        table = pa.table(columns)
        return ray.data.from_arrow([table.slice(at, 700) for at in range(0, len(table) + 1, 700)])

    return dataset


def frame_of(dataset):
    return pa.concat_tables(dataset.iter_batches(batch_format="pyarrow")).to_pandas()


def accuracy(model, texts, labels):
    return np.mean(np.equal(model.predict_many(texts), labels))


def test_bayes_equals_the_local_model_and_no_text_passes_the_driver(dataset):
    texts, local = [f"{text} {'padding ' * 200}" for text in TEXTS], bayes()
    weights = np.arange(len(texts)) % 3
    data = dataset(text=texts, label=LABELS, w=weights)
    with distributed.Sharded(bayes(), workers=3) as sharded:
        for _ in range(2):
            sharded.learn_many(data, "label", w="w")
            local.learn_many(texts, LABELS, w=weights)
        said, shares = (
            frame_of(sharded.predict_many(data)),
            frame_of(sharded.predict_proba_many(data)),
        )
        assert sharded.traffic.bytes_sent < sum(map(len, texts)) / 3
        assert sharded.traffic.bytes_relayed > sharded.traffic.bytes_received
        assert_alike(sharded.model, local)
        assert sharded.predict_many(TEXTS) == local.predict_many(TEXTS)

        before = state_of(sharded.model)
        for columns, label, message in [
            ({"text": TEXTS, "label": [*LABELS[1:], None]}, "label", "row 5999.*missing"),
            ({"text": range(6000), "label": LABELS}, "label", "expected a text"),
            ({"body": TEXTS, "label": LABELS}, "label", "columns.*`on`"),
            ({"text": TEXTS, "label": LABELS}, "class", "not 'class'"),
            ({"text": TEXTS}, LABELS, "names a column"),
        ]:
            with pytest.raises((TypeError, ValueError), match=message):
                sharded.learn_many(dataset(**columns), label)
        sharded.learn_many(dataset(text=[], label=[]), "label")
        assert state_of(sharded.model) == before
    assert list(said) == ["text", "label", "w", "predicted_label"]
    assert list(said.predicted_label) == local.predict_many(list(said.text))
    expected = local.predict_proba_many(shares.text)
    np.testing.assert_allclose(shares[expected.columns], expected, atol=1e-9)


def test_keepers_hold_the_budget_and_replicas_follow_their_evictions(dataset):
    texts = [f"{y} id{row} {row}x {row}y" for row, y in enumerate(LABELS)]
    with distributed.Sharded(bayes(max_memory_mb=0.2), workers=2) as sharded:
        sharded.learn_many(dataset(text=texts, label=LABELS), "label")
    table = sharded.model[-1].feature_table
    assert 0.5 < table.rows / table.budget.rows(10) <= 1
    assert sharded.model.predict_many(LABELS[-99:]) == LABELS[-99:]
    assert table["rows"].sum() == len(texts)
    np.testing.assert_allclose(table["mass"], plane_of(sharded.model, "counts").sum(axis=0))
    assert plane_of(sharded.model, "counts").max() == max(map(LABELS.count, set(LABELS)))


def test_an_eviction_does_not_resend_the_table():
    with distributed.Sharded(bayes(max_memory_mb=2), workers=1) as sharded:
        table, sent = sharded.model[-1].feature_table, []
        for start in range(0, 12_000, 100):
            before = sharded.traffic.bytes_sent
            sharded.learn_many([f"id{start + row}" for row in range(100)], LABELS[-100:])
            sent.append(sharded.traffic.bytes_sent - before)
    assert table.evictions
    assert max(sent[1:]) < plane_of(sharded.model, "counts").nbytes / 4


@pytest.mark.parametrize("classes", [5, 150])
def test_records_grouped_by_label_are_learnt_as_well_as_locally(dataset, classes):
    (subjects, labels), (tests, truth) = (
        text_stream(9000, classes),
        text_stream(1500, classes, seed=1),
    )
    train, test = (
        pd.DataFrame({"subject": texts, "body": "some words", "tier": np.arange(len(texts)) % 3})
        for texts in (subjects, tests)
    )
    train = train.assign(label=labels).sort_values("label")
    local = rst.ShortTextClassifier(on=["subject", "body"], metadata=["tier"])
    local.learn_many(train, train.label)  # first, or each worker would compile the kernels
    with distributed.Sharded(local.clone()) as sharded:
        sharded.learn_many(dataset(**train), "label")
    right = accuracy(sharded.model, test, truth)
    assert right == pytest.approx(accuracy(local, test, truth), abs=0.025)
    assert sharded.model.predict_proba_many(test).max(axis=1).mean() == pytest.approx(
        right, abs=0.06
    )


def test_a_tagger(dataset):
    texts, labels = text_stream(12_000)
    tags = list(map(list, zip(labels[::2], labels[1::2], strict=True)))
    texts = list(map(" ".join, zip(texts[::2], texts[1::2], strict=True)))
    local, test = rst.ShortTextTagger(), pd.Series(texts[5000:])
    with distributed.Sharded(local.clone()) as sharded:
        sharded.learn_many(dataset(text=texts[:4000], tags=tags[:4000]), "tags")
        sharded.learn_many(texts[4000:5000], tags[4000:5000])
        expected, said = (
            sharded.model.predict_many(test),
            frame_of(sharded.predict_many(dataset(text=test))),
        )
        assert sharded.predict_many(test).equals(expected)
        assert sharded.predict_proba_many(texts[:99]) == sharded.model.predict_proba_many(
            texts[:99]
        )
        assert np.array_equal(said[expected.columns], sharded.model.predict_many(said.text))
        rows = list(zip(texts[5000:], tags[5000:], strict=True))
        local.learn_many(texts[:5000], tags[:5000])
        scores = [
            evaluate.prequential(rows, each, chunk_size=500).micro_f1 for each in (sharded, local)
        ]
    assert scores[0] == pytest.approx(scores[1], abs=0.03)


def test_a_model_that_needs_the_driver_takes_a_dataset_too(dataset):
    model = rst.Ngrams() | rst.FTRLOneVsRest()
    with distributed.Sharded(model.clone(), sync_every=500) as sharded:
        sharded.learn_many(dataset(text=TEXTS, label=LABELS), "label")
    with distributed.Sharded(model, sync_every=500) as listed:
        listed.learn_many(TEXTS, LABELS)
    assert state_of(sharded.model) == state_of(model)


def test_a_lost_worker_costs_no_row_and_counts_none_twice(monkeypatch, tmp_path):
    merge, deaths, local = ranges._merge, tmp_path / "deaths", bayes()

    def fatal(replica, is_last, *shards):
        if replica.parts.classifier.feature_table["rows"].sum() > 4000 and not deaths.exists():
            deaths.touch()
            os._exit(1)
        return merge(replica, is_last, *shards)

    monkeypatch.setattr(ranges, "_merge", fatal)
    monkeypatch.setattr(driver, "_MIN_RANGES_ROWS", 1000)
    monkeypatch.setattr(driver, "_SPAN", 1000)
    with distributed.Sharded(bayes()) as sharded:
        for each in local, sharded:
            each.learn_many(TEXTS, LABELS)
    assert deaths.exists()
    assert_alike(sharded.model, local)


def test_with_an_encoder_the_result_is_the_local_one(dataset):
    (texts, labels), local = topic_rows(2600), rst.ShortTextClassifier(vectors=Topics())
    later = list(zip(texts[2200:], labels[2200:], strict=True))
    with distributed.Sharded(rst.ShortTextClassifier(vectors=Topics())) as sharded:
        sharded.learn_many(dataset(text=texts[:1200], label=labels[:1200]), "label")
        sharded.learn_many(texts[1200:2200], labels[1200:2200])
        local.learn_many(texts[:2200], labels[:2200])
        reports = [evaluate.prequential(later, each, chunk_size=50) for each in (sharded, local)]
        assert reports[0].confusion == reports[1].confusion
        assert state_of(sharded.model) == state_of(local)
        fresh = topic_rows(200, seed=1)[0]
        assert sharded.predict_proba_many(fresh) == local.predict_proba_many(fresh)
        said = frame_of(sharded.predict_many(dataset(text=fresh)))
        assert list(said.label) == local.predict_many(list(said.text))
    assert sharded.model.vectors.seen == []


class Logged(Topics):
    def __init__(self, log):
        super().__init__()
        self.log = log

    def encode(self, texts):
        with self.log.open("a") as file:
            file.write("".join(f"{text}\n" for text in texts))
        return super().encode(texts)


@pytest.mark.parametrize("workers", [1, 2])
def test_compare_and_tune_encode_each_text_once(tmp_path, workers):
    rows, encoder = list(zip(*topic_rows(900), strict=True)), Logged(tmp_path / "log")
    model, distinct = rst.ShortTextClassifier(vectors=encoder), sorted({x for x, _ in rows})
    models = {"large": model, "small": model.clone({"max_memory_mb": 1}), "bayes": bayes()}
    results = distributed.compare(models, {"all": rows, "some": rows[:300]}, workers)
    assert sorted(encoder.log.read_text().splitlines()) == distinct
    encoder.log.unlink()
    found = tuning.tune(
        model, {"max_memory_mb": tuning.Uniform(1, 2)}, rows, budget=4, workers=workers
    )
    assert sorted(encoder.log.read_text().splitlines()) == distinct
    assert found.best_model.vectors is encoder
    assert results["large", "all"].confusion == evaluate.prequential(rows, model).confusion
