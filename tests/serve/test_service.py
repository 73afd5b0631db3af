"""The service without HTTP, against twins that are taught in a plain loop."""

import random
import sqlite3
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import river_shorttext as rst
from river_shorttext import serve
from tests.encoders import Topics
from tests.serve.servers import eventually
from tests.support import random_vectors, state_of, tagged_stream, text_stream

MODELS = {
    "blend": rst.ShortTextClassifier,
    "small": lambda: rst.ShortTextClassifier(max_memory_mb=0.05),
    "tagger": rst.ShortTextTagger,
    "bayes": lambda: rst.Ngrams() | rst.WeightedNB(),
    "icm": lambda: rst.icm_word2vec(random_vectors(), chunk_size=20),
}
TEXTS, LABELS = text_stream(300)
ROWS = [{"id": n, "text": TEXTS[n], "label": LABELS[n]} for n in range(300)]


def twin_of(rows, model=None):
    model = rst.ShortTextClassifier() if model is None else model
    for row in rows:
        model.learn_one(row["text"], row["label"])
    return state_of(model)


def on_disk(path):
    return b"".join(file.read_bytes() for file in path.parent.rglob("*") if file.is_file())


@pytest.mark.parametrize("name", MODELS)
def test_the_model_is_the_start_and_the_current_labels_in_order_of_arrival(path, name):
    make, rng, current = MODELS[name], random.Random(0), {}
    texts, labels = tagged_stream(300) if name == "tagger" else (TEXTS, LABELS)
    for _ in range(3):
        with serve.Service(path, make) as service:
            assert state_of(service.model) == twin_of(current.values(), make())
            for _ in range(120):
                key, draw = rng.randrange(150), rng.random()
                if draw < 0.85:
                    label = labels[key if draw < 0.7 else rng.randrange(300)]
                    service.predict({"id": key, "text": texts[key]})
                    if service.feedback({"id": key, "label": label})["status"] != "unchanged":
                        current.pop(key, None)
                        current[key] = {"text": texts[key], "label": label}
                elif draw < 0.93 and current.pop(key, None):
                    assert rng.choice([service.withdraw, service.erase])(key)
                else:
                    service.checkpoint()
            service.settle()
            assert state_of(service.model) == twin_of(current.values(), make())
            assert [row["id"] for row in service.labelled()] == list(map(str, current))
            assert service.health()["labels"] == len(current)
        assert state_of(rst.load(path)) == twin_of(current.values(), make())
        assert len(list(path.parent.glob("*.journal/*.model"))) <= 5


def test_answers_are_the_models_own(service):
    assert service.predict({"text": "a"}).label is None
    service.feedback(ROWS[:200])
    model, many = service.model, service.predict([{"text": text} for text in TEXTS])
    assert [answer.label for answer in many] == model.predict_many(TEXTS)
    assert [answer.novelty for answer in many] == model.novelty_many(TEXTS)
    assert len({answer.id for answer in many}) == len(TEXTS)
    for text, listed in zip(TEXTS[190:210], many[190:210], strict=True):
        one = service.predict({"text": text, "id": 7})
        assert (one.id, one.label, one.novelty) == (7, listed.label, listed.novelty)
        assert one.confidence == listed.confidence == max(model.predict_proba_one(text).values())
    assert service.predict([]) == service.feedback([]) == []


def test_the_same_feedback_changes_nothing_and_a_list_counts_its_last_label(service):
    items = [*ROWS[:20], {"id": "3", "label": "other"}]
    service.feedback(items)
    service.predict({"id": 5, "text": "edited since"})
    assert {done["status"] for done in service.feedback(items)} == {"unchanged"}
    assert service.feedback({"id": 5, "label": f" {LABELS[5]} "})["status"] == "unchanged"
    expected = [*ROWS[:3], *ROWS[4:20], {"text": TEXTS[3], "label": "other"}]
    assert not service.is_rebuilding
    assert state_of(service.model) == twin_of(expected)


