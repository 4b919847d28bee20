"""Parses from the diagrams and trees of DisCoPy and lambeq.

Both libraries are slow to import, so their objects are recognised by the names of their classes.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import Any

from functorial.errors import FunctorialError, brief
from functorial.syntax.box import Box, Kind
from functorial.syntax.category import Category
from functorial.syntax.ccg import Derivation
from functorial.syntax.parse import Analysis, Diagram, Parse
from functorial.syntax.treebanks import Entry, LineError, opened
from functorial.syntax.types import Atom, Type
from functorial.syntax.wiring import Wiring

_DIAGRAMS = {"Diagram", "Box", "CCGTree", "Tree"}
_NODE = re.compile(r"\(<[TL] \S+")  # of an AUTO line, as far as its category


def is_diagram(value: object) -> bool:
    """Whether `as_parse` takes this as a single diagram."""
    if isinstance(value, str):
        return value.startswith(("(<T ", "(<L ", '{"type":'))
    return isinstance(value, Parse | Mapping) or not _classes(value).isdisjoint(_DIAGRAMS)


def as_parse(value: Diagram | str) -> Parse:
    """A parse, from any of these.

    - A DisCoPy pregroup or categorial diagram, or a lambeq diagram.
    - A lambeq ``CCGTree``: the object, its JSON, or a line of a CCGbank AUTO file.
    - A constituency tree, as an ``nltk.Tree``.
    - A mapping with the ``words``, ``types`` and ``cups`` of a `Parse`.

    >>> from discopy.grammar.pregroup import Cup, Ty, Word
    >>> n, s = Ty("n"), Ty("s")
    >>> as_parse(Word("cats", n) @ Word("nap", n.r @ s) >> Cup(n, n.r) @ s)
    <Parse 'cats nap': s>
    """
    if isinstance(value, Parse):
        return value
    if not is_diagram(value):
        hint = "; parse a text with a Grammar first" if isinstance(value, str) else ""
        raise FunctorialError(f"expected a parse or a diagram, not {brief(value)}{hint}")
    if isinstance(value, Mapping) and value.keys() >= {"words", "types", "cups"}:
        fields: Mapping[str, Any] = value  # the constructor checks them
        return Parse(fields["words"], fields["types"], fields["cups"])
    if isinstance(value, str | Mapping) or "CCGTree" in _classes(value):
        return _from_ccg(value)
    if "Tree" in _classes(value):
        from functorial.syntax.trees import from_nltk

        return from_nltk(value)
    _check_plain(value)
    diagram = _from_categorial(value) if hasattr(value, "to_pregroup") else value
    return _from_layers(diagram.to_diagram() if hasattr(diagram, "to_diagram") else diagram)


def read_auto(path: str | PathLike[str]) -> list[Parse]:
    """The derivations of a file in CCGbank's AUTO format, which may be gzipped."""
    with opened(path) as lines:
        return [entry.parse for entry in stream_auto(lines)]


def stream_auto(lines: Iterable[str]) -> Iterator[Entry]:
    """The derivations in these lines of an AUTO file, one at a time. An error names its line.

    The comments of one are the fields of the header before it, such as ``ID``.
    """
    header: dict[str, str] = {}
    for number, line in enumerate(lines, start=1):
        line = line.removeprefix("\ufeff").strip()
        if line.startswith("ID="):
            header = dict(re.findall(r"(\w+)=([^\s,]*)", line))
        elif line and not line.startswith("#"):
            try:
                parse = _from_ccg(line)
            except FunctorialError as error:
                raise LineError(number, error) from None
            yield Entry(parse, " ".join(parse.tokens), None, number, header)
            header = {}


def _classes(value: object) -> set[str]:
    """The names of the DisCoPy, lambeq and NLTK classes that a value belongs to."""
    return {
        cls.__name__
        for cls in type(value).__mro__
        if cls.__module__.startswith(("discopy.", "lambeq.", "nltk."))
    }


def _from_ccg(value: Any) -> Parse:
    from lambeq import CCGBankParser, CCGTree

    try:
        if isinstance(value, str) and not value.startswith("{"):
            value = CCGBankParser("").sentence2tree(_NODE.sub(_without_features, value))
        elif not isinstance(value, CCGTree):
            value = CCGTree.from_json(json.loads(value) if isinstance(value, str) else value)
        diagram = value.to_diagram()
    except Exception as error:  # lambeq's failures share no narrower class
        raise FunctorialError(f"cannot read the CCG tree {brief(value)}: {error!r}") from None
    derivation = _derivation(value)
    tokens = tuple(node.word for node in derivation.postorder() if not node.children)
    return _from_layers(diagram).analysed(Analysis(tokens, derivation=derivation))


