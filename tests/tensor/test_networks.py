"""Encoding networks are exact functors."""

import pytest
import torch
from diagrams import diagrams, einsum_arguments, sentences
from hypothesis import given, settings
from hypothesis import strategies as st

from functorial import Grammar, Parse, TensorFunctor, learn
from functorial.tensor import EncodingNetwork

OBS = st.sampled_from([{"n": 3, "s": 3, "p": 3}, {"n": (2, 2), "s": 2, "p": 1}])


def random_functor(ob, diagrams):
    F = TensorFunctor(ob, EncodingNetwork(hidden=4, vectors=None)).extend(diagrams).double()
    generator = torch.Generator().manual_seed(0)
    for parameter in F.parameters():
        parameter.data.normal_(0, 0.5, generator=generator)
    return F


@given(sentences(), st.sampled_from([2, 3]))
def test_a_sentence_is_the_einsum_of_its_words(parse, s):
    F = random_functor({"n": 3, "s": s}, parse)
    arguments = einsum_arguments(parse, lambda box: F.word(box.name, box.cod))
    torch.testing.assert_close(F(parse), torch.einsum(*arguments))


@settings(max_examples=30)
@given(diagrams(width=3), st.data(), OBS)
def test_composition_and_tensor_product(f, data, ob):
    g = data.draw(diagrams(dom=f.cod, width=3))
    F = random_functor(ob, [f, g])
    torch.testing.assert_close(F(f >> g), torch.tensordot(F(f), F(g), len(f.cod)))
    assert F(f @ g).square().sum().item() == pytest.approx((F(f).norm() * F(g).norm()).item() ** 2)


@given(sentences(), st.data())
def test_a_context_does_not_know_the_hidden_word(parse, data):
    position = data.draw(st.integers(0, len(parse.boxes) - 1))
    pair = [parse, parse.replaced(position, "other")]
    F = random_functor({"n": 3, "s": 3}, pair)
    ((_, (contexts, log_scale)),) = F.contexts(pair, [(0, position), (1, position)]).values()
    (rows,) = F.rows([[p.boxes[position] for p in pair]])
    assert contexts[0].equal(contexts[1])
    torch.testing.assert_close(rows @ contexts[0] * log_scale[0].exp(), F(pair).sum(dim=1))


def test_no_step_of_an_english_sentence_is_cubic():
    text = "The otters that we saw will not eat very old clams in the river, and they swim away."
    plan = TensorFunctor({"n": 256, "s": 256}, EncodingNetwork()).plan(
        Grammar.load("english").parse(text)
    )
    assert plan.multiplications < 30 * 256**2


def test_holes_have_one_recipe_at_any_size_and_pairs_that_of_texts():
    hints = TensorFunctor({"s": 2}, EncodingNetwork(vectors=None)).hints
    assert hints.few_holes == hints.holes and hints.holes.dropout and hints.pairs is None


def test_a_language_model_s_functor_starts_a_classifier_and_unseen_words_have_meanings(tmp_path):
    F = TensorFunctor({"n": 16, "s": 16}, EncodingNetwork())
    texts = ["a great film", "an awful film", "a superb plot", "a terrible plot"]
    lm = learn.MissingWord(F, epochs=10, random_state=0).fit(texts)
    assert lm.transform(texts).shape == (4, 16) and lm.similarity(
        texts[0], texts[0]
    ) == pytest.approx(1)
    clf = learn.Classifier(lm.functor_, random_state=0).fit(texts, ["good", "bad"] * 2)
    clf.save(tmp_path)
    unseen = ["a wonderful film", "a horrible film"]
    # Four examples fix the direction from bad to good, and not where the boundary lies.
    wonderful, horrible = learn.load(tmp_path).predict_proba(unseen)[:, 1]
    assert wonderful > horrible + 0.1
    assert clf.predict_proba(unseen)[:, 1].tolist() == pytest.approx([wonderful, horrible])
    assert lm.functor_.set_params(ar__rank=5).rows([Parse(["x"], ["n"]).boxes])[0].shape == (1, 5)
