"""Running a batch of trees on density matrices, in Pauli coordinates.

The branches of a tree are independent until they meet, so each wire has a small state of its own.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

from functorial.core.memory import shortfall
from functorial.core.plan import Ints
from functorial.errors import FunctorialError
from functorial.process import Graph, Level, Schedule
from functorial.syntax import Box


class Trees:
    """The upward pass over a graph whose boxes each have one output, or discard their input.

    ``leaves`` are the [leaves, size] states of its words and inputs, and ``matrices`` gives
    the [boxes, size^inputs, size] channels of boxes of one arity.
    """

    def __init__(
        self, graph: Graph, leaves: Tensor, matrices: Callable[[Sequence[Box]], Tensor]
    ) -> None:
        self.graph, self.schedule, self.size = graph, Schedule(graph), leaves.shape[1]
        groups: dict[int, list[int]] = {}
        for label, box in enumerate(graph.boxes):
            if box.cod:
                groups.setdefault(len(box.dom.atoms), []).append(label)
        self._places = np.zeros(len(graph.boxes), np.int64)  # of each box within its group
        self._matrices: dict[int, Tensor] = {}
        for inputs, labels in groups.items():
            self._places[labels] = np.arange(len(labels))
            self._matrices[inputs] = matrices([graph.boxes[label] for label in labels]).contiguous()
        self.states = self.schedule.upward(leaves, self._up)

    def _up(self, level: Level, states: Tensor) -> Tensor:
        if not level.box.cod:
            return states[:0]
        inputs, places = len(level.box.dom.atoms), self._places[level.labels]
        if not inputs:
            return self._matrices[0][torch.as_tensor(places, device=states.device), 0]
        first, *others = states.view(len(places), inputs, self.size).unbind(dim=1)
        result = _times_own(first, self._matrices[inputs], places)
        for other in others:
            result = (other[:, :, None] * result.view(len(places), self.size, -1)).sum(dim=1)
        return result

    def contexts(self, observable: Tensor) -> Tensor:
        """[words, size]: what measuring this on every output measures on each word's wire.

        Only its `direction` is given, since far from the output little but the identity is left.
        """
        top = observable.expand(len(self.graph.outputs), -1)
        contexts = self.schedule.downward(self.states, direction(top), self._down)
        return contexts[np.arange(len(self.graph.words))]

    @cached_property
    def _adjoints(self) -> dict[int, Tensor]:
        return {inputs: own.mT.contiguous() for inputs, own in self._matrices.items()}

    def _down(self, level: Level, states: Tensor, contexts: Tensor) -> Tensor:
        inputs, places = len(level.box.dom.atoms), self._places[level.labels]
        if not inputs or not level.box.cod:
            return torch.zeros_like(states)
        joint = _times_own(contexts, self._adjoints[inputs], places)
        given = states.view(len(places), inputs, self.size).unbind(dim=1)
        results = []
        for hole in range(inputs):
            rest = joint.view(len(places), *[self.size] * inputs).movedim(1 + hole, -1)
            for other in given[:hole] + given[hole + 1 :]:
                rest = (other[:, :, None] * rest.reshape(len(places), self.size, -1)).sum(dim=1)
            results.append(rest)
        return direction(torch.stack(results, dim=1).view(-1, self.size))


def _times_own(vectors: Tensor, tensors: Tensor, places: Ints) -> Tensor:
    """Each of [rows, size] vectors times the first axis of the tensor at its place.

    As a weighted sum of rows, this needs no copy of a tensor for each vector.
    """
    size = vectors.shape[1]
    rows = torch.as_tensor(places[:, None] * size + np.arange(size), device=vectors.device)
    table = tensors.view(len(tensors) * size, -1)
    return embedding_bag(rows, table, per_sample_weights=vectors.contiguous(), mode="sum")


def direction(observables: Tensor) -> Tensor:
    """Each at unit length, without its part along the identity, which no state can change."""
    return torch.nn.functional.pad(normalize(observables[:, 1:], eps=1e-6), (1, 0))


def check_fits(what: str, numbers: float, like: Tensor) -> None:
    if problem := shortfall(numbers, like.element_size(), like.device):
        raise FunctorialError(f"{what} {problem}; use fewer qubits, or smaller batches")
