"""Pairs of texts: the default model beside the same functor without grammar, and TF-IDF.

Prints a line of JSON for each run.
"""

import argparse
import csv
import gzip
import json
from pathlib import Path
from time import perf_counter

import numpy as np
from baselines import BIGRAMS
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

from functorial import learn

Pairs = tuple[list[tuple[str, str]], list[str] | list[float]]
SICK, OTHERS = ("sentence_A", "sentence_B"), ("first", "second")
SETS = {  # the training, development and test files, and the columns
    "sick-relatedness": ("sick/train.tsv sick/dev.tsv sick/test.tsv", *SICK, "relatedness_score"),
    "sick-entailment": ("sick/train.tsv sick/dev.tsv sick/test.tsv", *SICK, "entailment_judgment"),
    "stsb": ("stsb/train.tsv stsb/dev.tsv stsb/test.tsv", *OTHERS, "score"),
    "monli": ("monli/nmonli_train.tsv - monli/nmonli_test.tsv", *OTHERS, "label"),
    "paws": ("paws/dev.tsv.gz - paws/test.tsv.gz", *OTHERS, "label"),
}
MODELS = "english", "balanced-tree", "bag-of-words", "tfidf"


def read(data: Path, name: str, split: int) -> Pairs:
    files, first, second, target = SETS[name]
    path = data / files.split()[split]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    kind = float if target.endswith("score") else str
    return [(row[first], row[second]) for row in rows], [kind(row[target]) for row in rows]


def tfidf(train: Pairs, pairs: list[tuple[str, str]], regress: bool) -> np.ndarray:
    """A linear model of the product, the difference and the cosine of two TF-IDF vectors."""
    vectoriser = TfidfVectorizer(**BIGRAMS, sublinear_tf=True).fit(np.ravel(train[0]))

    def features(pairs: list[tuple[str, str]]) -> csr_array:
        a, b = (csr_array(vectoriser.transform(column)) for column in zip(*pairs, strict=True))
        return hstack([a * b, abs(a - b), a - b, (a * b).sum(axis=1)[:, None]], format="csr")

    model = Ridge() if regress else LogisticRegression(C=10, max_iter=1000)
    return model.fit(features(train[0]), train[1]).predict(features(pairs))


def run(data: Path, name: str, model: str, seed: int, dev: bool) -> dict[str, object]:
    train, (pairs, targets) = read(data, name, 0), read(data, name, 1 if dev else 2)
    regress, start = isinstance(targets[0], float), perf_counter()
    if model == "tfidf":
        predicted = tfidf(train, pairs, regress)
    else:
        task = learn.Regressor if regress else learn.Classifier
        predicted = task(grammar=model, random_state=seed).fit(*train).predict(pairs)
    score = np.corrcoef(predicted, targets)[0, 1] if regress else np.mean(predicted == targets)
    seconds = round(perf_counter() - start, 1)
    return {"set": name, "model": model, "seed": seed, "score": round(score, 4), "seconds": seconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(3))
    parser.add_argument("--dev", action="store_true", help="score on the development split")
    given = parser.parse_args()
    for name in given.sets:
        for model in given.models:
            for seed in given.seeds[: 1 if model == "tfidf" else None]:
                print(json.dumps(run(given.data, name, model, seed, given.dev)), flush=True)
