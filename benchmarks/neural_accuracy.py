"""Accuracy of NeuralFunctor on English, beside its two controls and TF-IDF.

Each command prints one JSON line for each seed, and `table` sums up a file of those:

    python benchmarks/neural_accuracy.py run DATA mr english --seeds 0 1 2 3 4 >> results.jsonl
    python benchmarks/neural_accuracy.py table results.jsonl
"""

import argparse
import csv
import gzip
import json
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from baselines import BIGRAMS
from common import labelled, spread, table
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

from functorial import Grammar, NeuralFunctor, datasets, learn
from functorial.phrase import Encoder
from functorial.syntax import BagOfWords

Rows = tuple[list[Any], list[Any]]
DEV_ADJECTIVES = (
    "good funny great charming moving clever beautiful interesting enjoyable entertaining",
    "dull bad boring awful stupid tedious terrible bland predictable pointless",
)
TEST_ADJECTIVES = (
    "wonderful smart engaging witty touching compelling brilliant fresh memorable satisfying",
    "silly lame tiresome shallow ugly annoying weak lifeless clumsy disappointing",
)


class DataSet(NamedTuple):
    read: Callable[[Path, str], Rows]
    splits: tuple[str, str | None, str] = "train", "dev", "test"
    scores: bool = False
    """Whether its targets are numbers, judged by Pearson's correlation."""
    spans: str | None = None


def bundled(name: str, **options: str) -> Callable[[Path, str], Rows]:
    return lambda data, split: tuple(datasets.load(name, split, data, **options))


def texts(name: str) -> Callable[[Path, str], Rows]:
    return lambda data, split: labelled(data / name / f"{split}.tsv")


def stsb(data: Path, split: str) -> Rows:
    rows = table(data / "stsb" / f"{split}.tsv")
    return [(row["first"], row["second"]) for row in rows], [float(row["score"]) for row in rows]


