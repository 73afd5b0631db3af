"""ShortTextClassifier in slow, plain NumPy: readable keys, dense arrays and double precision."""

import collections
import unicodedata

import numpy as np

import river_shorttext as rst

PRIOR, MULTINOMIAL, COMPLEMENT, LINEAR, VECTOR = range(5)


def features_of(text):
    """The n-grams of a text whose only adornments are accents and apostrophes."""
    words, found = [token.text for token in rst.tokenize(text)], {}

    def add(key, value):
        found[key] = min(found[key] + value, 10 * value) if key in found else value

    for at, word in enumerate(words):
        add(word, 1)
        if at + 1 < len(words):
            add(f"{word} {words[at + 1]}", 0.8)
        if len(word) >= 4:
            add(f"{word[:4]}*", 1)
            for start in range(3, len(word) - 2, 3):
                add(f"*{word[start : start + 4]}" + "*" * (start + 4 <= len(word)), 0.6)
    for word in words:
        letters = unicodedata.normalize("NFD", word.replace("'", ""))
        if (plain := "".join(c for c in letters if not unicodedata.combining(c))) not in (word, ""):
            add(plain, 0.6)
    return found, tuple(words)


def rough_log2(x):
    """Exact at powers of two, and straight between them."""
    mantissa, exponent = np.frexp(x)
    return exponent + 2 * mantissa - 2


def firm(probability):
    return max(1.1 * probability - 0.1, 0)


def first_weight(classes):
    return 1.25 * max(classes - 1.5, 0) / (classes + 8)


class Linear:
    """FTRL-Proximal without regularisation, with alpha 0.15 and beta 0.15."""

    def __init__(self, room):
        self.z = collections.defaultdict(lambda: np.zeros(room))
        self.n = collections.defaultdict(lambda: np.zeros(room))

    def weight(self, key):
        return -self.z[key] * 0.15 / (0.15 + np.sqrt(self.n[key]))

    def score(self, inputs):
        return sum((self.weight(key) * x for key, x in inputs.items()), self.z[None])

    def step(self, inputs, error):
        for key, x in inputs.items():
            gradient, n = error * x, self.n[key]
            sigma = (np.sqrt(n + gradient**2) - np.sqrt(n)) / 0.15
            self.z[key] = self.z[key] + gradient - sigma * self.weight(key)
            self.n[key] = n + gradient**2


class Listed:
    """With over 96 classes, a feature that has met few of them learns only large errors."""

    def __init__(self):
        self.classes, self.met, self.dense = 0, collections.defaultdict(set), set()

    def chosen(self, key, large):
        if self.classes <= 96 or key in self.dense:
            return True
        self.meet(key, np.flatnonzero(large))
        return large

    def meet(self, key, classes):
        if self.classes > 96:
            self.met[key] |= set(classes)
            if len(self.met[key]) > 32:  # the longest list, with up to 192 classes
                self.dense.add(key)


class Habits:
    """How the rows are being chosen."""

    def __init__(self):
        self.belief = np.array([0.93] + [0.01] * 7)
        self.label_run, self.answer_run = 0.99, 0.0
        self.last_label = self.last_mistaken = None
        self.untested, self.drifting = 0.0, 0

    def verdict(self):
        calm, noisy, upset = self.belief[:3]
        mostly, only = self.belief[3:5].sum(), self.belief[5:].sum()
        if self.drifting > 0:
            upset, mostly = upset + mostly, 0
        blind = firm(calm + noisy + upset * min(self.untested / 200, 1))
        mistakes_alone = firm(max(only, self.answer_run))
        return firm(1 - max(self.label_run, self.answer_run)), blind, mostly + only, mistakes_alone

    def see_label(self, label, chance):
        ratio = 0.1 + 0.9 * (label == self.last_label) / chance
        self.label_run, self.last_label = self._run(self.label_run, ratio), label

    def see_answer(self, top, chance, confidence, wrong, classes):
        ratio = 0.3 + 0.7 * (top == self.last_mistaken) / chance
        self.answer_run = self._run(self.answer_run, ratio if wrong else min(ratio, 0.5))
        self.last_mistaken = top if wrong else self.last_mistaken
        c = 0.99 * confidence + 0.005
        noisy = [(1 - noise) * c + noise / classes for noise in (0, 0.25, 0.7)]
        thinned = [kept * c / (kept * c + 1 - c) for kept in (0.3, 0.1)]
        right = np.array([*noisy, *thinned, 0.3 * c, 0.15 * c, 0.03 * c])
        belief = self.belief * (1 - right if wrong else right)
        self.belief = belief / belief.sum() * (1 - 8e-4 - 1e-3) + 1e-4
        self.belief[0] += 1e-3

    @staticmethod
    def _run(prior, ratio):
        return 0.001 + 0.998 * prior * ratio / (prior * ratio + 1 - prior)


