"""Classifiers on few, skewed or long texts, beside linear models."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from baselines import tfidf
from common import labelled, main, report, spread
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score

from functorial import Grammar, NeuralFunctor, Parse, PhraseFunctor, learn
from functorial.phrase import Encoder

SEEDS = 5
ENCODER = "intfloat/e5-small-v2"
ALONE = {"probe": False, "bayes": False, "validation_fraction": 0}
english = Grammar.load("english")
Rows = tuple[list[Parse], NDArray[np.int64]]
Model = Callable[[Rows, list[Parse], int], NDArray[np.float64]]
"""From training rows, texts and a seed to each text's chance of the label 1."""


def read(path: Path) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    texts, labels = labelled(path)
    return np.array(texts, object), np.array(labels, int)


@cache
def mean_vector(parse: Parse) -> NDArray[np.float32]:
    return english.vectors(parse.tokens).mean(axis=0)


def linear(vector: Callable[[Parse], NDArray[np.float32]], C: float) -> Model:
    def chances(train: Rows, texts: list[Parse], seed: int) -> NDArray[np.float64]:
        model = LogisticRegression(C=C, max_iter=1000).fit(list(map(vector, train[0])), train[1])
        return model.predict_proba(list(map(vector, texts)))[:, 1]

    return chances


def ours(**settings: object) -> Model:
    def chances(train: Rows, texts: list[Parse], seed: int) -> NDArray[np.float64]:
        model = learn.Classifier(random_state=seed, **settings).fit(*train)
        return model.predict_proba(texts)[:, 1]

    return chances


MODELS = {
    "Classifier()": ours(),
    "NeuralFunctor(), with no bundled model": ours(functor=NeuralFunctor(), bayes=True),
    "its functor alone, uncalibrated": ours(**ALONE),
    "mean vector, logistic regression, C=10": linear(mean_vector, C=10),
    "mean vector, logistic regression, C=100": linear(mean_vector, C=100),
}


def compare(data: Path, models: dict[str, Model], positives: int, negatives: int) -> None:
    """Train on samples of SST-2 with so many rows of each label, and score on dev and test."""
    texts, labels = read(data / "sst2" / "train.tsv")
    splits = {name: read(data / "sst2" / f"{name}.tsv") for name in ("dev", "test")}
    scored = english.parse_all([text for own, _ in splits.values() for text in own])
    results = defaultdict(list)
    for seed in range(SEEDS):
        random = np.random.default_rng(seed)
        sizes = enumerate([negatives, positives])
        rows = np.hstack([random.choice(np.flatnonzero(labels == y), n, False) for y, n in sizes])
        train = english.parse_all(texts[rows]), labels[rows]
        for name, model in models.items():
            parts = np.split(model(train, scored, seed), [len(splits["dev"][0])])
            for (split, (_, right)), chances in zip(splits.items(), parts, strict=True):
                accuracy = np.mean((chances > 0.5) == right)
                results[name, split].append(
                    (accuracy, log_loss(right, chances), roc_auc_score(right, chances))
                )
    for (name, split), runs in results.items():
        accuracy, loss, auc = np.transpose(runs)
        figures = f"{spread(accuracy)}%, log loss {loss.mean():.3f}, AUC {auc.mean():.3f}"
        report(f"{positives} + {negatives} rows, {split}: {name}", figures)


def curve(data: Path) -> None:
    for rows in 32, 100, 1000:
        compare(data, MODELS, rows // 2, rows // 2)


def skewed(data: Path) -> None:
    compare(data, MODELS, 50, 950)
    compare(data, MODELS, 170, 3230)


def encoder(data: Path) -> None:
    model = Encoder(ENCODER, prefix="query: ")

    @torch.no_grad()
    def mean_state(parse: Parse) -> NDArray[np.float32]:
        return model([parse])[0].mean(dim=0).numpy()

    functor = PhraseFunctor(meanings=model)
    models = {
        "phrases of the encoder's states": ours(functor=functor),
        "the same alone, uncalibrated": ours(functor=functor, **ALONE),
        "mean state, logistic regression": linear(mean_state, C=1),
    }
    compare(data, models, 16, 16)


def reviews(path: Path, count: int, seed: int) -> tuple[list[str], list[str]]:
    """Reviews of about 300 words: 14 of MR's snippets in a random order, of which 9 have the
    review's label and 5 the other. A split's reviews use that split's snippets alone."""
    snippets, labels = read(path)
    pools, random = [snippets[labels == y] for y in (0, 1)], np.random.default_rng(seed)
    texts = []
    for row in range(count):
        chosen = [*random.choice(pools[row % 2], 9), *random.choice(pools[1 - row % 2], 5)]
        texts.append(" ".join(random.permutation(chosen)))
    return texts, [str(row % 2) for row in range(count)]


def long_documents(data: Path) -> None:
    test = reviews(data / "mr" / "test.tsv", 500, seed=0)
    for count in 200, 1000:
        train = reviews(data / "mr" / "train.tsv", count, seed=0)
        report(f"{count} reviews: TF-IDF", f"{100 * tfidf(train, test):.1f}")
        for name, settings in {"Classifier()": {}, "its functor alone": ALONE}.items():
            models = (learn.Classifier(random_state=seed, **settings) for seed in range(2))
            report(f"{count} reviews: {name}", spread([m.fit(*train).score(*test) for m in models]))


if __name__ == "__main__":
    main(__doc__, curve, skewed, encoder, long_documents)
