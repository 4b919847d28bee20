"""Long sentences, and jobs that are too large."""

import math

import pytest
import torch
from diagrams import chain

from functorial import FunctorialError, Grammar, Parse, PhraseFunctor, TensorFunctor
from functorial.core import scratch


def scaling(factor):
    adjectives = {f"very{i}": [[factor, 0], [0, factor]] for i in range(7)}
    return TensorFunctor({"n": 2, "s": 2}, adjectives | {"otters": [1, 3], "swim": [1, 0, 0, 1]})


@pytest.mark.usefixtures("executor")
@pytest.mark.parametrize("factor", [0.25, 4.0, 2.0**-100, 2.0**100])
def test_scaled_values_are_exact_at_500_words(factor):
    values, log_scale = scaling(factor).scaled(chain(500))
    assert values[1] == 3 * values[0]
    assert math.log(values[0]) + log_scale.item() == pytest.approx(
        498 * math.log(factor), rel=1e-12
    )
    with pytest.raises(FunctorialError, match=r"torch.float32 cannot hold; use `scaled`"):
        scaling(factor)(chain(500))


@pytest.mark.usefixtures("executor")
def test_a_value_in_range_is_given_whole():
    assert scaling(0.25)(chain(52)).tolist() == [2.0**-100, 3 * 2.0**-100]
    assert scaling(0)(chain(500)).tolist() == [0, 0]


def test_a_plan_reports_its_cost():
    F = TensorFunctor({"n": 10, "s": 3}, form="dense")
    plan = F.plan(Parse(["a", "b", "c"], ["n", "n.r s n.l", "n"], [(0, 1), (3, 4)]))
    assert (plan.multiplications, plan.largest, plan.rounds) == (300 + 30, 300, 2)
    assert plan.memory == 10 + 300 + 10 + 30 + 3


def test_a_chain_is_contracted_by_vectors_and_a_bag_in_few_rounds():
    assert TensorFunctor({"n": 10, "s": 1}).plan(chain(100)).multiplications == 98 * 100 + 10
    bag = TensorFunctor({"s": 2}).plan(Grammar.load("bag-of-words").parse("word " * 20_000))
    assert bag.multiplications == 2 * 19_999 and bag.rounds < 40


@pytest.mark.parametrize("wires", [4, 30])
def test_a_word_that_cannot_fit_is_refused_by_name(wires):
    nouns = ["otters"] * wires
    parse = Parse(
        [*nouns, "juggle"],
        ["n"] * wires + ["n.r " * wires + "s"],
        [(i, 2 * wires - 1 - i) for i in range(wires)],
    )
    F = TensorFunctor({"n": 2000, "s": 2}, form="dense")
    for job in F, F.extend:
        with pytest.raises(FunctorialError, match=r"'juggle'.*form='cp'"):
            job(parse)
    assert not F.vocabulary
    assert F.set_params(form="cp", rank=2).scaled(parse).values.shape == (2,)


@pytest.mark.parametrize("functor", [TensorFunctor({"s": 2}), PhraseFunctor(width=2)])
def test_a_stream_of_new_words_is_forgotten_and_keeps_its_values(functor, monkeypatch):
    parses = Grammar.load("word-sequence").parse_all(f"otters eat w{i}" for i in range(60))
    expected = [functor.extend(parses[:5])(parse) for parse in parses]
    monkeypatch.setattr(scratch, "UNKNOWN_WORDS", 10)
    torch.testing.assert_close([functor(parse) for parse in parses], expected)
    is_phrase = isinstance(functor, PhraseFunctor)
    assert (functor.embedding.remembered if is_phrase else len(functor._compiler._pieces)) < 25
