"""Speed of TensorFunctor on one thread, beside lambeq and opt_einsum, and on a large corpus."""

import gc
import random
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import torch
from common import main, peak_gigabytes, report, throughput, to_lambeq, treebank_diagrams

from functorial import Parse, TensorFunctor, learn

OB = {"n": 4, "s": 2}
PEER_SENTENCES = 64  # lambeq is too slow for the whole file


def large_corpus(data: Path) -> None:
    """The treebank's diagrams with some words exchanged, so that every sentence is distinct."""
    base, choose = treebank_diagrams(data), random.Random(0)
    corpus: dict[Parse, None] = {}
    while len(corpus) < 100_000:
        parse, other = choose.sample(base, 2)
        corpus[parse.replaced(choose.randrange(len(parse.boxes)), choose.choice(other.words))] = (
            None
        )
    parses = list(corpus)
    labels = [len(parse.boxes) % 2 for parse in parses]
    learn.Classifier(TensorFunctor(OB), epochs=1).fit(parses[:64], labels[:64])
    for size in 10_000, 100_000:
        start = perf_counter()
        learn.Classifier(TensorFunctor(OB), epochs=3).fit(parses[:size], labels[:size])
        seconds = perf_counter() - start
        report(f"3 epochs of {size:,} sentences", f"{seconds:.1f} s, {peak_gigabytes():.2f} GB")


def passes(data: Path) -> None:
    """Sentences a second, forward and backward."""
    parses = treebank_diagrams(data)
    sample = random.Random(0).sample(parses, PEER_SENTENCES)
    peers = {"lambeq": lambeq_rate(sample), "opt_einsum": opt_einsum_rate(parses)}
    for name, rate in peers.items():
        report(f"{name}, warm", f"{rate:,.0f}")
    backward(TensorFunctor(OB).extend(parses[:512]), parses[:512])  # loads the compiled code
    for name, form in ("default", "cp"), ("every word dense", "dense"):
        F = TensorFunctor(OB, form=form).extend(parses)
        gc.collect()  # or the peers' garbage is charged to the first pass
        first = throughput(lambda batch, F=F: backward(F, batch), parses)
        warm = throughput(lambda batch, F=F: backward(F, batch), parses, passes=7)
        ratios = ", ".join(f"{warm / rate:,.0f}x {peer}" for peer, rate in peers.items())
        report(f"{name}: first pass, with planning", f"{first:,.0f}")
        report(f"{name}: warm", f"{warm:,.0f} ({ratios})")


def training(data: Path) -> None:
    """Sentences a second in whole steps of a Classifier, after its first epoch."""
    parses = treebank_diagrams(data)
    labels = [len(parse.boxes) % 2 for parse in parses]
    for form, size, more in ("cp", 1, 1), ("cp", 64, 10), ("cp", 512, 10), ("dense", 64, 10):
        seconds = []
        for epochs in 1, 1 + more:
            clf = learn.Classifier(
                TensorFunctor(OB, form=form), batch_size=size, epochs=epochs, validation_fraction=0
            )
            start = perf_counter()
            clf.fit(parses, labels)
            seconds.append(perf_counter() - start)
        rate = more * len(parses) / (seconds[1] - seconds[0])
        report(f"form {form}, batches of {size}", f"{rate:,.0f}")


def backward(model: torch.nn.Module, batch: Sequence[Any]) -> None:
    model.zero_grad()
    model(batch).sum().backward()


def lambeq_rate(parses: list[Parse]) -> float:
    from lambeq import PytorchModel, TensorAnsatz
    from lambeq.backend.grammar import Ty
    from lambeq.backend.tensor import Dim

    ansatz = TensorAnsatz({Ty(name): Dim(dim) for name, dim in OB.items()})
    diagrams = [ansatz(to_lambeq(parse)) for parse in parses]
    model = PytorchModel.from_diagrams(diagrams)
    model.initialise_weights()
    throughput(lambda batch: backward(model, batch), diagrams)
    return throughput(lambda batch: backward(model, batch), diagrams, passes=3)


def opt_einsum_rate(parses: list[Parse]) -> float:
    from opt_einsum import contract_expression, get_symbol

    words = {
        box: torch.randn([OB[leg.name] for leg in box.legs], requires_grad=True)
        for box in {box for parse in parses for box in parse.boxes}
    }

    def compiled(parse: Parse) -> tuple[Any, list[torch.Tensor]]:
        joined = enumerate([parse.outputs, *parse.cups])
        symbols = iter([s for _, s in sorted((leg, get_symbol(i)) for i, c in joined for leg in c)])
        terms = ",".join("".join(next(symbols) for _ in box.legs) for box in parse.boxes)
        tensors = [words[box] for box in parse.boxes]
        shapes = [tensor.shape for tensor in tensors]
        return contract_expression(f"{terms}->{get_symbol(0)}", *shapes, optimize="greedy"), tensors

    def step(batch: Sequence[Any]) -> None:
        torch.stack([expression(*tensors) for expression, tensors in batch]).sum().backward()

    jobs = [compiled(parse) for parse in random.Random(0).sample(parses, 4 * PEER_SENTENCES)]
    return throughput(step, jobs, passes=3)


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(__doc__, large_corpus, passes, training)
