import numpy as np
import pennylane as qml
import pytest
from diagrams import chain

from functorial import CircuitFunctor, FunctorialError, Grammar, learn
from functorial.quantum import Hardware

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


def test_qasm_has_the_same_probabilities():
    """Reads the gates back line by line."""
    gates = {"h": qml.Hadamard, "rx": qml.RX, "rz": qml.RZ, "cx": qml.CNOT, "crz": qml.CRZ}
    text = functor().to_qasm(p)

    @qml.qnode(qml.device("default.qubit"))
    def run():
        for line in text.splitlines():
            name, _, qubits = line.rstrip(";").partition(" ")
            name, _, angle = name.rstrip(")").partition("(")
            if name in gates:
                wires = [int(qubit[2:-1]) for qubit in qubits.split(",")]
                gates[name](*[float(angle)] if angle else [], wires=wires)
        return qml.probs([0, 2, 1])

    assert text.startswith("OPENQASM 2.0;") and "post-select on 0: [0, 2]" in text
    np.testing.assert_allclose(run()[:2] / run()[:2].sum(), functor().probabilities(p), atol=1e-6)


def test_a_circuit_draws_itself():
    assert "<svg" in functor().circuit(p)._repr_svg_()


def test_no_survivor_and_too_many_qubits_are_said():
    Q = CircuitFunctor({"n": 1, "s": 1}, hardware=Hardware(shots=3))
    with pytest.raises(FunctorialError, match=r"no shot of .* survived post-selection"):
        Q.probabilities(chain(9))
    with pytest.raises(FunctorialError, match="limited to 28"):
        Q.probabilities(chain(40))
    assert 0 < Q.report(chain(40)).survival < 1e-15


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
