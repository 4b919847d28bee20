"""Speed of quantum attention and of phrases, and memory on long documents, on one thread."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from statistics import median
from time import perf_counter
from timeit import repeat
from typing import Any

import pennylane as qml
import torch
from common import labelled, main, peak_gigabytes, report

from functorial import Grammar, PhraseFunctor, Transformer, learn
from functorial.quantum.attention import Measurement, staircase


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
        report(
            f"an epoch of MR: {phrasing}, {attention}", f"{seconds:.2f} s ({seconds / base:.2f}x)"
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(__doc__, documents, measurement, epochs)
