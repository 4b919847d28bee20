"""Accuracy of NeuralFunctor on English, beside its two controls and TF-IDF.

Each command prints one JSON line for each seed, and `table` sums up a file of those:

    python benchmarks/neural_accuracy.py run DATA mr english --seeds 0 1 2 3 4 >> results.jsonl
    python benchmarks/neural_accuracy.py table results.jsonl
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from baselines import tfidf
from common import labelled, spread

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
    has_dev: bool = True
    spans: str | None = None


def bundled(name: str) -> Callable[[Path, str], Rows]:
    return lambda data, split: tuple(datasets.load(name, split, data))


def texts(name: str) -> Callable[[Path, str], Rows]:
    return lambda data, split: labelled(data / name / f"{split}.tsv")


SETS = {
    "mr": DataSet(bundled("mr"), has_dev=False),
    "sst2": DataSet(bundled("sst2")),
    "sst2-phrases": DataSet(bundled("sst2"), spans="sst2"),
    "sst5-phrases": DataSet(bundled("sst5"), spans="sst5"),
    "trec": DataSet(texts("trec"), has_dev=False),
    "banking77": DataSet(texts("banking77"), has_dev=False),
    "offenseval": DataSet(bundled("offenseval")),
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
    train = own.read(data, "train")
    if not dev or own.has_dev:
        return train, own.read(data, "dev" if dev else "test")
    X, y = ([item for i, item in enumerate(column) if i % 5] for column in train)
    return (X, y), (train[0][::5], train[1][::5])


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
        print(json.dumps(record | {"score": tfidf(train, test)}))
        return
    extra = {"spans": datasets.spans(own.spans, "train", arguments.data)} if own.spans else {}
    meanings = Encoder("intfloat/e5-small-v2", prefix="query: ") if name == "e5" else None
    for seed in arguments.seeds:
        functor = NeuralFunctor(meanings=meanings, update=own.spans is not None)
        grammar = GRAMMARS.get(name, "english")
        model = learn.Classifier(functor, grammar=grammar, random_state=seed)
        model.set_params(validation_fraction=0)  # every row trains, as for TF-IDF
        start = perf_counter()
        model.fit(*train, **extra)
        found = {"seed": seed, "seconds": round(perf_counter() - start, 1)}
        score = model.score(*test)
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
