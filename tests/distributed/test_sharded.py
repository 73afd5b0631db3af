import math
import os
import pickle

import numpy as np
import pandas as pd
import pytest
import river.evaluate
from river import feature_extraction, metrics, naive_bayes

import river_shorttext as rst
from river_shorttext import distributed, evaluate
from river_shorttext.distributed.replica import Replica
from tests.models.test_ftrl import PAPER, Reference
from tests.support import last_step, plane_of, random_vectors, state_of, text_stream

TEXTS, LABELS = text_stream(6000, classes=10, words=1500)
TEXTS[501], TEXTS[900] = "nul\0inside \ud83d", "👍🏽 退款"
STREAM = list(zip(TEXTS, LABELS, strict=True))


def bayes(**options):
    return rst.Ngrams() | rst.WeightedNB(**options)


def assert_alike(model, twin, tolerance=1e-9):
    assert last_step(model).labels == last_step(twin).labels
    assert last_step(model).n_features == last_step(twin).n_features
    got, expected = (each.predict_proba_many(pd.Series(TEXTS[::20])) for each in (model, twin))
    np.testing.assert_allclose(got, expected, atol=tolerance)


def test_sparse_classes_are_shared():
    texts, labels = text_stream(8000, classes=150)
    for make, tolerance in (bayes, 0), (rst.ShortTextClassifier, 0.03):
        local = make()
        with distributed.Sharded(make(), workers=2) as sharded:
            for each in local, sharded:
                for start in range(0, 6000, 1500):
                    each.learn_many(texts[start : start + 1500], labels[start : start + 1500])
            got, expected = (
                np.mean(np.equal(each.predict_many(texts[6000:]), labels[6000:]))
                for each in (sharded, local)
            )
            assert sharded.traffic.jobs
        assert got == pytest.approx(expected, abs=tolerance)


def test_bayes_equals_the_local_model_whatever_is_mixed_in():
    local, weights = bayes(), np.arange(3000) % 3
    with distributed.Sharded(bayes(), workers=2) as sharded:
        for each in (local, sharded):
            each.learn_many(TEXTS[:3000], LABELS[:3000], w=weights)
            each.learn_one("only here", "by hand")
            each.learn_many(TEXTS[3000:3010], LABELS[3000:3010])
            last_step(getattr(each, "model", each)).rename_label("class0", "class1")
            each.learn_many(pd.Series(TEXTS[3010:]), pd.Series(LABELS[3010:]))
            each.learn_many([], [])
        assert sharded.traffic.jobs > 20
        series = pd.Series(TEXTS[:99], index=range(99, 0, -1))
        pd.testing.assert_series_equal(sharded.predict_many(series), local.predict_many(series))
        np.testing.assert_allclose(*(m.predict_proba_many(series) for m in (sharded, local)))
        before = state_of(sharded.model)
        with pytest.raises(TypeError, match="row 100"):
            sharded.learn_many([*TEXTS[:100], 42], LABELS[:101])
        assert state_of(sharded.model) == before

        for options in ({"chunk_size": 500}, {"delay": 5}):
            reports = [evaluate.prequential(STREAM[:2000], m, **options) for m in (sharded, local)]
            assert reports[0].confusion == reports[1].confusion
        scores = [
            river.evaluate.progressive_val_score(STREAM[:99], each, metrics.Accuracy()).get()
            for each in (sharded, local)
        ]
        assert scores[0] == scores[1]
        assert_alike(pickle.loads(pickle.dumps(sharded)).model, local)
    assert_alike(sharded.model, local)


