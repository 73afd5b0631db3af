"""Learning from few labels, with all-MiniLM-L6-v2 as the encoder."""

import functools
from pathlib import Path

import numpy as np

import river_shorttext as rst
from benchmarks import few_label_peers, habits, scenarios, streams
from benchmarks.measuring import geometric_mean, main, percent, race, seconds, table
from river_shorttext import evaluate

STREAMS = [name for name in streams.SUITE if name not in (*streams.MULTILINGUAL, "humaid")]
SIZES = 0, 100, 300, 1000, 3900
load = functools.cache(streams.load)


class Remembering:
    """An encoder that works on each text once, for measuring accuracy."""

    def __init__(self, encoder):
        self.encoder, self.vectors = encoder, {}

    def encode(self, texts):
        if new := [text for text in texts if text not in self.vectors]:
            self.vectors.update(zip(new, self.encoder.encode(new), strict=True))
        return np.array([self.vectors[text] for text in texts])

    def __deepcopy__(self, memo):
        return self


@functools.cache
def encoder():
    return rst.SentenceEncoder.from_pretrained("Xenova/all-MiniLM-L6-v2")


@functools.cache
def remembering(multilingual=False):
    other = "paraphrase-multilingual-MiniLM-L12-v2"
    return Remembering(few_label_peers.sentence_transformer(other) if multilingual else encoder())


class Split:
    """A stream's first 8,000 rows, shuffled. The last 2,000 of them are the test."""

    def __init__(self, name):
        order = np.random.default_rng(0).permutation(8000)
        texts, labels = ([column[row] for row in order] for column in load(name))
        self.texts, self.labels, self.classes = texts[:6000], labels[:6000], sorted(set(labels))
        self.test, self.truth = texts[6000:], labels[6000:]

    def model(self, size, vectors=None, names=True):
        model = rst.ShortTextClassifier(vectors=vectors)
        for label in self.classes if names else ():
            model.add_label(label)
        model.learn_many(self.texts[:size], self.labels[:size])
        return model

    def score(self, predict):
        return np.mean(np.equal(list(predict(self.test)), self.truth))

    def figures(self, model):
        """Accuracy, confidence less accuracy, and the share of novel texts."""
        confidence = np.mean([max(p.values()) for p in model.predict_proba_many(self.test)])
        right = self.score(model.predict_many)
        return np.array(
            [right, confidence - right, np.mean(np.greater(model.novelty_many(self.test), 0.95))]
        )


def contenders(vectors):
    """Each takes a split and a number of labels, and returns a function that predicts."""
    return {
        "ShortText with the encoder and names": lambda s, n: s.model(n, vectors).predict_many,
        "The same without names": lambda s, n: s.model(n, vectors, False).predict_many,
        "ShortText with names": lambda s, n: s.model(n).predict_many,
        "The encoder with regression": functools.partial(few_label_peers.regression, vectors),
        "SVM": few_label_peers.svm,
    }


def curve():
    splits = list(map(Split, STREAMS))

    def row(title, train):
        for size in SIZES:
            if size or title not in ("SVM", "The same without names"):
                yield percent(np.mean([s.score(train(s, size)) for s in splits]))
            else:
                yield ""

    rows = ([title, *row(title, train)] for title, train in contenders(remembering()).items())
    table("Few labels", ["Labels", *map(str, SIZES)], rows)


