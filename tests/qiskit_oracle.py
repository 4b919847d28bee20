"""Circuits in Qiskit, read from their OpenQASM."""

import json

import numpy as np
from qiskit import qasm2
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error


def loaded(text):
    """The circuit without its last measurements, then its post-selected and output qubits."""
    circuit = qasm2.loads(text, strict=True)
    kept, outputs = (json.loads(line.partition(": ")[2]) for line in text.splitlines()[-2:])
    measured = [circuit.data.pop().qubits[0] for _ in kept + outputs][::-1]
    qubits = [circuit.find_bit(qubit).index for qubit in measured]
    return circuit, [qubits[bit] for bit in kept], [qubits[bit] for bit in outputs]


def postselected(text):
    """The chance that a shot survives with each outcome."""
    circuit, kept, outputs = loaded(text)
    return Statevector(circuit).probabilities((kept + outputs)[::-1])[: 2 ** len(outputs)]


def aer_state(text, one_qubit=0, two_qubit=0):
    """The outputs' density matrix, under Pauli errors with these chances."""
    circuit, _, outputs = loaded(text)
    model = NoiseModel()
    if two_qubit:
        model.add_all_qubit_quantum_error(depolarizing_error(two_qubit * 16 / 15, 2), ["cx", "cz"])
    if one_qubit:
        error = depolarizing_error(one_qubit * 4 / 3, 1)
        model.add_all_qubit_quantum_error(error, ["rx", "ry", "rz", *"hstxyz"])
    circuit.save_density_matrix(outputs[::-1])
    simulator = AerSimulator(method="density_matrix", noise_model=model, max_parallel_threads=1)
    return np.asarray(simulator.run(circuit, shots=1).result().data()["density_matrix"])
