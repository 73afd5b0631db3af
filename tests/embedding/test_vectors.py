import copy
import gzip
import pickle
import sys

import gensim
import numpy as np
import pytest

import river_shorttext as rst
from tests.support import topic_texts

WORDS = ["the", "Paris", "café", "退款", "42"]


@pytest.fixture
def keyed():
    keyed = gensim.models.KeyedVectors(6)
    keyed.add_vectors(WORDS, np.random.default_rng(0).normal(size=(5, 6)))
    return keyed


FORMATS = {"text": {}, "binary": {"binary": True}, "glove": {"write_header": False}}


@pytest.mark.parametrize("options", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
def test_files_written_by_gensim(keyed, tmp_path, options, name):
    keyed.save_word2vec_format(str(tmp_path / name), **options)
    vectors = rst.WordVectors.from_file(tmp_path / name)
    assert vectors.words == tuple(WORDS)
    np.testing.assert_array_equal(vectors.matrix, keyed.vectors)
    assert len(rst.WordVectors.from_file(tmp_path / name, limit=2)) == 2


@pytest.mark.parametrize(
    "content",
    [
        b"2 2\na 1 2 \nb 3 4 \n",  # fastText ends each line with a space
        b"\xef\xbb\xbf2 2\r\na 1 2\r\nb 3 4\r\n\r\n",
        b"\na\t1\t2\n\nb\t3e0\t4",
        b"2 2\na " + np.float32([1, 2]).tobytes() + b"\nb " + np.float32([3, 4]).tobytes() + b"\n",
    ],
)
def test_files_as_other_tools_write_them(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    vectors = rst.WordVectors.from_file(tmp_path / "vectors")
    assert (vectors.words, vectors.matrix.tolist()) == (("a", "b"), [[1, 2], [3, 4]])


@pytest.mark.parametrize("options", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
@pytest.mark.parametrize("lost", [1, 3, 20])
def test_a_truncated_file_is_refused(keyed, tmp_path, options, name, lost):
    path = tmp_path / name
    keyed.save_word2vec_format(str(path), **options)
    path.write_bytes(path.read_bytes()[: -lost - (13 if name == "vectors" else 0)])
    with pytest.raises(ValueError, match="truncated"):
        rst.WordVectors.from_file(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no vectors"),
        (b"text,label\nhello there,a\n", "line 1 is not a word"),
        (b"a 1 2\nb 1 2 3\n", "line 2 is not a word"),
        (b"1 2\na 1 2\nb 3 4\n", "2 vectors, but its first line says 1"),
        (b"a 1 nan\n", "'a' holds NaN"),
        (b"caf\xe9 1 2\n", "encoding"),
        (b"\xba\x16\x4f\x2f....", r"fastText model; use the \.vec"),
        (pickle.dumps([]), "from_gensim"),
        (gzip.compress(b"a 1 2\n"), r"\.gz"),
    ],
)
def test_a_wrong_file_gets_the_cause(tmp_path, content, message):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        rst.WordVectors.from_file(tmp_path / "vectors")


def test_a_text_vector_is_gensims_mean(keyed):
    extender = rst.Word2vecExtender(rst.WordVectors.from_gensim(keyed), scale=None)
    got = extender.transform_one("The PARIS cafe\u0301, unknown 我要退款!")
    np.testing.assert_allclose(
        list(got.values()), keyed.get_mean_vector(WORDS[:4], pre_normalize=False), atol=1e-6
    )


def test_the_longest_entry_wins_and_lower_case_is_preferred():
    words = ["Apple", "apple", "退", "退款", "환불", "c++", "c", ",", "👍"]
    extender = rst.Word2vecExtender(rst.WordVectors(words, np.eye(9)), scale=None)

    def found(text):
        return [words[row] for row in np.flatnonzero(list(extender.transform_one(text).values()))]

    assert found("APPLE, 请退款 환불해 C++ 👍") == ["apple", "退款", "환불", "c++", "👍"]
    assert found("退 款 c + +") == ["退", "c"]


def test_a_corpus_may_be_a_generator_or_a_file(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(topic_texts(200)))
    one = rst.WordVectors.from_corpus(topic_texts(200), dim=8, epochs=2)
    two = rst.WordVectors.from_corpus(tmp_path / "corpus.txt", dim=8, epochs=2)
    other = rst.WordVectors.from_corpus(topic_texts(200), dim=8, epochs=2, seed=1)
    assert one.words == two.words
    assert one.matrix.tobytes() == two.matrix.tobytes() != other.matrix.tobytes()


def test_training_shows_progress_on_request(capsys):
    rst.WordVectors.from_corpus(topic_texts(50), dim=4, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("corpus", [[], ["each word once"], ["same same same"]])
def test_too_little_text_is_refused(corpus):
    with pytest.raises(ValueError, match="give more text"):
        rst.WordVectors.from_corpus(corpus)


def test_a_missing_gensim_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(ImportError, match=r"Python 3\.13"):
        rst.WordVectors.from_corpus(["a b a b"])


def test_vectors_are_immutable_and_shared(base):
    with pytest.raises(ValueError, match="read-only"):
        base.matrix[0] = 0
    model = (rst.Ngrams() + rst.Word2vecExtender(base)) | rst.FTRLOneVsRest()
    for twin in (model.clone(), copy.deepcopy(model)):
        assert twin[0]["Word2vecExtender"].base is base
    loaded = pickle.loads(pickle.dumps(base))
    assert loaded.matrix.tobytes() == base.matrix.tobytes()
    assert not loaded.matrix.flags.writeable
