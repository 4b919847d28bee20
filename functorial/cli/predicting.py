"""The commands that answer with a saved model: ``predict``, ``fill`` and ``generate``."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from functorial.cli.inputs import Input, Source, batches, located, opened, singles
from functorial.cli.models import Model, for_model, has_several_labels, label_sets, load
from functorial.cli.output import Json, Record, Rounded, print_json, write
from functorial.errors import FunctorialError
from functorial.files import Options
from functorial.files.reader import File

if TYPE_CHECKING:
    from functorial.learn import Classifier, MissingWord, QuestionAnswering, Regressor


def predict(model: Model, source: Source = "-", json: Json = False, *, reading: Options) -> None:
    """Print a row for each text, in order, with its label and probability, or its value."""
    from functorial import learn

    fitted: Classifier | Regressor | MissingWord | QuestionAnswering = load(
        model, learn.Classifier, learn.Regressor, learn.MissingWord, learn.QuestionAnswering
    )
    columns = ["label", "probability"]
    if isinstance(fitted, learn.Regressor):
        answers, columns = partial(_predictions, fitted, "value"), ["value"]
    elif isinstance(fitted, learn.QuestionAnswering):
        answers, columns = partial(_predictions, fitted, "label"), ["label"]
    elif isinstance(fitted, learn.MissingWord):
        answers = partial(_words, fitted)
    elif has_several_labels(fitted):
        answers = partial(_label_sets, fitted, json)
        columns = ["label", *(f"probability_{label}" for label in fitted.classes_)]
    else:
        answers = partial(_labels, fitted)
    _answer(source, for_model(fitted, reading), answers, columns, json)


def _predictions(
    fitted: "Regressor | QuestionAnswering", column: str, rows: list[Input]
) -> Iterator[Record]:
    return ({column: value} for value in fitted.predict(rows).tolist())


def _words(fitted: "MissingWord", texts: list[Input]) -> Iterator[Record]:
    for [(word, chance)] in fitted.top_all(singles(texts), 1):
        yield {"label": word, "probability": Rounded(chance)}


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
    from functorial import learn

    fitted: MissingWord | learn.LanguageModel = load(model, learn.MissingWord, learn.LanguageModel)
    if isinstance(fitted, learn.MissingWord):
        rankings = partial(fitted.top_all, k=top, candidates=candidate or None)
    elif candidate:
        raise FunctorialError("--candidate needs a model trained with --task fill")
    else:
        rankings = partial(fitted.top_all, k=top)
    columns = [
        f"{name}_{rank}".removesuffix("_1")
        for rank in range(1, top + 1)
        for name in ("word", "probability")
    ]

    def records(texts: list[Input]) -> Iterator[Record]:
        for ranking in rankings(singles(texts)):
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
    from functorial import learn

    for text in load(model, learn.LanguageModel).sample(count, template, random_state=seed):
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
