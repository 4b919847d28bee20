import copy
import pickle

import numpy as np
import pytest
import sympy
import torch
from diagrams import einsum_arguments, n, s, sentences
from discopy.grammar.pregroup import Box, Word
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from functorial import FunctorialError, Grammar, Parse, TensorFunctor

tiny = Grammar({"otters": "n", "clams": "n", "kelp": "n", "eat": ["n.r s n.l", "n.r s"]})
p, q, unseen = tiny.parse_all(["otters eat clams", "clams eat", "otters eat kelp"])
OB = {"n": 2, "s": 1}


def test_by_hand_nothing_is_truncated_and_the_typed_entry_wins():
    ar = {"otters": [0.5, 0], "clams": [0, 1], "eat": [7, 9], ("eat", "n.r s n.l"): [0, 1, 0, 0]}
    assert TensorFunctor(OB, ar)([p, q]).tolist() == [[0.5], [9]]


def test_by_hand_with_discopy_s_keys():
    F = TensorFunctor({n: 2, s: 1}, {Word("a", n): [1, 2], Box("f", n @ n, s): [1, 0, 0, 1]})
    assert F(Word("a", n) @ Word("a", n) >> Box("f", n @ n, s)) == 5


@pytest.mark.parametrize(
    ("ar", "message"),
    [
        ({"otters": [1, 0], "eat": [1] * 4}, "no value for 'clams' of type 'n'"),
        ({"otters": [1, 0], "clams": [1], "eat": [1] * 4}, r"'clams'.*shape \(1,\).*\(2,\)"),
        ({"otters": [1, 0], "clams": "ab", "eat": [1] * 4}, "'clams'.*not an array"),
        ({"otters": [1, 0], "clams": [1, [2]], "eat": [1] * 4}, "'clams'.*not an array"),
        ({"otters": [1, 0], "clams": [1, None], "eat": [1] * 4}, "'clams'.*not an array"),
    ],
)
def test_a_bad_value_is_named(ar, message):
    with pytest.raises(FunctorialError, match=message):
        TensorFunctor(OB, ar)(p)


def test_swapped_axes_are_refused():
    with pytest.raises(FunctorialError, match=r"shape \(3, 2\), but needs \(2, 3\)"):
        TensorFunctor({"n": 2, "s": 3}, {"eat": np.ones((3, 2))}).word("eat", "n.r s")


def test_missing_dimensions_are_listed_with_their_words():
    parse = Parse(["to", "of", "up"], ["p", "p n", "q"])
    for job in TensorFunctor(OB), TensorFunctor(OB).extend:
        with pytest.raises(FunctorialError, match="'p', used by 'to', 'of'; 'q', used by 'up'"):
            job(parse)


@pytest.mark.parametrize("ob", [{"n": 0}, {"n": 2.5}, {"n": "2"}, {"n": (2, -1)}, [2]])
def test_bad_dimensions(ob):
    with pytest.raises(FunctorialError):
        TensorFunctor(ob)


def test_a_batch_of_two_types_is_refused_even_at_equal_sizes():
    phrase = Parse(["eat", "clams"], ["n.r s n.l", "n"], [(2, 3)])
    with pytest.raises(FunctorialError, match=r"row 1 is <Parse 'eat clams': n.r s>"):
        TensorFunctor({"n": 1, "s": 2})([q, phrase])


def test_coercion_and_merging_have_values_by_hand_too():
    F = TensorFunctor({"n": 2, "s": 2}, {"kelp": [2, 3], "clams": [5, 7]})
    nouns = [Parse([word], ["n"]) for word in ("kelp", "clams")]
    assert F([Parse.merged(nouns), Parse.merged([])]).tolist() == [[10, 21], [1, 1]]


def test_symbols_give_a_formula():
    a, b, x = sympy.symbols("a b x")
    F = TensorFunctor(OB, {"otters": [a, b], "clams": [1, 2], "eat": [[x, 1], [0, x**2]]})
    (formula,) = F(p)
    assert sympy.expand(formula) == a * x + 2 * a + 2 * b * x**2
    assert formula.diff(x) == a + 4 * b * x


