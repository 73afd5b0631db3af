import itertools
import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import linear_model, preprocessing

import river_shorttext as rst
from tests.support import random_vectors, state_of, text_stream, topic_texts


def vector(extender, text):
    return np.array(list(extender.transform_one(text).values()))


def test_a_planted_word_lands_next_to_its_twin_and_the_base_stays(base):
    before = pickle.dumps(base)
    extender = rst.Word2vecExtender(base)
    extender.learn_many([text.replace("head7", "#newtag") for text in topic_texts(9000, seed=1)])
    assert extender.new_words == ["newtag"]
    assert "head7" in [word for word, _ in extender.most_similar("#NewTag", 3)]
    assert pickle.dumps(base) == before
    with pytest.raises(KeyError, match="never"):
        extender.most_similar("never")


def test_training_is_the_skip_gram_step_on_gensims_own_tree(gensim):
    sentences = [text.split() for text in topic_texts(300)]
    model = gensim.models.Word2Vec(sentences, vector_size=10, hs=1, negative=0, sg=1, workers=1)
    known = model.wv.index_to_key
    words = [*known[:3], "new", *known[-6:], "new"]
    expected = np.zeros(10)
    for centre in (3, 10):
        for word in words[max(centre - 5, 0) : centre + 6]:
            if word != "new":
                path = (model.wv.get_vecattr(word, name) for name in ("point", "code"))
                for point, code in zip(*path, strict=True):
                    node = model.syn1[point]
                    expected += 0.025 * (1 - int(code) - 1 / (1 + np.exp(-node @ expected))) * node
    base = rst.WordVectors.from_gensim(model)
    extender = rst.Word2vecExtender(base, threshold=0, chunk_size=1, scale=None)
    extender.learn_one(" ".join(words))
    np.testing.assert_allclose(vector(extender, "new"), expected, atol=1e-6)


def test_without_a_tree_a_word_is_the_mean_of_its_contexts():
    base = rst.WordVectors(["a", "b", "c"], np.eye(3))
    extender = rst.Word2vecExtender(base, threshold=1, chunk_size=1, scale=None)
    extender.learn_many(["a new b", "lonely", "c"])
    assert vector(extender, "new").tolist() == [0.5, 0.5, 0]
    extender.learn_one("new c")
    assert vector(extender, "new").tolist() == [0.5, 0.5, 0]  # one text is not past the threshold
    extender.learn_one("still lonely")
    assert vector(extender, "new").tolist() == [0.25, 0.25, 0.5]
    assert extender.new_words == ["new"]


def test_the_cap_drops_the_least_recently_seen():
    extender = rst.Word2vecExtender(random_vectors(), threshold=0, chunk_size=5, max_words=40)
    extender.learn_many([f"word1 steady id{row}" for row in range(1000)])
    assert len(extender.new_words) <= 40
    assert {"steady", "id999"} <= set(extender.new_words)
    assert not vector(extender, "id900").any()


@pytest.mark.parametrize("given", [True, False])
def test_splitting_and_pickling_change_nothing(given, request):
    if not given:
        request.getfixturevalue("gensim")  # to train a base
    texts, rng = text_stream(900, words=900)[0], random.Random(0)
    weights = [rng.choice([0, 1, 2]) for _ in texts]
    options = {"threshold": 30, "chunk_size": 20, "max_words": 60, "warm_up": 150}
    one = rst.Word2vecExtender(random_vectors() if given else None, **options)
    many = one.clone()
    assert not vector(many, "own1x1").any()
    for text, w in zip(texts, weights, strict=True):
        one.learn_one(text, w)
    for start, stop in itertools.pairwise([0, 7, 7, 333, 640, 900]):
        many.learn_many(texts[start:stop], weights[start:stop])
        many = pickle.loads(pickle.dumps(many))
    assert many.new_words
    assert state_of(many) == state_of(one)
    frame = many.transform_many(pd.Series(texts))
    assert frame.to_dict("records") == [one.transform_one(text) for text in texts]


def test_the_result_has_the_length_asked_for(base):
    assert np.linalg.norm(
        vector(rst.Word2vecExtender(base, scale=3), "head1 t2w2")
    ) == pytest.approx(3)
    for empty in ("", None, "unknown !"):
        assert vector(rst.Word2vecExtender(base), empty).tolist() == [0] * 24


@pytest.mark.parametrize("series", [pd.Series, pl.Series])
def test_it_feeds_rivers_classifiers_one_text_or_many(base, series):
    texts = list(topic_texts(600, topics=2))
    labels = ["head1" in text for text in texts]
    model = rst.Word2vecExtender(base) | preprocessing.StandardScaler()
    model |= linear_model.LogisticRegression()
    model.learn_many(series(texts[:300]), series(labels[:300]))
    for text, label in zip(texts[300:500], labels[300:500], strict=True):
        model.learn_one(text, label)
    assert list(model.predict_many(series(texts[500:]))) == labels[500:]


def test_a_union_gives_the_same_model_one_text_or_many():
    texts, labels = text_stream(400)
    frozen = rst.Word2vecExtender(random_vectors(), on="msg", max_words=0)
    union = rst.Ngrams("msg", chars=3) + frozen + rst.Ngrams("subject")
    one = union | rst.FTRLOneVsRest()
    many, frame = one.clone(), pd.DataFrame({"msg": texts, "subject": texts[::-1]})
    for x, y in zip(frame.to_dict("records"), labels, strict=True):
        one.learn_one(x, y)
    many.learn_many(frame, labels)
    assert state_of(many) == state_of(one)
    assert many.predict_many(frame[::-1]).index.tolist() == list(range(399, -1, -1))


def test_misuse_is_explained(base):
    with pytest.raises(TypeError, match="from_"):
        rst.Word2vecExtender({"word": [1.0]})
    with pytest.raises(ValueError, match="prefix"):
        rst.Word2vecExtender(base, on="a") + rst.Word2vecExtender(base, on="b")
    with pytest.raises(ValueError, match="needs counts"):
        (rst.Word2vecExtender(base) | rst.WeightedNB()).learn_many(["head1"], [0])
    extender = rst.Word2vecExtender(base)
    with pytest.raises(TypeError, match="row 1"):
        extender.learn_many(["fine", 42])
    assert state_of(extender) == state_of(extender.clone())


def test_new_words_have_their_counts_and_first_rows():
    extender = rst.Word2vecExtender(rst.WordVectors(["a"], [[1.0]]), threshold=0, chunk_size=10)
    extender.learn_many(["a"] * 13 + ["a early"] * 14 + ["late", "a late late"] * 20)
    extender = pickle.loads(pickle.dumps(extender))
    extender.learn_many(["a"] * 3)
    assert extender.new_word_counts() == [("late", 60, 27), ("early", 14, 13)]
    assert [each.word for each in extender.new_word_counts(since=20)] == ["late"]