def test_a_label_goes_to_the_latest_text_under_its_id(service):
    service.predict([{"id": 1, "text": "first"}, {"id": 1, "text": "second"}, {"text": "other"}])
    service.feedback({"id": 1, "label": "a"})
    assert [row["text"] for row in service.labelled()] == ["second"]
    service.feedback({"id": 1, "text": "third", "label": "a"})
    assert service.withdraw(1)
    assert not service.withdraw(1)
    service.feedback({"id": 1, "label": "b"})
    assert [(row["text"], row["label"]) for row in service.labelled()] == [("third", "b")]


def test_threads_lose_nothing_while_it_rebuilds(service):
    def work(rows):
        for row in rows:
            service.predict({"id": row["id"], "text": row["text"]})
            service.feedback({"id": row["id"], "label": row["label"]})
            if row["id"] % 7 == 0:
                service.withdraw(row["id"])
            if row["id"] % 40 == 0:
                service.checkpoint()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [ROWS[n::4] for n in range(4)]))
    eventually(lambda: not service.is_rebuilding)
    assert sorted(int(row["id"]) for row in service.labelled()) == [n for n in range(300) if n % 7]
    assert state_of(service.model) == twin_of(service.labelled())


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ({"id": "unknown", "label": "a"}, "id: 'unknown' was not predicted"),
        ({"text": "a", "label": "a"}, "row 1: id: it is missing"),
        ({"id": 1.5, "text": "a", "label": "a"}, "id: expected"),
        ({"id": "x" * 201, "text": "a", "label": "a"}, "id: expected"),
        ({"id": 9, "text": "a"}, "label: it is missing"),
        *(
            ({"id": 9, "text": "a", "label": label}, "label: expected")
            for label in (None, "", "  ", ["a"], {}, float("nan"), float("inf"), "x" * 201)
        ),
        ({"id": 9, "text": 5, "label": "a"}, "text: expected a text"),
        ({"id": 9, "text": "x" * 100_001, "label": "a"}, "text: it has over"),
        ({"id": 9, "text": "\ud83d", "label": "a"}, "half of a character"),
        ({"id": 9, "text": "a", "label": "third"}, "label: .* one class too many"),
        ("text", "expected an id and a label"),
    ],
)
def test_bad_feedback_names_its_field_and_changes_nothing(path, item, message):
    with serve.Service(path, max_classes=2) as service:
        service.feedback(first := {"id": 1, "text": "one", "label": "a"})
        with pytest.raises(serve.Refusal, match=message):
            service.feedback([{"id": 1, "label": "b"}, item])
        assert [row["label"] for row in service.labelled()] == ["a"]
        assert state_of(service.model) == twin_of([first])


def test_records_have_the_models_fields(path):
    def make():
        return rst.ShortTextClassifier(on=["subject", "body"], metadata=["tier"])

    twin, rows = make(), [{"subject": t, "body": None, "tier": len(t) % 3} for t in TEXTS]
    with serve.Service(path, make) as service:
        answers = service.predict([row | {"card_number": "private"} for row in rows])
        service.feedback([{"id": a.id, "label": y} for a, y in zip(answers, LABELS, strict=True)])
        twin.learn_many(rows, LABELS)
        assert state_of(service.model) == state_of(twin)
        assert service.predict({"body": TEXTS[5]}).label == twin.predict_one({"body": TEXTS[5]})
        for bad, message in [
            ({"text": "a"}, "subject or body: it is missing"),
            ({"subjet": "a", "body": "b"}, "'subject' is not among the keys"),
            ({"body": "a", "tier": [1]}, "tier: metadata must be"),
        ]:
            with pytest.raises(serve.Refusal, match=message):
                service.predict(bad)
    assert b"private" not in on_disk(path)


