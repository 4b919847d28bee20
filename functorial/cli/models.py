"""Saved models, as the commands use them."""

from __future__ import annotations

from dataclasses import replace
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument

import functorial
from functorial.errors import FunctorialError, listing
from functorial.files import Options
from functorial.files.table import cell

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from functorial.learn import (
        Classifier,
        LanguageModel,
        MissingWord,
        QuestionAnswering,
        Regressor,
    )

    Fitted = Classifier | Regressor | MissingWord | LanguageModel | QuestionAnswering

CHECKPOINT = "checkpoint.safetensors"
T = TypeVar("T")
Model = Annotated[Path, Argument(help="A saved model's folder, or english for the bundled one.")]


class Task(StrEnum):
    """What ``--task`` names."""

    classify = auto()
    regress = auto()
    fill = auto()
    generate = auto()
    answer = auto()

    @property
    def estimator(self) -> type[Fitted]:
        estimators: dict[Task, type[Fitted]] = {
            Task.classify: functorial.learn.Classifier,
            Task.regress: functorial.learn.Regressor,
            Task.fill: functorial.learn.MissingWord,
            Task.generate: functorial.learn.LanguageModel,
            Task.answer: functorial.learn.QuestionAnswering,
        }
        return estimators[self]

    @staticmethod
    def of(fitted: Fitted) -> Task:
        return next(task for task in Task if isinstance(fitted, task.estimator))


def load(folder: Path, *kinds: type[T]) -> T:
    """A saved model, which must be of one of these classes."""
    if (folder / CHECKPOINT).exists() and not (folder / "model.json").exists():
        raise FunctorialError(f"the training in {folder} is unfinished; run its command again")
    fitted = functorial.learn.load(folder)
    if not isinstance(fitted, kinds):
        tasks = " or ".join(task for task in Task if task.estimator in kinds)
        raise FunctorialError(
            f"{folder} holds a {type(fitted).__name__}; this command needs a model trained with "
            f"--task {tasks}"
        )
    return fitted


def load_any(folder: Path) -> Fitted:
    return load(folder, *(task.estimator for task in Task))


def for_model(fitted: Fitted, reading: Options) -> Options:
    """The options that give a model as many texts a row as it had, by default of the same names."""
    names = fitted.columns_ if isinstance(fitted.columns_, list) else []
    count = fitted.columns_ if isinstance(fitted.columns_, int) else len(names)
    if len(names) > 1 and not reading.texts:
        return replace(reading, text=names)
    if max(1, len(reading.texts)) != count:
        raise FunctorialError(f"the model reads {count} columns of texts: give --text for each")
    if reading.texts != names and set(reading.texts) == set(names):
        raise FunctorialError(f"the model reads its texts in the order {listing(names)}")
    return reading


def has_several_labels(fitted: Classifier) -> bool:
    from functorial.learn.tasks.labels import SeveralLabels

    return isinstance(fitted.labels_, SeveralLabels)


def label_sets(fitted: Classifier, probabilities: NDArray[np.float64]) -> list[set[str]]:
    """The labels that are predicted for each row, spelt as in a file."""
    predicted = fitted.labels_.decode(probabilities)
    if predicted.ndim == 2:
        return [set(map(cell, fitted.classes_[row == 1].tolist())) for row in predicted]
    return [set(map(cell, row)) if isinstance(row, set) else {cell(row)} for row in predicted]
