"""Channels against PennyLane's ``default.mixed`` and Qiskit Aer."""

import dataclasses
import itertools
import math
from functools import cache, reduce
from operator import matmul

import numpy as np
import pennylane as qml
import pytest
import torch
from diagrams import diagrams, noise
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit_oracle import aer_state

from functorial import ChannelFunctor, FunctorialError, Grammar, Parse
from functorial.core.edits import Edits
from functorial.process import Graph
from functorial.quantum import Hardware, Noise
from functorial.quantum.channel.boxes import Arity, transfer
from functorial.quantum.channel.runnable import graph_of, runnable
from functorial.quantum.channel.schedule import Node, schedule
from functorial.syntax import Box, Type, as_parse
from functorial.text import Story

pytestmark = pytest.mark.usefixtures("seeded")
tiny = Grammar({"cats": "n", "fish": "n", "raw": "n n.l", "eat": "n.r s n.l"})
p, q = tiny.parse("cats eat raw fish"), tiny.parse("fish eat cats")
bag, chain = Grammar.load("bag-of-words"), Grammar.load("word-sequence")
NOISE = Noise(one_qubit=0.01, two_qubit=0.05)


def box(name, dom, cod):
    return Parse.of(Box(name, Type(cod), Type(dom), "box"))


def mine(angles, wires, layers):
    shared = next(angles)
    for wire in wires:
        qml.Rot(next(angles), 0.3 - 2 * shared, 0.4, wire)
    for pair in itertools.pairwise(wires):
        qml.IsingXY(next(angles), pair)
        qml.CZ(pair)


def scrambled(**settings):
    """A functor whose angles are far from any start."""

    def angles(box):
        return noise(box.name, [transfer(Q.design, Arity.of(box)).parameters])

    Q = ChannelFunctor(ar=angles, **settings).double()
    return Q


def by_pennylane(Q, parse):
    """Every word on qubits of its own, with no scheduling and no reset."""
    process, n = parse.process, Q.qubits
    wires, partners, fresh = {}, process.partners, itertools.count()

    @qml.qnode(qml.device("default.mixed"))
    def state():
        for box, leg in zip(process.boxes, process.first_legs, strict=False):
            inputs = len(box.dom.atoms)
            entering = [wires[partners[leg + i]] for i in range(inputs)]
            entering = entering[::-1] if box.name.startswith("left") else entering
            own = [w for part in entering for w in part] or [next(fresh) for _ in range(n)]
            Q.design.queue(Arity(inputs), iter(math.tau * Q.angles(box.name, inputs).numpy()), own)
            for wire in [] if Q.design.coherent else own[:n]:
                qml.PhaseFlip(0.5, wire)
            wires[leg + inputs] = own[:n]
        return qml.density_matrix(wires[process.outputs[0]])

    return state()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"qubits": 1, "layers": 2},
        {"coherent": False, "layers": 2},
        {"qubits": 1, "ansatz": mine},
    ],
)
def test_states_are_pennylane_s(settings):
    Q = scrambled(**settings)
    np.testing.assert_allclose(Q(q), by_pennylane(Q, q), atol=1e-12)
    np.testing.assert_allclose(Q.probabilities(p), Q.to_pennylane(p)(), atol=1e-12)


@pytest.mark.parametrize(
    "settings", [{}, {"qubits": 1, "ansatz": mine}, {"qubits": 1, "ansatz": "iqp"}]
)
@pytest.mark.parametrize("max_qubits", [None, 6])
def test_noisy_states_are_aer_s(settings, max_qubits):
    Q = scrambled(hardware=Hardware(noise=NOISE), **settings)
    for parse in p, bag.parse("cats eat raw fish too"), chain.parse("cats eat"):
        state = aer_state(Q.to_qasm(parse, max_qubits), NOISE.one_qubit, NOISE.two_qubit)
        np.testing.assert_allclose(Q(parse), state, atol=1e-9)


@pytest.mark.parametrize("errors", [0.03, Noise(0.01, 0.05, readout=0.1)])
def test_a_noisy_device_measures_what_is_simulated(errors):
    Q = scrambled(qubits=1, hardware=Hardware(noise=errors))
    exact = Q.probabilities(p), Q.overlap(p, q)
    Q.hardware = Hardware("default.mixed", noise=errors)
    torch.testing.assert_close((Q.probabilities(p), Q.overlap(p, q)), exact)


def test_readout_errors_flip_bits():
    Q = scrambled()
    clean, flip = Q.probabilities(p).numpy(), np.array([[0.9, 0.1], [0.1, 0.9]])
    Q.hardware = Hardware(noise=Noise(readout=0.1))
    np.testing.assert_allclose(Q.probabilities(p), clean @ np.kron(flip, flip))


@pytest.mark.parametrize("device", [None, "default.qubit"])
def test_shots_approach_the_exact_results(device):
    Q = scrambled(qubits=1)
    exact = Q.probabilities(p), Q.overlap(p, q)
    Q.hardware = Hardware(device, shots=20_000)
    sampled = Q.probabilities(p), Q.overlap(p, q)
    torch.testing.assert_close(sampled, exact, atol=0.025, rtol=0)
    assert not torch.equal(sampled[0], exact[0])