def test_a_tagger_takes_lists_and_dicts(path):
    twin, told = rst.ShortTextTagger(), [["a", 2], {2: False}, [], {"a": True}]
    with serve.Service(path, rst.ShortTextTagger) as service:
        for row, tags in enumerate(told):
            service.feedback({"id": row, "text": TEXTS[row], "label": tags})
            twin.learn_one(TEXTS[row], tags)
        assert state_of(service.model) == state_of(twin)
        assert service.feedback({"id": 0, "label": [2, "a"]})["status"] == "unchanged"
        given = {tag for tag, said in twin.predict_one(TEXTS[0]).items() if said}
        assert set(service.predict({"text": TEXTS[0]}).label) == given == {"a", 2}
        with pytest.raises(serve.Refusal, match="label: expected a list"):
            service.feedback({"id": 0, "label": "a"})


def test_a_rebuild_uses_the_stored_vectors(path):
    encoder, rows = Topics(), ROWS[:60]

    def make():
        return rst.ShortTextClassifier(vectors=encoder)

    with serve.Service(path, make, vectors=encoder) as service:
        service.feedback(rows)
        encoder.seen.clear()
        service.withdraw(0)
        service.settle()
        assert not set(encoder.seen) & set(TEXTS)
        assert state_of(service.model) == twin_of(rows[1:], make())


def test_descriptions_are_learnt_once_and_outlive_a_rebuild(path):
    for _ in range(2):
        with serve.Service(path) as service:
            service.add_label("billing", "invoices")
            service.add_label("late_parcel")
            service.feedback(ROWS[:5])
            service.withdraw(4)
    twin = rst.ShortTextClassifier()
    twin.add_label("billing", "invoices")
    twin.add_label("late_parcel")
    assert state_of(rst.load(path)) == twin_of(ROWS[:4], twin)


def test_records_expire_by_number_and_age_but_labels_do_not(path, monkeypatch):
    with serve.Service(path, max_records=10, max_days=1) as service:
        ids = [service.predict({"text": f"secret{n:03}"}).id for n in range(30)]
        with pytest.raises(serve.UnknownId):
            service.feedback({"id": ids[19], "label": "a"})
        service.feedback({"id": ids[20], "label": "a"})
    with serve.Service(path, max_records=10, max_days=1) as service:
        service.feedback({"id": ids[21], "label": "a"})
        tomorrow = time.time() + 86_401
        monkeypatch.setattr(time, "time", lambda: tomorrow)
        eventually(lambda: not service.health()["records"])
        assert service.feedback({"id": ids[20], "label": "b"})["status"] == "replaced"
    assert [n for n in range(30) if b"secret%03d" % n in on_disk(path)] == [20, 21]


def test_an_erased_record_leaves_no_trace(path):
    with serve.Service(path) as service:
        service.predict([{"id": "who-1", "text": "secret one"}, {"id": 2, "text": "stays"}])
        service.predict({"id": "who-1", "text": "secret two " * 2000})
        service.feedback([{"id": "who-1", "label": "secret-class"}, *ROWS[5:9]])
        service.checkpoint()
        assert b"secret" in on_disk(path)
        assert service.erase("who-1")
        eventually(lambda: "secret-class" not in rst.load(path).labels)
        service.checkpoint()
        assert b"secret" not in on_disk(path)
        assert b"who-1" not in on_disk(path)
    with serve.Service(path) as service:
        service.feedback({"id": 2, "label": "a"})
        with pytest.raises(serve.UnknownId):
            service.erase("who-1")


@pytest.mark.parametrize("name", ["blend", "bayes"])
def test_a_file_that_was_trained_further_is_the_new_start(path, name):
    with serve.Service(path, MODELS[name]) as service:
        service.feedback(ROWS[:100])
    model = rst.load(path)
    model.learn_many(TEXTS[100:200], LABELS[100:200])
    rst.save(model, path)
    with serve.Service(path) as service:
        service.feedback(ROWS[200:])
        service.withdraw(200)
        with pytest.raises(serve.Conflict, match="part of the starting model"):
            service.withdraw(5)
        assert not service.erase(5)
    assert state_of(rst.load(path)) == twin_of(ROWS[:200] + ROWS[201:], MODELS[name]())


