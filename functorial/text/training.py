"""Fitting the weights of `Pronouns` to GAP, and scoring them on it.

python -m functorial.text.training gap-development.tsv grammars/discocirc/pronouns.json
"""

import csv
import gzip
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.feature_extraction import DictVectorizer

from functorial.english import English
from functorial.text.coreference import Resolver
from functorial.text.pronouns import Candidate, Features, Occurrence, Pronouns, features
from functorial.text.sentence import Sentence, sentences_of

ROUNDS = 3  # a pronoun's features depend on how earlier ones were resolved
PRIOR = 1.0
Floats = NDArray[np.float64]


class Passage(NamedTuple):
    """A text with one pronoun and two names, each as the positions of its tokens."""

    sentences: list[Sentence]
    pronoun: set[int]
    names: tuple[set[int], set[int]]
    truth: tuple[bool, bool]
    """Whether the pronoun means each name."""


def read_gap(path: Path) -> list[Passage]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    passages = []
    for row, parse in zip(rows, English().parse_all([row["Text"] for row in rows]), strict=True):
        pronoun, a, b = (_tokens(row, column, parse.offsets) for column in ("Pronoun", "A", "B"))
        truth = row["A-coref"] == "TRUE", row["B-coref"] == "TRUE"
        passages.append(Passage(sentences_of(parse), pronoun, (a, b), truth))
    return passages


def _tokens(row: dict[str, str], column: str, offsets: Sequence[tuple[int, int]]) -> set[int]:
    start = int(row[f"{column}-offset"])
    stop = start + len(row[column])
    return {token for token, (i, j) in enumerate(offsets) if i < stop and start < j}


class _Watched(Pronouns):
    """Keeps the candidates of one pronoun."""

    def __init__(self, weights: dict[str, float], pronoun: set[int]) -> None:
        super().__init__(weights)
        self.pronoun = pronoun
        self.seen: list[tuple[Candidate, Features]] = []

    def choose(self, pronoun: Occurrence, candidates: Sequence[Candidate]) -> tuple[int, ...]:
        if pronoun.position in self.pronoun:
            self.seen = features(pronoun, candidates)
        return super().choose(pronoun, candidates)


def _entities(passage: Passage, pronouns: Pronouns) -> list[set[int]]:
    """Those that the pronoun and each name are found to mean."""
    resolver, before = Resolver(pronouns), 0
    spans = passage.pronoun, *passage.names
    found: list[set[int]] = [set() for _ in spans]
    for sentence in passage.sentences:
        for mention, entities in resolver.resolve(sentence):
            for span, own in zip(spans, found, strict=True):
                if not span.isdisjoint([before + token for token in mention.span]):
                    own.update(entities)
        before += len(sentence.tokens)
    return found


def f1(passages: Sequence[Passage], pronouns: Pronouns) -> float:
    """GAP's measure, over each pair of a pronoun and a name."""
    said = []
    for passage in passages:
        meant, *names = _entities(passage, pronouns)
        said.append([bool(meant & name) for name in names])
    truth = np.array([passage.truth for passage in passages])
    return float(2 * (truth & said).sum() / (truth.sum() + np.sum(said)))


def fit(passages: Sequence[Passage]) -> dict[str, float]:
    """The weights that make the right entities likeliest."""
    weights = {"nsubj, before": 1.0, "nsubj, same": 1.0, "rank, before": -1.0, "gender": 1.0}
    for _ in range(ROUNDS):
        rows: list[Features] = []
        choices = []
        for passage in passages:
            watched = _Watched(weights, passage.pronoun)
            _, a, b = _entities(passage, watched)
            is_meant = any(passage.truth)
            marked = (a if passage.truth[0] else b) if is_meant else a | b
            right = [(c.entities[0] in marked) == is_meant for c, _ in watched.seen]
            if any(right):
                choices.append((slice(len(rows), len(rows) + len(right)), np.array(right)))
                rows += [own for _, own in watched.seen]
        columns = DictVectorizer(sparse=False)
        best = _likeliest(columns.fit_transform(rows), choices)
        weights = dict(zip(columns.feature_names_, best.round(3).tolist(), strict=True))
    return weights


def _likeliest(table: Floats, choices: Sequence[tuple[slice, NDArray[np.bool_]]]) -> Floats:
    """The weights of a table's columns, given runs of its rows and which of each are right."""

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        scores, slopes = table @ weights, np.zeros(len(table))
        loss = PRIOR * weights @ weights
        for rows, right in choices:
            own, own_right = scores[rows], np.where(right, scores[rows], -np.inf)
            whole, part = np.logaddexp.reduce(own), np.logaddexp.reduce(own_right)
            loss += whole - part
            slopes[rows] = np.exp(own - whole) - np.exp(own_right - part)
        return float(loss), slopes @ table + 2 * PRIOR * weights

    return minimize(
        loss_and_gradient, np.zeros(table.shape[1]), jac=True, method="L-BFGS-B", tol=1e-5
    ).x


if __name__ == "__main__":
    source, target = map(Path, sys.argv[1:])
    target.write_text(json.dumps(fit(read_gap(source)), indent=1) + "\n", encoding="utf-8")
