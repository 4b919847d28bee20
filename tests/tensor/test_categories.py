"""Other semirings, density matrices and bubbles."""

from itertools import product

import numpy as np
import pytest
import torch
from diagrams import einsum_arguments, noise, sentences
from discopy.grammar.pregroup import Cup, Spider, Ty
from hypothesis import given, settings
from hypothesis import strategies as st

from functorial import FunctorialError, Grammar, Parse, TensorFunctor, learn
from functorial.tensor import DensityFunctor, Semiring

OB = {"n": 2, "s": 2}
n, s = Ty("n"), Ty("s")
tiny = Grammar(
    {"cats": "n", "mice": "n", "pets": "n", "who": "s s.l n", "chase": "n.r s n.l", "nap": "n.r s"}
)


def shape(box):
    return [OB[leg.name] for leg in box.legs]


def by_enumeration(parse, tensor_of, times, total):
    """Go through every assignment of values to the wires."""
    *terms, (output,) = einsum_arguments(parse, tensor_of)
    found = [[], []]
    for values in product(range(2), repeat=len(parse.cups) + 1):
        entries = [
            t[tuple(values[i] for i in wires)]
            for t, wires in zip(terms[::2], terms[1::2], strict=True)
        ]
        found[values[output]].append(times(entries))
    return [total(row) for row in found]


@settings(max_examples=25)
@given(sentences(5))
@pytest.mark.parametrize(
    ("semiring", "entries", "times", "total"),
    [
        ("relations", lambda x: x > -0.3, all, any),
        ("max-product", abs, np.prod, max),
        (Semiring(torch.add, lambda rows: rows.amin(1), np.inf, 0), abs, sum, min),
    ],
)
def test_against_enumeration(semiring, entries, times, total, parse):
    def tensor_of(box):
        return entries(noise(str(box), shape(box)))

    value = TensorFunctor(OB, tensor_of, semiring=semiring).double()(parse)
    np.testing.assert_allclose(value, by_enumeration(parse, tensor_of, times, total))


def test_relations_answer_questions():
    facts = {"cats": [1, 0], "mice": [0, 1], "chase": [[0, 1], [0, 0]]}
    F = TensorFunctor({"n": 2, "s": 1}, facts, semiring="relations")
    assert F(tiny.parse_all(["cats chase mice", "mice chase cats"])).tolist() == [[True], [False]]
    assert F(Parse(["chase", "mice"], ["n.r s n.l", "n"], [(2, 3)])).tolist() == [[True], [False]]


@given(sentences(4), st.booleans())
def test_pure_words_give_the_outer_product_of_the_tensor_functor_s_value(parse, whole):
    def tensor_of(box):
        return noise(str(box), shape(box), complex_=True)

    parse = parse if whole else Parse(parse.words[:2], parse.types[:2])
    vector = TensorFunctor(OB, tensor_of).double()(parse).flatten()
    torch.testing.assert_close(
        DensityFunctor(OB, tensor_of).double()(parse), torch.outer(vector, vector.conj())
    )


def test_entailment_lifts_from_words_to_sentences():
    words = {
        "cats": [1, 0],
        "pets": np.diag([0.25, 0.75]),
        "nap": [[1, 0, 0, 0], [0] * 4, [0] * 4, [0, 0, 0, 1]],
    }
    F = DensityFunctor(OB, words)
    narrow, wide = tiny.parse_all(["cats nap", "pets nap"])
    assert (F.entailment(narrow, wide), F.entailment(wide, narrow), F.entailment(wide, wide)) == (
        0.25,
        0,
        1,
    )
    with pytest.raises(FunctorialError, match="not positive semidefinite"):
        DensityFunctor(OB, {"cats": [[1, 2], [2, 1]]}).word("cats", "n")


def test_a_bubble_inside_a_diagram_has_its_function_s_value_and_gradients():
    subject = Parse(["cats"], ["n"]) @ Parse(["mice"], ["n"]) >> Spider(2, 1, n)
    inner = subject.bubble(lambda x: x.softmax(dim=0), "softmax") @ Parse(["nap"], ["n.r s"])
    diagram = (inner >> Cup(n, n.r) @ s).bubble(torch.tanh)
    F = TensorFunctor(OB).extend(diagram).double()
    cats, mice, nap = map(F.word, ["cats", "mice", "nap"])
    ours, expected = F([diagram, diagram])[1], ((cats * mice).softmax(dim=0) @ nap).tanh()
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(y[0], list(F.parameters())) for y in (ours, expected))
    )
    assert ">softmax<" in diagram._repr_svg_()
    with pytest.raises(FunctorialError, match="gives 1 numbers"):
        F(subject.bubble(torch.sum) @ subject)


@pytest.mark.parametrize("max_dense", [512, 0])
def test_the_missing_word_model_runs_as_a_diagram(max_dense):
    texts = ["cats chase mice", "pets chase cats"]
    lm = learn.MissingWord(
        TensorFunctor(OB, max_dense=max_dense),
        grammar={"cats": "n", "mice": "n", "pets": "n", "chase": "n.r s n.l", "see": "n.r s n.l"},
        epochs=5,
    ).fit(texts)
    for text, type_ in ("cats chase ___", "n"), ("cats ___ mice", "n.r s n.l"):
        chances = dict(
            zip(lm.candidates_[type_], lm.functor_(lm.diagram(text)).tolist(), strict=True)
        )
        assert chances == pytest.approx(dict(lm.top(text)), abs=1e-5)
    assert ">softmax<" in lm.diagram(text)._repr_svg_()


def test_nearest_words():
    F = TensorFunctor({"n": 8, "s": 1})
    texts = Grammar.load("animals").corpus()[0]
    lm = learn.MissingWord(F, grammar="animals", epochs=40, random_state=0).fit(texts)
    (word, cosine), *_ = lm.functor_.nearest("clams")
    assert word == "crabs" and 0 < cosine <= 1
