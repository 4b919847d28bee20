import pickle
from xml.etree import ElementTree

import pytest
from diagrams import diagrams, sentences
from hypothesis import given

from functorial import FunctorialError, Grammar, Parse, TensorFunctor
from functorial.syntax import Box, Type, as_parse

WORDS, TYPES = ["otters", "eat", "clams"], ["n", "n.r s n.l", "n"]


@pytest.mark.parametrize(
    "cups", [[(0, 2)], [(0, 4)], [(0, 9)], [(0, 1), (1, 4)], [(0,)], [(-1, 3)]]
)
def test_bad_cups(cups):
    with pytest.raises(FunctorialError, match="cup"):
        Parse(WORDS, TYPES, cups)


def test_a_parse_is_a_value():
    parse = Parse(WORDS, TYPES, [(0, 1), (3, 4)])
    assert {parse, pickle.loads(pickle.dumps(parse))} == {parse}
    with pytest.raises(AttributeError):
        parse.cod = "n"


@given(sentences())
def test_a_sentence_s_diagram_is_words_and_cups(parse):
    back = as_parse(parse.diagram)
    assert (back.boxes, set(back.cups)) == (parse.boxes, set(parse.cups))
    assert len(parse.diagram.boxes) == len(parse.boxes) + len(parse.cups)


@given(diagrams())
def test_any_diagram_draws(diagram):
    parse = as_parse(diagram)
    texts = {element.text for element in ElementTree.fromstring(parse._repr_svg_())}
    assert texts >= set(parse.words)


def test_words_stay_text_in_a_drawing():
    word = '<script>alert("&")</script>'
    picture = ElementTree.fromstring(Parse([word, "\x00"], ["n", "<b>"])._repr_svg_())
    assert {word, "<b>"} <= {element.text for element in picture}


def test_a_diagram_with_inputs_is_not_merged():
    with pytest.raises(FunctorialError, match="has inputs"):
        Parse.merged([Parse.of(Box("not", Type("s"), Type("s"), "box"))])


def test_readers():
    bag, sequence = Grammar.load("bag-of-words"), Grammar.load("word-sequence")
    F = TensorFunctor({"s": 2}, {"a": [2, 3], "b": [5, 7]})
    assert F(bag.parse_all(["a B", "b a", ""])).tolist() == [[10, 21], [10, 21], [1, 1]]
    G = TensorFunctor({"s": 2}, {"a": [[0, 1], [1, 0]], "b": [[1, 0], [0, 3]]})
    assert G(sequence.parse_all(["a b", "b a", ""])).tolist() == [[1, 3], [3, 1], [1, 1]]
    assert bag.parse("great !") != bag.parse("great :(")
