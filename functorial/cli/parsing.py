"""The ``parse`` command."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

from typer import Option

from functorial.cli.inputs import Draw, Source, batches, located, numbered, opened
from functorial.cli.output import Json, print_json
from functorial.errors import FunctorialError
from functorial.files import Options
from functorial.files.options import TREEBANKS
from functorial.syntax import Grammar, Parse
from functorial.syntax.adapters import parse_rows

GrammarName = Annotated[
    str | None,
    Option(help="A bundled grammar's name, a grammar's path, or spacy:NAME. By default english."),
]
Target = StrEnum("Target", ["n", "s"])
TargetOption = Annotated[
    Target | None, Option(help="Read each English text as a noun phrase, or as sentences.")
]
_LAYERS = "tokens", "tags", "heads", "relations", "constituents"


def parse(
    source: Source = "-",
    grammar: GrammarName = None,
    target: TargetOption = None,
    draw: Draw = None,
    json: Json = False,
    *,
    reading: Options,
) -> None:
    """Print each word's type, and draw the diagrams."""
    for number, (text, found) in enumerate(_parses(source, grammar, target, reading), 1):
        if draw is not None:
            found.draw().save(numbered(draw, source, number))
        if json:
            print_json(_record(text, found))
        else:
            print(*(f"{w} [{type}]" for w, type in zip(found.words, found.types, strict=True)))


def _parses(
    source: str, name: str | None, target: Target | None, reading: Options
) -> Iterator[tuple[str, Parse]]:
    with opened(source, reading) as file:
        if len(file.texts) > 1:
            raise FunctorialError("parse takes one column of texts: name it with --text")
        if file.format in TREEBANKS and (name or target):
            raise FunctorialError(f"{file.name} holds parses; leave out --grammar and --target")
        grammar = load_grammar(name, target)
        for rows, inputs, _ in batches(file):
            with located(file, rows):
                parses = parse_rows(grammar, inputs)
            yield from zip((str(row.text) for row in rows), parses, strict=True)


def load_grammar(name: str | None, target: Target | None) -> Grammar:
    """The grammar that ``--grammar`` and ``--target`` ask for."""
    grammar = Grammar.load(name or "english")
    if target is None:
        return grammar
    from functorial.english import English

    if not isinstance(grammar, English):
        raise FunctorialError("--target is for the English parser")
    return English(grammar.folder, target="n" if target == "n" else "s")


def _record(text: str, found: Parse) -> dict[str, object]:
    boxes = [{"name": b.name, "dom": b.dom, "cod": b.cod, "kind": b.kind} for b in found.boxes]
    layers = {name: getattr(found.analysis, name) for name in _LAYERS}
    record: dict[str, object] = {
        "text": text,
        "words": found.words,
        "types": found.types,
        "boxes": boxes,
    }
    wiring = {"cups": found.cups, "outputs": found.outputs}
    return record | wiring | {name: layer for name, layer in layers.items() if layer is not None}
