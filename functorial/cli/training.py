"""The ``train`` command."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import functorial
from functorial.cli.parsing import GrammarName
from functorial.cli.shell import Data, Reading, all_rows, located, numbers, tell
from functorial.errors import FunctorialError, listing
from functorial.files import Row
from functorial.syntax import HOLE, Grammar

CHECKPOINT = "checkpoint.safetensors"
ESTIMATORS = {
    "classify": "Classifier",
    "regress": "Regressor",
    "fill": "MissingWord",
    "generate": "LanguageModel",
}
Task = StrEnum("Task", list(ESTIMATORS))  # type: ignore[misc]
Kind = StrEnum("Kind", ["tensor", "circuit", "phrase"])


def train(
    data: Data,
    out: Annotated[Path, Option(help="The folder to save the model in.")],
    task: Annotated[Task, Option(help="What to learn.")] = Task["classify"],
    functor: Annotated[Kind | None, Option(help="By default, the task's own.")] = None,
    grammar: GrammarName = "english",
    epochs: Annotated[int | None, Option(min=1, help="The most passes over the data.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed, the same model.")] = 0,
    device: Annotated[str | None, Option(help="Where to train, such as cuda.")] = None,
    skip: Annotated[bool, Option("--skip", help="Leave out rows that do not parse.")] = False,
    force: Annotated[bool, Option("--force", help="Replace a model in the folder.")] = False,
    *,
    reading: Reading,
) -> None:
    """Train a model and save it. If interrupted, the same command resumes."""
    out = out.expanduser()
    if out.is_file():
        raise FunctorialError(f"{out} is a file; --out names the folder to save the model in")
    if (out / "model.json").exists() and not force:
        raise FunctorialError(f"{out} holds a model; give --force to replace it, or another --out")
    rows = all_rows(data, reading, {"generate": False, "fill": None}.get(task, True))
    with located(data, rows):
        targets = _targets(task, rows)
    classes = sorted(set(targets or ())) if task == "classify" else []
    syntax = Grammar.load(grammar)
    model = getattr(functorial.learn, ESTIMATORS[task])(
        None if functor is None else _functor(functor, task, syntax, len(classes)),
        grammar=syntax,
        epochs=epochs,
        random_state=seed,
        device=device,
        on_error="skip" if skip else "raise",
        checkpoint=out / CHECKPOINT,
    )
    say = tell if os.environ.get("RANK", "0") == "0" else lambda message: None
    say(f"{'Resuming' if (out / CHECKPOINT).exists() else 'Training'} on {len(rows):,} rows")
    if classes:
        say(f"The labels are {listing(classes, 8)}")
    out.mkdir(parents=True, exist_ok=True)  # fails now, not after training, if it cannot be made
    try:
        with located(data, rows):
            model.fit([row.text for row in rows], targets)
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


def answers(rows: Sequence[Row]) -> list[Any] | None:
    """The labels, if they are the answers to holes in the texts."""
    holes = all(HOLE in row.text or "?" in row.text.split() for row in rows)
    return [row.label for row in rows] if holes and rows[0].label is not None else None


def _targets(task: str, rows: Sequence[Row]) -> list[Any] | None:
    if task == "regress":
        return numbers(rows)
    if task != "classify":
        return answers(rows)
    labels = [row.label or "" for row in rows]
    if len(labels) > 20 and len(set(labels)) > 0.9 * len(labels):
        raise FunctorialError(
            f"nearly every row has a label of its own ({listing(labels, 3)}): "
            "choose another column with --label, or give --task regress"
        )
    if sum(bool(re.fullmatch(r"-?\d*\.\d+", label)) for label in set(labels)) > 20:
        tell("warning: each number counts as a class; to predict a measure, give --task regress")
    return labels


def _functor(kind: str, task: str, grammar: Grammar, classes: int) -> Any:
    if kind == "phrase":
        return functorial.PhraseFunctor()
    types = sorted({"n", "s", "p"} | {leg.name for box in grammar.entries for leg in box.legs})
    size = min(max(2, classes), 8)  # of a sentence's value
    if kind == "circuit":
        return functorial.CircuitFunctor(dict.fromkeys(types, (size - 1).bit_length()))
    if task == "classify":
        return functorial.TensorFunctor(dict.fromkeys(types, size) | {"n": max(4, size)})
    if task == "regress":
        from functorial.tensor import EncodingNetwork

        return functorial.TensorFunctor(dict.fromkeys(types, 32), EncodingNetwork(positive=True))
    return None  # the other tasks' own functors are tensor functors, sized for them
