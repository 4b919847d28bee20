"""The engine against the functor laws, DisCoPy and plain einsum."""

from math import prod

import numpy as np
import pytest
import torch
from diagrams import diagrams, einsum_arguments, n, noise, s, sentences, types
from discopy import tensor
from discopy.grammar.pregroup import Box, Cap, Cup, Diagram, Spider, Word
from hypothesis import given, settings
from hypothesis import strategies as st

from functorial import TensorFunctor
from functorial.syntax import as_parse

pytestmark = pytest.mark.usefixtures("executor")
OBS = st.sampled_from([{"n": 3, "s": 2, "p": 1}, {"n": (2, 3), "s": 2, "p": 2}])


def size(ob, wires):
    return prod(int(np.prod(ob[wire.name])) for wire in wires)


def functor(ob, complex_=False):
    return TensorFunctor(ob, lambda box: noise(box.name, [size(ob, box.legs)], complex_)).double()


def matrix(F, diagram):
    return F(diagram).reshape(size(F.get_params()["ob"], diagram.dom.inside), -1)


@given(diagrams(width=4, spiders=False), OBS, st.booleans())
def test_agrees_with_discopy(diagram, ob, complex_):
    oracle = tensor.Functor(
        lambda wire: tensor.Dim(*np.ravel(ob[wire.inside[0].name]).tolist()),
        lambda box: noise(box.name, [size(ob, (box.dom @ box.cod).inside)], complex_),
        dom=type("Pregroup", (), {"ob": type(n), "ar": Diagram}),
        dtype=complex,
    )
    value = functor(ob, complex_)(diagram)
    assert value.dim() == len(diagram.dom @ diagram.cod)
    np.testing.assert_allclose(value.flatten(), oracle(diagram).array.flatten(), atol=1e-9)


@given(diagrams(width=4), st.data(), OBS)
def test_composition(f, data, ob):
    g, F = data.draw(diagrams(dom=f.cod, width=4)), functor(ob, complex_=True)
    expected = matrix(F, f).cdouble() @ matrix(F, g).cdouble()
    torch.testing.assert_close(matrix(F, f >> g).cdouble(), expected)


@given(diagrams(width=2), diagrams(width=2), OBS)
def test_tensor_product(f, g, ob):
    F = functor(ob)
    torch.testing.assert_close(matrix(F, f @ g), torch.kron(matrix(F, f), matrix(F, g)))


@settings(max_examples=15)
@given(types(most=2), OBS)
def test_snakes_are_identities(x, ob):
    F, identity = functor(ob), torch.eye(size(ob, x.inside), dtype=torch.float64)
    left = Diagram.caps(x, x.l) @ x >> x @ Diagram.cups(x.l, x)
    right = x @ Diagram.caps(x.r, x) >> Diagram.cups(x, x.r) @ x
    assert matrix(F, left).equal(identity) and matrix(F, right).equal(identity)


def test_spiders_copy_merge_and_count():
    F = TensorFunctor({"n": 3}, {"a": [1, 2, 3], "b": [4, 5, 6]})
    a, b = Word("a", n), Word("b", n)
    assert F(a @ b >> Spider(2, 1, n)).tolist() == [4, 10, 18]
    assert F(a >> Spider(1, 2, n)).equal(torch.diag(torch.tensor([1.0, 2, 3])))
    assert F(a >> Spider(1, 0, n)) == 6 and F(Spider(0, 1, n)).tolist() == [1, 1, 1]
    assert F(Spider(0, 0, n)) == 3 and F(Cap(n, n.l) >> Cup(n, n.l)) == 3


def test_daggers_conjugate_and_transposes_do_not():
    f, F = Box("f", n @ s, n), functor({"n": 3, "s": 2}, complex_=True)
    torch.testing.assert_close(F(f.dagger()), F(f).permute(2, 0, 1).conj())
    torch.testing.assert_close(F(f.r), F(f).permute(2, 1, 0))
    torch.testing.assert_close(F(f.transpose()), F(f.r))


@given(diagrams(width=4), OBS)
def test_a_parse_s_own_diagram_has_its_value(diagram, ob):
    F = functor(ob)
    torch.testing.assert_close(F(as_parse(diagram).diagram), F(diagram))


@given(st.lists(sentences(), min_size=1, max_size=4), st.booleans(), st.sampled_from([3, 17]))
def test_a_batch_has_einsum_s_values_and_gradients(parses, complex_, dim):
    ob = {"n": dim, "s": 2} if all(len(p.boxes) < 4 for p in parses) else {"n": 3, "s": 2}
    values = {
        box: torch.tensor(noise(str(box), [ob[leg.name] for leg in box.legs], complex_))
        for parse in parses
        for box in parse.boxes
    }
    leaves = [value.requires_grad_() for value in values.values()]
    ours = TensorFunctor(ob, values)(parses)
    plain = torch.stack([torch.einsum(*einsum_arguments(p, values.get)) for p in parses])
    torch.testing.assert_close(ours, plain)
    seed = torch.tensor(noise("seed", ours.shape, complex_))
    torch.testing.assert_close(*(torch.autograd.grad(y, leaves, seed) for y in (ours, plain)))


@settings(max_examples=10)
@given(diagrams(width=3), st.booleans())
def test_gradcheck(diagram, complex_):
    ob = {"n": 2, "s": 2, "p": 1}
    boxes = [box for box in as_parse(diagram).boxes if box.kind != "spider"]
    leaves = [torch.tensor(noise(b.name, [size(ob, b.legs)], complex_)) for b in boxes]

    def evaluate(*values):
        return TensorFunctor(ob, dict(zip(boxes, values, strict=True)))(diagram)

    if leaves:
        assert torch.autograd.gradcheck(evaluate, [leaf.requires_grad_() for leaf in leaves])
