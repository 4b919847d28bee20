"""Users' labels as numbers, and back.

Each kind of labelling arranges a head's outputs as choices: scores on a last axis, of which one is
right. One label a row is one choice among the classes, and several are a choice of two for each.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight
from torch import Tensor

from functorial.errors import FunctorialError, brief, listing, map_rows
from functorial.saved import saved

MAX_FRACTIONAL_LABELS = 20  # more distinct fractions are measurements
Target = int | NDArray[np.int64]
ClassWeight = Mapping[Any, float] | Sequence[Mapping[int, float]] | str | None


@saved("OneLabel")
@dataclass(frozen=True, eq=False)
class OneLabel:
    """Each row has one of the classes."""

    classes: NDArray[Any]

    @cached_property
    def _numbers(self) -> dict[Hashable, int]:
        return {label: number for number, label in enumerate(self.classes.tolist())}

    def encode(self, label: object) -> Target:
        label = _label(label)
        if label not in self._numbers:
            raise FunctorialError(f"{brief(label)} is not a label among {listing(self._numbers)}")
        return self._numbers[label]

    def can_encode(self, labels: Sequence[object]) -> bool:
        """Whether these labels are all of this kind, and among the classes."""
        try:
            map_rows(self.encode, labels)
        except FunctorialError:
            return False
        return True

    def choices(self, outputs: Tensor) -> Tensor:
        """[rows, classes]"""
        return outputs

    def probabilities(self, choices: Tensor) -> NDArray[np.float64]:
        """[rows, classes]"""
        return choices.softmax(dim=-1).numpy()

    def decode(self, probabilities: NDArray[np.float64]) -> NDArray[Any]:
        return self.classes[probabilities.argmax(axis=1)]

    def agree(
        self, probabilities: NDArray[np.float64], labels: Sequence[object]
    ) -> NDArray[np.bool_]:
        """Whether each row's label is the likeliest. One that training lacked never is."""
        labels, classes = map_rows(_label, labels), self.classes.tolist()
        if {isinstance(x, str) for x in labels}.isdisjoint(isinstance(x, str) for x in classes):
            given = listing(dict.fromkeys(labels))
            raise FunctorialError(f"the labels are {given}, but the model's are {listing(classes)}")
        return probabilities.argmax(axis=1) == [self._numbers.get(label, -1) for label in labels]

    def weights(
        self, class_weight: ClassWeight, targets: list[Target], own: list[float]
    ) -> Iterable[float]:
        """Each row's class weight, by scikit-learn's rules, given the rows' ``own`` weights."""
        if isinstance(class_weight, Mapping):  # by number, since labels need not be comparable
            unknown = [label for label in class_weight if label not in self._numbers]
            if unknown and not self._numbers.keys() <= class_weight.keys():
                raise FunctorialError(f"class_weight names {listing(unknown)}, not a label")
            class_weight = {n: class_weight.get(label, 1.0) for label, n in self._numbers.items()}
        present, places = np.unique(np.array(targets), return_inverse=True)
        with np.errstate(divide="ignore"):
            by_class = compute_class_weight(
                class_weight, classes=present, y=np.array(targets), sample_weight=own
            )
        return np.nan_to_num(by_class, posinf=0)[places]


@saved("SeveralLabels")
@dataclass(frozen=True, eq=False)
class SeveralLabels(OneLabel):
    """Each row has any of the classes, given as a set of them or as a row of 0s and 1s."""

    as_sets: bool

    def encode(self, label: Any) -> Target:
        if isinstance(label, Set):
            row = np.zeros(len(self.classes), np.int64)
            row[np.array([OneLabel.encode(self, member) for member in label], int)] = 1
            return row
        if np.shape(label) != self.classes.shape or not np.isin(label, (0, 1)).all():
            raise FunctorialError(
                f"{brief(label)} is neither a set of labels nor {len(self.classes)} 0s and 1s"
            )
        return np.array(label, np.int64)

    def choices(self, outputs: Tensor) -> Tensor:
        """[rows, classes, 2]: against each class, and for it."""
        return torch.stack([torch.zeros_like(outputs), outputs], dim=-1)

    def probabilities(self, choices: Tensor) -> NDArray[np.float64]:
        return choices.softmax(dim=-1)[..., 1].numpy()

    def decode(self, probabilities: NDArray[np.float64]) -> NDArray[Any]:
        chosen = probabilities > 0.5
        if self.as_sets:
            return np.fromiter((set(self.classes[row].tolist()) for row in chosen), object)
        return chosen.astype(np.int64)

    def agree(
        self, probabilities: NDArray[np.float64], labels: Sequence[object]
    ) -> NDArray[np.bool_]:
        """Whether all of a row's labels are predicted, and no others."""
        known = self._numbers.keys()
        possible = [not isinstance(row, Set) or row <= known for row in labels]
        targets = map_rows(self.encode, [x & known if isinstance(x, Set) else x for x in labels])
        return ((probabilities > 0.5) == np.array(targets)).all(axis=1) & possible

    def weights(
        self, class_weight: ClassWeight, targets: list[Target], own: list[float]
    ) -> Iterable[float]:
        return compute_sample_weight(class_weight, np.array(targets))


def labelling(labels: list[Any], names: list[str] | None) -> OneLabel:
    """The kind of these labels, with their classes. ``names`` are those of a table's columns."""
    first = labels[0]
    if isinstance(first, Set):
        members = map_rows(_members, labels)
        return SeveralLabels(_classes([label for row in members for label in row], 1), True)
    if isinstance(first, list | np.ndarray) and np.size(first) > 1:
        return SeveralLabels(np.array(names) if names else np.arange(len(first)), False)
    return OneLabel(_classes(map_rows(_label, labels), 2))


def _members(labels: object) -> list[Hashable]:
    if not isinstance(labels, Set):
        raise FunctorialError(f"{brief(labels)} is not a set of labels, as the first row's is")
    return list(map(_label, labels))


def _label(value: Any) -> Hashable:
    label = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(label, list) and len(label) == 1:  # a column vector
        return _label(label[0])
    if isinstance(label, list):
        raise FunctorialError(f"{brief(label)} is not a label; for several a row, give sets")
    is_missing = label is None or (label == label) is not True
    if is_missing or not isinstance(label, Hashable):
        raise FunctorialError(f"{brief(label)} is not a label")
    return label


def _classes(labels: list[Any], least: int) -> NDArray[Any]:
    """The distinct labels, in order."""
    distinct = dict.fromkeys(labels)
    fractions = sum(isinstance(label, float) and not label.is_integer() for label in distinct)
    if fractions > MAX_FRACTIONAL_LABELS:
        raise FunctorialError(
            f"the labels {listing(distinct, 3)} look like measurements: use a Regressor, "
            "or give them as strings if they are classes"
        )
    if len(distinct) < least:
        given = listing(distinct) or "empty"
        raise FunctorialError(f"there must be two labels or more, but all are {given}")
    if len({type(label) for label in distinct}) == 1 and np.isscalar(labels[0]):
        return np.array(sorted(distinct))
    return np.fromiter(sorted(distinct, key=repr), dtype=object)  # or 1 and "a" become strings
