"""Labels as people really give them."""

import copy
import random

import numpy as np
import pytest

import river_shorttext as rst
from benchmarks import habits
from river_shorttext.features import order
from tests.support import each_text_model, last_step, random_vectors, state_of, text_stream


def noisy_rows(count, classes="ab", seed=0):
    """Each of three words points to the label three times in four."""
    rng = random.Random(seed)

    def word(label):
        return (label if rng.random() < 0.75 else rng.choice(classes.replace(label, ""))) + str(
            rng.randrange(50)
        )

    return [(" ".join(word(y) for _ in range(3)), y) for y in rng.choices(classes, k=count)]


@pytest.fixture(scope="module", params=["ab", "abcde"])
def trial(request):
    return habits.Trial(*zip(*noisy_rows(12_000, request.param), strict=True))


@pytest.mark.parametrize(
    "habit",
    [
        habits.first_mistakes,
        habits.mistakes_of_one_answer,
        habits.live_loop,
        habits.sorted_batch,
        habits.epochs,
        habits.wrong_labels,
        habits.scaled_weights,
        habits.one_extreme_weight,
        habits.one_class_for_a_week,
        habits.old_file_again,
    ],
)
def test_no_habit_harms_the_model(trial, habit):
    for lost, gap, recall_lost in habit(trial):
        assert lost < 2
        assert abs(gap) < 6
        assert recall_lost < 10


def test_corrections_are_no_change_of_meaning(trial):
    surest_first = [trial.pool[at] for at in np.argsort(-trial.confidence) if trial.wrong[at]]
    for rows in trial.chosen(trial.wrong), surest_first:
        assert trial.after(rows).relabelled == {}


def test_a_corrected_text_gets_its_label(trial):
    texts, labels = zip(*dict(trial.chosen(trial.wrong)[:30]).items(), strict=True)
    assert trial.after(list(zip(texts, labels, strict=True))).predict_many(texts) == list(labels)


def test_a_sorted_loop_is_not_too_sure(trial):
    for habit in habits.sorted_loop(trial), habits.sorted_seeds(trial, keep_order=True):
        assert next(habit).gap < 6


@pytest.fixture
def swapped(trial):
    trade = {"a": "b", "b": "a"}
    return trial.after([(x, trade.get(y, y)) for x, y in trial.pool[:600]])


def test_a_swap_is_followed_and_can_be_undone(trial, swapped):
    assert swapped.relabelled == {"a": "b", "b": "a"}
    assert swapped.predict_many(["a1 a2 a3 a4", "b1 b2 b3 b4"]) == ["b", "a"]
    assert habits.taught(swapped, trial.pool[600:1500]).relabelled == {}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda model: model.remove_label("a"), "b"),
        (lambda model: model.rename_label("b", "new"), "new"),
        (lambda model: model.rename_label("b", "a"), "a"),
    ],
)
def test_label_edits_go_by_the_new_meanings(swapped, edit, expected):
    edit(swapped)
    assert swapped.predict_one("a1 a2 a3 a4") == expected
    assert sum(swapped.predict_proba_one("b1 b2").values()) == pytest.approx(1)


def test_a_swap_survives_saving(swapped, tmp_path):
    rst.save(swapped, tmp_path / "model.rst")
    assert state_of(rst.load(tmp_path / "model.rst")) == state_of(swapped)


@pytest.mark.parametrize("earlier", [1, 5, 200])
def test_the_latest_label_of_a_text_wins(trial, earlier):
    model = trial.after([("a1 a2 a3 a4", "a")] * earlier)
    model.learn_one("A1  a2 a3 a4", "b")
    assert model.predict_one("a1 a2 a3 a4") == "b"
    model.learn_one("a1 a2 a3 a4", "a")
    assert model.predict_one("a1 a2 a3 a4") == "a"


def test_a_text_whose_labels_keep_alternating_gets_their_shares(trial):
    model = trial.after([("ok", y) for y in "aaab" * 50])
    assert model.predict_proba_one("ok")["a"] == pytest.approx(0.75, abs=0.06)


def test_a_light_label_does_not_overrule_a_heavy_one(trial):
    assert trial.after([("ok", "a"), ("ok", "b")], w=[9, 1]).predict_one("ok") == "a"


def test_a_text_that_keeps_its_label_becomes_certain():
    model = habits.taught(rst.ShortTextClassifier(), [("refund", "a"), ("parcel", "b")] * 100)
    assert model.predict_proba_one("refund")["a"] > 0.98


def test_a_heavier_row_teaches_more(trial):
    light, heavy = (trial.after([("zebra crossing", "a")], w=w) for w in (1, 3))
    assert heavy.predict_proba_one("zebra")["a"] > light.predict_proba_one("zebra")["a"]


