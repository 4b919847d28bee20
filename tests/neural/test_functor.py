"""The neural functor, against the functor laws and a plain recursive version."""

import pickle

import pytest
import torch
from diagrams import TEXTS, chain, diagrams
from hypothesis import given, settings
from torch import nn

from functorial import FunctorialError, Grammar, NeuralFunctor, Parse, learn
from functorial.core.edits import Edits
from functorial.neural.cell import FLOOR, OPEN, UPDATE
from functorial.phrase import Encoder
from functorial.syntax import Box, Type, as_parse

english = Grammar.load("english")
PARSES = english.parse_all(TEXTS)


def box(name, inputs, outputs, kind="box", wire="w "):
    return Parse.of(Box(name, Type(wire * outputs), Type(wire * inputs), kind))


def randomised(functor):
    generator = torch.Generator().manual_seed(0)
    for weights in functor.double().parameters():
        if weights.requires_grad:
            weights.data = 0.4 * torch.randn(weights.shape, generator=generator).double()
    return functor


BOTH, FORK = box("both", 2, 1, wire="s "), box("fork", 1, 3, wire="s ")
F = randomised(NeuralFunctor(dim=4, hidden=5, gates=2, update=True).extend([*PARSES, BOTH, FORK]))


def recursive(functor, process):
    """The value of a tree, by the cell's formula."""
    owners = [i for i, box in enumerate(process.boxes) for _ in box.legs]
    cell = functor.boxes.cell

    def value(leg):
        box, first = process.boxes[owners[leg]], process.first_legs[owners[leg]]
        if box.kind == "word":
            return functor.embed([box.name])[0]
        if box.kind == "spider":
            return torch.zeros(functor.dim).double()
        left, right = value(process.partners[first]), value(process.partners[first + 1])
        H, D = (right, left) if box.name.startswith("left") else (left, right)
        code = functor.boxes.codes.read([box])[0][0]
        seen = torch.cat([x / (x.square().mean() + FLOOR).sqrt() for x in (H, D)])
        hidden = torch.relu(cell.inward @ seen + code[: cell.hidden])
        a, c, u = (hidden @ cell.outward + code[cell.hidden :]).tensor_split([2, 4])
        a, c = (torch.tanh(OPEN + gates).repeat_interleave(2) for gates in (a, c))
        return a * H + c * D + (UPDATE * u if len(u) else 0)

    return torch.stack([value(leg) for leg in process.outputs])


@pytest.mark.parametrize("update", [True, False])
@pytest.mark.parametrize("compiled", [True, False])
def test_a_batch_and_its_gradients_equal_the_recursive_version(update, compiled):
    F = randomised(NeuralFunctor(dim=4, hidden=5, gates=2, update=update).extend(PARSES))
    parses = PARSES[:-1] if compiled else PARSES  # the empty text is a spider
    assert ("Trees" in str(F.read(parses).states._parts[0].grad_fn)) == compiled
    found, expected = F(parses), torch.stack([recursive(F, p.process) for p in parses])
    torch.testing.assert_close(found, expected)
    weights = [*F.embedding.parameters(), *F.boxes.parameters()]
    gradients = [
        torch.autograd.grad(value.sin().sum(), weights, materialize_grads=True)
        for value in (found, expected)
    ]
    torch.testing.assert_close(*gradients)


def test_the_functor_laws_on_parsed_english():
    for p in PARSES:
        torch.testing.assert_close(F(p), F(p.process))
        torch.testing.assert_close(F(p >> FORK), F(FORK)(F(p)))
        for q in PARSES:
            torch.testing.assert_close(F(p @ q), torch.cat([F(p), F(q)]))
            torch.testing.assert_close(F(p @ q >> BOTH), F(BOTH)(F(p @ q)))


def test_spiders_add_and_copy():
    x = torch.randn(3, 4).double()
    torch.testing.assert_close(F(box("", 3, 2, "spider"))(x), x.sum(dim=0).expand(2, 4))
    torch.testing.assert_close(F(box("", 1, 1, "spider"))(x[:1]), x[:1])
    bag = Grammar.load("bag-of-words").parse("not good film")
    torch.testing.assert_close(F(bag)[0], F.embed(["not", "good", "film"]).sum(dim=0))


@settings(max_examples=25)
@given(diagrams())
def test_any_diagram_gives_a_vector_for_each_open_wire(diagram):
    parse = as_parse(diagram)
    value = F(parse)(torch.ones(len(parse.inputs), 4)) if parse.dom else F(parse)
    assert value.shape == (len(parse.outputs), 4) and value.isfinite().all()


def test_every_output_of_a_box_depends_on_every_input():
    wide = box("wide", 3, 4)
    function = randomised(NeuralFunctor(dim=4, vectors=None).extend(wide))(wide)
    x = torch.randn(3, 4).double().requires_grad_()
    assert torch.autograd.functional.jacobian(function, x).abs().sum(dim=(1, 3)).all()
    assert torch.autograd.gradcheck(function, x)


def test_a_chain_of_ten_thousand_boxes_stays_finite():
    value = F(chain(10_001))
    [gradient] = torch.autograd.grad(value.sum(), F.embedding.projection)
    assert value.isfinite().all() and gradient.isfinite().all()