def test_parameters_given_by_hand_are_the_functor_s():
    otters = torch.nn.Parameter(torch.tensor([1.0, 2.0]))
    F = TensorFunctor(OB, {"otters": otters, "clams": [3, 4], "eat": torch.eye(2)})
    F(p).backward()
    assert list(F.parameters()) == [otters] and otters.grad.tolist() == [3, 4]


def test_constants_follow_double():
    F = TensorFunctor(
        OB, {"otters": [0.1j, 0], "clams": torch.tensor([1j, 0]), "eat": [1, 0, 0, 0]}
    )
    assert F(p).dtype == torch.complex64
    assert F.double()(p).item() == -0.1 and torch.get_default_dtype() == torch.float32


@given(sentences(), st.sampled_from(["cp", "mps", "spider"]))
def test_a_factorised_sentence_is_the_einsum_of_its_words(parse, form):
    F = TensorFunctor({"n": 3, "s": 2}, form=form, max_dense=0).extend(parse).double()
    for parameter in F.parameters():
        parameter.data.normal_(generator=torch.Generator().manual_seed(0))
    arguments = einsum_arguments(parse, lambda box: F.word(box.name, box.cod))
    torch.testing.assert_close(F(parse), torch.einsum(*arguments))


def test_the_rows_of_an_encoding_matrix_are_its_words():
    F = TensorFunctor({"n": 3, "s": 2}).extend([p, q, unseen])
    assert F.words("n") == ["clams", "kelp", "otters"]
    assert F.matrix("n")[2].equal(F.word("otters"))
    assert F.matrix("n.r s n.l")[0].equal(F.word("eat", "n.r s n.l").flatten())
    with pytest.raises(FunctorialError, match="give a type for 'eat'"):
        F.word("eat")


def test_extend_adds_parameters_and_changes_none():
    F = TensorFunctor(OB).extend(p)
    before, value, fallback = list(F.parameters()), F(p), F(unseen)
    assert list(F.parameters()) == before
    F.extend([p, unseen])
    assert set(before) < set(F.parameters()) and F(p).equal(value) and F(unseen) != fallback
    F([p, unseen]).sum().backward()
    assert not any(parameter.grad.is_sparse for parameter in F.parameters())


def test_unseen_words_and_types_follow_training():
    F = TensorFunctor(OB).extend(p)
    before = F.word("kelp", "n"), F.word("eat", "n.r s")
    F(p).sum().backward()
    torch.optim.SGD(F.parameters(), 0.1).step()
    assert not F.word("kelp", "n").equal(before[0])
    assert not F.word("eat", "n.r s").equal(before[1])


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, clone, lambda F: pickle.loads(pickle.dumps(F))]
)
def test_copies_give_the_same_values(duplicate):
    F = TensorFunctor(OB).extend(p)
    value = F([p, q])
    assert duplicate(F)([p, q]).equal(value)


def test_changing_a_setting_rebuilds_the_weights_and_a_bad_one_loses_nothing():
    F = TensorFunctor(OB).extend(p).double()
    value = F(p)
    with pytest.raises(FunctorialError, match="form is 'cube'"):
        F.set_params(form="cube")
    assert F(p).equal(value)
    assert F.set_params(ob={"n": 5, "s": 2}) is F and F.get_params()["ob"] == {"n": 5, "s": 2}
    assert F.matrix("n").shape == (2, 5) and F(p).dtype == torch.float64


def test_weights_load_only_into_their_own_vocabulary_and_settings():
    F = TensorFunctor(OB).extend(p).extend(q)
    empty = TensorFunctor(OB)
    empty.load_state_dict(F.state_dict())
    assert empty([p, q]).equal(F([p, q]))
    with pytest.raises(FunctorialError, match="lack 'kelp: n' and add 'clams: n'"):
        TensorFunctor(OB).extend(unseen).load_state_dict(TensorFunctor(OB).extend(p).state_dict())
    with pytest.raises(
        FunctorialError, match="for form='cp', but this TensorFunctor has form='mps'"
    ):
        TensorFunctor(OB, form="mps").load_state_dict(F.state_dict())
