"""What a second thread gains in training, by ``torch.set_num_threads``.

It needs two idle cores. Set OMP_PROC_BIND=true, or the system may leave both threads on one.
"""

from itertools import pairwise
from pathlib import Path
from time import perf_counter

import torch
from common import labelled, main, report
from sklearn.base import clone

from functorial import (
    ChannelFunctor,
    CircuitFunctor,
    Grammar,
    NeuralFunctor,
    PhraseFunctor,
    TensorFunctor,
    Transformer,
    learn,
)

ROWS, ROWS_OF_WIDE = 2048, 1024


def epoch_seconds(model: learn.Classifier | learn.MissingWord, *data: list) -> list[float]:
    """Those of the faster of two epochs on one thread, and on two. The epochs take turns."""
    marks: list[float] = []

    def switch(*_: object) -> None:
        torch.set_num_threads(1 + len(marks) % 2)
        marks.append(perf_counter())

    clone(model).set_params(epochs=5, validation_fraction=0, callbacks=[switch]).fit(*data)
    times = [later - earlier for earlier, later in pairwise(marks)]
    return [min(times[0::2]), min(times[1::2])]


def training(data: Path) -> None:
    """Epochs on the first rows of SST-2."""
    texts, labels = (column[:ROWS] for column in labelled(data / "sst2" / "train.tsv"))
    parses = list(Grammar.load("english").parse_all(texts))
    wide = learn.Classifier(PhraseFunctor(width=256), backend=Transformer(width=256, layers=2))
    jobs = {
        "neural": (learn.Classifier(NeuralFunctor()), parses, labels),
        "tensors": (learn.Classifier(TensorFunctor({"n": 4, "s": 2})), parses, labels),
        "circuits": (learn.Classifier(CircuitFunctor({"n": 1, "s": 1})), parses, labels),
        "channels": (learn.Classifier(ChannelFunctor()), parses, labels),
        "phrases": (learn.Classifier(PhraseFunctor()), parses, labels),
        "phrases, 2 layers of 256": (wide, parses[:ROWS_OF_WIDE], labels[:ROWS_OF_WIDE]),
        "neural, MissingWord": (learn.MissingWord(NeuralFunctor()), parses[:ROWS_OF_WIDE]),
    }
    for name, job in jobs.items():
        one, two = epoch_seconds(*job)
        report(name, f"{one:.2f} s, {two:.2f} s ({one / two:.2f}x)")


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(__doc__, training)