def test_the_exported_circuit_resets_and_draws_itself():
    Q = scrambled(qubits=1, coherent=False)
    assert "reset q[" in Q.to_qasm(p) and "<svg" in Q.circuit(p)._repr_svg_()
    np.testing.assert_allclose(Q.to_pennylane(q, "default.qubit")(), Q.probabilities(q))
    with pytest.raises(FunctorialError, match="give shots"):
        Q.to_pennylane(chain.parse("a " * 20), "default.qubit")


def test_the_functor_s_laws():
    Q = scrambled()
    torch.testing.assert_close(Q(p @ q), torch.kron(Q(p), Q(q)))
    torch.testing.assert_close(Q([p, q]), torch.stack([Q(p), Q(q)]))
    torch.testing.assert_close(Q.overlap(p, q), (Q(p) @ Q(q)).trace().real)
    merge = box("join", "w w", "w")
    turns = math.tau * Q.angles("join", 2).numpy()
    unitary = qml.matrix(Q.design.queue, wire_order=range(4))(Arity(2), iter(turns), [0, 1, 2, 3])
    joint = unitary @ Q(p @ q).numpy() @ unitary.conj().T
    expected = np.einsum("ikjk->ij", joint.reshape(4, 4, 4, 4))
    np.testing.assert_allclose(Q(p.process @ q.process >> merge), expected, atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"ansatz": mine}])
def test_entangled_wires_are_aer_s(options):
    Q = scrambled(qubits=1, hardware=Hardware(noise=NOISE), **options)
    entities = q.process @ box("fox", "", "e") @ box("hen", "", "e") >> box("chase", "w e e", "e e")
    story = p.process @ entities >> box("ask", "w e e", "w") >> box("split", "w", "w w")
    state = aer_state(Q.to_qasm(story), NOISE.one_qubit, NOISE.two_qubit)
    np.testing.assert_allclose(Q(story), state, atol=1e-9)
    words = [Box.word(word, "w") for word in "abcde"]
    (scores,) = Q.score_words(Q.read_holes([story], [(0, 1)]), words)
    chances = Q.probabilities([story.replaced(1, word.name) for word in words])[:, 0, 0]
    assert np.corrcoef(scores, chances)[0, 1] == pytest.approx(1)
    assert Q.report(story).qubits <= 4


def relay(wires, pairs):
    """Entities on which a sentence acts for each pair, and a question about the first two."""
    follows = Grammar.load("english").parse("Ada follows Bob.")
    clusters = [[] for _ in range(wires)]
    for sentence, (one, other) in enumerate(pairs):
        clusters[one].append(4 * sentence)
        clusters[other].append(4 * sentence + 2)
    story = Story.from_parses([follows] * len(pairs), clusters)
    discards = [Parse.of(Box.spider(Type("e").atoms, ()))] * (wires - 2)
    return story, story >> reduce(matmul, discards, box("ask", "e e", "w"))


def test_the_light_cone_gives_the_partial_trace_of_the_whole_state():
    Q = scrambled(qubits=1, hardware=Hardware(noise=NOISE))
    story, asked = relay(4, [(2, 3), (1, 2), (3, 2), (0, 1), (2, 1), (3, 2)])
    kept = story >> box("ask", "e e", "w") @ box("ask", "e e", "w")
    expected = np.einsum("ikjk->ij", Q(kept).numpy().reshape(2, 2, 2, 2))
    np.testing.assert_allclose(Q(asked), expected, atol=1e-12)
    np.testing.assert_allclose(Q([asked, p, asked])[1:], torch.stack([Q(p), Q(asked)]), atol=1e-12)


def test_a_wide_story_is_read_where_its_light_cone_is_narrow():
    Q = scrambled(qubits=1)
    crowd = np.random.default_rng(0).permuted(np.tile(np.arange(2, 40), (300, 1)), axis=1)[:, :2]
    _, alone = relay(3, [(1, 2), (0, 1)])
    _, first = relay(40, [(1, 2), (0, 1), *crowd])
    _, last = relay(40, [*crowd, (1, 2), (0, 1)])
    torch.testing.assert_close(Q(first), Q(alone))
    with pytest.raises(FunctorialError, match=r"the joint state of a process needs .* GB"):
        Q(last)


def test_a_bag_has_no_order_and_any_text_has_a_state():
    Q = scrambled()
    torch.testing.assert_close(Q(bag.parse("a b c d e")), Q(bag.parse("d b e a c")))
    english = Grammar.load("english").parse_all(["", "Go!", "It rains. We stay. Why not?"])
    for parse in *english, bag.parse(""), Parse(["naps"], ["n.r s"]).coerced():
        assert Q.probabilities(parse).sum().item() == pytest.approx(1)


def test_edits_read_as_their_parses_do():
    Q, text = scrambled(hardware=Hardware(noise=NOISE)), "The film is not very good."
    edits = Edits.of(Grammar.load("english").parse(text), [[1], [3, 5], []], "so")
    torch.testing.assert_close(Q.read_edits(edits).features, Q.probabilities(edits.parses))


