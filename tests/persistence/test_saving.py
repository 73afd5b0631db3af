import contextlib
import enum
import hashlib
import json
import os
import random
import resource
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from river import compose, drift, feature_extraction, multioutput

import river_shorttext as rst
from tests.persistence import models
from tests.support import random_vectors, state_of, text_stream, topic_texts

PREFIX = struct.Struct("<16sIQQ")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.model"


@pytest.mark.slow
def test_going_on_in_a_new_process_is_like_never_stopping(tmp_path):
    twins = {name: models.trained(name) for name in models.MODELS}
    for name, model in twins.items():
        rst.save(model, tmp_path / name)
        model.learn_many(*text_stream(900, classes=12, words=900, seed=1))
    script = """if True:
        import sys, river_shorttext as rst, tests.support as support
        for path in sys.argv[1:]:
            model = rst.load(path)
            model.learn_many(*support.text_stream(900, classes=12, words=900, seed=1))
            rst.save(model, path)
    """
    subprocess.run([sys.executable, "-c", script, *tmp_path.iterdir()], check=True)
    for name, model in twins.items():
        assert state_of(rst.load(tmp_path / name)) == state_of(model)
    assert twins["short_text"].feature_table.evictions
    assert twins["icm"][-1].drifts


def test_labels_keep_their_kind(path):
    labels = [0, "0", 2.5, True, np.int64(3), np.float32(7), np.str_("x"), 2**70, -np.inf, "\ud83d"]
    model = rst.ShortTextClassifier(on=("a", 1))
    model.learn_many([{("a", 1): "ab \ud83d\0"}] * len(labels), labels)
    rst.save(model, path)
    assert [(label, type(label)) for label in rst.load(path).labels] == [
        (k, type(k)) for k in labels
    ]
    assert rst.load(path).on == ("a", 1)


@pytest.mark.usefixtures("gensim")
def test_names_trained_bases_and_shared_vectors_survive(path):
    vectors, own = random_vectors(), rst.Word2vecExtender(warm_up=100, prefix="own")
    own.learn_many(list(topic_texts(130)))
    twice = [rst.Word2vecExtender(vectors, prefix=prefix) for prefix in "ab"]
    union = compose.TransformerUnion(own, *twice)
    rst.save(model := compose.Pipeline(("words", union), ("last", rst.FTRLOneVsRest())), path)
    loaded = rst.load(path)
    assert list(loaded.steps) == ["words", "last"]
    assert state_of(loaded) == state_of(model)
    assert loaded[0][1].base is loaded[0][2].base


def learnt(label):
    model = rst.ShortTextClassifier()
    model.learn_one("text", label)
    return model


@pytest.mark.parametrize(
    "model",
    [
        feature_extraction.BagOfWords() | rst.WeightedNB(),
        rst.FTRLOneVsRest(drift=rst.TimeFactor(detector=drift.ADWIN())),
        type("Mine", (rst.Ngrams,), {})(),
        learnt(enum.IntEnum("Team", "A").A),
        learnt((1, 2)),
        multioutput.PerOutputClassifier(rst.ShortTextClassifier()),
        rst.Ngrams() | multioutput.ClassifierChain(rst.WeightedNB()),
        rst.Word2vecExtender(seed=np.array(1)),
        rst.Word2vecExtender(seed=np.ones(1, np.uint8)),
    ],
    ids=["step", "detector", "subclass", "enum", "tuple", "outputs", "chain", "0-d", "uint8"],
)
def test_what_is_foreign_points_to_pickle(model, path):
    with pytest.raises(TypeError, match="use pickle"):
        rst.save(model, path)
    assert not list(path.parent.iterdir())


