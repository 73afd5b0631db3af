import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import river_shorttext as rst
from tests.support import each_text_model, last_step, random_vectors, state_of, text_stream


def rows_learnt(model):
    return int(model.feature_table["rows" if isinstance(model, rst.WeightedNB) else "given"].sum())


@pytest.fixture
def eager_switching():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@each_text_model
@pytest.mark.usefixtures("eager_switching")
def test_threads_learn_predict_and_save_at_once(make, tmp_path):
    model, done = make(max_memory_mb=0.3), threading.Event()

    def learn(seed):
        texts, labels = text_stream(1000, classes=12, words=3000, seed=seed)
        for start in range(0, 1000, 50):
            model.learn_many(texts[start : start + 25], labels[start : start + 25])
            for row in range(start + 25, start + 50):
                model.learn_one(texts[row], labels[row])

    def predict():
        while not done.is_set():
            for shares in (model.predict_proba_one("own1x1"), *model.predict_proba_many(["word1"])):
                assert not shares or sum(shares.values()) == pytest.approx(1)

    def save():
        while not done.is_set():
            rst.save(model, tmp_path / "model.rst")
            rst.load(tmp_path / "model.rst")

    with ThreadPoolExecutor(6) as threads:
        watchers = [threads.submit(predict), threads.submit(save)]
        try:
            list(threads.map(learn, range(4)))
        finally:
            done.set()
    assert [watcher.exception() for watcher in watchers] == [None, None]
    assert len(last_step(model).labels) == 12
    if not isinstance(last_step(model), rst.FTRLOneVsRest):
        assert rows_learnt(last_step(model)) == 4000


@each_text_model
def test_a_prediction_gets_in_between_the_blocks_of_a_batch(make):
    model, (texts, labels), seen = make(), text_stream(5000), set()
    with ThreadPoolExecutor(1) as thread:
        model.learn_many(texts, labels)
        learning = thread.submit(
            model.learn_many, [f"{text} new{n}" for n, text in enumerate(texts * 40)], labels * 40
        )
        while not learning.done():
            assert model.predict_one("own1x1 own1x2") == "class1"
            seen.add(last_step(model).n_features)
    learning.result()
    assert len(seen) > 2


@each_text_model
def test_a_prediction_does_not_wait_for_the_lock_that_a_save_holds(make):
    model = make()
    model.learn_many(*text_stream(500))
    with ThreadPoolExecutor(1) as thread, last_step(model).write_lock:
        assert thread.submit(model.predict_one, "own1x1 own1x2").result(timeout=60) == "class1"


@pytest.mark.usefixtures("eager_switching")
def test_threads_share_an_extender():
    extender = rst.Word2vecExtender(random_vectors(), threshold=0, chunk_size=7)

    def use(thread):
        for row in range(350):
            extender.learn_one(f"word1 new{thread}x{row}")
            extender.transform_one(f"new0x{row}")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(use, range(4)))
    assert len(extender.new_words) == 1400


@pytest.mark.parametrize("delay", [0.05, 0.11])
@pytest.mark.parametrize("timed", [False, True])
def test_ctrl_c_keeps_a_prefix_of_whole_rows(delay, timed):
    texts, labels = (column * 300 for column in text_stream(1500, classes=20, words=9000))
    model = rst.ShortTextClassifier(max_memory_mb=1)
    if timed:
        model = rst.Ngrams() | rst.FTRLOneVsRest(drift=rst.TimeFactor(), max_memory_mb=1)
    model.learn_many(texts[:200], labels[:200])
    twin = model.clone()
    threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        model.learn_many(texts[200:], labels[200:])
        signal.pause()
    rows = model[-1].rows_watched if timed else rows_learnt(model)
    twin.learn_many(texts[:rows], labels[:rows])
    assert rows < len(texts)
    assert state_of(model) == state_of(twin)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_child_forked_while_threads_learn_and_save_has_a_whole_model(tmp_path):
    texts, labels = text_stream(2000, classes=12, words=3000)
    model = rst.ShortTextClassifier(max_memory_mb=0.3)
    other = rst.Word2vecExtender(random_vectors()) | rst.FTRLOneVsRest()
    done = threading.Event()

    def repeat(call, *args):
        while not done.is_set():
            call(*args)

    def child():
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(120)  # ends a child that hangs
            whole = rows_learnt(model) % len(texts) == 0
            with ThreadPoolExecutor(2) as own:
                list(own.map(lambda each: each.learn_many(texts, labels), [model, other]))
            os._exit(0 if whole else 2)
        finally:
            os._exit(1)

    with ThreadPoolExecutor(3) as threads:
        busy = [threads.submit(repeat, each.learn_many, texts, labels) for each in (model, other)]
        busy.append(threads.submit(repeat, rst.save, other, tmp_path / "model.rst"))
        try:
            statuses = [os.waitpid(os.fork() or child(), 0)[1] for _ in range(5)]
        finally:
            done.set()
    assert statuses == [0] * 5
    assert [each.exception() for each in busy] == [None] * 3
