import copy
import functools

import pytest
import river.evaluate
from river import (
    base,
    datasets,
    feature_extraction,
    linear_model,
    metrics,
    multiclass,
    preprocessing,
    utils,
)

import river_shorttext as rst
from river_shorttext import tuning
from river_shorttext.tuning import Choice, Integer, LogUniform, Uniform
from tests.support import random_vectors, state_of, text_stream

STREAM = list(zip(*text_stream(600), strict=True))
ALPHA = {"FTRLOneVsRest": {"alpha": LogUniform(1e-4, 1)}}


def ftrl(**options):
    return rst.Ngrams() | rst.FTRLOneVsRest(**options)


def one_vs_rest():
    return feature_extraction.TFIDF() | multiclass.OneVsRestClassifier(
        linear_model.LogisticRegression()
    )


NESTED = {"classifier": {"l2": LogUniform(1e-4, 1), "optimizer": {"lr": LogUniform(0.01, 3)}}}
CASES = {
    "accuracy": (ftrl(), ALPHA, metrics.Accuracy()),
    "probabilities": (ftrl(), ALPHA, metrics.CrossEntropy()),
    "rolling": (ftrl(), ALPHA, utils.Rolling(metrics.MacroF1, window_size=100)),
    "first step": (ftrl(), {"Ngrams": {"words": Integer(1, 3)}} | ALPHA, metrics.MacroF1()),
    "whole step": (
        ftrl(),
        {"FTRLOneVsRest": Choice([rst.WeightedNB(9), rst.WeightedNB(0.1)])},
        metrics.Accuracy(),
    ),
    "time factor": (
        rst.icm_word2vec(random_vectors(), chunk_size=30),
        {"FTRLOneVsRest": {"drift": {"threshold": Uniform(-0.5, 0.5)}}},
        metrics.Accuracy(),
    ),
    "river": (one_vs_rest(), {"OneVsRestClassifier": NESTED}, metrics.Accuracy()),
}


@pytest.mark.parametrize(("model", "space", "metric"), CASES.values(), ids=CASES)
def test_every_score_is_rivers_own(model, space, metric):
    result = tuning.tune(model, space, iter(STREAM), budget=5, metric=metric)
    assert len(result.history) == 5
    assert len({candidate.score for candidate in result.history}) > 1
    for params, score, *_ in result.history:
        fresh = copy.deepcopy(metric)
        expected = river.evaluate.progressive_val_score(STREAM, model.clone(params).clone(), fresh)
        assert score == pytest.approx(expected.get())
    best = max if metric.bigger_is_better else min
    assert result.best_score == best(candidate.score for candidate in result.history)
    assert repr(result.best_model) == repr(model.clone(result.best_params))


def test_a_regressor_and_a_metric_that_was_used_before():
    model = preprocessing.StandardScaler() | linear_model.LinearRegression()
    space = {"LinearRegression": {"intercept_lr": LogUniform(1e-3, 0.5)}}
    result = tuning.tune(model, space, datasets.TrumpApproval().take(200), budget=8)
    score = river.evaluate.progressive_val_score(
        datasets.TrumpApproval().take(200), result.best_model, used := metrics.MAE()
    )
    assert result.best_score == pytest.approx(score.get())
    assert result.best_score < result.history[0].score
    again = tuning.tune(model, space, datasets.TrumpApproval().take(200), budget=8, metric=used)
    assert again.history == result.history


@pytest.mark.parametrize("method", ["qga", "bso", "im-bso"])
def test_a_seed_fixes_the_result_and_the_model_is_untouched(method):
    model = ftrl(alpha=1e-4, beta=50)
    runs = [tuning.tune(model, ALPHA, STREAM, method, 20, seed=seed) for seed in (0, 0, 1)]
    assert runs[0].history == runs[1].history != runs[2].history
    assert runs[0].best_score > runs[0].history[0].score
    assert state_of(model) == state_of(runs[0].best_model) == state_of(ftrl())


