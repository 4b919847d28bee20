"""Amplitudes against lambeq and PennyLane."""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import lambeq
import numpy as np
import pennylane as qml
import pytest
import sympy
import torch
from diagrams import chain, diagrams, noise, sentences
from discopy.grammar.pregroup import Ty
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from lambeq.backend import grammar

from functorial import CircuitFunctor, FunctorialError, Grammar, Parse
from functorial.quantum import compiled, word
from functorial.syntax import as_parse
from functorial.syntax.rewrites import rewrite

LAMBEQ = {
    "iqp": lambeq.IQPAnsatz,
    "sim4": lambeq.Sim4Ansatz,
    "sim14": lambeq.Sim14Ansatz,
    "sim15": lambeq.Sim15Ansatz,
    "strongly-entangling": lambeq.StronglyEntanglingAnsatz,
}
ALL = ["ising", "ghz", *LAMBEQ]
OBS = st.sampled_from([{"n": a, "s": b, "p": 1} for a, b in [(1, 1), (2, 2), (2, 1), (1, 0)]])
p = Grammar({"cats": "n", "fish": "n", "eat": "n.r s n.l"}).parse("cats eat fish")


def random_functor(ob, ansatz, layers=1):
    counter = CircuitFunctor(ob, ansatz=ansatz, layers=layers, vectors=None).ar

    def angles(box):
        return noise(box.name, [counter.circuit(box).parameters])

    return CircuitFunctor(ob, angles, ansatz=ansatz, layers=layers).double()


@pytest.fixture(params=[6, 0], ids=["states", "gates"], scope="module")
def form(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word, "MAX_DENSE", request.param)
        word.word_circuit.cache_clear()
        yield
    word.word_circuit.cache_clear()


def to_lambeq(diagram):
    def ty(wires):
        return grammar.Ty().tensor([grammar.Ty(ob.name, z=ob.z) for ob in wires.inside])

    result = grammar.Id(ty(diagram.dom))
    for box, offset in zip(diagram.boxes, diagram.offsets, strict=True):
        dom, cod = ty(box.dom), ty(box.cod)
        make = {
            "Cup": lambda: grammar.Cup(dom[0], dom[1]),  # noqa: B023
            "Cap": lambda: grammar.Cap(cod[0], cod[1]),  # noqa: B023
            "Swap": lambda: grammar.Swap(dom[0], dom[1]),  # noqa: B023
        }.get(type(box).__name__)
        result = result.then_at(make() if make else grammar.Box(box.name, dom, cod), offset)
    return result


def by_lambeq(diagram, ob, ansatz, layers):
    circuit = LAMBEQ[ansatz]({grammar.Ty(k): v for k, v in ob.items()}, layers)(to_lambeq(diagram))
    symbols = list(circuit.free_symbols)
    values = [noise(s.name.split("_")[0], [200])[int(s.name.split("_")[-1])] for s in symbols]
    return circuit.lambdify(*symbols)(*values).eval()


def by_pennylane(circuit):
    @qml.qnode(qml.device("default.qubit", wires=circuit.postselected + circuit.outputs or 1))
    def state():
        circuit.queue()
        return qml.state()

    return circuit.scalar * state()[: 2 ** len(circuit.outputs)]


def assert_same(ours, theirs):
    np.testing.assert_allclose(np.ravel(ours), np.ravel(theirs), rtol=1e-9, atol=1e-12)


def test_the_published_example():
    angles = {"cats": [0.1, 0.2, 0.3], "eat": [0.4, 0.5], "fish": [0.6, 0.7, 0.8]}
    Q = CircuitFunctor({"n": 1, "s": 1}, angles, ansatz="iqp").double()
    expected = [-0.16823694 - 0.07890431j, -0.36137256 - 0.19778638j]
    np.testing.assert_allclose(Q(p), expected, atol=1e-8)
    np.testing.assert_allclose(Q.to_pennylane(p)(), [0.16906435, 0.83093565], atol=1e-8)


@pytest.mark.usefixtures("form")
@pytest.mark.parametrize("ansatz", LAMBEQ)
@settings(max_examples=10)
@given(st.one_of(sentences(3), diagrams(Ty(), 3, spiders=False)), OBS, st.integers(1, 2))
def test_amplitudes_are_lambeq_s(ansatz, diagram, ob, layers):
    diagram = diagram.diagram if isinstance(diagram, Parse) else diagram
    assume(diagram.boxes and ob["s"])
    assert_same(random_functor(ob, ansatz, layers)(diagram), by_lambeq(diagram, ob, ansatz, layers))


