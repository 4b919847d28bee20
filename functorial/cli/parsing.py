"""The ``parse`` command."""

from collections.abc import Iterator
from typing import Annotated

from typer import Option

from functorial.cli.inputs import Draw, Source, batches, located, numbered, opened
from functorial.cli.output import Json, print_json
from functorial.errors import FunctorialError
from functorial.files import Options
from functorial.syntax import Grammar, Parse

GrammarName = Annotated[str, Option(help="A bundled grammar's name, or a grammar's path.")]
_LAYERS = "tokens", "tags", "heads", "relations", "constituents"


def parse(
    source: Source = "-",
    grammar: GrammarName = "english",
    draw: Draw = None,
    json: Json = False,
    *,
    reading: Options,
) -> None:
    """Print each word's type, and draw the diagrams."""
    for number, (text, found) in enumerate(_parses(source, Grammar.load(grammar), reading), 1):
        if draw is not None:
            found.draw().save(numbered(draw, source, number))
        if json:
            print_json(_record(text, found))
        else:
            print(*(f"{w} [{type}]" for w, type in zip(found.words, found.types, strict=True)))


def _parses(source: str, grammar: Grammar, reading: Options) -> Iterator[tuple[str, Parse]]:
    if len(reading.texts) > 1:
        raise FunctorialError("parse takes one column of texts at a time")
    with opened(source, reading) as file:
        for rows, _ in batches(file):
            texts = [str(row.text) for row in rows]
            with located(file, rows):
                parses = grammar.parse_all(texts)
            yield from zip(texts, parses, strict=True)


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
