"""Speed on one thread: circuits beside lambeq's models, channels beside PennyLane."""

import gc
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from common import labelled, main, report, throughput, to_lambeq, treebank_diagrams

from functorial import ChannelFunctor, CircuitFunctor, Grammar, Parse

PEER_SENTENCES, JAX_SENTENCES = 16, 16  # JAX compiles each sentence for a second or two
MIXED_SENTENCES = 4
SETTINGS = (1, 1, "iqp"), (1, 1, "ising"), (2, 1, "iqp"), (1, 3, "iqp"), (2, 3, "iqp")


def normalisation(data: Path) -> None:
    parses = treebank_diagrams(data)
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz="iqp", vectors=None).extend(parses)
    error = (Q.probabilities(parses).sum(dim=1) - 1).abs().max()
    report("largest error in a sum of probabilities, random IQP", f"{error:.1e}")


def training_step(Q: CircuitFunctor | ChannelFunctor) -> Callable[[Sequence[Parse]], None]:
    def step(batch: Sequence[Parse]) -> None:
        Q.zero_grad()
        Q.probabilities(batch)[:, 0].sum().backward()

    return step


def lambeq_circuits(parses: list[Parse], count: int) -> list[Any]:
    from lambeq import IQPAnsatz
    from lambeq.backend.grammar import Ty

    ansatz = IQPAnsatz({Ty("n"): 1, Ty("s"): 1}, n_layers=1)
    return [ansatz(to_lambeq(parse)) for parse in random.Random(0).sample(parses, count)]


def passes(data: Path) -> None:
    """Sentences a second, forward and backward."""
    from lambeq import PytorchQuantumModel

    parses = treebank_diagrams(data)
    circuits = lambeq_circuits(parses, PEER_SENTENCES)
    model = PytorchQuantumModel.from_diagrams(circuits)
    model.initialise_weights()

    def their_step(batch: Sequence[Any]) -> None:
        model.zero_grad()
        model(batch)[:, 0].sum().backward()

    their_step(circuits)
    theirs = throughput(their_step, circuits, passes=3)
    report("lambeq PytorchQuantumModel, warm", f"{theirs:.1f}")
    for qubits, layers, ansatz in SETTINGS:
        Q = CircuitFunctor({"n": qubits, "s": qubits}, ansatz=ansatz, layers=layers).extend(parses)
        step = training_step(Q)
        step(parses[:1] * 512)  # loads the compiled code
        gc.collect()  # or the peer's garbage is charged to the first pass
        first = throughput(step, parses)
        warm = throughput(step, parses, passes=7 // (qubits * layers))
        name = f"{ansatz}, {qubits} qubits a type, {layers} layers"
        report(f"{name}: first pass, warm", f"{first:,.0f}, {warm:,.0f}")
        if (qubits, layers, ansatz) == SETTINGS[0]:
            large = throughput(step, parses, batch=512, passes=7)
            report("  against lambeq", f"{warm / theirs:,.0f}x")
            report("  in batches of 512", f"{large:,.0f} ({large / theirs:,.0f}x)")


def forward(data: Path) -> None:
    """Sentences a second, forward only. This needs jax."""
    from lambeq import NumpyModel

    parses = treebank_diagrams(data)
    circuits = lambeq_circuits(parses, JAX_SENTENCES)
    model = NumpyModel.from_diagrams(circuits, use_jit=True)
    model.initialise_weights()
    theirs = throughput(lambda batch: model(batch).block_until_ready(), circuits, passes=9)
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz="iqp").extend(parses)
    with torch.no_grad():
        ours = throughput(Q.probabilities, parses, passes=7)
    report("lambeq NumpyModel with JAX, warm", f"{theirs:.0f}")
    report("iqp, warm", f"{ours:,.0f} ({ours / theirs:,.0f}x)")


def channels(data: Path) -> None:
    """Sentences a second, on MR. PennyLane runs the same circuits forward only."""
    parses = list(Grammar.load("english").parse_all(labelled(data / "mr" / "train.tsv")[0]))
    Q = ChannelFunctor().extend(parses)
    step = training_step(Q)
    step(parses[:1])
    ours = throughput(step, parses, passes=3)
    sample = random.Random(0).sample(parses, MIXED_SENTENCES)
    nodes = [Q.to_pennylane(parse, "default.mixed") for parse in sample]
    theirs = throughput(lambda batch: [node() for node in batch], nodes)
    report("ChannelFunctor, forward and backward", f"{ours:,.0f}")
    report("default.mixed, forward", f"{theirs:.2f} ({ours / theirs:,.0f}x)")
    report("  its circuits' qubits", sorted(Q.report(parse).qubits for parse in sample))


if __name__ == "__main__":
    torch.set_num_threads(1)
    main(__doc__, normalisation, passes, forward, channels)