@pytest.mark.parametrize("is_replaced", [False, True])
def test_another_model_or_none_gets_all_the_labels(path, is_replaced):
    with serve.Service(path) as service:
        service.feedback(ROWS[:100])
    path.unlink()
    if is_replaced:
        twin_of(ROWS[280:], other := rst.ShortTextClassifier())
        rst.save(other, path)
    with serve.Service(path) as service:
        service.withdraw(5)
    assert state_of(rst.load(path)) == twin_of(ROWS[280:] * is_replaced + ROWS[:5] + ROWS[6:100])


def test_a_model_trained_anew_on_the_uncorrected_texts_gets_the_corrections(path):
    def train(rows):
        twin_of(ROWS[:rows], model := rst.ShortTextClassifier())
        rst.save(model, path)

    corrections = [row | {"label": "mine"} for row in ROWS[:40] if row["text"]][::4]
    train(100)
    with serve.Service(path) as service:
        service.feedback(ROWS[40:70] + corrections)
    train(300)
    with serve.Service(path) as service:
        assert "mine" in service.labels
        assert service.withdraw(corrections[0]["id"])


def test_a_model_saved_over_a_served_one_is_set_aside(path, caplog):
    twin_of(ROWS[:20], other := rst.ShortTextClassifier())
    with serve.Service(path) as service:
        service.feedback(ROWS[20:25])
        service.checkpoint()
        rst.save(other, path)
        service.feedback(ROWS[25:30])
    [copy] = path.parent.glob("tickets.*.model")
    assert state_of(rst.load(copy)) == state_of(other)
    assert state_of(rst.load(path)) == twin_of(ROWS[20:30])
    assert copy.name in caplog.text


@pytest.mark.parametrize("other", [rst.ShortTextTagger, lambda: rst.ShortTextClassifier("title")])
def test_a_model_that_does_not_fit_the_journal_is_refused(path, other):
    with serve.Service(path) as service:
        service.feedback(ROWS[:5])
    path.unlink()
    with pytest.raises(ValueError, match="cannot learn the labels"):
        serve.Service(path, other)
    with serve.Service(path) as service:
        assert state_of(service.model) == twin_of(ROWS[:5])


def test_a_torn_record_costs_no_other(path):
    with serve.Service(path) as service:
        service.predict([{"id": 1, "text": "one"}])
        service.predict({"id": "2", "text": "two"})
    (file := next(path.parent.glob("*.journal/*.records"))).write_bytes(file.read_bytes()[:-9])
    for key in 3, 4:
        with serve.Service(path) as service:
            service.predict({"id": key, "text": "more"})
            assert [key in service.records for key in "123"] == [True, False, True]


def test_a_damaged_checkpoint_gives_way_to_an_earlier_one(path):
    with serve.Service(path) as service:
        service.feedback(ROWS)
    next(path.parent.glob("*.journal/300-*.model")).write_bytes(b"damaged")
    with serve.Service(path) as service:
        assert state_of(service.model) == twin_of(ROWS)


def test_a_newer_journal_is_refused(path):
    serve.Service(path).close()
    database = sqlite3.connect(f"{path}.journal/labels.sqlite")
    assert database.execute("PRAGMA user_version").fetchone() == (1,)
    database.execute("PRAGMA user_version = 2")
    database.close()
    with pytest.raises(ValueError, match="schema version 2"):
        serve.Service(path)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_only_its_owner_can_read_the_journal(path, service):
    service.feedback(ROWS)
    service.checkpoint()
    files = [*path.parent.glob("*.journal"), *path.parent.glob("*.journal/*")]
    assert len(files) > 4
    assert not any(file.stat().st_mode & 0o077 for file in files)


def test_a_follower_takes_on_each_checkpoint(path, service):
    with serve.Follower(path) as follower:
        service.feedback(ROWS)
        service.checkpoint()
        eventually(lambda: follower.labels)
        assert state_of(follower.model) == twin_of(ROWS)
        path.write_bytes(b"damaged")
        eventually(lambda: follower.health()["status"] == "degraded")
        assert follower.predict({"text": TEXTS[9]}).label == LABELS[9]