def test_a_save_that_fails_halfway_leaves_the_old_file(path):
    rst.save(learnt("old"), path)
    path.chmod(0o600)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            rst.save(models.trained("short_text"), path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (rst.load(path).labels, list(path.parent.iterdir())) == (["old"], [path])
    (link := path.with_name("link")).symlink_to(path)
    rst.save(learnt("new"), link)
    assert (rst.load(path).labels, path.stat().st_mode & 0o777) == (["new"], 0o600)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_file_loads_after_kill_9_at_any_moment(path):
    model, rng, stream = models.trained("short_text"), random.Random(0), text_stream(20)
    rst.save(model, path)
    for _ in range(30):
        if not (child := os.fork()):
            try:
                while True:
                    model.learn_many(*stream)
                    rst.save(model, path)
            finally:
                os._exit(1)
        time.sleep(rng.uniform(0, 0.04))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        loaded = rst.load(path)
    assert state_of(loaded) != state_of(model)


def test_any_truncation_or_changed_byte_is_refused(path):
    rst.save(learnt("a"), path)
    content = path.read_bytes()

    def assert_refused():
        with pytest.raises(rst.ModelFileError, match=r"not a model|truncated|damaged|newer"):
            rst.load(path)

    with path.open("r+b", buffering=0) as file:  # in place, which is far quicker than anew
        for at in reversed(range(len(content))):
            os.pwrite(file.fileno(), bytes([content[at] ^ 1]), at)
            assert_refused()
            os.pwrite(file.fileno(), content[at : at + 1], at)
        assert rst.load(path).labels == ["a"]
        for size in reversed(range(len(content))):
            file.truncate(size)
            assert_refused()


def rewrite(source, path, change, version=1):
    """Change a file's header as a newer release or a careless tool might, checksum included."""
    content = source.read_bytes()[:-32]
    magic, _, size, _ = PREFIX.unpack_from(content)
    header, arrays = json.loads(content[PREFIX.size :][:size]), content[PREFIX.size + size :]
    change(header)
    text = json.dumps(header).encode()
    total = PREFIX.size + len(text) + len(arrays) + 32
    content = PREFIX.pack(magic, version, len(text), total) + text + arrays
    path.write_bytes(content + hashlib.sha256(content).digest())


@pytest.mark.parametrize(("change", "version"), [({}, 3), ({"hash": 2}, 1), ({"tokenizer": 2}, 1)])
def test_a_newer_file_asks_for_an_upgrade(path, change, version):
    rewrite(models.SAVED / "v1/ftrl.rst", path, lambda header: header.update(change), version)
    with pytest.raises(rst.ModelFileError, match="upgrade"):
        rst.load(path)


@pytest.mark.parametrize("name", ["hash", "tokenizer"])
def test_an_older_file_is_not_told_to_upgrade(path, name):
    rewrite(models.SAVED / "v1/ftrl.rst", path, lambda header: header.update({name: 0}))
    with pytest.raises(rst.ModelFileError, match=f"version 0 of the {name}.*train") as caught:
        rst.load(path)
    assert "upgrade river_shorttext" not in str(caught.value)


def places(value):
    """Every container in a JSON value, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(min(len(value), 12)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


ODD = [
    0,
    1,
    -1,
    3,
    10**9,
    2**70,
    1e300,
    None,
    True,
    "",
    "<f8",
    [],
    [10**9, 0],
    {"same": 0},
    {"array": None},
]


@settings(max_examples=400)
@given(
    name=st.sampled_from(list(models.MODELS)), place=st.integers(0, 999), odd=st.sampled_from(ODD)
)
def test_a_wrong_header_is_refused_or_gives_a_model_that_stays_in_bounds(
    tmp_path_factory, name, place, odd
):
    def change(header):
        found = list(places(header))
        container, key = found[place % len(found)]
        container[key] = odd

    path = tmp_path_factory.getbasetemp() / "odd.model"
    rewrite(models.SAVED / f"v1/{name}.rst", path, change)
    try:
        model = rst.load(path)
    except rst.ModelFileError:
        return
    assert model._raw_memory_usage < 2**22
    with contextlib.suppress(
        TypeError, ValueError, AttributeError
    ):  # an IndexError would be a bounds check
        models.behaviour(model)
