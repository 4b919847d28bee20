from dataclasses import replace
from itertools import pairwise

import numpy as np
import pennylane as qml
import pytest
import torch
from diagrams import chain, noise
from qiskit_oracle import aer_state, postselected

from functorial import CircuitFunctor, FunctorialError, Grammar, Parse, learn
from functorial.quantum import Hardware, Noise
from functorial.quantum.ansatze import ANSATZE

tiny = Grammar({"cats": "n", "fish": "n", "eat": "n.r s n.l"})
p = tiny.parse("cats eat fish")
ANGLES = {"cats": [0.1, 0.2, 0.3], "eat": [0.4, 0.5], "fish": [0.6, 0.7, 0.8]}


def functor(**settings):
    return CircuitFunctor({"n": 1, "s": 1}, ANGLES, ansatz="iqp", **settings)


pytestmark = pytest.mark.usefixtures("seeded")


@pytest.mark.parametrize(
    "device", ["default.qubit", "default.mixed", qml.device("default.qubit", seed=0)]
)
def test_shots_approach_the_exact_probabilities(device):
    node = functor().to_pennylane(p, device, shots=50_000)
    assert isinstance(node, qml.QNode)
    np.testing.assert_allclose(node(), functor().probabilities(p), atol=0.02)


def test_noise_blurs_them():
    def gap(noise):
        return (
            functor(hardware=Hardware("default.mixed", noise=noise)).probabilities(p).diff().item()
        )

    model = qml.NoiseModel({qml.noise.op_eq(qml.CRZ): qml.noise.partial_wires(qml.BitFlip, 0.2)})
    assert gap(0) == pytest.approx(0.6618713) and gap(0) > gap(0.05) > gap(0.2) > 0
    assert gap(model) != pytest.approx(gap(0))


def test_the_report_and_what_bending_saves():
    bent, straight = functor().report(p), functor().report(p, bend=False)
    assert (bent.qubits, bent.postselected, straight.qubits, straight.postselected) == (3, 2, 5, 4)
    assert bent.survival == pytest.approx(functor()(p).abs().square().sum().item(), rel=1e-5)
    assert straight.survival == pytest.approx(bent.survival / 4)
    assert bent.depth == qml.tape.QuantumScript(functor().circuit(p).operations).graph.get_depth()


def mine(angles, wires, layers):
    for wire in wires:
        qml.Rot(next(angles), next(angles), 0.2, wire)
        qml.SX(wire)
    for pair in pairwise(wires):
        qml.CRY(next(angles), pair)
        qml.ControlledPhaseShift(next(angles), pair)
        qml.CY(pair)
    qml.GlobalPhase(0.3)


@pytest.mark.parametrize("ansatz", [*ANSATZE, mine])
@pytest.mark.parametrize("bend", [True, False])
def test_qiskit_loads_the_qasm_and_finds_the_same_probabilities(ansatz, bend):
    def angles(box):
        return noise(box.name, [Q.ar.circuit(box).parameters])

    Q = CircuitFunctor({"n": 1, "s": 2}, angles, ansatz=ansatz, layers=2).double()
    parse = Parse(["big", "cats", "nap"], ["n n.l", "n", "n.r s"], [(1, 2), (0, 3)])
    chances = postselected(Q.to_qasm(parse, bend))
    np.testing.assert_allclose(chances / chances.sum(), Q.probabilities(parse), atol=1e-9)
    assert chances.sum() == pytest.approx(Q.report(parse, bend).survival)


def test_noise_on_compiled_gates_is_aer_s():
    Q = functor(hardware=Hardware(noise=Noise(one_qubit=0.01, two_qubit=0.05)))
    every_qubit = replace(Q.circuit(p), outputs=[0, 2, 1], postselected=[])
    kept = aer_state(every_qubit.to_qasm(), 0.01, 0.05).diagonal().real[:2]
    np.testing.assert_allclose(Q.probabilities(p), kept / kept.sum(), atol=1e-6)


def test_its_own_shots_are_lost_to_post_selection_as_a_device_s_are():
    survivors = functor(hardware=Hardware(shots=10_000))._frequencies([p] * 50).sum(axis=1)
    chance = functor().report(p).survival
    assert survivors.mean() == pytest.approx(chance, abs=0.003)
    assert survivors.std() == pytest.approx((chance * (1 - chance) / 10_000) ** 0.5, rel=0.3)


def test_other_shots_keep_the_hardware_s_noise():
    Q = functor(hardware=Hardware("default.mixed", noise=0.2))
    np.testing.assert_allclose(Q.to_pennylane(p, shots=50_000)(), Q.probabilities(p), atol=0.02)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: functor().circuit(p.bubble(torch.tanh)), "bubble"),
        (lambda: functor(hardware=Hardware(shots=9)).probabilities(p.bubble(abs)), "bubble"),
        (lambda: functor(vectors={"cats": [1]}), "vectors=.* has no effect"),
        (lambda: functor(start="copy"), "start=.* has no effect"),
        (lambda: functor(hardware="default.mixed"), "give a Hardware"),
        (lambda: Hardware(noise="some"), "give a Noise"),
        (lambda: Hardware(noise=1.5), "between 0 and 1"),
        (lambda: Hardware(1000), "device is 1000"),
        (lambda: Hardware(qml.device("default.qubit"), noise=0.1), "cannot be noisy"),
        (lambda: functor().to_pennylane(p, qml.device("default.qubit", wires=2)), "limited to 2"),
    ],
)
def test_what_would_be_ignored_is_refused(attempt, message):
    with pytest.raises(FunctorialError, match=message):
        attempt()


@pytest.mark.parametrize("backend", [None, torch.nn.Linear(2, 1)])
def test_a_regressor_reads_the_hardware(backend):
    X, Q = ["cats eat fish", "fish eat cats"], CircuitFunctor({"n": 1, "s": 1}, ansatz="iqp")
    model = learn.Regressor(Q, backend=backend, grammar=tiny, epochs=5, random_state=0)
    exact = model.fit(X, [0, 1]).predict(X)
    model.functor_.hardware = Hardware(noise=0.1)
    assert not np.allclose(model.predict(X), exact, atol=1e-4)


def test_a_circuit_draws_itself():
    assert "<svg" in functor().circuit(p)._repr_svg_()


def test_no_survivor_and_too_many_qubits_are_said():
    Q = CircuitFunctor({"n": 1, "s": 1}, hardware=Hardware(shots=3))
    with pytest.raises(FunctorialError, match=r"no shot of .* survived post-selection"):
        Q.probabilities(chain(9))
    with pytest.raises(FunctorialError, match="limited to 28"):
        Q.to_pennylane(chain(40), "default.qubit")
    assert 0 < Q.report(chain(40), bend=False).survival < 1e-15


@pytest.mark.parametrize("hardware", [Hardware(shots=500), Hardware("default.mixed", 500, 0.01)])
def test_training_and_prediction_on_a_device(hardware, tmp_path):
    X, y = ["cats eat fish", "fish eat cats"], ["yes", "no"]
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz="iqp", vectors=None, hardware=hardware)
    clf = learn.Classifier(Q, grammar=tiny, epochs=60, random_state=0).fit(X, y)
    assert clf.history_[-1]["loss"] < min(clf.history_[0]["loss"], 0.4)
    clf.save(tmp_path)
    back = learn.load(tmp_path)
    assert back.functor_.hardware == hardware and back.predict(X).tolist() == y
    back.functor_.hardware = None
    assert back.predict(X).tolist() == y
    with pytest.raises(FunctorialError, match="no gradients"):
        clf.set_params(optimiser="adam").fit(X, y)
