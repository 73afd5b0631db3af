import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import tokenizers

import river_shorttext as rst

PIECES = ["[UNK]", "card", "Card", "refund", "bit", "##coin", "!"]


@pytest.fixture
def folder(tmp_path):
    """A cased model in model2vec's layout."""
    model = tokenizers.models.WordPiece({piece: row for row, piece in enumerate(PIECES)})
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.padding = tokenizers.Padding(length=16)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    table = {"embeddings": np.eye(7, dtype=np.float16), "weights": np.arange(7.0)}
    safetensors.numpy.save_file(table, tmp_path / "model.safetensors")
    return tmp_path


def test_the_tokenizer_decides_on_case_and_pieces(folder):
    extender = rst.Word2vecExtender(rst.WordVectors.from_pretrained(folder), scale=None)
    vector = extender.transform_one("Card bit\u200bcoin! xyz \ud83d")
    assert list(vector.values()) == [0, 0, 2 / 4, 0, 4 / 4, 5 / 4, 6 / 4]


def test_a_batch_gets_the_same_vectors_before_and_after_unrelated_words_are_added(folder):
    extender = rst.Word2vecExtender(rst.WordVectors.from_pretrained(folder))
    texts = pd.Series(
        ["Card  bit\u200bcoin!", "", "\u200b", "abc refund\ncard", "\ud83d"] * 8, dtype=object
    )
    before = extender.transform_many(texts)
    extender.learn_many(["card xyz"] * 300)
    assert extender.new_words == ["xyz"]
    assert extender.transform_many(texts).equals(before)
    assert before.iloc[0].tolist() == list(extender.transform_one(texts[0]).values())


def test_words_in_several_pieces_or_none_are_extended(folder):
    extender = rst.Word2vecExtender(rst.WordVectors.from_pretrained(str(folder)))
    extender.learn_many(["refund! bitcoin", "card xyz"] * 150)
    assert sorted(extender.new_words) == ["bitcoin", "xyz"]
    assert extender.most_similar("xyz", 1) == [("card", pytest.approx(1))]


@pytest.mark.parametrize("name", ["tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(ValueError, match="get a fresh copy"):
        rst.WordVectors.from_pretrained(folder)
    (folder / name).unlink()
    with pytest.raises(FileNotFoundError, match=name):
        rst.WordVectors.from_pretrained(folder)


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(ImportError, match=r"\[hub\]"):
        rst.WordVectors.from_pretrained(folder)


@pytest.mark.skipif(
    not os.environ.get("RIVER_SHORTTEXT_DOWNLOADS"),
    reason="set RIVER_SHORTTEXT_DOWNLOADS=1 to download MiniLM",
)
def test_minilm_matches_its_own_tokenizer_and_then_loads_offline():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    vectors = rst.WordVectors.from_pretrained(name)
    tokenizer = tokenizers.Tokenizer.from_str(vectors._tokenizer).compile()
    text = "My Bitcoin top-up wasn't refunded, café 中文!"
    pieces = tokenizer.encode(text, add_special_tokens=False, padding=None).ids
    expected = vectors.matrix[pieces].mean(axis=0)
    got = rst.Word2vecExtender(vectors, scale=None).transform_one(text)
    np.testing.assert_allclose(list(got.values()), expected, atol=1e-6)

    script = f"import river_shorttext as r; print(r.WordVectors.from_pretrained({name!r}).dim)"
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=offline).split() == [b"384"]
