"""Speed on one thread: circuits beside lambeq's models (needs jax), channels beside PennyLane."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from common import labelled, main, report, throughput, to_lambeq, treebank_diagrams

from functorial import ChannelFunctor, CircuitFunctor, Grammar, Parse

PEER_SENTENCES, JAX_SENTENCES = 64, 16  # JAX compiles each sentence for a second or two
MIXED_SENTENCES = 8


def normalisation(data: Path) -> None:
    parses = treebank_diagrams(data)
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz="iqp", vectors=None).extend(parses)
    error = (Q.probabilities(parses).sum(dim=1) - 1).abs().max()
    report("largest error in a sum of probabilities, random IQP", f"{error:.1e}")


def passes(data: Path) -> None:
    """Sentences a second."""
    parses = treebank_diagrams(data)
    slow, jitted = lambeq_rates(random.Random(0).sample(parses, PEER_SENTENCES))
    report("lambeq PytorchQuantumModel, forward and backward, warm", f"{slow:.1f}")
    report("lambeq NumpyModel with JAX, forward, warm", f"{jitted:.0f}")
    for qubits, layers, ansatz in (
        (1, 1, "iqp"),
        (1, 1, "ising"),
        (2, 1, "iqp"),
        (1, 3, "iqp"),
        (2, 3, "iqp"),
    ):
        Q = CircuitFunctor({"n": qubits, "s": qubits}, ansatz=ansatz, layers=layers).extend(parses)
        name, repeats = f"{ansatz}, {qubits} qubits a type, {layers} layers", 7 // (qubits * layers)

        def step(batch: Sequence[Parse], Q: CircuitFunctor = Q) -> None:
            Q.zero_grad()
            Q.probabilities(batch)[:, 0].sum().backward()

        step(parses[:1])  # loads the compiled code
        first, warm = throughput(step, parses), throughput(step, parses, passes=repeats)
        report(f"{name}: first pass, warm", f"{first:,.0f}, {warm:,.0f}")
        if (qubits, layers, ansatz) == (1, 1, "iqp"):
            with torch.no_grad():
                forward = throughput(Q.probabilities, parses, passes=repeats)
            report("  against lambeq's torch model", f"{warm / slow:,.0f}x")
            report("  forward only, against JAX", f"{forward:,.0f} ({forward / jitted:,.0f}x)")


def channels(data: Path) -> None:
    """Sentences a second, on MR. PennyLane runs the same circuits forward only."""
    parses = list(Grammar.load("english").parse_all(labelled(data / "mr" / "train.tsv")[0]))
    Q = ChannelFunctor().extend(parses)

    def step(batch: Sequence[Parse]) -> None:
        Q.zero_grad()
        Q.probabilities(batch)[:, 0].sum().backward()

    step(parses[:1])
    ours = throughput(step, parses, passes=3)
    sample = random.Random(0).sample(parses, MIXED_SENTENCES)
    nodes = [Q.to_pennylane(parse, "default.mixed") for parse in sample]
    theirs = throughput(lambda batch: [node() for node in batch], nodes)
    report("ChannelFunctor, forward and backward", f"{ours:,.0f}")
    report("default.mixed, forward", f"{theirs:.2f} ({ours / theirs:,.0f}x)")
    report("  its circuits' qubits", sorted(Q.report(parse).qubits for parse in sample))


def lambeq_rates(parses: list[Parse]) -> tuple[float, float]:
    from lambeq import IQPAnsatz, NumpyModel, PytorchQuantumModel
    from lambeq.backend.grammar import Ty

    ansatz = IQPAnsatz({Ty("n"): 1, Ty("s"): 1}, n_layers=1)
    circuits = [ansatz(to_lambeq(parse)) for parse in parses]
    model = PytorchQuantumModel.from_diagrams(circuits)
    jitted = NumpyModel.from_diagrams(circuits[:JAX_SENTENCES], use_jit=True)
    model.initialise_weights()
    jitted.initialise_weights()

    def step(batch: Sequence[Any]) -> None:
        model.zero_grad()
        model(batch)[:, 0].sum().backward()

    def forward(batch: Sequence[Any]) -> None:
        jitted(batch).block_until_ready()

    step(circuits)
    forward(circuits[:JAX_SENTENCES])
    return throughput(step, circuits), throughput(forward, circuits[:JAX_SENTENCES], passes=9)


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(__doc__, normalisation, passes, channels)