def peers():
    """With the slow peers, on two streams. It draws the chart."""
    from matplotlib.figure import Figure

    splits, everyone = [Split("tagmynews"), Split("banking77")], contenders(encoder())
    del everyone["The same without names"], everyone["ShortText with names"]
    slow = {"adaptive-classifier": few_label_peers.adaptive, "SetFit": few_label_peers.setfit}
    figure, rows = Figure(figsize=(7.5, 3.8), layout="constrained"), []
    axes, _ = figure.subplots(), splits[0].model(100, encoder())  # the kernel is loaded

    def measure(train, split, size):
        trained = []
        taken = seconds(lambda: trained.append(train(split, size)))
        return split.score(
            trained[0] if train in slow.values() else quick[train](split, size)
        ), taken

    quick = {everyone[t]: train for t, train in contenders(remembering()).items() if t in everyone}
    for title, train in (everyone | slow).items():
        sizes = SIZES[1:3] if title in slow else SIZES[1:]
        scores, times = np.mean([[measure(train, s, n) for n in sizes] for s in splits], axis=0).T
        label = f"{title}: {times[1]:.2g} s" if times[1] < 10 else f"{title}: {times[1]:.0f} s"
        axes.plot(sizes, 100 * scores, "o-", label=label, linewidth=1 if rows else 2.5)
        rows.append([title, *map(percent, scores), *[""] * (4 - len(sizes)), f"{times[1]:.2f}"])
    table("Beside peers", ["Labels", *map(str, SIZES[1:]), "Seconds to learn 300"], rows)
    axes.set(xscale="log", xlabel="Labels", ylabel="Accuracy on tagmynews and banking77, %")
    axes.set_xticks(SIZES[1:], [f"{size:,}" for size in SIZES[1:]])
    axes.minorticks_off()
    axes.legend(title="With the time to learn 300 labels", frameon=False, alignment="left")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(Path(__file__).parents[1] / "docs/images/few-labels.png", dpi=110)


def tasks():
    from sklearn.metrics import roc_auc_score

    def row(title, vectors):
        blank = rst.ShortTextClassifier(vectors=vectors)
        model, (train, test) = (
            habits.taught(blank.clone(), streams.banking77_split("train")),
            streams.task("clinc150"),
        )
        texts, labels = zip(*streams.banking77_split("test"), strict=True)
        banking = np.mean(np.equal(model.predict_many(texts), labels))
        model, (texts, labels) = habits.taught(blank, train), zip(*test, strict=True)
        known, novelty = np.not_equal(labels, None), np.array(model.novelty_many(texts))
        clinc = np.equal(np.array(model.predict_many(texts), object), labels)[known].mean()
        alarms = (np.mean(novelty[rows] > 0.95) for rows in (known, ~known))
        auroc = f"{roc_auc_score(~known, novelty):.3f}"
        return [title, percent(banking), percent(clinc), auroc, *map(percent, alarms)]

    header = [
        "",
        "BANKING77",
        "CLINC150",
        "Novelty AUROC",
        "Novel, in scope",
        "Novel, out of scope",
    ]
    table("Tasks", header, [row("Plain", None), row("With the encoder", remembering())])


def guessed(split, size, vectors):
    model = split.model(size, vectors, names=vectors is not None)
    model.learn_unlabelled(split.texts[size:])
    return model


