"""The commands that use a saved model."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import functorial
from functorial.cli import shell
from functorial.cli.shell import Data, Json, Reading, Source, located, write
from functorial.cli.training import ESTIMATORS, answers
from functorial.errors import FunctorialError, listing
from functorial.files import Row
from functorial.syntax import HOLE

Model = Annotated[Path, Argument(help="A saved model's folder.")]
Record = dict[str, Any]


def predict(model: Model, source: Source = "-", json: Json = False, *, reading: Reading) -> None:
    """Print a row for each text, in order, with its label and probability, or its value."""
    task, fitted = _load(model, "classify", "regress", "fill")

    def records(texts: list[str]) -> Iterator[Record]:
        if task == "regress":
            yield from ({"value": value} for value in fitted.predict(texts).tolist())
            return
        names = (fitted.classes_ if task == "classify" else fitted.words_).tolist()
        for row in fitted.predict_proba(texts):
            record = {"label": names[row.argmax()], "probability": float(row.max())}
            if task == "classify":
                record["probabilities"] = dict(zip(map(str, names), row.tolist(), strict=True))
            yield record

    columns = ["value"] if task == "regress" else ["label", "probability"]
    write(_each(source, reading, records), ["text", *columns], json)


def fill(
    model: Model,
    source: Source = "-",
    top: Annotated[int, Option(min=1, help="How many fillings to print for each text.")] = 1,
    json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Print the likeliest words for each text's hole, marked ___."""
    _, fitted = _load(model, "fill", "generate")
    columns = [
        f"{name}_{rank}".removesuffix("_1")
        for rank in range(1, top + 1)
        for name in ("word", "probability")
    ]

    def records(texts: list[str]) -> Iterator[Record]:
        for row, text in enumerate(texts):
            try:
                cells = [cell for pair in fitted.top(text, top) for cell in pair]
            except FunctorialError as error:
                raise FunctorialError(f"row {row}: {str(error).removeprefix('row 0: ')}") from None
            yield dict(zip(columns, cells + [""] * (len(columns) - len(cells)), strict=True))

    write(_each(source, reading, records), ["text", *columns], json)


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
            write([{"text": text}], (), as_json=True)
        else:
            print(text)


def evaluate(model: Model, data: Data = "-", json: Json = False, *, reading: Reading) -> None:
    """Print how well a model does on a file."""
    task, fitted = _load(model, *ESTIMATORS)
    rows = shell.all_rows(data, reading, {"generate": False, "fill": None}.get(task, True))
    with located(data, rows):
        scores = {"rows": len(rows)} | _scores(task, fitted, rows)
    write([scores], list(scores), json)


def _scores(task: str, fitted: Any, rows: list[Row]) -> Record:
    from sklearn import metrics

    texts = [row.text for row in rows]
    if task == "generate":
        return {"perplexity": fitted.perplexity(texts)}
    if task == "fill" and (given := answers(rows)):
        return {"accuracy": fitted.score(texts, given)}
    if task == "fill":
        pairs = [
            (parse.replaced(i, HOLE), box.name)
            for parse in fitted.grammar_.parse_all(texts)
            for i, box in enumerate(parse.boxes)
            if box.kind == "word"
        ]
        holes, words = [hole for hole, _ in pairs], [word for _, word in pairs]
        return {"holes": len(pairs), "accuracy": fitted.score(holes, words)}
    if task == "regress":
        targets, values = shell.numbers(rows), fitted.predict(texts)
        error = metrics.mean_absolute_error(targets, values)
        return {"r2": metrics.r2_score(targets, values), "mean_absolute_error": error}
    labels, predicted = [row.label for row in rows], list(map(str, fitted.predict(texts)))
    if unknown := set(labels) - set(map(str, fitted.classes_)):
        names = listing(sorted(map(str, unknown)))
        shell.tell(f"warning: the model never predicts the labels {names}")
    f1 = metrics.f1_score(labels, predicted, average="macro", zero_division=0)
    return {"accuracy": metrics.accuracy_score(labels, predicted), "macro_f1": float(f1)}


def _load(folder: Path, *tasks: str) -> tuple[str, Any]:
    """A saved model and its task, which must be one of these."""
    fitted = functorial.learn.load(folder)
    for task in tasks:
        if isinstance(fitted, getattr(functorial.learn, ESTIMATORS[task])):
            return task, fitted
    raise FunctorialError(
        f"{folder} holds a {type(fitted).__name__}; this command needs a model trained with "
        f"--task {' or '.join(tasks)}"
    )


def _each(
    source: str, reading: Reading, records: Callable[[list[str]], Iterator[Record]]
) -> Iterator[Record]:
    """Each text of the source, with its record."""
    for rows in shell.batches(source, reading):
        texts = [row.text for row in rows]
        with located(source, rows):
            for text, record in zip(texts, records(texts), strict=True):
                yield {"text": text} | record
