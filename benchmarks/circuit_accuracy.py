"""Accuracy of circuits and channels beside their controls, as one line of JSON for each figure.

Each part, data set and seed can run alone. Fits start from the parses, which are made once.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, product
from pathlib import Path
from time import perf_counter

import numpy as np
import pennylane as qml
from baselines import nbsvm, tfidf
from common import labelled, mc_lexicon, peak_gigabytes

from functorial import ChannelFunctor, CircuitFunctor, Grammar, Parse, learn
from functorial.core import Functor
from functorial.core.randomness import seeded
from functorial.core.vectors import Vectors
from functorial.quantum import Hardware, Noise
from functorial.quantum.circuit import Report
from functorial.quantum.gates import Angles, Wires

OB = {"n": 1, "s": 1, "p": 1}
NOISY = Hardware(shots=1000, noise=Noise(two_qubit=0.005))
Figures = Iterator[tuple[str, float]]


@cache
def rows(folder: Path, split: str, grammar: str = "english") -> tuple[Sequence[Parse], list[str]]:
    texts, labels = labelled(folder / f"{split}.tsv")
    return list(Grammar.load(grammar).parse_all(texts)), labels


def fit(functor: Functor, folder: Path, seed: int, grammar: str = "english") -> learn.Classifier:
    return learn.Classifier(functor, random_state=seed).fit(*rows(folder, "train", grammar))


def accuracy(functor: Functor, folder: Path, seed: int, grammar: str = "english") -> float:
    return fit(functor, folder, seed, grammar).score(*rows(folder, "test", grammar))


def ladder(angles: Angles, wires: Wires, layers: int) -> None:
    """The manual's example of an ansatz of one's own."""
    for _ in range(layers):
        for wire in wires:
            qml.RY(next(angles), wire)
        for pair in pairwise(wires):
            qml.CNOT(pair)


def circuits(folder: Path, seed: int) -> Figures:
    yield "ising", accuracy(CircuitFunctor(OB), folder, seed)
    for ansatz in "ising", "ghz":
        functor = CircuitFunctor(OB, ansatz=ansatz)
        yield f"{ansatz}, bag of words", accuracy(functor, folder, seed, "bag-of-words")


def ansatze(folder: Path, seed: int) -> Figures:
    for start in "copy", "vectors":
        functor = CircuitFunctor(OB, ansatz=ladder, start=start)
        yield f"own ansatz, start={start}", accuracy(functor, folder, seed)
    glove = Vectors.load(next((folder.parent / "glove").glob("*.txt")))
    paper = learn.DisCoWord.paper(glove, random_state=seed).fit(*rows(folder, "train"))
    yield "IQP, GloVe, SPSA", paper.score(*rows(folder, "test"))


def channels(folder: Path, seed: int) -> Figures:
    train, test = rows(folder, "train"), rows(folder, "test")
    start = perf_counter()
    model = learn.Classifier(ChannelFunctor(), random_state=seed).fit(*train)
    yield "seconds to fit", perf_counter() - start
    yield "exact", model.score(*test)
    devices = {"1,000 shots": Hardware(shots=1000), "100 shots": Hardware(shots=100)}
    for name, model.functor_.hardware in (devices | {"noisy, 1,000 shots": NOISY}).items():
        yield name, model.score(*test)


def controls(folder: Path, seed: int) -> Figures:
    yield "dephased", accuracy(ChannelFunctor(coherent=False), folder, seed)
    yield "bag of words", accuracy(ChannelFunctor(), folder, seed, "bag-of-words")


def variants(folder: Path, seed: int) -> Figures:
    model = fit(ChannelFunctor(hardware=Hardware(noise=NOISY.noise)), folder, seed)
    model.functor_.hardware = NOISY
    yield "noisy, 1,000 shots, trained for the noise", model.score(*rows(folder, "test"))
    yield "one qubit", accuracy(ChannelFunctor(qubits=1), folder, seed)
    yield "balanced tree", accuracy(ChannelFunctor(), folder, seed, "balanced-tree")


def shots(folder: Path, seed: int) -> Figures:
    """Training and testing on MC, all from 2,048 shots."""
    folder, hardware = folder.parent / "mc", Hardware(shots=2048)
    functors = {
        "ising": CircuitFunctor(OB, hardware=hardware),
        "iqp": CircuitFunctor(OB, ansatz="iqp", hardware=hardware),
        "channel": ChannelFunctor(hardware=hardware),
    }
    for name, (optimiser, epochs) in product(functors, [("spsa", 500), ("parameter-shift", 25)]):
        model = learn.Classifier(functors[name], optimiser=optimiser, epochs=epochs)
        model.set_params(grammar=mc_lexicon(folder.parent), random_state=seed)
        model.fit(*labelled(folder / "train.tsv"))
        yield f"MC: {name}, {optimiser}", model.score(*labelled(folder / "test.tsv"))


def sizes(folder: Path, seed: int) -> Figures:
    """The channels' qubits on all test sentences, and whole circuits on every tenth."""
    parses, Q = rows(folder, "test")[0], ChannelFunctor()
    qubits = np.array([Q.fewest_qubits(parse) for parse in parses])
    yield "channel: most qubits", qubits.max()
    yield "channel: share within 8 qubits", np.mean(qubits <= 8)
    for name, functor in ("channel", Q), ("pure", fit(CircuitFunctor(OB), folder, seed).functor_):
        medians = np.median([functor.report(parse) for parse in parses[::10]], axis=0)
        for field, median in zip(Report._fields, medians, strict=True):
            yield f"{name}: median {field}", median


def baselines(folder: Path, seed: int) -> Figures:
    train, test = (labelled(folder / f"{split}.tsv") for split in ("train", "test"))
    yield "TF-IDF", tfidf(train, test)
    yield "NBSVM", nbsvm(train, test)


def discoword(folder: Path, seed: int) -> Figures:
    (parses, labels), (more, theirs) = rows(folder, "train"), rows(folder, "test")
    start = perf_counter()
    vectors = learn.DisCoWord(random_state=seed).fit_transform([*parses, *more], labels + theirs)
    yield "seconds", perf_counter() - start
    yield "tokens", sum(map(len, vectors))
    yield "gigabytes", peak_gigabytes()


PARTS = {
    part.__name__: part
    for part in (
        circuits,
        ansatze,
        channels,
        controls,
        variants,
        shots,
        sizes,
        baselines,
        discoword,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder that docs/benchmarks.md lays out")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", default=["mr", "sst2"])
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    arguments = parser.parse_args()
    for part, name, seed in product(arguments.only, arguments.sets, arguments.seeds):
        with seeded(seed):  # the shots
            for figure, value in PARTS[part](arguments.data / name, seed):
                job = {"part": part, "set": name, "seed": seed}
                print(json.dumps(job | {"figure": figure, "value": float(value)}), flush=True)