def picked(split, size, vectors):
    model = split.model(0, vectors, names=vectors is not None)
    for _ in range(size // 20):
        rows = model.pick_to_label(split.texts, 20)
        model.learn_many([split.texts[row] for row in rows], [split.labels[row] for row in rows])
    return model


def guessed_early(split, size, vectors):
    model = split.model(100, vectors, names=vectors is not None)
    model.learn_unlabelled(split.texts[size:])
    model.learn_many(split.texts[100:size], split.labels[100:size])
    return model


def helps():
    """Each way of getting more from the labels, against as many random ones."""
    splits = list(map(Split, STREAMS))
    ways = [("Unlabelled texts", guessed, size) for size in (100, 300, 3900)]
    ways += [("The same, after the first 100", guessed_early, 3900), ("Picked", picked, 1000)]

    def cells(way, size, vectors):
        before = np.array([s.figures(s.model(size, vectors, vectors is not None)) for s in splits])
        after = 100 * np.array([s.figures(way(s, size, vectors)) for s in splits])
        gain, gap = after[:, 0] - 100 * before[:, 0], after[:, 1]
        ranged = (
            f"{each.mean():+.1f} ({each.min():+.1f} to {each.max():+.1f})" for each in (gain, gap)
        )
        return [*ranged, f"{after[:, 2].mean():.1f}"]

    for title, vectors in ("Plain", None), ("With the encoder", remembering()):
        rows = ([name, size, *cells(way, size, vectors)] for name, way, size in ways)
        table(title, [title, "Labels", "Gain", "Confidence less accuracy", "Novel"], rows)


def teaching():
    """The manual's recipe for a plain model that an encoder model teaches."""

    def scores(split, size):
        teacher, student = guessed(split, size, remembering()), split.model(0)
        pile = split.texts[size:]
        student.learn_many(pile, teacher.predict_many(pile))
        student.learn_many(split.texts[:size], split.labels[:size])
        models = split.model(size), teacher, student
        return [*(split.score(each.predict_many) for each in models), split.figures(student)[1]]

    means = {n: np.mean([scores(Split(name), n) for name in STREAMS], axis=0) for n in SIZES[:4]}
    header = ["Labels", "Plain", "Teacher", "Student", "Its confidence less accuracy"]
    table("Teaching", header, ([size, *map(percent, row)] for size, row in means.items()))


def with_encoder(name):
    return rst.ShortTextClassifier(vectors=remembering(name in streams.MULTILINGUAL))


def suite():
    def figures(name):
        model = with_encoder(name)
        plain, ours = (
            evaluate.prequential(zip(*load(name), strict=True), each)
            for each in (rst.ShortTextClassifier(), model)
        )
        return plain.accuracy, ours.accuracy, ours.calibration_error

    rows = {name: figures(name) for name in streams.SUITE}
    rows["Mean"] = np.mean(list(rows.values()), axis=0)
    cells = ([name, *map(percent, row[:2]), f"{row[2]:.3f}"] for name, row in rows.items())
    table("Suite", ["Stream", "Plain", "With the encoder", "ECE"], cells)
    scores = [score(with_encoder(name), *load(name)) for name, score in scenarios.FIXED.values()]
    table("Change", ["", *scenarios.FIXED], [["With the encoder", *map(percent, scores)]])


def feedback():
    trials = [
        habits.Trial(*load(n), make=functools.partial(with_encoder, n)) for n in streams.SUITE
    ]
    chosen = habits.first_mistakes, habits.live_loop, habits.sorted_batch, habits.sorted_loop
    chosen += (
        habits.mistakes_of_one_answer,
        habits.epochs,
        habits.wrong_labels,
        habits.scaled_weights,
    )
    rows = (
        habits.summary(t, habit, trials) for t, habit in habits.HABITS.items() if habit in chosen
    )
    table("Feedback", habits.HEADER, rows)


def speed():
    """A warm model on texts that it has not met, against sentence-transformers encoding them."""
    peer, rows = few_label_peers.sentence_transformer(), {}
    data = {name: load(name) for name in ("tagmynews", "banking77")}
    data["clinc150"] = list(map(list, zip(*streams.task("clinc150")[0], strict=True)))
    for name, (texts, labels) in data.items():
        warm = rst.ShortTextClassifier(vectors=remembering())
        warm.learn_many(texts[:-1500], labels[:-1500])
        rows[name] = _ratios(warm.learnt_state(), peer, texts[-1500:], labels[-1500:])
    rows["Geometric mean"] = list(map(geometric_mean, zip(*rows.values(), strict=True)))
    header = ["Times as fast", "predict_many", "learn_many", "predict_one", "learn_one"]
    table("Speed", header, ([name, *(f"{r:.1f}" for r in row)] for name, row in rows.items()))


def _ratios(state, peer, texts, labels):
    def fresh():
        model = rst.ShortTextClassifier(vectors=encoder())
        model.restore_state(state)
        return model

    models, few = [fresh() for _ in range(12)], list(zip(texts[:300], labels, strict=False))
    times = race(
        {
            "many": lambda: peer.encode(texts),
            "predict_many": lambda: models.pop().predict_many(texts),
            "learn_many": lambda: models.pop().learn_many(texts, labels),
            "one": lambda: [peer.encode(x) for x, _ in few],
            "predict_one": lambda: list(map(models.pop().predict_one, texts[:300])),
            "learn_one": lambda: list(map(models.pop().learn_one, texts[:300], labels)),
        },
        repeats=3,
    )
    return [times[name.split("_")[1]] / taken for name, taken in times.items() if "_" in name]


if __name__ == "__main__":
    main(curve, tasks, helps, teaching, suite, feedback, speed, peers)
