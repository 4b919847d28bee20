"""`Parse.process`, from every kind of grammar."""

import numpy as np
import pytest
import torch
from diagrams import TEXTS, chain, diagrams, sentences
from hypothesis import given

from functorial import FunctorialError, Grammar, Parse, TensorFunctor
from functorial.process import Graph, Schedule
from functorial.syntax import Analysis, Box, Type, as_parse
from functorial.syntax.process import tree

english = Grammar.load("english")
PARSES = english.parse_all(TEXTS)


def brackets(process):
    """Each output as nested pairs of words, by following its wires back."""
    owners = [i for i, box in enumerate(process.boxes) for _ in box.legs]
    partners, firsts = process.partners, process.first_legs

    def above(leg):
        box, first = process.boxes[owners[leg]], firsts[owners[leg]]
        inputs = tuple(above(partners[first + i]) for i in range(len(box.dom.atoms)))
        return inputs or box.name

    return [above(leg) for leg in process.outputs]


def assert_has_no_cups(process):
    is_input = [i < len(box.dom.atoms) for box in process.boxes for i in range(len(box.legs))]
    assert sorted(process.ends) == list(range(len(is_input)))
    assert all(is_input[i] != is_input[j] for i, j in process.cups)
    assert all(is_input[leg] for leg in process.inputs)
    assert not any(is_input[leg] for leg in process.outputs)


def test_a_head_takes_its_nearest_dependents_first():
    words = ["the", "big", "dog", "saw", "us", "there"]
    analysis = Analysis(heads=(3, 3, 4, 0, 4, 4))
    assert brackets(tree(words, analysis)) == [
        (((("the", ("big", "dog")), "saw"), "us"), "there"),
    ]


@pytest.mark.parametrize("parse", PARSES)
def test_english_gives_an_ordinary_parse_with_the_same_tokens(parse):
    process = parse.process
    assert_has_no_cups(process)
    assert process.words == tuple(parse.tokens) == tuple(process.tokens)
    assert process.cod == "w" and process.process == process
    assert process.draw().svg.startswith("<svg")
    names = [type(box).__name__ for box in process.diagram.boxes]
    assert not {"Cup", "Cap", "Swap"} & set(names)
    assert brackets(as_parse(process.diagram).process) == brackets(process)


def test_the_tensor_functor_reads_a_process_as_a_tree_tensor_network():
    process = english.parse("Cats purr").process
    cats, purr, box = torch.randn(2), torch.randn(2), torch.randn(2, 2, 2)
    F = TensorFunctor({"w": 2}, {"Cats": cats, "purr": purr, "left nsubj": box})
    torch.testing.assert_close(F(process), torch.einsum("i,j,ijk->k", cats, purr, box))


def test_a_bag_is_one_spider_and_a_sequence_a_chain():
    bag = Grammar.load("bag-of-words").parse("a b c")
    assert bag.process is bag
    sequence = Grammar.load("word-sequence").parse("a b c").process
    assert brackets(sequence) == [((("<start>", "a"), "b"), "c")]


def test_heads_are_read_off_the_wiring_of_a_lexicon():
    parse = Grammar.load("animals").parse("sleek otters eat clams")
    assert brackets(parse.process) == [(("sleek", "otters"), ("eat", "clams"))]


def test_the_balanced_tree_has_the_tokens_of_english():
    balanced = Grammar.load("balanced-tree")
    assert brackets(balanced.parse("a b c d e")) == [((("a", "b"), ("c", "d")), "e")]
    for text, parse in zip(TEXTS, PARSES, strict=True):
        assert balanced.parse(text).words == tuple(parse.tokens)
    assert Grammar.from_description(balanced.describe()).parse("a b") == balanced.parse("a b")


def test_many_sentences_add_little_depth():
    [long] = english.parse_all(["Cats eat fish. " * 64])
    assert len(Schedule(Graph.of([long])).levels) == 3 + 6


def test_straightening_preserves_the_tensor_product_and_composition():
    both = Box("both", Type("s"), Type("s s"), "box")
    straight = Parse.of(both._replace(dom=Type("w w"), cod=Type("w")))
    for p in PARSES:
        for q in PARSES:
            assert (p @ q).process == p.process @ q.process
            composite = (p @ q >> Parse.of(both)).process
            assert brackets(composite) == brackets(p.process @ q.process >> straight)
            assert composite.process == composite


@given(sentences())
def test_any_sentence_becomes_a_tree_of_its_words(parse):
    process = parse.process
    assert_has_no_cups(process)
    assert process.words == parse.words
    assert len(process.boxes) == 2 * len(parse.words) - 1


@given(diagrams())
def test_any_diagram_has_a_process_with_its_words_and_boundary(diagram):
    parse = as_parse(diagram)
    process = parse.process
    assert_has_no_cups(process)
    assert sorted(process.words) == sorted(parse.words)
    assert len(process.inputs) == len(parse.inputs) and len(process.outputs) == len(parse.outputs)
    assert process.process == process


def test_a_long_chain_needs_no_recursion():
    assert len(chain(3000).process.boxes) == 5999


def test_bubbles_and_circles_are_refused():
    with pytest.raises(FunctorialError, match="bubble"):
        _ = PARSES[0].bubble(torch.tanh).process
    with pytest.raises(FunctorialError, match="circle"):
        tree("abc", Analysis(heads=(0, 3, 2)))
    with pytest.raises(FunctorialError, match="circle"):
        Schedule(Graph.of_dependencies("abc", np.array([0, 3, 2]), "xyz", np.array([3])))


def test_diagrams_with_one_wiring_keep_their_own_words_and_heads():
    plain = Parse(["cats", "eat", "fish"], ["n", "n.r s n.l", "n"], [(0, 1), (3, 4)])
    other = plain.worded(["dogs", "chase", "cats"])
    headed = plain.analysed(Analysis(heads=(0, 1, 2)))
    assert headed == plain
    assert [brackets(parse.process) for parse in (plain, other, headed, plain)] == [
        [(("cats", "eat"), "fish")],
        [(("dogs", "chase"), "cats")],
        [("cats", ("eat", "fish"))],
        [(("cats", "eat"), "fish")],
    ]
    reads = Graph.of([plain, headed, other]).reads.reshape(3, 4).tolist()
    assert reads == [[1, 0, 9, 2], [4, 5, 3, 11], [7, 6, 13, 8]]
