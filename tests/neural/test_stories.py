import numpy as np
import pytest
import torch

from functorial import (
    ChannelFunctor,
    CircuitFunctor,
    FunctorialError,
    Grammar,
    NeuralFunctor,
    Parse,
    TensorFunctor,
)
from functorial.core import ragged
from functorial.neural.wires import Steps, run
from functorial.syntax import Box, Type, as_parse
from functorial.text import Story

GRAMMAR = Grammar.load("discocirc")
FOX = GRAMMAR.parse("A fox found a hen. It chased her.")
GIFT = GRAMMAR.parse("Ada gave a pen to Bob. Oh well. He lost it.")


@pytest.fixture(scope="module")
def F():
    return NeuralFunctor(dim=8).extend([FOX, GIFT]).eval()


def random_steps():
    acts = [[0, 1], [2], [1, 2, 0], [1, 0]]
    kinds, sizes = np.array([1, 0, 2, 1]), np.array([1, 2, 3])
    firsts = ragged.starts(sizes**2)[kinds], ragged.starts(sizes)[kinds]
    generator = torch.Generator().manual_seed(0)
    shapes = (4, 2, 3), (14, 2, 2), (6, 2, 3)
    tensors = [
        0.4 * torch.randn(shape, generator=generator, dtype=torch.float64) for shape in shapes
    ]
    return acts, Steps(sizes[kinds], np.concatenate(acts), *firsts), tensors


def test_the_compiled_loop_is_the_plain_one():
    acts, steps, (first, matrices, biases) = random_steps()
    states = first.clone()
    for wires, matrix, bias in zip(acts, steps.matrices, steps.biases, strict=True):
        n = len(wires)
        block = matrices[matrix : matrix + n * n].unflatten(0, (n, n))
        sums = torch.einsum("ijab,jbc->iac", block, states[wires]) + biases[bias : bias + n]
        states[wires] = sums / sums.norm(dim=2, keepdim=True).clamp(min=1)
    torch.testing.assert_close(run(first, matrices, biases, steps), states)


def test_its_gradient_is_right():
    _, steps, tensors = random_steps()
    assert torch.autograd.gradcheck(
        lambda *t: run(*t, steps), [t.requires_grad_() for t in tensors]
    )


def test_stories_side_by_side_are_their_values_side_by_side(F):
    assert F(FOX).shape == (2, 8)
    torch.testing.assert_close(F(FOX @ GIFT), torch.cat([F(FOX), F(GIFT)]))


def test_a_batch_is_its_stories_one_by_one(F):
    stories = [FOX, GRAMMAR.parse(""), GIFT, FOX]
    alone = torch.cat([F.read([story]).features for story in stories])
    torch.testing.assert_close(F.read(stories).features, alone)


def test_the_value_is_a_function_of_the_diagram_alone(F):
    torch.testing.assert_close(F(as_parse(GIFT.diagram)), F(GIFT))


def test_a_sentence_changes_only_its_own_entities_and_order_matters(F):
    def value(text):
        return F(GRAMMAR.parse(text))

    first = value("Ada slept. Bob slept. Bob ran. Bob fell.")
    second = value("Eve slept. Tom slept. Tom fell. Tom ran.")
    torch.testing.assert_close(first[0], second[0])
    assert not torch.allclose(first[1], second[1], atol=1e-4)


def test_ten_thousand_sentences_are_read_and_differentiated(F):
    one = GRAMMAR.english.parse("Ada follows Bob.")
    clusters = [[4 * i for i in range(k, 10_000, 500)] for k in range(500)]
    clusters += [[4 * i + 2 for i in range(10_000)]]
    value = F(Story.from_parses([one] * 10_000, clusters))
    [gradient] = torch.autograd.grad(value.sum(), F.stories.actions.own.weight)
    assert value.shape == (501, 8) and value.isfinite().all() and gradient.isfinite().all()


def test_what_is_no_story_is_refused_beside_one(F):
    other = Parse.of(Box("mix", Type("e"), Type("e e"), "box"))
    for parses in [FOX >> other], [FOX, GRAMMAR.english.parse("Cats purr.")]:
        with pytest.raises(FunctorialError, match="together with stories"):
            F.read(parses)


EXACT = [
    lambda: TensorFunctor({"w": 2, "e": 2}),
    lambda: CircuitFunctor({"w": 1, "e": 1}),
    lambda: ChannelFunctor(qubits=1),
]


@pytest.mark.parametrize("make", [*EXACT, lambda: NeuralFunctor(dim=2)])
def test_every_functor_reads_a_story_and_its_question(make):
    closed = [
        FOX >> FOX.question(GRAMMAR.parse(q)) for q in ("Did the fox run?", "Did the hen run?")
    ]
    features = make().extend(closed).read(closed).features
    assert features.isfinite().all() and not torch.equal(*features)


@pytest.mark.parametrize("make", EXACT)
def test_a_story_too_wide_for_an_exact_functor_is_refused_with_its_size(make):
    one = GRAMMAR.english.parse("Ada follows Bob.")
    clusters = [[0], *([4 * i + 2, 4 * i + 4] for i in range(59))]
    story = Story.from_parses([one] * 60, clusters)
    with pytest.raises(FunctorialError, match=r"\d"):
        make().extend(story)(story)
