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