def _without_features(node: re.Match[str]) -> str:
    """lambeq keeps no features, and refuses those that CCGbank lacks, as in NP[case=ga,fin=f]."""
    return re.sub(r"\[(?!conj\])[^\[\]]*\]", "", node[0])


def _derivation(tree: Any) -> Derivation:
    children = tuple(map(_derivation, tree.children))
    category = Category(str(tree.biclosed_type))
    return Derivation(tree.rule.value, category, children, "" if children else tree.text)


def _from_categorial(diagram: Any) -> Any:
    from discopy.grammar import categorial, pregroup

    def ar(box: Any) -> Any:
        dom, cod = functor(box.dom), functor(box.cod)
        return pregroup.Box(box.name, dom, cod) if box.dom else pregroup.Word(box.name, cod)

    functor = categorial.Functor(
        ob=lambda basic: pregroup.Ty(str(Category(basic.inside[0].name).type)),
        ar=ar,
        cod=pregroup.Category(),
    )
    return functor(diagram)


def _atoms(wires: Any) -> list[Atom]:
    objects = wires.inside if hasattr(wires, "inside") else wires
    return [Atom(str(ob.name), getattr(ob, "z", 0)) for ob in objects]


def _type(atoms: Sequence[Atom]) -> Type:
    result = Type.of(atoms)
    if list(result.atoms) != list(atoms):
        raise FunctorialError(f"the names in the type {result!r} may not hold spaces or dots")
    return result


def _from_layers(diagram: Any) -> Parse:
    """Follow the wires down a diagram; ``scan`` holds the ends that cross the current height."""
    wiring, dom = Wiring(), _atoms(diagram.dom)
    wires = [wiring.wire(atom) for atom in dom]
    scan = [bottom for _, bottom in wires]
    for box, offset in zip(diagram.boxes, diagram.offsets, strict=True):
        span = slice(offset, offset + len(box.dom))
        scan[span] = _add(wiring, box, scan[span])
    return wiring.finish(scan, _type(_atoms(diagram.cod)), [top for top, _ in wires], _type(dom))


def _add(wiring: Wiring, box: Any, inputs: list[int]) -> Sequence[int]:
    """Add a foreign box below these ends, and return the ends that leave it."""
    classes = _classes(box)
    _check_plain(box)
    if "Cup" in classes:
        wiring.join(inputs[:1], inputs[1:])
        return []
    if "Cap" in classes:
        return wiring.cap(*_atoms(box.cod))
    if "Swap" in classes:
        return inputs[::-1]
    if "Spider" in classes:
        if not box.dom and not box.cod:  # the dimension, which a loop has too
            start, stop = wiring.wire(*_atoms(box.typ if hasattr(box, "typ") else box.type))
            wiring.join([start], [stop])
            return []
        return wiring.add(Box.spider(_atoms(box.dom), _atoms(box.cod)), inputs)

    # A turned or daggered box is the upright one, with its legs read in another order.
    order, upright, conjugate = list(range(len(box.dom) + len(box.cod))), box, False
    while (z := getattr(upright, "z", 0)) or _is_dagger(upright):
        top, bottom = order[: len(upright.dom)], order[len(upright.dom) :]
        if _is_dagger(upright):
            order, upright, conjugate = bottom + top, upright.dagger(), not conjugate
        elif hasattr(upright, "unwind"):  # lambeq's adjoint is a mirror image
            order, conjugate = top[::-1] + bottom[::-1], not conjugate
            upright = upright.l if z > 0 else upright.r
        else:  # DisCoPy's is a transpose
            order, upright = order[::-1], upright.l if z > 0 else upright.r
    dom, cod = _type(_atoms(upright.dom)), _type(_atoms(upright.cod))
    word = not dom and ("Word" in _classes(upright) or "Word" in classes)
    kind: Kind = "conjugate" if conjugate else "word" if word else "box"
    legs = dict(zip(order, wiring.add(Box(str(upright.name), cod, dom, kind)), strict=True))
    wiring.join(inputs, [legs[i] for i in range(len(inputs))])
    return [legs[i] for i in range(len(inputs), len(legs))]


def _check_plain(box: Any) -> None:
    classes = _classes(box)
    phase = getattr(box, "phase", None) if "Spider" in classes else None
    if phase or classes & {"Sum", "Bubble", "Frame"}:
        raise FunctorialError(f"cannot interpret the {type(box).__name__} {brief(str(box))}")


def _is_dagger(box: Any) -> bool:
    return getattr(box, "is_dagger", False) or "Daggered" in _classes(box)
