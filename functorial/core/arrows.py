"""The arrow map of a functor into tensors: what gives a box its value."""

from collections.abc import Hashable, Mapping, Sequence
from math import prod
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor, nn

from functorial.core.diagrams import Value
from functorial.core.embedding import Embedding
from functorial.core.hints import Hints
from functorial.core.network import Network
from functorial.core.plan import Ints
from functorial.core.scratch import Lock
from functorial.errors import FunctorialError, listing
from functorial.syntax import Box

Dims = Mapping[str, tuple[int, ...]]


class Arrows(nn.Module):
    """Sends each box to a small network, and each node of that network to a tensor.

    A node's *address* is a few whole numbers from which `tensors` makes it. Addresses are found
    once for a diagram, and nodes with the same address share one tensor in a batch.
    A subclass has `addresses` and `tensors`, and is given to a `TensorFunctor` as its ``ar``.
    """

    hints: Hints = Hints()
    """How a functor with these arrows trains."""
    _like: Tensor

    def __init__(self, dims: Dims) -> None:
        super().__init__()
        self.dims = dims
        self.lock = Lock()
        """Held from `addresses` to `tensors`, so that what they note needs no care for threads."""
        self.register_buffer("_like", torch.empty(0), persistent=False)

    def network(self, box: Box) -> Network:
        """The network of every box of this `family`. Here it is a single tensor.

        Where the word itself enters a network through one node only, that is the first.
        """
        return self.dense(box)

    def family(self, box: Box) -> Hashable:
        """What the boxes with one network have in common: here, their type."""
        return box.dom, box.cod

    def addresses(self, box: Box) -> Sequence[tuple[int, ...]]:
        """The address of each node of a box's network, all of one length."""
        raise NotImplementedError

    def tensors(self, addresses: Ints) -> tuple[Value, Ints]:
        """The tensors at these addresses, within one flat tensor, and where each starts in it."""
        raise NotImplementedError

    def grow(self, boxes: Sequence[Box]) -> None:
        """Add the weights of new boxes."""

    def forget(self) -> None:
        """Drop whatever was kept for the sake of the addresses given so far."""
        for part in self.modules():
            if isinstance(part, Embedding):
                part.forget()

    def dense(self, box: Box) -> Network:
        """One tensor with an axis for each leg. An adjoint's compound dimension is reversed."""
        order = [slice(None, None, -1 if leg.z % 2 else 1) for leg in box.legs]
        network = Network.dense([w[o] for w, o in zip(self.wires(box), order, strict=True)])
        return network._replace(legs=tuple(w[o] for w, o in zip(network.legs, order, strict=True)))

    def wires(self, box: Box) -> list[tuple[int, ...]]:
        """The dimensions of each leg's basic type."""
        return [self.dims[leg.name] for leg in box.legs]

    def shape(self, box: Box) -> tuple[int, ...]:
        """The shape of a box's value: one axis for each leg, inputs first."""
        return tuple(map(prod, self.wires(box)))

    def check_types(self, boxes: Sequence[Box]) -> None:
        """Refuse boxes with basic types that have no dimension."""
        users: dict[str, dict[str, None]] = {}
        for box in boxes:
            for leg in box.legs:
                if leg.name not in self.dims:
                    users.setdefault(leg.name, {})[box.name or box.kind] = None
        if users:
            missing = "; ".join(f"{name!r}, used by {listing(by)}" for name, by in users.items())
            raise FunctorialError(f"ob has {listing(self.dims, 12)} but lacks {missing}")


@runtime_checkable
class MakesArrows(Protocol):
    """The settings of an arrow map, such as an `EncodingNetwork`, which serve as an ``ar``."""

    def arrows(self, dims: Dims) -> Arrows:
        """A new arrow map for these dimensions."""
