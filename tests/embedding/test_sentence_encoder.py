import copy
import os
import pickle
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import river_shorttext as rst
from tests.encoders import TABLE, WORDS, write_encoder

TEXTS = ["card refund", "", "parcel lost lost card", "what", "refund card", "lost \ud83d"]


def modules(*kinds):
    paths = {"Transformer": ""}
    return [
        {"type": f"sentence_transformers.models.{kind}", "path": paths.get(kind, f"{at}_{kind}")}
        for at, kind in enumerate(["Transformer", *kinds])
    ]


def tokens(*words):
    return TABLE[[WORDS.index(word) for word in ("[CLS]", *words, "[SEP]")]]


def encoder_with(folder, settings=(), **options):
    return rst.SentenceEncoder.from_pretrained(write_encoder(folder, settings, **options))


def test_without_settings_it_takes_the_mean_at_length_one(tmp_path):
    [vector] = encoder_with(tmp_path).encode(["card refund"])
    mean = tokens("card", "refund").mean(axis=0)
    assert vector.dtype == np.float32
    assert vector == pytest.approx(mean / np.linalg.norm(mean), abs=1e-6)


@pytest.mark.parametrize(
    ("pooling", "expected"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda t: t[0]),
        ({"pooling_mode_max_tokens": True}, lambda t: t.max(axis=0)),
        ({"pooling_mode": "mean"}, lambda t: t.mean(axis=0)),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, lambda t: t.sum(axis=0) / 2),
        ({"pooling_mode": "weightedmean"}, lambda t: [0.1, 0.2, 0.3, 0.4] @ t),
        ({"pooling_mode": ["lasttoken", "cls"]}, lambda t: np.r_[t[-1], t[0]]),
    ],
)
def test_the_models_own_pooling(tmp_path, pooling, expected):
    settings = {"modules.json": modules("Pooling"), "1_Pooling/config.json": pooling}
    [vector] = encoder_with(tmp_path, settings).encode(["card refund"])
    assert vector == pytest.approx(expected(tokens("card", "refund")), abs=1e-6)


@pytest.mark.parametrize(
    "limit",
    [
        {"sentence_bert_config.json": {"max_seq_length": 5, "do_lower_case": True}},
        {"tokenizer_config.json": {"model_max_length": 5}},
        {"config.json": {"max_position_embeddings": 5}},
    ],
)
def test_its_own_length_limit_and_prompt(tmp_path, limit):
    settings = {
        "modules.json": modules("Pooling"),
        "1_Pooling/config.json": {"pooling_mode": "mean"},
        "sentence_bert_config.json": {"do_lower_case": True},
        "config_sentence_transformers.json": {
            "prompts": {"q": "query "},
            "default_prompt_name": "q",
        },
    }
    [vector] = encoder_with(tmp_path, settings | limit).encode(["Card refund parcel lost"])
    assert vector == pytest.approx(tokens("query", "card", "refund").mean(axis=0), abs=1e-6)


@pytest.mark.parametrize("quantised", [False, True])
def test_a_vector_does_not_depend_on_its_batch(tmp_path, quantised):
    encoder, texts = encoder_with(tmp_path, quantised=quantised), [*TEXTS, "lost parcel"]
    alone = np.vstack([encoder.encode([text]) for text in texts])
    assert np.array_equal(
        encoder.encode(pd.Series(texts * 700, dtype=object)), np.tile(alone, (700, 1))
    )
    assert encoder.encode([]).shape == (0, 6)


def test_long_work_shows_progress_if_asked(tmp_path, capsys):
    encoder = encoder_with(tmp_path)
    encoder.encode(TEXTS)
    assert not capsys.readouterr().err
    encoder.encode(TEXTS, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("apart", [False, True])
def test_a_saved_model_needs_nothing_but_its_file(tmp_path, apart):
    saving = {"save_as_external_data": apart, "location": "model.onnx_data", "size_threshold": 0}
    model = rst.ShortTextClassifier(vectors=encoder_with(tmp_path / "encoder", **saving))
    model.learn_many(["card refund", "parcel lost"], ["billing", "delivery"])
    rst.save(model, tmp_path / "saved")
    shutil.rmtree(tmp_path / "encoder")
    for twin in rst.load(tmp_path / "saved"), pickle.loads(pickle.dumps(model)):
        assert twin.predict_proba_many(TEXTS) == model.predict_proba_many(TEXTS)
    assert model.clone().vectors is copy.deepcopy(model).vectors is model.vectors


def test_a_graph_reads_no_file_of_this_machine(tmp_path, monkeypatch):
    saving = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
    encoder = encoder_with(tmp_path, **saving)
    monkeypatch.chdir(tmp_path / "onnx")
    with pytest.raises(ValueError, match="incomplete"):
        rst.SentenceEncoder({"model.onnx": encoder.files["model.onnx"]}, encoder.tokenizer)


def test_what_cannot_be_loaded_names_its_cause(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match=r"onnx.*SentenceTransformer"):
        rst.SentenceEncoder.from_pretrained(tmp_path)
    with pytest.raises(ValueError, match="layers that its ONNX file lacks"):
        encoder_with(tmp_path, {"modules.json": modules("Pooling", "Dense")})
    graph = tmp_path / "onnx/model.onnx"
    graph.write_bytes(graph.read_bytes()[:200])
    with pytest.raises(ValueError, match="damaged"):
        rst.SentenceEncoder.from_pretrained(tmp_path)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match=r"\[encoder\]"):
        rst.SentenceEncoder.from_pretrained(tmp_path)


def test_one_text_is_not_taken_for_its_letters(tmp_path):
    for vectors in encoder_with(tmp_path), rst.WordVectors(["card"], [[1, 0]]):
        with pytest.raises(TypeError, match="wrap it in a list"):
            vectors.encode("card")


def test_word_vectors_encode_too():
    encoded = rst.WordVectors(["card", "lost"], [[1, 0], [0, 3]]).encode(["Card lost", "what"])
    assert (encoded.dtype, encoded.tolist()) == (np.float32, [[0.5, 1.5], [0, 0]])


@pytest.mark.skipif(not os.environ.get("RIVER_SHORTTEXT_DOWNLOADS"), reason="it downloads MiniLM")
def test_minilm_agrees_with_sentence_transformers_and_loads_from_the_cache(monkeypatch):
    rst.SentenceEncoder.from_pretrained("Xenova/all-MiniLM-L6-v2")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    encoder = rst.SentenceEncoder.from_pretrained("Xenova/all-MiniLM-L6-v2")
    texts = ["Where is my parcel?", "lost " * 200 + "card " * 200, "Who has my card?", "a b " * 40]
    alone, vectors = np.vstack([encoder.encode([text]) for text in texts]), encoder.encode(texts)
    assert np.array_equal(alone, vectors)
    assert vectors[:2, :3] == pytest.approx(
        np.array([[0.033947, -0.014033, 0.043742], [0.01907, -0.055732, -0.018849]]), abs=1e-5
    )