def test_synchronous_ftrl_follows_the_formula_for_any_number_of_workers():
    references, ngrams = {}, rst.Ngrams()
    for start in range(0, 600, 50):
        rows = [(ngrams.transform_one(x) | {None: 1}, y) for x, y in STREAM[start : start + 50]]
        references = {y: Reference(**PAPER) for y in LABELS[: start + 50]} | references
        for label, each in references.items():
            slopes = [each.chance(x) - (y == label) for x, y in rows]
            for i in {i for x, _ in rows for i in x}:
                gradients = [g * x.get(i, 0) for g, (x, _) in zip(slopes, rows, strict=True)]
                n = each.n[i] + sum(g * g for g in gradients)
                sigma = (math.sqrt(n) - math.sqrt(each.n[i])) / each.alpha
                each.z[i], each.n[i] = each.z[i] + sum(gradients) - sigma * each.weight(i), n
    x = ngrams.transform_one(TEXTS[700] + " own1x1") | {None: 1}
    chances = {label: each.chance(x) for label, each in references.items()}
    for workers in (1, 2, 3):
        model = rst.Ngrams() | rst.FTRLOneVsRest(**PAPER)
        with distributed.Sharded(model, workers, sync_every=50) as sharded:
            sharded.learn_many(TEXTS[:600], LABELS[:600])
        expected = {label: chance / sum(chances.values()) for label, chance in chances.items()}
        assert model.predict_proba_one(TEXTS[700] + " own1x1") == pytest.approx(expected, rel=1e-5)


def test_rounds_of_one_row_are_plain_ftrl():
    local = rst.Ngrams() | rst.FTRLOneVsRest(loss="squared_hinge")
    with distributed.Sharded(local.clone(), workers=2, sync_every=1) as sharded:
        for each in (local, sharded):
            each.learn_many(TEXTS[::40], LABELS[::40])
    assert_alike(sharded.model, local, 1e-5)


FAST = {
    "short_text": lambda: rst.ShortTextClassifier(vectors=random_vectors(), max_memory_mb=4),
    "icm": lambda: (
        rst.Word2vecExtender(random_vectors(), max_words=900) + rst.Ngrams()
        | rst.FTRLOneVsRest(drift=rst.TimeFactor(200))
    ),
}


@pytest.mark.parametrize("make", FAST.values(), ids=FAST)
def test_the_fast_mode_keeps_up_with_local_learning(make):
    stream = STREAM + [(x, y.upper()) for x, y in STREAM[:2000]]
    local = evaluate.prequential(stream, make(), chunk_size=400)
    with distributed.Sharded(make(), workers=2) as sharded:
        report = evaluate.prequential(stream, sharded, chunk_size=400)
        # The replicas, which answer here, have kept in step with the driver.
        assert sharded.predict_proba_many(TEXTS[:99]) == sharded.model.predict_proba_many(
            TEXTS[:99]
        )
    assert report.accuracy == pytest.approx(local.accuracy, abs=0.02)
    found = [6200 in [drift.row for drift in each.drifts] for each in (report, local)]
    assert found == [make is FAST["icm"]] * 2
    assert any(6000 < drift.row <= 6400 for drift in report.drifts)


def test_a_round_with_more_features_than_the_budget_holds():
    texts = [f"{y} id{row} {row}x {row}y" for row, y in enumerate(LABELS)]
    with distributed.Sharded(bayes(max_memory_mb=0.2), workers=2) as sharded:
        sharded.learn_many(texts, LABELS)
        assert sharded.predict_proba_many(texts[-99:]) == sharded.model.predict_proba_many(
            texts[-99:]
        )
    table = sharded.model[-1].feature_table
    assert sharded.model.predict_many(LABELS[-99:]) == LABELS[-99:]
    assert table["rows"].sum() == len(texts)
    np.testing.assert_allclose(table["mass"], plane_of(sharded.model, "counts").sum(axis=0))


def test_workers_follow_a_subclass_new_parameters_and_a_dict_of_arrays():
    class Mine(rst.WeightedNB):
        pass

    local, batch = rst.Ngrams(on="text") | rst.WeightedNB(), {"text": np.array(TEXTS, object)}
    with distributed.Sharded(rst.Ngrams(on="text") | Mine(), workers=1) as sharded:
        for each, model in [(local, local), (sharded, sharded.model)]:
            each.learn_many(batch, LABELS)
            model[0].words, model[1].alpha = 1, 100
        expected = [pytest.approx(row) for row in local.predict_proba_many(batch)]
        assert sharded.predict_proba_many(batch) == expected