class Meanings:
    """Which label each class stands for."""

    def __init__(self, room):
        self.label = np.arange(room)
        self.doubt, self.evidence, self.heir = np.zeros(room), np.zeros(room), np.zeros(room, int)
        self.surprise = self.owed = self.changing = 0

    def class_for(self, label, blend):
        sources = np.flatnonzero(self.label[: len(blend)] == label)
        if self.label[label] == label or not len(sources):
            return label
        return sources[blend[sources].argmax()]

    def see(self, blend, label, weight, fairness, habits, tests_of_top, tests):
        top = blend.argmax()
        answer, doubt, others = self.label[top], 1 - blend[top], len(blend) - 1
        self.doubt[top] += (
            (doubt - self.doubt[top]) * fairness * max(1 / (0.3 * tests_of_top + 1), 0.01)
        )
        usual, wrong = self.doubt[top], label != answer

        if wrong and (self.evidence[top] <= 0.01 or self.heir[top] == answer):
            self.heir[top], self.evidence[top] = label, 0
        rival = blend[answer if self.heir[top] == top else self.heir[top]]
        sureness = max(np.log((blend[top] + 0.001) / (rival + 0.001)) - 1, 0)
        if wrong and label == self.heir[top]:
            step = min(sureness, 1.4)
        else:
            step = -min(sureness * (0.5 if wrong else 3), 10)
        self.evidence[top] = np.clip(self.evidence[top] + step * weight, 0, 19.2)

        mostly_right = habits.belief[:2].sum()
        calm = fairness * mostly_right
        if wrong:
            ratio = np.mean([1 / (doubt + 0.001), 1 / (others * blend[label] + 0.001)])
            ratio *= (usual + 0.004) * (others - doubt) / (others - usual)
            step = np.clip(np.log(ratio) - 0.05, -3, 3) * weight
            self.surprise = np.clip(self.surprise + step, -30 * (1 - calm), 20)
        self.surprise *= 1 - 0.02 * calm
        self.changing -= 1
        habits.drifting = 1000 if self.surprise > 10 else habits.drifting - 1
        step = -1 if not wrong else -0.5 if doubt > 0.4 else usual / 2
        self.owed = np.clip(self.owed + step * weight, 0, 5)

        comparable = habits.untested <= 40 + tests / 10
        if not comparable or (self.surprise < -15 and self.changing <= 0):
            self.evidence[top] = 0
        plausible = mostly_right > 0.9 or self.surprise > 10
        plausible |= self.changing > 0 and habits.belief[7] < 0.5
        if self.evidence[top] > 16 and plausible and self.owed < 0.3:
            self.label[top], self.evidence[top], self.changing = self.heir[top], 0, 1000
            if habits.belief[7] > 0.5:
                self.owed = self.surprise = 0
        if (comparable and self.owed > 4 and self.surprise > 10) or (
            not comparable and self.surprise > 0
        ):
            habits.untested = max(habits.untested, 50 + 10 * tests)


