import functools
import hashlib
import http.server
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import tokenizers

import river_shorttext as rst

PIECES = ["[UNK]", "card", "Card", "refund", "bit", "##coin", "!"]
TOKENIZER = {
    "version": "1.0",
    "padding": {
        "strategy": {"Fixed": 16},
        "direction": "Right",
        "pad_id": 1,
        "pad_type_id": 0,
        "pad_token": "card",
    },
    "truncation": {"direction": "Right", "max_length": 2, "strategy": "LongestFirst", "stride": 0},
    "added_tokens": [],
    "pre_tokenizer": {"type": "BertPreTokenizer"},
    "model": {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {piece: row for row, piece in enumerate(PIECES)},
    },
}
TABLE = np.arange(21, dtype=np.float32).reshape(7, 3)
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
OLD_API = tokenizers.__version__.startswith("0.")

needs_downloads = pytest.mark.skipif(
    not os.environ.get("RIVER_SHORTTEXT_DOWNLOADS"),
    reason="set RIVER_SHORTTEXT_DOWNLOADS=1 to download MiniLM",
)


def write_model(folder, tensors):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return folder


@pytest.fixture
def folder(tmp_path):
    """A cased model in model2vec's layout."""
    table = {"embeddings": np.eye(7, dtype=np.float16), "weights": np.arange(7.0)}
    return write_model(tmp_path, table)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    ("module", "key"),
    [
        ("0_StaticEmbedding", "embedding.weight"),
        ("0_Transformer", "bert.embeddings.word_embeddings.weight"),
        ("", "embeddings.tok_embeddings.weight"),
        ("", "shared.weight"),
        ("", "model.embed_tokens.weight"),
        ("", "transformer.wte.weight"),
    ],
)
def test_the_token_table_is_found_among_its_look_alikes(tmp_path, module, key, dtype):
    others = "a.token_type_embedding.weight", "a.position_embeddings", "a.mlp_shared.weight"
    write_model(tmp_path / module, {key: TABLE.astype(dtype)} | dict.fromkeys(others, -TABLE))
    np.testing.assert_array_equal(rst.WordVectors.from_pretrained(tmp_path).matrix, TABLE)


def test_only_the_shard_with_the_table_is_needed(tmp_path):
    write_model(tmp_path, {"shared.weight": TABLE})
    (tmp_path / "model.safetensors").rename(tmp_path / "2.safetensors")
    shards = {"layer.weight": "1.safetensors", "shared.weight": "2.safetensors"}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    np.testing.assert_array_equal(rst.WordVectors.from_pretrained(tmp_path).matrix, TABLE)


def test_a_model_without_a_table_is_not_called_damaged(tmp_path):
    write_model(tmp_path, {"token_type_embedding.weight": TABLE})
    with pytest.raises(ValueError, match=r"no table of token vectors.*model2vec model$"):
        rst.WordVectors.from_pretrained(tmp_path)


def test_a_revision_is_read_from_the_cache_without_the_network(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    (refs := tmp_path / "models--us--static/refs").mkdir(parents=True)
    for factor, name in enumerate(["main", "v2"], 1):
        (refs / name).write_text(commit := str(factor) * 40)
        module = refs.parent / "snapshots" / commit / "0_StaticEmbedding"
        write_model(module, {"embedding.weight": TABLE * factor})
    for revision, factor in [(None, 1), ("v2", 2), ("2" * 40, 2)]:
        vectors = rst.WordVectors.from_pretrained("us/static", revision=revision)
        np.testing.assert_array_equal(vectors.matrix, TABLE * factor)
    with pytest.raises(OSError, match="check the name, the revision and the connection"):
        rst.WordVectors.from_pretrained("us/static", revision="v3")
    with pytest.raises(ValueError, match="has no revision"):
        rst.WordVectors.from_pretrained(module, revision="v2")


class Hub(http.server.SimpleHTTPRequestHandler):
    """Serves a folder with the headers of the Hugging Face Hub."""

    def end_headers(self):
        self.send_header("X-Repo-Commit", "1" * 40)
        self.send_header("ETag", hashlib.sha1(self.path.encode()).hexdigest())
        if not Path(self.translate_path(self.path)).exists():
            self.send_header("X-Error-Code", "EntryNotFound")
        super().end_headers()


def test_a_model_in_a_subfolder_is_downloaded(tmp_path):
    for revision in ("v2", "1" * 40):
        module = tmp_path / f"us/static/resolve/{revision}/0_StaticEmbedding"
        write_model(module, {"embedding.weight": TABLE})
    script = """if True:
        import river_shorttext as rst
        print(rst.WordVectors.from_pretrained("us/static", revision="v2"))
    """
    with http.server.HTTPServer(
        ("127.0.0.1", 0), functools.partial(Hub, directory=tmp_path)
    ) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_OFFLINE": "0",
            "no_proxy": "127.0.0.1",
        }
        try:
            printed = subprocess.check_output(
                [sys.executable, "-c", script], env=os.environ | settings
            )
        finally:
            hub.shutdown()
    assert b"7 words, 3 dimensions" in printed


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


