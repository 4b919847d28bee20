"""The ``train`` command."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from functorial.cli.functors import Kind, make_functor
from functorial.cli.inputs import Data, Decimal, Input, located, read_examples
from functorial.cli.models import CHECKPOINT, Task
from functorial.cli.parsing import GrammarName, Target, TargetOption, load_grammar
from functorial.cli.shell import say, tell
from functorial.errors import FunctorialError, check_choice, listing
from functorial.files import Options
from functorial.syntax import Grammar, Parse, Treebank
from functorial.syntax.languages import ENGLISH, UNDETERMINED, common_language

if TYPE_CHECKING:
    from functorial import learn
    from functorial.learn.tasks.labels import ClassWeight


def train(
    data: Data,
    out: Annotated[Path, Option(help="The folder to save the model in.")],
    task: Annotated[Task, Option(help="What to learn.")] = Task.classify,
    functor: Annotated[Kind | None, Option(help="By default, the task's own.")] = None,
    grammar: GrammarName = None,
    target: TargetOption = None,
    epochs: Annotated[int | None, Option(min=1, help="The most passes over the data.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed, the same model.")] = 0,
    device: Annotated[str | None, Option(help="Where to train, such as cuda.")] = None,
    skip: Annotated[bool, Option("--skip", help="Leave out rows that do not parse.")] = False,
    force: Annotated[bool, Option("--force", help="Replace a model in the folder.")] = False,
    class_weight: Annotated[
        list[str] | None, Option(help="balanced, or LABEL=WEIGHT for each label to weigh.")
    ] = None,
    decimal: Decimal = None,
    *,
    reading: Options,
) -> None:
    """Train a model and save it. If interrupted, the same command resumes."""
    out = out.expanduser()
    _check_folder(out, force)
    if class_weight and task != "classify":
        raise FunctorialError("--class-weight is for --task classify")
    file, rows, inputs, targets = read_examples(data, reading, task, decimal)
    classes = _classes(targets or []) if task == "classify" else []
    several = any(isinstance(labels, set) for labels in targets or [])
    settings = {"class_weight": _weights(class_weight, classes, several)} if class_weight else {}
    usual = "discocirc" if task == "answer" else None
    syntax = _grammar(grammar or usual, target, inputs)
    model: learn.Task = task.estimator(
        None if functor is None else make_functor(functor, task, syntax, len(classes)),
        grammar=syntax,
        epochs=epochs,
        random_state=seed,
        device=device,
        on_error="skip" if skip else "raise",
        checkpoint=out / CHECKPOINT,
    ).set_params(**settings)
    say(f"{'Resuming' if (out / CHECKPOINT).exists() else 'Training'} on {len(rows):,} rows")
    if classes:
        say(f"The labels are {listing(classes, 8)}{'; a row may have several' if several else ''}")
    out.mkdir(parents=True, exist_ok=True)  # fails now, not after training, if it cannot be made
    try:
        with located(file, rows):
            model.fit(inputs, targets)
        if len(file.texts) > 1:
            model.columns_ = [file.table.names[column] for column in file.texts]
        model.save(out)
    except KeyboardInterrupt:
        say("Interrupted; the same command resumes")
        raise
    except FunctorialError:
        with suppress(OSError):
            out.rmdir()  # only if it is empty
        raise
    if lines := [rows[row].line for row in model.skipped_]:
        say(f"Left out {len(lines):,} rows that do not parse, on lines {listing(lines, 20)}")
    say(f"Saved the model in {out}")


def _check_folder(out: Path, force: bool) -> None:
    if out.is_file():
        raise FunctorialError(f"{out} is a file; --out names the folder to save the model in")
    if (out / "model.json").exists():
        from functorial.learn.saving.folder import check_replaceable

        check_replaceable(out)
        if not force:
            raise FunctorialError(
                f"{out} holds a model; give --force to replace it, or another --out"
            )


def _classes(labels: Sequence[object]) -> list[str]:
    """The distinct labels, if they look like classes."""
    sets = [label if isinstance(label, set) else {label} for label in labels]
    classes = sorted({str(label) for own in sets for label in own})
    if len(labels) > 20 and len(classes) > 0.9 * sum(map(len, sets)):
        raise FunctorialError(
            f"nearly every row has a label of its own ({listing(labels, 3)}): "
            "choose another column with --label, or give --task regress"
        )
    if sum(bool(re.fullmatch(r"-?\d*[.,]\d+", label)) for label in classes) > 20:
        tell("warning: each number counts as a class; to predict a measure, give --task regress")
    return classes


def _weights(given: list[str], classes: list[str], several: bool) -> "ClassWeight":
    if given == ["balanced"]:
        return "balanced"
    try:
        pairs = [item.rsplit("=", maxsplit=1) for item in given]
        weights = {label: float(weight) for label, weight in pairs}
    except ValueError:
        raise FunctorialError(
            f"--class-weight is {listing(given)}; give balanced alone, or pairs such as spam=5"
        ) from None
    for label in weights:
        check_choice("a label of --class-weight", label, classes)
    return [{0: 1.0, 1: weights.get(label, 1.0)} for label in classes] if several else weights


def _grammar(name: str | None, target: Target | None, inputs: list[Input]) -> Grammar:
    """The grammar that will read the model's texts. A treebank's must be of its language."""
    if target and isinstance(inputs[0], Parse):
        raise FunctorialError("the file holds parses; leave out --target")
    language = common_language(row.language for row in inputs if isinstance(row, Parse))
    if name is None and language not in (None, ENGLISH):
        say(f"The language is {language!r}, so the model has no word vectors and takes only parses")
        if language == UNDETERMINED:
            say("If it is English, give --language en")
        return Treebank(language)
    grammar = load_grammar(name, target)
    if language and grammar.language not in (None, language):
        raise FunctorialError(
            f"the parses' language is {language!r} and the grammar's is {grammar.language!r}; "
            "give another --grammar or --language"
        )
    return grammar
