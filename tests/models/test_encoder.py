"""ShortTextClassifier with an encoder."""

import collections
import copy
import pickle
import threading

import numpy as np
import pytest

import river_shorttext as rst
from river_shorttext import evaluate
from river_shorttext.experts.centroids import Centroids
from river_shorttext.experts.neighbours import Neighbours
from tests.encoders import Topics, topic_rows
from tests.support import state_of


def taught(rows, vectors=None, **options):
    model = rst.ShortTextClassifier(vectors=vectors or Topics(), **options)
    model.learn_many(*rows)
    return model


def accuracy(model, topics=4, names=lambda y: y):
    texts, labels = topic_rows(500, topics, seed=9)
    return np.mean(np.equal(model.predict_many(texts), list(map(names, labels))))


def scores_of(model, kind, text):
    step = model.look_at(model.row_of(text, True))
    return step.scratch.scores[model.assembly.lines(stage=1)[kind], : len(model.labels)]


def unit_vectors(texts):
    vectors = Topics().encode(texts)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def spread_of(vectors):
    return 1 - np.square(vectors.sum(axis=0) / (len(vectors) + 1)).sum()


@pytest.mark.parametrize("topics", [4, 100])
def test_centroids_are_linear_discriminants(topics):
    texts, labels = topic_rows(400, topics)
    model, vectors = taught((texts, labels)), unit_vectors(texts)
    members, scatter, gaps = collections.defaultdict(list), np.eye(21), 0
    for seen, (vector, label) in enumerate(zip(vectors, labels, strict=True), 1):
        if earlier := members[label]:
            gap, share = vector - np.mean(earlier, axis=0), len(earlier) / (len(earlier) + 1)
            scatter += np.outer(gap, gap) * share * 21 / (600 * spread_of(vectors[:seen]))
            gaps += share
        earlier.append(vector)
    precision = np.linalg.inv(scatter) * (1 + gaps / 600) * 21 / spread_of(vectors)
    means = np.array([np.mean(members[label], axis=0) for label in model.labels])
    for text in topic_rows(5, topics, seed=1)[0]:
        expected = (means @ precision * (unit_vectors([text]) - means / 2)).sum(axis=1)
        assert scores_of(model, Centroids, text) == pytest.approx(expected, abs=2e-3)


def test_neighbours_are_shares_of_a_kernel():
    texts, labels = topic_rows(300)
    model, vectors = taught((texts, labels)), unit_vectors(texts)
    recency = 1 / (1 + np.arange(300)[::-1] / 2000)
    for text in topic_rows(5, seed=1)[0]:
        distances = (1 - vectors @ unit_vectors([text])[0]) / spread_of(vectors)
        weights = recency * np.exp(18 * (1 - distances))
        expected = np.array([1 + weights[np.equal(labels, y)].sum() for y in model.labels])
        found = np.exp(scores_of(model, Neighbours, text))
        assert found / found.sum() == pytest.approx(expected / expected.sum(), abs=0.02)


@pytest.mark.parametrize("offset", [0, 0.7], ids=["spread out", "in a narrow cone"])
def test_it_learns_from_far_fewer_labels(offset):
    plain = rst.ShortTextClassifier()
    plain.learn_many(*topic_rows(40))
    assert accuracy(taught(topic_rows(40), Topics(offset=offset))) > accuracy(plain) + 0.25


def test_every_way_of_calling_gives_the_same_model_and_answers():
    texts, labels = topic_rows(700)
    texts[5], texts[50:60] = " ", texts[:10]
    loop, answers = rst.ShortTextClassifier(vectors=Topics()), []
    for text, label in zip(texts, labels, strict=True):
        answers.append(loop.predict_one(text))
        loop.learn_one(text, label)
    compiled = loop.clone()
    [found] = evaluate.iter_predictions(zip(texts, labels, strict=True), compiled)
    assert found.predicted == answers
    assert state_of(loop) == state_of(compiled) == state_of(taught((texts, labels)))
    fresh = topic_rows(100, seed=1)[0]
    assert loop.predict_proba_many(fresh) == list(map(loop.predict_proba_one, fresh))


def test_a_text_is_encoded_once_and_a_sure_one_not_at_all():
    model, (texts, labels) = taught(topic_rows(4000)), topic_rows(300, seed=1)
    model.vectors.seen.clear()
    model.predict_many(texts)
    assert 0 < len(model.vectors.seen) < 200
    thorough = copy.deepcopy(model)
    thorough.feature_table["affordable"][:] = 0
    assert accuracy(model) >= accuracy(thorough) - 0.004
    model.learn_many(texts[:200], labels[:200])
    for text, label in zip(texts[200:], labels[200:], strict=True):
        model.predict_one(text)
        model.learn_one(text, label)
    assert max(collections.Counter(model.vectors.seen).values()) == 1


