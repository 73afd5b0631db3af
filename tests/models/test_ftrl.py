import collections
import math
import random

import pytest

from river_shorttext import FTRLOneVsRest
from tests.support import feature_stream


class Reference:
    """FTRL-Proximal for one label, straight from the paper's formulas."""

    def __init__(self, alpha, beta, l1, l2, loss="log"):
        self.alpha, self.beta, self.l1, self.l2, self.loss = alpha, beta, l1, l2, loss
        self.z, self.n = collections.defaultdict(float), collections.defaultdict(float)

    def rate(self, i):
        return 1 / ((self.beta + math.sqrt(self.n[i])) / self.alpha + self.l2)

    def weight(self, i):
        z = self.z[i]
        return 0.0 if abs(z) <= self.l1 else -(z - math.copysign(self.l1, z)) * self.rate(i)

    def margin(self, x):
        return sum(self.weight(i) * value for i, value in x.items())

    def chance(self, x):
        return 1 / (1 + math.exp(-max(-35, min(35, self.margin(x)))))

    def learn(self, x, positive, w):
        if self.loss == "log":
            error = w * (self.chance(x) - positive)
        else:
            error = w * (max(0, min(1, 0.5 + self.margin(x) / 4)) - positive)
            error /= 1 + w / 4 * sum(self.rate(i) * value**2 for i, value in x.items())
        for i, value in x.items():
            g = error * value
            sigma = (math.sqrt(self.n[i] + g * g) - math.sqrt(self.n[i])) / self.alpha
            self.z[i] += g - sigma * self.weight(i)
            self.n[i] += g * g


PAPER = {"alpha": 0.016, "beta": 0.01, "l1": 0.01, "l2": 0.01}


@pytest.mark.parametrize("loss", ["log", "squared_hinge"])
@pytest.mark.parametrize("classes", [2, 11])
@pytest.mark.parametrize("options", [PAPER, {"alpha": 0.5, "beta": 1, "l1": 0.8, "l2": 2}])
def test_it_equals_the_reference(options, classes, loss):
    model, references = FTRLOneVsRest(**options, loss=loss), {}
    rng = random.Random(0)
    for x, y in zip(*feature_stream(400, classes, signed=True), strict=True):
        with_intercept = x | {None: 1.0}
        chances = {label: each.chance(with_intercept) for label, each in references.items()}
        expected = {label: chance / sum(chances.values()) for label, chance in chances.items()}
        assert model.predict_proba_one(x) == pytest.approx(expected, rel=1e-5)
        w = rng.choice([1, 1, 0.3, 3])
        model.learn_one(x, y, w=w)
        references.setdefault(y, Reference(**options, loss=loss))
        for label, each in references.items():
            each.learn(with_intercept, label == y, w)


def test_two_steps_worked_by_hand():
    """With no other feature, the intercept is a single feature of value 1."""
    model = FTRLOneVsRest(**PAPER)
    for expected in [(-0.5, 0.25), (-1.19247646, 0.49617290)]:
        model.learn_one({}, "yes")
        z, root = model.feature_table.rows_in_place(1)[0, :, 0]
        assert (z, root**2) == pytest.approx(expected, rel=1e-6)
    model.learn_one({}, "no", w=1e-9)  # a second class whose sigmoid stays at one half
    odds = model.predict_proba_one({})
    sigmoid = 0.5 * odds["yes"] / odds["no"]
    assert math.log(sigmoid / (1 - sigmoid)) == pytest.approx(0.02647748, rel=1e-5)


def test_the_hinge_does_not_overshoot():
    model = FTRLOneVsRest(alpha=100, loss="squared_hinge")
    model.learn_one({}, "a", w=1e-9)
    model.learn_one(x := dict.fromkeys(range(500), 5.0), "b")
    # The margins stop short of +2 and -2, where the loss ends.
    assert 0.6 < model.predict_proba_one(x)["b"] <= 1 / (1 + math.exp(-2))


@pytest.mark.parametrize("loss", ["log", "squared_hinge"])
def test_the_most_extreme_input_keeps_probabilities_finite(loss):
    model = FTRLOneVsRest(beta=0, loss=loss)
    x = {"huge": 1e12, "tiny": 1e-30}
    model.learn_many([x] * 2000, [0, 1] * 1000, w=1e6)
    assert sum(model.predict_proba_one(x).values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "options", [{"alpha": 0}, {"beta": -1}, {"l1": math.nan}, {"l2": "1"}, {"loss": "hinge"}]
)
def test_bad_parameters_are_refused(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        FTRLOneVsRest(**options)