def test_the_papers_swarm_is_one_argument_away():
    methods = "im-bso", functools.partial(tuning.BSO, antennae=True), "bso"
    named, built, plain = (tuning.tune(ftrl(), ALPHA, STREAM, m, 12).history for m in methods)
    assert named == built != plain == tuning.tune(ftrl(), ALPHA, STREAM, budget=12).history


def test_it_never_returns_worse_than_the_model_given():
    result = tuning.tune(ftrl(), {"FTRLOneVsRest": {"l1": Uniform(50, 99)}}, STREAM, budget=8)
    assert (result.best_params, result.best_score) == ({}, result.history[0].score)


def test_hopeless_candidates_stop_early_and_never_win():
    stream, space = STREAM * 5, {"FTRLOneVsRest": {"l1": LogUniform(1e-3, 1e3)}}
    result = tuning.tune(ftrl(), space, stream, "bso", budget=40)
    statuses = [candidate.status for candidate in result.history]
    assert "stopped" in statuses[6:]
    assert "stopped" not in statuses[:6]  # the first batch has no earlier one to fall behind
    full = tuning.tune(ftrl(), space, stream, "bso", budget=40, stop_early=False)
    assert {candidate.status for candidate in full.history} == {"finished"}
    assert result.best_score == pytest.approx(full.best_score, abs=0.005)
    assert result.plot()._repr_png_().startswith(b"\x89PNG")


class Counting(base.Transformer):
    calls = 0

    def transform_one(self, x):
        Counting.calls += 1
        return dict.fromkeys(x.split(), 1)


def test_untuned_leading_steps_run_once():
    Counting.calls = 0
    tuning.tune(Counting() | rst.FTRLOneVsRest(), ALPHA, STREAM, budget=9)
    assert Counting.calls == 2 * len(STREAM)


def test_failures_rank_last_and_are_reported():
    space = {"FTRLOneVsRest": {"loss": Choice(["typo", "squared_hinge"])}}
    with pytest.warns(UserWarning, match="candidates failed.*typo"):
        result = tuning.tune(ftrl(), space, STREAM, budget=9)
    assert {each.params["FTRLOneVsRest"]["loss"] for each in result.failures} == {"typo"}
    assert result.best_model[-1].loss != "typo"
    with pytest.raises(ValueError, match=r"every candidate failed.*expected a text"):
        tuning.tune(ftrl(), {"Ngrams": {"words": Integer(1, 2)}}, [(1, 1)], budget=3)


def test_ctrl_c_and_the_target_end_the_search():
    class Impatient(rst.FTRLOneVsRest):
        def learn_one(self, x, y):
            if self.alpha > 0.5:
                raise KeyboardInterrupt
            super().learn_one(x, y)

    result = tuning.tune(
        rst.Ngrams() | Impatient(), {"Impatient": {"alpha": Uniform(0.1, 1)}}, STREAM
    )
    assert result.interrupted
    assert result.best_model[-1].alpha <= 0.5
    assert len(tuning.tune(ftrl(), ALPHA, STREAM, target=0.1).history) == 1


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"FTRL": {"alpha": Uniform(0, 1)}}, "'FTRL'.*it has Ngrams, FTRLOneVsRest"),
        ({"FTRLOneVsRest": {"alpah": Uniform(0, 1)}}, "did you mean 'alpha'"),
        ({"FTRLOneVsRest": {"drift": {"decay": Uniform(0, 1)}}}, "is None in the model"),
        ({"FTRLOneVsRest": {"alpha": [0.1, 0.2]}}, "Choice"),
        ({}, "empty"),
    ],
)
def test_a_wrong_space_is_refused_before_any_work(space, message):
    stream = iter(STREAM)
    with pytest.raises((TypeError, ValueError), match=message):
        tuning.tune(ftrl(), space, stream)
    assert next(stream) == STREAM[0]