def _fail(texts):
    raise ConnectionError("no answer")


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (_fail, "failed.*no answer"),
        (lambda texts: np.ones((len(texts) + 1, 21)), "a row for each text"),
        (lambda texts: np.ones((len(texts), 20)), r"21\), not \(\d+, 20"),
        (lambda texts: np.ones(21), "a row for each text"),
        (lambda texts: np.full((len(texts), 21), np.nan), "NaN"),
        (lambda texts: np.full((len(texts), 21), 1e60), "infinity"),
        (lambda texts: [["1"] * 21] * len(texts), "matrix of numbers"),
        (lambda texts: None, "matrix of numbers"),
    ],
)
def test_a_faulty_encoder_changes_nothing(encode, message):
    model, rows = taught(topic_rows(30)), topic_rows(9000, 5, seed=1)
    before, model.vectors.encode = state_of(model), encode
    for call, arguments in [
        (model.learn_many, rows),
        (model.learn_one, ("new text", "new class")),
        (model.add_label, ["new class"]),
        (model.learn_unlabelled, rows[:1]),
        (model.predict_one, ["new text"]),
    ]:
        with pytest.raises(ValueError, match=message):
            call(*arguments)
    assert state_of(model) == before


@pytest.mark.parametrize("vectors", ["Xenova/all-MiniLM-L6-v2", Topics, len])
def test_what_is_no_encoder_is_refused(vectors):
    with pytest.raises(TypeError, match="object with `encode`"):
        rst.ShortTextClassifier(vectors=vectors)


def test_clones_share_an_encoder_that_cannot_be_copied():
    encoder = Topics()
    encoder.connection = threading.Lock()
    model = taught(topic_rows(50), encoder)
    assert model.clone().vectors is encoder
    assert state_of(model.clone(include_attributes=True)) == state_of(model)


def test_it_goes_on_after_loading_with_the_same_encoder_only(tmp_path):
    model, path = taught(topic_rows(200)), tmp_path / "model"
    rst.save(model, path)
    twins = rst.load(path, vectors=Topics()), pickle.loads(pickle.dumps(model))
    for each in model, *twins:
        each.learn_many(*topic_rows(200, 9, seed=1))
    assert state_of(model) == state_of(twins[0]) == state_of(twins[1])
    for other, message in (
        (None, "needs its Topics"),
        (Topics(1), "other"),
        (Topics(dim=8), "other"),
    ):
        with pytest.raises(ValueError, match=message):
            rst.load(path, other)
    rst.save(rst.ShortTextClassifier(), path)
    with pytest.raises(ValueError, match="leave `vectors` out"):
        rst.load(path, Topics())


def test_the_memory_is_bounded_and_keeps_a_rare_class():
    rare = [[f"rare{row} words" for row in range(5)], ["rare"] * 5]
    model = taught(rare, max_memory_mb=0.25)
    model.learn_many(*topic_rows(6000))
    held = dict(zip(model.labels, model.feature_table["held"], strict=True))
    assert held.pop("rare") == 5
    assert max(held.values()) - min(held.values()) <= 3
    assert model.assembly.arrays()["notes"][:, 3].mean() > 5000
    table = model.feature_table
    arrays = [*model.assembly.arrays().values(), table.state, *table.arrays]
    assert sum(getattr(each, "nbytes", 0) for each in arrays) + model.embedder.size < 0.25 * 2**20


def test_label_edits_reach_the_stored_vectors():
    model = taught(topic_rows(60))
    model.rename_label("topic0", "topic1")
    assert accuracy(model, names=lambda y: y.replace("0", "1")) > 0.8
    model.remove_label("topic2")
    kept = [y for y in topic_rows(60)[1] if y != "topic2"]
    assert len(model.assembly.arrays()["stored"]) == len(kept)
    assert model.feature_table["members"].sum() == pytest.approx(len(kept), rel=0.05)


def test_repeats_count_once_and_the_latest_label_moves_a_vector():
    texts, labels = topic_rows(80)
    model = taught((texts, labels))
    table = model.feature_table
    members, held = table["members"].copy(), table["held"].copy()
    model.learn_many(texts * 3, labels * 3)
    assert (table["members"].tolist(), table["held"].tolist()) == (members.tolist(), held.tolist())
    model.learn_one(texts[0], model.labels[1])
    assert table["members"] - members == pytest.approx([-1, 1, 0, 0])
    assert (table["held"] - held).tolist() == [-1, 1, 0, 0]


def test_it_follows_labels_that_trade_places():
    def traded(label):
        return {"topic0": "topic1", "topic1": "topic0"}.get(label, label)

    model, (texts, labels) = taught(topic_rows(1500)), topic_rows(200, seed=1)
    model.learn_many(texts, list(map(traded, labels)))
    assert accuracy(model, names=traded) > 0.9


@pytest.mark.parametrize("rows", [30, 4000])
def test_an_explanation_adds_up_with_the_encoders_share(rows):
    model = taught(topic_rows(rows))
    explanations = list(map(model.explain_one, topic_rows(30, seed=1)[0]))
    for each in explanations:
        total = sum(word.weight for word in each.words) + each.encoder + each.prior
        assert total == pytest.approx(each.score, abs=1e-3)
        assert each.probability == model.predict_proba_one(each.text)[each.label]
    helped = max(explanations, key=lambda each: each.encoder)
    assert "(encoder)" in str(helped)
    assert "encoder" in helped._repr_html_()
    assert any(each.encoder == 0 for each in explanations) == (rows > 30)