@pytest.mark.usefixtures("form")
@pytest.mark.parametrize("ansatz", ALL)
@settings(max_examples=20)
@given(st.one_of(sentences(4), diagrams(Ty(), 3)), OBS, st.integers(1, 2), st.booleans())
def test_amplitudes_are_pennylane_s_bent_or_not(ansatz, diagram, ob, layers, bend):
    Q = random_functor(ob, ansatz, layers)
    circuit = Q.circuit(diagram, bend)
    assume(circuit.qubits <= 14)
    assert_same(Q(diagram), by_pennylane(circuit))


@pytest.mark.usefixtures("form")
@pytest.mark.parametrize("ansatz", ALL)
def test_gradcheck(ansatz):
    ob = {"n": 1, "s": 2}
    start = [random_functor(ob, ansatz).angles(box.name, box.cod) for box in p.boxes]

    def amplitudes(*angles):
        return CircuitFunctor(ob, dict(zip(p.words, angles, strict=True)), ansatz=ansatz)(p)

    assert torch.autograd.gradcheck(amplitudes, [angles.requires_grad_() for angles in start])


@pytest.mark.parametrize("ansatz", ["ising", "ghz", "iqp", "sim14"])
def test_learnt_angles_are_the_ones_reported_and_a_batch_is_its_sentences(ansatz):
    wide = Parse(
        ["cats"] * 9 + ["herd"], ["n"] * 9 + ["n.r " * 9 + "s"], [(i, 17 - i) for i in range(9)]
    )
    parses, ob = [p, wide, chain(4), wide.replaced(9, "mind")], {"n": 1, "s": 1}
    Q = CircuitFunctor(ob, ansatz=ansatz).extend(parses[:2]).double()
    for parameter in Q.parameters():
        parameter.data.normal_(generator=torch.Generator().manual_seed(0))
    by_hand = CircuitFunctor(ob, lambda box: Q.angles(box.name, box.cod), ansatz=ansatz)
    torch.testing.assert_close(Q(parses), torch.stack([by_hand(parse) for parse in parses]))


@pytest.mark.parametrize("length", [26, 200, 500])
def test_long_sentences(length):
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz="iqp", vectors=None).extend(chain(length))
    probabilities = Q.probabilities(chain(length))
    assert probabilities.sum().item() == pytest.approx(1)
    grads = torch.autograd.grad(probabilities[0], list(Q.parameters()))
    assert all(grad.isfinite().all() and grad.any() for grad in grads)


def test_a_word_of_forty_qubits():
    parse = Parse(
        ["a"] * 39 + ["b"], ["n"] * 39 + ["n.r " * 39 + "s"], [(i, 77 - i) for i in range(39)]
    )
    Q = CircuitFunctor({"n": 1, "s": 1}, {"a": [0], "b": [0] * 40}).double()
    assert Q.plan(parse).largest <= 16
    np.testing.assert_allclose(Q(parse), [2**-20] * 2)


def mine(angles, wires, layers):
    shared = next(angles)
    for wire in wires:
        qml.Rot(next(angles), 0.3 - 2 * shared, next(angles), wire)
        qml.T(wire)
    for pair in pairwise(wires):
        qml.IsingXY(shared, pair)
        qml.CY(pair)


@pytest.mark.usefixtures("form")
def test_an_ansatz_of_one_s_own():
    Q = random_functor({"n": 2, "s": 1}, mine)
    assert len(Q.angles("cats", "n")) == 5
    assert_same(Q(p), by_pennylane(Q.circuit(p)))


@pytest.mark.parametrize(
    ("ansatz", "message"),
    [
        (lambda angles, wires, layers: qml.RX(next(angles) ** 2, wires[0]), "must be linear"),
        (lambda angles, wires, layers: qml.BitFlip(0.1, wires[0]), "not a unitary"),
        (lambda angles, wires, layers: qml.Hadamard(7), "acts on the wires"),
        ("qaoa", "choose from"),
    ],
)
def test_a_bad_ansatz_is_named(ansatz, message):
    with pytest.raises(FunctorialError, match=message):
        CircuitFunctor({"n": 1, "s": 1}, ansatz=ansatz)(p)


def test_words_that_lambeq_bent_keep_their_amplitudes():
    bent = lambeq.RemoveCupsRewriter()(to_lambeq(p.diagram))
    for ansatz in ALL:
        Q = random_functor({"n": 2, "s": 1}, ansatz)
        assert as_parse(bent) != p
        assert_same(Q(bent), Q(p))


