"""The ``parse`` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from functorial.cli.shell import Json, Reading, Source, batches, is_file, located, write
from functorial.syntax import Grammar, Parse

GrammarName = Annotated[str, Option(help="A bundled grammar's name, or a grammar's path.")]
_LAYERS = "tokens", "tags", "heads", "relations", "constituents"


def parse(
    source: Source = "-",
    grammar: GrammarName = "english",
    draw: Annotated[
        Path | None,
        Option(help="Draw to this .svg, .png, .pdf or .tikz file; a file's texts are numbered."),
    ] = None,
    json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Print each word's type, and draw the diagrams."""
    for number, (text, found) in enumerate(_parses(source, Grammar.load(grammar), reading), 1):
        if draw is not None:
            name = f"{draw.stem}-{number}{draw.suffix}" if is_file(source) else draw.name
            found.draw().save(draw.parent / name)
        if json:
            write([_record(text, found)], (), as_json=True)
        else:
            print(*(f"{w} [{type}]" for w, type in zip(found.words, found.types, strict=True)))


def _parses(source: str, grammar: Grammar, reading: Reading) -> Iterator[tuple[str, Parse]]:
    for rows in batches(source, reading):
        texts = [row.text for row in rows]
        with located(source, rows):
            parses = grammar.parse_all(texts)
        yield from zip(texts, parses, strict=True)


def _record(text: str, found: Parse) -> dict[str, Any]:
    boxes = [{"name": b.name, "dom": b.dom, "cod": b.cod, "kind": b.kind} for b in found.boxes]
    layers = {name: getattr(found.analysis, name) for name in _LAYERS}
    record = {"text": text, "words": found.words, "types": found.types, "boxes": boxes}
    wiring = {"cups": found.cups, "outputs": found.outputs}
    return record | wiring | {name: layer for name, layer in layers.items() if layer is not None}
