"""The commands that use a saved model."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import functorial
from functorial.cli.inputs import Data, Decimal, Source, batches, located, opened, read_examples
from functorial.cli.output import Json, Record, Rounded, print_json, write
from functorial.cli.shell import tell
from functorial.cli.training import CHECKPOINT, ESTIMATORS
from functorial.errors import FunctorialError, listing
from functorial.files import Options
from functorial.files.reader import File, Text
from functorial.files.table import cell

Model = Annotated[Path, Argument(help="A saved model's folder.")]


def predict(model: Model, source: Source = "-", json: Json = False, *, reading: Options) -> None:
    """Print a row for each text, in order, with its label and probability, or its value."""
    task, fitted = _load(model, "classify", "regress", "fill")

    def records(texts: list[Text]) -> Iterator[Record]:
        if task == "regress":
            yield from ({"value": value} for value in fitted.predict(texts).tolist())
            return
        if task == "fill":
            best = (ranking[0] for ranking in fitted.top_all(texts, 1))
            yield from ({"label": word, "probability": Rounded(chance)} for word, chance in best)
            return
        labels = fitted.classes_.tolist()
        for row in fitted.predict_proba(texts).tolist():
            record = {"label": labels[row.index(max(row))], "probability": Rounded(max(row))}
            yield record | {"probabilities": dict(zip(map(str, labels), row, strict=True))}

    columns = ["value"] if task == "regress" else ["label", "probability"]
    _answer(source, reading, records, columns, json)


def fill(
    model: Model,
    source: Source = "-",
    top: Annotated[int, Option(min=1, help="How many fillings to print for each text.")] = 1,
    json: Json = False,
    *,
    reading: Options,
) -> None:
    """Print the likeliest words for each text's hole, marked ___."""
    _, fitted = _load(model, "fill", "generate")
    columns = [
        f"{name}_{rank}".removesuffix("_1")
        for rank in range(1, top + 1)
        for name in ("word", "probability")
    ]

    def records(texts: list[Text]) -> Iterator[Record]:
        for ranking in fitted.top_all(texts, top):
            cells = [value for word, chance in ranking for value in (word, Rounded(chance))]
            yield dict(zip(columns, cells + [""] * (len(columns) - len(cells)), strict=True))

    _answer(source, reading, records, columns, json)


def generate(
    model: Model,
    template: Annotated[str | None, Argument(help="A text with holes, marked ___.")] = None,
    count: Annotated[int, Option("--count", "-n", min=0, help="How many sentences.")] = 10,
    seed: Annotated[int, Option(help="The same seed, the same sentences.")] = 0,
    json: Json = False,
) -> None:
    """Print sentences sampled from a language model."""
    _, fitted = _load(model, "generate")
    for text in fitted.sample(count, template, random_state=seed):
        if json:
            print_json({"text": text})
        else:
            print(text)


def evaluate(
    model: Model, data: Data = "-", json: Json = False, decimal: Decimal = None, *, reading: Options
) -> None:
    """Print how well a model does on a file."""
    task, fitted = _load(model, *ESTIMATORS)
    file, rows, targets = read_examples(data, reading, task, decimal)
    with located(file, rows):
        scores = _scores(task, fitted, [row.text for row in rows], targets)
    record: Record = {"rows": len(rows)} | {name: Rounded(score) for name, score in scores.items()}
    write([record], list(record), json)


def _scores(task: str, fitted: Any, texts: list[Text], targets: Any) -> dict[str, float]:
    from sklearn import metrics

    if task == "generate":
        return {"perplexity": fitted.perplexity(texts)}
    if task == "fill":
        return {"accuracy": fitted.score(texts, targets)}
    if task == "regress":
        values = fitted.predict(texts)
        error = metrics.mean_absolute_error(targets, values)
        return {"r2": metrics.r2_score(targets, values), "mean_absolute_error": error}
    labels, known = targets, list(map(cell, fitted.classes_.tolist()))
    if unknown := sorted(set(labels) - set(known)):
        problem = (
            f"the model's labels are {listing(known)}, so it never predicts {listing(unknown)}"
        )
        if len(unknown) == len(set(labels)):
            raise FunctorialError(problem)
        tell(f"warning: {problem}")
    predicted = list(map(cell, fitted.predict(texts).tolist()))
    f1 = metrics.f1_score(labels, predicted, average="macro", zero_division=0)
    return {"accuracy": metrics.accuracy_score(labels, predicted), "macro_f1": float(f1)}


def _load(folder: Path, *tasks: str) -> tuple[str, Any]:
    """A saved model and its task, which must be one of these."""
    if (folder / CHECKPOINT).exists() and not (folder / "model.json").exists():
        raise FunctorialError(f"the training in {folder} is unfinished; run its command again")
    fitted = functorial.learn.load(folder)
    for task in tasks:
        if isinstance(fitted, getattr(functorial.learn, ESTIMATORS[task])):
            return task, fitted
    raise FunctorialError(
        f"{folder} holds a {type(fitted).__name__}; this command needs a model trained with "
        f"--task {' or '.join(tasks)}"
    )


def _answer(
    source: str,
    reading: Options,
    answers: Callable[[list[Text]], Iterator[Record]],
    columns: list[str],
    as_json: bool,
) -> None:
    """Print each row's texts, then these columns of its answer, then its other columns."""
    with opened(source, reading) as file:
        texts = ["text", *(f"text_{number}" for number in range(2, len(file.texts) + 1))]
        own = [*texts, *columns]
        others = _other_columns(file, taken={*own, "line", "probabilities"} if as_json else {*own})

        def records() -> Iterator[Record]:
            for rows, cells in batches(file):
                with located(file, rows):
                    found = list(answers([row.text for row in rows]))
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
