import pytest
import torch
from diagrams import chain, sentences
from hypothesis import given, settings
from hypothesis import strategies as st

from functorial import TensorFunctor

pytestmark = pytest.mark.usefixtures("executor")
FORMS = st.sampled_from(["dense", "cp", "mps", "spider"])


def random_functor(parses, form):
    F = TensorFunctor({"n": 3, "s": 2}, form=form, max_dense=4).extend(parses).double()
    generator = torch.Generator().manual_seed(0)
    for parameter in F.parameters():
        parameter.data.normal_(0, 0.5, generator=generator)
    return F


def closed_by_contexts(F, parses, effect):
    """For each word in turn, its context times its own tensor."""
    boxes, values = [box for parse in parses for box in parse.boxes], {}
    for holes, (contexts, log_scale) in F.contexts(parses, effect=effect).values():
        (rows,) = F.rows([[boxes[hole] for hole in holes]])
        values |= zip(holes, (contexts * rows).sum(dim=1) * log_scale.exp(), strict=True)
    return torch.stack([values[hole] for hole in range(len(boxes))])


@settings(max_examples=25)
@given(st.lists(sentences(), min_size=1, max_size=3), FORMS)
def test_a_context_times_its_word_is_the_sentence(parses, form):
    F, effect = random_functor(parses, form), torch.tensor([0.3, -2.0], dtype=torch.float64)
    ours = closed_by_contexts(F, parses, effect)
    whole = (F(parses) @ effect).repeat_interleave(torch.tensor([len(p.boxes) for p in parses]))
    torch.testing.assert_close(ours, whole)
    weights = torch.linspace(-1, 2, len(ours), dtype=torch.float64)
    parameters = list(F.parameters())
    torch.testing.assert_close(
        *(torch.autograd.grad(y @ weights, parameters) for y in (ours, whole))
    )


@settings(max_examples=25)
@given(sentences(), FORMS, st.data())
def test_a_context_does_not_know_the_hidden_word(parse, form, data):
    position = data.draw(st.integers(0, len(parse.boxes) - 1))
    pair = [parse, parse.replaced(position, "other")]
    contexts = random_functor(pair, form).contexts(pair, [(0, position), (1, position)])
    ((_, (values, log_scale)),) = contexts.values()
    assert values[0].equal(values[1]) and log_scale[0] == log_scale[1]


def test_contexts_are_exact_in_a_long_sentence():
    parse = chain(500)
    F = random_functor([parse], "dense")
    torch.testing.assert_close(
        closed_by_contexts(F, [parse], None), F(parse).sum().expand(500), rtol=1e-7, atol=0
    )
