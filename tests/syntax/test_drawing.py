from xml.etree import ElementTree

import pytest
from diagrams import diagrams
from hypothesis import given

from functorial import FunctorialError, Grammar, Parse
from functorial.syntax import Box, Type, as_parse
from functorial.syntax.drawing import draw
from functorial.syntax.wiring import Wiring

ODD = Parse(["$\\nope$ 5%", "<b>&"], ["n", "n.r s"], [(0, 1)])


def test_text_stays_text_in_every_format(tmp_path):
    drawing = draw(ODD.bubble(abs))
    texts = {element.text for element in ElementTree.fromstring(drawing.svg)}
    assert {*ODD.words, "abs", "n.r"} <= texts
    assert r"\$\textbackslash{}nope\$ 5\%" in drawing.tikz
    for name, start in ("a.png", b"\x89PNG"), ("a.pdf", b"%PDF"), ("a.tex", b"\\begin"):
        drawing.save(tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)


@given(diagrams())
def test_any_diagram_is_drawn_whole_and_within_bounds(diagram):
    parse = as_parse(diagram)
    picture = draw(parse).picture
    assert len(picture.rectangles) + len(picture.dots) == len(parse.boxes)
    assert len(picture.wires) >= len(parse.cups) + len(parse.inputs) + len(parse.outputs)
    for point in (point for wire in picture.wires for point in wire):
        assert 0 <= point.real <= picture.size.real and 0 <= point.imag <= picture.size.imag


def test_boxes_side_by_side_share_a_level():
    wiring, outputs = Wiring(), []
    for run in ["a"], ["I"], ["so", "very", "dull"]:
        ends = [wiring.add(Box.word(word, "s"))[0] for word in run]
        outputs += wiring.add(Box("<a long name>", Type("s"), Type("s " * len(run)), "box"), ends)
    picture = draw(wiring.finish(outputs, Type("s s s"))).picture
    assert len({shape.at.imag for shape in picture.rectangles}) == 2


def test_a_bubble_of_another_type_continues_its_last_wire():
    inside = Parse(["a very long word", "b"], ["n", "s"])
    wires = draw(inside.bubble(sum, "sum", "words")).picture.wires
    *inner, outer = sorted(wires, key=lambda wire: wire[-1].imag)
    assert outer[0] == max((wire[-1] for wire in inner), key=lambda end: end.real)


def test_weights_and_spans_are_shaded_by_sign():
    band, first, second = draw(ODD, [1, -2], [(0, 2, -1)]).picture.rectangles
    assert first.fill[2] > first.fill[0] and second.fill[0] > second.fill[2]
    assert band.fill == second.fill and band.at.imag + band.size.imag < first.at.imag
    for wrong in {"weights": [1]}, {"weights": [1, float("nan")]}, {"spans": [(0, 3, 1)]}:
        with pytest.raises(FunctorialError):
            draw(ODD, **wrong)


def test_a_long_document_draws():
    document = Parse.merged([Grammar.load("animals").parse("owls hoot")] * 2000)
    assert draw(document).svg.count(">hoot<") == 2000


def labels(parse, **shading):
    """Each text of the SVG, with its attributes."""
    elements = ElementTree.fromstring(draw(parse, **shading).svg)
    return {element.text: element.attrib for element in elements if element.text}


def test_a_right_to_left_sentence_starts_at_the_right():
    words = ["הילד", "אוכל", "(", "kiwi"]
    parse = Parse(words, ["n", "n.r s n.l", "n n.l", "n"], [(0, 1), (3, 4), (5, 6)])
    for found in labels(parse.bubble(abs)), labels(parse, spans=[(0, 2, -1)]):
        xs = [float(found[word]["x"]) for word in words]
        assert xs == sorted(xs, reverse=True)
        assert [found[word].get("direction") for word in words] == ["rtl", "rtl", "rtl", None]
    assert xs[1] < float(found["-1"]["x"]) < xs[0]
    assert "direction" not in found["-1"]


def test_one_foreign_word_does_not_turn_a_sentence_round():
    found = labels(Parse(["everyone", "says", "שלום"], ["n", "n.r s n.l", "n"], [(0, 1), (3, 4)]))
    assert float(found["everyone"]["x"]) < float(found["שלום"]["x"])


@pytest.mark.parametrize(("word", "ems"), [("限りなく高い", 6), ("😀😀😀😀", 5), ("고양이가", 4)])
def test_a_wide_word_fits_its_box(word, ems):
    picture = draw(Parse([word], ["n"])).picture
    assert picture.rectangles[0].size.real > ems * picture.labels[0].size


def test_letters_that_no_font_has_are_named_once(tmp_path):
    with pytest.warns(UserWarning, match="no installed font") as caught:
        draw(Parse(["\U000e0aaa\U000e0aab"], ["n"])).save(tmp_path / "a.png")
    assert len(caught) == 1