def test_gradcheck():
    Q = scrambled(qubits=1)
    boxes = list(dict.fromkeys(q.process.boxes))

    def chances(*angles):
        ar = {box.name: own for box, own in zip(boxes, angles, strict=True)}
        return ChannelFunctor(1, ar, hardware=Hardware(noise=NOISE)).probabilities(q)

    start = [Q.angles(box.name, len(box.dom.atoms)).requires_grad_() for box in boxes]
    assert torch.autograd.gradcheck(chances, start)


def test_holes_rank_words_by_the_chance_of_all_zeros():
    Q, words = scrambled(), [Box.word(word, "n") for word in "abcde"]
    for parse in p, chain.parse("cats eat raw fish"):
        position = [box.name for box in parse.boxes].index("cats")
        (scores,) = Q.score_words(Q.read_holes([q, parse], [(1, position)]), words)
        filled = [parse.replaced(position, word.name) for word in words]
        assert np.corrcoef(scores, Q.probabilities(filled)[:, 0])[0, 1] == pytest.approx(1)
    contexts = Q.read_holes([bag.parse("a m n"), bag.parse("z m n")], [(0, 0), (1, 0)])
    torch.testing.assert_close(*contexts)


def test_a_long_text_needs_few_qubits():
    Q, long = ChannelFunctor(qubits=1, vectors=None), chain.parse("so " * 1200)
    assert Q.probabilities(long).sum().item() == pytest.approx(1)
    report = Q.report(chain.parse("so " * 30))
    assert (report.qubits, report.postselected, report.survival) == (2, 0, 1)


def test_more_qubits_give_less_depth():
    Q, parse = ChannelFunctor(vectors=None), bag.parse("a b c d e f g h")
    reports = [Q.report(parse, most) for most in (None, 10, 16, 100)]
    assert [report.qubits for report in reports] == [8, 10, 16, 16] and Q.fewest_qubits(parse) == 8
    assert reports[0].depth > reports[1].depth > reports[2].depth
    with pytest.raises(FunctorialError, match="needs 8 qubits"):
        Q.report(parse, max_qubits=7)


TREES = st.recursive(st.just(()), lambda tree: st.lists(tree, min_size=1, max_size=3), max_leaves=6)


@settings(max_examples=30)
@given(TREES, st.integers(0, 3))
def test_a_timetable_is_sound_and_no_order_needs_fewer_wires(tree, more):
    nodes = []

    def add(branches):
        reads = list(map(add, branches))
        nodes.append(Node(reads, [len(nodes)], 1))
        return len(nodes) - 1

    @cache
    def fewest(held, done):
        """By trying every order."""
        ready = [i for i, node in enumerate(nodes) if i not in done and held >= set(node.reads)]
        after = [(held - set(nodes[i].reads) | {i}, done | {i}) for i in ready]
        return min((max(len(state[0]), fewest(*state)) for state in after), default=0)

    root, held = add(tree), {}
    most = fewest(frozenset(), frozenset()) + more
    steps, (output,) = schedule(nodes, [root], most if more else None)
    for node, registers in steps:
        assert [held.pop(own) for own in registers if own in held] == nodes[node].reads
        assert max(registers) < most
        held[registers[0]] = node
    assert held == {output: root}


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ChannelFunctor(qubits=7), "GB"),
        (lambda: ChannelFunctor(qubits=10**6), "GB"),
        (lambda: ChannelFunctor(ansatz="ghz"), "choose from"),
        (lambda: ChannelFunctor(ar={}, vectors={"a": [1]}), "no effect"),
        (lambda: ChannelFunctor(hardware="default.mixed"), "give a Hardware"),
        (lambda: scrambled()(Parse(list("abcdefghijkl"), ["n"] * 12)), "GB"),
        (lambda: scrambled()(p.bubble(torch.tanh)), "bubble"),
        (lambda: scrambled()([p, p @ q]), "open wires"),
        (
            lambda: scrambled()(p >> box("f", "s", "s " * 9) >> box("g", "s " * 9, "s")),
            "box on 9 wires",
        ),
        (lambda: scrambled(hardware=Hardware(shots=9)).read_holes([p], [(0, 0)]), "exact"),
        (lambda: Noise(two_qubit=2), "between 0 and 1"),
    ],
)
def test_what_cannot_be_done_is_refused(attempt, message):
    with pytest.raises(FunctorialError, match=message):
        attempt()


@settings(max_examples=40)
@given(
    st.lists(diagrams().map(as_parse), max_size=2),
    st.lists(st.text("abAB ", max_size=30), max_size=3),
)
def test_a_batch_shares_only_what_each_parse_would_make_alone(drawn, texts):
    spider = Parse.of(Box("", Type("s"), Type("s s"), "spider"))
    sentences = [grammar.parse(text) for text in texts for grammar in (bag, chain)]
    parses = [p, q, bag.parse("z y") @ bag.parse("b a"), q @ p >> spider, *drawn, *sentences]
    shared, alone = graph_of(parses), Graph.of(list(map(runnable, parses)))
    for field in dataclasses.fields(Graph):
        assert list(getattr(shared, field.name)) == list(getattr(alone, field.name))