def test_own_maps_take_the_head_first_and_their_weights_train():
    parse = english.parse("Cats eat fresh fish")
    maps = {"left amod": torch.mul, "nsubj": torch.sub, "*": nn.Bilinear(4, 4, 4)}
    G = NeuralFunctor(4, maps)
    cats, eat, fresh, fish = G.embed(parse.words)
    torch.testing.assert_close(G(parse)[0], maps["*"](eat - cats, fish * fresh))
    G(parse).sum().backward()
    assert [p.grad is not None for p in G.parameters() if p.shape == (4, 4, 4)] == [True]


def test_own_maps_may_have_several_outputs():
    G = NeuralFunctor(2, {"swap": lambda a, b: (b, a)}, vectors=None)
    assert G(box("swap", 2, 2))(torch.eye(2)).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: NeuralFunctor(0), "dim is 0"),
        (lambda: NeuralFunctor(6, gates=4), "divides dim=6"),
        (lambda: NeuralFunctor(4, nn.Identity()), "ar maps the names"),
        (lambda: NeuralFunctor(4, {"cats": [1, 0]}), "not a module"),
        (lambda: NeuralFunctor(4, {"*": nn.Linear(4, 4)})(PARSES[0]), "must take 2 tensor"),
        (lambda: NeuralFunctor(4, {"*": lambda h, d: h[:, :2]})(PARSES[0]), "but gave"),
        (lambda: F(BOTH)(torch.ones(3, 4)), r"need a \(2, 4\) tensor"),
        (lambda: F([BOTH]), "open inputs"),
        (lambda: F([PARSES[0], PARSES[0] @ PARSES[0]]), "one at a time"),
        (lambda: F("a text"), "text"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(FunctorialError, match=message):
        call()


def test_tokens_are_aligned_with_their_rows():
    tokens = F.read(PARSES).tokens
    assert tokens.lengths.tolist() == [len(parse.tokens) for parse in PARSES]
    alone = F.read(PARSES[1:2]).tokens
    torch.testing.assert_close(tokens.vectors[tokens.rows == 1], alone.vectors)


@pytest.mark.parametrize("parse", PARSES)
def test_edits_are_read_as_their_parses_are(parse):
    tokens = range(len(parse.tokens))
    for groups in [[], *([i] for i in tokens), tokens[1::2], tokens], [[], []]:
        edits = Edits.of(parse, groups, "")
        found, expected = F.read_edits(edits), F.read(edits.parses)
        torch.testing.assert_close(found.features, expected.features)
        torch.testing.assert_close(found.tokens.vectors, expected.tokens.vectors)


def test_weights_survive_a_pickle_and_a_state_dict():
    fresh = NeuralFunctor(dim=4, hidden=5, gates=2, update=True).double()
    fresh.load_state_dict(F.state_dict())
    for copy in fresh, pickle.loads(pickle.dumps(F)):
        torch.testing.assert_close(copy(PARSES), F(PARSES))


def assert_no_leak(functor, parse):
    """A hole's context ignores its own word, bit for bit, and heeds every other."""
    holes = [(0, i) for i, box in enumerate(parse.boxes) if box.kind == "word"]
    filler = functor.filler(parse, None)
    filler.extend(functor, [])
    filler = randomised(filler).eval()
    contexts = filler.read_holes(functor, [parse], holes)
    for number, (_, position) in enumerate(holes):
        changed = filler.read_holes(functor, [parse.replaced(position, "fine")], holes)
        assert (changed == contexts).all(dim=1).nonzero().tolist() == [[number]]


@pytest.mark.parametrize("name", ["english", "balanced-tree", "bag-of-words", "word-sequence"])
def test_a_word_never_reaches_its_own_context(name):
    parse = Grammar.load(name).parse("A film. It is dull")
    assert_no_leak(randomised(NeuralFunctor(dim=4).extend(parse)), parse)


def test_nor_through_a_copy_or_an_encoder(encoder_folder):
    parse = english.parse("a dull film")
    assert_no_leak(F, parse.process >> box("", 1, 2, "spider") >> box("both", 2, 1))
    functor = NeuralFunctor(dim=4, meanings=Encoder(encoder_folder)).extend(parse)
    assert_no_leak(randomised(functor), parse)


def test_it_learns_what_only_word_order_tells(tmp_path):
    animals = ["cats", "dogs", "mice", "birds"]
    pairs = [(a, b) for a in animals for b in animals if a != b]
    texts, labels = [f"{a} chase {b}" for a, b in pairs], [a < b for a, b in pairs]
    model = learn.Classifier(NeuralFunctor(dim=16), random_state=0).fit(texts, labels)
    assert model.score(texts, labels) == 1
    model.save(tmp_path / "model")
    assert (learn.load(tmp_path / "model").predict_proba(texts) == model.predict_proba(texts)).all()


def test_it_fills_holes():
    texts = ["cats drink milk", "dogs gnaw bones", "cows eat grass"]
    model = learn.MissingWord(NeuralFunctor(dim=16), random_state=0).fit(texts)
    assert list(model.predict(["cats drink ___", "dogs ___ bones"])) == ["milk", "gnaw"]
