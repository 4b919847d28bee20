"""The commands that answer with a saved model: ``predict``, ``fill`` and ``generate``."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from functorial.cli.inputs import Input, Source, batches, located, opened
from functorial.cli.models import Model, for_model, has_several_labels, label_sets, load
from functorial.cli.output import Json, Record, Rounded, print_json, write
from functorial.errors import FunctorialError
from functorial.files import Options
from functorial.files.reader import File

if TYPE_CHECKING:
    from functorial.learn import Classifier


def predict(model: Model, source: Source = "-", json: Json = False, *, reading: Options) -> None:
    """Print a row for each text, in order, with its label and probability, or its value."""
    task, fitted = load(model, "classify", "regress", "fill", "answer")
    reading = for_model(fitted, reading)

    def values(texts: list[Input]) -> Iterator[Record]:
        return ({"value": value} for value in fitted.predict(texts).tolist())

    def words(texts: list[Input]) -> Iterator[Record]:
        best = (ranking[0] for ranking in fitted.top_all(texts, 1))
        return ({"label": word, "probability": Rounded(chance)} for word, chance in best)

    def answers(rows: list[Input]) -> Iterator[Record]:
        return ({"label": answer} for answer in fitted.predict(rows).tolist())

    if task == "answer":
        _answer(source, reading, answers, ["label"], json)
    elif task == "regress":
        _answer(source, reading, values, ["value"], json)
    elif task == "fill":
        _answer(source, reading, words, ["label", "probability"], json)
    elif has_several_labels(fitted):
        columns = ["label", *(f"probability_{label}" for label in fitted.classes_)]
        _answer(source, reading, partial(_label_sets, fitted, json), columns, json)
    else:
        _answer(source, reading, partial(_labels, fitted), ["label", "probability"], json)


def _labels(fitted: "Classifier", texts: list[Input]) -> Iterator[Record]:
    labels = fitted.classes_.tolist()
    for row in fitted.predict_proba(texts).tolist():
        yield {
            "label": labels[row.index(max(row))],
            "probability": Rounded(max(row)),
            "probabilities": dict(zip(map(str, labels), row, strict=True)),
        }


def _label_sets(fitted: "Classifier", as_json: bool, texts: list[Input]) -> Iterator[Record]:
    probabilities = fitted.predict_proba(texts)
    for labels, row in zip(label_sets(fitted, probabilities), probabilities.tolist(), strict=True):
        chances = dict(zip(map(str, fitted.classes_), map(Rounded, row), strict=True))
        if as_json:
            yield {"label": sorted(labels), "probabilities": chances}
        else:
            columns = {f"probability_{label}": chance for label, chance in chances.items()}
            yield {"label": ";".join(sorted(labels)), **columns}


def fill(
    model: Model,
    source: Source = "-",
    top: Annotated[int, Option(min=1, help="How many fillings to print for each text.")] = 1,
    candidate: Annotated[
        list[str] | None, Option(help="A word that a hole may take. Give it once for each.")
    ] = None,
    json: Json = False,
    *,
    reading: Options,
) -> None:
    """Print the likeliest words for each text's holes, marked ___ or [MASK]."""
    task, fitted = load(model, "fill", "generate")
    if candidate and task != "fill":
        raise FunctorialError("--candidate needs a model trained with --task fill")
    choice = {"candidates": candidate} if candidate else {}
    columns = [
        f"{name}_{rank}".removesuffix("_1")
        for rank in range(1, top + 1)
        for name in ("word", "probability")
    ]

    def records(texts: list[Input]) -> Iterator[Record]:
        for ranking in fitted.top_all(texts, top, **choice):
            cells = [value for word, chance in ranking for value in (word, Rounded(chance))]
            yield dict(zip(columns, cells + [""] * (len(columns) - len(cells)), strict=True))

    _answer(source, for_model(fitted, reading), records, columns, json)


def generate(
    model: Model,
    template: Annotated[str | None, Argument(help="A text with holes, marked ___.")] = None,
    count: Annotated[int, Option("--count", "-n", min=0, help="How many sentences.")] = 10,
    seed: Annotated[int, Option(help="The same seed, the same sentences.")] = 0,
    json: Json = False,
) -> None:
    """Print sentences sampled from a language model."""
    _, fitted = load(model, "generate")
    for text in fitted.sample(count, template, random_state=seed):
        if json:
            print_json({"text": text})
        else:
            print(text)


def _answer(
    source: str,
    reading: Options,
    answers: Callable[[list[Input]], Iterator[Record]],
    columns: list[str],
    as_json: bool,
) -> None:
    """Print each row's texts, then these columns of its answer, then its other columns."""
    with opened(source, reading) as file:
        texts = ["text", *(f"text_{number}" for number in range(2, len(file.texts) + 1))]
        own = [*texts, *columns]
        others = _other_columns(file, taken={*own, "line", "probabilities"} if as_json else {*own})

        def records() -> Iterator[Record]:
            for rows, inputs, cells in batches(file):
                with located(file, rows):
                    found = list(answers(inputs))
                for row, answer, values in zip(rows, found, cells, strict=True):
                    parts = [row.text] if isinstance(row.text, str) else row.text
                    start = {"line": row.line, **dict(zip(texts, parts, strict=True))}
                    yield start | answer | {name: values[i] for name, i in others.items()}

        write(records(), [*own, *others], as_json)


def _other_columns(file: File, taken: set[str]) -> dict[str, int]:
    """The places of the columns that are not texts, under names that are not yet taken."""
    others: dict[str, int] = {}
    for place, name in enumerate(file.table.names):
        if place in file.texts or not (name or file.table.values(place)):
            continue
        name = name or f"column_{place + 1}"
        while name in taken or name in others:
            name = f"input_{name}"
        others[name] = place
    return others