@pytest.mark.skipif(not OLD_API, reason="needs tokenizers 0.x")
def test_a_tokenizer_in_the_newer_format_asks_for_an_upgrade(folder):
    (folder / "tokenizer.json").write_text(json.dumps(TOKENIZER | {"version": "2.0"}, indent=2))
    with pytest.raises(ImportError, match=r"pip install 'tokenizers>=1"):
        rst.WordVectors.from_pretrained(folder)


@needs_downloads
@pytest.mark.skipif(
    "RIVER_SHORTTEXT_OTHER_PYTHON" not in os.environ,
    reason="set RIVER_SHORTTEXT_OTHER_PYTHON to one that has the other tokenizers API",
)
def test_a_model_saved_under_either_tokenizers_api_loads_under_the_other(tmp_path):
    texts = ["My Bitcoin top-up wasn't refunded", "café 中文 parcel! 👍🏽", "unaffordable " * 200]
    script = f"""if True:
        import json, sys, tokenizers, river_shorttext as rst
        assert tokenizers.__version__.startswith("0.") != {OLD_API}
        print(json.dumps(rst.load(sys.argv[1]).predict_proba_many({texts!r})))
        model = rst.load(sys.argv[1]).clone()
        model.learn_many({texts!r}, list("abc"))
        rst.save(model, sys.argv[1])
    """
    model = rst.Word2vecExtender(rst.WordVectors.from_pretrained(MINILM)) | rst.FTRLOneVsRest()
    model.learn_many(texts, list("abc"))
    expected = [pytest.approx(row, abs=1e-6) for row in model.predict_proba_many(texts)]
    rst.save(model, path := tmp_path / "model.rst")
    command = [os.environ["RIVER_SHORTTEXT_OTHER_PYTHON"], "-c", script, path]
    settings = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}  # it has its own
    assert json.loads(subprocess.check_output(command, env=settings)) == expected
    assert rst.load(path).predict_proba_many(texts) == expected


@needs_downloads
def test_minilm_matches_its_own_tokenizer_and_then_loads_offline():
    vectors = rst.WordVectors.from_pretrained(MINILM)
    tokenizer = tokenizers.Tokenizer.from_str(vectors.tokenizer)
    text = "My Bitcoin top-up wasn't refunded, café 中文!"
    encoded = (tokenizer if OLD_API else tokenizer.compile()).encode(text, add_special_tokens=False)
    pieces = [row for row in encoded.ids if vectors.words[row] != "[PAD]"]
    expected = vectors.matrix[pieces].mean(axis=0)
    got = rst.Word2vecExtender(vectors, scale=None).transform_one(text)
    np.testing.assert_allclose(list(got.values()), expected, atol=1e-6)

    script = f"import river_shorttext as r; print(r.WordVectors.from_pretrained({MINILM!r}).dim)"
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    assert subprocess.check_output([sys.executable, "-c", script], env=offline).split() == [b"384"]