class ReferenceBlend:
    """`vectors` maps each known word to its vector. There may be up to `room` classes."""

    def __init__(self, room, vectors=None):
        self.labels, self.vectors = [], vectors
        self.counts, self.own, self.seen = (
            collections.defaultdict(lambda: np.zeros(room)) for _ in range(3)
        )
        self.rows, self.mass, self.given, self.tested, self.recent = np.zeros((5, room))
        self.linear, self.dense = Linear(room), Linear(room)
        self.weights, self.squares = np.zeros(5), np.array([6.0, 12, 12, 30, 2])
        self.variances = np.array([1.0, 30, 30, 4, 4])
        self.tests, self.log_weights = 10.0, []
        self.habits, self.meanings = Habits(), Meanings(room)
        dim = len(next(iter(vectors.values()))) if vectors else 1
        self.mean, self.spread = np.zeros(dim), np.full(dim, 1 / dim)
        self.listed = Listed()
        self.experts = 5 if vectors else 4

    def predict_proba_one(self, text):
        if not self.labels:
            return {}
        self._score(text)
        shares, k = self.blend, len(self.labels)
        if counted := self.own[self.key].sum():
            own = self.own[self.key][:k] / counted
            kept = (1 - 0.6 * (1 - own @ shares)) * 2 / (self.seen[self.key].sum() + 1)
            shares = kept * shares + (1 - kept) * own
        return dict(zip(self.labels, np.bincount(self.meanings.label[:k], shares, k), strict=True))

    def learn_one(self, text, y, w=1.0):
        if not w:
            return
        if y not in self.labels:
            self.labels.append(y)
            self.listed.classes += 1
            for key in list(self.counts) if len(self.labels) == 97 else ():
                self.listed.meet(key, np.flatnonzero(self.counts[key] + self.linear.n[key]))
            gain = first_weight(len(self.labels)) - first_weight(len(self.labels) - 1)
            self.weights += gain * np.array([0, 1, 1, 0, 0.3]) / (1 + (self.tests - 10) / 100)
        self._score(text)
        self.log_weights.append(np.log(w))
        weight, label = min(w / np.exp(np.mean(self.log_weights)), 30), self.labels.index(y)
        target = self.meanings.class_for(label, self.blend)
        self.given[target] += w
        verdict, counted = self.habits.verdict(), self.own[self.key].sum()
        unfair, calibrate = (
            (verdict[3], None) if counted else self._test(verdict, label, target, weight)
        )
        known = self.tested[target] ** 2 / (self.tested[target] ** 2 + 25)
        known /= 1 + (self.habits.untested / (0.67 * self.tests + 1)) ** 2
        caution = unfair * known
        if calibrate:
            calibrate()
        spared = {
            key: 1 - caution * (1 - max(1 / (1 + self.counts[key].sum() / 3), 0.02))
            for key in self.values
        }
        if self.own[self.key][target] < counted / 2 or not counted:
            self._correct(target, weight * verdict[0], caution, spared)
        if counted:
            self._recount(target, weight, counted)
            return
        for key, value in self.values.items():
            self.counts[key][target] += value * spared[key] * weight
            self.listed.meet(key, [target])
            self.mass[target] += value * spared[key] * weight
        self.rows[target] += weight * (1 - known * max(unfair, 1 - verdict[0]))
        if self.key:
            self.own[self.key][target], self.seen[self.key][target] = weight, 1
        if self.axes:
            rate, gap = max(1 / (len(self.log_weights) + 5), 1e-4), self.vector - self.mean
            self.mean += rate * gap
            self.spread += rate * (gap**2 + 1e-3 / len(gap) - self.spread)

    def _score(self, text):
        k, (self.values, self.key) = len(self.labels), features_of(text)
        counts = np.array([self.counts[key][:k] for key in self.values]).reshape(-1, k)
        totals, shares = counts.sum(axis=1), (self.mass[:k] + 1) / (self.mass.sum() + k)
        gaps = ((counts - np.outer(totals, shares)) ** 2).sum(axis=1) / (totals + 1) ** 2
        x = np.array(list(self.values.values())) * np.sqrt(gaps + 0.02)
        scaled = x * np.sqrt(20 / (x @ x + 1e-30))
        self.inputs = dict(zip(self.values, scaled, strict=True))
        x = x * (totals > 0)
        self.vector = sum(((self.vectors or {}).get(word, 0) for word in self.key), 0 * self.mean)
        self.axes = {}
        if self.vector.any():
            self.vector = self.vector / np.linalg.norm(self.vector)
            standard = (self.vector - self.mean) / np.sqrt(self.spread * len(self.mean) / 20)
            self.axes = dict(enumerate(standard))
        known = {key: value for key, value in self.inputs.items() if self.counts[key].any()}
        self.scores = np.array(
            [
                np.log(self.rows[:k] + 0.5),
                x @ rough_log2(1 + counts / (2.5 * shares)),
                x.sum() * np.log2(1.001 - shares) - x @ rough_log2(totals[:, None] - counts + 0.15),
                self.linear.score(known)[:k],
                self.dense.score(self.axes)[:k],
            ]
        )
        self.informed = x.any() or bool(self.axes)
        if not self.informed:
            self.blend = self.given[:k] / max(self.given.sum(), 1e-300)
            return
        own = self.scores.var(axis=1)
        self.next_variances = self.variances + (own - self.variances) * max(
            1 / (self.tests + 2), 0.002
        )
        self.scales = 1 / np.sqrt((self.next_variances + own) / 2 + 1e-9)
        self.scales[PRIOR] = 1
        self.scales *= 1 - self.habits.label_run / (2 + len(self.log_weights) / 50)
        surplus = self.recent[:k] * self.rows.sum() / (2 * self.rows[:k] + 1)
        logits = 0.5 * rough_log2(np.maximum(surplus, 1)) + self.weights * self.scales @ self.scores
        self.blend = np.exp(logits - logits.max()) / np.exp(logits - logits.max()).sum()

    def _test(self, verdict, label, target, weight):
        (mixed, blind, mistakes, only_mistakes), k = verdict, len(self.labels)
        habits, meanings, top = self.habits, self.meanings, self.blend.argmax()
        evidence = meanings.evidence[top] if self.informed else 0
        suspicion = np.clip((evidence - 2) / 3, 0, 1) if evidence <= 16 else 0
        fairness, once = mixed * (1 - suspicion) * blind, min(weight, 1)
        shares = (self.rows + 0.5) / (self.rows.sum() + (k + 1) / 2)
        habits.see_label(label, max(shares[target], 0.25) if k > 1 else 0.5)
        self.recent += ((np.arange(len(shares)) == target) - self.recent) * 0.005 * fairness * once
        self.tested[target] += fairness * weight * (k > 1)
        if not (self.informed and k > 1 and self.rows[target] > 0):
            return max(only_mistakes, suspicion), None
        answer = meanings.label[top]
        confidence = self.blend[meanings.label[:k] == answer].sum()
        habits.see_answer(top, shares[top], confidence, label != answer, k)
        habits.untested = habits.untested * (1 - 0.01 * fairness) + (1 - fairness) * mixed

        def calibrate():
            tests = self.tested[top], self.tests
            meanings.see(self.blend, label, mixed * once, fairness * once, habits, *tests)
            mistake = mixed * (1 - suspicion) * mistakes * (label != answer)
            self._reweigh(target, weight, fairness, mistake)

        return max(only_mistakes, suspicion), calibrate

    def _reweigh(self, target, weight, fairness, mistake):
        top, youth = self.blend.argmax(), 1 / (1 + (self.tests / 300) ** 2)
        slopes = fairness * (self.scores @ self.blend - self.scores[:, target])
        if target != top and self.blend[top] < 0.9999:
            rest = np.delete(self.blend, top)
            expected = np.delete(self.scores, top, axis=1) @ rest / rest.sum()
            slopes += mistake * youth * (expected - self.scores[:, target])
        slopes *= self.scales * weight
        self.squares += slopes**2
        weights = self.weights - 0.14 * slopes / np.sqrt(self.squares + 1)
        weights[1:] = np.maximum(weights[1:], 0.02)
        usual = max(0.5, first_weight(len(self.labels)))
        weights[1:] += np.maximum(usual - weights[1:], 0) * 0.001 * (1 - fairness) * youth
        self.weights[: self.experts] = weights[: self.experts]
        self.variances += (self.next_variances - self.variances) * min(fairness * weight, 1)
        self.tests += min(fairness * weight, 1)

    def _correct(self, target, weight, caution, spared):
        error = np.zeros(len(self.rows))
        error[: len(self.blend)] = self.blend
        error[target] -= 1
        negligible = 0.05 if len(self.labels) > 96 else 0.04
        for eight in range(0, len(error), 8):  # small errors are not worth a step
            error[eight : eight + 8] *= np.abs(error[eight : eight + 8]).max() > negligible
        for key, x in self.inputs.items():
            own = error * self.listed.chosen(key, np.abs(error) > 0.05)
            self.linear.step({key: x * spared[key]}, own * weight * (1 - 0.7 * caution))
        self.dense.step(self.axes, error * weight * (1 - caution))

    def _recount(self, target, weight, counted):
        seen, own = self.seen[self.key], self.own[self.key]
        rate = max(1 / (1 + 0.7 * min(seen[target], seen.sum() - seen[target])), 0.05)
        seen[target] += 1
        goal = max(counted, weight) * (np.arange(len(own)) == target)
        change = (goal - own) * rate * min(weight / counted, 1)
        change[np.abs(change) <= 1e-4 * counted] = 0
        own += change
        self.rows = np.maximum(self.rows + change, 0)
        for key, value in self.values.items():
            moved = np.maximum(value * change, -self.counts[key])
            self.counts[key] += moved
            self.listed.meet(key, np.flatnonzero(change))
            self.mass = np.maximum(self.mass + moved, 0)
