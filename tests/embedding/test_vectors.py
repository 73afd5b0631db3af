import copy
import pickle
import sys

import numpy as np
import pytest

import river_shorttext as rst
from tests.support import topic_texts

WORDS = ["the", "Paris", "café", "退款", "42"]


@pytest.fixture
def keyed(gensim):
    keyed = gensim.models.KeyedVectors(6)
    keyed.add_vectors(WORDS, np.random.default_rng(0).normal(size=(5, 6)))
    return keyed


FORMATS = {"text": {}, "binary": {"binary": True}, "glove": {"write_header": False}}


@pytest.mark.parametrize("options", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("name", ["vectors", "vectors.gz", "vectors.bz2", "vectors.xz"])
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
        (b"r\xe9sum\xe9 1 2\n", "encoding"),
        (b"\xba\x16\x4f\x2f....", r"fastText model; use the \.vec"),
        (pickle.dumps([]), "from_gensim"),
    ],
)
def test_a_wrong_file_gets_the_cause(tmp_path, content, message):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        rst.WordVectors.from_file(tmp_path / "vectors")


def write_vectors(path, spellings, binary):
    """As the original word2vec tool writes them."""
    rows = np.arange(3 * len(spellings), dtype=np.float32).reshape(-1, 3) / 8
    lines = [
        word + b" " + (row.tobytes() if binary else b"%f %f %f " % tuple(row)) + b"\n"
        for word, row in zip(spellings, rows, strict=True)
    ]
    path.write_bytes(b"%d 3\n" % len(lines) + b"".join(lines))
    return path


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("spellings", "encoding"),
    [
        (["退款".encode("gbk"), "快递".encode("gbk"), b"ok"], "gbk"),
        ([b"ok", "退款".encode()[:-1], b"caf\xc3"], "utf-8"),
        (["退款".encode(), b"j\xffnk", b"ok"], "utf-8"),
        ([b"ok", b"", b"42"], "utf-8"),
        ([b"", b"ok"], "utf-8"),
        ([b"word%d" % n for n in range(60_000)] + [b"ok"], "utf-8"),
    ],
    ids=["gbk", "cut", "broken", "empty", "empty first", "megabytes"],
)
def test_odd_words_are_read_as_gensim_reads_them(gensim, tmp_path, spellings, encoding, binary):
    path = write_vectors(tmp_path / "vectors", spellings, binary)
    keyed = gensim.models.KeyedVectors.load_word2vec_format(
        path, binary=binary, encoding=encoding, unicode_errors="replace"
    )
    vectors = rst.WordVectors.from_file(path, encoding=encoding)
    assert list(vectors.words) == keyed.index_to_key
    np.testing.assert_array_equal(vectors.matrix, keyed.vectors)
    assert vectors["ok"].tolist() == keyed["ok"].tolist()


@pytest.mark.parametrize("binary", [False, True])
def test_another_encoding_is_refused_rather_than_garbled(tmp_path, binary):
    spellings = [word.encode("gbk") for word in ["退款", "快递", "我们", "ok"]]
    with pytest.raises(ValueError, match="not utf-8 text; pass its `encoding`"):
        rst.WordVectors.from_file(write_vectors(tmp_path / "vectors", spellings, binary))


def test_a_file_without_a_header_may_start_with_the_empty_word(tmp_path):
    (tmp_path / "vectors").write_bytes(b" 0.5 1.5\na 3 4\n")
    vectors = rst.WordVectors.from_file(tmp_path / "vectors")
    assert (vectors.words, vectors.matrix.tolist()) == (("", "a"), [[0.5, 1.5], [3, 4]])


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


@pytest.mark.usefixtures("gensim")
def test_a_corpus_may_be_a_generator_or_a_file(tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(topic_texts(200)))
    one = rst.WordVectors.from_corpus(topic_texts(200), dim=8, epochs=2)
    two = rst.WordVectors.from_corpus(tmp_path / "corpus.txt", dim=8, epochs=2)
    other = rst.WordVectors.from_corpus(topic_texts(200), dim=8, epochs=2, seed=1)
    assert one.words == two.words
    assert one.matrix.tobytes() == two.matrix.tobytes() != other.matrix.tobytes()


@pytest.mark.usefixtures("gensim")
def test_training_shows_progress_on_request(capsys):
    rst.WordVectors.from_corpus(topic_texts(50), dim=4, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("corpus", [[], ["each word once"], ["same same same"]])
@pytest.mark.usefixtures("gensim")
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