SHAPES = Grammar(
    {"N": "n", "A": "n n.l", "the": "n n.l", "V": "n.r s n.l"}
    | {"that": ["n.r n s.l n", "n.r n n.l.l s.l"]},
    sentence=["s", "n"],
)


@pytest.mark.parametrize(
    "text",
    ["N V N", "A N V N", "N V A N", "A N V A N", "N that V N", "N that N V", "the N V the A N"],
)
@pytest.mark.parametrize("ob", [{"n": 1, "s": 1}, {"n": 1, "s": 0}])
def test_no_more_qubits_than_lambeq_s(text, ob):
    """These are all the shapes of the MC and RP sets, and one with determiners."""
    parse, Q = SHAPES.parse(text), random_functor(ob, "iqp")
    rules = lambeq.Rewriter(["determiner", "subject_rel_pronoun", "object_rel_pronoun"])
    diagram = to_lambeq(parse.diagram)
    for ours, theirs in (parse, diagram), (rewrite(parse), rules(diagram).normal_form()):
        ansatz = lambeq.IQPAnsatz({grammar.Ty(name): n for name, n in ob.items()}, 1)
        circuit = ansatz(lambeq.RemoveCupsRewriter()(theirs))
        kinds = [type(box).__name__ for box in circuit.boxes]
        report = Q.report(ours)
        assert report.qubits <= kinds.count("Ket") and report.postselected <= kinds.count("Bra")
        assert_same(Q(ours), by_pennylane(Q.circuit(ours)))


def test_a_tree_takes_a_qubit_for_each_wire():
    parse = rewrite(Grammar.load("english").parse("The otter eats a fresh clam."))
    report = CircuitFunctor({"n": 1, "s": 1}, vectors=None).report(parse)
    assert (report.qubits, report.postselected) == (4, 3)


def test_a_coupling_passes_on_mutes_or_negates():
    parse = Parse(["not", "good"], ["s s.l", "s"], [(1, 2)])
    for coupling, expected in (0, [0.25, 0.75]), (0.25, [0.5, 0.5]), (0.5, [0.75, 0.25]):
        Q = CircuitFunctor({"s": 1}, {"not": [0, coupling], "good": [1 / 12]})
        np.testing.assert_allclose(Q.probabilities(parse), expected, atol=1e-6)


@pytest.mark.usefixtures("form")
@pytest.mark.parametrize("ansatz", ["iqp", "ghz"])
def test_formulas_and_their_derivatives(ansatz):
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz=ansatz, vectors=None)
    angles = {
        w: random_functor({"n": 1, "s": 1}, ansatz).angles(w, t)
        for w, t in zip(p.words, p.types, strict=True)
    }
    point = {
        sympy.Symbol(f"{w}_{i}", real=True): x
        for w in angles
        for i, x in enumerate(angles[w].tolist())
    }
    amplitude = Q.set_params(ar=angles | {"eat": angles["eat"].requires_grad_()})(p)[1]
    formula = Q.symbolic(p)[1]
    assert complex(formula.subs(point)) == pytest.approx(amplitude.item())
    slope = complex(formula.diff(sympy.Symbol("eat_1", real=True)).subs(point))
    assert slope.real == pytest.approx(
        torch.autograd.grad(amplitude.real, angles["eat"])[0][1].item()
    )


def test_threads_trace_their_own_gates():
    def slow(angles, wires, layers):
        for wire in list(wires) * layers:
            time.sleep(0.001)  # lets the other threads in
            qml.RY(next(angles), wire)

    def gates(layers):
        return random_functor({"n": 1, "s": 1}, slow, layers).report(p).gates

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(gates, [1, 2, 3, 4])) == [5, 10, 15, 20]


@pytest.mark.parametrize("ansatz", ["iqp", "ising", "sim14"])
@pytest.mark.parametrize(("layers", "ancillas"), [(0, 0), (2, 1)])
def test_the_compiled_circuits_are_those_of_torch(ansatz, layers, ancillas, monkeypatch):
    parses = [p, Parse(["naps"], ["n.r s"]).coerced(), Parse.merged([p, p])]
    Q = CircuitFunctor({"n": 1, "s": 1}, ansatz=ansatz, layers=layers, ancillas=ancillas)
    weights, results = list(Q.extend(parses).double().parameters()), []
    for work in np.inf, 0:
        monkeypatch.setattr(compiled, "TORCH_WINS", work)
        values = Q(parses)
        loss = (values * torch.tensor([1 + 2j, 3 - 1j])).real.sum()
        results.append([values, *torch.autograd.grad(loss, weights)])
    torch.testing.assert_close(*results)
