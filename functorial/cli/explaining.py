"""The ``explain`` command."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from functorial.cli.inputs import Draw, Source, batches, located, numbered, opened
from functorial.cli.models import Model, for_model, load_any
from functorial.cli.output import Json, Record, Rounded, write
from functorial.errors import map_rows
from functorial.files import Options

if TYPE_CHECKING:
    from functorial.learn.explanation import Explanation
    from functorial.learn.tasks.evidence import Evidence


def explain(
    model: Model, source: Source = "-", draw: Draw = None, json: Json = False, *, reading: Options
) -> None:
    """Print what each word and phrase contributes to a prediction, and draw it."""
    fitted = load_any(model)
    explain_row: Callable[..., Explanation | Evidence | tuple[Explanation, ...]] = fitted.explain
    with opened(source, for_model(fitted, reading)) as file:

        def records() -> Iterator[Record]:
            for number, ((row,), inputs, _) in enumerate(batches(file, 1), start=1):
                with located(file, [row]):
                    (found,) = map_rows(explain_row, inputs)
                explanations = found if isinstance(found, tuple) else [found]
                for place, explanation in enumerate(explanations, start=1):
                    if draw is not None:
                        numbers = [number, place] if len(explanations) > 1 else [number]
                        explanation.draw().save(numbered(draw, source, *numbers))
                    column = file.table.names[file.texts[place - 1]]
                    for part in _parts(explanation):
                        yield {"line": row.line, "column": column, **part}

        write(records(), ["line", "column", "prediction", "kind", "words", "contribution"], json)


def _parts(explanation: "Explanation | Evidence") -> Iterator[Record]:
    from functorial.learn.tasks.evidence import Evidence

    if isinstance(explanation, Evidence):
        kinds = {"sentence": explanation.sentences}
    else:
        kinds = {"word": explanation.words, "phrase": explanation.phrases}
    for kind, parts in kinds.items():
        for words, contribution in parts:
            yield {
                "prediction": explanation.outcome,
                "kind": kind,
                "words": words,
                "contribution": Rounded(contribution),
            }