@pytest.mark.parametrize(
    ("adorned", "plain"),
    [
        ("adiós", "adios"),
        ("envío", "envio"),
        ("can't", "cant"),
        ("didn’t", "didnt"),
        ("شكـــرا", "شكرا"),
        ("طَلَب", "طلب"),
        ("أين", "اين"),
        ("שָׁלוֹם", "שלום"),
        ("👍🏽", "👍"),
        ("łódź", "lodz"),
        ("sœur", "soeur"),
        ("đẹp", "dep"),
        ("ещё", "еще"),
        ("ναί", "ναι"),
        ("ज़रूर", "जरूर"),
        ("٤٢", "42"),
    ],
)
def test_spellings_meet_yet_can_be_told_apart(adorned, plain):
    for taught, asked in (adorned, plain), (plain, adorned):
        model = rst.ShortTextClassifier()
        model.learn_many(["zzz", "qqq", taught], ["other", "other", "this"])
        assert model.predict_one(asked) == "this"
    model = rst.ShortTextClassifier()
    model.learn_many([adorned, plain], ["adorned", "plain"])
    assert model.predict_many([f"{adorned} zzz", f"{plain} zzz"]) == ["adorned", "plain"]


@pytest.mark.parametrize(
    ("labels", "grouped"),
    [
        (np.repeat(range(2), 5), True),
        (np.repeat(range(100), 2), True),
        (np.repeat([0, 1], [1000, 5]), True),
        (np.tile(np.repeat(range(4), 100), 2), True),  # two sorted files
        (np.where(np.arange(1000) % 50, np.repeat(range(4), 250), 0), True),  # a few corrected
        (np.tile(np.repeat(range(4), 50), 10), False),  # a stream of bursts
        (np.concatenate([np.arange(400) % 4, np.zeros(600, int)]), False),
        (np.array([0] * 9 + [1]), False),
        (np.arange(500), False),
        (np.zeros(50, int), False),
    ],
)
def test_what_counts_as_grouped(labels, grouped):
    assert order.is_grouped(labels) == grouped


def test_random_orders_hardly_ever_count_as_grouped():
    rng = np.random.default_rng(0)
    shapes = [(size, rng.dirichlet(np.ones(k))) for size in (12, 30, 200) for k in (2, 3, 9)] * 100
    assert sum(order.is_grouped(rng.choice(len(p), size, p=p)) for size, p in shapes) < 5


def sorted_rows():
    return zip(*sorted(zip(*text_stream(600), strict=True), key=lambda row: row[1]), strict=True)


@each_text_model
def test_sorted_rows_are_mixed_unless_the_order_is_kept(make):
    texts, labels = sorted_rows()
    loop, kept, mixed, again = make(), make(), make(), make()
    for text, label in zip(texts, labels, strict=True):
        loop.learn_one(text, label)
    kept.learn_many(texts, labels, keep_order=True)
    for model in mixed, again:
        model.learn_many(texts, labels)
    assert state_of(kept) == state_of(loop)
    assert state_of(mixed) == state_of(again)
    assert last_step(mixed).labels == last_step(loop).labels
    assert (state_of(mixed) == state_of(loop)) == isinstance(last_step(loop), rst.WeightedNB)
    assert mixed.predict_many([f"own{n}x1 own{n}x2" for n in range(4)]) == sorted(set(labels))


@pytest.mark.parametrize(
    "model",
    [
        rst.ShortTextClassifier(vectors=random_vectors()),
        rst.Ngrams() + rst.Word2vecExtender(random_vectors(), max_words=0) | rst.FTRLOneVsRest(),
    ],
)
def test_mixing_keeps_each_row_whole(model):
    texts, labels = sorted_rows()
    weights, twin = np.arange(len(texts)) % 3 + 1.0, copy.deepcopy(model)
    model.learn_many(texts, labels, w=weights)
    chosen = order.mixed_order(len(texts), texts if hasattr(model, "vectors") else None)
    twin.learn_many([texts[at] for at in chosen], [labels[at] for at in chosen], w=weights[chosen])
    expected = twin.predict_proba_many(texts[:50])
    assert model.predict_proba_many(texts[:50]) == [pytest.approx(p, abs=0.05) for p in expected]


def test_mixing_keeps_the_order_of_a_texts_labels():
    texts = [f"text{n}" for n in range(20)]
    model = rst.ShortTextClassifier()
    model.learn_many(texts * 2, ["spam"] * 20 + ["ham"] * 20)
    assert model.predict_many(texts) == ["ham"] * 20
