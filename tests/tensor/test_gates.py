"""The default tensors: a bag of words with gates."""

import itertools

import numpy as np
import pytest
import torch

from functorial import FunctorialError, Grammar, Parse, TensorFunctor, learn


def test_closed_gates_are_the_bag_of_words():
    text = "the actors who loved the story were not bad , and it shows ."
    english, bag = (Grammar.load(name).parse(text) for name in ("english", "bag-of-words"))
    F = TensorFunctor({"n": 2, "s": 2}, leak=0).extend([english, bag]).double()
    for table in F.ar.own, F.ar.shared:
        for weights in table.parameters():
            weights.data.round_()  # without the noise that they start with
    for weights in F.ar.words.parameters():
        weights.data.uniform_(-0.3, 0.3)
    torch.testing.assert_close(F(english), F(bag))


@pytest.mark.parametrize("size", [2, 3])
def test_a_gate_opens_by_the_wires_that_disagree(size):
    verb = TensorFunctor({"n": size, "s": size}, leak=0.1).word("eat", "n.r s n.l")
    for entry in itertools.product(range(size), repeat=3):
        others = 3 - max(map(entry.count, entry))
        assert verb[entry].item() == pytest.approx((0.1 / (size - 1)) ** others, rel=1e-5)


def test_learnt_gates_favour_no_value_of_a_wire():
    F = TensorFunctor({"n": 3, "s": 3}).extend(Parse(["eat"], ["n.r s n.l n"]))
    for weights in F.ar.shared.parameters():
        weights.data.round_()
    for weights in F.ar.gates.parameters():
        weights.data.normal_()
    verb, order = F.word("unseen", "n.r s n.l n"), torch.tensor([2, 0, 1])
    torch.testing.assert_close(verb, verb[order][:, order][:, :, order][:, :, :, order])
    assert len(verb.unique()) > 8
    with pytest.raises(FunctorialError, match="leak is 1"):
        TensorFunctor({"s": 2}, leak=1)


def test_what_gates_cannot_say_is_learnt_after_the_first_stage():
    nouns = [f"n{i}" for i in range(12)]
    grammar = Grammar(dict.fromkeys(nouns, "n") | dict.fromkeys(["like", "unlike"], "n.r s n.l"))
    rows = list(itertools.product(range(12), ["like", "unlike"], range(12)))
    texts = [f"n{i} {verb} n{j}" for i, verb, j in rows]
    labels = [(i if verb == "like" else j) % 2 for i, verb, j in rows]
    moved = []

    def note(model, record):
        moved.append(next(model.functor_.ar.own.parameters()).detach().clone())

    F = TensorFunctor({"n": 2, "s": 2})
    clf = learn.Classifier(F, grammar=grammar, callbacks=[note], random_state=0).fit(texts, labels)
    np.testing.assert_array_equal(moved[0], moved[7])
    assert (moved[7] != moved[8]).any() and clf.score(texts, labels) == 1