def test_base_vectors_are_shipped_once():
    vectors = random_vectors(words=20_000, dim=50)
    with distributed.Sharded(rst.icm_word2vec(vectors), workers=1) as sharded:
        for start in range(0, 2000, 500):
            sharded.learn_many(TEXTS[start : start + 500], LABELS[start : start + 500])
            sharded.learn_one(*STREAM[0])  # which makes the driver refill its replicas
        assert sharded.model[0].new_words
        assert 1 < sharded.traffic.bytes_sent / vectors.matrix.nbytes < 1.5


def die_after_learning(marker, times):
    """Makes a worker's process end in mid-round, after it has learnt its shard."""
    learn = Replica.learn

    def fatal(replica, *args):
        result = learn(replica, *args)
        if replica.parts.classifier.n_features > 3000 and len(marker.read_text()) < times:
            with marker.open("a") as file:
                file.write("x")
            os._exit(1)
        return result

    marker.write_text("")
    return fatal


def test_a_worker_killed_in_mid_round_loses_no_row_and_counts_none_twice(monkeypatch, tmp_path):
    monkeypatch.setattr(Replica, "learn", die_after_learning(tmp_path / "deaths", times=1))
    local = bayes()
    with distributed.Sharded(bayes(), workers=2) as sharded:
        for each in (local, sharded):
            each.learn_many(TEXTS, LABELS)
    assert (tmp_path / "deaths").read_text()
    assert_alike(sharded.model, local)


def test_if_workers_keep_dying_the_model_holds_the_last_merge(monkeypatch, tmp_path):
    monkeypatch.setattr(Replica, "learn", die_after_learning(tmp_path / "deaths", times=99))
    with distributed.Sharded(bayes(), workers=1) as sharded:
        with pytest.raises(distributed.WorkersLostError, match="in a row") as caught:
            sharded.learn_many(TEXTS, LABELS)
        local, rows = bayes(), int(sharded.model[-1].feature_table["rows"].sum())
    local.learn_many(TEXTS[:rows], LABELS[:rows])
    assert 0 < rows < len(TEXTS)
    assert type(caught.value.__cause__).__name__ == "ActorDiedError"
    assert_alike(sharded.model, local)


@pytest.mark.parametrize(
    "model",
    [
        rst.FTRLOneVsRest(),
        rst.Ngrams() | naive_bayes.MultinomialNB(),
        feature_extraction.BagOfWords() | rst.WeightedNB(),
    ],
    ids=str,
)
def test_other_models_are_refused(model):
    with pytest.raises(TypeError, match="Sharded takes"):
        distributed.Sharded(model)


def test_rows_grouped_by_label_are_mixed_as_they_are_locally():
    rows = sorted(zip(*text_stream(4000, words=2000), strict=True), key=lambda row: row[1])
    texts, labels = text_stream(1000, words=2000, seed=1)
    with distributed.Sharded(rst.ShortTextClassifier()) as sharded:
        sharded.learn_many(*zip(*rows, strict=True))
    confidence = np.mean([max(p.values()) for p in sharded.model.predict_proba_many(texts)])
    accuracy = np.mean(np.equal(sharded.model.predict_many(texts), labels))
    assert accuracy > 0.75
    assert abs(confidence - accuracy) < 0.05


def test_shards_follow_traded_labels():
    texts, labels = text_stream(6000, classes=3, words=2000)
    trade = {"class0": "class1", "class1": "class0"}
    with distributed.Sharded(rst.ShortTextClassifier()) as sharded:
        sharded.learn_many(texts[:4000], labels[:4000])
        sharded.learn_many(texts[4000:], [trade.get(y, y) for y in labels[4000:]])
    assert sharded.model.relabelled == trade