def paws(data: Path, split: str) -> Rows:
    with gzip.open(data / "paws" / f"{split}.tsv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [(row["first"], row["second"]) for row in rows], [row["label"] for row in rows]


NO_DEV = "train", None, "test"
SETS = {
    "mr": DataSet(bundled("mr"), NO_DEV),
    "sst2": DataSet(bundled("sst2")),
    "sst2-phrases": DataSet(bundled("sst2"), spans="sst2"),
    "sst5-phrases": DataSet(bundled("sst5"), spans="sst5"),
    "trec": DataSet(texts("trec"), NO_DEV),
    "banking77": DataSet(texts("banking77"), NO_DEV),
    "offenseval": DataSet(bundled("offenseval")),
    "sick-entailment": DataSet(bundled("sick", label="entailment")),
    "sick-relatedness": DataSet(bundled("sick"), scores=True),
    "stsb": DataSet(stsb, scores=True),
    "paws": DataSet(paws, ("dev", None, "test")),
}


class EnglishBag(BagOfWords):
    """A bag of the same tokens as English has."""

    def tokenise(self, text: str) -> list[str]:
        return BALANCED.tokenise(text)


BALANCED = Grammar.load("balanced-tree")
GRAMMARS = {"english": "english", "balanced": BALANCED, "bag": EnglishBag()}
MODELS = [*GRAMMARS, "e5", "tfidf"]


def split_of(data: Path, own: DataSet, dev: bool) -> tuple[Rows, Rows]:
    """The rows to train on and to score. Where a set has no dev file, it is every fifth row."""
    train_name, dev_name, test_name = own.splits
    train = own.read(data, train_name)
    if not dev or dev_name:
        return train, own.read(data, dev_name if dev and dev_name else test_name)
    X, y = ([item for i, item in enumerate(column) if i % 5] for column in train)
    return (X, y), (train[0][::5], train[1][::5])


def agreement(predicted: np.ndarray, truth: list[Any], scores: bool) -> float:
    return float(np.corrcoef(predicted, truth)[0, 1] if scores else np.mean(predicted == truth))


def tfidf(train: Rows, test: Rows, scores: bool) -> float:
    """Words and pairs of words; for two texts, their product, their difference and their cosine."""
    paired = not isinstance(train[0][0], str)
    vectors = TfidfVectorizer(**BIGRAMS, sublinear_tf=True)
    vectors.fit([text for row in train[0] for text in row] if paired else train[0])

    def features(rows: list[Any]) -> sparse.spmatrix:
        if not paired:
            return vectors.transform(rows)
        a, b = map(vectors.transform, zip(*rows, strict=True))
        return sparse.hstack([a.multiply(b), abs(a - b), a.multiply(b).sum(axis=1)]).tocsr()

    model = Ridge() if scores else LogisticRegression(C=10, max_iter=300)
    model.fit(features(train[0]), train[1])
    return agreement(model.predict(features(test[0])), test[1], scores)


def negation(model: learn.Classifier, praise: str, blame: str) -> dict[str, float]:
    """Accuracy on "The film is dull.", "It wasn't funny." and the like, by kind and in all."""
    kinds = {
        "plain": (["is", "was"], {praise: 1, blame: 0}),
        "negated praise": (["is not", "wasn't"], {praise: 0}),
        "negated blame": (["is not", "wasn't"], {blame: 1}),
    }
    right = {}
    for kind, (verbs, labels) in kinds.items():
        words = [(word, label) for group, label in labels.items() for word in group.split()]
        cases = list(product(["The film", "This movie", "It", "The story"], verbs, words))
        predicted = model.predict([f"{who} {verb} {word}." for who, verb, (word, _) in cases])
        right[kind] = predicted == [label for _, _, (_, label) in cases]
    right["plain and negated"] = np.concatenate(list(right.values()))
    return {kind: float(own.mean()) for kind, own in right.items()}


def run(arguments: argparse.Namespace) -> None:
    own, name = SETS[arguments.set], arguments.model
    train, test = split_of(arguments.data, own, arguments.dev)
    record = {"set": arguments.set + " (dev)" * arguments.dev, "model": name}
    if name == "tfidf":
        print(json.dumps(record | {"score": tfidf(train, test, own.scores)}))
        return
    extra = {"spans": datasets.spans(own.spans, "train", arguments.data)} if own.spans else {}
    meanings = Encoder("intfloat/e5-small-v2", prefix="query: ") if name == "e5" else None
    for seed in arguments.seeds:
        task = learn.Regressor if own.scores else learn.Classifier
        grammar = GRAMMARS.get(name, "english")
        model = task(NeuralFunctor(meanings=meanings), grammar=grammar, random_state=seed)
        model.set_params(validation_fraction=0)  # every row trains, as for TF-IDF
        start = perf_counter()
        model.fit(*train, **extra)
        found = {"seed": seed, "seconds": round(perf_counter() - start, 1)}
        score = agreement(model.predict(test[0]), test[1], own.scores)
        print(json.dumps(record | found | {"score": score}), flush=True)
        if arguments.set in ("sst2", "sst2-phrases"):
            adjectives = DEV_ADJECTIVES if arguments.dev else TEST_ADJECTIVES
            for kind, share in negation(model, *adjectives).items():
                check = {"set": f"{record['set']}: {kind}", "seed": seed, "score": share}
                print(json.dumps(record | check), flush=True)


def summarise(arguments: argparse.Namespace) -> None:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in map(json.loads, arguments.results.read_text().splitlines()):
        scores[record["set"]][record["model"]].append(record["score"])
    print("| | " + " | ".join(MODELS) + " |")
    for name, by_model in sorted(scores.items()):
        cells = [spread(by_model[model]) if model in by_model else "" for model in MODELS]
        print(f"| {name} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    one = commands.add_parser("run", help="train one model on one set")
    one.add_argument("data", type=Path, help="the data folder that docs/benchmarks.md lays out")
    one.add_argument("set", choices=SETS)
    one.add_argument("model", choices=MODELS)
    one.add_argument("--seeds", type=int, nargs="+", default=range(5))
    one.add_argument("--dev", action="store_true", help="score on dev data, to choose settings")
    one.set_defaults(command=run)
    summary = commands.add_parser("table", help="the mean and spread of a file of results")
    summary.add_argument("results", type=Path)
    summary.set_defaults(command=summarise)
    arguments = parser.parse_args()
    arguments.command(arguments)
