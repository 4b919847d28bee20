"""A channel model on one of Qiskit's fake back ends, by sentence length. No service is contacted.

Needs qiskit-aer and qiskit-ibm-runtime.
"""

import random
from pathlib import Path

import numpy as np
import torch
from circuit_accuracy import fit, rows
from common import main, report
from qiskit import qasm2, transpile
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from functorial import ChannelFunctor
from functorial.core import Meanings
from functorial.quantum import Hardware, Noise

SENTENCES, SHOTS = 600, 1000
LENGTHS = (1, 10), (11, 20), (21, 30), (31, 99), (1, 99)


def manila(data: Path) -> None:
    """Five qubits in a line, with the errors of gates, resets, waiting and readout."""
    backend = FakeManilaV2()
    simulator = AerSimulator.from_backend(backend, method="density_matrix", max_parallel_threads=1)
    trained_for = Hardware(noise=Noise(two_qubit=0.02, readout=0.02))
    model = fit(ChannelFunctor(qubits=1, hardware=trained_for), data / "mr", seed=0)
    parses, labels = rows(data / "mr", "test")
    results = []
    for row in random.Random(0).sample(range(len(parses)), SENTENCES):
        parse, label = parses[row], labels[row]
        circuit = qasm2.loads(model.functor_.to_qasm(parse))
        compiled = transpile(circuit, backend, scheduling_method="alap", seed_transpiler=0)
        counts = simulator.run(compiled, shots=SHOTS, seed_simulator=row).result().get_counts()
        measured = Meanings(torch.tensor([[counts.get(bit, 0) / SHOTS for bit in "01"]]))
        measured.chances = measured.features
        on_device = model.classes_[model.backend_(measured).argmax()] == label
        exact = model.classes_[model.backend_(model.functor_.read([parse])).argmax()] == label
        sizes = len(parse.tokens), circuit.num_qubits, compiled.count_ops().get("cx", 0)
        results.append((*sizes, exact, on_device))
    table = np.array(results)
    report("tokens", "sentences, most qubits, median CNOTs, % right simulated, % on the back end")
    for least, most in LENGTHS:
        _, qubits, gates, exact, on_device = table[(least <= table[:, 0]) & (table[:, 0] <= most)].T
        right = f"{100 * exact.mean():.1f}, {100 * on_device.mean():.1f}"
        report(f"{least} to {most}", f"{len(gates)}, {qubits.max()}, {np.median(gates)}, {right}")


if __name__ == "__main__":
    main(__doc__, manila)
