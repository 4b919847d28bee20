"""Discards, mixed states and words that are given as circuits, against lambeq and DisCoPy."""

import lambeq
import numpy as np
import pennylane as qml
import pytest
import torch
from diagrams import noise
from discopy.quantum import gates as discopy_gates
from lambeq.backend import grammar
from lambeq.backend import quantum as lambeq_gates
from qiskit_oracle import postselected

from functorial import CircuitFunctor, FunctorialError, Grammar, Parse, learn
from functorial.quantum import arrows, word
from functorial.syntax import Box, Type

n, s = grammar.Ty("n"), grammar.Ty("s")
SENTENCE = grammar.Word("cats", n) @ grammar.Word("nap", n.r @ s) >> grammar.Cup(n, n.r) @ s
STAIRS = SENTENCE @ grammar.Word("well", n) >> grammar.Box("join", s @ n, s)
p = Parse(["cats", "nap"], ["n", "n.r s"], [(0, 1)])


def assert_runs_alike(Q, diagram):
    chances = postselected(Q.to_qasm(diagram))
    np.testing.assert_allclose(
        chances / chances.sum(), Q.probabilities(diagram).flatten(), atol=1e-6
    )
    assert chances.sum() == pytest.approx(Q.report(diagram).survival, rel=1e-5)


@pytest.mark.parametrize("max_dense", [8, 0])
@pytest.mark.parametrize(("ancillas", "discard"), [(0, True), (1, True), (1, False)])
def test_discards_and_ancillas_are_lambeq_s(ancillas, discard, max_dense, monkeypatch):
    monkeypatch.setattr(word, "MAX_DENSE", max_dense)
    monkeypatch.setattr(arrows, "word_circuit", word.word_circuit.__wrapped__)

    def angles(box):
        return noise(box.name, [200])[: Q.ar.circuit(box).parameters]

    settings = {"ansatz": "sim4", "ancillas": ancillas, "discard": discard}
    Q = CircuitFunctor({"n": 1, "s": 1}, angles, **settings).double()
    circuit = lambeq.Sim4Ansatz({n: 1, s: 1}, 1, discard=discard, n_ancillas=ancillas)(STAIRS)
    symbols = list(circuit.free_symbols)
    values = [noise(x.name.split("_")[0], [200])[int(x.name.split("_")[-1])] for x in symbols]
    np.testing.assert_allclose(Q(STAIRS), circuit.lambdify(*symbols)(*values).eval(), atol=1e-12)
    assert_runs_alike(Q, STAIRS)


def test_a_density_matrix_without_discards_is_the_pure_state_s():
    parse, ob = Parse(["a", "b"], ["n", "n.r s n.l"], [(0, 1)]), {"n": 2, "s": 1}
    pure = CircuitFunctor(ob, ansatz="sim14", vectors=None).extend(parse).double()
    mixed = CircuitFunctor(ob, lambda b: pure.angles(b.name), ansatz="sim14", discard=True).double()
    amplitudes = pure(parse).flatten()
    torch.testing.assert_close(mixed(parse), torch.outer(amplitudes, amplitudes.conj()))
    torch.testing.assert_close(mixed.probabilities(parse), pure.probabilities(parse))


@pytest.mark.parametrize("gates", [discopy_gates, lambeq_gates])
def test_a_word_may_be_a_circuit(gates):
    g, wire = gates, gates.qubit
    cats = g.Ket(0, 1) >> g.Ry(0.1) @ g.S.dagger() >> g.CX >> g.Rx(0.3) @ g.H >> g.Bra(1) @ wire
    nap = g.Ket(0, 0) >> g.H @ g.Rx(0.2) >> g.CRz(0.3) >> g.SWAP >> g.Y @ g.Sqrt(2) @ wire
    shrink = g.CX >> g.Ry(0.2) @ g.H >> g.Bra(0) @ wire
    Q = CircuitFunctor({"n": 1, "s": 1}, {"cats": cats, "nap": nap, "f": shrink}).double()

    def array(circuit):
        return np.asarray(getattr(circuit.eval(), "array", circuit.eval()))

    np.testing.assert_allclose(Q(p), array(cats) @ array(nap), atol=1e-12)
    longer = p @ p >> Parse.of(Box("f", Type("s"), Type("s s"), "box"))
    np.testing.assert_allclose(Q(longer), np.einsum("i,j,ijk", Q(p), Q(p), array(shrink)))
    assert_runs_alike(Q, longer)


@pytest.mark.parametrize("gates", [discopy_gates, lambeq_gates])
def test_a_word_may_be_mixed(gates):
    g = gates
    cats = g.MixedState() @ g.Ket(0) >> g.CRx(0.2) >> g.Discard() @ g.Ry(0.1)
    Q = CircuitFunctor({"n": 1, "s": 1}, {"cats": cats, "nap": [0, 0]}).double()
    expected = cats.eval(mixed=True)
    np.testing.assert_allclose(Q(p), getattr(expected, "array", expected) / 2, atol=1e-12)
    assert_runs_alike(Q, p)


def test_a_word_may_be_a_pennylane_function():
    def cats(wires):
        qml.RY(1.0, "spare")
        qml.CNOT(["spare", wires[0]])

    def nap():
        qml.Hadamard(0)
        qml.CNOT([0, 1])

    Q = CircuitFunctor({"n": 1, "s": 1}, {"cats": cats, "nap": nap}, discard=True)
    np.testing.assert_allclose(Q(p), np.diag([np.cos(0.5) ** 2, np.sin(0.5) ** 2]) / 2, atol=1e-6)
    np.testing.assert_allclose(Q.to_pennylane(p)(), Q.probabilities(p), atol=1e-6)
    with pytest.raises(FunctorialError, match="needs discard=True"):
        Q.set_params(discard=False)(p)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (discopy_gates.Ket(0, 0), "takes 0 qubits to 2"),
        (discopy_gates.Ket(0) >> discopy_gates.Measure(), "qubits alone"),
        (lambeq_gates.Ket(0) >> lambeq_gates.Rx(lambeq.Symbol("x")), "symbols"),
        (lambda angles, wires, layers: None, "must take the wires"),
        (lambda wires: qml.RY(torch.ones((), requires_grad=True), 0), "would not train"),
    ],
)
def test_a_bad_circuit_is_named(value, message):
    with pytest.raises(FunctorialError, match=f"'cats'.*{message}"):
        CircuitFunctor({"n": 1, "s": 1}, {"cats": value, "nap": [0, 0]})(p)


def test_mixed_circuits_train_fill_holes_and_are_saved(tmp_path):
    tiny = Grammar({"cats": "n", "fish": "n", "eat": "n.r s n.l"})
    X, settings = ["cats eat fish", "fish eat cats"], {"grammar": tiny, "random_state": 0}
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz="iqp", ancillas=1, discard=True, vectors=None)
    learn.Classifier(Q, epochs=40, **settings).fit(X, [0, 1]).save(tmp_path)
    assert learn.load(tmp_path).predict(X).tolist() == [0, 1]
    lm = learn.MissingWord(Q, epochs=40, **settings).fit(X[:1])
    guesses = dict(lm.top("cats eat ___"))
    traces = torch.stack([lm.functor_(tiny.parse(f"cats eat {w}")).trace().real for w in guesses])
    np.testing.assert_allclose(list(guesses.values()), traces.detach() / traces.sum().item(), 1e-3)
