"""Speed of quantum attention and of phrases, and memory on long documents, on one thread."""

import gc
import random
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import perf_counter
from timeit import repeat
from typing import Any

import pennylane as qml
import torch
from common import labelled, main, peak_gigabytes, report, table

from functorial import CircuitFunctor, Grammar, PhraseFunctor, TensorFunctor, Transformer, learn
from functorial.quantum.attention import Measurement, staircase
from functorial.tensor import EncodingNetwork


def documents(data: Path) -> None:
    texts, labels = labelled(data / "sst2" / "train.tsv")
    words = " ".join(texts).split()
    rows = [" ".join(text.split()[:10]) for text in texts[:1000]]
    rows += [" ".join(words[2000 * i : 2000 * i + 2000]) for i in range(64)]
    learn.Classifier(epochs=2).fit(rows, labels[: len(rows)])
    report("1,000 texts of 10 words and 64 of 2,000", f"{peak_gigabytes():.2f} GB")


def measurement(data: Path) -> None:
    """Forward and backward on 4,096 vectors of 64."""
    ours, x = Measurement(64), torch.randn(4096, 1, 64, requires_grad=True)

    def circuit(vectors: torch.Tensor, angles: torch.Tensor) -> Any:
        qml.AmplitudeEmbedding(vectors, range(6), normalize=True)
        staircase(iter(angles), range(6))
        return qml.expval(qml.Z(5))

    def seconds(forward: Callable[[], torch.Tensor], times: int) -> float:
        return median(repeat(lambda: forward().sum().backward(), number=1, repeat=times))

    own = seconds(lambda: ours(x), 101)
    report("functorial", f"{1000 * own:.2f} ms")
    for device, vectors, times in ("default.qubit", x, 11), ("lightning.qubit", x.detach(), 1):
        node = qml.QNode(circuit, qml.device(device, wires=6))
        theirs = seconds(lambda node=node, v=vectors: node(v[:, 0], ours.angles[0]), times)
        report(device, f"{1000 * theirs:.1f} ms ({theirs / own:.0f}x)")


def epochs(data: Path) -> None:
    texts, labels = labelled(data / "mr" / "train.tsv")
    parses, times = Grammar.load("english").parse_all(texts), {}
    for phrasing, attention in ("b2t", "dot"), ("b2t", "quantum"), ("none", "dot"):
        marks: list[float] = []
        learn.Classifier(
            PhraseFunctor(phrasing, vectors=None),
            backend=Transformer(attention),
            epochs=8,
            validation_fraction=0,
            callbacks=[lambda *_, marks=marks: marks.append(perf_counter())],
        ).fit(parses, labels)
        times[phrasing, attention] = median(b - a for a, b in pairwise(marks))
    base = times["b2t", "dot"]
    for (phrasing, attention), seconds in times.items():
        figures = f"{seconds:.2f} s ({seconds / base:.2f}x), {len(parses) / seconds:,.0f} a second"
        report(f"an epoch of MR: {phrasing}, {attention}", figures)


def holes(data: Path) -> None:
    """Two epochs of MissingWord on SICK's sentences, beside other functors."""
    rows = table(data / "sick" / "train.tsv")
    texts = sorted({row[side].lower() for row in rows for side in ("sentence_A", "sentence_B")})
    random.Random(0).shuffle(texts)
    parses = list(Grammar.load("english").parse_all(texts))
    report("boxes", sum(len(parse.boxes) for parse in parses))  # which derives the diagrams
    for name, functor in {
        "phrases": PhraseFunctor(),
        "encoding network": TensorFunctor({"n": 128, "s": 128, "p": 128}, EncodingNetwork()),
        "encoding matrices": TensorFunctor({"n": 8, "s": 8, "p": 8}),
    }.items():
        learn.MissingWord(functor, epochs=1).fit(parses[:300])  # loads the compiled code
        gc.collect()
        start = perf_counter()
        model = learn.MissingWord(functor, epochs=2, random_state=0).fit(parses[400:])
        report(name, f"{perf_counter() - start:.1f} s, top 1 {100 * model.score(parses[:400]):.1f}")


def explanations(data: Path) -> None:
    """Seconds to explain a classifier's prediction for a document of 2,000 words."""
    texts, labels = labelled(data / "sst2" / "dev.tsv")
    document = " ".join(" ".join(texts).split()[:2000])
    for name, functor in {
        "encoding matrices": TensorFunctor({"n": 4, "s": 2}),
        "encoding network": TensorFunctor({"n": 128, "s": 128, "p": 128}, EncodingNetwork()),
        "circuits": CircuitFunctor({"n": 1, "s": 1}),
        "phrases": PhraseFunctor(),
        "the default": None,
    }.items():
        clf = learn.Classifier(functor, epochs=1, validation_fraction=0.2)
        clf.fit(texts[:200], labels[:200]).explain(texts[0])
        clf.predict([document])  # so that the parse is cached
        start = perf_counter()
        clf.explain(document)
        report(name, f"{perf_counter() - start:.1f} s")


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(__doc__, documents, measurement, epochs, holes, explanations)
